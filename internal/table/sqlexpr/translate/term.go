package translate

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

// term is a part of an expression, spelled for the target.
type term struct {
	sql   string
	class class
	// compound says that it needs brackets to be an operand.
	compound bool
	constant *record.Value
	// column is set if the term is one.
	column *schema.ColumnDefinition

	// folds marks text whose comparisons in the source overlook case.
	folds bool
	// wide marks an integer of 64 bits, and single a float of 32.
	wide, single bool
	// rough marks a decimal with more digits than floating point tells apart.
	rough bool
	// asciiOnly says that the target changes the case of fewer letters than the
	// source. If the term is that very change, changed is the SQL of its operand.
	asciiOnly bool
	changed   string
}

func (x term) operand() string {
	if x.compound {
		return "(" + x.sql + ")"
	}
	return x.sql
}

// class is what a term's values are. Of two numbers, the later class holds both.
type class uint8

const (
	null class = iota
	boolean
	integer
	decimal
	float
	text
	binary
	date
	clock
	timestamp
	instant
	uuid
	label
	// opaque values can be tested for NULL, and no more.
	opaque
)

var classNames = [...]string{"NULL", "a boolean", "an integer", "a decimal", "floating point", "text", "bytes",
	"a date", "a time", "a timestamp", "an instant", "a UUID", "an enum", "a value of a special type"}

func (c class) String() string { return classNames[c] }

func (c class) isNumber() bool { return boolean <= c && c <= float }

var (
	familyClasses = map[schema.Family]class{
		schema.Boolean: boolean, schema.Integer: integer, schema.Decimal: decimal, schema.Float32: float, schema.Float64: float,
		schema.Text: text, schema.Binary: binary, schema.Date: date, schema.Time: clock, schema.Timestamp: timestamp,
		schema.Instant: instant, schema.UUID: uuid, schema.Enum: label,
	}
	classKinds = [opaque + 1]record.Kind{
		boolean: record.Bool, integer: record.Int, decimal: record.Decimal, float: record.Float64, text: record.String,
		binary: record.Bytes, date: record.Date, clock: record.Time, timestamp: record.Timestamp, instant: record.Instant,
		uuid: record.UUID, label: record.String, opaque: record.String,
	}
)

func classOf(column *schema.ColumnDefinition) class {
	c, known := familyClasses[column.Family]
	switch {
	case !known || column.Override != "":
		return opaque
	case c == integer && column.Type.Kind == record.Decimal:
		return decimal
	}
	return c
}

// floatDigits is how many digits of any decimal survive floating point.
const floatDigits = 15

func (t *translator) column(name string) term {
	c := t.source(name)
	if c == nil || t.Use == sqlexpr.AsDefault {
		return t.refuse("%s takes no column in this place", t.style.Product)
	}
	x := term{sql: t.style.Quote(c.Name), class: classOf(c), folds: c.Folds && c.Family == schema.Text}
	x.wide, x.single = x.class == integer && c.Type.Max > math.MaxInt32, c.Family == schema.Float32
	x.rough = x.class == decimal && (c.Type.Precision == 0 || c.Type.Precision > floatDigits)
	switch {
	case !t.to.Has(sqlexpr.Loose):
	case x.class == decimal:
		x = t.apply(ToDecimal, decimal, x)
	case x.class == text && c.Type.Padded:
		x = t.apply(sqlexpr.TrimRight, text, x)
	}
	x.column = c
	return x
}

func (t *translator) leaf(n *sqlexpr.Node) term {
	written := value.Text(n.Text)
	switch n.Op {
	case sqlexpr.Null:
		return term{sql: "NULL"}
	case sqlexpr.Bool:
		return t.constant(written, boolean)
	case sqlexpr.Bytes:
		return t.constant(written, binary)
	case sqlexpr.String:
		return t.constant(written, text)
	case sqlexpr.Bits:
		return t.refuse("engines differ in what they make of a bit string")
	}
	if _, whole := value.Parse(record.Int, written.Bytes); whole {
		return t.constant(written, integer)
	}
	if strings.Contains(n.Text, "e") || t.from.Has(sqlexpr.Loose) {
		return t.constant(written, float)
	}
	return t.constant(written, decimal)
}

// constant spells a value as one of a class, if that holds it exactly.
func (t *translator) constant(v record.Value, c class) term {
	return t.fitted(v, c, schema.Type{Kind: classKinds[c], SQL: c.String(), Scale: 6, Finite: true})
}

func (t *translator) fitted(v record.Value, c class, into schema.Type) term {
	if err := schema.NewFitter(schema.Column{Type: into}).Fit(&v); err != nil {
		return t.refuse("%s", err.Error())
	}
	x := term{sql: t.style.Constant(v), class: c, constant: &v}
	if x.sql == "" || v.Kind == record.String && !utf8.Valid(v.Bytes) {
		return t.refuse("%s cannot hold the %s %.40q", t.style.Product, v.Kind, value.AppendText(nil, v))
	}
	x.wide = v.Kind == record.Int && v.Int != int64(int32(v.Int))
	x.rough = v.Kind == record.Decimal && len(strings.Trim(string(v.Bytes), "-0.")) > floatDigits
	return x
}

// whole returns the value of a constant integer.
func (x term) whole() (n int64, ok bool) {
	if x.constant == nil || x.class != integer {
		return 0, false
	}
	return x.constant.Int, true
}

func (x term) isZeroOrOne() bool {
	n, ok := x.whole()
	return ok && (n == 0 || n == 1)
}

// unify brings terms that meet to one class. Constants give way to the others.
func (t *translator) unify(terms []term) ([]term, class) {
	var common class
	for _, x := range terms {
		if x.constant == nil && (common == null || x.class.isNumber() && common.isNumber()) {
			common = max(common, x.class)
		}
	}
	variable := common
	for _, x := range terms {
		switch {
		case x.constant == nil, variable == boolean && x.isZeroOrOne():
		case common == null, variable == null && common == text:
			common = x.class
		case variable == decimal && x.class == float && t.from.Has(sqlexpr.Loose):
			// Such a source has no other way to write a decimal.
		case common.isNumber() && x.class.isNumber():
			common = max(common, x.class)
		}
	}
	var members []string
	if at := slices.IndexFunc(terms, func(x term) bool { return x.class == label && x.column != nil }); at >= 0 {
		members = terms[at].column.Members
	}
	return each(terms, func(x term) term {
		if common == label && x.constant != nil && !slices.Contains(members, string(x.constant.Bytes)) {
			return t.refuse("%s is no member of the enum", x.sql)
		}
		return t.convert(x, common)
	}), common
}

// convert makes a term one that can meet those of a class.
func (t *translator) convert(x term, to class) term {
	switch {
	case to == opaque:
		return t.refuse("it computes with a column whose type works otherwise in %s", t.style.Product)
	case x.class == to || x.class == null:
		return x
	case x.constant != nil && x.class == integer && (to == decimal || to == float):
		return x
	case x.constant != nil && (x.class == text || x.class.isNumber() && to.isNumber() || x.class == date && to == timestamp):
		return t.constant(*x.constant, to)
	case x.class == boolean && to.isNumber():
		return t.apply(BoolToInteger, integer, x)
	case x.class.isNumber() && to.isNumber() && x.class < to:
		return x
	case x.class == date && to == timestamp && !t.either(sqlexpr.Loose):
		return x
	}
	return t.refuse("engines differ in how they make %s of %s", to, x.class)
}
