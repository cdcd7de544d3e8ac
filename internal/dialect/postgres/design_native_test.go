package postgres_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// eachSchema fills a source from each file in testdata/same. A number in its name is the release that it needs.
func eachSchema(t *testing.T, test func(t *testing.T, source side)) {
	files, err := filepath.Glob("testdata/same/*.sql")
	if err != nil || len(files) == 0 {
		t.Fatalf("no schemas: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".sql")
		t.Run(name, func(t *testing.T) {
			sql, err := os.ReadFile(file)
			must(t, err)
			release, _ := strconv.Atoi(strings.TrimPrefix(filepath.Ext(name), "."))
			source := fresh(t, "").needs(release)
			source.Exec(t, string(sql))
			test(t, source)
		})
	}
}

func TestACopyDumpsLikeItsSource(t *testing.T) {
	eachSchema(t, func(t *testing.T, source side) {
		wanted, target := wanting(source.catalogue()), fresh(t, "")
		for _, table := range wanted.Tables {
			var columns []schema.Column
			for _, column := range table.Columns {
				columns = append(columns, column.Column)
			}
			same(t, "the catalogue's columns of "+table.Name.String(), source.describe(table.Name), columns, comparingTypes...)
		}
		design := target.build(wanted, source.pool)
		same(t, "notes", nil, subjects(design))
		same(t, "pg_dump", source.dump(), target.dump())
		same(t, "a second design", design, target.pool.Design(wanted, target.server()), comparingTypes...)
	})
}

// rename maps every name of a catalogue, as a plan does.
func rename(catalogue *schema.Catalogue, table func(schema.TableName) schema.TableName, column func(string) string) {
	all := func(names []string) {
		for i := range names {
			names[i] = column(names[i])
		}
	}
	for _, t := range catalogue.Tables {
		t.Name = table(t.Name)
		for i := range t.Parents {
			t.Parents[i] = table(t.Parents[i])
		}
		for i := range t.Columns {
			t.Columns[i].Name = column(t.Columns[i].Name)
		}
		for _, index := range t.Indexes {
			for i, part := range index.Parts {
				if part.Expression == nil {
					index.Parts[i].Column = column(part.Column)
				}
			}
		}
		for i := range t.ForeignKeys {
			key := &t.ForeignKeys[i]
			key.Parent = table(key.Parent)
			all(key.Columns)
			all(key.ParentColumns)
		}
	}
}

func TestACopyUnderOtherNamesCopiesBack(t *testing.T) {
	const mark = "it's "
	eachSchema(t, func(t *testing.T, source side) {
		through, back := fresh(t, ""), fresh(t, "")
		there := wanting(source.catalogue())
		rename(there, func(name schema.TableName) schema.TableName {
			return schema.TableName{Schema: mark + name.Schema, Name: mark + name.Name}
		}, func(name string) string { return mark + name })
		same(t, "notes", nil, subjects(through.build(there, source.pool)))
		through.gives(`SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
			UNION SELECT typname FROM pg_type WHERE typnamespace = 'public'::regnamespace AND typtype <> 'b' AND typname NOT LIKE '%_%'`)

		home := wanting(through.catalogue())
		rename(home, func(name schema.TableName) schema.TableName {
			return schema.TableName{Schema: strings.TrimPrefix(name.Schema, mark), Name: strings.TrimPrefix(name.Name, mark)}
		}, func(name string) string { return strings.TrimPrefix(name, mark) })
		back.build(home, through.pool)
		if source.server().Major < 18 { // which names each NOT NULL after the table that first had it
			same(t, "pg_dump", source.dump(), back.dump())
		}
	})
}

func TestWhatNeedsAFunctionIsNoted(t *testing.T) {
	source := fresh(t, `
		CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + 1';
		CREATE DOMAIN d AS int DEFAULT f(1) CONSTRAINT kept CHECK (VALUE > 0) CONSTRAINT lost CHECK (f(VALUE) > 0);
		CREATE UNLOGGED TABLE t (a int DEFAULT f(1), b int GENERATED ALWAYS AS (f(a)) STORED, c d, CONSTRAINT k CHECK (f(a) > 0));
		CREATE INDEX by_f ON t (f(a));
		CREATE INDEX where_f ON t (a) WHERE f(a) > 1;
		INSERT INTO t DEFAULT VALUES;
		CREATE TABLE p (a int) PARTITION BY LIST (f(a));
		CREATE TABLE p1 PARTITION OF p FOR VALUES IN (2);
		INSERT INTO p VALUES (1);
		CREATE TYPE e AS ENUM ('a', 'b', 'c');
		CREATE TABLE h (a e) PARTITION BY HASH (a);
		CREATE TABLE h0 PARTITION OF h FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO h VALUES ('a'), ('b'), ('c');
		CREATE TABLE holder (whole t, many t[]);
		INSERT INTO holder SELECT t, ARRAY[t] FROM t`)
	target := fresh(t, "")
	same(t, "notes", []string{
		"changed: column b", "changed: its partitions", "changed: its partitions", "changed: the table", "changed: type public.t",
		"not carried over: check k", "not carried over: check lost of domain public.d", "not carried over: default of column a",
		"not carried over: default of domain public.d", "not carried over: index by_f", "not carried over: index where_f",
	}, subjects(target.build(wanting(source.catalogue()), source.pool)))
	target.gives("SELECT *, (SELECT count(*) FROM p), (SELECT count(*) FROM h), (SELECT (whole).b FROM holder) FROM t", "2|3|2|1|3|3")
	target.refuses("INSERT INTO t (c) VALUES (0)", "kept")
}

func TestPartOfADatabase(t *testing.T) {
	source := fresh(t, `
		CREATE TYPE needed AS ENUM ('a'); CREATE TYPE spare AS ENUM ('b');
		CREATE SEQUENCE called; CREATE SCHEMA far; CREATE SEQUENCE far.away;
		CREATE TABLE other (id serial, s spare);
		CREATE TABLE t (id int DEFAULT nextval('other_id_seq'), n needed, secret text, wide serial, CHECK (secret <> ''));
		CREATE INDEX covering ON t (id) INCLUDE (secret, n);
		INSERT INTO t (n, secret) VALUES ('a', 's');
		CREATE MATERIALIZED VIEW m AS SELECT id, n FROM t`)
	wanted := wanting(source.catalogue(), "t", "m")
	table := tableIn(t, wanted, "t")
	table.Columns = slices.Delete(table.Columns, 2, 3)
	table.Column("wide").Override = "bigint"
	target := fresh(t, "")
	same(t, "notes", []string{"changed: index covering", "not carried over: check t_secret_check", "not carried over: sequence far.away"},
		subjects(target.build(wanted, source.pool)))
	target.gives("SELECT typname FROM pg_type WHERE typtype = 'e'", "needed")
	target.gives("SELECT sequencename, data_type FROM pg_sequences ORDER BY 1", "called|bigint", "other_id_seq|integer", "t_wide_seq|bigint")
	target.gives("INSERT INTO t DEFAULT VALUES RETURNING id, wide", "2|2")
	target.gives("TABLE m", "1|a")
}

func TestOverriddenTypes(t *testing.T) {
	source := fresh(t, `CREATE TABLE t (doc text DEFAULT '{}' CHECK (doc <> ''), n int GENERATED ALWAYS AS IDENTITY CHECK (n > 0), code serial);
		CREATE INDEX patterned ON t (doc text_pattern_ops); CREATE INDEX lowered ON t (lower(doc)); INSERT INTO t VALUES ('[1]')`)
	wanted, target := source.catalogue(), fresh(t, "")
	for name, typ := range map[string]string{"doc": "jsonb", "n": "numeric(30)", "code": "text"} {
		wanted.Tables[0].Column(name).Override = typ
	}
	same(t, "notes", []string{"not carried over: check t_doc_check", "not carried over: counter of column code", "not carried over: index lowered"},
		subjects(target.build(wanted, source.pool)))
	target.gives("INSERT INTO t (code) VALUES ('x'); TABLE t", "[1]|1|1", "{}|2|x")
	target.refuses("INSERT INTO t (n, code) VALUES (0, 'y')", "t_n_check")
}

func TestASmallTableTakesOneStatementAStep(t *testing.T) {
	db := fresh(t, "CREATE TABLE t (id serial PRIMARY KEY, name text DEFAULT 'x' CHECK (name <> ''))")
	table := db.pool.Design(db.catalogue(), db.server()).Tables[0]
	var sizes []int
	for _, step := range slices.Concat([]dialect.Step{table.Create}, slices.Concat(table.Index...), table.Finish) {
		sizes = append(sizes, len(step.SQL))
	}
	same(t, "statements", []int{1, 1, 1, 1}, sizes)
}

func TestAnOlderTargetGetsNotes(t *testing.T) {
	source := fresh(t, "").needs(15)
	sql, err := os.ReadFile("testdata/same/newer.15.sql")
	must(t, err)
	source.Exec(t, string(sql))
	source.Exec(t, "ALTER TABLE newer SET (autovacuum_vacuum_insert_threshold = 5)")
	older := source.pool.Typical("postgres")
	older.Major = 12
	design := source.pool.Design(wanting(source.catalogue()), older)
	same(t, "notes", []string{
		"changed: column e", "changed: column f", "not carried over: NULLS NOT DISTINCT of index newer_a_b_idx",
		"not carried over: NULLS NOT DISTINCT of index tenant_a_b_key", "not carried over: ON DELETE of foreign key newer_a_b_fkey",
		"not carried over: compression of column g", "not carried over: default of column f",
		"not carried over: storage parameter autovacuum_vacuum_insert_threshold",
	}, subjects(design))
	target := fresh(t, "")
	target.apply(design.Tables[0].Create)
	target.gives("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'newer'::regclass AND attnum IN (3, 4, 5) ORDER BY attnum",
		"numeric(5,0)", "numeric(5,5)", "text")
}

func TestAnExtensionIsUsedWhereTheTargetHasIt(t *testing.T) {
	source := fresh(t, "").needs(13)
	source.Exec(t, `CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION pgcrypto;
		CREATE TABLE t (a citext CHECK (a <> 'x'), b text); CREATE INDEX ON t USING gin (b gin_trgm_ops); INSERT INTO t VALUES ('A', 'b')`)
	target := fresh(t, "CREATE SCHEMA kit; CREATE EXTENSION citext SCHEMA kit; CREATE EXTENSION pg_trgm SCHEMA kit")
	same(t, "notes", []string{"not carried over: extension pgcrypto"}, subjects(target.build(wanting(source.catalogue()), source.pool)))
	target.refuses("INSERT INTO t VALUES ('X')", "t_a_check")
}

func TestAQueryKeepsItsTypes(t *testing.T) {
	source := fresh(t, "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE other (m mood); CREATE VIEW v AS SELECT '{sad}'::mood[] AS a, '1 day'::interval AS b")
	wanted := wanting(source.catalogue(), "v")
	for i := range wanted.Tables[0].Columns {
		wanted.Tables[0].Columns[i].Native = nil
	}
	target := fresh(t, "")
	target.build(wanted, source.pool)
	target.gives("SELECT a, pg_typeof(a), pg_typeof(b) FROM v", "{sad}|mood[]|interval")
}

func TestNaming(t *testing.T) {
	db := fresh(t, "")
	fit := db.pool.Naming(db.server()).Fit
	for _, name := range []string{"xmin", "", "a\x00b", strings.Repeat("é", 40), "pg_own", "information_schema"} {
		in, column := fit(dialect.SchemaName, name, 0), fit(dialect.ColumnName, name, 0)
		db.Exec(t, "CREATE SCHEMA "+db.pool.Quote(in)+" CREATE TABLE t ("+db.pool.Quote(column)+" int)")
		same(t, "the column", column, db.describe(schema.TableName{Schema: in, Name: "t"})[0].Name)
	}
	same(t, "with room to spare", strings.Repeat("é", 29), fit(dialect.TableName, strings.Repeat("é", 40), 4))
}
