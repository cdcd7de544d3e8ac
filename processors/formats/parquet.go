package formats

import (
	"io"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/parquet"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, parquetReaderSpec, parquetWriterSpec) }

var parquetReaderSpec = flow.ServiceSpec{
	Type: "ParquetReader", Provides: recordio.ReaderType,
	Summary:     "Reads Parquet files.",
	Description: "A file is read with its own schema. See [Parquet](reference/formats.md#parquet) for its types and limits.",
	NiFi: flow.NiFi{Types: []string{"ParquetReader"}, Differences: []string{
		"A list, a map or a struct is read as JSON text.",
		"It refuses pages compressed with Brotli, LZ4 or LZO.",
		"It reads the whole file, whatever the attributes record.offset and file.range.startOffset say.",
	}},
	Properties: []flow.Property{
		needlessInParquet("avro_read_compatibility", whyParquetIsFlat),
		needlessInParquet("avro_add_list_element_records", whyParquetIsFlat),
	},
	New: func(config flow.Config) (io.Closer, error) { return parquetReader{settings{config}}, nil },
}

var parquetWriterSpec = flow.ServiceSpec{
	Type: "ParquetRecordSetWriter", Provides: recordio.WriterType,
	Summary: "Writes Parquet files, with standard logical types.",
	Description: "A value that its column's type cannot hold, such as `infinity` as a date, fails the flowfile unless the column is in `text_columns`. " +
		"It sets `mime.type` to `" + parquet.MimeType + "`. See [Parquet](reference/formats.md#parquet).",
	Example: "compression_type: zstd\ntext_columns: [valid_until]",
	NiFi: flow.NiFi{Types: []string{"ParquetRecordSetWriter"}, Differences: []string{
		"Every column is optional, times are in microseconds, and a nested value is JSON text.",
		fittingDiffers,
		"Row groups are 32 MiB unless set, and only text has dictionaries.",
	}},
	Properties: append(writerProperties("The schema is always in the file.", "no_schema"), []flow.Property{
		{
			Name: "compression_type", Type: flow.Choice, Choices: parquet.Codecs, Default: "snappy", NiFiDefault: "none",
			ChoiceAliases: map[string]string{"UNCOMPRESSED": "none"}, Description: "The compression of the pages.",
		},
		{
			Name: "text_columns", Type: flow.List, Expression: true,
			Description: "Columns to write as text, which holds any value. Case does not matter, nor does a name that the rows lack.",
		},
		{
			Name: "row_group_size", Type: flow.Size, Default: "32MiB", Expression: true,
			Description: "The size, before compression, at which a row group ends; at most 512 MiB is used. A row group is held in memory.",
		},
		needlessInParquet("cache_size", "No cache is needed."),
		needlessInParquet("page_size", whyParquetPages),
		needlessInParquet("dictionary_page_size", whyParquetPages),
		needlessInParquet("enable_dictionary_encoding", whyParquetPages),
		needlessInParquet("writer_version", whyParquetPages),
		needlessInParquet("max_padding_size", "Row groups are not padded."),
		needlessInParquet("enable_validation", "Every value is checked."),
		needlessInParquet("avro_write_old_list_structure", whyParquetIsFlat),
		needlessInParquet("avro_add_list_element_records", whyParquetIsFlat),
	}...),
	Check: checkAccess,
	New: func(config flow.Config) (io.Closer, error) {
		return &parquetWriter{schemaAccess{settings: settings{config}}}, nil
	},
}

const (
	whyParquetIsFlat = "A nested value is JSON text."
	whyParquetPages  = "Pages are small and of the first version, and text has dictionaries where they help."
)

func needlessInParquet(name, why string) flow.Property {
	return flow.Property{Name: name, Description: why, Expression: true, Needless: true}
}

type parquetReader struct{ settings }

func (parquetReader) Open(_ *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	return parquet.NewReader(content)
}

type parquetWriter struct{ schemaAccess }

func (w *parquetWriter) Create(file *flow.FlowFile, out io.Writer, rows *record.Schema) (record.Writer, error) {
	config, given, err := w.resolve(file)
	if err != nil {
		return nil, err
	}
	file.Set("mime.type", parquet.MimeType)
	options := parquet.WriterOptions{
		Codec: config.Text("compression_type"), RowGroupBytes: config.Int("row_group_size"), TextColumns: config.List("text_columns"),
	}
	return fitted(rows, given, func(rows *record.Schema) (record.Writer, error) { return parquet.NewWriter(out, rows, options) })
}
