// Package javatime writes and reads dates by Java's patterns, which NiFi's settings use.
// The letters are those of DateTimeFormatter, with English names and the weeks of the US.
package javatime

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPattern = 256
	// letters are those that stand for a number, even if it is spelled as a name.
	letters     = "GyuYMLQqwdDEaHkKhmsSn"
	zoneLetters = "zZXxOV"
	// isoFraction is a point and the digits that are needed, in groups of its width, or nothing.
	isoFraction = '~'
)

var namedPatterns = map[string]string{
	"ISO_LOCAL_DATE":       "uuuu-MM-dd",
	"ISO_LOCAL_TIME":       "HH:mm[:ss~]",
	"ISO_LOCAL_DATE_TIME":  "uuuu-MM-dd'T'HH:mm[:ss~]",
	"ISO_OFFSET_DATE_TIME": "uuuu-MM-dd'T'HH:mm[:ss~]XXXXX",
	"ISO_INSTANT":          "uuuu-MM-dd'T'HH:mm:ss~~~XXXXX",
}

// Pattern is a Java date pattern such as "yyyy-MM-dd'T'HH:mm".
type Pattern struct {
	source string
	fields []dateField
	// used has the letter of each field.
	used    string
	lenient bool
	// otherwise is tried on a text that a lenient pattern cannot read.
	otherwise *Pattern
	// shape, if it is set, cuts a text into the fields.
	shape func() *regexp.Regexp
}

// dateField is a run of one letter, the start of an optional section, or plain text if letter is zero.
type dateField struct {
	letter byte
	// width is the length of the run, or the number of fields in the section.
	width int
	plain string
	// slot is the place of the letter in letters, or -1.
	slot int
	// packed marks a number that touches another, and reserved counts the digits of those after it.
	packed   bool
	reserved int
}

// Compile checks a pattern, or the name of one such as ISO_LOCAL_DATE. The result is safe for concurrent use.
func Compile(source string) (*Pattern, error) { return compile(source, dialect{sections: true}) }

// dialect is a way to understand a pattern.
type dialect struct {
	lenient bool
	// sections makes brackets more than plain text.
	sections bool
}

func compile(source string, d dialect) (*Pattern, error) {
	if source == "" || len(source) > maxPattern || !utf8.ValidString(source) {
		return nil, fmt.Errorf("a date pattern is text of 1 to %d bytes, such as yyyy-MM-dd", maxPattern)
	}
	p := &Pattern{source: source, lenient: d.lenient}
	spelled, named := namedPatterns[source]
	if named {
		d, p.lenient = dialect{sections: true}, false
	} else {
		spelled = source
	}
	if err := p.read(spelled, named, d); err != nil {
		return nil, err
	}
	if p.has("Y") && (!p.has("w") || p.has("MLdD")) {
		return nil, errors.New("Y is the year of the week, which is wrong around New Year; use y") //nolint:staticcheck // Y is a pattern letter.
	}
	for i := len(p.fields) - 2; i >= 0; i-- {
		if field, next := &p.fields[i], &p.fields[i+1]; field.leastDigits() > 0 && next.leastDigits() > 0 {
			field.packed, next.packed, field.reserved = true, true, next.leastDigits()+next.reserved
		}
	}
	if !p.has("G") {
		// With no era to go with it, the year of the era would turn 44 BC into AD 44.
		for i := range p.fields {
			if field := &p.fields[i]; field.letter == 'y' {
				field.letter, field.slot = 'u', slotOf('u')
			}
		}
	}
	return p, nil
}

