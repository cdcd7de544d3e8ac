package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

// longFile has two row groups, and several pages in a column of one.
func longFile() []byte {
	schema := &record.Schema{Fields: []record.Field{{Name: "n", Kind: record.Int}, {Name: "s", Kind: record.String}, {Name: "b", Kind: record.Bool}}}
	rows := make([]record.Row, 60_000)
	for i := range rows {
		rows[i] = record.Row{value.Int(int64(i - 20_000)), {}, value.Bool(i%7 == 0)}
		if i%3 != 0 {
			rows[i][1] = value.Text("row " + strconv.Itoa(i) + " of a file with many pages")
		}
	}
	return must(write(schema, rows, WriterOptions{RowGroupBytes: 1800 << 10}))
}

// checkResume compares a reader that goes straight on with one that resumes every so often, and at each row group's end.
func checkResume(t *testing.T, file []byte, every int64) {
	t.Helper()
	straight, jumping := open(file), open(file)
	for {
		at := straight.Position()
		want, wantErr := straight.Read()
		if at.Row%every == 0 || at.Block != straight.Position().Block {
			if err := jumping.Resume(at); err != nil {
				t.Fatal(err)
			}
			got, err := jumping.Read()
			if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, wantErr) || jumping.Position() != straight.Position() {
				t.Fatalf("at %+v: %v %s", at, err, diff)
			}
		}
		if wantErr != nil {
			return
		}
	}
}

func TestResume(t *testing.T) {
	file := longFile()
	checkResume(t, file, 4999)
	r := open(file)
	if len(r.groups) != 2 {
		t.Errorf("%d row groups", len(r.groups))
	}
	if err := r.Resume(rowfile.Position{Block: 2, Skip: 1}); !errors.Is(err, errMalformed) {
		t.Errorf("past the end: %v", err)
	}
	// Damage to the first page of s shows that it is passed over.
	file[r.groups[0].Chunks[1].About.Data+100]++
	if _, err := r.Read(); err == nil || !strings.Contains(err.Error(), "row 1, column s: malformed Parquet: a page does not match its checksum") {
		t.Errorf("damage: %v", err)
	}
	if err := r.Resume(rowfile.Position{Skip: 40_000, Row: 40_000}); err != nil || must(r.Read())[0].Int != 20_000 {
		t.Errorf("after the damage: %v", err)
	}
}

// handMade is a file of one required column and one page.
func handMade(e format.SchemaElement, codec format.CompressionCodec, encoding format.Encoding, count, size int32, page string, metadata ...format.KeyValue) []byte {
	e.Name, e.RepetitionType = "c", thrift.New(format.Required)
	header := must(thrift.Marshal(compact, &format.PageHeader{
		UncompressedPageSize: size, CompressedPageSize: int32(len(page)),
		DataPageHeader: thrift.New(format.DataPageHeader{NumValues: count, Encoding: encoding}),
	}))
	footer := must(thrift.Marshal(compact, &format.FileMetaData{
		Schema: []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, e}, KeyValueMetadata: metadata,
		RowGroups: []format.RowGroup{{NumRows: int64(count), Columns: []format.ColumnChunk{{
			MetaData: format.ColumnMetaData{Codec: codec, NumValues: int64(count), DataPageOffset: 4},
		}}}},
	}))
	return framed(string(header)+page, string(footer))
}

func plain(physical format.Type) format.SchemaElement {
	return format.SchemaElement{Type: thrift.New(physical)}
}

func framed(pages, footer string) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte(magic+pages+footer), uint32(len(footer))), magic...)
}

func TestWhatDuckDBDoesNotWrite(t *testing.T) {
	half := format.SchemaElement{Type: thrift.New(format.FixedLenByteArray), TypeLength: thrift.New[int32](2)}
	half.LogicalType.Value = &format.Float16Type{}
	stale := format.KeyValue{Key: schemaKey, Value: `{"columns":[{"sqlName":"c","kind":"date"}]}`}
	for _, c := range []struct {
		element  format.SchemaElement
		encoding format.Encoding
		page     string
		want     []string
	}{
		{plain(format.Int96), format.Plain, "\x01\x00\x00\x00\x00\x00\x00\x00\x8c\x3d\x25\x00" + "\x00\xca\x9a\x3b\x00\x00\x00\x00\x8b\x3d\x25\x00",
			[]string{"1970-01-01 00:00:00.000000001", "1969-12-31 00:00:01"}},
		{half, format.Plain, "\x00\xbe\x01\x00\x00\x7c", []string{"-1.5", "5.9604645e-08", "Infinity"}},
		{plain(format.Boolean), format.RLE, "\x02\x00\x00\x00\x03\x02", []string{"false", "true"}},
		{plain(format.ByteArray), format.DeltaByteArray, "\x80\x01\x04\x02\x00\x04\x00\x00\x00\x00" + "\x80\x01\x04\x02\x08\x01\x00\x00\x00\x00" + "axisles",
			[]string{"axis", "axles"}},
	} {
		file := handMade(c.element, format.Uncompressed, c.encoding, int32(len(c.want)), int32(len(c.page)), c.page, stale)
		r := open(file)
		if diff := cmp.Diff(c.want, spell(must(readAll(r)))); diff != "" || r.Schema().Fields[0].Kind == record.Date {
			t.Errorf("%+v: %s", r.Schema().Fields, diff)
		}
	}
}

