package formats

import (
	"fmt"
	"io"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, avroReaderSpec, avroWriterSpec) }

var avroCacheSize = flow.Property{Name: "cache_size", Needless: true, Description: "Schemas are remembered without it."}

var avroReaderSpec = flow.ServiceSpec{
	Type: "AvroReader", Provides: recordio.ReaderType,
	Summary:     "Reads Avro container files.",
	Description: "A nested value becomes JSON text, which JsonRecordSetWriter writes as nested JSON.",
	Example:     "schema_access_strategy: embedded_avro_schema",
	NiFi: flow.NiFi{Types: []string{"AvroReader"}, Differences: []string{
		"Only container files are read, not records with no header.",
		fittingDiffers,
	}},
	Properties: append(accessProperties("With a schema other than the file's own, rows are fitted to it by their fields' names.", accessEmbedded),
		avroCacheSize,
		flow.Property{Name: "fast_reader_enabled", Needless: true, Description: "There is one reader."},
	),
	Check: checkAccess,
	New: func(config flow.Config) (io.Closer, error) {
		return &avroReader{schemaAccess{settings: settings{config}}}, nil
	},
}

var avroWriterSpec = flow.ServiceSpec{
	Type: "AvroRecordSetWriter", Provides: recordio.WriterType,
	Summary:     "Writes Avro container files.",
	Description: "A schema that is given is the one in the file. It sets `mime.type` to `" + avro.MimeType + "`.",
	Example:     "compression_format: snappy",
	NiFi: flow.NiFi{Types: []string{"AvroRecordSetWriter"}, Differences: []string{
		"With an inherited schema, every field is nullable, times are in microseconds, and a nested value is a string of JSON.",
		fittingDiffers,
	}},
	Properties: append(writerProperties("The schema is always in the file.", "avro_embedded"),
		flow.Property{Name: "compression_format", Type: flow.Choice, Choices: avro.Codecs, Default: "none", Description: "The compression of the blocks."},
		avroCacheSize,
		flow.Property{Name: "encoder_pool_size", Needless: true, Description: "Encoders need no pool."},
	),
	Check: checkAccess,
	New: func(config flow.Config) (io.Closer, error) {
		return &avroWriter{schemaAccess{settings: settings{config}}}, nil
	},
}

type avroReader struct{ schemaAccess }

func (r *avroReader) Open(file *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	_, given, err := r.resolve(file)
	if err != nil {
		return nil, err
	}
	reader, err := avro.NewReader(content)
	if err != nil {
		return nil, err
	} else if given == nil {
		return reader, nil
	}
	projection, err := cell.NewProjection(reader.Schema(), given.Target, cell.Spelling{})
	if err != nil {
		return nil, err
	}
	return projectingReader{reader, projection, given.Target.Schema()}, nil
}

type projectingReader struct {
	rowfile.Reader
	projection *cell.Projection
	schema     *record.Schema
}

func (r projectingReader) Schema() *record.Schema { return r.schema }

func (r projectingReader) Read() (record.Row, error) {
	row, err := r.Reader.Read()
	if err != nil {
		return nil, err
	}
	if row, err = r.projection.Apply(row); err != nil {
		return nil, fmt.Errorf("row %d: %w", r.Position().Row, err)
	}
	return row, nil
}

type avroWriter struct{ schemaAccess }

func (w *avroWriter) Create(file *flow.FlowFile, out io.Writer, rows *record.Schema) (record.Writer, error) {
	config, given, err := w.resolve(file)
	if err != nil {
		return nil, err
	}
	file.Set("mime.type", avro.MimeType)
	options := avro.WriterOptions{Codec: config.Text("compression_format")}
	return fitted(rows, given, func(rows *record.Schema) (record.Writer, error) {
		if given != nil {
			return given.NewWriter(out, options)
		}
		return avro.NewWriter(out, rows, options)
	})
}
