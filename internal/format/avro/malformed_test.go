package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/table/value"
)

// scan reads a file and keeps nothing.
func scan(file []byte) error {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		_, err = r.Read()
	}
	if errors.Is(err, ErrMalformed) || !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// scanSplits cuts every block of a file and keeps nothing.
func scanSplits(file []byte) error {
	s, err := NewSplitter(bytes.NewReader(file), SplitOptions{Bare: true})
	if err == nil {
		_, err = s.Next(discard{})
	}
	return err
}

func TestTruncationAtEveryByte(t *testing.T) {
	for _, c := range writableCodecs {
		file := fileHeader(pairs, c)
		whole := map[int]int{len(file): 0}
		for i := range 3 {
			block := compressed(c, []byte(strings.Repeat(long(int64(i))+counted("some data"), 2)))
			file = append(file, long(2)+counted(block)+string(testSync[:])...)
			whole[len(file)] = 2 * (i + 1)
		}
		for size := range len(file) + 1 {
			rows, readErr := read(file[:size])
			_, splitErr := split(file[:size], SplitOptions{Rows: 3})
			if want, ok := whole[size]; ok && (len(rows) != want || readErr != nil || splitErr != nil) ||
				!ok && (!errors.Is(readErr, ErrMalformed) || !errors.Is(splitErr, ErrMalformed)) {
				t.Errorf("%s, %d of %d bytes: %d rows, %v, %v", c, size, len(file), len(rows), readErr, splitErr)
			}
		}
	}
}

// doubling has 2^levels leaves in every value, from a schema of that many lines.
func doubling(levels int) string {
	schema := `{"type":"record","name":"r0","fields":[]}`
	for i := 1; i <= levels; i++ {
		schema = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, i, schema, i-1)
	}
	return schema
}

