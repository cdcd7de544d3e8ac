package formats

import (
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/csvfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, csvWriterSpec) }

var csvWriterSpec = flow.ServiceSpec{
	Type: "CSVRecordSetWriter", Provides: recordio.WriterType,
	Summary:     "Writes CSV.",
	Description: "By default it changes no value, and keeps NULL and the empty string apart as PostgreSQL's COPY does. It sets `mime.type` to `" + csvfile.MimeType + "`.",
	Example:     "value_separator: \";\"\nbyte_order_mark: true\ndefuse_formulas: true",
	NiFi: flow.NiFi{Types: []string{"CSVRecordSetWriter"}, Differences: []string{
		datesWrittenDiffer, fittingDiffers,
		`Bytes are written as in \x00ff, and a nested value as JSON text.`,
		"NULL is never in quotes, and a character that the character set lacks is an error.",
	}},
	Properties: slices.Concat(textWriterProperties(), dialectProperties("The default is a comma.", `What ends a row: \n, \r\n or \r.`), []flow.Property{
		{Name: "include_header_line", Type: flow.Boolean, Default: "true", Description: "Whether the first line has the columns' names."},
		{
			Name: "quote_mode", Type: flow.Choice, Default: string(csvfile.QuoteMinimal),
			Choices:     []string{string(csvfile.QuoteMinimal), string(csvfile.QuoteAll), string(csvfile.QuoteNonNumeric), string(csvfile.QuoteNone)},
			Description: "Which values get quotes; NULL and bytes never do. With none, a value that needs them is escaped or refused.",
		},
		{Name: "include_trailing_delimiter", Type: flow.Boolean, Default: "false", Description: "Whether each line ends with a separator."},
		{Name: "byte_order_mark", Type: flow.Boolean, Default: "false", Description: "Whether the file starts with one, by which a spreadsheet knows UTF-8."},
		{
			Name: "defuse_formulas", Type: flow.Boolean, Default: "false",
			Description: "Whether text that starts with =, +, -, @, a tab or a line ending gets an apostrophe before it, so that a spreadsheet does not run it.",
		},
		{
			Name: "allow_empty_rows", Type: flow.Boolean, Default: "false", NiFiDefault: "true",
			Description: "Whether a row of only NULLs may be written as only separators, which CSVReader skips unless empty_rows is keep.",
		},
		{Name: "csv_writer", Needless: true, Description: "There is one writer."},
	}),
	Check: func(config flow.Config) []flow.Finding {
		_, err := csvWriteOptions(config, false)
		return append(findingsOf(config, err), checkPreset(config)...)
	},
	New: func(config flow.Config) (io.Closer, error) {
		return &csvWriter{schemaAccess{settings: settings{config}}}, nil
	},
}

func csvWriteOptions(config flow.Config, evaluated bool) (o csvfile.WriteOptions, err error) {
	o = csvfile.WriteOptions{Mark: config.Bool("byte_order_mark"), Defuse: config.Bool("defuse_formulas"), EmptyRows: config.Bool("allow_empty_rows")}
	o.Dialect, o.LineEnd, err = csvDialect(config, evaluated)
	if o.Header = config.Bool("include_header_line"); config.Text("csv_format") == "custom" {
		o.Quoting, o.Trailing = csvfile.Quoting(config.Text("quote_mode")), config.Bool("include_trailing_delimiter")
	}
	if err == nil && o.Mark && !strings.HasPrefix(o.Charset.String(), "UTF") {
		err = badSetting("byte_order_mark", "%s has none; remove this, or set character_set: UTF-8", o.Charset)
	}
	return o, err
}

type csvWriter struct{ schemaAccess }

func (w *csvWriter) Create(file *flow.FlowFile, out io.Writer, rows *record.Schema) (record.Writer, error) {
	config, given, err := w.resolve(file)
	if err != nil {
		return nil, err
	}
	options, err := csvWriteOptions(config, true)
	if err != nil {
		return nil, err
	}
	if err := writeSchema(config, file, given, rows); err != nil {
		return nil, err
	}
	file.Set("mime.type", csvfile.MimeType)
	return fitted(rows, given, func(rows *record.Schema) (record.Writer, error) { return csvfile.NewWriter(out, rows, options) })
}
