package parquet

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// duckDB runs SQL in a directory, and gives the lines of its results.
func duckDB(t *testing.T, dir, sql string) []string {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("LEVADA_DUCKDB"), "duckdb"))
	if err != nil {
		report := t.Skipf
		if os.Getenv("CI") == "true" {
			report = t.Fatalf
		}
		report("an independent Parquet reader is missing (%v); put the DuckDB CLI on PATH, or its path in LEVADA_DUCKDB", err)
	}
	const offline = "SET autoinstall_known_extensions=false; SET autoload_known_extensions=false; SET threads=1;"
	command := exec.CommandContext(t.Context(), path, "-no-init", "-bail", "-list", "-noheader", "-c", offline+sql)
	command.Dir, command.Env = dir, append(os.Environ(), "TZ=UTC")
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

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

func write(schema *record.Schema, rows []record.Row, options WriterOptions) ([]byte, error) {
	var out bytes.Buffer
	w, err := NewWriter(&out, schema, options)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if err := w.Write(row); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

func open(file []byte) *Reader { return must(NewReader(bytes.NewReader(file))) }

func readAll(r *Reader) (rows []record.Row, err error) {
	for {
		row, err := r.Read()
		if err == io.EOF { //nolint:errorlint // as record.Reader says
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		kept := make(record.Row, len(row))
		for i, v := range row {
			kept[i] = record.Value{Kind: v.Kind, Int: v.Int, Bytes: bytes.Clone(v.Bytes)}
		}
		rows = append(rows, kept)
	}
}

// spell gives rows as the DuckDB CLI lists them.
func spell(rows []record.Row) (lines []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			if cells[i] = string(value.AppendText(nil, v)); v.Kind == record.Null {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// samples has a column of each type, with its hardest values.
func samples() (*record.Schema, []record.Row) {
	schema, rows := &record.Schema{Name: "all kinds"}, make([]record.Row, 3)
	add := func(field record.Field, first, second string) {
		schema.Fields = append(schema.Fields, field)
		rows[0], rows[1] = append(rows[0], parsed(field.Kind, first)), append(rows[1], parsed(field.Kind, second))
		rows[2] = append(rows[2], record.Value{})
	}
	decimal := func(name string, precision, scale int) record.Field {
		return record.Field{Name: name, Kind: record.Decimal, Precision: precision, Scale: scale}
	}
	nines := strings.Repeat("9", 28) + "." + strings.Repeat("9", 10)
	add(record.Field{Name: "z.flag", Kind: record.Bool}, "true", "false")
	add(record.Field{Name: "a b", Kind: record.Int, Bits: 32, SQLType: "int4"}, "-2147483648", "2147483647")
	add(record.Field{Name: "A B", Kind: record.Int}, "-9223372036854775808", "9223372036854775807")
	add(record.Field{Name: "", Kind: record.Float32}, "-0", "Infinity")
	add(record.Field{Name: "preço", Kind: record.Float64}, "5e-324", "NaN")
	add(decimal("d9", 9, 9), "-0.999999999", "0.000000000")
	add(decimal("d18", 18, 2), "-9999999999999999.99", "0.10")
	add(decimal("unsigned", 20, 0), "18446744073709551615", "0")
	add(decimal("d38", 38, 10), nines, "-"+nines)
	add(decimal("free", 0, 0), "1.500", "-"+nines+"123")
	add(record.Field{Name: "text", Kind: record.String}, "é😀", "")
	add(record.Field{Name: "doc", Kind: record.String, SQLType: "jsonb"}, `{"n": 1.10}`, "null")
	add(record.Field{Name: "raw", Kind: record.Bytes}, "a", "")
	add(record.Field{Name: "day", Kind: record.Date, Also: []record.Kind{record.String}}, "0001-01-01", "9999-12-31")
	add(record.Field{Name: "clock", Kind: record.Time}, "00:00:00", "23:59:59.999999")
	add(record.Field{Name: "local", Kind: record.Timestamp}, "1969-12-31 23:59:59.999999", "9999-12-31 00:00:00")
	add(record.Field{Name: "at", Kind: record.Instant}, "1582-10-10 01:02:03Z", "2024-02-29 12:00:00.5Z")
	add(record.Field{Name: "id", Kind: record.UUID}, "00112233-4455-6677-8899-aabbccddeeff", "ffffffff-0000-0000-0000-000000000001")
	return schema, rows
}
