package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// windowBytes bounds the changes, of all tables, that wait in memory.
const windowBytes = 4 << 20

// round reads batches once. It only counts the changes of those that the history has.
type round struct {
	*History
	ctx     context.Context
	reached mark
	outcome apply.Outcome
	replay  bool
	// blamesAny says that a fault was met in the window.
	blamesAny bool

	window map[*table]*pending
	bytes  int
	// truncated has the feeds that the latest statement has emptied, of tables that have others too.
	truncated map[*table]map[schema.TableName]bool
	txn       change.Transaction
	// The rest are buffers.
	old, new, out record.Row
	names, keys   []byte
	used          []string
}

// pending are the changes of one table in the window.
type pending struct {
	events []event
	// rows has the old row of each, and then the new. Either may have no values.
	rows []byte
}

// event has two numbers of the sequence, since it may become a delete and an insert.
type event struct {
	operation string
	txn       change.Transaction
	sequence  int64
	// aside says that its old row was kept out of the snapshot.
	aside bool
}

// The values of levada_operation.
const (
	opSnapshot, opInsert, opUpdate, opDelete, opTruncate = "snapshot", "insert", "update", "delete", "truncate"
	// opGap stands for changes that the log does not list.
	opGap = "gap"
)

func newRound(ctx context.Context, h *History) *round {
	return &round{
		History: h, ctx: ctx, reached: h.known, window: map[*table]*pending{}, truncated: map[*table]map[schema.TableName]bool{},
		outcome: apply.Outcome{Changes: map[string]int64{}, Mended: map[string]map[string]int64{}, Superseded: map[string][]string{}},
	}
}

func (r *round) run(batches []apply.Batch) (err error) {
	last := batches[len(batches)-1].Number
	if last > r.known.Batch {
		defer r.store.end()
		if last, err = r.store.begin(r.ctx, last); err != nil {
			return err
		}
	}
	for _, batch := range batches {
		if batch.Number > last {
			break
		}
		if batch.Number > r.reached.Batch+1 {
			return &apply.Halt{Reason: fmt.Sprintf("the history needs batch %d of the changes, and the next is %d: it was restored from a backup, "+
				"or batches were dropped from their queue%s", r.reached.Batch+1, batch.Number, startAgain)}
		}
		r.replay = batch.Number <= r.reached.Batch
		if err := r.read(batch); err != nil {
			return err
		}
		if r.outcome.Done++; !r.replay {
			r.reached.Batch, r.reached.Position = batch.Number, batch.Position
		}
	}
	if r.reached == r.known {
		return nil
	}
	if err = r.flush(); err == nil {
		err = r.store.commit(r.ctx, r.reached)
	}
	if r.blamesAny = true; err != nil {
		return err
	}
	r.known = r.reached
	return nil
}

func (r *round) read(batch apply.Batch) error {
	source, err := batch.Open()
	if err != nil {
		return fmt.Errorf("batch %d: %w", batch.Number, err)
	}
	layouts := map[*change.Table][]*layout{}
	for {
		c, err := source.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return r.endTruncation()
		} else if err != nil {
			return fmt.Errorf("batch %d: %w", batch.Number, err)
		}
		if c.Operation != change.Truncate || c.Transaction != r.txn {
			if err := r.endTruncation(); err != nil {
				return err
			}
		}
		if r.txn = c.Transaction; layouts[c.Table] == nil {
			for _, t := range r.fed[c.Table.Name] {
				layouts[c.Table] = append(layouts[c.Table], newLayout(t, c.Table))
			}
		}
		for _, l := range layouts[c.Table] {
			if err := r.take(l, c); err != nil {
				return err
			}
		}
	}
}

func (r *round) take(l *layout, c *change.Change) error {
	t, hasRow := l.table, c.Operation <= change.Delete
	switch {
	case (hasRow && l.differs || c.Operation == change.Alter) && !r.replay && !r.planned(r.txn):
		return fmt.Errorf("table %s, at %s: %w", t.Name, r.txn.Position, apply.ErrStale)
	case c.Operation == change.Alter || t.skips(r.txn):
		return nil
	case c.Operation == change.Replace:
		return r.gap(t, fmt.Sprintf("the source ran %q, whose effect on the rows is not in its log", c.Statement))
	}
	if r.outcome.Changes[t.Name]++; hasRow {
		return r.takeRow(l, c)
	}
	if r.truncated[t] == nil {
		r.truncated[t] = map[schema.TableName]bool{}
	}
	r.truncated[t][c.Table.Name] = true
	return nil
}

