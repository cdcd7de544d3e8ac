package avro

import (
	"bytes"
	"math/big"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

func givenField(declaration string) (*Schema, error) {
	return ParseSchema(`{"type": "record", "name": "r", "namespace": "shop", "fields": [{"name": "f", "type": ` + declaration + `}]}`)
}

func writeGiven(s *Schema, text string) ([]byte, error) {
	var out bytes.Buffer
	w := must(s.NewWriter(&out, WriterOptions{}))
	if err := w.Write(record.Row{value.Text(text)}); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

const (
	givenMoney = `{"type": "fixed", "name": "m", "size": 12, "logicalType": "decimal", "precision": 24, "scale": 2}`
	givenTree  = `{"type": "record", "name": "t", "fields": [{"name": "n", "type": ["string", "long", "double"]},
		{"name": "kids", "type": ["null", {"type": "array", "items": "t"}]}, {"name": "m", "type": ["null", {"type": "map", "values": "bytes"}]}]}`
)

func TestGivenSchemaWritesExactlyOrRefuses(t *testing.T) {
	for _, c := range []struct{ declaration, fits, refused string }{
		{`"int"`, "-2147483648", "2147483648"},
		{`["null", "boolean"]`, "true", "yes"},
		{`"float"`, "19.99", "16777217"},
		{givenMoney, "-1.50", "1.505"},
		{givenMoney, "1234567890123456789012.34", "12345678901234567890123"},
		{`{"type": "long", "logicalType": "timestamp-millis"}`, "1969-12-31 23:59:59.999+00:00", "2024-01-31 10:00:00.0001"},
		{`{"type": "long", "logicalType": "local-timestamp-nanos"}`, "1969-12-31 23:59:59.999999999", "2300-01-01 00:00:00"},
		{`{"type": "int", "logicalType": "time-millis"}`, "10:00:00.5", "24:00:00"},
		{`{"type": "enum", "name": "e", "symbols": ["A", "B"]}`, "B", "C"},
		{`{"type": "fixed", "name": "x", "size": 2}`, "ab", "a"},
		{`{"type": "fixed", "name": "u", "size": 16, "logicalType": "uuid"}`, "01234567-89ab-cdef-0123-456789abcdef", "x"},
		{givenTree, `{"n":1,"kids":[{"n":"1","kids":[],"m":{"k":"AP8="}},{"n":1.5,"kids":null,"m":null}],"m":null}`, `{"n":1,"kids":[{}]}`},
		{`{"type": "array", "items": "int"}`, "[1,2]", "[1.5]"},
	} {
		s := must(givenField(c.declaration))
		file, err := writeGiven(s, c.fits)
		if err != nil {
			t.Errorf("%s: %v", c.fits, err)
			continue
		}
		r := must(NewReader(bytes.NewReader(file)))
		if got := string(value.AppendText(nil, must(r.Read())[0])); got != c.fits || string(r.metadata[schemaKey]) != s.Text {
			t.Errorf("%s reads back as %s", c.fits, got)
		}
		if nested := strings.ContainsAny(c.fits, "{["); rowfile.HoldsJSON(r.Schema().Fields[0]) != nested {
			t.Errorf("%s has the type %q", c.fits, r.Schema().Fields[0].SQLType)
		}
		if _, err := writeGiven(s, c.refused); err == nil {
			t.Errorf("%s took %s", c.declaration, c.refused)
		}
	}
}

func TestGivenSchemaIsReadByAnotherLibrary(t *testing.T) {
	decoder := must(ocf.NewDecoder(bytes.NewReader(must(writeGiven(must(givenField(givenMoney)), "-1.5")))))
	var row struct {
		F *big.Rat `avro:"f"`
	}
	if !decoder.HasNext() || decoder.Decode(&row) != nil || row.F.Cmp(big.NewRat(-3, 2)) != 0 {
		t.Errorf("got %v, %v", row.F, decoder.Error())
	}
}

func TestGivenDefaults(t *testing.T) {
	for declaration, want := range map[string]string{
		`"long", "default": 9007199254740993`:                  "9007199254740993",
		`{"type": "int", "logicalType": "date"}, "default": 1`: "1970-01-02",
		`["null", "string"], "default": "x"`:                   "x",
		`{"type": "array", "items": "int"}, "default": [ 1 ]`:  "[1]",
		`"bytes", "default": "\u00ff"`:                         "\xff",
		`"int", "default": "1"`:                                "",
	} {
		s, err := givenField(declaration)
		if (err != nil) != (want == "") || err == nil && string(value.AppendText(nil, *s.Target.Columns[0].Default)) != want {
			t.Errorf("%s: %v", declaration, err)
		}
	}
}

// Whatever is written with a given schema can be read.
func FuzzGivenSchema(f *testing.F) {
	f.Add(givenTree, `{"n":1,"kids":[{"n":"1"}]}`)
	f.Add(givenMoney+`, "default": "\u0001"`, "-1.5")
	f.Fuzz(func(t *testing.T, declaration, text string) {
		s, err := givenField(declaration)
		if err != nil {
			return
		}
		if file, err := writeGiven(s, text); err == nil {
			if rows, err := read(file); err != nil || len(rows) != 1 {
				t.Fatal(rows, err)
			}
		}
	})
}
