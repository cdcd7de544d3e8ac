package sqlexpr

import (
	"strconv"
	"unicode/utf8"
)

// Grammar is how one engine's catalogue spells expressions. Its tables add to
// what all engines share, and their keys are in lower case.
type Grammar struct {
	Lexicon
	Manners Manners
	// QuotesColumns says that a bare word is never a column.
	QuotesColumns bool
	// QualifiesColumns says that the name of its table may come before a column.
	QualifiesColumns bool
	// FoldsNames says that names match in any case of their ASCII letters.
	FoldsNames bool
	// HexIntegers says that 0x1f is a number, and not bytes.
	HexIntegers bool
	// LikeEscape is the escape of a pattern that names none.
	LikeEscape string
	// LikeClasses says that a pattern may hold [a-z], which has no neutral form.
	LikeClasses bool
	// Converts says that a cast is written CONVERT(type, value).
	Converts bool
	// DateParts says that DATEPART(year, value) names its field by a bare word.
	DateParts bool

	Operators map[string]Operator
	Functions map[string]Op
	// Clocks may be written with no brackets, or with their fractional digits in brackets.
	Clocks map[string]Op
	// PlainClocks says that they are each a PlainClock.
	PlainClocks bool
	// Types gives the To constant of each type's name.
	Types map[string]string
	// Call reads a function that the tables lack, or returns nil. It may be nil.
	Call func(name string, args []*Node) *Node
}

// Operator stands between two operands.
type Operator struct {
	Op      Op
	Level   Level
	Negated bool
}

// Level is how tightly an operator binds.
type Level uint8

// The levels, loosest first.
const (
	orLevel Level = iota + 1
	andLevel
	notLevel
	CompareLevel
	// PredicateLevel is for an engine whose IN, BETWEEN and LIKE bind more tightly than "=".
	PredicateLevel
	BelowSumLevel
	sumLevel
	ProductLevel
	AboveProductLevel
	signLevel
)

// Glob is only for Grammar.Operators. It is read as a Like.
const Glob Op = "GLOB"

// Escaped is only for Grammar.Call. It is a pattern whose escape is its Text.
const Escaped Op = "a pattern with an escape"

var operators = map[string]Operator{
	"or": {Or, orLevel, false}, "and": {And, andLevel, false},
	"=": {Equal, CompareLevel, false}, "<>": {Equal, CompareLevel, true}, "!=": {Equal, CompareLevel, true},
	"<": {Less, CompareLevel, false}, "<=": {LessOrEqual, CompareLevel, false},
	">": {Greater, CompareLevel, false}, ">=": {GreaterOrEqual, CompareLevel, false},
	"is": {Same, CompareLevel, false}, "in": {In, CompareLevel, false},
	"between": {Between, CompareLevel, false}, "like": {Like, CompareLevel, false},
	"+": {Add, sumLevel, false}, "-": {Subtract, sumLevel, false},
	"*": {Multiply, ProductLevel, false}, "%": {Remainder, ProductLevel, false},
}

var functions = map[string]Op{
	"coalesce": Coalesce, "nullif": NullIf, "abs": Abs, "round": Round, "floor": Floor, "ceil": Ceiling, "ceiling": Ceiling,
	"lower": Lower, "upper": Upper, "length": Length, "octet_length": ByteLength,
	"trim": Trim, "ltrim": TrimLeft, "rtrim": TrimRight, "substr": Substring, "substring": Substring, "replace": Replace,
}

// arities has the fewest and the most arguments of the functions that do not take one.
var arities = map[Op][2]int{
	Coalesce: {2, maxArguments}, Greatest: {2, maxArguments}, Least: {2, maxArguments}, Concat: {1, maxArguments},
	NullIf: {2, 2}, Round: {1, 2}, Remainder: {2, 2}, Substring: {2, 3}, Left: {2, 2}, Replace: {3, 3}, Case: {3, 3},
	NewUUID: {0, 0}, Epoch: {0, 0},
}

// ConcatPresent joins those of the values that are not NULL, with a separator
// that must be constant. It returns nil for any other.
func ConcatPresent(separator *Node, values []*Node) *Node {
	between, ok := separator.Constant()
	if !ok || len(values) == 0 || len(values) > maxArguments {
		return nil
	}
	joined := New(Concat)
	for _, value := range values {
		part := New(Concat, value)
		if between != "" {
			part = New(Concat, Leaf(String, between), value)
		}
		joined.Args = append(joined.Args, New(Coalesce, part, Leaf(String, "")))
	}
	if between == "" {
		return joined
	}
	return New(Substring, joined, Leaf(Number, strconv.Itoa(utf8.RuneCountInString(between)+1)))
}

func lookUp[V any](own, shared map[string]V, name string) (V, bool) {
	if v, ok := own[name]; ok {
		return v, true
	}
	v, ok := shared[name]
	return v, ok
}
