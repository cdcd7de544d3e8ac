package paging

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var rounds = flag.Int("rounds", 3, "random tables for each key type")

// keyType is a column type and literals for it, parted by "|".
type keyType struct{ sql, values string }

const (
	integers = "-9223372036854775807|-1|0|5|6|7|9007199254740993|9223372036854775807"
	texts    = `''|' '|'a'|'a '|'A'|'ant'|'ANT'|'éel'|'eel'|'o''k'|'_x'|'9z'|'007'|'7'|'NULL'|'a?b'|'text:"x"'|'😀'|'--'`
	dates    = "'1000-01-01'|'1969-12-31'|'2024-02-29'|'9999-12-31'"
	moments  = "'1971-01-01 00:00:00'|'2024-03-31 01:30:00.000001'|'2024-03-31 01:30:00.000002'|'2037-12-31 23:59:59.999999'"
	floats   = "-1e30|-0.1|0|0.1|0.3|0.30000000000000004|1.1|16777217|1e30"
	decimals = "-0.01|0|0.10|12345678901234567890.01|12345678901234567890.02"
	uuids    = "'00000000-0000-4000-8000-000000000001'|'ffffffff-0000-1000-8000-000000000000'|'0a000000-ffff-1fff-bfff-00000000000f'"
	blobs    = "x''|x'00'|x'0000'|x'27'|x'5c'|x'61'|x'ff'|x'c328'"
	anything = integers + "|" + texts + "|" + floats + "|" + blobs + "|char(97, 0, 98)"
)

var keyTypes = map[string][]keyType{
	"postgres": {
		{"bigint", integers}, {"text", texts + `|'a\b'`}, {`text COLLATE "und-x-icu"`, texts}, {"char(12)", texts},
		{"date", dates + "|'infinity'|'-infinity'|'0044-03-15 BC'"}, {"timestamp", moments + "|'infinity'"}, {"timestamptz", moments},
		{"real", floats + "|'NaN'|'Infinity'|'-0'"}, {"float8", floats + "|'NaN'|'-Infinity'"}, {"numeric", decimals + "|'NaN'|0.1"},
		{"uuid", uuids}, {"bytea", `'\x'|'\x00'|'\x27'|'\x5c'|'\xff'`}, {"boolean", "true|false"},
		{"time", "'00:00'|'12:00:00.5'|'24:00'"}, {"interval", "'1 day'|'24 hours'|'-1 month'|'1 second'"},
		{"inet", "'10.0.0.9'|'10.0.0.10'|'::1'"}, {"mood", "'sad'|'ok'|'happy'"},
		{"text COLLATE caseless", texts}, {"int[]", "'{}'|'{NULL}'|'{1}'|'{1,2}'|'{10}'"}, {"money", "-1|0|0.01|1000"},
		{"timetz", "'12:00+00'|'13:00+01'|'00:00-12'"}, {"varbit", "B''|B'0'|B'01'|B'1'"},
	},
	"mysql": {
		{"BIGINT", integers}, {"BIGINT UNSIGNED", "0|1|9223372036854775808|18446744073709551614|18446744073709551615"},
		{"VARCHAR(12) COLLATE utf8mb4_general_ci", texts + `|'a\\b'`}, {"VARCHAR(12) COLLATE utf8mb4_bin", texts},
		{"CHAR(5) CHARACTER SET latin1", "''|'a'|'A'|'é'|'z'|'ö'"}, {"DATE", dates + "|'0000-00-00'|'2020-00-15'"},
		{"DATETIME(6)", moments + "|'0000-00-00 00:00:00'"}, {"TIMESTAMP(6)", moments}, {"FLOAT", floats}, {"DOUBLE", floats},
		{"DECIMAL(22,2)", decimals}, {"VARBINARY(4)", blobs}, {"TIME(6)", "'-838:59:59'|'00:00:00'|'12:00:00.5'|'100:00:00'"},
		{"ENUM('sad','ok','happy')", "'sad'|'ok'|'happy'"}, {"BIT(9)", "0|1|256|511"}, {"YEAR", "0|1901|2024"},
		{"UUID", uuids}, {"INET6", "'::1'|'::a'|'::10'|'ff::'"}, {"BINARY(2)", blobs},
		{"FLOAT(7,2)", "-0.1|0|0.1|1.11|99999.99"}, {"DOUBLE(9,2)", "-0.1|0|0.1|0.3|1.11"}, {"BOOLEAN", "0|1|2|-1"},
		{"VARCHAR(12) COLLATE utf8mb4_general_nopad_ci", texts + `|'a\t'`}, {"CHAR(12)", texts + `|'a\t'`}, {"VARCHAR(12) COLLATE utf8mb4_unicode_ci", texts + `|'ß'|'ss'|'a\t'|'a\0'`},
		{"VARCHAR(12) CHARACTER SET utf16", texts},
	},
	"sqlite": {
		{"INTEGER", integers}, {"TEXT", texts}, {"TEXT COLLATE NOCASE", texts}, {"TEXT COLLATE RTRIM", texts},
		{"REAL", floats + "|9e999"}, {"BLOB", blobs}, {"DATETIME", moments + "|" + dates},
		{"", anything}, {"INTEGER", anything}, {"DECIMAL(9,2)", anything}, {"BOOLEAN", anything}, {"DATE", anything}, {"TEXT", anything},
	},
}

