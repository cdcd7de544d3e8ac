package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
)

// Quoting says which values get quotes. NULL and bytes never do.
type Quoting string

// The choices for Quoting.
const (
	QuoteMinimal    Quoting = "minimal"
	QuoteAll        Quoting = "all"
	QuoteNonNumeric Quoting = "non_numeric"
	QuoteNone       Quoting = "none"
)

// WriteOptions are the settings of a writer, which its messages name as CSVRecordSetWriter does.
type WriteOptions struct {
	Dialect
	Quoting Quoting
	// LineEnd is LF if it is empty.
	LineEnd string
	// Trailing ends each line with a separator.
	Trailing bool
	// Mark starts the file with a byte-order mark.
	Mark bool
	// Defuse puts an apostrophe before text that a spreadsheet would take for a formula.
	Defuse bool
	// EmptyRows allows a row that is only separators.
	EmptyRows bool
}

// Writer writes rows. A row that is refused leaves nothing behind.
type Writer struct {
	WriteOptions
	out     *bufio.Writer
	fields  []record.Field
	encoder *encoding.Encoder
	// special has the characters that a value cannot hold outside quotes.
	special             string
	line, text, encoded []byte
	parser              cell.Parser
}

// NewWriter writes the header.
func NewWriter(out io.Writer, schema *record.Schema, options WriteOptions) (*Writer, error) {
	w := &Writer{WriteOptions: options, out: bufio.NewWriterSize(out, chunkBytes), fields: schema.Fields}
	w.Separator, w.LineEnd = cmp.Or(w.Separator, ","), cmp.Or(w.LineEnd, "\n")
	if w.Quote == "" {
		w.Quoting = QuoteNone
	}
	w.special = "\r\n" + w.Separator + w.Quote + w.Escape
	if w.Charset.encoding != nil {
		w.encoder = w.Charset.encoding.NewEncoder()
	}
	if w.Mark || w.Charset.name == "UTF-16" {
		if err := w.emit([]byte(byteOrderMark)); err != nil {
			return nil, err
		}
	}
	if !w.Header || len(w.fields) == 0 {
		return w, nil
	}
	return w, w.writeHeader()
}

func (w *Writer) writeHeader() (err error) {
	if err := cell.CheckNames(w.fields); err != nil {
		return err
	}
	var line []byte
	for i, field := range w.fields {
		if i > 0 {
			line = append(line, w.Separator...)
		}
		name := w.defuse([]byte(field.Name))
		if len(name) == 0 {
			return fmt.Errorf("column %d has no name for the header; give it one, or set include_header_line: false", i+1)
		}
		doubtful := bytes.ContainsAny(name, likelySeparators+"=\u200b") || w.misleads(name) || i == 0 && looksLikeData(&w.parser, name)
		if line, err = w.appendText(line, name, doubtful || w.Quoting == QuoteAll || w.Quoting == QuoteNonNumeric); err != nil {
			return fmt.Errorf("the header: %w", err)
		}
	}
	return w.emit(w.endLine(line))
}

// Write adds a row, or refuses it with an error that names the column.
func (w *Writer) Write(row record.Row) (err error) {
	if len(row) != len(w.fields) || len(row) == 0 {
		return fmt.Errorf("a row has %d values for %d columns, and CSV needs at least one", len(row), len(w.fields))
	}
	line := w.line[:0]
	for i, v := range row {
		if i > 0 {
			line = append(line, w.Separator...)
		}
		if line, err = w.appendValue(line, i, v); err != nil {
			return fmt.Errorf("column %s: %w", w.fields[i].Name, err)
		}
	}
	if len(row) > 1 && len(line) == (len(row)-1)*len(w.Separator) && !w.EmptyRows {
		return errors.New("it has no value at all, so a reader would skip it as an empty row; set null_string, or allow_empty_rows: true")
	}
	w.line = w.endLine(line)
	return w.emit(w.line)
}

// Close flushes. It does not close the underlying stream.
func (w *Writer) Close() error { return w.out.Flush() }

