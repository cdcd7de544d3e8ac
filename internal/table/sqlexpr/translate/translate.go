// Package translate spells an expression of one engine for another, where the
// meaning is the same. It works out the class of every operand from the table's
// columns, since the same operator means one thing for integers and another for
// decimals or for text.
package translate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// Site is where an expression is to stand.
type Site struct {
	Use   sqlexpr.Use
	Table *schema.Definition
	// Column is the one that a default or a computed value is for.
	Column *schema.ColumnDefinition
	// Given is what the Override of Column holds. Kind, Bits and ForNumbers are enough.
	Given    schema.Type
	From, To schema.Server
	// Native says that the expression comes from the target's own engine.
	Native bool
}

// At is a site in a table on its way between two servers. The column may be nil.
func At(use sqlexpr.Use, table *schema.Definition, column *schema.ColumnDefinition, from, to schema.Server) Site {
	return Site{Use: use, Table: table, Column: column, From: from, To: to, Native: from.Engine == to.Engine}
}

// Read parses an expression of a table as its catalogue spells it.
func Read(grammar *sqlexpr.Grammar, sql string, table *schema.Definition) *schema.Expression {
	columns := finder(grammar, func(yield func(string) bool) {
		for i := range table.Columns {
			if !yield(table.Columns[i].Name) {
				return
			}
		}
	})
	return &schema.Expression{SQL: sql, Tree: grammar.Parse(sql, columns), Columns: grammar.Mentions(sql, columns)}
}

func finder(grammar *sqlexpr.Grammar, names func(yield func(string) bool)) sqlexpr.Columns {
	return func(name string) (string, bool) {
		for known := range names {
			if known == name || grammar.FoldsNames && len(known) == len(name) && sqlexpr.Fold(known) == sqlexpr.Fold(name) {
				return known, true
			}
		}
		return "", false
	}
}

// Spell returns the expression with no brackets of its own around it. The error
// is a phrase that says why there is no equivalent.
func Spell(e *schema.Expression, site Site, style *Style) (string, error) {
	if e.Needs != "" {
		return "", fmt.Errorf("it needs %s, which the target does not get", e.Needs)
	}
	t := &translator{Site: site, style: style}
	for _, name := range e.Columns {
		if t.source(name) == nil {
			return "", fmt.Errorf("it uses column %s, which is left out", name)
		}
	}
	if site.Native {
		return t.rename(e), nil
	}
	if e.Tree == nil {
		return "", fmt.Errorf("%s has no known equivalent of %s", style.Product, brief(e.SQL))
	}
	t.from, t.to = e.Tree.Manners, style.Grammar.Manners
	if sql := t.root(e.Tree); t.why == "" {
		return sql, nil
	}
	return "", errors.New(t.why)
}

func brief(sql string) string {
	const most = 100
	if letters := []rune(sql); len(letters) > most {
		return string(letters[:most]) + "..."
	}
	return sql
}

type translator struct {
	Site
	style    *Style
	from, to sqlexpr.Manners
	// why is the first reason that there is no equivalent. Once it is set, terms mean nothing.
	why string
}

func (t *translator) refuse(format string, args ...any) term {
	if t.why == "" {
		t.why = fmt.Sprintf(format, args...)
	}
	return term{}
}

// either reports whether the source or the target has the manner.
func (t *translator) either(manner sqlexpr.Manners) bool { return (t.from | t.to).Has(manner) }

// source finds a column by the source's name for it.
func (t *translator) source(name string) *schema.ColumnDefinition {
	for i := range t.Table.Columns {
		if t.Table.Columns[i].Was == name {
			return &t.Table.Columns[i]
		}
	}
	return nil
}

func (t *translator) rename(e *schema.Expression) string {
	grammar := t.style.Grammar
	return grammar.Rename(e.SQL, finder(grammar, slices.Values(e.Columns)), func(was string) string {
		if name := t.source(was).Name; name != was {
			return t.style.Quote(name)
		}
		return ""
	})
}

