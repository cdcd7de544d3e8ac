package delivery

import (
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// mending applies a plan's rules to the rows of one transaction, and counts their
// uses. A row that is rejected counts for nothing: it is set aside as it came.
type mending struct {
	columns []schema.Column
	// menders has one for each column, which may be nil. It is nil with no rules.
	menders []*rules.Mender
	// watched are the columns whose mender must see every value.
	watched []int
	// latest are the uses in the last row.
	latest []use
	counts map[use]int64
}

// use is a rule, as NAME=ACTION, on the column of this index.
type use struct {
	column int
	rule   string
}

func newMending(plan *Plan) mending {
	if len(plan.Rules) == 0 {
		return mending{}
	}
	m := mending{columns: plan.Load.Columns, counts: map[use]int64{}}
	for i, column := range m.columns {
		if m.menders = append(m.menders, rules.NewMender(plan.Rules, column)); m.menders[i].Watches() {
			m.watched = append(m.watched, i)
		}
	}
	return m
}

// fit is schema.FitRow under the rules.
func (m *mending) fit(fitters []*schema.Fitter, row record.Row) (refused int, err error) {
	if m.menders == nil {
		return schema.FitRow(fitters, row)
	}
	m.latest = m.latest[:0]
	for _, column := range m.watched {
		m.mend(column, row)
	}
	for from := 0; ; from = refused + 1 {
		if refused, err = schema.FitRow(fitters[from:], row[from:]); err == nil {
			m.count(m.latest, 1)
			return 0, nil
		}
		if refused += from; !m.mend(refused, row) {
			return refused, err
		}
	}
}

func (m *mending) mend(column int, row record.Row) bool {
	used := m.menders[column].Mend(&row[column])
	for _, rule := range used {
		m.latest = append(m.latest, use{column, rule})
	}
	return len(used) > 0
}

func (m *mending) count(uses []use, by int64) {
	for _, use := range uses {
		m.counts[use] += by
	}
}

func (m *mending) addTo(outcome *Outcome) {
	for use, count := range m.counts {
		if name, action, _ := strings.Cut(use.rule, "="); count > 0 {
			outcome.addMended(rules.Rule{Column: m.columns[use.column].Name, Name: name, Action: action}, count)
		}
	}
}
