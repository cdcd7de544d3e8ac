package delivery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// DefaultLedger is the ledger's table, unless a flow names another.
const DefaultLedger = "levada_ledger"

// The ledger is a table on the target that says which deliveries have
// committed. A run has one row of its own there, which holds its generation,
// and one row for each delivery of that generation.
//
//  1. A delivery's row commits in the transaction that loads it, and is inserted
//     before any data, so a replay waits for an open predecessor and then finds
//     out how that ended.
//  2. That transaction holds a share lock on the run's row, or the shared fence
//     of a server that has none, and goes on only if the row has its generation.
//  3. Deliveries are deleted only by the transaction that raises the run's row
//     past their generation. By 2, none of them can be loaded again afterwards.
//  4. The generation of a run's row never falls.
//  5. Only the first generation makes the run's row. After that, a target
//     without it is not the one that was loaded.
//  6. The table is dropped only under a lock that keeps every other session from
//     it, and only if it is empty then. So a run that has its row keeps the table,
//     and one that loses the table before that makes it again.

// runRow is the id of a run's own row. Every other id is hexadecimal.
const runRow = "run"

var (
	// ErrNoLedger marks a target that cannot keep the ledger.
	ErrNoLedger = errors.New("the target cannot keep the ledger")
	// ErrOutOfStep marks a ledger that does not belong with the caller's state.
	ErrOutOfStep = errors.New("the ledger is out of step with this repository")

	errDelivered = errors.New("already delivered")
	errNoRow     = errors.New("no such row")
)

// Ledger is one generation of one run in a ledger table.
type Ledger struct {
	Database dialect.Database
	Table    schema.TableName
	// Run comes from Digest.
	Run        string
	Generation int64
}

// Digest makes a run or a delivery id from its parts. Ids are stored, so this
// must never change.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func (l *Ledger) deliveryID(key string, start int64) string {
	return Digest(l.Run, strconv.FormatInt(l.Generation, 10), key, strconv.FormatInt(start, 10))
}

// Check makes sure that the target knows the run, and is at this generation.
func (l *Ledger) Check(ctx context.Context) error {
	return l.lease(ctx, func(conn dialect.Conn) error { return l.checkGeneration(ctx, conn, false) })
}

// Prune deletes the deliveries of earlier generations, and keeps their
// stragglers out.
func (l *Ledger) Prune(ctx context.Context) error {
	return l.lease(ctx, func(conn dialect.Conn) error {
		generation, err := l.generation(ctx, conn, false)
		if isGone(err) {
			return l.gone()
		}
		if err != nil {
			return err
		}
		return l.raise(ctx, conn, generation)
	})
}

// Count waits for every open delivery to end, and counts those that committed.
func (l *Ledger) Count(ctx context.Context) (count int64, err error) {
	err = l.lease(ctx, func(conn dialect.Conn) error {
		err := l.beginAlone(ctx, conn)
		if err == nil {
			_, err = conn.Exec(ctx, "UPDATE "+l.table()+" SET generation = generation WHERE run = ? AND id = ?", value.Text(l.Run), value.Text(runRow))
		}
		if isGone(err) {
			return l.gone()
		} else if err != nil {
			return err
		}
		if err := l.checkGeneration(ctx, conn, true); err != nil {
			return err
		}
		count, err = queryInt(ctx, conn, "SELECT COUNT(*) FROM "+l.table()+" WHERE run = ? AND id <> ?",
			value.Text(l.Run), value.Text(runRow))
		return err
	})
	return count, err
}

// beginAlone starts a transaction that is to change the run's row.
func (l *Ledger) beginAlone(ctx context.Context, conn dialect.Conn) error {
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	_, exclusive := l.Database.Fence(l.Table)
	return execIfAny(ctx, conn, exclusive)
}

func execIfAny(ctx context.Context, conn dialect.Conn, sql string) (err error) {
	if sql != "" {
		_, err = conn.Exec(ctx, sql)
	}
	return err
}

// raise brings the run's row from the generation that was found to ours.
func (l *Ledger) raise(ctx context.Context, conn dialect.Conn, found int64) error {
	if found >= l.Generation {
		return l.compare(found)
	}
	if err := l.beginAlone(ctx, conn); err != nil {
		return err
	}
	run, generation := value.Text(l.Run), value.Int(l.Generation)
	if _, err := conn.Exec(ctx, "UPDATE "+l.table()+" SET generation = ? WHERE run = ? AND id = ? AND generation < ?",
		generation, run, value.Text(runRow), generation); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "DELETE FROM "+l.table()+" WHERE run = ? AND generation < ?", run, generation); err != nil {
		return err
	}
	return commit(ctx, conn)
}

// claim enters a delivery in the open transaction. After errDelivered the
// transaction is of no more use.
func (l *Ledger) claim(ctx context.Context, conn dialect.Conn, id, entry string) error {
	// Making the entry from the run's row locks that and checks it in the same round trip.
	fromRun := dialect.Select{
		Columns: []string{"run", "?", "generation", "?"}, Table: l.Table,
		Where: []string{"run = ?", "id = ?", "generation = ?"}, ShareLock: true,
	}
	shared, _ := l.Database.Fence(l.Table)
	entered, err := int64(0), execIfAny(ctx, conn, shared)
	if err == nil {
		entered, err = conn.Exec(ctx, l.insertion()+l.Database.Select(fromRun),
			value.Text(id), value.Text(entry), value.Text(l.Run), value.Text(runRow), value.Int(l.Generation))
	}
	switch {
	case dialect.CauseOf(err) == dialect.Duplicate:
		return errDelivered
	case isGone(err):
		err = l.gone()
	case err == nil && entered != 1:
		err = cmp.Or(l.checkGeneration(ctx, conn, true), errors.New("the server stored no entry for the delivery, and gave no reason"))
	}
	return l.explain(err)
}

