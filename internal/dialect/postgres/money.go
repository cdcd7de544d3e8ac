package postgres

import (
	"bytes"
	"math"
	"regexp"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// A money is a count of a currency's smallest unit. Its scale is that of the
// database's lc_monetary, and is kept as the type's modifier. Our sessions spell
// money in the C locale, where each count is written as cents.
const (
	moneyOID        = 790
	moneyDigits     = 19
	plainMoneyScale = 2
)

var moneyText = regexp.MustCompile(`^-?\$?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?$`)

// moneyUnits reads an amount, or the server's own spelling of one.
func moneyUnits(text []byte, scale int) (units int64, ok bool) {
	if bytes.ContainsAny(text, "$,") {
		if !moneyText.Match(text) {
			return 0, false
		}
		if bytes.Contains(text, []byte("$")) {
			scale = plainMoneyScale
		}
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("$"), nil), []byte(","), nil)
	}
	n, ok := value.ParseNumber(text)
	if !ok {
		return 0, false
	}
	head, tail, point := n.Significant()
	if len(head)+len(tail) == 0 {
		return 0, true
	}
	zeros := point + scale - len(head) - len(tail)
	if zeros < 0 || point+scale > moneyDigits {
		return 0, false
	}
	var size uint64
	for _, digits := range [][]byte{head, tail} {
		for _, digit := range digits {
			size = size*10 + uint64(digit-'0')
		}
	}
	for range zeros {
		size *= 10
	}
	if n.Negative {
		return int64(-size), size <= -math.MinInt64
	}
	return int64(size), size <= math.MaxInt64
}

// appendAmount spells a count of units as a Decimal.
func appendAmount(dst []byte, units int64, scale int) []byte {
	size, unit := uint64(units), uint64(math.Pow10(scale))
	if units < 0 {
		dst, size = append(dst, '-'), -size
	}
	dst = strconv.AppendUint(dst, size/unit, 10)
	if scale == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, unit+size%unit, 10)
	dst[point] = '.' // in place of the 1 that kept the leading zeros
	return dst
}

// appendMoneyText spells a value so that our sessions read it as the same amount.
func appendMoneyText(dst []byte, v record.Value, scale int) ([]byte, bool) {
	text := v.Bytes
	if v.Kind != record.Decimal && v.Kind != record.String {
		text = value.AppendText(nil, v)
	}
	units, ok := moneyUnits(text, scale)
	return appendAmount(dst, units, plainMoneyScale), ok
}