type source struct {
	*dbtest.Database
	syntax dialect.Syntax
	conn   dialect.Conn
}

func connect(t *testing.T, db *dbtest.Database) source {
	database, err := open.Database(db.URL, dialect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = database.Close() })
	conn, err := database.Reader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Release)
	return source{db, database, conn}
}

// plan pages a table by all of its columns but the first, which it selects.
func (s source) plan(t *testing.T, name string, size int64) *Plan {
	t.Helper()
	table, err := s.conn.Describe(t.Context(), schema.TableName{Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return &Plan{Syntax: s.syntax, Table: table.Name, Columns: table.Columns[:1], Key: table.Columns[1:], Size: size}
}

func (s source) column(t *testing.T, sql string) (values []string) {
	t.Helper()
	rows, err := s.conn.Query(t.Context(), sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	defer rows.Close()
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return values
		}
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, string(value.AppendText(nil, row[0])))
	}
}

// walk returns a firing's pages, taking the cursor through JSON at each step.
func (s source) walk(t *testing.T, plan *Plan, cursor Cursor) (pages []Page) {
	t.Helper()
	for len(pages) < 1000 {
		saved, err := json.Marshal(cursor)
		if cursor = (Cursor{}); err != nil || json.Unmarshal(saved, &cursor) != nil {
			t.Fatalf("the cursor %s does not survive JSON: %v", saved, err)
		}
		page, err := plan.Next(t.Context(), s.conn, &cursor)
		if errors.Is(err, io.EOF) {
			return pages
		}
		if err != nil {
			t.Fatalf("at %s: %v", saved, err)
		}
		pages = append(pages, page)
	}
	t.Fatal("the pages never end")
	return nil
}

// fire returns the rows of one firing, sorted, and the next mark.
func (s source) fire(t *testing.T, plan *Plan, mark Mark, lookBack *LookBack) ([]string, Mark) {
	t.Helper()
	cursor, mark, err := plan.Start(t.Context(), s.conn, mark, lookBack)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, page := range s.walk(t, plan, cursor) {
		rows := s.column(t, page.SQL)
		if len(rows) == 0 || strings.Contains(page.SQL, "ORDER BY") || strings.Contains(page.SQL, "OFFSET") {
			t.Errorf("%d rows from %s", len(rows), page.SQL)
		}
		all = append(all, rows...)
	}
	slices.Sort(all)
	return all, mark
}

