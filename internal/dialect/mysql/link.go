package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

// driverConn is the part of the driver that we use. These calls take no
// context: the driver would only close the socket, and leave the query running.
type driverConn interface {
	driver.Conn
	driver.Validator
	Exec(query string, args []driver.Value) (driver.Result, error)
	Query(query string, args []driver.Value) (driver.Rows, error)
}

type driverStmt interface {
	io.Closer
	NumInput() int
	Exec(args []driver.Value) (driver.Result, error)
	Query(args []driver.Value) (driver.Rows, error)
}

// link is one connection. Only abandon may be called from another goroutine.
type link struct {
	db      *database
	driver  driverConn
	wire    *wire
	session session
	server  server
	// refusesInfile is set once the server has refused LOAD DATA LOCAL.
	refusesInfile bool
	computed      dialect.Recent[computed]

	broken    atomic.Bool
	abandoned sync.Once
}

// dial logs in, and leaves the session as the server made it.
func (db *database) dial(ctx context.Context) (*link, error) {
	l := &link{db: db}
	config := db.config.Clone()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dialect.Dial(ctx, network, address, db.options)
		if err != nil {
			return nil, err
		}
		l.wire = newWire(socket)
		return l.wire, nil
	}
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, dialect.Errorf(dialect.Unusable, "connect to %s: %w", config.Addr, err)
	}
	connected, err := connector.Connect(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, connectError(config.Addr, err)
	}
	l.driver = connected.(driverConn)
	return l, nil
}

func (l *link) Ping(ctx context.Context) error {
	_, err := l.exec(ctx, "DO 0")
	return err
}

func (l *link) Close() error { return l.driver.Close() }

// abandon ends whatever the link is doing: here at once, on the server soon.
func (l *link) abandon() {
	l.abandoned.Do(func() {
		l.broken.Store(true)
		_ = l.wire.Close()
		if session := l.session; session.id != "" {
			l.db.kills.Go(func() {
				ctx, cancel := context.WithTimeout(context.Background(), promptly)
				defer cancel()
				l.db.kill(ctx, "CONNECTION", session)
			})
		}
	})
}

// call runs driver calls under ctx, and explains their error.
func (l *link) call(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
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
	refusal, fromServer := errors.AsType[*gomysql.MySQLError](err)
	if !fromServer || !l.driver.IsValid() || refusal.Number == errConnectionKilled {
		l.broken.Store(true)
	}
	switch {
	case ctx.Err() != nil:
		l.broken.Store(true) // the cause that this hides may have ended a transaction
		return ctx.Err()
	case fromServer:
		return serverError(refusal.Number, string(refusal.SQLState[:]), refusal.Message, dialect.BadStatement)
	case errors.Is(err, gomysql.ErrPktTooLarge):
		return dialect.Errorf(dialect.BadStatement, "the statement is longer than 16 MiB; pass large values as parameters")
	case l.wire.Stalled() != nil:
		return l.wire.Stalled()
	}
	// Only the text is kept, so that no caller can find io.EOF in it.
	return dialect.Errorf(dialect.Transient, "the connection to %s was lost: %s", l.db.config.Addr, err.Error())
}

func (l *link) prepare(sql string, args int) (driverStmt, error) {
	stmt, err := l.driver.Prepare(sql)
	if err != nil {
		return nil, err
	}
	if markers := stmt.NumInput(); markers != args {
		_ = stmt.Close()
		return nil, dialect.Errorf(dialect.BadStatement, "the statement has %d parameters, but %d values were given", markers, args)
	}
	return stmt, nil
}

// exec runs a statement and returns the number of rows that it matched.
func (l *link) exec(ctx context.Context, sql string, args ...driver.Value) (matched int64, err error) {
	err = l.call(ctx, func() error {
		if len(args) == 0 {
			matched, err = rowsMatched(l.driver.Exec(sql, nil))
			return err
		}
		stmt, err := l.prepare(sql, len(args))
		if err != nil {
			return err
		}
		defer stmt.Close()
		matched, err = rowsMatched(stmt.Exec(args))
		return err
	})
	return matched, err
}

func rowsMatched(result driver.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// texts returns the whole result of one of our own queries. NULL is "".
func (l *link) texts(ctx context.Context, sql string) (table [][]string, err error) {
	err = l.call(ctx, func() error {
		result, err := l.driver.Query(sql, nil)
		if err != nil {
			return err
		}
		cells := make([]driver.Value, len(result.Columns()))
		for {
			if err := result.Next(cells); errors.Is(err, io.EOF) {
				return result.Close()
			} else if err != nil {
				return err
			}
			row := make([]string, len(cells))
			for i, cell := range cells {
				if text, ok := cell.([]byte); ok {
					row[i] = string(text)
				} else if cell != nil {
					row[i] = fmt.Sprint(cell)
				}
			}
			table = append(table, row)
		}
	})
	return table, err
}

// textMap returns a result's second column by its first.
func (l *link) textMap(ctx context.Context, sql string) (map[string]string, error) {
	found, err := l.texts(ctx, sql)
	values := make(map[string]string, len(found))
	for _, row := range found {
		values[row[0]] = row[1]
	}
	return values, err
}

// textSet returns the values of a result's first column.
func (l *link) textSet(ctx context.Context, sql string) (map[string]bool, error) {
	found, err := l.texts(ctx, sql)
	values := make(map[string]bool, len(found))
	for _, row := range found {
		values[row[0]] = true
	}
	return values, err
}
