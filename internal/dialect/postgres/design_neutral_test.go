package postgres_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func neutralColumn(name string, family schema.Family, typ schema.Type) schema.ColumnDefinition {
	return schema.ColumnDefinition{Column: schema.Column{Name: name, Type: typ}, Was: name, Family: family}
}

func neutralTable(name string, columns ...schema.ColumnDefinition) *schema.Definition {
	return &schema.Definition{Name: schema.TableName{Schema: "public", Name: name}, Was: schema.TableName{Schema: "shop", Name: name}, Columns: columns}
}

func neutral(tables ...*schema.Definition) *schema.Catalogue {
	return &schema.Catalogue{Server: schema.Server{Engine: "another"}, Tables: tables}
}

func on(columns ...string) (parts []schema.IndexPart) {
	for _, column := range columns {
		parts = append(parts, schema.IndexPart{Column: column})
	}
	return parts
}

var integer = schema.Type{Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32}

func TestEveryFamilyHasAType(t *testing.T) {
	cases := []struct {
		family  schema.Family
		typ     schema.Type
		members []string
		want    string
	}{
		{family: schema.Other, typ: schema.Type{Kind: record.String}, want: "text"},
		{family: schema.Other, typ: schema.Type{Kind: record.Bytes}, want: "bytea"},
		{family: schema.Boolean, want: "boolean"},
		{family: schema.Integer, typ: schema.Type{Kind: record.Int, Min: -32768, Max: 32767}, want: "smallint"},
		{family: schema.Integer, typ: schema.Type{Kind: record.Int, Max: 65535}, want: "integer"},
		{family: schema.Integer, typ: integer, want: "integer"},
		{family: schema.Integer, typ: schema.Type{Kind: record.Int, Max: math.MaxUint32}, want: "bigint"},
		{family: schema.Integer, typ: schema.Type{Kind: record.Int}, want: "bigint"},
		{family: schema.Integer, typ: schema.Type{Kind: record.Decimal, Precision: 20}, want: "numeric(20,0)"},
		{family: schema.Decimal, want: "numeric"},
		{family: schema.Decimal, typ: schema.Type{Precision: 65, Scale: 30}, want: "numeric(65,30)"},
		{family: schema.Decimal, typ: schema.Type{Precision: 1001}, want: "numeric"},
		{family: schema.Float32, want: "real"},
		{family: schema.Float64, want: "double precision"},
		{family: schema.Text, typ: schema.Type{MaxBytes: 65535}, want: "text"},
		{family: schema.Text, typ: schema.Type{Length: 1 << 24}, want: "text"},
		{family: schema.Text, typ: schema.Type{Length: 9}, want: "character varying(9)"},
		{family: schema.Text, typ: schema.Type{Length: 9, Padded: true}, want: "character(9)"},
		{family: schema.Text, typ: schema.Type{Padded: true}, want: "text"},
		{family: schema.Binary, typ: schema.Type{Length: 16, Padded: true}, want: "bytea"},
		{family: schema.Bits, typ: schema.Type{Bits: 64}, want: "bit(64)"},
		{family: schema.Bits, typ: schema.Type{Bits: schema.AnyBits}, want: "bit varying"},
		{family: schema.Date, want: "date"},
		{family: schema.Time, typ: schema.Type{Scale: 3}, want: "time(3) without time zone"},
		{family: schema.Duration, want: "interval(0)"},
		{family: schema.Duration, typ: schema.Type{Scale: 6}, want: "interval"},
		{family: schema.Timestamp, want: "timestamp(0) without time zone"},
		{family: schema.Instant, typ: schema.Type{Scale: 7}, want: "timestamp with time zone"},
		{family: schema.UUID, want: "uuid"},
		{family: schema.JSON, want: "json"},
		{family: schema.XML, want: "xml"},
		{family: schema.Enum, members: []string{"b", "", "it's", "b", "nul\x00"}, want: "t_c31_enum"},
		{family: schema.Enum, members: []string{strings.Repeat("x", 64)}, want: "text"},
		{family: schema.Set, members: []string{"a", "b"}, want: "text"},
		{family: schema.Array, typ: schema.Type{Kind: record.String}, want: "text"},
		{family: schema.Spatial, typ: schema.Type{Kind: record.Bytes}, want: "bytea"},
		{family: schema.Untyped, want: "text"},
	}
	table, seen := neutralTable("t"), map[schema.Family]bool{}
	var want, got []string
	for i, c := range cases {
		column := neutralColumn(fmt.Sprint("c", i), c.family, c.typ)
		column.Members = c.members
		table.Columns, want, seen[c.family] = append(table.Columns, column), append(want, c.want), true
	}
	same(t, "families", int(schema.Untyped)+1, len(seen))
	target := fresh(t, "")
	design := target.build(neutral(table), nil)
	for _, column := range target.describe(table.Name) {
		got = append(got, column.Type.SQL)
	}
	same(t, "types", want, got)
	same(t, "notes", []string{
		"changed: column c0", "changed: column c1", "changed: column c32", "changed: column c33", "changed: column c34", "changed: column c35",
		"values at risk: column c27", "values at risk: column c36",
	}, subjects(design))
	target.gives("INSERT INTO t (c33) VALUES (''), ('a,b') RETURNING enum_range(c31)", `{b,"",it's}`, `{b,"",it's}`)
	target.refuses("INSERT INTO t (c33) VALUES ('a,c')", "check")
	target.refuses("INSERT INTO t (c32) VALUES ('x')", "check")
}

