// Package rowfile holds what the file formats of rows have in common.
package rowfile

import "github.com/levada-flow/levada/flow/record"

// Position is a place between two rows of one file. The zero Position is the
// start. Cursors store it as JSON.
type Position struct {
	// Block, Skip and Offset mean what the format needs them to.
	Block  int64 `json:"block"`
	Skip   int64 `json:"skip"`
	Offset int64 `json:"offset"`
	// Row is the number of rows before it in the file.
	Row int64 `json:"row"`
}

// Reader yields the rows of a file, and can go on where another left off.
type Reader interface {
	record.Reader
	// Position is the place of the next row.
	Position() Position
	// Resume goes to a Position that the same file gave, forwards or backwards.
	// Its cost does not grow with the number of rows before it.
	Resume(Position) error
}

// JSONType is the SQLType of a field whose strings are JSON text. Rows are flat,
// so that is how nested values travel.
const JSONType = "json"

// HoldsJSON reports that a field's strings are JSON text.
func HoldsJSON(field record.Field) bool { return field.SQLType == JSONType || field.SQLType == "jsonb" }
