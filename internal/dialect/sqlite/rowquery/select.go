package rowquery

import (
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
)

// statement compiles a whole query: WITH, SELECTs joined by set operators, ORDER BY and LIMIT.
func (c *compiler) statement() relation {
	defer c.nest()()
	outer, views := c.scope, c.views
	defer func() { c.scope, c.views = outer, views }()
	with := c.with()
	result, own := c.union()
	if own == nil && (with != "" || c.sees("ORDER", "LIMIT", "OFFSET", "FETCH")) {
		result, own = c.selectAll(result, nil)
	}
	if c.accept("ORDER", "BY") {
		c.scope = own
		terms, parts := c.orderBy(func() expr { return c.sortKey(result) })
		c.checkGrouping(slices.Concat(parts, own.results))
		c.checkDistinct(parts)
		result.sql += terms
	}
	result.sql = c.bounded(with + result.sql + c.limit())
	return result
}

func (c *compiler) with() string {
	if !c.accept("WITH") {
		return ""
	}
	if c.sees("RECURSIVE") {
		c.fail("WITH RECURSIVE is not supported")
	}
	var parts []string
	for more := true; more; more = c.accept(",") {
		view, names := source{name: c.name()}, c.columnList()
		c.expect("AS", "(")
		view.relation = c.statement()
		c.expect(")")
		c.rename(&view.relation, names)
		name := c.newName("w")
		parts, view.sql = append(parts, name+" AS ("+view.sql+")"), name
		c.views = append(slices.Clip(c.views), view)
	}
	return "WITH " + strings.Join(parts, ", ") + " "
}

// union also gives the scope of a lone SELECT, which its ORDER BY shares.
func (c *compiler) union() (relation, *scope) {
	left, own := c.intersection()
	for c.sees("UNION", "EXCEPT") {
		left, own = c.combine(left, c.intersection), nil
	}
	return left, own
}

// intersection binds more tightly than UNION, which it does not in SQLite.
func (c *compiler) intersection() (relation, *scope) {
	left, own := c.term()
	for c.sees("INTERSECT") {
		left, own = c.combine(left, c.term), nil
	}
	return left, own
}

func (c *compiler) term() (relation, *scope) {
	if !c.accept("(") {
		return c.selection()
	}
	inner := c.statement()
	c.expect(")")
	return inner, nil
}

func (c *compiler) combine(left relation, operand func() (relation, *scope)) relation {
	at := c.next()
	operator := at.key
	if operator == "UNION" && c.accept("ALL") {
		operator = "UNION ALL"
	} else if c.accept("DISTINCT"); c.sees("ALL") {
		c.fail("%s ALL is not supported", operator)
	}
	right, _ := operand()
	if left.open || right.open {
		return relation{open: true}
	}
	if len(left.fields) != len(right.fields) {
		c.failAt(at, "the sides of %s have %d and %d columns", operator, len(left.fields), len(right.fields))
	}
	common := make([]record.Field, len(left.fields))
	for i := range common {
		common[i] = c.commonType(expr{field: left.fields[i]}, expr{field: right.fields[i]})
		common[i].Name = left.fields[i].Name
	}
	left, _ = c.selectAll(left, common)
	right, _ = c.selectAll(right, common)
	return relation{sql: c.bounded(left.sql + " " + operator + " " + right.sql), fields: common}
}

// selectAll wraps a query in a plain SELECT, and converts its columns if types are given.
func (c *compiler) selectAll(inner relation, types []record.Field) (relation, *scope) {
	table := source{relation: inner, alias: c.newName("t")}
	own := &scope{outer: c.scope, sources: []source{table}}
	for i := range inner.fields {
		e := c.columnOf(table, i)
		if types != nil {
			e = c.converted(e, types[i])
		}
		own.results = append(own.results, e)
	}
	inner.sql = "SELECT " + numbered(own.results) + " FROM (" + inner.sql + ") AS " + table.alias
	return inner, own
}

