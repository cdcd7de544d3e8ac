package oracle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
	"github.com/levada-flow/levada/internal/table/value"
)

var expressionForms = translate.Forms{
	sqlexpr.Remainder: "mod($*)", sqlexpr.WholeQuotient: "trunc($1 / $2)", sqlexpr.ByteLength: "lengthb($*)",
	sqlexpr.Year: "extract(YEAR FROM $1)", sqlexpr.Month: "extract(MONTH FROM $1)", sqlexpr.Day: "extract(DAY FROM $1)",
	sqlexpr.NewUUID: "sys_guid()", translate.ToFloat: "to_binary_double($*)", translate.ToDate: "trunc($*)", translate.ToText: "to_char($*)",
}

// spell gives an expression for the target. The owner is the column whose default or value it is, if any.
func (t *tableDraft) spell(e *schema.Expression, use sqlexpr.Use, owner *columnDraft) (string, error) {
	for _, was := range e.Columns {
		if c := t.columnThatWas(was); c != nil && c.computedSQL != "" && use == sqlexpr.AsComputed {
			return "", errors.New("it uses another virtual column")
		}
	}
	site := translate.At(use, t.asNumbers, nil, t.from, t.to)
	if owner != nil {
		site.Column, site.Given = t.asNumbers.Column(owner.Name), t.described(owner).Type
	}
	if !site.Native && e.Tree != nil {
		adapter := &adapter{tableDraft: t, exact: use != sqlexpr.AsCheck && use != sqlexpr.AsDefault}
		adapted := *e
		if use == sqlexpr.AsCheck || use == sqlexpr.AsIndexFilter {
			adapted.Tree = adapter.condition(e.Tree)
		} else {
			adapted.Tree = adapter.value(e.Tree)
		}
		if adapter.why != nil {
			return "", adapter.why
		}
		adapted.Tree.Manners, e = e.Tree.Manners, &adapted
	}
	sql, err := translate.Spell(e, site, &translate.Style{
		Product: product, Grammar: &catalogueGrammar, Quote: quoteName, Forms: expressionForms, Constant: spellConstant, Bits: spellBits, Clock: spellClock,
	})
	if _, held := t.charset.measure(sql); !held {
		return "", fmt.Errorf("it has a character that %s lacks", t.charset)
	}
	return sql, err
}

// withNumbersForBooleans is the table as expressions see it. Oracle 23 converts between the two by itself.
func withNumbersForBooleans(table *schema.Definition) *schema.Definition {
	seen := *table
	seen.Columns = slices.Clone(table.Columns)
	for i, c := range seen.Columns {
		if c.Family == schema.Boolean {
			seen.Columns[i].Family, seen.Columns[i].Type = schema.Integer, schema.Type{Kind: record.Int, SQL: "a boolean", Max: 1, Truth: true}
		}
	}
	return &seen
}

// adapter rewrites a tree for a server in which a condition is no value, || skips NULL, and no text is empty.
type adapter struct {
	*tableDraft
	// exact says that NULL may not stand for an empty text.
	exact bool
	why   error
}

var conditions = []sqlexpr.Op{
	sqlexpr.And, sqlexpr.Or, sqlexpr.Not, sqlexpr.Equal, sqlexpr.Less, sqlexpr.LessOrEqual, sqlexpr.Greater, sqlexpr.GreaterOrEqual, sqlexpr.Same,
	sqlexpr.In, sqlexpr.Between, sqlexpr.IsNull, sqlexpr.IsTrue, sqlexpr.IsFalse, sqlexpr.Like, sqlexpr.LikeASCII, sqlexpr.LikeFolded,
}

func number(text string) *sqlexpr.Node { return sqlexpr.Leaf(sqlexpr.Number, text) }

func (a *adapter) each(n *sqlexpr.Node, adapt func(*sqlexpr.Node) *sqlexpr.Node) *sqlexpr.Node {
	adapted := &sqlexpr.Node{Op: n.Op, Text: n.Text}
	for _, arg := range n.Args {
		adapted.Args = append(adapted.Args, adapt(arg))
	}
	return adapted
}

