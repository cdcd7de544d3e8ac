package jsonfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

// Reader yields the rows of a file.
type Reader struct {
	walker
	layout *Layout
	schema *record.Schema
	parser cell.Parser
	fitter *cell.Fitter
	// fieldOf has the field of each key, or cell.Missing.
	fieldOf []int
	values  record.Row
	present []bool
	scratch []byte
	last    int
	err     error
}

// NewReader starts on a file whose Layout was made with the same options.
func NewReader(file io.ReadSeeker, options ReadOptions, layout *Layout) (*Reader, error) {
	r := &Reader{
		walker: walker{options: options, file: file}, layout: layout, schema: &record.Schema{},
		parser: cell.Parser{Spelling: options.Spelling}, scratch: make([]byte, 0, 1024),
	}
	if options.Target == nil {
		for i := range layout.columns {
			r.schema.Fields, r.fieldOf = append(r.schema.Fields, layout.columns[i].field(&r.parser)), append(r.fieldOf, i)
		}
	} else if err := r.match(options.Target); err != nil {
		return nil, err
	}
	r.values, r.present = make(record.Row, len(r.schema.Fields)), make([]bool, len(r.schema.Fields))
	return r, r.Resume(rowfile.Position{})
}

func (r *Reader) match(target *cell.Target) error {
	names := make([]string, len(r.layout.columns))
	for i, column := range r.layout.columns {
		names[i] = column.name
	}
	sources, err := target.Match(names)
	r.schema, r.fitter = target.Schema(), cell.NewFitter(target, r.options.Spelling)
	r.fieldOf = slices.Repeat([]int{cell.Missing}, len(names))
	for field, source := range sources {
		if source != cell.Missing {
			r.fieldOf[source] = field
		}
	}
	// Rows may spell a key in different ways, and none of those must be dropped for another.
	for i, name := range names {
		if r.fieldOf[i] != cell.Missing {
			continue
		}
		if alone, err := target.Match([]string{name}); err == nil {
			r.fieldOf[i] = slices.Index(alone, 0)
		}
	}
	return err
}

// Schema describes the rows.
func (r *Reader) Schema() *record.Schema { return r.schema }

// Untyped reports a field that is text only because it had no value to infer from.
func (r *Reader) Untyped(field int) bool {
	if r.options.Target != nil {
		return false
	}
	c := &r.layout.columns[field]
	return !c.text && !c.truth && !c.integer && !c.decimal && !c.odd && !c.nested
}

// Resume goes to a Position that the same file gave.
func (r *Reader) Resume(p rowfile.Position) error {
	r.err = r.seek(p)
	return r.err
}

// Read returns the next row, which is valid until the next call. After an error
// it gives that error until Resume.
func (r *Reader) Read() (record.Row, error) {
	if r.err != nil {
		return nil, r.err
	}
	clear(r.values)
	clear(r.present)
	r.parser.Reset()
	r.scratch, r.last = r.scratch[:0], -1
	if r.err = r.next(r.member); r.err != nil {
		return nil, r.err
	}
	for i := 0; r.fitter != nil && i < len(r.values); i++ {
		if r.present[i] {
			continue
		}
		if r.values[i], r.err = r.options.Target.Columns[i].Absent(); r.err != nil {
			r.row--
			r.err = r.explain(r.err)
			return nil, r.err
		}
	}
	return r.values, nil
}

func (r *Reader) member(name []byte, raw jsontext.Value) (err error) {
	var found bool
	if r.last, found = r.layout.find(name, r.last); !found {
		return cell.ErrChanged
	}
	index := r.fieldOf[r.last]
	if index == cell.Missing {
		return nil
	}
	field := &r.schema.Fields[index]
	if r.present[index] {
		return fmt.Errorf("two keys match the field %q; keep one", field.Name)
	}
	r.present[index] = true
	v, err := r.value(raw, rowfile.HoldsJSON(*field))
	switch isNumber := raw.Kind() == '0'; {
	case err != nil:
	case r.fitter != nil:
		if isNumber && v.Kind == record.Decimal && value.IsFloat(field.Kind) {
			v.Kind = record.String // as text, a float may have been printed with spare digits
		}
		v, err = r.fitter.Fit(index, v)
	case v.Kind == record.Null:
	case raw.Kind() == '"' && field.Kind != record.String:
		if v, found = r.parser.Parse(field.Kind, v.Bytes); !found {
			err = cell.ErrChanged
		}
	case v.Kind == record.Int && (field.Kind == record.Decimal || slices.Contains(field.Also, record.Decimal)):
		v = r.keep(record.Decimal, append(r.scratch, raw...))
	case v.Kind != field.Kind && !slices.Contains(field.Also, v.Kind):
		err = cell.ErrChanged
	}
	r.values[index] = v
	return err
}

// value copies a member's value, for the decoder reuses its buffer.
func (r *Reader) value(raw jsontext.Value, asJSON bool) (record.Value, error) {
	switch kind := raw.Kind(); {
	case kind == 'n':
		return record.Value{}, nil
	case asJSON || kind == '{' || kind == '[':
		text, err := appendCompact(r.scratch, raw)
		return r.keep(record.String, text), err
	case kind == '"':
		return r.keep(record.String, appendUnquoted(r.scratch, raw)), nil
	case kind == '0':
		v := number(raw)
		if v.Kind != record.Int {
			v = r.keep(v.Kind, append(r.scratch, raw...))
		}
		return v, nil
	default:
		return value.Bool(kind == 't'), nil
	}
}

// keep makes a value of what was appended to scratch.
func (r *Reader) keep(kind record.Kind, grown []byte) record.Value {
	from := len(r.scratch)
	r.scratch = grown
	return record.Value{Kind: kind, Bytes: grown[from:len(grown):len(grown)]}
}
