package oracle

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// A batch is one statement with an array for each parameter. The server runs it
// for one row after another, which keeps the rules of order.
const (
	batchRows  = 10_000
	batchBytes = 4 << 20
	// cellBytes is what a value costs here and in the driver, beside its own bytes.
	cellBytes = 96
	// batchLocators bounds the temporary LOBs, which last until the statement is closed.
	batchLocators = 128
)

type loader struct {
	dialect.Load
	conn    *conn
	columns []*columnBatch
	// sent are the indexes of the columns that the statement binds, those of large types last (ORA-24816).
	sent []int
	// row is the next one, encoded.
	row []cell
	// The rest measure the batch.
	rows, bytes, locators int
	// matched counts the rows that all statements have reached.
	matched int64
}

func (c *conn) Load(ctx context.Context, load dialect.Load, source dialect.RowSource) (read int64, err error) {
	if !c.inTransaction {
		return 0, errNoTransaction
	}
	l, err := newLoader(c, load)
	if err != nil {
		return 0, err
	}
	for ; ; read++ {
		row, err := source.Read()
		if err == io.EOF { //nolint:errorlint // the error of a cut stream may wrap io.EOF
			if err = l.flush(ctx); load.Statement == dialect.DeleteOne {
				return l.matched, err
			}
			return read, err
		}
		if err == nil {
			err = l.add(ctx, row)
		}
		if err != nil {
			return read, err
		}
	}
}

func newLoader(c *conn, load dialect.Load) (*loader, error) {
	if len(load.Columns) == 0 || len(load.Keys) == 0 && load.Statement != dialect.Insert && load.Statement != dialect.InsertIgnore {
		return nil, dialect.Errorf(dialect.BadStatement, "%s of %s needs columns and a key", load.Statement, load.Table)
	}
	l := &loader{Load: load, conn: c, row: make([]cell, len(load.Columns))}
	var large []int
	for i, column := range load.Columns {
		s := parseShape(column.Type.SQL)
		l.columns = append(l.columns, &columnBatch{encoder: encoder{s, c.link.server.charset}, column: column.Name, isInt: s.kind() == record.Int})
		switch {
		case load.Statement == dialect.Delete && !l.isKey(i):
		case !s.isKnown():
			return nil, &dialect.Error{Cause: dialect.BadStatement, Column: column.Name, Err: errUnmovable(column.Name, s)}
		case s.isLarge() && l.isKey(i) && (load.Statement != dialect.DeleteOne || !s.isLob()):
			return nil, dialect.Errorf(dialect.BadStatement, "column %s (%s) cannot be a key: %w", column.Name, s, errUnordered)
		case s.isLarge():
			large = append(large, i)
		default:
			l.sent = append(l.sent, i)
		}
	}
	l.sent = append(l.sent, large...)
	return l, nil
}

func (l *loader) isKey(column int) bool { return slices.Contains(l.Keys, column) }

func (l *loader) add(ctx context.Context, row record.Row) (err error) {
	bytes, locators, alone := 0, 0, false
	for _, i := range l.sent {
		c := l.columns[i]
		if l.row[i], err = c.encode(row[i], &l.conn.link.server); err != nil {
			return badValue(c.column, fmt.Errorf("the value does not fit %s: %w", c.shape, err))
		}
		size := len(l.row[i].text)
		if bytes += cellBytes + size; size <= maxCharBytes {
			continue
		}
		if c.way(l.row[i]) == byLocator {
			locators++
		}
		// The driver changes the type of a long value, and would give the whole array that of its last.
		alone = alone || c.isLong() || !c.isLarge() && size > standardString
	}
	if alone || l.bytes+bytes > batchBytes || l.nullKeysChange() {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	for _, i := range l.sent {
		l.columns[i].cells = append(l.columns[i].cells, l.row[i])
	}
	l.rows, l.bytes, l.locators = l.rows+1, l.bytes+bytes, l.locators+locators
	if alone || l.rows >= batchRows || l.bytes >= batchBytes || l.locators >= batchLocators {
		return l.flush(ctx)
	}
	return nil
}

// nullKeysChange reports that the next row needs another WHERE than the batch.
func (l *loader) nullKeysChange() bool {
	return l.rows > 0 && (l.Statement == dialect.Update || l.Statement == dialect.Delete || l.Statement == dialect.DeleteOne) &&
		slices.ContainsFunc(l.Keys, func(i int) bool { return l.columns[i].cells[0].valid != l.row[i].valid })
}

func (l *loader) flush(ctx context.Context) (err error) {
	switch {
	case l.rows == 0:
		return ctx.Err()
	case l.Statement == dialect.InsertIgnore:
		err = l.sendIgnoring(ctx, 0, l.rows)
	default:
		err = l.send(ctx, 0, l.rows)
	}
	for _, c := range l.columns {
		clear(c.cells)
		c.cells = c.cells[:0]
	}
	l.rows, l.bytes, l.locators = 0, 0, 0
	return err
}

// sendIgnoring finds the duplicates that a MERGE on the key does not: those of
// other unique indexes, and of rows that another session was inserting.
func (l *loader) sendIgnoring(ctx context.Context, from, to int) error {
	if to-from == 1 { // a statement that fails undoes itself
		if err := l.send(ctx, from, to); dialect.CauseOf(err) != dialect.Duplicate {
			return err
		}
		return nil
	}
	err := l.conn.Attempt(ctx, func() error { return l.send(ctx, from, to) })
	if dialect.CauseOf(err) != dialect.Duplicate {
		return err
	}
	const parts = 16
	for step := max((to-from)/parts, 1); from < to; from += step {
		if err := l.sendIgnoring(ctx, from, min(from+step, to)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) send(ctx context.Context, from, to int) error {
	return l.conn.do(ctx, func() error {
		sql, arrays := l.statement(from, to)
		stored, err := l.conn.link.exec(ctx, sql, arrays...)
		if err != nil {
			verb, _ := firstWords(sql)
			return withGrant(err, grants[verb])
		}
		l.matched += stored
		mustStoreAll := l.Statement == dialect.Insert || l.Statement == dialect.Upsert && len(l.Keys) < len(l.Columns)
		if sent := int64(to - from); mustStoreAll && stored < sent {
			return dialect.Errorf(dialect.BadData, "the server stored %d of %d rows, and gave no reason", stored, sent)
		}
		return nil
	})
}
