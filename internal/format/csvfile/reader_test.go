package csvfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

type change func(*ReadOptions)

func open(file io.ReadSeeker, changes ...change) (*Reader, error) {
	o := ReadOptions{Dialect: Dialect{Quote: `"`, Header: true}, MaxRow: 1 << 20}
	for _, change := range changes {
		if change != nil {
			change(&o)
		}
	}
	layout, err := Survey(file, o)
	if err != nil {
		return nil, err
	}
	return NewReader(file, o, layout)
}

func spell(row record.Row) string {
	var cells []string
	for _, v := range row {
		if v.Kind == record.Null {
			cells = append(cells, "NULL")
		} else {
			cells = append(cells, "<"+string(value.AppendText(nil, v))+">")
		}
	}
	return strings.Join(cells, "")
}

// read gives "name:kind name:kind / <value>NULL / ...", or the error.
func read(text string, changes ...change) string {
	r, err := open(strings.NewReader(text), changes...)
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, field := range r.Schema().Fields {
		parts = append(parts, field.Name+":"+field.Kind.String())
	}
	for {
		row, err := r.Read()
		if isEnd(err) {
			return strings.Join(parts, " ")
		} else if err != nil {
			return "error: " + err.Error()
		}
		parts = append(parts, "/", spell(row))
	}
}

func counted(o *ReadOptions) { o.Counted = true }

func charset(name string) change {
	return func(o *ReadOptions) { o.Charset, _ = LookupCharset(name) }
}

func encode(t testing.TB, name, text string) string {
	set, err := LookupCharset(name)
	if err != nil {
		t.Fatal(err)
	}
	if set.encoding != nil {
		if text, err = set.encoding.NewEncoder().String(text); err != nil {
			t.Fatal(err)
		}
	}
	return text
}

func marks(point, thousands byte) change {
	return func(o *ReadOptions) { o.Spelling.Point, o.Spelling.Thousands = point, thousands }
}

