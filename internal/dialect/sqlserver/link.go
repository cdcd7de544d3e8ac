package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/levada-flow/levada/internal/dialect"
)

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
}

type driverStmt interface {
	driver.StmtExecContext
	driver.StmtQueryContext
}

// unending is the context of every driver call. The driver would take seconds
// over a cancellation; we close the socket, at which the server ends the session.
var unending = context.Background()

// link is one connection. Only abandon may be called from another goroutine.
type link struct {
	db     *database
	driver driverConn
	// socket is nil beneath a driver that has none.
	socket  *dialect.Socket
	session session
	server  server
	// transaction is the one that we began. If the server has rolled it back, the
	// driver refuses every statement, so none can commit by itself.
	transaction driver.Tx
	broken      atomic.Bool
}

func (l *link) Ping(ctx context.Context) error {
	_, err := l.exec(ctx, "SELECT 1")
	return err
}

// Close goes past the driver, whose own would hand its buffer to another
// connection while a goroutine may still be reading into it.
func (l *link) Close() error {
	if l.socket == nil {
		return l.driver.Close()
	}
	return l.socket.Close()
}

// abandon ends whatever the link is doing.
func (l *link) abandon() {
	l.broken.Store(true)
	if l.socket != nil {
		_ = l.socket.Close()
	}
}

// call runs driver calls under ctx, and explains their error.
func (l *link) call(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.broken.Load() {
		return l.explain(ctx, io.ErrClosedPipe)
	}
	defer dialect.Watch(ctx, l.abandon)()
	return l.explain(ctx, work())
}

// explain gives a driver's error its cause, and notes whether the link survived.
func (l *link) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if _, ours := errors.AsType[*dialect.Error](err); ours {
		return err
	}
	refusal, fromServer := errors.AsType[mssql.Error](err)
	_, fatal := errors.AsType[mssql.ServerError](err)
	if fatal = fatal || refusal.Class >= fatalClass; !fromServer || fatal || ctx.Err() != nil {
		l.abandon()
	}
	// Only the text is kept, so that no caller can find io.EOF in it.
	text := err.Error()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fromServer && !fatal:
		return serverError(refusal)
	case fromServer:
		text = describeRefusal(refusal)
	case l.socket != nil && l.socket.Stalled() != nil:
		return l.socket.Stalled()
	}
	return dialect.Errorf(dialect.Transient, "the connection to %s was lost: %s", &l.db.address, text)
}

// prepare sends nothing.
func (l *link) prepare(sql string) (driverStmt, error) {
	stmt, err := l.driver.Prepare(sql)
	if err != nil {
		return nil, err
	}
	return stmt.(driverStmt), nil
}

// exec runs a batch and returns the number of rows that it matched.
func (l *link) exec(ctx context.Context, sql string, args ...driver.NamedValue) (matched int64, err error) {
	err = l.call(ctx, func() error {
		stmt, err := l.prepare(sql)
		if err != nil {
			return err
		}
		result, err := stmt.ExecContext(unending, args)
		if err == nil {
			matched, err = result.RowsAffected()
		}
		return err
	})
	return matched, err
}

func (l *link) query(sql string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := l.prepare(sql)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(unending, args)
}

func (l *link) begin(ctx context.Context, level driver.IsolationLevel) error {
	return l.call(ctx, func() error {
		transaction, err := l.driver.BeginTx(unending, driver.TxOptions{Isolation: level})
		if err == nil {
			l.transaction = transaction
		}
		return err
	})
}

// end commits the transaction or rolls it back. After an error the link is broken.
func (l *link) end(ctx context.Context, how func(driver.Tx) error) error {
	err := l.call(ctx, func() error { return how(l.transaction) })
	if l.transaction = nil; err != nil {
		l.abandon()
	}
	return err
}

// fact is a row of one of our own queries, by the names of its columns. NULL is absent.
type fact map[string]string

func (f fact) is(name string) bool { return f[name] == "true" || f[name] == "1" }

// number saturates, and is 0 for what is no integer.
func (f fact) number(name string) int64 {
	n, _ := strconv.ParseInt(f[name], 10, 64)
	return n
}

// facts returns the whole result of one of our own queries, whose parameters are @p1, @p2 and so on.
func (l *link) facts(ctx context.Context, sql string, texts ...string) ([]fact, error) {
	args := make([]driver.NamedValue, len(texts))
	for i, text := range texts {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: text}
	}
	return l.boundFacts(ctx, sql, args)
}

func (l *link) boundFacts(ctx context.Context, sql string, args []driver.NamedValue) (found []fact, err error) {
	err = l.call(ctx, func() error {
		result, err := l.query(sql, args)
		if err != nil {
			return err
		}
		defer result.Close()
		names := result.Columns()
		cells := make([]driver.Value, len(names))
		for {
			if err := result.Next(cells); isEnd(err) {
				return nil
			} else if err != nil {
				return err
			}
			row := fact{}
			for i, cell := range cells {
				if text, ok := cell.([]byte); ok {
					row[names[i]] = string(text)
				} else if cell != nil {
					row[names[i]] = fmt.Sprint(cell)
				}
			}
			found = append(found, row)
		}
	})
	return found, err
}

// oneFact is facts for a query that has one row.
func (l *link) oneFact(ctx context.Context, sql string, texts ...string) (fact, error) {
	found, err := l.facts(ctx, sql, texts...)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, dialect.Errorf(dialect.Unusable, "the server gave %d rows where one is due, for: %.60s", len(found), sql)
	}
	return found[0], nil
}

// isEnd is false of an error that merely wraps io.EOF, as that of a cut connection may.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // see above
