package schema

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// Interpreter replaces a value with what it stands for in the source's type, which a
// Fitter cannot know: 1000 is eight in a bit string, and t is 1 in a boolean. It
// comes before any rule or Fitter, and leaves a value that it refuses as it was.
type Interpreter func(v *record.Value) error

// These are the standard's names, which the rows of a flow carry with them.
var (
	bitsName    = regexp.MustCompile(`(?i)^"?bit"?(?: varying)?(?:\(\d+\))?$`)
	booleanName = regexp.MustCompile(`(?i)^bool(?:ean)?\b`)
)

// NewInterpreter returns nil if values need none. Of from, Kind and SQL are enough.
func NewInterpreter(from, to Type) Interpreter {
	isBits := from.Bits != 0 || bitsName.MatchString(from.SQL)
	switch {
	case isBits && to.Kind == record.Bytes:
		return ofText(refuseDigits)
	case isBits && from.Kind == record.String && (isNumber(to.Kind) || to.ForNumbers):
		return ofText(readBinary)
	case booleanName.MatchString(from.SQL) && (isNumber(to.Kind) || to.Bits != 0):
		return ofText(readTruth)
	case strings.EqualFold(from.SQL, "uuid") && to.Kind == record.String:
		return readUUID
	}
	return nil
}

// Apply leaves NULL alone. The Interpreter may be nil.
func (interpret Interpreter) Apply(v *record.Value) error {
	if interpret == nil || v.Kind == record.Null {
		return nil
	}
	return interpret(v)
}

// ofText leaves all but text and bytes alone.
func ofText(interpret Interpreter) Interpreter {
	return func(v *record.Value) error {
		if v.Kind != record.String && v.Kind != record.Bytes {
			return nil
		}
		return interpret(v)
	}
}

func isNumber(kind record.Kind) bool { return record.Bool <= kind && kind <= record.Decimal }

func refuseDigits(v *record.Value) error {
	if v.Kind == record.Bytes {
		return nil
	}
	return fmt.Errorf("bit string %.40q does not fit a column of bytes: %w", v.Bytes, errKind)
}

func readBinary(v *record.Value) error {
	n, err := strconv.ParseUint(string(v.Bytes), 2, 64)
	switch {
	case err != nil:
		return fmt.Errorf("bit string %.40q is not a number of 1 to 64 bits", v.Bytes)
	case n > math.MaxInt64:
		*v = record.Value{Kind: record.Decimal, Bytes: strconv.AppendUint(nil, n, 10)}
	default:
		*v = value.Int(int64(n))
	}
	return nil
}

func readTruth(v *record.Value) error {
	if truth, ok := value.Parse(record.Bool, v.Bytes); ok && v.Kind == record.String {
		*v = truth
	}
	return nil
}

func readUUID(v *record.Value) error {
	if v.Kind == record.Bytes && len(v.Bytes) == 16 {
		*v = record.Value{Kind: record.UUID, Bytes: value.AppendUUID(nil, v.Bytes)}
	}
	return nil
}
