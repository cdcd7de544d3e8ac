package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func neutralColumn(name string, family schema.Family, of schema.Type) schema.ColumnDefinition {
	return schema.ColumnDefinition{Column: schema.Column{Name: name, Type: of}, Was: name, Family: family}
}

func textColumn(name string, length int64) schema.ColumnDefinition {
	return neutralColumn(name, schema.Text, schema.Type{Kind: record.String, Length: length})
}

func neutralTable(name string, columns ...schema.ColumnDefinition) *schema.Definition {
	return &schema.Definition{Name: schema.TableName{Name: name}, Was: schema.TableName{Name: name}, Columns: columns}
}

func neutral(tables ...*schema.Definition) *schema.Catalogue {
	return &schema.Catalogue{Server: schema.Server{Engine: "other", Product: "Other"}, Tables: tables}
}

var familyCases = []struct {
	family  schema.Family
	of      schema.Type
	members []string
	// want is MySQL's type, and note a pattern.
	want, value, note string
}{
	{family: schema.Boolean, of: schema.Type{Kind: record.Bool}, want: "tinyint(1)", value: "1"},
	{family: schema.Integer, of: schema.Type{Kind: record.Int, Max: 255}, want: "tinyint unsigned", value: "255"},
	{family: schema.Integer, of: schema.Type{Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32}, want: "int", value: "-2147483648"},
	{family: schema.Integer, of: schema.Type{Kind: record.Int}, want: "bigint", value: "9223372036854775807"},
	{family: schema.Integer, of: schema.Type{Kind: record.Decimal, Precision: 38}, want: "decimal(38,0)", value: strings.Repeat("9", 38)},
	{family: schema.Decimal, of: schema.Type{Precision: 2, Scale: -3}, want: "decimal(5,0)", value: "99000"},
	{family: schema.Decimal, of: schema.Type{Precision: 2, Scale: 5}, want: "decimal(5,5)", value: "0.00099"},
	{family: schema.Decimal, of: schema.Type{Precision: 5, Scale: 2, Special: func([]byte) bool { return true }}, want: "decimal(5,2)", value: "1.50", note: "nan=null"},
	{family: schema.Decimal, want: "decimal(65,30)", value: "0.5" + strings.Repeat("0", 29), note: "risk.*35 digits.*--type t.c8=text"},
	{family: schema.Decimal, of: schema.Type{Precision: 78}, want: "decimal(65,0)", value: "7", note: "risk.*65 digits"},
	{family: schema.Float32, of: schema.Type{Finite: true}, want: "float", value: "1.2345678"},
	{family: schema.Float64, want: "double", value: "5e-324", note: "risk.*infinity=null"},
	{family: schema.Text, want: "longtext", value: "😀 "},
	{family: schema.Text, of: schema.Type{Length: 3, Padded: true}, want: "char(3)", value: "😀😀😀"},
	{family: schema.Text, of: schema.Type{Length: 300, Padded: true}, want: "varchar(300)", value: "a"},
	{family: schema.Text, of: schema.Type{MaxBytes: 63}, want: "varchar(63)", value: "a "},
	{family: schema.Text, of: schema.Type{Length: 20000}, want: "mediumtext", value: strings.Repeat("😀", 20000), note: "changed.*does not limit"},
	{family: schema.Binary, of: schema.Type{Kind: record.Bytes}, want: "longblob", value: "\x00\xff"},
	{family: schema.Binary, of: schema.Type{Kind: record.Bytes, Length: 2, Padded: true}, want: "binary(2)", value: "\xff\x00"},
	{family: schema.Binary, of: schema.Type{Kind: record.Bytes, Length: 2000}, want: "varbinary(2000)", value: "a"},
	{family: schema.Bits, of: schema.Type{Bits: 9}, want: "bit(9)", value: "511"},
	{family: schema.Bits, of: schema.Type{Bits: 65}, want: "varchar(65) CHARACTER SET ascii", value: strings.Repeat("1", 65), note: "changed.*binary digits"},
	{family: schema.Bits, of: schema.Type{Bits: schema.AnyBits}, want: "longtext CHARACTER SET ascii", value: "001", note: "changed.*binary digits"},
	{family: schema.Date, of: schema.Type{Min: -3e6, Max: 2e9}, want: "date", value: "0001-01-01", note: "risk.*out-of-range"},
	{family: schema.Time, of: schema.Type{Scale: 7}, want: "time(6)", value: "23:59:59.999999", note: "risk.*seconds=round"},
	{family: schema.Duration, want: "time", value: "-838:59:59"},
	{family: schema.Timestamp, of: schema.Type{Scale: 3}, want: "datetime(3)", value: "9999-12-31 23:59:59.999"},
	{family: schema.Instant, want: "datetime", value: "1900-01-01 00:00:00", note: "changed.*UTC"},
	{family: schema.UUID, want: "char(36) CHARACTER SET ascii", value: "ffffffff-ffff-ffff-0fff-ffffffffffff"},
	{family: schema.JSON, want: "json", value: `{"a": [1, null]}`, note: "risk.*JSON.*=longtext"},
	{family: schema.XML, of: schema.Type{SQL: "xml"}, want: "longtext", value: "<a/>", note: "changed.*no xml"},
	{family: schema.Enum, members: []string{"a", "A", "it's", ""}, want: "enum('a','A','it''s','')", value: "A"},
	{family: schema.Enum, members: []string{"a", "a "}, want: "varchar(2)", value: "a ", note: "changed.*members"},
	{family: schema.Enum, want: "varchar(1)", value: "NULL", note: "changed.*members"},
	{family: schema.Set, members: []string{"a", "b"}, want: "set('a','b')", value: "a,b"},
	{family: schema.Array, of: schema.Type{SQL: "integer[]"}, want: "longtext", value: "{1,NULL}", note: `changed.*no integer\[\]`},
	{family: schema.Spatial, of: schema.Type{SQL: "shape", Kind: record.Bytes}, want: "longblob", value: "\xfe", note: "changed.*no shape"},
	{family: schema.Other, of: schema.Type{SQL: "interval", Kind: record.String}, want: "longtext", value: "1 mon", note: "changed.*no interval"},
	{family: schema.Untyped, want: "longtext", value: "7", note: "risk.*=longblob"},
}

