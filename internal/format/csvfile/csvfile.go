// Package csvfile reads and writes rows as CSV. What people and spreadsheets add
// to a file is passed over where that is safe, and otherwise refused with the
// line and the setting that would settle it.
package csvfile

import "github.com/levada-flow/levada/internal/format/cell"

// MimeType is the media type of a file.
const MimeType = "text/csv"

// Dialect is the form of a file. Each character may be empty, for none.
type Dialect struct {
	// Separator, if it is empty, is found by a reader and is a comma for a writer.
	Separator, Quote, Escape, Comment string
	// Null is the spelling of NULL, outside quotes.
	Null string
	// Header says that the first row has the columns' names.
	Header bool
	// Trim drops the blanks round each value.
	Trim bool
	// EmptyIsNull gives up telling the empty string from NULL.
	EmptyIsNull bool
	Charset     Charset
	Spelling    cell.Spelling
}

// likelySeparators are those that a header is searched for.
const likelySeparators = ",;\t|"

// EmptyRows says what becomes of lines with no value.
type EmptyRows string

// With one column, an empty line may be a NULL, so AutoEmpty refuses it. With more, it is never
// a row, and a line of only separators is one just for KeepEmpty.
const (
	AutoEmpty EmptyRows = "auto"
	SkipEmpty EmptyRows = "skip"
	KeepEmpty EmptyRows = "keep"
)

// ReadOptions are the settings of a reader, which its messages name as CSVReader does.
type ReadOptions struct {
	Dialect
	// Target is the schema, or nil for the header's columns.
	Target *cell.Target
	// AllText makes those columns text, with no inference.
	AllText bool
	// IgnoreHeader matches columns to the Target by their order.
	IgnoreHeader bool
	// SkipLines counts lines before the header, and SkipLast rows after the data.
	SkipLines, SkipLast int64
	EmptyRows           EmptyRows
	// KeepTotals, Ragged, Rounded and MayBeEmpty each lift a refusal.
	KeepTotals, Ragged, Rounded, MayBeEmpty bool
	// Counted says that a writer of records made the file, and no spreadsheet, so that an empty line or 1.234 is in no doubt.
	Counted bool
	// EmptyIsText keeps "" as the empty string even in a file that has every value in quotes.
	EmptyIsText bool
	// TrimQuotes drops one more pair of double quotes from a value.
	TrimQuotes bool
	// MaxRow bounds the bytes of a row's values.
	MaxRow int64
}
