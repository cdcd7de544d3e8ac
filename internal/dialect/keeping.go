package dialect

// Keeping is how a column stores what it is given, and so which differences
// between two of its values mean nothing.
type Keeping uint8

// The ways of keeping.
const (
	// Typed holds values of its type alone, and gives them back as they came.
	Typed Keeping = iota
	// Loose holds any kind of value, whatever its type.
	Loose
	// LooseText is Loose, but turns numbers into text.
	LooseText
	// ParsedJSON keeps the meaning of a document, and not its text.
	ParsedJSON
	// SteadyJSON is ParsedJSON that gives its own text back unchanged.
	SteadyJSON
	// Trimmed is Typed, but drops the trailing zeros of a fraction.
	Trimmed
)
