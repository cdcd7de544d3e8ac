package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parsed(kind record.Kind, text string) record.Value {
	v, ok := value.Parse(kind, []byte(text))
	if !ok {
		panic(text + " is no " + kind.String())
	}
	return v
}

// show spells a row with the kind of each value.
func show(row record.Row) string {
	cells := make([]string, len(row))
	for i, v := range row {
		cells[i] = strings.TrimSpace(fmt.Sprintf("%s %s", v.Kind, value.AppendText(nil, v)))
	}
	return strings.Join(cells, "|")
}

func showAll(rows []record.Row) (shown []string) {
	for _, row := range rows {
		shown = append(shown, show(row))
	}
	return shown
}

func write(t testing.TB, schema *record.Schema, codec string, rows []record.Row) []byte {
	t.Helper()
	var file bytes.Buffer
	w := must(NewWriter(&file, schema, WriterOptions{Codec: codec}))
	for _, row := range rows {
		if err := w.Write(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readRest(r *Reader) (rows []string, err error) {
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return rows, err
		}
		rows = append(rows, show(row))
	}
}

func read(file []byte) ([]string, error) {
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return readRest(r)
}

var testSync = [syncSize]byte([]byte("0123456789abcdef"))

func fileHeader(schema string, c codec) []byte {
	return encodeHeader(map[string][]byte{schemaKey: []byte(schema), codecKey: []byte(c)}, testSync)
}

// fileOf makes a file of one block, from its stored bytes.
func fileOf(schema string, c codec, rows int64, stored string) []byte {
	return append(appendBytes(appendLong(fileHeader(schema, c), rows), []byte(stored)), testSync[:]...)
}

func long(n int64) string { return string(appendLong(nil, n)) }

func counted(text string) string { return long(int64(len(text))) + text }

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// edges has every kind at its limits, under names that Avro does not allow.
func edges() (*record.Schema, []record.Row) {
	text := []record.Kind{record.String}
	every := []record.Kind{
		record.Unchanged, record.Bool, record.Int, record.Float32, record.Float64, record.Decimal, record.String,
		record.Bytes, record.Date, record.Time, record.Timestamp, record.Instant, record.UUID,
	}
	schema := &record.Schema{Name: "Line Item"}
	rows := make([]record.Row, 16)
	anything := make([]record.Value, len(every))
	anything[0].Kind = record.Unchanged
	add := func(field record.Field, values []record.Value) {
		schema.Fields = append(schema.Fields, field)
		values = append(values, make([]record.Value, len(rows)-len(values))...)
		for i := range rows {
			rows[i] = append(rows[i], values[i])
		}
	}
	for _, c := range []struct {
		record.Field
		texts string
	}{
		{record.Field{Name: "a b", Kind: record.Bool, SQLType: "boolean"}, "true,false"},
		{record.Field{Name: "a_b", Kind: record.Int, Bits: 32}, "2147483647,-2147483648,0"},
		{record.Field{Name: "a_b", Kind: record.Int}, fmt.Sprint(int64(math.MinInt64), ",", int64(math.MaxInt64))},
		{record.Field{Name: "1st", Kind: record.Float32}, "1.2345678,-0,NaN"},
		{record.Field{Name: "", Kind: record.Float64}, "0.30000000000000004,-Infinity,5e-324"},
		{record.Field{Name: "größe", Kind: record.Decimal, Precision: 12, Scale: 2, Also: text}, "-1.28,9999999999.99,0.00,1.28,NaN"},
		{record.Field{Name: "wide", Kind: record.Decimal, Precision: 38, Scale: 12}, "-12345678901234567890123456.000000000001,0.000000000001"},
		{record.Field{Name: "thousands", Kind: record.Decimal, Precision: 2, Scale: -3}, "99000"},
		{record.Field{Name: "free", Kind: record.Decimal, Also: text}, "1.500,-0.5,Infinity"},
		{record.Field{Name: `a"b`, Kind: record.String}, "é\x00😀,"},
		{record.Field{Name: "raw", Kind: record.Bytes}, "\x00\xff,"},
		{record.Field{Name: "day", Kind: record.Date, Also: text}, "2020-02-29,0001-01-01,0000-00-00"},
		{record.Field{Name: "clock", Kind: record.Time, Also: text}, "23:59:59.999999,00:00:00,838:59:59"},
		{record.Field{Name: "local", Kind: record.Timestamp}, "1969-12-31 23:59:59.999999,-0099-05-05 00:00:00"},
		{record.Field{Name: "at", Kind: record.Instant, Also: text}, "2023-10-29 01:30:00.000001Z,infinity"},
		{record.Field{Name: "id", Kind: record.UUID}, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	} {
		var values []record.Value
		for text := range strings.SplitSeq(c.texts, ",") {
			v, ok := value.Parse(c.Kind, []byte(text))
			if !ok {
				v = value.Text(text)
			}
			values = append(values, v)
		}
		add(c.Field, values)
		anything[c.Kind-1] = values[0]
	}
	add(record.Field{Name: "anything", Also: every}, anything)
	add(record.Field{Name: "nothing"}, nil)
	return schema, rows
}

// orders has rows like those of an ordinary table.
func orders(count int) (*record.Schema, []record.Row) {
	schema := &record.Schema{Name: "orders", Fields: []record.Field{
		{Name: "id", Kind: record.Int}, {Name: "customer", Kind: record.Int, Bits: 32},
		{Name: "total", Kind: record.Decimal, Precision: 12, Scale: 2}, {Name: "wide", Kind: record.Decimal, Precision: 38, Scale: 20},
		{Name: "weight", Kind: record.Float64}, {Name: "placed", Kind: record.Timestamp}, {Name: "note", Kind: record.String},
	}}
	rows := make([]record.Row, count)
	for i := range rows {
		n := int64(i)
		rows[i] = record.Row{
			value.Int(n), value.Int(n * 7919 % 250000), parsed(record.Decimal, fmt.Sprintf("%d.%02d", n*31, n%100)), {},
			value.Float64(float64(n) / 7), {Kind: record.Timestamp, Int: 1.6e15 + n*37123457}, value.Text(strings.Repeat("livré ", i%20)),
		}
		if i%10 == 0 {
			rows[i][3] = parsed(record.Decimal, fmt.Sprintf("%d.%020d", n, n))
		}
	}
	return schema, rows
}
