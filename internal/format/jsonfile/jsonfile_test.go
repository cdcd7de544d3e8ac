package jsonfile

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

func open(text, field string) (*Reader, error) {
	file, options := strings.NewReader(text), ReadOptions{Field: field, MaxRow: 1 << 16}
	layout, err := Survey(file, options)
	if err != nil {
		return nil, err
	}
	return NewReader(file, options, layout)
}

// rest writes the rows that are left.
func rest(r *Reader, options WriteOptions) (string, error) {
	var out bytes.Buffer
	w, err := NewWriter(&out, r.Schema(), options)
	for err == nil {
		var row record.Row
		if row, err = r.Read(); err == nil {
			err = w.Write(row)
		}
	}
	if isEnd(err) {
		err = w.Close()
	}
	return out.String(), err
}

func rewrite(text, field string, options WriteOptions) string {
	r, err := open(text, field)
	if err == nil {
		text, err = rest(r, options)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func TestValuesKeepTheirSpellingAndSort(t *testing.T) {
	for text, want := range map[string]string{
		`[{"a":1},{"a":-9223372036854775808}]`:                  "integer[]",
		`[{"a":1.50},{"a":12345678901234567890123},{"a":2}]`:    "decimal[]",
		`[{"a":1e5},{"a":-0},{"a":1.5E-7},{"a":0.1}]`:           "decimal[text]",
		`[{"a":"007"},{"a":7},{"a":true},{"a":""},{"a":"1e5"}]`: "text[integer boolean]",
		`[{"a":"2024-01-31"},{"a":null}]`:                       "date[]",
		`[{"a":"2024-01-31 10:00:00.5+00:00"}]`:                 "instant[]",
		`[{"a":"2024-01-31T10:00:00Z"}]`:                        "text[]",
		`[{"a":"\\x00ff"},{"a":"\\x"}]`:                         "bytes[]",
		`[{"a":"\u005cx00ff"}]`:                                 "text[]",
		`[{"a":{"z":[1.0,"\u00e9"],"b":1e400}},{"a":"x"}]`:      "text[]json",
		`[{"a":null}]`: "text[]",
	} {
		r, err := open(text, "")
		if err != nil {
			t.Fatal(text, err)
		}
		field := r.Schema().Fields[0]
		if got := fmt.Sprintf("%v%v", field.Kind, field.Also) + field.SQLType; got != want {
			t.Errorf("%s is %s, not %s", text, got, want)
		}
		if got, err := rest(r, WriteOptions{}); got != text {
			t.Errorf("%s comes back as %s, %v", text, got, err)
		}
	}
}

func TestShapesResumeAtEveryRow(t *testing.T) {
	want := []string{`{"a":1,"b":null}` + "\n", `{"a":null,"b":"x"}` + "\n", `{"a":3,"b":"y"}` + "\n"}
	for text, field := range map[string]string{
		`[{"a":1}, {"b":"x"} ,{"b":"y","a":3}]`:                                                  "",
		"\ufeff{\"a\":1}\r\n\r\n{\"b\":\"x\"}{\"b\":\"y\",\"a\":3}\r\n":                          "",
		`[{"a":1}] [] [{"b":"x"},{"b":"y","a":3}]`:                                               "",
		`{"n":"rows","data":{"rows":[{"a":1},{"b":"x"},{"b":"y","a":3}],"more":[{"a":9}]}}`:      "rows",
		`[{"rows":[{"a":1}]},{"rows":null},{"rows":{"b":"x"},"z":1},{"rows":[{"b":"y","a":3}]}]`: "rows",
	} {
		r, err := open(text, field)
		if err != nil {
			t.Fatal(text, err)
		}
		var positions []rowfile.Position
		for ; err == nil; _, err = r.Read() {
			positions = append(positions, r.Position())
		}
		if len(positions) != len(want)+1 {
			t.Fatal(text, positions, err)
		}
		for i, position := range positions {
			if err := r.Resume(position); err != nil || r.Position() != position {
				t.Fatal(text, position, r.Position(), err)
			}
			if got, err := rest(r, WriteOptions{Lines: true}); got != strings.Join(want[i:], "") || err != nil {
				t.Errorf("%s from row %d: %q, %v", text, i, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	var keys strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, `{"%d":1}`, i)
	}
	for _, c := range [][3]string{
		{"{\"a\":1}\n{\"a\":1,\"\\u0061\":2}", "", `line 2, row 2: the key "a" comes twice`},
		{`{"a":{"b":1,"b":2}}`, "", "duplicate"},
		{"[{\"a\":1},\n{\"a\":2}", "", "line 2, row 3: the JSON is cut short"},
		{`{"a":1`, "", "cut short"},
		{"[{\"a\":1},\n\n{\"a\":01}]", "", "line 3, row 2: not valid JSON"},
		{"{\"a\":\"\xe9\"}", "", "UTF-8"},
		{"\xff\xfe[\x00", "", "UTF-16"},
		{`[{"a":1},null]`, "", "must be an object, but here is null"},
		{`[[1]]`, "", "here is an array"},
		{`{"a":"` + strings.Repeat("x", 1<<20), "", "max_row_size"},
		{`{"a":` + strings.Repeat("[", 11_000), "", "depth"},
		{keys.String(), "", "different keys"},
		{`{"row":[]}`, "rows", "check starting_field_name"},
		{`{"rows":3}`, "rows", "here is a number"},
		{`{"x":{"rows":[]},"rows":[]}`, "rows", "at one depth"},
	} {
		if got := rewrite(c[0], c[1], WriteOptions{}); !strings.Contains(got, c[2]) {
			t.Errorf("%.40q: got %.200s, want %s", c[0], got, c[2])
		}
	}
}

func TestWriteOptions(t *testing.T) {
	const text = `[{"a":1e3,"b":null},{"b":{"c":1}}]`
	for want, options := range map[string]WriteOptions{
		`[{"a":1000},{"b":{"c":1}}]`: {SuppressNulls: true, PlainNumbers: true},
		"[\n  {\n    \"a\": 1e3\n  },\n  {\n    \"b\": {\n      \"c\": 1\n    }\n  }\n]\n": {SuppressNulls: true, Pretty: true},
	} {
		if got := rewrite(text, "", options); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	gunzip, err := gzip.NewReader(strings.NewReader(rewrite(text, "", WriteOptions{Compression: "gzip", Level: 1})))
	if err != nil {
		t.Fatal(err)
	}
	unzstd, _ := zstd.NewReader(strings.NewReader(rewrite(text, "", WriteOptions{Compression: "zstd"})))
	defer unzstd.Close()
	for _, unpacked := range []io.Reader{gunzip, unzstd} {
		if got, err := io.ReadAll(unpacked); err != nil || string(got) != rewrite(text, "", WriteOptions{}) {
			t.Errorf("%T gives %q, %v", unpacked, got, err)
		}
	}
}

func TestWriteWhatJSONLacks(t *testing.T) {
	var out bytes.Buffer
	w, _ := NewWriter(&out, &record.Schema{Fields: []record.Field{{Name: "n", Kind: record.Decimal}, {Name: "j", SQLType: "jsonb"}}}, WriteOptions{})
	if err := w.Write(record.Row{{}, value.Text(`1,"x":2`)}); err == nil {
		t.Error("text that is not JSON was written as it is")
	}
	for _, v := range []record.Value{value.Float64(math.Inf(-1)), value.Float64(1.5e300), value.Text("NaN"), {Kind: record.Decimal, Bytes: []byte("007.50")}} {
		if err := w.Write(record.Row{v, value.Text(" [ ]\n")}); err != nil {
			t.Fatal(err)
		}
	}
	if want := `[{"n":"-Infinity","j":[]},{"n":1.5e+300,"j":[]},{"n":"NaN","j":[]},{"n":7.50,"j":[]}]`; w.Close() != nil || out.String() != want {
		t.Errorf("got %s", &out)
	}
}

// A file that passes Survey reads to its end, and what is written of it reads back the same.
func FuzzRead(f *testing.F) {
	f.Add(`[{"a":1,"b":"\\x00"},{"a":1e5,"c":[{}]}]`, "")
	f.Add(`{"r":[{"a":"2024-01-31"}]} {"r":{"a":-0.0}}`, "r")
	f.Fuzz(func(t *testing.T, text, field string) {
		r, err := open(text, field)
		if err != nil || len(text) > 1<<10 {
			return
		}
		once, err := rest(r, WriteOptions{})
		if twice := rewrite(once, "", WriteOptions{}); err != nil || twice != once {
			t.Fatalf("%s, then %s, %v", once, twice, err)
		}
	})
}
