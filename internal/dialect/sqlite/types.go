package sqlite

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// affinity is what a column turns values into where it can.
type affinity uint8

const (
	// anyAffinity changes nothing.
	anyAffinity affinity = iota
	// textAffinity turns numbers into text.
	textAffinity
	// numericAffinity turns text into numbers, and whole numbers into integers.
	// INTEGER affinity stores alike.
	numericAffinity
	// realAffinity turns text and integers into floating point.
	realAffinity
)

// declare applies SQLite's rules, in their order, to a declared type. The kind
// is that of the values which such a column mostly holds.
func declare(declared string) (affinity, record.Kind) {
	declared = strings.ToUpper(declared)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	switch {
	case has("INT"):
		return numericAffinity, record.Int
	case has("CHAR", "CLOB", "TEXT"):
		return textAffinity, record.String
	case declared == unsignedType:
		return anyAffinity, record.Int
	case declared == doubleType || declared == floatType:
		return anyAffinity, record.Float64
	case has("BLOB"):
		return anyAffinity, record.Bytes
	case declared == "":
		return anyAffinity, record.String
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for these letters
		return realAffinity, record.Float64
	case has("BOOL"):
		return numericAffinity, record.Int
	case has("NUM", "DEC"):
		return numericAffinity, record.Float64
	}
	return numericAffinity, record.String
}

func isForNumbers(declared string) bool {
	family, _ := intent(declared)
	return slices.Contains([]schema.Family{schema.Boolean, schema.Integer, schema.Decimal, schema.Float32, schema.Float64}, family)
}

// fieldOf admits every storage class, whatever the declared type: a compound
// query gives its columns the types of just one of its parts.
func fieldOf(name, declared string) record.Field {
	_, kind := declare(declared)
	classes := []record.Kind{record.Int, record.Float64, record.String, record.Bytes}
	also := slices.DeleteFunc(classes, func(class record.Kind) bool { return class == kind })
	return record.Field{Name: name, Kind: kind, Also: also, SQLType: declared}
}
