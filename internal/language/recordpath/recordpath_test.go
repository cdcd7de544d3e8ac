package recordpath

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("EST", -5*3600) // No result may depend on it.
	os.Exit(m.Run())
}

type file struct{ *arguments }

func (file) Attribute(name string) (string, bool) { return "batch7", name == "source" }
func (file) Attributes() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) { yield("source", "batch7") }
}

const document = `{"name": "SECRET", "age": 41, "n": 1.10e2, "tags": ["a", "b", "c"], "home": {"Email": "x@SECRET"}, "kin": [{"email": "k"}, {"id": 12345678901234567890}]}`

// columns gives each field with the text of its value in two rows. A third row is all NULL.
var columns = []struct {
	record.Field
	first, second string
}{
	{record.Field{Name: "id", Kind: record.Int, Bits: 32, SQLType: "int4"}, "7", "2147483647"},
	{record.Field{Name: "Email", Kind: record.String}, "ann@SECRET.org", ""},
	{record.Field{Name: "first name", Kind: record.String}, " Zoë ", "007"},
	{record.Field{Name: "price", Kind: record.Decimal, Precision: 22, Scale: 2}, "12345678901234567890.10", "7"},
	{record.Field{Name: "ratio", Kind: record.Float64}, "7", "0.5"},
	{record.Field{Name: "born", Kind: record.Date, Also: []record.Kind{record.String}}, "1969-12-31", "infinity"},
	{record.Field{Name: "seen", Kind: record.Timestamp, Also: []record.Kind{record.String}}, "2024-03-10 02:30:00.123456", "2024-01-01 00:00:00.123456789"},
	{record.Field{Name: "photo", Kind: record.Bytes}, "\xffSECRET", ""},
	{record.Field{Name: "doc", Kind: record.String, SQLType: "jsonb"}, document, `{ "name" : null, "name":"twice" }`},
}

func sample() (*record.Schema, []record.Row) {
	schema, rows := &record.Schema{}, make([]record.Row, 3)
	for _, column := range columns {
		schema.Fields = append(schema.Fields, column.Field)
		for i, text := range []string{column.first, column.second} {
			v, ok := value.Parse(column.Kind, []byte(text))
			if !ok {
				v = value.Text(text)
			}
			rows[i] = append(rows[i], v)
		}
		rows[2] = append(rows[2], record.Value{})
	}
	return schema, rows
}

// compileAll reads the form that testdata/cases.txt explains.
func compileAll(source string) (updates []Update, remove []string, err error) {
	for part := range strings.SplitSeq(source, " ;; ") {
		if name, found := strings.CutPrefix(part, "-"); found {
			remove = append(remove, name)
			continue
		}
		target, text, literal := strings.Cut(part, " := ")
		var update Update
		if literal {
			update.Template, err = expression.Compile(text)
		} else {
			target, text, _ = strings.Cut(part, " <- ")
			update.Value, err = Compile(text)
		}
		if update.Name = target; err == nil {
			update.Target, err = CompileTarget(target)
		}
		if updates = append(updates, update); err != nil {
			return nil, nil, err
		}
	}
	return updates, remove, nil
}

func describe(field record.Field) string {
	text := field.Name + " " + field.Kind.String()
	if field.Precision > 0 {
		text += fmt.Sprintf("(%d,%d)", field.Precision, field.Scale)
	}
	for _, kind := range field.Also {
		text += "+" + kind.String()
	}
	return strings.TrimSpace(text + " " + field.SQLType)
}

// changes spells the fields that differ from the input in any bit. The rows must suit their schema, which Avro's writer checks.
func changes(t *testing.T, source string) (string, error) {
	updates, remove, err := compileAll(source)
	if err != nil {
		return "", err
	}
	schema, rows := sample()
	plan, err := NewPlan(schema, updates, remove, file{})
	if err != nil {
		return "", err
	}
	writer, err := avro.NewWriter(io.Discard, plan.Schema(), avro.WriterOptions{})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	fields := plan.Schema().Fields
	texts, changed := make([][]string, len(fields)), make([]bool, len(fields))
	for _, input := range rows {
		row, err := plan.Apply(input)
		if err != nil {
			return "", err
		}
		if err := writer.Write(row); err != nil {
			t.Errorf("%s: %v", source, err)
		}
		for i, v := range row {
			at := slices.IndexFunc(schema.Fields, func(f record.Field) bool { return reflect.DeepEqual(f, fields[i]) })
			changed[i] = changed[i] || at < 0 || v.Kind != input[at].Kind || v.Int != input[at].Int || !bytes.Equal(v.Bytes, input[at].Bytes)
			if texts[i] = append(texts[i], spelled(v)); v.Kind == record.Null {
				texts[i][len(texts[i])-1] = "NULL"
			}
		}
	}
	var parts []string
	for _, field := range schema.Fields {
		if !slices.ContainsFunc(fields, func(f record.Field) bool { return f.Name == field.Name }) {
			parts = append(parts, "-"+field.Name)
		}
	}
	for i, field := range fields {
		if changed[i] {
			parts = append(parts, describe(field)+": "+strings.Join(texts[i], "|"))
		}
	}
	return strings.Join(parts, " ;; "), nil
}

