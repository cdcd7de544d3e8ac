package sqlite_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func apply(t *testing.T, db dialect.Database, steps ...dialect.Step) {
	t.Helper()
	for _, step := range steps {
		if err := dialect.Apply(t.Context(), db, step, false); err != nil {
			t.Fatalf("%v in %q", err, step.SQL)
		}
	}
}

// build makes the tables in a new file, with every step twice, and holds Describe to the design.
func build(t *testing.T, wanted *schema.Catalogue) (db dialect.Database, file *dbtest.Database, notes []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new.db")
	file = &dbtest.Database{URL: "sqlite:" + path, Engine: "sqlite", Name: path}
	db = open(t, file.URL, dialect.Options{SkipForeignKeys: true})
	for i, table := range db.Design(wanted, db.Typical("sqlite")).Tables {
		steps := slices.Concat([]dialect.Step{table.Create}, slices.Concat(table.Index...), table.Finish)
		apply(t, db, slices.Repeat(steps, 2)...)
		conn, err := db.Reader(t.Context())
		must(t, err)
		described, err := conn.Describe(t.Context(), wanted.Tables[i].Name)
		conn.Release()
		if must(t, err); fmt.Sprint(described.Columns) != fmt.Sprint(table.Columns) {
			t.Errorf("designed %v\nand made %v", table.Columns, described.Columns)
		}
		for _, note := range table.Notes {
			notes = append(notes, note.Subject)
		}
	}
	return db, file, notes
}

func column(name string, family schema.Family, t schema.Type) schema.ColumnDefinition {
	return schema.ColumnDefinition{Column: schema.Column{Name: name, Type: t}, Was: name, Family: family}
}

func fromAnotherEngine(tables ...*schema.Definition) *schema.Catalogue {
	for _, table := range tables {
		table.Name.Schema = "main"
	}
	return &schema.Catalogue{Server: schema.Server{Engine: "another"}, Tables: tables}
}

func on(columns ...string) (parts []schema.IndexPart) {
	for _, name := range columns {
		parts = append(parts, schema.IndexPart{Column: name})
	}
	return parts
}

var int32Type = schema.Type{Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32}

func TestACopyOfASchemaIsTheSameSchema(t *testing.T) {
	source := catalogueAfter(t, awkwardSchema)
	_, file, notes := build(t, source)
	wantRows(t, notes)
	for i, table := range catalogueOf(t, file.URL).Tables {
		want := slices.DeleteFunc(outline(source.Tables[i]), func(line string) bool { return strings.Contains(line, "nowhere") })
		wantRows(t, outline(table), strings.Split(strings.NewReplacer("/* ) */ ", "", "k INTEGER", "k INT").Replace(strings.Join(want, "\n")), "\n")...)
	}
	wantRows(t, file.Rows(t, "SELECT name FROM pragma_table_list WHERE strict"), "firm")
}

func TestRenamedAndMissingColumnsInExpressions(t *testing.T) {
	source := catalogueAfter(t, `CREATE TABLE t (a INT, text TEXT, gone INT, CHECK (T.A > 0 AND CAST(text AS text) <> 'a'), CHECK (gone > a))`)
	table := source.Tables[0]
	table.Name.Name, table.Columns = "u", table.Columns[:2]
	table.Columns[0].Name, table.Columns[1].Name = "text", `a"`
	_, file, notes := build(t, source)
	wantRows(t, notes, "check (gone > a)")
	wantRows(t, outline(catalogueOf(t, file.URL).Tables[0]), "text INT", `a" TEXT`, `check "text" > 0 AND CAST("a""" AS text) <> 'a'`)
}

