package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// julianEpoch is the Julian day of 1970-01-01.
const julianEpoch = 2_440_588

// decode gives a value that is valid until the next call.
func (l *leaf) decode(raw []byte) (record.Value, error) {
	v := record.Value{Kind: l.field.Kind}
	switch v.Kind {
	case record.Bool:
		v.Int = int64(raw[0] & 1)
	case record.Int:
		v.Int = l.integer(raw)
	case record.Float32, record.Float64:
		if v.Int = int64(littleEndian(raw)); len(raw) == 2 {
			v.Int = widenFloat16(uint32(v.Int))
		}
	case record.Decimal:
		return l.decimal(raw)
	case record.UUID:
		l.buffer = value.AppendUUID(l.buffer[:0], raw)
		v.Bytes = l.buffer
	case record.String, record.Bytes:
		if v.Bytes = raw; l.interval {
			months, days, millis := littleEndian(raw[:4]), littleEndian(raw[4:8]), littleEndian(raw[8:])
			l.buffer = fmt.Appendf(l.buffer[:0], "P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000)
			v.Bytes = l.buffer
		} else if len(raw) == 0 {
			v.Bytes = []byte{} // drivers take nil for NULL
		} else if len(raw) > value.MaxBytes {
			return v, malformed("a value passes the limit of %d MiB", value.MaxBytes>>20)
		} else if v.Kind == record.String && !utf8.Valid(raw) {
			return v, malformed("the text %.40q is not UTF-8", raw)
		}
	default:
		return l.moment(raw)
	}
	return v, nil
}

// littleEndian reads up to the first eight bytes.
func littleEndian(raw []byte) (n uint64) {
	if len(raw) >= 8 {
		return binary.LittleEndian.Uint64(raw)
	}
	for i, b := range raw {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (l *leaf) integer(raw []byte) int64 {
	if len(raw) == 4 && !l.unsigned {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(littleEndian(raw))
}

func widenFloat16(half uint32) int64 {
	sign, exponent, fraction := half>>15<<31, half>>10&31, half&1023
	switch exponent {
	case 0:
		return int64(sign | math.Float32bits(float32(fraction)/(1<<24)))
	case 31:
		return int64(sign | 255<<23 | fraction<<13)
	}
	return int64(sign | (exponent+112)<<23 | fraction<<13)
}

func (l *leaf) decimal(raw []byte) (record.Value, error) {
	if l.unsigned {
		l.buffer = strconv.AppendUint(l.buffer[:0], littleEndian(raw), 10)
		return record.Value{Kind: record.Decimal, Bytes: l.buffer}, nil
	}
	ok := len(raw) <= maxDecimalDigits
	if l.physical < format.ByteArray {
		l.digits = binary.BigEndian.AppendUint64(l.digits[:0], uint64(l.integer(raw)))
	} else if ok {
		l.digits = append(l.digits[:0], raw...)
	}
	if ok {
		l.buffer, ok = appendDecimal(l.buffer[:0], l.digits, l.field.Precision, l.field.Scale)
	}
	if !ok {
		return record.Value{}, malformed("a decimal has more than its %d digits", l.field.Precision)
	}
	return record.Value{Kind: record.Decimal, Bytes: l.buffer}, nil
}

func (l *leaf) moment(raw []byte) (v record.Value, err error) {
	m, n, ok := value.Moment{Kind: l.field.Kind}, l.integer(raw), true
	switch extreme := int64(1)<<(8*min(len(raw), 8)-1) - 1; {
	case l.infinities && n == extreme:
		return value.Text("infinity"), nil
	case l.infinities && n == -extreme:
		return value.Text("-infinity"), nil
	case m.Kind == record.Date:
		return record.Value{Kind: record.Date, Int: n}, nil
	case l.physical == format.Int96:
		m.Micros, ok = value.JoinDay(l.integer(raw[8:])-julianEpoch, n/1000)
		m.Nanos = int(n % 1000)
	case l.nanosPerUnit == 1:
		m.Micros, m.Nanos = n/1000, int(n%1000)
	default:
		micros := l.nanosPerUnit / 1000
		m.Micros = n * micros
		ok = m.Micros/micros == n
	}
	if m.Nanos < 0 {
		m.Micros, m.Nanos = m.Micros-1, m.Nanos+1000
	}
	if m.Kind == record.Time && m.Micros == value.Day && m.Nanos == 0 {
		return value.Text("24:00:00"), nil
	}
	if !ok || m.Kind == record.Time && (m.Micros < 0 || m.Micros >= value.Day) {
		return v, malformed("a %s is out of range", m.Kind)
	}
	v, l.buffer = m.Value(l.buffer[:0])
	return v, nil
}

// restore undoes what our writer did to a value to store it.
func (l *leaf) restore(as *layout, v record.Value) record.Value {
	kind := as.field.Kind
	if kind == as.stored || kind <= record.Unchanged {
		return v
	}
	if kind == record.Bytes {
		digits, ok := bytes.CutPrefix(v.Bytes, []byte(hexPrefix))
		var err error
		if l.digits, err = hex.AppendDecode(reuse(l.digits), digits); ok && err == nil {
			if len(l.digits) == 0 {
				return record.Value{Kind: kind, Bytes: []byte{}}
			}
			return record.Value{Kind: kind, Bytes: l.digits}
		}
		return v
	}
	// Text that the value would not spell so, such as 007, was text.
	if parsed, ok := value.Parse(kind, v.Bytes); ok {
		if l.digits = value.AppendText(reuse(l.digits), parsed); bytes.Equal(l.digits, v.Bytes) {
			return parsed
		}
	}
	return v
}
