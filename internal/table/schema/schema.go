// Package schema describes tables in terms that no one database owns, and
// decides whether a column can hold a value exactly.
package schema

import (
	"regexp"

	"github.com/levada-flow/levada/flow/record"
)

// TableName names a table. An empty Schema is the connection's default.
type TableName struct {
	Schema, Name string
}

func (n TableName) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Table is a table or a view, spelled as the catalogue spells it.
type Table struct {
	Name       TableName
	Columns    []Column
	PrimaryKey []string
	// Transactional is false where a rollback would not undo a load.
	Transactional bool
	// Unlogged names the table, or a part of it, that a crash of the server empties.
	Unlogged TableName
	// Unique says that the table has a primary key or a unique index.
	Unique bool
	// PartlySeen says that it may have columns which the server hides from the user.
	PartlySeen bool
	// Withheld, if it is not empty, says why a query would not give all its rows or their true values, and what would mend that.
	Withheld string
}

// Column is one column of a table.
type Column struct {
	Name    string
	Type    Type
	NotNull bool
	// NullInHeirs says that a query may find NULL in spite of NotNull, in a table
	// that inherits from this one.
	NullInHeirs bool
	// HasDefault says that an insert may leave the column out.
	HasDefault bool
	// Generated says that the server computes the column and refuses values.
	Generated bool
	// Disordered says that the server sorts some values in another order than it
	// compares them, so that ranges of the column can miss rows.
	Disordered bool
	// Stamped marks a Generated column whose values follow from no other column, such as
	// a rowversion. A copy gets other values, so they are not compared.
	Stamped bool
	// Ceiling, if it is not empty, is SQL for a value below which every row has
	// committed, as far as the connection that evaluates it can see. A high-water
	// mark stays below it.
	Ceiling string
}

// AnyBits is the Type.Bits of a bit string whose width varies.
const AnyBits = -1

// Zones is what a column keeps of a value.Moment's zone.
type Zones uint8

// Each keeps more than the one before.
const (
	NoZones Zones = iota
	Offsets
	Regions
)

// Type says which values a column holds exactly. A type that has no kind of
// its own (an array, an interval) is a String that the server parses.
type Type struct {
	// Kind is record.Null for a column that takes every kind as it is.
	Kind record.Kind
	// SQL is the catalogue's spelling, such as "numeric(12,2)".
	SQL string
	// Min and Max bound Value.Int for Int, Date, Timestamp and Instant. They
	// apply unless both are zero.
	Min, Max int64
	// Precision is the most digits of a Decimal; 0 means unbounded.
	Precision int
	// Scale is the fractional digits of a bounded Decimal (it may be negative),
	// and of the seconds of a Time, Timestamp or Instant. Above 6, Special takes
	// the finer values.
	Scale int
	// Steps, if not nil, is for a clock that skips values which Scale allows. It gives
	// the nearest that it has at or below a Value.Int, and the next one above that.
	Steps func(micros int64) (below, above int64)
	// Zones says what an Instant keeps of the zone that it was given.
	Zones Zones
	// Length is the most characters of a String or bytes of a Bytes; 0 means
	// unbounded.
	Length int64
	// UTF16 says that Length counts a character beyond U+FFFF twice.
	UTF16 bool
	// MaxBytes bounds a String's size in bytes; 0 means unbounded.
	MaxBytes int64
	// Padded marks CHAR(n), where trailing spaces carry no meaning, and
	// BINARY(n), which holds only values of exactly Length bytes.
	Padded bool
	// NoNUL marks text that cannot hold the character U+0000.
	NoNUL bool
	// NoEmpty marks text or bytes in which the server makes NULL of an empty value.
	NoEmpty bool
	// Finite marks floating point that cannot hold NaN or an infinity.
	Finite bool
	// Truth marks the integer that stands in for a boolean, and so takes words such as "true".
	Truth bool
	// Bits is the width of a bit string, or AnyBits; 0 for every other type. Its
	// values are binary digits if Kind is String, and otherwise numbers.
	Bits int
	// ForNumbers marks a column that is meant for numbers, though its Kind may be Null.
	// Only a server that does not enforce types sets it.
	ForNumbers bool
	// Form, if not nil, is what a String must match. Of other text the server
	// would keep a part or make a guess.
	Form *regexp.Regexp
	// Special reports whether the column holds this spelling of a value that
	// Kind cannot, such as "infinity" or "0000-00-00". It may be nil.
	Special func(text []byte) bool
}
