package avro

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// piece is one split, and the place in its parent where it starts.
type piece struct {
	bytes.Buffer
	parent       []byte
	start        Position
	rows, shared int64
}

func (p *piece) Share(offset, length int64) error {
	p.shared += length
	_, err := p.Write(p.parent[offset : offset+length])
	return err
}

// splitFrom gives up to most splits, or all if most is negative.
func splitFrom(file []byte, options SplitOptions, from Position, most int) (pieces []*piece, err error) {
	s, err := NewSplitter(bytes.NewReader(file), options)
	if err == nil {
		err = s.Resume(from)
	}
	for err == nil && len(pieces) != most {
		var more bool
		if more, err = s.More(); !more {
			break
		}
		p := &piece{parent: file, start: s.Position()}
		if p.rows, err = s.Next(p); err == nil {
			pieces = append(pieces, p)
		}
	}
	return pieces, err
}

func split(file []byte, options SplitOptions) ([]*piece, error) {
	return splitFrom(file, options, Position{}, -1)
}

const pairs = `{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"data","type":"bytes"}]}`

// sample is a file of pairs, with its rows as they are shown and as they are encoded.
type sample struct {
	file, encoded []byte
	shown         []string
}

// randomSample has blocks of any size, empty ones too. With large, some blocks
// and some rows are larger than the window.
func randomSample(random *rand.Rand, c codec, large bool) (s sample) {
	file := bytes.NewBuffer(fileHeader(pairs, c))
	blocks := blockWriter{out: file, compressor: compressor{codec: c}, sync: testSync}
	noise := rand.NewChaCha8([32]byte{byte(random.Int())})
	for i := range 1 + random.IntN(6) {
		rows, widest := random.IntN(1<<random.IntN(8)), 1<<random.IntN(11)
		if large && i == 0 {
			rows, widest = 150, 20_000
		}
		var block []byte
		for j := range rows {
			data := make([]byte, random.IntN(widest))
			if large && i == 0 && j == 75 {
				data = make([]byte, windowBytes+random.IntN(keptBytes))
			}
			if random.IntN(3) > 0 {
				must(noise.Read(data))
			}
			n := int64(len(s.shown))
			block = appendBytes(appendLong(block, n), data)
			s.shown = append(s.shown, show(record.Row{value.Int(n), {Kind: record.Bytes, Bytes: data}}))
		}
		if err := blocks.write(int64(rows), block); err != nil {
			panic(err)
		}
		s.encoded = append(s.encoded, block...)
	}
	s.file = file.Bytes()
	return s
}

var writableCodecs = []codec{codecNone, codecDeflate, codecSnappy, codecZstd}

// eachSample runs a property on seeded files of every codec.
func eachSample(t *testing.T, property func(t *testing.T, random *rand.Rand, s sample, large bool)) {
	for seed := range uint64(100) {
		c, large := writableCodecs[seed%4], seed < 8
		t.Run(fmt.Sprint(c, " seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			property(t, random, randomSample(random, c, large), large)
		})
	}
}

func randomOptions(random *rand.Rand, large bool) (options SplitOptions) {
	scale := int64(1)
	if large {
		scale = 100
	}
	limits := 1 + random.IntN(3)
	if limits&1 != 0 {
		options.Rows = scale + random.Int64N(1<<random.IntN(8))
	}
	if limits&2 != 0 {
		options.Bytes = (scale-1)*8000 + 1 + random.Int64N(1<<(8+random.IntN(10)))
	}
	options.Bare = random.IntN(5) == 0
	return options
}

func TestSplitsHoldEveryRowWithinTheLimitsFromAnyStart(t *testing.T) {
	eachSample(t, func(t *testing.T, random *rand.Rand, s sample, large bool) {
		options := randomOptions(random, large)
		pieces := must(split(s.file, options))
		var shown []string
		var encoded []byte
		var rows int64
		for i, p := range pieces {
			exact := options.Bytes == 0 && i < len(pieces)-1
			if p.rows == 0 || options.Rows > 0 && p.rows > options.Rows || exact && p.rows != options.Rows ||
				options.Bytes > 0 && p.rows > 1 && int64(p.Len()) > options.Bytes || p.start.Row != rows {
				t.Fatalf("%+v: split %d has %d rows in %d bytes, from row %d", options, i, p.rows, p.Len(), p.start.Row)
			}
			if rows += p.rows; options.Bare {
				encoded = append(encoded, p.Bytes()...)
			} else if shown = append(shown, must(read(p.Bytes()))...); int64(len(shown)) != rows {
				t.Fatalf("%+v: split %d does not have the %d rows that it states", options, i, p.rows)
			}
			if i%(len(pieces)/8+1) == 0 {
				if again := must(splitFrom(s.file, options, p.start, 1)); !bytes.Equal(again[0].Bytes(), p.Bytes()) {
					t.Fatalf("%+v: split %d differs after a resume at %+v", options, i, p.start)
				}
			}
		}
		if options.Bare && !bytes.Equal(encoded, s.encoded) || !options.Bare && !slices.Equal(shown, s.shown) {
			t.Fatalf("%+v: the splits' %d rows are not the file's %d", options, rows, len(s.shown))
		}
	})
}

func TestWholeBlocksAreSharedAndNotRead(t *testing.T) {
	schema, rows := orders(20_000)
	for _, codec := range Codecs {
		file := write(t, schema, codec, rows)
		pieces := must(split(file, SplitOptions{Rows: 15_000}))
		copied := int64(pieces[0].Len()+pieces[1].Len()) - pieces[0].shared - pieces[1].shared
		if most := int64(blockTarget); copied > most || codec == "none" && copied > 4096 {
			t.Errorf("%s: %d of %d bytes are copied", codec, copied, len(file))
		}
		stream := &failing{ReadSeeker: bytes.NewReader(file), after: len(file) / 8}
		if n, err := must(NewSplitter(stream, SplitOptions{})).Next(&piece{parent: file}); n != int64(len(rows)) || err != nil {
			t.Errorf("%s: %d rows, %v", codec, n, err)
		}
	}
}

func TestMetadataIsCopiedOnRequest(t *testing.T) {
	file := encodeHeader(map[string][]byte{schemaKey: []byte(`"long"`), "origin": []byte("Madeira")}, testSync)
	file = append(file, long(1)+counted(long(7))+string(testSync[:])...)
	for _, copied := range []bool{true, false} {
		only := must(split(file, SplitOptions{Metadata: copied}))[0]
		if got := strings.Contains(only.String(), "Madeira"); got != copied || must(read(only.Bytes()))[0] != "integer 7" {
			t.Errorf("with %t: %q", copied, only)
		}
	}
}
