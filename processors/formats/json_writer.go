package formats

import (
	"io"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/jsonfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, jsonWriterSpec) }

var jsonWriterSpec = flow.ServiceSpec{
	Type: "JsonRecordSetWriter", Provides: recordio.WriterType,
	Summary: "Writes JSON: an array of objects, or one on each line.",
	Description: "Numbers have all their digits, and a field that holds JSON text is written as nested JSON. " +
		"It sets `mime.type` to `" + jsonfile.MimeType + "`, or to `application/gzip` or `application/zstd`.",
	Example: "output_grouping: lines\nsuppress_null_values: always_suppress",
	NiFi: flow.NiFi{Types: []string{"JsonRecordSetWriter"}, Differences: []string{
		datesWrittenDiffer, fittingDiffers,
		`Bytes are a string such as "\\x00ff", not an array of numbers.`,
	}},
	Properties: slices.Concat(textWriterProperties(), clockProperties, []flow.Property{
		{
			Name: "output_grouping", Type: flow.Choice, Choices: []string{"array", "lines"}, Default: "array",
			ChoiceAliases: map[string]string{"output-array": "array", "output-oneline": "lines"},
			Description:   "Whether the objects are in an array, or each on a line.",
		},
		{Name: "pretty_print_json", Type: flow.Boolean, Default: "false", Description: "Whether an array is indented."},
		{
			Name: "suppress_null_values", Aliases: []string{"suppress-nulls"}, Type: flow.Choice,
			Choices: []string{"never_suppress", "always_suppress"}, Default: "never_suppress", Description: "Whether a key whose value is NULL is left out.",
		},
		{Name: "allow_scientific_notation", Type: flow.Boolean, Default: "true", Description: "Whether a field's number may have an exponent, as in 1.5e+300."},
		{Name: "compression_format", Type: flow.Choice, Choices: []string{"none", "gzip", "zstd"}, Default: "none", Description: "The compression of the whole content."},
		{Name: "compression_level", Type: flow.Integer, Default: "1", Description: "For gzip, from 0 to 9."},
		{
			Name: "timestamp_representation", Type: flow.Choice, Choices: []string{"auto", "formatted_string"}, Needless: true,
			ChoiceAliases: map[string]string{"Automatic": "auto"}, Description: "timestamp_format says how timestamps are written.",
		},
		{Name: "serialized_json_input_handling", Needless: true, Description: "Every row is written anew, by these settings."},
	}),
	Check: func(config flow.Config) []flow.Finding {
		_, err := jsonWriteOptions(config)
		return findingsOf(config, err)
	},
	New: func(config flow.Config) (io.Closer, error) {
		options, err := jsonWriteOptions(config)
		return &jsonWriter{schemaAccess: schemaAccess{settings: settings{config}}, options: options}, err
	},
}

func jsonWriteOptions(config flow.Config) (o jsonfile.WriteOptions, err error) {
	o = jsonfile.WriteOptions{
		Lines: config.Text("output_grouping") == "lines", Pretty: config.Bool("pretty_print_json"),
		SuppressNulls: config.Text("suppress_null_values") == "always_suppress", PlainNumbers: !config.Bool("allow_scientific_notation"),
		Compression: config.Text("compression_format"), Level: int(config.Int("compression_level")),
	}
	switch {
	case o.Lines && o.Pretty:
		return o, badSetting("pretty_print_json", "an indented object is not one line; remove this, or set output_grouping: array")
	case config.Int("compression_level") > 9:
		return o, badSetting("compression_level", "it must be from 0 to 9")
	}
	o.Spelling, err = clocksOf(config)
	return o, err
}

type jsonWriter struct {
	schemaAccess
	options jsonfile.WriteOptions
}

func (w *jsonWriter) Create(file *flow.FlowFile, out io.Writer, rows *record.Schema) (record.Writer, error) {
	config, given, err := w.resolve(file)
	if err != nil {
		return nil, err
	}
	if err := writeSchema(config, file, given, rows); err != nil {
		return nil, err
	}
	if file.Set("mime.type", jsonfile.MimeType); w.options.Compression != "none" {
		file.Set("mime.type", "application/"+w.options.Compression)
	}
	return fitted(rows, given, func(rows *record.Schema) (record.Writer, error) { return jsonfile.NewWriter(out, rows, w.options) })
}
