package database

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
)

func TestPutStatements(t *testing.T) {
	cases := []struct {
		statement string
		rejects   int
		want      []string
	}{
		{"INSERT", 3, []string{"1|old", "2|old", "3|first"}},
		{"UPSERT", 0, []string{"1|old", "2|last", "3|last"}},
		{"INSERT_IGNORE", 0, []string{"1|old", "2|old", "3|first"}},
		{"UPDATE", 0, []string{"1|old", "2|last"}},
		{"DELETE", 0, []string{"1|old"}},
	}
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, v varchar(9))")
		r := newPut(t, db.URL, settings{"Statement Type": "Use statement.type Attribute"})
		input := avroOf(t, "v|id", "first|2", "first|3", "last|2", "last|3")
		for _, c := range cases {
			db.Exec(t, "DELETE FROM t; INSERT INTO t VALUES (1, 'old'), (2, 'old')")
			r.Enqueue(input, settings{"statement.type": c.statement})
			r.Run()
			expectRouted(t, r, "success", 1)
			expectRouted(t, r, "failure", c.rejects)
			expectStored(t, db, "SELECT id, v FROM t ORDER BY id", c.want...)
		}
		r.Enqueue(input, settings{"statement.type": "SQL"})
		r.Run()
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], "statement.type", `"SQL"`, "upsert")
	})
}

func TestPutWithoutPrimaryKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (k integer, v varchar(9)); INSERT INTO t VALUES (1, 'a'), (1, 'b'), (NULL, 'c'), (2, 'd')")
		put := func(overrides settings, header string, lines ...string) error {
			r := newPut(t, db.URL, overrides)
			r.Enqueue(avroOf(t, header, lines...), nil)
			return r.TryRun()
		}
		for _, statement := range []string{"upsert", "insert_ignore", "update"} {
			expectStop(t, put(settings{"statement_type": statement}, "k|v", "1|x"), statement, "update_keys")
		}
		for _, err := range []error{
			put(settings{"statement_type": "update", "update_keys": "K"}, "k|v", "NULL|x"),
			put(settings{"statement_type": "delete"}, "k|v", "1|a"),
			put(settings{"statement_type": "delete", "delete_keys": "k"}, "k|v|other", "2|no|no"),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		expectStored(t, db, "SELECT k, v FROM t ORDER BY v", "1|b", "NULL|x")
	})
}

