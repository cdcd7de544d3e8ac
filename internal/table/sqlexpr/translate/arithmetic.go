package translate

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

// numbers brings the operands of arithmetic to one class, in which both engines compute alike.
func (t *translator) numbers(op sqlexpr.Op, args []term) ([]term, class) {
	args = each(args, func(x term) term {
		if x.class == boolean {
			return t.convert(x, integer)
		}
		return x
	})
	args, class := t.unify(args)
	switch {
	case !class.isNumber():
		t.refuse("engines differ in what %s does with %s", op, class)
	case op == sqlexpr.Abs:
	case t.either(sqlexpr.Loose) && (class == decimal || slices.ContainsFunc(args, func(x term) bool { return x.class == decimal })):
		t.refuse("one engine computes decimals in floating point")
	case t.derive(class, args).single:
		t.refuse("engines differ in how they round floating point of 32 bits")
	}
	return args, class
}

func (t *translator) arithmetic(op sqlexpr.Op, args []term) term {
	args, class := t.numbers(op, args)
	if op == sqlexpr.Quotient && class == integer {
		op = sqlexpr.WholeQuotient
	} else if op == sqlexpr.Quotient {
		op = sqlexpr.Divide
	}
	switch op {
	case sqlexpr.Divide:
		if class != float {
			return t.refuse("engines keep different numbers of digits of a quotient")
		}
		args[1] = t.divisor(args[1])
	case sqlexpr.WholeQuotient, sqlexpr.Remainder:
		if class != integer {
			return t.refuse("engines differ in what %s does with %s", op, class)
		}
		args[1] = t.divisor(args[1])
	default:
		if class == integer && !t.derive(class, args).wide {
			args[0] = t.apply(Widen, integer, args[0])
			args[0].wide = true
		}
	}
	if class == float && !slices.ContainsFunc(args, func(x term) bool { return x.class == float && x.constant == nil }) {
		args[0] = t.apply(ToFloat, float, args[0])
	}
	return t.apply(op, class, args...)
}

// divisor makes NULL of zero, where the source takes a row with one.
func (t *translator) divisor(x term) term {
	if t.from.Has(sqlexpr.FailsOnZero) || x.constant != nil && strings.Trim(string(value.AppendText(nil, *x.constant)), "-0.") != "" {
		return x
	}
	return t.apply(sqlexpr.NullIf, x.class, x, t.constant(value.Int(0), integer))
}

func (t *translator) round(op sqlexpr.Op, args []term) term {
	operands, class := t.numbers(op, args[:1])
	if len(args) > 1 {
		const mostDigits = 30
		if digits, ok := args[1].whole(); !ok || digits < 0 || digits > mostDigits {
			return t.refuse("%s is carried only with a constant number of fractional digits", op)
		}
	}
	switch {
	case class == integer:
		return operands[0]
	case class == float && op == sqlexpr.Round:
		return t.refuse("engines differ in how they round floating point")
	}
	return t.apply(op, class, append(operands, args[1:]...)...)
}
