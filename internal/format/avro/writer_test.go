package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	hamba "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestSchemaAndValuesRoundTrip(t *testing.T) {
	for _, codec := range Codecs {
		for _, table := range []func() (*record.Schema, []record.Row){
			edges,
			func() (*record.Schema, []record.Row) { return orders(3000) },
			func() (*record.Schema, []record.Row) { return orders(0) },
			func() (*record.Schema, []record.Row) { return &record.Schema{}, make([]record.Row, 70_000) },
		} {
			schema, rows := table()
			r := must(NewReader(bytes.NewReader(write(t, schema, codec, rows))))
			if diff := cmp.Diff(schema, r.Schema()) + cmp.Diff(strings.Join(showAll(rows), "\n"), strings.Join(must(readRest(r)), "\n")); diff != "" {
				t.Errorf("%s, %q: %s", codec, schema.Name, diff)
			}
			if r.Position().Row != int64(len(rows)) {
				t.Errorf("%s, %q: %d rows", codec, schema.Name, r.Position().Row)
			}
		}
	}
}

func TestTheWidestTablesFitTheHeader(t *testing.T) {
	wide := func(columns int) *record.Schema {
		schema := &record.Schema{}
		for i := range columns {
			schema.Fields = append(schema.Fields, record.Field{
				Name: fmt.Sprintf("%064d", i), Kind: record.Decimal, Precision: 12, Also: []record.Kind{record.String}, SQLType: "numeric(12,0)",
			})
		}
		return schema
	}
	const mostInMySQL = 4096
	if rows := must(read(write(t, wide(mostInMySQL), "none", []record.Row{make(record.Row, mostInMySQL)}))); len(rows) != 1 {
		t.Errorf("%d rows", len(rows))
	}
	if _, err := NewWriter(io.Discard, wide(2*mostInMySQL), WriterOptions{}); err == nil || !strings.Contains(err.Error(), "limit of 2 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreLegalAndDistinct(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	schema := &record.Schema{Name: "string"}
	for _, name := range []string{"a b", "a.b", "a_b", "a_b_1", "", "", "9", "名前", "住所"} {
		schema.Fields = append(schema.Fields, record.Field{Name: name, Kind: record.Int})
	}
	text, _, _ := declare(schema)
	rows := must(parseSchema(text)).(*hamba.RecordSchema) // which refuses two fields of one name
	for _, field := range rows.Fields() {
		if !legal.MatchString(field.Name()) {
			t.Errorf("%q is not legal", field.Name())
		}
	}
	if rows.Name() != "string_" || rows.Fields()[2].Name() != "a_b" {
		t.Errorf("got %s", text)
	}
}

func TestHambaReadsEveryCodec(t *testing.T) {
	schema, rows := orders(2000)
	rows[1500][6] = value.Text(strings.Repeat("spliced ", 30_000))
	for _, codec := range Codecs {
		d := must(ocf.NewDecoder(bytes.NewReader(write(t, schema, codec, rows))))
		for i, row := range rows {
			var got map[string]any
			if !d.HasNext() || d.Decode(&got) != nil {
				t.Fatalf("%s, row %d: %v", codec, i, d.Error())
			}
			if total, _ := got["total"].(*big.Rat); total == nil || total.FloatString(2) != string(row[2].Bytes) || got["note"] != string(row[6].Bytes) {
				t.Fatalf("%s, row %d: %.80v", codec, i, got)
			}
		}
	}
}

func TestDecimalsAgreeWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 10_000 {
		n := new(big.Int).Lsh(big.NewInt(1), uint(random.IntN(300)))
		if i%2 == 0 {
			n.Exp(big.NewInt(10), big.NewInt(random.Int64N(90)), nil)
		}
		n.Add(n, big.NewInt(random.Int64()>>random.IntN(90)-1))
		if i%4 < 2 {
			n.Neg(n)
		}
		scale := random.IntN(40)
		precision := max(scale, len(new(big.Int).Abs(n).String()))
		text := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)

		encoded, ok := appendDecimal(nil, []byte(text), precision, scale)
		d := decoder{data: encoded}
		raw := d.take(d.long())
		got := new(big.Int).SetBytes(raw)
		if ok && raw[0] >= 0x80 {
			got.Sub(got, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		if back, _ := appendDecimalText(nil, raw, precision, scale); got.Cmp(n) != 0 || string(back) != text {
			t.Fatalf("%s is encoded as %s, and read as %s", text, got, back)
		}
	}
}

func TestShortDecimalsComeBackAsSpelled(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for scale := range 21 {
		fields := []record.Field{{Name: "n", Kind: record.Decimal, Precision: max(19, scale), Scale: scale}, {Name: "rest", Kind: record.Float64}}
		var file bytes.Buffer
		w, _ := NewWriter(&file, &record.Schema{Fields: fields}, WriterOptions{})
		var texts []string
		for range 500 {
			n := big.NewInt(int64(random.Uint64()) >> random.IntN(64))
			text := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
			texts = append(texts, text)
			if err := w.Write(record.Row{{Kind: record.Decimal, Bytes: []byte(text)}, {Kind: record.Float64}}); err != nil {
				t.Fatal(err)
			}
		}
		_ = w.Close()
		r, _ := NewReader(bytes.NewReader(file.Bytes()))
		for _, text := range texts {
			if row, err := r.Read(); err != nil || string(row[0].Bytes) != text {
				t.Fatalf("%s is read as %v, %v", text, row, err)
			}
		}
	}
}

func TestUnsuitedValuesAreRefusedAndLeaveNothing(t *testing.T) {
	schema, rows := edges()
	var file bytes.Buffer
	w := must(NewWriter(&file, schema, WriterOptions{}))
	for _, c := range []struct {
		column int
		value  record.Value
		want   string
	}{
		{0, record.Value{Kind: record.Bool, Int: 2}, "range"},
		{1, value.Int(1 << 31), "range"},
		{1, value.Text("1"), "kind text"},
		{1, record.Value{Kind: record.Unchanged}, "kind unchanged"},
		{1, record.Value{Kind: 200}, "kind unknown"},
		{5, parsed(record.Decimal, "0.001"), "decimal(12,2)"},
		{5, parsed(record.Decimal, "10000000000"), "decimal(12,2)"},
		{8, record.Value{Kind: record.Decimal, Bytes: []byte("NaN")}, "not a decimal"},
		{10, record.Value{Kind: record.Bytes, Bytes: make([]byte, value.MaxBytes+1)}, "limit of 256 MiB"},
		{11, record.Value{Kind: record.Date, Int: 1 << 31}, "range"},
		{12, record.Value{Kind: record.Time, Int: value.Day}, "range"},
		{15, record.Value{Kind: record.UUID, Bytes: []byte("x")}, "not a uuid"},
	} {
		row := make(record.Row, len(schema.Fields))
		row[9], row[c.column] = value.Text(strings.Repeat("x", blockTarget)), c.value
		err := w.Write(row)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), schema.Fields[c.column].Name) {
			t.Errorf("column %d: got %v, want %q", c.column, err, c.want)
		}
	}
	if w.Write(nil) == nil {
		t.Error("a short row is taken")
	}
	if err := errors.Join(w.Write(rows[0]), w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(showAll(rows[:1]), must(read(file.Bytes()))); diff != "" {
		t.Error(diff)
	}
	if w.Write(rows[0]) == nil {
		t.Error("a closed writer takes a row")
	}
}

