package javatime

import (
	"bytes"
	"strconv"
	"time"
)

// civil is a moment as a calendar and a clock show it.
type civil struct {
	time.Time
	year, month, day, hour, minute, second int
}

func civilOf(t time.Time) civil {
	c := civil{Time: t}
	var month time.Month
	c.year, month, c.day = t.Date()
	c.month = int(month)
	c.hour, c.minute, c.second = t.Clock()
	return c
}

// number takes one of letters.
func (c *civil) number(letter byte) int {
	switch letter {
	case 'G':
		return min(max(c.year, 0), 1)
	case 'y':
		return max(c.year, 1-c.year)
	case 'u':
		return c.year
	case 'Y':
		return c.saturday().Year()
	case 'M', 'L':
		return c.month
	case 'Q', 'q':
		return (c.month + 2) / 3
	case 'w':
		return (c.saturday().YearDay() + 6) / 7
	case 'd':
		return c.day
	case 'D':
		return c.YearDay()
	case 'E':
		return int(c.Weekday())
	case 'a':
		return c.hour / 12
	case 'H':
		return c.hour
	case 'k':
		return (c.hour+23)%24 + 1
	case 'K':
		return c.hour % 12
	case 'h':
		return (c.hour+11)%12 + 1
	case 'm':
		return c.minute
	case 's':
		return c.second
	}
	return c.Nanosecond()
}

// saturday ends the week, which belongs to the year that it ends in.
func (c *civil) saturday() time.Time {
	return time.Date(c.year, time.Month(c.month), c.day+int(time.Saturday-c.Weekday()), 0, 0, 0, 0, time.UTC)
}

// Format spells the time, in its own zone.
func (p *Pattern) Format(t time.Time) string {
	var buffer [64]byte
	return string(p.appendFormat(buffer[:0], t))
}

// appendFormat is Format without an allocation.
func (p *Pattern) appendFormat(out []byte, t time.Time) []byte {
	if p.source == "ISO_INSTANT" {
		t = t.UTC()
	}
	c := civilOf(t)
	for i := range p.fields {
		switch f := &p.fields[i]; {
		case f.letter == 0 || f.letter == '[':
			out = append(out, f.plain...)
		case f.letter == isoFraction:
			out = appendISOFraction(out, t.Nanosecond(), f.width)
		case f.slot < 0:
			out = f.appendZone(out, t)
		default:
			out = f.appendNumber(out, c.number(f.letter), p.lenient)
		}
	}
	return out
}

func (f *dateField) appendNumber(out []byte, n int, lenient bool) []byte {
	switch names := f.names(); {
	case names != nil:
		return append(out, names[min(f.width/4, 1)][n]...)
	case f.letter == 'S':
		out = appendPadded(out, n, 9)
		for range f.width - 9 {
			out = append(out, '0')
		}
		return out[:len(out)-max(9-f.width, 0)]
	case f.isYear() && f.width == 2:
		n = max(n, -n) % 100
	case n < 0 && lenient:
		return appendPadded(append(out, '-'), -n, f.width-1)
	case n < 0:
		out, n = append(out, '-'), -n
	case f.isYear() && f.width == 4 && n > 9999 && !lenient:
		out = append(out, '+')
	}
	return appendPadded(out, n, f.width)
}

func appendPadded(out []byte, n, width int) []byte {
	for rest := n / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			out = append(out, '0')
		}
	}
	return strconv.AppendInt(out, int64(n), 10)
}

func appendISOFraction(out []byte, nanoseconds, group int) []byte {
	if nanoseconds == 0 {
		return out
	}
	out = appendPadded(append(out, '.'), nanoseconds, 9)
	zeros := len(out) - len(bytes.TrimRight(out, "0"))
	return out[:len(out)-zeros/group*group]
}

func (f *dateField) appendZone(out []byte, t time.Time) []byte {
	abbreviation, offset := t.Zone()
	region := t.Location().String()
	// style counts as the letters of XXXXX do.
	style := min(f.width, 5)
	switch {
	case f.letter == 'z' && abbreviation != "":
		return append(out, abbreviation...)
	case f.letter == 'V' && region != "" && region != "Local":
		return append(out, region...)
	case f.letter == 'O' || f.letter == 'Z' && f.width == 4:
		if out = append(out, "GMT"...); offset == 0 {
			return out
		}
		if f.width == 1 {
			style = 0
		} else {
			style = 5
		}
	case f.letter == 'Z' && f.width < 4:
		style = 2
	case f.letter != 'x' && offset == 0:
		return append(out, 'Z')
	case f.letter == 'z' || f.letter == 'V':
		style = 5
	}
	return appendOffset(out, offset, style)
}

// appendOffset has the styles +1, +01, +0100, +01:00, and those two with any seconds.
func appendOffset(out []byte, offset, style int) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	out = appendPadded(append(out, sign), offset/3600, min(style+1, 2))
	part := func(n int) {
		if style == 0 || style == 3 || style == 5 {
			out = append(out, ':')
		}
		out = appendPadded(out, n, 2)
	}
	seconds := offset%60 != 0 && (style == 0 || style > 3)
	if minutes := offset / 60 % 60; style > 1 || minutes != 0 || seconds {
		part(minutes)
	}
	if seconds {
		part(offset % 60)
	}
	return out
}
