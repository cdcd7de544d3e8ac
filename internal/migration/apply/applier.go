package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// windowBytes bounds the changes that are reduced to their net effect together.
	windowBytes = 4 << 20
	// waryCalls is how many calls set savepoints from the start, after one that needed them.
	waryCalls = 32
)

// Applier is for one goroutine at a time.
//
//  1. Every transaction on the target begins by raising the version of the run's row, on
//     condition that it is the one that we know. So it waits for a dying predecessor, and
//     finds out if that has committed.
//  2. It commits whole transactions of the source, with the entry that counts them.
//  3. known is what the ledger had. After a commit with no answer it is read again.
//  4. A change at fault rolls everything back, and the work is repeated up to its transaction.
type Applier struct {
	setup  Setup
	cursor *delivery.Cursor
	// tables has parents before their children.
	tables  []*table
	fed     map[schema.TableName][]*table
	planned func(change.Transaction) bool
	// defers says that the target has constraints that can wait.
	defers bool

	known   entry
	version int64
	unsure  bool
	ahead   ahead
	wary    int
	// windowBytes is a field for the sake of tests.
	windowBytes int
}

// Open enters the run in the ledger, or reads how far it has come.
func Open(ctx context.Context, setup Setup) (*Applier, error) {
	a := &Applier{setup: setup, cursor: delivery.NewCursor(setup.Target, setup.Ledger, setup.Run), windowBytes: windowBytes}
	if err := a.compile(ctx); err != nil {
		return nil, err
	}
	if !setup.Begun {
		if err := a.cursor.Enter(ctx, entry{next: place{batch: setup.First}}.String()); err != nil {
			return nil, err
		}
	}
	if err := a.reread(ctx); err != nil {
		return nil, err
	}
	return a, nil
}

// Apply applies consecutive batches, in transactions that end where one of the source's
// does. It stops before the first transaction that is not applied yet and for which stop is true; stop may be nil.
// The outcome holds also with an error. With a *Halt or ErrStale, the target has every transaction before the one at fault.
func (a *Applier) Apply(ctx context.Context, batches []Batch, stop func(change.Transaction) bool) (Outcome, error) {
	var first *fault
	a.wary = max(a.wary-1, 0)
	for {
		if err := a.ensure(ctx); err != nil {
			return Outcome{}, err
		}
		in := newIntake(ctx, a, stop, first)
		err := a.transact(ctx, func(p *pass) error { return p.consume(in, batches) })
		if found, ok := errors.AsType[*fault](err); ok {
			first = found
			continue
		}
		switch {
		case errors.Is(err, errOvertaken):
			first = nil
			continue
		case errors.Is(err, errNeedsCare):
			a.wary = waryCalls
			continue
		case err != nil:
			return in.outcome(false), err
		}
		return in.outcome(true), in.obstacle
	}
}

// Standing does not ask the target.
func (a *Applier) Standing() Standing {
	standing := a.known.Standing
	standing.Doubted = slices.Clone(standing.Doubted)
	return standing
}

// Doubt is for tables that are to be repaired.
func (a *Applier) Doubt(ctx context.Context, tables []string) error {
	return a.revise(ctx, func(p *pass) {
		for _, name := range tables {
			p.entry.doubt(name)
		}
	})
}

// Trust is for tables that have been made what the source had at the last transaction that was applied.
func (a *Applier) Trust(ctx context.Context, tables []string) error {
	return a.revise(ctx, func(p *pass) {
		for _, name := range tables {
			p.entry.trust(name)
			p.notes.whole(name)
		}
	})
}

// Track has the keys of changed rows noted from now on, in the transactions that change
// them. It may be repeated, and returns a mark that parts the notes so far from later ones.
func (a *Applier) Track(ctx context.Context) (mark int64, err error) {
	if err := a.revise(ctx, func(p *pass) { p.entry.Tracking = true }); err != nil {
		return 0, err
	}
	return a.version + 1, nil
}

// revise commits a change of the entry alone.
func (a *Applier) revise(ctx context.Context, edit func(*pass)) error {
	for {
		if err := a.ensure(ctx); err != nil {
			return err
		}
		err := a.transact(ctx, func(p *pass) error {
			edit(p)
			if err := p.begin(); err != nil {
				return err
			}
			return p.writeNotes()
		})
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

var errOvertaken = errors.New("the ledger has moved")

// transact commits what work has done, if it has begun anything.
func (a *Applier) transact(ctx context.Context, work func(*pass) error) error {
	p := &pass{Applier: a, ctx: ctx, entry: a.known, careful: a.wary > 0}
	defer p.release()
	if err := work(p); err != nil || p.conn == nil {
		return err
	}
	written := p.entry.String()
	if written != p.claimed {
		if err := a.cursor.Amend(ctx, p.conn, written); err != nil {
			return err
		}
	}
	err := a.cursor.Commit(ctx, p.conn)
	if err == nil {
		a.known = p.entry
		a.version++
		return a.ahead.follow(a.setup.Log, a.known.Refetched)
	}
	p.release()
	a.unsure = true
	if version := a.version + 1; a.reread(ctx) == nil && a.version == version && a.known.String() == written {
		return nil
	}
	return err
}

func (a *Applier) ensure(ctx context.Context) error {
	if a.unsure {
		return a.reread(ctx)
	}
	return nil
}

func (a *Applier) reread(ctx context.Context) error {
	const wayOut = "; migrate again with a new --repo and --on-existing truncate"
	version, text, err := a.cursor.Read(ctx)
	if errors.Is(err, delivery.ErrOutOfStep) {
		return &Halt{err.Error() + wayOut}
	} else if err != nil {
		return err
	}
	found, err := parseEntry(text)
	if err != nil {
		return &Halt{fmt.Sprintf("table %s: the row of run %s %v", a.setup.Ledger, a.setup.Run, err)}
	}
	if version < a.version || found.next.before(a.known.next) {
		return &Halt{fmt.Sprintf("the target has gone back, and lacks changes that were applied: it had batch %d and now has %d, "+
			"as after a restore or a failover%s", a.known.Batch, found.Batch, wayOut)}
	}
	if err := a.ahead.follow(a.setup.Log, found.Refetched); err != nil {
		return err
	}
	a.known, a.version, a.unsure = found, version, false
	return nil
}

// enforces is false for the targets that are opened with dialect.Options.SkipForeignKeys.
func enforces(target dialect.Syntax) bool { return !target.Traits().SkipsForeignKeys }
