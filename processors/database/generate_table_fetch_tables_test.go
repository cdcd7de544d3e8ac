package database

import (
	"maps"
	"slices"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

var fetchByAttributes = settings{
	"table_name": "${table}", "schema_name": "${schema}", "columns_to_return": "${columns}", "column_for_value_partitioning": "${key}",
	"additional_where_clause": "${where}", "partition_size": "${size:replaceEmpty(100)}", "only_own_rows": "${only:replaceEmpty(false)}", "custom_query": "${query}",
	"maximum_value_columns": "${mark}", "look_back": "${back}", "initial.maxvalue.id": "${initial}",
}

// expectFetch fires for one input, and checks the number of pages and their rows.
func expectFetch(t *testing.T, db *dbtest.Database, r *flowtest.Runner, attributes settings, pages int, rows ...string) {
	t.Helper()
	r.Enqueue(nil, attributes)
	r.Run()
	expect(t, "errors", attributeOfEach(r.Output("failure"), "generatetablefetch.sql.error"), "")
	expect(t, "pages", len(r.Output("success")), pages)
	expect(t, "rows", fetched(t, db, r), rows)
	done := expectRouted(t, r, "complete", 1)[0].Attributes
	maps.DeleteFunc(done, func(name, _ string) bool { return attributes[name] == "" })
	expect(t, "the completion's attributes", done, attributes)
}

func TestFetchTakesEverythingFromAttributes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 3)
		db.Exec(t, inQuotesOf(db, `CREATE TABLE " a.~b~" (k int, "[k]" int, " v,~" int, "*" int);
			INSERT INTO " a.~b~" VALUES (0, 1, 2, 3), (0, 4, 5, 6), (0, 7, 8, 9)`))
		inSchema := map[string]string{"postgres": "public", "mysql": db.Name, "sqlite": "main"}[db.Engine]
		r := newFetch(t, db, fetchByAttributes)
		expectFetch(t, db, r, settings{"table": "numbers"}, 1, "1", "2", "3")
		expectFetch(t, db, r, settings{"table": "numbers", "mark": `["id"]`, "initial": "2"}, 1, "3")
		for size, pages := range map[string]int{"0": 1, "1": 2} {
			expectFetch(t, db, r, settings{
				"table": `" a.""b"""`, "schema": inSchema, "columns": `["*", " v,\""]`, "key": `["[k]"]`,
				"where": inQuotesOf(db, `"*" > 3 -- not the first`), "size": size, "only": "true",
			}, pages, "6|5", "9|8")
		}
	})
}

func TestFetchLeavesOutHeirs(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (t); INSERT INTO t VALUES (1), (3); INSERT INTO heir VALUES (2)")
	r := newFetch(t, db, fetchByAttributes)
	expectFetch(t, db, r, settings{"table": "t", "size": "1"}, 3, "1", "2", "3")
	expectFetch(t, db, r, settings{"table": "t", "size": "1", "only": "true"}, 2, "1", "3")
	expectFetch(t, db, r, settings{"table": "t", "size": "0", "only": "true", "columns": "[]"}, 1, "1", "3")
}

func TestFetchPagesAQuery(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 4)
		const query = "SELECT NULLIF(id * 2, 4) AS twice, 'x' AS word FROM numbers -- of all"
		r := newFetch(t, db, fetchByAttributes)
		expectFetch(t, db, r, settings{"table": "numbers", "query": query, "key": "TWICE", "size": "2"}, 3, "2|x", "6|x", "8|x", "NULL|x")
		expectFetch(t, db, r, settings{"table": "q", "query": query, "where": "q.twice > 2", "size": "0"}, 1, "6|x", "8|x")

		marked := settings{"table": "q", "query": query, "mark": "twice", "columns": "twice", "size": "0"}
		expectFetch(t, db, r, marked, 1, "2", "6", "8", "NULL")
		db.Exec(t, "INSERT INTO numbers VALUES (5)")
		expectFetch(t, db, r, marked, 1, "10")

		refusals := map[string]settings{"the mark was reached under": {"table": "q", "query": "SELECT id AS twice FROM numbers", "mark": "twice"}}
		if db.Engine != "sqlite" {
			refusals["make the query a view"] = settings{"table": "q", "query": query, "key": "word"}
		}
		for want, attributes := range refusals {
			r.Enqueue(nil, attributes)
			r.Run()
			expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes["generatetablefetch.sql.error"], want)
		}
	})
}

func TestFetchOfOnePageAsksTheSourceNothing(t *testing.T) {
	r := flowtest.New(t, generateTableFetchSpec, withDatabase(fetchByAttributes), serviceAt(nowhere(t)))
	var want []string
	for range pagesPerTrigger {
		r.Enqueue(nil, settings{"table": "t", "size": "0", "query": "SELECT 1;"})
		r.Enqueue(nil, settings{"table": "t", "size": "many"})
		r.Enqueue(nil, settings{"table": "s.t", "size": "0", "columns": `["a"]`})
		want = append(want, "/* levada page */ SELECT 1", `/* levada page */ SELECT "a" FROM "s"."t"`)
	}
	r.Run()
	var got []string
	for _, page := range r.Output("success") {
		got = append(got, string(page.Content))
	}
	expect(t, "pages", got, want)
	expectRouted(t, r, "complete", len(want))
	expectWords(t, expectRouted(t, r, "failure", pagesPerTrigger)[0].Attributes["generatetablefetch.sql.error"], "partition_size", `"many"`)
}

func TestExtractionResumesEachOfSeveralTables(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 20)
		db.Exec(t, `CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a SELECT id + 100 FROM numbers;
			CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b SELECT id + 200 FROM numbers`)
		e := newExtraction(t, db.URL)
		e.fed, e.tables, e.fetch["table_name"] = true, []string{"numbers", "a", "b"}, "${table}"
		e.interruptAfter(6)
		e.interruptAfter(30)
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(db.Rows(t, "SELECT id FROM numbers UNION ALL SELECT id FROM a UNION ALL SELECT id FROM b"))
		expect(t, "completions", e.completions, 3)
	})
}

func TestInputsForOneTableNeverShareAMark(t *testing.T) {
	db := dbtest.Postgres(t)
	createNumbers(t, db, 4)
	e := newExtraction(t, db.URL)
	e.fed, e.tables = true, slices.Repeat([]string{"numbers"}, 4)
	// The pause keeps each firing between its reading of the mark and its commit.
	e.fetch["maximum_value_columns"], e.fetch["additional_where_clause"] = "id", "(SELECT pg_sleep(0.03)) IS NOT NULL"
	if err := e.run(); err != nil {
		t.Fatal(err)
	}
	e.expectRows([]string{"1", "2", "3", "4"})
	expect(t, "completions", e.completions, 4)
}
