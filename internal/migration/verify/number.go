package verify

import (
	"bytes"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	// maxNumberBytes is more than any server's number takes.
	maxNumberBytes = 1 << 18
	// allFloatDigits is enough to print any float exactly.
	allFloatDigits = 767
)

// decimal is the number 0.digits × 10^point. Its digits have no zero at either end.
type decimal struct {
	negative bool
	digits   []byte
	point    int
	// scale counts the fractional digits that were written.
	scale int
}

// parseDecimal appends the digits to room, which may be the start of text itself.
func parseDecimal(text, room []byte) (d decimal, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		d.negative, text = text[0] == '-', text[1:]
	}
	if d.digits = room; len(text) > maxNumberBytes {
		return d, false
	}
	inFraction := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isDigit(c):
			if ok = true; c != '0' || len(d.digits) > 0 {
				d.digits = append(d.digits, c)
				d.point++
			}
			if inFraction {
				d.scale++
			}
		case c == '.' && !inFraction:
			inFraction = true
		case c == 'e' || c == 'E':
			exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 30)
			if err != nil {
				return d, false
			}
			d.scale, i = d.scale-int(exponent), len(text)
		default:
			return d, false
		}
	}
	d.point, d.scale = d.point-d.scale, max(d.scale, 0)
	if d.digits = bytes.TrimRight(d.digits, "0"); len(d.digits) == 0 {
		d.digits, d.point = room, 0
	}
	return d, ok
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (e *encoder) number(f *form, v *record.Value) bool {
	switch v.Kind {
	case record.Int, record.Bool:
		e.integer(f, v.Int)
	case record.Float32, record.Float64:
		e.float(f, value.Float(*v))
	case record.Decimal:
		return e.spelledNumber(f, v.Bytes, false)
	case record.String:
		return e.numberInText(f, v.Bytes)
	default:
		return false
	}
	return true
}

func (e *encoder) integer(f *form, n int64) {
	if f.floatBits > 0 {
		if x := float64(n); x < 1<<63 && int64(x) == n {
			e.float(f, x)
			return
		}
	}
	e.word(tagInteger, uint64(n))
}

func (e *encoder) float(f *form, x float64) {
	switch {
	case math.IsNaN(x):
		e.word(tagFloat, math.Float64bits(math.NaN()))
	case f.floatBits > 0 && x == 0 && !f.signedZero:
		e.word(tagFloat, 0)
	case f.floatBits > 0 || math.IsInf(x, 0):
		e.word(tagFloat, math.Float64bits(x))
	case x == math.Trunc(x) && math.Abs(x) < 1<<63:
		e.word(tagInteger, uint64(int64(x)))
	default:
		// A loose column keeps the decimal 0.99 as the float that prints so.
		e.decimal(e.print(x, -1, 64))
	}
}

func (e *encoder) print(x float64, precision, bits int) decimal {
	e.scratch = strconv.AppendFloat(e.scratch[:0], x, 'e', precision, bits)
	d, _ := parseDecimal(e.scratch, e.scratch[:0])
	return d
}

func (e *encoder) numberInText(f *form, text []byte) bool {
	if f.bits == schema.AnyBits || f.bits > 0 && f.bits == len(text) {
		if n, ok := parseBinary(text); ok {
			e.scratch = strconv.AppendUint(e.scratch[:0], n, 10)
			return e.spelledNumber(f, e.scratch, false)
		}
		if f.bits == schema.AnyBits {
			return false
		}
	}
	if f.truth && len(text) <= len("false") {
		switch string(text) {
		case "t", "T", "true", "True", "TRUE":
			text = oneAndZero[:1]
		case "f", "F", "false", "False", "FALSE":
			text = oneAndZero[1:]
		}
	}
	if f.plain && !isPlain(text) {
		return false
	}
	return e.spelledNumber(f, text, true) || e.notFinite(f, text)
}

var oneAndZero = []byte("10")

func parseBinary(text []byte) (n uint64, ok bool) {
	for _, c := range text {
		if c-'0' > 1 || n>>63 != 0 {
			return 0, false
		}
		n = n<<1 | uint64(c-'0')
	}
	return n, len(text) > 0
}

// isPlain reports that text has no plus sign and no needless zero in front.
func isPlain(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte("-"))
	return len(text) < 2 || text[0] != '+' && (text[0] != '0' || !isDigit(text[1]))
}

func (e *encoder) notFinite(f *form, text []byte) bool {
	if len(text) < len("inf") || len(text) > len("-infinity") || isDigit(text[len(text)-1]) {
		return false
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !math.IsNaN(x) && !math.IsInf(x, 0) {
		return false
	}
	e.float(f, x)
	return true
}

// spelledNumber takes a decimal for a float only if it is that float's shortest
// spelling or its exact value. With spare, any correct rounding of the float will do.
func (e *encoder) spelledNumber(f *form, text []byte, spare bool) bool {
	d, ok := parseDecimal(text, e.digits[:0])
	if e.digits = d.digits; !ok {
		return false
	}
	if f.floatBits > 0 {
		precision := allFloatDigits
		if spare {
			precision = min(len(d.digits)-1, precision)
		}
		x, err := strconv.ParseFloat(string(text), f.floatBits)
		if err == nil && (d.sameSize(e.print(x, -1, f.floatBits)) || d.sameSize(e.print(x, precision, 64))) {
			e.float(f, x)
			return true
		}
	}
	if f.scaled && d.scale > 0 {
		e.word(tagScale, uint64(d.scale))
	}
	e.decimal(d)
	return true
}

func (d decimal) sameSize(other decimal) bool {
	return d.point == other.point && bytes.Equal(d.digits, other.digits)
}

func (e *encoder) decimal(d decimal) {
	const integerDigits = 19
	var sign uint64
	if d.negative {
		sign = 1
	}
	if len(d.digits) <= d.point && d.point <= integerDigits {
		var n uint64
		for i := range d.point {
			if n *= 10; i < len(d.digits) {
				n += uint64(d.digits[i] - '0')
			}
		}
		if n <= math.MaxInt64+sign {
			if d.negative {
				n = -n
			}
			e.word(tagInteger, n)
			return
		}
	}
	e.word(tagDecimal, uint64(d.point)<<1|sign)
	e.bytes(tagDecimal, d.digits)
}
