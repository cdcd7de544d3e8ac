package rowquery

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func (c *compiler) value() expr     { return c.asValue(c.expression()) }
func (c *compiler) condition() expr { return c.asCondition(c.expression()) }

func (c *compiler) values() (list []expr) {
	for more := true; more; more = c.accept(",") {
		list = append(list, c.value())
	}
	return list
}

func (c *compiler) expression() expr {
	defer c.nest()()
	return c.chain("OR", func() expr { return c.chain("AND", c.negation) })
}

func (c *compiler) chain(operator string, operand func() expr) expr {
	first := operand()
	if !c.sees(operator) {
		return first
	}
	parts := []expr{c.asCondition(first)}
	texts := []string{parts[0].sql}
	for c.accept(operator) {
		e := c.asCondition(operand())
		parts, texts = append(parts, e), append(texts, e.sql)
	}
	return c.test(strings.Join(texts, " "+operator+" "), parts...)
}

func (c *compiler) negation() expr {
	if c.accept("NOT") {
		defer c.nest()()
		e := c.asCondition(c.negation())
		return c.test("NOT "+e.sql, e)
	}
	e := c.predicate(c.sum())
	for c.accept("IS") {
		e = c.is(e)
	}
	return e
}

func (c *compiler) is(e expr) expr {
	operator := " IS " + c.choose("NOT") + " "
	if c.accept("DISTINCT", "FROM") {
		pair := c.comparable(e, c.sum())
		return c.test(pair[0].sql+operator+"DISTINCT FROM "+pair[1].sql, pair...)
	}
	if c.choose("NULL", "UNKNOWN") != "" {
		return c.test(e.sql+operator+"NULL", e)
	}
	if !c.sees("TRUE", "FALSE") {
		c.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	return c.test(c.asCondition(e).sql+operator+c.next().key, e)
}

func (c *compiler) predicate(left expr) expr {
	if operator := c.choose("=", "<>", "!=", "<", "<=", ">", ">="); operator != "" {
		pair := c.comparable(left, c.sum())
		return c.test(pair[0].sql+operator+pair[1].sql, pair...)
	}
	not := c.choose("NOT") + " "
	switch {
	case c.accept("BETWEEN"):
		low := c.sum()
		c.expect("AND")
		all := c.comparable(left, low, c.sum())
		return c.test(all[0].sql+not+"BETWEEN "+all[1].sql+" AND "+all[2].sql, all...)
	case c.accept("LIKE"):
		operands := []expr{left, c.sum()}
		if c.accept("ESCAPE") {
			operands = append(operands, c.sum())
		}
		e := c.asCondition(c.apply("LIKE "+operands[1].sql, record.Field{Kind: record.Bool}, like(), c.texts(operands)...))
		return c.test(not+e.sql, e)
	case c.accept("IN", "("):
		if !c.sees("SELECT", "WITH") {
			all := c.comparable(slices.Concat([]expr{left}, c.values())...)
			return c.closed(c.test(all[0].sql+not+"IN ("+joined(all[1:])+")", all...))
		}
		item, from := c.oneColumn()
		pair := c.comparable(left, item)
		return c.closed(c.test(pair[0].sql+not+"IN (SELECT "+pair[1].sql+from+")", pair...))
	case not != " ":
		c.expected("BETWEEN, IN or LIKE")
	}
	return left
}

// closed reads the parenthesis that ends e.
func (c *compiler) closed(e expr) expr {
	c.expect(")")
	return e
}

// subquery also gives what stands for it in the check of grouping.
func (c *compiler) subquery() (relation, expr) {
	c.scope.borrowed = ""
	inner := c.statement()
	return inner, expr{ungrouped: c.scope.borrowed}
}

// oneColumn compiles a subquery as a FROM clause, and gives its only column.
func (c *compiler) oneColumn() (expr, string) {
	at := c.peek()
	inner, borrowed := c.subquery()
	if inner.open {
		return c.cell("NULL", record.Field{}), ""
	}
	if len(inner.fields) != 1 {
		c.failAt(at, "this subquery must have one column, not %d", len(inner.fields))
	}
	alias := c.newName("t")
	return c.cell(alias+".c0", inner.fields[0], borrowed), " FROM (" + inner.sql + ") AS " + alias
}

func (c *compiler) sum() expr {
	left := c.product()
	for c.sees("+", "-", "||") {
		if operator := c.next().key; operator == "||" {
			left = c.textFunction("CONCAT", []expr{left, c.product()})
		} else {
			left = c.arithmetic(operator, left, c.product())
		}
	}
	return left
}

func (c *compiler) product() expr {
	left := c.signed()
	for c.sees("*", "/", "%") {
		left = c.arithmetic(c.next().key, left, c.signed())
	}
	return left
}

func (c *compiler) signed() expr {
	sign := c.choose("-", "+")
	switch {
	case c.peek().kind == numeral:
		return c.numeral(sign)
	case sign == "":
		return c.primary()
	}
	defer c.nest()()
	return c.changeSign(sign, c.signed())
}

func (c *compiler) numeral(sign string) expr {
	at := c.next()
	text := []byte(sign + at.text)
	if v, ok := value.Parse(record.Int, text); ok {
		e := c.literal(v)
		e.digits = len(at.text)
		return e
	}
	if v, ok := value.Parse(record.Decimal, text); ok {
		e := c.literal(v)
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(v.Bytes, "-0"), []byte("."))
		e.field = decimalField(len(whole), len(fraction))
		return e
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		c.failAt(at, "%.40q is not a number", at.text)
	}
	return c.literal(value.Float64(f))
}

