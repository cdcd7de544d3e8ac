package expression

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

const errDivisionByZero reason = "division by zero"

// numeric makes a function of two numbers, which gives otherwise unless both are.
func numeric(otherwise value, plain, inARow func(a, b value) (value, error)) function {
	return function{1, 1, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			arg, err := args[0].evaluate(file)
			switch {
			case err != nil:
				return null, err
			case inRow(file):
				return inARow(subject, arg)
			}
			a, errA := subject.number()
			b, errB := arg.number()
			if a.isNull() || b.isNull() {
				return otherwise, cmp.Or(errA, errB)
			}
			return plain(a, b)
		}, nil
	}}
}

func comparison(holds func(order int) bool) function {
	return numeric(boolean(false), func(a, b value) (value, error) {
		if a.kind == integerKind && b.kind == integerKind {
			return boolean(holds(cmp.Compare(a.whole, b.whole))), nil
		}
		return boolean(holds(cmp.Compare(a.float(), b.float()))), nil
	}, func(left, right value) (value, error) {
		a, errA := exactly(left)
		b, errB := exactly(right)
		// Text on both sides that is no number can only be meant as dates.
		if left.kind == dateKind && right.kind != integerKind || right.kind == dateKind && left.kind != integerKind || errA != nil && errB != nil {
			a, errA := asDate(true, left)
			b, errB := asDate(true, right)
			return boolean(!a.isNull() && !b.isNull() && holds(a.time().Compare(b.time()))), cmp.Or(errA, errB)
		}
		if left.isNull() || right.isNull() {
			return boolean(false), nil
		}
		return boolean(a.ratio != nil && b.ratio != nil && holds(a.ratio.Cmp(b.ratio))), cmp.Or(errA, errB)
	})
}

func arithmetic(operator byte) function {
	return numeric(null, func(a, b value) (value, error) {
		switch {
		case (operator == '/' || operator == '%') && b.float() == 0:
			return null, errDivisionByZero
		case a.kind == integerKind && b.kind == integerKind:
			return integerArithmetic(operator, a.whole, b.whole)
		}
		return decimalArithmetic(operator, a.float(), b.float())
	}, func(a, b value) (value, error) { return exactArithmetic(operator, a, b) })
}

func integerArithmetic(operator byte, a, b int64) (value, error) {
	var result int64
	var overflow bool
	switch operator {
	case '+':
		result = a + b
		overflow = (result > a) != (b > 0)
	case '-':
		result = a - b
		overflow = (result < a) != (b > 0)
	case '*':
		result = a * b
		overflow = b != 0 && result/b != a || a == math.MinInt64 && b == -1
	case '/':
		result = a / b
		overflow = a == math.MinInt64 && b == -1
	case '%':
		result = a % b
	}
	if overflow {
		return null, errOverflow
	}
	return integer(result), nil
}

func decimalArithmetic(operator byte, a, b float64) (value, error) {
	var result float64
	switch operator {
	case '+':
		result = a + b
	case '-':
		result = a - b
	case '*':
		result = a * b
	case '/':
		result = a / b
	case '%':
		result = math.Mod(a, b)
	}
	if math.IsInf(result, 0) {
		return null, errOverflow
	}
	return decimal(result), nil
}

func wholeArgument(arg value) (int64, error) {
	number, err := arg.truncated()
	if number.isNull() && err == nil {
		err = reason("an argument must be a number")
	}
	return number.whole, err
}

// casting makes a function of one number, which in a row is worked out exactly.
func casting(plain func(value) (value, error), inARow func(value, exact) (value, error)) function {
	return function{0, 0, func([]operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			if !inRow(file) {
				return plain(subject)
			}
			n, err := exactly(subject)
			if n.ratio == nil {
				return null, err
			}
			return inARow(subject, n)
		}, nil
	}}
}

var toNumber = casting(value.truncated, func(_ value, n exact) (value, error) {
	if whole := truncate(n.ratio).Num(); whole.IsInt64() {
		return integer(whole.Int64()), nil
	}
	return null, errOverflow
})

var toDecimal = casting(func(subject value) (value, error) {
	if _, err := subject.number(); err != nil {
		// A whole number may be too large for 64 bits, and not for a decimal.
		subject = text(trim(subject.text) + ".0")
	}
	number, err := subject.number()
	if number.isNull() {
		return null, err
	}
	return decimal(number.float()), nil
}, func(subject value, n exact) (value, error) {
	if n.whole = false; subject.floats() {
		return decimal(n.float()), nil
	}
	return n.value(), nil
})

func radixOf(source string) (int, error) {
	if radix, err := strconv.Atoi(source); err == nil && radix >= 2 && radix <= 36 {
		return radix, nil
	}
	return 0, reason("the radix is a whole number from 2 to 36")
}

func toRadix(args []operand) (step, error) {
	spell, err := withParsed(radixOf, func(subject string, radix int) (value, error) {
		number, err := text(subject).truncated()
		if number.isNull() {
			return null, cmp.Or(err, error(errNotNumber))
		}
		return text(strconv.FormatInt(number.whole, radix)), nil
	}).bind(args[:1])
	if len(args) == 1 {
		return spell, err
	}
	widen, _ := pad(true).bind([]operand{args[1], {literal: text("0")}})
	return func(file FlowFile, subject value) (value, error) {
		digits, err := spell(file, subject)
		if err != nil {
			return null, err
		}
		return widen(file, digits)
	}, err
}

func fromRadix(subject string, radix int) (value, error) {
	number, err := strconv.ParseInt(subject, radix, 64)
	if err != nil {
		return null, fmt.Errorf("%.40q %w", subject, reason("is not a 64-bit number in that radix"))
	}
	return integer(number), nil
}
