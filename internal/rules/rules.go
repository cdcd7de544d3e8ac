// Package rules changes values that a column cannot hold, in ways that the user has named.
package rules

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/schema"
)

// Rule is one lossy change, such as zero-date=null.
type Rule struct {
	// Column is the target's column that it is for, or empty for all.
	Column       string
	Name, Action string
}

// Known describes one rule that users may name.
type Known struct {
	Name    string
	Actions []string
	Help    string
}

// All lists the rules.
func All() []Known { panic("CONTRACT") }

// Parse reads NAME=ACTION or COLUMN:NAME=ACTION. Its error suggests what was meant.
func Parse(text string) (Rule, error) { panic("CONTRACT") }

// String is what Parse reads.
func (r Rule) String() string { panic("CONTRACT") }

// MayNull reports that the rule can make NULL of a value of the source's column.
func (r Rule) MayNull(source schema.Column) bool { panic("CONTRACT") }

// Suggest returns a rule, as NAME=ACTION, that would let the column take a value
// which it refuses, or "".
func Suggest(column schema.Column, refused record.Value) string { panic("CONTRACT") }

// Mender applies rules for one column of the target, on one goroutine.
type Mender struct{}

// NewMender returns nil if no rule could apply to the column.
func NewMender(rules []Rule, column schema.Column) *Mender { panic("CONTRACT") }

// Mend changes a value that the column refuses into one that it holds, and returns
// the rules that it used, each as NAME=ACTION. It returns none, and leaves the
// value alone, if the column holds it as it is or the rules are not enough. New
// bytes and the result are valid until the next call.
func (m *Mender) Mend(v *record.Value) (used []string) { panic("CONTRACT") }
