package postgres

import (
	"bytes"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	// PostgreSQL counts from 2000-01-01, and Levada from 1970-01-01.
	epochDays   = 10_957
	epochMicros = epochDays * value.Day

	// The range of dates, 4714-11-24 BC to 5874897-12-31, in Levada's count.
	firstDay, lastDay = -2_440_588, 2_145_042_905
	firstMicro        = firstDay * value.Day

	// The last thirty years of PostgreSQL's timestamps overflow Levada's count.
	// In its own they are those after lastSharedMicro and before endMicro.
	lastSharedMicro = math.MaxInt64 - epochMicros
	endMicro        = 9_223_371_331_200_000_000

	// The calendar repeats after this many years and microseconds.
	cycleYears  = 400
	cycleMicros = 146_097 * value.Day
)

var (
	infinity      = value.Text("infinity")
	minusInfinity = value.Text("-infinity")
	endOfDay      = value.Text("24:00:00")
)

// appendText appends a value as the server spells it. Bytes are not its job.
func appendText(dst []byte, v record.Value) []byte {
	days := v.Int
	switch v.Kind {
	case record.Timestamp, record.Instant:
		days, _ = value.SplitDay(v.Int)
	case record.Date:
	default:
		return value.AppendText(dst, v)
	}
	start := len(dst)
	dst = value.AppendText(dst, v)
	year, _, _ := value.Civil(days)
	if year > 0 {
		return dst
	}
	// The server has no year 0 and no negative years.
	rest := string(dst[start+1+bytes.IndexByte(dst[start+1:], '-'):])
	digits := strconv.Itoa(1 - year)
	dst = append(dst[:start], "0000"[min(len(digits), 4):]...)
	return append(append(append(dst, digits...), rest...), " BC"...)
}

// unusualTimestamp spells a timestamp that Levada's count cannot hold.
func unusualTimestamp(kind record.Kind, micros int64) record.Value {
	switch micros {
	case math.MaxInt64:
		return infinity
	case math.MinInt64:
		return minusInfinity
	}
	earlier := value.AppendText(nil, record.Value{Kind: kind, Int: micros - cycleMicros + epochMicros})
	return record.Value{Kind: record.String, Bytes: addYears(earlier, cycleYears)}
}

// parseFarTimestamp is the inverse of unusualTimestamp for finite values.
func parseFarTimestamp(kind record.Kind, text []byte) (micros int64, ok bool) {
	earlier, ok := value.Parse(kind, addYears(text, -cycleYears))
	const shift = cycleMicros - epochMicros
	if !ok || earlier.Int <= lastSharedMicro-shift || earlier.Int >= endMicro-shift {
		return 0, false
	}
	return earlier.Int + shift, true
}

// addYears returns nil if text does not start with a year.
func addYears(text []byte, years int64) []byte {
	digits, _, _ := bytes.Cut(text, []byte("-"))
	year, err := strconv.ParseInt(string(digits), 10, 32)
	if err != nil {
		return nil
	}
	return append(strconv.AppendInt(nil, year+years, 10), text[len(digits):]...)
}

// appendSpecial appends the size and binary form of a value that the codec's
// kind cannot hold, or reports that the type has no such value.
func appendSpecial(dst []byte, c codec, modifier int32, text []byte) ([]byte, bool) {
	positive, negative := bytes.EqualFold(text, infinity.Bytes), bytes.EqualFold(text, minusInfinity.Bytes)
	switch c {
	case numeric:
		switch {
		case bytes.EqualFold(text, notANumber.Bytes):
			return appendNumericHeader(dst, 0, 0, signNaN, 0), true
		case positive && modifier < 0:
			return appendNumericHeader(dst, 0, 0, signInfinity, 0), true
		case negative && modifier < 0:
			return appendNumericHeader(dst, 0, 0, signMinusInfinity, 0), true
		}
	case money:
		if units, ok := moneyUnits(text, int(modifier)); ok {
			return append64(dst, units), true
		}
	case date:
		switch {
		case positive:
			return append32(dst, math.MaxInt32), true
		case negative:
			return append32(dst, math.MinInt32), true
		}
	case clock:
		whole, fraction, _ := bytes.Cut(text, []byte("."))
		if bytes.Equal(whole, endOfDay.Bytes) && len(bytes.Trim(fraction, "0")) == 0 {
			return append64(dst, value.Day), true
		}
	case timestamp, instant:
		switch {
		case positive:
			return append64(dst, math.MaxInt64), true
		case negative:
			return append64(dst, math.MinInt64), true
		}
		tick := int64(math.Pow10(microDigits - secondDigits(modifier)))
		if micros, ok := parseFarTimestamp(codecs[c].kind, text); ok && micros%tick == 0 {
			return append64(dst, micros), true
		}
	}
	return dst, false
}
