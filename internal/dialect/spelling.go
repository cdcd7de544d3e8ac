package dialect

import (
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// Spell writes the query with LIMIT and OFFSET. table is its quoted table, and
// shareLock the clause that ends a query with ShareLock. No columns mean all.
func (q Select) Spell(table, shareLock string) string {
	columns := "*"
	if len(q.Columns) > 0 {
		columns = strings.Join(q.Columns, ", ")
	}
	if q.Query != "" {
		// The line break ends a comment that the query may end with.
		table = "(" + q.Query + "\n) " + table
	}
	sql := "SELECT " + columns + " FROM " + table
	switch len(q.Where) {
	case 0:
	case 1:
		sql += " WHERE " + q.Where[0]
	default:
		sql += " WHERE (" + strings.Join(q.Where, ") AND (") + ")"
	}
	if len(q.OrderBy) > 0 {
		direction := ""
		if q.Descending {
			direction = " DESC"
		}
		sql += " ORDER BY " + strings.Join(q.OrderBy, direction+", ") + direction
	}
	if q.Limit > 0 {
		sql += " LIMIT " + strconv.FormatInt(q.Limit, 10)
		if q.Offset > 0 {
			sql += " OFFSET " + strconv.FormatInt(q.Offset, 10)
		}
	}
	if q.ShareLock && shareLock != "" {
		sql += " " + shareLock
	}
	return sql
}

// CompareRows spells Syntax.Compare with row values: (a, b) > (1, 2).
func CompareRows(left []string, operator string, right []string) string {
	if len(left) == 1 {
		return left[0] + " " + operator + " " + right[0]
	}
	return "(" + strings.Join(left, ", ") + ") " + operator + " (" + strings.Join(right, ", ") + ")"
}

// CompareExpanded spells Syntax.Compare for a database whose indexes do not
// serve row values: (a > 1 OR (a = 1 AND b > 2)).
func CompareExpanded(left []string, operator string, right []string) string {
	if len(left) == 1 {
		return CompareRows(left, operator, right)
	}
	rest := CompareExpanded(left[1:], operator, right[1:])
	return "(" + left[0] + " " + operator[:1] + " " + right[0] + " OR (" + left[0] + " = " + right[0] + " AND " + rest + "))"
}

// QuoteWith encloses text in mark, doubling each mark inside it.
func QuoteWith(mark, text string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}

// JoinWith spells each item, and puts the separator between them.
func JoinWith[T any](items []T, separator string, spell func(T) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return strings.Join(spelled, separator)
}

// QuoteTable quotes a table's name, after that of its schema if it has one.
func QuoteTable(name schema.TableName, quote func(string) string) string {
	if name.Schema == "" {
		return quote(name.Name)
	}
	return quote(name.Schema) + "." + quote(name.Name)
}

// When gives the text if the condition holds, and else nothing.
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
