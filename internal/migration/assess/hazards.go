package assess

import (
	"math"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// hazard is a value that some engines hold and others refuse.
type hazard struct {
	what, rule string
	// in gives such a value if the column can hold one.
	in func(c *schema.ColumnDefinition) (record.Value, bool)
}

var hazards = []hazard{
	{"a date such as 0000-00-00", "zero-date=null", special("0000-00-00", 0)},
	{"an infinity", "infinity=clamp", special("infinity", math.Inf(1))},
	{"NaN", "nan=null", special("NaN", math.NaN())},
	{"the character U+0000", "nul=strip", func(c *schema.ColumnDefinition) (record.Value, bool) {
		return value.Text("\x00"), c.Family == schema.Text && !c.Type.NoNUL
	}},
	{"an empty value", "empty=null", func(c *schema.ColumnDefinition) (record.Value, bool) {
		return value.Text(""), (c.Family == schema.Text || c.Family == schema.Binary) && !c.Type.NoEmpty && !c.Type.Padded
	}},
}

// special is a value with this spelling or, unless float is 0, that float.
func special(text string, float float64) func(*schema.ColumnDefinition) (record.Value, bool) {
	return func(c *schema.ColumnDefinition) (record.Value, bool) {
		if c.Family == schema.Float32 || c.Family == schema.Float64 {
			return value.Float64(float), float != 0 && !c.Type.Finite
		}
		return value.Text(text), c.Type.Special != nil && c.Type.Special([]byte(text))
	}
}

// hazardsOf has a note for each hazard that a table's columns may hold and the target
// would refuse. It leaves out those for which the plan has suggested the rule itself.
func hazardsOf(t *plan.Table) (notes []schema.Note) {
	fixes := map[string]string{}
	for _, note := range t.Notes {
		fixes[note.Subject] += note.Fix
	}
	for _, h := range hazards {
		var columns []string
		rule, _, _ := strings.Cut(h.rule, "=")
		for _, pair := range t.Pairs {
			v, held := h.in(pair.From)
			switch {
			case !held || t.Hollow || pair.To.Generated || strings.Contains(fixes["column "+pair.From.Name], "--rule "+rule+"="):
			case rule == "empty" && !pair.To.Type.NoEmpty: // a number refuses it too, and no rule helps
			case schema.NewFitter(pair.To).Fit(&v) != nil && rules.NewMender(t.Rules, pair.To).Mend(&v) == nil:
				columns = append(columns, pair.From.Name)
			}
		}
		if len(columns) > 0 {
			notes = append(notes, schema.Note{
				Table: t.Name, Subject: "column" + when(len(columns) > 1, "s") + " " + strings.Join(columns, ", "), Kind: schema.AtRisk,
				Text: "the source can hold " + h.what + ", and the target cannot", Fix: spelling.Flag("rule", h.rule),
			})
		}
	}
	return notes
}
