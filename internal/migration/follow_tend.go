package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/wait"
)

// retryPause follows a failure of a task that runs beside the flow.
const retryPause = 2 * time.Second

func (g *Group) beginTasks(ctx context.Context) {
	if !g.follows() || g.Ended() {
		return
	}
	g.desk.tasks.Go(func() { g.watch(ctx) })
	for _, m := range g.members {
		if _, halted := errors.AsType[Stop](m.absence); m.absence == nil {
			g.desk.tasks.Go(func() { m.follower.tend(ctx) })
		} else if !halted {
			g.desk.tasks.Go(func() { m.awaitTarget(ctx) })
		}
	}
}

// awaitTarget has the flow start again when the target of an absent member answers.
// If it has answered all along the fault is another, which may last, so the others' reads are left to end first.
func (m *Migration) awaitTarget(ctx context.Context) {
	answered := m.answers(ctx)
	for wait.For(ctx, 3*retryPause) == nil {
		if (!answered || !m.group.reading()) && m.answers(ctx) {
			m.group.desk.stop(ErrRestart)
			return
		}
	}
}

func (m *Migration) answers(ctx context.Context) bool {
	var err error
	if m.Exports() {
		_, err = FirstObject(ctx, m.Bucket)
	} else {
		_, err = LocateTarget(ctx, m.Target)
	}
	return err == nil
}

// tend opens the applier when the copy is over, and then repairs the tables that it doubts.
func (f *follower) tend(ctx context.Context) {
	for ctx.Err() == nil {
		var work func(context.Context) error
		var halt error
		err := f.group.moved.until(ctx, func() (bool, error) {
			work, halt = f.due()
			return work != nil || halt != nil, nil
		})
		switch {
		case err != nil:
		case halt != nil:
			f.announceHalt(ctx, halt)
			return
		default:
			if err := f.blame(f.attribute(ctx, work(ctx))); err != nil && ctx.Err() == nil {
				f.Log.Warn("will try again", "error", err)
				_ = wait.For(ctx, retryPause)
			}
		}
	}
}

// attribute marks the error of work on both sides as the source's, if only the target answers.
func (f *follower) attribute(ctx context.Context, err error) error {
	if err == nil || dialect.CauseOf(err) != dialect.Transient || errors.Is(err, apply.ErrSource) {
		return err
	}
	if _, silent := Locate(ctx, f.Source); silent != nil && f.answers(ctx) {
		return fmt.Errorf("%w does not answer: %w", apply.ErrSource, err)
	}
	return err
}

func (f *follower) due() (work func(context.Context) error, halt error) {
	var opened, doubts bool
	f.locked(func() { halt, opened, doubts = f.halt, f.ledger != nil, f.ledger != nil && len(f.ledger.Doubted) > 0 })
	switch {
	case f.retriesChunks():
	case doubts:
		work = f.mend
	case !opened && !slices.ContainsFunc(f.plan.Tables, func(t *plan.Table) bool { return !t.Hollow && f.state.Load().table(t.Name).Status < Indexed }):
		work = f.begin
	}
	return work, halt
}

// begin indexes the partitioned tables, whose parts come first, and opens the applier.
func (f *follower) begin(ctx context.Context) error {
	for _, t := range slices.Backward(f.plan.Tables) {
		store := f.group.desk.store(ctx)
		if _, err := f.Index(ctx, store, attributeMap(f.Attributes(Task{Index, t.Name}))); err != nil {
			return err
		}
		if err := store.Flush(); err != nil {
			return err
		}
	}
	return f.hold(ctx, "the copy is ending", func() error { return f.open(ctx) })
}

type attributeMap map[string]string

func (a attributeMap) Attribute(name string) (string, bool) {
	value, found := a[name]
	return value, found
}

// announceHalt ends the run if no target is left to follow.
func (f *follower) announceHalt(ctx context.Context, halt error) {
	g, s := f.group, f.state.Load()
	store, member := g.desk.store(ctx), s.currentMember()
	member.Halted = brief(halt)
	s.saveMember(store, member)
	s.saveStanding(store, f.report(dialect.Gauge{}))
	if store.Flush() != nil {
		return
	}
	var reasons []string
	for _, m := range g.members {
		reason := m.state.Load().currentMember().Halted
		if reason == "" {
			f.Log.Error("this target has halted, and the others go on", "error", halt)
			return
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	g.desk.stop(errors.New(strings.Join(reasons, "\n")))
}
