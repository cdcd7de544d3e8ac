package sqlite

import (
	"context"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// conn is one lease of a link.
type conn struct {
	*link
	end        func(broken bool)
	savepoints dialect.Savepoints

	writer, inView, begun bool
	// doomed marks a transaction with work in it that could not be undone.
	doomed bool
	// altered marks a reader that may have settings or temporary tables.
	altered  bool
	released bool
}

// run is call, unless the transaction has ended behind the caller's back.
// SQLite rolls back by itself after an interrupt, a full disk or RAISE(ROLLBACK),
// and would then commit each later statement on its own.
func (c *conn) run(ctx context.Context, work func() error) error {
	if c.released {
		return dialect.Errorf(dialect.Transient, "the connection was released")
	}
	return c.call(ctx, func() error {
		switch {
		case c.lost != nil:
			return c.lost
		case c.inView && !c.db.InTransaction():
			return dialect.Errorf(dialect.ViewLost, "the read view's transaction has ended")
		case c.begun && (c.doomed || !c.db.InTransaction()):
			return dialect.Errorf(dialect.Transient, "the transaction was rolled back")
		}
		return work()
	})
}

func (c *conn) Exec(ctx context.Context, sql string, args ...record.Value) (matched int64, err error) {
	c.altered = !c.writer
	err = c.run(ctx, func() error {
		statement, err := c.prepare(sql, args)
		if err != nil {
			return err
		}
		defer statement.Close()
		before := c.db.TotalChanges()
		if err := statement.Run(); err != nil {
			return err
		}
		// Other statements leave the count of an earlier one in place.
		if c.db.TotalChanges() != before {
			matched = c.db.Changes()
		}
		return c.checkDeferredKeys()
	})
	return matched, err
}

// checkDeferredKeys fails now what would otherwise fail the commit. SQLite has
// no way to make a deferred foreign key immediate.
func (c *conn) checkDeferredKeys() error {
	if c.begun && c.db.BreaksDeferredKey() {
		return dialect.Errorf(dialect.BadData, "FOREIGN KEY constraint failed")
	}
	return nil
}

func (c *conn) Begin(ctx context.Context) error {
	return c.run(ctx, func() error {
		sql := "BEGIN"
		if c.writer {
			sql = "BEGIN IMMEDIATE"
		}
		if err := c.db.Exec(sql); err != nil {
			return err
		}
		c.begun, c.doomed = true, false
		return nil
	})
}

func (c *conn) Commit(ctx context.Context) error {
	if !c.begun {
		return dialect.Errorf(dialect.BadStatement, "commit: no transaction is open")
	}
	err := c.run(ctx, func() error { return c.db.Exec("COMMIT") })
	c.begun, c.doomed = err != nil, err != nil
	return err
}

func (c *conn) Attempt(ctx context.Context, work func() error) error {
	var failure error
	err := c.savepoints.Attempt(ctx, func(ctx context.Context, sql string) error {
		err := c.run(ctx, func() error { return c.db.Exec(sql) })
		c.doomed = c.doomed || err != nil
		return err
	}, func() error {
		failure = work()
		return failure
	})
	if cause := dialect.CauseOf(failure); (cause == dialect.BadData || cause == dialect.Duplicate) && c.doomed && ctx.Err() == nil && !c.inTransaction(ctx) {
		return dialect.Errorf(dialect.Transient, "%w: %s; to refuse the row alone, a trigger must use RAISE(ABORT), and a conflict ABORT",
			dialect.ErrRolledBackByRow, failure.Error())
	}
	return err
}

func (c *conn) inTransaction(ctx context.Context) bool {
	c.enter(ctx)
	defer c.leave()
	return c.db.InTransaction()
}

func (c *conn) Retire() { c.altered = true }

func (c *conn) Release() {
	if c.released {
		return
	}
	c.released = true
	c.enter(context.Background())
	for result := range c.results {
		result.close()
	}
	var broken bool
	if c.inView {
		broken = !c.db.InTransaction()
	} else {
		broken = c.db.InTransaction() && c.db.Exec("ROLLBACK") != nil || c.altered
	}
	c.leave()
	c.end(broken)
}
