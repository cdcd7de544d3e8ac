package value

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func trimLeadingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func parseInt(text []byte) (int64, bool) {
	negative, digits := cutSign(text)
	if len(digits) == 0 {
		return 0, false
	}
	if len(digits) > 19 {
		if digits = trimLeadingZeros(digits); len(digits) > 19 {
			return 0, false
		}
	}
	var n uint64
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

// Number is a decimal spelling taken apart. It shares the memory of its text.
type Number struct {
	Negative bool
	// Whole and Fraction are the digits before and after the point, as written.
	Whole, Fraction []byte
	Exponent        int
}

// maxExponent keeps arithmetic on exponents far from overflow.
const maxExponent = 1 << 24

// ParseNumber reads spellings such as 12, -0.50, .5, +5. and 1.5E-7.
func ParseNumber(text []byte) (n Number, ok bool) {
	n.Negative, text = cutSign(text)
	n.Whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.Fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 {
		exponent, ok := parseInt(text[1:])
		if !ok || text[0]|0x20 != 'e' || exponent < -maxExponent || exponent > maxExponent {
			return n, false
		}
		n.Exponent = int(exponent)
	}
	return n, len(n.Whole)+len(n.Fraction) > 0
}

// Significant drops the zeros at both ends. The digits that are left are head
// followed by tail, and the number is 0.digits × 10^point. Zero has no digits.
func (n *Number) Significant() (head, tail []byte, point int) {
	head, tail = trimLeadingZeros(n.Whole), n.Fraction
	point = len(head) + n.Exponent
	if len(head) == 0 {
		tail = trimLeadingZeros(tail)
		point -= len(n.Fraction) - len(tail)
	}
	if tail = bytes.TrimRight(tail, "0"); len(tail) == 0 {
		if head = bytes.TrimRight(head, "0"); len(head) == 0 {
			point = 0
		}
	}
	return head, tail, point
}

func parseDecimal(text []byte) ([]byte, bool) {
	n, ok := ParseNumber(text)
	if !ok || bytes.IndexByte(text, 'e') >= 0 || bytes.IndexByte(text, 'E') >= 0 {
		return nil, false
	}
	if text[0] == '+' {
		text = text[1:]
	}
	if text[len(text)-1] == '.' {
		text = text[:len(text)-1]
	}
	if len(n.Whole) == 0 {
		point := bytes.IndexByte(text, '.')
		text = slices.Concat(text[:point], []byte{'0'}, text[point:])
	}
	return text, true
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-5 <= size && size < 1e15:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, bits)
}

// maxFloatDigits is the length of the longest exact expansion of a float64.
const maxFloatDigits = 767

func parseFloat(text []byte, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(text), len(text)), bits)
	if err != nil {
		return 0, false
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return f, true
	}
	n, ok := ParseNumber(text) // strconv also takes hexadecimal
	if !ok {
		return 0, false
	}
	head, tail, point := n.Significant()
	digits := len(head) + len(tail)
	// So few digits always survive, away from the subnormal numbers.
	if bits == 64 && digits <= 15 && point > -300 || digits <= 6 && point > -36 {
		return f, true
	}
	if f == 0 || digits > maxFloatDigits {
		return 0, false
	}
	return f, hasDigits(f, -1, bits, head, tail) || hasDigits(f, digits-1, bits, head, tail)
}

// hasDigits reports whether f, printed with this precision, is head and tail.
func hasDigits(f float64, precision, bits int, head, tail []byte) bool {
	var buffer [32]byte
	printed := strconv.AppendFloat(buffer[:0], math.Abs(f), 'e', precision, bits)
	printed = printed[:bytes.IndexByte(printed, 'e')]
	if len(printed) > 1 {
		printed[1] = printed[0] // over the point
		printed = printed[1:]
	}
	rest, ok := bytes.CutPrefix(printed, head)
	return ok && bytes.Equal(rest, tail)
}
