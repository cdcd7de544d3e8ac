// Package sqlexpr carries the expressions of a schema from one engine to another.
package sqlexpr

// Node is an expression in neutral terms. CONTRACT: to be designed.
type Node struct{}

// Use is where an expression stands, which decides how exact its translation must be.
type Use uint8

// The uses.
const (
	AsDefault Use = iota
	AsCheck
	// AsComputed must give the very same value for every row.
	AsComputed
	AsIndexPart
	AsIndexFilter
)
