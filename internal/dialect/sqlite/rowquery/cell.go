package rowquery

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// A cell starts with a byte that has the value's kind and, above it, its field's.
// That tells the `infinity` of a date from the same word in a text column.

// pack appends a cell to buffer, and gives it as SQLite's text.
func pack(buffer []byte, v record.Value, field record.Kind) (record.Value, []byte) {
	if v.Kind == record.Null {
		return record.Value{}, buffer
	}
	start := len(buffer)
	if buffer = append(buffer, byte(field<<4|v.Kind)); value.HasBytes(v.Kind) {
		buffer = append(buffer, v.Bytes...)
	} else {
		buffer = binary.AppendVarint(buffer, v.Int)
	}
	return record.Value{Kind: record.String, Bytes: buffer[start:]}, buffer
}

func unpack(cell record.Value) record.Value {
	if cell.Kind == record.Null {
		return cell
	}
	v, _ := openCell(cell.Bytes)
	return v
}

// openCell also gives the kind that the value is to be compared as.
func openCell(cell []byte) (v record.Value, as record.Kind) {
	if v.Kind = record.Kind(cell[0] & 15); value.HasBytes(v.Kind) {
		v.Bytes = cell[1:len(cell):len(cell)]
	} else {
		v.Int, _ = binary.Varint(cell[1:])
	}
	if field := record.Kind(cell[0] >> 4); v.Kind == record.String && field > record.Unchanged {
		return v, field
	}
	return v, v.Kind
}

// family is a set of kinds that compare with each other. In a mixed column they sort in this order.
type family uint8

const (
	numbers family = iota
	moments
	clocks
	texts
	binaries
	uuids
	unknown
)

var families = [...]family{
	record.Null: unknown, record.Unchanged: unknown, record.Bool: numbers, record.Int: numbers, record.Float32: numbers,
	record.Float64: numbers, record.Decimal: numbers, record.String: texts, record.Bytes: binaries, record.Date: moments,
	record.Time: clocks, record.Timestamp: moments, record.Instant: moments, record.UUID: uuids,
}

func notA(v record.Value, what any) error {
	return fmt.Errorf("the %s %.60q is not a valid %s", v.Kind, value.AppendText(nil, v), what)
}

type comparer struct{ left, right number }

func (c *comparer) compare(cellA, cellB []byte) (int, error) {
	a, asA := openCell(cellA)
	b, asB := openCell(cellB)
	switch f := families[asA]; {
	case f == unknown || families[asB] == unknown:
		return 0, fmt.Errorf("a change record does not carry a column that the query compares")
	case a.Kind == b.Kind && !value.HasBytes(a.Kind) && !value.IsFloat(a.Kind):
		return cmp.Compare(a.Int, b.Int), nil
	case f != families[asB]:
		return cmp.Compare(f, families[asB]), nil
	case f == numbers:
		return c.compareNumbers(a, b)
	case f == moments || f == clocks:
		first, err := instantOf(a, asA)
		second, errB := instantOf(b, asB)
		return cmp.Or(cmp.Compare(first.days, second.days), cmp.Compare(first.nanos, second.nanos)), cmp.Or(err, errB)
	}
	return bytes.Compare(a.Bytes, b.Bytes), nil
}

// compareNumbers puts NaN last, and equal to itself. An exact number meets a float as the nearest float of that size.
func (c *comparer) compareNumbers(a, b record.Value) (int, error) {
	if !value.IsFloat(a.Kind) && !value.IsFloat(b.Kind) {
		var roomA, roomB [20]byte
		x, plainA := value.ParseNumber(digitsOf(roomA[:0], a))
		y, plainB := value.ParseNumber(digitsOf(roomB[:0], b))
		if plainA && plainB {
			return compareDigits(&x, &y), nil
		}
		if c.left.set(a) == nil && c.right.set(b) == nil {
			c.left.add(&c.right, true)
			return c.left.units.Sign(), nil
		}
	}
	bits := 64
	if (a.Kind == record.Float32 || b.Kind == record.Float32) && a.Kind != record.Float64 && b.Kind != record.Float64 {
		bits = 32
	}
	x, err := floatOf(a, bits)
	y, errB := floatOf(b, bits)
	return -cmp.Compare(-x, -y), cmp.Or(err, errB)
}

func compareDigits(x, y *value.Number) int {
	headX, tailX, pointX := x.Significant()
	headY, tailY, pointY := y.Significant()
	sizeX, sizeY := len(headX)+len(tailX), len(headY)+len(tailY)
	sign := func(negative bool, size int) int {
		if negative {
			return -min(size, 1)
		}
		return min(size, 1)
	}
	digit := func(head, tail []byte, at int) byte {
		if at < len(head) {
			return head[at]
		}
		return tail[at-len(head)]
	}
	signX, signY := sign(x.Negative, sizeX), sign(y.Negative, sizeY)
	if signX != signY {
		return cmp.Compare(signX, signY)
	}
	order := cmp.Compare(pointX, pointY)
	for at := 0; order == 0 && at < min(sizeX, sizeY); at++ {
		order = cmp.Compare(digit(headX, tailX, at), digit(headY, tailY, at))
	}
	return signX * cmp.Or(order, cmp.Compare(sizeX, sizeY))
}

// instant is a place in time, or for a Time a length of it.
type instant struct{ days, nanos int64 }

// finite is false of the infinities and of MySQL's zero date.
func (i instant) finite() bool { return math.MinInt64+1 < i.days && i.days < math.MaxInt64 }

// instantOf takes a clock with no zone for UTC.
func instantOf(v record.Value, as record.Kind) (instant, error) {
	m, ok := value.Moment{Micros: v.Int}, families[v.Kind] == families[as]
	switch {
	case v.Kind == record.Date && ok:
		return instant{days: v.Int}, nil
	case v.Kind != record.String:
	case as == record.Time:
		m, ok = longClock(v.Bytes)
	case string(v.Bytes) == "infinity":
		return instant{days: math.MaxInt64}, nil
	case string(v.Bytes) == "-infinity":
		return instant{days: math.MinInt64}, nil
	case bytes.HasPrefix(v.Bytes, []byte("0000-00-00")):
		return instant{days: math.MinInt64 + 1}, nil
	default:
		if day, ok := value.Parse(record.Date, v.Bytes); ok {
			return instant{days: day.Int}, nil
		}
		m, ok = value.MomentOf(record.Instant, v)
	}
	if !ok {
		return instant{}, notA(v, as)
	}
	days, clock := value.SplitDay(m.Micros)
	return instant{days, clock*1000 + int64(m.Nanos)}, nil
}

// longClock reads a time that may be negative or pass a day, as MySQL's -838:59:59.
func longClock(text []byte) (value.Moment, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	first, rest, _ := bytes.Cut(text, []byte(":"))
	hours, isNumber := value.Parse(record.Int, first)
	m, ok := value.MomentOf(record.Time, record.Value{Kind: record.String, Bytes: append([]byte("00:"), rest...)})
	if m.Micros += hours.Int * 3600 * value.Second; negative {
		m.Micros, m.Nanos = -m.Micros-1, 1000-m.Nanos
		m.Micros, m.Nanos = m.Micros+int64(m.Nanos/1000), m.Nanos%1000
	}
	return m, ok && isNumber && 0 <= hours.Int && hours.Int < 1e6
}
