package postgres

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// The NaNs that the server makes of text. Go's own has another payload.
const nan32, nan64 = 0x7fc00000, 0x7ff8000000000000

// fromText reads a value as the server spells it under our settings, and gives what rows.decode gives
// for its binary form. It may overwrite text, and add to scratch. The value is Null if text is malformed.
func (t *typeInfo) fromText(scratch, text []byte) ([]byte, record.Value) {
	v, ok := record.Value{Kind: codecs[t.codec].kind}, true
	switch t.codec {
	case opaque, verbatim, jsonb, uuid:
		v.Bytes = text
	case padded:
		size := len(text)
		for size > 0 && text[size-1] == ' ' {
			size--
		}
		v.Bytes = text[:size:size]
	case bytea:
		digits, marked := bytes.CutPrefix(text, []byte(`\x`))
		size, err := hex.Decode(text, digits)
		v.Bytes, ok = text[:size:size], marked && err == nil
	case boolean, int2, int4, int8:
		v, ok = value.Parse(v.Kind, text)
	case float4:
		f, err := strconv.ParseFloat(string(text), 32)
		if v, ok = value.Float32(float32(f)), err == nil; math.IsNaN(f) {
			v.Int = nan32
		}
	case float8:
		f, err := strconv.ParseFloat(string(text), 64)
		if v, ok = value.Float64(f), err == nil; math.IsNaN(f) {
			v.Int = nan64
		}
	case numeric:
		if v.Bytes, ok = text, len(text) > 0; ok && text[len(text)-1] > '9' {
			v.Kind = record.String // NaN or an infinity
		}
	case money:
		start := len(scratch)
		scratch = appendAmount(scratch, unitsOf(text), int(t.modifier))
		v.Bytes = scratch[start:len(scratch):len(scratch)]
	case clock:
		if bytes.Equal(text, endOfDay.Bytes) {
			return scratch, endOfDay
		}
		v, ok = value.Parse(record.Time, text)
	case date, timestamp, instant:
		v, ok = momentOf(v.Kind, text)
	}
	if !ok {
		return scratch, record.Value{}
	}
	return scratch, v
}

// unitsOf reads money as the C locale spells it.
func unitsOf(text []byte) (units int64) {
	for _, b := range text {
		if b-'0' <= 9 {
			units = units*10 + int64(b-'0')
		}
	}
	if len(text) > 0 && text[0] == '-' {
		return -units
	}
	return units
}

// momentOf reads a date or a timestamp in the ISO style and in UTC.
func momentOf(kind record.Kind, text []byte) (record.Value, bool) {
	switch string(text) {
	case "infinity":
		return infinity, true
	case "-infinity":
		return minusInfinity, true
	}
	text, ancient := bytes.CutSuffix(text, []byte(" BC"))
	day, rest, _ := bytes.Cut(text, []byte(" "))
	var parts [3]int
	part := 0
	for _, b := range day {
		switch {
		case b-'0' <= 9:
			parts[part] = parts[part]*10 + int(b-'0')
		case b == '-' && part < 2:
			part++
		default:
			return record.Value{}, false
		}
	}
	if ancient {
		parts[0] = 1 - parts[0]
	}
	if !value.IsDate(parts[0], parts[1], parts[2]) {
		return record.Value{}, false
	}
	days := value.Days(parts[0], parts[1], parts[2])
	if kind == record.Date {
		return record.Value{Kind: kind, Int: days}, true
	}
	rest, zoned := bytes.CutSuffix(rest, []byte("+00"))
	clock, ok := value.Parse(record.Time, rest)
	ok = ok && zoned == (kind == record.Instant)
	micros := (days-epochDays)*value.Day + clock.Int
	if micros > lastSharedMicro {
		return unusualTimestamp(kind, micros), ok
	}
	return record.Value{Kind: kind, Int: micros + epochMicros}, ok
}
