package javatime

import (
	"fmt"
	"strings"
	"time"
)

// ParseError is an error of Parse. Its Reason does not quote the text.
type ParseError struct{ Text, Reason string }

func (e *ParseError) Error() string { return fmt.Sprintf("%.60q %s", e.Text, e.Reason) }

// reading is what has been read of a text. An optional section works on a copy.
type reading struct {
	rest    string
	numbers [len(letters)]int
	// known has a bit for each of the numbers.
	known uint32
	// offset comes from digits or an abbreviation, and region from a name such as Europe/Lisbon.
	offset, region *time.Location
	lenient        bool
}

// Parse reads all of a text. A zone in the text outranks the one given, and parts that
// the pattern lacks are those of 1970-01-01 00:00. Nothing is rolled over or left out:
// February 30, a wrong weekday and a time that the zone's clocks skip are errors.
// A time that they repeat is the earlier, as in Java. A year of two digits is from 1969 to 2068.
// CompileLenient's patterns are less strict.
func (p *Pattern) Parse(text string, zone *time.Location) (time.Time, error) {
	r := reading{rest: text, lenient: p.lenient}
	reason := "is not a date of the form %q"
	if err := p.CheckReadable(); err != nil {
		return time.Time{}, &ParseError{strings.Clone(text), "cannot be read: " + err.Error()}
	}
	if r.all(p) {
		if moment, ok := r.moment(zone); ok {
			return moment, nil
		}
		r.offset, r.region = nil, nil
		if _, ok := r.resolve(time.UTC); ok {
			reason += " in its zone, whose clocks skip that time or have another offset"
		}
	}
	if p.otherwise != nil {
		return p.otherwise.Parse(text, zone)
	}
	return time.Time{}, &ParseError{strings.Clone(text), fmt.Sprintf(reason, p.source)}
}

