package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/postgres"
	"github.com/levada-flow/levada/internal/table/schema"
)

func postgresCatalogue(t *testing.T, ddl string) *schema.Catalogue {
	t.Helper()
	source := dbtest.Postgres(t)
	source.Exec(t, ddl)
	db, err := postgres.Open(source.URL, dialect.Options{})
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return readCatalogue(t, db)
}

func fromPostgres(t *testing.T, ddl string) *built {
	t.Helper()
	return create(t, postgresCatalogue(t, ddl))
}

func TestForeignKeysOfAnotherEngine(t *testing.T) {
	target := fromPostgres(t, `
		CREATE TABLE parent (id bigint PRIMARY KEY, code varchar(9) UNIQUE, free text UNIQUE, a int, b char(2), UNIQUE (a, b));
		CREATE TABLE middle (id int PRIMARY KEY REFERENCES parent);
		CREATE TABLE child (
			id smallint REFERENCES middle ON DELETE SET DEFAULT DEFERRABLE, code text REFERENCES parent (code) ON UPDATE CASCADE CHECK (code <> ''),
			free text REFERENCES parent (free), a int NOT NULL, b varchar(2), FOREIGN KEY (b, a) REFERENCES parent (b, a) MATCH FULL ON DELETE SET NULL)`)
	target.Exec(t, "INSERT INTO child (id, a) VALUES (99, 1)") // an orphan does not stop its key
	target.complete(t)
	wantNotes(t, target.design, "column id: it is bigint", "column id: it is bigint", `column code: it is varchar\(9\)`, `column b: it is char\(2\)`,
		"risk: column free", "risk: column free", "ON DELETE SET DEFAULT", "ON DELETE SET NULL", "MATCH FULL", "cannot wait", "check child_code_check")
	if keys := tableNamed(t, readCatalogue(t, target.db), "child").ForeignKeys; len(keys) != 4 {
		t.Errorf("the keys are %+v", keys)
	}
	target.Exec(t, "INSERT INTO parent VALUES (1, 'c', 'f', 2, 'b'); INSERT INTO child VALUES (NULL, 'c', 'f', 2, 'b'); UPDATE parent SET code = 'd'")
	wantLines(t, target.Rows(t, "SELECT code FROM child WHERE a = 2"), "d")
	wantRefusal(t, target.Database, "INSERT INTO child (a, free) VALUES (1, 'F')", "foreign key")
}

func TestExpressionsOfAnotherEngine(t *testing.T) {
	target := fromPostgres(t, `
		CREATE TYPE mood AS ENUM ('low', 'high');
		CREATE TABLE t (
			id serial PRIMARY KEY CHECK (id > 0), w int NOT NULL DEFAULT 3 CONSTRAINT wide CHECK (w > 0), area int NOT NULL GENERATED ALWAYS AS (w + w) STORED,
			next int GENERATED ALWAYS AS (id + 1) STORED, body text DEFAULT 'it''s \', fine boolean DEFAULT true, m mood DEFAULT 'high', doc jsonb DEFAULT '{}',
			made timestamptz DEFAULT now(), since timestamptz DEFAULT '2020-01-01 02:00+02', never date DEFAULT 'infinity', raw bytea DEFAULT '\x00ff',
			tags int[] DEFAULT '{1}', bits bit(3) DEFAULT B'101', u uuid DEFAULT gen_random_uuid());
		ALTER TABLE t ADD CONSTRAINT late CHECK (w < 5) NOT VALID`).complete(t)
	target.Exec(t, "SET time_zone = '+05:00'; INSERT INTO t () VALUES (); INSERT INTO t (w) VALUES (9)")
	wantLines(t, target.Rows(t, "SELECT id, w, area, next, body, fine, m, doc, ABS(TIMESTAMPDIFF(MINUTE, made, UTC_TIMESTAMP())) < 30, since, never, "+
		"HEX(raw), tags, bits + 0, LENGTH(u) FROM t WHERE id = 1"), `1|3|6|NULL|it's \|1|high|{}|1|2020-01-01 00:00:00.000000|NULL|00FF|{1}|5|36`)
	wantRefusal(t, target.Database, "INSERT INTO t (w) VALUES (0)", "wide")
	wantNotes(t, target.design, "check t_id_check.*AUTO_INCREMENT", "column next: its expression", "check late", "column never: default",
		"risk: column doc", "risk: column made", "risk: column since", "risk: column never", "changed: column tags")
}

