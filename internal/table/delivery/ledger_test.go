package delivery

import (
	"errors"
	"reflect"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// checkedTable has no key, so that a row loaded twice shows.
const checkedTable = "CREATE TABLE t (id integer NOT NULL, n integer CHECK (n >= 0))"

// mixedRows has one row for the fitter to refuse and one for the server.
var mixedRows = []string{"1|1", "NULL|\x00\xff😀", "3|-3", "4|4"}

func TestReplayRecallsTheOutcome(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		job := jobFor(t, openLedger(t, db.URL), mixedRows...)
		first := deliver(t, job)
		wantRejects(t, first, 1, 2)
		if again := deliver(t, job); !reflect.DeepEqual(again, first) {
			t.Errorf("replay gave %+v, not %+v", again, first)
		}
		wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "4")

		job.Key = "another"
		deliver(t, job)
		wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "1", "4", "4")
	})
}

func TestEntryIsRightWhateverWasExpected(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, checkedTable)
	job := jobFor(t, openLedger(t, db.URL), "1|1", "2|2")
	for _, job.Expected = range []int64{-1, 2, 3} {
		job.Key = strconv.FormatInt(job.Expected, 10)
		deliver(t, job)
		if got := deliver(t, job); !reflect.DeepEqual(got, Outcome{End: 2, Loaded: 2, Done: true}) {
			t.Errorf("expecting %d rows, recalled %+v", job.Expected, got)
		}
	}
}

func TestLostCommit(t *testing.T) {
	for name, moment := range map[string]dbtest.Moment{"before": dbtest.BeforeCommit, "after": dbtest.AfterCommit} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, func(t *testing.T, db *dbtest.Database) {
				db.Exec(t, checkedTable)
				proxy := db.Proxy(t)
				job := jobFor(t, openLedger(t, proxy.URL), mixedRows...)
				proxy.CutAtCommit(1, moment)
				if _, err := Deliver(t.Context(), job); err == nil || dialect.CauseOf(err) != dialect.Transient {
					t.Fatalf("a lost commit gave %v", err)
				}
				wantRows(t, db, "SELECT COUNT(*) FROM t", map[string]string{"before": "0", "after": "2"}[name])
				wantRejects(t, deliver(t, job), 1, 2)
				wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "4")
			})
		})
	}
}

func awaitLockWait(t *testing.T, db *dbtest.Database) {
	t.Helper()
	query := "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
	if db.Engine == "mysql" {
		query = "SHOW GLOBAL STATUS WHERE Variable_name = 'Innodb_row_lock_current_waits' AND Value > 0"
	}
	for deadline := time.Now().Add(time.Minute); len(db.Admin().Rows(t, query)) == 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing waits for a lock")
		}
	}
}

// holdOpen starts a delivery and keeps its transaction open until end is
// called, with an error to roll it back.
func holdOpen(t *testing.T, job Job) (end func(error)) {
	reached, verdict, done := make(chan struct{}), make(chan error), make(chan error)
	go func() {
		_, err := Deliver(t.Context(), beforeEnd(job, func() error { close(reached); return <-verdict }))
		done <- err
	}()
	<-reached
	return func(fault error) {
		verdict <- fault
		if err := <-done; !errors.Is(err, fault) {
			t.Errorf("the predecessor ended with %v", err)
		}
	}
}

func TestReplayWaitsForOpenPredecessor(t *testing.T) {
	for name, fault := range map[string]error{"commits": nil, "dies": errors.New("killed")} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, func(t *testing.T, db *dbtest.Database) {
				db.Exec(t, checkedTable)
				job := jobFor(t, openLedger(t, db.URL), "1|1", "2|2")
				end := holdOpen(t, job)
				var replay sync.WaitGroup
				replay.Go(func() {
					if outcome, err := Deliver(t.Context(), job); err != nil || outcome.Loaded != 2 {
						t.Errorf("replay gave %+v, %v", outcome, err)
					}
				})
				awaitLockWait(t, db)
				end(fault)
				replay.Wait()
				wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "2")
			})
		})
	}
}

