package rowquery

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

var accumulators = map[string]func() capi.Accumulator{
	"sum_integer": func() capi.Accumulator { return &total{kind: record.Int} },
	"sum_decimal": func() capi.Accumulator { return &total{kind: record.Decimal} },
	"sum_float64": func() capi.Accumulator { return &total{kind: record.Float64} },
	"avg_decimal": func() capi.Accumulator { return &total{kind: record.Decimal, average: true} },
	"avg_float64": func() capi.Accumulator { return &total{kind: record.Float64, average: true} },
	"only_row":    func() capi.Accumulator { return &onlyRow{} },
}

// onlyRow is the value of a subquery. SQLite would take the first of many rows.
type onlyRow struct {
	cell record.Value
	seen bool
}

func (o *onlyRow) Add(cell record.Value, _ bool) error {
	if o.seen {
		return errors.New("a subquery that stands for one value gives more than one row")
	}
	o.cell, o.seen = record.Value{Kind: cell.Kind, Bytes: bytes.Clone(cell.Bytes)}, true
	return nil
}

func (o *onlyRow) Result() (record.Value, error) { return o.cell, nil }

var (
	aggregateNames = []string{"COUNT", "SUM", "AVG", "MIN", "MAX"}
	windowNames    = []string{"ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE", "LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE"}
)

// aggregateCall reads what follows "SUM(" and its like.
func (c *compiler) aggregateCall(at token) expr {
	name, distinct := strings.ToLower(at.key), c.choose("DISTINCT", "ALL")
	// In ORDER BY, SUM(price) is of the column, also where a result is named price.
	own, results := c.scope, c.scope.results
	own.results = nil
	defer func() { own.results = results }()
	operand := expr{sql: "*"}
	if name != "count" || distinct != "" || !c.accept("*") {
		outer := own.outerColumns
		// SQLite would have the outer query aggregate, and take any row for its other columns.
		if operand = c.value(); own.outerColumns > outer && !c.readsOwnTable(operand) {
			c.failAt(at, "%s in a subquery must take a column of that subquery's tables", at.key)
		}
	}
	c.expect(")")
	field := operand.field
	if name == "sum" || name == "avg" {
		field = record.Field{Kind: c.numericKind(at.key, operand)}
		if name == "avg" && field.Kind == record.Int {
			field.Kind = record.Decimal
		}
		// Six digits to spare hold a million of the largest values.
		if whole, scale := operand.size(); name == "sum" && field.Kind == record.Decimal && whole+scale+6 <= maxPrecision {
			field = decimalField(maxPrecision-scale, scale)
		}
		name += "_" + field.Kind.String()
	}
	sql, parts := name+"("+distinct+" "+operand.sql+")", []expr{operand}
	if c.accept("FILTER", "(", "WHERE") {
		filter := c.closed(c.condition())
		sql, parts = sql+" FILTER (WHERE "+filter.sql+")", append(parts, filter)
	}
	if c.sees("OVER") {
		window, keys := c.window(at)
		sql, parts = sql+window, append(parts, keys...)
	} else {
		c.checkPlace(at)
		c.scope.aggregated, parts = true, nil
	}
	if name == "count" {
		return c.boxed(record.Int, sql, parts...)
	}
	return c.cell(sql, field, parts...)
}

func (c *compiler) readsOwnTable(e expr) bool {
	return slices.ContainsFunc(c.scope.sources, func(table source) bool { return table.open || strings.Contains(e.sql, "("+table.alias+".") })
}

func (c *compiler) checkPlace(at token) {
	if !c.scope.mayAggregate {
		c.failAt(at, "%s cannot be in WHERE, ON or GROUP BY; use HAVING or a subquery", at.key)
	}
}

// windowCall reads what follows "RANK(" and its like.
func (c *compiler) windowCall(at token) expr {
	var operands []expr
	var field record.Field
	arguments := ""
	switch at.key {
	case "NTILE":
		arguments = strconv.Itoa(c.count())
	case "FIRST_VALUE", "LAST_VALUE":
		operands = []expr{c.value()}
		field, arguments = operands[0].field, operands[0].sql
	case "LAG", "LEAD":
		distance := 1
		if operands = []expr{c.value()}; c.accept(",") {
			if distance = c.count(); c.accept(",") {
				operands = append(operands, c.value())
			}
		}
		field, operands = c.unified(operands)
		arguments = joined(slices.Insert(slices.Clone(operands), 1, expr{sql: strconv.Itoa(distance)}))
	}
	c.expect(")")
	window, keys := c.window(at)
	sql := at.key + "(" + arguments + ")" + window
	if operands == nil {
		return c.boxed(record.Int, sql, keys...)
	}
	return c.cell(sql, field, slices.Concat(operands, keys)...)
}

func (c *compiler) window(at token) (sql string, keys []expr) {
	c.checkPlace(at)
	c.expect("OVER", "(")
	if c.accept("PARTITION", "BY") {
		keys = c.values()
		sql = "PARTITION BY " + joined(keys)
	}
	if c.accept("ORDER", "BY") {
		terms, sorted := c.orderBy(c.value)
		sql, keys = sql+terms, append(keys, sorted...)
	}
	if unit := c.choose("ROWS", "RANGE"); unit != "" {
		if c.accept("BETWEEN") {
			sql += " " + unit + " BETWEEN " + c.frameEdge(unit)
			c.expect("AND")
			sql += " AND " + c.frameEdge(unit)
		} else {
			sql += " " + unit + " " + c.frameEdge(unit)
		}
	}
	c.expect(")")
	return " OVER (" + sql + ")", keys
}

func (c *compiler) frameEdge(unit string) string {
	if c.accept("CURRENT", "ROW") {
		return "CURRENT ROW"
	}
	distance := c.choose("UNBOUNDED")
	if distance == "" && unit == "RANGE" {
		c.fail("RANGE takes only UNBOUNDED and CURRENT ROW; use ROWS")
	} else if distance == "" {
		distance = strconv.Itoa(c.count())
	}
	if !c.sees("PRECEDING", "FOLLOWING") {
		c.expected("PRECEDING or FOLLOWING")
	}
	return fmt.Sprint(distance, " ", c.next().key)
}
