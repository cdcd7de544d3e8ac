package expression

import (
	"cmp"
	"errors"
	"math"
)

var errDivisionByZero = errors.New("division by zero")

// numeric makes a function of two numbers, which gives otherwise unless both are.
func numeric(otherwise value, apply func(a, b value) (value, error)) function {
	return eager(1, 1, func(subject, arg, _ value) (value, error) {
		a, errA := subject.number()
		b, errB := arg.number()
		if a.isNull() || b.isNull() {
			return otherwise, cmp.Or(errA, errB)
		}
		return apply(a, b)
	})
}

func comparison(holds func(order int) bool) function {
	return numeric(boolean(false), func(a, b value) (value, error) {
		if a.kind == integerKind && b.kind == integerKind {
			return boolean(holds(cmp.Compare(a.whole, b.whole))), nil
		}
		return boolean(holds(cmp.Compare(a.float(), b.float()))), nil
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
	})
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
