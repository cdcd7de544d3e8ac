package recordpath

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

type function struct {
	least, most int
	// twin is the function of Expression Language that does its work, if any.
	twin string
	// tests marks a condition, and computes arithmetic.
	tests, computes bool
}

var functions = map[string]function{
	"concat": {least: 1, most: math.MaxInt}, "coalesce": {least: 1, most: math.MaxInt}, "replaceNull": {least: 2, most: 2},
	"fieldName": {least: 1, most: 1}, "substring": {least: 3, most: 3}, "toString": {least: 1, most: 2},

	"substringBefore": twin("substringBefore", 2, 2), "substringBeforeLast": twin("substringBeforeLast", 2, 2),
	"substringAfter": twin("substringAfter", 2, 2), "substringAfterLast": twin("substringAfterLast", 2, 2),
	"replace": twin("replace", 3, 3), "replaceRegex": twin("replaceAll", 3, 3),
	"toUpperCase": twin("toUpper", 1, 1), "toLowerCase": twin("toLower", 1, 1), "trim": twin("trim", 1, 1),
	"padLeft": twin("padLeft", 2, 3), "padRight": twin("padRight", 2, 3),
	"hash": twin("hash", 2, 2), "uuid5": twin("UUID5", 1, 2),
	"base64Encode": twin("base64Encode", 1, 1), "base64Decode": twin("base64Decode", 1, 1),
	"format": twin("format", 2, 3), "toDate": twin("toDate", 2, 3),

	"toNumber": twin("toDecimal", 1, 1), "round": twin("round", 2, 2),
	"add": arithmetic("plus"), "subtract": arithmetic("minus"), "multiply": arithmetic("multiply"), "divide": arithmetic("divide"),

	"isEmpty": test("", 1), "isBlank": test("", 1), "not": test("", 1), "=": test("", 2), "!=": test("", 2),
	"contains": test("contains", 2), "startsWith": test("startsWith", 2), "endsWith": test("endsWith", 2),
	"containsRegex": test("find", 2), "matchesRegex": test("matches", 2),
	"<": test("lt", 2), "<=": test("le", 2), ">": test("gt", 2), ">=": test("ge", 2),
}

// lacking are the functions of NiFi's that are not here.
var lacking = strings.Fields("anchored arrayOf mapOf recordOf count join escapeJson unescapeJson toBytes")

func twin(name string, least, most int) function {
	return function{least: least, most: most, twin: name}
}
func arithmetic(name string) function { return function{least: 2, most: 2, twin: name, computes: true} }
func test(name string, args int) function {
	return function{least: args, most: args, twin: name, tests: true}
}

func newCall(name string, args []*Path) (*Path, error) {
	f, found := functions[name]
	switch {
	case slices.Contains(lacking, name):
		return nil, fmt.Errorf("NiFi's function %s is not supported", name)
	case !found:
		return nil, fmt.Errorf("unknown function %.40q%s", name, spelling.Hint(name, slices.Sorted(maps.Keys(functions))))
	case len(args) < f.least || len(args) > f.most:
		return nil, fmt.Errorf("%s does not take %d arguments; see docs/reference/records.md", name, len(args))
	case name == "not" && !args[0].function.tests:
		return nil, errors.New("not takes a condition")
	case name == "toString" && len(args) == 2 && (!args[1].IsLiteral() || spelling.Fold(string(args[1].literal.Bytes)) != "utf8"):
		return nil, errors.New("toString supports only the character set 'UTF-8'")
	case name == "substring" && slices.ContainsFunc(args[1:], isNoPosition):
		return nil, errPosition
	case name == "uuid5" && len(args) == 1:
		args = append(args, &Path{literal: new(value.Text(""))})
	}
	call := &Path{name: name, function: f, args: args}
	if f.twin == "" {
		return call, nil
	}
	twins, constants := []string{f.twin}, []*record.Value{nil}
	if name == "round" && args[0].name == "divide" {
		// A quotient with no end can only go straight on to be rounded.
		twins, call.args, call.function.computes = []string{"toDecimal", "divide", "round"}, append(slices.Clone(args[0].args), args[1]), true
	}
	for _, arg := range call.args[1:] {
		constants = append(constants, arg.literal)
	}
	var err error
	if call.template, err = expression.Call(twins, constants); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return call, nil
}

var errPosition = errors.New("substring: a position must be a whole number")

func position(v record.Value) (int, error) {
	n, err := strconv.Atoi(spelled(v))
	if err != nil {
		return 0, errPosition
	}
	return n, nil
}

func isNoPosition(arg *Path) bool {
	if !arg.IsLiteral() {
		return false
	}
	_, err := position(*arg.literal)
	return err != nil
}

// substring counts a position below zero from the end, where -1 is the end itself.
func substring(args arguments) (record.Value, error) {
	characters := []rune(spelled(*args[0]))
	var bounds [2]int
	for i := range bounds {
		at, err := position(*args[i+1])
		if err != nil {
			return record.Value{}, err
		}
		if bounds[i] = min(at, len(characters)); at < 0 {
			bounds[i] += len(characters) + 1
		}
	}
	if bounds[0] < 0 || bounds[1] <= bounds[0] {
		return value.Text(""), nil
	}
	return value.Text(string(characters[bounds[0]:bounds[1]])), nil
}

func spelled(v record.Value) string {
	var buffer [64]byte
	return string(value.AppendText(buffer[:0], v))
}

// arguments are the values of one call, as an expression.Row.
type arguments [3]*record.Value

func (a *arguments) Field(name string) *record.Value { return a[name[0]-'0'] }
func (*arguments) Attribute(string) (string, bool)   { return "", false }
func (*arguments) Size() int64                       { return 0 }
func (*arguments) Entered() time.Time                { return time.Time{} }

var (
	atMost, _  = expression.Call([]string{"le"}, make([]*record.Value, 2))
	atLeast, _ = expression.Call([]string{"ge"}, make([]*record.Value, 2))
)

func isNumber(v *record.Value) bool { return v.Kind >= record.Int && v.Kind <= record.Decimal }

// equal compares finite numbers as numbers, and anything else as text.
func equal(args *arguments) bool {
	if isNumber(args[0]) && isNumber(args[1]) {
		below, errBelow := atMost.EvaluateRow(args)
		if above, errAbove := atLeast.EvaluateRow(args); errBelow == nil && errAbove == nil {
			return below.Int != 0 && above.Int != 0
		}
	}
	return spelled(*args[0]) == spelled(*args[1])
}