func TestClaimsAreNotAllocated(t *testing.T) {
	const huge = 400 << 20
	number := plain(format.Int64)
	for name, file := range map[string][]byte{
		"empty":        nil,
		"CSV":          []byte("id,name\n1,Ana\n"),
		"cut short":    longFile()[:5000],
		"long list":    framed("", "\x29\xfc\xff\xff\xff\xff\x07"),
		"deep footer":  framed("", strings.Repeat("\x1c", 1<<20)),
		"snappy":       handMade(number, format.Snappy, format.Plain, 1, huge, "\x80\x80\x80\xc8\x01"),
		"small snappy": handMade(number, format.Snappy, format.Plain, 1, 8, "\x80\x80\x80\xc8\x01"),
		"lz4":          handMade(number, format.Lz4Raw, format.Plain, 1, 8, "\xff\xff"),
		"zstd":         handMade(number, format.Zstd, format.Plain, 1, huge, string(must(compressors["zstd"].Encode(nil, []byte("12345678"))))),
		"short page":   handMade(number, format.Snappy, format.Plain, 2, 8, "\x08\x1c12345678"),
		"long run":     handMade(number, format.Uncompressed, format.RLEDictionary, 4, 6, "\x01\x80\x80\x80\x40\x00"),
		"many deltas":  handMade(number, format.Uncompressed, format.DeltaBinaryPacked, 4, 8, "\x80\x01\x04\x80\x80\x80\x20\x00"),
		"gzip":         handMade(number, format.Gzip, format.Plain, 1, 8, string(must(compressors["gzip"].Encode(nil, make([]byte, 9<<20))))),
		"LZO":          handMade(number, format.LZO, format.Plain, 1, 1, "x"),
		"deltas":       handMade(number, format.Uncompressed, format.DeltaBinaryPacked, 1<<30, 9, "\x80\x01\x04\xff\xff\xff\xff\x07\x00"),
		"indexes":      handMade(number, format.Uncompressed, format.RLEDictionary, 1<<30, 7, "\x01\xfe\xff\xff\xff\x07\x00"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := NewReader(bytes.NewReader(file))
		if err == nil {
			_, err = readAll(r)
		}
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errMalformed) || spent > 8<<20 {
			t.Errorf("%s: %v, after %d bytes", name, err, spent)
		}
	}
}

func TestCodecsAreRefusedByName(t *testing.T) {
	for name, codec := range map[string]format.CompressionCodec{"BROTLI": format.Brotli, "LZ4_RAW": format.Lz4Raw} {
		_, err := open(handMade(plain(format.Int64), codec, format.Plain, 1, 8, "x")).Read()
		if !errors.Is(err, errMalformed) || !strings.Contains(err.Error(), "the codec "+name+" is not supported") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRunsEndWithTheirData(t *testing.T) {
	for data, want := range map[string][]int{
		"\x04\x01": {1, 1, -1},
		"\x03abc":  {'a', 'b', 'c', -1}, // without its padding
		"\x04":     {-1},
	} {
		r := newRuns([]byte(data), 8)
		for i, n := range want {
			if got := r.next(); got != n {
				t.Errorf("%q: number %d is %d, want %d", data, i, got, n)
			}
		}
	}
}

func TestPackedRunsOfNoBitsAreZeros(t *testing.T) {
	r := newRuns([]byte{3}, 0)
	if got := r.next(); got != 0 {
		t.Errorf("got %d", got)
	}
}

func survive(t *testing.T, file []byte) {
	r, err := NewReader(bytes.NewReader(file))
	for i := 0; i < 200 && err == nil; i++ {
		_, err = r.Read()
	}
	if err != nil && err != io.EOF && !errors.Is(err, errMalformed) { //nolint:errorlint // as record.Reader says
		t.Fatal(err)
	}
}

// seeds are a file of ours, and one of DuckDB's with nested values and the second version's encodings.
func seeds() [][]byte {
	schema, rows := samples()
	return [][]byte{must(os.ReadFile(filepath.Join("testdata", "nested.parquet"))), must(write(schema, rows, WriterOptions{Codec: "none"}))}
}

func TestEveryDamagedByte(t *testing.T) {
	file := seeds()[0]
	for at := range file {
		for _, bits := range []byte{1, 0xff} {
			damaged := slices.Clone(file)
			damaged[at] ^= bits
			survive(t, damaged)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, file := range seeds() {
		f.Add(file)
	}
	f.Fuzz(survive)
}
