package formats_test

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/processors/formats"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/records"
)

type settings = map[string]string

func formatService(typeName string, properties settings) flowtest.Service {
	specs := formats.Services()
	at := slices.IndexFunc(specs, func(spec flow.ServiceSpec) bool { return spec.Type == typeName })
	return flowtest.Service{Name: typeName, Spec: specs[at], Properties: properties}
}

// convertAll runs ConvertRecord. It gives a result for each input: a failure has its reason as its content.
func convertAll(t *testing.T, services []flowtest.Service, inputs ...flowtest.File) []flowtest.File {
	t.Helper()
	specs := records.Processors()
	spec := specs[slices.IndexFunc(specs, func(spec flow.ProcessorSpec) bool { return spec.Type == "ConvertRecord" })]
	runner := flowtest.New(t, spec, settings{"record_reader": services[0].Name, "record_writer": services[1].Name}, services...)
	for i, input := range inputs {
		attributes := settings{"case": string(rune('a' + i))}
		maps.Copy(attributes, input.Attributes)
		delete(attributes, "uuid")
		runner.Enqueue(input.Content, attributes)
	}
	runner.Run()
	results := runner.Output("success")
	for _, failed := range runner.Output("failure") {
		results = append(results, flowtest.File{Attributes: failed.Attributes, Content: []byte("error: " + failed.Attributes["record.error.message"])})
	}
	slices.SortFunc(results, func(a, b flowtest.File) int { return strings.Compare(a.Attributes["case"], b.Attributes["case"]) })
	return results
}

type conversion struct {
	input      string
	attributes settings
	// want is the whole output, or "error: " and a part of the reason.
	want string
}

func checkConversions(t *testing.T, services []flowtest.Service, cases ...conversion) []flowtest.File {
	t.Helper()
	var inputs []flowtest.File
	for _, c := range cases {
		inputs = append(inputs, flowtest.File{Content: []byte(c.input), Attributes: c.attributes})
	}
	results := convertAll(t, services, inputs...)
	for i, c := range cases {
		got := string(results[i].Content)
		if reason, fails := strings.CutPrefix(c.want, "error: "); got != c.want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, reason)) {
			t.Errorf("%.80q:\n got %.300q\nwant %.300q", c.input, got, c.want)
		}
	}
	return results
}

func formatPair(reader string, readerSettings settings, writer string, writerSettings settings) []flowtest.Service {
	return []flowtest.Service{formatService(reader, readerSettings), formatService(writer, writerSettings)}
}

func TestCSVSurvivesJSONAndAvro(t *testing.T) {
	const text = "zip,plus,exp,price,big,long,day,at,iso,ok,blob,note\n" +
		"007,+1,1e5,1.50,12345678901234567890,0.12345678901234567890123456789,2024-02-29,2024-01-31 10:00:00.25+00:00,2024-01-31T10:00:00Z,true,\\x00ff,\"\"\n" +
		"1,1,1,2,1,1,,,,false,,\"C:\\temp,\r\n\"\"é\"\"\"\n"
	// The second is large enough for its layout to be remembered, and its last row decides a kind.
	texts := []string{text, "n\n" + strings.Repeat("1\n", 50_000) + "01\n"}
	files := []flowtest.File{{Content: []byte(texts[0])}, {Content: []byte(texts[1])}}
	files = convertAll(t, formatPair("CSVReader", nil, "JsonRecordSetWriter", nil), files...)
	if want := `[{"zip":"007","plus":"+1","exp":"1e5","price":1.50,"big":12345678901234567890,`; !strings.HasPrefix(string(files[0].Content), want) {
		t.Errorf("as JSON: %s", files[0].Content)
	}
	files = convertAll(t, formatPair("JsonTreeReader", nil, "AvroRecordSetWriter", nil), files...)
	for i, file := range convertAll(t, formatPair("AvroReader", nil, "CSVRecordSetWriter", nil), files...) {
		if string(file.Content) != texts[i] || file.Attributes["mime.type"] != "text/csv" {
			t.Errorf("got %.400q, of type %s", file.Content, file.Attributes["mime.type"])
		}
	}
}

