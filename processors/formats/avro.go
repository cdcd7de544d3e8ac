package formats

import (
	"io"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/avro"
	"github.com/levada-flow/levada/internal/recordio"
	"github.com/levada-flow/levada/internal/rowfile"
)

func init() { specs = append(specs, avroReaderSpec, avroWriterSpec) }

var avroReaderSpec = flow.ServiceSpec{
	Type: "AvroReader", Provides: recordio.ReaderType,
	Summary: "Reads Avro container files.",
	NiFi:    flow.NiFi{Types: []string{"AvroReader"}},
	New:     func(config flow.Config) (io.Closer, error) { return avroReader{settings{config}}, nil },
}

var avroWriterSpec = flow.ServiceSpec{
	Type: "AvroRecordSetWriter", Provides: recordio.WriterType,
	Summary: "Writes Avro container files.",
	Example: "compression_format: snappy",
	NiFi:    flow.NiFi{Types: []string{"AvroRecordSetWriter"}},
	Properties: []flow.Property{{
		Name: "compression_format", Aliases: []string{"Compression Format"}, Type: flow.Choice, Choices: avro.Codecs, Default: "none",
		Description: "The compression of the blocks.",
	}},
	New: func(config flow.Config) (io.Closer, error) { return avroWriter{settings{config}}, nil },
}

type avroReader struct{ settings }

func (avroReader) Open(_ *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	return avro.NewReader(content)
}

type avroWriter struct{ settings }

func (w avroWriter) Create(file *flow.FlowFile, out io.Writer, schema *record.Schema) (record.Writer, error) {
	file.Set("mime.type", avro.MimeType)
	return avro.NewWriter(out, schema, avro.WriterOptions{Codec: w.config.Text("compression_format")})
}
