package apply

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// What a history, which takes the same batches, has in common with an Applier.

// Pack appends a row. Equal values give equal bytes.
func Pack(to []byte, row record.Row) []byte { return image(to).withRow(row) }

// Unpack reuses row, and shares the packed bytes.
func Unpack(packed []byte, row record.Row) record.Row { return image(packed).values(row) }

// Among spells the condition that the columns have one of the tuples.
func Among(syntax dialect.Syntax, columns []schema.Column, tuples []record.Row) (string, []record.Value) {
	return among(syntax, columns, tuples)
}

// FilterColumns are the source's columns that the table's filter may need.
func FilterColumns(t *Table) []string { return (&table{Table: t}).filterColumns() }
