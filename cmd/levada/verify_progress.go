package main

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
)

// verifyProgress tells standard error how far a comparison has come.
type verifyProgress struct {
	*progress
	tables, expectedRows int64
	finished, rows       atomic.Int64
	repairs              bool
	stop                 func()
}

func followVerifying(tables []*plan.Table, repairs bool) *verifyProgress {
	p := &verifyProgress{progress: newProgress(os.Stderr), tables: int64(len(tables)), repairs: repairs}
	for _, table := range tables {
		if !table.Hollow {
			p.expectedRows += table.Source.Rows
		}
	}
	started := time.Now()
	p.stop = p.follow(func(screen) []string { return []string{p.line(time.Since(started))} })
	return p
}

func (p *verifyProgress) read(_ *plan.Table, rows int64) { p.rows.Add(rows) }

// compared tells of a difference at once, since the summary may be hours away.
func (p *verifyProgress) compared(o verify.Outcome) {
	p.finished.Add(1)
	if o.Err != nil || o.Clean() {
		return
	}
	fmt.Fprintln(p, harmless(o.Table.Name+": "+o.String()))
	if o.Repair && o.Fault == "" && slices.ContainsFunc(o.Target.Triggers, func(t schema.Trigger) bool { return t.Enabled }) {
		fmt.Fprintln(p, harmless("levada: warning: a repair of "+o.Table.Name+" fires its triggers, so every table will be compared again"))
	}
}

func (p *verifyProgress) line(elapsed time.Duration) string {
	rows, finished := p.rows.Load(), p.finished.Load()
	line := fmt.Sprintf("%s, %s of %s compared, %s", elapsed.Round(time.Second), count(finished), plural(p.tables, "table"), plural(rows, "row"))
	if finished == p.tables && p.repairs {
		return line + ", repairing"
	}
	rate := float64(rows) / elapsed.Seconds()
	line += fmt.Sprintf(" (%s/s)", count(int64(rate)))
	if left := float64(p.expectedRows-rows) / rate; rows > 0 && left >= 1 {
		line += fmt.Sprintf(", about %s left", time.Duration(left)*time.Second)
	}
	return line
}