func TestEveryTypeKeepsItsValuesAndReadsBack(t *testing.T) {
	moment := func(kind record.Kind, n int64) record.Value { return record.Value{Kind: kind, Int: n} }
	floats := []record.Value{value.Float64(math.NaN()), value.Float64(math.Copysign(0, -1)), value.Float64(math.Inf(-1)), value.Float64(2), value.Float64(5e-324)}
	texts := []record.Value{value.Text("007"), value.Text("1.10"), value.Text(""), value.Text("a\x00é ")}
	for _, c := range []struct {
		family schema.Family
		from   schema.Type
		values []record.Value
	}{
		{schema.Boolean, schema.Type{Kind: record.Bool}, []record.Value{value.Bool(true), value.Bool(false)}},
		{schema.Integer, schema.Type{Kind: record.Int, Min: math.MinInt16, Max: math.MaxInt16}, []record.Value{value.Int(-32768)}},
		{schema.Integer, int32Type, []record.Value{value.Int(math.MaxInt32)}},
		{schema.Integer, schema.Type{Kind: record.Int, Min: math.MinInt64, Max: math.MaxInt64}, []record.Value{value.Int(math.MinInt64)}},
		{schema.Integer, schema.Type{Kind: record.Decimal, Precision: 20}, []record.Value{decimal("5"), decimal("9223372036854775808"), decimal("18446744073709551615")}},
		{schema.Decimal, schema.Type{Kind: record.Decimal, Precision: 18}, []record.Value{decimal("-999999999999999999")}},
		{schema.Decimal, schema.Type{Kind: record.Decimal, Precision: 10, Scale: 2}, []record.Value{decimal("12.50")}},
		{schema.Decimal, schema.Type{Kind: record.Decimal, Precision: 2, Scale: -3}, []record.Value{decimal("12000")}},
		{schema.Decimal, schema.Type{Kind: record.Decimal}, []record.Value{decimal("12345678901234567890.0000000000010")}},
		{schema.Float64, schema.Type{Kind: record.Float64}, floats},
		{schema.Float32, schema.Type{Kind: record.Float32}, []record.Value{value.Float32(0.1), value.Float32(float32(math.NaN()))}},
		{schema.Text, schema.Type{Kind: record.String}, texts},
		{schema.Text, schema.Type{Kind: record.String, Length: 9}, texts},
		{schema.Text, schema.Type{Kind: record.String, Length: 9, Padded: true}, texts},
		{schema.JSON, schema.Type{Kind: record.String}, []record.Value{value.Text("1.0"), value.Text("9007199254740993e0")}},
		{schema.XML, schema.Type{Kind: record.String}, texts},
		{schema.Binary, schema.Type{Kind: record.Bytes, Length: 16}, []record.Value{{Kind: record.Bytes, Bytes: []byte("12")}}},
		{schema.UUID, schema.Type{Kind: record.UUID}, []record.Value{{Kind: record.UUID, Bytes: []byte("1234567e-1234-1234-1234-123456789012")}}},
		{schema.Date, schema.Type{Kind: record.Date}, []record.Value{moment(record.Date, -719162)}},
		{schema.Time, schema.Type{Kind: record.Time, Scale: 6}, []record.Value{moment(record.Time, 1)}},
		{schema.Duration, schema.Type{Kind: record.Time, Scale: 3}, []record.Value{value.Text("-838:59:59.500"), moment(record.Time, 0)}},
		{schema.Timestamp, schema.Type{Kind: record.Timestamp}, []record.Value{moment(record.Timestamp, value.Second)}},
		{schema.Instant, schema.Type{Kind: record.Instant, Scale: 6}, []record.Value{moment(record.Instant, -1)}},
	} {
		db, file, _ := build(t, fromAnotherEngine(&schema.Definition{Name: schema.TableName{Name: "t"}, Columns: []schema.ColumnDefinition{column("v", c.family, c.from)}}))
		back := catalogueOf(t, file.URL).Tables[0].Columns[0]
		got := back.Type
		if got.SQL, got.Special = "", nil; got.Kind != record.Int {
			got.Min, got.Max = 0, 0
		}
		if back.Family != c.family || fmt.Sprint(got) != fmt.Sprint(c.from) {
			t.Errorf("%s reads back as family %d and %+v, want %d and %+v", back.Type.SQL, back.Family, got, c.family, c.from)
		}
		conn := begin(t, db)
		for _, v := range c.values {
			must(t, load(t, conn, "t", dialect.Insert, &source{{v}}))
			rows, err := conn.Query(t.Context(), "DELETE FROM t RETURNING v")
			must(t, err)
			row, err := rows.Read()
			must(t, err)
			if row[0].Kind == record.Float64 && v.Kind == record.Decimal {
				t.Errorf("%s made a float of %s", back.Type.SQL, v.Bytes)
			}
			must(t, schema.NewFitter(back.Column).Fit(&row[0]))
			wantRows(t, []string{show(row)}, show(record.Row{v}))
			must(t, rows.Close())
		}
	}
}

