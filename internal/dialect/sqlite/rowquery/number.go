package rowquery

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// maxDigits bounds a computed number.
const maxDigits = 10_000

var (
	errDivisionByZero = errors.New("division by zero; write NULLIF(divisor, 0) to get NULL instead")
	errTooLong        = fmt.Errorf("a number passes %d digits; in a sum of quotients, ROUND each", maxDigits)

	one, five, ten = big.NewInt(1), big.NewInt(5), big.NewInt(10)
)

// number is exactly units / 10^scale / divisor. The divisor is 1 but for a quotient
// whose digits never end. That travels inside a query as the Decimal "10.00/3".
type number struct {
	units, divisor big.Int
	scale          int

	spare, rest big.Int
	text        []byte
}

func endless(v record.Value) error {
	return fmt.Errorf("the digits of %.60s never end; say how many to keep, as in ROUND(AVG(price), 2) or ROUND(a / b, 2)", v.Bytes)
}

// digitsOf spells a value that may be a number. Room is used unless it has bytes of its own.
func digitsOf(room []byte, v record.Value) []byte {
	switch v.Kind {
	case record.Decimal, record.String:
		return bytes.TrimSpace(v.Bytes)
	case record.Int, record.Bool:
		return strconv.AppendInt(room, v.Int, 10)
	case record.Float32, record.Float64:
		return value.AppendText(room, v)
	}
	return nil
}

func (n *number) set(v record.Value) error {
	var room [32]byte
	text, divisor := digitsOf(room[:0], v), []byte(nil)
	if v.Kind == record.Decimal {
		text, divisor, _ = bytes.Cut(text, []byte("/"))
	}
	parts, ok := value.ParseNumber(text)
	if !ok {
		return notA(v, "finite number")
	}
	if len(text)+max(parts.Exponent, -parts.Exponent) > maxDigits {
		return errTooLong
	}
	n.text = append(append(n.text[:0], parts.Whole...), parts.Fraction...)
	if small, ok := value.Parse(record.Int, n.text); ok {
		n.units.SetInt64(small.Int)
	} else {
		n.units.SetString(string(n.text), 10)
	}
	if parts.Negative {
		n.units.Neg(&n.units)
	}
	if n.divisor.Set(one); divisor != nil {
		n.divisor.SetString(string(divisor), 10)
	}
	n.scale = len(parts.Fraction) - parts.Exponent
	n.widen(0)
	return nil
}

// shift multiplies x by a power of ten.
func (n *number) shift(x *big.Int, digits int) {
	if digits > 0 {
		x.Mul(x, n.spare.Exp(ten, n.rest.SetInt64(int64(digits)), nil))
	}
}

// widen gives it at least so many digits after the point.
func (n *number) widen(scale int) {
	n.shift(&n.units, scale-n.scale)
	n.scale = max(n.scale, scale)
}

// align gives both the same scale and divisor.
func (n *number) align(m *number) {
	n.widen(m.scale)
	m.widen(n.scale)
	if n.divisor.Cmp(&m.divisor) != 0 {
		n.units.Mul(&n.units, &m.divisor)
		m.units.Mul(&m.units, &n.divisor)
		m.divisor.Set(n.divisor.Mul(&n.divisor, &m.divisor))
	}
}

// add changes m's form, as do divide and remainder.
func (n *number) add(m *number, subtract bool) {
	if n.align(m); subtract {
		n.units.Sub(&n.units, &m.units)
	} else {
		n.units.Add(&n.units, &m.units)
	}
}

func (n *number) multiply(m *number) {
	n.units.Mul(&n.units, &m.units)
	n.divisor.Mul(&n.divisor, &m.divisor)
	n.scale += m.scale
}

func (n *number) divide(m *number) error {
	if m.units.Sign() == 0 {
		return errDivisionByZero
	}
	n.shift(n.units.Mul(&n.units, &m.divisor), m.scale)
	if n.divisor.Mul(&n.divisor, &m.units).Sign() < 0 {
		n.divisor.Neg(&n.divisor)
		n.units.Neg(&n.units)
	}
	return nil
}

