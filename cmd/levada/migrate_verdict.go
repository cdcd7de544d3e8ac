package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/migration"
)

// faults names what makes the exit status 3, or is empty.
func (s *migrationSummary) faults(held int64) string {
	var faults []string
	if s.Follow != nil && s.Follow.Stage == migration.Abandoned {
		faults = append(faults, "an abandoned copy")
	}
	if rows := setAsideIn(s.Report); rows > 0 {
		faults = append(faults, plural(rows, "row")+" set aside")
	}
	if len(s.Problems) > 0 {
		faults = append(faults, plural(int64(len(s.Problems)), "problem"))
	}
	if len(faults) == 0 && held > 0 {
		return plural(held, "flowfile") + " held"
	}
	return strings.Join(faults, " and ")
}

func setAsideIn(report *migration.Report) (rows int64) {
	for _, t := range report.Tables {
		rows += t.SetAside
	}
	return rows
}

// verdict is the last word on a run that has ended.
func (s *migrationSummary) verdict(held int64) string {
	switch {
	case s.Follow != nil:
		return s.followVerdict(held)
	case s.Export != nil:
		return s.exportVerdict(held)
	}
	var rows, counted, compared int64
	tables := s.selected()
	for _, t := range tables {
		if rows += t.Written; t.Compared != nil {
			compared++
		} else if t.TargetRows != nil {
			counted++
		}
	}
	copied := fmt.Sprintf("%s, %s written", plural(int64(len(tables)), "table"), plural(rows, "row"))
	switch faults := s.faults(held); {
	case faults != "":
		return fmt.Sprintf("Finished with %s: %s.", faults, copied)
	case !slices.ContainsFunc(tables, func(t migration.TableReport) bool { return t.Strategy != "schema only" }):
		return fmt.Sprintf("Complete: %s, with no rows yet. --data-only loads them.", plural(int64(len(tables)), "table"))
	case counted+compared == 0:
		return fmt.Sprintf("Complete: %s.", copied)
	case counted == 0:
		return fmt.Sprintf("Complete: %s, and every value verified.", copied)
	}
	return fmt.Sprintf("Complete: %s, and the row counts agree. --verify compares every value.", copied)
}

// tally counts the tables that have come through the step which some still have before them.
func tally(report *migration.Report) string {
	var all int64
	var reached [migration.Verified + 1]int64
	for _, t := range report.Tables {
		if !t.Left {
			all++
			for status := range t.Status + 1 {
				reached[status]++
			}
		}
	}
	step, last := migration.Loaded, migration.Verified
	if report.Follow != nil && report.Follow.Stage == migration.Copying {
		last = migration.Indexed // only a cut-over verifies
	}
	for step < last && reached[step] == all {
		step++
	}
	text := fmt.Sprintf("%s of %s %s", count(reached[step]), plural(all, "table"), step)
	if rows := setAsideIn(report); rows > 0 {
		text += ", " + plural(rows, "row") + " set aside"
	}
	return text
}