func TestReplacedContentIsSurveyedAgain(t *testing.T) {
	// The two have one size and one start, and belong to one flowfile.
	start := "n\n" + strings.Repeat("1\n", 50_000)
	spec := flow.ProcessorSpec{
		Type: "Rewrite", Summary: "Reads what it writes.", Properties: []flow.Property{recordio.ReaderProperty()},
		Relationships: []flow.Relationship{{Name: "success", Description: "All."}},
		New: func(config flow.Config) (flow.Processor, error) {
			return rewriter{config, []string{start + "01", start + "10"}}, nil
		},
	}
	runner := flowtest.New(t, spec, settings{"record_reader": "CSVReader"}, formatService("CSVReader", nil))
	runner.Enqueue(nil, nil)
	runner.Run()
	if got := runner.Output("success")[0].Attributes["kinds"]; got != " text integer" {
		t.Errorf("the kinds are%s", got)
	}
}

type rewriter struct {
	config   flow.Config
	contents []string
}

func (p rewriter) Trigger(_ context.Context, session *flow.Session) error {
	file, kinds := session.Get(), ""
	if file == nil {
		return nil
	}
	for _, content := range p.contents {
		out := session.Write(file)
		_, err := io.WriteString(out, content)
		if err = cmp.Or(err, out.Close()); err != nil {
			return err
		}
		in, err := recordio.Read(recordio.ReaderOf(p.config), session, file)
		if err != nil {
			return err
		}
		kinds += " " + in.Schema().Fields[0].Kind.String()
	}
	file.Set("kinds", kinds)
	session.Transfer(file, "success")
	return nil
}

func TestNestedJSONSurvivesAvro(t *testing.T) {
	const text = `[{"id":1,"tags":["a",{"b":2}],"size":1e5},{"id":2,"tags":null,"size":0.10}]`
	const schema = `{"type":"record","name":"r","fields":[{"name":"id","type":"int"},{"name":"tags","type":["null",
		{"type":"array","items":["string",{"type":"map","values":"long"}]}]}]}`
	inherited := convertAll(t, formatPair("JsonTreeReader", nil, "AvroRecordSetWriter", nil), flowtest.File{Content: []byte(text)})
	given := convertAll(t, formatPair("JsonTreeReader", nil, "AvroRecordSetWriter", settings{"schema_text": schema}), flowtest.File{Content: []byte(text)})
	checkConversions(t, formatPair("AvroReader", nil, "JsonRecordSetWriter", nil),
		conversion{string(inherited[0].Content), nil, text},
		conversion{string(given[0].Content), nil, `[{"id":1,"tags":["a",{"b":2}]},{"id":2,"tags":null}]`},
	)
	checkConversions(t, formatPair("AvroReader", settings{"schema_text": "${s}"}, "JsonRecordSetWriter", nil),
		conversion{string(inherited[0].Content), settings{"s": `{"type":"record","name":"r","fields":[{"name":"ID","type":"string"}]}`}, `[{"ID":"1"},{"ID":"2"}]`},
		conversion{string(inherited[0].Content), settings{"s": `{"type":"record","name":"r","fields":[{"name":"size","type":"long"}]}`}, "error: row 2: field size"},
		conversion{string(inherited[0].Content), nil, "error: is an attribute missing?"},
	)
}

const ordersSchema = `{"type": "record", "name": "orders", "fields": [
	{"name": "order_id", "type": "int", "aliases": ["no"]},
	{"name": "price", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}]},
	{"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}], "default": null},
	{"name": "state", "type": {"type": "enum", "name": "state", "symbols": ["new", "paid"]}, "default": "new"}]}`

