package formats

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/csvfile"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, csvReaderSpec) }

var csvReaderSpec = flow.ServiceSpec{
	Type: "CSVReader", Provides: recordio.ReaderType,
	Summary: "Reads CSV, as programs and spreadsheets save it.",
	Description: "It checks the whole file before it gives a row. What is ambiguous is refused, with the line and the setting that would settle it. " +
		"A byte-order mark, any line ending, a `sep=;` line, an evident title, empty rows and empty columns at the end need no setting.",
	Example: "character_set: windows-1252\ndecimal_separator: \",\"\ndate_format: dd.MM.yyyy",
	NiFi: flow.NiFi{Types: []string{"CSVReader"}, Differences: []string{
		inferenceDiffers, fittingDiffers, datesReadDiffer,
		"Rows of differing lengths, repeated names in the header, a last row of totals and numbers that a spreadsheet has rounded are refused.",
		"Where 1.234 may be thousands, as in a file with semicolons or tabs, it needs decimal_separator. So does 1,5 beside semicolons.",
		"A line of only separators is skipped, and in a file of one column an empty line needs empty_rows.",
		"A byte that is not valid in the character set is an error, not a replacement character.",
	}},
	Properties: slices.Concat(
		accessProperties("infer_schema finds each column's type from all its values, and csv_header_derived makes every column text.", accessInfer, accessHeader),
		dialectProperties("Without it, the header must show which of comma, semicolon, tab and bar it is.", `\n, \r\n or \r. Each of them ends a row, whichever is set.`),
		[]flow.Property{
			{Name: "thousands_separator", Description: `".", ",", "'" or a space: the mark between groups of three digits.`},
			{
				Name: "treat_first_line_as_header", Aliases: []string{"Skip Header Line"}, Type: flow.Boolean, Default: "true", NiFiDefault: "false",
				Description: "A file with no header needs a schema, whose fields are its columns in order. Without a schema, the first line is always the header.",
			},
			{
				Name: "ignore_csv_header_column_names", Aliases: []string{"ignore-csv-header"}, Type: flow.Boolean, Default: "false",
				Description: "Whether columns are matched to a schema by their order, not by their names.",
			},
			{Name: "skip_lines", Type: flow.Integer, Description: "The lines before the header, such as a title."},
			{Name: "skip_last_rows", Type: flow.Integer, Description: "The rows after the data, such as totals. 0 says that a last row which looks like totals is data."},
			{
				Name: "empty_rows", Type: flow.Choice, Default: string(csvfile.AutoEmpty),
				Choices: []string{string(csvfile.AutoEmpty), string(csvfile.SkipEmpty), string(csvfile.KeepEmpty)},
				Description: "auto skips rows with no value. In a file of one column, where they may be NULLs, it refuses them unless the flowfile has a record.count. " +
					"keep makes NULLs of those, and of a line of only separators.",
			},
			{Name: "allow_ragged_rows", Type: flow.Boolean, Default: "false", Description: "Whether rows may leave out values at their end, which are then NULL."},
			{Name: "allow_rounded_numbers", Type: flow.Boolean, Default: "false", Description: "Whether to take numbers such as 1.23457E+15, which a spreadsheet makes of long ones."},
			{Name: "trim_double_quote", Type: flow.Boolean, Default: "false", NiFiDefault: "true", Description: "Whether a value that still has double quotes at both ends loses them."},
			maxRowProperty,
			{Name: "csv_parser", Aliases: []string{"csv-reader-csv-parser"}, Needless: true, Description: "There is one parser."},
			{
				Name: "allow_duplicate_header_names", Aliases: []string{"csvutils-allow-duplicate-header-names"}, Needless: true,
				Description: "A name that comes twice is always refused, unless the header's names are ignored.",
			},
		}),
	Check: func(config flow.Config) []flow.Finding {
		_, err := csvReadOptions(config, false)
		findings := append(findingsOf(config, err), checkPreset(config)...)
		if !hasSchema(config) && !config.Bool("treat_first_line_as_header") {
			// NiFi's default is false, and has no effect there, so only its named strategies may say it.
			findings = append(findings, flow.Finding{
				Property: "treat_first_line_as_header", Warning: accessStrategy(config) != accessAuto,
				Message: "with no schema, the first line is the header; remove this, or give schema_text for a file with no header",
			})
		}
		return findings
	},
	New: func(config flow.Config) (io.Closer, error) {
		return &csvReader{schemaAccess: schemaAccess{settings: settings{config}}}, nil
	},
}

func csvReadOptions(config flow.Config, evaluated bool) (o csvfile.ReadOptions, err error) {
	o = csvfile.ReadOptions{
		AllText: accessStrategy(config) == accessHeader, IgnoreHeader: config.Bool("ignore_csv_header_column_names"),
		SkipLines: config.Int("skip_lines"), SkipLast: config.Int("skip_last_rows"), KeepTotals: config.IsSet("skip_last_rows"),
		EmptyRows: csvfile.EmptyRows(config.Text("empty_rows")), Ragged: config.Bool("allow_ragged_rows"),
		Rounded: config.Bool("allow_rounded_numbers"), TrimQuotes: config.Bool("trim_double_quote"), MaxRow: config.Int("max_row_size"),
	}
	if o.Dialect, _, err = csvDialect(config, evaluated); err != nil {
		return o, err
	}
	o.EmptyIsText = config.IsSet("empty_string_is_null") && !o.EmptyIsNull
	o.Header = config.Bool("treat_first_line_as_header") || !hasSchema(config)
	switch o.Spelling.Thousands, err = numberMark(config, "thousands_separator", ".,' "); {
	case o.Spelling.Thousands == cmp.Or(o.Spelling.Point, '.'):
		err = badSetting("thousands_separator", "it must differ from decimal_separator")
	case o.SkipLast > csvfile.MaxSkipLast:
		err = badSetting("skip_last_rows", "it must be at most %d", csvfile.MaxSkipLast)
	}
	return o, cmp.Or(err, checkReadable(o.Spelling))
}

type csvReader struct {
	schemaAccess
	layouts recent[surveyKey, *csvfile.Layout]
}

func (r *csvReader) Open(file *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	config, given, err := r.resolve(file)
	if err != nil {
		return nil, err
	}
	o, err := csvReadOptions(config, true)
	if err != nil {
		return nil, err
	}
	count, counted := file.Attribute(recordio.CountAttribute)
	o.Counted, o.MayBeEmpty = counted, count == "0"
	computed := fmt.Sprintf("%q %t %t", []string{o.Separator, o.Quote, o.Escape, o.Comment}, o.Counted, o.MayBeEmpty)
	if given != nil {
		o.Target, computed = given.Target, computed+given.Text
	}
	layout, err := surveyed(&r.layouts, file, content, computed, func() (*csvfile.Layout, error) { return csvfile.Survey(content, o) })
	if err != nil {
		return nil, err
	}
	return csvfile.NewReader(content, o, layout)
}
