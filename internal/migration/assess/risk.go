package assess

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// holdsAll reports that schema.Fitter passes, for one column, every value of
// another whose server enforces its type. When in doubt it says no. Twins are
// columns that one product spells alike.
func holdsAll(to, from schema.Column, twins bool) bool {
	t, f := &to.Type, &from.Type
	switch {
	case to.NotNull && (!from.NotNull || from.NullInHeirs):
		return false
	case t.Kind == record.Null:
		return true
	case !twins && (f.Special != nil || t.Steps != nil || t.NoEmpty && !f.NoEmpty && (f.Kind == record.String || f.Kind == record.Bytes) || t.Form != nil || t.Bits != 0 || f.Bits != 0):
		return false
	}
	switch f.Kind {
	case record.Bool:
		return t.Kind == record.Bool || t.Kind == record.Int && holdsRange(t, 0, 1)
	case record.Int:
		least, most := bounds(f)
		digits := max(digitsOf(least), digitsOf(most))
		return t.Kind == record.Int && holdsRange(t, least, most) || holdsDigits(t, digits, 0)
	case record.Decimal:
		return t.Kind == record.Decimal && t.Precision == 0 || f.Precision > 0 && holdsDigits(t, f.Precision-f.Scale, f.Scale)
	case record.Float32, record.Float64:
		return (t.Kind == f.Kind || t.Kind == record.Float64) && (f.Finite || !t.Finite)
	case record.Date, record.Time, record.Timestamp, record.Instant:
		least, most := bounds(f)
		return t.Kind == f.Kind && t.Scale >= f.Scale && holdsRange(t, least, most)
	case record.UUID:
		return t.Kind == record.UUID || holdsText(t, &schema.Type{MaxBytes: 36, NoNUL: true})
	case record.String:
		return holdsText(t, f)
	case record.Bytes:
		return t.Kind == record.Bytes && longestBytes(f) <= longestBytes(t) && (!t.Padded || f.Padded && f.Length == t.Length)
	}
	return false
}

func bounds(t *schema.Type) (least, most int64) {
	if t.Min == 0 && t.Max == 0 {
		return math.MinInt64, math.MaxInt64
	}
	return t.Min, t.Max
}

func digitsOf(n int64) int { return len(strings.TrimPrefix(strconv.FormatInt(n, 10), "-")) }

func holdsRange(t *schema.Type, least, most int64) bool {
	low, high := bounds(t)
	return low <= least && most <= high
}

func holdsDigits(t *schema.Type, whole, fraction int) bool {
	return t.Kind == record.Decimal && (t.Precision == 0 || whole <= t.Precision-t.Scale && fraction <= t.Scale)
}

func holdsText(t, f *schema.Type) bool {
	bytes := longestBytes(f)
	length := cmp.Or(f.Length, bytes)
	if t.UTF16 && !f.UTF16 {
		length *= 2
	}
	return t.Kind == record.String && (f.NoNUL || !t.NoNUL) &&
		(t.Length == 0 || min(length, bytes) <= t.Length) && (t.MaxBytes == 0 || bytes <= t.MaxBytes)
}

// longestBytes is the size of the longest value of a String or a Bytes that can be read.
func longestBytes(t *schema.Type) int64 {
	length := t.Length
	if t.Kind == record.String {
		length *= utf8.UTFMax
	}
	return min(cmp.Or(length, math.MaxInt64), cmp.Or(t.MaxBytes, math.MaxInt64), dialect.MaxValueBytes)
}
