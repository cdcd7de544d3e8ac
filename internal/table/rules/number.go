package rules

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func isBoolean(t *schema.Type) bool { return t.Kind == record.Bool }

func isNumber(t *schema.Type) bool {
	return t.Bits == 0 && (t.Kind == record.Int || t.Kind == record.Decimal || value.IsFloat(t.Kind))
}

func mayRefuseNaN(t *schema.Type) bool { return isNumber(t) || t.Kind == record.Null }

func hasEnds(t *schema.Type) bool { return isNumber(t) || isCalendar(t) }

func hasRange(t *schema.Type) bool { return hasEnds(t) || t.Kind == record.Time }

func mendBoolean(_ *Mender, _ string, v record.Value) (record.Value, bool) {
	return value.Bool(v.Int != 0), v.Kind == record.Int
}

// floatOf reads a float, or the text by which another kind carries NaN or an
// infinity. It gives 0 for all else.
func floatOf(v record.Value) float64 {
	if v.Kind == record.String && len(v.Bytes) <= len("-infinity") {
		v, _ = value.Parse(record.Float64, v.Bytes)
	}
	if !value.IsFloat(v.Kind) {
		return 0
	}
	return value.Float(v)
}

func mendNaN(_ *Mender, _ string, v record.Value) (record.Value, bool) {
	return record.Value{}, math.IsNaN(floatOf(v))
}

func mendInfinity(m *Mender, action string, v record.Value) (record.Value, bool) {
	x, t := floatOf(v), &m.target
	switch {
	case !math.IsInf(x, 0):
		return v, false
	case action == toNull:
		return record.Value{}, true
	case t.Kind == record.Float32:
		return value.Float32(float32(math.Copysign(math.MaxFloat32, x))), true
	case t.Kind == record.Float64:
		return value.Float64(math.Copysign(math.MaxFloat64, x)), true
	case t.Kind == record.Decimal:
		return scaled(x < 0, strings.Repeat("9", t.Precision), t.Scale), t.Precision > 0
	}
	first, last := ends(t)
	if x < 0 {
		last = first
	}
	return record.Value{Kind: t.Kind, Int: last}, true
}

// ends gives the least and the greatest Value.Int that a column holds.
func ends(t *schema.Type) (first, last int64) {
	if first, last = t.Min, t.Max; first == 0 && last == 0 {
		first, last = math.MinInt64, math.MaxInt64
	}
	if !hasSeconds(t) {
		return first, last
	}
	if t.Steps != nil {
		last, _ = t.Steps(last)
	}
	// Division goes towards zero, which is outwards only for a positive first.
	tick := tickOf(t)
	if first > 0 {
		first += tick - 1
	}
	return first / tick * tick, last / tick * tick
}

// scaled spells digits, of which scale stand after the point, for a Fitter to read.
func scaled(negative bool, digits string, scale int) record.Value {
	if negative {
		digits = "-" + digits
	}
	return value.Text(fmt.Sprintf("%se%d", digits, -scale))
}

// rounded gives the nearest number with the column's digits, whatever its range.
// It returns false for what is no finite number.
func (m *Mender) rounded(v record.Value) (record.Value, bool) {
	if v.Kind != record.Int && v.Kind != record.Decimal && v.Kind != record.String && !value.IsFloat(v.Kind) {
		return v, false
	}
	text := value.AppendText(nil, v)
	n, ok := value.ParseNumber(text)
	switch t := &m.target; {
	case !ok:
		return v, false
	case value.IsFloat(t.Kind):
		return nearestFloat(t.Kind, v, string(text)), true
	case t.Kind == record.Int:
		return roundDigits(v, &n, 0), true
	case t.Precision > 0:
		return roundDigits(v, &n, t.Scale), true
	}
	return v, true
}

// nearestFloat returns v itself if it is beyond every float.
func nearestFloat(kind record.Kind, v record.Value, text string) record.Value {
	if kind == record.Float64 {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return value.Float64(x)
		}
	} else if x, err := strconv.ParseFloat(text, 32); err == nil {
		return value.Float32(float32(x))
	}
	return v
}

// roundDigits rounds halves away from zero, as the servers do. n is v taken apart.
func roundDigits(v record.Value, n *value.Number, scale int) record.Value {
	head, tail, point := n.Significant()
	// The leading zero takes a carry.
	digits, kept := slices.Concat([]byte{'0'}, head, tail), 1+point+scale
	switch {
	case kept >= len(digits):
		return v
	case kept < 1:
		return value.Int(0)
	case digits[kept] >= '5':
		raised := len(bytes.TrimRight(digits[:kept], "9")) - 1
		digits[raised]++
		copy(digits[raised+1:kept], strings.Repeat("0", kept))
	}
	return scaled(n.Negative, string(digits[:kept]), scale)
}

func mendDecimals(m *Mender, _ string, v record.Value) (record.Value, bool) { return m.rounded(v) }

// mendRange takes a value for out of range if rounding would not make it fit.
func mendRange(m *Mender, _ string, v record.Value) (record.Value, bool) {
	if !isNumber(&m.target) {
		return record.Value{}, m.isBeyondClock(v)
	}
	nearest, ok := m.rounded(v)
	return record.Value{}, ok && !m.holds(nearest)
}
