package expression

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// runeSet is a set of characters, as ranges in any order.
type runeSet [][2]rune

var shorthands = map[rune]runeSet{
	'd': rangesOf("09"), 'w': rangesOf("09AZ__az"), 's': rangesOf("\t\r  "), 'v': rangesOf("\n\r\u0085\u0085\u2028\u2029"),
	'h': append(setOf(" \t\u00a0\u1680\u180e\u202f\u205f\u3000"), rangesOf("\u2000\u200a")...),
}

// posixClasses hold only ASCII.
var posixClasses = map[string]string{
	"Lower": "az", "Upper": "AZ", "ASCII": "\x00\x7f", "Alpha": "AZaz", "Digit": "09", "Alnum": "09AZaz", "Punct": "!/:@[`{~",
	"Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Cntrl": "\x00\x1f\x7f\x7f", "XDigit": "09AFaf", "Space": "\t\r  ",
}

var (
	propertyName = regexp.MustCompile(`^(?:\{[^}]*\}|[A-Z])`)
	bracketedSet = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
)

// rangesOf takes the first and the last character of each range.
func rangesOf(pairs string) (set runeSet) {
	for pair := range slices.Chunk([]rune(pairs), 2) {
		set = append(set, [2]rune(pair))
	}
	return set
}

func setOf(members string) (set runeSet) {
	for _, c := range members {
		set = append(set, [2]rune{c, c})
	}
	return set
}

// not gives sorted ranges that do not touch.
func (s runeSet) not() (others runeSet) {
	next := rune(0)
	for _, r := range slices.SortedFunc(slices.Values(s), func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) }) {
		if r[0] > next {
			others = append(others, [2]rune{next, r[0] - 1})
		}
		next = max(next, r[1]+1)
	}
	if next <= unicode.MaxRune {
		others = append(others, [2]rune{next, unicode.MaxRune})
	}
	return others
}

// folded adds the other letter case: as in Java, of ASCII alone unless the flag u is set.
func (s runeSet) folded(flags regexFlags) runeSet {
	if !flags.ignoreCase {
		return s
	}
	last := rune(unicode.MaxASCII)
	if flags.unicodeCase {
		last = unicode.MaxRune
	}
	result := slices.Clone(s)
	for _, r := range s {
		for _, cased := range unicode.CaseRanges {
			for c := max(r[0], rune(cased.Lo)); c <= min(r[1], rune(cased.Hi), last); c++ {
				for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
					if other <= last {
						result = append(result, [2]rune{other, other})
					}
				}
			}
		}
	}
	return result.not().not()
}

// String spells the set for Go.
func (s runeSet) String() string {
	if len(s) == 0 {
		return `[^\x00-\x{10FFFF}]`
	}
	spelled := []byte{'['}
	for _, r := range s {
		spelled = fmt.Appendf(spelled, `\x{%x}-\x{%x}`, r[0], r[1])
	}
	return string(append(spelled, ']'))
}

// class reads what follows "[". Members are united, && intersects, and ^ negates the result.
func (t *translator) class() (runeSet, error) {
	if t.depth++; t.depth > maxDepth {
		return nil, fmt.Errorf("classes may nest at most %d deep", maxDepth)
	}
	defer func() { t.depth-- }()
	negated := t.take("^")
	var members, excluded runeSet
	for count := 0; ; count++ {
		switch {
		case !t.more():
			return nil, errors.New("missing closing ]")
		case bracketedSet.MatchString(t.rest):
			return nil, fmt.Errorf(`in Java's syntax, %s is only those characters; write a class such as \p{Alpha}`, bracketedSet.FindString(t.rest))
		case t.take("&&"):
			if count == 0 || !t.more() || t.rest[0] == ']' || t.rest[0] == '&' {
				return nil, errors.New("&& needs a class on each side")
			}
			members, excluded = nil, append(excluded, members.not()...)
		case count > 0 && t.take("]"):
			intersects := excluded != nil
			excluded = append(excluded, members.not()...)
			if t.combined = t.combined || intersects && excluded.not() != nil; negated {
				return excluded.not().not(), nil
			}
			return excluded.not(), nil
		default:
			set, err := t.item(true)
			if members = append(members, set...); err != nil || len(members) > maxPattern {
				return nil, cmp.Or(err, errors.New("it is too large"))
			}
		}
	}
}

// property reads what follows \p.
func (t *translator) property() (set runeSet, err error) {
	written := propertyName.FindString(t.rest)
	t.take(written)
	name := strings.Trim(written, "{}")
	if pairs, found := posixClasses[name]; found {
		return rangesOf(pairs).folded(regexFlags{ignoreCase: t.flags.ignoreCase}), nil
	}
	for _, prefix := range []string{"Is", "script=", "sc=", "general_category=", "gc="} {
		name = strings.TrimPrefix(name, prefix)
	}
	tables := []*unicode.RangeTable{cmp.Or(unicode.Categories[name], unicode.Scripts[name])}
	switch {
	case name == "Letter":
		tables[0] = unicode.L
	case name == "Alphabetic":
		tables = []*unicode.RangeTable{unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase}
	case t.flags.ignoreCase && (name == "Lu" || name == "Ll" || name == "Lt"):
		tables = []*unicode.RangeTable{unicode.Lu, unicode.Ll, unicode.Lt}
	case tables[0] == nil:
		return nil, fmt.Errorf(`the class \p%.40s is not supported; use one such as \p{Alpha}, \p{Lu} or \p{IsGreek}`, written)
	}
	add := func(low, high, stride rune) {
		for ; stride > 1 && low < high; low += stride {
			set = append(set, [2]rune{low, low})
		}
		set = append(set, [2]rune{low, high})
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return set, nil
}
