package delivery

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// deliverAll goes through a chunk as a processor does.
func deliverAll(t *testing.T, job Job, lines []string) (outcomes []Outcome) {
	t.Helper()
	for {
		job.Rows = sourceOf(lines[job.Start:])
		outcome := deliver(t, job)
		if outcomes = append(outcomes, outcome); outcome.Done {
			return outcomes
		}
		job.Start, job.Batched = outcome.End, outcome.Batched
	}
}

func TestOnlyBadRowsAreRejected(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE parent (id integer PRIMARY KEY); INSERT INTO parent VALUES (1);
			CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL CHECK (n >= 0), p integer, FOREIGN KEY (p) REFERENCES parent (id))`)
		lines := numbered(1200, func(n string, _ int) string { return n + "|" + n + "|1" })
		lines[0], lines[499], lines[500], lines[777], lines[1199] = "0|-1|1", "499|NULL|1", "7|0|1", "777|0|2", "1199|-1|1"
		outcome := deliver(t, jobFor(t, openLedger(t, db.URL), lines...))
		wantRejects(t, outcome, 0, 499, 500, 777, 1199)
		if outcome.Rejects[1].Column != "n" || outcome.Loaded != 1195 {
			t.Errorf("outcome is %+v", outcome)
		}
		wantRows(t, db, "SELECT COUNT(*) FROM t WHERE n = id", "1195")
		wantRows(t, db, "SELECT COUNT(*) FROM t", "1195")
	})
}

func TestBadRowsTakeLinearTimeAndBoundedMemory(t *testing.T) {
	const rows = 2*maxRejects + 300
	for name, bad := range map[string]string{"client": "NULL|0", "server": "0|-1"} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.MariaDB(t)
			db.Exec(t, checkedTable)
			job := jobFor(t, openLedger(t, db.URL))
			counting := &countingDatabase{Database: job.Database}
			job.Database = counting
			outcomes := deliverAll(t, job, slices.Repeat([]string{bad}, rows))
			next := int64(0)
			for _, outcome := range outcomes {
				for _, reject := range outcome.Rejects {
					if next++; reject.Row != next-1 {
						t.Fatalf("reject %d is row %d", next-1, reject.Row)
					}
				}
			}
			limit := map[string]int{"client": 3, "server": 2 * rows}[name]
			if next != rows || len(outcomes) != 3 || counting.loads > limit {
				t.Errorf("%d rejects in %d transactions and %d statements", next, len(outcomes), counting.loads)
			}
		})
	}
}

func TestLargeBadRowsEndTheTransaction(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (n integer CHECK (n >= 0), body text)")
	lines := slices.Repeat([]string{"-1|" + strings.Repeat("x", batchBytes)}, 10)
	wantRejects(t, deliver(t, jobFor(t, openLedger(t, db.URL), lines...)), 0, 1, 2, 3)
}

func TestRowsMayReferToLaterOnes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id))")
		const chain = 60
		lines := numbered(chain, func(n string, i int) string { return n + "|" + strconv.Itoa(i+1) })
		lines = append(lines, "1000|999", strconv.Itoa(chain)+"|NULL")
		job := jobFor(t, openLedger(t, db.URL), lines...)
		counting := &countingDatabase{Database: job.Database}
		job.Database = counting
		wantRejects(t, deliver(t, job), chain)
		wantRows(t, db, "SELECT COUNT(*) FROM t", strconv.Itoa(chain+1))
		if counting.loads > 5*chain {
			t.Errorf("%d statements", counting.loads)
		}
	})
}

func TestRetriedRowNeverOverwritesLaterOne(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id))")
		job := jobFor(t, openLedger(t, db.URL), "1|2", "9|99", "1|NULL", "2|NULL")
		job.Plan.Load.Statement, job.Plan.Load.Keys = dialect.Upsert, []int{0}
		deliver(t, job)
		wantRows(t, db, "SELECT id, boss FROM t ORDER BY id", "1|NULL", "2|NULL")
	})
}

func TestAllOrNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		ledger := openLedger(t, db.URL)
		for _, bad := range []string{"NULL|2", "2|-2"} {
			job := jobFor(t, ledger, "1|1", bad, "3|3")
			job.AllOrNothing = true
			_, err := Deliver(t.Context(), job)
			if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Row != 1 {
				t.Errorf("%s gave %v", bad, err)
			}
		}
		wantRows(t, db, "SELECT id FROM t")
		wantRows(t, db, "SELECT id FROM levada_ledger", "run")
	})
}

func TestNothingIsCommittedFromChunkThatIsCutShort(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, checkedTable)
		ledger := openLedger(t, db.URL)
		manyRejects := append([]string{"1|1"}, slices.Repeat([]string{"NULL|0"}, maxRejects+5)...)
		for _, lines := range [][]string{{"1|1"}, mixedRows, manyRejects} {
			job := beforeEnd(jobFor(t, ledger, lines...), func() error { return io.ErrUnexpectedEOF })
			if _, err := Deliver(t.Context(), job); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d rows gave %v", len(lines), err)
			}
		}
		wantRows(t, db, "SELECT id FROM t")
	})
}

func TestTableThatCannotRollBackIsTriedOnce(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, "CREATE TABLE t (id integer, n integer CHECK (n >= 0)) ENGINE = MyISAM")
	ledger := newLedger(t, db.URL)
	job := jobFor(t, ledger, "1|1", "2|-2")
	job.Ledger = nil
	if _, err := Deliver(t.Context(), beforeEnd(job, func() error { return io.ErrUnexpectedEOF })); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a cut chunk gave %v", err)
	}
	wantRows(t, db, "SELECT id FROM t")
	if _, err := Deliver(t.Context(), job); !isBadData(err) {
		t.Errorf("a bad row gave %v", err)
	}
	wantRows(t, db, "SELECT id FROM t", "1")
}

func TestOldPlanIsReplacedBeforeRowsAreBlamed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		ledger := openLedger(t, db.URL)
		for i, old := range []string{"(id integer, n integer NOT NULL)", "(id integer, renamed integer)"} {
			db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t "+old)
			job := jobFor(t, ledger, "1|NULL")
			db.Exec(t, "DROP TABLE t; CREATE TABLE t (id integer, n integer)")
			job.Key, job.Replan = strconv.Itoa(i), func() (*Plan, error) { return jobFor(t, ledger).Plan, nil }
			wantRejects(t, deliver(t, job))
			wantRows(t, db, "SELECT id, n FROM t", "1|NULL")
		}
	})
}

func TestFittingAllocatesNothing(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id integer, name text)")
	job, row := jobFor(t, newLedger(t, db.URL)), rowsOf("12|twelve")[0].values
	job.Rows = func() (dialect.RowSource, error) {
		return readFunc(func() (record.Row, error) { return row, nil }), nil
	}
	rows, err := job.fitted()
	must(t, err)
	if allocations := testing.AllocsPerRun(100, func() { _, err = rows.Read() }); allocations > 0 || err != nil {
		t.Errorf("%v allocations a row, %v", allocations, err)
	}
}

// childrenFirst makes pairs of rows in which the first refers to the second.
func childrenFirst(pairs int) []string {
	return numbered(2*pairs, func(n string, i int) string {
		if i%2 == 0 {
			return n + "|" + strconv.Itoa(i+1)
		}
		return n + "|NULL"
	})
}

func TestRowsThatLoadAtSecondTryDoNotEndTheTransaction(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, `CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id))`)
	ledger, lines := openLedger(t, db.URL), childrenFirst(maxRejects+300)

	job := jobFor(t, ledger, append(lines, "-1|-2")...)
	job.AllOrNothing = true
	outcome, err := Deliver(t.Context(), job)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Row != int64(len(lines)) {
		t.Fatalf("all or nothing gave %+v, %v", outcome, err)
	}
	wantRows(t, db, "SELECT COUNT(*) FROM t", "0")

	if outcome := deliver(t, jobFor(t, ledger, lines...)); !outcome.Done || outcome.Loaded != int64(len(lines)) {
		t.Errorf("outcome is %+v", outcome)
	}
}

func TestRetriedRowNeverOverwritesOneWhoseKeyOnlyCollatesEqual(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, `CREATE TABLE t (id varchar(9) PRIMARY KEY, boss varchar(9), FOREIGN KEY (boss) REFERENCES t (id))
		COLLATE utf8mb4_general_ci`)
	job := jobFor(t, openLedger(t, db.URL), "a|z", "b|z", "e|z", "A|NULL", "b |NULL", "É|NULL", "z|NULL")
	job.Plan.Load.Statement, job.Plan.Load.Keys = dialect.Upsert, []int{0}
	wantRejects(t, deliver(t, job), 0, 1, 2)
	wantRows(t, db, "SELECT id FROM t WHERE boss IS NOT NULL")
}

func TestDeferredConstraintRejectsOnlyItsRow(t *testing.T) {
	const deferred = " DEFERRABLE INITIALLY DEFERRED"
	for db, unique := range map[*dbtest.Database]string{dbtest.Postgres(t): deferred, dbtest.SQLite(t): ""} {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, boss integer REFERENCES t (id)"+deferred+", n integer UNIQUE"+unique+")")
		wantRejects(t, deliver(t, jobFor(t, openLedger(t, db.URL), "1|4|1", "2|99|2", "3|NULL|3", "4|NULL|4", "5|NULL|3")), 1, 4)
		wantRows(t, db, "SELECT id FROM t ORDER BY id", "1", "3", "4")
	}
}