func (p *Pattern) read(rest string, named bool, d dialect) error {
	var open []int
	closeSection := func() {
		start := open[len(open)-1]
		p.fields[start].width, open = len(p.fields)-start-1, open[:len(open)-1]
		// Numbers on either side of the bracket do not count on each other.
		p.fields = append(p.fields, dateField{slot: -1})
	}
	quoted := false
	for rest != "" {
		c, field, length := rest[0], dateField{slot: -1}, 1
		isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
		switch {
		case strings.HasPrefix(rest, "''"):
			field.plain, length = "'", 2
		case c == '\'':
			quoted, rest = !quoted, rest[1:]
			continue
		case d.sections && !quoted && c == '[':
			field.letter, open = c, append(open, len(p.fields))
		case d.sections && !quoted && c == ']':
			if len(open) == 0 {
				return errors.New("a ] in the date pattern has no [")
			}
			closeSection()
		case !quoted && (isLetter || named && c == isoFraction):
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			field.letter, field.width, field.slot = c, length, slotOf(c)
			if d.lenient && strings.IndexByte("zZXx", c) >= 0 {
				field.width = min(length, 3)
			}
			if err := field.check(); err != nil {
				return err
			}
			p.used += rest[:1]
		default:
			_, length = utf8.DecodeRuneInString(rest)
			field.plain = rest[:length]
		}
		p.fields, rest = append(p.fields, field), rest[length:]
	}
	if quoted {
		return errors.New("a quote in the date pattern is not closed")
	}
	for len(open) > 0 {
		closeSection()
	}
	return nil
}

func slotOf(letter byte) int { return strings.IndexByte(letters, letter) }

func (f dateField) check() error {
	switch {
	case f.slot < 0 && f.letter != isoFraction && strings.IndexByte(zoneLetters, f.letter) < 0:
		return fmt.Errorf("the date pattern letter %q is not supported; put plain letters in single quotes", f.letter)
	case f.letter == 'V' && f.width != 2, f.letter == 'z' && f.width > 3, f.letter|0x20 == 'q' && f.width > 3,
		f.letter == 'O' && f.width != 1 && f.width != 4, f.letter == 'G' && f.width > 4:
		return fmt.Errorf("%s in a date pattern is not supported", strings.Repeat(string(f.letter), f.width))
	}
	return nil
}

func (p *Pattern) has(letters string) bool { return strings.ContainsAny(p.used, letters) }

// HasDate reports that it has a year, a month or a day.
func (p *Pattern) HasDate() bool { return p.has("yuYMLQqwdD") }

// HasTime reports that it has a part of the time of day.
func (p *Pattern) HasTime() bool { return p.has("aHkKhmsSn") }

// HasNanoseconds reports that it spells a seventh digit of a second.
func (p *Pattern) HasNanoseconds() bool {
	return p.has("n~") || slices.ContainsFunc(p.fields, func(f dateField) bool { return f.letter == 'S' && f.width > 6 })
}

// HasZone reports that it has a zone or an offset.
func (p *Pattern) HasZone() bool { return p.has(zoneLetters) }

// CheckReadable says why Parse would refuse any text, if it would. A lenient pattern is always readable.
func (p *Pattern) CheckReadable() error {
	if !p.lenient && p.has("hK") && !p.has("aHk") {
		return fmt.Errorf("the date pattern %q cannot tell morning from afternoon; use H for hours up to 23, or add a for AM and PM", p.source)
	}
	return nil
}

var (
	monthNames = [2][]string{
		strings.Fields("- Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"),
		strings.Fields("- January February March April May June July August September October November December"),
	}
	dayNames     = [2][]string{strings.Fields("Sun Mon Tue Wed Thu Fri Sat"), strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")}
	eraNames     = [2][]string{{"BC", "AD"}, {"Before Christ", "Anno Domini"}}
	halfNames    = [2][]string{{"AM", "PM"}, {"AM", "PM"}}
	quarterNames = [2][]string{strings.Fields("- Q1 Q2 Q3 Q4")}
)

// names gives the short and the long names of the numbers of a field, or nil if it has digits.
func (f *dateField) names() *[2][]string {
	switch {
	case f.letter == 'E':
		return &dayNames
	case f.letter == 'G':
		return &eraNames
	case f.letter == 'a':
		return &halfNames
	case f.width > 2 && (f.letter == 'M' || f.letter == 'L'):
		return &monthNames
	case f.width > 2 && f.letter|0x20 == 'q':
		return &quarterNames
	}
	return nil
}

// leastDigits is how many digits it takes when it touches other numbers, or 0 if it is no number.
func (f *dateField) leastDigits() int {
	switch {
	case f.plain != "" && f.plain[0]-'0' <= 9:
		return 1
	case f.slot < 0 || f.names() != nil:
		return 0
	case f.isYear() && f.width != 2:
		return max(f.width, 4)
	}
	return f.width
}

func (f *dateField) isYear() bool { return f.letter == 'u' || f.letter|0x20 == 'y' }