func TestReadingWithARegistrysSchema(t *testing.T) {
	with := func(reader string) []flowtest.Service {
		return append(formatPair(reader, settings{"schema_registry": "AvroSchemaRegistry", "date_format": "dd/MM/yyyy"},
			"JsonRecordSetWriter", settings{"schema_write_strategy": "full_schema_attribute"}), formatService("AvroSchemaRegistry", settings{"orders": ordersSchema}))
	}
	orders := settings{"schema.name": "orders"}
	const want = `[{"order_id":7,"price":1.50,"day":"2024-02-01","state":"new"}]`
	results := checkConversions(t, with("CSVReader"),
		conversion{"Day,ORDER ID,price,extra\n01/02/2024,007,1.50,x", orders, want},
		conversion{"no,price\n7,1.505", orders, "error: line 2: field price"},
		conversion{"no,price\n,1", orders, "error: field order_id has no value"},
		conversion{"no,day\n7,2024-02-01", orders, `error: as date_format spells it`},
		conversion{"no,price,state\n7,1,old", orders, "error: enum"},
		conversion{"no,prize\n7,1", orders, `error: lacks the schema's field "price"`},
		conversion{"7,1\n8,2", orders, "error: treat_first_line_as_header"},
		conversion{"no\n7", settings{"schema.name": "order"}, `error: did you mean "orders"`},
	)
	if got := results[0].Attributes["avro.schema"]; !strings.Contains(got, `"name":"order_id"`) {
		t.Errorf("avro.schema is %s", got)
	}
	checkConversions(t, with("JsonTreeReader"),
		conversion{`{"no":7,"price":1.50,"day":"01/02/2024","extra":{}}`, orders, want},
		conversion{`{"no":1,"Price":2} {"order_id":2,"price":3}`, orders, `[{"order_id":1,"price":2,"day":null,"state":"new"},{"order_id":2,"price":3,"day":null,"state":"new"}]`},
		conversion{`{"no":1,"order_id":2}`, orders, "error: two keys match"},
		conversion{"{\"no\":1}\n{}", orders, "error: line 2, row 2: field order_id has no value"},
		conversion{`{"no":3000000000}`, orders, "error: the range is"},
	)
}

func TestNiFisSettingsAreHonoured(t *testing.T) {
	reader := settings{
		"schema-access-strategy": "schema-text-property", "schema-text": ordersSchema, "Skip Header Line": "false", "Value Separator": "${sep}",
		"Escape Character": `\`, "Trim Fields": "true", "Trim double quote": "true", "csvutils-character-set": "ISO-8859-1", "Date Format": "epoch_millis",
	}
	writer := settings{"CSV Format": "mysql", "Schema Write Strategy": "schema-name", "Include Header Line": "false", "Date Format": "dd.MM.yy"}
	results := checkConversions(t, formatPair("CSVReader", reader, "CSVRecordSetWriter", writer),
		conversion{`1 | | 86400000 | "\"paid\""`, settings{"sep": "|"}, "1\t\\N\t02.01.70\tpaid\n"},
		conversion{"1\t2\t\t", settings{"sep": `\t`}, "1\t2\t\\N\tnew\n"},
		conversion{"1,2,1,", settings{"sep": ","}, "error: is not a date"},
		conversion{"order_id,price,day,state", settings{"sep": ","}, "error: treat_first_line_as_header: true"},
		conversion{"1", settings{"sep": "||"}, "error: value_separator"},
	)
	if got := results[0].Attributes["schema.name"]; got != "orders" {
		t.Errorf("schema.name is %q", got)
	}
}

func TestBadSettingsFailValidation(t *testing.T) {
	for _, c := range []struct{ service, key, value, want string }{
		{"CSVReader", "value_separator", "tab", "one character"},
		{"CSVReader", "value_separator", `"`, "another meaning"},
		{"CSVReader", "character_set", "klingon", "not a known character set"},
		{"CSVReader", "character_set", "ISO-2022-JP", "not supported"},
		{"CSVReader", "thousands_separator", ".", "must differ"},
		{"CSVReader", "treat_first_line_as_header", "false", "give schema_text"},
		{"CSVReader", "schema_name", "orders", "needs a schema_registry"},
		{"CSVReader", "timestamp_format", "yyyy-MM-dd hh:mm", "morning from afternoon"},
		{"JsonTreeReader", "time_format", "hh:mm", "morning from afternoon"},
		{"CSVRecordSetWriter", "date_format", "yyyy-'MM", "quote"},
		{"CSVRecordSetWriter", "null_string", "a,b", "must not hold"},
		{"JsonTreeReader", "schema_text", `"string"`, "must be of a record"},
		{"JsonTreeReader", "starting_field_strategy", "NESTED_FIELD", "needs a starting_field_name"},
		{"JsonRecordSetWriter", "compression_level", "10", "0 to 9"},
		{"AvroSchemaRegistry", "orders", "{", "not JSON"},
	} {
		definition := &flow.Definition{Services: []flow.ServiceDefinition{{Name: "s", Type: c.service, Properties: settings{c.key: c.value}}}}
		problems := flow.Validate(definition, flow.Registry{Services: formats.Services()})
		if !slices.ContainsFunc(problems, func(p flow.Problem) bool { return !p.Warning && strings.Contains(p.Message, c.want) }) {
			t.Errorf("%s: %s gives %v", c.key, c.value, problems)
		}
	}
}
