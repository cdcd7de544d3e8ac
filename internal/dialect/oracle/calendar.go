package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Oracle's calendar is Julian up to 1582-10-04 and has no year 0, and ours is
// Gregorian throughout. A date keeps its year, month and day, so:
//
//  1. Oracle's year -1 is our year 0, which is 1 BC.
//  2. A February 29 that only Oracle has travels as a String.
//  3. The ten days that Oracle skips are refused. It would move them to the 15th.
const (
	dateFormat  = "'SYYYY-MM-DD HH24:MI:SS'"
	clockFormat = "'SYYYY-MM-DD HH24:MI:SS.FF9'"
)

var (
	firstMicro = value.Days(-4711, 1, 1) * value.Day
	lastMicro  = value.Days(10000, 1, 1)*value.Day - 1
)

func (s shape) describeClock(t *schema.Type) {
	t.Min, t.Max, t.Scale = firstMicro, lastMicro, s.scale
	if s.name == typeZoned {
		t.Zones = schema.Regions
	}
	moments := schema.Moments(*t)
	t.Special = func(text []byte) bool {
		c, julian := parseJulianDay(text)
		return moments(text) || julian && s.kind() == record.Timestamp && holdsNanos(s.scale, c.nanos)
	}
}

func holdsNanos(scale, nanos int) bool { return nanos%int(math.Pow10(maxClockDigits-scale)) == 0 }

// civil is what a calendar and a clock show, with our numbers for years.
type civil struct{ year, month, day, seconds, nanos int }

// cutNumber reads up to most digits.
func cutNumber(text string, most int) (n int, rest string) {
	i := 0
	for ; i < min(most, len(text)) && '0' <= text[i] && text[i] <= '9'; i++ {
		n = n*10 + int(text[i]-'0')
	}
	return n, text[i:]
}

// cutClock reads what follows the hours in 12:34:56.789.
func cutClock(text string) (seconds, nanos int, rest string, ok bool) {
	if len(text) < len(":00:00") || text[0] != ':' || text[3] != ':' {
		return 0, 0, text, false
	}
	minutes, afterMinutes := cutNumber(text[1:], 2)
	seconds, rest = cutNumber(text[4:], 2)
	ok = len(afterMinutes) == len(text)-3 && len(rest) == len(text)-6 && minutes < 60 && seconds < 60
	if fraction, found := strings.CutPrefix(rest, "."); found {
		nanos, rest = cutNumber(fraction, maxClockDigits)
		for range maxClockDigits - (len(fraction) - len(rest)) {
			nanos *= 10
		}
	}
	return minutes*60 + seconds, nanos, rest, ok
}

// cutCivil reads dateFormat or clockFormat, and leaves the year as it is written.
func cutCivil(text string) (c civil, rest string, ok bool) {
	text, negative := strings.CutPrefix(strings.TrimPrefix(text, " "), "-")
	if c.year, text = cutNumber(text, 4); negative {
		c.year = -c.year
	}
	if len(text) < len("-01-01 00") || text[0] != '-' || text[3] != '-' || text[6] != ' ' {
		return c, text, false
	}
	c.month, _ = cutNumber(text[1:], 2)
	c.day, _ = cutNumber(text[4:], 2)
	hours, text := cutNumber(text[7:], 2)
	c.seconds, c.nanos, rest, ok = cutClock(text)
	c.seconds += hours * 3600
	return c, rest, ok && hours < 24
}

func (c civil) oracleYear() int {
	if c.year <= 0 {
		return c.year - 1
	}
	return c.year
}

func parseJulianDay(text []byte) (civil, bool) {
	c, rest, ok := cutCivil(string(text))
	year := c.oracleYear()
	return c, ok && rest == "" && c.month == 2 && c.day == 29 && year%4 == 0 && -4712 <= year && year < 1582
}

// appendFraction leaves out trailing zeros.
func appendFraction(dst []byte, nanos int) []byte {
	if nanos == 0 {
		return dst
	}
	return bytes.TrimRight(appendDigits(append(dst, '.'), nanos, maxClockDigits), "0")
}