func TestPutMatchesFieldsToColumns(t *testing.T) {
	cases := []struct {
		name, columns, fields string
		overrides             settings
		// want is the stored row when the fields hold 1, 2 and so on, or else
		// a part of the error.
		want, refusal string
	}{
		{name: "exact wins", columns: `"A" int, a int`, fields: "a|A", want: "2|1"},
		{name: "case before underscores", columns: "a_b int, ab int", fields: "AB", want: "NULL|1"},
		{name: "underscores", columns: "order_id int", fields: "OrderID", want: "1"},
		{name: "spaces", columns: "customer_name int", fields: "Customer Name", want: "1"},
		{name: "underscores before spaces", columns: `"a b" int, a_b int`, fields: "AB", want: "NULL|1"},
		{name: "spaces in NiFi", columns: "a_b int", fields: "a b", overrides: settings{strategyProperty: ignoreUnderscores}, refusal: `field "a b"`},
		{name: "spaces in an ignored field", columns: "a int, b_c int", fields: "a|b c", overrides: settings{"unmatched_field_behavior": "ignore"}, want: "1|NULL"},
		{name: "two columns with spaces", columns: `"a b" int, a_b int`, fields: "a  b", refusal: `"a b" or "a_b"`},
		{name: "generated", columns: "a int, b int GENERATED ALWAYS AS (a + 5) STORED", fields: "a|b", want: "1|6"},
		{name: "default", columns: "a int, b int NOT NULL DEFAULT 7", fields: "a", want: "1|7"},
		{name: "ignored field", columns: "a int", fields: "b|a", overrides: settings{"unmatched_field_behavior": "Ignore Unmatched Fields"}, want: "2"},
		{name: "extra field", columns: "a int, color int", fields: "a|colour", refusal: `did you mean "color"`},
		{name: "field that loses to an exact one", columns: "ab int", fields: "a_b|ab", refusal: `field "a_b" has no column`},
		{name: "no translation", columns: "a int", fields: "A", overrides: settings{"translate_field_names": "false"}, refusal: `field "A"`},
		{name: "named", columns: "a int, b int, c int", fields: "b|c", overrides: settings{"column_names": `{"b": "a"}`}, want: "1|NULL|2"},
		{name: "swapped", columns: "a int, b int", fields: "a|b", overrides: settings{"column_names": `{"a": "b", "b": "a"}`}, want: "2|1"},
		{name: "named is exact", columns: "a int", fields: "x", overrides: settings{"column_names": `{"x": "A"}`}, refusal: `did you mean "a"`},
		{name: "unnamed is exact", columns: "a int", fields: "A", overrides: settings{"column_names": "{}"}, refusal: `field "A"`},
		{name: "named twice", columns: "a int", fields: "x|y", overrides: settings{"column_names": `{"x": "a", "y": "a"}`}, refusal: "both match"},
		{name: "no names", columns: "a int", fields: "A", overrides: settings{"column_names": "${none}"}, want: "1"},
		{name: "rule for no column", columns: "due int", fields: "due", overrides: settings{"rules": "dew:nan=null"}, refusal: `no column "dew"`},
		{name: "two columns", columns: `"Ab" int, "aB" int`, fields: "ab", refusal: `"Ab" or "aB"`},
		{name: "two fields", columns: "ab int", fields: "Ab|aB", refusal: "both match"},
		{name: "required column", columns: "a int, b int NOT NULL", fields: "a", refusal: "unmatched_column_behavior"},
		{name: "nothing", columns: "a int", fields: "b", overrides: settings{"unmatched_field_behavior": "ignore"}, refusal: "no field matches"},
		{name: "key without field", columns: "a int PRIMARY KEY, b int", fields: "b", overrides: settings{"statement_type": "delete"}, refusal: `key column "a"`},
		{name: "nothing to set", columns: "a int PRIMARY KEY", fields: "a", overrides: settings{"statement_type": "update"}, refusal: "nothing to set"},
		{name: "upsert without index", columns: "a int, b int", fields: "a|b", overrides: settings{"statement_type": "upsert", "update_keys": "a"}, refusal: "unique index"},
	}
	db := dbtest.Postgres(t)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+c.columns+")")
			r := newPut(t, db.URL, c.overrides)
			r.Enqueue(avroOf(t, c.fields, "1|2"[:1+2*strings.Count(c.fields, "|")]), nil)
			if c.refusal != "" {
				expectStop(t, r.TryRun(), "load t", c.refusal)
				return
			}
			r.Run()
			expectStored(t, db, "SELECT * FROM t", c.want)
		})
	}
}

