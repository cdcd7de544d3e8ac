package delivery

import (
	"context"
	"errors"

	"github.com/levada-flow/levada/internal/dialect"
)

// Executor runs a user's own statements exactly once. In the ledger, each Work
// is a chunk of one row.
type Executor struct {
	Database dialect.Database
	// Ledger must have been opened. Without one, a replay runs its statements again.
	Ledger *Ledger
	// AllOrNothing turns a refusal into a *Refusal, with nothing committed.
	AllOrNothing bool
}

// Work is statements that stand or fall together.
type Work struct {
	// Key identifies it through every replay.
	Key string
	Run func(dialect.Conn) error
}

// Verdict is what became of one Work.
type Verdict struct {
	// Refusal is the server's reason, or empty if the work is committed.
	Refusal string
	// Entered says that the ledger has an entry for it.
	Entered bool
}

var doneEntry = encodeEntry(Outcome{End: 1, Loaded: 1, Done: true})

// Batch runs works in order in one transaction, and undoes just those that the
// server refuses. None of them may commit by itself. Refusals are entered too: if
// a replay tried one again, it would come after its successors.
func (x Executor) Batch(ctx context.Context, works []Work) ([]Verdict, error) {
	b := workBatch{Executor: x, works: works, delivered: map[int]bool{}, doomed: map[int]error{}, verdicts: make([]Verdict, len(works))}
	err := errStartOver
	for errors.Is(err, errStartOver) {
		err = b.transact(ctx)
	}
	if err != nil {
		return nil, err
	}
	for i := range b.delivered {
		outcome, err := x.Ledger.recall(ctx, x.id(works[i]))
		if err != nil {
			return nil, err
		}
		b.verdicts[i] = verdictOf(outcome, true)
	}
	return b.verdicts, nil
}

var errStartOver = errors.New("the transaction must be made again")

type workBatch struct {
	Executor
	works []Work
	// delivered has the works that an earlier transaction entered, and doomed
	// those whose refusal takes the whole transaction with it.
	delivered map[int]bool
	doomed    map[int]error
	verdicts  []Verdict
}

func (b *workBatch) transact(ctx context.Context) error {
	conn, err := b.Database.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	// Every claim comes first, so that one which fails has wasted no statement.
	for i, work := range b.works {
		if b.delivered[i] {
			continue
		}
		if err := b.claim(ctx, conn, work); errors.Is(err, errDelivered) {
			b.delivered[i] = true
			return errStartOver
		} else if err != nil {
			return err
		}
	}
	for i := range b.works {
		if b.delivered[i] {
			continue
		}
		if err := b.attempt(ctx, conn, i); err != nil {
			return err
		}
	}
	return commit(ctx, conn)
}

func (b *workBatch) attempt(ctx context.Context, conn dialect.Conn, i int) error {
	err := b.doomed[i]
	if err == nil {
		err = conn.Attempt(ctx, func() error { return b.works[i].Run(conn) })
		if errors.Is(err, dialect.ErrRolledBackByRow) {
			b.doomed[i] = err
			return errStartOver
		}
		if !dialect.IsRefusal(err) {
			b.verdicts[i] = Verdict{Entered: b.Ledger != nil}
			return err
		}
	}
	outcome := Outcome{End: 1, Done: true, Rejects: []Reject{newReject(0, "", err)}}
	if b.AllOrNothing {
		return &Refusal{outcome.Rejects[0]}
	}
	if b.verdicts[i] = verdictOf(outcome, b.Ledger != nil); b.Ledger == nil {
		return nil
	}
	return b.Ledger.amend(ctx, conn, b.id(b.works[i]), encodeEntry(outcome))
}

// Alone runs a work that may commit by itself, in a transaction or in none. It is
// entered afterwards, for an entry that committed before it could hide that it never
// ran. So it runs once unless it does commit by itself, and then at least once.
func (x Executor) Alone(ctx context.Context, work Work, inTransaction bool) (Verdict, error) {
	begin := func(conn dialect.Conn) error { return conn.Begin(ctx) }
	claim := func(conn dialect.Conn) error { return x.claim(ctx, conn, work) }
	end := func(conn dialect.Conn) error { return commit(ctx, conn) }
	// The first claim is only a look, and is rolled back. What the work has set in its
	// session, such as a search path, must not reach a claim that can do without it.
	leases := [][]step{{begin, claim}, {work.Run}, {begin, claim, end}}
	if inTransaction {
		leases = [][]step{{begin, claim}, {begin, work.Run, claim, end}}
	}
	var err error
	for _, steps := range leases {
		if err = x.onOneConnection(ctx, steps); err != nil {
			break
		}
	}
	switch {
	case err == nil || errors.Is(err, errDelivered):
		return Verdict{Entered: x.Ledger != nil}, nil
	case !dialect.IsRefusal(err):
		return Verdict{}, err
	case x.AllOrNothing:
		return Verdict{}, &Refusal{newReject(0, "", err)}
	}
	return Verdict{Refusal: newReject(0, "", err).Reason}, nil
}

type step = func(dialect.Conn) error

func (x Executor) onOneConnection(ctx context.Context, steps []step) error {
	conn, err := x.Database.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	for _, step := range steps {
		if err := step(conn); err != nil {
			return err
		}
	}
	return nil
}

func (x Executor) id(work Work) string { return x.Ledger.deliveryID(work.Key, 0) }

func (x Executor) claim(ctx context.Context, conn dialect.Conn, work Work) error {
	if x.Ledger == nil {
		return nil
	}
	return x.Ledger.claim(ctx, conn, x.id(work), doneEntry)
}

func verdictOf(outcome Outcome, entered bool) Verdict {
	if len(outcome.Rejects) > 0 {
		return Verdict{Refusal: outcome.Rejects[0].Reason, Entered: entered}
	}
	return Verdict{Entered: entered}
}
