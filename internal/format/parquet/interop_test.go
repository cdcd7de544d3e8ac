package parquet

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pq "github.com/parquet-go/parquet-go"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestDuckDBReadsOurFiles(t *testing.T) {
	dir := t.TempDir()
	save := func(name string, file []byte) {
		if err := os.WriteFile(filepath.Join(dir, name+".parquet"), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	schema, rows := samples()
	sql := "SELECT string_agg(column_name || ' ' || column_type, ', ') FROM (DESCRIBE FROM 'snappy.parquet');"
	want := []string{"z.flag BOOLEAN, a b INTEGER, A B_3 BIGINT, _4 FLOAT, preço DOUBLE, d9 DECIMAL(9,9), d18 DECIMAL(18,2), unsigned DECIMAL(20,0), " +
		"d38 DECIMAL(38,10), free VARCHAR, text VARCHAR, doc JSON, raw BLOB, day DATE, clock TIME, local TIMESTAMP, at TIMESTAMP WITH TIME ZONE, id UUID"}
	const nines = "9999999999999999999999999999.9999999999"
	for _, codec := range Codecs {
		save(codec, must(write(schema, rows, WriterOptions{Codec: codec})))
		sql += "FROM '" + codec + ".parquet';"
		want = append(want,
			"true|-2147483648|-9223372036854775808|-0.0|5e-324|-.999999999|-9999999999999999.99|18446744073709551615|"+nines+`|1.500|é😀|{"n": 1.10}|a|`+
				"0001-01-01|00:00:00|1969-12-31 23:59:59.999999|1582-10-10 01:02:03+00|00112233-4455-6677-8899-aabbccddeeff",
			"false|2147483647|9223372036854775807|inf|nan|.000000000|0.10|0|-"+nines+"|-"+nines+"123||null||"+
				"9999-12-31|23:59:59.999999|9999-12-31 00:00:00|2024-02-29 12:00:00.5+00|ffffffff-0000-0000-0000-000000000001",
			strings.Repeat("NULL|", len(schema.Fields)-1)+"NULL")
	}
	save("empty", must(write(schema, nil, WriterOptions{})))
	save("long", longFile())
	// A filter makes DuckDB trust the statistics.
	sql += "SELECT count(*) FROM 'empty.parquet'; SELECT count(*), sum(n), count(s), count_if(b) FROM 'long.parquet';" +
		"FROM 'long.parquet' WHERE n IN (-20000, 39999); SELECT count(*) FROM 'long.parquet' WHERE s IS NULL;"
	want = append(want, "0", "60000|599970000|40000|8572", "-20000|NULL|true", "39999|row 59999 of a file with many pages|false", "20000")
	if diff := cmp.Diff(want, duckDB(t, dir, sql)); diff != "" {
		t.Error(diff)
	}
}

func TestDuckDBReadsLongDecimals(t *testing.T) {
	schema, row, dir := &record.Schema{}, record.Row{}, t.TempDir()
	for precision := 36; precision <= 76; precision++ {
		schema.Fields = append(schema.Fields, record.Field{Name: fmt.Sprint("d", precision), Kind: record.Decimal, Precision: precision, Scale: 30})
		row = append(row, parsed(record.Decimal, "-1234.5"))
	}
	if err := os.WriteFile(filepath.Join(dir, "t.parquet"), must(write(schema, []record.Row{row}, WriterOptions{})), 0o600); err != nil {
		t.Fatal(err)
	}
	got := duckDB(t, dir, "SELECT round(COLUMNS(*)::DOUBLE, 6) FROM 't.parquet';")
	if diff := cmp.Diff([]string{strings.Repeat("|-1234.5", len(row))[1:]}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDuckDBFindsRowsByOurStatisticsAndDictionaries(t *testing.T) {
	schema := &record.Schema{Fields: []record.Field{
		{Name: "d", Kind: record.Decimal, Precision: 38}, {Name: "id", Kind: record.UUID}, {Name: "f", Kind: record.Float64},
		{Name: "few", Kind: record.String}, {Name: "many", Kind: record.String},
	}}
	rows := make([]record.Row, 40_000)
	for i := range rows {
		rows[i] = record.Row{
			parsed(record.Decimal, fmt.Sprint(i-20_000)), parsed(record.UUID, fmt.Sprintf("%08x-0000-0000-0000-000000000000", i*100_000)),
			value.Float64(1), value.Text(fmt.Sprint("k", i%4)), value.Text(fmt.Sprintf("%020d", i)),
		}
	}
	rows[5][2] = parsed(record.Float64, "NaN")
	dir, file := t.TempDir(), must(write(schema, rows, WriterOptions{}))
	if err := os.WriteFile(filepath.Join(dir, "t.parquet"), file, 0o600); err != nil {
		t.Fatal(err)
	}
	sql := "SELECT concat_ws(' ', stats_min_value, stats_max_value, dictionary_page_offset > 0) FROM parquet_metadata('t.parquet');"
	for _, filter := range []string{"d = -20000", "d = 19999", "f > 2", "few = 'k3'", "many = '00000000000000039999'"} {
		sql += "SELECT count(*) FROM 't.parquet' WHERE " + filter + ";"
	}
	want := []string{
		"-20000 19999", "00000000-0000-0000-0000-000000000000 ee69a160-0000-0000-0000-000000000000", "", "true", "true",
		"1", "1", "1", "10000", "1",
	}
	if diff := cmp.Diff(want, duckDB(t, dir, sql)); diff != "" || !slices.Equal(spell(rows), spell(must(readAll(open(file))))) {
		t.Errorf("the rows differ, or: %s", diff)
	}
	if indexes := must(pq.OpenFile(bytes.NewReader(file), int64(len(file)))).ColumnIndexes(); len(indexes) > 0 {
		t.Errorf("it has a page index, whose bounds for text are wrong: %+v", indexes[3])
	}
}

func TestWeReadDuckDBsTypes(t *testing.T) {
	cases := []struct {
		sql  string
		kind record.Kind
		want string
	}{
		{"255::UTINYINT", record.Int, "255"},
		{"4294967295::UINTEGER", record.Int, "4294967295"},
		{"18446744073709551615::UBIGINT", record.Decimal, "18446744073709551615"},
		{"-5::TINYINT", record.Int, "-5"},
		{"-1.50::DECIMAL(4,2)", record.Decimal, "-1.50"},
		{"'-12345678901234567890123456.789'::DECIMAL(38,4)", record.Decimal, "-12345678901234567890123456.7890"},
		{"'1969-12-31 23:59:59.999999999'::TIMESTAMP_NS", record.String, "1969-12-31 23:59:59.999999999"},
		{"'2020-01-02 03:04:05.678'::TIMESTAMP_NS", record.Timestamp, "2020-01-02 03:04:05.678"},
		{"'2020-01-02 03:04:05.678'::TIMESTAMP_MS", record.Timestamp, "2020-01-02 03:04:05.678"},
		{"'2020-01-02 03:04:05+01'::TIMESTAMPTZ", record.Instant, "2020-01-02 02:04:05+00:00"},
		{"'infinity'::DATE", record.String, "infinity"},
		{"'-infinity'::TIMESTAMP", record.String, "-infinity"},
		{"'24:00:00'::TIME", record.String, "24:00:00"},
		{"INTERVAL '1 month 2 days 3.001 seconds'", record.String, "P1M2DT3.001S"},
		{"'b'::ENUM('a','b')", record.String, "b"},
		{"'00112233-4455-6677-8899-aabbccddeeff'::UUID", record.UUID, "00112233-4455-6677-8899-aabbccddeeff"},
		{"[[1,NULL],[],NULL,[2]]", record.String, "[[1,null],[],null,[2]]"},
		{"NULL::INT[]", record.Null, "NULL"},
		{`{'a"': 1.10, 'b': [{'d': DATE '2020-01-02', 'x': 'nan'::DOUBLE}, NULL], 'c': 'hi'::BLOB}`, record.String,
			`{"a\"":1.10,"b":[{"d":"2020-01-02","x":"NaN"},null],"c":"aGk="}`},
		{"MAP {1: ['x'], 2: NULL}", record.String, `{"1":["x"],"2":null}`},
		{"MAP {}::MAP(TEXT, INT)", record.String, "{}"},
	}
	var columns []string
	for i, c := range cases {
		columns = append(columns, fmt.Sprintf("%s AS c%d", c.sql, i))
	}
	dir := t.TempDir()
	duckDB(t, dir, "COPY (SELECT "+strings.Join(columns, ", ")+" FROM range(2)) TO 'types.parquet'")
	r := open(must(os.ReadFile(filepath.Join(dir, "types.parquet"))))
	row := must(readAll(r))[1]
	for i, c := range cases {
		if got := spell([]record.Row{row[i : i+1]})[0]; got != c.want || row[i].Kind != c.kind {
			t.Errorf("%s: got the %s %s, want the %s %s", c.sql, row[i].Kind, got, c.kind, c.want)
		}
	}
	if last := r.Schema().Fields[len(cases)-1]; !rowfile.HoldsJSON(last) {
		t.Errorf("a map is not marked as JSON: %+v", last)
	}
}

func TestWeReadDuckDBsEncodingsAndCodecs(t *testing.T) {
	dir := t.TempDir()
	sql := `CREATE TABLE t AS SELECT (i*i*7919-1000000)::BIGINT AS big, (CASE WHEN i%2=0 THEN 2147483647-i ELSE i-2147483648 END)::INT AS jumpy,
		(hash(i) >> 1)::BIGINT * (i%3-1) AS wild, i+0.5::DOUBLE AS f, nullif('text '||i, 'text 7') AS s, 'k'||i%5 AS few, i%3=0 AS b,
		range(i%4) AS list FROM range(5000) r(i);`
	var names []string
	for i, codec := range []string{"uncompressed", "snappy", "gzip", "zstd"} {
		names = append(names, codec+".parquet")
		sql += fmt.Sprintf("COPY t TO '%s' (COMPRESSION %s, PARQUET_VERSION V%d, ROW_GROUP_SIZE 2048);", names[i], codec, 1+i%2)
	}
	want := duckDB(t, dir, sql+"SELECT * REPLACE (replace(list::TEXT, ' ', '') AS list) FROM t;"+
		"SELECT string_agg(DISTINCT encodings) FROM parquet_metadata('*.parquet')")
	for _, encoding := range []string{"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "BYTE_STREAM_SPLIT", "RLE_DICTIONARY"} {
		if !strings.Contains(want[5000], encoding) {
			t.Errorf("DuckDB wrote no %s, only %s", encoding, want[5000])
		}
	}
	for _, name := range names {
		file := must(os.ReadFile(filepath.Join(dir, name)))
		if diff := cmp.Diff(strings.Join(want[:5000], "\n"), strings.Join(spell(must(readAll(open(file)))), "\n")); diff != "" {
			t.Errorf("%s: %.2000s", name, diff)
		}
		checkResume(t, file, 997)
	}
}
