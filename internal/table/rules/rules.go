// Package rules changes values that a column cannot hold, in ways that the user has named.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Rule is one lossy change, such as zero-date=null.
type Rule struct {
	// Column is the target's column that it is for, or empty for all.
	Column       string
	Name, Action string
}

const toNull = "null"

// remedy is a rule that users may name, with its work.
type remedy struct {
	name    string
	actions []string
	// concerns reports that a type can refuse a value for this rule's reason.
	concerns func(t *schema.Type) bool
	// change returns false if the value does not have this rule's fault.
	change func(m *Mender, action string, v record.Value) (record.Value, bool)
}

// remedies act in this order: text is cleaned before it is cut, and a value is
// rounded before its range is judged. The first action that helps is suggested.
var remedies = []remedy{
	// A date that no calendar has, such as 0000-00-00 or 2022-02-31, becomes NULL or 1970-01-01.
	{"zero-date", []string{toNull, "epoch"}, isCalendar, mendZeroDate},
	// An infinite date or number becomes NULL, or the column's first or last value.
	{"infinity", []string{toNull, "clamp"}, hasEnds, mendInfinity},
	// NaN becomes NULL.
	{"nan", []string{toNull}, mayRefuseNaN, mendNaN},
	// A TINYINT(1) becomes a boolean, in which every number but 0 is true.
	{"tinyint1", []string{"boolean"}, isBoolean, mendBoolean},
	// Each run of bytes that is not UTF-8 becomes U+FFFD.
	{"bad-utf8", []string{"replace"}, isText, mendUTF8},
	// The character U+0000 is removed, or becomes U+FFFD.
	{"nul", []string{"strip", "replace"}, refusesNUL, mendNUL},
	// Empty text or bytes, which Oracle cannot store, become NULL or one space.
	{"empty", []string{toNull, "space"}, refusesEmpty, mendEmpty},
	// Text is cut after the last whole character that fits.
	{"long-text", []string{"truncate"}, isBoundedText, mendLength},
	// A number is rounded to the digits that the column keeps.
	{"decimals", []string{"round"}, isNumber, mendDecimals},
	// A moment keeps its instant, and loses the name of its zone, or its offset too.
	{"time-zone", []string{"offset", "utc"}, losesZones, mendZone},
	// A fraction of a second is rounded or cut to the digits that the column keeps.
	{"seconds", []string{"round", "truncate"}, hasSeconds, mendSeconds},
	// A number, date or time beyond the column's range becomes NULL.
	{"out-of-range", []string{toNull}, hasRange, mendRange},
}

// Parse reads NAME=ACTION or COLUMN:NAME=ACTION. Its error suggests what was meant.
func Parse(text string) (Rule, error) {
	// Only the column's name can hold a colon or an equals sign.
	colon := strings.LastIndexByte(text, ':')
	name, action, _ := strings.Cut(text[colon+1:], "=")
	var names []string
	for _, known := range remedies {
		if names = append(names, known.name); !spelling.Matches(name, known.name, nil) {
			continue
		}
		for _, spelled := range known.actions {
			if spelling.Matches(action, spelled, nil) {
				return Rule{Column: text[:max(colon, 0)], Name: known.name, Action: spelled}, nil
			}
		}
		return Rule{}, fmt.Errorf("%s is not a rule; write %s=%s",
			spelling.Quote(text), known.name, strings.Join(known.actions, " or "+known.name+"="))
	}
	return Rule{}, fmt.Errorf("%s is not a rule, which is NAME=ACTION or COLUMN:NAME=ACTION%s", spelling.Quote(text), spelling.Hint(name, names))
}

// String is what Parse reads.
func (r Rule) String() string {
	if r.Column == "" {
		return r.Name + "=" + r.Action
	}
	return r.Column + ":" + r.Name + "=" + r.Action
}

// portableDigits is the precision of a decimal that every engine has.
const portableDigits = 38

// MayNull reports that the rule can make NULL of a value of the source's column.
// A rule for all columns is taken to spare those whose values fit any column that
// is designed for them, so that they stay NOT NULL.
func (r Rule) MayNull(source schema.Column, target schema.Server) bool {
	if r.Name == "empty" {
		mayBeEmpty := source.Type.Kind == record.String || source.Type.Kind == record.Bytes || source.Type.Kind == record.Null
		return r.Action == toNull && target.EmptyIsNull && mayBeEmpty && !source.Type.NoEmpty && !source.Type.Padded
	}
	if r.Action != toNull || r.Column != "" {
		return r.Action == toNull
	}
	t := &source.Type
	holds := func(text string) bool { return t.Special != nil && t.Special([]byte(text)) }
	switch r.Name {
	case "zero-date":
		// With no special values of its own, it is a type that the server does not enforce.
		return isCalendar(t) && (t.Special == nil || holds("0000-00-00"))
	case "infinity":
		return value.IsFloat(t.Kind) && !t.Finite || holds("infinity")
	case "nan":
		return value.IsFloat(t.Kind) && !t.Finite || holds("NaN")
	}
	return isCalendar(t) || t.Kind == record.Time || t.Kind == record.Decimal && (t.Precision == 0 || t.Precision > portableDigits)
}

// Suggest returns a rule, as NAME=ACTION, that would let the column take a value
// which it refuses, or "". Where it takes several, that is the first.
func Suggest(column schema.Column, refused record.Value) string {
	if needed := NewAdviser(column).Mend(&refused); len(needed) > 0 {
		return needed[0]
	}
	return ""
}

// NewAdviser returns a Mender with every rule, to find those that a value needs.
func NewAdviser(column schema.Column) *Mender {
	var every []Rule
	for _, known := range remedies {
		for _, action := range slices.Backward(known.actions) {
			if action != toNull || !column.NotNull {
				every = append(every, Rule{Name: known.name, Action: action})
			}
		}
	}
	return NewMender(every, column)
}
