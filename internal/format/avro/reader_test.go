package avro

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
)

func TestReaderResumesAnywhere(t *testing.T) {
	eachSample(t, func(t *testing.T, random *rand.Rand, s sample, _ bool) {
		r := must(NewReader(bytes.NewReader(s.file)))
		positions := []Position{r.Position()}
		for i, want := range s.shown {
			if show(must(r.Read())) != want {
				t.Fatalf("row %d differs", i)
			}
			positions = append(positions, r.Position())
		}
		for range 3 {
			i := random.IntN(len(positions))
			if err := r.Resume(positions[i]); err != nil || r.Position() != positions[i] || !slices.Equal(must(readRest(r)), s.shown[i:]) {
				t.Fatalf("the rows from %+v differ (%v)", positions[i], err)
			}
		}
	})
}

func TestAPositionOfAnotherFileIsRefused(t *testing.T) {
	schema, rows := orders(100)
	for _, codec := range Codecs {
		r := must(NewReader(bytes.NewReader(write(t, schema, codec, rows))))
		first := r.Position().Block
		for _, p := range []Position{
			{Block: 3}, {Block: first + 1}, {Block: 1 << 40}, {Block: first, Skip: 100, Row: 100}, {Block: first, Skip: -1},
			{Block: first, Skip: 1, Row: 1, Offset: -1}, {Block: first, Skip: 1, Row: 1, Offset: 1 << 20},
		} {
			err := r.Resume(p)
			if err == nil {
				_, err = r.Read()
			}
			if !errors.Is(err, ErrMalformed) {
				t.Errorf("%s, %+v: %v", codec, p, err)
			}
		}
	}
}

