package translate

import (
	"encoding/hex"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

var castClasses = map[string]class{
	sqlexpr.ToBoolean: boolean, sqlexpr.ToInteger: integer, sqlexpr.ToDecimal: decimal, sqlexpr.ToFloat32: float,
	sqlexpr.ToFloat64: float, sqlexpr.ToText: text, sqlexpr.ToBytes: binary, sqlexpr.ToDate: date, sqlexpr.ToTime: clock,
	sqlexpr.ToTimestamp: timestamp, sqlexpr.ToInstant: instant,
}

// cast carries only those that lose nothing, since engines round and cut each in their own way.
func (t *translator) cast(name string, x term, sizes []term) term {
	to, known := castClasses[name]
	switch {
	case x.class == null:
		return x
	case x.constant != nil && !known && x.class == text && len(sizes) == 0:
		return x // it takes the class of what it meets
	case x.constant != nil && known:
		return t.castConstant(name, *x.constant, sizes)
	case !known || len(sizes) > 0 || name == sqlexpr.ToFloat32:
	case to == text:
		x = t.toText(x)
		x.folds = x.folds && (x.column == nil || !t.from.Has(sqlexpr.Typed) || x.column.Type.Length > 0 || x.column.Type.SQL == "text")
		return x
	case to == float && x.class.isNumber():
		x = t.apply(ToFloat, float, t.convert(x, float))
		x.single = false
		return x
	case to == x.class:
		return x
	case to == integer && x.class == boolean:
		return t.convert(x, integer)
	case to == decimal && x.class == integer && !t.from.Has(sqlexpr.Loose):
		return t.apply(ToDecimal, decimal, x)
	case to == boolean && x.class == integer:
		return t.truth(x)
	case to == date:
		return t.ofCalendar(ToDate, date, x)
	}
	return t.refuse("engines differ in how they cast %s to %s", x.class, strings.TrimPrefix(name, "type "))
}

func (t *translator) castConstant(name string, v record.Value, sizes []term) term {
	to := castClasses[name]
	into := schema.Type{Kind: classKinds[to], SQL: name, Scale: 6, Finite: true}
	if len(sizes) > 0 {
		size, _ := sizes[0].whole()
		into.Length, into.Precision, into.Scale = size, int(size), int(size)
		if to == decimal {
			scale, _ := sizes[len(sizes)-1].whole()
			into.Scale = int(scale) * min(len(sizes)-1, 1)
		}
	}
	if name == sqlexpr.ToFloat32 {
		into.Kind = record.Float32
	}
	if digits, isHex := strings.CutPrefix(string(v.Bytes), `\x`); to == binary && isHex && t.from.Has(sqlexpr.Typed) {
		raw, err := hex.DecodeString(digits)
		if err != nil {
			return t.refuse("%.40q is not hexadecimal", digits)
		}
		v = value.Text(string(raw))
	}
	return t.fitted(v, to, into)
}

// ofCalendar takes a part of a date or a timestamp. That of an instant would depend on a zone.
func (t *translator) ofCalendar(op sqlexpr.Op, result class, x term) term {
	if x.class != date && x.class != timestamp || x.constant != nil || t.from.Has(sqlexpr.Loose) {
		return t.refuse("%s has no equivalent of %s for %s", t.style.Product, op, x.class)
	}
	return t.apply(op, result, x)
}
