package sqlserver

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
	"github.com/levada-flow/levada/internal/table/value"
)

var style = &translate.Style{
	Product: productName, Grammar: grammar, Quote: quote, Constant: spellConstant, Clock: spellClock,
	Bits: func(digits string, _ *schema.ColumnDefinition) string { return "'" + digits + "'" },
	Forms: translate.Forms{
		sqlexpr.Concat: " + ", sqlexpr.Ceiling: "ceiling($*)", sqlexpr.Trim: "ltrim(rtrim($*))", sqlexpr.Substring: "substring($*)",
		// LEN leaves out trailing spaces, and counts a pair of surrogates as one only under such a collation.
		sqlexpr.Length:     "(len(($1 + N'.') COLLATE " + foldingCollation + ") - 1)",
		sqlexpr.ByteLength: "datalength($*)", sqlexpr.Greatest: "", sqlexpr.Least: "",
		sqlexpr.Year: "year($*)", sqlexpr.Month: "month($*)", sqlexpr.Day: "day($*)",
		sqlexpr.NewUUID: "newid()", sqlexpr.Epoch: "datediff_big(second, '19700101', sysutcdatetime())",
		translate.Widen: "CAST($* AS bigint)", translate.ToDecimal: "CAST($* AS decimal(19,0))", translate.ToFloat: "CAST($* AS float)",
		translate.ToText: "lower(CAST($* AS nvarchar(36)))", translate.ToDate: "CAST($* AS date)", translate.ByBytes: "",
	},
}

func spellConstant(v record.Value) string {
	switch v.Kind {
	case record.Bool, record.Int:
		return digits(v.Int)
	case record.Decimal:
		return dialect.When(len(strings.Trim(string(v.Bytes), "-")) <= maxPrecision+1, string(v.Bytes))
	case record.Float32, record.Float64:
		return spellFloat(v)
	case record.Bytes:
		return quoteBytes(v.Bytes)
	case record.Time, record.Timestamp, record.Instant:
		return "'" + spellMoment(value.Moment{Kind: v.Kind, Micros: v.Int}) + "'"
	}
	return quoteText(string(value.AppendText(nil, v)))
}

func spellClock(op sqlexpr.Op, column *schema.ColumnDefinition) string {
	now := "sysdatetime()"
	if op == sqlexpr.UTCNow || op == sqlexpr.UTCDate || op == sqlexpr.UTCTime {
		now = "sysutcdatetime()"
	}
	isText := column.Family == schema.Text || column.Family == schema.Untyped
	switch {
	case column.Family == schema.Instant: // which is kept in UTC, as its loaded values are
		return "sysutcdatetime()"
	case op == sqlexpr.LocalDate || op == sqlexpr.UTCDate:
		return castAs(now, "date")
	case (op == sqlexpr.LocalTime || op == sqlexpr.UTCTime) && isText:
		return "CONVERT(nvarchar(8), " + now + ", 108)"
	case op == sqlexpr.LocalTime || op == sqlexpr.UTCTime:
		return castAs(now, "time")
	case isText:
		return "CONVERT(nvarchar(19), " + now + ", 120)"
	}
	return now
}

// spell spells an expression of a table with the target's names. The column may be nil.
func (d *designer) spell(e *schema.Expression, use sqlexpr.Use, t *draft, column *columnDraft) (string, error) {
	site := translate.At(use, &t.Definition, nil, d.from, d.to)
	if column != nil {
		site.Column, site.Given = column.ColumnDefinition, column.typ.holds("")
	}
	for _, c := range t.columns {
		if slices.Contains(e.Columns, c.Was) && c.isUnlikeSource() {
			return "", errors.New("it is written for the type that column " + c.Was + " has in the source")
		}
	}
	if site.Native || e.Tree == nil {
		return translate.Spell(e, site, style)
	}
	// A bit is a number to this server, and a condition is no value.
	table := t.Definition
	table.Columns = slices.Clone(table.Columns)
	for i := range table.Columns {
		c := &table.Columns[i]
		if c.Family == schema.Boolean {
			c.Family, c.Type = schema.Integer, schema.Type{Kind: record.Int, SQL: "bit", Max: 1, Truth: true}
		}
		if column != nil && c.Name == column.Name {
			site.Column = c
		}
	}
	r, plain := &respeller{}, *e
	if use == sqlexpr.AsCheck || use == sqlexpr.AsIndexFilter {
		plain.Tree = r.condition(e.Tree, use == sqlexpr.AsIndexFilter)
	} else {
		plain.Tree = r.value(e.Tree)
	}
	if r.why != nil {
		return "", r.why
	}
	site.Table, plain.Tree.Manners = &table, e.Tree.Manners
	return translate.Spell(&plain, site, style)
}

// respeller makes a new tree in which conditions and values each stand only where T-SQL allows.
type respeller struct{ why error }

var comparisons = []sqlexpr.Op{
	sqlexpr.Equal, sqlexpr.Less, sqlexpr.LessOrEqual, sqlexpr.Greater, sqlexpr.GreaterOrEqual, sqlexpr.In, sqlexpr.Between,
	sqlexpr.IsNull, sqlexpr.Like, sqlexpr.LikeASCII, sqlexpr.LikeFolded,
}

var connectives = []sqlexpr.Op{sqlexpr.And, sqlexpr.Or, sqlexpr.Not, sqlexpr.Same, sqlexpr.IsTrue, sqlexpr.IsFalse}