func (w *Writer) endLine(line []byte) []byte {
	if w.Trailing {
		line = append(line, w.Separator...)
	}
	return append(line, w.LineEnd...)
}

func (w *Writer) emit(line []byte) (err error) {
	if w.encoder != nil {
		var used int
		if w.encoded, used, err = transform.Append(w.encoder, w.encoded[:0], line); err != nil {
			lacking, _ := utf8.DecodeRune(line[used:])
			return fmt.Errorf("%s has no character %q; set character_set: UTF-8", w.Charset, lacking)
		}
		line = w.encoded
	}
	_, err = w.out.Write(line)
	return err
}

func (w *Writer) appendValue(line []byte, index int, v record.Value) (_ []byte, err error) {
	if v.Kind == record.Null {
		return append(line, w.Null...), nil
	}
	if w.text, err = w.Spelling.Append(w.text[:0], v, w.fields[index].Kind); err != nil {
		return nil, err
	}
	text := w.text
	quote := v.Kind != record.Bytes && (w.Quoting == QuoteAll || w.Quoting == QuoteNonNumeric && !w.Spelling.IsNumber(v.Kind))
	if v.Kind == record.Bytes && w.Escape == `\` {
		return append(line, text...), nil // \x is no escape, so it is read as it is
	}
	if v.Kind == record.String {
		if w.Trim {
			text = trimBlanks(text)
		}
		if len(text) == 0 && w.EmptyIsNull && !quote {
			return line, nil
		}
		text = w.defuse(text)
		quote = quote || w.misleads(text) || index == 0 && string(bytes.TrimPrefix(text, []byte(byteOrderMark))) == w.fields[0].Name
	}
	return w.appendText(line, text, quote || len(w.fields) == 1 && bytes.ContainsAny(text, likelySeparators))
}

// misleads reports text that a reader would drop, refuse or take for something else, were it not in quotes.
func (w *Writer) misleads(text []byte) bool {
	first, _ := utf8.DecodeRune(text)
	last, _ := utf8.DecodeLastRune(text)
	return len(text) == 0 || unicode.IsSpace(first) || unicode.IsSpace(last) || first == '\ufeff' || last == '\ufeff' ||
		startsWith(text, w.Comment) || cell.LooksLikeBytes(text) || isRounded(text) || isTotalsLabel(text)
}

func (w *Writer) defuse(text []byte) []byte {
	if w.Defuse && len(text) > 0 && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0 && !cell.IsPlainNumber(text) {
		return append([]byte{'\''}, text...)
	}
	return text
}

func (w *Writer) appendText(line, text []byte, quote bool) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%.40q is not valid UTF-8", text)
	}
	if w.Quoting == QuoteNone {
		return w.appendEscaped(line, text)
	}
	if !quote && string(text) != w.Null && !bytes.ContainsAny(text, w.special) {
		return append(line, text...), nil
	}
	line = append(line, w.Quote...)
	for {
		at := bytes.IndexAny(text, w.special[len("\r\n")+len(w.Separator):])
		if at < 0 {
			return append(append(line, text...), w.Quote...), nil
		}
		_, size := utf8.DecodeRune(text[at:])
		line, text = append(append(line, text[:at+size]...), text[at:at+size]...), text[at+size:]
	}
}

func (w *Writer) appendEscaped(line, text []byte) ([]byte, error) {
	from := len(line)
	for i, c := range string(text) {
		switch {
		case !strings.ContainsRune(w.special, c) && (i > 0 || !startsWith(text, w.Comment)):
		case w.Escape == "" && i > 0 && string(c) == w.Quote:
		case w.Escape == "":
			return nil, fmt.Errorf("%.40q holds %q, which needs quotes; change quote_mode, or set escape_character", text, c)
		default:
			if line = append(line, w.Escape...); c == '\n' {
				c = 'n'
			} else if c == '\r' {
				c = 'r'
			}
		}
		line = utf8.AppendRune(line, c)
	}
	if string(line[from:]) == w.Null {
		return nil, fmt.Errorf("with no quotes, %.40q would be read as NULL; change quote_mode or null_string", text)
	}
	return line, nil
}
