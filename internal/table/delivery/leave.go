package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// NonceKey is in a processor's state for as long as it has a run in a ledger, or has yet to drop the table.
const NonceKey = ".ledger.nonce"

// ErrKept marks a ledger that no run uses, and that the server would not drop.
var ErrKept = errors.New("the ledger is empty, but could not be dropped")

// Leave deletes all that the ledger has of the run, which can load nothing
// afterwards. It may be repeated.
func (l *Ledger) Leave(ctx context.Context) error {
	return l.lease(ctx, func(conn dialect.Conn) error {
		err := l.beginAlone(ctx, conn)
		if err == nil {
			// The run's own row goes first, which waits for every open delivery.
			_, err = conn.Exec(ctx, "DELETE FROM "+l.table()+" WHERE run = ? AND id = ?", value.Text(l.Run), value.Text(runRow))
		}
		if err == nil {
			_, err = conn.Exec(ctx, "DELETE FROM "+l.table()+" WHERE run = ?", value.Text(l.Run))
		}
		if isGone(err) {
			return nil
		}
		if err != nil {
			return err
		}
		return commit(ctx, conn)
	})
}

// DropIfUnused drops the table unless some run has a row in it.
func (l *Ledger) DropIfUnused(ctx context.Context) error {
	return l.lease(ctx, func(conn dialect.Conn) error {
		switch err := l.drop(ctx, conn); {
		case isGone(err):
			return nil
		case dialect.CauseOf(err) != dialect.Transient:
			return fmt.Errorf("%w: %s", ErrKept, err.Error())
		default:
			return err
		}
	})
}

func (l *Ledger) drop(ctx context.Context, conn dialect.Conn) error {
	// A first look without the lock, which would hold up the loads of another run.
	if used, err := l.isUsed(ctx, conn); used || err != nil {
		return err
	}
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	if lock := l.Database.LockTable(l.Table); lock != "" {
		defer conn.Retire()
		if _, err := conn.Exec(ctx, lock); err != nil {
			return err
		}
	}
	if used, err := l.isUsed(ctx, conn); used || err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "DROP TABLE "+l.table()); err != nil {
		return err
	}
	return commit(ctx, conn)
}

func (l *Ledger) isUsed(ctx context.Context, conn dialect.Conn) (bool, error) {
	_, err := queryText(ctx, conn, l.Database.Select(dialect.Select{Columns: []string{"run"}, Table: l.Table, Limit: 1}))
	if errors.Is(err, errNoRow) {
		return false, nil
	}
	return err == nil, err
}
