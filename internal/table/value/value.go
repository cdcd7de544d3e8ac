// Package value spells values as text and reads them back, exactly. It runs
// once per cell, so it does not allocate for the spellings that servers use.
package value

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/levada-flow/levada/flow/record"
)

// MaxBytes is the largest single value that Levada moves.
const MaxBytes = 256 << 20

// HasBytes says whether values of a kind are held in Bytes, and not in Int.
func HasBytes(kind record.Kind) bool {
	return kind == record.String || kind == record.Bytes || kind == record.Decimal || kind == record.UUID
}

func IsFloat(kind record.Kind) bool { return kind == record.Float32 || kind == record.Float64 }

// Text makes a String that shares the memory of s, so its bytes must not be
// changed. They are never nil, which drivers would take for NULL.
func Text(s string) record.Value {
	if s == "" {
		return record.Value{Kind: record.String, Bytes: []byte{}}
	}
	return record.Value{Kind: record.String, Bytes: unsafe.Slice(unsafe.StringData(s), len(s))}
}

// Int makes an Int.
func Int(n int64) record.Value { return record.Value{Kind: record.Int, Int: n} }

// Bool makes a Bool.
func Bool(b bool) record.Value {
	if b {
		return record.Value{Kind: record.Bool, Int: 1}
	}
	return record.Value{Kind: record.Bool}
}

// Float32 makes a Float32.
func Float32(f float32) record.Value {
	return record.Value{Kind: record.Float32, Int: int64(math.Float32bits(f))}
}

// Float64 makes a Float64.
func Float64(f float64) record.Value {
	return record.Value{Kind: record.Float64, Int: int64(math.Float64bits(f))}
}

// Float returns the number in a Float32 or a Float64.
func Float(v record.Value) float64 {
	if v.Kind == record.Float32 {
		return float64(math.Float32frombits(uint32(v.Int)))
	}
	return math.Float64frombits(uint64(v.Int))
}

// AppendText appends the spelling of v that Parse reads back: true, 1.5e+300,
// NaN, -Infinity, 2020-01-02 03:04:05.6, and that with +00:00 for an Instant.
// Bytes are appended as they are; Null and Unchanged append nothing.
func AppendText(dst []byte, v record.Value) []byte {
	switch v.Kind {
	case record.Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case record.Int:
		return strconv.AppendInt(dst, v.Int, 10)
	case record.Float32:
		return appendFloat(dst, Float(v), 32)
	case record.Float64:
		return appendFloat(dst, Float(v), 64)
	case record.Decimal, record.String, record.Bytes, record.UUID:
		return append(dst, v.Bytes...)
	case record.Date:
		return appendDate(dst, v.Int)
	case record.Time:
		return appendTime(dst, v.Int)
	case record.Timestamp:
		return AppendTimestamp(dst, v.Int)
	case record.Instant:
		return append(AppendTimestamp(dst, v.Int), "+00:00"...)
	}
	return dst
}

// Parse reads text as a value of a kind, and reports false unless the kind
// holds it exactly. The value may share the memory of text.
//
// An Instant needs a zone and a Timestamp must have none. A Decimal takes no
// exponent. A float takes any text that is a correct rounding of it: 0.1, but
// not 9007199254740993.
func Parse(kind record.Kind, text []byte) (record.Value, bool) {
	v, ok := record.Value{Kind: kind}, false
	switch kind {
	case record.Bool:
		v.Int, ok = parseBool(text)
	case record.Int:
		v.Int, ok = parseInt(text)
	case record.Float32:
		var f float64
		f, ok = parseFloat(text, 32)
		v = Float32(float32(f))
	case record.Float64:
		var f float64
		f, ok = parseFloat(text, 64)
		v = Float64(f)
	case record.Decimal:
		v.Bytes, ok = parseDecimal(text)
	case record.String, record.Bytes:
		v.Bytes, ok = text, true
	case record.Date:
		var rest []byte
		v.Int, rest, ok = cutDate(text)
		ok = ok && len(rest) == 0
	case record.Time:
		var rest []byte
		v.Int, rest, ok = cutTime(text)
		ok = ok && len(rest) == 0
	case record.Timestamp, record.Instant:
		v.Int, ok = parseTimestamp(text, kind == record.Instant)
	case record.UUID:
		v.Bytes, ok = parseUUID(text)
	}
	if !ok {
		return record.Value{}, false
	}
	return v, true
}

func parseBool(text []byte) (int64, bool) {
	switch string(text) {
	case "1", "t", "T", "true", "TRUE", "True":
		return 1, true
	case "0", "f", "F", "false", "FALSE", "False":
		return 0, true
	}
	return 0, false
}
