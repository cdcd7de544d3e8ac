// Package javatime writes and reads dates by Java's patterns, which NiFi's settings use.
package javatime

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxPattern = 256

// Pattern is a Java date pattern such as "yyyy-MM-dd'T'HH:mm".
type Pattern struct {
	source string
	fields []dateField
	// shape has one group for each field.
	shape func() *regexp.Regexp
}

// dateField is a run of one letter, or plain text if letter is zero.
type dateField struct {
	letter byte
	width  int
	plain  string
}

// Compile checks a pattern. The result is safe for concurrent use.
func Compile(source string) (*Pattern, error) {
	if source == "" || len(source) > maxPattern || strings.ToValidUTF8(source, "") != source {
		return nil, fmt.Errorf("a date pattern is text of 1 to %d bytes, such as yyyy-MM-dd", maxPattern)
	}
	pattern := &Pattern{source: source}
	quoted := false
	for rest := source; rest != ""; {
		c, field, length := rest[0], dateField{}, 1
		switch {
		case strings.HasPrefix(rest, "''"):
			field.plain, length = "'", 2
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			length = len(string([]rune(rest)[0]))
			field.plain = rest[:length]
		case c == 'Y':
			return nil, errors.New("Y is the year of the week, which is wrong around New Year; use y") //nolint:staticcheck // Y is a pattern letter.
		case strings.IndexByte("yuMdDEaHhmsSzZXx", c) < 0:
			return nil, fmt.Errorf("the date pattern letter %q is not supported; put plain letters in single quotes", c)
		default:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			field.letter, field.width = c, length
		}
		pattern.fields, rest = append(pattern.fields, field), rest[length:]
	}
	if quoted {
		return nil, errors.New("a quote in the date pattern is not closed")
	}
	pattern.shape = sync.OnceValue(func() *regexp.Regexp {
		var shape strings.Builder
		for _, field := range pattern.fields {
			shape.WriteString("(" + field.shape() + ")")
		}
		return regexp.MustCompile("^" + shape.String() + "$")
	})
	return pattern, nil
}

// layout is Go's spelling of a field that is not a plain number, or "".
func (f dateField) layout() string {
	switch {
	case f.letter == 'M' && f.width == 3:
		return "Jan"
	case f.letter == 'M' && f.width > 3:
		return "January"
	case f.letter == 'E' && f.width <= 3:
		return "Mon"
	case f.letter == 'E':
		return "Monday"
	case f.letter == 'a':
		return "PM"
	case f.letter == 'z':
		return "MST"
	case f.letter == 'Z':
		return "-0700"
	case f.letter == 'X':
		return []string{"Z07", "Z0700", "Z07:00"}[min(f.width, 3)-1]
	case f.letter == 'x':
		return []string{"-07", "-0700", "-07:00"}[min(f.width, 3)-1]
	case (f.letter == 'y' || f.letter == 'u') && f.width == 2:
		return "06"
	}
	return ""
}

// Format spells the time, in its own zone.
func (p *Pattern) Format(t time.Time) string {
	var out []byte
	for _, field := range p.fields {
		switch layout := field.layout(); {
		case field.letter == 0:
			out = append(out, field.plain...)
		case layout != "":
			out = t.AppendFormat(out, layout)
		case field.letter == 'S':
			out = append(out, fmt.Sprintf("%09d%0*d", t.Nanosecond(), field.width, 0)[:field.width]...)
		default:
			out = fmt.Appendf(out, "%0*d", field.width, field.number(t))
		}
	}
	return string(out)
}

func (f dateField) number(t time.Time) int {
	switch f.letter {
	case 'M':
		return int(t.Month())
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'H':
		return t.Hour()
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	return t.Year()
}

func (f dateField) shape() string {
	switch layout := f.layout(); {
	case f.letter == 0:
		return regexp.QuoteMeta(f.plain)
	case strings.IndexByte("zZXx", f.letter) >= 0:
		return `Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?`
	case layout == "06":
		return `\d\d`
	case layout != "":
		return `[A-Za-z]+`
	case f.letter == 'y' || f.letter == 'u':
		return `\d{4}`
	case f.letter == 'S':
		return `\d{1,9}`
	case f.letter == 'D':
		return `\d{1,3}`
	}
	return `\d\d?`
}

// numberLayouts are Go's spellings for reading the fields that are plain numbers.
var numberLayouts = map[byte]string{'y': "2006", 'u': "2006", 'M': "1", 'd': "2", 'D': "__2", 'H': "15", 'h': "3", 'm': "4", 's': "5"}

// Parse cuts the text into its fields and gives them to the time package with
// bars between, because Go's layouts cannot quote plain text.
func (p *Pattern) Parse(text string, zone *time.Location) (time.Time, error) {
	mismatch := func() (time.Time, error) {
		return time.Time{}, fmt.Errorf("%.60q is not a date of the form %q", text, p.source)
	}
	groups := p.shape().FindStringSubmatch(text)
	if groups == nil {
		return mismatch()
	}
	// A later year overrides this one, which is Java's default.
	layouts, parts, nanoseconds := "2006", "1970", 0
	for i, field := range p.fields {
		part, layout := groups[i+1], field.layout()
		switch field.letter {
		case 0:
			continue
		case 'S':
			nanoseconds, _ = strconv.Atoi((part + "00000000")[:9])
			continue
		case 'z', 'Z', 'X', 'x':
			var ok bool
			if zone, ok = fixedZone(part); !ok {
				return mismatch()
			}
			continue
		case 'a':
			part = strings.ToUpper(part)
		}
		if layout == "" {
			layout = numberLayouts[field.letter]
		}
		layouts, parts = layouts+"|"+layout, parts+"|"+part
	}
	moment, err := time.ParseInLocation(layouts, parts, zone)
	if err != nil {
		return mismatch()
	}
	return moment.Add(time.Duration(nanoseconds)), nil
}
