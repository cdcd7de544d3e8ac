package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
)

// story is what a run or levada status says of all targets. It is empty for a flow that is no migration.
type story []targetSummary

type targetSummary struct {
	Number int    `json:"number"`
	Stage  string `json:"stage"`
	// Reason says why it is down or halted.
	Reason string `json:"reason,omitempty"`
	// migrationSummary is nil until the target has a plan.
	*migrationSummary
	sight sight
}

func storyOf(sights []sight, repo string) (st story) {
	for _, s := range sights {
		t := targetSummary{Number: s.number, Stage: s.stage(), migrationSummary: summarize(s.report, repo), sight: s}
		if _, t.Reason = s.trouble(); s.follow() != nil {
			t.Stale, t.Next = !s.status.Running && !t.ended(), s.next(repo)
		}
		st = append(st, t)
	}
	return st
}

func (st story) planned() story {
	return slices.DeleteFunc(slices.Clone(st), func(t targetSummary) bool { return t.migrationSummary == nil })
}

// first gives nil if no target has a plan.
func (st story) first() *migrationSummary {
	if planned := st.planned(); len(planned) > 0 {
		return planned[0].migrationSummary
	}
	return nil
}

func (st story) ifSeveral() story {
	if len(st) < 2 {
		return nil
	}
	return st
}

func (st story) ended() bool {
	return !slices.ContainsFunc(st, func(t targetSummary) bool { return t.migrationSummary == nil || !t.ended() })
}

// trouble names the targets that are down or halted.
func (st story) trouble() (err error) {
	for _, t := range st {
		if stage, reason := t.sight.trouble(); stage != "" {
			err = errors.Join(err, fmt.Errorf("%sis %s: %s", cmp.Or(t.sight.label(), "the target "), stage, reason))
		}
	}
	return err
}

// faults names what makes the exit status 3, or is empty.
func (st story) faults() string {
	var all []string
	for _, t := range st.planned() {
		if faults := t.faults(t.sight.status.Held); faults != "" && t.sight.several {
			all = append(all, fmt.Sprintf("%s for target %d", faults, t.Number))
		} else if faults != "" {
			all = append(all, faults)
		}
	}
	return strings.Join(all, ", and ")
}

// verdict is for a story that has ended.
func (st story) verdict() string {
	var verdicts []string
	for _, t := range st {
		verdict := t.verdict(t.sight.status.Held)
		if t.sight.several {
			verdict = fmt.Sprintf("Target %d: %s", t.Number, verdict)
		}
		verdicts = append(verdicts, verdict)
	}
	return strings.Join(verdicts, " ")
}

func (st story) sampleHeld(ctx context.Context, client *control.Client) error {
	for _, t := range st.planned() {
		if err := t.sampleHeld(ctx, client, t.sight.status.Queues); err != nil {
			return err
		}
	}
	return nil
}

// write gives the tables of every target, and then the last words on them together, where they are seen.
func (st story) write(p *page, lastWord func(targetSummary) []string) {
	for _, t := range st.planned() {
		if t.sight.several {
			p.line("Tables of target %d, %s:", t.Number, t.Target)
		}
		t.write(p)
	}
	for _, t := range st {
		switch {
		case t.migrationSummary == nil && t.Reason != "":
			p.section(fmt.Sprint("Target ", t.Number), []string{"It is down: " + t.Reason})
		case t.migrationSummary == nil:
			p.section(fmt.Sprint("Target ", t.Number), []string{"It has no plan yet."})
		case t.sight.several:
			p.section(fmt.Sprintf("Target %d, %s", t.Number, t.Target), lastWord(t))
		default:
			for _, line := range lastWord(t) {
				p.line("%s", line)
			}
		}
	}
}

// closeMigration prints the summary, if the run came as far as a plan. It takes and
// returns the error that sets the exit status.
func (r runSummary) closeMigration(ctx context.Context, st story, started time.Time, asJSON bool, ending error) error {
	if r.migrationSummary, r.Targets = st.first(), st.ifSeveral(); r.migrationSummary != nil && r.Held > 0 {
		if err := withRepo(r.Repository, false, func(client *control.Client) error { return st.sampleHeld(ctx, client) }); err != nil {
			say("The reasons of the rows that were set aside could not be read: %v", err)
		}
	}
	over := r.Outcome == "complete" || r.Outcome == "held"
	if faults := st.faults(); over && faults != "" {
		r.Outcome, ending = "held", exitError{exitSetAside, errors.New("finished with " + faults + "; the summary says what to do")}
	}
	for _, t := range st.planned() {
		t.Repeated = t.isOver(over) && t.Finished.Before(started)
	}
	if asJSON {
		result.hold(r)
		return ending
	}
	if r.migrationSummary == nil {
		return ending
	}
	page := &page{}
	if r.Outcome == "failed" && len(st) == 1 && r.isBlank() {
		// Pages of zeros and notes would only bury the error.
		page.line("Unfinished: %s.", tally(r.Report))
		return errors.Join(ending, page.print())
	}
	writeWorkDone(page, r.Cluster)
	st.write(page, func(t targetSummary) []string { return t.closing(over) })
	return errors.Join(ending, page.print())
}

// isOver takes whether the whole run is. One of several targets can be done before that.
func (t targetSummary) isOver(run bool) bool { return run || t.sight.several && t.ended() }

// closing is the last word of a run on a target with a plan.
func (t targetSummary) closing(runIsOver bool) []string {
	lines := t.followLines()
	if t.Repeated {
		kind := map[bool]string{false: "migration", true: "export"}[t.Export != nil]
		lines = append(lines, fmt.Sprintf("This %s finished at %s. Nothing was copied now.", kind, moment(t.Finished)))
	}
	switch {
	case t.isOver(runIsOver):
		return append(lines, t.verdict(t.sight.status.Held))
	case t.sight.isPastCopy() && !t.ended():
		return append(lines, "Unfinished: it has not been cut over, and the source keeps its log until Levada runs again.")
	}
	return append(lines, fmt.Sprintf("Unfinished: %s.", tally(t.Report)))
}
