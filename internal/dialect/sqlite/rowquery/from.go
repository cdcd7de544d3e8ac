package rowquery

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// relation is a compiled table or SELECT. Its columns are c0, c1 and so on.
type relation struct {
	sql    string
	fields []record.Field
	// open says that it has columns which are not known, since only the syntax is checked.
	open bool
}

// source is a table of a FROM clause, or a view.
type source struct {
	relation
	// name is the user's, and alias SQLite's.
	name, alias string
}

// inputTable is FLOWFILE.
const inputTable = "input"

// scope is what the expressions of one SELECT can see.
type scope struct {
	outer   *scope
	sources []source
	// results are the SELECT's own columns, for its ORDER BY.
	results []expr
	// groups has the SQL of the GROUP BY terms.
	groups map[string]bool
	// borrowed names an ungrouped column of its own that the latest subquery reads.
	borrowed string
	// outerColumns counts the columns of outer queries that it has read.
	outerColumns int
	// mayAggregate is true in the clauses that allow it, and aggregated once one has.
	mayAggregate, aggregated bool
	distinct                 bool
}

func (c *compiler) from() string {
	sql := c.table()
	for listed := false; ; {
		if listed = listed || c.sees(","); c.accept(",") || c.accept("CROSS", "JOIN") {
			sql += ", " + c.table()
			continue
		}
		// SQLite joins from left to right, and in SQL a comma binds last.
		if listed && c.sees("RIGHT", "FULL") {
			c.fail("a %s JOIN cannot follow a comma; put it first, or in a subquery", c.peek().key)
		}
		if !c.sees("INNER", "LEFT", "RIGHT", "FULL", "JOIN") {
			return sql
		}
		side := c.choose("INNER", "LEFT", "RIGHT", "FULL")
		c.accept("OUTER")
		c.expect("JOIN")
		sql += " " + side + " JOIN " + c.table()
		c.expect("ON")
		sql = c.bounded(sql + " ON " + c.condition().sql)
	}
}

func (c *compiler) table() string {
	var table source
	if at := c.peek(); c.accept("(") {
		// The tables beside it are not in its sight.
		own := c.scope
		c.scope = own.outer
		table.relation = c.statement()
		c.scope, table.sql = own, "("+table.sql+")"
		c.expect(")")
	} else {
		table = c.namedTable(at, c.name())
	}
	if name, ok := c.alias(); ok {
		table.name = name
		c.rename(&table.relation, c.columnList())
	}
	if len(c.scope.sources) == 64 {
		c.fail("a SELECT can join 64 tables at most")
	}
	table.alias = c.newName("t")
	c.scope.sources = append(c.scope.sources, table)
	return table.sql + " AS " + table.alias
}

func (c *compiler) namedTable(at token, name string) source {
	for _, view := range slices.Backward(c.views) {
		if strings.EqualFold(view.name, name) {
			return view
		}
	}
	if !strings.EqualFold(name, "FLOWFILE") {
		c.failAt(at, "there is no table %q; the rows are in FLOWFILE", name)
	}
	table := source{name: name, relation: relation{sql: inputTable, open: c.input == nil}}
	if c.input != nil {
		table.fields = c.input.Fields
	}
	return table
}

// columnList reads the new names that may follow a table's.
func (c *compiler) columnList() (names []string) {
	if c.accept("(") {
		for more := true; more; more = c.accept(",") {
			names = append(names, c.name())
		}
		c.expect(")")
	}
	return names
}

func (c *compiler) rename(r *relation, names []string) {
	if names == nil || r.open {
		return
	}
	if len(names) != len(r.fields) {
		c.fail("%d names are given for %d columns", len(names), len(r.fields))
	}
	r.fields = slices.Clone(r.fields)
	for i, name := range names {
		r.fields[i].Name = name
	}
}

func (c *compiler) columnOf(table source, i int) expr {
	if table.sql == inputTable {
		c.query.used[i] = true
	}
	e := c.cell(fmt.Sprintf("%s.c%d", table.alias, i), table.fields[i], expr{ungrouped: strconv.Quote(table.fields[i].Name)})
	e.column = true
	return e
}

// column finds a name in any case, but prefers the exact spelling.
func (c *compiler) column(at token, table, name string) expr {
	var known []string
	for s := c.scope; s != nil; s = s.outer {
		for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
			if i := slices.IndexFunc(s.results, func(e expr) bool { return same(e.field.Name, name) }); i >= 0 && table == "" && s == c.scope {
				return s.results[i]
			}
		}
		var exact, loose []func() expr
		open := false
		for _, source := range s.sources {
			if table != "" && !strings.EqualFold(table, source.name) {
				continue
			}
			open = open || source.open
			for i, field := range source.fields {
				take := func() expr { return c.columnOf(source, i) }
				if known = append(known, field.Name); field.Name == name {
					exact = append(exact, take)
				} else if strings.EqualFold(field.Name, name) {
					loose = append(loose, take)
				}
			}
		}
		if len(exact) == 0 {
			exact = loose
		}
		switch {
		case open && len(exact) != 1:
			e := c.cell("NULL", record.Field{Name: name})
			e.column = true
			return e
		case len(exact) > 1:
			c.failAt(at, "more than one column is named %q; put its table's name before it, or spell its case exactly", name)
		case len(exact) == 1:
			e := exact[0]()
			if s != c.scope {
				if c.scope.outerColumns++; !s.groups[e.sql] {
					s.borrowed = cmp.Or(s.borrowed, e.ungrouped)
				}
				e.ungrouped = ""
			}
			return e
		}
	}
	hint := "text goes in 'single quotes'"
	if near := spelling.Closest(name, known); near != "" {
		hint = fmt.Sprintf("did you mean %q?", near)
	} else if table != "" {
		hint = fmt.Sprintf("check the table's name, %q, too", table)
	}
	c.failAt(at, "there is no column %q; %s", name, hint)
	return expr{}
}
