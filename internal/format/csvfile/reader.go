package csvfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// Layout is what Survey learns of a file. It never changes, and readers may share it.
type Layout struct {
	empty     bool
	separator string
	// separatorUnknown says that the header has one name, and so shows no separator.
	separatorUnknown bool
	// spaced says that a space follows every separator.
	spaced bool
	// allQuoted says that every value is in quotes, needed or not, so that "" is the only way to leave a cell empty.
	allQuoted  bool
	headerLine int64
	// start is the place of the first row, and endLine, unless it is 0, the first line after the data.
	start   rowfile.Position
	endLine int64
	// names has one for each column of the file, and sources the column of each field.
	names   []string
	sources []int
	// kinds has the inferred kind of each column.
	kinds []record.Kind
	// unfilled says of each column that no row has a value in it.
	unfilled []bool
}

// Reader yields the rows of a file.
type Reader struct {
	scanner
	layout *Layout
	parser cell.Parser
	fitter *cell.Fitter
	schema *record.Schema
	values record.Row
	row    int64
	// width is the number of values in each row, once one has been seen.
	width int
	// doubtful is the first empty line of a file of one column.
	doubtful int64
	err      error
}

func newReader(file io.ReadSeeker, options ReadOptions, layout *Layout) (*Reader, error) {
	in, err := newSource(file, options.Charset)
	return &Reader{
		scanner: scanner{source: in, options: &options, lenient: options.Trim, buffer: make([]byte, 0, 1024)},
		layout:  layout, parser: cell.Parser{Spelling: options.Spelling},
	}, err
}

// NewReader starts on a file whose Layout was made with the same options.
func NewReader(file io.ReadSeeker, options ReadOptions, layout *Layout) (*Reader, error) {
	r, err := newReader(file, options, layout)
	if err != nil {
		return nil, err
	}
	if options.Target != nil {
		r.schema, r.fitter = options.Target.Schema(), cell.NewFitter(options.Target, options.Spelling)
	} else {
		r.schema = &record.Schema{}
		for _, source := range layout.sources {
			r.schema.Fields = append(r.schema.Fields, r.parser.Field(layout.names[source], layout.kinds[source]))
		}
	}
	r.values = make(record.Row, len(r.schema.Fields))
	r.separateBy(layout.separator)
	r.spaced = layout.spaced
	return r, r.Resume(rowfile.Position{})
}

// Schema describes the rows.
func (r *Reader) Schema() *record.Schema { return r.schema }

// Untyped reports a field that is text only because it had no value to infer from.
func (r *Reader) Untyped(field int) bool {
	return r.options.Target == nil && !r.options.AllText && r.layout.unfilled[r.layout.sources[field]]
}

// Position is the place of the next row: Block is a byte of the file, Offset counts
// decoded bytes from there, and Skip is the number of the line.
func (r *Reader) Position() rowfile.Position {
	p := r.position()
	p.Row = r.row
	return p
}

// Resume goes to a Position that the same file gave.
func (r *Reader) Resume(p rowfile.Position) error {
	if p == (rowfile.Position{}) {
		p = r.layout.start
	}
	r.row, r.err = p.Row, r.seek(p)
	return r.err
}

// Read returns the next row, which is valid until the next call. After an error
// it gives that error until Resume.
func (r *Reader) Read() (record.Row, error) {
	if r.err == nil {
		r.err = r.next()
	}
	if r.err == nil {
		r.err = r.convert()
	}
	if r.err != nil {
		return nil, r.err
	}
	r.row++
	return r.values, nil
}

// next scans the next row, and gives it a field for each name.
func (r *Reader) next() error {
	l := r.layout
	for {
		if l.empty || l.endLine > 0 && r.line >= l.endLine {
			return io.EOF
		}
		if err := r.scan(); err != nil {
			return err
		}
		if !r.blank() {
			if err := r.checkWidth(); err != nil {
				return err
			}
			break
		}
		mode, lone := r.options.EmptyRows, len(l.names) == 1
		if lone && mode != SkipEmpty {
			r.doubtful = cmp.Or(r.doubtful, r.first)
			break
		} else if len(r.fields) > 1 && mode == KeepEmpty {
			break
		}
	}
	for len(r.fields) < len(l.names) {
		r.fields = append(r.fields, field{})
	}
	r.fields = r.fields[:len(l.names)]
	return nil
}

