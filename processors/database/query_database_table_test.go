package database

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func newTableQuery(t *testing.T, url string, overrides settings) *flowtest.Runner {
	properties := settings{"database": "db", "table_name": "numbers"}
	maps.Copy(properties, overrides)
	return flowtest.New(t, queryDatabaseTableSpec, properties, serviceAt(url))
}

// fireOnce returns the rows of one firing, sorted as text.
func fireOnce(t *testing.T, r *flowtest.Runner) string {
	t.Helper()
	r.Run()
	return strings.Join(slices.Sorted(slices.Values(rowsIn(t, r.Output("success")...))), " ")
}

func TestQueryTableFetchesIncrementsByTuple(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE orders (id int NOT NULL PRIMARY KEY, tag varchar(9));"+
			"INSERT INTO orders VALUES (1, 'a'), (2, NULL), (9, 'o''k')")
		r := newTableQuery(t, db.URL, settings{
			"table_name": "ORDERS", "maximum_value_columns": "TAG, ID", "max_rows_per_flowfile": "2",
			"columns_to_return": "id * 10 AS tens, coalesce(tag, '-') AS label",
		})
		expect(t, "the first firing", fireOnce(t, r), "10|a 20|- 90|o'k")
		for name, want := range (settings{
			"tablename": "ORDERS,ORDERS", "querydbtable.row.count": "2,1", "fragment.index": "0,1", "fragment.count": "2,2", "maxvalue.id": "9,9",
		}) {
			expect(t, name, attributeOfEach(r.Output("success"), name), want)
		}
		db.Exec(t, "UPDATE orders SET tag = 'z' WHERE id = 1")
		expect(t, "an update of an older id", fireOnce(t, r), "10|z")
		r.Run()
		expectRouted(t, r, "success", 0)
	})
}

func TestQueryTableGoesOnAfterItsLimitOfFragments(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE numbers (id int, n int); INSERT INTO numbers VALUES (5, 5), (1, 1), (NULL, 0), (2, 2), (2, 3), (4, 4)")
	r := newTableQuery(t, db.URL, settings{
		"maximum_value_columns": "id", "columns_to_return": "n", "max_rows_per_flowfile": "1", "maximum_number_of_fragments": "2",
	})
	expect(t, "up to a tie", fireOnce(t, r), "1 2 3")
	expect(t, "the mark while rows are owed", r.State()["numbers@!@id"], "")
	db.Exec(t, "INSERT INTO numbers VALUES (6, 6)")
	expect(t, "the second firing", fireOnce(t, r), "4 5")
	expect(t, "its indexes", attributeOfEach(r.Output("success"), "fragment.index"), "0,1")
	expect(t, "the row with NULL", fireOnce(t, r), "0")
	expect(t, "the mark", r.State()["numbers@!@id"], "5")
	expect(t, "the new row", fireOnce(t, r), "6")
}

func TestQueryTableRepeatsNoRowAfterAFault(t *testing.T) {
	db := dbtest.Postgres(t)
	createNumbers(t, db, 10)
	db.Exec(t, "CREATE TABLE trap AS SELECT 8 AS at")
	r := newTableQuery(t, db.URL, settings{
		"maximum_value_columns": "id", "max_rows_per_flowfile": "2", "output_batch_size": "2",
		"columns_to_return": "id + 0 / (id - (SELECT at FROM trap)) AS id",
	})
	expectStop(t, r.TryRun(), "read numbers", "division by zero")
	rows := rowsIn(t, r.Output("success")...)
	expect(t, "the mark", r.State()["numbers@!@id"], "")
	expectWords(t, r.State()[progressKey], `"pages":2`)
	db.Exec(t, "UPDATE trap SET at = 0")
	r.Run()
	var want []string
	for id := range 10 {
		want = append(want, strconv.Itoa(id+1))
	}
	expect(t, "the rows", append(rows, rowsIn(t, r.Output("success")...)...), want)
}

func TestQueryTableStartsAtTheCurrentMaximum(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 3)
	r := newTableQuery(t, db.URL, settings{"maximum_value_columns": "id", "initial-load-strategy": "Start at Current Maximum Values"})
	expect(t, "the first firing", fireOnce(t, r), "")
	db.Exec(t, "INSERT INTO numbers VALUES (4)")
	expect(t, "the second", fireOnce(t, r), "4")
}

func TestQueryTableReadsACustomQueryWhole(t *testing.T) {
	db := dbtest.Postgres(t)
	createNumbers(t, db, 3)
	r := newTableQuery(t, db.URL, settings{"db-fetch-sql-query": "  SELECT * FROM numbers;", "db-fetch-where-clause": "id > 1"})
	expect(t, "the rows", fireOnce(t, r), "2 3")
	expect(t, "the state", len(r.State()), 0)
}

func TestQueryTableRefusesSettingsThatWouldSkipRows(t *testing.T) {
	for words, properties := range map[string]settings{
		"leave rows unread":      {"max_rows_per_flowfile": "1", "maximum_number_of_fragments": "1"},
		"no maximum values":      {"initial_load_strategy": startAtCurrent},
		"says where to start":    {"initial_load_strategy": startAtCurrent, "maximum_value_columns": "id", "initial.maxvalue.id": "1"},
		"unknown property \"tra": {"transaction-isolation-level": "8"},
	} {
		expectError(t, newTableQuery(t, "sqlite:none.db", properties).TryRun(), words)
	}
}
