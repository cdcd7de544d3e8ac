package history

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// verdict says whether a row meets its table's filter.
type verdict uint8

const (
	outside verdict = iota
	inside
	// unknown is for a row that lacks a value which the filter needs.
	unknown
)

// write makes rows of one table's changes.
func (r *round) write(t *table, p *pending) error {
	verdicts, err := r.judge(t, p)
	if err != nil {
		return err
	}
	var rows []byte
	var old, new record.Row
	for i, rest := 0, p.rows; i < len(p.events); i++ {
		old, rest = cutRow(rest, old)
		new, rest = cutRow(rest, new)
		if rows, err = r.appendEvent(rows, t, p.events[i], old, new, verdicts[2*i], verdicts[2*i+1]); err != nil {
			return err
		}
		if len(rows) >= windowBytes || len(rows) > 0 && i == len(p.events)-1 {
			if err := r.store.add(r.ctx, t, rows); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return nil
}

// judge has a verdict for each old and each new row. One that is not there is outside.
func (r *round) judge(t *table, p *pending) ([]verdict, error) {
	verdicts := make([]verdict, 2*len(p.events))
	var asked []record.Row
	var places []int
	var row record.Row
	for i, rest := 0, p.rows; i < len(verdicts); i++ {
		switch row, rest = cutRow(rest, row); {
		case len(row) == 0:
		case t.Filter == "":
			verdicts[i] = inside
		case lacksAny(row, t.filtered):
			verdicts[i] = unknown
		default:
			asked, places = append(asked, appendPicked(nil, row, t.filtered)), append(places, i)
		}
	}
	admitted, err := r.admit(t, p.events[0], asked)
	for i, in := range admitted {
		if in {
			verdicts[places[i]] = inside
		}
	}
	return verdicts, err
}

func (r *round) admit(t *table, first event, rows []record.Row) ([]bool, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	var names []string
	for _, at := range t.filtered {
		names = append(names, t.columns[at].Name)
	}
	admitted, err := r.setup.Log.Admit(r.ctx, t.Source, t.Filter, names, rows)
	if dialect.IsRefusal(err) {
		return nil, t.halt(first.txn.Position, nil, fmt.Errorf("apply the filter: %w", err))
	}
	return admitted, err
}

func (r *round) appendEvent(rows []byte, t *table, e event, old, new record.Row, was, is verdict) (_ []byte, err error) {
	if e.operation == opTruncate || e.operation == opGap {
		return r.appendRow(rows, t, e, nil)
	}
	stays := len(old) > 0 && len(new) > 0 && len(t.key) > 0 && r.sameKey(t, old, new)
	// No earlier row of this key need have the values that the log leaves out.
	if is == unknown || is == inside && len(old) > 0 && (!stays || was != inside || e.aside) && t.lacksStored(new) {
		if is, err = r.complete(t, e, new, is); err != nil {
			return nil, err
		}
	}
	if was != outside && (!stays || is == outside) {
		if e.operation = opDelete; e.aside {
			old = t.keyOnly(nil, old)
		}
		// A key that does not fit was never in the history.
		if more, err := r.appendRow(rows, t, e, old); err == nil {
			rows = more
		} else if !e.aside {
			return nil, err
		}
	}
	if is == outside {
		return rows, nil
	}
	if e.operation, e.sequence = opInsert, e.sequence+1; stays && was != outside {
		e.operation = opUpdate
	}
	return r.appendRow(rows, t, e, new)
}

func (r *round) sameKey(t *table, old, new record.Row) bool {
	r.out = appendPicked(appendPicked(r.out[:0], old, t.key), new, t.key)
	r.keys = apply.Pack(r.keys[:0], r.out[:len(t.key)])
	size := len(r.keys)
	r.keys = apply.Pack(r.keys, r.out[len(t.key):])
	return bytes.Equal(r.keys[:size], r.keys[size:])
}

// lacksStored passes over generated columns, which some logs never have.
func (t *table) lacksStored(row record.Row) bool {
	for i := range t.Pairs {
		if isUnchanged(row[i]) && !t.columns[i].Generated {
			return true
		}
	}
	return false
}

// complete gives a row the values that the source has now. One that has gone since stays as it is, and a later change deletes it.
func (r *round) complete(t *table, e event, row record.Row, is verdict) (verdict, error) {
	found, err := r.fetch(t, row)
	switch {
	case dialect.IsRefusal(err):
		return is, t.halt(e.txn.Position, row, fmt.Errorf("read the values that the log leaves out: %w", err))
	case err != nil:
		return is, fmt.Errorf("table %s: read a row from the source: %w", t.Name, err)
	case is != unknown:
		return is, nil
	case !found:
		return outside, nil
	}
	admitted, err := r.admit(t, e, []record.Row{appendPicked(nil, row, t.filtered)})
	if err == nil && admitted[0] {
		return inside, nil
	}
	return outside, err
}

func (r *round) fetch(t *table, row record.Row) (found bool, err error) {
	source, unfiltered := r.setup.Source, *t.Table.Table
	if unfiltered.Filter = ""; len(t.key) == 0 {
		return false, dialect.Errorf(dialect.BadData, "the table has no key to find the row by")
	}
	var key []schema.Column
	for _, at := range t.key {
		key = append(key, t.columns[at].Column)
	}
	var wanted []string
	var places []int
	for i, c := range t.columns {
		if isUnchanged(row[i]) && (!c.Generated || slices.Contains(t.filtered, i)) {
			wanted, places = append(wanted, source.Quote(c.Name)), append(places, i)
		}
	}
	conn, err := source.Reader(r.ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release()
	condition, args := apply.Among(source, key, []record.Row{appendPicked(nil, row, t.key)})
	rows, err := conn.Query(r.ctx, unfiltered.Select(source, wanted, condition), args...)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for ; ; found = true {
		fetched, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return found, nil
		} else if err != nil {
			return false, err
		}
		for i, at := range places {
			row[at] = fetched[i]
			row[at].Bytes = slices.Clone(fetched[i].Bytes)
		}
	}
}

// appendRow takes no values for an operation that has none.
func (r *round) appendRow(rows []byte, t *table, e event, values record.Row) (_ []byte, err error) {
	r.out, r.names = r.out[:0], r.names[:0]
	for i := range t.Pairs {
		switch r.out = append(r.out, record.Value{}); {
		case values == nil:
		case isUnchanged(values[i]):
			r.names = append(append(r.names, ','), t.quoted[i]...)
		default:
			r.out[i] = values[i]
		}
	}
	if r.used, err = t.fit(r.out, r.used[:0]); err != nil {
		return nil, t.halt(e.txn.Position, values, err)
	}
	for _, rule := range r.used {
		if r.outcome.Mended[t.Name] == nil {
			r.outcome.Mended[t.Name] = map[string]int64{}
		}
		r.outcome.Mended[t.Name][rule]++
	}
	var lacking record.Value
	if len(r.names) > 0 {
		r.names = append(r.names, ']')
		r.names[0], lacking = '[', record.Value{Kind: record.String, Bytes: r.names}
	}
	r.out = appendStamp(r.out, e.operation, e.txn.Position, e.txn.Time, e.sequence, lacking)
	return appendRow(rows, r.out), nil
}

// appendStamp appends the values of plan.HistoryFields.
func appendStamp(row record.Row, operation, position string, time, sequence int64, unchanged record.Value) record.Row {
	return append(row, value.Text(operation), value.Text(position), record.Value{Kind: record.Instant, Int: time}, value.Int(sequence), unchanged)
}