func number(n int64) *sqlexpr.Node { return sqlexpr.Leaf(sqlexpr.Number, digits(n)) }

func not(n *sqlexpr.Node) *sqlexpr.Node { return sqlexpr.New(sqlexpr.Not, n) }

// surely is true where the condition is, and never NULL.
func surely(condition *sqlexpr.Node) *sqlexpr.Node {
	return sqlexpr.New(sqlexpr.Equal, sqlexpr.New(sqlexpr.Case, condition, number(1), number(0)), number(1))
}

func (r *respeller) rebuild(n *sqlexpr.Node, change func(i int, arg *sqlexpr.Node) *sqlexpr.Node) *sqlexpr.Node {
	made := &sqlexpr.Node{Op: n.Op, Text: n.Text}
	for i, arg := range n.Args {
		made.Args = append(made.Args, change(i, arg))
	}
	return made
}

// condition keeps to the few forms of a filtered index, if it is for one and can.
func (r *respeller) condition(n *sqlexpr.Node, filters bool) *sqlexpr.Node {
	switch {
	case n.Op == sqlexpr.Not && n.Args[0].Op == sqlexpr.Column, filters && n.Op == sqlexpr.IsFalse:
		return sqlexpr.New(sqlexpr.Equal, r.value(n.Args[0]), number(0))
	case filters && n.Op == sqlexpr.IsTrue:
		return r.condition(n.Args[0], filters)
	case n.Op == sqlexpr.And || n.Op == sqlexpr.Or || n.Op == sqlexpr.Not:
		return r.rebuild(n, func(_ int, arg *sqlexpr.Node) *sqlexpr.Node { return r.condition(arg, filters && n.Op == sqlexpr.And) })
	case n.Op == sqlexpr.IsTrue:
		return surely(r.condition(n.Args[0], false))
	case n.Op == sqlexpr.IsFalse:
		return surely(not(r.condition(n.Args[0], false)))
	case n.Op == sqlexpr.Same:
		a, b := r.value(n.Args[0]), r.value(n.Args[1])
		return surely(sqlexpr.New(sqlexpr.Or, sqlexpr.New(sqlexpr.Equal, a, b),
			sqlexpr.New(sqlexpr.And, sqlexpr.New(sqlexpr.IsNull, a), sqlexpr.New(sqlexpr.IsNull, b))))
	case slices.Contains(comparisons, n.Op):
		if strings.Contains(n.Text, "[") {
			r.why = errors.New("its pattern has a [, which means another thing to " + productName)
		}
		return r.rebuild(n, func(_ int, arg *sqlexpr.Node) *sqlexpr.Node { return r.value(arg) })
	}
	return not(sqlexpr.New(sqlexpr.Equal, r.value(n), number(0)))
}

func (r *respeller) value(n *sqlexpr.Node) *sqlexpr.Node {
	text, constant := n.Constant()
	switch {
	case n.Op == sqlexpr.Bool || n.Op == sqlexpr.Cast && n.Text == sqlexpr.ToBoolean && constant:
		truth, ok := value.Parse(record.Bool, []byte(text))
		if !ok {
			r.why = errors.New("it spells a boolean as " + text)
		}
		return number(truth.Int)
	case n.Op == sqlexpr.Cast && n.Text == sqlexpr.ToBoolean:
		n = not(sqlexpr.New(sqlexpr.Equal, n.Args[0], number(0)))
		fallthrough
	case slices.Contains(comparisons, n.Op) || slices.Contains(connectives, n.Op):
		condition := r.condition(n, false)
		return sqlexpr.New(sqlexpr.Case, condition, number(1), not(condition), number(0), sqlexpr.New(sqlexpr.Null))
	}
	made := r.rebuild(n, func(i int, arg *sqlexpr.Node) *sqlexpr.Node {
		if n.Op == sqlexpr.Case && i%2 == 0 && i < len(n.Args)-1 {
			return r.condition(arg, false)
		}
		return r.value(arg)
	})
	// These arguments may be left out elsewhere.
	if n.Op == sqlexpr.Round && len(n.Args) == 1 {
		made.Args = append(made.Args, number(0))
	} else if n.Op == sqlexpr.Substring && len(n.Args) == 2 {
		made.Args = append(made.Args, number(math.MaxInt32/4))
	}
	return made
}

// isSimpleFilter reports whether a filtered index takes a condition: comparisons of a column
// with constants, joined by AND.
func isSimpleFilter(sql string) bool {
	tokens, _ := grammar.Tokens(sql)
	startsTerm := true
	for i, t := range tokens {
		switch {
		case t.Is("and"):
			startsTerm = true
		case t.Is("(", ")"):
		case startsTerm != (t.Kind == sqlexpr.NameToken):
			return false
		case t.Kind == sqlexpr.NameToken:
			startsTerm = false
		case t.Is("not") && !tokens[i-1].Is("is"), t.Is("null") && !tokens[i-1].Is("is", "not"), t.Is("-") && !tokens[i-1].Is("=", "<>", "<", "<=", ">", ">=", "(", ","):
			return false
		case (t.Kind == sqlexpr.WordToken || t.Kind == sqlexpr.SymbolToken) && !t.Is("is", "not", "null", "in", "=", "<>", "<", "<=", ">", ">=", ",", "-"):
			return false
		}
	}
	return true
}
