package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/text/redact"
)

// ownName matches the processors that each target has for itself, and their held queues.
var ownName = regexp.MustCompile(`^(?:plan|tables|write|index|link|verify|apply|manifest)(\d*)(?:\.|$)`)

// numberIn gives the target that a processor or a held queue belongs to, or 0 if they share it.
func numberIn(name string) int {
	match := ownName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return max(number, 1)
}

func plannersOf(status flow.Status) []control.ProcessorStatus {
	return slices.DeleteFunc(slices.Clone(status.Processors), func(p control.ProcessorStatus) bool { return !plansMigration(p) })
}

// follows reports that the flow is a migration with the source's changes, also before it has a plan.
func follows(status flow.Status) bool {
	return slices.ContainsFunc(status.Processors, plansMigration) && slices.ContainsFunc(status.Processors, func(p control.ProcessorStatus) bool {
		return p.Name == "capture" || strings.HasPrefix(p.Type, "CaptureChange")
	})
}

// sightsOf takes the reports in a repository, and adds the targets that have none yet.
func sightsOf(reports []*migration.Report, status flow.Status) []sight {
	var sights []sight
	for _, report := range reports {
		sights = append(sights, sight{number: max(report.Number, 1), report: report})
	}
	if planners := plannersOf(status); len(planners) > 1 {
		for _, planner := range planners {
			number := numberIn(planner.Name)
			if number > 0 && !slices.ContainsFunc(sights, func(s sight) bool { return s.number == number }) {
				sights = append(sights, sight{number: number})
			}
		}
	}
	return lineUpTargets(sights, status)
}

// lineUpTargets sorts the sights, and gives each a number of its own and its part of the status.
func lineUpTargets(sights []sight, status flow.Status) []sight {
	for i, s := range sights {
		if s.report != nil && s.report.Number > 0 {
			sights[i].number = s.report.Number
		}
	}
	slices.SortStableFunc(sights, func(a, b sight) int { return cmp.Compare(a.number, b.number) })
	last := 0
	for i := range sights {
		s := &sights[i]
		// A flow file may name its planners as it likes.
		s.number = max(s.number, last+1)
		if last, s.several, s.status = s.number, len(sights) > 1, status; s.several {
			s.status = partOf(status, s.number)
		}
	}
	return sights
}

// partOf leaves out what belongs to the other targets.
func partOf(status flow.Status, number int) flow.Status {
	isOthers := func(name string) bool { owner := numberIn(name); return owner != 0 && owner != number }
	status.Processors = slices.DeleteFunc(slices.Clone(status.Processors), func(p control.ProcessorStatus) bool { return isOthers(p.Name) })
	status.Queues = slices.DeleteFunc(slices.Clone(status.Queues), func(q control.QueueStatus) bool { return !q.Held || isOthers(q.Name) })
	status.Held = 0
	for _, q := range status.Queues {
		status.Held += q.Count
	}
	return status
}

// label begins a line about the target. It is empty if there is no other.
func (s sight) label() string {
	if !s.several {
		return ""
	}
	return fmt.Sprintf("target %d ", s.number)
}

// trouble gives Down or Halted with the reason, or nothing.
func (s sight) trouble() (stage migration.Stage, reason string) {
	if follow := s.follow(); follow != nil && (follow.Stage == migration.Down || follow.Stage == migration.Halted) {
		return follow.Stage, redact.Passwords(follow.Reason)
	}
	// A target that is down from the start has no report to say so, or only an old one. A refusal leaves no Error.
	if s.several || follows(s.status) {
		for _, planner := range plannersOf(s.status) {
			if planner.Error != "" && numberIn(planner.Name) == s.number {
				return migration.Down, planner.Error
			}
		}
	}
	return "", ""
}
