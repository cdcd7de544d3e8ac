package oracle

import (
	"database/sql"

	goora "github.com/sijms/go-ora/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// columnBatch holds a column's values until they are sent as arrays. The driver
// takes an array's type from its last element, so each has one Go type, NULL included.
type columnBatch struct {
	encoder
	column string
	isInt  bool
	cells  []cell
}

// cell is a value as encoder.spell gives it, or an integer. The zero cell is NULL.
type cell struct {
	valid      bool
	n          int64
	text, zone string
}

// The ways in which a value reaches a LOB. Bound in either of the others, an empty one would be NULL.
const (
	byNone = iota
	byValue
	byFunction
	byLocator
)

func (c *columnBatch) encode(v record.Value, s *server) (encoded cell, err error) {
	if encoded.valid = v.Kind != record.Null; !encoded.valid {
		return encoded, nil
	}
	if c.isInt {
		if encoded.n = v.Int; v.Kind != record.Int {
			err = errNotNumber
		}
		return encoded, err
	}
	encoded.text, encoded.zone, err = c.spell(v)
	if err == nil && c.kind() == record.String && c.way(encoded) == byLocator {
		err = s.checkTextLob(c.isNational())
	}
	return encoded, err
}

func (c *columnBatch) way(v cell) int {
	switch {
	case !v.valid:
		return byNone
	case !c.isLob() && !c.isDocument():
		return byValue
	case v.text == "":
		return byFunction
	case len(v.text) > c.smallBytes():
		return byLocator
	}
	return byValue
}

func mapCells[T any](cells []cell, change func(cell) T) []T {
	changed := make([]T, len(cells))
	for i, v := range cells {
		changed[i] = change(v)
	}
	return changed
}

// bind adds the arrays for some of the rows, and spells the column's value.
func (c *columnBatch) bind(b *binds, from, to int) string {
	cells := c.cells[from:to]
	switch {
	case c.isInt:
		return b.add(mapCells(cells, func(v cell) sql.NullInt64 { return sql.NullInt64{Int64: v.n, Valid: v.valid} }))
	case c.isLob() || c.isDocument():
		return c.writing(c.bindLobs(b, cells), "")
	case c.name == typeZoned:
		clock := b.add(c.array(cells))
		return c.writing(clock, b.add(mapCells(cells, func(v cell) string {
			if !v.valid {
				return "+00:00"
			}
			return v.zone
		})))
	}
	return c.writing(b.add(c.array(cells)), "")
}

// bindKey is bind for a comparison. A parameter is a VARCHAR2, which equals no padded CHAR.
func (c *columnBatch) bindKey(b *binds, from, to int) string {
	if c.isPadded() {
		return "CAST(" + c.bind(b, from, to) + " AS " + c.String() + ")"
	}
	return c.bind(b, from, to)
}

// array has an empty element, which is NULL, for each value that does not go by value.
func (c *columnBatch) array(cells []cell) any {
	text := func(v cell) string { return dialect.When(c.way(v) == byValue, v.text) }
	switch {
	case c.kind() == record.Bytes:
		return mapCells(cells, func(v cell) []byte { return value.Text(text(v)).Bytes })
	case c.isNational():
		return mapCells(cells, func(v cell) goora.NVarChar { return goora.NVarChar(text(v)) })
	}
	return mapCells(cells, text)
}

// locators makes the driver create a temporary LOB, at two round trips, for each value that needs one.
func (c *columnBatch) locators(cells []cell) any {
	clob := func(v cell) goora.Clob {
		return goora.Clob{String: dialect.When(c.way(v) == byLocator, v.text), Valid: c.way(v) == byLocator}
	}
	switch c.name {
	case typeBlob:
		return mapCells(cells, func(v cell) goora.Blob {
			return goora.Blob{Data: value.Text(clob(v).String).Bytes, Valid: clob(v).Valid}
		})
	case typeNClob:
		return mapCells(cells, func(v cell) goora.NClob { return goora.NClob(clob(v)) })
	}
	return mapCells(cells, clob)
}

// bindLobs spells only the ways that these rows take.
func (c *columnBatch) bindLobs(b *binds, cells []cell) string {
	var taken [byLocator + 1]bool
	for _, v := range cells {
		taken[c.way(v)] = true
	}
	switch {
	case !taken[byFunction] && !taken[byLocator]:
		return b.add(c.array(cells))
	case !taken[byFunction] && !taken[byValue]:
		return b.add(c.locators(cells))
	}
	convert, empty := "TO_CLOB", "EMPTY_CLOB()"
	switch c.name {
	case typeBlob:
		convert, empty = "TO_BLOB", "EMPTY_BLOB()"
	case typeNClob:
		convert, empty = "TO_NCLOB", "TO_NCLOB(EMPTY_CLOB())"
	}
	branches := []string{"CASE", b.add(mapCells(cells, func(v cell) int64 { return int64(c.way(v)) }))}
	branches = append(branches, "WHEN 1 THEN", convert+"("+b.add(c.array(cells))+")", dialect.When(taken[byFunction], "WHEN 2 THEN "+empty))
	if taken[byLocator] {
		branches = append(branches, "WHEN 3 THEN", b.add(c.locators(cells)))
	}
	return words(branches...) + " END"
}
