package parquet

import (
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestRowsAndSchemaComeBack(t *testing.T) {
	schema, rows := samples()
	rows[0][3].Int, rows[0][4].Int = 0x7f800001, 0x7ff0000000000123 // signalling NaNs
	rows[0][10], rows[0][12] = value.Text("a\x00b"), parsed(record.Bytes, "\xff\x00")
	for _, codec := range Codecs {
		r := open(must(write(schema, rows, WriterOptions{Codec: codec})))
		if diff := cmp.Diff(schema, r.Schema()) + cmp.Diff(rows, must(readAll(r))); diff != "" {
			t.Errorf("%s: %s", codec, diff)
		}
	}
	r := open(must(write(schema, nil, WriterOptions{})))
	if diff := cmp.Diff(schema, r.Schema()); diff != "" || len(must(readAll(r))) != 0 {
		t.Errorf("with no rows: %s", diff)
	}
}

func TestDecimalsOfEveryPrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for precision := 1; precision <= 1000; precision += 1 + precision/80*40 {
		scale := random.IntN(precision + 1)
		schema := &record.Schema{Fields: []record.Field{{Name: "d", Kind: record.Decimal, Precision: precision, Scale: scale}}}
		var rows []record.Row
		top, unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		top.Sub(top, big.NewInt(1))
		for _, n := range []*big.Int{top, new(big.Int).Neg(top), new(big.Int).Rsh(top, uint(precision)), big.NewInt(-1), new(big.Int)} {
			rows = append(rows, record.Row{parsed(record.Decimal, new(big.Rat).SetFrac(n, unit).FloatString(scale))})
		}
		if diff := cmp.Diff(spell(rows), spell(must(readAll(open(must(write(schema, rows, WriterOptions{}))))))); diff != "" {
			t.Errorf("decimal(%d,%d): %s", precision, scale, diff)
		}
	}
}

func TestAValueWithNoFormIsRefusedOrText(t *testing.T) {
	sqlite := []record.Kind{record.Int, record.Float64, record.String, record.Bytes}
	for _, c := range []struct {
		field      record.Field
		value      record.Value
		says, text string
	}{
		{record.Field{Kind: record.Date}, value.Text("infinity"), `"infinity" has no form in a Parquet column of date`, "infinity"},
		{record.Field{Kind: record.Time}, value.Text("838:59:59"), "838:59:59", "838:59:59"},
		{record.Field{Kind: record.Timestamp}, value.Text("2020-01-01 00:00:00.1234567"), ".1234567", "2020-01-01 00:00:00.1234567"},
		{record.Field{Kind: record.Decimal, Precision: 5, Scale: 2}, value.Text("NaN"), "decimal(5,2)", "NaN"},
		{record.Field{Kind: record.Decimal, Precision: 5, Scale: 2}, parsed(record.Decimal, "1.005"), "1.005", "1.005"},
		{record.Field{Kind: record.Decimal, Precision: 25, Scale: 24}, parsed(record.Decimal, "10"), `"10"`, "10"},
		{record.Field{Kind: record.Int, Bits: 32}, value.Int(1 << 31), "32-bit", "2147483648"},
		{record.Field{Kind: record.Int, Also: sqlite}, value.Text("007"), `the text "007"`, "007"},
		{record.Field{Kind: record.Int, Also: sqlite}, value.Float64(1.5), "1.5", "1.5"},
		{record.Field{Kind: record.Float64, Also: sqlite}, value.Int(1<<53 + 1), "9007199254740993", "9007199254740993"},
		{record.Field{Kind: record.String, Also: sqlite}, value.Int(7), `the integer "7"`, "7"},
		{record.Field{Kind: record.String}, value.Text("\xe9"), "UTF-8", `\xe9`},
		{record.Field{Kind: record.String, SQLType: "json"}, value.Text("{"), "JSON", "{"},
	} {
		c.field.Name = "odd"
		schema, rows := &record.Schema{Fields: []record.Field{c.field}}, []record.Row{{c.value}}
		_, err := write(schema, rows, WriterOptions{})
		if refusal, is := errors.AsType[*ValueError](err); !is || refusal.Column != "odd" || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "text_columns") {
			t.Errorf("%s: got %v, want %s", c.text, err, c.says)
		}
		if got := spell(must(readAll(open(must(write(schema, rows, WriterOptions{TextColumns: []string{"other", "ODD"}})))))); got[0] != c.text {
			t.Errorf("as text: got %q, want %q", got, c.text)
		}
	}
}

func TestTextColumnsComeBackAsTheirKinds(t *testing.T) {
	schema, rows := samples()
	var options WriterOptions
	for _, field := range schema.Fields {
		options.TextColumns = append(options.TextColumns, field.Name)
	}
	rows[0][12], rows[0][13] = parsed(record.Bytes, "\xff\x00"), value.Text("0000-00-00")
	r := open(must(write(schema, rows, options)))
	if diff := cmp.Diff(schema, r.Schema()) + cmp.Diff(rows, must(readAll(r))); diff != "" {
		t.Error(diff)
	}
}

func TestSQLiteNumericWithWholeValuesIsTyped(t *testing.T) {
	schema := &record.Schema{Fields: []record.Field{{Name: "price", Kind: record.Float64, Also: []record.Kind{record.Int, record.String, record.Bytes}}}}
	got := must(readAll(open(must(write(schema, []record.Row{{value.Int(10)}, {value.Float64(9.5)}}, WriterOptions{})))))
	if diff := cmp.Diff([]record.Row{{value.Float64(10)}, {value.Float64(9.5)}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestALargeValueLeavesNoBufferBehind(t *testing.T) {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the library's pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	schema := &record.Schema{Fields: make([]record.Field, 8)}
	w := must(NewWriter(io.Discard, schema, WriterOptions{RowGroupBytes: 4 << 20, Codec: "none"}))
	large := value.Text(strings.Repeat("x", 3<<20))
	before := live()
	for i := range schema.Fields {
		row := make(record.Row, len(schema.Fields))
		row[i] = large
		if err := w.Write(row); err != nil {
			t.Fatal(err)
		}
	}
	if held := live() - before; held > 1<<20 || w.Close() != nil {
		t.Errorf("it holds %d bytes", held)
	}
	runtime.KeepAlive(large)
}

func TestNoAllocationPerValue(t *testing.T) {
	schema, rows := samples()
	rows[1][11] = record.Value{} // encoding/json takes its scanner from a pool, which -race empties
	w := must(NewWriter(io.Discard, schema, WriterOptions{}))
	if n := testing.AllocsPerRun(2000, func() { _ = w.Write(rows[1]) }); n > 0 {
		t.Errorf("writing a row allocates %v times", n)
	}
	many := make([]record.Row, 2001)
	for i := range many {
		many[i] = rows[1]
	}
	r := open(must(write(schema, many, WriterOptions{})))
	if n := testing.AllocsPerRun(2000, func() { must(r.Read()) }); n > 0 {
		t.Errorf("reading a row allocates %v times", n)
	}
}