func TestAnUnknownCodecIsRefused(t *testing.T) {
	if _, err := NewWriter(io.Discard, &record.Schema{}, WriterOptions{Codec: "bzip2"}); err == nil {
		t.Error("bzip2 is taken")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAFailedWriteSticks(t *testing.T) {
	schema, rows := orders(1)
	var broken error
	w := must(NewWriter(writerFunc(func(p []byte) (int, error) { return len(p), broken }), schema, WriterOptions{}))
	broken = errors.New("disk full")
	want := broken
	if err := errors.Join(w.Write(rows[0]), w.Close()); !errors.Is(err, want) {
		t.Fatalf("got %v", err)
	}
	broken = nil
	if !errors.Is(w.Write(rows[0]), want) || !errors.Is(w.Close(), want) {
		t.Error("the writer goes on after a lost block")
	}
}

func TestALargeValueIsCopiedAtMostOnce(t *testing.T) {
	schema := &record.Schema{Fields: []record.Field{{Name: "blob", Kind: record.Bytes}}}
	large := make([]byte, 100<<20)
	for i := 0; i < len(large); i += 1000 {
		large[i] = byte(i >> 8)
	}
	for codec, c := range map[string]struct{ size, copies uint64 }{
		"none": {100 << 20, 0}, "snappy": {32 << 20, 1}, "deflate": {16 << 20, 1}, "zstd": {16 << 20, 1},
	} {
		const slack = 14 << 20
		blob := large[:c.size]
		file := bytes.NewBuffer(make([]byte, 0, c.size+4096))
		w := must(NewWriter(file, schema, WriterOptions{Codec: codec}))
		var err error
		used := allocated(func() { err = w.Write(record.Row{{Kind: record.Bytes, Bytes: blob}}) })
		if kept := cap(w.block) + w.blocks.compressor.out.Cap(); used > c.copies*c.size+slack || kept > keptBytes {
			t.Errorf("%s: the writer allocates %d bytes and keeps %d", codec, used, kept)
		}
		if err := errors.Join(err, w.Write(record.Row{{}}), w.Close()); err != nil {
			t.Fatal(err)
		}
		r := must(NewReader(bytes.NewReader(file.Bytes())))
		var row record.Row
		if used := allocated(func() { row = must(r.Read()) }); used > c.size+slack || !bytes.Equal(row[0].Bytes, blob) {
			t.Errorf("%s: the reader allocates %d bytes, or the value differs", codec, used)
		}
		must(r.Read())
		if kept := cap(r.decoder.data) + cap(r.stored); kept > 2*keptBytes {
			t.Errorf("%s: the reader keeps %d bytes", codec, kept)
		}
	}
}

func TestRowsDoNotAllocate(t *testing.T) {
	schema, rows := edges()
	rows = slices.Repeat(rows, 2000)
	for _, codec := range Codecs {
		w := must(NewWriter(io.Discard, schema, WriterOptions{Codec: codec}))
		r := must(NewReader(bytes.NewReader(write(t, schema, codec, rows))))
		// The average is rounded down, which forgives what a block allocates.
		if n := testing.AllocsPerRun(1500, func() {
			for range 16 {
				if err := w.Write(must(r.Read())); err != nil {
					t.Fatal(err)
				}
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations for a value of every kind", codec, n)
		}
	}
}

func BenchmarkWriter(b *testing.B) {
	schema, rows := orders(10_000)
	for _, codec := range Codecs {
		b.Run(codec, func(b *testing.B) {
			w := must(NewWriter(io.Discard, schema, WriterOptions{Codec: codec}))
			for i := 0; b.Loop(); i++ {
				if err := w.Write(rows[i%len(rows)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkReader(b *testing.B) {
	schema, rows := orders(10_000)
	for _, codec := range Codecs {
		b.Run(codec, func(b *testing.B) {
			r := must(NewReader(bytes.NewReader(write(b, schema, codec, rows))))
			for b.Loop() {
				_, err := r.Read()
				if errors.Is(err, io.EOF) {
					err = r.Resume(Position{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
