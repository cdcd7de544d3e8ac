package apply

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// shape is some columns of a table, with what fits their values to the target.
type shape struct {
	// places are the columns' indexes in the table's.
	places  []int
	columns []schema.Column
	fitting *delivery.Fitting
	row     record.Row
}

// shapes remembers the shapes of one table, for one goroutine.
type shapes struct {
	known map[string]*shape
	last  *shape
}

const mostShapes = 64

func (s *shapes) of(t *table, places []int) *shape {
	if s.last != nil && slices.Equal(s.last.places, places) {
		return s.last
	}
	name := make([]byte, 0, 64)
	for _, at := range places {
		name = binary.AppendUvarint(name, uint64(at))
	}
	if s.last = s.known[string(name)]; s.last != nil {
		return s.last
	}
	if s.known == nil || len(s.known) == mostShapes {
		s.known = map[string]*shape{}
	}
	plan := &delivery.Plan{Rules: t.Rules}
	for _, at := range places {
		c := &t.columns[at]
		plan.Load.Columns = append(plan.Load.Columns, c.to)
		plan.Interpreters = append(plan.Interpreters, schema.NewInterpreter(c.from.Type, c.to.Type))
	}
	s.last = &shape{slices.Clone(places), plan.Load.Columns, delivery.NewFitting(plan), make(record.Row, len(places))}
	s.known[string(name)] = s.last
	return s.last
}

// gather takes its values from a row of the table. The result is valid until the next call.
func (s *shape) gather(values record.Row) record.Row {
	for i, at := range s.places {
		s.row[i] = values[at]
	}
	return s.row
}

// fit fails with a *misfit.
func (s *shape) fit(row record.Row) error {
	at, err := s.fitting.Fit(row)
	if err != nil {
		return &misfit{s.columns[at].Name, rules.Suggest(s.columns[at], row[at]), err}
	}
	return nil
}

// misfit is a value that its column cannot hold, and the rule, if any, that would mend it.
type misfit struct {
	column, rule string
	cause        error
}

func (m *misfit) Error() string { return fmt.Sprintf("column %s: %v", m.column, m.cause) }

// present appends those of the columns for which the row has a value.
func present(to, columns []int, row record.Row) []int {
	for _, at := range columns {
		if !isUnchanged(row[at]) {
			to = append(to, at)
		}
	}
	return to
}

func lacksAny(row record.Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(at int) bool { return isUnchanged(row[at]) })
}
