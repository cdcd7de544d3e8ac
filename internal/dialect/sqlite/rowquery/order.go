package rowquery

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// checkDistinct refuses a sort key that would be of any one of the equal rows.
func (c *compiler) checkDistinct(keys []expr) {
	for _, key := range keys {
		if c.scope.distinct && c.input != nil && !slices.ContainsFunc(c.scope.results, func(e expr) bool { return e.sql == key.sql }) {
			c.fail("with DISTINCT, ORDER BY takes only what is selected")
		}
	}
}

func (c *compiler) sortKey(result relation) expr {
	at, e := c.peek(), c.value()
	if e.digits == 0 || at.kind != numeral || result.open {
		return e
	}
	place, _ := strconv.Atoi(at.text)
	if place < 1 || place > len(result.fields) {
		c.failAt(at, "ORDER BY takes a number from 1 to %d", len(result.fields))
	}
	return c.scope.results[place-1]
}

// orderBy puts NULL above every value, as Calcite does.
func (c *compiler) orderBy(key func() expr) (sql string, keys []expr) {
	var terms []string
	for more := true; more; more = c.accept(",") {
		e, direction, nulls := key(), c.choose("ASC", "DESC"), "LAST"
		if c.accept("NULLS", "FIRST") || !c.accept("NULLS", "LAST") && direction == "DESC" {
			nulls = "FIRST"
		}
		keys, terms = append(keys, e), append(terms, c.bounded(e.sql+" "+direction+" NULLS "+nulls))
	}
	return " ORDER BY " + strings.Join(terms, ", "), keys
}

func (c *compiler) limit() string {
	count, offset := -1, 0
	if c.accept("LIMIT") {
		count = c.count()
	}
	if c.accept("OFFSET") {
		offset = c.count()
		c.choose("ROW", "ROWS")
	}
	if count < 0 && (c.accept("FETCH", "FIRST") || c.accept("FETCH", "NEXT")) {
		if count = 1; c.peek().kind == numeral {
			count = c.count()
		}
		c.choose("ROW", "ROWS")
		c.expect("ONLY")
	}
	if count < 0 && offset == 0 {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d OFFSET %d", count, offset)
}

// count reads a whole number that is written out.
func (c *compiler) count() int {
	n, err := strconv.Atoi(c.peek().text)
	if err != nil || c.peek().kind != numeral {
		c.expected("a whole number")
	}
	c.next()
	return n
}
