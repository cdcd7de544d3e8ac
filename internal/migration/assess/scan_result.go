package assess

import (
	"cmp"
	"maps"
	"slices"
)

// Scan is what the values of the source showed.
type Scan struct {
	Rows int64 `json:"rows"`
	// SetAside counts a row once, however many of its values are refused.
	SetAside int64 `json:"set_aside"`
	// Tables are those with a column at risk. No other is read.
	Tables []ScannedTable `json:"tables"`
	// Refusals have the most rows first.
	Refusals []Refusal `json:"refusals"`
	Changes  []Change  `json:"changes"`
	// Unread are the tables whose counts are incomplete.
	Unread []Unread `json:"unread"`
}

// ScannedTable counts the rows of one table. Columns are those that were judged.
type ScannedTable struct {
	Table    string   `json:"table"`
	Columns  []string `json:"columns"`
	Rows     int64    `json:"rows"`
	SetAside int64    `json:"set_aside"`
}

// Refusal counts the values of a column that are refused for one reason.
type Refusal struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
	// Key and Value are of one such row. A table with no key gives no Key.
	Key   string `json:"example_key"`
	Value string `json:"example_value"`
	// Fix has the flags that would let the values in, or is empty.
	Fix string `json:"fix"`
}

// Change counts the values that a rule would change.
type Change struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Rule   string `json:"rule"`
	Rows   int64  `json:"rows"`
}

// Unread is a table that could not be read to its end.
type Unread struct {
	Table string `json:"table"`
	Error string `json:"error"`
}

func summarize(scans []*tableScan) *Scan {
	s := &Scan{Tables: []ScannedTable{}, Refusals: []Refusal{}, Changes: []Change{}, Unread: []Unread{}}
	for _, t := range scans {
		s.add(t)
	}
	slices.SortStableFunc(s.Refusals, func(a, b Refusal) int { return cmp.Compare(b.Rows, a.Rows) })
	return s
}

func (s *Scan) add(t *tableScan) {
	table := ScannedTable{Table: t.Name, Rows: t.tally.rows, SetAside: t.tally.setAside}
	for i, faults := range t.tally.faults {
		column := t.Pairs[t.risky[i]].From.Name
		table.Columns = append(table.Columns, column)
		slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Compare(a.page, b.page) })
		for _, f := range faults {
			s.Refusals = append(s.Refusals, Refusal{t.Name, column, f.reason, f.rows, f.key, f.value, f.fix})
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(t.tally.changes), func(a, b change) int {
		return cmp.Or(cmp.Compare(a.column, b.column), cmp.Compare(a.rule, b.rule))
	}) {
		s.Changes = append(s.Changes, Change{t.Name, table.Columns[c.column], c.rule, t.tally.changes[c]})
	}
	if t.err != nil {
		s.Unread = append(s.Unread, Unread{t.Name, t.err.Error()})
	}
	s.Tables, s.Rows, s.SetAside = append(s.Tables, table), s.Rows+table.Rows, s.SetAside+table.SetAside
}

func (s *Scan) tablesHit() (n int) {
	for _, table := range s.Tables {
		if table.SetAside > 0 {
			n++
		}
	}
	return n
}
