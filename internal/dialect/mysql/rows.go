package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"runtime/debug"
	"time"
	"unsafe"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// drainTime is how long Close reads on before it has the query killed.
const drainTime = 20 * time.Millisecond

// manyPackets is the size of a row that takes more than two.
const manyPackets = 32 << 20

type driverRows interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// rows is a result on its way from the server.
type rows struct {
	conn    *conn
	ctx     context.Context
	unwatch func()
	stmt    driverStmt // nil if the statement cannot be prepared
	result  driverRows
	packets unsafe.Pointer

	schema   record.Schema
	decoders []decoder
	cells    []driver.Value
	row      record.Row
	// end is what Read returns once the result is over.
	end error
}

var errRowsClosed = dialect.Errorf(dialect.BadStatement, "the result has been closed")

// startRows prepares even a statement without parameters: as text, the server
// would send only six digits of a FLOAT.
func (c *conn) startRows(ctx context.Context, sql string, args []driver.Value) (*rows, error) {
	r := &rows{conn: c, ctx: ctx, unwatch: dialect.Watch(ctx, c.link.abandon)}
	var result driver.Rows
	var err error
	asText := false
	if r.stmt, err = c.link.prepare(sql, len(args)); err == nil {
		result, err = r.stmt.Query(args)
	} else if hasNumber(err, errNotPreparable) && len(args) == 0 {
		asText = true
		result, err = c.link.driver.Query(sql, nil)
	}
	if err != nil {
		return nil, r.finish(c.link.explain(ctx, err))
	}
	r.result = result.(driverRows)
	r.packets = packetsOf(r.result)
	r.schema.Fields, r.decoders = describeResult(r.result)
	r.cells, r.row = make([]driver.Value, len(r.decoders)), make(record.Row, len(r.decoders))
	c.open = r
	for _, field := range r.schema.Fields {
		if asText && field.Kind == record.Float32 {
			_ = r.Close()
			return nil, dialect.Errorf(dialect.BadStatement, "the server cannot prepare this statement, and would send only six digits "+
				"of column %s, a FLOAT; use a plain SELECT, or cast the column to DOUBLE", field.Name)
		}
	}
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
		err = r.next()
	}
	if err != nil {
		return nil, r.conclude(err)
	}
	size := 0
	for i := range r.row {
		if len(r.row[i].Bytes) > dialect.MaxValueBytes {
			name := r.schema.Fields[i].Name
			r.conn.link.abandon()
			return nil, r.finish(badValue(name, tooLargeToMove(name)))
		}
		size += len(r.row[i].Bytes)
	}
	if size > manyPackets {
		// The driver gathered it by appending, which left twice its size in buffers too small to reuse.
		debug.FreeOSMemory()
	}
	return r.row, nil
}

func (r *rows) next() error {
	if r.stmt == nil {
		err := r.result.Next(r.cells)
		for i, cell := range r.cells {
			r.row[i] = r.decoders[i].decode(cell)
		}
		return err
	}
	packet, err := readRowPacket(r.packets, true)
	if err == nil && !decodePacket(packet, r.decoders, r.row) {
		return gomysql.ErrMalformPkt
	}
	return err
}

// conclude turns the error that ended a result into ours. The driver says
// io.EOF only for the server's own end marker.
func (r *rows) conclude(err error) error {
	if errors.Is(err, io.EOF) {
		// A procedure can fail, or go on, after its first result.
		if err = r.result.NextResultSet(); errors.Is(err, io.EOF) {
			return r.finish(io.EOF)
		} else if err == nil {
			r.conn.link.abandon()
			err = dialect.Errorf(dialect.BadStatement, "the statement gives more than one result")
		}
	}
	return r.finish(r.conn.note(r.conn.link.explain(r.ctx, err)))
}

// Close keeps the connection if it can, for it may hold a snapshot or a transaction.
func (r *rows) Close() error {
	if r.end != nil {
		return nil
	}
	l := r.conn.link
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	defer dialect.Watch(ctx, l.abandon)()
	killed := make(chan struct{})
	kill := time.AfterFunc(drainTime, func() {
		defer close(killed)
		l.db.kill(ctx, "QUERY", l.session)
	})
	err := l.explain(ctx, r.result.Close())
	if !kill.Stop() {
		<-killed
		_ = l.Ping(ctx) // takes the blow, if that came after the query had ended
	}
	if !hasNumber(err, errInterrupted, errSortAborted) {
		_ = r.conn.note(err)
	}
	_ = r.finish(errRowsClosed)
	return nil
}

func (r *rows) finish(end error) error {
	if r.stmt != nil {
		_ = r.stmt.Close()
	}
	r.unwatch()
	r.conn.open, r.cells, r.row, r.end = nil, nil, nil, end
	return end
}
