package expression

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

func predicate(holds func(subject, arg string) bool) function {
	return unary(func(subject, arg value) value {
		return boolean(!subject.isNull() && !arg.isNull() && holds(subject.String(), arg.String()))
	})
}

func mapping(apply func(string) string) function {
	return nullary(func(subject value) value {
		if subject.isNull() {
			return null
		}
		return text(apply(subject.String()))
	})
}

// cut keeps one side of a separator, or everything if there is none.
func cut(index func(s, separator string) int, after bool) function {
	return unary(func(subject, arg value) value {
		whole, separator := subject.String(), arg.String()
		at := index(whole, separator)
		switch {
		case at < 0 || separator == "":
			return text(whole)
		case after:
			return text(whole[at+len(separator):])
		}
		return text(whole[:at])
	})
}

func substring(subject, first, second value) (value, error) {
	characters := []rune(subject.String())
	if second.isNull() {
		second = integer(int64(len(characters)))
	}
	start, errStart := first.truncated()
	end, errEnd := second.truncated()
	switch {
	case start.isNull() || end.isNull():
		return null, cmp.Or(errStart, errEnd, errors.New("a position must be a number"))
	case start.whole < 0 || start.whole > end.whole || end.whole > int64(len(characters)):
		return text(""), nil
	}
	return text(string(characters[start.whole:end.whole])), nil
}

func replace(subject, search, replacement value) (value, error) {
	if subject.isNull() || search.isNull() {
		return subject, nil
	}
	whole, old, with := subject.String(), search.String(), replacement.String()
	if int64(strings.Count(whole, old))*int64(len(with)-len(old)) > maxResult {
		return null, errTooLong
	}
	return text(strings.ReplaceAll(whole, old, with)), nil
}

// Regexp compiles a regular expression, with an error fit for a user.
func Regexp(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w (the syntax is RE2, which has no lookaround or backreferences)", err)
	}
	return compiled, nil
}

func replaceAll(args []operand) (step, error) {
	patternFor, err := prepared(args[0], Regexp)
	if err != nil {
		return nil, err
	}
	if args[0].compute == nil && args[1].compute == nil {
		pattern, _ := patternFor(nil)
		if _, err := parseReplacement(pattern, args[1].literal.String()); err != nil {
			return nil, err
		}
	}
	return func(file FlowFile, subject value) (value, error) {
		if subject.isNull() {
			return null, nil
		}
		pattern, errPattern := patternFor(file)
		replacement, errReplacement := args[1].evaluate(file)
		if err := cmp.Or(errPattern, errReplacement); err != nil {
			return null, err
		}
		pieces, err := parseReplacement(pattern, replacement.String())
		if err != nil {
			return null, err
		}
		return replaceMatches(pattern, subject.String(), pieces)
	}, nil
}

// piece is plain text, followed by a group of the match unless that is negative.
type piece struct {
	plain string
	group int
}

func replaceMatches(pattern *regexp.Regexp, whole string, pieces []piece) (value, error) {
	var result strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(whole, -1) {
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
		case !isDigit(i + 1):
			return nil, errors.New(`a $ in the replacement needs a group's number; write \$ for a dollar`)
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
