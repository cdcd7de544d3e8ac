package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/value"
)

type texts = map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

// numbered makes a file of rows that are numbered from 0, of about 100 bytes each.
func numbered(t *testing.T, rows int, codec string) []byte {
	t.Helper()
	var file bytes.Buffer
	schema := &record.Schema{Fields: []record.Field{{Name: "n", Kind: record.Int}, {Name: "pad", Kind: record.String}}}
	w, err := avro.NewWriter(&file, schema, avro.WriterOptions{Codec: codec})
	check(t, err)
	for n := range rows {
		check(t, w.Write(record.Row{value.Int(int64(n)), value.Text(fmt.Sprintf("%096d", n))}))
	}
	check(t, w.Close())
	return file.Bytes()
}

// sizesOf checks that the splits are labelled and hold these rows in order, and gives the rows of each.
func sizesOf(t *testing.T, splits []flowtest.File, rows int) (sizes []int) {
	t.Helper()
	next := 0
	for i, split := range splits {
		r, err := avro.NewReader(bytes.NewReader(split.Content))
		check(t, err)
		first := next
		for row, err := r.Read(); !errors.Is(err, io.EOF); row, err = r.Read() {
			if check(t, err); row[0].Int != int64(next) {
				t.Fatalf("split %d has row %d in place of %d", i, row[0].Int, next)
			}
			next++
		}
		sizes = append(sizes, next-first)
		a := split.Attributes
		same(t, "index, count, rows and identifier",
			[]string{a["fragment.index"], a["fragment.count"], a["record.count"], a["fragment.identifier"]},
			[]string{strconv.Itoa(i), strconv.Itoa(len(splits)), strconv.Itoa(next - first), splits[0].Attributes["fragment.identifier"]})
	}
	same(t, "rows", next, rows)
	return sizes
}

func run(t *testing.T, properties texts, content []byte, attributes texts) *flowtest.Runner {
	t.Helper()
	r := flowtest.New(t, splitAvroSpec, properties)
	r.Enqueue(content, attributes)
	r.Run()
	return r
}

func TestSplitsByRows(t *testing.T) {
	for _, c := range []struct {
		codec, size string
		rows        int
		want        []int
	}{
		{"none", "", 20_001, []int{10_000, 10_000, 1}},
		{"snappy", "700", 2100, []int{700, 700, 700}},
		{"zstd", "5000", 1000, []int{1000}},
		{"deflate", "1", 300, slices.Repeat([]int{1}, 300)},
		{"none", "5", 0, nil},
	} {
		file := numbered(t, c.rows, c.codec)
		r := run(t, texts{"Output Size": c.size}, file, texts{"filename": "orders", "record.count": strconv.Itoa(c.rows), splitError: "old"})
		same(t, "sizes", sizesOf(t, r.Output("split"), c.rows), c.want)
		original, complete := r.Output("original"), r.Output("complete")
		if len(original) != 1 || len(complete) != 1 || len(r.Output("failure")) > 0 || !bytes.Equal(original[0].Content, file) {
			t.Fatalf("%d originals and %d completions, or a failure", len(original), len(complete))
		}
		same(t, "held", complete[0].Attributes["batch.held"], "0")
		id := original[0].Attributes["fragment.identifier"]
		for _, f := range slices.Concat(original, complete, r.Output("split")) {
			if a := f.Attributes; id == "" || a["fragment.identifier"] != id || a["fragment.count"] != strconv.Itoa(len(c.want)) || a[splitError] != "" {
				t.Fatal(a)
			}
		}
		for _, split := range r.Output("split") {
			same(t, "filename", split.Attributes["segment.original.filename"], "orders")
		}
	}
}

func TestSplitsByBytes(t *testing.T) {
	r := run(t, texts{"output_bytes": "2MiB"}, numbered(t, 30_000, "none"), nil)
	sizes := sizesOf(t, r.Output("split"), 30_000)
	if len(sizes) != 2 || sizes[0] <= defaultSplitRows || len(r.Output("split")[0].Content) > 2<<20 {
		t.Errorf("splits of %v rows", sizes)
	}
}