func TestValuesFromElsewhere(t *testing.T) {
	logical := func(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }
	for _, c := range []struct{ schema, data, want string }{
		{logical("long", "local-timestamp-millis"), long(-1), "timestamp 1969-12-31 23:59:59.999"},
		{logical("long", "local-timestamp-nanos"), long(1000), "timestamp 1970-01-01 00:00:00.000001"},
		{logical("long", "timestamp-nanos"), long(-100), "text 1969-12-31 23:59:59.999999900+00:00"},
		{logical("bytes", "big-decimal"), counted(counted("\xfb") + long(3)), "decimal -0.005"},
		{logical("bytes", "big-decimal"), counted(counted("\x05") + long(-2)), "decimal 500"},
		{logical("string", "uuid"), counted("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"), "uuid a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{logical("string", "uuid"), counted("n/a"), "text n/a"},
		{logical("long", "unheard-of"), long(5), "integer 5"},
		{`{"type":"bytes","logicalType":"decimal","precision":3}`, counted("\x7b"), "decimal 123"},
		{`{"type":"string","avro.java.string":"String"}`, counted("a"), "text a"},
		{`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, "0123456789abcdef", "uuid 30313233-3435-3637-3839-616263646566"},
		{`{"type":"fixed","name":"d","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\xb9\x0b\x00\x00", "text P1M2DT3.001S"},
		{`{"type":"array","items":"int"}`, long(-2) + counted(long(1)+long(2)) + long(1) + long(3) + long(0), "text [1,2,3]"},
		{`{"type":"array","items":"double"}`, long(1) + "\x00\x00\x00\x00\x00\x00\xf0\x7f" + long(0), `text ["Infinity"]`},
		{`{"type":"map","values":"bytes"}`, long(1) + counted("a\n") + counted("\xff") + long(0), `text {"a\u000a":"/w=="}`},
		{`{"type":"record","name":"größe","fields":[{"name":"名","type":["int","null"],"default":null}]}`, long(0) + long(4), "integer 4"},
		{`{"type":"record","name":"r","namespace":null,"fields":[{"name":"a","type":"int"}]}`, long(4), "integer 4"},
		{`{"type":"record","name":"r","namespace":"","fields":[{"name":"a","type":["null","r"]}]}`, long(1) + long(0), `text {"a":null}`},
		{`{"type":"record","name":"r","doc":null,"fields":[{"name":"a","doc":null,"type":"int","order":"descending"}]}`, long(4), "integer 4"},
		{`{"type":"record","name":"a.b.r","fields":[{"name":"a","type":{"type":"fixed","name":"f","size":1}},{"name":"b","type":"f"},
			{"name":"c","type":{"type":"a.b.f"}}]}`, "xyz", "bytes x|bytes y|bytes z"},
		{`{"type":"record","name":"r","fields":[{"name":"a","type":{"type":"null"}},{"name":"b","type":["null"]}]}`, long(0), "null|null"},
	} {
		file := fileOf(c.schema, codecNone, 2, c.data+c.data)
		if got, err := read(file); err != nil || !slices.Equal(got, []string{c.want, c.want}) {
			t.Errorf("%s: got %q, %v; want %q", c.schema, got, err, c.want)
		} else if pieces, err := split(file, SplitOptions{Rows: 1, Bare: true}); err != nil || pieces[1].String() != c.data {
			t.Errorf("%s: split into %q, %v", c.schema, pieces, err)
		}
	}
}

var errStream = errors.New("the disk is gone")

// failing is a stream that gives only so many bytes.
type failing struct {
	io.ReadSeeker
	after int
}

func (f *failing) Read(p []byte) (int, error) {
	if f.after <= 0 {
		return 0, errStream
	}
	n, err := f.ReadSeeker.Read(p[:min(len(p), f.after)])
	f.after -= n
	return n, err
}

func TestAFailingStreamIsNeitherBadDataNorTheEnd(t *testing.T) {
	schema, rows := orders(2000)
	for _, codec := range Codecs {
		file := write(t, schema, codec, rows)
		for after := 0; after < len(file); after += len(file) / 20 {
			r, err := NewReader(&failing{bytes.NewReader(file), after})
			for err == nil {
				_, err = r.Read()
			}
			if !errors.Is(err, errStream) || errors.Is(err, ErrMalformed) {
				t.Errorf("%s, after %d bytes: %v", codec, after, err)
			}
		}
	}
}

// discard is an Output that keeps nothing.
type discard struct{}

func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) Share(_, _ int64) error      { return nil }

func compressed(c codec, data []byte) string {
	if c == codecNone {
		return string(data)
	}
	return string(must((&compressor{codec: c}).compress([][]byte{data}, len(data))))
}

func TestMemoryFollowsTheRowAndNotTheBlock(t *testing.T) {
	const rows = 3200
	data := bytes.Repeat([]byte(counted(strings.Repeat("x", 10_000))), rows)
	for _, c := range []codec{codecNone, codecDeflate, codecZstd} {
		file := fileOf(`"string"`, c, rows, compressed(c, data))
		var read, cut int64
		used := allocated(func() {
			r := must(NewReader(bytes.NewReader(file)))
			for _, err := r.Read(); err == nil; _, err = r.Read() {
				read++
			}
			s := must(NewSplitter(bytes.NewReader(file), SplitOptions{Rows: 1000}))
			for must(s.More()) {
				cut += must(s.Next(discard{}))
			}
		})
		if read != rows || cut != rows || used > uint64(len(data))/2 {
			t.Errorf("%s: %d and %d rows, with %d bytes for a block of %d", c, read, cut, used, len(data))
		}
	}
}

func TestARowOfSeveralLargeValuesTakesAtMostTwiceItsSize(t *testing.T) {
	const size = 3 << 20
	for _, columns := range []int{1, 2, 5, 9} {
		schema, row := &record.Schema{}, record.Row{}
		for range columns {
			schema.Fields = append(schema.Fields, record.Field{Kind: record.Bytes})
			row = append(row, record.Value{Kind: record.Bytes, Bytes: make([]byte, size)})
		}
		r := must(NewReader(bytes.NewReader(write(t, schema, "none", []record.Row{row}))))
		if used := allocated(func() { row = must(r.Read()) }); used > uint64(2*columns*size) || len(row[columns-1].Bytes) != size {
			t.Errorf("%d values of %d bytes take %d", columns, size, used)
		}
	}
}