func TestEveryFamily(t *testing.T) {
	table := neutralTable("t")
	var values, notes []string
	for i, c := range familyCases {
		column := neutralColumn(fmt.Sprint("c", i), c.family, c.of)
		column.Members = c.members
		if table.Columns, values = append(table.Columns, column), append(values, c.value); c.note != "" {
			notes = append(notes, c.note)
		}
	}
	for i, column := range (syntax{}).Design(neutral(table), syntax{}.Typical("mysql")).Tables[0].Columns {
		if want := familyCases[i].want; column.Type.SQL != want {
			t.Errorf("%s is %s, want %s", column.Name, column.Type.SQL, want)
		}
	}
	target := create(t, neutral(table)).complete(t)
	wantNotes(t, target.design, notes...)
	line := strings.Join(values, "|")
	must(t, load(t, target.db, "t", dialect.Insert, textRows(line)))
	wantLines(t, strings.Split(show(query(t, lease(t, target.db), "SELECT * FROM t"))[0], "|"), values...)
}

func indexOn(name string, unique bool, columns ...string) schema.Index {
	index := schema.Index{Name: name, Unique: unique, Primary: name == "" && unique}
	for _, column := range columns {
		index.Parts = append(index.Parts, schema.IndexPart{Column: column})
	}
	return index
}

func notNull(column schema.ColumnDefinition) schema.ColumnDefinition {
	column.NotNull = true
	return column
}

func TestKeysOnLongTextAreExact(t *testing.T) {
	table := neutralTable("t", notNull(textColumn("k", 0)), notNull(textColumn("short", 10)), textColumn("u", 0), textColumn("v", 0))
	table.Indexes = []schema.Index{indexOn("", true, "k", "short"), indexOn("once", true, "u"), indexOn("find", false, "v", "u")}
	target := create(t, neutral(table))
	long := strings.Repeat("x", 5000)
	must(t, load(t, target.db, "t", dialect.Insert, textRows("cafe||"+long+"a|", "CAFE||"+long+"A|", "café||"+long+"a |", "cafe ||NULL|", "x||NULL|")))
	target.complete(t)
	wantNotes(t, target.design, `risk: column k: it is varchar\(758\).*--type t.k=longtext`, "index once: .*hash", "index once_search: .*beginning", "index find: .*beginning")
	wantRefusal(t, target.Database, "INSERT INTO t VALUES ('y', '', '"+long+"A', '')", "Duplicate")

	table.Columns[0].Override = "LONGTEXT"
	target = create(t, neutral(table)).complete(t)
	wantNotes(t, target.design, "primary key: .*hash.*unique key t_key", "index t_key_search", "index once:", "index once_search", "index find")
	target.Exec(t, "INSERT INTO t (k, short) VALUES ('"+long+"a', ''), ('"+long+"A', '')")
	wantRefusal(t, target.Database, "INSERT INTO t (k, short) VALUES ('"+long+"a', '')", "Duplicate")
}

