package rowquery

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	maxQueryBytes    = 256 << 10
	maxCompiledBytes = 4 << 20
	maxNesting       = 100
	// maxColumns is SQLite's limit.
	maxColumns = 2000
)

// compiler reads a query and writes SQLite's in one pass.
type compiler struct {
	tokens
	query *Query
	// input is nil when only the syntax is checked.
	input *record.Schema
	scope *scope
	// views are the tables that WITH has named so far.
	views []source
	// Equal literals and calls get the same number, so equal expressions have the same SQL.
	parameters, calls map[string]int
	depth, names      int
	// written counts the bytes of SQL made so far, to bound the time.
	written int
}

// expr is a compiled expression.
type expr struct {
	sql string
	// field has the Kind Null for a type that is not known.
	field record.Field
	// condition says that sql gives SQLite's 0 or 1, and not a cell.
	condition bool
	// column says that it is only a column, whose name is field's.
	column bool
	// digits is the length of an integer literal.
	digits int
	// ungrouped names a column in it that is outside every aggregate and GROUP BY term.
	ungrouped string
}

func compile(sql string, input *record.Schema) (q *Query, err error) {
	if len(sql) > maxQueryBytes {
		return nil, fmt.Errorf("the query passes the limit of %d KiB", maxQueryBytes>>10)
	}
	defer func() {
		if r := recover(); r != nil {
			refused, ok := r.(refusal)
			if !ok {
				panic(r)
			}
			q, err = nil, refused.error
		}
	}()
	q = &Query{}
	c := &compiler{tokens: tokens{source: sql}, query: q, input: input, scope: &scope{}, parameters: map[string]int{}, calls: map[string]int{}}
	if input != nil {
		q.schema.Name, q.used = input.Name, make([]bool, len(input.Fields))
	}
	c.split()
	result := c.statement()
	if c.accept(";"); c.peek().kind != end {
		c.expected("the end of the one SELECT")
	}
	q.sql = result.sql
	for _, field := range result.fields {
		if field.Kind == record.Null && len(field.Also) == 0 {
			field.Kind = record.String
		}
		q.schema.Fields = append(q.schema.Fields, field)
	}
	return q, nil
}

// nest counts a level, until the function that it returns is called.
func (c *compiler) nest() func() {
	if c.depth++; c.depth > maxNesting {
		c.fail("the query is nested more than %d levels deep", maxNesting)
	}
	return func() { c.depth-- }
}

func (c *compiler) newName(prefix string) string {
	c.names++
	return prefix + strconv.Itoa(c.names)
}

// built makes an expression of parts, whose SQL is in sql already.
func (c *compiler) built(sql string, field record.Field, parts ...expr) expr {
	e := expr{sql: c.bounded(sql), field: field}
	if !c.scope.groups[sql] {
		for _, part := range parts {
			e.ungrouped = cmp.Or(e.ungrouped, part.ungrouped)
		}
	}
	return e
}

func (c *compiler) bounded(sql string) string {
	if c.written += len(sql); len(sql) > maxCompiledBytes || c.written > 64*maxCompiledBytes {
		c.fail("the query is too large")
	}
	return sql
}

// cell makes an expression that gives a cell.
func (c *compiler) cell(sql string, field record.Field, parts ...expr) expr {
	return c.built("("+sql+" COLLATE exact)", field, parts...)
}

// test makes an expression that gives SQLite's truth.
func (c *compiler) test(sql string, parts ...expr) expr {
	e := c.built("("+sql+")", record.Field{Kind: record.Bool}, parts...)
	e.condition = true
	return e
}

func (c *compiler) literal(v record.Value) expr {
	cell, _ := pack(nil, v, v.Kind)
	if c.parameters[string(cell.Bytes)] == 0 {
		c.query.parameters = append(c.query.parameters, cell)
		c.parameters[string(cell.Bytes)] = len(c.query.parameters)
	}
	return c.cell("?"+strconv.Itoa(c.parameters[string(cell.Bytes)]), record.Field{Kind: v.Kind})
}

// apply calls an operation. The name and the result's type must tell it from every other.
func (c *compiler) apply(name string, field record.Field, run operation, operands ...expr) expr {
	field.Name = ""
	return c.cell(c.callSQL(fmt.Sprint(name, field), call{run: run, kind: field.Kind}, joined(operands)), field, operands...)
}

func (c *compiler) callSQL(name string, what call, operands string) string {
	number, known := c.calls[name]
	if !known {
		number = len(c.query.calls)
		c.calls[name], c.query.calls = number, append(c.query.calls, what)
	}
	return fmt.Sprintf("call(%d, %s)", number, operands)
}

// boxed makes a cell of an integer of SQLite's.
func (c *compiler) boxed(kind record.Kind, sql string, parts ...expr) expr {
	box := func(in []record.Value) (record.Value, error) { return record.Value{Kind: kind, Int: in[0].Int}, nil }
	return c.cell(c.callSQL("box "+kind.String(), call{run: box, kind: kind, bareIn: true}, sql), record.Field{Kind: kind}, parts...)
}

func (c *compiler) asValue(e expr) expr {
	if e.condition {
		return c.boxed(record.Bool, e.sql, e)
	}
	return e
}

func (c *compiler) asCondition(e expr) expr {
	if e.condition {
		return e
	}
	pair := c.comparable(e, c.literal(value.Bool(false)))
	return c.test(pair[0].sql+" <> "+pair[1].sql, e)
}

func joined(list []expr) string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = e.sql
	}
	return strings.Join(parts, ", ")
}
