package expression

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
)

const (
	maxDigits = 10_000

	errNotNumber reason = "is not a number"
	errEndless   reason = "the quotient has no end as a decimal; follow it with round(places)"
)

// exact is a number of any size. Its ratio is nil for null.
type exact struct {
	ratio *big.Rat
	// places is the least number of digits to write after the point.
	places int
	// whole says that it is an integer by its type or spelling, so that division truncates.
	whole bool
}

// exactly takes blank text for null.
func exactly(v value) (exact, error) {
	digits := trim(v.text)
	switch {
	case v.ratio != nil:
		return exact{ratio: v.ratio}, nil
	case v.kind == integerKind || v.kind == dateKind:
		return exact{ratio: new(big.Rat).SetInt64(v.whole), whole: true}, nil
	case v.kind == decimalKind && digits == "":
		digits = strconv.FormatFloat(v.decimal, 'g', -1, 64)
	case digits == "":
		return exact{}, nil
	}
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(digits), "e")
	power, err := strconv.Atoi(cmp.Or(exponent, "0"))
	if err != nil || strings.Trim(mantissa, "0123456789+-.") != "" || strings.ContainsAny(mantissa, "/_xobp") {
		return exact{}, errNotNumber
	}
	if len(digits) > maxDigits || power > maxDigits || power < -maxDigits {
		return exact{}, reason("is a number of more than 10,000 digits")
	}
	ratio, ok := new(big.Rat).SetString(digits)
	if !ok {
		return exact{}, errNotNumber
	}
	_, fraction, pointed := strings.Cut(mantissa, ".")
	return exact{ratio, max(len(fraction)-power, 0), !pointed && !scaled && v.form != record.Decimal && !v.floats()}, nil
}

// value keeps a ratio with no end for the next function, which must be one of endlessTakers.
func (n exact) value() value {
	needed, ends := n.ratio.FloatPrec()
	if !ends {
		return value{kind: textKind, form: record.Decimal, ratio: n.ratio}
	}
	result := text(n.ratio.FloatString(max(needed, n.places)))
	if !n.whole {
		result.form = record.Decimal
	}
	return result
}

var endlessTakers = []string{"round", "toNumber", "toDecimal", "plus", "minus", "multiply", "divide", "mod", "gt", "ge", "lt", "le"}

func (v value) floats() bool { return v.form == record.Float32 || v.form == record.Float64 }

func (n exact) float() float64 {
	nearest, _ := n.ratio.Float64()
	return nearest
}

func truncate(ratio *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
}

// exactArithmetic goes through floating point only if a side is floating point already.
func exactArithmetic(operator byte, left, right value) (value, error) {
	if left.kind == integerKind && right.kind == integerKind && right.whole != 0 {
		return integerArithmetic(operator, left.whole, right.whole)
	}
	a, errA := exactly(left)
	b, errB := exactly(right)
	switch {
	case a.ratio == nil || b.ratio == nil:
		return null, cmp.Or(errA, errB)
	case (operator == '/' || operator == '%') && b.ratio.Sign() == 0:
		return null, errDivisionByZero
	case left.floats() || right.floats():
		return decimalArithmetic(operator, a.float(), b.float())
	}
	result := exact{new(big.Rat), max(a.places, b.places), a.whole && b.whole}
	switch operator {
	case '+':
		result.ratio.Add(a.ratio, b.ratio)
	case '-':
		result.ratio.Sub(a.ratio, b.ratio)
	case '*':
		result.ratio.Mul(a.ratio, b.ratio)
		result.places = a.places + b.places
	case '/':
		if result.ratio.Quo(a.ratio, b.ratio); result.whole {
			result.ratio = truncate(result.ratio)
		}
	case '%':
		result.ratio.Sub(a.ratio, result.ratio.Mul(b.ratio, truncate(result.ratio.Quo(a.ratio, b.ratio))))
	}
	if result.ratio.Num().BitLen()+result.ratio.Denom().BitLen() > 8*maxDigits {
		return null, reason("the result has more than 10,000 digits")
	}
	if result.whole && result.ratio.Num().IsInt64() {
		return integer(result.ratio.Num().Int64()), nil
	}
	return result.value(), nil
}

// round goes half away from zero, as SQL does.
func round(args []operand) (step, error) {
	placesFor, err := prepared(args[0], func(source string) (int, error) {
		if places, err := strconv.Atoi(source); err == nil && places >= 0 && places <= 1000 {
			return places, nil
		}
		return 0, reason("the places are a whole number from 0 to 1000")
	})
	return func(file FlowFile, subject value) (value, error) {
		places, errPlaces := placesFor(file)
		n, err := exactly(subject)
		if err = cmp.Or(errPlaces, err); err != nil || n.ratio == nil {
			return null, err
		}
		// Read again, so that no minus sign stays before a zero.
		rounded, _ := new(big.Rat).SetString(n.ratio.FloatString(places))
		return exact{ratio: rounded, places: places}.value(), nil
	}, err
}
