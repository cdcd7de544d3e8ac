package change

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

var unchanged = record.Value{Kind: record.Unchanged}

func bytesOf(kind record.Kind, text string) record.Value {
	return record.Value{Kind: kind, Bytes: []byte(text)}
}

func orders() *Table {
	return &Table{Name: schema.TableName{Schema: "shop", Name: "orders"}, Key: []int{0}, Fields: []record.Field{
		{Name: "id", Kind: record.Int, SQLType: "bigint"}, {Name: "the note", Kind: record.String},
	}}
}

// few are changes of every operation.
func few() []Change {
	first, second, bare := orders(), orders(), &Table{Name: schema.TableName{Name: "null"}}
	second.Fields = append(second.Fields, record.Field{Name: "the-note", Kind: record.Decimal, Precision: 5, Scale: 2, Also: []record.Kind{record.Bytes}})
	one, two := Transaction{"0/A", 7, 1_000_000}, Transaction{"0/B", 8, 2_000_000}
	return []Change{
		{Operation: Insert, Table: first, Transaction: one, After: record.Row{value.Int(1), value.Text("é")}},
		{Operation: Alter, Table: bare, Transaction: two, Statement: "ALTER \xc3"},
		{Operation: Update, Table: second, Transaction: two, After: record.Row{value.Int(1), unchanged, bytesOf(record.Decimal, "-1.50")}},
		{Operation: Delete, Table: first, Transaction: two, Before: record.Row{value.Int(1), {}}, Cascades: true},
		{Operation: Insert, Table: bare, Transaction: two, After: record.Row{}},
		{Operation: Truncate, Table: second, Transaction: two},
		{Operation: Replace, Table: bare, Statement: "DROP"},
	}
}

