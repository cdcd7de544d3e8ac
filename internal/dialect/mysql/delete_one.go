package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

var collatedTypes = []string{"char", "varchar", "tinytext", "text", "mediumtext", "longtext"}

// sameRow spells the condition that a row has just the given values, and lists the column of each parameter.
// It compares text by its bytes, and also in its collation so that an index can serve.
func (l *loader) sameRow() (condition string, order []int) {
	var conditions []string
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
	return "(" + strings.Join(conditions, " AND ") + ")", order
}

// sieveColumns are a few that the server can look up in a sorted list, which
// spares most of the table's rows the conditions of a whole batch.
func (l *loader) sieveColumns() (columns []int) {
	const most = 4
	for i, t := range l.types {
		kind := l.Columns[i].Type.Kind
		listed := slices.Contains([]record.Kind{record.Int, record.Date, record.Timestamp, record.Instant}, kind) || t.name == "varchar"
		if listed && t.charset == "" && len(columns) < most {
			columns = append(columns, i)
		}
	}
	return columns
}

// deleteOneShape deletes no more rows than it is given. Of several, each must be known to match just one.
func (l *loader) deleteOneShape() shape {
	same, columns := l.sameRow()
	sieve := l.sieveColumns()
	where := func(rows int) string {
		if rows == 1 {
			return " WHERE " + same
		}
		clause := " WHERE "
		for _, i := range sieve {
			clause += "(" + l.name(i) + " IN (" + repeat(l.marker(i), ",", rows) + ") OR " + l.name(i) + " IS NULL) AND "
		}
		return clause + "(" + repeat(same, " OR ", rows) + ")"
	}
	appendRows := func(order []int, rows int, columns ...int) []int {
		for row := range rows {
			for _, i := range columns {
				order = append(order, row*len(l.Columns)+i)
			}
		}
		return order
	}
	order := func(rows int) (order []int) {
		for _, i := range sieve {
			if rows > 1 {
				order = appendRows(order, rows, i)
			}
		}
		return appendRows(order, rows, columns...)
	}
	return shape{
		spell: func(rows int) string {
			return "DELETE FROM " + quoteTable(l.Table) + where(rows) + " LIMIT " + strconv.Itoa(rows)
		},
		order: order,
		census: func(rows int) (string, []int) {
			choices := make([]string, rows)
			for row := range choices {
				choices[row] = "WHEN " + same + " THEN " + strconv.Itoa(row)
			}
			return "SELECT CASE " + strings.Join(choices, " ") + " END, COUNT(*) FROM " + quoteTable(l.Table) + where(rows) + " GROUP BY 1",
				append(appendRows(nil, rows, columns...), order(rows)...)
		},
		maxRows: 256, copies: 5,
	}
}

// deleteEach scans the table twice for all the rows that it has once, where each would take a scan of its own.
func (b *batcher) deleteEach(ctx context.Context, cells []driver.Value) error {
	const fewestTogether = 4
	rows := slices.Collect(slices.Chunk(cells, len(b.Columns)))
	if len(rows) >= fewestTogether {
		single, err := b.findSingles(ctx, cells)
		if err != nil {
			return err
		}
		var together []driver.Value
		var others [][]driver.Value
		for i, row := range rows {
			if single[i] {
				together = append(together, row...)
			} else {
				others = append(others, row)
			}
		}
		if rows = others; len(together) > 0 {
			if err := b.send(ctx, together); err != nil {
				return err
			}
		}
	}
	for _, row := range rows {
		if err := b.send(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// findSingles tells which rows the table has exactly once. Of equal rows, only the first can be among them.
func (b *batcher) findSingles(ctx context.Context, cells []driver.Value) ([]bool, error) {
	single := make([]bool, len(cells)/len(b.Columns))
	query, order := b.shape.census(len(single))
	args := make([]driver.Value, len(order))
	for i, cell := range order {
		args[i] = cells[cell]
	}
	err := b.link.call(ctx, func() error {
		stmt, err := b.link.prepare(query, len(args))
		if err != nil {
			return err
		}
		defer stmt.Close()
		counts, err := stmt.Query(args)
		if err != nil {
			return err
		}
		defer counts.Close()
		for found := make([]driver.Value, 2); ; {
			if err := counts.Next(found); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			row, isNumber := found[0].(int64)
			if !isNumber || row < 0 || row >= int64(len(single)) {
				return dialect.Errorf(dialect.BadStatement, "the server has counted the rows of %s under %v", b.Table, found[0])
			}
			single[row] = found[1] == int64(1)
		}
	})
	if err != nil {
		return nil, b.blame(err)
	}
	return single, nil
}
