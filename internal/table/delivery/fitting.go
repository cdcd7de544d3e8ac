package delivery

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Fitting brings rows into the form that a plan's columns take, on one goroutine.
type Fitting struct {
	plan    *Plan
	fitters []*schema.Fitter
	mending mending
	// interpreted are the columns that have an Interpreter.
	interpreted []int
}

// NewFitting uses the plan's columns, Interpreters and Rules.
func NewFitting(plan *Plan) *Fitting {
	f := &Fitting{plan: plan, mending: newMending(plan)}
	for _, column := range plan.Load.Columns {
		f.fitters = append(f.fitters, schema.NewFitter(column))
	}
	for i, interpreter := range plan.Interpreters {
		if interpreter != nil {
			f.interpreted = append(f.interpreted, i)
		}
	}
	return f
}

// Fit changes a row that is in the order of the columns. New bytes are valid until the next call.
func (f *Fitting) Fit(row record.Row) (refused int, err error) {
	for _, i := range f.interpreted {
		if err := f.plan.Interpreters[i].Apply(&row[i]); err != nil {
			return i, err
		}
	}
	return f.mending.fit(f.fitters, row)
}

// AppendUsed appends a NAME=ACTION for each use of a rule in the row that has just been fitted.
func (f *Fitting) AppendUsed(rules []string) []string {
	for _, use := range f.mending.latest {
		rules = append(rules, use.rule)
	}
	return rules
}
