package dialect

import (
	"iter"
	"strings"
)

// Lexicon says how a database quotes and comments, beyond the standard's
// 'text', "name", -- and /* */.
type Lexicon struct {
	// Backslashes escape the next character in 'text' and "text".
	Backslashes bool
	// EscapeStrings are E'text', in which backslashes escape.
	EscapeStrings bool
	// DollarQuotes are $tag$text$tag$.
	DollarQuotes bool
	// Backticks and Brackets quote names.
	Backticks, Brackets bool
	// DoubledBrackets says that "]]" in [a name] is one "]".
	DoubledBrackets bool
	NestedComments  bool
	// HashComments start at "#", and "--" starts one only before white space.
	HashComments bool
}

// Rewrite replaces each "?" outside quotes and comments with marker(n), n
// counting from 1, and returns how many there were. "??" is a plain "?".
func (l Lexicon) Rewrite(sql string, marker func(n int) string) (string, int) {
	var out strings.Builder
	count := 0
	for kind, text := range l.spans(sql) {
		for kind == code {
			before, after, found := strings.Cut(text, "?")
			if !found {
				break
			}
			out.WriteString(before)
			if text, found = strings.CutPrefix(after, "?"); found {
				out.WriteByte('?')
				continue
			}
			count++
			out.WriteString(marker(count))
		}
		out.WriteString(text)
	}
	return out.String(), count
}

// Split cuts a script at each ";" outside quotes and comments, and leaves out
// empty statements. As in NiFi, `\;` anywhere is a ";" that does not cut.
func (l Lexicon) Split(sql string) []string {
	var statements []string
	var current strings.Builder
	blank := true
	finish := func() {
		if !blank {
			statements = append(statements, strings.TrimSpace(strings.ReplaceAll(current.String(), `\;`, ";")))
		}
		current.Reset()
		blank = true
	}
	for kind, text := range l.spans(sql) {
		if kind != code {
			current.WriteString(text)
			blank = blank && kind == comment
			continue
		}
		for piece := range strings.SplitAfterSeq(text, ";") {
			cuts := strings.HasSuffix(piece, ";") && !strings.HasSuffix(piece, `\;`)
			if cuts {
				piece = piece[:len(piece)-1]
			}
			current.WriteString(piece)
			blank = blank && strings.TrimSpace(piece) == ""
			if cuts {
				finish()
			}
		}
	}
	finish()
	return statements
}

// SplitStatements is Split for a script whose database is not known. A
// backslash in plain 'text' is an ordinary character.
func SplitStatements(sql string) []string {
	return Lexicon{EscapeStrings: true, DollarQuotes: true, Backticks: true}.Split(sql)
}

type spanKind uint8

const (
	code spanKind = iota
	quoted
	comment
)

// spans cuts sql into code, quotations and comments. One that is never closed
// runs to the end, and is the server's to refuse.
func (l Lexicon) spans(sql string) iter.Seq2[spanKind, string] {
	return func(yield func(spanKind, string) bool) {
		start := 0
		for at := 0; at < len(sql); {
			kind, size := l.token(sql[at:])
			if kind != code {
				if !yield(code, sql[start:at]) || !yield(kind, sql[at:at+size]) {
					return
				}
				start = at + size
			}
			at += size
		}
		yield(code, sql[start:])
	}
}

// token returns the kind and size of what s starts with.
func (l Lexicon) token(s string) (spanKind, int) {
	switch c := s[0]; {
	case c == '\'' || c == '"':
		return quoted, quotationSize(s, l.Backslashes)
	case c == '`' && l.Backticks:
		return quoted, quotationSize(s, false)
	case c == '[' && l.Brackets:
		size := sizeThrough(s, 1, "]")
		for l.DoubledBrackets && strings.HasPrefix(s[size:], "]") {
			size = sizeThrough(s, size+1, "]")
		}
		return quoted, size
	case l.EscapeStrings && (strings.HasPrefix(s, "E'") || strings.HasPrefix(s, "e'")):
		return quoted, 1 + quotationSize(s[1:], true)
	case c == '#' && l.HashComments,
		strings.HasPrefix(s, "--") && (!l.HashComments || len(s) == 2 || s[2] <= ' '):
		return comment, sizeThrough(s, 1, "\n")
	case strings.HasPrefix(s, "/*!") || strings.HasPrefix(s, "/*M!"):
		// MySQL runs these, so a statement made of one is not empty.
		return quoted, l.commentSize(s)
	case strings.HasPrefix(s, "/*"):
		return comment, l.commentSize(s)
	case c == '$' && l.DollarQuotes:
		end := 1
		for end < len(s) && (isLetter(s[end]) || end > 1 && isDigit(s[end])) {
			end++
		}
		if end < len(s) && s[end] == '$' {
			return quoted, sizeThrough(s, end+1, s[:end+1])
		}
	case isLetter(c):
		// A word is taken whole: neither its last "e" nor a "$" in it opens a quotation.
		end := 1
		for end < len(s) && (isLetter(s[end]) || isDigit(s[end]) || s[end] == '$') {
			end++
		}
		return code, end
	}
	return code, 1
}

func quotationSize(s string, backslashes bool) int {
	for at := 1; at < len(s); at++ {
		switch {
		case s[at] == '\\' && backslashes, s[at] == s[0] && at+1 < len(s) && s[at+1] == s[0]:
			at++
		case s[at] == s[0]:
			return at + 1
		}
	}
	return len(s)
}

func (l Lexicon) commentSize(s string) int {
	depth := 1
	for at := 2; at+1 < len(s); at++ {
		switch pair := s[at : at+2]; {
		case pair == "*/":
			at++
			if depth--; depth == 0 {
				return at + 1
			}
		case pair == "/*" && l.NestedComments:
			at++
			depth++
		}
	}
	return len(s)
}

// sizeThrough returns the size of s up to the end of the first closer at or
// after from.
func sizeThrough(s string, from int, closer string) int {
	if at := strings.Index(s[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(s)
}

func isLetter(c byte) bool { return c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
