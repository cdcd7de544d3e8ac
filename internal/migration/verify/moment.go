package verify

import (
	"time"

	"github.com/levada-flow/levada/flow/record"
)

const (
	second        = 1_000_000
	secondsPerDay = 86_400
)

// moment takes a date for its midnight, and a clock with no zone for UTC.
func (e *encoder) moment(v *record.Value) bool {
	switch v.Kind {
	case record.Date:
		e.instant(v.Int*secondsPerDay, 0)
	case record.Timestamp, record.Instant:
		e.instant(0, v.Int)
	case record.String:
		return e.momentInText(v.Bytes) || e.notFinite(&form{}, v.Bytes)
	default:
		return false
	}
	return true
}

// instant keeps seconds apart, since a far date overflows a count of microseconds.
func (e *encoder) instant(seconds, micros int64) {
	seconds, micros = seconds+micros/second, micros%second
	if micros < 0 {
		seconds, micros = seconds-1, micros+second
	}
	e.words(tagMoment, uint64(seconds), uint64(micros))
}

func (e *encoder) momentInText(text []byte) bool {
	s := scanner{rest: text}
	year := s.sign() * s.number(4, 9)
	month := s.after('-', 2)
	day := s.after('-', 2)
	var clock, offset int64
	if s.skip(' ') || s.skip('T') || s.skip('t') {
		clock = s.clock(2)
		offset = s.offset()
	}
	if !s.ended() || clock >= secondsPerDay*second {
		return false
	}
	midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if _, m, d := midnight.Date(); int64(m) == month && int64(d) == day {
		e.instant(midnight.Unix(), clock-offset)
	} else {
		e.words(tagOddDate, uint64((year*100+month)*100+day), uint64(clock-offset))
	}
	return true
}

func (e *encoder) duration(v *record.Value) bool {
	micros := v.Int
	if v.Kind != record.Time {
		s := scanner{rest: v.Bytes}
		if micros = s.sign() * s.clock(9); v.Kind != record.String || !s.ended() {
			return false
		}
	}
	e.word(tagDuration, uint64(micros))
	return true
}

// scanner reads dates and times in ISO text. After a fault its numbers mean nothing.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) ended() bool { return !s.failed && len(s.rest) == 0 }

func (s *scanner) need(holds bool) { s.failed = s.failed || !holds }

func (s *scanner) skip(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) sign() int64 {
	if s.skip('-') {
		return -1
	}
	s.skip('+')
	return 1
}

func (s *scanner) number(leastDigits, mostDigits int) (n int64) {
	count := 0
	for ; count < min(mostDigits, len(s.rest)) && isDigit(s.rest[count]); count++ {
		n = n*10 + int64(s.rest[count]-'0')
	}
	s.rest = s.rest[count:]
	s.need(count >= leastDigits)
	return n
}

func (s *scanner) after(mark byte, digits int) int64 {
	s.need(s.skip(mark))
	return s.number(digits, digits)
}

// clock reads hours, minutes and perhaps seconds, as microseconds.
func (s *scanner) clock(hourDigits int) int64 {
	hours := s.number(1, hourDigits)
	minutes := s.after(':', 2)
	var seconds, fraction int64
	if s.skip(':') {
		if seconds = s.number(2, 2); s.skip('.') {
			before := len(s.rest)
			fraction = s.number(1, 6)
			for range 6 - (before - len(s.rest)) {
				fraction *= 10
			}
			for s.skip('0') {
			}
		}
	}
	s.need(minutes < 60 && seconds < 60)
	return ((hours*60+minutes)*60+seconds)*second + fraction
}

// offset reads a zone, if there is one, as microseconds east of UTC.
func (s *scanner) offset() int64 {
	if len(s.rest) == 0 {
		return 0
	}
	if s.skip(' '); s.skip('Z') || s.skip('z') {
		return 0
	}
	sign := int64(1)
	if !s.skip('+') {
		sign = -1
		s.need(s.skip('-'))
	}
	seconds := s.number(2, 2) * 3600
	for unit := int64(60); unit > 0 && len(s.rest) > 0; unit /= 60 {
		s.skip(':')
		seconds += s.number(2, 2) * unit
	}
	return sign * seconds * second
}
