package oracle

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

const (
	// fetchBytes bounds a round trip, if every value is as long as it can be.
	fetchBytes = 8 << 20
	// fetchRows stays within the 16 bits in which the driver asks for them.
	fetchRows = 10_000
	// unmeasuredWidth is assumed of a LONG, XML or JSON until a longer one comes.
	unmeasuredWidth = 256 << 10
)

// rows is a result on its way from the server.
type rows struct {
	conn    *conn
	ctx     context.Context
	unwatch func()
	stmt    driver.Stmt
	result  driver.Rows

	schema  record.Schema
	columns []resultColumn
	// width is the bytes of a row, by which fetches are sized.
	width  int
	cells  []driver.Value
	row    record.Row
	buffer []byte
	// end is what Read returns once the result is over.
	end error
}

var errRowsClosed = dialect.Errorf(dialect.BadStatement, "the result has been closed")

func widthOf(columns []resultColumn) (width int) {
	for _, c := range columns {
		if width += cellBytes + c.width; c.width == 0 {
			width += unmeasuredWidth
		}
	}
	return width
}

func rowsPerFetch(width int) int { return min(max(fetchBytes/max(width, 1), 1), fetchRows) }

// startRows takes nil for the columns of a query that has not been described.
func (c *conn) startRows(ctx context.Context, sql string, args []any, columns []resultColumn) (*rows, error) {
	l := c.link
	r := &rows{conn: c, ctx: ctx, columns: columns, width: widthOf(columns)}
	lobs := l.db.config.lobs
	if columns == nil { // inline, a BLOB would pass for a LONG RAW
		r.width, lobs = fetchBytes, configurations.STREAM
	}
	err := l.call(ctx, func() (err error) {
		if r.stmt, err = l.prepare(sql); err != nil {
			return err
		}
		if r.result, err = l.start(ctx, r.stmt, args, rowsPerFetch(r.width), lobs); err != nil {
			return err
		}
		if r.cells = make([]driver.Value, len(r.result.Columns())); columns == nil {
			r.columns = l.resultColumns(r.stmt, r.result)
			r.resize(widthOf(r.columns))
		}
		return nil
	})
	r.unwatch = dialect.Watch(ctx, l.abandon)
	if err != nil {
		return nil, r.finish(err)
	}
	for _, column := range r.columns {
		r.schema.Fields = append(r.schema.Fields, column.field())
	}
	r.row, c.open = make(record.Row, len(r.columns)), r
	return r, nil
}

func (r *rows) resize(width int) {
	r.width = width
	r.conn.link.internals.pace(r.stmt, rowsPerFetch(width))
}

func (r *rows) Schema() *record.Schema { return &r.schema }

func (r *rows) Read() (record.Row, error) {
	if r.end != nil {
		return nil, r.end
	}
	switch err := shielded(r.next); {
	case err == nil:
		return r.row, nil
	case r.cells == nil:
		return nil, r.finish(io.EOF)
	default:
		return nil, r.finish(r.conn.note(r.conn.link.explain(r.ctx, err)))
	}
}

// next drops the cells at the server's own end of the result.
func (r *rows) next() (err error) {
	l := r.conn.link
	if l.broken.Load() { // rows in the buffer do not outlive a cancellation
		return driver.ErrBadConn
	}
	if found, err := l.next(r.stmt, r.result, r.cells); err != nil {
		return err
	} else if !found {
		r.cells = nil
		return io.EOF
	}
	size := 0
	r.buffer = r.buffer[:0]
	for i := range r.columns {
		if r.row[i], r.buffer, err = r.columns[i].decode(r.cells, i, r.buffer); err != nil {
			return badValue(r.columns[i].column, err)
		}
		size += len(r.row[i].Bytes)
	}
	if size > r.width {
		r.resize(size)
	}
	return nil
}

// Close keeps the connection, for the server sends only what it is asked for.
func (r *rows) Close() error {
	if r.end == nil {
		_ = r.finish(errRowsClosed)
	}
	return nil
}

func (r *rows) finish(end error) error {
	r.unwatch()
	if l := r.conn.link; r.stmt != nil {
		ctx, cancel := context.WithTimeout(context.Background(), promptly)
		defer cancel()
		defer dialect.Watch(ctx, l.abandon)()
		l.closeStatement(r.stmt)
	}
	r.conn.open, r.stmt, r.result, r.cells, r.row, r.end = nil, nil, nil, nil, nil, end
	return end
}
