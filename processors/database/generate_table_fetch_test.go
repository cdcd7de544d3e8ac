package database

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func newFetch(t *testing.T, db *dbtest.Database, properties settings) *flowtest.Runner {
	return flowtest.New(t, generateTableFetchSpec, withDatabase(properties), serviceAt(db.URL))
}

// fetched runs the pages of the last firing, and returns their rows, sorted.
func fetched(t *testing.T, db *dbtest.Database, r *flowtest.Runner) (rows []string) {
	t.Helper()
	for _, page := range r.Output("success") {
		rows = append(rows, db.Rows(t, string(page.Content))...)
	}
	slices.Sort(rows)
	return rows
}

func TestFetchPagesByThePrimaryKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 100)
		r := newFetch(t, db, settings{"Table Name": "NUMBERS", "gen-table-fetch-partition-size": "2"})
		r.Run()
		expect(t, "rows", fetched(t, db, r), slices.Sorted(slices.Values(db.Rows(t, "SELECT id FROM numbers"))))
		pages, done := r.Output("success"), r.Output("complete")
		if len(pages) != 50 || len(done) != 1 {
			t.Fatalf("%d pages and %d completions", len(pages), len(done))
		}
		for i, page := range pages {
			expect(t, "index", page.Attributes["fragment.index"], fmt.Sprint(i))
			expect(t, "identifier", page.Attributes["fragment.identifier"], done[0].Attributes["fragment.identifier"])
		}
		expect(t, "range", pages[1].Attributes["generatetablefetch.range"], "3 <= id < 5")
		expect(t, "offset", pages[1].Attributes["generatetablefetch.offset"], "2")
		expect(t, "keys left in the state", len(r.State()), 0)
	})
}

func TestFetchQuotesAwkwardNames(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		sql := `CREATE TABLE "Line.Item" ("Id" int NOT NULL PRIMARY KEY, "group" int, "x.y?" int, "a,b" int);
			INSERT INTO "Line.Item" VALUES (1, 2, 3, 4), (5, 6, 7, 8)`
		if db.Engine == "mysql" {
			sql = strings.ReplaceAll(sql, `"`, "`")
		}
		db.Exec(t, sql)
		r := newFetch(t, db, settings{
			"table_name": "[Line.Item]", "columns_to_return": `GROUP, x.y?, "a,b"`, "maximum_value_columns": "x.y?", "partition_size": "1",
		})
		r.Run()
		expect(t, "rows", fetched(t, db, r), []string{"2|3|4", "6|7|8"})
		expect(t, "state", marksOf(r), settings{`"Line.Item"@!@x.y?`: "7"})
	})
}

func TestFetchIncrementsCompareAsATuple(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (v char(1), day date, id int); INSERT INTO t VALUES ('a', NULL, 1)")
		r := newFetch(t, db, settings{"table_name": "t", "columns_to_return": "v", "maximum_value_columns": "day, id", "partition_size": "1"})
		for _, step := range []struct {
			change, want, day, id string
		}{
			{"SELECT 1", "a", "NULL", "NULL"},
			{"INSERT INTO t VALUES ('b', '2024-01-01', 9), ('c', '2024-01-02', 5)", "bc", "2024-01-02", "5"},
			{"INSERT INTO t VALUES ('d', '2024-01-02', 6), ('e', '2024-01-03', 1), ('x', '2024-01-02', 4), ('y', '2024-01-09', NULL)", "de", "2024-01-03", "1"},
			{"DELETE FROM t WHERE v IN ('d', 'e')", "", "2024-01-03", "1"},
		} {
			db.Exec(t, step.change)
			r.Run()
			expect(t, step.change, strings.Join(fetched(t, db, r), ""), step.want)
			expect(t, "state", marksOf(r), settings{"t@!@day": step.day, "t@!@id": step.id})
			expect(t, "completions", len(r.Output("complete")), 1)
		}
	})
}

func TestFetchLooksBack(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE t (v char(1), seen timestamp NULL, id int);
			INSERT INTO t VALUES ('a', '2024-01-01 11:00:00', 10), ('b', '2024-01-01 12:00:00', 20), ('n', NULL, NULL)`)
		byTime := newFetch(t, db, settings{"table_name": "t", "columns_to_return": "v", "maximum_value_columns": "seen, id", "look_back": "5 mins"})
		byID := newFetch(t, db, settings{"table_name": "t", "columns_to_return": "v", "maximum_value_columns": "id", "look_back": "5"})
		byTime.Run()
		byID.Run()
		db.Exec(t, "INSERT INTO t VALUES ('c', '2024-01-01 11:55:00', 15), ('x', '2024-01-01 11:54:59', 14)")
		for _, r := range []*flowtest.Runner{byTime, byID} {
			r.Run()
			expect(t, "rows", fetched(t, db, r), []string{"b", "c"})
		}
		expect(t, "state", marksOf(byID), settings{"t@!@id": "20"})
	})
}

func TestFetchStartsFromAnInitialMark(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 5)
		r := newFetch(t, db, settings{
			"table_name": "numbers", "maximum_value_columns": "id", "initial.maxvalue.ID": "3", "partition_size": "0",
			"output_empty_flowfile_on_zero_results": "true",
		})
		r.Run()
		db.Exec(t, "INSERT INTO numbers VALUES (6)")
		expect(t, "rows", fetched(t, db, r), []string{"4", "5"})
		r.Run()
		expect(t, "rows", fetched(t, db, r), []string{"6"})
		r.Run()
		if empty := r.Output("success"); len(empty) != 1 || len(empty[0].Content) > 0 {
			t.Errorf("with nothing new: %v", empty)
		}
	})
}

func TestFetchKeepsAMarkForEachTable(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 id; CREATE TABLE "T" AS SELECT 2 id;
		CREATE TABLE s.t AS SELECT 3 id; CREATE TABLE "s.t" AS SELECT 4 id`)
	r := newFetch(t, db, settings{"table_name": "${table}", "maximum_value_columns": "id"})
	for _, table := range []string{`"s.t"`, "s.t", "T", "t", "t"} {
		r.Enqueue(nil, settings{"table": table})
	}
	r.Run()
	expect(t, "rows", fetched(t, db, r), []string{"1", "2", "3", "4"})
	expect(t, "state", marksOf(r), settings{"t@!@id": "1", "T@!@id": "2", "s.t@!@id": "3", `"s.t"@!@id`: "4"})
}