func TestIndexesOfAnotherEngine(t *testing.T) {
	target := fromPostgres(t, `
		CREATE TABLE t (a int, name varchar(40), body varchar(700), gone boolean, words tsvector);
		CREATE UNIQUE INDEX living ON t (a) WHERE NOT gone;
		CREATE INDEX recent ON t (a DESC, a) WHERE a > 5;
		CREATE UNIQUE INDEX trimmed ON t (ltrim(name));
		CREATE UNIQUE INDEX trimmed_body ON t (ltrim(body));
		CREATE INDEX hashed ON t USING hash (name);
		CREATE INDEX search ON t USING gin (words)`).complete(t)
	if waves := target.design.Tables[0].Index; len(waves) != 1 || len(waves[0]) != 1 {
		t.Errorf("the indexes take the steps %v", waves)
	}
	wantCreation(t, target.Database, "t", "KEY `recent` (`a` DESC)", "KEY `hashed` (`name`)")
	target.Exec(t, "INSERT INTO t (a, gone, name, body) VALUES (1, TRUE, 'a', 'a'), (1, TRUE, 'b', 'b'), (1, FALSE, 'c', 'c')")
	notes := []string{"column words", "index search.*gin", "index recent.*every row"}
	if target.Server.IsMariaDB() {
		wantNotes(t, target.design, append(notes, "index living: uniqueness", "index trimmed: ", "index trimmed_body: ")...)
		return
	}
	wantNotes(t, target.design, append(notes, "index trimmed_body: .*hash", "index trimmed_body: its use in searches")...)
	wantRefusal(t, target.Database, "INSERT INTO t (a, gone) VALUES (1, FALSE)", "living")
	wantRefusal(t, target.Database, "INSERT INTO t (name) VALUES (' a')", "trimmed")
	wantRefusal(t, target.Database, "INSERT INTO t (body) VALUES (' a')", "trimmed_body")
}

func TestEveryTypeOfAnotherEngineCanBeAKey(t *testing.T) {
	ddl := "CREATE TYPE mood AS ENUM ('low', 'high'); CREATE DOMAIN short AS varchar(5) CHECK (VALUE <> '');"
	types := strings.Split("boolean,smallint,bigint,oid,numeric,numeric(7),money,real,float8,text,char(300),varchar(2000),name,bytea,bit(70),varbit,date,"+
		"time,timetz,timestamp(0),timestamptz,interval,uuid,jsonb,inet,macaddr,int4range,tsvector,text[],mood,short", ",")
	for i, sql := range types {
		ddl += fmt.Sprintf("CREATE TABLE t%[1]d (k %[2]s PRIMARY KEY, up %[2]s REFERENCES t%[1]d, u %[2]s UNIQUE, i %[2]s); CREATE INDEX ON t%[1]d (i, u);", i, sql)
	}
	target := fromPostgres(t, ddl).complete(t)
	for _, table := range readCatalogue(t, target.db).Tables {
		if table.PrimaryKey() == nil || len(table.ForeignKeys) != 1 || !slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
			return index.Unique && !index.Primary
		}) {
			t.Errorf("it lacks a key:\n%s", strings.Join(creation(t, target.Database, table.Name.Name), "\n"))
		}
	}
}

func TestTypesOfTheUser(t *testing.T) {
	wanted := postgresCatalogue(t, `
		CREATE TABLE parent (id serial PRIMARY KEY, price numeric DEFAULT 1.5 CHECK (price > 0), n int DEFAULT 7, note text DEFAULT 'too long',
			half int GENERATED ALWAYS AS (n + 1) STORED);
		CREATE TABLE follows (id int REFERENCES parent);
		CREATE TABLE strays (id int REFERENCES parent)`)
	for column, sql := range map[string]string{
		"id": "BIGINT UNSIGNED", "price": "text", "n": "NUMERIC(12, 2)", "note": "varchar(3) CHARACTER SET latin1", "half": "tinyint",
	} {
		tableNamed(t, wanted, "parent").Column(column).Override = sql
	}
	tableNamed(t, wanted, "strays").Columns[0].Override = "char(9)"
	target := create(t, wanted).complete(t)
	wantNotes(t, target.design, "column id: it is bigint.* unsigned", "check parent_price_check", "column note: default", "column half: its expression", "strays_id_fkey")
	target.Exec(t, "INSERT INTO parent () VALUES (); INSERT INTO follows VALUES (1)")
	wantLines(t, target.Rows(t, "SELECT * FROM parent"), "1|1.5|7.00|NULL|NULL")
	wantRefusal(t, target.Database, "INSERT INTO follows VALUES (2)", "foreign key")
}

func TestAFilterOfNullsLeavesAKeyUnique(t *testing.T) {
	target := fromPostgres(t, `CREATE TABLE t (a int, b int, c int, d int);
		CREATE UNIQUE INDEX known ON t (a, b) WHERE a IS NOT NULL AND b IS NOT NULL;
		CREATE UNIQUE INDEX other ON t (c) WHERE c IS NOT NULL AND d IS NOT NULL`).complete(t)
	target.Exec(t, "INSERT INTO t (a, b, c) VALUES (1, NULL, 1), (1, NULL, 1), (1, 2, 1)")
	wantRefusal(t, target.Database, "INSERT INTO t (a, b) VALUES (1, 2)", "known")
}

func TestALongUniqueKeyStillServesSearches(t *testing.T) {
	target := fromPostgres(t, "CREATE TABLE t (email text CONSTRAINT once UNIQUE)").complete(t)
	target.Exec(t, "INSERT INTO t VALUES (concat(repeat('a', 300), 1)), (concat(repeat('a', 300), 2))")
	wantRefusal(t, target.Database, "INSERT INTO t VALUES (concat(repeat('a', 300), 1))", "once")
	wantLines(t, target.Rows(t, "SELECT COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND INDEX_NAME = 'once_search'"),
		"email|255")
}
