package sqlite_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestValuesAreReadAsStored(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, `CREATE TABLE t (d DATE, ts TIMESTAMP, i INT, r REAL);
		INSERT INTO t VALUES ('2020-01-02', '2020-01-02T03:04:05.10+05:45', 'seven', x''), (20200102, 1.5, '', 2)`)
	rows, err := reader(t, open(t, file.URL, dialect.Options{})).Query(t.Context(), "SELECT *, 1 + 1 FROM t")
	must(t, err)
	var fields []string
	for _, field := range rows.Schema().Fields {
		fields = append(fields, fmt.Sprintf("%s %v %v", field.Name, field.Kind, field.Also))
	}
	wantRows(t, fields, "d text [integer float64 bytes]", "ts text [integer float64 bytes]",
		"i integer [float64 text bytes]", "r float64 [integer text bytes]", "1 + 1 text [integer float64 bytes]")
	wantRows(t, drain(t, rows),
		"text:2020-01-02|text:2020-01-02T03:04:05.10+05:45|text:seven|bytes:|integer:2",
		"integer:20200102|float64:1.5|text:|float64:2|integer:2")
}

func TestStatementsThatSQLiteWouldMisread(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, `CREATE TABLE t (name); INSERT INTO t VALUES ('a'); CREATE VIEW old AS SELECT "text" AS v`)
	conn := reader(t, open(t, file.URL, dialect.Options{}))
	for sql, mention := range map[string]string{
		`SELECT "absent" FROM t`:   "no such column",
		"SELECT 1; DELETE FROM t":  "more than one",
		"SELECT 1\x00 WHERE false": "NUL",
		"SELECT ?":                 "takes 1 parameters",
		" -- nothing":              "empty",
	} {
		_, err := conn.Query(t.Context(), sql)
		wantError(t, err, dialect.BadStatement, mention)
	}
	wantRows(t, query(t, conn, `SELECT "v", "name" FROM old, t;; -- end`), "text:text|text:a")
}

func TestDescribeKeysAndStrictTypes(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, `CREATE TABLE alias (id INTEGER PRIMARY KEY, n INT);
		CREATE TABLE bare (id INTEGER PRIMARY KEY, r REAL, a ANY, g INT AS (id + 1)) STRICT, WITHOUT ROWID`)
	conn := reader(t, open(t, file.URL, dialect.Options{}))
	var got []string
	for _, name := range []string{"alias", "bare"} {
		table, err := conn.Describe(t.Context(), schema.TableName{Name: name})
		must(t, err)
		for _, c := range table.Columns {
			got = append(got, fmt.Sprint(c.Name, " ", c.Type.Kind, c.NotNull, c.HasDefault, c.Generated))
		}
	}
	wantRows(t, got, "id integer true true false", "n null false false false",
		"id integer true false false", "r float64 false false false", "a null false false false", "g integer false false true")
}

func TestTemporaryTableEndsWithItsLease(t *testing.T) {
	db := open(t, dbtest.SQLite(t).URL, dialect.Options{MaxConnections: 1})
	for range 2 {
		conn := reader(t, db)
		exec(t, conn, "CREATE TEMP TABLE scratch (v)")
		conn.Release()
	}
}

func TestRowPathDoesNotAllocate(t *testing.T) {
	db := open(t, dbtest.SQLite(t).URL, dialect.Options{})
	conn := begin(t, db)
	exec(t, conn, "CREATE TABLE t (i INT, d NUMERIC, s TEXT, at DATETIME)")
	const count = 2000
	row := record.Row{value.Int(1), decimal("12.50"), value.Text("text"), {Kind: record.Timestamp}}
	allocations := testing.AllocsPerRun(1, func() {
		given := source(slices.Repeat([]record.Row{row}, count))
		must(t, load(t, conn, "t", dialect.Insert, &given))
		rows, err := conn.Query(t.Context(), "SELECT * FROM t")
		for err == nil {
			_, err = rows.Read()
		}
	})
	if allocations > count/2 {
		t.Errorf("%v allocations for %d rows", allocations, count)
	}
}
