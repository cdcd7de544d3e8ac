package expression

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"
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
		return null, cmp.Or(errStart, errEnd, error(reason("a position must be a number")))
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

// replaceMatches makes a function that changes every match, or only the first.
func replaceMatches(all bool) function {
	return function{2, 2, func(args []operand) (step, error) {
		patternFor, err := prepared(args[0], CompilePattern)
		if err != nil {
			return nil, err
		}
		var fixed []piece
		if args[0].compute == nil && args[1].compute == nil {
			pattern, _ := patternFor(nil)
			if fixed, err = parseReplacement(pattern.plain, args[1].literal.String()); err != nil {
				return nil, err
			}
		}
		return func(file FlowFile, subject value) (value, error) {
			if subject.isNull() {
				return null, nil
			}
			pattern, errPattern := patternFor(file)
			replacement, errReplacement := args[1].evaluate(file)
			pieces, err := fixed, cmp.Or(errPattern, errReplacement)
			if err == nil && pieces == nil {
				pieces, err = parseReplacement(pattern.plain, replacement.String())
			}
			if err != nil {
				return null, err
			}
			return pattern.replace(subject.String(), pieces, all)
		}, nil
	}}
}

func in(args []operand) (step, error) {
	return func(file FlowFile, subject value) (value, error) {
		values, err := evaluateAll(file, args)
		return boolean(!subject.isNull() && slices.ContainsFunc(values, func(v value) bool { return !v.isNull() && v.String() == subject.String() })), err
	}, nil
}

// searching makes a condition of a regular expression, which is false if either side is null.
func searching(holds func(*Pattern, string) bool) function {
	return function{1, 1, func(args []operand) (step, error) {
		patternFor, err := prepared(args[0], CompilePattern)
		return func(file FlowFile, subject value) (value, error) {
			if source, err := args[0].evaluate(file); subject.isNull() || source.isNull() {
				return boolean(false), err
			}
			pattern, err := patternFor(file)
			return boolean(err == nil && holds(pattern, subject.String())), err
		}, err
	}}
}

func position(index func(s, part string) int) function {
	return unary(func(subject, arg value) value {
		whole := subject.String()
		at := index(whole, arg.String())
		if subject.isNull() || arg.isNull() || at < 0 {
			return integer(-1)
		}
		return integer(int64(utf8.RuneCountInString(whole[:at])))
	})
}

func pad(left bool) function {
	return eager(1, 2, func(subject, first, second value) (value, error) {
		length, err := first.truncated()
		whole, filler := subject.String(), []rune(cmp.Or(second.String(), "_"))
		switch {
		case subject.isNull() || err != nil:
			return null, err
		case length.whole > maxResult:
			return null, errTooLong
		}
		var padding strings.Builder
		for i := range int(max(length.whole, 0)) - utf8.RuneCountInString(whole) {
			padding.WriteRune(filler[i%len(filler)])
		}
		if left {
			return text(padding.String() + whole), nil
		}
		return text(whole + padding.String()), nil
	})
}

func repeat(subject, first, second value) (value, error) {
	if subject.isNull() {
		return text(""), nil
	}
	if second.isNull() {
		second = first
	}
	least, errLeast := wholeArgument(first)
	most, errMost := wholeArgument(second)
	switch {
	case least < 1 || most < least:
		return null, cmp.Or(errLeast, errMost, error(reason("the count must be at least 1, and no more than a second one")))
	case most > maxResult || most*int64(len(subject.String())) > maxResult:
		return null, errTooLong
	}
	return text(strings.Repeat(subject.String(), int(least+rand.Int64N(most-least+1)))), nil
}