func TestAbsurdFilesFailFast(t *testing.T) {
	const (
		nulls = `{"type":"array","items":"null"}`
		list  = `{"type":"record","name":"l","fields":[{"name":"next","type":["null","l"]}]}`
	)
	plain := func(schema string, rows int64, data string) []byte { return fileOf(schema, codecNone, rows, data) }
	framed := func(frame string) []byte {
		return append(fileHeader(`"long"`, codecNone), frame+string(testSync[:])...)
	}
	repeated := func(schema string, rows int64, data string) []byte {
		return append(fileHeader(schema, codecNone), strings.Repeat(long(rows)+counted(data)+string(testSync[:]), 10_000)...)
	}
	zeros := make([]byte, 20<<20)
	bomb := func(c codec, start string) []byte {
		return fileOf(`"bytes"`, c, 1, compressed(c, append([]byte(start), zeros...)))
	}
	badChecksum := []byte(compressed(codecSnappy, []byte(long(1))))
	badChecksum[len(badChecksum)-1]++

	for _, c := range []struct {
		name string
		file []byte
		want string
		// valuesOnly marks a fault that only decoding the values shows.
		valuesOnly bool
	}{
		{name: "empty", want: "not a container file"},
		{name: "CSV", file: []byte("id,name\n1,a\n"), want: `starts with "id,n"`},
		{name: "header entries", file: []byte(magic + long(1<<40)), want: "limit of 10000 entries"},
		{name: "least header entries", file: []byte(magic + long(math.MinInt64) + long(0)), want: "limit of 10000 entries"},
		{name: "header size", file: []byte(magic + long(1) + long(1<<40)), want: "limit is 2 MiB"},
		{name: "negative header size", file: []byte(magic + long(1) + long(-1)), want: "size of -1"},
		{name: "no schema", file: fileHeader("", codecNone), want: "the header has none"},
		{name: "unknown type", file: fileHeader(`"wibble"`, codecNone), want: "wibble"},
		{name: "unknown codec", file: fileHeader(`"long"`, "xz"), want: `"xz" is not supported`},
		{name: "deep schema", file: fileHeader(strings.Repeat(`{"type":"array","items":`, 600)+`"int"`+strings.Repeat("}", 600), codecNone), want: "500 levels"},
		{name: "endless schema", file: fileHeader(strings.Repeat("[", 1<<20), codecNone), want: "depth"},
		{name: "namespace", file: fileHeader(`{"type":"fixed","size":1,"name":"`+strings.Repeat("n", 2000)+`.f"}`, codecNone), want: "1024 bytes"},
		{name: "fixed size", file: fileHeader(`{"type":"fixed","name":"f","size":2000000000}`, codecNone), want: "limit is 256 MiB"},
		{name: "negative fixed size", file: fileHeader(`{"type":"fixed","name":"f","size":-1}`, codecNone), want: "negative"},
		{name: "precision", file: fileHeader(`{"type":"bytes","logicalType":"decimal","precision":2000000000,"scale":1999999999}`, codecNone), want: "precision from 1"},
		{name: "block size", file: framed(long(1) + long(math.MaxInt64)), want: "limit is 1024 MiB"},
		{name: "block past the end", file: framed(long(1) + long(1<<29)), want: "truncated"},
		{name: "negative block size", file: framed(long(1) + long(-16)), want: "size of -16"},
		{name: "endless number", file: framed(strings.Repeat("\xff", 11)), want: "64 bits"},
		{name: "sync marker", file: framed(long(1) + counted("\x00") + "x"), want: "sync marker"},
		{name: "row count", file: plain(`"long"`, math.MaxInt64, "\x00"), want: "rows in 1 bytes"},
		{name: "negative row count", file: plain(`"long"`, -1, "\x00"), want: "-1 rows"},
		{name: "too few rows", file: plain(`"long"`, 1, "\x00\x00"), want: "left over"},
		{name: "no rows", file: plain(`"long"`, 0, "\x00"), want: "left over"},
		{name: "too many rows", file: fileOf(`"long"`, codecDeflate, 1<<29, compressed(codecDeflate, []byte{0})), want: "past the end"},
		{name: "rows of nothing", file: plain(`"null"`, 1<<60, ""), want: "rows in 0 bytes"},
		{name: "value size", file: plain(`"bytes"`, 1, long(value.MaxBytes+1)), want: "limit of 256 MiB"},
		{name: "value past the end", file: plain(`"bytes"`, 1, long(value.MaxBytes)), want: "past the end"},
		{name: "negative value size", file: plain(`"string"`, 1, long(-5)), want: "size of -5"},
		{name: "int", file: plain(`"int"`, 1, long(1<<31)), want: "outside"},
		{name: "union index", file: plain(`["null","int"]`, 1, long(2)), want: "union index 2"},
		{name: "empty union", file: plain(`[]`, 1, long(0)), want: "union"},
		{name: "enum index", file: plain(`{"type":"enum","name":"e","symbols":["A"]}`, 1, long(-1)), want: "enum index -1"},
		{name: "boolean", file: plain(`"boolean"`, 1, "\x02"), want: "neither 0 nor 1", valuesOnly: true},
		{name: "decimal", file: plain(`{"type":"bytes","logicalType":"decimal","precision":4}`, 1, counted(strings.Repeat("x", 1<<19))), want: "4 digits", valuesOnly: true},
		{name: "scale", file: plain(`{"type":"bytes","logicalType":"big-decimal"}`, 1, counted(counted("\x01")+long(-1<<31))), want: "scale", valuesOnly: true},
		{name: "array count", file: plain(`{"type":"array","items":"long"}`, 1, long(math.MaxInt64)), want: "past the end"},
		{name: "least map count", file: plain(`{"type":"map","values":"null"}`, 1, long(math.MinInt64)+long(0)), want: "more items"},
		{name: "array of nothing", file: plain(nulls, 1, long(1<<60)+long(0)), want: "more items"},
		{name: "many arrays of nothing", file: repeated(nulls, 1, long(100_000)+long(0)), want: "more items"},
		{name: "many rows of nothing", file: repeated(`"null"`, 1<<20, ""), want: "more items"},
		{name: "doubling records", file: plain(doubling(80), 1, ""), want: "more items"},
		{name: "long names", valuesOnly: true, want: "more items", file: plain(
			`{"type":"array","items":{"type":"record","name":"r","fields":[{"type":"null","name":"`+strings.Repeat("n", 10_000)+`"}]}}`, 1, long(100_000)+long(0))},
		{name: "deep value", file: plain(list, 1, strings.Repeat(long(1), 100_000)+long(0)), want: "500 levels"},
		{name: "record in itself", file: plain(`{"type":"record","name":"r","fields":[{"name":"a","type":"r"}]}`, 1, "\x00"), want: "500 levels"},
		{name: "deflate bomb", file: bomb(codecDeflate, ""), want: "left over"},
		{name: "zstd bomb", file: bomb(codecZstd, ""), want: "left over"},
		{name: "bomb after a large value", file: bomb(codecZstd, long(3<<20)), want: "left over"},
		{name: "bomb short of its value", file: bomb(codecZstd, long(200<<20)), want: "past the end"},
		{name: "zstd window", file: fileOf(`"long"`, codecZstd, 1, "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00\x00"), want: "window size"},
		{name: "snappy size", file: fileOf(`"long"`, codecSnappy, 1, string(binary.AppendUvarint(nil, 1<<29))+"\x00\x00crc."), want: "cannot hold"},
		{name: "snappy checksum", file: fileOf(`"long"`, codecSnappy, 1, string(badChecksum)), want: "checksum"},
	} {
		t.Run(c.name, func(t *testing.T) {
			ways := []func([]byte) error{scan, scanSplits}
			if c.valuesOnly {
				ways = ways[:1]
			}
			// JSON may use up the free items first, and growing it leaves garbage.
			most := uint64(12 << 20)
			if c.want == "more items" {
				most = 128 << 20
			}
			for i, way := range ways {
				var err error
				used := allocated(func() { err = way(c.file) })
				if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), c.want) || used > most {
					t.Errorf("way %d: %v, after %d bytes; want %q", i, err, used, c.want)
				}
			}
		})
	}
}

