package rowquery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSelectedColumnsAreUntouched(t *testing.T) {
	bytesOf := func(kind record.Kind, text string) record.Value { return record.Value{Kind: kind, Bytes: []byte(text)} }
	schema, row := &record.Schema{Name: "all"}, record.Row{}
	for i, v := range []record.Value{
		value.Int(math.MinInt64), value.Bool(true), {}, {Kind: record.Unchanged},
		{Kind: record.Float32, Int: 0x7f800001}, {Kind: record.Float64, Int: -0x7ffffffffff01}, value.Float64(math.Copysign(0, -1)),
		bytesOf(record.Decimal, "-1234567890123456789012345678.1234567800"), bytesOf(record.Decimal, "-0.00"),
		value.Text("a\x00b\xff"), value.Text(""), value.Text("007"), bytesOf(record.Bytes, "\x00\xff"), bytesOf(record.Bytes, ""),
		{Kind: record.Date, Int: -719_529}, {Kind: record.Time, Int: 1}, {Kind: record.Timestamp, Int: math.MaxInt64}, {Kind: record.Instant, Int: -1},
		bytesOf(record.UUID, "00112233-4455-6677-8899-aabbccddeeff"),
	} {
		name := []string{`a "b"`, `A "B"`, "", "select"}[i%4]
		schema.Fields = append(schema.Fields, record.Field{
			Name: name, Kind: max(v.Kind, record.Bool), Also: []record.Kind{record.Unchanged}, Precision: i, SQLType: "type " + strconv.Itoa(i),
		})
		row = append(row, v)
	}
	schema.Fields = append(schema.Fields, record.Field{Name: "nanos", Kind: record.Timestamp, Also: orText})
	row = append(row, value.Text("2024-01-01 00:00:00.123456789"))
	for _, sql := range []string{
		"SELECT * FROM FLOWFILE",
		"WITH w AS (SELECT * FROM FLOWFILE ORDER BY nanos LIMIT 9) SELECT a.* FROM w a JOIN w b ON a.nanos = b.nanos ORDER BY b.nanos",
		"SELECT * FROM FLOWFILE UNION ALL SELECT * FROM FLOWFILE WHERE FALSE",
	} {
		gotSchema, got, err := run(t.Context(), t.TempDir(), sql, listed(schema, row))
		if diff := cmp.Diff(schema, gotSchema) + cmp.Diff([]record.Row{row}, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", sql, err, diff)
		}
	}
}

func TestTypesOfComputedColumns(t *testing.T) {
	q, err := Compile(`SELECT name, price AS "Preço", price * id, price + 1, price / 2, SUM(price) OVER (), MAX(price) OVER (), ROUND(price, 1),
		COALESCE(price, 0), big + 1, id + 1, id * f, id > 1, NULL, COALESCE(day, at) FROM FLOWFILE`, orders().schema)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range q.Schema().Fields {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s(%d,%d)", f.Name, f.Kind, f.Precision, f.Scale), "(0,0)"))
	}
	want := []string{
		"Name text", "Preço decimal(10,2)", "EXPR$2 decimal(20,2)", "EXPR$3 decimal(11,2)", "EXPR$4 decimal", "EXPR$5 decimal(38,2)",
		"EXPR$6 decimal(10,2)", "EXPR$7 decimal(10,1)", "EXPR$8 decimal(10,2)", "EXPR$9 decimal", "EXPR$10 integer", "EXPR$11 float64",
		"EXPR$12 boolean", "EXPR$13 text", "EXPR$14 instant",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// padded has rows whose n comes in no order, and whose m is the same number with a fraction.
func padded(count, padding int) *rowsOf {
	schema := &record.Schema{Fields: []record.Field{{Name: "n", Kind: record.Int}, {Name: "m", Kind: record.Decimal}, {Name: "pad", Kind: record.String}}}
	pad := value.Text(strings.Repeat("x", padding))
	return &rowsOf{schema: schema, count: count, row: func(i int) record.Row {
		n := i * 7919 % count
		return record.Row{value.Int(int64(n)), {Kind: record.Decimal, Bytes: fmt.Appendf(nil, "%d.0", n)}, pad}
	}}
}

// SQLite's indexes and Bloom filters for joins must go by the collation too.
func TestLongJoins(t *testing.T) {
	const sql = "SELECT COUNT(*) FROM FLOWFILE a JOIN FLOWFILE b ON a.n = b.m WHERE a.m IN (SELECT n FROM FLOWFILE)"
	if _, rows, err := run(t.Context(), t.TempDir(), sql, padded(5000, 0)); err != nil || spell(rows) != "5000" {
		t.Errorf("got %s, %v", spell(rows), err)
	}
}

func TestALargeSortUsesNamelessFilesInTheDirectory(t *testing.T) {
	dir := t.TempDir()
	const sql = "SELECT m, pad FROM FLOWFILE ORDER BY m"
	// Neither a large table nor a large sort of a small one stays in memory.
	for sql, input := range map[string]*rowsOf{
		"SELECT MAX(pad) FROM FLOWFILE":                         padded(2000, 10_000),
		"SELECT a.pad FROM FLOWFILE a, FLOWFILE b ORDER BY b.m": padded(45, 10_000),
	} {
		if _, _, err := run(t.Context(), filepath.Join(dir, "missing"), sql, input); !errors.Is(err, ErrScratch) {
			t.Errorf("%s, with no directory: %v", sql, err)
		}
	}
	_, rows, err := run(t.Context(), dir, sql, padded(2000, 10_000))
	if err != nil || len(rows) != 2000 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for i, row := range rows {
		if string(row[0].Bytes) != fmt.Sprintf("%d.0", i) {
			t.Fatalf("row %d is %s", i, row[0].Bytes)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	for _, name := range []string{".levada-query-left", "other"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	Sweep(dir)
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "other" {
		t.Errorf("after the sweep: %v", left)
	}
}

func TestAnEndlessQueryIsCancelled(t *testing.T) {
	input := padded(1000, 0)
	q, err := Compile("SELECT COUNT(*) FROM FLOWFILE a, FLOWFILE b, FLOWFILE c, FLOWFILE d, FLOWFILE e", input.schema)
	if err != nil {
		t.Fatal(err)
	}
	table, err := Load(t.Context(), t.TempDir(), input, q)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := table.Run(ctx, q, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the query: %v", err)
	}
	if _, err := Load(ctx, t.TempDir(), padded(math.MaxInt32, 0), q); !errors.Is(err, context.Canceled) {
		t.Errorf("the load: %v", err)
	}
}

func FuzzQuery(f *testing.F) {
	for _, c := range answers {
		f.Add(whole(c[0]))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, sql string) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		checked := Check(sql)
		_, _, err := run(ctx, dir, sql, orders())
		if err != nil && strings.Contains(err.Error(), "syntax error") && !strings.Contains(sql, "syntax error") {
			t.Errorf("SQLite refuses what the compiler wrote: %v", err)
		}
		if checked != nil && err == nil {
			t.Errorf("it runs, but does not validate: %v", checked)
		}
	})
}
