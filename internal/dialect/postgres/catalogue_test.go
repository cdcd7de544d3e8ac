package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestWhatOtherEnginesAreTold(t *testing.T) {
	db := fresh(t, `
		CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE DOMAIN year AS smallint NOT NULL DEFAULT 2000 CHECK (VALUE > 1900);
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1';
		CREATE TABLE t (id serial PRIMARY KEY, m mood, y year, p money, a int[], i interval, g point, j jsonb, n int DEFAULT one());
		CREATE INDEX covering ON t (y DESC) INCLUDE (m);
		CREATE INDEX inverted ON t USING gin (j);
		CREATE TRIGGER stamped BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION stamp();
		CREATE POLICY mine ON t USING (true);
		ALTER TABLE t ENABLE ROW LEVEL SECURITY;
		CREATE VIEW v AS TABLE t;
		SELECT setval('t_id_seq', 41)`)
	catalogue := db.catalogue()
	table := tableIn(t, catalogue, "t")
	var families []schema.Family
	for _, column := range table.Columns {
		families = append(families, column.Family)
	}
	same(t, "families", []schema.Family{
		schema.Integer, schema.Enum, schema.Integer, schema.Decimal, schema.Array, schema.Other, schema.Spatial, schema.JSON, schema.Integer,
	}, families)
	same(t, "counter", &schema.Counter{Next: 42, Step: 1}, table.Column("id").Counter)
	same(t, "members", []string{"sad", "glad"}, table.Column("m").Members)
	same(t, "a domain's default and check", []string{"2000", `("y" > 1900)`}, []string{table.Column("y").Default.SQL, table.Checks[0].Condition.SQL})
	same(t, "needs", "function public.one()", table.Column("n").Default.Needs)
	same(t, "methods", []string{"", "gin"}, []string{table.Indexes[0].Method, table.Indexes[1].Method})
	same(t, "parts", []schema.IndexPart{{Column: "y", Descending: true}}, table.Indexes[0].Parts)
	same(t, "triggers", []schema.Trigger{{Name: "stamped", Enabled: true}}, table.Triggers)
	same(t, "lacks", []schema.Lack{{Subject: "row-level security"}, {Subject: "index covering: INCLUDE", Native: true}, {Subject: "policy mine"}}, table.Lacks)
	same(t, "form", schema.View, tableIn(t, catalogue, "v").Form)
	same(t, "others", "[{function public.one} {function public.stamp}]", fmt.Sprint(catalogue.Others))
	same(t, "supports", "{type public.mood} {domain public.year} 2",
		fmt.Sprint(catalogue.Supports[0].Object, catalogue.Supports[1].Object, len(catalogue.Supports)))
}

func TestSizesOfTablesNeverAnalysed(t *testing.T) {
	db := fresh(t, `
		CREATE TABLE narrow (id int, name varchar(20)) WITH (autovacuum_enabled = off);
		INSERT INTO narrow SELECT g, 'name ' || g FROM generate_series(1, 20000) g;
		CREATE TABLE packed (body text);
		INSERT INTO packed SELECT repeat(md5(g::text), 32768) FROM generate_series(1, 10) g;
		CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT;
		INSERT INTO whole SELECT generate_series(1, 5000);
		CREATE TABLE void (id int)`)
	for range 2 {
		catalogue := db.catalogue()
		near := func(what string, want, got int64) {
			if got < want/2 || got > want*2 {
				t.Errorf("%s: got %d, want about %d", what, got, want)
			}
		}
		near("rows", 20000, tableIn(t, catalogue, "narrow").Rows)
		near("bytes that are compressed", 10<<20, tableIn(t, catalogue, "packed").Bytes)
		near("rows of a parent", 5000, tableIn(t, catalogue, "whole").Rows)
		near("no rows", 0, tableIn(t, catalogue, "void").Rows)
		db.AdminExec(t, "SELECT pg_stat_reset()")
	}
}

func TestAUserWhoMayOnlyRead(t *testing.T) {
	db := fresh(t, "")
	before := db.server().ID
	db.AdminExec(t, `REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC;
		CREATE TABLE t (id serial); INSERT INTO t VALUES (DEFAULT); GRANT SELECT ON t TO PUBLIC;
		CREATE SCHEMA private; CREATE TABLE private.t (id serial, body text); INSERT INTO private.t VALUES (1, repeat('x', 1000000))`)
	catalogue := db.catalogue()
	if id := catalogue.Server.ID; id == "" || before == "" || id != db.server().ID {
		t.Errorf("the server's ID is %q, and was %q", id, before)
	}
	same(t, "tables", 2, len(catalogue.Tables))
	if lacks := catalogue.Tables[1].Lacks; len(lacks) != 1 || !strings.Contains(lacks[0].Subject, "no SELECT") {
		t.Errorf("lacks: %v", lacks)
	}
}

