package expression

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/spelling"
)

// step applies a function, with its arguments, to a subject.
type step func(file FlowFile, subject value) (value, error)

type function struct {
	least, most int
	// bind checks and prepares what it can before any flowfile is seen.
	bind func(args []operand) (step, error)
}

// starters begin an expression; they take no subject.
var starters = map[string]function{
	"now":     nullary(func(value) value { return date(time.Now()) }),
	"UUID":    nullary(func(value) value { return text(uuid.NewString()) }),
	"literal": unary(func(_, arg value) value { return arg }),
}

var functions = map[string]function{
	"isNull":  nullary(func(s value) value { return boolean(s.isNull()) }),
	"notNull": nullary(func(s value) value { return boolean(!s.isNull()) }),
	"isEmpty": nullary(func(s value) value { return boolean(isEmpty(s)) }),
	"not":     nullary(not),
	"and":     logical(false),
	"or":      logical(true),
	"ifElse":  {2, 2, ifElse},

	"equals":           predicate(func(s, arg string) bool { return s == arg }),
	"equalsIgnoreCase": predicate(strings.EqualFold),
	"contains":         predicate(strings.Contains),
	"startsWith":       predicate(strings.HasPrefix),
	"endsWith":         predicate(strings.HasSuffix),

	"gt":       comparison(func(order int) bool { return order > 0 }),
	"ge":       comparison(func(order int) bool { return order >= 0 }),
	"lt":       comparison(func(order int) bool { return order < 0 }),
	"le":       comparison(func(order int) bool { return order <= 0 }),
	"plus":     arithmetic('+'),
	"minus":    arithmetic('-'),
	"multiply": arithmetic('*'),
	"divide":   arithmetic('/'),
	"mod":      arithmetic('%'),
	"toNumber": eager(0, 0, func(s, _, _ value) (value, error) { return s.truncated() }),

	"append":              unary(func(s, arg value) value { return text(s.String() + arg.String()) }),
	"prepend":             unary(func(s, arg value) value { return text(arg.String() + s.String()) }),
	"length":              nullary(func(s value) value { return integer(int64(utf8.RuneCountInString(s.String()))) }),
	"toUpper":             mapping(strings.ToUpper),
	"toLower":             mapping(strings.ToLower),
	"trim":                mapping(trim),
	"replace":             eager(2, 2, replace),
	"replaceAll":          {2, 2, replaceAll},
	"replaceNull":         fallback(value.isNull),
	"replaceEmpty":        fallback(isEmpty),
	"substring":           eager(1, 2, substring),
	"substringBefore":     cut(strings.Index, false),
	"substringBeforeLast": cut(strings.LastIndex, false),
	"substringAfter":      cut(strings.Index, true),
	"substringAfterLast":  cut(strings.LastIndex, true),

	"format": {1, 2, format},
	"toDate": {0, 2, toDate},
}

func lookUp(name string, hasSubject bool) (function, error) {
	starter, starts := starters[name]
	follower, follows := functions[name]
	switch {
	case starts && hasSubject:
		return function{}, fmt.Errorf("%s takes no subject; start an expression with it", name)
	case follows && !hasSubject:
		return function{}, fmt.Errorf("%s needs a subject, as in ${filename:%[1]s(...)}", name)
	case starts:
		return starter, nil
	case follows:
		return follower, nil
	}
	names := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(starters)))
	if closest := spelling.Closest(name, names); closest != "" {
		return function{}, fmt.Errorf("unknown function %.40q; did you mean %q?", name, closest)
	}
	return function{}, fmt.Errorf("unknown function %.40q; the functions are %s", name, strings.Join(names, ", "))
}

func (f function) arity() string {
	switch {
	case f.least != f.most:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	case f.most == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.most)
}

// eager makes a function that evaluates its arguments first. One that is left out is null.
func eager(least, most int, apply func(subject, first, second value) (value, error)) function {
	return function{least, most, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (_ value, err error) {
			var values [2]value
			for i, arg := range args {
				if values[i], err = arg.evaluate(file); err != nil {
					return null, err
				}
			}
			return apply(subject, values[0], values[1])
		}, nil
	}}
}

func nullary(apply func(subject value) value) function {
	return eager(0, 0, func(subject, _, _ value) (value, error) { return apply(subject), nil })
}

func unary(apply func(subject, arg value) value) function {
	return eager(1, 1, func(subject, arg, _ value) (value, error) { return apply(subject, arg), nil })
}

// prepared parses an argument: once if it is a literal, or else at each use.
func prepared[T any](arg operand, parse func(string) (T, error)) (func(FlowFile) (T, error), error) {
	if arg.compute == nil {
		parsed, err := parse(arg.literal.String())
		return func(FlowFile) (T, error) { return parsed, nil }, err
	}
	return func(file FlowFile) (parsed T, err error) {
		source, err := arg.compute(file)
		if err != nil {
			return parsed, err
		}
		return parse(source.String())
	}, nil
}

func isEmpty(subject value) bool { return trim(subject.String()) == "" }

func not(subject value) value {
	if subject.isNull() {
		return null
	}
	return boolean(!subject.isTrue())
}

// logical makes "and" or "or". A subject equal to decisive settles the result.
func logical(decisive bool) function {
	return function{1, 1, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			if subject.isTrue() == decisive {
				return boolean(decisive), nil
			}
			other, err := args[0].evaluate(file)
			return boolean(other.isTrue()), err
		}, nil
	}}
}

func ifElse(args []operand) (step, error) {
	return func(file FlowFile, subject value) (value, error) {
		if subject.isTrue() {
			return args[0].evaluate(file)
		}
		return args[1].evaluate(file)
	}, nil
}

func fallback(missing func(value) bool) function {
	return function{1, 1, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			if missing(subject) {
				return args[0].evaluate(file)
			}
			return subject, nil
		}, nil
	}}
}
