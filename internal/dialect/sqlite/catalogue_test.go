package sqlite_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func catalogueOf(t *testing.T, url string) *schema.Catalogue {
	t.Helper()
	conn, err := open(t, url, dialect.Options{}).Reader(t.Context())
	must(t, err)
	defer conn.Release()
	catalogue, err := conn.Catalogue(t.Context(), nil)
	must(t, err)
	return catalogue
}

func catalogueAfter(t *testing.T, statements string) *schema.Catalogue {
	t.Helper()
	file := dbtest.SQLite(t)
	file.Exec(t, statements)
	return catalogueOf(t, file.URL)
}

func sqlOf(e *schema.Expression) string {
	if e == nil {
		return ""
	}
	return e.SQL
}

// outline has a line for each thing in a table, with only what is set.
func outline(table *schema.Definition) (lines []string) {
	add := func(facts ...any) {
		var words []string
		for i := 0; i < len(facts); i += 2 {
			switch text := fmt.Sprint(facts[i+1]); text {
			case "", "false":
			case "true":
				words = append(words, facts[i].(string))
			default:
				words = append(words, facts[i].(string)+text)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, c := range table.Columns {
		next := ""
		if c.Counter != nil {
			next = fmt.Sprint(c.Counter.Next)
		}
		add("", c.Name, "", c.Type.SQL, "required", c.NotNull, "folds", c.Folds, "default=", sqlOf(c.Default), "as=", sqlOf(c.Computed), "virtual", c.Virtual, "next=", next)
	}
	for _, index := range table.Indexes {
		var parts []string
		for _, part := range index.Parts {
			parts = append(parts, part.Column+sqlOf(part.Expression)+map[bool]string{true: " desc"}[part.Descending])
		}
		add("index", true, "", index.Name, "primary", index.Primary, "unique", index.Unique, "", parts, "where=", sqlOf(index.Where))
	}
	for _, key := range table.ForeignKeys {
		add("key", true, "", key.Name, "", key.Columns, "", key.Parent.Name, "", key.ParentColumns,
			"delete=", key.OnDelete, "update=", key.OnUpdate, "deferrable", key.Deferrable, "deferred", key.Deferred)
	}
	for _, check := range table.Checks {
		add("check", true, "", check.Name, "", check.Condition.SQL, "needs=", check.Condition.Needs)
	}
	for _, lack := range table.Lacks {
		add("lacks ", lack.Subject, "natively", lack.Native)
	}
	return lines
}

const awkwardSchema = `
CREATE TABLE "Par ent" (a INT, 'B' TEXT COLLATE NOCASE, [c,)] "odd type", -- CHECK (in a comment
	CONSTRAINT pk PRIMARY KEY (b, a DESC) CONSTRAINT u UNIQUE ([C,)]) ON CONFLICT IGNORE CHECK (a <> ')')) WITHOUT ROWID;
CREATE TABLE child (
	id INTEGER, x DEFAULT word, y INT NOT NULL ON CONFLICT REPLACE DEFAULT (1 + /* ) */ 2) CONSTRAINT positive CHECK (Y > 0),
	up REFERENCES CHILD ON DELETE SET DEFAULT DEFERRABLE INITIALLY DEFERRED, twice INT AS (y * 2), kept TEXT GENERATED ALWAYS AS (x || 'a') STORED,
	lost INT REFERENCES nowhere (id),
	PRIMARY KEY (id AUTOINCREMENT), CONSTRAINT both FOREIGN KEY (X, Y) REFERENCES "PAR ENT" ON UPDATE CASCADE NOT DEFERRABLE);
ALTER TABLE child ADD COLUMN late TEXT DEFAULT "it's" REFERENCES "par ent" ("C,)");
CREATE UNIQUE INDEX "ix (1" ON child (lower(x) COLLATE NOCASE DESC, y) WHERE up IS NOT NULL;
CREATE TABLE firm (k INTEGER PRIMARY KEY DESC, v ANY) STRICT;
INSERT INTO child (id, y) VALUES (3, 1), (90, 1); DELETE FROM child WHERE id = 90;`

func TestCatalogueReadsWhatOnlyTheStatementsTell(t *testing.T) {
	tables := catalogueAfter(t, awkwardSchema).Tables
	wantRows(t, outline(tables[0]),
		"a INT required", "B TEXT required folds", "c,) odd type",
		"index pk primary unique [B a desc]", "index u unique [c,)]", "check a <> ')'",
		"lacks index u: ON CONFLICT IGNORE natively", "lacks WITHOUT ROWID natively")
	wantRows(t, outline(tables[1]),
		"id INTEGER required next=91", "x default='word'", "y INT required default=1 + /* ) */ 2", "up", "twice INT as=y * 2 virtual",
		"kept TEXT as=x || 'a'", "lost INT", "late TEXT default='it''s'",
		"index primary unique [id]", "index ix (1 unique [lower(x) desc y] where=up IS NOT NULL",
		"key [up] child [id] delete=SET DEFAULT deferrable deferred", "key [late] Par ent [c,)]", "key both [x y] Par ent [B a] update=CASCADE",
		"check positive Y > 0",
		"lacks column y: NOT NULL ON CONFLICT REPLACE natively", "lacks index ix (1: COLLATE NOCASE natively",
		"lacks foreign key on lost: what it refers to in nowhere does not exist")
	wantRows(t, outline(tables[2]), "k INTEGER required", "v ANY", "index primary unique [k desc]")
	if up := tables[1].Column("up"); up.Family != schema.Integer {
		t.Errorf("a column with no type that refers to an integer has the family %d", up.Family)
	}
}

func TestDeclaredTypesAreReadAsIntentions(t *testing.T) {
	type meaning struct {
		family           schema.Family
		most, length     int64
		precision, scale int
	}
	for declared, want := range map[string]meaning{
		"integer": {family: schema.Integer, most: math.MaxInt64}, "INT(11)": {family: schema.Integer, most: math.MaxInt64},
		"UNSIGNED BIG INT": {family: schema.Integer, most: math.MaxInt64}, "tinyint(1)": {family: schema.Integer, most: math.MaxInt16},
		"smallint unsigned": {family: schema.Integer, most: math.MaxInt32}, "bool": {family: schema.Boolean},
		"NVARCHAR ( 40 )": {family: schema.Text, length: 40}, "varchar": {family: schema.Text}, "STRING": {family: schema.Text},
		"NUMERIC(10,2)": {family: schema.Decimal, precision: 10, scale: 2}, "decimal": {family: schema.Decimal}, "DECIMAL(2,5)": {family: schema.Decimal},
		"float": {family: schema.Float64}, "DOUBLE PRECISION": {family: schema.Float64}, "BLOB": {family: schema.Binary},
		"time": {family: schema.Time, scale: 6}, "datetime(3)": {family: schema.Timestamp, scale: 3}, "json": {family: schema.JSON},
		"": {family: schema.Untyped}, "POINT": {family: schema.Untyped}, "INTERVAL": {family: schema.Untyped},
	} {
		c := catalogueAfter(t, "CREATE TABLE t (v "+declared+")").Tables[0].Columns[0]
		got := meaning{c.Family, 0, c.Type.Length, c.Type.Precision, c.Type.Scale}
		if c.Family == schema.Integer {
			got.most = c.Type.Max
		}
		if got != want {
			t.Errorf("%q means %+v, want %+v", declared, got, want)
		}
	}
	rails := catalogueAfter(t, "CREATE TABLE ar_internal_metadata (key); CREATE TABLE shop (opens time)")
	if family := rails.Tables[1].Columns[0].Family; family != schema.Timestamp {
		t.Errorf("a time of Rails, which has a date in it, has the family %d", family)
	}
}

func TestWhatOnlyAnotherProgramCanReadHidesNothingElse(t *testing.T) {
	catalogue := catalogueAfter(t, `CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone;
		CREATE VIRTUAL TABLE words USING fts5(body); CREATE TABLE t (a TEXT COLLATE NOCASE, b CHECK (abs(b))); INSERT INTO t VALUES ('a', 1);
		CREATE VIEW v AS SELECT a, b + 1 AS c FROM t; CREATE TRIGGER note AFTER INSERT ON T BEGIN SELECT 1; END;
		PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET sql = replace(replace(sql, 'NOCASE', 'LOCALIZED'), 'abs', 'own') WHERE name = 't'`)
	var names []string
	for _, table := range catalogue.Tables {
		names = append(names, fmt.Sprint(table.Name, " ", table.Form == schema.View, " ", len(table.Columns), " ", len(table.Triggers)))
	}
	wantRows(t, names, "main.t false 2 1", "main.v true 2 0", "main.words true 1 0")
	wantRows(t, outline(catalogue.Tables[0]), "a TEXT folds", "b", "check own(b) needs=function own", "lacks column a: COLLATE LOCALIZED")
	if len(catalogue.Others) != 1 || catalogue.Others[0].Name.Name != "broken" {
		t.Errorf("the other objects are %v", catalogue.Others)
	}
}

func TestSizesFollowTheRows(t *testing.T) {
	table := catalogueAfter(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT); CREATE INDEX ix ON t (body);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
		INSERT INTO t SELECT i * 1000, printf('%.*c', iif(i > 1000, 190, 10), 'x') FROM n`).Tables[0]
	if table.Rows != 2000 || table.Bytes < 200_000 || table.Bytes > 230_000 || table.Indexes[1].Bytes < 200_000 {
		t.Errorf("%d rows, %d bytes and an index of %d", table.Rows, table.Bytes, table.Indexes[1].Bytes)
	}
}

func TestReadingMakesAndChangesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.db")
	_, err := open(t, "sqlite:"+path, dialect.Options{}).Reader(t.Context())
	if _, absent := errors.AsType[*fs.PathError](err); !absent || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a file that does not exist gave %v", err)
	}

	// A copy of a file in use is what a program that was killed leaves.
	live := dbtest.SQLite(t)
	writer, err := open(t, live.URL, dialect.Options{}).Writer(t.Context())
	must(t, err)
	defer writer.Release()
	exec(t, writer, "PRAGMA journal_mode = WAL")
	exec(t, writer, "CREATE TABLE t (a)")
	contents := map[string][]byte{"": nil, "-wal": nil}
	for suffix := range contents {
		contents[suffix], err = os.ReadFile(live.Name + suffix)
		must(t, errors.Join(err, os.WriteFile(path+suffix, contents[suffix], 0o600)))
	}
	t.Run("read", func(t *testing.T) {
		if tables := catalogueOf(t, "sqlite:"+path).Tables; len(tables) != 1 {
			t.Errorf("found %d tables", len(tables))
		}
	})
	for suffix, before := range contents {
		if after, err := os.ReadFile(path + suffix); err != nil || string(after) != string(before) {
			t.Errorf("the file%s was changed: %v", suffix, err)
		}
	}
}

func TestMarkIsEqualOnlyForTheSameData(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		file := dbtest.SQLite(t)
		file.Exec(t, "PRAGMA journal_mode = "+mode+"; CREATE TABLE t (a); INSERT INTO t VALUES (1)")
		past := time.Now().Add(-time.Hour)
		must(t, os.Chtimes(file.Name, past, past))
		db := open(t, file.URL, dialect.Options{})
		mark := func() string {
			view, err := db.View(t.Context(), dialect.ViewRequest{Readers: 2})
			must(t, err)
			defer view.Close()
			return view.Mark()
		}
		first := mark()
		if again := mark(); first == "" || again != first {
			t.Errorf("%s: the same data has the marks %q and %q", mode, first, again)
		}
		writer := begin(t, db)
		exec(t, writer, "UPDATE t SET a = 2")
		must(t, writer.Commit(t.Context()))
		must(t, os.Chtimes(file.Name, past, past))
		if mark() == first {
			t.Errorf("%s: other data has the same mark", mode)
		}
	}
}
