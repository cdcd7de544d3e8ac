package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// maxExponent bounds the zeros that an exponent may be expanded to. No server
// holds a longer number.
const maxExponent = 150_000

var (
	errNotBool   = errors.New("it is not true, false, 1 or 0")
	errNotNumber = errors.New("it is not a finite number")
	errFraction  = errors.New("its fraction would be lost")
	errRounded   = errors.New("it would be rounded")
	errExponent  = fmt.Errorf("its exponent is beyond %d", maxExponent)
)

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (f *Fitter) toBool(v record.Value) (record.Value, error) {
	if v.Kind == record.String {
		if parsed, ok := value.Parse(record.Bool, v.Bytes); ok {
			return parsed, nil
		}
	}
	n, why := f.integer(v)
	if why != nil || n != 0 && n != 1 {
		return v, errNotBool
	}
	return value.Bool(n == 1), nil
}

func (f *Fitter) toInt(v record.Value) (record.Value, error) {
	if v.Kind == record.String && f.column.Type.Truth {
		if parsed, ok := value.Parse(record.Bool, v.Bytes); ok {
			v = parsed
		}
	}
	n, why := f.integer(v)
	switch {
	case why == nil:
		return f.bounded(n)
	case v.Kind == record.String:
		return f.special(v.Bytes, why)
	}
	return v, why
}

func (f *Fitter) integer(v record.Value) (int64, error) {
	switch v.Kind {
	case record.Bool, record.Int:
		return v.Int, nil
	case record.Float32, record.Float64:
		switch x := value.Float(v); {
		case !isFinite(x):
			return 0, errNotNumber
		case x != math.Trunc(x):
			return 0, errFraction
		case x < -(1<<63) || x >= 1<<63:
			return 0, f.outOfRange()
		default:
			return int64(x), nil
		}
	case record.Decimal, record.String:
		if parsed, ok := value.Parse(record.Int, v.Bytes); ok {
			return parsed.Int, nil
		}
		n, ok := value.ParseNumber(v.Bytes)
		if !ok {
			return 0, errNotNumber
		}
		head, tail, point := n.Significant()
		if len(head)+len(tail) > point {
			return 0, errFraction
		}
		if point <= 19 {
			if parsed, ok := value.Parse(record.Int, f.plain(&n, 0)); ok {
				return parsed.Int, nil
			}
		}
		return 0, f.outOfRange()
	}
	return 0, errKind
}

func (f *Fitter) toFloat(v record.Value) (record.Value, error) {
	t := &f.column.Type
	var x float64
	switch v.Kind {
	case record.Float32, record.Float64:
		x = value.Float(v)
	case record.Bool, record.Int:
		if x = float64(v.Int); x >= 1<<63 || int64(x) != v.Int {
			return v, errRounded
		}
	case record.Decimal, record.String:
		parsed, ok := value.Parse(t.Kind, v.Bytes)
		if !ok {
			if _, number := value.ParseNumber(v.Bytes); !number {
				return f.special(v.Bytes, errNotNumber)
			}
		}
		// Text may be a float that was printed with spare digits; a decimal's digits all count.
		if !ok || v.Kind == record.Decimal && !f.readsBackAs(parsed, v.Bytes) {
			return v, errRounded
		}
		x = value.Float(parsed)
	default:
		return v, errKind
	}
	switch {
	case t.Finite && !isFinite(x):
		return v, errNotNumber
	case t.Kind == record.Float64:
		return value.Float64(x), nil
	case float64(float32(x)) != x && !math.IsNaN(x):
		return v, errRounded
	}
	return value.Float32(float32(x)), nil
}

// readsBackAs reports that a decimal is a float's shortest text or its exact value.
func (f *Fitter) readsBackAs(float record.Value, decimal []byte) bool {
	const exactDigits = 767
	if f.sameNumber(f.spell(float), decimal) {
		return true
	}
	f.spelled = strconv.AppendFloat(f.spelled[:0], value.Float(float), 'e', exactDigits, 64)
	return f.sameNumber(f.spelled, decimal)
}

func (f *Fitter) sameNumber(a, b []byte) bool {
	first, _ := value.ParseNumber(a)
	second, _ := value.ParseNumber(b)
	head, tail, point := first.Significant()
	f.scratch = append(append(f.scratch[:0], head...), tail...)
	head, tail, otherPoint := second.Significant()
	rest, ok := bytes.CutPrefix(f.scratch, head)
	return ok && point == otherPoint && bytes.Equal(rest, tail)
}

// holdsAsSpelled reports that a Decimal fits and needs no respelling. It may be
// false of one that fits.
func (f *Fitter) holdsAsSpelled(text []byte) bool {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, fraction := len(text), 0
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		if whole, fraction = point, len(text)-point-1; fraction == 0 {
			return false
		}
	}
	if whole == 0 || text[0] == '+' || text[0] == '0' && (whole > 1 || negative) {
		return false
	}
	t := &f.column.Type
	return t.Precision == 0 || fraction <= t.Scale && whole <= t.Precision-t.Scale
}

func (f *Fitter) toDecimal(v record.Value) (record.Value, error) {
	if v.Kind == record.Bool {
		v.Kind = record.Int
	}
	if v.Kind != record.Int && v.Kind != record.Decimal && v.Kind != record.String && !value.IsFloat(v.Kind) {
		return v, errKind
	}
	text := f.spell(v)
	n, ok := value.ParseNumber(text)
	if !ok {
		return f.special(text, errNotNumber)
	}
	if n.Exponent < -maxExponent || n.Exponent > maxExponent {
		return v, errExponent
	}
	// Trailing zeros stay where there is room: 1.50 and 1.5 differ in a column of no fixed scale.
	fraction := max(len(n.Fraction)-n.Exponent, 0)
	if t := &f.column.Type; t.Precision > 0 {
		head, tail, point := n.Significant()
		switch digits := len(head) + len(tail); {
		case digits == 0:
		case point > t.Precision-t.Scale:
			return v, fmt.Errorf("its magnitude must be below 10^%d", t.Precision-t.Scale)
		case digits-point > t.Scale:
			return v, fmt.Errorf("it would be rounded to scale %d", t.Scale)
		}
		fraction = min(fraction, max(t.Scale, 0))
	}
	return record.Value{Kind: record.Decimal, Bytes: f.plain(&n, fraction)}, nil
}

// plain spells n in scratch, with no exponent and this many fractional digits.
// The caller has checked that no other digit than 0 lies beyond them.
func (f *Fitter) plain(n *value.Number, fraction int) []byte {
	head, tail, point := n.Significant()
	out := f.scratch[:0]
	if n.Negative && len(head)+len(tail) > 0 {
		out = append(out, '-')
	}
	for i := min(point-1, 0); i < point+fraction; i++ {
		if i == point {
			out = append(out, '.')
		}
		switch {
		case i < 0 || i >= len(head)+len(tail):
			out = append(out, '0')
		case i < len(head):
			out = append(out, head[i])
		default:
			out = append(out, tail[i-len(head)])
		}
	}
	f.scratch = out
	return out
}
