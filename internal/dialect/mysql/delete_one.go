package mysql

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
)

var collatedTypes = []string{"char", "varchar", "tinytext", "text", "mediumtext", "longtext"}

// deleteOneShape compares text by its bytes, and also in its collation so that an index can serve.
func (l *loader) deleteOneShape() shape {
	var conditions []string
	var order []int
	add := func(column int, stored, given string) {
		conditions, order = append(conditions, stored+" <=> "+given), append(order, column)
	}
	bytesOf := func(text string) string { return "CAST(CONVERT(" + text + " USING utf8mb4) AS BINARY)" }
	for i, t := range l.types {
		name, marker := l.name(i), l.marker(i)
		if t.name == "char" {
			marker = "RTRIM(" + marker + ")"
		}
		if t.charset == "" {
			add(i, name, marker)
		}
		isText := l.Columns[i].Type.Kind == record.String && (slices.Contains(collatedTypes, t.name) || t.charset != "")
		switch {
		case isText && t.name == "char":
			add(i, bytesOf("RTRIM("+name+")"), bytesOf(marker))
		case isText || t.name == "json":
			add(i, bytesOf(name), bytesOf(marker))
		case t.charset != "":
			add(i, name, marker)
		}
	}
	return shape{
		spell: func(int) string {
			return "DELETE FROM " + quoteTable(l.Table) + " WHERE " + strings.Join(conditions, " AND ") + " LIMIT 1"
		},
		order:   func(int) []int { return order },
		maxRows: 1, copies: 2,
	}
}
