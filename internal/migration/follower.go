package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/table/change"
)

// follower applies the log to one target.
//
//  1. Nothing is applied until every table has its rows and its key.
//  2. Whoever changes the target's rows or constraints holds the gate, and finds
//     the target between two of the source's transactions.
//  3. A halt lasts until the next start. The batch at fault stays queued.
type follower struct {
	*Migration
	gate *semaphore.Weighted
	// opened fires when there may be something for the gate's next holder to apply.
	opened signal

	// The gate guards these. The destination is nil until the copy is over. It is the applier, unless it is a history.
	destination destination
	applier     *apply.Applier
	encode      history.Encoder
	stop        func(change.Transaction) bool

	mutex sync.Mutex
	// pause says what the gate is held for, when that may be long.
	pause string
	// ledger is the applier's standing, and nil until there is one.
	ledger *apply.Standing
	// stopped says that the applier has met a transaction to stop at.
	stopped bool
	// fault is why the latest use of the target failed, and halt why it is not used any more.
	fault, halt error
	// current is when the target was last known to have everything.
	current time.Time
	sighted sighting
	// level is when the target was last given all the batches that waited.
	level time.Time
	aside setAsideRows
}

// destination is what the batches are applied to.
type destination interface {
	Apply(ctx context.Context, batches []apply.Batch, stop func(change.Transaction) bool) (apply.Outcome, error)
	Standing() apply.Standing
}

func newFollower(m *Migration, queued map[string]census) *follower {
	f := &follower{Migration: m, gate: semaphore.NewWeighted(1), aside: setAsideRows{}}
	f.current = m.state.Load().standing.current()
	for name, c := range queued {
		if t := m.tables[name]; t != nil && t.next.Generation == t.was.Generation {
			f.aside.add(name, c.digests...)
		}
	}
	return f
}

func (f *follower) locked(use func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	use()
}

// Absent says why the member has no plan, if it has none. Its processors then wait for the next start.
func (m *Migration) Absent() (reason string, absent bool) {
	if _, halted := errors.AsType[Stop](m.absence); halted {
		return "for a person: " + brief(m.absence), true
	}
	return "for its target to come back", m.absence != nil
}

// Turn is the right to apply changes, or else what to wait for.
type Turn struct {
	// Reason is empty if it has been given. It must then be ended.
	Reason string
	Until  <-chan struct{}
	End    func()
}

// TakeTurn does not block.
func (m *Migration) TakeTurn() Turn {
	f := m.follower
	if moved := m.group.moved.next(); f.gathering() {
		return Turn{Reason: "for more changes, to fill a file", Until: moved}
	}
	turn := Turn{Until: f.opened.next()}
	held := f.gate.TryAcquire(1)
	f.locked(func() {
		switch {
		case f.halt != nil:
			turn.Reason = "for a person: " + brief(f.halt)
		case f.ledger == nil:
			turn.Reason = "for the copy"
		case !held || f.stopped:
			turn.Reason = "for orders: " + cmp.Or(f.pause, "a check is under way")
		}
	})
	if turn.End = func() { f.gate.Release(1) }; held && turn.Reason != "" {
		turn.End()
	}
	return turn
}

// hold has the gate for a while.
func (f *follower) hold(ctx context.Context, reason string, work func() error) error {
	if err := f.gate.Acquire(ctx, 1); err != nil {
		return err
	}
	f.locked(func() { f.pause = reason })
	defer func() {
		f.locked(func() { f.pause = "" })
		f.noteLedger()
		f.gate.Release(1)
		f.opened.fire()
	}()
	return work()
}

// noteLedger needs the gate.
func (f *follower) noteLedger() {
	if f.destination != nil {
		f.locked(func() { f.ledger = new(f.destination.Standing()) })
		f.group.moved.fire()
	}
}

// Batch is a flowfile of the capture.
type Batch struct {
	apply.Batch
	Bytes int64
	// Time is that of Progress.
	Time int64
}

