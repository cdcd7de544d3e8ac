package oracle

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// token is a piece of a statement, as it was written. The shared lexicons do not know q'[text]'.
type token struct {
	kind tokenKind
	text string
}

type tokenKind uint8

const (
	symbolToken tokenKind = iota
	spaceToken
	commentToken
	wordToken
	nameToken
	textToken
)

// tokens cuts up a statement. A quotation that is never closed runs to the end.
func tokens(sql string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for rest := sql; rest != ""; {
			kind, size := firstToken(rest)
			if !yield(token{kind, rest[:size]}) {
				return
			}
			rest = rest[size:]
		}
	}
}

func firstToken(s string) (tokenKind, int) {
	switch {
	case s[0] <= ' ':
		return spaceToken, 1
	case strings.HasPrefix(s, "--"):
		return commentToken, sizeThrough(s, 2, "\n")
	case strings.HasPrefix(s, "/*"):
		return commentToken, sizeThrough(s, 2, "*/")
	case s[0] == '"':
		return nameToken, sizeThrough(s, 1, `"`)
	}
	end := 0
	for end < len(s) && isWordByte(s[end]) {
		end++
	}
	if strings.HasPrefix(s[end:], "'") {
		switch strings.ToLower(s[:end]) {
		case "", "n":
			for end < len(s) && s[end] == '\'' {
				end = sizeThrough(s, end+1, "'")
			}
			return textToken, end
		case "q", "nq":
			closer, size := closerOf(s[end+1:])
			return textToken, sizeThrough(s, end+1+size, closer)
		}
	}
	if end == 0 {
		return symbolToken, 1
	}
	return wordToken, end
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// closerOf returns what ends a q quotation whose delimiter s starts with, and the size of that.
func closerOf(s string) (closer string, size int) {
	opener, size := utf8.DecodeRuneInString(s)
	if at := strings.IndexRune("[{(<", opener); at >= 0 {
		return "]})>"[at:at+1] + "'", size
	}
	return s[:size] + "'", size
}

func sizeThrough(s string, from int, closer string) int {
	if at := strings.Index(s[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(s)
}

func (t token) isBlank() bool { return t.kind == spaceToken || t.kind == commentToken }

// name is what the server makes of a word or a quoted name, and empty for other tokens.
func (t token) name() string {
	if t.kind != wordToken && t.kind != nameToken {
		return ""
	}
	return foldName(t.text)
}

// standard spells a text token as plain 'text'.
func (t token) standard() string {
	prefix, rest, _ := strings.Cut(t.text, "'")
	if !strings.ContainsAny(prefix, "qQ") {
		return "'" + rest
	}
	closer, size := closerOf(rest)
	return quoteText(strings.TrimSuffix(rest[size:], closer))
}

// firstWords returns the first two, in upper case.
func firstWords(sql string) (first, second string) {
	for t := range tokens(sql) {
		switch {
		case t.isBlank() || t.text == "(":
		case first == "" && t.kind == wordToken:
			first = t.name()
		default:
			return first, t.name()
		}
	}
	return first, ""
}

func isQuery(sql string) bool {
	verb, _ := firstWords(sql)
	return verb == "SELECT" || verb == "WITH"
}

// withoutLeadingLineComments keeps the driver from mistaking the kind of a
// statement: it takes an apostrophe in such a comment for the start of a text.
func withoutLeadingLineComments(sql string) string {
	kept, at := "", 0
	for t := range tokens(sql) {
		if !t.isBlank() {
			break
		}
		if at += len(t.text); !strings.HasPrefix(t.text, "--") {
			kept += t.text
		}
	}
	if len(kept) == at {
		return sql
	}
	return kept + sql[at:]
}

// replaceMarkers is dialect.Lexicon.Rewrite, with n counting from 0.
func replaceMarkers(sql string, marker func(n int) string) (string, int) {
	var out strings.Builder
	count, pending := 0, false
	settle := func() {
		if pending {
			out.WriteString(marker(count))
			count, pending = count+1, false
		}
	}
	for t := range tokens(sql) {
		switch {
		case t.text != "?":
			settle()
			out.WriteString(t.text)
		case pending:
			out.WriteByte('?')
			pending = false
		default:
			pending = true
		}
	}
	settle()
	return out.String(), count
}
