package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
)

// Regexp compiles one of Java's regular expressions, with an error fit for a user.
// Go's package knows no line break but \n for ^ and $, so use it for names only,
// and CompilePattern for other text.
func Regexp(pattern string) (*regexp.Regexp, error) {
	compiled, err := CompilePattern(pattern)
	if err != nil {
		return nil, err
	}
	return compiled.plain, nil
}

// Pattern is a regular expression that matches as Java's does. It is safe for concurrent use.
type Pattern struct {
	plain *regexp.Regexp
	// anchored says that it asks where lines begin or end, and nullable that it may match no text.
	anchored, nullable bool
	whole              func() *regexp.Regexp
	// machine serves where plain would differ from Java.
	machine func() *machine
}

// CompilePattern takes Java's syntax, and refuses what cannot be matched in linear time.
func CompilePattern(source string) (*Pattern, error) {
	translated, anchored, err := translate(source)
	if err != nil {
		return nil, err
	}
	plainSource := strings.ReplaceAll(translated, finalBreak, `\z`)
	tree, err := syntax.Parse(translated, syntax.Perl)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		if problem.Code == syntax.ErrInvalidRepeatSize {
			problem.Code += " (the limit is 1000)"
		}
		err = errors.New(string(problem.Code))
	}
	p := &Pattern{anchored: anchored}
	if err == nil {
		p.plain, err = regexp.Compile(plainSource)
	}
	if err != nil {
		return nil, fmt.Errorf("the regular expression %.80q is not valid: %w", source, err)
	}
	p.nullable = mayBeEmpty(tree)
	p.machine = sync.OnceValue(func() *machine { return newMachine(tree) })
	p.whole = sync.OnceValue(func() *regexp.Regexp {
		whole, _ := regexp.Compile(`\A(?:` + plainSource + `)\z`)
		return whole
	})
	return p, nil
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
	if whole := p.whole(); whole != nil && !p.differs(text) {
		return whole.MatchString(text)
	}
	return p.machine().start(text).find(0, true) != nil
}

// FindAllSubmatchIndex gives the bounds of the groups of n matches, or of all if n is negative.
// Unlike Go's, it finds an empty match right after another match.
func (p *Pattern) FindAllSubmatchIndex(text []byte, n int) [][]int { return p.findAll(string(text), n) }

func (p *Pattern) findAll(text string, n int) (matches [][]int) {
	if !p.nullable && !p.differs(text) {
		return p.plain.FindAllStringSubmatchIndex(text, n)
	}
	return p.machine().start(text).findAll(n)
}

// maxMatches bounds the memory that the matches in one value take.
const (
	maxMatches            = 1 << 18
	errManyMatches reason = "the pattern matches more than 262,144 times"
)

// split cuts as Java does: empty parts at the end are dropped.
func (p *Pattern) split(text string) (parts []string, err error) {
	matches, done := p.findAll(text, maxMatches+1), 0
	if len(matches) > maxMatches {
		return nil, errManyMatches
	}
	for _, match := range matches {
		if match[1] > 0 {
			parts, done = append(parts, text[done:match[0]]), match[1]
		}
	}
	for parts = append(parts, text[done:]); text != "" && len(parts) > 0 && parts[len(parts)-1] == ""; {
		parts = parts[:len(parts)-1]
	}
	return parts, nil
}

// replace changes the first n matches.
func (p *Pattern) replace(whole string, pieces []piece, n int) (value, error) {
	var result strings.Builder
	matches, done := p.findAll(whole, n), 0
	if len(matches) > maxMatches {
		return null, errManyMatches
	}
	for _, match := range matches {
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
	}
	return text(result.String() + whole[done:]), nil
}

// Replacement turns one of Java's replacements into a template for the pattern's Expand and ReplaceAll.
func Replacement(pattern *regexp.Regexp, javaReplacement string) (string, error) {
	pieces, err := parseReplacement(pattern, javaReplacement)
	var template strings.Builder
	for _, piece := range pieces {
		template.WriteString(strings.ReplaceAll(piece.plain, "$", "$$"))
		if piece.group >= 0 {
			template.WriteString("${" + strconv.Itoa(piece.group) + "}")
		}
	}
	return template.String(), err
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
