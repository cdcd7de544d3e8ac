package apply

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
)

// intake reads batches once, and turns the changes that the target lacks into windows
// of steps. It counts those that it has, too. It knows nothing of the writing.
type intake struct {
	*Applier
	ctx  context.Context
	stop func(change.Transaction) bool
	// limit is a fault that an earlier try has met, or nil.
	limit *fault
	// full takes each window but the last.
	full func(*window) error

	// from is the first transaction that the target lacks, and reached the first that is not read.
	from, reached place
	// finished is the last batch that was read to its end, and is no replay.
	finished *Batch
	stopped  bool
	// obstacle is what has kept it from going on.
	obstacle error
	tallies  []*tally

	txn      *transaction
	spare    []transaction
	replay   bool
	window   *window
	arena    arena
	feedings map[*table]*feeding
	layouts  map[*change.Table][]*layout
	// deletedFrom is the log's table of the change before, if that was a delete.
	deletedFrom *change.Table
	old, now    record.Row
	places      []int
	used        []string
}

// feeding is the intake's state for one table.
type feeding struct {
	table *table
	// skipped and loose are for txn.
	txn            *transaction
	skipped, loose bool
	// count is in the tally of the batch.
	count *count
	// superseded has the digests that SetAside may still report, though they have been.
	superseded map[string]bool
}

func newIntake(ctx context.Context, a *Applier, stop func(change.Transaction) bool, limit *fault) *intake {
	return &intake{
		Applier: a, ctx: ctx, stop: stop, limit: limit, from: a.known.next, reached: a.known.next,
		window: &window{}, feedings: map[*table]*feeding{}, layouts: map[*change.Table][]*layout{},
	}
}

var errEnough = errors.New("the intake has ended")

func (in *intake) read(batches []Batch) error {
	for _, batch := range batches {
		if in.reached.batch == 0 {
			in.reached.batch = batch.Number
		}
		if batch.Number > in.reached.batch {
			in.obstacle = &Halt{fmt.Sprintf("the target needs batch %d of the changes, and the next is %d: it was restored from a backup, or batches "+
				"were dropped from their queue; migrate again with a new --repo and --on-existing truncate", in.reached.batch, batch.Number)}
			return nil
		}
		if err := in.readBatch(batch); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
		if batch.Number == in.reached.batch {
			in.reached, in.finished = place{batch: batch.Number + 1}, &batch
		}
	}
	return nil
}

func (in *intake) readBatch(batch Batch) error {
	source, err := batch.Open()
	if err != nil {
		return fmt.Errorf("batch %d: %w", batch.Number, err)
	}
	if closer, ok := source.(io.Closer); ok {
		defer closer.Close()
	}
	tally := &tally{batch: batch.Number}
	in.tallies, in.txn = append(in.tallies, tally), nil
	clear(in.layouts)
	for at := (place{batch: batch.Number}); ; {
		c, err := source.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			in.closeTransaction()
			err = in.countFiltered(tally)
			tally.whole = err == nil
			return err
		} else if err != nil {
			return fmt.Errorf("batch %d: %w", batch.Number, err)
		}
		if in.txn == nil || c.Transaction.Position != in.txn.Position {
			if err := in.openTransaction(c.Transaction, at); err != nil {
				return err
			}
			at.in++
		}
		for _, l := range in.layoutsOf(c.Table, tally) {
			if err := in.take(l, c); err != nil {
				return err
			}
		}
		if in.deletedFrom = nil; c.Operation == change.Delete {
			in.deletedFrom = c.Table
		}
	}
}

func (in *intake) closeTransaction() {
	if last := in.window.last(); last != nil {
		last.traits |= closing
	}
	in.deletedFrom = nil
}

func (in *intake) openTransaction(txn change.Transaction, at place) error {
	in.closeTransaction()
	if in.replay = at.before(in.reached); !in.replay {
		in.reached = at
		if in.stopped = in.stop != nil && in.stop(txn); in.stopped {
			return errEnough
		}
		if in.limit != nil && !at.before(in.limit.place) {
			in.obstacle = in.limit.cause
			return errEnough
		}
	}
	if len(in.spare) == 0 {
		in.spare = make([]transaction, 64)
	}
	in.txn, in.spare = &in.spare[0], in.spare[1:]
	*in.txn = transaction{txn, at}
	return nil
}

func (in *intake) layoutsOf(logged *change.Table, tally *tally) []*layout {
	layouts, known := in.layouts[logged]
	if known {
		return layouts
	}
	for _, t := range in.fed[logged.Name] {
		f := in.feedings[t]
		if f == nil {
			f = &feeding{table: t}
			in.feedings[t] = f
		}
		f.count = tally.of(t)
		layouts = append(layouts, newLayout(f, logged))
	}
	in.layouts[logged] = layouts
	return layouts
}

// room is the size of a full window. One of narrow rows may be larger: many of them share a page of the
// target, which is then visited once for all.
func (in *intake) room() int {
	const narrowStep = 3 * stepBytes
	if in.window.bytes < narrowStep*len(in.window.steps) {
		return in.windowBytes + in.setup.SpareBytes
	}
	return in.windowBytes
}

// emit ends a window between transactions if it can, and never between steps that belong together.
func (in *intake) emit(s step) error {
	if in.replay {
		return nil
	}
	s.txn = in.txn
	if last := in.window.last(); last != nil {
		ends := in.window.bytes >= in.room()-in.windowBytes/2
		if !last.is(closing) {
			ends = in.window.bytes >= in.room() && !last.is(crossing) && (last.kind != truncating || s.kind != truncating)
		}
		if ends {
			full := in.window
			in.window = &window{steps: make([]step, 0, len(full.steps)+len(full.steps)/8)}
			if err := in.full(full); err != nil {
				return err
			}
		}
	}
	in.window.steps = append(in.window.steps, s)
	in.window.bytes += s.size()
	return nil
}