func (c *compiler) primary() expr {
	at := c.peek()
	switch {
	case at.kind == quotedText:
		return c.literal(value.Text(c.next().text))
	case c.accept("NULL"):
		return c.cell("NULL", record.Field{})
	case c.sees("TRUE", "FALSE"):
		return c.literal(value.Bool(c.next().key == "TRUE"))
	case c.accept("CASE"):
		return c.caseExpression()
	case c.accept("EXISTS", "("):
		inner, borrowed := c.subquery()
		return c.closed(c.test("EXISTS ("+inner.sql+")", borrowed))
	case c.accept("("):
		if !c.sees("SELECT", "WITH") {
			return c.closed(c.expression())
		}
		item, from := c.oneColumn()
		return c.closed(c.cell("(SELECT only_row("+item.sql+")"+from+")", item.field, item))
	case c.sees("DATE", "TIME", "TIMESTAMP", "X", "INTERVAL") && c.ahead(1).kind == quotedText:
		return c.typedLiteral(c.next(), c.next().text)
	case c.sees("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"):
		c.fail("%s is not supported; use Expression Language, as in '${now():format('yyyy-MM-dd')}'", at.key)
	case at.kind == word && c.ahead(1).key == "(" && (c.seesName() || c.sees("LEFT", "RIGHT")):
		c.at += 2
		return c.function(at)
	case !c.seesName():
		c.expected("a value")
	}
	table, name := "", c.name()
	if c.accept(".") {
		table, name = name, c.name()
	}
	return c.column(at, table, name)
}

func (c *compiler) typedLiteral(at token, text string) expr {
	if at.key == "INTERVAL" {
		c.failAt(at, "INTERVAL is not supported; use TIMESTAMPADD or TIMESTAMPDIFF")
	}
	if at.key == "X" {
		raw, err := hex.DecodeString(text)
		if err != nil {
			c.failAt(at, "%.40q is not hexadecimal", text)
		}
		return c.literal(record.Value{Kind: record.Bytes, Bytes: raw})
	}
	field := record.Field{Kind: typeNames[at.key]}
	if _, err := instantOf(value.Text(text), field.Kind); err != nil {
		c.failAt(at, "%v", err)
	}
	return c.cast(c.literal(value.Text(text)), field)
}

func (c *compiler) caseExpression() expr {
	var tests, results []expr
	subject := !c.sees("WHEN")
	if subject {
		tests = append(tests, c.value())
	}
	c.expect("WHEN")
	for more := true; more; more = c.accept("WHEN") {
		if subject {
			tests = append(tests, c.value())
		} else {
			tests = append(tests, c.condition())
		}
		c.expect("THEN")
		results = append(results, c.value())
	}
	if c.accept("ELSE") {
		results = append(results, c.value())
	}
	c.expect("END")
	field, results := c.unified(results)
	parts := slices.Concat(tests, results)
	var sql strings.Builder
	if sql.WriteString("CASE "); subject {
		tests = c.comparable(tests...)
		sql.WriteString(tests[0].sql)
		tests = tests[1:]
	}
	for i, result := range results {
		if i < len(tests) {
			sql.WriteString(" WHEN " + tests[i].sql + " THEN " + result.sql)
		} else {
			sql.WriteString(" ELSE " + result.sql)
		}
	}
	return c.cell(sql.String()+" END", field, parts...)
}