func TestSavedFormsReadLikeACleanFile(t *testing.T) {
	const want = "id:integer name:text / <1><Zoë> / NULL<Bo>"
	for name, c := range map[string]struct {
		text   string
		change change
	}{
		"clean":                   {"id,name\n1,Zoë\n,Bo\n", nil},
		"no last line ending":     {"id,name\n1,Zoë\n,Bo", nil},
		"Windows":                 {"\ufeffid,name\r\n1,Zoë\r\n,Bo\r\n", nil},
		"old Mac":                 {"id,name\r1,Zoë\r,Bo\r", nil},
		"semicolons":              {"id;name\n1;Zoë\n;Bo\n", nil},
		"tabs":                    {"id\tname\n1\tZoë\n\tBo\n", nil},
		"sep line":                {"\ufeffsep=§\r\nid§name\r\n1§Zoë\r\n§Bo\r\n", nil},
		"empty rows":              {"\n,\nid,name\n\n1,Zoë\n,\n  \n,Bo\n,,,\n\n", nil},
		"trailing separators":     {"id,name\n1,Zoë,\n,Bo,\n", nil},
		"empty columns":           {",id,,name,,\n,1,,Zoë,,\n,,,Bo,,\n", nil},
		"padded header":           {" id\u00a0, \"name\"\n1,Zoë\n,Bo\n", nil},
		"all in quotes":           {"\"id\",\"name\"\n\"1\",\"Zoë\"\n\"\",\"Bo\"\n", nil},
		"spaced":                  {"id, name\n1, \"Zoë\"\n, Bo\n", nil},
		"title":                   {"The \"list\n\nid,name\n1,Zoë\n,Bo\n", func(o *ReadOptions) { o.SkipLines = 1 }},
		"footer":                  {"id,name\n1,Zoë\n,Bo\n\nTotal,2\n2 rows", func(o *ReadOptions) { o.SkipLast = 2 }},
		"comments":                {"#a\nid,name\n1,Zoë\n#\"\n,Bo\n", func(o *ReadOptions) { o.Comment = "#" }},
		"padded values":           {"id,name\n 1 , \"Zoë\" \n ,Bo \n", func(o *ReadOptions) { o.Trim = true }},
		"null string":             {"id,name\n1,Zoë\n\\N,Bo\n", func(o *ReadOptions) { o.Null, o.Escape = `\N`, `\` }},
		"windows-1252":            {"id,name\n1,Zo\xeb\n,Bo\n", charset("windows-1252")},
		"a mark over the setting": {"\ufeffid,name\n1,Zoë\n,Bo\n", charset("windows-1252")},
		"marked UTF-16":           {encode(t, "UTF-16LE", "\ufeffid,name\n1,Zoë\n,Bo\n"), nil},
		"evident title":           {"Staff list\nAs of May\n\nid;name\n1;Zoë\n;Bo\n", nil},
		"title in a sheet":        {"Staff list,\n,\nid,name\n1,Zoë\n,Bo\n", nil},
		"UTF-16":                  {encode(t, "UTF-16LE", "\ufeffid\tname\r\n1\tZoë\r\n\tBo\r\n"), charset("UTF-16")},
	} {
		if got := read(c.text, c.change); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestValues(t *testing.T) {
	dates := func(o *ReadOptions) {
		o.Spelling.Date, _ = cell.NewClock("dd/MM/yyyy")
		o.Spelling.Timestamp, _ = cell.NewClock("yyyy-MM-dd'T'HH:mmXXX")
	}
	for _, c := range []struct {
		text, want string
		change     change
	}{
		{"a,b,c,d,e\n007,+1,1e5,-0,.5\n1,1,1,1,1", "a:text b:text c:text d:text e:text / <007><+1><1e5><-0><.5> / <1><1><1><1><1>", nil},
		{"a,b\n1.50,12345678901234567890\n2,1", "a:decimal b:decimal / <1.50><12345678901234567890> / <2><1>", nil},
		{"a,b,c,d\ntrue,TRUE,2024-01-31,2024-01-31T10:00:00", "a:boolean b:text c:date d:text / <true><TRUE><2024-01-31><2024-01-31T10:00:00>", nil},
		{"a,b,c\n01/02/2024,\"1,234\",1.234", "a:text b:text c:decimal / <01/02/2024><1,234><1.234>", nil},
		{"a,b\n01/02/2024,2024-01-31T10:00+02:00", "a:date b:instant / <2024-02-01><2024-01-31 08:00:00+00:00>", dates},
		{"a;b\n1.234,50;1.234\n-0,5;12", "a:decimal b:integer / <1234.50><1234> / <-0.5><12>", marks(',', '.')},
		{"a\tb\n1.234\t1", "a:decimal b:integer / <1.234><1>", counted},
		{"a;b\n1.234;0.5", "a:decimal b:decimal / <1.234><0.5>", nil},
		{"a,b\n\"1,234.5\",\"12,34\"", "a:decimal b:text / <1234.5><12,34>", marks(0, ',')},
		{"a,b,c\nC:\\temp\\new, x ,5\" pipe", "a:text b:text c:text / <C:\\temp\\new>< x ><5\" pipe>", nil},
		{"a,b\n\"x\r\ny\",\"\"\"\"", "a:text b:text / <x\r\ny><\">", nil},
		{"a,b\n1,\"\"\n\"\",", "a:text b:text / <1><> / <>NULL", nil},
		{"a,b\n1,\"\"", "a:integer b:text / <1>NULL", func(o *ReadOptions) { o.EmptyIsNull = true }},
		{"a,b\n\\x41,\"\\x41\"", "a:bytes b:text / <A><\\x41>", nil},
		{"a,b\nx\\,y\\n,\"\\\"\\q\"", "a:text b:text / <x,y\n><\"\\q>", func(o *ReadOptions) { o.Escape = `\` }},
		{"a, b\n1, x\n2,y", "a:integer b:text / <1>< x> / <2><y>", nil},
		{`"a","b"` + "\n" + `"x",""`, "a:text b:text / <x>NULL", nil},
		{`"a","b"` + "\n" + `"x",""`, "a:text b:text / <x><>", func(o *ReadOptions) { o.EmptyIsText = true }},
		{"a, b\n1, x\n2,\"y\"", "a:integer b:text / <1><x> / <2><y>", nil},
		{`"a","b"` + "\n1, x", "a:integer b:text / <1>< x>", nil},
		{`"a","b"` + "\n" + `,""`, "a:text b:text / NULL<>", nil},
		{"a\n1\n\n2\n\n", "a:integer / <1> / NULL / <2> / NULL", counted},
		{"a\n\n2\n", "a:integer / NULL / <2>", func(o *ReadOptions) { o.EmptyRows = KeepEmpty }},
		{"\ufeffa\n\ufffd", "a:text / <\ufffd>", nil},
		{"a\n1\n\n2\n", "a:integer / <1> / <2>", func(o *ReadOptions) { o.EmptyRows = SkipEmpty }},
		{"a,b\n,\n\n", "a:text b:text / NULLNULL", func(o *ReadOptions) { o.EmptyRows = KeepEmpty }},
		{"a,b\n1\n2,x", "a:integer b:text / <1>NULL / <2><x>", func(o *ReadOptions) { o.Ragged = true }},
		{"a,b\n1,2", "a:text b:text / <1><2>", func(o *ReadOptions) { o.AllText = true }},
		{"a,b\nx,1\nTotal,1", "a:text b:integer / <x><1> / <Total><1>", func(o *ReadOptions) { o.KeepTotals = true }},
		{"a\n1.23457E+15", "a:text / <1.23457E+15>", func(o *ReadOptions) { o.Rounded = true }},
	} {
		if got := read(c.text, c.change); got != c.want {
			t.Errorf("%q:\n got %q\nwant %q", c.text, got, c.want)
		}
	}
}

func TestRefusalsNameTheLineAndTheSetting(t *testing.T) {
	comma := func(o *ReadOptions) { o.Separator = "," }
	for _, c := range []struct {
		text, line, fix string
		change          change
	}{
		{"Report\n\nid,name\nx,a", "line 3", "skip_lines: 2", nil},
		{"Report;;\nid;name;x\nx;a;b", "line 2", "skip_lines: 1", nil},
		{"name\nAnn\nSmith, Jo\nDoe, Al", "line 3", "put quotes round", nil},
		{"a,b\n1,2\n\nid,name,x\n1,a,b", "line 4", "skip_lines: 3", nil},
		{"a,b\n1,x,y\n2,z,3", "line 2", "name the column", nil},
		{"a\n1\n2\n\n", "line 4", "empty_rows", nil},
		{"a;b,c\n1;2", "line 1", "value_separator", nil},
		{"a;b\n1;2", "line 1", "value_separator", comma},
		{"sep=;\na;b\n1;2", "line 1", "value_separator", comma},
		{"a,b\n\"x\ny\",1\nZo\xeb,2", "line 4", "character_set", nil},
		{"a,b\n1,\xc3", "line 2", "character_set", nil},
		{"a,b\n1,\x81", "line 2", "character_set", charset("windows-1252")},
		{"\xff\xfea\x00b", "line 1", "character_set", nil},
		{"a\x00,\x00b\x00\n\x00", "line 1", "character_set", nil},
		{"\ufeffa,b\n1,\xe9", "line 2", "character_set", charset("latin1")},
		{"a,b,c\n1,2,3\n1,2", "line 3", "allow_ragged_rows", nil},
		{"a,b,c\n1,Bo,\n2,Smith, Jo,", "line 3", "has 4 values, not 3", nil},
		{"a,b,c\n1,2,3,4", "line 2", "put quotes round", nil},
		{"a,b,a\n1,2,3", "line 1", "ignore_csv_header_column_names", nil},
		{"1,Ann\n2,Bo", "line 1", "treat_first_line_as_header", nil},
		{"a,b\n1,2\na,b\n3,4", "line 3", "repeats the header", nil},
		{"a,b\nx,1\ny,2\nTotal,3\n", "line 4", "skip_last_rows", nil},
		{"\"a\",\"b\"\n\"x\",1\n\"Total\",1", "line 3", "skip_last_rows", nil},
		{"\"a\",\"b\"\n\"a\",\"b\"", "line 2", "repeats the header", nil},
		{"\"a\"\n\"1.23457E+15\"", "line 2", "allow_rounded_numbers", nil},
		{"\"1\",\"Ann\"\n\"2\",\"Bo\"", "line 1", "treat_first_line_as_header", nil},
		{"a,b\n1,\"x\n2,y", "line 2", "never closed", nil},
		{"a,b\n1,\"x" + strings.Repeat("\n", 2<<20), "line 2", "max_row_size", nil},
		{"a,b\n1,\"x\\\"y\"", "line 2", "escape_character", nil},
		{"a,b\n1, \"x\"", "line 2", "trim_fields", nil},
		{"a,b\n1,1.23457E+15", "line 2", "allow_rounded_numbers", nil},
		{"a;b\n1;2\n1;1,5", "line 3", "decimal_separator", nil},
		{"a\tb\n1\t1.234", "line 2", "decimal_separator", nil},
		{"a,b\n5,1.234\n\"19,99\",7", "line 2", "decimal_separator", nil},
		{"a;b\n1;1.234", "line 2", "decimal_separator", nil},
		{"a;b\n1;1.234\n2;1,5", "line 2", "thousands_separator", marks(',', 0)},
		{"a" + strings.Repeat(",", maxFields), "line 1", "more than", nil},
		{"", "", "no header", nil},
		{"PK\x03\x04\x14\x00", "", "workbook", nil},
	} {
		if got := read(c.text, c.change); !strings.HasPrefix(got, "error: "+c.line) || !strings.Contains(got, c.fix) {
			t.Errorf("%.40q: got %.300s; want %s and %s", c.text, got, c.line, c.fix)
		}
	}
}

type countingFile struct {
	io.ReadSeeker
	read int
}

func (f *countingFile) Read(p []byte) (int, error) {
	n, err := f.ReadSeeker.Read(p)
	f.read += n
	return n, err
}

func TestResumeIsCheapInEveryCharset(t *testing.T) {
	for name, word := range map[string]string{"UTF-8": "é😀", "UTF-16": "é😀", "UTF-16LE": "é😀", "Shift_JIS": "表ソ", "windows-1252": "€é"} {
		var text strings.Builder
		setting := charset(name)
		if name == "UTF-16LE" { // only its mark says so
			setting = nil
			text.WriteString(byteOrderMark)
		}
		text.WriteString("id,note\r\n")
		for i := range 12_000 {
			fmt.Fprintf(&text, "%d,\"%s\r\n%s\"\r\n", i, word, word)
		}
		file := &countingFile{ReadSeeker: strings.NewReader(encode(t, name, text.String()))}
		r, err := open(file, setting)
		if err != nil {
			t.Fatal(name, err)
		}
		var positions []rowfile.Position
		for err == nil {
			positions = append(positions, r.Position())
			_, err = r.Read()
		}
		if !isEnd(err) || len(positions) != 12_001 {
			t.Fatal(name, len(positions), err)
		}
		for i := 11_999; i >= 0; i -= 97 {
			file.read = 0
			err := r.Resume(positions[i])
			row, failure := r.Read()
			if want := fmt.Sprintf("<%d><%s\r\n%s>", i, word, word); cmp.Or(err, failure) != nil || spell(row) != want || r.Position() != positions[i+1] {
				t.Fatalf("%s, row %d: %q, %v, %v", name, i, spell(row), err, failure)
			}
			if file.read > 2*chunkBytes {
				t.Fatalf("%s, row %d: read %d bytes", name, i, file.read)
			}
		}
	}
}

// A file that passes Survey reads to its end, and what it gives survives being written.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"x\"\"\"\n", "\ufeffsep=;\r\na;b;\r\n1.5;\\x00;\r\n;;", "a\n\n\\n\n", "a|b\n2024-01-31| \"\""} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(255))
	}
	f.Fuzz(func(t *testing.T, text string, flags uint8) {
		r, err := open(strings.NewReader(text), func(o *ReadOptions) {
			o.Trim, o.Ragged, o.TrimQuotes, o.SkipLast = flags&1 != 0, flags&2 != 0, flags&4 != 0, int64(flags>>3&1)
			if flags&16 != 0 {
				o.Escape, o.Comment, o.Null = `\`, "#", `\N`
			}
			if flags&32 != 0 {
				marks(',', '.')(o)
			}
		})
		if err != nil {
			return
		}
		var out bytes.Buffer
		w, unwritable := NewWriter(&out, r.Schema(), WriteOptions{Dialect: Dialect{Quote: `"`, Header: true}})
		want := ""
		for row, err := r.Read(); !isEnd(err); row, err = r.Read() {
			if err != nil {
				t.Fatal(err)
			}
			if unwritable == nil && w.Write(row) == nil {
				want += " / " + spell(row)
			}
		}
		if unwritable != nil || w.Close() != nil {
			return
		}
		if got := read(out.String(), counted); strings.HasPrefix(got, "error: ") || !strings.HasSuffix(got, want) {
			t.Fatalf("%q reads back as %q, not %q", out.String(), got, want)
		}
	})
}
