package rowquery

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type tokenKind uint8

// The kinds are in the order of tokenPattern's groups.
const (
	end tokenKind = iota
	word
	quotedName
	quotedText
	numeral
	symbol
)

type token struct {
	kind tokenKind
	// text has no quotes. key is a word in upper case, or a symbol.
	text, key string
	offset    int
}

var tokenPattern = regexp.MustCompile(`^(?:[\s\x{a0}\x{feff}]+|--[^\n]*|/\*(?s:.*?)\*/` +
	`|([\pL_][\pL\pN\pM_$]*)` +
	`|("(?:[^"]|"")*"|` + "`(?:[^`]|``)*`)" +
	`|('(?:[^']|'')*')` +
	`|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[\pL_]?)` +
	`|(<>|<=|>=|!=|\|\||[-+*/%=<>(),.;]))`)

// reserved words are never a name without quotes.
var reserved = strings.Fields(`ALL AND AS BETWEEN BY CASE CROSS DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FOR FROM FULL GROUP
	HAVING IN INNER INTERSECT IS JOIN LEFT LIKE LIMIT NATURAL NOT NULL OFFSET ON OR ORDER OUTER OVER RIGHT SELECT THEN TRUE UNION USING
	WHEN WHERE WINDOW WITH`)

// refusal is how the compiler stops; compile recovers it.
type refusal struct{ error }

// tokens is the SQL and a place in it.
type tokens struct {
	source string
	list   []token
	at     int
}

func (t *tokens) split() {
	for offset := 0; offset < len(t.source); {
		rest := t.source[offset:]
		match := tokenPattern.FindStringSubmatch(rest)
		if match == nil || match[0] == "/" && strings.HasPrefix(rest, "/*") {
			t.failAt(token{offset: offset}, "%.20q starts a quote or comment that is not closed, or is not SQL that can be used here", rest)
		}
		if kind := tokenKind(1 + slices.Index(match[1:], match[0])); kind != end {
			next := token{kind: kind, text: match[0], offset: offset}
			switch quote := rest[:1]; kind {
			case quotedName, quotedText:
				next.text = strings.ReplaceAll(next.text[1:len(next.text)-1], quote+quote, quote)
			case word, symbol:
				next.key = strings.ToUpper(next.text)
			}
			t.list = append(t.list, next)
		}
		offset += len(match[0])
	}
	t.list = append(t.list, token{offset: len(t.source)})
}

func (t *tokens) ahead(by int) token { return t.list[min(t.at+by, len(t.list)-1)] }
func (t *tokens) peek() token        { return t.ahead(0) }

func (t *tokens) next() token {
	next := t.peek()
	t.at = min(t.at+1, len(t.list)-1)
	return next
}

func (t *tokens) sees(anyOf ...string) bool { return slices.Contains(anyOf, t.peek().key) }

// accept consumes the words if all of them come next.
func (t *tokens) accept(sequence ...string) bool {
	for i, key := range sequence {
		if t.ahead(i).key != key {
			return false
		}
	}
	t.at += len(sequence)
	return true
}

// choose consumes one of the words and gives it, or gives nothing.
func (t *tokens) choose(anyOf ...string) string {
	if t.sees(anyOf...) {
		return t.next().key
	}
	return ""
}

func (t *tokens) expect(sequence ...string) {
	if !t.accept(sequence...) {
		t.expected(strings.Join(sequence, " "))
	}
}

func (t *tokens) seesName() bool {
	return t.peek().kind == quotedName || t.peek().kind == word && !t.sees(reserved...)
}

func (t *tokens) name() string {
	if !t.seesName() {
		t.expected("a name")
	}
	return t.next().text
}

// alias reads a name with or without AS.
func (t *tokens) alias() (string, bool) {
	if t.accept("AS") || t.seesName() {
		return t.name(), true
	}
	return "", false
}

func (t *tokens) expected(what string) {
	if t.peek().kind == end {
		t.fail("expected %s, but the query ends", what)
	}
	t.fail("expected %s, not %.40q", what, t.peek().text)
}

func (t *tokens) fail(format string, args ...any) { t.failAt(t.peek(), format, args...) }

func (t *tokens) failAt(at token, format string, args ...any) {
	before := t.source[:at.offset]
	line, column := 1+strings.Count(before, "\n"), 1+len([]rune(before[strings.LastIndexByte(before, '\n')+1:]))
	panic(refusal{fmt.Errorf("%s (at %d:%d of the query)", fmt.Sprintf(format, args...), line, column)})
}
