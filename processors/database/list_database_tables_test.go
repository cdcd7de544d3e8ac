package database

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func newList(t *testing.T, db *dbtest.Database, properties settings) *flowtest.Runner {
	return flowtest.New(t, listDatabaseTablesSpec, withDatabase(properties), serviceAt(db.URL))
}

// listed fires it, and joins one attribute of what it emits.
func listed(r *flowtest.Runner, attribute string) string {
	r.Run()
	var texts []string
	for _, file := range r.Output("success") {
		texts = append(texts, file.Attributes[attribute])
	}
	return strings.Join(texts, " ")
}

func TestListEmitsEachTableOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE VIEW v AS SELECT * FROM a")
		once, again := newList(t, db, settings{}), newList(t, db, settings{"refresh_interval": "1ns"})
		expect(t, "the first firing", listed(once, "db.table.name"), "a b")
		expect(t, "with a refresh", listed(again, "db.table.name"), "a b")
		db.Exec(t, "CREATE TABLE c (id int)")
		expect(t, "the second firing", listed(once, "db.table.name"), "c")
		expect(t, "with a refresh", listed(again, "db.table.name"), "a b c")
	})
}

func TestListSelects(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, `CREATE TABLE a_1 (id int); CREATE TABLE ab1 (id int); CREATE VIEW av AS SELECT * FROM a_1;
			INSERT INTO a_1 VALUES (1), (2)`)
		for _, c := range []struct {
			properties      settings
			attribute, want string
		}{
			{settings{"Table Name Pattern": "a_1"}, "db.table.name", "a_1 ab1"},
			{settings{"table_name_pattern": `a\_%`}, "db.table.name", "a_1"},
			{settings{"table_name_pattern": "a.1"}, "db.table.name", ""},
			{settings{"schema_pattern": "nowhere"}, "db.table.name", ""},
			{settings{"table_types": "view"}, "db.table.type", "VIEW"},
			{settings{"table_types": "TABLE, VIEW", "include_count": "true"}, "db.table.count", "2 0 2"},
		} {
			expect(t, c.attribute, listed(newList(t, db, c.properties), c.attribute), c.want)
		}
	})
}

func TestListGivesNamesThatOtherProcessorsTake(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE SCHEMA "My.Shop"; CREATE TABLE "My.Shop"."a ""b""" (id int); INSERT INTO "My.Shop"."a ""b""" VALUES (7)`)
	name := listed(newList(t, db, settings{}), "db.table.fullname")
	fetch := newFetch(t, db, settings{"table_name": name})
	fetch.Run()
	expect(t, "the rows of "+name, fetched(t, db, fetch), []string{"7"})
}