func TestCounters(t *testing.T) {
	table := neutralTable("t")
	add := func(name string, typ schema.Type, notNull bool, counter schema.Counter) {
		column := neutralColumn(name, schema.Integer, typ)
		column.NotNull, column.Counter = notNull, &counter
		table.Columns = append(table.Columns, column)
	}
	add("fresh", integer, true, schema.Counter{Next: 1, Step: 1})
	add("ahead", integer, true, schema.Counter{Next: 500, Step: 1, Always: true})
	add("huge", schema.Type{Kind: record.Decimal, Precision: 20}, true, schema.Counter{Next: 1 << 40, Step: 1})
	add("nullable", integer, false, schema.Counter{Next: 21, Step: 10})
	add("down", integer, true, schema.Counter{Next: 7, Step: -1})
	add("below", integer, true, schema.Counter{Next: -5, Step: 1})
	full := neutralTable("full", neutralColumn("id", schema.Integer, integer))
	full.Columns[0].NotNull, full.Columns[0].Counter = true, &schema.Counter{Next: math.MaxInt32 + 1, Step: 1}

	target := fresh(t, "CREATE SEQUENCE t_fresh_seq")
	design := target.build(neutral(table, neutralTable("t_ahead_seq"), full), nil)
	target.gives("INSERT INTO t DEFAULT VALUES RETURNING *", "1|500|1099511627776|21|7|-5")
	target.refuses(`INSERT INTO "full" DEFAULT VALUES`, "maximum")
	target.refuses("INSERT INTO t (ahead) VALUES (1)", "ahead")

	target.Exec(t, "INSERT INTO t (fresh, down) VALUES (90, -3)")
	target.apply(design.Tables[0].Finish...)
	target.gives("INSERT INTO t DEFAULT VALUES RETURNING fresh, ahead, down", "91|502|-4")
}

