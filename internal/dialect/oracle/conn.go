package oracle

import (
	"context"
	"database/sql/driver"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// conn is one lease of a link.
//
//  1. After a Transient error in a transaction, nothing more is sent.
//  2. After a statement that may have changed the session, what our own statements
//     depend on is pinned again. The pool does not take such a session back.
//  3. A statement outside a transaction gets one of its own, since the driver
//     would commit only the kinds that it recognises.
type conn struct {
	link  *link
	lease *dialect.Lease[*link]
	// view is nil outside one.
	view *view

	inTransaction bool
	// attempts counts the calls of Attempt that are under way.
	attempts int
	// altered and unpinned are set by the statements of invariant 2.
	altered, unpinned bool
	// ended is why nothing more may be sent.
	ended error
	open  *rows
}

// ownBlock starts the PL/SQL that we write, which leaves nothing in a session.
const ownBlock = "/* levada */ "

var (
	rowVerbs   = []string{"SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "LOCK"}
	tableVerbs = []string{"CREATE", "ALTER", "DROP", "TRUNCATE", "COMMENT"}
	callVerbs  = []string{"BEGIN", "DECLARE", "CALL"}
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
	case c.unpinned:
		if _, err := c.link.exec(ctx, pinMeaning); err != nil {
			return c.note(err)
		}
		c.unpinned = false
	}
	return c.note(work())
}

func (c *conn) note(err error) error {
	switch cause := dialect.CauseOf(err); {
	case err == nil:
	case c.view != nil && (cause == dialect.ViewLost || hasCode(err, errObjectGone, errInvalidRowID)):
		return dialect.Errorf(dialect.ViewLost, "the read view has ended: the server can no longer give the rows as they were%s: %w", c.view.when(), err)
	case c.inTransaction && cause == dialect.ViewLost: // it was only that statement's snapshot
		return c.lose(err)
	case c.inTransaction && cause == dialect.Transient:
		_ = c.lose(err)
	}
	return err
}

// lose keeps only the text of err, so that no caller can find a cause in it and carry on.
func (c *conn) lose(err error) error {
	if c.ended == nil {
		c.ended = dialect.Errorf(dialect.Transient, "the transaction was lost: %s", err.Error())
	}
	return c.ended
}

func (c *conn) Exec(ctx context.Context, sql string, args ...record.Value) (matched int64, err error) {
	if isQuery(sql) {
		return c.drain(ctx, sql, args)
	}
	verb, object := firstWords(sql)
	err = c.do(ctx, func() error {
		if err := c.admit(sql, verb, object); err != nil {
			return err
		}
		sql, bound, err := bindArguments(sql, args, &c.link.server)
		if err != nil {
			return err
		}
		if c.link.tx != nil {
			matched, err = c.link.exec(ctx, sql, bound...)
		} else {
			matched, err = c.link.execAlone(ctx, sql, bound)
		}
		return withGrant(err, grants[verb])
	})
	if !slices.Contains(rowVerbs, verb) {
		matched = 0
	}
	return matched, err
}

// admit keeps a view from writing, and invariant 2, ahead of a statement that is no query.
func (c *conn) admit(sql, verb, object string) error {
	ofSession := verb == "ALTER" && object == "SESSION"
	// A call could commit, which would end a snapshot that a transaction holds.
	if c.view != nil && !ofSession && (c.view.scn == "" || !slices.Contains(callVerbs, verb)) {
		return dialect.Errorf(dialect.BadStatement, "a read view takes no %s statement", verb)
	}
	if ofSession || !slices.Contains(rowVerbs, verb) && !slices.Contains(tableVerbs, verb) && !strings.HasPrefix(sql, ownBlock) {
		c.altered, c.unpinned = true, true
	}
	return nil
}

// execAlone keeps invariant 3.
func (l *link) execAlone(ctx context.Context, sql string, args []any) (int64, error) {
	if err := l.begin(ctx); err != nil {
		return 0, err
	}
	matched, err := l.exec(ctx, sql, args...)
	if err != nil {
		_ = l.end(ctx, driver.Tx.Rollback)
		return 0, err
	}
	return matched, l.end(ctx, driver.Tx.Commit)
}

var errNoTransaction = dialect.Errorf(dialect.BadStatement, "no transaction is open")

func (c *conn) Begin(ctx context.Context) error {
	return c.do(ctx, func() error {
		if c.inTransaction || c.view != nil {
			return dialect.Errorf(dialect.BadStatement, "a transaction is already open")
		}
		err := c.link.begin(ctx)
		c.inTransaction = err == nil
		return err
	})
}

func (c *conn) Commit(ctx context.Context) error {
	if !c.inTransaction {
		return errNoTransaction
	}
	return c.do(ctx, func() error {
		err := c.link.end(ctx, driver.Tx.Commit)
		if c.inTransaction = err != nil; err != nil {
			_ = c.lose(err)
		}
		return err
	})
}

// Attempt releases no savepoint, for which there is no statement. The next of that name replaces it.
func (c *conn) Attempt(ctx context.Context, work func() error) error {
	if !c.inTransaction {
		return errNoTransaction
	}
	c.attempts++
	defer func() { c.attempts-- }()
	savepoint := "SAVEPOINT levada_" + strconv.Itoa(c.attempts)
	failure := c.run(ctx, savepoint)
	if failure == nil {
		if failure = work(); failure == nil {
			return c.ended
		}
		if c.run(ctx, "ROLLBACK TO "+savepoint) == nil {
			return failure
		}
	}
	if lost := c.lose(failure); ctx.Err() == nil {
		return lost
	}
	return ctx.Err()
}

// run sends one of our own statements.
func (c *conn) run(ctx context.Context, sql string) error {
	return c.do(ctx, func() error {
		_, err := c.link.exec(ctx, sql)
		return err
	})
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
	if l := c.link; l.broken.Load() && l.session.killable {
		l.db.orphans.Add(l.session)
	}
	c.lease.End(!fit)
	c.lease, c.ended = nil, errReleased
}

// reset readies the link for its next lease, and reports whether it can have one.
func (c *conn) reset() bool {
	l := c.link
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	switch {
	case l.broken.Load():
	case c.inTransaction:
		_ = l.end(ctx, driver.Tx.Rollback)
	case c.altered && c.view != nil && c.view.scn == "": // no other session has its snapshot
		_, err := l.exec(ctx, pinMeaning)
		c.altered = err != nil
	}
	return !c.altered && !l.broken.Load()
}
