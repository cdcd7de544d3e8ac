package verify

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// inPages does not wait for the servers' estimates.
func inPages(_ *Checker, p *plan.Plan) {
	for _, table := range p.Tables {
		table.Source.Rows, table.Key, table.Split = 1000, table.Identity, len(table.Identity) == 0
	}
}

func TestRandomDamageIsCountedExactly(t *testing.T) {
	const tables = "CREATE TABLE keyed (k VARCHAR(9) NOT NULL PRIMARY KEY, v INT); CREATE TABLE bare (v INT);"
	fill := func(rows []string) string {
		return tables + "INSERT INTO keyed VALUES " + strings.Join(rows, ",") + "; INSERT INTO bare SELECT v FROM keyed"
	}
	for seed, engine := range dbtest.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var source, target []string
			var keyed, bare Result
			surplus := map[int]int64{}
			for i := range 400 {
				// The engines sort these keys in three ways.
				key, from := fmt.Sprint([]string{"a", "B", "_", "é"}[i%4], i), random.IntN(50)
				to, inSource, inTarget := from, true, true
				switch random.IntN(8) {
				case 0:
					inTarget = false
					keyed.Missing++
				case 1:
					inSource = false
					keyed.Extra++
				case 2:
					to++
					keyed.Different++
				}
				if inSource {
					source = append(source, fmt.Sprintf("('%s',%d)", key, from))
					surplus[from]++
				}
				if inTarget {
					target = append(target, fmt.Sprintf("('%s',%d)", key, to))
					surplus[to]--
				}
			}
			for _, n := range surplus {
				bare.Missing, bare.Extra = bare.Missing+max(n, 0), bare.Extra+max(-n, 0)
			}
			r := newRig(t, dbtest.Engines[(seed+1)%len(dbtest.Engines)].Fresh(t), engine.Fresh(t), fill(source), fill(target))
			r.limits, r.adjust = tinyLimits, inPages
			got := r.compare()
			expect(t, got["keyed"], keyed.String())
			expect(t, got["bare"], bare.String())
			if k := got["keyed"]; len(k.Examples) != DefaultExamples || k.SourceRows != int64(len(source)) || k.TargetRows != int64(len(target)) {
				t.Errorf("got %+v", k)
			}
			r.repair()
			for _, query := range []string{"SELECT * FROM keyed", "SELECT * FROM bare"} {
				if !slices.Equal(slices.Sorted(slices.Values(r.source.Rows(t, query))), slices.Sorted(slices.Values(r.target.Rows(t, query)))) {
					t.Errorf("%s differs after the repair", query)
				}
			}
		})
	}
}

const series = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < %d) "

func TestAKeylessTableThatDiffersThroughoutIsWrittenAgain(t *testing.T) {
	const table = "CREATE TABLE bare (v INT); " + series + "INSERT INTO bare SELECT n * %d FROM s"
	r := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), fmt.Sprintf(table, 3000, 1), fmt.Sprintf(table, 3000, 2))
	expect(t, r.repair()["bare"], "same after repairing 3,000")
	expectRows(t, r.target, "SELECT count(DISTINCT v), count(*), max(v) FROM bare", "3000|3000|3000")
}

// faultyConn fails the queries that fault picks, after a few of their rows.
type faultyConn struct {
	dialect.Conn
	fault func(sql string) error
}

func (c faultyConn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	rows, err := c.Conn.Query(ctx, sql, args...)
	if fault := c.fault(sql); err == nil && fault != nil {
		return &faultyRows{rows, fault, 1}, nil
	}
	return rows, err
}

type faultyRows struct {
	dialect.Rows
	fault error
	good  int
}

func (r *faultyRows) Read() (record.Row, error) {
	if r.good--; r.good < 0 {
		return nil, r.fault
	}
	return r.Rows.Read()
}

func TestRowsThatAreReadAgainCountOnce(t *testing.T) {
	const table = "CREATE TABLE t (id INTEGER PRIMARY KEY); " + series + "INSERT INTO t SELECT n FROM s"
	for name, fault := range map[string]struct {
		query string
		cause dialect.Cause
		// nth counts such queries, of which one pass makes five or six.
		nth int64
	}{
		"a page is cut":                  {"levada verify", dialect.Transient, 2},
		"a page is cut in the next pass": {"levada verify", dialect.Transient, 7},
		"paging fails":                   {"levada boundary", dialect.BadStatement, 4},
		"paging fails in the next pass":  {"levada boundary", dialect.BadStatement, 10},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), fmt.Sprintf(table, 200), fmt.Sprintf(table, 30))
			var queries, told atomic.Int64
			r.limits = tinyLimits
			r.adjust = func(c *Checker, p *plan.Plan) {
				inPages(c, p)
				c.Progress = func(_ *plan.Table, rows int64) { told.Add(rows) }
				c.Read = func(ctx context.Context) (dialect.Conn, error) {
					conn, err := c.Source.Reader(ctx)
					return faultyConn{conn, func(sql string) error {
						if strings.Contains(sql, fault.query) && queries.Add(1) == fault.nth {
							return dialect.Errorf(fault.cause, "injected")
						}
						return nil
					}}, err
				}
			}
			got := r.compare()["t"]
			expect(t, got, "170 missing")
			if got.SourceRows != 200 || told.Load() != 200 || queries.Load() < fault.nth {
				t.Errorf("%d rows, progress of %d, %d queries", got.SourceRows, told.Load(), queries.Load())
			}
		})
	}
}

// blindConn's pages skip one row, as ranges of a damaged index may.
type blindConn struct{ dialect.Conn }

func (c blindConn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	if strings.HasPrefix(sql, tag) && strings.Contains(sql, "WHERE") {
		sql += " AND id <> 100"
	}
	return c.Conn.Query(ctx, sql, args...)
}

func TestARowThatPagesSkipIsStillCompared(t *testing.T) {
	const table = "CREATE TABLE t (id INTEGER PRIMARY KEY); " + series + "INSERT INTO t SELECT n FROM s WHERE n <> %d"
	r := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), fmt.Sprintf(table, 200, 0), fmt.Sprintf(table, 200, 100))
	r.limits = tinyLimits
	r.adjust = func(c *Checker, p *plan.Plan) {
		inPages(c, p)
		c.Read = func(ctx context.Context) (dialect.Conn, error) {
			conn, err := c.Source.Reader(ctx)
			return blindConn{conn}, err
		}
	}
	expect(t, r.compare()["t"], "1 missing", "missing id=100")
}

func TestATableThatChangesMeanwhileIsNotCalledTheSame(t *testing.T) {
	const table = "CREATE TABLE t (id int PRIMARY KEY);"
	r := newRig(t, dbtest.Postgres(t), dbtest.SQLite(t), table+"INSERT INTO t VALUES (1)", table)
	r.adjust = func(c *Checker, _ *plan.Plan) {
		c.Progress = func(*plan.Table, int64) { _ = r.source.Run("DELETE FROM t") }
	}
	expect(t, r.compare()["t"], changedMeanwhile)
}
