package expression

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
)

type kind uint8

const (
	nullKind kind = iota
	textKind
	integerKind
	decimalKind
	booleanKind
	dateKind
)

// value is a result. A date is held as milliseconds since 1970 in whole and the rest
// in nanos, and a boolean as its text. A date or a decimal may have its spelling in text.
type value struct {
	kind kind
	// form is the kind that it has in a row, where kind does not tell.
	form    record.Kind
	nanos   int32
	text    string
	whole   int64
	decimal float64
	// ratio is a quotient with no end, and cell the value of a row that it came from.
	ratio *big.Rat
	cell  *record.Value
}

var null value

const errOverflow reason = "the number does not fit in 64 bits"

func text(s string) value     { return value{kind: textKind, text: s} }
func integer(n int64) value   { return value{kind: integerKind, whole: n} }
func decimal(f float64) value { return value{kind: decimalKind, form: record.Float64, decimal: f} }
func boolean(b bool) value    { return value{kind: booleanKind, text: strconv.FormatBool(b)} }

func date(t time.Time) value {
	return value{kind: dateKind, form: record.Instant, whole: t.UnixMilli(), nanos: int32(t.Nanosecond() % 1e6)}
}

func (v value) time() time.Time { return time.UnixMilli(v.whole).Add(time.Duration(v.nanos)) }

func (v value) isNull() bool { return v.kind == nullKind }
func (v value) isTrue() bool { return strings.EqualFold(trim(v.text), "true") }

// String spells a value as Java does.
func (v value) String() string {
	switch v.kind {
	case integerKind:
		return strconv.FormatInt(v.whole, 10)
	case decimalKind:
		return formatDecimal(v.decimal)
	case dateKind:
		if v.text == "" {
			return v.time().Format("Mon Jan 02 15:04:05 MST 2006")
		}
	}
	return v.text
}

func formatDecimal(f float64) string {
	digits, suffix := strconv.FormatFloat(f, 'f', -1, 64), ""
	if size := math.Abs(f); size >= 1e7 || size != 0 && size < 1e-3 {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, 64), "E")
		power, _ := strconv.Atoi(exponent)
		digits, suffix = mantissa, "E"+strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + suffix
}

// number casts to an integer or a decimal. What is not numeric becomes null.
func (v value) number() (value, error) {
	switch v.kind {
	case integerKind, decimalKind:
		return v, nil
	case dateKind:
		return integer(v.whole), nil
	}
	digits := trim(v.text)
	if digits == "" || strings.Trim(digits, "0123456789+-.eE") != "" {
		return null, nil
	}
	var result value
	var err error
	if strings.ContainsAny(digits, ".eE") {
		result.kind, result.form, result.text = decimalKind, record.Decimal, digits
		result.decimal, err = strconv.ParseFloat(digits, 64)
	} else {
		result.kind = integerKind
		result.whole, err = strconv.ParseInt(digits, 10, 64)
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return null, fmt.Errorf("%.40q: %w", digits, errOverflow)
	case err != nil:
		return null, nil
	}
	return result, nil
}

// truncated casts to an integer, or null.
func (v value) truncated() (value, error) {
	number, err := v.number()
	if number.kind != decimalKind {
		return number, err
	}
	if whole, _, _ := strings.Cut(number.text, "."); len(whole) > 15 && !strings.ContainsAny(number.text, "eE") {
		// Floating point would change the last digits.
		return text(whole).number()
	}
	if number.decimal < -(1<<63) || number.decimal >= 1<<63 {
		return null, errOverflow
	}
	return integer(int64(number.decimal)), nil
}

func (v value) float() float64 {
	if v.kind == decimalKind {
		return v.decimal
	}
	return float64(v.whole)
}

// trim removes spaces and control characters, as Java does.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
}