func (n *number) remainder(m *number) error {
	if m.units.Sign() == 0 {
		return errDivisionByZero
	}
	n.align(m)
	n.units.Rem(&n.units, &m.units)
	return nil
}

type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	down
	up
)

// round leaves exactly scale digits after the point. A negative scale makes zeros before it.
func (n *number) round(scale int, how rounding) {
	n.widen(scale)
	n.shift(&n.divisor, n.scale-scale)
	n.units.QuoRem(&n.units, &n.divisor, &n.rest)
	sign := n.rest.Sign()
	if how == halfAway && n.rest.Lsh(&n.rest, 1).CmpAbs(&n.divisor) >= 0 || how == down && sign < 0 || how == up && sign > 0 {
		n.units.Add(&n.units, n.spare.SetInt64(int64(sign)))
	}
	n.divisor.Set(one)
	n.scale = scale
	n.widen(0)
}

// reduce moves into the digits all of the divisor that can be.
func (n *number) reduce() error {
	if n.divisor.Cmp(one) != 0 {
		n.spare.GCD(nil, nil, &n.units, &n.divisor)
		n.units.Quo(&n.units, &n.spare)
		n.divisor.Quo(&n.divisor, &n.spare)
		for n.scale <= maxDigits && (n.divisor.Bit(0) == 0 || n.rest.Rem(&n.divisor, five).Sign() == 0) {
			n.spare.GCD(nil, nil, &n.divisor, ten)
			n.divisor.Quo(&n.divisor, &n.spare)
			n.units.Mul(&n.units, n.spare.Quo(ten, &n.spare))
			n.scale++
		}
	}
	if max(n.units.BitLen(), n.divisor.BitLen()) > maxDigits*10/3 || n.scale > maxDigits {
		return errTooLong
	}
	return nil
}

// decimal is valid until the number is used again.
func (n *number) decimal() (record.Value, error) {
	if err := n.reduce(); err != nil {
		return record.Value{}, err
	}
	if n.units.IsInt64() {
		n.text = strconv.AppendInt(n.text[:0], n.units.Int64(), 10)
	} else {
		n.text = n.units.Append(n.text[:0], 10)
	}
	first := max(-n.units.Sign(), 0)
	if missing := n.scale + 1 - (len(n.text) - first); missing > 0 {
		n.text = slices.Insert(n.text, first, bytes.Repeat([]byte("0"), missing)...)
	}
	if n.scale > 0 {
		n.text = slices.Insert(n.text, len(n.text)-n.scale, '.')
	}
	if n.divisor.Cmp(one) != 0 {
		n.text = n.divisor.Append(append(n.text, '/'), 10)
	}
	return record.Value{Kind: record.Decimal, Bytes: n.text}, nil
}

// integer refuses a fraction, and what passes 64 bits.
func (n *number) integer() (record.Value, error) {
	n.shift(&n.divisor, n.scale)
	n.scale = 0
	if n.spare.QuoRem(&n.units, &n.divisor, &n.rest); n.rest.Sign() == 0 && n.spare.IsInt64() {
		return value.Int(n.spare.Int64()), nil
	}
	v, err := n.decimal()
	if err == nil {
		err = fmt.Errorf("%.60s is not a 64-bit integer; ROUND a fraction, or CAST the operands AS DECIMAL", v.Bytes)
	}
	return record.Value{}, err
}

// floatOf gives the nearest float of so many bits.
func floatOf(v record.Value, bits int) (float64, error) {
	if value.IsFloat(v.Kind) {
		return value.Float(v), nil
	}
	var room [20]byte
	text := digitsOf(room[:0], v)
	if top, bottom, is := bytes.Cut(text, []byte("/")); is && v.Kind == record.Decimal {
		x, _ := new(big.Rat).SetString(string(top))
		y, _ := new(big.Rat).SetString(string(bottom))
		f, _ := x.Quo(x, y).Float64()
		return f, nil
	}
	f, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return 0, notA(v, "number")
	}
	return f, nil
}