func appendDigits(dst []byte, n, width int) []byte {
	for unit := 10; width > 1; unit, width = unit*10, width-1 {
		if n < unit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendClock(dst []byte, seconds int) []byte {
	dst = append(appendDigits(dst, seconds/3600, 2), ':')
	return appendDigits(append(appendDigits(dst, seconds/60%60, 2), ':'), seconds%60, 2)
}

// appendTo appends it with a given number for its year, and no fraction.
func (c civil) appendTo(dst []byte, year int) []byte {
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = append(appendDigits(append(appendDigits(dst, year, 4), '-'), c.month, 2), '-')
	return appendClock(append(appendDigits(dst, c.day, 2), ' '), c.seconds)
}

// readMoment reads what shape.reading gives. A String is appended to buffer, which is returned.
func readMoment(kind record.Kind, text string, buffer []byte) (_ record.Value, _ []byte, ok bool) {
	c, zone, ok := cutCivil(text)
	// Only a damaged date has the year 0.
	damaged := c.year == 0
	if c.year < 0 {
		c.year++
	}
	if damaged || !value.IsDate(c.year, c.month, c.day) {
		start := len(buffer)
		buffer = append(appendFraction(c.appendTo(buffer, c.year), c.nanos), zone...)
		if damaged && c.month != 0 { // as it stands, it would pass for 1 BC
			buffer = append(buffer, " (no such year)"...)
		}
		return record.Value{Kind: record.String, Bytes: buffer[start:len(buffer):len(buffer)]}, buffer, ok
	}
	m := value.Moment{Kind: kind, Nanos: c.nanos % 1000}
	m.Micros = value.Days(c.year, c.month, c.day)*value.Day + int64(c.seconds)*value.Second + int64(c.nanos/1000)
	if zone != "" {
		if len(zone) < len(" +00:00 X") {
			return record.Value{}, buffer, false
		}
		hours, _ := cutNumber(zone[2:], 2)
		minutes, _ := cutNumber(zone[5:], 2)
		if m.Offset = hours*3600 + minutes*60; zone[1] == '-' {
			m.Offset = -m.Offset
		}
		if region := zone[8:]; region != "UNKNOWN" && region != "UTC" {
			m.Region = region
		}
	}
	v, buffer := m.Value(buffer)
	return v, buffer, ok
}

var (
	errNotMoment = errors.New("it is not a date and time that the column holds exactly")
	errGap       = errors.New("the server's calendar has no days from 1582-10-05 to 1582-10-14, and no February 29 in our leap years BC")
	errOffset    = errors.New("the server takes only offsets of whole minutes from -12:00 to +14:00")
)

// spellMoment returns the text for shape.writing, which is in UTC for an instant, and the zone.
func (s shape) spellMoment(v record.Value) (text, zone string, err error) {
	var c civil
	m, ok := value.MomentOf(s.kind(), v)
	if ok {
		days, micros := value.SplitDay(m.Micros)
		c.year, c.month, c.day = value.Civil(days)
		c.seconds, c.nanos = int(micros/value.Second), int(micros%value.Second)*1000+m.Nanos
		ok = firstMicro <= m.Micros && m.Micros <= lastMicro && (s.name == typeZoned || !m.Zoned())
	} else if s.kind() == record.Timestamp {
		c, ok = parseJulianDay(v.Bytes)
	}
	switch {
	case !ok || !holdsNanos(s.scale, c.nanos):
		return "", "", errNotMoment
	case c.year == 1582 && c.month == 10 && 4 < c.day && c.day < 15, c.month == 2 && c.day == 29 && c.oracleYear()%4 != 0:
		return "", "", errGap
	case m.Region == "" && (m.Offset%60 != 0 || m.Offset < -12*3600 || m.Offset > 14*3600):
		return "", "", errOffset
	}
	var room [32]byte
	spelled := c.appendTo(room[:0], c.oracleYear())
	if s.name != typeDate {
		spelled = appendDigits(append(spelled, '.'), c.nanos, maxClockDigits)
	}
	if zone = m.Region; zone == "" && s.name == typeZoned {
		zone = string(value.AppendOffset(nil, m.Offset))
	}
	return string(spelled), zone, nil
}

// readDuration reads an interval such as -01 02:03:04.5, which is -26:03:04.5 for us.
func readDuration(text string, buffer []byte) (_ record.Value, _ []byte, ok bool) {
	text, negative := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	days, text := cutNumber(text, maxClockDigits)
	hours, text := cutNumber(strings.TrimPrefix(text, " "), 2)
	seconds, nanos, rest, ok := cutClock(text)
	seconds += (days*24 + hours) * 3600
	ok, negative = ok && rest == "", negative && seconds+nanos > 0
	if !negative && days == 0 && nanos%1000 == 0 {
		return record.Value{Kind: record.Time, Int: int64(seconds)*value.Second + int64(nanos/1000)}, buffer, ok
	}
	start := len(buffer)
	if negative {
		buffer = append(buffer, '-')
	}
	buffer = appendFraction(appendClock(buffer, seconds), nanos)
	return record.Value{Kind: record.String, Bytes: buffer[start:len(buffer):len(buffer)]}, buffer, ok
}

var (
	errNotDuration = errors.New("it is not hours, minutes and seconds that the column holds exactly")
	durationStart  = regexp.MustCompile(`^(-?)(\d{1,11})(:.*)$`)
)

func (s shape) spellDuration(v record.Value) (string, error) {
	parts := durationStart.FindStringSubmatch(string(value.AppendText(nil, v)))
	if parts == nil {
		return "", errNotDuration
	}
	hours := toInt(parts[2])
	seconds, nanos, rest, ok := cutClock(parts[3])
	if !ok || rest != "" || !holdsNanos(s.scale, nanos) || float64(hours/24) >= math.Pow10(s.size) {
		return "", errNotDuration
	}
	return fmt.Sprintf("%s%d %s.%09d", parts[1], hours/24, appendClock(nil, hours%24*3600+seconds), nanos), nil
}