func numbered(results []expr) string {
	parts := make([]string, len(results))
	for i, e := range results {
		parts[i] = e.sql + " AS c" + strconv.Itoa(i)
	}
	return strings.Join(parts, ", ")
}

// selection reads the clauses after the list of results first, for that list depends on them.
func (c *compiler) selection() (result relation, own *scope) {
	c.expect("SELECT")
	own = &scope{outer: c.scope}
	c.scope = own
	defer func() { c.scope = own.outer }()
	own.distinct = c.sees("DISTINCT")
	head := "SELECT " + c.choose("DISTINCT", "ALL") + " "
	list := c.at
	c.skipResults()
	listEnd := c.at
	clauses := c.clauses()
	rest := c.at
	c.at, own.mayAggregate = list, true
	results, open := c.results()
	if c.at != listEnd {
		c.expected("a comma or FROM")
	}
	c.at = rest
	checked := results
	if c.accept("HAVING") {
		having := c.condition()
		own.aggregated, checked = true, append(slices.Clip(results), having)
		clauses += " HAVING " + having.sql
	}
	c.checkGrouping(checked)
	own.results = results
	for _, e := range results {
		result.fields = append(result.fields, e.field)
	}
	result.sql, result.open = c.bounded(head+numbered(results)+clauses), open
	return result, own
}

func (c *compiler) skipResults() {
	for depth := 0; c.peek().kind != end; c.next() {
		switch {
		case c.sees("("):
			depth++
		case depth > 0 && c.sees(")"):
			depth--
		case depth > 0:
		case c.sees("IS", "NOT") && c.ahead(1).key == "DISTINCT":
			c.at += 2
		case c.sees("FROM", "WHERE", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", ")", ";"):
			return
		}
	}
}

func (c *compiler) clauses() (sql string) {
	if c.accept("FROM") {
		sql = " FROM " + c.from()
	}
	if c.accept("WHERE") {
		sql += " WHERE " + c.condition().sql
	}
	if !c.accept("GROUP", "BY") {
		return sql
	}
	var terms []expr
	groups := map[string]bool{}
	for more := true; more; more = c.accept(",") {
		at, e := c.peek(), c.expression()
		if e.digits > 0 {
			c.failAt(at, "GROUP BY takes the expression itself, not its number")
		}
		terms = append(terms, c.asValue(e))
		groups[e.sql], groups[terms[len(terms)-1].sql] = true, true
	}
	c.scope.groups, c.scope.aggregated = groups, true
	return sql + " GROUP BY " + joined(terms)
}

func (c *compiler) results() (results []expr, open bool) {
	for more := true; more; more = c.accept(",") {
		at, table := c.peek(), ""
		if c.seesName() && c.ahead(1).key == "." && c.ahead(2).key == "*" {
			table = c.name()
			c.expect(".")
		}
		if c.accept("*") {
			before := len(results)
			for _, source := range c.scope.sources {
				if table == "" || strings.EqualFold(table, source.name) {
					open = open || source.open
					for i := range source.fields {
						results = append(results, c.columnOf(source, i))
					}
				}
			}
			if len(c.scope.sources) == 0 && !c.sees(",") {
				c.expected("FROM")
			}
			if len(results) == before && !open {
				c.failAt(at, "this * stands for no table of the FROM clause")
			}
		} else {
			e := c.value()
			if name, ok := c.alias(); ok {
				e.field.Name = name
			} else if !e.column {
				e.field.Name = "EXPR$" + strconv.Itoa(len(results))
			}
			results = append(results, e)
		}
		if len(results) > maxColumns {
			c.failAt(at, "a SELECT can have %d columns at most", maxColumns)
		}
	}
	return results, open
}

// checkGrouping refuses a column for which SQLite would take any row's value.
func (c *compiler) checkGrouping(list []expr) {
	for _, e := range list {
		if c.scope.aggregated && e.ungrouped != "" {
			c.fail("the column %s must be in GROUP BY, or inside an aggregate such as MAX", e.ungrouped)
		}
	}
}
