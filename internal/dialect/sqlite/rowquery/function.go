package rowquery

import (
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// function compiles a call, whose name and opening parenthesis have been read.
func (c *compiler) function(at token) expr {
	name := at.key
	_, rounds := roundings[name]
	switch {
	case slices.Contains(aggregateNames, name):
		return c.aggregateCall(at)
	case slices.Contains(windowNames, name):
		return c.windowCall(at)
	case rounds:
		return c.closed(c.roundCall(name))
	case name == "POWER":
		return c.floatFunction(name, c.operands(at, 2, 2))
	case floatOperators[name] != nil:
		return c.floatFunction(name, c.operands(at, 1, 1))
	case calendarParts[name] != nil:
		return c.extract(name, c.operands(at, 1, 1)[0])
	}
	switch name {
	case "CAST":
		return c.closed(c.castCall())
	case "EXTRACT":
		return c.closed(c.extractCall())
	case "TIMESTAMPADD":
		return c.timestampAdd(at)
	case "TIMESTAMPDIFF":
		return c.timestampDiff(at)
	case "TRIM":
		return c.closed(c.trimCall())
	case "SUBSTRING":
		return c.closed(c.substringCall())
	case "POSITION":
		sought := c.sum()
		c.expect("IN")
		return c.closed(c.textFunction(name, []expr{sought, c.sum()}))
	case "JSON_VALUE":
		return c.closed(c.jsonValueCall())
	case "ABS":
		return c.changeSign(name, c.operands(at, 1, 1)[0])
	case "MOD":
		pair := c.operands(at, 2, 2)
		return c.arithmetic("%", pair[0], pair[1])
	case "COALESCE":
		field, list := c.unified(c.operands(at, 1, 100))
		return c.cell("coalesce("+joined(list)+", NULL)", field, list...)
	case "NULLIF":
		given := c.operands(at, 2, 2)
		pair := c.comparable(given...)
		return c.cell("CASE WHEN "+pair[0].sql+" = "+pair[1].sql+" THEN NULL ELSE "+given[0].sql+" END", given[0].field, given...)
	}
	if f, known := textFunctions[name]; known {
		return c.textFunction(name, c.operands(at, f.least, f.most))
	}
	return c.unknownFunction(at)
}

func (c *compiler) unknownFunction(at token) expr {
	if strings.HasPrefix(at.key, "RPATH") {
		c.failAt(at, "%s is not supported, for a nested value is JSON text here; use JSON_VALUE(column, '$.path')", at.key)
	}
	known := slices.Concat(aggregateNames, windowNames, slices.Sorted(maps.Keys(textFunctions)), slices.Sorted(maps.Keys(roundings)),
		[]string{"CAST", "COALESCE", "EXTRACT", "JSON_VALUE", "NULLIF", "TRIM"})
	if near := spelling.Closest(at.key, known); near != "" {
		c.failAt(at, "the function %s is not supported; did you mean %s?", at.key, near)
	}
	c.failAt(at, "the function %s is not supported; docs/reference/records.md lists those that are", at.key)
	return expr{}
}

// operands reads a call's values and its closing parenthesis.
func (c *compiler) operands(at token, least, most int) []expr {
	list := c.values()
	if c.expect(")"); len(list) < least || len(list) > most {
		c.failAt(at, "%s cannot take %d values here", at.key, len(list))
	}
	return list
}

func (c *compiler) floatFunction(name string, operands []expr) expr {
	c.numericKind(name, operands...)
	return c.apply(name, record.Field{Kind: record.Float64}, onFloats(floatOperators[name], false), operands...)
}
