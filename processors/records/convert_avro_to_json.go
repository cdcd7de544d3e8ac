package records

import (
	"io"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/jsonfile"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, convertAvroToJSONSpec) }

var convertAvroToJSONSpec = flow.ProcessorSpec{
	Type:        "ConvertAvroToJSON",
	Summary:     "Writes the rows of an Avro file as JSON objects.",
	Description: "It needs no services. For a choice of formats for dates and times, use ConvertRecord.",
	Example:     "json_container_options: array\nwrap_single_record: true",
	NiFi: flow.NiFi{
		Types: []string{"ConvertAvroToJSON"},
		Differences: []string{
			"Values are spelled as JsonRecordSetWriter does: dates and times as ISO 8601 text, and decimals as exact numbers.",
			"A file with no rows gives an empty array, or no text, and not an empty object.",
			"It reads only container files, not bare records with a schema given as text.",
			childDifference,
		},
	},
	Properties: []flow.Property{
		{
			Name: "json_container_options", Aliases: []string{"JSON container options"}, Type: flow.Choice,
			Choices: []string{"array", "none"}, Default: "array", Description: "The objects are in an array, or each on a line.",
		},
		{
			Name: "wrap_single_record", Aliases: []string{"Wrap Single Record"}, Type: flow.Boolean, Default: "false",
			Description: "Whether a file of one row gives an array too, and not only its object.",
		},
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The rows as JSON."},
		{Name: "failure", Role: flow.Failure, Description: "An input that is not Avro, is damaged or cannot be written as JSON, unchanged."},
	},
	Attributes: convertRecordSpec.Attributes,
	Portable:   loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		lines, wrap := config.Text("json_container_options") == "none", config.Bool("wrap_single_record")
		return converter{reader: avroContainers{}, writerFor: func(in *recordio.Input) (recordio.WriterService, error) {
			if lines || wrap {
				return plainJSON{lines}, nil
			}
			rows, err := copyRows(discardRows{}, in, 2)
			if err != nil {
				return nil, err
			}
			return plainJSON{lines: rows == 1}, in.Resume(rowfile.Position{})
		}}, nil
	},
}

type avroContainers struct{}

func (avroContainers) Close() error { return nil }

func (avroContainers) Open(_ *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	return avro.NewReader(content)
}

type plainJSON struct{ lines bool }

func (plainJSON) Close() error { return nil }

func (j plainJSON) Create(file *flow.FlowFile, out io.Writer, schema *record.Schema) (record.Writer, error) {
	file.Set("mime.type", "application/json")
	return jsonfile.NewWriter(out, schema, jsonfile.WriteOptions{Lines: j.lines})
}
