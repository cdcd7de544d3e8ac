package formats

import (
	"cmp"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/cell"
)

// writerProperties are those of every writer. The first of strategies is the default.
func writerProperties(meaning string, strategies ...string) []flow.Property {
	return append(accessProperties("With a schema, only its fields are written, and a value that does not fit exactly is an error.", accessInherit),
		flow.Property{Name: "schema_write_strategy", Type: flow.Choice, Choices: strategies, Default: strategies[0], Needless: len(strategies) == 1, Description: meaning},
		flow.Property{Name: "schema_cache", Needless: true, Description: "Schemas are remembered without it."},
		flow.Property{Name: "schema_protocol_version", Needless: true, Description: "It concerns only references to outside registries."},
	)
}

func textWriterProperties() []flow.Property {
	return writerProperties("schema_name sets the attribute schema.name, and full_schema_attribute sets avro.schema.",
		"no_schema", "schema_name", "full_schema_attribute")
}

// maxSchemaAttribute leaves room for a flowfile's other attributes.
const maxSchemaAttribute = 64 << 10

// writeSchema follows schema_write_strategy.
func writeSchema(config flow.Config, file *flow.FlowFile, given *avro.Schema, rows *record.Schema) (err error) {
	switch config.Text("schema_write_strategy") {
	case "schema_name":
		name := rows.Name
		if accessStrategy(config) == accessName {
			name = config.Text("schema_name")
		} else if given != nil {
			name = given.Target.Name
		}
		file.Set("schema.name", fmt.Sprintf("%.1000s", cmp.Or(name, "row")))
	case "full_schema_attribute":
		var text string
		if given != nil {
			text = given.Text
		} else if text, err = avro.SchemaText(rows); err != nil {
			return err
		}
		if len(text) > maxSchemaAttribute {
			return fmt.Errorf("the schema passes the limit of %d KiB for an attribute; set schema_write_strategy: no_schema", maxSchemaAttribute>>10)
		}
		file.Set("avro.schema", text)
	}
	return nil
}

// fitted makes a writer of such rows from one of the given schema's, if there is one.
func fitted(rows *record.Schema, given *avro.Schema, create func(*record.Schema) (record.Writer, error)) (record.Writer, error) {
	if given == nil {
		return create(rows)
	}
	projection, err := cell.NewProjection(rows, given.Target, cell.Spelling{})
	if err != nil {
		return nil, err
	}
	writer, err := create(given.Target.Schema())
	if err != nil {
		return nil, err
	}
	return projectingWriter{writer, projection}, nil
}

type projectingWriter struct {
	record.Writer
	projection *cell.Projection
}

func (w projectingWriter) Write(row record.Row) error {
	row, err := w.projection.Apply(row)
	if err != nil {
		return err
	}
	return w.Writer.Write(row)
}
