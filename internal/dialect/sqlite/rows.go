package sqlite

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

// rows is a result. It comes from its statement until that is spilled, and
// from the spill file afterwards.
type rows struct {
	link   *link
	ctx    context.Context
	schema record.Schema
	row    record.Row
	// bytes holds the row's text and blobs, which must outlast a spill.
	bytes []byte

	statement *capi.Statement
	unwatch   func()
	// ready says that the statement stands on a row that was not yet read.
	ready bool

	spillFile *os.File
	spilled   *gob.Decoder
	unread    int64

	// end follows the last row: io.EOF, or why the result is incomplete.
	end error
}

func (c *conn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	r := &rows{link: c.link, ctx: ctx, end: io.EOF}
	err := c.run(ctx, func() error {
		statement, err := c.prepare(sql, args)
		if err != nil {
			return err
		}
		// The first step runs a statement that has no result, and compiles it
		// again, perhaps with other columns, if the catalogue has changed.
		if r.ready, err = statement.Step(); err != nil {
			statement.Close()
			return err
		}
		r.row = make(record.Row, statement.Columns())
		for i := range r.row {
			r.schema.Fields = append(r.schema.Fields, fieldOf(statement.Column(i)))
		}
		c.altered = c.altered || len(r.row) == 0 && !c.writer
		if !r.ready {
			statement.Close()
			return nil
		}
		r.statement, r.unwatch = statement, c.db.Watch(ctx)
		c.results[r] = struct{}{}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rows) Schema() *record.Schema { return &r.schema }

func (r *rows) Read() (record.Row, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	r.link.enter(r.ctx)
	defer r.link.leave()
	if r.unread > 0 {
		return r.readSpilled()
	}
	if !r.next(r.row) {
		return nil, r.end
	}
	size := 0
	for i := range r.row {
		size += len(r.row[i].Bytes)
	}
	// The spare byte keeps an empty value from being nil.
	r.bytes = slices.Grow(r.bytes[:0], size+1)
	for i := range r.row {
		if v := &r.row[i]; v.Kind == record.String || v.Kind == record.Bytes {
			start := len(r.bytes)
			r.bytes = append(r.bytes, v.Bytes...)
			v.Bytes = r.bytes[start:len(r.bytes):len(r.bytes)]
		}
	}
	return r.row, nil
}

// next fills row from the statement, with bytes that are SQLite's, or ends it.
func (r *rows) next(row record.Row) bool {
	if r.statement == nil {
		return false
	}
	more, err := r.ready, error(nil)
	if r.ready = false; !more {
		more, err = r.statement.Step()
	}
	if more {
		if err = r.statement.Scan(row); err == nil {
			err = r.checkSizes(row)
		}
	}
	if err != nil {
		r.finish(r.link.explain(r.ctx, err))
	} else if !more {
		r.finish(io.EOF)
	}
	return r.statement != nil
}

func (r *rows) checkSizes(row record.Row) error {
	for i := range row {
		if size := len(row[i].Bytes); size > dialect.MaxValueBytes {
			return refuse(r.schema.Fields[i].Name, "a value of %d bytes is over the limit of %d MiB", size, dialect.MaxValueBytes>>20)
		}
	}
	return nil
}

func (r *rows) finish(end error) {
	r.end = end
	if r.statement != nil {
		r.unwatch()
		r.statement.Close()
		r.statement = nil
	}
}

// spill moves the unread rows to a file and ends the statement. It reports
// whether there was one.
func (r *rows) spill(ctx context.Context) bool {
	if r.statement == nil {
		return false
	}
	if err := r.writeSpill(ctx); err != nil {
		r.unread = 0
		r.finish(dialect.Errorf(dialect.Transient, "set a result aside for a writer of the same file: %s", err.Error()))
	}
	return true
}

func (r *rows) writeSpill(ctx context.Context) (err error) {
	if r.spillFile, err = r.link.file.temporary(); err != nil {
		return err
	}
	// With no name it cannot outlive the process. Windows refuses until close.
	_ = os.Remove(r.spillFile.Name())
	buffered := bufio.NewWriter(r.spillFile)
	encoder := gob.NewEncoder(buffered)
	for row := make(record.Row, len(r.row)); r.next(row); r.unread++ {
		if err := errors.Join(encoder.Encode(row), ctx.Err()); err != nil {
			return err
		}
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	r.spilled = gob.NewDecoder(r.spillFile)
	_, err = r.spillFile.Seek(0, io.SeekStart)
	return err
}

func (r *rows) readSpilled() (record.Row, error) {
	// A zero field is not in the file, and would keep the last row's value.
	clear(r.row)
	if err := r.spilled.Decode(&r.row); err != nil {
		r.unread = 0
		r.end = dialect.Errorf(dialect.Transient, "read a result that was set aside: %s", err.Error())
		return nil, r.end
	}
	r.unread--
	return r.row, nil
}

func (r *rows) Close() error {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	r.close()
	return nil
}

func (r *rows) close() {
	if r.statement != nil || r.unread > 0 {
		r.unread = 0
		r.finish(dialect.Errorf(dialect.Transient, "the result was closed before its end"))
	}
	if r.spillFile != nil {
		_ = r.spillFile.Close()
		_ = os.Remove(r.spillFile.Name())
		r.spillFile = nil
	}
	delete(r.link.results, r)
}

// temporary creates a file beside the database: that directory is known to be
// writable and on a disk, which the system's temporary one may not be.
func (f *file) temporary() (*os.File, error) {
	return os.CreateTemp(filepath.Dir(f.path), ".levada-*")
}
