package expression

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
)

// Outcome is one sort of value that a template may give for a row.
type Outcome struct {
	// Field has its kind. The Name is set if it is the value of that field, passed on.
	Field record.Field
	// Constant is set if it is always this value.
	Constant *record.Value
}

// Outcomes foresees the results of EvaluateRow, given those of the row's fields.
// For a name that is an attribute, fields gives nil.
func (t *Template) Outcomes(fields func(name string) []Outcome) []Outcome {
	return t.root.outcomes(fields)
}

// OfKind is the outcome of a function that gives that kind.
func OfKind(kind record.Kind) []Outcome { return []Outcome{{Field: record.Field{Kind: kind}}} }

// roundedDigits is the precision of a rounded decimal: the most that every format and database takes.
const roundedDigits = 38

func (o operand) outcomes(fields func(string) []Outcome) []Outcome {
	switch {
	case o.compute == nil && o.literal.isNull():
		return []Outcome{}
	case o.compute == nil:
		cell := o.literal.asCell()
		return []Outcome{{Field: record.Field{Kind: cell.Kind}, Constant: &cell}}
	case o.chained:
		outcomes := o.parts[0].outcomes(fields)
		for _, call := range o.calls {
			outcomes = call.outcomes(outcomes, fields)
		}
		return outcomes
	case len(o.reads) == 1 && o.calls == nil:
		if outcomes := fields(o.reads[0]); outcomes != nil {
			return outcomes
		}
	case len(o.calls) > 0:
		// A selector, whose last call gives a boolean or reduces.
		return o.calls[len(o.calls)-1].outcomes(OfKind(record.String), fields)
	}
	return OfKind(record.String)
}

var conditions = []string{
	"isNull", "notNull", "isEmpty", "not", "and", "or", "equals", "equalsIgnoreCase", "contains", "startsWith", "endsWith",
	"gt", "ge", "lt", "le", "in", "matches", "find", "isJson", "isValidDate",
}

func (c call) outcomes(subject []Outcome, fields func(string) []Outcome) []Outcome {
	arg := func(i int) []Outcome { return c.args[i].outcomes(fields) }
	floats := []record.Kind{record.Float32, record.Float64}
	moments := []record.Kind{record.Date, record.Time, record.Timestamp, record.Instant}
	switch c.name {
	case "literal":
		return arg(0)
	case "ifElse":
		return slices.Concat(arg(0), arg(1))
	case "replaceNull", "replaceEmpty":
		return slices.Concat(subject, arg(0))
	case "toNumber", "length", "indexOf", "lastIndexOf", "count", "nextInt", "random", "fromRadix", "toMicros", "toNanos":
		return OfKind(record.Int)
	case "now":
		return OfKind(record.Instant)
	case "toDate", "toInstant":
		if len(c.args) > 0 && len(subject) == 1 && only(subject, moments...) {
			return []Outcome{{Field: record.Field{Kind: subject[0].Field.Kind, Also: subject[0].Field.Also}}}
		}
		field := record.Field{Kind: dateForm(c.args)}
		if pattern := literalPattern(c.args); pattern == nil || pattern.HasNanoseconds() {
			// A seventh digit of a second travels as text.
			field.Also = []record.Kind{record.String}
		}
		return []Outcome{{Field: field}}
	case "round":
		if places := c.args[0].literal; places.kind == integerKind && places.whole < roundedDigits {
			return []Outcome{{Field: record.Field{Kind: record.Decimal, Precision: roundedDigits, Scale: int(places.whole)}}}
		}
		return OfKind(record.Decimal)
	case "toDecimal":
		if only(subject, floats...) {
			return OfKind(record.Float64)
		}
		return OfKind(record.Decimal)
	case "plus", "minus", "multiply", "divide", "mod":
		switch other := arg(0); {
		case only(slices.Concat(subject, other), append(moments, record.Int)...):
			return OfKind(record.Int)
		case only(subject, floats...) || only(other, floats...):
			return OfKind(record.Float64)
		}
		return OfKind(record.Decimal)
	}
	if slices.Contains(conditions, c.name) {
		return OfKind(record.Bool)
	}
	return OfKind(record.String)
}

// only leaves aside the strings that stand for odd values in a field of another kind.
func only(outcomes []Outcome, kinds ...record.Kind) bool {
	isOther := func(kind record.Kind) bool {
		return !slices.Contains(kinds, kind) && kind != record.String && kind != record.Unchanged
	}
	return !slices.ContainsFunc(outcomes, func(o Outcome) bool {
		return !slices.Contains(kinds, o.Field.Kind) || slices.ContainsFunc(o.Field.Also, isOther)
	})
}
