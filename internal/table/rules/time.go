package rules

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

const microDigits, nanoDigits = 6, 9

var (
	// leadingDate captures what has the form of a date, valid or not.
	leadingDate = regexp.MustCompile(`^(\d{4,9}-\d\d-\d\d)(?:$|[ T]\d\d:\d\d)`)
	// duration captures the sign, hours, minutes, seconds and fraction of a time that may pass a day.
	duration = regexp.MustCompile(`^(-?)(\d{2,6}):([0-5]\d):([0-5]\d)(?:\.(\d+))?$`)
	fraction = regexp.MustCompile(`\.\d+`)
)

func isCalendar(t *schema.Type) bool {
	return t.Kind == record.Date || t.Kind == record.Timestamp || t.Kind == record.Instant
}

func hasSeconds(t *schema.Type) bool {
	return t.Kind == record.Time || t.Kind == record.Timestamp || t.Kind == record.Instant
}

// tickOf is the microseconds in the smallest step that a column holds.
func tickOf(t *schema.Type) int64 {
	tick := int64(1)
	for scale := max(t.Scale, 0); scale < microDigits; scale++ {
		tick *= 10
	}
	return tick
}

// dateIn reads the date with which text begins, if it is shaped like one.
func dateIn(v record.Value) (days int64, shaped, valid bool) {
	match := leadingDate.FindSubmatch(v.Bytes)
	if v.Kind != record.String || match == nil {
		return 0, false, false
	}
	date, valid := value.Parse(record.Date, match[1])
	return date.Int, true, valid
}

func mendZeroDate(m *Mender, action string, v record.Value) (record.Value, bool) {
	if _, shaped, valid := dateIn(v); !shaped || valid {
		return v, false
	}
	if action == toNull {
		return record.Value{}, true
	}
	// MySQL's TIMESTAMP begins just after the epoch.
	first, _ := ends(&m.target)
	return record.Value{Kind: m.target.Kind, Int: max(first, 0)}, true
}

// moment is a time as its whole seconds, in microseconds, and the digits of its fraction.
type moment struct {
	// negative is for a duration, whose whole is then its magnitude.
	negative bool
	whole    int64
	digits   []byte
	// zone has the Offset and the Region of an instant.
	zone value.Moment
}

// momentOf reads a value for a column of this kind, with any number of fractional digits.
func momentOf(kind record.Kind, v record.Value) (moment, bool) {
	if v.Kind != record.String && (v.Kind < record.Date || v.Kind > record.Instant) {
		return moment{}, false
	}
	text := value.AppendText(nil, v)
	if kind == record.Time {
		match := duration.FindSubmatch(text)
		if match == nil {
			return moment{}, false
		}
		var seconds int64
		for _, part := range match[2:5] {
			n, _ := strconv.ParseInt(string(part), 10, 64)
			seconds = seconds*60 + n
		}
		return moment{negative: len(match[1]) > 0, whole: seconds * value.Second, digits: match[5]}, true
	}
	var digits []byte
	if at := fraction.FindIndex(text); at != nil {
		digits, text = text[at[0]+1:at[1]], slices.Concat(text[:at[0]], text[at[1]:])
	}
	whole, ok := value.MomentOf(record.Instant, record.Value{Kind: record.String, Bytes: text})
	return moment{whole: whole.Micros, digits: digits, zone: whole}, ok
}

// nanos is the fraction of its second.
func (at moment) nanos() int64 {
	nanos, _ := strconv.ParseInt((string(at.digits) + "000000000")[:nanoDigits], 10, 64)
	return nanos
}

// bounds gives the nearest times that a column has at or below the moment and above it, in nanoseconds from its whole.
func (at moment) bounds(t *schema.Type) (below, above int64) {
	if t.Steps != nil {
		below, above = t.Steps(at.whole + at.nanos()/1000)
		return (below - at.whole) * 1000, (above - at.whole) * 1000
	}
	tick := int64(1)
	for scale := max(t.Scale, 0); scale < nanoDigits; scale++ {
		tick *= 10
	}
	below = at.nanos() / tick * tick
	return below, below + tick
}

// plus makes a value for a column of the moment's whole and so many nanoseconds.
func (at moment) plus(t *schema.Type, nanos int64) record.Value {
	m := at.zone
	if m.Kind, m.Micros, m.Nanos = t.Kind, at.whole+nanos/1000, int(nanos%1000); m.Zoned() {
		m.Kind = record.Instant
	}
	if t.Kind != record.Time || m.Nanos != 0 && !at.negative && m.Micros < value.Day {
		v, _ := m.Value(nil)
		return v
	}
	sign, seconds := "", m.Micros/value.Second
	if at.negative && m.Micros > 0 {
		sign = "-"
	}
	return value.Text(fmt.Sprintf("%s%02d:%02d:%02d.%06d", sign, seconds/3600, seconds/60%60, seconds%60, m.Micros%value.Second))
}

func mendSeconds(m *Mender, action string, v record.Value) (record.Value, bool) {
	t := &m.target
	at, ok := momentOf(t.Kind, v)
	below, above := at.bounds(t)
	if !ok || below == at.nanos() && len(bytes.TrimRight(at.digits, "0")) <= nanoDigits {
		return v, false
	}
	// 9999-12-31 23:59:59.999999 has nothing above it to round to.
	if up := at.plus(t, above); action == "round" && 2*at.nanos() >= below+above && m.holds(up) {
		return up, true
	}
	return at.plus(t, below), true
}

func losesZones(t *schema.Type) bool { return isCalendar(t) && t.Zones < schema.Regions }

func mendZone(m *Mender, action string, v record.Value) (record.Value, bool) {
	at, ok := value.MomentOf(record.Instant, v)
	keepsOffset := m.target.Zones == schema.Offsets
	if !ok || !at.Zoned() || keepsOffset && at.Region == "" || !keepsOffset && action != "utc" {
		return v, false
	}
	if at.Region = ""; action == "utc" {
		at.Offset = 0
	}
	v, _ = at.Value(nil)
	return v, true
}

// isBeyondClock reports that a date or a time lies outside the column's range.
func (m *Mender) isBeyondClock(v record.Value) bool {
	t := &m.target
	at, ok := momentOf(t.Kind, v)
	if ok && hasSeconds(t) {
		below, _ := at.bounds(t)
		at.zone = value.Moment{}
		return !m.holds(at.plus(t, below))
	}
	// What is left is a date, a moment for a column of dates, or one too far off to count in microseconds.
	days, _, valid := dateIn(v)
	switch {
	case ok:
		days, _ = value.SplitDay(at.whole)
	case v.Kind == record.Date:
		days = v.Int
	case !valid:
		return false
	}
	return isCalendar(t) && !m.holds(record.Value{Kind: record.Date, Int: days})
}
