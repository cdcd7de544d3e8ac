package oracle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// A NUMBER is twenty digits of base 100, from 1e-130 to below 1e126.
const (
	numberDigits = 40
	leastPoint   = -129
	mostPoint    = 126
)

var (
	errNotNumber    = errors.New("it is not a finite number")
	errNumberRange  = errors.New("a NUMBER's magnitude is from 1e-130 to below 1e126")
	errNegativeZero = errors.New("the server would make 0 of a negative zero")
	errNotJSON      = errors.New("it is not JSON")
)

// spellNumber returns text for TO_NUMBER, unless the server would round it.
func (s shape) spellNumber(text []byte) (string, error) {
	n, ok := value.ParseNumber(text)
	if !ok {
		return "", errNotNumber
	}
	head, tail, point := n.Significant()
	digits, most := len(head)+len(tail), numberDigits-point&1
	if s.name == typeFloat {
		most = int(math.Ceil(float64(s.size) * 0.30103))
	}
	switch {
	case digits == 0:
		return "0", nil
	case point < leastPoint || point > mostPoint:
		return "", errNumberRange
	case digits > most:
		return "", fmt.Errorf("it has %d significant digits, and %s would round it to %d", digits, s, most)
	case s.name == typeNumber && s.size > 0 && (point > s.size-s.scale || digits-point > s.scale):
		return "", fmt.Errorf("%s does not hold it exactly", s)
	case len(text) <= numberDigits && n.Exponent == 0:
		return string(text), nil
	}
	sign := ""
	if n.Negative {
		sign = "-"
	}
	all := string(head) + string(tail)
	return fmt.Sprintf("%s%s.%sE%d", sign, all[:1], all[1:]+"0"[:max(2-digits, 0)], point-1), nil
}

// spellFloat returns text for TO_BINARY_FLOAT or TO_BINARY_DOUBLE. The driver would bind a NUMBER.
func (s shape) spellFloat(v record.Value) (string, error) {
	digits := 16
	if s.name == typeFloat32 {
		digits = 8
	}
	switch x := value.Float(v); {
	case v.Kind != s.kind():
		return "", errNotNumber
	case math.IsNaN(x):
		return "NAN", nil
	case math.IsInf(x, 1):
		return "INF", nil
	case math.IsInf(x, -1):
		return "-INF", nil
	case x == 0 && math.Signbit(x):
		return "", errNegativeZero
	default:
		return strconv.FormatFloat(x, 'E', digits, 64), nil
	}
}

// readNumber reads the driver's text or that of TO_CHAR. A respelling is appended to buffer, which is returned.
func readNumber(text string, buffer []byte) (_ record.Value, _ []byte, ok bool) {
	switch text {
	case "~", "Infinity":
		return value.Text("Infinity"), buffer, true
	case "-~", "-Infinity":
		return value.Text("-Infinity"), buffer, true
	}
	v := value.Text(text)
	n, ok := value.ParseNumber(v.Bytes)
	if v.Kind = record.Decimal; !ok || len(n.Whole) > 0 && bytes.IndexByte(v.Bytes, 'E') < 0 {
		return v, buffer, ok
	}
	head, tail, point := n.Significant()
	start, digits := len(buffer), len(head)+len(tail)
	if n.Negative {
		buffer = append(buffer, '-')
	}
	for i := min(point-1, 0); i < max(point, digits); i++ {
		if i == point {
			buffer = append(buffer, '.')
		}
		switch {
		case i < 0 || i >= digits:
			buffer = append(buffer, '0')
		case i < len(head):
			buffer = append(buffer, head[i])
		default:
			buffer = append(buffer, tail[i-len(head)])
		}
	}
	v.Bytes = buffer[start:len(buffer):len(buffer)]
	return v, buffer, true
}

// checkJSON refuses what the type JSON would guess at or round. Its parser takes more than the standard.
func checkJSON(text []byte) error {
	if !json.Valid(text) {
		return errNotJSON
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errNotJSON
		}
		if number, ok := token.(json.Number); ok {
			if _, err := (shape{name: typeNumber}).spellNumber([]byte(number)); err != nil {
				return fmt.Errorf("its number %.50s: %w", number, err)
			}
		}
	}
}
