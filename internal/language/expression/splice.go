package expression

import "strings"

var stringEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`)

// Splicer builds a template from its source and the values of parameters. A
// value that lands inside an expression is quoted, so that it stays one value.
type Splicer struct {
	// Plain says that the text is no template, and nothing is to be quoted.
	Plain bool

	text strings.Builder
	// The state at the end of text.
	depth, dollars   int
	quote            byte
	escaped, comment bool
	// atSubject says that only blanks follow the last "${".
	atSubject bool
}

// Source appends part of the template.
func (s *Splicer) Source(source string) {
	s.text.WriteString(source)
	for i := 0; i < len(source) && !s.Plain; i++ {
		c := source[i]
		s.atSubject = s.atSubject && strings.IndexByte(blanks, c) >= 0
		switch {
		case s.comment:
			s.comment = c != '\n'
		case s.escaped:
			s.escaped = false
		case s.quote != 0:
			if s.escaped = c == '\\'; c == s.quote {
				s.quote = 0
			}
		case c == '{' && s.dollars%2 == 1:
			s.depth, s.atSubject = s.depth+1, true
		case s.depth == 0:
		case c == '}':
			s.depth--
		case c == '\'' || c == '"':
			s.quote = c
		case c == '#':
			s.comment = true
		}
		if s.dollars++; c != '$' {
			s.dollars = 0
		}
	}
}

// Value appends a parameter's value.
func (s *Splicer) Value(value string) {
	switch {
	case s.depth == 0:
		s.Source(value)
	case s.quote != 0:
		s.Source(stringEscaper.Replace(value))
	case s.atSubject:
		s.Source("literal('" + stringEscaper.Replace(value) + "')")
	default:
		s.Source("${literal('" + stringEscaper.Replace(value) + "')}")
	}
}

func (s *Splicer) String() string { return s.text.String() }