func (s source) want(t *testing.T, got []string, sql string) {
	t.Helper()
	want := s.column(t, sql)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}

var onlyMariaDB = regexp.MustCompile(`UUID|INET6|_nopad_`)

func keyTypesOf(db *dbtest.Database) []keyType {
	return slices.DeleteFunc(slices.Clone(keyTypes[db.Engine]), func(k keyType) bool { return db.IsMySQL() && onlyMariaDB.MatchString(k.sql) })
}

// randomTable makes a table of a serial number and one to three key columns,
// the first of the given type.
func randomTable(t *testing.T, s source, random *rand.Rand, name string, first keyType) {
	types := keyTypesOf(s.Database)
	columns, pools := []string{"n int"}, [][]string{}
	for i, kind := 0, first; i == 0 || i < 3 && random.IntN(2) == 0; i, kind = i+1, types[random.IntN(len(types))] {
		pool, nullity := strings.Split(kind.values, "|"), " NOT NULL"
		if random.IntN(3) > 0 {
			pool, nullity = append(pool, "NULL", "NULL"), " NULL"
		}
		columns, pools = append(columns, s.syntax.Quote(fmt.Sprintf(`k%d."?`, i))+" "+kind.sql+nullity), append(pools, pool)
	}
	var rows []string
	for n := range 1 + random.IntN(40) {
		row := []string{fmt.Sprint(n)}
		for _, pool := range pools {
			row = append(row, pool[random.IntN(len(pool))])
		}
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	sql := fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s", name, strings.Join(columns, ", "), strings.Join(rows, ", "))
	if random.IntN(2) == 0 {
		sql += fmt.Sprintf("; CREATE INDEX %s_key ON %[1]s (%s)", name, s.syntax.Quote(`k0."?`))
	}
	if s.Engine == "mysql" {
		sql = "SET sql_mode = ''; " + sql
	}
	t.Log(sql)
	s.Exec(t, sql)
}

func TestPagesCoverEveryRowOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		s, types := connect(t, db), keyTypesOf(db)
		if db.Engine == "postgres" {
			db.Exec(t, `CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
				CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false)`)
		}
		for seed := range *rounds * len(types) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				random, name := rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("t", seed)
				randomTable(t, s, random, name, types[seed%len(types)])
				plan := s.plan(t, name, 1+random.Int64N(6))
				all := "SELECT n FROM " + name
				got, _ := s.fire(t, plan, Mark{}, nil)
				s.want(t, got, all)

				// The mark's columns are the key's, or some of them, in any order.
				plan.Tracked = slices.Clone(plan.Key)
				if random.IntN(2) == 0 {
					random.Shuffle(len(plan.Key), func(i, j int) { plan.Tracked[i], plan.Tracked[j] = plan.Tracked[j], plan.Tracked[i] })
					plan.Tracked = plan.Tracked[:1+random.IntN(len(plan.Key))]
				}
				plan.Filter = "n < 3 OR n < 9 -- the early rows"
				got, mark := s.fire(t, plan, Mark{}, nil)
				s.want(t, got, all+" WHERE n < 9")

				// The server itself says which rows are beyond all the early ones.
				plan.Filter = ""
				got, mark = s.fire(t, plan, mark, nil)
				s.want(t, got, beyondEarlyRows(plan, name))
				if got, again := s.fire(t, plan, mark, nil); len(got) > 0 || !slices.Equal(again.Key, mark.Key) {
					t.Errorf("with nothing new: rows %v, mark %v after %v", got, again, mark)
				}
			})
		}
	})
}

func beyondEarlyRows(plan *Plan, table string) string {
	columns := plan.quote(plan.Tracked)
	return fmt.Sprintf(`WITH ranked AS (SELECT n, dense_rank() OVER (ORDER BY %s) AS r FROM %s WHERE NOT (%s IS NULL))
		SELECT n FROM ranked WHERE r > (SELECT coalesce(max(r), 0) FROM ranked WHERE n < 9)`,
		strings.Join(columns, ", "), table, strings.Join(columns, " IS NULL OR "))
}

