package database

import (
	"maps"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/control"
)

// marksOf is the state without the names of the databases, which vary.
func marksOf(r *flowtest.Runner) settings {
	state := r.State()
	maps.DeleteFunc(state, func(key, _ string) bool { return strings.HasSuffix(key, "@database") })
	return state
}

func TestExtractionRefusesAnotherSource(t *testing.T) {
	for _, pair := range [][2]func(testing.TB) *dbtest.Database{
		{dbtest.Postgres, dbtest.Postgres}, {dbtest.MariaDB, dbtest.MariaDB}, {dbtest.SQLite, dbtest.MariaDB},
	} {
		first, other := pair[0](t), pair[1](t)
		createNumbers(t, first, 40)
		createNumbers(t, other, 41)
		e := newExtraction(t, first.URL)
		e.fetch["maximum_value_columns"] = "id"
		e.interruptAfter(2)
		e.service["url"] = other.URL
		expectError(t, e.run(), "the database changed")
		// A queued page may have reached the other engine first, which cannot read it.
		(&putFlow{t: t, dir: e.dir}).control(func(client *control.Client) error {
			_, err := client.Retry(t.Context(), "read.failure", control.Selection{})
			return err
		})

		if e.service["url"] = first.URL; first.Engine != "sqlite" {
			e.service["url"] = first.Proxy(t).URL
		}
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.service["url"] = other.URL
		expectError(t, e.run(), "new repository", "numbers@database")

		(&putFlow{t: t, dir: e.dir}).control(func(client *control.Client) error {
			return client.ReplaceState(t.Context(), control.State{"pages": {"numbers@!@id": "40"}})
		})
		e.completions = 0
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(other.Rows(t, "SELECT id FROM numbers"))
	}
}

func TestFetchNeedsNoPrivilegeToKnowItsSource(t *testing.T) {
	db := dbtest.Postgres(t)
	createNumbers(t, db, 1)
	r := newFetch(t, db, settings{"table_name": "numbers", "maximum_value_columns": "id"})
	r.Run()
	expectWords(t, r.State()["numbers@database"], db.Rows(t, "SELECT system_identifier FROM pg_control_system()")[0])
	db.AdminExec(t, "REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC; INSERT INTO numbers VALUES (2)")
	r.Run()
	expect(t, "rows", fetched(t, db, r), []string{"2"})
}

func TestExtractionKeepsWhatItsExpressionsGaveAtFirst(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 40)
	for _, fed := range []bool{false, true} {
		e := newExtraction(t, db.URL)
		e.fed, e.fetch["additional_where_clause"] = fed, "id > 3 AND id < ${now():toNumber()}"
		e.interruptAfter(4)
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(db.Rows(t, "SELECT id FROM numbers WHERE id > 3"))
	}
}

func TestFetchFindsNullKeysOfHeirs(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE TABLE t (id int); CREATE TABLE heir () INHERITS (t); ALTER TABLE ONLY t ALTER id SET NOT NULL;
		INSERT INTO t VALUES (1), (2); INSERT INTO heir VALUES (3), (NULL)`)
	for _, property := range []string{"column_for_value_partitioning", "maximum_value_columns"} {
		r := newFetch(t, db, settings{"table_name": "t", property: "id", "partition_size": "1"})
		r.Run()
		expect(t, property, fetched(t, db, r), []string{"1", "2", "3", "NULL"})
	}
}

func TestFetchFindsTiesWithAMarkOfAnyType(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		for _, c := range [][3]string{
			{"int", "1", "2"}, {"decimal(5,2)", "1.25", "1.5"}, {"float", "0.1", "0.3"}, {"varchar(9)", "'a'", "'b'"},
			{"date", "'2024-01-01'", "'2024-01-02'"}, {"time", "'01:00:00'", "'02:00:00'"}, {"boolean", "false", "true"},
			{"uuid", "'00000000-0000-4000-8000-00000000000a'", "'00000000-0000-4000-8000-00000000000b'"},
		} {
			if c[0] == "uuid" && db.IsMySQL() {
				continue
			}
			db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (v char(1), m "+c[0]+"); INSERT INTO t VALUES ('a', "+c[1]+"), ('b', "+c[2]+")")
			r := newFetch(t, db, settings{"table_name": "t", "columns_to_return": "v", "maximum_value_columns": "m", "look_back": "0"})
			r.Run()
			db.Exec(t, "INSERT INTO t VALUES ('c', "+c[2]+")")
			r.Run()
			expect(t, c[0], fetched(t, db, r), []string{"b", "c"})
		}
	})
}

func TestPagesCanSelectExpressions(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 3)
		written := newFetch(t, db, settings{"table_name": "numbers", "columns_to_return": "id * 2 AS twice -- doubled", "partition_size": "2"})
		written.Run()
		expect(t, "rows of expressions", fetched(t, db, written), []string{"2", "4", "6"})
		expectError(t, newFetch(t, db, settings{"table_name": "numbers", "columns_to_return": "${literal('id * 2')}"}).TryRun(), "only as names")
		for _, size := range []string{"0", "2", "9"} {
			fetch := newFetch(t, db, settings{"table_name": "numbers", "partition_size": size})
			fetch.Run()
			r := newExecute(t, db.URL, settings{"sql_query": "SELECT id * 2 AS twice FROM numbers WHERE ${generatetablefetch.whereClause}"})
			for _, page := range fetch.Output("success") {
				r.Enqueue(page.Content, settings{"generatetablefetch.whereClause": page.Attributes["generatetablefetch.whereClause"]})
			}
			r.Run()
			expect(t, "rows in pages of "+size, rowsIn(t, r.Output("success")...), []string{"2", "4", "6"})
		}
	})
}

func TestExtractionDropsNoHiddenColumn(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, "CREATE TABLE numbers (id INT PRIMARY KEY, secret INT); INSERT INTO numbers VALUES (1, 2)")
	db.AdminExec(t, "REVOKE ALL ON "+db.Name+".* FROM "+db.User+"; GRANT SELECT (id) ON numbers TO "+db.User)
	expectError(t, newExtraction(t, db.URL).run(), "may have columns that the server hides", "GRANT SELECT ON", "columns_to_return")

	// The one page that needs no catalogue selects *, which the server refuses.
	whole := newExtraction(t, db.URL)
	whole.fetch["partition_size"], whole.fetch["columns_to_return"] = "0", "${literal('[]')}"
	expectError(t, whole.run(), "denied")

	named := newExtraction(t, db.URL)
	named.fetch["columns_to_return"] = "id"
	if err := named.run(); err != nil {
		t.Fatal(err)
	}
	named.expectRows([]string{"1"})
}
