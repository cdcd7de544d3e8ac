package sqlserver

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// rows is a result on its way from the server.
type rows struct {
	conn    *conn
	ctx     context.Context
	unwatch func()
	sql     string
	args    []driver.NamedValue
	result  driverRows

	schema   record.Schema
	decoders []decoder
	cells    []driver.Value
	row      record.Row
	// end is what Read returns once the result is over.
	end error
}

var errRowsClosed = dialect.Errorf(dialect.BadStatement, "the result has been closed")

func (c *conn) startRows(ctx context.Context, sql string, args []driver.NamedValue) (*rows, error) {
	r := &rows{conn: c, ctx: ctx, sql: sql, args: args, unwatch: dialect.Watch(ctx, c.link.abandon)}
	result, err := c.link.query(sql, args)
	if err != nil {
		r.unwatch()
		err = c.link.explain(ctx, err)
		if script.MatchString(sql) || holdsSeveral(sql) {
			c.link.abandon() // the driver leaves the rest of the answer unread, and would wait for ever on it
		}
		return nil, err
	}
	r.result, c.open = result.(driverRows), r
	r.schema.Fields, r.decoders = describeResult(r.result)
	r.cells, r.row = make([]driver.Value, len(r.decoders)), make(record.Row, len(r.decoders))
	if len(r.decoders) == 0 {
		_ = r.finish(io.EOF)
	}
	return r, nil
}

func (r *rows) Schema() *record.Schema { return &r.schema }

func (r *rows) Read() (record.Row, error) {
	if r.end != nil {
		return nil, r.end
	}
	err := io.ErrClosedPipe
	if !r.conn.link.broken.Load() { // rows in the buffer do not outlive a cancellation
		err = r.result.Next(r.cells)
	}
	if err != nil {
		return nil, r.conclude(err)
	}
	for i, cell := range r.cells {
		if r.row[i], err = r.decoders[i].decode(cell); err != nil {
			return nil, r.finish(badValue(r.schema.Fields[i].Name, err))
		}
	}
	return r.row, nil
}

// conclude turns the error that ended a result into ours. The driver says a bare
// io.EOF only at the end of the server's answer, or at the start of another result.
func (r *rows) conclude(err error) error {
	if !isEnd(err) {
		return r.finish(r.conn.note(r.conn.link.explain(r.ctx, err)))
	}
	if more, ok := r.result.(driver.RowsNextResultSet); ok && more.HasNextResultSet() {
		return r.finish(dialect.Errorf(dialect.BadStatement, "the statement gives more than one result"))
	}
	if err := r.confirmGuesses(); err != nil {
		return r.finish(r.conn.note(err))
	}
	return r.finish(io.EOF)
}

func (r *rows) Close() error {
	if r.end == nil {
		_ = r.finish(errRowsClosed)
	}
	return nil
}

// finish has the server call off what is unread, which keeps a transaction or a snapshot.
func (r *rows) finish(end error) error {
	l := r.conn.link
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	unwatch := dialect.Watch(ctx, l.abandon)
	if err := r.result.Close(); err != nil {
		r.conn.failed = true
		_ = l.explain(ctx, err)
	}
	unwatch()
	r.unwatch()
	r.conn.open, r.cells, r.row, r.end = nil, nil, nil, end
	return end
}