func TestPagesFollowTheRowsAndAreOpenEnded(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE spread (n int, id bigint); INSERT INTO spread VALUES
			(1, -9223372036854775807), (2, 5), (3, 6), (4, 7), (5, 9223372036854775806), (6, NULL)`)
		s := connect(t, db)
		var ranges, rows []string
		pages := s.walk(t, s.plan(t, "spread", 2), Cursor{})
		db.Exec(t, "INSERT INTO spread VALUES (7, -9223372036854775807 - 1), (8, 9223372036854775807)")
		for _, page := range pages {
			ranges, rows = append(ranges, page.Range), append(rows, s.column(t, page.SQL)...)
		}
		want := []string{"id < 6", "6 <= id < 9223372036854775806", "id >= 9223372036854775806", "id is NULL"}
		if diff := cmp.Diff(want, ranges); diff != "" {
			t.Error(diff)
		}
		slices.Sort(rows)
		s.want(t, rows, "SELECT n FROM spread")
	})
}

func TestRowsWithNullInOneColumnArePagedByTheOthers(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE t (n int, a int, b int);
			INSERT INTO t VALUES (1, NULL, 1), (2, NULL, 2), (3, 1, NULL), (4, 2, NULL), (5, NULL, NULL)`)
		s := connect(t, db)
		var ranges []string
		for _, page := range s.walk(t, s.plan(t, "t", 1), Cursor{}) {
			ranges = append(ranges, page.Range)
		}
		want := []string{"b is NULL, a < 2", "b is NULL, a >= 2", "a is NULL, b < 2", "a is NULL, b >= 2", "a is NULL, b is NULL"}
		if diff := cmp.Diff(want, ranges); diff != "" {
			t.Error(diff)
		}
	})
}

func TestPagesUseTheIndex(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		var rows []string
		for n := range 5000 {
			rows = append(rows, fmt.Sprintf("(%d, %d, 'k%04d')", n, n/130, n))
		}
		analyze := map[string]string{"postgres": "ANALYZE t", "mysql": "ANALYZE TABLE t", "sqlite": "ANALYZE"}[db.Engine]
		db.Exec(t, "CREATE TABLE t (n int, a int, b varchar(9)); CREATE INDEX by_key ON t (a, b); INSERT INTO t VALUES "+
			strings.Join(rows, ",")+"; "+analyze)
		s := connect(t, db)
		plan := s.plan(t, "t", 50)
		plan.Tracked = plan.Key
		cursor, _, err := plan.Start(t.Context(), s.conn, Mark{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		pages := s.walk(t, plan, cursor)
		if len(pages) != 100 {
			t.Fatalf("%d pages", len(pages))
		}
		explain, indexed := "EXPLAIN ", map[string]string{"postgres": "Index Cond", "mysql": "|range|", "sqlite": "SEARCH"}[db.Engine]
		if db.Engine == "sqlite" {
			explain += "QUERY PLAN "
		} else if db.IsMySQL() {
			explain += "FORMAT=TRADITIONAL "
		}
		for _, i := range []int{0, 1, 2, 50, 99} {
			if how := strings.Join(db.Rows(t, explain+pages[i].SQL), "\n"); !strings.Contains(how, indexed) {
				t.Errorf("%s\n%s", pages[i].SQL, how)
			}
		}
	})
}

func TestAnOversizedKeyIsRefused(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (n int, body blob); INSERT INTO t VALUES (1, zeroblob(70000))")
	s := connect(t, db)
	_, err := s.plan(t, "t", 1).Next(t.Context(), s.conn, &Cursor{})
	if dialect.CauseOf(err) != dialect.BadStatement || !strings.Contains(err.Error(), "column body") {
		t.Errorf("got %v", err)
	}
}