// widerRow is the refusal of a row that has more columns than the header.
type widerRow struct{ error }

func (r *Reader) checkWidth() error {
	l := r.layout
	for i, f := range r.fields {
		if len(f.text) == 0 || i < len(l.names) && (l.names[i] != "" || r.options.Target != nil) || len(trimBlanks(f.text)) == 0 {
			continue
		}
		problem := fmt.Sprintf("column %d has the value %.40q but no name", i+1, f.text)
		switch {
		case l.headerLine == 0:
			return r.errorf("%s in the schema; add a field, or put quotes round a value that holds %q", problem, l.separator)
		case len(l.names) <= 2 || i < len(l.names):
			return widerRow{r.errorf("%s on line %d; if that line is a title and this one the header, set skip_lines: %d; "+
				"otherwise name the column, or put quotes round a value that holds %q", problem, l.headerLine, r.first-1, l.separator)}
		}
		return widerRow{r.errorf("%s on line %d; name the column, or put quotes round a value that holds %q", problem, l.headerLine, l.separator)}
	}
	if f := r.fields[0]; l.separatorUnknown && !f.quoted && bytes.ContainsAny(f.text, likelySeparators) {
		return widerRow{r.errorf("%.40q seems to have more columns than the header; if this line is the header, set skip_lines: %d, "+
			"and if the file has one column, set value_separator", f.text, r.first-1)}
	}
	if r.width == 0 {
		r.width = max(len(r.fields), len(l.names))
	}
	// One empty value too many may be a value that was cut in two.
	if len(r.fields) != r.width && !r.options.Ragged {
		return r.errorf("it has %d values, not %d; mend it, set skip_last_rows if it is a footer, "+
			"or set allow_ragged_rows: true if rows may leave out empty values at their end", len(r.fields), r.width)
	}
	return nil
}

// text gives a field's text, or reports false for NULL.
func (r *Reader) text(f field) ([]byte, bool) {
	o, text := r.options, f.text
	if text == nil || !f.quoted && string(text) == o.Null {
		return nil, false
	}
	if o.TrimQuotes && len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		text = text[1 : len(text)-1]
	}
	return text, len(text) > 0 || !o.EmptyIsNull && !r.layout.allQuoted
}

func (r *Reader) convert() (err error) {
	r.parser.Reset()
	for i, source := range r.layout.sources {
		if r.fitter != nil {
			if r.values[i], err = r.fit(i, source); err != nil {
				return r.errorf("%w", err)
			}
			continue
		}
		text, ok := r.text(r.fields[source])
		if !ok {
			r.values[i] = record.Value{}
		} else if r.values[i], ok = r.parser.Parse(r.layout.kinds[source], text); !ok {
			return r.errorf("%w", cell.ErrChanged)
		}
	}
	return nil
}

func (r *Reader) fit(index, source int) (record.Value, error) {
	column := &r.options.Target.Columns[index]
	if source == cell.Missing {
		return column.Absent()
	}
	f := r.fields[source]
	text, ok := r.text(f)
	switch isText := column.Holds(record.String); {
	case !ok && len(f.text) == 0 && isText && !column.Nullable && column.Default == nil:
		text = []byte{} // the only thing that it can mean
	case !ok || len(text) == 0 && !isText:
		return r.fitter.Fit(index, record.Value{})
	}
	v := record.Value{Kind: record.String, Bytes: text}
	// In a union, 12 is a number if the union has one, and 012 is text.
	if len(column.Types) > 1 {
		for _, t := range column.Types {
			if slices.Contains([]record.Kind{record.String, record.Float32, record.Float64, record.UUID}, t.Kind) {
				continue
			}
			if parsed, ok := r.parser.Parse(t.Kind, text); ok {
				return r.fitter.Fit(index, parsed)
			}
		}
	}
	return r.fitter.Fit(index, v)
}
