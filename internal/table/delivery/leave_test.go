package delivery

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

func endRun(ctx context.Context, ledger *Ledger) error {
	return errors.Join(ledger.Leave(ctx), ledger.DropIfUnused(ctx))
}

func wantNoLedger(t *testing.T, db *dbtest.Database) {
	t.Helper()
	if rows, err := db.Query("SELECT id FROM levada_ledger"); err == nil {
		t.Errorf("the ledger is still there, with %q", rows)
	}
}

func TestTheLastRunToLeaveDropsTheLedger(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		ledger := openLedger(t, db.URL)
		other := *ledger
		other.Run = Digest("other")
		must(t, other.Open(t.Context(), "other"))
		job := jobFor(t, ledger, "1|1")
		deliver(t, job)

		must(t, endRun(t.Context(), ledger))
		wantRows(t, db, "SELECT run FROM levada_ledger", other.Run)
		if _, err := Deliver(t.Context(), job); !errors.Is(err, ErrOutOfStep) {
			t.Errorf("a straggler: %v", err)
		}
		for range 2 {
			must(t, endRun(t.Context(), &other))
			wantNoLedger(t, db)
		}
		wantRows(t, db, "SELECT id FROM t", "1")
	})
}

// interleaved runs another's work once, just before a statement that begins so.
type interleaved struct {
	dialect.Database
	prefix string
	work   func()
}

type interleavedConn struct {
	dialect.Conn
	*interleaved
}

func (d *interleaved) Writer(ctx context.Context) (dialect.Conn, error) {
	conn, err := d.Database.Writer(ctx)
	return interleavedConn{conn, d}, err
}

func (c interleavedConn) Exec(ctx context.Context, sql string, args ...record.Value) (int64, error) {
	if work := c.work; work != nil && strings.HasPrefix(sql, c.prefix) {
		c.work = nil
		work()
	}
	return c.Conn.Exec(ctx, sql, args...)
}

func TestARunThatStartsDuringADropKeepsItsRow(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		for _, moment := range []string{"LOCK", "INSERT"} {
			ending, starting := openLedger(t, db.URL), newLedger(t, db.URL)
			starting.Run = Digest("starting")
			end := func() { must(t, endRun(t.Context(), ending)) }
			start := func() { must(t, starting.Open(t.Context(), "write")) }
			if moment == "LOCK" {
				ending.Database = &interleaved{ending.Database, moment, start}
				end()
			} else {
				starting.Database = &interleaved{starting.Database, moment, end}
				start()
			}
			wantRows(t, db, "SELECT run FROM levada_ledger", starting.Run)
			db.Exec(t, "DROP TABLE levada_ledger")
		}
	})
}

func TestRunsThatComeAndGoNeverLoseEachOthersRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		var runs sync.WaitGroup
		for i := range 3 {
			ledger := newLedger(t, db.URL)
			ledger.Run = Digest(strconv.Itoa(i))
			runs.Go(func() {
				for range 10 {
					// The engine would try again after a transient fault, but not after these.
					err := ledger.Open(t.Context(), "write")
					if err == nil {
						err = errors.Join(ledger.Check(t.Context()), endRun(t.Context(), ledger))
					}
					if errors.Is(err, ErrOutOfStep) || errors.Is(err, ErrNoLedger) || errors.Is(err, ErrKept) {
						t.Error(err)
					}
				}
				if err := ledger.Leave(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		must(t, newLedger(t, db.URL).DropIfUnused(t.Context()))
		wantNoLedger(t, db)
	})
}

func TestALedgerOfAnotherOwnerIsLeftEmpty(t *testing.T) {
	db := dbtest.Postgres(t)
	ledger := newLedger(t, db.URL)
	db.AdminExec(t, "CREATE SCHEMA locked; GRANT USAGE ON SCHEMA locked TO PUBLIC")
	ledger.Table.Schema = "locked"
	db.AdminExec(t, ledger.Database.CreateLedger(ledger.Table)+"; GRANT SELECT, INSERT, UPDATE, DELETE ON locked.levada_ledger TO PUBLIC")
	must(t, ledger.Open(t.Context(), "write"))
	if err := endRun(t.Context(), ledger); !errors.Is(err, ErrKept) {
		t.Errorf("ended with %v", err)
	}
	wantRows(t, db, "SELECT id FROM locked.levada_ledger")
}
