package translate

import (
	"math/big"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

// fallback spells a default.
func (t *translator) fallback(n *sqlexpr.Node) term {
	core, toDate := n, false
	for core.Op == sqlexpr.Cast {
		core, toDate = core.Args[0], toDate || core.Text == sqlexpr.ToDate
	}
	switch core.Op {
	case sqlexpr.LocalNow, sqlexpr.LocalDate, sqlexpr.LocalTime, sqlexpr.UTCNow, sqlexpr.UTCDate, sqlexpr.UTCTime:
		return t.clock(core, toDate)
	case sqlexpr.Epoch:
		if class := classOf(t.Column); class == integer || class == decimal {
			return t.apply(core.Op, integer)
		}
	case sqlexpr.Bits, sqlexpr.Number, sqlexpr.String:
		if core.Op == sqlexpr.Bits || t.Column.Family == schema.Bits {
			return t.bits(core)
		}
		if n.Op == sqlexpr.String && t.Column.Family == schema.Binary && t.Column.Override == "" {
			n = sqlexpr.Leaf(sqlexpr.Bytes, n.Text) // which need not be text that the target can hold
		}
	}
	return t.assign(t.term(n))
}

// clocks has the local ones and then those in UTC, each as a whole, a date and a time.
var clocks = [2][3]sqlexpr.Op{
	{sqlexpr.LocalNow, sqlexpr.LocalDate, sqlexpr.LocalTime}, {sqlexpr.UTCNow, sqlexpr.UTCDate, sqlexpr.UTCTime},
}

func (t *translator) clock(n *sqlexpr.Node, toDate bool) term {
	const whole, day, time = 0, 1, 2
	var zone, part int
	for z, parts := range clocks {
		for p, op := range parts {
			if op == n.Op {
				zone, part = z, p
			}
		}
	}
	if toDate {
		part = day
	}
	switch family := t.Column.Family; {
	case family == schema.Date && part != time:
		part = day
	case (family == schema.Time || family == schema.Duration) && part != day:
		part = time
	case family == schema.Timestamp && part != time, family == schema.Instant && part == whole:
	case (family == schema.Text || family == schema.Untyped) && n.Text == sqlexpr.PlainClock:
	default:
		return t.refuse("engines differ in what this type makes of %s", n.Op)
	}
	if t.Column.Override != "" && t.to.Has(sqlexpr.Typed) && part == time {
		return t.refuse("the type that was given for it may not take %s", n.Op)
	}
	return term{sql: t.style.Clock(clocks[zone][part], t.Column)}
}

func (t *translator) bits(n *sqlexpr.Node) term {
	base := 2
	if n.Op == sqlexpr.Number {
		base = 10
	}
	number, ok := new(big.Int).SetString("0"+n.Text, base)
	switch {
	case !ok:
		return t.refuse("%.40q is not a bit string", n.Text)
	case t.Column.Family == schema.Bits && t.Column.Override != "":
		return t.retypedBits(n.Text, number)
	case t.Column.Family != schema.Bits:
		return t.assign(t.constant(value.Text(number.String()), decimal))
	case t.Column.Type.Kind == record.String:
		return term{sql: t.style.Bits(n.Text, t.Column)}
	}
	digits := number.Text(2)
	return term{sql: t.style.Bits(strings.Repeat("0", max(t.Column.Type.Bits-len(digits), 0))+digits, t.Column)}
}

// retypedBits takes the default of a bit string the way that its values go into the type given for it.
func (t *translator) retypedBits(digits string, number *big.Int) term {
	from, v := t.Column.Type, value.Text(digits)
	if from.Kind != record.String {
		v = record.Value{Kind: record.Decimal, Bytes: number.Append(nil, 10)}
	}
	err := schema.NewInterpreter(from, t.Given).Apply(&v)
	if err == nil && t.Given.Bits != 0 {
		err = schema.NewFitter(schema.Column{Name: t.Column.Name, Type: t.Given}).Fit(&v)
	}
	switch {
	case err != nil:
		return t.refuse("%v", err)
	case v.Kind == record.String:
		return t.assign(t.constant(v, text))
	}
	return t.assign(t.constant(value.Text(number.String()), decimal))
}

// assign makes a term the value of the site's column.
func (t *translator) assign(x term) term {
	to := classOf(t.Column)
	switch {
	case t.why != "" || x.class == null:
		return x
	case x.constant != nil:
		return t.assignConstant(*x.constant, to)
	case t.Column.Override != "" && x.class == uuid:
		return x
	case (to == text || t.Column.Family == schema.Untyped && t.Use == sqlexpr.AsDefault) && !t.Column.Type.Padded:
		return t.toText(x)
	case to == text && (t.Use == sqlexpr.AsDefault || !t.either(sqlexpr.Loose)):
		return t.toText(x)
	case to == decimal && t.either(sqlexpr.Loose) && x.class != integer:
		return t.refuse("one engine computes decimals in floating point")
	case t.Column.Family == schema.Float32 || x.single:
		return t.refuse("engines differ in how they round floating point of 32 bits")
	case to == integer && x.class == decimal && !t.either(sqlexpr.Loose):
		return x // both round a half away from zero
	case to == float && x.class != float && x.class.isNumber():
		return t.apply(ToFloat, float, t.convert(x, float))
	case to == label || to == text:
		return t.refuse("engines differ in what this type makes of %s", x.class)
	}
	return t.convert(x, to)
}

func (t *translator) assignConstant(v record.Value, to class) term {
	into := t.Column.Type
	into.Form, into.Finite, into.NoNUL = nil, true, false
	if t.Column.Family != schema.Duration {
		into.Special = nil
	}
	switch {
	case t.Column.Override != "":
		// Text is what a column of any type can read.
		if v.Kind == record.Bool {
			v.Kind = record.Int
		}
		if into = (schema.Type{Kind: record.String}); v.Kind == record.Bytes {
			into.Kind = record.Bytes
		}
	case to == boolean:
		into = schema.Type{Kind: record.Bool, SQL: into.SQL}
	case into.Kind == record.Null:
		into.Kind = record.String
	case into.Kind == record.Float32 && v.Kind == record.Float64:
		v = value.Float32(float32(value.Float(v))) // as the source rounds it
	}
	x := t.fitted(v, to, into)
	if x.constant != nil && x.constant.Kind == record.Decimal && t.to.Has(sqlexpr.Loose) {
		if _, small := value.Parse(record.Int, x.constant.Bytes); !small {
			return t.constant(*x.constant, text) // as a number it would be a float
		}
	}
	return x
}
