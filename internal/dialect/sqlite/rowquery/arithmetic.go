package rowquery

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// numericKind is the kind in which operands are computed. Text is read as an exact number.
func (c *compiler) numericKind(what string, operands ...expr) record.Kind {
	kind := record.Int
	for _, e := range operands {
		switch of := e.field.Kind; {
		case value.IsFloat(of):
			kind = record.Float64
		case of == record.Decimal || e.textual():
			if kind == record.Int {
				kind = record.Decimal
			}
		case of != record.Int && !e.untyped():
			c.fail("%s takes numbers, not %s", what, of)
		}
	}
	return kind
}

func (c *compiler) arithmetic(operator string, a, b expr) expr {
	field := record.Field{Kind: c.numericKind(operator, a, b)}
	if field.Kind == record.Float64 {
		return c.apply(operator, field, onFloats(floatOperators[operator], operator == "/" || operator == "%"), a, b)
	}
	if field.Kind == record.Decimal {
		wholeA, scaleA := a.size()
		wholeB, scaleB := b.size()
		switch operator {
		case "+", "-", "%":
			field = decimalField(max(wholeA, wholeB)+1, max(scaleA, scaleB))
		case "*":
			field = decimalField(wholeA+wholeB, scaleA+scaleB)
		}
	}
	var x, y number
	return c.apply(operator, field, func(in []record.Value) (record.Value, error) {
		err := cmp.Or(x.set(in[0]), y.set(in[1]))
		// A mixed column's 1.5 must not be cut as a quotient of integers is.
		if field.Kind == record.Int && operator == "/" && err == nil && x.scale+y.scale == 0 {
			if err = x.divide(&y); err == nil {
				x.round(0, towardZero)
			}
		} else if err == nil {
			err = x.operate(operator, &y)
		}
		if err != nil {
			return record.Value{}, err
		}
		return x.as(field.Kind)
	}, a, b)
}

func (n *number) operate(operator string, m *number) error {
	switch operator {
	case "/":
		return n.divide(m)
	case "%":
		return n.remainder(m)
	case "*":
		n.multiply(m)
	default:
		n.add(m, operator == "-")
	}
	return nil
}

func (n *number) as(kind record.Kind) (record.Value, error) {
	if kind == record.Int {
		return n.integer()
	}
	return n.decimal()
}

var floatOperators = map[string]func(x, y float64) float64{
	"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
	"*": func(x, y float64) float64 { return x * y }, "/": func(x, y float64) float64 { return x / y },
	"%": math.Mod, "POWER": math.Pow,
	"SQRT":  func(x, _ float64) float64 { return math.Sqrt(x) },
	"EXP":   func(x, _ float64) float64 { return math.Exp(x) },
	"LN":    func(x, _ float64) float64 { return math.Log(x) },
	"LOG10": func(x, _ float64) float64 { return math.Log10(x) },
}

// onFloats takes one operand or two.
func onFloats(compute func(x, y float64) float64, divides bool) operation {
	return func(in []record.Value) (record.Value, error) {
		x, errX := floatOf(in[0], 64)
		y, errY := floatOf(in[len(in)-1], 64)
		if err := cmp.Or(errX, errY); err != nil {
			return record.Value{}, err
		}
		if divides && y == 0 {
			return record.Value{}, errDivisionByZero
		}
		return value.Float64(compute(x, y)), nil
	}
}

// changeSign compiles "-", "+" and ABS.
func (c *compiler) changeSign(name string, e expr) expr {
	field := record.Field{Kind: c.numericKind(name, e)}
	if field.Kind == record.Float64 {
		return c.apply("sign "+name, field, onFloats(func(x, _ float64) float64 {
			if name == "-" || name == "ABS" && math.Signbit(x) {
				return -x
			}
			return x
		}, false), e)
	}
	if field.Kind == record.Decimal {
		field = decimalField(e.size())
	}
	var n number
	return c.apply("sign "+name, field, func(in []record.Value) (record.Value, error) {
		if err := n.set(in[0]); err != nil {
			return record.Value{}, err
		}
		if name == "-" || name == "ABS" && n.units.Sign() < 0 {
			n.units.Neg(&n.units)
		}
		return n.as(field.Kind)
	}, e)
}

var roundings = map[string]rounding{"ROUND": halfAway, "TRUNCATE": towardZero, "FLOOR": down, "CEIL": up, "CEILING": up}

// roundCall takes its number of places written out, since the result's type depends on it.
func (c *compiler) roundCall(name string) expr {
	e, places, how := c.value(), 0, roundings[name]
	if how <= towardZero && c.accept(",") {
		negative := c.accept("-")
		if places = c.count(); places > maxDigits {
			c.fail("%s keeps %d places at most", name, maxDigits)
		} else if negative {
			places = -places
		}
	}
	field := record.Field{Kind: c.numericKind(name, e)}
	if whole, _ := e.size(); field.Kind == record.Decimal {
		field = decimalField(whole+1, max(places, 0))
	}
	var n number
	return c.apply(fmt.Sprint(name, places), field, func(in []record.Value) (record.Value, error) {
		if f := value.Float(in[0]); value.IsFloat(in[0].Kind) && field.Kind == record.Float64 && (math.IsNaN(f) || math.IsInf(f, 0)) {
			return value.Float64(f), nil
		}
		if err := n.set(in[0]); err != nil {
			return record.Value{}, err
		}
		n.round(places, how)
		v, err := n.as(field.Kind)
		if err != nil || field.Kind != record.Float64 {
			return v, err
		}
		f, err := floatOf(v, 64)
		return value.Float64(f), err
	}, e)
}

// total is SUM or AVG.
type total struct {
	kind      record.Kind
	average   bool
	count     int64
	float     float64
	sum, next number
	cell      []byte
}

func (t *total) Add(cell record.Value, back bool) error {
	v := unpack(cell)
	switch {
	case v.Kind == record.Null:
		return nil
	case t.kind == record.Float64 && back:
		return errors.New("a floating-point sum cannot drop rows from its window exactly; CAST the operand AS DECIMAL")
	case t.kind == record.Float64:
		f, err := floatOf(v, 64)
		t.float, t.count = t.float+f, t.count+1
		return err
	}
	if err := t.next.set(v); err != nil {
		return err
	}
	if t.count == 0 {
		t.sum.units.SetInt64(0)
		t.sum.divisor.Set(one)
	}
	if t.count++; back {
		t.count -= 2
	}
	t.sum.add(&t.next, back)
	return t.sum.reduce()
}

func (t *total) Result() (v record.Value, err error) {
	switch result := &t.next; {
	case t.count == 0:
	case t.kind == record.Float64 && t.average:
		v = value.Float64(t.float / float64(t.count))
	case t.kind == record.Float64:
		v = value.Float64(t.float)
	default:
		result.units.Set(&t.sum.units)
		result.divisor.Set(&t.sum.divisor)
		if result.scale = t.sum.scale; t.average {
			result.divisor.Mul(&result.divisor, result.spare.SetInt64(t.count))
		}
		v, err = result.as(t.kind)
	}
	v, t.cell = pack(t.cell[:0], v, t.kind)
	return v, err
}
