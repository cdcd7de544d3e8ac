package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/migration"
)

// migrationSummary is what a run or levada status says of the migration to one target, beside the state of its flow.
type migrationSummary struct {
	Repository string `json:"repository"`
	*migration.Report
	// HeldSamples are the first few of the rows, or larger parts, that wait for a person.
	HeldSamples []heldSample `json:"held_samples"`
	// Repeated says that the run had finished before this command, which copied nothing.
	Repeated bool `json:"repeated,omitempty"`
	// Stale says that the figures are from a follower that no longer runs, and Next what a person is to do with one.
	Stale bool   `json:"stale,omitempty"`
	Next  string `json:"next,omitempty"`
}

// summarize gives nil for no report.
func summarize(report *migration.Report, repo string) *migrationSummary {
	if report == nil {
		return nil
	}
	return &migrationSummary{Repository: repo, Report: report, HeldSamples: []heldSample{}}
}

func hasEnded(report *migration.Report) bool {
	// An abandoned follower has verified nothing.
	return !report.Finished.IsZero() && (report.Follow != nil || !slices.ContainsFunc(report.Tables, func(t migration.TableReport) bool {
		return !t.Left && t.Status < migration.Verified
	}))
}

func (s *migrationSummary) ended() bool { return hasEnded(s.Report) }

// isBlank reports that a copy has nothing to tell but its plan.
func (s *migrationSummary) isBlank() bool {
	return s.Follow == nil && len(s.Problems)+len(s.HeldSamples) == 0 &&
		!slices.ContainsFunc(s.Tables, func(t migration.TableReport) bool { return t.Written+t.SetAside > 0 })
}

// write gives all but the last word. What needs a person comes last, where it is seen.
func (s *migrationSummary) write(p *page) {
	for _, line := range s.tableLines() {
		p.line("%s", line)
	}
	p.line("")
	p.section("Values changed by rules", s.ruleLines())
	writeNotes(p, s.Notes)
	p.section("Snapshots", append(s.spanLines(), s.apartLines()...))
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

// apartLines are for a source whose snapshot the workers could not share.
func (s *migrationSummary) apartLines() []string {
	var apart []string
	compared := true
	for _, t := range s.selected() {
		if t.Apart && !t.Earlier {
			apart, compared = append(apart, t.Name), compared && t.Compared != nil
		}
	}
	const cause = "The source cannot share its snapshot, so workers read outside it."
	switch names := listSome(apart, mostNames); {
	case len(apart) == 0:
		return nil
	case compared:
		return []string{cause, "The tables that they read were compared with the snapshot: " + names}
	default:
		return []string{cause, "The tables that they read have not been compared, which levada verify can do: " + names}
	}
}

func (s *migrationSummary) spanLines() []string {
	// The log makes good what lies between a follower's snapshots.
	if !s.Spanned || s.Follow != nil {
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
