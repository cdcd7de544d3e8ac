package schema

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// Fitter converts values to the type of one column, or refuses them. Servers
// round decimals and seconds, cut trailing spaces and clamp numbers without an
// error, so no value may reach one unchecked.
//
//  1. A value that passes means what it meant before.
//  2. A value that is refused is left as it was, so that it can be set aside.
//  3. The bytes of a value are never written to. New bytes live in the Fitter
//     until its next value, so it serves one column of one goroutine.
type Fitter struct {
	column Column
	// min and max bound Value.Int.
	min, max int64
	// tick is the microseconds in the smallest step that the column holds.
	tick int64
	// short is the size in bytes up to which text needs no counting.
	short int64
	// spelled holds a value's text on the way to scratch, which holds the result.
	spelled, scratch []byte
}

// NewFitter makes a Fitter for a column.
func NewFitter(column Column) *Fitter {
	t := column.Type
	f := &Fitter{column: column, min: math.MinInt64, max: math.MaxInt64, tick: 1, short: math.MaxInt64}
	if t.Kind == record.Time {
		f.min, f.max = 0, value.Day-1
	} else if t.Min != 0 || t.Max != 0 {
		f.min, f.max = t.Min, t.Max
	}
	if t.Kind == record.Time || t.Kind == record.Timestamp || t.Kind == record.Instant {
		for scale := max(t.Scale, 0); scale < 6; scale++ {
			f.tick *= 10
		}
	}
	for _, limit := range []int64{t.Length, t.MaxBytes} {
		if limit > 0 {
			f.short = min(f.short, limit)
		}
	}
	if t.Bits != 0 {
		f.short = 0 // its text may be a number
	}
	return f
}

// FitRow fits each value with the Fitter at its index, up to the first that is
// refused. It makes a value Null, one of the column's kind, or a String that
// Type.Special accepts. A column whose kind is Null takes any value as it is. A
// Decimal comes out with no plus sign, no needless leading zero, and at most Scale
// fractional digits. The error names the value, the type and the reason, but not the column.
func FitRow(fitters []*Fitter, row record.Row) (refused int, err error) {
	for i, f := range fitters[:len(row)] {
		v := &row[i]
		switch kind := f.column.Type.Kind; {
		case v.Kind == record.Null:
			if !f.column.NotNull {
				continue
			}
		case v.Kind != kind:
		case kind == record.String:
			if int64(len(v.Bytes)) <= f.short && !f.hasForbiddenNUL(v.Bytes) && f.column.Type.Form == nil && (len(v.Bytes) > 0 || !f.column.Type.NoEmpty) {
				continue
			}
		case kind == record.Int || record.Date <= kind && kind <= record.Instant:
			if f.min <= v.Int && v.Int <= f.max && (f.tick == 1 || v.Int%f.tick == 0 && f.column.Type.Steps == nil) {
				continue
			}
		case kind == record.Decimal:
			if f.holdsAsSpelled(v.Bytes) {
				continue
			}
		case kind == record.Float32 || kind == record.Float64:
			if !f.column.Type.Finite || isFinite(value.Float(*v)) {
				continue
			}
		case kind == record.Bool || kind == record.UUID:
			continue
		}
		if err := f.change(v); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// Fit is FitRow for one value.
func (f *Fitter) Fit(v *record.Value) error {
	row := [1]record.Value{*v}
	_, err := FitRow([]*Fitter{f}, row[:])
	*v = row[0]
	return err
}

// change fits a value that may not be fit as it is.
func (f *Fitter) change(v *record.Value) error {
	switch {
	case v.Kind == record.Null && f.column.NotNull:
		return errNotNull
	case v.Kind == record.Unchanged:
		return errUnchanged
	case v.Kind == record.Null || f.column.Type.Kind == record.Null:
		return nil
	}
	fitted, why := f.convert(*v)
	if why == nil && f.column.Type.NoEmpty && len(fitted.Bytes) == 0 {
		why = errEmpty
	}
	if why != nil {
		return f.refusal(*v, why)
	}
	*v = fitted
	return nil
}

var (
	errNotNull   = errors.New("NULL does not fit a NOT NULL column")
	errUnchanged = errors.New("the change record does not carry the value")
	errKind      = errors.New("no conversion is exact")
)

func (f *Fitter) convert(v record.Value) (_ record.Value, why error) {
	if f.column.Type.Bits != 0 {
		if v, why = f.respellBits(v); why != nil {
			return v, why
		}
	}
	switch f.column.Type.Kind {
	case record.Bool:
		return f.toBool(v)
	case record.Int:
		return f.toInt(v)
	case record.Float32, record.Float64:
		return f.toFloat(v)
	case record.Decimal:
		return f.toDecimal(v)
	case record.String:
		return f.toString(v)
	case record.Bytes:
		return f.toBytes(v)
	case record.UUID:
		return f.toUUID(v)
	case record.Time:
		return f.toTime(v)
	case record.Date, record.Timestamp, record.Instant:
		return f.toCalendar(v)
	}
	return v, errKind
}

// special is the last resort for text that is no value of the column's kind.
func (f *Fitter) special(text []byte, why error) (record.Value, error) {
	if holds := f.column.Type.Special; holds != nil && holds(text) {
		return record.Value{Kind: record.String, Bytes: text}, nil
	}
	return record.Value{}, why
}

// bounded makes a value of the column's kind from its Int.
func (f *Fitter) bounded(n int64) (record.Value, error) {
	v := record.Value{Kind: f.column.Type.Kind, Int: n}
	if n < f.min || n > f.max {
		return v, f.outOfRange()
	}
	if n%f.tick != 0 {
		return v, f.rounded()
	}
	if steps := f.column.Type.Steps; steps != nil {
		if below, _ := steps(n); below != n {
			return v, errBetweenSteps
		}
	}
	return v, nil
}

func (f *Fitter) outOfRange() error {
	spell := func(n int64) []byte { return value.AppendText(nil, record.Value{Kind: f.column.Type.Kind, Int: n}) }
	return fmt.Errorf("the range is %s to %s", spell(f.min), spell(f.max))
}

// spell gives the text of v, without copying what is already text.
func (f *Fitter) spell(v record.Value) []byte {
	switch v.Kind {
	case record.String, record.Decimal, record.UUID, record.Bytes:
		return v.Bytes
	}
	f.spelled = value.AppendText(f.spelled[:0], v)
	return f.spelled
}

// refusal is short, valid UTF-8 and free of control characters, whatever the
// value holds: it is stored in attributes and in the target's ledger.
func (f *Fitter) refusal(v record.Value, why error) error {
	const shown = 40
	text, more := f.spell(v), ""
	limit := shown
	if v.Kind == record.Bytes {
		limit = shown / 2
	}
	if len(text) > limit {
		for v.Kind == record.String && limit > shown-3 && isContinuation(text[limit]) {
			limit--
		}
		text, more = text[:limit], "..."
	}
	quoted := string(text)
	switch v.Kind {
	case record.String:
		quoted = strconv.Quote(quoted)
	case record.Bytes:
		quoted = fmt.Sprintf("x'%x'", text)
	}
	name := f.column.Type.SQL
	if name == "" {
		name = f.column.Type.Kind.String()
	}
	return fmt.Errorf("%s %s%s does not fit %s: %w", v.Kind, quoted, more, name, why)
}
