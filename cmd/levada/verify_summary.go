package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/migration/verify"
)

// verifySummary is what verify prints at its end.
type verifySummary struct {
	// Outcome is same, different or failed.
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds"`
	// Weakness says how the source's snapshot fell short of one.
	Weakness string          `json:"snapshot_weakness,omitempty"`
	Tables   []verifiedTable `json:"tables"`

	rows, differing, faulty, failed int64
}

type verifiedTable struct {
	Table  string `json:"table"`
	Target string `json:"target"`
	verify.Result
	Before *verify.Result `json:"before_repair,omitempty"`
	Error  string         `json:"error,omitempty"`

	filtered bool
}

func newVerifySummary(outcomes []verify.Outcome, weakness string, elapsed time.Duration) verifySummary {
	s := verifySummary{Outcome: "same", Seconds: elapsed.Seconds(), Weakness: weakness, Tables: []verifiedTable{}}
	for _, o := range outcomes {
		table := verifiedTable{Table: o.Table.Name, Target: o.Table.Wanted.Name.String(), Result: o.Result, Before: o.Before, filtered: o.Table.Filter != ""}
		switch s.rows += o.SourceRows; {
		case o.Err != nil:
			table.Error = o.Err.Error()
			s.failed++
		case o.Fault != "":
			s.faulty++
			fallthrough
		case !o.Clean():
			s.differing++
		}
		s.Tables = append(s.Tables, table)
	}
	if s.failed > 0 {
		s.Outcome = "failed"
	} else if s.differing > 0 {
		s.Outcome = "different"
	}
	return s
}

func (s verifySummary) print(asJSON bool) error {
	if asJSON {
		result.hold(s)
		return nil
	}
	var details strings.Builder
	table := newTable("TABLE", "SOURCE ROWS", "TARGET ROWS", "RESULT")
	for _, t := range s.Tables {
		switch {
		case t.Error != "":
			table.row(t.Table, "-", "-", "failed")
		case t.Fault != "":
			table.row(t.Table, "-", "-", t.Fault)
		default:
			table.row(t.Table, count(t.SourceRows), count(t.TargetRows), t.String())
		}
		if lines := t.details(); len(lines) > 0 {
			fmt.Fprintf(&details, "\n%s\n", harmless(t.Table))
			for _, line := range lines {
				fmt.Fprintf(&details, "  %s\n", harmless(line))
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Printf("%s\n%s: %s in %s, in %.1f s\n", &details, s.Outcome, plural(s.rows, "row"), plural(int64(len(s.Tables)), "table"), s.Seconds)
	return err
}

func exampleLines(lead string, found verify.Result) (lines []string) {
	for _, example := range found.Examples {
		lines = append(lines, lead+example.String())
	}
	if more := found.Missing + found.Extra + found.Different - int64(len(found.Examples)); more > 0 {
		lines = append(lines, "and "+count(more)+" more; --examples names more of them")
	}
	return lines
}

func (t verifiedTable) details() []string {
	lines := exampleLines("", t.Result)
	if t.Before != nil {
		lines = append(exampleLines("was ", *t.Before), exampleLines("still ", t.Result)...)
	}
	if t.filtered && t.Extra > 0 {
		lines = append(lines, "rows of the target that --where leaves out count as extra, and --repair deletes them")
	}
	if t.Obstacle != "" {
		lines = append(lines, "not repaired: "+t.Obstacle)
	}
	if t.Error != "" {
		lines = append(lines, "failed: "+t.Error)
	}
	return lines
}

// verdict gives the error that sets the exit status.
func (s verifySummary) verdict(repaired bool) error {
	if s.failed > 0 {
		return fmt.Errorf("failed on %s", plural(s.failed, "table"))
	}
	if s.differing == 0 {
		return nil
	}
	notice := "found differences in " + plural(s.differing, "table")
	if !repaired && s.faulty < s.differing {
		notice += "; --repair makes the target's rows those of the source\nFirst make sure that verify has each --rule, --where and mapping that migrate had"
		if slices.ContainsFunc(s.Tables, func(t verifiedTable) bool { return t.Extra > 0 }) {
			notice += "\nA repair deletes every extra row, even one that was there before --on-existing append"
		}
	}
	return exitError{exitSetAside, errors.New(notice)}
}