func (r *reading) fields(fields []dateField) bool {
	for i := 0; i < len(fields); i++ {
		ok := true
		switch f := &fields[i]; {
		case f.letter == 0:
			ok = r.take(f.plain)
		case f.letter == '[':
			if before := *r; !r.fields(fields[i+1 : i+1+f.width]) {
				*r = before
			}
			i += f.width
		case f.letter == isoFraction:
			ok = !r.take(".") || r.fraction(r.digitsAhead())
		case f.slot < 0:
			ok = r.zone()
		case f.names() != nil:
			ok = r.name(f)
		default:
			ok = r.number(f)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (r *reading) take(text string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, text)
	return found
}

// set refuses a second, different number for a letter.
func (r *reading) set(slot, n int) bool {
	agrees := r.known&(1<<slot) == 0 || r.numbers[slot] == n
	r.numbers[slot], r.known = n, r.known|1<<slot
	return agrees
}

// get gives the number of the first of these letters that was read.
func (r *reading) get(candidates string, otherwise int) int {
	for i := range len(candidates) {
		if slot := slotOf(candidates[i]); r.known&(1<<slot) != 0 {
			return r.numbers[slot]
		}
	}
	return otherwise
}

func (r *reading) digitsAhead() (count int) {
	for count < len(r.rest) && r.rest[count]-'0' <= 9 {
		count++
	}
	return count
}

func (r *reading) digits(count int) (n int) {
	for _, digit := range []byte(r.rest[:count]) {
		n = n*10 + int(digit-'0')
	}
	r.rest = r.rest[count:]
	return n
}

func (r *reading) name(f *dateField) bool {
	for _, names := range [...][]string{f.names()[1], f.names()[0]} {
		for n, name := range names {
			if name != "-" && len(r.rest) >= len(name) && strings.EqualFold(r.rest[:len(name)], name) {
				r.rest = r.rest[len(name):]
				return r.set(f.slot, n)
			}
		}
	}
	return false
}

// firstShortYear starts the century in which two digits are read, as POSIX has it.
const firstShortYear = 1969

// number takes a missing leading zero, unless that would leave it unclear where a number ends.
func (r *reading) number(f *dateField) bool {
	least, most, sign := 1, max(f.width, 2), 1
	if f.packed {
		least = f.width
	}
	switch {
	case f.isYear() && f.width == 2:
		return r.digitsAhead()-f.reserved >= 2 && r.set(f.slot, firstShortYear+(r.digits(2)+2000-firstShortYear)%100)
	case f.isYear() && r.take("+"):
		least, most = 5, 9
	case f.letter == 'u' && r.take("-"):
		least, most, sign = 4, 9, -1
	case f.isYear():
		least, most = 4, max(f.width, 4)
	case f.letter == 'D':
		most = max(f.width, 3)
	case f.letter == 'S' || f.letter == 'n':
		most = max(f.width, 9)
	}
	count := min(r.digitsAhead()-f.reserved, most)
	switch {
	case count < least:
		return false
	case f.letter == 'S':
		return r.fraction(count)
	}
	return count <= 9 && r.set(f.slot, sign*r.digits(count))
}

func (r *reading) fraction(count int) bool {
	if count == 0 || count > 9 && strings.Trim(r.rest[9:count], "0") != "" {
		return false
	}
	n := r.digits(min(count, 9))
	for range 9 - count {
		n *= 10
	}
	r.digits(max(count-9, 0))
	return r.set(slotOf('S'), n)
}

// abbreviations are the hours east of those that are not also in wide use elsewhere, as CST and IST are.
var abbreviations = map[string]int{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}

// zone reads a zone in any spelling, whatever the pattern's letter.
func (r *reading) zone() bool {
	length := 0
	for length < len(r.rest) && r.rest[length]|0x20 >= 'a' && r.rest[length]|0x20 <= 'z' {
		length++
	}
	if strings.HasPrefix(r.rest[length:], "/") {
		rest := strings.TrimLeft(r.rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-")
		region, err := Zone(strings.Clone(r.rest[:len(r.rest)-len(rest)]))
		agrees := r.region == nil || r.region == region
		r.region, r.rest = region, rest
		return err == nil && agrees
	}
	hours, ok := abbreviations[r.rest[:length]]
	offset := hours * 3600
	if r.rest = r.rest[length:]; length == 0 || ok && length > 1 && hours == 0 && len(r.rest) > 1 && strings.IndexByte("+-", r.rest[0]) >= 0 {
		offset, ok = r.signedOffset()
	}
	if r.offset != nil {
		_, earlier := time.Time{}.In(r.offset).Zone()
		return ok && earlier == offset
	}
	if r.offset = time.UTC; offset != 0 {
		r.offset = time.FixedZone("", offset)
	}
	return ok
}

func (r *reading) signedOffset() (seconds int, ok bool) {
	sign := 1
	if r.take("-") {
		sign = -1
	} else if !r.take("+") {
		return 0, false
	}
	if count := r.digitsAhead(); count == 0 || count == 3 {
		return 0, false
	}
	seconds = 3600 * r.digits(min(r.digitsAhead(), 2))
	for unit := 60; unit > 0; unit /= 60 {
		before := r.rest
		if r.take(":"); r.digitsAhead() < 2 || unit == 1 && r.lenient {
			r.rest = before
			break
		}
		n := r.digits(2)
		if seconds += n * unit; n > 59 {
			return 0, false
		}
	}
	return sign * seconds, seconds <= 18*3600
}

// resolve builds a moment from some of the numbers, and then checks all of them against it.
func (r *reading) resolve(zone *time.Location) (time.Time, bool) {
	year, month, day := r.get("uyY", 1970), r.get("ML", 0), r.get("d", 0)
	if r.get("G", 1) == 0 {
		year = r.get("u", 1-year)
	}
	if yearDay := r.get("D", 0); yearDay > 0 {
		month, day = 1, yearDay
	} else if month == 0 {
		month = 3*r.get("Qq", 1) - 2
	}
	hour := r.get("Hk", r.get("Kh", 0)%12+12*r.get("a", 0)) % 24
	switch {
	case r.offset != nil:
		zone = r.offset
	case r.region != nil:
		zone = r.region
	}
	moment := time.Date(year, time.Month(month), max(day, 1), hour, r.get("m", 0), r.get("s", 0), r.get("Sn", 0), zone)
	if start, _ := moment.ZoneBounds(); !start.IsZero() {
		_, offset := moment.Zone()
		_, before := start.Add(-time.Second).Zone()
		if other := moment.Add(time.Duration(offset-before) * time.Second); other.Before(start) && before > offset {
			moment = other
		} else if moment.Day() != time.Date(year, time.Month(month), max(day, 1), 0, 0, 0, 0, time.UTC).Day() && hour == 0 {
			// The clocks skip midnight. A date alone means the start of its day.
			_, moment = moment.ZoneBounds()
		}
	}
	if r.region != nil {
		moment = moment.In(r.region)
	}
	c := civilOf(moment)
	for slot := range len(letters) {
		if r.known&(1<<slot) != 0 && c.number(letters[slot]) != r.numbers[slot] {
			return time.Time{}, false
		}
	}
	return moment, true
}