func TestKeysAndCountersOfAnotherEngine(t *testing.T) {
	text := schema.Type{Kind: record.String, Length: 20}
	parent := &schema.Definition{
		Name: schema.TableName{Name: "parent"}, Comment: "ends */ here",
		Columns: []schema.ColumnDefinition{column("id", schema.Integer, int32Type), column("code", schema.Text, text), column("mood", schema.Enum, text)},
		Indexes: []schema.Index{
			{Name: "parent_pk", Primary: true, Unique: true, Parts: on("id")}, {Name: "by_code", Parts: on("code")},
			{Name: "start", Unique: true, Parts: []schema.IndexPart{{Column: "code", Prefix: 2}}}, {Name: "words", Method: "fulltext", Parts: on("code")},
		},
	}
	parent.Columns[0].Counter, parent.Columns[2].Members = &schema.Counter{Next: 500, Step: 1}, []string{"it's", "b"}
	child := &schema.Definition{
		Name:    schema.TableName{Name: "child"},
		Columns: []schema.ColumnDefinition{column("up", schema.Integer, int32Type), column("code", schema.Text, text)},
		Indexes: []schema.Index{{Primary: true, Unique: true, Parts: on("up")}},
	}
	wanted := fromAnotherEngine(child, parent)
	child.ForeignKeys = []schema.ForeignKey{
		{Name: "to_id", Columns: []string{"up"}, Parent: parent.Name, ParentColumns: []string{"id"}, OnDelete: "CASCADE"},
		{Name: "to_code", Columns: []string{"code"}, Parent: parent.Name, ParentColumns: []string{"code"}},
	}
	db, file, notes := build(t, wanted)
	wantRows(t, notes, "foreign key to_code", "index words")
	conn := begin(t, db)
	must(t, load(t, conn, "child", dialect.Insert, &source{{value.Int(500), {}}}))
	wantRows(t, query(t, conn, "INSERT INTO parent (code, mood) VALUES ('abc', 'it''s') RETURNING id"), "integer:500")
	wantError(t, load(t, conn, "parent", dialect.Insert, &source{{value.Int(1), value.Text("abd"), {}}}), dialect.Duplicate, "start")
	wantError(t, load(t, conn, "parent", dialect.Insert, &source{{value.Int(1), {}, value.Text("c")}}), dialect.BadData, "CHECK")
	must(t, conn.Commit(t.Context()))
	conn.Release()

	tables := catalogueOf(t, file.URL).Tables
	wantRows(t, outline(tables[0]), "up INT4 required", "code VARCHAR(20)", "index primary unique [up]", "key to_id [up] parent [id] delete=CASCADE")
	if id := tables[1].Columns[0]; id.Type.Max != math.MaxInt32 || id.Counter.Next != 501 {
		t.Errorf("the counter reads back as %+v, next %d", id.Type, id.Counter.Next)
	}
	for _, next := range []int64{900, 7} {
		apply(t, db, db.Finish(tables[1], map[string]int64{"id": next}, schema.Server{})...)
	}
	apply(t, db, db.Empty(tables[1:])...)
	wantRows(t, file.Rows(t, "INSERT INTO parent DEFAULT VALUES RETURNING id"), "900")
	wantRows(t, file.Rows(t, "SELECT up FROM child"), "500")

	// Another user of the same file still has its keys enforced.
	strict := begin(t, open(t, file.URL, dialect.Options{}))
	wantError(t, load(t, strict, "child", dialect.Insert, &source{{value.Int(7), {}}}), dialect.BadData, "FOREIGN KEY")
	strict.Release()
	apply(t, db, slices.Repeat(db.Drop(tables[1:]), 2)...)
	wantRows(t, file.Rows(t, "SELECT up FROM child"), "500")
}
