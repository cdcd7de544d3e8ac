// Package history appends a source's changes as rows, to tables or to files in a bucket.
//
// The last row of each key, by its sequence, is the source's row. Of a table with
// no key, the source has the rows that were inserted and not deleted.
package history

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// mark is how far a history has come.
type mark struct {
	// Batch is the last that it has, and Position follows that.
	Batch    int64  `json:"batch"`
	Position string `json:"position"`
	// Sequence is the last that was given out.
	Sequence int64 `json:"sequence"`
}

// store keeps the rows, and the mark with them. A round is begin, any number of adds, perhaps commit, and end.
type store interface {
	// read also settles a round whose end is not known.
	read(ctx context.Context) (mark, error)
	// begin gives the last batch that the round may have, of those up to last.
	begin(ctx context.Context, last int64) (int64, error)
	// add takes rows as appendRow gives them.
	add(ctx context.Context, t *table, rows []byte) error
	commit(ctx context.Context, reached mark) error
	end()
}

// storeFault lies with no batch.
type storeFault struct{ error }

func (f storeFault) Unwrap() error { return f.error }

// History is for one goroutine at a time.
//
//  1. A round commits whole batches, with the mark that counts them.
//  2. After a round that failed, the mark is read again.
//  3. A batch at fault undoes its round, and those before it get a round of their own.
type History struct {
	setup   apply.Setup
	store   store
	fed     map[schema.TableName][]*table
	planned func(change.Transaction) bool
	known   mark
	unsure  bool
}

func open(ctx context.Context, setup apply.Setup, s store, ready func(*table) error) (h *History, err error) {
	h = &History{setup: setup, store: s, fed: map[schema.TableName][]*table{}}
	if h.planned, err = h.covers(setup.Planned); err != nil {
		return nil, err
	}
	for number, given := range setup.Tables {
		t := newTable(given, number)
		if t.skips, err = h.covers(given.Skip); err == nil && len(given.Feeds) > 0 {
			err = ready(t)
		}
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", given.Name, err)
		}
		for _, feed := range given.Feeds {
			h.fed[feed] = append(h.fed[feed], t)
		}
	}
	return h, h.Check(ctx)
}

func (h *History) covers(mark string) (func(change.Transaction) bool, error) {
	if mark == "" {
		return func(change.Transaction) bool { return false }, nil
	}
	return h.setup.Log.Covers(mark)
}

const startAgain = "; begin the history again with --reload '*'"

// Check reads the mark, and gives an *apply.Halt if the target has lost what it was given.
func (h *History) Check(ctx context.Context) error {
	found, err := h.store.read(ctx)
	if err != nil {
		return err
	}
	if found.Batch < h.known.Batch {
		return &apply.Halt{Reason: fmt.Sprintf("the history has gone back from batch %d to %d, as after a restore%s", h.known.Batch, found.Batch, startAgain)}
	}
	h.known, h.unsure = found, false
	return nil
}

// Standing does not ask the target.
func (h *History) Standing() apply.Standing { return apply.Standing{Batch: h.known.Batch} }

// Apply is that of an apply.Applier, but it stops only between batches, and only at a fault.
func (h *History) Apply(ctx context.Context, batches []apply.Batch, _ func(change.Transaction) bool) (apply.Outcome, error) {
	var obstacle error
	for len(batches) > 0 {
		if h.unsure {
			if err := h.Check(ctx); err != nil {
				return apply.Outcome{}, err
			}
		}
		r := newRound(ctx, h)
		err := r.run(batches)
		if err == nil {
			return r.outcome, obstacle
		}
		h.unsure = true
		_, halts := errors.AsType[*apply.Halt](err)
		if _, ofStore := errors.AsType[storeFault](err); ofStore || !halts && !errors.Is(err, apply.ErrStale) {
			return apply.Outcome{}, err
		}
		// Rows wait in a window, so the fault may lie in an earlier batch than the one that was being read.
		if batches, obstacle = batches[:r.outcome.Done], err; r.blamesAny {
			batches = batches[:len(batches)/2]
		}
	}
	return apply.Outcome{}, obstacle
}
