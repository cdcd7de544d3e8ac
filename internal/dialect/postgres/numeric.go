package postgres

import (
	"bytes"
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// A binary numeric is four 16-bit words and then its groups, which are digits
// in base 10,000. The words are the number of groups, the power of 10,000 of
// the first, the sign, and the number of decimal digits to show after the point.
const (
	numericHeaderSize = 8
	groupDigits       = 4

	signPlus          = 0x0000
	signMinus         = 0x4000
	signNaN           = 0xC000
	signInfinity      = 0xD000
	signMinusInfinity = 0xF000

	maxWholeDigits    = (math.MaxInt16 + 1) * groupDigits
	maxFractionDigits = 1<<14 - 1
)

var (
	notANumber           = value.Text("NaN")
	numericInfinity      = value.Text("Infinity")
	numericMinusInfinity = value.Text("-Infinity")
)

// decodeNumeric spells a binary numeric at the end of scratch. Its value is
// Null if data is malformed.
func decodeNumeric(scratch, data []byte) ([]byte, record.Value) {
	if len(data) < numericHeaderSize || len(data) != numericHeaderSize+2*int(bigEndian.Uint16(data)) {
		return scratch, record.Value{}
	}
	weight, scale := int(int16(bigEndian.Uint16(data[2:]))), int(bigEndian.Uint16(data[6:]))
	groups, start := data[numericHeaderSize:], len(scratch)
	switch bigEndian.Uint16(data[4:]) {
	case signMinus:
		scratch = append(scratch, '-')
	case signNaN:
		return scratch, notANumber
	case signInfinity:
		return scratch, numericInfinity
	case signMinusInfinity:
		return scratch, numericMinusInfinity
	}

	if weight < 0 {
		scratch = append(scratch, '0')
	} else {
		first := groupAt(groups, 0)
		for unit := uint16(1000); unit > 1; unit /= 10 {
			if first >= unit {
				scratch = append(scratch, byte('0'+first/unit%10))
			}
		}
		scratch = append(scratch, byte('0'+first%10))
		for i := 1; i <= weight; i++ {
			scratch = appendGroup(scratch, groupAt(groups, i))
		}
	}
	if scale > 0 {
		scratch = append(scratch, '.')
		end := len(scratch) + scale
		for i := weight + 1; len(scratch) < end; i++ {
			scratch = appendGroup(scratch, groupAt(groups, i))
		}
		scratch = scratch[:end]
	}
	return scratch, record.Value{Kind: record.Decimal, Bytes: scratch[start:len(scratch):len(scratch)]}
}

// groupAt supplies the zeros that are left out at either end.
func groupAt(groups []byte, i int) uint16 {
	if i < 0 || 2*i >= len(groups) {
		return 0
	}
	return bigEndian.Uint16(groups[2*i:])
}

func appendGroup(dst []byte, group uint16) []byte {
	return append(dst, byte('0'+group/1000), byte('0'+group/100%10), byte('0'+group/10%10), byte('0'+group%10))
}

// appendNumeric appends the size and binary form of a Decimal, or reports that
// a numeric cannot hold it. The server drops groups of zeros at the ends.
func appendNumeric(dst, text []byte) ([]byte, bool) {
	sign := uint16(signPlus)
	if len(text) > 0 && text[0] == '-' {
		sign, text = signMinus, text[1:]
	}
	whole, fraction := text, text[:0]
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		whole, fraction = text[:point], text[point+1:]
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if len(whole) > maxWholeDigits || len(fraction) > maxFractionDigits {
		return dst, false
	}
	before, after := (len(whole)+groupDigits-1)/groupDigits, (len(fraction)+groupDigits-1)/groupDigits
	dst = appendNumericHeader(dst, before+after, before-1, sign, len(fraction))

	// The groups are aligned on the point, so the first and last may be short.
	group, missing := uint16(0), (len(whole)+groupDigits-1)%groupDigits+1
	for _, digits := range [2][]byte{whole, fraction} {
		for _, digit := range digits {
			if digit-'0' > 9 {
				return dst, false
			}
			group = group*10 + uint16(digit-'0')
			if missing--; missing == 0 {
				dst = bigEndian.AppendUint16(dst, group)
				group, missing = 0, groupDigits
			}
		}
	}
	if missing < groupDigits {
		dst = bigEndian.AppendUint16(dst, group*[...]uint16{1, 10, 100, 1000}[missing])
	}
	return dst, true
}

func appendNumericHeader(dst []byte, groups, weight int, sign uint16, scale int) []byte {
	dst = bigEndian.AppendUint32(dst, uint32(numericHeaderSize+2*groups))
	return bigEndian.AppendUint64(dst, uint64(groups)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
}