// Apply needs a Turn. It returns how many of the batches are done, and may leave their queue with the commit.
// An error may pass.
func (m *Migration) Apply(ctx context.Context, session StartStore, batches []Batch) (outcome apply.Outcome, err error) {
	f, s := m.follower, m.state.Load()
	plain := make([]apply.Batch, len(batches))
	for i, batch := range batches {
		plain[i] = batch.Batch
	}
	last := m.group.currentStream().Batch
	outcome, err = f.destination.Apply(ctx, plain, f.stop)
	f.locked(func() {
		// The capture may have added a batch or two since these were taken.
		if f.stopped = outcome.Stopped; outcome.Done > 0 && batches[outcome.Done-1].Number+2 >= last {
			f.level = time.Now()
		}
	})
	if f.noteLedger(); f.blame(err) != nil && outcome.Done == 0 {
		return outcome, err
	}
	if outcome.Done > 0 {
		var applied Progress
		s.locked(func() { applied = s.applied })
		for _, batch := range batches[:outcome.Done] {
			if batch.Number > applied.Batch {
				applied = Progress{Batch: batch.Number, Bytes: applied.Bytes + batch.Bytes, Position: batch.Position, Time: batch.Time}
			}
		}
		s.saveApplied(session, applied)
	}
	var changes int64
	for _, count := range outcome.Changes {
		changes += count
	}
	s.count(session, changesKey, changes)
	for table, uses := range outcome.Mended {
		for rule, count := range uses {
			s.count(session, ruleKey+rule+"/"+table, count)
		}
	}
	session.OnCommit(m.group.moved.fire)
	return outcome, f.supersede(session, outcome.Superseded)
}

// blame notes how a use of the target has ended. It returns the error if that may pass.
func (f *follower) blame(err error) error {
	_, halts := errors.AsType[*apply.Halt](err)
	_, stops := errors.AsType[Stop](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, apply.ErrStale):
		f.Log.Info("a table of the source has been altered", "cause", err)
		f.locked(func() { f.stopped = true })
		f.group.desk.stop(ErrRestart)
	case halts || stops || err != nil && dialect.CauseOf(err) != dialect.Transient && dialect.CauseOf(err) != dialect.ViewLost:
		f.locked(func() { f.halt = err })
		f.group.moved.fire()
	case errors.Is(err, apply.ErrSource):
		f.locked(func() { f.fault = nil })
		return err
	default:
		f.locked(func() { f.fault = err })
		return err
	}
	return nil
}

// open makes the applier for the target as it is now. It needs the gate.
func (f *follower) open(ctx context.Context) error {
	s := f.state.Load()
	member := s.currentMember()
	setup := apply.Setup{
		Source: f.Source, Target: f.Target, Log: f.group.log, Ledger: ledgerTable, Run: member.Run, Begun: member.Begun, First: member.First,
		Planned: f.group.headed, Accept: f.Settings.OnSchemaChange == "accept", SetAside: f.isSetAside,
		SpareBytes: spareBytes / (len(f.group.members) * len(f.group.members)),
	}
	if f.forgetCatalogue(); f.Settings.History {
		return f.openHistory(ctx, setup)
	}
	store := f.group.desk.store(ctx)
	var doubtful []string
	for _, planned := range f.plan.Tables {
		target, err := f.loadedTable(ctx, f.tables[planned.Name].targetName())
		if err != nil {
			return err
		}
		t, record := *planned, s.table(planned.Name)
		var missing []string
		if target != nil {
			t.Pairs, missing = t.PairWith(target)
		}
		if target == nil || len(missing) > 0 {
			return Stop{fmt.Errorf("table %s: %s on the target is gone, or lacks a column; load it again with --reload %[1]s", t.Name, record.Target)}
		}
		if record.Followed.Until != "" && !t.Source.Transactional && f.applier == nil {
			// No snapshot covers it, so it may have any change up to the end of its read.
			if record.Followed.Until, err = f.group.log.Head(ctx); err != nil {
				return err
			}
			s.saveTable(store, t.Name, record)
		}
		setup.Tables = append(setup.Tables, &apply.Table{
			Table: &t, Target: target, Skip: record.Followed.Skip, Until: record.Followed.Until, Watched: f.hasSetAside(t.Name),
		})
		if record.Followed.Doubtful {
			doubtful = append(doubtful, t.Name)
		}
	}
	applier, err := apply.Open(ctx, setup)
	if err == nil && len(doubtful) > 0 {
		err = applier.Doubt(ctx, doubtful)
	}
	if err != nil {
		return err
	}
	if member.Begun = true; !setup.Begun {
		s.saveMember(store, member)
	}
	for _, name := range doubtful {
		record := s.table(name)
		record.Followed.Doubtful = false
		if s.saveTable(store, name, record); store.pause() != nil {
			return context.Cause(ctx)
		}
	}
	if err := store.Flush(); err != nil {
		return err
	}
	f.destination, f.applier = applier, applier
	return nil
}

func (m *Migration) forgetCatalogue() {
	m.catalogueMutex.Lock()
	defer m.catalogueMutex.Unlock()
	m.loadedTarget = nil
}

// spareBytes is what a sole target may add to its windows, within the engine's limit. Each further target needs much of it for its own.
const spareBytes = 12 << 20