func TestIndexesAndKeysOfAnotherEngine(t *testing.T) {
	text := func(name string, length int64) schema.ColumnDefinition {
		return neutralColumn(name, schema.Text, schema.Type{Kind: record.String, Length: length})
	}
	size := neutralColumn("size", schema.Enum, schema.Type{})
	size.Members = []string{"S", "L"}
	parent := neutralTable("parent", neutralColumn("id", schema.Integer, integer), text("short", 20), text("long", 0), size, neutralColumn("doc", schema.JSON, schema.Type{}))
	parent.Indexes = []schema.Index{
		{Name: "pk", Primary: true, Unique: true, Parts: []schema.IndexPart{{Column: "id", Descending: true}}},
		{Name: "by_size", Unique: true, Parts: on("size", "size")},
		{Name: "by_short", Parts: []schema.IndexPart{{Column: "short", Prefix: 5}}},
		{Name: "by_start", Unique: true, Parts: []schema.IndexPart{{Column: "long", Prefix: 3}}},
		{Name: "by_all", Unique: true, Method: "hash", Parts: on("long")},
		{Name: "by_doc", Parts: on("doc"), Comment: "it's\x00"},
		{Name: "by_words", Method: "fulltext", Parts: on("long")},
	}
	child := neutralTable("child", neutralColumn("loose", schema.Untyped, schema.Type{}), size, text("name", 20))
	child.Indexes = []schema.Index{{Name: "to_id", Unique: true, Parts: on("loose")}}
	for _, key := range [][3]string{{"to_id", "loose", "id"}, {"to_size", "size", "size"}, {"to_many", "name", "short"}, {"to_unlike", "name", "id"}} {
		child.ForeignKeys = append(child.ForeignKeys,
			schema.ForeignKey{Name: key[0], Columns: key[1:2], Parent: parent.Name, ParentColumns: key[2:], Unvalidated: true})
	}
	target := fresh(t, "CREATE TYPE parent_size_enum AS ENUM ('other')")
	same(t, "notes", []string{
		"changed: column doc", "changed: index by_all", "changed: index by_short", "changed: index by_start",
		"not carried over: foreign key to_many", "not carried over: foreign key to_unlike", "not carried over: index by_words",
		"values at risk: column id", "values at risk: column loose",
	}, subjects(target.build(neutral(child, parent), nil)))
	target.gives("SELECT conname, convalidated FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n' ORDER BY 1",
		"by_size|t", "pk|t", "to_id|t", "to_size|t")
	target.Exec(t, "INSERT INTO parent (id, size, long) SELECT 1, 'L', 'abc' || string_agg(md5(g::text), '') FROM generate_series(1, 500) g")
	target.refuses("INSERT INTO parent (id, long) VALUES (2, 'abcd')", "by_start")
}

func TestABrokenKeyStaysUnvalidated(t *testing.T) {
	node := neutralTable("node", neutralColumn("k", schema.Integer, integer), neutralColumn("up", schema.Integer, integer))
	node.Indexes = []schema.Index{{Name: "pk", Primary: true, Unique: true, Parts: on("k")}}
	node.ForeignKeys = []schema.ForeignKey{{Name: "fk", Columns: []string{"up"}, Parent: node.Name, ParentColumns: []string{"k"}}}
	target := fresh(t, "")
	design := target.pool.Design(neutral(node), target.server()).Tables[0]
	target.apply(design.Create)
	target.Exec(t, "INSERT INTO node VALUES (1, 99)")
	target.apply(design.Index[0][0], design.ForeignKeys[0].Add)
	same(t, "cause", dialect.BadData, dialect.CauseOf(dialect.Apply(t.Context(), target.pool, design.ForeignKeys[0].Validate, true)))
	target.gives("SELECT convalidated FROM pg_constraint WHERE contype = 'f'", "f")
}

// intoPublic gives every table and constraint a name of its own in the default schema, as a plan does.
func intoPublic(catalogue *schema.Catalogue) *schema.Catalogue {
	rename(wanting(catalogue), func(name schema.TableName) schema.TableName {
		return schema.TableName{Schema: "public", Name: name.Name}
	}, func(name string) string { return name })
	for _, table := range catalogue.Tables {
		for i := range table.Indexes {
			table.Indexes[i].Name = fmt.Sprint(table.Name.Name, "_index", i)
		}
		for i := range table.ForeignKeys {
			table.ForeignKeys[i].Name = fmt.Sprint(table.Name.Name, "_key", i)
		}
		for i := range table.Checks {
			table.Checks[i].Name = fmt.Sprint(table.Name.Name, "_check", i)
		}
	}
	return catalogue
}