func TestFetchRefusals(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE heap (amount int, other int); INSERT INTO heap VALUES (1, 1)")
		for want, properties := range map[string]settings{
			"nowhere":               {"table_name": "nowhere"},
			`did you mean "amount"`: {"table_name": "heap", "maximum_value_columns": "amuont"},
			"nonsense":              {"table_name": "heap", "partition_size": "0", "additional_where_clause": "nonsense = 1"},
			"comes before it":       {"table_name": "heap", "maximum_value_columns": "amount, other", "initial.maxvalue.other": "1"},
		} {
			expectError(t, newFetch(t, db, properties).TryRun(), want)

			r := newFetch(t, db, properties)
			r.Enqueue(nil, nil)
			r.Run()
			failed := r.Output("failure")
			if len(failed) != 1 || !strings.Contains(failed[0].Attributes["generatetablefetch.sql.error"], want) {
				t.Errorf("failure: got %v, want %q", failed, want)
			}
			expect(t, "other output", len(r.Output("success"))+len(r.Output("complete"))+len(r.State()), 0)
		}
	})
}

func TestFetchReadsTableWithoutKeyAsOnePage(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE heap (n int)")
		r := newFetch(t, db, settings{"table_name": "heap", "partition_size": "1"})
		r.Run()
		expect(t, "pages of an empty table", len(r.Output("success")), 0)
		expect(t, "completions", len(r.Output("complete")), 1)
		db.Exec(t, "INSERT INTO heap VALUES (1), (1), (NULL)")
		r.Run()
		expect(t, "pages", len(r.Output("success")), 1)
		expect(t, "rows", fetched(t, db, r), []string{"1", "1", "NULL"})
	})
}

func TestFetchFromTableThatIsEmptyAtFirst(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int)")
		r := newFetch(t, db, settings{"table_name": "t", "maximum_value_columns": "id", "look_back": "1"})
		r.Run()
		expect(t, "pages and marks", len(r.Output("success"))+len(r.State()), 0)
		db.Exec(t, "INSERT INTO t VALUES (-5), (NULL)")
		r.Run()
		expect(t, "rows", fetched(t, db, r), []string{"-5", "NULL"})
	})
}

func TestFetchRefusesMarkOfAnotherFilter(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int, shop int); INSERT INTO t VALUES (1, 2), (2, 1)")
	properties := withDatabase(settings{"table_name": "t", "maximum_value_columns": "id", "additional_where_clause": "shop = ${shop}"})
	r := flowtest.New(t, generateTableFetchSpec, properties, serviceAt(db.URL))
	for _, shop := range []string{"1", "2", "1"} {
		r.Enqueue(nil, settings{"shop": shop})
	}
	r.Run()
	expect(t, "rows", fetched(t, db, r), []string{"2|1"})
	expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes["generatetablefetch.sql.error"], `"shop = 1"`, "t@where")

	// A source's expression can change only with the time, which is no edit.
	r = flowtest.New(t, generateTableFetchSpec, properties, serviceAt(db.URL))
	properties["additional_where_clause"] = "shop = 1 AND id < ${now():toNumber()}"
	r.Run()
	r.Run()
	delete(properties, "additional_where_clause")
	expectStop(t, r.TryRun(), "levada state reset")
}

func TestFetchNeverPagesByAColumnThatSortsAndComparesDifferently(t *testing.T) {
	db := dbtest.MariaDB(t)
	if db.IsMySQL() {
		t.Skip("MySQL has no such collation")
	}
	db.Exec(t, `CREATE TABLE t (n int, code char(4) COLLATE utf8mb4_general_nopad_ci, PRIMARY KEY (n, code));
		INSERT INTO t VALUES (1, 'a'), (1, 'a\t'), (1, 'a\tb'), (1, ''), (1, '\t'), (1, 'b'), (2, 'a')`)
	r := newFetch(t, db, settings{"table_name": "t", "partition_size": "1"})
	r.Run()
	expect(t, "rows", fetched(t, db, r), slices.Sorted(slices.Values(db.Rows(t, "SELECT * FROM t"))))
	expect(t, "pages", len(r.Output("success")), 2)

	for _, property := range []string{"maximum_value_columns", "column_for_value_partitioning"} {
		err := newFetch(t, db, settings{"table_name": "t", property: "code"}).TryRun()
		if err == nil || !strings.Contains(err.Error(), "column code (char(4)) cannot be a key") {
			t.Errorf("%s: %v", property, err)
		}
	}
}
