package mysql

import (
	"context"
	"database/sql/driver"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// conn is one lease of a link.
//
// A deadlock rolls the whole transaction back, and the session then commits
// each statement by itself; a statement can also end a snapshot, or change how
// values are spelled. Hence:
//
//  1. After a Transient error in a transaction or a view, nothing more is sent.
//  2. After a statement that is not plainly a read or a write, the session's
//     settings are pinned again before any rows move, and a view checks that it
//     still has its snapshot. The pool does not take such a session back.
type conn struct {
	link       *link
	lease      *dialect.Lease[*link]
	savepoints dialect.Savepoints

	inView, inTransaction bool
	// attempts counts the calls of Attempt that are under way.
	attempts int
	// altered is set by the statements of invariant 2.
	altered bool
	// seized has the quoted names of the locks that the transaction has taken.
	seized []string
	// ended is why nothing more may be sent.
	ended error
	open  *rows
}

var plainStatement = regexp.MustCompile(`(?is)^(?:[\s(]|/\*[^!M](?:[^*]|\*+[^*/])*\*+/)*(?:select|with|insert|update|delete|replace)\b`)

// tableStatement leaves nothing in a session, though it would end a snapshot. A
// migration runs several for each table.
var tableStatement = regexp.MustCompile(`^(?:CREATE|ALTER|ANALYZE|TRUNCATE|DROP) TABLE `)

// do runs work if the lease is in a state for it, and keeps invariant 1.
func (c *conn) do(ctx context.Context, work func() error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.ended != nil:
		return c.ended
	case c.open != nil:
		return dialect.Errorf(dialect.BadStatement, "the connection is still reading a result")
	}
	return c.note(work())
}

func (c *conn) note(err error) error {
	if c.inView && hasNumber(err, errTableChanged) {
		return dialect.Errorf(dialect.ViewLost, "the read view has ended for a table that was rebuilt after it began: %w", err)
	}
	if err != nil && dialect.CauseOf(err) == dialect.Transient && (c.inTransaction || c.inView) {
		c.ended = dialect.Errorf(dialect.Transient, "the transaction has ended: %s", err.Error())
	}
	return err
}

// run sends one of our own statements.
func (c *conn) run(ctx context.Context, sql string) error {
	return c.do(ctx, func() error {
		_, err := c.link.exec(ctx, sql)
		return err
	})
}

// admit keeps invariant 2 ahead of a caller's statement, and binds its arguments.
func (c *conn) admit(ctx context.Context, sql string, args []record.Value) (string, []driver.Value, error) {
	if c.altered {
		pin := pinSpelling
		if c.link.db.options.SkipForeignKeys {
			pin += ", " + skipForeignKeys
		}
		if _, err := c.link.exec(ctx, pin); err != nil {
			return "", nil, err
		}
		if err := c.checkSnapshot(ctx); err != nil {
			return "", nil, err
		}
	}
	harmless := plainStatement.MatchString(sql) || !c.inView && tableStatement.MatchString(sql)
	c.altered = c.altered || !harmless
	return bindArguments(sql, args, c.link.server.maxPacket)
}

func (c *conn) Exec(ctx context.Context, sql string, args ...record.Value) (matched int64, err error) {
	err = c.do(ctx, func() error {
		sql, bound, err := c.admit(ctx, sql, args)
		if err == nil {
			matched, err = c.link.exec(ctx, sql, bound...)
		}
		return err
	})
	return matched, err
}

func (c *conn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	var result *rows
	err := c.do(ctx, func() error {
		sql, bound, err := c.admit(ctx, sql, args)
		if err == nil {
			result, err = c.startRows(ctx, sql, bound)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (c *conn) Begin(ctx context.Context) error {
	if c.ended == nil && (c.inTransaction || c.inView) {
		// The server would commit the one that is open.
		return dialect.Errorf(dialect.BadStatement, "a transaction is already open")
	}
	if c.ended == nil && c.link.server.lazyLog {
		// A server that cannot be waited for is refused before anything is written.
		if _, _, err := c.link.logPositions(ctx); err != nil {
			return err
		}
	}
	err := c.run(ctx, "START TRANSACTION")
	c.inTransaction = c.inTransaction || err == nil
	return err
}

func (c *conn) Commit(ctx context.Context) error {
	if !c.inTransaction {
		return errNoTransaction
	}
	err := c.run(ctx, "COMMIT")
	if c.inTransaction = err != nil; err != nil {
		return err
	}
	defer c.letGo()
	if c.link.server.lazyLog {
		return c.link.awaitFlush(ctx)
	}
	return nil
}

var errNoTransaction = dialect.Errorf(dialect.BadStatement, "no transaction is open")

func (c *conn) Attempt(ctx context.Context, work func() error) error {
	if !c.inTransaction {
		return errNoTransaction
	}
	c.attempts++
	defer func() { c.attempts-- }()
	return c.savepoints.Attempt(ctx, func(ctx context.Context, sql string) error {
		err := c.run(ctx, sql)
		if err != nil && c.ended == nil {
			c.ended = dialect.Errorf(dialect.Transient, "the transaction has ended: %s", err.Error())
		}
		return err
	}, work)
}

var errReleased = dialect.Errorf(dialect.BadStatement, "the connection has been released")

func (c *conn) Retire() { c.altered = true }

func (c *conn) Release() {
	if c.lease == nil {
		return
	}
	if c.open != nil {
		_ = c.open.Close()
	}
	fit := c.reset()
	// Only a session with a port is named for good, and only over TCP can a close be lost.
	if l := c.link; l.broken.Load() && strings.Contains(l.session.host, ":") {
		l.db.orphans.Add(l.session)
	}
	c.lease.End(!fit)
	c.lease, c.ended = nil, errReleased
}

// reset readies the link for its next lease, and reports whether it can have one.
func (c *conn) reset() bool {
	if c.link.broken.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	if c.inTransaction {
		if _, err := c.link.exec(ctx, "ROLLBACK"); err != nil {
			return false
		}
		c.letGo()
	}
	if c.inView && (c.altered || c.ended != nil) && (c.checkSnapshot(ctx) != nil || c.link.pin(ctx) != nil) {
		return false
	}
	return (c.inView || !c.altered) && !c.link.broken.Load()
}
