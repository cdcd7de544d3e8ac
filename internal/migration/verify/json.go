package verify

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxJSONDepth bounds the stack. A deeper document is compared as text.
	maxJSONDepth = 10_000
	// foldAbove bounds the canonical bytes of an open array.
	foldAbove = 1 << 10
)

// member is a name of a JSON object, alone and with its value.
type member struct{ name, whole digest }

// json overlooks space, escapes, the spelling of numbers, the order of names and
// all but the last of equal ones. It writes nothing unless text is JSON.
func (e *encoder) json(f *form, text []byte) bool {
	start := len(e.out)
	e.members = e.members[:0]
	p := jsonParser{encoder: e, scanner: scanner{rest: text}, numbers: f}
	p.element(0)
	if !p.ended() {
		e.out = e.out[:start]
		return false
	}
	e.fold(start)
	return true
}

// fold replaces what has been written since start with its digest.
func (e *encoder) fold(start int) { e.digest(tagFolded, e.cut(start)) }

func (e *encoder) cut(start int) digest {
	d := digestOf(e.out[start:])
	e.out = e.out[:start]
	return d
}

type jsonParser struct {
	*encoder
	scanner
	numbers *form
}

func (p *jsonParser) space() {
	for p.skip(' ') || p.skip('\n') || p.skip('\t') || p.skip('\r') {
	}
}

// element reads a value and the space around it.
func (p *jsonParser) element(depth int) {
	p.space()
	switch {
	case p.failed || depth > maxJSONDepth:
		p.failed = true
	case p.skip('"'):
		p.text()
	case p.skip('['):
		p.array(depth + 1)
	case p.skip('{'):
		p.object(depth + 1)
	default:
		p.scalar()
	}
	p.space()
}

func (p *jsonParser) scalar() {
	size := 0
	for size < len(p.rest) && p.rest[size] > ' ' && p.rest[size] != ',' && p.rest[size] != ']' && p.rest[size] != '}' {
		size++
	}
	token := p.rest[:size]
	p.rest = p.rest[size:]
	switch string(token) {
	case "true", "false", "null":
		p.bytes(tagWord, token)
	default:
		p.need(isPlain(token) && p.spelledNumber(p.numbers, token, false))
	}
}

func (p *jsonParser) array(depth int) {
	start := len(p.out)
	p.out = append(p.out, tagArray)
	if p.space(); !p.skip(']') {
		for more := true; more && !p.failed; more = p.skip(',') {
			if p.element(depth); len(p.out)-start > foldAbove {
				p.fold(start)
			}
		}
		p.need(p.skip(']'))
	}
	p.out = append(p.out, tagArrayEnd)
	p.fold(start)
}

func (p *jsonParser) object(depth int) {
	start, first := len(p.out), len(p.members)
	if p.space(); !p.skip('}') {
		for more := true; more && !p.failed; more = p.skip(',') {
			p.space()
			p.need(p.skip('"'))
			p.text()
			name := digestOf(p.out[start:])
			p.space()
			p.need(p.skip(':'))
			p.element(depth)
			p.members = append(p.members, member{name, p.cut(start)})
		}
		p.need(p.skip('}'))
	}
	members := p.members[first:]
	slices.SortStableFunc(members, func(a, b member) int { return a.name.compare(b.name) })
	var sum digest
	for i, m := range members {
		if i == len(members)-1 || members[i+1].name != m.name {
			sum.add(m.whole)
		}
	}
	p.members = p.members[:first]
	p.digest(tagObject, sum)
}

// text reads the rest of a string. It copies only one that has escapes.
func (p *jsonParser) text() {
	unescaped := p.scratch[:0]
	for !p.failed {
		size := 0
		for size < len(p.rest) && p.rest[size] >= ' ' && p.rest[size] != '"' && p.rest[size] != '\\' {
			size++
		}
		run := p.rest[:size]
		p.rest = p.rest[size:]
		if !p.skip('"') {
			unescaped = utf8.AppendRune(append(unescaped, run...), p.escape())
			continue
		}
		if len(unescaped) > 0 {
			p.scratch = append(unescaped, run...)
			run = p.scratch
		}
		p.bytes(tagText, run)
		return
	}
}

func (p *jsonParser) escape() rune {
	const letters, characters = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if len(p.rest) > 1 && p.rest[0] == '\\' {
		if at := strings.IndexByte(letters, p.rest[1]); at >= 0 {
			p.rest = p.rest[2:]
			return rune(characters[at])
		}
	}
	r := p.codeUnit()
	if utf16.IsSurrogate(r) {
		r = utf16.DecodeRune(r, p.codeUnit())
		p.need(r != utf8.RuneError)
	}
	return r
}

func (p *jsonParser) codeUnit() rune {
	const size = len(`\u0000`)
	if len(p.rest) < size || !bytes.HasPrefix(p.rest, []byte(`\u`)) {
		p.failed = true
		return 0
	}
	unit, err := strconv.ParseUint(string(p.rest[2:size]), 16, 16)
	p.need(err == nil)
	p.rest = p.rest[size:]
	return rune(unit)
}