func TestCapture(t *testing.T) {
	db := fresh(t, "CREATE TABLE keyed (id int PRIMARY KEY); CREATE TABLE bare (id int); CREATE TABLE whole (id int); ALTER TABLE whole REPLICA IDENTITY FULL")
	var unmet []string
	for _, need := range with(t, db.pool.Reader, func(c dialect.Conn) ([]dialect.Requirement, error) { return c.Capture(t.Context()) }) {
		if !need.Met {
			unmet = append(unmet, need.What+": "+need.Fix[strings.LastIndexByte(need.Fix, ' ')+1:])
		}
	}
	same(t, "unmet", []string{"wal_level is logical: server", "the user has REPLICATION: role", "every table has a replica identity: public.bare"}, unmet)
}

// The server has room for fewer locks than there are tables and sequences.
func TestMoreTablesThanLocks(t *testing.T) {
	const count = 1500
	db := opened(t, dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{Extra: map[string]string{
		"max_connections": "10", "max_locks_per_transaction": "10", "max_wal_senders": "0", "max_worker_processes": "0",
	}}), "")
	db.Exec(t, fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE format('CREATE TABLE t%%s (id serial)', i); COMMIT; END LOOP; END $$`, count))
	var names []schema.TableName
	catalogue := db.catalogue()
	for _, table := range catalogue.Tables {
		names = append(names, table.Name)
	}
	same(t, "tables", count, len(names))

	db.Exec(t, "INSERT INTO t999 VALUES (1); INSERT INTO t1 VALUES (1); ANALYZE t1")
	view := db.view(dialect.ViewRequest{Tables: names})
	db.refuses("SET lock_timeout = 20; TRUNCATE t1", "lock timeout")
	db.Exec(t, "TRUNCATE t999")
	_, err := db.count(view, "t999")
	same(t, "cause", dialect.ViewLost, dialect.CauseOf(err))
	must(t, view.Close())
	db.apply(slices.Concat(db.pool.Empty(catalogue.Tables[:400]), db.pool.Drop(catalogue.Tables))...)
}

func TestMoneyIsADecimal(t *testing.T) {
	db := fresh(t, "CREATE TABLE t (m money); INSERT INTO t VALUES ('-92233720368547758.08'), (-0.05), (0), (1234.5)")
	column := db.describe(schema.TableName{Name: "t"})[0]
	var amounts, literals []string
	must(t, dialect.EachRow(t.Context(), db.pool.Reader, "SELECT m FROM t ORDER BY m", func(row record.Row) {
		literal, err := db.pool.Literal(column, row[0])
		must(t, err)
		amounts, literals = append(amounts, fmt.Sprint(row[0].Kind, " ", string(value.AppendText(nil, row[0])))), append(literals, literal)
	}))
	same(t, "amounts", []string{"decimal -92233720368547758.08", "decimal -0.05", "decimal 0.00", "decimal 1234.50"}, amounts)
	db.gives("SELECT count(*) FROM t WHERE m IN ("+strings.Join(literals, ", ")+")", "4")
}

func TestASequenceThatIsLookedUpByNameIsACounter(t *testing.T) {
	source := fresh(t, `CREATE SCHEMA app; CREATE SEQUENCE app.near START 5; CREATE SEQUENCE "Far" START 7; CREATE SEQUENCE near START 9;
		CREATE TABLE app.t (a int DEFAULT nextval('NEAR'::text), b int DEFAULT nextval('"Far"'::text), c int DEFAULT nextval('public.near'::text),
			d int DEFAULT nextval('none'::text))`)
	wanted, target := source.catalogue(), fresh(t, "")
	var counters []*schema.Counter
	for _, column := range wanted.Tables[0].Columns {
		counters = append(counters, column.Counter)
	}
	same(t, "counters", []*schema.Counter{{Next: 5, Step: 1}, {Next: 7, Step: 1}, {Next: 9, Step: 1}, nil}, counters)
	wanted.Tables[0].Name.Schema = "moved"
	target.build(wanted, source.pool)
	target.gives("INSERT INTO moved.t (d) VALUES (0) RETURNING *", "5|7|9|0")
}
