package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// follow gives nil unless the target is known to follow the source, or to have done so.
func (s sight) follow() *migration.FollowReport {
	if s.report == nil {
		return nil
	}
	return s.report.Follow
}

func (s sight) isPastCopy() bool { return s.follow() != nil && s.follow().Stage != migration.Copying }

// isSteady reports that the target is in a stage which may last, and that no bar measures.
func (s sight) isSteady() bool {
	stage, _ := s.trouble()
	return stage != "" || s.starting == "" && s.isPastCopy() || s.stage() == finished
}

// steadyFacts must not name a stage, for scripts wait for those words.
func (s sight) steadyFacts() string {
	var parts []string
	if _, reason := s.trouble(); reason != "" {
		parts = append(parts, reason)
	}
	switch follow := s.follow(); {
	case s.report == nil:
	case follow == nil:
		parts = append(parts, tally(s.report))
	case hasEnded(s.report):
		parts = append(parts, plural(follow.Changes, "change"))
	default:
		facts := []string{"lag " + lagOf(follow), plural(follow.Changes, "change"), size(follow.KeptBytes) + " of log kept"}
		if follow.Prepared {
			facts = append(facts, "prepared")
		}
		if !follow.Prepared && s.isComparing() {
			facts = append(facts, tally(s.report))
		} else if rows := setAsideIn(s.report); rows > 0 {
			facts = append(facts, plural(rows, "row")+" set aside")
		}
		if problems := len(s.report.Problems); problems > 0 {
			facts = append(facts, plural(int64(problems), "problem"))
		}
		parts = slices.Concat(parts, []string{strings.Join(facts, ", ")}, s.waits())
	}
	return strings.Join(parts, "; ")
}

func (s sight) isComparing() bool {
	return slices.ContainsFunc(s.report.Tables, func(t migration.TableReport) bool { return t.Status == migration.Indexed && s.compared[t.Name] > 0 })
}

func lagOf(follow *migration.FollowReport) string {
	return span(time.Duration(follow.LagSeconds*float64(time.Second))) + " and " + size(follow.LagBytes)
}

// next says what a person is to do. It is empty unless the target follows, and has not ended.
func (s sight) next(repo string) string {
	follow := s.follow()
	if follow == nil || hasEnded(s.report) {
		return ""
	}
	where := " SOURCE TARGET --repo " + spelling.ShellWord(repo)
	switch stage, reason := s.trouble(); {
	case stage == migration.Halted && strings.Contains(reason, migration.ErrLost.Error()):
		return "levada cutover --abandon" + where
	case stage == migration.Halted:
		return "deal with the reason, and start the same command again, with a --rule or --reload if that is the way out"
	case !s.status.Running:
		return "start the same command again, or give up and free the source's log: levada cutover --abandon" + where
	case stage == migration.Down:
		return "bring the target back; Levada goes on by itself"
	case slices.ContainsFunc(s.status.Processors, failsToCapture):
		return "see why the source's log cannot be read; once it can, Levada goes on by itself"
	case follow.Stage == migration.Copying:
		return "wait for the copy"
	case follow.Stage == migration.CatchingUp:
		return "wait: until it has caught up, the target may show a state that the source never had"
	case setAsideIn(s.report) > 0:
		return "deal with the rows that were set aside, which hold up the cut-over"
	case len(s.report.Problems) > 0:
		return "deal with the problems, then: levada cutover --prepare" + where
	case !follow.Prepared:
		return "levada cutover --prepare" + where
	}
	return "stop the writes to the source, then: levada cutover" + where
}

func failsToCapture(p control.ProcessorStatus) bool {
	return strings.HasPrefix(p.Type, "CaptureChange") && p.Error != ""
}

// followLines gives none for a target that does not follow.
func (t targetSummary) followLines() []string {
	follow := t.Follow
	if follow == nil {
		return nil
	}
	stage := t.Stage
	if t.Stale {
		stage = "not running; it was " + stage
	}
	rows := [][]string{{"Stage:", stage}, {"Reason:", t.Reason}}
	if !t.ended() {
		rows = append(rows,
			[]string{"Lag:", fmt.Sprintf("%s, of which %s in the repository", lagOf(follow), size(follow.QueuedBytes))},
			[]string{"Log kept:", strings.TrimSuffix(size(follow.KeptBytes)+" on the source, for "+follow.Stream, ", for ")},
			[]string{"Prepared:", map[bool]string{false: "no", true: "yes"}[follow.Prepared]},
			[]string{"Captured to:", follow.Captured})
	}
	rows = append(rows, []string{"Applied to:", follow.Applied}, []string{"Changes:", count(follow.Changes)})
	if !t.ended() && !follow.Measured.IsZero() {
		rows = append(rows, []string{"Measured:", moment(follow.Measured)})
	}
	rows = append(rows, []string{"Next:", t.Next})
	return align("ll", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}

func (s *migrationSummary) staleNotice() string {
	notice := "The follower is not running. These figures are its last: the lag and the log that the source keeps grow with every write."
	if s.Follow.Stage == migration.Copying {
		notice += " The copy is unfinished: " + tally(s.Report) + "."
	}
	return notice
}

// followVerdict is the last word on a follower that has ended.
func (s *migrationSummary) followVerdict(held int64) string {
	var rows int64
	tables := s.selected()
	compared := len(tables) > 0
	for _, t := range tables {
		rows, compared = rows+t.Written, compared && t.Compared != nil
	}
	done := fmt.Sprintf("%s, %s copied, %s applied", plural(int64(len(tables)), "table"), plural(rows, "row"), plural(s.Follow.Changes, "change"))
	switch faults := s.faults(held); {
	case s.Follow.Stage == migration.Abandoned:
		return fmt.Sprintf("Abandoned: %s. The target stays as it was at %s, unchecked, and may lack constraints.", done, cmp.Or(s.Follow.Applied, "the time"))
	case faults != "":
		return fmt.Sprintf("Cut over with %s: %s.", faults, done)
	case s.History:
		return fmt.Sprintf("Cut over: %s. It is a history, so its values were not compared.", done)
	case compared:
		return fmt.Sprintf("Cut over: %s, and every value verified.", done)
	}
	return fmt.Sprintf("Cut over: %s.", done)
}
