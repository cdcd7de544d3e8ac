package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/control"
	"github.com/levada-flow/levada/internal/migration"
)

// migrationSummary is what a run or levada status says of a migration, beside the state of its flow.
type migrationSummary struct {
	Repository string `json:"repository"`
	*migration.Report
	// HeldSamples are the first few of the rows, or larger parts, that wait for a person.
	HeldSamples []heldSample `json:"held_samples"`
	// Repeated says that the run had finished before this command, which copied nothing.
	Repeated bool `json:"repeated,omitempty"`
}

// summarize gives nil for no report.
func summarize(report *migration.Report, repo string) *migrationSummary {
	if report == nil {
		return nil
	}
	return &migrationSummary{Repository: repo, Report: report, HeldSamples: []heldSample{}}
}

func (s *migrationSummary) ended() bool {
	return !s.Finished.IsZero() && !slices.ContainsFunc(s.Tables, func(t migration.TableReport) bool {
		return !t.Left && t.Status < migration.Verified
	})
}

// closeMigration prints the summary, if the run came as far as a plan. It takes and
// returns the error that sets the exit status.
func (r runSummary) closeMigration(ctx context.Context, s *migrationSummary, started time.Time, asJSON bool, ending error) error {
	if s == nil {
		if asJSON {
			result.hold(r)
		}
		return ending
	}
	r.migrationSummary = s
	if r.Held > 0 {
		err := withRepo(s.Repository, false, func(client *control.Client) error { return s.sampleHeld(ctx, client, r.Queues) })
		if err != nil {
			say("The reasons of the rows that were set aside could not be read: %v", err)
		}
	}
	finished := r.Outcome == "complete" || r.Outcome == "held"
	if faults := s.faults(r.Held); finished && faults != "" {
		r.Outcome, ending = "held", exitError{exitSetAside, errors.New("finished with " + faults + "; the summary says what to do")}
	}
	if s.Repeated = finished && s.Finished.Before(started); asJSON {
		result.hold(r)
		return ending
	}
	page := &page{}
	s.write(page)
	if s.Repeated {
		page.line("This %s finished at %s. Nothing was copied now.", map[bool]string{false: "migration", true: "export"}[s.Export != nil], moment(s.Finished))
	}
	if finished {
		page.line("%s", s.verdict(r.Held))
	} else {
		page.line("Unfinished: %s.", tally(s.Report))
	}
	return errors.Join(ending, page.print())
}

// write gives all but the last word. What needs a person comes last, where it is seen.
func (s *migrationSummary) write(p *page) {
	for _, line := range s.tableLines() {
		p.line("%s", line)
	}
	p.line("")
	p.section("Values changed by rules", s.ruleLines())
	writeNotes(p, s.Notes)
	p.section("Snapshots", s.spanLines())
	p.section("Set aside", s.heldLines())
	p.section("Problems", s.problemLines())
}

func (s *migrationSummary) selected() []migration.TableReport {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(t migration.TableReport) bool { return t.Left })
}

func (s *migrationSummary) tableLines() []string {
	cells := func(t migration.TableReport, verified, remark string) []string {
		took := span(time.Duration(t.Seconds * float64(time.Second)))
		return []string{t.Name, count(t.Read), count(t.Written), count(t.SetAside), verified, size(t.Bytes), took, remark}
	}
	rows := [][]string{{"TABLE", "READ", "WRITTEN", "SET ASIDE", "VERIFIED", "SIZE", "TIME", ""}}
	total, tables := migration.TableReport{Name: "total"}, s.selected()
	for _, t := range tables {
		rows = append(rows, cells(t, checkOf(t), remarkOn(t)))
		total.Read, total.Written, total.SetAside, total.Bytes = total.Read+t.Read, total.Written+t.Written, total.SetAside+t.SetAside, total.Bytes+t.Bytes
	}
	// Tables are copied side by side, so their times do not add up.
	total.Seconds = s.Finished.Sub(s.Started).Seconds()
	last := cells(total, "", "")
	if s.Finished.IsZero() {
		last[6] = ""
	}
	lines := align("lrrrlrrl", append(rows, last))
	if left := len(s.Tables) - len(tables); left > 0 {
		lines = append(lines, fmt.Sprintf("Not selected, and left as they are: %s of earlier commands.", plural(int64(left), "table")))
	}
	return lines
}

// checkOf says how a table was verified.
func checkOf(t migration.TableReport) string {
	switch {
	case t.Differs:
		return "differs"
	case t.Status < migration.Verified || t.TargetRows == nil:
		return "-"
	case t.Objects > 0 && (t.Compared != nil || t.ReadBack):
		return "checksums"
	case t.Objects > 0 && t.SourceRows == nil:
		return "-"
	case t.Compared != nil:
		return "every value"
	}
	return "row count"
}

func remarkOn(t migration.TableReport) string {
	switch {
	case t.Status == migration.Loading && t.Read > 0:
		return strings.TrimSpace(t.Status.String() + " " + gauge{done: loadedPart(&t)}.percent())
	case t.Status < migration.Verified:
		return t.Status.String()
	case t.Strategy == "partitions":
		return "its rows are in its partitions"
	case t.Earlier:
		return "from an earlier run"
	case t.Strategy == "upsert", t.Strategy == "schema only":
		return t.Strategy
	}
	return ""
}

func (s *migrationSummary) ruleLines() (lines []string) {
	uses, tables := map[string]int64{}, map[string][]string{}
	for _, t := range s.selected() {
		for rule, n := range t.Rules {
			uses[rule], tables[rule] = uses[rule]+n, append(tables[rule], t.Name)
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(uses)) {
		lines = append(lines, fmt.Sprintf("%s: %s in %s", rule, plural(uses[rule], "value"), listSome(tables[rule], mostNames)))
	}
	return lines
}

func (s *migrationSummary) spanLines() []string {
	if !s.Spanned {
		return nil
	}
	var older []string
	compared := true
	for _, t := range s.selected() {
		if t.Spanned && !t.Earlier {
			older, compared = append(older, t.Name), compared && t.Compared != nil
		}
	}
	lines := []string{"This run spanned two snapshots: it was resumed, and the source may have changed meanwhile."}
	switch names := listSome(older, mostNames); {
	case len(older) == 0:
		return lines
	case compared:
		return append(lines, "The tables with rows from the earlier one were compared with the source: "+names)
	case s.ended() && s.Export != nil:
		return append(lines, "The tables with rows from the earlier one were not compared: "+names)
	case s.ended():
		return append(lines, "The tables with rows from the earlier one were not compared, which levada verify can do: "+names)
	default:
		return append(lines, "The tables with rows from the earlier one are: "+names)
	}
}

func (s *migrationSummary) problemLines() (lines []string) {
	const mostProblems, mostDifferences = 50, 5
	examples := map[string][]string{}
	for _, t := range s.Tables {
		if t.Differs && t.Compared != nil {
			for _, example := range t.Compared.Examples[:min(len(t.Compared.Examples), mostDifferences)] {
				examples[t.Name] = append(examples[t.Name], "  "+example.String())
			}
		}
	}
	for i, problem := range s.Problems {
		if i == mostProblems {
			return append(lines, fmt.Sprintf("and %s more, which --json lists", count(int64(len(s.Problems)-i))))
		}
		lines = append(lines, strings.TrimPrefix(problem.Table+": "+problem.Text, ": "))
		// A table's difference is the last of its problems that stand together.
		if i+1 == len(s.Problems) || s.Problems[i+1].Table != problem.Table {
			lines = append(lines, examples[problem.Table]...)
			delete(examples, problem.Table)
		}
	}
	return lines
}