func TestCountWaitsForOpenDelivery(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		ledger := openLedger(t, db.URL)
		end := holdOpen(t, jobFor(t, ledger, "1|1"))
		var counting sync.WaitGroup
		counting.Go(func() {
			if count, err := ledger.Count(t.Context()); err != nil || count != 1 {
				t.Errorf("counted %d, %v", count, err)
			}
		})
		awaitLockWait(t, db)
		end(nil)
		counting.Wait()
	})
}

func TestPruningKeepsStragglersOut(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		ledger := openLedger(t, db.URL)
		other := *ledger
		other.Run = Digest("other")
		must(t, other.Open(t.Context(), "other"))
		job := jobFor(t, ledger, "1|1")
		deliver(t, job)
		deliver(t, jobFor(t, &other, "2|2"))

		must(t, ledger.next().Prune(t.Context()))
		wantRows(t, db, "SELECT run FROM levada_ledger WHERE id <> 'run'", other.Run)

		outOfStep := func(what string, err error) {
			t.Helper()
			if !errors.Is(err, ErrOutOfStep) {
				t.Errorf("%s: %v", what, err)
			}
		}
		_, err := Deliver(t.Context(), job)
		outOfStep("a straggler", err)
		outOfStep("opening an old generation", ledger.Open(t.Context(), "write"))
		_, err = Deliver(t.Context(), jobFor(t, ledger.next().next(), "1|1"))
		outOfStep("a target that is behind", err)
		for _, loss := range []string{"DELETE FROM levada_ledger", "DROP TABLE levada_ledger"} {
			db.Exec(t, loss)
			_, err = Deliver(t.Context(), jobFor(t, ledger.next(), "1|1"))
			outOfStep(loss, err)
			outOfStep("pruning after "+loss, ledger.next().Prune(t.Context()))
			outOfStep("opening after "+loss, ledger.next().Open(t.Context(), "write"))
		}
		wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "2")
	})
}

func TestConcurrentOpen(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		ledgers := make([]*Ledger, 6)
		for i := range ledgers {
			ledgers[i] = newLedger(t, db.URL)
			ledgers[i].Run = Digest(strconv.Itoa(i % 2))
		}
		for range 4 {
			var opening sync.WaitGroup
			for _, ledger := range ledgers {
				opening.Go(func() {
					if err := ledger.Open(t.Context(), "write"); err != nil {
						t.Error(err)
					}
				})
			}
			opening.Wait()
			wantRows(t, db, "SELECT id FROM levada_ledger", "run", "run")
			db.Exec(t, "DROP TABLE levada_ledger")
		}
	})
}

func TestLedgerThatExistsNeedsNoRightToCreate(t *testing.T) {
	db := dbtest.Postgres(t)
	db.AdminExec(t, "CREATE SCHEMA locked; GRANT USAGE ON SCHEMA locked TO PUBLIC")
	ledger := newLedger(t, db.URL)
	ledger.Table.Schema = "locked"
	if err := ledger.Open(t.Context(), "write"); !errors.Is(err, ErrNoLedger) {
		t.Fatalf("without the right: %v", err)
	}
	db.AdminExec(t, ledger.Database.CreateLedger(ledger.Table)+"; GRANT SELECT, INSERT, UPDATE, DELETE ON locked.levada_ledger TO PUBLIC")
	must(t, ledger.Open(t.Context(), "write"))
}

func TestUnfitLedgerIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE levada_ledger (something_else integer)")
		if err := newLedger(t, db.URL).Open(t.Context(), "write"); !errors.Is(err, ErrNoLedger) {
			t.Errorf("a stranger's table: %v", err)
		}
	})
	db := dbtest.MariaDB(t)
	ledger := openLedger(t, db.URL)
	db.Exec(t, "ALTER TABLE levada_ledger ENGINE = MyISAM")
	if err := ledger.Open(t.Context(), "write"); !errors.Is(err, ErrNoLedger) {
		t.Errorf("MyISAM: %v", err)
	}
}
