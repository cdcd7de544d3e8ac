package cell

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Fitter converts values to the columns of a Target, exactly or not at all. A
// value's new bytes last until the next value of its column. It serves one goroutine.
type Fitter struct {
	target   *Target
	spelling Spelling
	fitters  [][]*schema.Fitter
	scratch  [][]byte
}

// NewFitter reads dates, numbers and bytes in text by the spelling.
func NewFitter(target *Target, spelling Spelling) *Fitter {
	f := &Fitter{target: target, spelling: spelling, scratch: make([][]byte, len(target.Columns))}
	for _, column := range target.Columns {
		var fitters []*schema.Fitter
		for _, t := range column.Types {
			fitters = append(fitters, schema.NewFitter(schema.Column{Type: t}))
		}
		f.fitters = append(f.fitters, fitters)
	}
	return f
}

// Fit converts a value for a column. Of a union, it tries the value's own kind first.
func (f *Fitter) Fit(index int, v record.Value) (record.Value, error) {
	column := &f.target.Columns[index]
	if v.Kind == record.Null {
		if column.Nullable {
			return v, nil
		}
		return column.Absent()
	}
	var refusal error
	for _, own := range [...]bool{true, false} {
		for i := range column.Types {
			if (column.Types[i].Kind == v.Kind) != own {
				continue
			}
			fitted, err := f.convert(index, i, v)
			if err == nil {
				return fitted, nil
			}
			if refusal == nil {
				refusal = err
			}
		}
	}
	if refusal == nil {
		refusal = errors.New("the schema allows only null")
	}
	return v, fmt.Errorf("field %s: %w", column.Name, refusal)
}

var formatSettings = map[record.Kind]string{
	record.Date: "date_format", record.Time: "time_format", record.Timestamp: "timestamp_format", record.Instant: "timestamp_format",
}

func (f *Fitter) convert(index, branch int, v record.Value) (record.Value, error) {
	kind, scratch, text := f.target.Columns[index].Types[branch].Kind, f.scratch[index][:0], v.Bytes
	clock := f.spelling.clock(kind)
	var ok bool
	switch {
	case v.Kind == record.Int && clock != nil:
		text = fmt.Append(nil, v.Int)
		fallthrough
	case v.Kind == record.String && clock != nil:
		if v, scratch, ok = clock.parse(kind, text, scratch); !ok {
			return v, fmt.Errorf("%.40q is not a %s as %s spells it", text, kind, formatSettings[kind])
		}
	case v.Kind != record.String:
	case isNumeric(kind):
		if v.Bytes, scratch, ok = f.spelling.plainNumber(text, scratch); !ok {
			return v, fmt.Errorf("%.40q is not a number as decimal_separator and thousands_separator spell it", text)
		}
	case kind == record.Bytes && LooksLikeBytes(text):
		v, scratch, _ = parseBytes(text, scratch)
	}
	f.scratch[index] = scratch
	err := f.fitters[index][branch].Fit(&v)
	switch {
	case err == nil:
		if symbols := f.target.Columns[index].Symbols; kind == record.String && symbols != nil && !slices.Contains(symbols, string(v.Bytes)) {
			err = fmt.Errorf("%.40q is not one of the enum's symbols", v.Bytes)
		}
	case formatSettings[kind] != "" && clock == nil && (v.Kind == record.String || v.Kind == record.Int):
		err = fmt.Errorf("%w; if it is spelled another way, set the reader's %s", err, formatSettings[kind])
	case isNumeric(kind) && v.Kind == record.String && bytes.ContainsRune(text, ','):
		err = fmt.Errorf("%w; for CSV, set the reader's decimal_separator or thousands_separator", err)
	}
	return v, err
}

// Projection makes rows of a Target from rows of another schema, by the names of their fields.
type Projection struct {
	fitter  *Fitter
	sources []int
	row     record.Row
}

// NewProjection matches the fields.
func NewProjection(from *record.Schema, target *Target, spelling Spelling) (*Projection, error) {
	names := make([]string, len(from.Fields))
	for i, field := range from.Fields {
		names[i] = field.Name
	}
	sources, err := target.Match(names)
	return &Projection{fitter: NewFitter(target, spelling), sources: sources, row: make(record.Row, len(sources))}, err
}

// Apply gives a row that is valid until the next call.
func (p *Projection) Apply(row record.Row) (_ record.Row, err error) {
	for i, source := range p.sources {
		if source == Missing {
			p.row[i], err = p.fitter.target.Columns[i].Absent()
		} else {
			p.row[i], err = p.fitter.Fit(i, row[source])
		}
		if err != nil {
			return nil, err
		}
	}
	return p.row, nil
}
