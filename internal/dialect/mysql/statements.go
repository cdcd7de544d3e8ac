package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// shape is a statement for any number of rows.
type shape struct {
	// spell is nil if there is nothing to do.
	spell func(rows int) string
	// order gives the index of each parameter among the rows' values laid end to end.
	order   func(rows int) []int
	maxRows int
	// census is for DeleteOne: a query that counts the matches of each of the rows, and the order of its parameters.
	census func(rows int) (string, []int)
	// copies is the most times that a value is sent.
	copies int
}

func (l *loader) shape(ctx context.Context) (shape, error) {
	if len(l.Keys) == 0 && l.Statement != dialect.Insert && l.Statement != dialect.InsertIgnore {
		return shape{}, dialect.Errorf(dialect.BadStatement, "%s needs key columns", l.Statement)
	}
	switch l.Statement {
	case dialect.Insert:
		return l.insertShape(""), nil
	case dialect.Upsert, dialect.InsertIgnore:
		return l.insertShape(l.onDuplicate()), l.checkKeysAreUnique(ctx)
	case dialect.Update:
		return l.updateShape(), nil
	case dialect.Delete:
		return l.deleteShape(), nil
	case dialect.DeleteOne:
		return l.deleteOneShape(), nil
	}
	return shape{}, dialect.Errorf(dialect.BadStatement, "unknown statement %q", l.Statement)
}

func (l *loader) name(column int) string { return quoteName(l.Columns[column].Name) }

func (l *loader) marker(column int) string {
	switch t := l.Columns[column].Type; {
	case t.Kind == record.Bytes:
		return bytesMarker
	case l.types[column].name == "decimal":
		return decimalMarker(t.Precision, t.Scale)
	case l.types[column].name == "json":
		return "CAST(? AS JSON)"
	}
	return "?"
}

func repeat(text, separator string, count int) string {
	return strings.Repeat(text+separator, count-1) + text
}

func (l *loader) insertShape(suffix string) shape {
	var names, markers []string
	for i := range l.Columns {
		marker := l.marker(i)
		if l.types[i].charset != "" {
			// MySQL names the column only if it meets a missing character while storing.
			marker = "CONVERT(? USING utf8mb4)"
		}
		names, markers = append(names, l.name(i)), append(markers, marker)
	}
	head := "INSERT INTO " + quoteTable(l.Table) + " (" + strings.Join(names, ", ") + ") VALUES "
	var order []int
	return shape{
		spell: func(rows int) string { return head + repeat("("+strings.Join(markers, ",")+")", ",", rows) + suffix },
		order: func(rows int) []int {
			for len(order) < rows*len(names) {
				order = append(order, len(order))
			}
			return order[:rows*len(names)]
		},
		maxRows: 1000, copies: 1,
	}
}

// onDuplicate spells what happens to a row that clashes. The clause fires on
// any unique index, so its first assignment raises errSubqueryRows unless the
// row that is there has the same key.
func (l *loader) onDuplicate() string {
	const clause = " ON DUPLICATE KEY UPDATE "
	if len(l.Keys) == 0 {
		return clause + l.name(0) + " = " + l.name(0)
	}
	var same []string
	for _, key := range l.Keys {
		same = append(same, l.name(key)+" = VALUES("+l.name(key)+")")
	}
	first := l.name(l.Keys[0])
	assignments := []string{first + " = CASE WHEN " + strings.Join(same, " AND ") + " THEN " + first +
		" WHEN (SELECT 1 UNION ALL SELECT 1) THEN " + first + " END"}
	if l.Statement == dialect.Upsert {
		for i := range l.Columns {
			assignments = append(assignments, l.name(i)+" = VALUES("+l.name(i)+")")
		}
	}
	return clause + strings.Join(assignments, ", ")
}

// checkKeysAreUnique refuses keys on which the server would never see a clash.
func (l *loader) checkKeysAreUnique(ctx context.Context) error {
	if len(l.Keys) == 0 || l.Frequent {
		return nil
	}
	indexes, err := l.link.uniqueKeys(ctx, l.Table)
	if err != nil {
		return err
	}
	var keys []string
	for _, key := range l.Keys {
		keys = append(keys, l.Columns[key].Name)
	}
	for _, columns := range indexes {
		if !slices.ContainsFunc(columns, func(column string) bool { return !slices.Contains(keys, column) }) {
			return nil
		}
	}
	if _, err := l.link.resolve(ctx, l.Table); err != nil {
		return err
	}
	return dialect.Errorf(dialect.BadStatement, "%s needs a primary key or unique index on %s (%s)",
		l.Statement, l.Table, strings.Join(keys, ", "))
}

// match spells the condition that finds one row's key.
func (l *loader) match() string {
	var conditions []string
	for _, key := range l.Keys {
		conditions = append(conditions, l.name(key)+" <=> "+l.marker(key))
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

func (l *loader) appendKeys(order []int, row int) []int {
	for _, key := range l.Keys {
		order = append(order, row*len(l.Columns)+key)
	}
	return order
}

func (l *loader) appendAllKeys(order []int, rows int) []int {
	for row := range rows {
		order = l.appendKeys(order, row)
	}
	return order
}

func (l *loader) deleteShape() shape {
	return shape{
		spell: func(rows int) string {
			return "DELETE FROM " + quoteTable(l.Table) + " WHERE " + repeat(l.match(), " OR ", rows)
		},
		order:   func(rows int) []int { return l.appendAllKeys(nil, rows) },
		maxRows: 200, copies: 1,
	}
}

// updateShape picks each column's value with a CASE, in which later rows come
// first. Unlike a join, that compares keys in their own collation. Its cost is
// the square of the rows, hence the small batches.
func (l *loader) updateShape() shape {
	var changed []int
	for i := range l.Columns {
		if !slices.Contains(l.Keys, i) {
			changed = append(changed, i)
		}
	}
	if len(changed) == 0 {
		return shape{}
	}
	var kept []string
	for _, name := range l.stamped {
		if slices.Contains(l.Kept, name) && !slices.ContainsFunc(changed, func(i int) bool { return l.Columns[i].Name == name }) {
			kept = append(kept, quoteName(name)+" = "+quoteName(name))
		}
	}
	return shape{
		spell: func(rows int) string {
			assignments := slices.Clone(kept)
			for _, i := range changed {
				choice := l.marker(i)
				if rows > 1 {
					choice = "CASE " + repeat("WHEN "+l.match()+" THEN "+choice, " ", rows-1) + " ELSE " + choice + " END"
				}
				assignments = append(assignments, l.name(i)+" = "+choice)
			}
			return "UPDATE " + quoteTable(l.Table) + " SET " + strings.Join(assignments, ", ") + " WHERE " + repeat(l.match(), " OR ", rows)
		},
		order: func(rows int) (order []int) {
			for _, i := range changed {
				for row := rows - 1; row > 0; row-- {
					order = append(l.appendKeys(order, row), row*len(l.Columns)+i)
				}
				order = append(order, i)
			}
			return l.appendAllKeys(order, rows)
		},
		maxRows: 32, copies: len(changed) + 1,
	}
}