func TestPutSetsBadRowsAside(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE parent (id integer PRIMARY KEY); INSERT INTO parent VALUES (1);
			CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL CHECK (n >= 0), p integer, FOREIGN KEY (p) REFERENCES parent (id))`)
		r := newPut(t, db.URL, nil)
		bad := []string{"002|NULL|1", "3|-1|1", "1|1|1", "5|1|2"}
		r.Enqueue(avroOf(t, "id|n|p", slices.Concat([]string{"1|0|1"}, bad, []string{"6|6|NULL"})...),
			settings{"record.count": "6", "generatetablefetch.range": "id 1..6"})
		r.Run()
		expectStored(t, db, "SELECT id, n FROM t ORDER BY id", "1|0", "6|6")
		if done := expectRouted(t, r, "success", 1)[0].Attributes; done[putLoadedAttribute] != "2" || done[putRejectedAttribute] != "4" {
			t.Errorf("success has %v", done)
		}
		rejects := expectRouted(t, r, "failure", len(bad))
		if got := rowsIn(t, rejects...); !slices.Equal(got, bad) {
			t.Errorf("rejects hold %q", got)
		}
		first := rejects[0].Attributes
		expectWords(t, first[putErrorAttribute], `load t (id 1..6): row 2 (id="002"): column n: NULL`)
		if first[putColumnAttribute] != "n" || first[putRowAttribute] != "2" || first[putKeyAttribute] != `id="002"` || first["record.count"] != "1" {
			t.Errorf("the first reject has %v", first)
		}

		db.Exec(t, "INSERT INTO parent VALUES (2)")
		for _, reject := range rejects[2:] {
			r.Enqueue(reject.Content, reject.Attributes)
		}
		r.Run()
		expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "5", "6")
		if done := expectRouted(t, r, "success", 1)[0].Attributes; done[putErrorAttribute] != "" {
			t.Errorf("a loaded row keeps its error: %v", done)
		}
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], "row 4")
	})
}

func TestPutNeverLetsTheServerAlterValues(t *testing.T) {
	for _, db := range []*dbtest.Database{dbtest.Postgres(t), dbtest.MariaDB(t)} {
		db.Exec(t, "CREATE TABLE t (k varchar(9) PRIMARY KEY, v varchar(3), d decimal(4,1))")
		r := newPut(t, db.URL, nil)
		r.Enqueue(avroOf(t, "k|v|d", "a|1|1", "b|123456|1", "c|3|1.25", "d|4|1.50"), nil)
		r.Run()
		expectStored(t, db, "SELECT k, v, d FROM t ORDER BY k", "a|1|1.0", "d|4|1.5")
		rejects := expectRouted(t, r, "failure", 2)
		expectWords(t, rejects[0].Attributes[putErrorAttribute], `k="b"`, "column v")
		expectWords(t, rejects[1].Attributes[putErrorAttribute], `k="c"`, "column d")
	}
}

func TestPutGoesOnAfterManyBadRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer, n integer NOT NULL CHECK (n >= 0))")
		var lines, bad []string
		for i := range 4500 {
			n := map[bool]string{true: "NULL", false: "0"}[i%2 == 1]
			if i == 2500 || i == 4400 {
				n = "-1"
			}
			if lines = append(lines, fmt.Sprintf("%d|%s", i, n)); n != "0" {
				bad = append(bad, lines[i])
			}
		}
		r := newPut(t, db.URL, nil)
		r.Enqueue(avroOf(t, "id|n", lines...), settings{"record.count": "4500"})
		r.Run()
		if got := rowsIn(t, r.Output("failure")...); !slices.Equal(got, bad) {
			t.Errorf("%d rejects, want %d", len(got), len(bad))
		}
		loaded := strconv.Itoa(len(lines) - len(bad))
		expectStored(t, db, "SELECT COUNT(*), COUNT(DISTINCT id) FROM t", loaded+"|"+loaded)
		expectWords(t, expectRouted(t, r, "success", 1)[0].Attributes[putLoadedAttribute], loaded)
	})
}

func TestPutFailsWholeFlowFiles(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL CHECK (n >= 0))")
		good := avroOf(t, "id|n", "1|1", "2|2")
		cases := []struct {
			content          []byte
			name, text, want string
		}{
			{good, "record.count", "3", "has 2 rows but record.count says 3"},
			{good, "record.count", "1", "has 2 rows"},
			{good, "record.count", "many", `"many"`},
			{good, "table", "nowhere", "create the table"},
			{good, "table", "", "gives no text"},
			{good, "table", "a.b.c", "not a table name"},
			{good[:len(good)-20], "cut", "yes", "load t"},
			{[]byte("id,n\n1,1\n"), "csv", "yes", "load t"},
			{nil, "empty", "yes", "load t"},
			{avroOf(t, "id|m", "1|1"), "mismatch", "yes", `field "m"`},
			{avroOf(t, "id|n", "1|1", "2|NULL"), "client", "yes", `row 2 (id="2"): column n`},
			{avroOf(t, "id|n", "1|1", "2|2", "3|-1"), "server", "yes", `row 3 (id="3")`},
		}
		r := newPut(t, db.URL, settings{"table_name": "${table}", "on_bad_row": "fail_chunk"})
		for _, c := range cases {
			attributes := settings{"table": "t"}
			attributes[c.name] = c.text
			r.Enqueue(c.content, attributes)
		}
		r.Run()
		for i, file := range expectRouted(t, r, "failure", len(cases)) {
			expectWords(t, file.Attributes[putErrorAttribute], cases[i].want)
			if !slices.Equal(file.Content, cases[i].content) {
				t.Errorf("case %d lost its content", i)
			}
		}
		expectStored(t, db, "SELECT id FROM t")
	})
}

func TestPutStopsUntilTheTableExists(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		r := newPut(t, db.URL, nil)
		r.Enqueue(avroOf(t, "id", "1"), nil)
		r.Enqueue(avroOf(t, "id"), nil)
		expectStop(t, r.TryRun(), "load t", "create the table")
		db.Exec(t, "CREATE TABLE t (id integer)")
		r.Run()
		expectRouted(t, r, "success", 2)
		expectStored(t, db, "SELECT id FROM t", "1")
	})
}

func TestPutGivesUpWaiting(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE SCHEMA other; CREATE TABLE other.t (id integer);
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
		CREATE TRIGGER slow BEFORE INSERT ON other.t FOR EACH ROW EXECUTE FUNCTION slow()`)
	r := newPut(t, db.URL, settings{"schema_name": "other", "max_wait_time": "200ms"})
	r.Enqueue(avroOf(t, "id", "1"), nil)
	expectWords(t, fmt.Sprint(r.TryRun()), "gave up", "load other.t", "max_wait_time")
}

