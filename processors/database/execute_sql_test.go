package database

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

func newExecute(t *testing.T, url string, properties settings) *flowtest.Runner {
	service := serviceAt(url)
	service.Properties["max_connections"] = "1"
	return flowtest.New(t, executeSQLSpec, withDatabase(properties), service)
}

func TestExecuteCutsAResultIntoParts(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 6)
		for _, c := range []struct{ below, most, batch, codec, rows, indexes, counts string }{
			{"9", "0", "0", "none", "6", "", ""},
			{"9", "3", "0", "SNAPPY", "3,3", "0,1", "2,2"},
			{"9", "4", "1", "deflate", "4,2", "0,1", ","},
			{"0", "4", "0", "none", "0", "0", "1"},
		} {
			sql := "SELECT id FROM numbers WHERE id < " + c.below + " ORDER BY id"
			r := newExecute(t, db.URL, settings{
				"SQL select query": sql, "max_rows_per_flow_file": c.most, "output_batch_size": c.batch, "compression_format": c.codec,
			})
			r.Run()
			parts := r.Output("success")
			expect(t, "rows", fmt.Sprint(rowsIn(t, parts...)), fmt.Sprint(db.Rows(t, sql)))
			expect(t, "record.count", attributeOfEach(parts, "record.count"), c.rows)
			expect(t, "fragment.index", attributeOfEach(parts, "fragment.index"), c.indexes)
			expect(t, "fragment.count", attributeOfEach(parts, "fragment.count"), c.counts)
		}
	})
}

func TestExecuteBindsParameters(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int, name varchar(20), day date, nothing_ int)")
		r := newExecute(t, db.URL, settings{"sql.args.1.type": "4", "sql.args.1.value": "${id}"})
		r.Enqueue([]byte("INSERT INTO t VALUES (?, ?, ?, ?)"), settings{
			"id": "1", "sql.args.2.type": "12", "sql.args.2.value": "o'k?", "sql.args.4.type": "integer",
			"sql.args.3.type": "91", "sql.args.3.value": "29/02/2024", "sql.args.3.format": "dd/MM/yyyy",
		})
		r.Enqueue([]byte("SELECT name, day FROM t WHERE id = ? AND nothing_ IS NULL"), settings{"id": "7", "sql.args.1.value": "1"})
		r.Run()
		expect(t, "failures", attributeOfEach(r.Output("failure"), "executesql.error.message"), "")
		expect(t, "counts", attributeOfEach(r.Output("success"), "executesql.row.count"), "0,1")
		expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"o'k?|2024-02-29"})
	})
}

func TestExecuteFailsWithNoPartialOutput(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 100)
		late := map[string]string{
			"postgres": "SELECT 1 / (90 - id) FROM numbers",
			"mysql":    "SELECT id + 9223372036854775717 FROM numbers",
			"sqlite":   "SELECT abs(-9223372036854775718 - id) FROM numbers",
		}[db.Engine]
		r := newExecute(t, db.URL, settings{"max_rows_per_flowfile": "10", "sql_post_query": "${after}"})
		r.Enqueue([]byte(late), settings{"case": "late", "generatetablefetch.tableName": "numbers", "generatetablefetch.range": "id < 101"})
		r.Enqueue([]byte("SELEC 1"), settings{"case": "syntax"})
		r.Enqueue([]byte("SELECT id FROM numbers"), settings{"case": "after", "after": "SELECT nonsense"})
		r.Enqueue([]byte("SELECT ?"), settings{"case": "argument", "sql.args.1.value": "1"})
		r.Enqueue(nil, settings{"case": "empty"})
		r.Enqueue(append([]byte("SELECT 1"), bytes.Repeat([]byte(" "), maxStatementBytes)...), settings{"case": "large"})
		r.Enqueue([]byte("SELECT 7"), nil)
		r.Run()
		expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"7"})
		expect(t, "failures", attributeOfEach(r.Output("failure"), "case"), "late,syntax,after,argument,empty,large")
		if reasons := attributeOfEach(r.Output("failure"), "executesql.error.message"); !strings.HasPrefix(reasons, "read numbers (id < 101): ") {
			t.Errorf("reasons: %s", reasons)
		}

		r = newExecute(t, db.URL, settings{"max_rows_per_flowfile": "10", "sql_query": late})
		expectError(t, r.TryRun(), "query: ")
		expect(t, "output of the source", len(r.Output("success")), 0)
	})
}