func (t *translator) root(n *sqlexpr.Node) string {
	var result term
	switch t.Use {
	case sqlexpr.AsDefault:
		result = t.fallback(n)
	case sqlexpr.AsComputed:
		result = t.assign(t.term(n))
	case sqlexpr.AsIndexPart:
		if result = t.term(n); result.folds || result.class == opaque || result.constant != nil {
			t.refuse("its values would not compare as they do in the source")
		}
		// Fewer values clash then, so no row is refused.
		result.asciiOnly = false
	default:
		result = t.truth(t.term(n))
		if !result.compound && !t.to.Has(sqlexpr.Typed) && t.Use == sqlexpr.AsCheck {
			result.sql += " <> 0" // MySQL takes nothing but a comparison
		}
	}
	if result.asciiOnly {
		t.refuse("the target would change the case of ASCII letters alone")
	}
	return result.sql
}

func (t *translator) term(n *sqlexpr.Node) term {
	switch n.Op {
	case sqlexpr.Column:
		return t.column(n.Text)
	case sqlexpr.Null, sqlexpr.Bool, sqlexpr.Number, sqlexpr.String, sqlexpr.Bytes, sqlexpr.Bits:
		return t.leaf(n)
	case sqlexpr.IsNull:
		return t.isNull(n, n.Op)
	case sqlexpr.Not:
		return t.negate(n.Args[0])
	}
	args := t.terms(n.Args)
	if t.why != "" {
		return term{}
	}
	switch n.Op {
	case sqlexpr.And, sqlexpr.Or, sqlexpr.IsTrue, sqlexpr.IsFalse:
		return t.apply(n.Op, boolean, each(args, t.truth)...)
	case sqlexpr.Equal, sqlexpr.Same, sqlexpr.In, sqlexpr.Between,
		sqlexpr.Less, sqlexpr.LessOrEqual, sqlexpr.Greater, sqlexpr.GreaterOrEqual:
		return t.compare(n.Op, args)
	case sqlexpr.Like, sqlexpr.LikeASCII, sqlexpr.LikeFolded:
		return t.like(n.Op, args[0], n.Text)
	case sqlexpr.Case:
		return t.cases(args)
	case sqlexpr.Coalesce, sqlexpr.NullIf, sqlexpr.Greatest, sqlexpr.Least:
		return t.choose(n.Op, args)
	case sqlexpr.Cast:
		return t.cast(n.Text, args[0], args[1:])
	case sqlexpr.Add, sqlexpr.Subtract, sqlexpr.Multiply, sqlexpr.Quotient, sqlexpr.Divide, sqlexpr.WholeQuotient,
		sqlexpr.Remainder, sqlexpr.Abs:
		return t.arithmetic(n.Op, args)
	case sqlexpr.Round, sqlexpr.Floor, sqlexpr.Ceiling:
		return t.round(n.Op, args)
	case sqlexpr.Concat, sqlexpr.Trim, sqlexpr.TrimLeft, sqlexpr.TrimRight, sqlexpr.Replace:
		if n.Op == sqlexpr.Replace && len(variables(args[1:])) > 0 {
			return t.refuse("engines differ in what %s does with NULL, so it is carried only with constants", n.Op)
		}
		return t.apply(n.Op, text, each(args, t.toText)...)
	case sqlexpr.Lower, sqlexpr.Upper, sqlexpr.LowerASCII, sqlexpr.UpperASCII:
		return t.changeCase(n.Op, t.toText(args[0]))
	case sqlexpr.Length, sqlexpr.ByteLength:
		return t.length(n.Op, args[0])
	case sqlexpr.Substring, sqlexpr.Left:
		return t.substring(n.Op, args)
	case sqlexpr.Year, sqlexpr.Month, sqlexpr.Day:
		return t.ofCalendar(n.Op, integer, args[0])
	case sqlexpr.NewUUID:
		if t.Use == sqlexpr.AsDefault {
			return t.apply(n.Op, uuid)
		}
	}
	return t.refuse("%s has no equivalent of %s in this place", t.style.Product, n.Op)
}

func (t *translator) terms(nodes []*sqlexpr.Node) []term { return each(nodes, t.term) }

func each[T, U any](items []T, change func(T) U) []U {
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
