package expression

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
)

// A selector starts an expression with several values. The functions after it apply
// to each, and must end in a condition or, after an all... selector, in join or count.
type selector struct {
	least, most int
	bind        func(args []operand) (func(FlowFile) ([]value, error), error)
}

var selectors = map[string]selector{
	"anyAttribute": {1, many, namedValues}, "allAttributes": {1, many, namedValues},
	"anyMatchingAttribute": {1, many, matchingValues}, "allMatchingAttributes": {1, many, matchingValues},
	"anyDelineatedValue": {2, 2, delineatedValues}, "allDelineatedValues": {2, 2, delineatedValues},
}

func namedValues(args []operand) (func(FlowFile) ([]value, error), error) {
	attributes := make([]operand, len(args))
	for i, arg := range args {
		attributes[i] = attribute(arg)
	}
	return func(file FlowFile) ([]value, error) { return evaluateAll(file, attributes) }, nil
}

func matchingValues(args []operand) (func(FlowFile) ([]value, error), error) {
	patterns := make([]func(FlowFile) (*Pattern, error), len(args))
	for i, arg := range args {
		var err error
		if patterns[i], err = prepared(arg, CompilePattern); err != nil {
			return nil, err
		}
	}
	return func(file FlowFile) (values []value, err error) {
		listed, ok := file.(interface {
			Attributes() iter.Seq2[string, string]
		})
		if !ok {
			return nil, nil
		}
		for _, patternFor := range patterns {
			pattern, err := patternFor(file)
			if err != nil {
				return nil, err
			}
			for name, found := range listed.Attributes() {
				if pattern.MatchWhole(name) {
					values = append(values, text(found))
				}
			}
		}
		return values, nil
	}, nil
}

func delineatedValues(args []operand) (func(FlowFile) ([]value, error), error) {
	patternFor, err := prepared(args[1], CompilePattern)
	return func(file FlowFile) (values []value, err error) {
		whole, errWhole := args[0].evaluate(file)
		pattern, errPattern := patternFor(file)
		if err := cmp.Or(errWhole, errPattern); err != nil || whole.isNull() {
			return nil, err
		}
		parts, err := pattern.split(whole.String())
		for _, part := range parts {
			values = append(values, text(part))
		}
		return values, err
	}, err
}

func isReducer(c call) bool { return c.name == "join" || c.name == "count" }

// selection puts together a selector and the calls after it.
func selection(first call, calls []call) (operand, error) {
	list, err := selectors[first.name].bind(first.args)
	if err != nil {
		return operand{}, err
	}
	isAny, reducer := strings.HasPrefix(first.name, "any"), slices.IndexFunc(calls, isReducer)
	switch {
	case isAny && reducer >= 0:
		return operand{}, errors.New("it takes a condition; for join or count, use the selector that starts with all")
	case reducer < 0 && (len(calls) == 0 || !slices.Contains(conditions, calls[len(calls)-1].name)):
		return operand{}, errors.New("it gives several values, so it must end in a condition, join or count")
	}
	result := operand{parts: first.args, calls: calls}
	for _, arg := range first.args {
		if arg.compute == nil && (first.name == "anyAttribute" || first.name == "allAttributes") {
			result.reads = append(result.reads, arg.literal.String())
		}
	}
	// As in NiFi, no value counts as one null.
	values := func(file FlowFile) ([]value, error) {
		values, err := list(file)
		if len(values) == 0 {
			values = []value{null}
		}
		return values, err
	}
	if reducer < 0 {
		result.compute = quantify(values, calls, isAny)
		return result, nil
	}
	result.calls, result.compute = calls[:reducer+1], reduce(values, calls[:reducer], calls[reducer])
	return chain(result, calls[reducer+1:]), nil
}

// quantify stops at the first value for which the condition is decisive.
func quantify(list func(FlowFile) ([]value, error), calls []call, decisive bool) func(FlowFile) (value, error) {
	return func(file FlowFile) (value, error) {
		values, err := list(file)
		for i := 0; i < len(values) && err == nil; i++ {
			var result value
			if result, err = apply(file, values[i], calls); result.isTrue() == decisive {
				return boolean(decisive), err
			}
		}
		return boolean(!decisive), err
	}
}

func reduce(list func(FlowFile) ([]value, error), calls []call, reducer call) func(FlowFile) (value, error) {
	return func(file FlowFile) (value, error) {
		values, errValues := list(file)
		separators, errSeparator := evaluateAll(file, reducer.args)
		if err := cmp.Or(errValues, errSeparator); err != nil {
			return null, err
		}
		var joined strings.Builder
		var count int64
		for i, each := range values {
			result, err := apply(file, each, calls)
			if err != nil {
				return null, err
			}
			if count += counted(result).whole; reducer.name == "count" {
				continue
			}
			if i > 0 {
				joined.WriteString(separators[0].String())
			}
			if joined.WriteString(result.String()); joined.Len() > maxResult {
				return null, errTooLong
			}
		}
		if reducer.name == "count" {
			return integer(count), nil
		}
		return text(joined.String()), nil
	}
}

func counted(v value) value {
	if v.isNull() || v.kind == booleanKind && !v.isTrue() {
		return integer(0)
	}
	return integer(1)
}
