package csvfile

import (
	"bytes"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// write gives the file, or the error.
func write(names string, change func(*WriteOptions), rows ...record.Row) string {
	schema, o := &record.Schema{}, WriteOptions{Dialect: Dialect{Quote: `"`, Header: true}}
	for name := range strings.FieldsSeq(names) {
		schema.Fields = append(schema.Fields, record.Field{Name: name, Kind: record.String})
	}
	if change != nil {
		change(&o)
	}
	var out bytes.Buffer
	w, err := NewWriter(&out, schema, o)
	for i := 0; err == nil && i < len(rows); i++ {
		err = w.Write(rows[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return out.String()
}

func TestWrite(t *testing.T) {
	row := record.Row{{Kind: record.Decimal, Bytes: []byte("-1.50")}, {}, value.Text(""), value.Text(`=é,"\`), {Kind: record.Bytes, Bytes: []byte{0, 255}}}
	for want, change := range map[string]func(*WriteOptions){
		`-1.50,,"","=é,""\",\x00ff` + "\n":                                                            func(*WriteOptions) {},
		`"-1.50",,"","=é,""\",\x00ff` + "\n":                                                          func(o *WriteOptions) { o.Quoting = QuoteAll },
		`-1.50,,,"'=é,""\",\x00ff,` + "\r\n":                                                          func(o *WriteOptions) { o.Defuse, o.EmptyIsNull, o.Trailing, o.LineEnd = true, true, true, "\r\n" },
		`-1.50,\N,,=é\,\"\\,\x00ff` + "\n":                                                            func(o *WriteOptions) { o.Quoting, o.Escape, o.Null = QuoteNone, `\`, `\N` },
		"\ufeff" + `-1,50;;"";"=é,""\";\x00ff` + "\n":                                                 func(o *WriteOptions) { o.Mark, o.Separator, o.Spelling.Point = true, ";", ',' },
		`-1.50,,"","=` + "\xe9" + `,""\",\x00ff` + "\n":                                               func(o *WriteOptions) { o.Charset, _ = LookupCharset("latin1") },
		"error: US-ASCII has no character 'é'; set character_set: UTF-8":                              func(o *WriteOptions) { o.Charset, _ = LookupCharset("US-ASCII") },
		`error: column c: with no quotes, "" would be read as NULL; change quote_mode or null_string`: func(o *WriteOptions) { o.Quoting = QuoteNone },
	} {
		if got := write("a b c d e", func(o *WriteOptions) { o.Header = false; change(o) }, row); got != want {
			t.Errorf(" got %q\nwant %q", got, want)
		}
	}
}

func TestWriteRefusals(t *testing.T) {
	for want, got := range map[string]string{
		"allow_empty_rows":    write("a b", nil, record.Row{{}, {}}),
		"two fields are name": write("a a", nil),
		"not valid UTF-8":     write("a", nil, record.Row{value.Text("\xff")}),
		"does not carry":      write("a", nil, record.Row{{Kind: record.Unchanged}}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAwkwardTextReadsBack(t *testing.T) {
	for _, text := range []string{"", " ", "a;b", "x\ty", "\r", "\r\n", "Total", "1.23457E+15", `\x41`, `\N`, "#", "\ufeff", "sep=;", "2024", `"`, `\`} {
		name := strings.Join(strings.Fields(text+"h"), "")
		for _, dialect := range []Dialect{{Quote: `"`, Header: true}, {Separator: "§", Quote: "«", Escape: `\`, Comment: "#", Null: `\N`, Header: true}} {
			for _, names := range []string{name, name + " b"} {
				row := record.Row{value.Text(text), value.Int(1)}[:len(strings.Fields(names))]
				file := write(names, func(o *WriteOptions) { o.Dialect = dialect }, row, row)
				got := read(file, func(o *ReadOptions) { o.Dialect = dialect })
				if !strings.HasPrefix(got, name+":") || !strings.HasSuffix(got, strings.Repeat(" / "+spell(row), 2)) {
					t.Errorf("%q reads back as %q", file, got)
				}
			}
		}
	}
}
