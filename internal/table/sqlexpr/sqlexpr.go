// Package sqlexpr reads the expressions of a schema into terms that no engine
// owns. Its subpackage translate spells them for another engine.
package sqlexpr

import "slices"

// Node is an expression in neutral terms.
type Node struct {
	Op   Op
	Text string
	Args []*Node
	// Manners, set on the root, are those of the engine that it was read from.
	Manners Manners
}

// Op is what a node does, in words for people.
type Op string

// Leaves. Text is the column's name, the value, or the digits of Bits.
const (
	Column Op = "a column"
	Null   Op = "NULL"
	Bool   Op = "a boolean"
	Number Op = "a number"
	String Op = "text"
	Bytes  Op = "bytes"
	Bits   Op = "a bit string"
)

// Values that change by themselves. A local clock is in the session's zone. The
// Text of a clock is PlainClock, or empty if its spelling as text is another.
const (
	LocalNow  Op = "the current timestamp"
	LocalDate Op = "the current date"
	LocalTime Op = "the current time"
	UTCNow    Op = "the current timestamp in UTC"
	UTCDate   Op = "the current date in UTC"
	UTCTime   Op = "the current time in UTC"
	Epoch     Op = "the seconds since 1970"
	NewUUID   Op = "a new UUID"
)

// PlainClock marks a clock that is spelled as in 2024-02-29 13:45:00.
const PlainClock = "plain"

// Conditions. Every negative form is a Not.
const (
	And            Op = "AND"
	Or             Op = "OR"
	Not            Op = "NOT"
	Equal          Op = "="
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
	Same           Op = "IS NOT DISTINCT FROM"
	In             Op = "IN"
	Between        Op = "BETWEEN"
	IsNull         Op = "IS NULL"
	IsTrue         Op = "IS TRUE"
	IsFalse        Op = "IS FALSE"
	// Like goes by the collation. Text is the pattern, in which a backslash escapes.
	Like Op = "LIKE"
	// LikeASCII ignores the case of ASCII letters, and LikeFolded that of all.
	LikeASCII  Op = "LIKE that ignores the case of ASCII letters"
	LikeFolded Op = "ILIKE"
)

// Other operations. NULL in gives NULL out, but for Case, Coalesce and NullIf, and
// for Greatest and Least, on which engines differ.
const (
	// Case has pairs of a condition and a result, and then the last resort.
	Case     Op = "CASE"
	Coalesce Op = "COALESCE"
	NullIf   Op = "NULLIF"
	Greatest Op = "GREATEST"
	Least    Op = "LEAST"
	// Cast has one of the To constants, or the engine's own word, as its Text. The
	// type's sizes follow the value.
	Cast Op = "CAST"
	// List is an array that is spelled out.
	List Op = "an array"

	Add      Op = "+"
	Subtract Op = "-"
	Multiply Op = "*"
	// Quotient cuts off the fraction if both sides are integers. Divide never
	// does, and WholeQuotient always.
	Quotient      Op = "/"
	Divide        Op = "division"
	WholeQuotient Op = "DIV"
	Remainder     Op = "%"
	Abs           Op = "ABS"
	Round         Op = "ROUND"
	Floor         Op = "FLOOR"
	Ceiling       Op = "CEILING"

	Concat     Op = "concatenation"
	Lower      Op = "LOWER"
	Upper      Op = "UPPER"
	LowerASCII Op = "LOWER for ASCII letters alone"
	UpperASCII Op = "UPPER for ASCII letters alone"
	// Length counts the characters of text, and else bytes.
	Length     Op = "the length in characters"
	ByteLength Op = "the length in bytes"
	Trim       Op = "TRIM"
	TrimLeft   Op = "LTRIM"
	TrimRight  Op = "RTRIM"
	Substring  Op = "SUBSTRING"
	Left       Op = "LEFT"
	Replace    Op = "REPLACE"

	Year  Op = "the year of a date"
	Month Op = "the month of a date"
	Day   Op = "the day of a date"
)

// The types of a Cast.
const (
	ToBoolean   = "boolean"
	ToInteger   = "integer"
	ToDecimal   = "decimal"
	ToFloat32   = "float32"
	ToFloat64   = "float64"
	ToText      = "text"
	ToBytes     = "bytes"
	ToDate      = "date"
	ToTime      = "time"
	ToTimestamp = "timestamp"
	ToInstant   = "instant"
)

// Manners are the ways in which engines give the same SQL different meanings.
type Manners uint8

// The manners.
const (
	// Typed engines do not take booleans for integers, or enums for text.
	Typed Manners = 1 << iota
	// Loose engines compute decimals in floating point, keep dates as text, sort
	// text by its bytes, and apply a collation only where a column is compared.
	Loose
	// PadsText says that a comparison overlooks trailing spaces.
	PadsText
	// NotUTF8 says that text is kept in another encoding.
	NotUTF8
	// SessionInstants says that a constant instant is read in the session's zone.
	SessionInstants
	// SkipsNulls says that Greatest and Least overlook NULL.
	SkipsNulls
	// FailsOnZero says that division by zero is an error, and not NULL.
	FailsOnZero
)

// Has reports whether one of the manners is among m.
func (m Manners) Has(some Manners) bool { return m&some != 0 }

// Use is where an expression stands, which decides how exact its translation must be.
type Use uint8

// The uses.
const (
	AsDefault Use = iota
	// AsCheck must admit every row that the source admits.
	AsCheck
	// AsComputed must give the very same value for every row.
	AsComputed
	// AsIndexPart and AsIndexFilter must not change which rows clash.
	AsIndexPart
	AsIndexFilter
)

// New makes a node of an operation.
func New(op Op, args ...*Node) *Node { return &Node{Op: op, Args: args} }

// Leaf makes a node that has no arguments.
func Leaf(op Op, text string) *Node { return &Node{Op: op, Text: text} }

// Uses reports whether one of the operations is in the tree, which may be nil.
func (n *Node) Uses(ops ...Op) bool {
	return n != nil && (slices.Contains(ops, n.Op) || slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.Uses(ops...) }))
}

// Constant returns the text of a string, whatever it is cast to.
func (n *Node) Constant() (text string, ok bool) {
	for n.Op == Cast && len(n.Args) == 1 {
		n = n.Args[0]
	}
	return n.Text, n.Op == String
}
