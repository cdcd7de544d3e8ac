package value

import (
	"bytes"
	"regexp"

	"github.com/levada-flow/levada/flow/record"
)

// Moment is a Time, a Timestamp or an Instant with what those kinds leave out:
// nanoseconds, and the zone that was stored with it. With either it travels as a
// String, whose zone is in brackets as in RFC 9557, so that nothing reads it as
// a bare instant:
//
//	23:59:59.9999999
//	2021-04-05 06:07:08.1234561+00:00
//	2021-04-05 06:07:08+05:45[+05:45]
//	2021-04-05 06:07:08+01:00[Europe/Lisbon]
type Moment struct {
	Kind record.Kind
	// Micros is the Value.Int of its kind, and Nanos, from 0 to 999, the rest.
	Micros int64
	Nanos  int
	// Offset is an Instant's, in seconds east of UTC. Region is its named zone, if it has one.
	Offset int
	Region string
}

// Value returns the one spelling of the moment. A String is appended to
// buffer, which is returned.
func (m Moment) Value(buffer []byte) (record.Value, []byte) {
	if m.Nanos == 0 && !m.Zoned() {
		return record.Value{Kind: m.Kind, Int: m.Micros}, buffer
	}
	start := len(buffer)
	buffer = m.AppendClock(buffer)
	if m.Kind == record.Instant {
		buffer = AppendOffset(buffer, m.Offset)
	}
	switch {
	case m.Region != "":
		buffer = append(append(append(buffer, '['), m.Region...), ']')
	case m.Offset != 0:
		buffer = append(AppendOffset(append(buffer, '['), m.Offset), ']')
	}
	return record.Value{Kind: record.String, Bytes: buffer[start:len(buffer):len(buffer)]}, buffer
}

// Zoned reports that it has a zone other than plain UTC.
func (m Moment) Zoned() bool { return m.Offset != 0 || m.Region != "" }

// AppendClock appends what a clock in its zone shows, with no zone and no trailing zero.
func (m Moment) AppendClock(dst []byte) []byte {
	local := m.Micros + int64(m.Offset)*Second
	_, micros := floorDivide(local, Second)
	if m.Kind == record.Time {
		dst = appendTime(dst, local-micros)
	} else {
		dst = AppendTimestamp(dst, local-micros)
	}
	nanos := uint32(micros)*1000 + uint32(m.Nanos)
	if nanos != 0 {
		dst = append(dst, '.')
	}
	for unit := uint32(100_000_000); nanos != 0; unit /= 10 {
		dst, nanos = append(dst, digit(nanos/unit)), nanos%unit
	}
	return dst
}

// AppendOffset appends +05:45, with seconds only if there are any.
func AppendOffset(dst []byte, seconds int) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	h, m, s := uint32(seconds/3600), uint32(seconds/60%60), uint32(seconds%60)
	if dst = append(dst, sign, digit(h/10), digit(h), ':', digit(m/10), digit(m)); s != 0 {
		dst = append(dst, ':', digit(s/10), digit(s))
	}
	return dst
}

// Digits counts the fractional digits of its seconds, without trailing zeros.
func (m Moment) Digits() int {
	_, micros := floorDivide(m.Micros, Second)
	digits := 9
	for nanos := micros*1000 + int64(m.Nanos); digits > 0 && nanos%10 == 0; nanos /= 10 {
		digits--
	}
	return digits
}

var regionName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_+/-]{0,63}$`)

// MomentOf reads a value for a column of a kind: a value of that kind, or its
// text with up to nine fractional digits. As in schema.Fitter, a clock with no
// zone is UTC, and an offset that is not repeated in brackets only places the instant.
func MomentOf(kind record.Kind, v record.Value) (Moment, bool) {
	m := Moment{Kind: kind, Micros: v.Int}
	if v.Kind != record.String {
		return m, v.Kind == kind
	}
	text, zone, bracketed := bytes.Cut(v.Bytes, []byte("["))
	var room [64]byte
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		if digits, rest := cutDigits(text[point+1:]); len(digits) > 6 {
			if len(trimLeadingZeros(digits[min(9, len(digits)):])) > 0 {
				return m, false
			}
			for i := 6; i < 9; i++ {
				if m.Nanos *= 10; i < len(digits) {
					m.Nanos += int(digits[i] - '0')
				}
			}
			text = append(append(room[:0], text[:point+7]...), rest...)
		}
	}
	if kind == record.Time {
		micros, rest, ok := cutTime(text)
		m.Micros = micros
		return m, ok && len(rest) == 0 && !bracketed
	}
	var ok bool
	if m.Micros, ok = parseTimestamp(text, true); !ok {
		m.Micros, ok = parseTimestamp(text, false)
		return m, ok && !bracketed
	}
	if !bracketed {
		return m, true
	}
	sign := bytes.LastIndexAny(text, "+-")
	offset, ok := parseOffset(text[max(sign, 0):])
	zone, closed := bytes.CutSuffix(zone, []byte("]"))
	if m.Offset = int(offset / Second); !ok || !closed || bytes.Equal(zone, text[sign:]) {
		return m, ok && closed
	}
	m.Region = string(zone)
	return m, regionName.Match(zone)
}