// amend replaces the entry of a delivery that this transaction has claimed.
func (l *Ledger) amend(ctx context.Context, conn dialect.Conn, id, entry string) error {
	_, err := conn.Exec(ctx, "UPDATE "+l.table()+" SET entry = ? WHERE run = ? AND id = ?",
		value.Text(entry), value.Text(l.Run), value.Text(id))
	return l.explain(err)
}

// recall reads the outcome of a delivery that has committed.
func (l *Ledger) recall(ctx context.Context, id string) (Outcome, error) {
	return readEntry(ctx, l, id, decodeEntry)
}

func readEntry[Entry any](ctx context.Context, l *Ledger, id string, decode func(string) (Entry, error)) (outcome Entry, err error) {
	err = l.lease(ctx, func(conn dialect.Conn) error {
		entry, err := queryText(ctx, conn, "SELECT entry FROM "+l.table()+" WHERE run = ? AND id = ?",
			value.Text(l.Run), value.Text(id))
		if err != nil {
			return err
		}
		if outcome, err = decode(entry); err != nil {
			return fmt.Errorf("%w: the entry of delivery %s %w", ErrOutOfStep, id, err)
		}
		return nil
	})
	return outcome, err
}

// checkGeneration reads the run's row, which must be of our generation.
func (l *Ledger) checkGeneration(ctx context.Context, conn dialect.Conn, lock bool) error {
	generation, err := l.generation(ctx, conn, lock)
	if isGone(err) {
		return l.gone()
	}
	if err != nil {
		return err
	}
	return l.compare(generation)
}

// Lost reports that the target has no row for the run, or no ledger.
func (l *Ledger) Lost(ctx context.Context) (lost bool, err error) {
	err = l.lease(ctx, func(conn dialect.Conn) error {
		_, err := l.generation(ctx, conn, false)
		if lost = isGone(err); lost {
			return nil
		}
		return err
	})
	return lost, err
}

func (l *Ledger) gone() error {
	return fmt.Errorf("%w: the row of run %s is gone, so there is no telling what has been loaded; "+
		"the target is another database than before, or was dropped or restored", ErrOutOfStep, l.Run)
}

func (l *Ledger) compare(found int64) error {
	if found == l.Generation {
		return nil
	}
	cause := "the target was restored from a backup, and lacks rows that were loaded"
	if found > l.Generation {
		cause = "the repository is a copy or was restored from a backup, and would load rows again"
	}
	return fmt.Errorf("%w: run %s is at generation %d there and %d here; %s", ErrOutOfStep, l.Run, found, l.Generation, cause)
}

// generation reads the run's row. The error is errNoRow if there is none.
func (l *Ledger) generation(ctx context.Context, conn dialect.Conn, lock bool) (int64, error) {
	query := dialect.Select{Columns: []string{"generation"}, Table: l.Table, Where: []string{"run = ?", "id = ?"}, ShareLock: lock}
	return queryInt(ctx, conn, l.Database.Select(query), value.Text(l.Run), value.Text(runRow))
}

func isGone(err error) bool {
	return errors.Is(err, errNoRow) || dialect.CauseOf(err) == dialect.Missing
}

func (l *Ledger) insertion() string {
	return "INSERT INTO " + l.table() + " (run, id, generation, entry) "
}

func (l *Ledger) table() string { return l.Database.QuoteTable(l.Table) }

func (l *Ledger) lease(ctx context.Context, work func(dialect.Conn) error) error {
	conn, err := l.Database.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return l.explain(work(conn))
}

// explain names the ledger in an error. It hides a refusal's cause, which would
// otherwise be taken for a fault of the rows or of their table.
func (l *Ledger) explain(err error) error {
	switch cause := dialect.CauseOf(err); {
	case err == nil:
		return nil
	case cause == dialect.Transient || cause == dialect.Unusable:
		return fmt.Errorf("table %s: %w", l.Table, err)
	default:
		return fmt.Errorf("table %s: %w: %s", l.Table, ErrNoLedger, err.Error())
	}
}

// queryText returns the one value of a query, or errNoRow.
func queryText(ctx context.Context, conn dialect.Conn, sql string, args ...record.Value) (string, error) {
	rows, err := conn.Query(ctx, sql, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	// Reading to the end spares the connection, which an early Close may cost.
	text, missing := "", errNoRow
	for {
		row, err := rows.Read()
		if isEnd(err) {
			return text, missing
		}
		if err != nil {
			return "", err
		}
		text, missing = string(value.AppendText(nil, row[0])), nil
	}
}

func queryInt(ctx context.Context, conn dialect.Conn, sql string, args ...record.Value) (int64, error) {
	text, err := queryText(ctx, conn, sql, args...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}
