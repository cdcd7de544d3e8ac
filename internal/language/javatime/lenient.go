package javatime

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// CompileLenient is Compile in the manner of the older SimpleDateFormat: brackets are plain
// text, a year has no plus sign, and Parse takes some texts whose meaning it has to guess.
// It still rolls no date over.
func CompileLenient(source string) (*Pattern, error) {
	p, err := compile(source, dialect{lenient: true})
	if err != nil {
		return nil, err
	}
	if p.lenient {
		cutting := *p
		cutting.shape = sync.OnceValue(p.compileShape)
		if strings.Contains(source, "[") {
			cutting.otherwise, _ = compile(source, dialect{lenient: true, sections: true})
		}
		p.otherwise = &cutting
	}
	return p, nil
}

// compileShape has a group for each field. It can tell where fields end that
// touch each other and are shorter than the pattern says.
func (p *Pattern) compileShape() *regexp.Regexp {
	var groups []string
	for _, f := range p.fields {
		group := `\d\d?`
		switch {
		case f.letter == 0:
			group = regexp.QuoteMeta(f.plain)
		case f.slot < 0:
			group = `Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?`
		case f.names() != nil:
			group = `[A-Za-z]+`
		case f.isYear() && f.width == 2:
			group = `\d\d`
		case f.isYear():
			group = `\d{4}`
		case f.letter == 'S':
			group = `\d{1,9}`
		case f.letter == 'D':
			group = `\d{1,3}`
		}
		groups = append(groups, group)
	}
	return regexp.MustCompile("^(" + strings.Join(groups, ")(") + ")$")
}

// all reads the whole text.
func (r *reading) all(p *Pattern) bool {
	if p.shape == nil {
		return r.fields(p.fields) && r.rest == ""
	}
	parts := p.shape().FindStringSubmatch(strings.Clone(r.rest))
	if parts == nil {
		return false
	}
	for i, f := range p.fields {
		r.rest, f.packed, f.reserved = parts[i+1], false, 0
		if !r.fields([]dateField{f}) || r.rest != "" {
			return false
		}
	}
	return true
}

// moment is resolve, but a lenient reading ignores the weekday, takes an hour with no AM or PM as it
// is written, and takes a time that the zone's clocks skip or repeat at one of the two offsets.
func (r *reading) moment(zone *time.Location) (time.Time, bool) {
	if !r.lenient {
		return r.resolve(zone)
	}
	hour, half := r.get("HKh", -1), r.get("a", -1)
	switch {
	case r.get("Kh", 0) > 12:
		return time.Time{}, false
	case half == 1 && hour < 12 && hour >= 0:
		hour += 12
	case half == 0 && hour == 12:
		hour = 0
	}
	if r.forget("E"); hour >= 0 {
		r.forget("HKha")
		r.set(slotOf('H'), hour)
	}
	if r.offset != nil || r.region != nil || r.get("HkmsSn", -1) < 0 {
		return r.resolve(zone)
	}
	wall, ok := r.resolve(time.UTC)
	return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone), ok
}

func (r *reading) forget(candidates string) {
	for i := range len(candidates) {
		r.known &^= 1 << slotOf(candidates[i])
	}
}