func (a *adapter) condition(n *sqlexpr.Node) *sqlexpr.Node {
	switch n.Op {
	case sqlexpr.And, sqlexpr.Or, sqlexpr.Not:
		return a.each(n, a.condition)
	case sqlexpr.IsTrue, sqlexpr.IsFalse:
		holds := a.condition(n.Args[0])
		if n.Op == sqlexpr.IsFalse {
			holds = sqlexpr.New(sqlexpr.Not, holds)
		}
		return sqlexpr.New(sqlexpr.Equal, sqlexpr.New(sqlexpr.Case, holds, number("1"), number("0")), number("1"))
	case sqlexpr.IsNull:
		if n.Args[0].Op == sqlexpr.Column { // of any type
			return sqlexpr.New(sqlexpr.IsNull, n.Args[0])
		}
		defer func(exact bool) { a.exact = exact }(a.exact)
		a.exact = true
	}
	if slices.Contains(conditions, n.Op) {
		return a.each(n, a.value)
	}
	return sqlexpr.New(sqlexpr.Not, sqlexpr.New(sqlexpr.Equal, a.value(n), number("0")))
}

func (a *adapter) value(n *sqlexpr.Node) *sqlexpr.Node {
	text, constant := n.Constant()
	truth, isTruth := value.Parse(record.Bool, []byte(text))
	switch {
	case isTruth && (n.Op == sqlexpr.Bool || constant && n.Op == sqlexpr.Cast && n.Text == sqlexpr.ToBoolean):
		return number("01"[truth.Int:][:1])
	case slices.Contains(conditions, n.Op):
		holds := a.condition(n)
		return sqlexpr.New(sqlexpr.Case, holds, number("1"), sqlexpr.New(sqlexpr.Not, holds), number("0"), sqlexpr.New(sqlexpr.Null))
	case n.Op == sqlexpr.Cast && n.Text == sqlexpr.ToBoolean:
		a.why = errors.New("it casts to a boolean")
	case n.Op == sqlexpr.Column:
		a.checkColumn(a.columnThatWas(n.Text))
	case n.Op == sqlexpr.Case:
		adapted := sqlexpr.New(sqlexpr.Case)
		for i, arg := range n.Args {
			if i%2 == 0 && i < len(n.Args)-1 {
				adapted.Args = append(adapted.Args, a.condition(arg))
			} else {
				adapted.Args = append(adapted.Args, a.value(arg))
			}
		}
		return adapted
	case n.Op == sqlexpr.Concat:
		return a.concat(n)
	case a.exact && slices.Contains(shortening, n.Op):
		a.why = fmt.Errorf("%s would give NULL in place of an empty text", n.Op)
	}
	if readsPadding(n, a.wanted) {
		a.why = errors.New("it would see the trailing spaces of a CHAR")
	}
	return a.each(n, a.value)
}

func (a *adapter) checkColumn(c *columnDraft) {
	if c != nil && (c.shape.isLarge() || c.shape.name == typeRaw) {
		a.why = fmt.Errorf("it computes with column %s, which is %s", c.Was, c.shape)
	}
}

// concat gives NULL if an operand is.
func (a *adapter) concat(n *sqlexpr.Node) *sqlexpr.Node {
	if readsPadding(n, a.wanted) {
		a.why = errors.New("it would see the trailing spaces of a CHAR")
	}
	joined, present := a.each(n, a.value), sqlexpr.New(sqlexpr.And)
	for _, arg := range joined.Args {
		if _, constant := arg.Constant(); !constant {
			present.Args = append(present.Args, sqlexpr.New(sqlexpr.Not, sqlexpr.New(sqlexpr.IsNull, arg)))
		}
	}
	if len(present.Args) == 0 {
		return joined
	}
	return sqlexpr.New(sqlexpr.Case, present, joined, sqlexpr.New(sqlexpr.Null))
}