func TestPutCheck(t *testing.T) {
	for _, c := range []struct {
		property, text, want string
		warning              bool
	}{
		{"delivery", "at-least-once", "twice", true},
		{"table_name", "a.b.c", "not a table name", false},
		{"ledger_table", "a.", "not a table name", false},
		{"rules", "nul=strip, zero-dates=null", `did you mean "zero-date"`, false},
		{"column_names", "a=b", "not a JSON object", false},
	} {
		definition, registry := (&putFlow{url: "sqlite:unused", table: "t"}).definition()
		definition.Processors[1].Properties[c.property] = c.text
		problems := flow.Validate(definition, registry)
		if len(problems) != 1 || problems[0].Warning != c.warning || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%s: %s gave %#v", c.property, c.text, problems)
		}
	}
}

func TestPutNeverMistakesAnotherUniqueIndexForTheKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, mail varchar(9) UNIQUE, n integer)")
		for _, statement := range []string{"upsert", "insert_ignore"} {
			db.Exec(t, "DELETE FROM t; INSERT INTO t VALUES (1, 'a', 0)")
			r := newPut(t, db.URL, settings{"statement_type": statement})
			r.Enqueue(avroOf(t, "id|mail|n", "2|a|2", "3|b|3", "4|b|4"), nil)
			r.Run()
			expect(t, statement, rowsIn(t, r.Output("failure")...), []string{"2|a|2", "4|b|4"})
			expectStored(t, db, "SELECT * FROM t ORDER BY id", "1|a|0", "3|b|3")

			r = newPut(t, db.URL, settings{"statement_type": statement, "update_keys": "n"})
			r.Enqueue(avroOf(t, "id|mail|n", "1|z|9"), nil)
			expectStop(t, r.TryRun(), "unique index")
		}
	})
}

func TestPutWithBadRowAmongThoseOfOneKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n >= 0))")
		for statement, want := range map[string][]string{
			"insert": {"1|0", "2|1"}, "insert_ignore": {"1|0", "2|1"}, "upsert": {"1|2", "2|2"}, "update": {"1|2"},
		} {
			db.Exec(t, "DELETE FROM t; INSERT INTO t VALUES (1, 0)")
			r := newPut(t, db.URL, settings{"statement_type": statement})
			r.Enqueue(avroOf(t, "id|n", "2|-1", "1|1", "2|1", "1|2", "2|2", "1|-2"), nil)
			r.Run()
			expect(t, statement, db.Rows(t, "SELECT * FROM t ORDER BY id"), want)
		}
	})
}

func TestPutWhereEveryRowIsBad(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL CHECK (n >= 0))")
		r := newPut(t, db.URL, nil)
		for _, bad := range [][]string{{"1|NULL", "2|NULL"}, {"1|-1", "2|-1"}, {"1|-1", "NULL|1", "1|-1"}} {
			r.Enqueue(avroOf(t, "id|n", bad...), nil)
			r.Run()
			expectRouted(t, r, "success", 0)
			expect(t, "rejects", rowsIn(t, r.Output("failure")...), bad)
		}
		expectStored(t, db, "SELECT id FROM t")
	})
}

func TestPutKeepsValuesThatTheServerWouldMakeUp(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		serial := map[string]string{"postgres": "GENERATED ALWAYS AS IDENTITY", "mysql": "AUTO_INCREMENT"}[db.Engine]
		db.Exec(t, "CREATE TABLE t (id integer "+serial+` PRIMARY KEY, n integer DEFAULT 7,
			seen timestamp NULL DEFAULT CURRENT_TIMESTAMP, twice integer GENERATED ALWAYS AS (n * 2) STORED)`)
		for _, statement := range []string{"insert", "upsert", "update"} {
			r := newPut(t, db.URL, settings{"statement_type": statement})
			r.Enqueue(avroOf(t, "ID|N|SEEN|TWICE", "0|NULL|NULL|NULL", "5|2|2020-01-01 00:00:00|4"), nil)
			r.Run()
			expectRouted(t, r, "failure", 0)
			expectStored(t, db, "SELECT id, n, twice FROM t WHERE seen IS NULL OR seen < '2021-01-01' ORDER BY id", "0|NULL|NULL", "5|2|4")
		}
	})
}