// withMetadata puts an entry at the start of a file's header.
func withMetadata(file []byte, key, text string) []byte {
	entry := binary.AppendVarint([]byte("Obj\x01"), 1)
	for _, part := range []string{key, text} {
		entry = append(binary.AppendVarint(entry, int64(len(part))), part...)
	}
	return append(entry, file[4:]...)
}

func TestBareRecordsCarryTheMetadataAsAttributes(t *testing.T) {
	bare := texts{"Output Strategy": "Bare Record", "Split Strategy": "Record", "output_size": "1"}
	splits := run(t, bare, withMetadata(numbered(t, 2, "deflate"), "origin", "Madeira"), nil).Output("split")
	same(t, "the second", []string{string(splits[1].Content), splits[1].Attributes["origin"]},
		[]string{fmt.Sprintf("\x02\x02\x02\xc0\x01%096d", 1), "Madeira"})

	failed := run(t, bare, withMetadata(numbered(t, 2, "none"), "origin", strings.Repeat("x", 300<<10)), nil).Output("failure")
	if len(failed) != 1 || !strings.Contains(failed[0].Attributes[splitError], "set transfer_metadata to false") {
		t.Errorf("%d failures, or another reason", len(failed))
	}
}

func TestBadInputFailsWholeAndGivesNoSplit(t *testing.T) {
	file := numbered(t, 3000, "none")
	marker := file[len(file)-16:]
	lastBlock := bytes.LastIndex(file[:len(file)-16], marker) + 16
	cases := []struct {
		content     []byte
		count, want string
	}{
		{nil, "", "not a container file"},
		{[]byte("n,pad\n"), "", "not a container file"},
		{file[:len(file)-1], "", "truncated"},
		{file[:lastBlock], "3000", "but record.count says 3000"},
		{file, "2999", "has 3000 rows but record.count says 2999"},
		{file, "many", `record.count is "many"`},
		{slices.Concat(file[:lastBlock-1], []byte{^marker[15]}, file[lastBlock:]), "", "sync marker"},
	}
	r := flowtest.New(t, splitAvroSpec, texts{"output_size": "100"})
	for _, c := range cases {
		attributes := texts{}
		if c.count != "" {
			attributes["record.count"] = c.count
		}
		r.Enqueue(c.content, attributes)
	}
	r.Enqueue(file, nil)
	r.Run()
	sizesOf(t, r.Output("split"), 3000)
	if len(r.Output("failure")) != len(cases) || len(r.Output("complete")) != len(cases)+1 {
		t.Fatalf("%d failures and %d completions", len(r.Output("failure")), len(r.Output("complete")))
	}
	for i, failed := range r.Output("failure") {
		if reason := failed.Attributes[splitError]; !strings.Contains(reason, cases[i].want) || !bytes.Equal(failed.Content, cases[i].content) {
			t.Errorf("got %q, or other content; want %q", reason, cases[i].want)
		}
	}
}

func TestAResultOfExecuteSQLIsCheckedAtItsEnd(t *testing.T) {
	file := numbered(t, 3000, "none")
	counted := func(rows string) *flowtest.Runner {
		return run(t, texts{"output_size": "700"}, file, texts{"record.count": rows, "executesql.row.count": rows})
	}
	same(t, "sizes", sizesOf(t, counted("3000").Output("split"), 3000), []int{700, 700, 700, 700, 200})
	short := counted("3001")
	if failed := short.Output("failure"); len(failed) != 1 || !strings.Contains(failed[0].Attributes[splitError], "has 3000 rows but") {
		t.Errorf("failures: %d", len(failed))
	}
	same(t, "splits and originals", []int{len(short.Output("split")), len(short.Output("original"))}, []int{5, 0})
}

func TestAnEmptySplitIsRefused(t *testing.T) {
	for _, name := range []string{"output_size", "output_bytes"} {
		if err := flowtest.New(t, splitAvroSpec, texts{name: "0"}).TryRun(); err == nil || !strings.Contains(err.Error(), "a split cannot be empty") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
