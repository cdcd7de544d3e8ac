package sqlite

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
	"github.com/levada-flow/levada/internal/table/value"
)

// link is one connection. Its user and a writer that makes it step aside both
// work on it, so each holds mu around every call into SQLite.
type link struct {
	file     *file
	identity os.FileInfo
	// waiting says that the holder of mu is held up by a lock.
	waiting atomic.Bool

	mu          sync.Mutex
	db          *capi.DB
	configured  bool
	foreignKeys bool
	results     map[*rows]struct{}
	// view is set while the link holds a view's snapshot on the file itself.
	view *view
	// lost says why the link had to leave its view's snapshot.
	lost error

	ctx                    context.Context
	patience               time.Duration
	waitingSince, giveUpAt time.Time
}

func (l *link) enter(ctx context.Context) {
	l.mu.Lock()
	l.ctx = ctx
}

func (l *link) leave() {
	if l.waiting.Load() {
		l.waiting.Store(false)
	}
	l.mu.Unlock()
}

// call runs work on the connection, and interrupts it when ctx ends.
func (l *link) call(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.enter(ctx)
	defer l.leave()
	defer l.db.Watch(ctx)()
	return l.explain(ctx, work())
}

func (l *link) explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return classify(err, l.file.path)
}

// configure sets what lasts as long as the connection, and nothing that is
// stored in the file.
func (l *link) configure(writer, foreignKeys bool) error {
	// Databases with different options share the one writer.
	if !l.configured || l.foreignKeys != foreignKeys {
		if err := l.db.Exec("PRAGMA foreign_keys = " + strconv.FormatBool(foreignKeys)); err != nil {
			return err
		}
		l.foreignKeys = foreignKeys
	}
	if l.configured {
		return nil
	}
	// FULL would not sync the removal of the journal, which is the commit.
	settings := []string{"synchronous = EXTRA", "fullfsync = ON"}
	if writer {
		// In KiB. A page with its header takes twice its size from the allocator.
		settings = append(settings, "cache_size = -6144")
	}
	for _, setting := range settings {
		if err := l.db.Exec("PRAGMA " + setting); err != nil {
			return err
		}
	}
	l.configured = true
	return nil
}

// Ping fails if the path now names another file.
func (l *link) Ping(context.Context) error {
	now, err := os.Stat(l.file.path)
	if err == nil && !os.SameFile(now, l.identity) {
		return errors.New("the file was replaced")
	}
	return err
}

func (l *link) Close() error {
	l.file.forget(l)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.view = nil
	l.db.Close()
	return nil
}

// prepare compiles a statement and binds its arguments.
func (l *link) prepare(sql string, args []record.Value) (*capi.Statement, error) {
	if err := l.checkNames(sql); err != nil {
		return nil, err
	}
	statement, err := l.db.Prepare(sql)
	if err != nil {
		return nil, err
	}
	values, err := arguments(args)
	if want := statement.Parameters(); want != len(args) {
		err = dialect.Errorf(dialect.BadStatement, "the statement takes %d parameters and was given %d", want, len(args))
	}
	if err == nil {
		err = statement.Bind(values)
	}
	if err != nil {
		statement.Close()
		return nil, err
	}
	return statement, nil
}

// checkNames refuses a misspelt "column", which SQLite would take for text and
// put in every row. Old views and triggers rely on that reading, and keep it.
func (l *link) checkNames(sql string) error {
	if !strings.Contains(sql, `"`) {
		return nil
	}
	l.db.AllowQuotedStrings(false)
	defer l.db.AllowQuotedStrings(true)
	statement, err := l.db.Prepare(sql)
	if err == nil {
		statement.Close()
		return nil
	}
	if rest, ok := strings.CutPrefix(err.Error(), `no such column: "`); ok {
		name := rest[:max(strings.LastIndexByte(rest, '"'), 0)]
		if !strings.Contains(sql, quote(name)) {
			return nil
		}
	}
	return err
}

// fetch returns a small result as text.
func (l *link) fetch(sql string, args ...string) ([][]string, error) {
	values := make([]record.Value, len(args))
	for i, arg := range args {
		values[i] = value.Text(arg)
	}
	statement, err := l.prepare(sql, values)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	var result [][]string
	row := make(record.Row, statement.Columns())
	for {
		if more, err := statement.Step(); !more {
			return result, err
		}
		if err := statement.Scan(row); err != nil {
			return nil, err
		}
		texts := make([]string, len(row))
		for i, v := range row {
			texts[i] = string(value.AppendText(nil, v))
		}
		result = append(result, texts)
	}
}
