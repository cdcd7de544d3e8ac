package rowquery

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// maxPrecision is the longest decimal type that every warehouse has.
const maxPrecision = 38

// decimalField has no declared size where it would be longer than that.
func decimalField(whole, scale int) record.Field {
	if whole+scale > maxPrecision {
		return record.Field{Kind: record.Decimal}
	}
	return record.Field{Kind: record.Decimal, Precision: max(whole+scale, 1), Scale: scale}
}

// size gives the digits that an exact number may have before and after its point.
func (e expr) size() (whole, scale int) {
	switch f := e.field; {
	case e.digits > 0:
		return e.digits, 0
	case f.Kind == record.Int && f.Bits == 32:
		return 10, 0
	case f.Kind == record.Int:
		return 19, 0
	case f.Kind == record.Decimal && f.Precision > 0 && 0 <= f.Scale && f.Scale <= f.Precision:
		return f.Precision - f.Scale, f.Scale
	}
	return maxPrecision + 1, 0
}

// untyped is true of NULL, and of every column when only the syntax is checked.
func (e expr) untyped() bool { return e.field.Kind == record.Null && len(e.field.Also) == 0 }

// textual is true of text, and of a column that has no one type.
func (e expr) textual() bool {
	return e.field.Kind == record.String || e.field.Kind == record.Null && !e.untyped()
}

// comparable has text among other types compared as those are.
func (c *compiler) comparable(list ...expr) []expr {
	list, as := slices.Clone(list), record.Null
	for i := range list {
		list[i] = c.asValue(list[i])
		switch kind := list[i].field.Kind; {
		case list[i].textual() || list[i].untyped():
		case as == record.Null:
			as = kind
		case families[kind] != families[as]:
			c.fail("%s cannot be compared with %s; CAST one of them", as, kind)
		}
	}
	for i, e := range list {
		if e.textual() && as != record.Null {
			list[i] = c.apply("compare as", record.Field{Kind: as}, compareAs(as), e)
		}
	}
	return list
}

// compareAs gives a cell of another field's kind. The collation reads the text that is left in it, and rounds none.
func compareAs(kind record.Kind) operation {
	return func(in []record.Value) (record.Value, error) {
		if in[0].Kind != record.String || value.IsFloat(kind) {
			return in[0], nil
		}
		if v, ok := value.Parse(kind, in[0].Bytes); ok {
			return v, nil
		}
		if kind == record.UUID {
			return in[0], notA(in[0], kind)
		}
		return in[0], nil
	}
}

// unified converts the values that one result may take to a type that holds them all.
func (c *compiler) unified(list []expr) (record.Field, []expr) {
	common := list[0]
	for _, e := range list[1:] {
		digits := 0
		if common.digits > 0 && e.digits > 0 {
			digits = max(common.digits, e.digits)
		}
		common = expr{field: c.commonType(common, e), digits: digits}
	}
	list = slices.Clone(list)
	for i, e := range list {
		list[i] = c.converted(e, common.field)
	}
	return common.field, list
}

func (c *compiler) converted(e expr, to record.Field) expr {
	if e.field.Kind == to.Kind || e.untyped() {
		return e
	}
	if to.Kind == record.Date {
		e = c.apply("only a date", e.field, onlyDate, e)
	}
	return c.cast(e, to)
}

// onlyDate keeps a conversion that nobody asked for from dropping a time of day.
func onlyDate(in []record.Value) (record.Value, error) {
	at, err := instantOf(in[0], record.Date)
	if err == nil && at.nanos != 0 {
		err = notA(in[0], record.Date)
	}
	return in[0], err
}

func (c *compiler) commonType(a, b expr) record.Field {
	x, y := a.field, b.field
	x.Name, y.Name = "", ""
	common, of := record.Field{Kind: x.Kind}, families[x.Kind]
	switch {
	case a.untyped():
		return y
	case b.untyped():
		return x
	case x.Kind == y.Kind:
		if common = x; x.SQLType != y.SQLType {
			common.SQLType = ""
		}
		common.Bits = min(x.Bits, y.Bits)
	case a.textual() || b.textual():
		// Text beside a date or a time is one too, as in COALESCE(day, '2024-01-01').
		if a.textual() {
			x = y
		}
		if f := families[x.Kind]; f == moments || f == clocks {
			return record.Field{Kind: x.Kind, Also: []record.Kind{record.String}}
		}
		return record.Field{Kind: record.String}
	case of != families[y.Kind]:
		c.fail("one result cannot be both %s and %s; CAST one of them", x.Kind, y.Kind)
	case value.IsFloat(x.Kind) || value.IsFloat(y.Kind):
		common.Kind = record.Float64
	default:
		// The later kind holds the earlier: Bool, Int, Decimal; Date, Timestamp, Instant.
		common.Kind = max(x.Kind, y.Kind)
	}
	if common.Kind == record.Decimal && (x.Kind != y.Kind || x.Precision != y.Precision || x.Scale != y.Scale) {
		wholeA, scaleA := a.size()
		wholeB, scaleB := b.size()
		common = decimalField(max(wholeA, wholeB), max(scaleA, scaleB))
	}
	common.Also = nil
	for _, kind := range slices.Concat(x.Also, y.Also) {
		if kind != common.Kind && !slices.Contains(common.Also, kind) {
			common.Also = append(common.Also, kind)
		}
	}
	return common
}
