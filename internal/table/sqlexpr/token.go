package sqlexpr

import (
	"regexp"
	"strings"
)

// Lexicon says how a catalogue quotes, beyond the standard's 'text' and "name".
type Lexicon struct {
	// Backslashes escape the next character in 'text'.
	Backslashes bool
	// Backticks and Brackets quote names.
	Backticks, Brackets bool
	// DoubledBrackets says that "]]" in [a name] is one "]".
	DoubledBrackets bool
	// NationalText is N'text'.
	NationalText bool
	// Comments are kept by a catalogue that stores SQL as it was written.
	Comments bool
}

// Token is a piece of SQL. Text is without its quotes and escapes.
type Token struct {
	Kind       TokenKind
	Text       string
	Start, End int
}

// TokenKind sorts tokens.
type TokenKind uint8

// The kinds of token. The zero Token stands for the end.
const (
	WordToken TokenKind = iota + 1
	NameToken
	TextToken
	NumberToken
	// HexToken is x'1f', and BitsToken is b'101'.
	HexToken
	BitsToken
	SymbolToken
)

// Is reports whether the token is one of these symbols or lower-case words.
func (t Token) Is(spellings ...string) bool {
	if t.Kind != WordToken && t.Kind != SymbolToken {
		return false
	}
	for _, spelling := range spellings {
		if len(t.Text) == len(spelling) && strings.EqualFold(t.Text, spelling) {
			return true
		}
	}
	return false
}

// Fold puts the ASCII letters of a name in lower case.
func Fold(name string) string {
	folded := []byte(name)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c | 0x20
		}
	}
	return string(folded)
}

// Tokens cuts SQL into tokens. It is not ok if a quotation is never closed.
func (l Lexicon) Tokens(sql string) (tokens []Token, ok bool) {
	for at := 0; at < len(sql); {
		kind, text, size := l.token(sql[at:])
		if size == 0 {
			return tokens, false
		}
		if kind != 0 {
			tokens = append(tokens, Token{kind, text, at, at + size})
		}
		at += size
	}
	return tokens, true
}

var (
	numberForm = regexp.MustCompile(`^(?:0[xX][0-9a-fA-F_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?)`)
	// longSymbols has each before those that it starts with.
	longSymbols = strings.Fields("!~~* !~~ ~~* ~~ <=> ->> -> :: <= >= <> != == => || && << >>")
)

// token reads what s starts with. White space and comments are of no kind.
func (l Lexicon) token(s string) (kind TokenKind, text string, size int) {
	switch c := s[0]; {
	case c <= ' ':
		return 0, "", 1
	case l.Comments && strings.HasPrefix(s, "--"):
		_, rest, _ := strings.Cut(s, "\n")
		return 0, "", len(s) - len(rest)
	case l.Comments && strings.HasPrefix(s, "/*"):
		_, rest, _ := strings.Cut(s[2:], "*/")
		return 0, "", len(s) - len(rest)
	case c == '\'':
		text, size = unquote(s, l.Backslashes)
		return TextToken, text, size
	case c == '"' || c == '`' && l.Backticks:
		text, size = unquote(s, false)
		return NameToken, text, size
	case c == '[' && l.DoubledBrackets:
		text, size = unquoteUpTo(']', s, false)
		return NameToken, text, size
	case c|0x20 == 'n' && l.NationalText && strings.HasPrefix(s[1:], "'"):
		if text, size = unquote(s[1:], false); size == 0 {
			return 0, "", 0
		}
		return TextToken, text, size + 1
	case c == '[' && l.Brackets:
		end := strings.IndexByte(s, ']')
		return NameToken, s[1:max(end, 1)], end + 1
	case (c|0x20 == 'x' || c|0x20 == 'b') && strings.HasPrefix(s[1:], "'"):
		if text, size = unquote(s[1:], false); size == 0 {
			return 0, "", 0
		}
		if c|0x20 == 'x' {
			return HexToken, text, size + 1
		}
		return BitsToken, text, size + 1
	case isDigit(c) || c == '.' && len(s) > 1 && isDigit(s[1]):
		text = numberForm.FindString(s)
		return NumberToken, strings.ReplaceAll(text, "_", ""), len(text)
	case isLetter(c):
		for size < len(s) && (isLetter(s[size]) || isDigit(s[size]) || s[size] == '$') {
			size++
		}
		return WordToken, s[:size], size
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(s, symbol) {
			return SymbolToken, symbol, len(symbol)
		}
	}
	return SymbolToken, s[:1], 1
}

// escapes leave the backslash before a wildcard, for LIKE to see.
var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unquote reads the quotation that s starts with. Its size is 0 if it has no end.
func unquote(s string, backslashes bool) (text string, size int) {
	return unquoteUpTo(s[0], s, backslashes)
}

func unquoteUpTo(closer byte, s string, backslashes bool) (text string, size int) {
	var out []byte
	for at := 1; at < len(s); at++ {
		switch c, last := s[at], at == len(s)-1; {
		case c == '\\' && backslashes && !last:
			at++
			if escape, ok := escapes[s[at]]; ok {
				out = append(out, escape...)
				continue
			}
		case c == closer && !last && s[at+1] == c:
			at++
		case c == closer:
			return string(out), at + 1
		}
		out = append(out, s[at])
	}
	return "", 0
}

func isLetter(c byte) bool { return c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// IsLiteral reports whether SQL is one constant, with at most a sign or a
// character set before it.
func (l Lexicon) IsLiteral(sql string) bool {
	tokens, _ := l.Tokens(sql)
	if len(tokens) == 2 && (tokens[0].Is("-", "+") || isIntroducer(tokens[0])) {
		tokens = tokens[1:]
	}
	if len(tokens) != 1 {
		return false
	}
	return TextToken <= tokens[0].Kind && tokens[0].Kind <= BitsToken || tokens[0].Is("null", "true", "false")
}

func isIntroducer(t Token) bool { return t.Kind == WordToken && t.Text[0] == '_' }
