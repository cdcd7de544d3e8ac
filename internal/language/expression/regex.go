package expression

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// Pattern is a regular expression. It is safe for concurrent use.
type Pattern struct {
	plain *regexp.Regexp
	// anchored says that it asks where Java's lines begin or end, and nullable that
	// it may have one of Java's empty matches right after another match.
	anchored, nullable bool
	longest            func() *regexp.Regexp
	// machine serves where plain would differ from Java, or hold too many matches at once.
	machine func() *machine
}

// CompilePattern reads a pattern as RE2 if it can, and otherwise as Java's. A class that
// is built of other classes is Java's too, though RE2 would take it for plain characters.
func CompilePattern(source string) (*Pattern, error) {
	plain, err := regexp.Compile(source)
	if err != nil || combinesClasses(source) {
		return CompileJavaPattern(source)
	}
	return newPattern(plain, source, false), nil
}

// CompileJavaPattern matches as Java does, and refuses what cannot be matched in linear time.
func CompileJavaPattern(source string) (*Pattern, error) {
	t, err := translate(source)
	if err != nil {
		return nil, err
	}
	translated := t.out.String()
	tree, err := syntax.Parse(translated, syntax.Perl)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		if problem.Code == syntax.ErrInvalidRepeatSize {
			problem.Code += " (the limit is 1000)"
		}
		err = errors.New(string(problem.Code))
	}
	var plain *regexp.Regexp
	if err == nil {
		plain, err = regexp.Compile(strings.ReplaceAll(translated, finalBreak, `\z`))
	}
	if err != nil {
		return nil, fmt.Errorf("the regular expression %.80q is not valid: %w", source, err)
	}
	p := newPattern(plain, translated, true)
	p.anchored, p.nullable = t.anchored, mayBeEmpty(tree)
	return p, nil
}

func newPattern(plain *regexp.Regexp, source string, java bool) *Pattern {
	return &Pattern{
		plain:   plain,
		machine: sync.OnceValue(func() *machine { return newMachine(source, java) }),
		longest: sync.OnceValue(func() *regexp.Regexp {
			longest := *plain
			longest.Longest()
			return &longest
		}),
	}
}

func mayBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpStar, syntax.OpQuest:
		return true
	}
	empty := 0
	for _, sub := range tree.Sub {
		if mayBeEmpty(sub) {
			empty++
		}
	}
	return empty == len(tree.Sub) || tree.Op == syntax.OpAlternate && empty > 0 || tree.Op == syntax.OpRepeat && tree.Min == 0
}

// differs reports that Go and Java may disagree on where the lines of a text begin and end.
func (p *Pattern) differs(text string) bool {
	return p.anchored && (text == "" || text[len(text)-1] == '\n' || strings.ContainsAny(text, lineBreaks[1:]))
}

// MatchString reports whether the text holds a match.
func (p *Pattern) MatchString(text string) bool {
	if p.differs(text) {
		return p.machine().start(text).find(0, false) != nil
	}
	return p.plain.MatchString(text)
}

// MatchWhole reports whether all of the text is a match.
func (p *Pattern) MatchWhole(text string) bool {
	if p.differs(text) {
		return p.machine().start(text).find(0, true) != nil
	}
	match := p.longest().FindStringIndex(text)
	return match != nil && match[1]-match[0] == len(text)
}

// boundsAtOnce limits the memory of Go's package, which gives all its matches together.
const boundsAtOnce = 1 << 18

// Matches yields the bounds of the groups of each match.
func (p *Pattern) Matches(text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		var last []int
		if !p.nullable && !p.differs(text) {
			most := 1 + boundsAtOnce/(2+2*p.plain.NumSubexp())
			matches := p.plain.FindAllStringSubmatchIndex(text, most)
			for _, last = range matches {
				if !yield(last) {
					return
				}
			}
			if len(matches) < most {
				return
			}
		}
		search := p.machine().start(text)
		for last = search.after(last); last != nil && yield(last); {
			last = search.after(last)
		}
	}
}

// maxParts bounds the memory that a selector's values take.
const (
	maxParts            = 1 << 18
	errManyParts reason = "the text has more than 262,144 parts"
)

// split cuts as Java does: empty parts at the end are dropped.
func (p *Pattern) split(text string) (parts []string, err error) {
	done := 0
	for match := range p.Matches(text) {
		if match[1] > 0 {
			parts, done = append(parts, text[done:match[0]]), match[1]
		}
		if len(parts) > maxParts {
			return nil, errManyParts
		}
	}
	for parts = append(parts, text[done:]); text != "" && len(parts) > 0 && parts[len(parts)-1] == ""; {
		parts = parts[:len(parts)-1]
	}
	return parts, nil
}

// replace changes every match, or only the first.
func (p *Pattern) replace(whole string, pieces []piece, all bool) (value, error) {
	var result strings.Builder
	done := 0
	for match := range p.Matches(whole) {
		result.WriteString(whole[done:match[0]])
		done = match[1]
		for _, piece := range pieces {
			result.WriteString(piece.plain)
			if piece.group >= 0 && match[2*piece.group] >= 0 {
				result.WriteString(whole[match[2*piece.group]:match[2*piece.group+1]])
			}
			if result.Len() > maxResult {
				return null, errTooLong
			}
		}
		if !all {
			break
		}
	}
	return text(result.String() + whole[done:]), nil
}

// piece is plain text, followed by a group of the match unless that is negative.
type piece struct {
	plain string
	group int
}

// parseReplacement reads Java's syntax, in which "$1a" is group 1 and then "a".
func parseReplacement(pattern *regexp.Regexp, source string) ([]piece, error) {
	isDigit := func(i int) bool { return i < len(source) && source[i] >= '0' && source[i] <= '9' }
	var pieces []piece
	var plain []byte
	for i := 0; i < len(source); i++ {
		switch {
		case source[i] == '\\' && i+1 < len(source):
			i++
			plain = append(plain, source[i])
		case source[i] != '$':
			plain = append(plain, source[i])
		case strings.HasPrefix(source[i:], "${"):
			name, _, closed := strings.Cut(source[i+2:], "}")
			group := pattern.SubexpIndex(name)
			if !closed || group < 0 {
				return nil, fmt.Errorf("the replacement uses ${%.40s}, but the pattern has no such group", name)
			}
			pieces, plain, i = append(pieces, piece{string(plain), group}), plain[:0], i+2+len(name)
		case !isDigit(i + 1):
			return nil, reason(`a $ in the replacement needs a group's number; write \$ for a dollar`)
		default:
			i++
			group := int(source[i] - '0')
			for isDigit(i+1) && group*10+int(source[i+1]-'0') <= pattern.NumSubexp() {
				i++
				group = group*10 + int(source[i]-'0')
			}
			if group > pattern.NumSubexp() {
				return nil, fmt.Errorf("the replacement uses $%d, but the pattern has no such group", group)
			}
			pieces, plain = append(pieces, piece{string(plain), group}), plain[:0]
		}
	}
	return append(pieces, piece{string(plain), -1}), nil
}
