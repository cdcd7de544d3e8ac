// Package delivery loads chunks of rows into a table exactly once, and sets
// aside the rows that the table cannot hold.
package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Plan says how the rows of a chunk go into a table.
type Plan struct {
	Load dialect.Load
	// Fields holds, for each column of Load, the index of its value in a row.
	Fields []int
	// Interpreters is empty, or holds one for each column of Load, which may be nil.
	Interpreters []schema.Interpreter
	// Transactional is false where a rollback would not undo a load.
	Transactional bool
	// Rules change values that their columns would refuse.
	Rules []rules.Rule
}

// Job is the part of a chunk that is still to be loaded.
type Job struct {
	Database dialect.Database
	// Ledger must have been opened. Without one, a replay loads its rows again.
	Ledger *Ledger
	// Key identifies the chunk through every replay.
	Key string
	// Start is the index of the first row, and Batched what the Outcome that
	// ended there said.
	Start   int64
	Batched bool
	// Rows reads the chunk from Start, anew with each call.
	Rows func() (dialect.RowSource, error)
	// Expected is the likely number of rows in the whole chunk. A right guess
	// saves a round trip.
	Expected int64

	Plan *Plan
	// Replan is set if Plan may be out of date. It is called before the rows or
	// the statement take the blame for anything.
	Replan func() (*Plan, error)
	// AllOrNothing turns the first rejected row into a *Refusal.
	AllOrNothing bool
}

// Refusal is a rejected row that kept the whole chunk out.
type Refusal struct{ Reject }

func (r *Refusal) Error() string { return r.Reason }

// Deliver loads rows in one transaction, up to the end of the chunk or until
// it has rejected as many as it may keep in memory. If the ledger shows that
// this was done before, it loads nothing and returns that outcome.
//
// An error from the rows or from Replan comes back as it is. Only after a
// Transient one may something have been committed.
func Deliver(ctx context.Context, job Job) (Outcome, error) {
	if job.Replan != nil && (job.Batched || !job.Plan.Transactional) {
		if err := job.replan(); err != nil {
			return Outcome{}, err
		}
	}
	for {
		outcome, err := job.transact(ctx)
		if errors.Is(err, errDelivered) {
			return job.Ledger.recall(ctx, job.Ledger.deliveryID(job.Key, job.Start))
		}
		_, refused := errors.AsType[*Refusal](err)
		cause := dialect.CauseOf(err)
		isolate := isBadData(err) && !job.Batched
		replan := job.Replan != nil && (refused || isBadData(err) || cause == dialect.BadStatement || cause == dialect.Missing)
		if !isolate && !replan || !job.Plan.Transactional {
			return outcome, err
		}
		job.Batched = job.Batched || isolate
		if replan {
			if err := job.replan(); err != nil {
				return Outcome{}, err
			}
		}
	}
}

func (j *Job) replan() (err error) {
	j.Plan, err = j.Replan()
	j.Replan = nil
	return err
}

func isBadData(err error) bool {
	cause := dialect.CauseOf(err)
	return cause == dialect.BadData || cause == dialect.Duplicate
}

// transact is one try. A single pass sets no savepoint: if the server refuses
// it, the whole transaction is rolled back, and the next one claims afresh.
func (j *Job) transact(ctx context.Context) (Outcome, error) {
	if !j.Plan.Transactional {
		if err := j.rehearse(); err != nil {
			return Outcome{}, err
		}
	}
	rows, err := j.fitted()
	if err != nil {
		return Outcome{}, err
	}
	conn, err := j.Database.Writer(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer conn.Release()
	if err := conn.Begin(ctx); err != nil {
		return Outcome{}, err
	}
	outcome, err := j.claimAndLoad(ctx, conn, rows)
	if err != nil {
		return Outcome{}, err
	}
	return outcome, commit(ctx, conn)
}

func (j *Job) claimAndLoad(ctx context.Context, conn dialect.Conn, rows *fittedRows) (Outcome, error) {
	var id, claimed string
	if j.Ledger != nil {
		id = j.Ledger.deliveryID(j.Key, j.Start)
		claimed = encodeEntry(Outcome{End: j.Expected, Loaded: j.Expected - j.Start, Done: true})
		if err := j.Ledger.claim(ctx, conn, id, claimed); err != nil {
			return Outcome{}, err
		}
	}
	outcome, err := j.load(ctx, conn, rows)
	if err != nil {
		return Outcome{}, err
	}
	if entry := encodeEntry(outcome); j.Ledger != nil && entry != claimed {
		if err := j.Ledger.amend(ctx, conn, id, entry); err != nil {
			return Outcome{}, err
		}
	}
	return outcome, nil
}

func (j *Job) load(ctx context.Context, conn dialect.Conn, rows *fittedRows) (Outcome, error) {
	var err error
	if j.Batched && j.Plan.Transactional {
		err = loadInBatches(ctx, conn, j.Plan.Load, rows)
	} else {
		_, err = conn.Load(ctx, j.Plan.Load, rows)
	}
	if err != nil {
		return Outcome{}, err
	}
	if rows.strict && len(rows.rejects) > 0 {
		return Outcome{}, &Refusal{rows.rejects[0]}
	}
	if !rows.done && j.Start == 0 {
		// Nothing is committed from a chunk that turns out to be cut short.
		if err := drain(rows.source); err != nil {
			return Outcome{}, err
		}
	}
	outcome := Outcome{
		End:     rows.next,
		Loaded:  rows.next - j.Start - int64(len(rows.rejects)),
		Done:    rows.done,
		Batched: j.Batched,
		Rejects: rows.rejects,
	}
	rows.mending.addTo(&outcome)
	return outcome, nil
}

// rehearse finds what can be found without the server, for a table that keeps
// whatever it is sent.
func (j *Job) rehearse() error {
	if j.Start > 0 {
		return nil
	}
	rows, err := j.fitted()
	if err != nil {
		return err
	}
	if j.AllOrNothing {
		return drain(rows)
	}
	return drain(rows.source)
}

// commit hides the cause of an error: whatever it says, the outcome is unknown.
func commit(ctx context.Context, conn dialect.Conn) error {
	if err := conn.Commit(ctx); err != nil {
		return &dialect.Error{Cause: dialect.Transient, Err: fmt.Errorf("commit, with unknown outcome: %w", err)}
	}
	return nil
}