func cases(t testing.TB) iter.Seq2[string, string] {
	content, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(string(content)) {
			if source, want, found := strings.Cut(line, " =>"); found && line[0] != '#' && !yield(source, strings.TrimSpace(want)) {
				return
			}
		}
	}
}

func TestCases(t *testing.T) {
	var tested strings.Builder
	for source, want := range cases(t) {
		tested.WriteString(source)
		got, err := changes(t, source)
		if part, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s\n got %s, %v\nwant an error with %q and no value", source, got, err, part)
			}
		} else if err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", source, got, err, want)
		}
	}
	manual, _ := os.ReadFile("../../../docs/reference/records.md")
	for name := range functions {
		if !strings.Contains(tested.String(), name) || !bytes.Contains(manual, []byte("`"+name)) {
			t.Errorf("%s has no case, or is not in docs/reference/records.md", name)
		}
	}
}

func applyOnce(t *testing.T, source string, fields []record.Field, row ...record.Value) (*Plan, record.Row, error) {
	t.Helper()
	updates, remove, err := compileAll(source)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := NewPlan(&record.Schema{Fields: fields}, updates, remove, file{})
	if err != nil {
		return nil, nil, err
	}
	result, err := plan.Apply(row)
	return plan, result, err
}

func TestNamesThatCouldMeanSeveralFields(t *testing.T) {
	for want, names := range map[string][2]string{"could be Ssn or SSN": {"Ssn", "SSN"}, "several fields are named ssn": {"ssn", "ssn"}} {
		fields := []record.Field{{Name: names[0], Kind: record.Int}, {Name: names[1], Kind: record.Int}}
		if _, _, err := applyOnce(t, "/ssn := 0", fields, value.Int(1), value.Int(2)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", names, err)
		}
	}
}

func TestAValueThatAChangeRecordLacksStaysSo(t *testing.T) {
	fields, lacking := []record.Field{{Name: "a", Kind: record.Int, Also: []record.Kind{record.Unchanged}}}, record.Value{Kind: record.Unchanged}
	plan, row, err := applyOnce(t, "/a := x", fields, lacking)
	if err != nil || row[0].Kind != record.Unchanged || !slices.Contains(plan.Schema().Fields[0].Also, record.Unchanged) {
		t.Errorf("got %v, %v", row, err)
	}
	if _, _, err := applyOnce(t, "/b <- /a", fields, lacking); err == nil {
		t.Error("it was copied")
	}
}

func TestLimits(t *testing.T) {
	if _, err := Compile(strings.Repeat("trim(", 40) + "/a" + strings.Repeat(")", 40)); err == nil || !strings.Contains(err.Error(), "nest at most") {
		t.Errorf("got %v", err)
	}
	fields := []record.Field{{Name: "doc", Kind: record.String, SQLType: "json"}}
	for want, c := range map[string][2]string{
		"levels deep":     {"//a := x", strings.Repeat("[", 200) + strings.Repeat("]", 200)},
		"members":         {"/doc[0] := x", "[0" + strings.Repeat(",0", maxMembers) + "]"},
		"too many values": {"/doc[*][..[0] = 1] := x", "[0" + strings.Repeat(",0", 4000) + "]"},
	} {
		if _, _, err := applyOnce(t, c[0], fields, value.Text(c[1])); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

// Whatever the updates, the rows suit the schema that was fixed before them, and no error has a value.
func FuzzUpdate(f *testing.F) {
	for source := range cases(f) {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := changes(t, source); err != nil && strings.Contains(err.Error(), "SECRET") && !strings.Contains(source, "SECRET") {
			t.Errorf("the error quotes a value: %v", err)
		}
	})
}