// TestWideTablesTakeFullRows makes tables near the limits of a row, a page and a key.
func TestWideTablesTakeFullRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 12 {
		table := neutralTable("t")
		longest := []int{20, 63, 300, 16383}[round%4]
		var row record.Row
		for i := range 5 + random.IntN(150) {
			column := notNull(textColumn(fmt.Sprint("c", i), int64(1+random.IntN(longest))))
			column.Type.Padded = random.IntN(4) == 0
			table.Columns = append(table.Columns, column)
		}
		table.Indexes = []schema.Index{indexOn("", true, "c0", "c1"), indexOn("u", true, "c2", "c3"), indexOn("i", false, "c4", "c2", "c0")}
		target := create(t, neutral(table))
		for i, column := range target.design.Tables[0].Columns {
			length := table.Columns[i].Type.Length
			if i < 2 {
				length = column.Type.Length
			}
			row = append(row, value.Text(strings.Repeat("😀", int(length))))
		}
		if err := load(t, target.db, "t", dialect.Insert, []record.Row{row}); err != nil {
			t.Errorf("round %d: %v", round, err)
		}
		target.complete(t)
	}
}

func TestTooManyColumnsAreNoted(t *testing.T) {
	table := neutralTable("t")
	for i := range 400 {
		table.Columns = append(table.Columns, textColumn(fmt.Sprint("c", i), 0))
	}
	wantNotes(t, syntax{}.Design(neutral(table), syntax{}.Typical("mysql")), "caution: columns.*innodb_strict_mode")
	if dbtest.MariaDB(t).Server.IsMariaDB() {
		table.Indexes = []schema.Index{indexOn("i", false, "c0")}
		wantNotes(t, create(t, neutral(table)).complete(t).design, "risk: columns", "index i")
	}
}

func TestCounters(t *testing.T) {
	counted := func(name string, counter schema.Counter) schema.ColumnDefinition {
		column := notNull(neutralColumn(name, schema.Integer, schema.Type{Kind: record.Int}))
		column.Counter = &counter
		return column
	}
	two := neutralTable("two", counted("other", schema.Counter{Next: 1, Step: 1}), counted("id", schema.Counter{Next: 91, Step: 5, Always: true}))
	two.Indexes = []schema.Index{indexOn("", true, "id")}
	loose := neutralTable("loose", counted("maybe", schema.Counter{Next: 1, Step: 1}), counted("down", schema.Counter{Next: -1, Step: -1}),
		counted("id", schema.Counter{Next: 2, Step: 1}))
	loose.Columns[0].NotNull = false
	target := create(t, neutral(two, loose))
	must(t, load(t, target.db, "two", dialect.Insert, textRows("1|0", "2|-4", "3|7")))
	must(t, load(t, target.db, "loose", dialect.Insert, textRows("NULL|1|40")))
	target.complete(t)
	wantNotes(t, target.design, "other.*only one", "steps of 5", "value of its own", "maybe.*NULL", "down.*upwards")
	target.Exec(t, "INSERT INTO two (other) VALUES (4); INSERT INTO loose (down) VALUES (2)")
	wantLines(t, target.Rows(t, "SELECT id FROM two ORDER BY other"), "0", "-4", "7", "91")
	wantLines(t, target.Rows(t, "SELECT maybe, id FROM loose ORDER BY down"), "NULL|40", "NULL|41")
}

func TestCommentsAreMadeToFit(t *testing.T) {
	table := neutralTable("t", textColumn("a", 1))
	table.Comment, table.Columns[0].Comment = "it's \\ 😀", strings.Repeat("é", 2000)
	target := create(t, neutral(table))
	wantNotes(t, target.design, "column a: its comment", "the table's comment")
	got := readCatalogue(t, target.db).Tables[0]
	wantLines(t, []string{got.Comment, got.Columns[0].Comment}, "it's \\ ?", strings.Repeat("é", 1024))
}

func TestFittedNamesAreAccepted(t *testing.T) {
	for _, name := range []string{strings.Repeat("表", 70), strings.Repeat("é", 70), "a😀 ", "PRIMARY", "DB_ROW_ID", "a.b/`c"} {
		column := fitName(dialect.ColumnName, name, 0)
		table := neutralTable(fitName(dialect.TableName, name, 0), notNull(textColumn(column, 9)), textColumn("up", 9))
		table.Indexes = []schema.Index{indexOn(fitName(dialect.IndexName, name, 0), true, column), indexOn("", false, "up")}
		table.ForeignKeys = []schema.ForeignKey{{Columns: []string{"up"}, Parent: table.Name, ParentColumns: []string{column}}}
		got := readCatalogue(t, create(t, neutral(table)).complete(t).db).Tables[0]
		if got.Name.Name != table.Name.Name || got.Columns[0].Name != column || len(got.Indexes) != 2 || len(got.ForeignKeys) != 1 {
			t.Errorf("%q came back as %+v", name, got)
		}
	}
}
