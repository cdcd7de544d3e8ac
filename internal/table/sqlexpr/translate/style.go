package translate

import (
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// Style is how one server is written for.
type Style struct {
	// Product is its name for people.
	Product string
	Grammar *sqlexpr.Grammar
	Quote   func(name string) string
	// Constant spells a value that is not NULL, or is empty if the server has none such.
	Constant func(v record.Value) string
	// Bits spells the binary digits that are a column's default.
	Bits func(digits string, column *schema.ColumnDefinition) string
	// Clock spells the default of a column of a date, a time or text.
	Clock func(clock sqlexpr.Op, column *schema.ColumnDefinition) string
	// Forms replace and add to those that engines share. An empty one says that there is none.
	Forms Forms
}

// Forms spell operations. $1, $2 and $3 stand for operands, $* for the arguments
// of a function, and $+ for those after the first. A form that starts and ends
// with a space goes between all its operands.
type Forms map[sqlexpr.Op]string

// Operations that no tree has, but that translations need.
const (
	// Widen makes an integer one of 64 bits.
	Widen         sqlexpr.Op = "a wider integer"
	BoolToInteger sqlexpr.Op = "a boolean as an integer"
	ToDecimal     sqlexpr.Op = "a cast to a decimal"
	ToFloat       sqlexpr.Op = "a cast to floating point"
	ToText        sqlexpr.Op = "a cast to text"
	ToDate        sqlexpr.Op = "a cast to a date"
	// ByBytes makes text sort by its bytes.
	ByBytes sqlexpr.Op = "the order of bytes"
	// Glob is a LIKE that minds case, for a server whose own does not.
	Glob = sqlexpr.Glob

	anyLower    sqlexpr.Op = "the server's own LOWER"
	escapedLike sqlexpr.Op = "LIKE with an escape"
	notEqual    sqlexpr.Op = "<>"
	notIn       sqlexpr.Op = "NOT IN"
	isNotNull   sqlexpr.Op = "IS NOT NULL"
)

var sharedForms = Forms{
	sqlexpr.And: " AND ", sqlexpr.Or: " OR ", sqlexpr.Not: "NOT $1",
	sqlexpr.Equal: " = ", notEqual: " <> ", sqlexpr.Less: " < ", sqlexpr.LessOrEqual: " <= ",
	sqlexpr.Greater: " > ", sqlexpr.GreaterOrEqual: " >= ", sqlexpr.Between: "$1 BETWEEN $2 AND $3",
	sqlexpr.In: "$1 IN ($+)", notIn: "$1 NOT IN ($+)", sqlexpr.IsNull: "$1 IS NULL", isNotNull: "$1 IS NOT NULL",
	sqlexpr.IsTrue: "$1 IS TRUE", sqlexpr.IsFalse: "$1 IS FALSE",
	sqlexpr.Like: " LIKE ", escapedLike: "$1 LIKE $2 ESCAPE '" + likeEscape + "'",
	sqlexpr.Coalesce: "coalesce($*)", sqlexpr.NullIf: "nullif($*)", sqlexpr.Greatest: "greatest($*)", sqlexpr.Least: "least($*)",
	sqlexpr.Add: " + ", sqlexpr.Subtract: " - ", sqlexpr.Multiply: " * ", sqlexpr.Remainder: " % ",
	sqlexpr.Divide: " / ", sqlexpr.WholeQuotient: " / ",
	sqlexpr.Abs: "abs($*)", sqlexpr.Round: "round($*)", sqlexpr.Floor: "floor($*)", sqlexpr.Ceiling: "ceil($*)",
	sqlexpr.Concat: " || ", sqlexpr.Lower: "lower($*)", sqlexpr.Upper: "upper($*)", anyLower: "lower($*)",
	sqlexpr.Length: "length($*)", sqlexpr.ByteLength: "octet_length($*)",
	sqlexpr.Trim: "trim($*)", sqlexpr.TrimLeft: "ltrim($*)", sqlexpr.TrimRight: "rtrim($*)",
	sqlexpr.Substring: "substr($*)", sqlexpr.Replace: "replace($*)",
	Widen: "$*", BoolToInteger: "$*", ToDecimal: "$*", ByBytes: "$*", ToText: "CAST($* AS text)",
}

func (t *translator) form(op sqlexpr.Op) string {
	if form, own := t.style.Forms[op]; own {
		return form
	}
	return sharedForms[op]
}

// apply spells an operation, whose result is of the class.
func (t *translator) apply(op sqlexpr.Op, class class, args ...term) term {
	form := t.form(op)
	if form == "" {
		return t.refuse("%s has no equivalent of %s", t.style.Product, op)
	}
	operands, bare := each(args, term.operand), each(args, func(arg term) string { return arg.sql })
	result := t.derive(class, args)
	switch {
	case len(args) == 1 && (form == "$*" || form[0] == ' '):
		result.sql, result.compound = args[0].sql, args[0].compound
	case form[0] == ' ':
		result.sql, result.compound = strings.Join(operands, form), true
	default:
		operands = append(operands, "", "", "")
		result.sql = strings.NewReplacer("$1", operands[0], "$2", operands[1], "$3", operands[2],
			"$*", strings.Join(bare, ", "), "$+", strings.Join(bare[min(1, len(bare)):], ", ")).Replace(form)
		result.compound = form[0] == '$' || op == sqlexpr.Not
	}
	return result
}

// derive gives a result what it inherits from its operands.
func (t *translator) derive(class class, args []term) term {
	result := term{class: class}
	for _, arg := range args {
		result.asciiOnly = result.asciiOnly || arg.asciiOnly
		result.rough = result.rough || arg.rough
		result.single = result.single || arg.single && class == float
		result.wide = result.wide || arg.wide && class == integer
		result.folds = result.folds || arg.folds && class == text && !t.from.Has(sqlexpr.Loose)
	}
	return result
}