func spellConstant(v record.Value) string {
	s := argumentShapes[v.Kind]
	switch v.Kind {
	case record.Bool, record.Int:
		v.Kind, s = record.Int, shape{name: typeNumber}
	case record.String:
		if len(v.Bytes) == 0 || len(v.Bytes) > standardString {
			return ""
		}
		return s.textLiteral(string(v.Bytes))
	case record.UUID:
		v.Bytes, s = value.AppendUUIDBytes(nil, v.Bytes), shape{name: typeRaw}
	case record.Date:
		v.Int, _ = value.JoinDay(v.Int, 0)
		v.Kind = record.Timestamp
	}
	literal, _ := s.literal(v)
	return literal
}

func spellBits(digits string, column *schema.ColumnDefinition) string {
	if column.Type.Kind == record.String {
		return quoteText(digits)
	}
	return "BIN_TO_NUM(" + dialect.JoinWith([]byte(digits), ", ", func(digit byte) string { return string(digit) }) + ")"
}

func spellClock(op sqlexpr.Op, column *schema.ColumnDefinition) string {
	now := "LOCALTIMESTAMP"
	if op == sqlexpr.UTCNow || op == sqlexpr.UTCDate || op == sqlexpr.UTCTime {
		now = "SYS_EXTRACT_UTC(SYSTIMESTAMP)"
	}
	asText := column.Family == schema.Text || column.Family == schema.Untyped
	switch isDate, isTime := op == sqlexpr.LocalDate || op == sqlexpr.UTCDate, op == sqlexpr.LocalTime || op == sqlexpr.UTCTime; {
	case column.Family == schema.Instant:
		return "CURRENT_TIMESTAMP"
	case asText:
		return "TO_CHAR(" + now + ", '" + words(dialect.When(!isTime, "YYYY-MM-DD"), dialect.When(!isDate, "HH24:MI:SS")) + "')"
	case isDate:
		return "TRUNC(" + now + ")"
	case isTime:
		return "(" + now + " - TRUNC(" + now + "))"
	}
	return now
}

// spellDefault knows the column's final type.
func (t *tableDraft) spellDefault(c *columnDraft) (string, error) {
	if tree := c.Default.Tree; tree != nil && !t.native {
		text, constant := tree.Constant()
		switch {
		case constant && text == "" && c.shape.name == typeBlob:
			return "EMPTY_BLOB()", nil
		case constant && text == "" && c.shape.isLob():
			return "EMPTY_CLOB()", nil
		case constant && text == "" && c.shape.isPadded():
			return "' '", nil
		case tree.Uses(sqlexpr.NewUUID) && c.shape.name != typeRaw:
			return "", errors.New("SYS_GUID gives bytes, and not the text of a UUID")
		case constant && c.Family == schema.Duration:
			return c.shape.literal(value.Text(text))
		}
	}
	sql, err := t.spell(c.Default, sqlexpr.AsDefault, c)
	return dialect.When(sql != "NULL", sql), err
}

// spellComputed casts, since the server refuses a column that is shorter than its expression could be.
func (t *tableDraft) spellComputed(c *columnDraft) (string, error) {
	if c.shape.isLarge() || c.Override != "" {
		return "", fmt.Errorf("a virtual column cannot be made %s", c.typeSQL())
	}
	sql, err := t.spell(c.Computed, sqlexpr.AsComputed, c)
	if err != nil || c.kept {
		return sql, err
	}
	later := t.columns[slices.Index(t.columns, c):]
	if len(c.Computed.Columns) == 0 || justAName.MatchString(sql) || slices.ContainsFunc(later, func(other *columnDraft) bool {
		return other.Computed != nil && slices.Contains(c.Computed.Columns, other.Was)
	}) {
		return "", errors.New("a virtual column must compute something from columns that are stored")
	}
	return "CAST(" + sql + " AS " + c.shape.String() + ")", nil
}
