package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/change"
)

func (f *follower) exactView(ctx context.Context, tables []*plan.Table) (dialect.View, error) {
	request := dialect.ViewRequest{Readers: f.Settings.Workers, Weaker: true, Place: true}
	for _, t := range tables {
		if request.Tables = append(request.Tables, t.Source.Name); t.Source.Transactional {
			request.Exactly = append(request.Exactly, t.Source.Name)
		}
	}
	view, err := f.Source.View(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of the source: %w", err)
	}
	return view, nil
}

func (f *follower) jobsFor(ctx context.Context, tables []*plan.Table) (jobs []verify.Job, err error) {
	for _, t := range tables {
		target, err := f.loadedTable(ctx, f.tables[t.Name].targetName())
		if err != nil {
			return nil, err
		}
		if !t.Hollow {
			jobs = append(jobs, verify.Job{Table: t, Target: target})
		}
	}
	return jobs, nil
}

// checkerOn takes no view of the target for a repair.
func (f *follower) checkerOn(source, target dialect.View) *verify.Checker {
	checker := &verify.Checker{
		Source: f.Source, Target: f.Target, Read: f.Throttle(source.Reader), Workers: f.Settings.Workers, Scratch: f.checker.Scratch, Progress: f.noteCompared,
	}
	if target != nil {
		checker.ReadTarget = target.Reader
	}
	return checker
}

// moment is a snapshot of each side, in which both have the same transactions.
type moment struct {
	source, target dialect.View
	// mark parts the keys that changed before it from later ones.
	applier *apply.Applier
	mark    int64
	// blurred says that the target's may have some rows of a later moment.
	blurred bool
}

func (m *moment) close() {
	for _, view := range []dialect.View{m.source, m.target} {
		if view != nil {
			_ = view.Close() // a snapshot has nothing to save
		}
	}
}

// errAskew says that a snapshot is of no moment of the log.
var errAskew = errors.New("the source's snapshot saw transactions out of their order in the log; try again when it is less busy")

// align stops the target at a snapshot of the source, for as long as it takes to open one there.
func (f *follower) align(ctx context.Context) (at *moment, err error) {
	at = &moment{}
	var snapshot dialect.Snapshot
	var sees func(change.Transaction) bool
	steer := func(ctx context.Context, stop func(change.Transaction) bool, first func() error) error {
		return f.hold(ctx, "a snapshot is being taken", func() error {
			err := first()
			f.stop = stop
			f.locked(func() { f.stopped = false })
			return err
		})
	}
	passed := func() bool { return f.group.log.Reached(f.appliedPosition(), snapshot.Through) }
	defer func() {
		if err = cmp.Or(err, steer(f.group.desk.flow, nil, func() error { return nil })); err != nil {
			at.close()
		}
	}()
	err = steer(ctx, func(t change.Transaction) bool { return sees != nil && !sees(t) }, func() (err error) {
		if at.source, err = f.exactView(ctx, f.plan.Tables); err == nil {
			snapshot = at.source.(dialect.Placed).Snapshot()
			sees, err = f.group.log.Covers(snapshot.Seen)
		}
		return err
	})
	if err == nil {
		err = f.await(ctx, func() (stopped bool) {
			f.locked(func() { stopped = f.stopped })
			return stopped || passed()
		})
	}
	if err != nil {
		return at, err
	}
	// A later transaction that the snapshot sees shows that it is askew, and so does a repair meanwhile.
	var askew atomic.Bool
	err = steer(ctx, func(t change.Transaction) bool { askew.CompareAndSwap(false, sees(t)); return false }, func() (err error) {
		standing, through := f.applier.Standing(), f.state.Load().currentMember().Through
		if at.applier = f.applier; len(standing.Doubted) > 0 || through != "" && !f.group.log.Reached(snapshot.Through, through) {
			return errAskew
		}
		if at.mark, err = f.applier.Track(ctx); err == nil {
			at.target, err = f.Target.View(ctx, dialect.ViewRequest{Readers: f.Settings.Workers, Weaker: true, Still: true})
		}
		at.blurred = err == nil && at.target.Weakness() != "" || standing.Refetched != "" && !f.group.log.Reached(snapshot.Through, standing.Refetched)
		return err
	})
	if err == nil {
		err = f.await(ctx, passed)
	}
	if err == nil && askew.Load() {
		err = errAskew
	}
	return at, err
}