func byNumber(a, b *table) int { return a.number - b.number }

func (r *round) endTruncation() (err error) {
	if len(r.truncated) == 0 {
		return nil
	}
	defer clear(r.truncated)
	for _, t := range slices.SortedFunc(maps.Keys(r.truncated), byNumber) {
		if len(r.truncated[t]) < len(t.Feeds) {
			err = r.gap(t, "some of its partitions were truncated, and the log does not list their rows")
		} else if err = r.hold(t, event{operation: opTruncate}, nil, nil); t.Watched {
			r.outcome.Superseded[t.Name] = append(r.outcome.Superseded[t.Name], "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) gap(t *table, cause string) error {
	if r.setup.Accept || r.replay {
		return r.hold(t, event{operation: opGap}, nil, nil)
	}
	return t.halt(r.txn.Position, nil, errors.New(cause+"; --on-schema-change accept goes on, with a row that marks the gap"))
}

var errNoOldKey = errors.New("the log lacks the old values that tell the row, as when the table's replica identity was changed")

func (r *round) takeRow(l *layout, c *change.Change) error {
	t, e := l.table, event{operation: c.Operation.String()}
	var old, new record.Row
	if c.Operation != change.Delete {
		r.new = l.arrange(r.new, c.After)
		new = r.new
	}
	switch {
	case c.Operation == change.Insert:
	case c.Before != nil:
		r.old = l.arrange(r.old, c.Before)
		old = r.old
		for i := range new {
			if isUnchanged(new[i]) {
				new[i] = old[i]
			}
		}
	case l.keyed:
		r.old = t.keyOnly(r.old, new)
		old = r.old
	default:
		return t.halt(r.txn.Position, nil, errNoOldKey)
	}
	if old != nil && (lacksAny(old, t.key) || len(t.key) == 0 && slices.ContainsFunc(old[:len(t.Pairs)], isUnchanged)) {
		return t.halt(r.txn.Position, nil, errNoOldKey)
	}
	for _, at := range t.key {
		if new != nil && old != nil && isUnchanged(new[at]) {
			new[at] = old[at]
		}
	}
	if t.Watched && old != nil && len(t.key) > 0 {
		digest := apply.RowDigest(appendPicked(r.out[:0], old, t.key))
		if e.aside = r.setup.SetAside(t.Name, digest); e.aside && !slices.Contains(r.outcome.Superseded[t.Name], digest) {
			r.outcome.Superseded[t.Name] = append(r.outcome.Superseded[t.Name], digest)
		}
	}
	return r.hold(t, e, old, new)
}

// keyOnly reuses to.
func (t *table) keyOnly(to, row record.Row) record.Row {
	to = to[:0]
	for range row {
		to = append(to, unchanged)
	}
	for _, at := range t.key {
		to[at] = row[at]
	}
	return to
}

// hold puts a change in the window.
func (r *round) hold(t *table, e event, old, new record.Row) error {
	const eventBytes = 128
	if r.replay {
		return nil
	}
	p := r.window[t]
	if p == nil {
		p = &pending{}
		r.window[t] = p
	}
	e.txn, e.sequence, r.reached.Sequence = r.txn, r.reached.Sequence+1, r.reached.Sequence+2
	before := len(p.rows)
	p.events, p.rows = append(p.events, e), appendRow(appendRow(p.rows, old), new)
	if r.bytes += eventBytes + len(p.rows) - before; r.bytes < windowBytes {
		return nil
	}
	return r.flush()
}

func (r *round) flush() error {
	for _, t := range slices.SortedFunc(maps.Keys(r.window), byNumber) {
		if err := r.write(t, r.window[t]); err != nil {
			r.blamesAny = true
			return err
		}
	}
	clear(r.window)
	r.bytes = 0
	return nil
}
