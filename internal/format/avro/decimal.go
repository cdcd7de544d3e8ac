package avro

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/internal/table/value"
)

// An Avro decimal is the two's complement of its digits, without the point.
// Those that pass an int64 go through words: the magnitude, least significant
// word first. math/big would allocate for every value of a numeric(38).

const (
	wordDigits = 18
	wordPower  = 1e18
)

// appendDecimal reports false unless text is a plain decimal that fits.
func appendDecimal(dst, text []byte, precision, scale int) ([]byte, bool) {
	if unscaled, ok := parseScaled(text, precision, scale); ok {
		return appendTwosComplement(dst, unscaled), true
	}
	n, ok := value.ParseNumber(text)
	if !ok || n.Exponent != 0 {
		return dst, false
	}
	whole, fraction := n.Whole, n.Fraction
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	for len(fraction) > scale && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	if len(whole) > precision-scale || len(fraction) > scale {
		return dst, false
	}
	if len(whole)+scale > wordDigits {
		return appendWideDecimal(dst, n.Negative, whole, fraction, scale), true
	}
	var unscaled int64
	for _, c := range whole {
		unscaled = unscaled*10 + int64(c-'0')
	}
	for _, c := range fraction {
		unscaled = unscaled*10 + int64(c-'0')
	}
	for range scale - len(fraction) {
		unscaled *= 10
	}
	if n.Negative {
		unscaled = -unscaled
	}
	return appendTwosComplement(dst, unscaled), true
}

// parseScaled reads the spelling that a server gives a short decimal: with
// exactly its scale. It reports false for any other.
func parseScaled(text []byte, precision, scale int) (unscaled int64, ok bool) {
	sign, point, digits := int64(1), -1, len(text)
	if digits > 0 && text[0] == '-' {
		sign, text, digits = -1, text[1:], digits-1
	}
	if scale > 0 {
		if point, digits = digits-scale-1, digits-1; point < 1 || text[point] != '.' {
			return 0, false
		}
	}
	if digits == 0 || digits > min(precision, wordDigits) || scale < 0 {
		return 0, false
	}
	for i, c := range text {
		if c -= '0'; c <= 9 {
			unscaled = unscaled*10 + int64(c)
		} else if i != point {
			return 0, false
		}
	}
	return sign * unscaled, true
}

// appendScaled spells a decimal of under 20 digits. If it has more than
// precision, or a long scale, it appends nothing and reports false.
func appendScaled(dst []byte, unscaled int64, precision, scale int) ([]byte, bool) {
	var text [wordDigits + 4]byte
	if scale < 0 || scale > wordDigits {
		return dst, false
	}
	at, digits, rest := len(text), 0, uint64(max(unscaled, -unscaled))
	for place := 0; rest > 0 || place <= scale; place++ {
		if place == scale && scale > 0 {
			at--
			text[at] = '.'
		}
		if rest > 0 {
			digits++
		}
		at--
		text[at], rest = '0'+byte(rest%10), rest/10
	}
	if digits > precision {
		return dst, false
	}
	if unscaled < 0 {
		at--
		text[at] = '-'
	}
	return append(dst, text[at:]...), true
}

func appendWideDecimal(dst []byte, negative bool, whole, fraction []byte, scale int) []byte {
	words := make([]uint64, 0, 8)
	chunk, power := uint64(0), uint64(1)
	for i := range len(whole) + scale {
		chunk, power = chunk*10, power*10
		if i < len(whole) {
			chunk += uint64(whole[i] - '0')
		} else if i-len(whole) < len(fraction) {
			chunk += uint64(fraction[i-len(whole)] - '0')
		}
		if power == wordPower {
			words, chunk, power = multiplyAdd(words, power, chunk), 0, 1
		}
	}
	words = append(multiplyAdd(words, power, chunk), 0) // room for the sign
	if negative {
		negate(words)
	}
	raw := make([]byte, 0, 64)
	for _, word := range slices.Backward(words) {
		raw = binary.BigEndian.AppendUint64(raw, word)
	}
	return appendBytes(dst, trimSign(raw))
}

func multiplyAdd(words []uint64, by, carry uint64) []uint64 {
	for i, word := range words {
		high, low := bits.Mul64(word, by)
		words[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	if carry != 0 {
		words = append(words, carry)
	}
	return words
}

func negate(words []uint64) {
	carry := uint64(1)
	for i, word := range words {
		words[i], carry = bits.Add64(^word, 0, carry)
	}
}

// trimSign drops leading bytes that only repeat the sign.
func trimSign(raw []byte) []byte {
	for len(raw) > 1 && raw[0] == byte(int8(raw[1])>>7) {
		raw = raw[1:]
	}
	return raw
}

// appendDecimalText spells a binary decimal, or reports false if it has more
// digits than precision.
func appendDecimalText(dst, raw []byte, precision, scale int) ([]byte, bool) {
	if raw = trimSign(raw); len(raw) > precision/2+1 {
		return dst, false
	}
	var sign int64
	if len(raw) > 0 && raw[0] >= 0x80 {
		dst, sign = append(dst, '-'), -1
	}
	digits := make([]byte, 0, 96)
	if len(raw) <= 8 {
		n := sign
		for _, b := range raw {
			n = n<<8 | int64(b)
		}
		digits = strconv.AppendUint(digits, uint64((n^sign)-sign), 10)
	} else {
		digits = appendWideDigits(digits, raw, sign)
	}
	if len(digits) > precision {
		return dst, false
	}
	whole := len(digits) - scale
	if whole > 0 {
		dst, digits = append(dst, digits[:whole]...), digits[whole:]
	} else {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...), true
}

// appendWideDigits spells the magnitude of raw into the empty buffer digits.
func appendWideDigits(digits, raw []byte, sign int64) []byte {
	words := make([]uint64, 0, 8)
	for end := len(raw); end > 0; end -= 8 {
		word := sign
		for _, b := range raw[max(end-8, 0):end] {
			word = word<<8 | int64(b)
		}
		words = append(words, uint64(word))
	}
	if sign < 0 {
		negate(words)
	}
	for len(words) > 0 {
		var chunk uint64
		for i := len(words) - 1; i >= 0; i-- {
			words[i], chunk = bits.Div64(chunk, words[i], wordPower)
		}
		for len(words) > 0 && words[len(words)-1] == 0 {
			words = words[:len(words)-1]
		}
		for i := 0; i < wordDigits && (chunk > 0 || len(words) > 0); i++ {
			digits, chunk = append(digits, '0'+byte(chunk%10)), chunk/10
		}
	}
	slices.Reverse(digits)
	return digits
}