func TestFromMariaDB(t *testing.T) {
	source := opened(t, dbtest.MariaDB(t), `
		CREATE TABLE t (
			id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, a TINYINT(1) DEFAULT 7, b INT UNSIGNED, c BIT(64), d BIT(3) DEFAULT b'101', e YEAR,
			f TIME(3) DEFAULT '100:00:00', g ENUM('z', 'a') NOT NULL DEFAULT 'a', h SET('x', 'y') DEFAULT 'x,y', i JSON, j FLOAT,
			k DATETIME DEFAULT '2020-01-02 03:04:05', l VARCHAR(9) DEFAULT 'it''s' COMMENT 'said', m INT AS (a * 2) VIRTUAL, n INT AS (m + 1) STORED,
			CHECK (a < 100));
		INSERT INTO t (id, b, c, e, f, g, h, i, j) VALUES (90, 4294967295, ~0, 2155, '-838:59:59', 'z', '', '{"b":1,  "b":1.0}', 1.2345678)`)
	json := source.Rows(t, "SELECT i FROM t")[0] // MariaDB keeps the text, and MySQL respells it
	target := fresh(t, "")
	same(t, "notes", []string{"changed: column h", "changed: column m", "changed: column n"},
		subjects(target.build(intoPublic(source.catalogue()), source.pool)))
	target.gives("INSERT INTO t DEFAULT VALUES; TABLE t",
		"90|7|4294967295|"+strings.Repeat("1", 64)+"|101|2155|-838:59:59|z||"+json+"|1.2345678|2020-01-02 03:04:05|it's|14|15",
		"91|7|NULL|NULL|101|NULL|100:00:00|a|x,y|NULL|NULL|2020-01-02 03:04:05|it's|14|NULL")
	target.refuses("INSERT INTO t (a) VALUES (100)", "check")
}

func TestALongUniqueKeyOfMariaDB(t *testing.T) {
	server := dbtest.MariaDB(t)
	if !server.Server.IsMariaDB() {
		t.Skip("MySQL has no such key")
	}
	source := opened(t, server, `CREATE TABLE t (body TEXT UNIQUE);
		INSERT INTO t SELECT group_concat(sha2(seq, 512)) FROM seq_1_to_100`)
	target := fresh(t, "")
	target.build(intoPublic(source.catalogue()), source.pool)
	target.Exec(t, "INSERT INTO t SELECT body || '.' FROM t")
	target.refuses("INSERT INTO t TABLE t", "duplicate key")
}

func TestFromSQLite(t *testing.T) {
	source := opened(t, dbtest.SQLite(t), `
		CREATE TABLE artist (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL DEFAULT 'anon' CHECK (name <> ''), any);
		CREATE TABLE album (artist REFERENCES artist ON DELETE CASCADE, price REAL, art BLOB);
		CREATE UNIQUE INDEX priced ON album (price DESC) WHERE price > 0;
		INSERT INTO artist VALUES (4, 'a', 1.5), (9, 'b', 'text'); DELETE FROM artist WHERE id = 9;
		INSERT INTO album VALUES (4, 0.1, x'00ff')`)
	target := fresh(t, "")
	same(t, "notes", []string{"values at risk: column any"},
		subjects(target.build(intoPublic(source.catalogue()), source.pool)))
	target.gives("INSERT INTO artist DEFAULT VALUES; SELECT * FROM artist LEFT JOIN album ON artist = id ORDER BY id",
		`4|a|1.5|4|0.1|\x00ff`, "10|anon|NULL|NULL|NULL|NULL")
	target.refuses("INSERT INTO album VALUES (4, 0.1)", "album_index0")
	target.refuses("INSERT INTO album VALUES (5)", "album_key0")
}
