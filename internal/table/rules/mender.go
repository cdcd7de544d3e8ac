package rules

import (
	"math"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Mender applies rules for one column of the target, on one goroutine. A nil
// Mender mends nothing.
type Mender struct {
	target  schema.Type
	fitter  *schema.Fitter
	steps   []step
	watches bool
	used    []string
}

type step struct {
	*remedy
	action string
	// label is NAME=ACTION.
	label string
}

// NewMender returns nil if no rule could apply to the column. Of two rules with
// one name, that for this column wins, and otherwise the later.
func NewMender(rules []Rule, column schema.Column) *Mender {
	m := &Mender{target: column.Type}
	for i := range remedies {
		var chosen Rule
		for _, rule := range rules {
			if rule.Name == remedies[i].name && (rule.Column == column.Name || rule.Column == "" && chosen.Column == "") {
				chosen = rule
			}
		}
		if chosen.Name != "" && remedies[i].concerns(&m.target) && (chosen.Action != toNull || !column.NotNull) {
			m.steps = append(m.steps, step{&remedies[i], chosen.Action, chosen.Name + "=" + chosen.Action})
			m.watches = m.watches || chosen.Name == "bad-utf8" || m.target.Kind == record.Null
		}
	}
	if len(m.steps) == 0 {
		return nil
	}
	m.fitter = schema.NewFitter(column)
	return m
}

// Watches reports that Mend must see every value, and not only those that
// schema.Fitter refuses: it has a rule for a fault that is left to the server.
func (m *Mender) Watches() bool { return m != nil && m.watches }

// Mend changes a value that the column refuses into one that it holds, and returns
// the rules that it used, each as NAME=ACTION. It returns none, and leaves the
// value alone, if the column holds it as it is or the rules are not enough. New
// bytes and the result are valid until the next call.
func (m *Mender) Mend(v *record.Value) (used []string) {
	if m == nil || v.Kind == record.Null || m.holds(*v) {
		return nil
	}
	m.used = m.used[:0]
	mended := *v
	for _, step := range m.steps {
		changed, acted := step.change(m, step.action, mended)
		if !acted {
			continue
		}
		if mended = changed; mended.Kind == record.Null {
			m.used = m.used[:0] // nothing is left of what the others did
		}
		m.used = append(m.used, step.label)
		if fitted, ok := m.fit(mended); ok {
			*v = fitted
			return m.used
		}
	}
	return nil
}

func (m *Mender) holds(v record.Value) bool {
	_, ok := m.fit(v)
	return ok
}

// fit adds to the Fitter the two refusals that it leaves to the server.
func (m *Mender) fit(v record.Value) (record.Value, bool) {
	switch {
	case m.target.Kind == record.String && v.Kind == record.String && !utf8.Valid(v.Bytes):
		return v, false
	case m.target.Kind == record.Null && value.IsFloat(v.Kind) && math.IsNaN(value.Float(v)):
		return v, false
	}
	err := m.fitter.Fit(&v)
	return v, err == nil
}
