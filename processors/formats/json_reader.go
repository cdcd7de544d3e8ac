package formats

import (
	"cmp"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/jsonfile"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, jsonReaderSpec) }

var jsonReaderSpec = flow.ServiceSpec{
	Type: "JsonTreeReader", Provides: recordio.ReaderType,
	Summary: "Reads JSON: an array of objects, or one object after another, as in JSON lines.",
	Description: "It checks the whole file before it gives a row. Each key is a column, numbers keep their digits, " +
		"and a nested value becomes JSON text, which JsonRecordSetWriter writes as nested JSON.",
	Example: "starting_field_name: items\ndate_format: dd/MM/yyyy",
	NiFi: flow.NiFi{Types: []string{"JsonTreeReader"}, Differences: []string{
		inferenceDiffers, fittingDiffers, datesReadDiffer,
		"A nested value is kept whole as JSON text, and is not checked against a schema.",
		"An object that has a key twice is refused, and so is a file that lacks the starting field.",
	}},
	Properties: slices.Concat(accessProperties("infer_schema finds the keys and their types from all rows.", accessInfer), clockProperties, []flow.Property{
		{
			Name: "starting_field_strategy", Type: flow.Choice, Choices: []string{"auto", "root_node", "nested_field"}, Default: "auto", NiFiDefault: "root_node",
			Description: "Whether the rows are the file itself, or inside starting_field_name. auto goes by whether that is set.",
		},
		{Name: "starting_field_name", Description: "The key, at any depth, whose value is the array of rows, or one row."},
		maxRowProperty,
		{
			Name: "schema_application_strategy", Type: flow.Choice, Choices: []string{"selected_part"}, Needless: true,
			Description: "A schema always describes a row, not the whole file.",
		},
		{Name: "max_string_length", Needless: true, Description: "max_row_size bounds a row, and so its strings."},
		{Name: "parsing_strategy", Type: flow.Choice, Choices: []string{"standard"}, Needless: true, Description: "Only standard JSON is read."},
		{Name: "allow_comments", Type: flow.Choice, Choices: []string{"false"}, Needless: true, Description: "Only standard JSON is read."},
		{Name: "schema_inference_cache", Needless: true, Description: "What was inferred is remembered without it."},
	}),
	Check: func(config flow.Config) []flow.Finding {
		_, err := jsonReadOptions(config)
		return findingsOf(config, err)
	},
	New: func(config flow.Config) (io.Closer, error) {
		options, err := jsonReadOptions(config)
		return &jsonReader{schemaAccess: schemaAccess{settings: settings{config}}, options: options}, err
	},
}

func jsonReadOptions(config flow.Config) (o jsonfile.ReadOptions, err error) {
	o.MaxRow = config.Int("max_row_size")
	switch strategy := config.Text("starting_field_strategy"); {
	case strategy == "nested_field" && !config.IsSet("starting_field_name"):
		return o, badSetting("starting_field_name", "nested_field needs a starting_field_name")
	case strategy != "root_node":
		o.Field = config.Text("starting_field_name")
	}
	o.Spelling, err = clocksOf(config)
	return o, cmp.Or(err, checkReadable(o.Spelling))
}

type jsonReader struct {
	schemaAccess
	options jsonfile.ReadOptions
	layouts recent[surveyKey, *jsonfile.Layout]
}

func (r *jsonReader) Open(file *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	_, given, err := r.resolve(file)
	if err != nil {
		return nil, err
	}
	options := r.options
	if given != nil {
		options.Target = given.Target
	}
	layout, err := surveyed(&r.layouts, file, content, "", func() (*jsonfile.Layout, error) { return jsonfile.Survey(content, options) })
	if err != nil {
		return nil, err
	}
	return jsonfile.NewReader(content, options, layout)
}
