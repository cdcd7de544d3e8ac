package translate

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

// truth makes a condition of a number.
func (t *translator) truth(x term) term {
	switch {
	case x.class == boolean || x.class == null:
		return x
	case x.class.isNumber():
		return t.apply(notEqual, boolean, x, t.constant(value.Int(0), integer))
	}
	return t.refuse("engines differ in whether %s is true", x.class)
}

func (t *translator) isNull(n *sqlexpr.Node, op sqlexpr.Op) term {
	x := t.term(n.Args[0])
	if x.column != nil {
		x = term{sql: t.style.Quote(x.column.Name)}
	}
	x.asciiOnly = x.asciiOnly && x.changed == ""
	return t.apply(op, boolean, x)
}

// negate keeps the usual negative forms, by which a planner matches a query to a partial index.
func (t *translator) negate(n *sqlexpr.Node) term {
	switch n.Op {
	case sqlexpr.IsNull:
		return t.isNull(n, isNotNull)
	case sqlexpr.Equal:
		return t.compare(notEqual, t.terms(n.Args))
	case sqlexpr.In:
		return t.compare(notIn, t.terms(n.Args))
	}
	return t.apply(sqlexpr.Not, boolean, t.truth(t.term(n)))
}

func (t *translator) compare(op sqlexpr.Op, args []term) term {
	ordered := !slices.Contains([]sqlexpr.Op{sqlexpr.Equal, notEqual, sqlexpr.Same, sqlexpr.In, notIn}, op)
	args, class := t.unify(args)
	if t.why != "" {
		return term{}
	}
	if class == text && !ordered {
		return t.apply(op, boolean, t.equatable(args)...)
	}
	return t.apply(op, boolean, t.comparable(args, class, ordered)...)
}

// comparable refuses values of one class that the target would compare otherwise.
func (t *translator) comparable(args []term, class class, ordered bool) []term {
	all, exact := t.derive(class, args), t.Use != sqlexpr.AsCheck
	switch {
	case class == text && t.from.Has(sqlexpr.Loose) && !t.from.Has(sqlexpr.NotUTF8) && !args[0].folds && !args[1].folds:
		args[0] = t.apply(ByBytes, text, args[0])
	case class == text, ordered && (class == uuid || class == label):
		t.refuse("%s sorts %s in another order", t.style.Product, class)
	case class == label && len(variables(args)) > 1:
		t.refuse("it compares two enums")
	case class == instant && t.either(sqlexpr.SessionInstants) && len(variables(args)) < len(args):
		t.refuse("its instant depends on the session's time zone")
	case exact && all.rough && t.either(sqlexpr.Loose):
		t.refuse("one engine compares these decimals in floating point")
	case exact && date <= class && class <= instant && t.from.Has(sqlexpr.Loose):
		t.refuse("the source compares %s as text", class)
	}
	return args
}

func variables(args []term) []term {
	return slices.DeleteFunc(slices.Clone(args), func(x term) bool { return x.constant != nil || x.class == null })
}

func (t *translator) cases(args []term) term {
	last := len(args) - 1
	var results []term
	for i := 1; i < last; i += 2 {
		results = append(results, args[i])
	}
	results, class := t.unify(append(results, args[last]))
	untyped := func(x term) bool { return strings.HasPrefix(x.sql, "'") }
	if t.to.Has(sqlexpr.Typed) && class >= date && len(variables(results)) == 0 && slices.ContainsFunc(results, untyped) {
		return t.refuse("%s would take a CASE of such constants for text", t.style.Product)
	}
	var sql strings.Builder
	sql.WriteString("CASE")
	var conditions []term
	for i := 0; i < last; i += 2 {
		conditions = append(conditions, t.truth(args[i]))
		sql.WriteString(" WHEN " + conditions[i/2].sql + " THEN " + results[i/2].sql)
	}
	x := t.derive(class, results)
	x.sql = sql.String() + " ELSE " + results[last/2].sql + " END"
	x.asciiOnly = x.asciiOnly || t.derive(boolean, conditions).asciiOnly
	return x
}

// choose is for the functions that give one of their arguments.
func (t *translator) choose(op sqlexpr.Op, args []term) term {
	args, class := t.unify(args)
	switch op {
	case sqlexpr.NullIf:
		if class == text {
			return t.cases([]term{t.compare(sqlexpr.Equal, args), {sql: "NULL"}, args[0]})
		}
		args = t.comparable(args, class, false)
	case sqlexpr.Greatest, sqlexpr.Least:
		args = t.comparable(args, class, true)
		mayBeNull := func(x term) bool { return x.constant == nil && (x.column == nil || !x.column.NotNull) }
		if (t.from ^ t.to).Has(sqlexpr.SkipsNulls) && slices.ContainsFunc(args, mayBeNull) {
			return t.refuse("%s of NULL is another thing in %s", op, t.style.Product)
		}
	}
	return t.apply(op, class, args...)
}