func TestExecuteNeverTakesACutForTheEnd(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 2000)
		const sql = "SELECT id, repeat('x', 100) FROM numbers ORDER BY id"
		proxy := db.Proxy(t)
		for i, after := range []int64{20_000, 100_003, 200_000} {
			proxy.CutAfter(after)
			r := newExecute(t, proxy.URL, settings{"max_rows_per_flowfile": "50"})
			r.Enqueue([]byte(sql), nil)
			r.Run()
			expect(t, "cuts", proxy.Counts().Cuts, i+1)
			expect(t, "rows", rowsIn(t, r.Output("success")...), db.Rows(t, sql))
		}
	})
}

func TestExecuteKeepsSessionChangesToItself(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE log (n int)")
		r := newExecute(t, db.URL, settings{
			"sql_pre_query":  "CREATE TEMPORARY TABLE scratch (s char(3)); INSERT INTO scratch VALUES ('a;b')",
			"sql_post_query": "INSERT INTO log SELECT count(*) FROM scratch",
		})
		r.Enqueue([]byte("SELECT s FROM scratch"), nil)
		r.Enqueue([]byte("SELECT s FROM scratch"), nil)
		r.Run()
		expect(t, "failures", attributeOfEach(r.Output("failure"), "executesql.error.message"), "")
		expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"a;b", "a;b"})
		expect(t, "log", db.Rows(t, "SELECT n FROM log"), []string{"1", "1"})
	})
}

func TestAPreQueryCannotChangeValues(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		c := map[string]struct{ before, sql, want string }{
			"postgres": {
				"SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -5",
				"SELECT seen, ARRAY[0.30000000000000004::float8] FROM t", "{0.30000000000000004}",
			},
			"mysql": {"SET time_zone = '+09:00'; SET NAMES latin1", "SELECT seen, 'é😀' FROM t", "é😀"},
		}[db.Engine]
		instant := map[string]string{"postgres": "timestamptz", "mysql": "timestamp"}[db.Engine]
		db.Exec(t, "CREATE TABLE t (seen "+instant+"); INSERT INTO t VALUES ('2024-01-01 00:00:00')")
		r := newExecute(t, db.URL, settings{"sql_pre_query": c.before, "sql_query": c.sql})
		r.Run()
		expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"2024-01-01 00:00:00+00:00|" + c.want})
	})
}

func TestExecuteGivesUpAfterMaxWaitTime(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		endless := map[string]string{
			"postgres": "SELECT pg_sleep(600)",
			"mysql":    "SELECT sleep(600)",
			"sqlite":   "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
		}[db.Engine]
		expectError(t, newExecute(t, db.URL, settings{"sql_query": endless, "max_wait_time": "30ms"}).TryRun(), "3 attempts", "max_wait_time")
	})
}

func TestExecuteReadsSQLiteWhileItsWriterIsTaken(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 1)
	database, err := open.Database(db.URL, dialect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	writer, err := database.Writer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Release()
	r := newExecute(t, db.URL, settings{"sql_query": "/* all */ SELECT id FROM numbers", "sql_pre_query": "PRAGMA cache_size = 10"})
	r.Run()
	expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"1"})
}

func TestExecuteNeverDropsPartOfWhatItIsAsked(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		r := newExecute(t, db.URL, settings{})
		r.Enqueue([]byte("SELECT 1; SELECT 2"), nil)
		r.Enqueue([]byte("SELECT 3;\n"), nil)
		refused := 1
		if db.Engine == "mysql" {
			db.Exec(t, "CREATE PROCEDURE two() BEGIN SELECT 1; SELECT 2; END")
			r.Enqueue([]byte("CALL two()"), nil)
			refused++
		}
		r.Run()
		expectRouted(t, r, "failure", refused)
		expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"3"})
	})
}

func TestExecuteKeepsColumnsOfOneName(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		r := newExecute(t, db.URL, settings{"sql_query": "SELECT 1 AS a, 2 AS a"})
		r.Run()
		result := expectRouted(t, r, "success", 1)[0]
		expect(t, "rows", rowsIn(t, result), []string{"1|2"})

		db.Exec(t, "CREATE TABLE t (a integer)")
		put := newPut(t, db.URL, nil)
		put.Enqueue(result.Content, nil)
		expectStop(t, put.TryRun(), "load t")
	})
}