// awkward has every kind as a field's own and as another, under names that collide.
func awkward() (changes []Change) {
	values := record.Row{
		{}, unchanged, value.Bool(true), value.Int(math.MinInt32), value.Float32(-0.1), value.Float64(math.Inf(1)),
		bytesOf(record.Decimal, "-12345678901234567890.10"), value.Text(""), bytesOf(record.Bytes, "\x00\xff"),
		{Kind: record.Date, Int: -1}, {Kind: record.Time, Int: value.Day - 1}, {Kind: record.Timestamp, Int: math.MinInt64},
		{Kind: record.Instant, Int: 1}, bytesOf(record.UUID, "123e4567-e89b-12d3-a456-426614174000"),
	}
	names := []string{"", "a b", "a_b", "a.b", "unchanged", "\xff", "\xfe", `"\`, "表", "1", "change", "operation", "a b", "record"}
	var kinds []record.Kind
	for _, v := range values {
		kinds = append(kinds, v.Kind)
	}
	for i, name := range names {
		table := &Table{Name: schema.TableName{Schema: names[i/2], Name: name}, Key: []int{3, 1}}
		for j, v := range values {
			table.Fields = append(table.Fields, record.Field{Name: names[j], Kind: v.Kind, SQLType: name, Bits: i % 2 * 32, Precision: i % 2 * 30, Scale: 2, Also: kinds})
		}
		changes = append(changes, Change{Operation: Update, Table: table, Before: values, After: slices.Concat(values[i:], values[:i])})
	}
	return changes
}

func write(t testing.TB, changes []Change) []byte {
	t.Helper()
	var body bytes.Buffer
	w := NewWriter(&body)
	for i := range changes {
		if err := w.Write(&changes[i]); err != nil {
			t.Fatal(err)
		}
	}
	header, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	return append(header, body.Bytes()...)
}

func read(file []byte) (changes []Change, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var c *Change
		if c, err = r.Read(); err == nil {
			kept := *c
			kept.Before, kept.After = clone(c.Before), clone(c.After)
			changes = append(changes, kept)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return changes, err
}

func clone(row record.Row) record.Row {
	row = slices.Clone(row)
	for i := range row {
		row[i].Bytes = bytes.Clone(row[i].Bytes)
	}
	return row
}

func roundTrip(t *testing.T, changes []Change) []byte {
	t.Helper()
	file := write(t, changes)
	got, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(changes, got) {
		t.Fatalf("-want +got:\n%.4000s", cmp.Diff(changes, got))
	}
	return file
}

func asRows(t *testing.T, file []byte) (lines []string) {
	t.Helper()
	r, err := avro.NewReader(bytes.NewReader(file))
	for err == nil {
		var row record.Row
		if row, err = r.Read(); err == nil {
			var line []byte
			for _, v := range row {
				line = append(value.AppendText(line, v), '|')
			}
			lines = append(lines, string(line))
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return lines
}

func TestChangesComeBackExactly(t *testing.T) {
	if !slices.Equal(avro.Operations(), operationNames) {
		t.Errorf("a batch has the operations %v", avro.Operations())
	}
	large := record.Row{value.Int(1), value.Text(strings.Repeat("x", 3<<20))}
	roundTrip(t, nil)
	roundTrip(t, slices.Concat(few(), awkward(), []Change{{Operation: Update, Table: orders(), Before: large, After: large}}, slices.Repeat(few(), 1000)))
}

func TestABatchHoldsThousandsOfTables(t *testing.T) {
	var changes []Change
	for i := range 3000 {
		table := &Table{Name: schema.TableName{Name: fmt.Sprint("t", i)}, Fields: slices.Repeat(orders().Fields, 6)}
		changes = append(changes, Change{Table: table, After: slices.Repeat(record.Row{value.Int(int64(i)), unchanged}, 6)})
	}
	file := roundTrip(t, changes)
	if rows := asRows(t, file); len(rows) != len(changes) || len(file) < 3<<20 {
		t.Errorf("%d rows in %d bytes", len(rows), len(file))
	}
}

func TestEqualTablesAreOnePointer(t *testing.T) {
	first, _ := read(write(t, few()))
	runtime.GC()
	second, _ := read(write(t, []Change{few()[1], {Table: orders()}, {Table: orders()}}))
	if second[0].Table != first[1].Table || second[1].Table != first[0].Table || second[2].Table != first[0].Table {
		t.Error("a table was made twice")
	}
}

func TestARefusedChangeLeavesNothing(t *testing.T) {
	var body bytes.Buffer
	w, good := NewWriter(&body), few()[0]
	for _, bad := range []Change{
		{},
		{Table: orders(), Operation: Replace + 1},
		{Table: orders(), After: record.Row{value.Int(1)}},
		{Table: orders(), Before: record.Row{value.Int(1), value.Text(strings.Repeat("x", 1<<17))}, After: record.Row{value.Text("1"), {}}},
		{Table: &Table{Key: []int{0}}},
		{Table: &Table{Fields: []record.Field{{Kind: 99}}}},
	} {
		if w.Write(&bad) == nil {
			t.Errorf("took %.80v", bad)
		}
	}
	err := w.Write(&good)
	header, _ := w.Close()
	if got, _ := read(append(header, body.Bytes()...)); err != nil || !cmp.Equal(got, []Change{good}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWhatIsNoWholeBatchIsMalformed(t *testing.T) {
	var rows bytes.Buffer
	if _, err := avro.NewWriter(&rows, &record.Schema{Fields: orders().Fields}, avro.WriterOptions{}); err != nil {
		t.Fatal(err)
	}
	file := write(t, few())
	marker := file[len(file)-16:]
	files := [][]byte{rows.Bytes(), slices.Concat(file, file[bytes.Index(file, marker)+16:]), bytes.Replace(file, []byte(`"long"`), []byte(`"null"`), 1)}
	for size := range file {
		files = append(files, file[:size])
	}
	for i, file := range files {
		if _, err := read(file); !errors.Is(err, avro.ErrMalformed) {
			t.Fatalf("file %d: %v", i, err)
		}
	}
}

func TestABatchIsAlsoRows(t *testing.T) {
	rows := asRows(t, write(t, few()))
	for i, want := range map[int]string{
		0: `|{"id":1,"the note":"é"}|`, 2: `|{"id":1,"the note":{"unchanged":true},"the-note":-1.50}|`, 3: `delete|shop.orders|0|0/B|8|`, 4: `|{}|`,
	} {
		if !strings.Contains(rows[i], want) {
			t.Errorf("%s lacks %s", rows[i], want)
		}
	}
}

func TestPythonReadsABatch(t *testing.T) {
	const python, script = "/usr/bin/python3", `
import sys, avro.datafile, avro.io
for c in avro.datafile.DataFileReader(open(sys.argv[1], "rb"), avro.io.DatumReader()):
    print(ascii([c["time"].second] + [c[f] for f in "operation table position transaction cascades statement before after".split()]))`
	if err := exec.Command(python, "-c", "import avro").Run(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("run: apt-get install python3-avro")
	}
	path, changes := filepath.Join(t.TempDir(), "batch.avro"), slices.Concat(few(), awkward())
	if err := os.WriteFile(path, write(t, changes), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(python, "-W", "ignore", "-c", script, path).CombinedOutput()
	got := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(got) != len(changes) {
		t.Fatalf("%v\n%s", err, out)
	}
	if diff := cmp.Diff([]string{
		`[1, 'insert', 'shop.orders', '0/A', 7, False, None, None, {'id': 1, 'the_note': '\xe9'}]`,
		`[2, 'alter', 'null', '0/B', 8, False, b'ALTER \xc3', None, None]`,
		`[2, 'update', 'shop.orders', '0/B', 8, False, None, None, {'id': 1, 'the_note': 'UNCHANGED', 'the_note_3': Decimal('-1.50')}]`,
		`[2, 'delete', 'shop.orders', '0/B', 8, True, None, {'id': 1, 'the_note': None}, None]`,
		`[2, 'insert', 'null', '0/B', 8, False, None, None, {}]`,
	}, got[:5]); diff != "" {
		t.Error(diff)
	}
}

func TestAChangeAllocatesNothing(t *testing.T) {
	changes := slices.Repeat(few()[2:6], 500)
	w, next := NewWriter(io.Discard), 0
	r, err := NewReader(bytes.NewReader(write(t, changes)))
	if err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(1, func() {
		for range len(changes) / 2 {
			if _, err := r.Read(); err != nil || w.Write(&changes[next]) != nil {
				t.Fatal("change", next, err)
			}
			next++
		}
	})
	if allocations > 20 {
		t.Errorf("%v allocations for %d changes", allocations, len(changes)/2)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(write(f, few()))
	f.Add(write(f, awkward()[:1]))
	f.Fuzz(func(t *testing.T, file []byte) {
		changes, err := read(file)
		if err != nil && !errors.Is(err, avro.ErrMalformed) {
			t.Fatal(err)
		}
		roundTrip(t, changes)
	})
}

func BenchmarkChange(b *testing.B) {
	changes := slices.Repeat(few()[2:4], 50_000)
	file := write(b, changes)
	b.Run("write 100,000", func(b *testing.B) {
		for b.Loop() {
			write(b, changes)
		}
	})
	b.Run("read 100,000", func(b *testing.B) {
		for b.Loop() {
			r, err := NewReader(bytes.NewReader(file))
			for err == nil {
				_, err = r.Read()
			}
		}
	})
	b.Run("small batch", func(b *testing.B) {
		for b.Loop() {
			if _, err := read(write(b, changes[:10])); err != nil {
				b.Fatal(err)
			}
		}
	})
}
