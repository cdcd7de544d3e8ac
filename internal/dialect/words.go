package dialect

import (
	"iter"
	"strings"
)

// Words yields each word, quotation and sign of a statement as it is written, with its
// offset, and no comment. A comment that MySQL runs is read as part of the statement.
func (l Lexicon) Words(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for rest, running := sql, false; rest != ""; {
			kind, size := l.token(rest)
			switch {
			case kind == quoted && rest[0] == '/':
				_, rest, _ = strings.Cut(rest, "!")
				rest, running = strings.TrimLeft(rest, "0123456789"), true
				continue
			case running && strings.HasPrefix(rest, "*/"):
				kind, size, running = comment, 2, false
			case kind == code && isInWord(rest[0]):
				for size < len(rest) && isInWord(rest[size]) {
					size++
				}
			}
			if kind != comment && rest[0] > ' ' && !yield(len(sql)-len(rest), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func isInWord(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' }
