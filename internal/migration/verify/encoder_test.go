package verify

import (
	"math"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func typed(family schema.Family, t schema.Type, keeping dialect.Keeping) column {
	return column{&schema.ColumnDefinition{Column: schema.Column{Type: t}, Family: family}, keeping, keeping == dialect.Loose}
}

var (
	textColumn      = typed(schema.Text, schema.Type{Kind: record.String}, dialect.Typed)
	charColumn      = typed(schema.Text, schema.Type{Kind: record.String, Padded: true}, dialect.Typed)
	intColumn       = typed(schema.Integer, schema.Type{Kind: record.Int}, dialect.Typed)
	boolColumn      = typed(schema.Boolean, schema.Type{Kind: record.Bool}, dialect.Typed)
	fixedColumn     = typed(schema.Decimal, schema.Type{Kind: record.Decimal, Precision: 40, Scale: 9}, dialect.Typed)
	freeColumn      = typed(schema.Decimal, schema.Type{Kind: record.Decimal}, dialect.Typed)
	singleColumn    = typed(schema.Float32, schema.Type{Kind: record.Float32}, dialect.Typed)
	doubleColumn    = typed(schema.Float64, schema.Type{Kind: record.Float64}, dialect.Typed)
	dateColumn      = typed(schema.Date, schema.Type{Kind: record.Date}, dialect.Typed)
	instantColumn   = typed(schema.Instant, schema.Type{Kind: record.Instant}, dialect.Typed)
	durationColumn  = typed(schema.Duration, schema.Type{Kind: record.Time}, dialect.Typed)
	uuidColumn      = typed(schema.UUID, schema.Type{Kind: record.UUID}, dialect.Typed)
	setColumn       = typed(schema.Set, schema.Type{Kind: record.String}, dialect.Typed)
	documentColumn  = typed(schema.JSON, schema.Type{Kind: record.String}, dialect.ParsedJSON)
	steadyColumn    = typed(schema.JSON, schema.Type{Kind: record.String}, dialect.SteadyJSON)
	looseTextColumn = typed(schema.Text, schema.Type{SQL: "TEXT"}, dialect.Loose)
	looseNumeric    = typed(schema.Decimal, schema.Type{SQL: "NUMERIC"}, dialect.Loose)
)

func parsed(kind record.Kind, spelled string) record.Value {
	v, ok := value.Parse(kind, []byte(spelled))
	if !ok {
		panic(spelled)
	}
	return v
}

func decimalOf(spelled string) record.Value { return parsed(record.Decimal, spelled) }

var (
	txt          = value.Text
	negativeZero = value.Float64(math.Copysign(0, -1))
	longArray    = "[" + strings.Repeat("1,", 500)
)

// meaningCases have a value of the source, one of the target that means the same, and near misses.
var meaningCases = []struct {
	from, to     column
	source, same record.Value
	others       []record.Value
}{
	{textColumn, textColumn, txt(""), txt(""), []record.Value{{}, txt(" "), txt("\x00")}},
	{charColumn, textColumn, txt("a  "), txt("a"), []record.Value{txt("a "), txt(" a")}},
	{textColumn, charColumn, txt("a "), txt("a"), []record.Value{txt("a\t")}},
	{textColumn, looseTextColumn, txt("7"), txt("7"), []record.Value{value.Int(7), parsed(record.Bytes, "7")}},
	{fixedColumn, freeColumn, decimalOf("-1.500"), decimalOf("-1.5"), []record.Value{decimalOf("1.5"), decimalOf("-15"), decimalOf("-0.15"), decimalOf("-1.05")}},
	{freeColumn, textColumn, decimalOf("1.50"), txt("1.50"), []record.Value{txt("1.5"), txt("01.50"), txt("1.50 ")}},
	{freeColumn, textColumn, txt("NaN"), txt("NaN"), []record.Value{txt("Infinity"), txt("0")}},
	{intColumn, fixedColumn, value.Int(math.MinInt64), decimalOf("-9223372036854775808.0"), []record.Value{decimalOf("9223372036854775808")}},
	{intColumn, doubleColumn, value.Int(1 << 53), value.Float64(1 << 53), []record.Value{value.Float64(1<<53 + 2)}},
	{doubleColumn, intColumn, value.Float64(1 << 53), value.Int(1 << 53), []record.Value{value.Int(1<<53 + 1)}},
	{boolColumn, intColumn, value.Bool(true), value.Int(1), []record.Value{value.Int(7), value.Int(0)}},
	{boolColumn, textColumn, value.Bool(false), txt("false"), []record.Value{txt("true"), txt("")}},
	{singleColumn, doubleColumn, value.Float32(0.1), value.Float64(float64(float32(0.1))), []record.Value{value.Float64(0.1)}},
	{doubleColumn, fixedColumn, value.Float64(0.1), decimalOf("0.100"), []record.Value{decimalOf("0.10000000000000001")}},
	{doubleColumn, textColumn, negativeZero, txt("-0"), []record.Value{txt("0")}},
	{fixedColumn, looseNumeric, decimalOf("0.990"), value.Float64(0.99), []record.Value{value.Float64(math.Nextafter(0.99, 1))}},
	{dateColumn, instantColumn, parsed(record.Date, "1960-02-29"), parsed(record.Instant, "1960-02-29 00:00Z"),
		[]record.Value{parsed(record.Instant, "1960-02-29 00:00:00.000001Z")}},
	{instantColumn, textColumn, parsed(record.Instant, "1969-12-31 23:59:59.5Z"), txt("1970-01-01T05:44:59.500+05:45"),
		[]record.Value{txt("1969-12-31 23:59:59.5000001"), txt("1969-12-31 23:59:59.5-01")}},
	{dateColumn, textColumn, txt("2022-02-31"), txt("2022-02-31"), []record.Value{txt("2022-03-03"), txt("0000-00-00")}},
	{durationColumn, textColumn, txt("-00:20:00.500"), txt("-0:20:00.5"), []record.Value{txt("00:20:00.5")}},
	{textColumn, uuidColumn, txt("0A0B0C0D00004000800000000000000F"), parsed(record.UUID, "0a0b0c0d-0000-4000-8000-00000000000f"),
		[]record.Value{parsed(record.UUID, "0d0c0b0a-0000-4000-8000-00000000000f")}},
	{textColumn, setColumn, txt("b,a"), txt("a,b"), []record.Value{txt("a"), txt("ab")}},
	{textColumn, documentColumn, txt(`{"b":0,"a":[1e2,"\u00e9\ud83d\ude00\n"],"b":9007199254740993}`), txt(`{"a": [100.0, "é😀\n"], "b": 9007199254740993}`),
		[]record.Value{
			txt(`{"a": [100, "é😀\n"], "b": 9007199254740992}`), txt(`{"b": [100, "é😀\n"], "a": 9007199254740993}`),
			txt(`{"a": ["100", "é😀\n"], "b": 9007199254740993}`), txt(`{"a": [[100], "é😀\n"], "b": 9007199254740993}`),
		}},
	{steadyColumn, textColumn, txt(`[15.0, 100]`), txt(`[1.50e1,1e2]`), []record.Value{txt(`[15, 100]`)}},
	{documentColumn, textColumn, txt("null"), txt(" null"), []record.Value{{}, txt(`"null"`), txt("null,")}},
	{documentColumn, textColumn, txt(longArray + "2]"), txt(longArray + " 2]"), []record.Value{txt("[2," + longArray[3:] + "2]"), txt(longArray + "2")}},
}

func TestValuesAreComparedByWhatTheyMean(t *testing.T) {
	var e encoder
	for _, c := range meaningCases {
		from, to := chooseForms(c.from, c.to)
		if !e.same(&from, &to, &c.source, &c.same) {
			t.Errorf("%s differs from %s", show(c.source, 0), show(c.same, 0))
		}
		for _, other := range c.others {
			if e.same(&from, &to, &c.source, &other) {
				t.Errorf("%s passes for %s", show(other, 0), show(c.source, 0))
			}
		}
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	var forms []form
	var row record.Row
	for _, c := range meaningCases {
		from, to := chooseForms(c.from, c.to)
		forms, row = append(forms, from, to), append(row, c.source, c.same)
	}
	var e encoder
	if n := testing.AllocsPerRun(10, func() { e.row(forms, 1, row) }); n > 0 {
		t.Errorf("%v allocations for a row", n)
	}
}
