package sqlserver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"regexp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// conn is one lease of a link.
//
//  1. After a Transient error in a transaction or a view, nothing more is sent.
//  2. After a statement that may have changed the session, its settings are pinned
//     again before any rows move. The pool does not take such a session back, and
//     a view only if it still has its snapshot.
type conn struct {
	link       *link
	lease      *dialect.Lease[*link]
	savepoints dialect.Savepoints
	inView     bool
	// attempts counts the calls of Attempt that are under way.
	attempts int
	// altered is set by the statements of invariant 2, and failed by any error.
	altered, failed bool
	// ended is why nothing more may be sent.
	ended error
	open  *rows
	// target is the table of the last load, until a statement may have changed it.
	target     *relation
	targetName schema.TableName
}

var savepointWords = dialect.SavepointWords{Set: "SAVE TRANSACTION", Undo: "ROLLBACK TRANSACTION"}

func newConn(lease *dialect.Lease[*link]) *conn {
	return &conn{link: lease.Link, lease: lease, savepoints: dialect.Savepoints{Words: &savepointWords}}
}

const leadingComments = `(?is)^(?:[\s(]|--[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*`

var (
	plainStatement = regexp.MustCompile(leadingComments + `(?:select|with|insert|update|delete|merge)\b`)
	// tableStatement leaves nothing in a session. A migration runs several for each table.
	tableStatement = regexp.MustCompile(`^(?:(?:CREATE|ALTER|TRUNCATE|DROP) TABLE (?:IF EXISTS )?\[[^#]|CREATE [A-Z ]*INDEX |EXEC sys\.sp_(?:executesql|addextendedproperty) )`)
	// script may go on after a statement of it has failed.
	script = regexp.MustCompile(leadingComments + `(?:exec|execute|declare|if|begin|while|set)\b`)
)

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
	if err == nil {
		return nil
	}
	c.failed = true
	switch cause := dialect.CauseOf(err); {
	case c.inView && (cause == dialect.ViewLost || hasNumber(err, errRolledBack)):
		c.ended = dialect.Errorf(dialect.ViewLost, "the read view has ended: %s", err.Error())
		return c.ended
	case cause == dialect.Transient && c.link.transaction != nil:
		c.ended = dialect.Errorf(dialect.Transient, "the transaction has ended: %s", err.Error())
	}
	return err
}

// repin keeps invariant 2.
func (c *conn) repin(ctx context.Context) (err error) {
	if c.altered {
		_, err = c.link.exec(ctx, pinSession)
	}
	return err
}

// admit readies the session for a caller's statement, and binds its arguments.
func (c *conn) admit(ctx context.Context, sql string, args []record.Value) (string, []driver.NamedValue, error) {
	if err := c.repin(ctx); err != nil {
		return "", nil, err
	}
	if several := holdsSeveral(sql); several || !plainStatement.MatchString(sql) {
		c.target, c.altered = nil, c.altered || several || !tableStatement.MatchString(sql)
	}
	return bindArguments(sql, args)
}

func holdsSeveral(sql string) bool { return len(lexicon.Split(sql)) > 1 }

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

const flushLog = "EXEC sys.sp_flush_log"

func (c *conn) Begin(ctx context.Context) error {
	return c.do(ctx, func() error {
		if c.link.transaction != nil {
			return dialect.Errorf(dialect.BadStatement, "a transaction is already open")
		}
		// A database whose commits cannot be waited for is refused before anything is written.
		if err := c.awaitFlush(ctx); err != nil {
			return err
		}
		return c.link.begin(ctx, driver.IsolationLevel(sql.LevelReadCommitted))
	})
}

func (c *conn) awaitFlush(ctx context.Context) error {
	if !c.link.server.lazyLog {
		return nil
	}
	_, err := c.link.exec(ctx, flushLog)
	if err != nil && dialect.CauseOf(err) != dialect.Transient {
		return dialect.Errorf(dialect.Unusable, "the database answers a commit before it is written, and its log cannot be flushed: %s; "+
			"run ALTER DATABASE %s SET DELAYED_DURABILITY = ALLOWED", err.Error(), quote(c.link.server.database))
	}
	return err
}

var errNoTransaction = dialect.Errorf(dialect.BadStatement, "no transaction is open")

func (c *conn) inTransaction() bool { return c.lease != nil && !c.inView && c.link.transaction != nil }

func (c *conn) Commit(ctx context.Context) error {
	if !c.inTransaction() {
		return errNoTransaction
	}
	return c.do(ctx, func() error {
		c.target = nil
		if err := c.link.end(ctx, driver.Tx.Commit); err != nil {
			return err
		}
		return c.awaitFlush(ctx)
	})
}

// Attempt needs no look at XACT_STATE: outside TRY, the server rolls a doomed
// transaction back when the batch ends, and tells the driver so.
func (c *conn) Attempt(ctx context.Context, work func() error) error {
	if !c.inTransaction() {
		return errNoTransaction
	}
	c.attempts++
	defer func() { c.attempts-- }()
	var failure error
	rolledBack := false
	err := c.savepoints.Attempt(ctx, func(ctx context.Context, sql string) error {
		err := c.do(ctx, func() error {
			_, err := c.link.exec(ctx, sql)
			return err
		})
		if rolledBack = hasNumber(err, errRolledBack); err != nil && c.ended == nil {
			c.ended = dialect.Errorf(dialect.Transient, "the transaction has ended: %s", err.Error())
		}
		return err
	}, func() error {
		failure = work()
		return failure
	})
	if cause := dialect.CauseOf(failure); rolledBack && (cause == dialect.BadData || cause == dialect.Duplicate) {
		return dialect.Errorf(dialect.Transient, "%w: %s; SQL Server does that for an error in a trigger or in a conversion, "+
			"so mend the row or disable the trigger", dialect.ErrRolledBackByRow, failure.Error())
	}
	return err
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
	if l := c.link; l.broken.Load() {
		l.db.orphans.Add(l.session)
	}
	c.lease.End(!fit)
	c.lease, c.ended = nil, errReleased
}

// reset readies the link for its next lease, and reports whether it can have one.
func (c *conn) reset() bool {
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	switch {
	case c.link.broken.Load():
		return false
	case c.inView:
		return !c.altered && !c.failed || c.link.hasSnapshot(ctx) && c.repin(ctx) == nil
	case c.link.transaction != nil && c.link.end(ctx, driver.Tx.Rollback) != nil:
		return false
	}
	return !c.altered
}
