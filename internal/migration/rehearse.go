package migration

import (
	"context"
	"io"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// Rehearse writes the plan and the DDL that a start would run, and changes nothing.
// The values and counters are those of the repository, if there is one.
func Rehearse(ctx context.Context, setup Setup, w io.Writer, values map[string]string, counters map[string]int64) error {
	m, err := new(Group).Join(setup)
	if err != nil {
		return err
	}
	s, err := readState(m.Number, values, counters)
	if err == nil {
		err = m.group.readStream(values)
	}
	if err != nil {
		return err
	}
	// The queues are not looked at, so a load that has begun is taken to go on.
	queued := map[string]census{}
	for name, record := range s.tables {
		c := census{setAside: s.counters[setAsideKey+name]}
		if record.Status == Loading {
			c.spooled = 1
		}
		queued[name] = c
	}
	if m.Exports() {
		return m.rehearseExport(ctx, w, s, queued)
	}
	a, err := m.consider(ctx, s, queued)
	if err == nil && m.Settings.Follow {
		err = m.group.checkSource(ctx, []*Migration{m})
	}
	if err != nil {
		return err
	}
	if err := m.checkDisk(a); err != nil {
		return err
	}
	c := m.clearing(a)
	var suspend, restore []dialect.Step
	for _, suspension := range c.suspensions {
		suspend = append(suspend, suspension.step)
		if !c.dropped[suspension.table] {
			restore = append(restore, suspension.restore.Add, suspension.restore.Validate)
		}
	}
	empty := func(step dialect.Step) bool { return len(step.SQL) == 0 }
	m.plan.Before = slices.DeleteFunc(slices.Concat(a.alterations, suspend, c.steps, m.plan.Before), empty)
	m.plan.After = slices.DeleteFunc(slices.Concat(restore, m.plan.After), empty)
	var due []*plan.Table
	for _, t := range a.tables {
		if t.next.Status >= Indexed {
			continue
		}
		if t.next.Status != Waiting || !t.toBeMade() {
			t.Design.Create = dialect.Step{}
		}
		due = append(due, t.Table)
	}
	return m.plan.WriteScript(w, due)
}
