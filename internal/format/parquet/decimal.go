package parquet

import (
	"bytes"
	"math"
	"slices"

	"github.com/levada-flow/levada/internal/table/value"
)

// A Parquet decimal is the two's complement of its digits, without the point.
// The arithmetic is on its bytes, for math/big would allocate for every value.

// digitsPerStep is how many digits, times a byte, fit a uint64.
const digitsPerStep, stepUnit = 16, 1e16

// decimalSize is the number of bytes that hold any number of so many digits.
func decimalSize(precision int) int {
	size := int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
	if size > 16 {
		return (size + 7) &^ 7 // DuckDB misreads a longer decimal that is not whole words
	}
	return size
}

// putDecimal fills raw, most significant byte first, or reports that text does not fit.
func putDecimal(raw, text []byte, precision, scale int) bool {
	n, ok := value.ParseNumber(text)
	whole, fraction := bytes.TrimLeft(n.Whole, "0"), bytes.TrimRight(n.Fraction, "0")
	if !ok || n.Exponent != 0 || len(whole) > precision-scale || len(fraction) > scale {
		return false
	}
	clear(raw)
	step, unit := uint64(0), uint64(1)
	for i, count := 0, len(whole)+scale; i < count; i++ {
		step, unit = step*10, unit*10
		if i < len(whole) {
			step += uint64(whole[i] - '0')
		} else if i-len(whole) < len(fraction) {
			step += uint64(fraction[i-len(whole)] - '0')
		}
		if unit == stepUnit || i == count-1 {
			for at := len(raw) - 1; at >= 0; at-- {
				step += uint64(raw[at]) * unit
				raw[at], step = byte(step), step>>8
			}
			unit = 1
		}
	}
	if n.Negative {
		negate(raw)
	}
	return true
}

func negate(raw []byte) {
	carry := 1
	for at := len(raw) - 1; at >= 0; at-- {
		carry += int(^raw[at])
		raw[at], carry = byte(carry), carry>>8
	}
}

// appendDecimal spells raw, which it overwrites, or reports that it has more digits than precision.
func appendDecimal(dst, raw []byte, precision, scale int) ([]byte, bool) {
	if len(raw) > 0 && raw[0] >= 0x80 {
		negate(raw)
		dst = append(dst, '-')
	}
	start := len(dst)
	for raw = bytes.TrimLeft(raw, "\x00"); len(raw) > 0; raw = bytes.TrimLeft(raw, "\x00") {
		if len(raw) > precision {
			return dst, false
		}
		var rest uint64
		for at := range raw {
			rest = rest<<8 | uint64(raw[at])
			raw[at], rest = byte(rest/stepUnit), rest%stepUnit
		}
		for range digitsPerStep {
			dst, rest = append(dst, '0'+byte(rest%10)), rest/10
		}
	}
	dst = dst[:start+len(bytes.TrimRight(dst[start:], "0"))]
	fits := len(dst)-start <= precision
	for len(dst)-start <= scale {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, start+scale, '.')
	}
	slices.Reverse(dst[start:])
	return dst, fits
}
