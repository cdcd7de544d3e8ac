package value

import (
	"math"
	"strconv"
)

// Microseconds in a second and in a day.
const (
	Second = 1_000_000
	Day    = 86_400 * Second
)

// The calendar repeats every era of 400 years. Years are counted from March
// inside these functions, which puts the leap day last.
const (
	daysPerEra      = 146_097
	daysBeforeEpoch = 719_468 // from 0000-03-01 to 1970-01-01
)

func floorDivide(n, by int64) (quotient, remainder int64) {
	quotient, remainder = n/by, n%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

// Days counts from 1970-01-01 to a valid date. Year 0 is 1 BC.
func Days(year, month, day int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	era, years := floorDivide(int64(year), 400)
	dayOfYear := int64((153*(month-3)+2)/5 + day - 1)
	return era*daysPerEra + years*365 + years/4 - years/100 + dayOfYear - daysBeforeEpoch
}

// Civil is the inverse of Days.
func Civil(days int64) (year, month, day int) {
	era, rest := floorDivide(days+daysBeforeEpoch, daysPerEra)
	quarters := 4*uint32(rest) + 3
	century := quarters / daysPerEra
	quarters = quarters%daysPerEra | 3
	dayOfYear := quarters % 1461 / 4
	months := (5*dayOfYear + 2) / 153
	year = int(era)*400 + int(century*100+quarters/1461)
	day = int(dayOfYear-(153*months+2)/5) + 1
	if months >= 10 {
		return year + 1, int(months) - 9, day
	}
	return year, int(months) + 3, day
}

// SplitDay parts a Timestamp or an Instant into its Date and its Time.
func SplitDay(micros int64) (days, clock int64) { return floorDivide(micros, Day) }

// JoinDay adds microseconds to the start of a day, or reports an overflow.
func JoinDay(days, clock int64) (int64, bool) {
	carry, clock := SplitDay(clock)
	days += carry
	if days < math.MinInt64/Day-1 || days > math.MaxInt64/Day {
		return 0, false
	}
	micros := days*Day + clock
	return micros, (micros < 0) == (days < 0)
}

// appendDate appends a Date as 2020-01-02, -0043-03-15 or 12020-01-02.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	y, m, d := uint32(year%10000), uint32(month), uint32(day)
	return append(dst, digit(y/1000), digit(y/100), digit(y/10), digit(y),
		'-', digit(m/10), digit(m), '-', digit(d/10), digit(d))
}

// appendTime appends a Time as 03:04:05, and its fraction without trailing zeros.
func appendTime(dst []byte, micros int64) []byte {
	seconds, f := uint32(micros/Second), uint32(micros%Second)
	h, m, s := seconds/3600, seconds/60%60, seconds%60
	dst = append(dst, digit(h/10), digit(h), ':', digit(m/10), digit(m), ':', digit(s/10), digit(s))
	if f == 0 {
		return dst
	}
	dst = append(dst, '.', digit(f/100000), digit(f/10000), digit(f/1000), digit(f/100), digit(f/10), digit(f))
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// AppendTimestamp appends a date, a space and a time, with no zone.
func AppendTimestamp(dst []byte, micros int64) []byte {
	days, clock := SplitDay(micros)
	return appendTime(append(appendDate(dst, days), ' '), clock)
}

func digit(n uint32) byte { return '0' + byte(n%10) }

// pair reads two digits, and gives 100 for anything else.
func pair(text []byte) int {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return 100
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func daysIn(year, month int) int {
	if month != 2 {
		return 30 + (month+month/8)%2
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

func cutDate(text []byte) (days int64, rest []byte, ok bool) {
	negative, text := cutSign(text)
	digits, text := cutDigits(text)
	if len(digits) < 4 || len(digits) > 9 || len(text) < 6 || text[0] != '-' || text[3] != '-' {
		return 0, nil, false
	}
	year := 0
	for _, c := range digits {
		year = year*10 + int(c-'0')
	}
	if negative {
		year = -year
	}
	month, day := pair(text[1:]), pair(text[4:])
	if !IsDate(year, month, day) {
		return 0, nil, false
	}
	return Days(year, month, day), text[6:], true
}

func cutTime(text []byte) (micros int64, rest []byte, ok bool) {
	if len(text) < 5 || text[2] != ':' {
		return 0, nil, false
	}
	hour, minute, second, fraction := pair(text), pair(text[3:]), 0, 0
	if text = text[5:]; len(text) >= 3 && text[0] == ':' {
		second, text = pair(text[1:]), text[3:]
		if len(text) >= 2 && text[0] == '.' && isDigit(text[1]) {
			var digits []byte
			digits, text = cutDigits(text[1:])
			if len(digits) > 6 && len(trimLeadingZeros(digits[6:])) > 0 {
				return 0, nil, false
			}
			for i := range 6 {
				if fraction *= 10; i < len(digits) {
					fraction += int(digits[i] - '0')
				}
			}
		}
	}
	return int64(hour*3600+minute*60+second)*Second + int64(fraction), text, hour < 24 && minute < 60 && second < 60
}

func parseTimestamp(text []byte, zoned bool) (int64, bool) {
	days, text, ok := cutDate(text)
	if !ok || len(text) == 0 || text[0] != ' ' && text[0]|0x20 != 't' {
		return 0, false
	}
	clock, text, ok := cutTime(text[1:])
	if !ok || zoned != (len(text) > 0) {
		return 0, false
	}
	if zoned {
		offset, ok := parseOffset(text)
		if !ok {
			return 0, false
		}
		clock -= offset
	}
	return JoinDay(days, clock)
}

// parseOffset reads Z, +05, -0530, +05:30 or +05:30:15, which may follow a space.
func parseOffset(text []byte) (micros int64, ok bool) {
	if len(text) > 1 && text[0] == ' ' {
		text = text[1:]
	}
	if len(text) == 1 {
		return 0, text[0]|0x20 == 'z'
	}
	negative, digits := cutSign(text)
	if len(digits) == len(text) || len(digits) < 2 {
		return 0, false
	}
	hour, minute, second := pair(digits), 0, 0
	switch {
	case len(digits) == 2:
	case len(digits) == 4:
		minute = pair(digits[2:])
	case len(digits) == 5 && digits[2] == ':':
		minute = pair(digits[3:])
	case len(digits) == 8 && digits[2] == ':' && digits[5] == ':':
		minute, second = pair(digits[3:]), pair(digits[6:])
	default:
		return 0, false
	}
	micros = int64(hour*3600+minute*60+second) * Second
	if negative {
		micros = -micros
	}
	return micros, hour < 24 && minute < 60 && second < 60
}

// IsDate reports whether the Gregorian calendar has that day.
func IsDate(year, month, day int) bool {
	return 1 <= month && month <= 12 && 1 <= day && day <= daysIn(year, month)
}