// mutate changes a few bytes, in the ways that lengths and counts are sensitive to.
func mutate(random *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	for range 1 + random.IntN(3) {
		switch at := random.IntN(len(data)); random.IntN(4) {
		case 0:
			data[at] ^= 1 << random.IntN(8)
		case 1:
			data[at] = data[random.IntN(len(data))]
		case 2:
			data = slices.Delete(data, at, min(at+1+random.IntN(8), len(data)))
		default:
			data = slices.Insert(data, at, appendLong(nil, int64(random.Uint64())>>random.IntN(64))...)
		}
	}
	return data
}

func TestMutationsAreReadOrMalformed(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	check := func(file []byte) {
		t.Helper()
		for _, err := range []error{scan(file), scanSplits(file)} {
			if err != nil && !errors.Is(err, ErrMalformed) {
				t.Fatalf("%q: %v", file, err)
			}
		}
	}
	schema, rows := edges()
	for _, codec := range Codecs {
		file := write(t, schema, codec, rows)
		start := must(NewReader(bytes.NewReader(file))).Position().Block
		for range 300 {
			check(slices.Concat(file[:start], mutate(random, file[start:])))
		}
	}
	nested := must(os.ReadFile("testdata/nested.avsc"))
	zeros := make([]byte, 64)
	for range 1000 {
		check(fileOf(string(nested), codecNone, 1, string(mutate(random, zeros))))
	}
	for range 300 {
		check(mutate(random, fileOf(pairs, codecNone, 1, long(1)+counted("a"))))
	}
	// Swapped words keep the JSON valid, and so reach the schema's parser.
	words := regexp.MustCompile(`"[^"]*"|\d+|null`).FindAllIndex(nested, -1)
	for range 500 {
		a, b := words[random.IntN(len(words))], words[random.IntN(len(words))]
		check(fileOf(string(slices.Concat(nested[:a[0]], nested[b[0]:b[1]], nested[a[1]:])), codecNone, 1, string(zeros)))
	}
}
