package apply

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/value"
)

const modelDDL = `
CREATE TABLE owner (id int PRIMARY KEY, code int NOT NULL UNIQUE, n int, body text);
CREATE TABLE cart (owner int NOT NULL, slot int NOT NULL, n int, body text, PRIMARY KEY (owner, slot),
	FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE item (id int PRIMARY KEY, owner int, slot int, body text,
	FOREIGN KEY (owner, slot) REFERENCES cart (owner, slot) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE tree (id int PRIMARY KEY, up int, code int, body text,
	FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE ON UPDATE CASCADE,
	FOREIGN KEY (code) REFERENCES owner (code) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE leaf (id int PRIMARY KEY, tree int, n int, body text, FOREIGN KEY (tree) REFERENCES tree (id));
CREATE TABLE journal (a int, b int, n int, body text);
CREATE TABLE shown (id int PRIMARY KEY, code int NOT NULL UNIQUE, n int, body text)`

// modelTable has three columns of numbers and one of text.
type modelTable struct {
	name string
	// keys counts the leading columns that are its key, and coded says that the second is unique.
	keys  int
	coded bool
}

const body = 3

var modelTables = []modelTable{{"owner", 1, true}, {"cart", 2, false}, {"item", 1, false}, {"tree", 1, false}, {"leaf", 1, false}, {"journal", 0, false}, {"shown", 1, true}}

var modelKeys = []struct {
	child, parent      string
	from, to           []int
	onDelete, onUpdate action
}{
	{"cart", "owner", []int{0}, []int{0}, cascade, cascade},
	{"item", "cart", []int{1, 2}, []int{0, 1}, cascade, cascade},
	{"tree", "tree", []int{1}, []int{0}, cascade, cascade},
	{"tree", "owner", []int{2}, []int{1}, setNull, cascade},
	{"leaf", "tree", []int{1}, []int{0}, noAction, noAction},
}

// state has the rows of each table. Rows are replaced and never changed.
type state map[string][]record.Row

func (s state) clone() state {
	clone := maps.Clone(s)
	for name, rows := range clone {
		clone[name] = slices.Clone(rows)
	}
	return clone
}

func tuple(row record.Row, columns ...int) string { return string(imageOf(pick(row, columns))) }

func (t modelTable) key(row record.Row) string { return string(imageOf(row[:t.keys])) }

func (s state) valid() bool {
	for _, t := range modelTables {
		keys, codes := map[string]bool{}, map[string]bool{}
		for _, row := range s[t.name] {
			if t.keys > 0 && (keys[t.key(row)] || slices.ContainsFunc(row[:t.keys], isNull)) || t.coded && (codes[tuple(row, 1)] || isNull(row[1])) {
				return false
			}
			keys[t.key(row)], codes[tuple(row, 1)] = true, true
		}
	}
	for _, k := range modelKeys {
		for _, row := range s[k.child] {
			if !slices.ContainsFunc(pick(row, k.from), isNull) &&
				!slices.ContainsFunc(s[k.parent], func(parent record.Row) bool { return tuple(parent, k.to...) == tuple(row, k.from...) }) {
				return false
			}
		}
	}
	return true
}

// model is a source. Like PostgreSQL it logs what its keys' actions do and leaves out
// values that stay, or like MySQL it does neither.
type model struct {
	*rig
	random  *rand.Rand
	state   state
	changes txn
	// states has the one after each transaction, from 0.
	states []state
	bodies int
	// childrenFirst logs what the actions do before their cause, as MySQL does from 9.6.
	childrenFirst bool
}

func (m *model) transaction() txn {
	m.changes = nil
	for want := 1 + m.random.IntN(1+m.random.IntN(12)); len(m.changes) < want; {
		before, logged := m.state.clone(), len(m.changes)
		if !m.statement() || !m.state.valid() {
			m.state, m.changes = before, m.changes[:logged]
		}
	}
	m.states = append(m.states, m.state.clone())
	return m.changes
}

func (m *model) value(column int) record.Value {
	if m.random.IntN(12) == 0 {
		return record.Value{}
	}
	if column == body {
		m.bodies++
		return value.Text(fmt.Sprint("b", m.bodies))
	}
	return value.Int(m.random.Int64N(9))
}

func (m *model) statement() bool {
	t := modelTables[m.random.IntN(len(modelTables))]
	rows := m.state[t.name]
	choice := m.random.IntN(100)
	if choice < 55 || len(rows) == 0 {
		row := record.Row{m.value(0), m.value(1), m.value(2), m.value(body)}
		if t.keys == 0 && len(rows) > 0 && choice < 25 {
			row = rows[0]
		}
		return t.keys == 0 && len(rows) > 8 || m.set(t, len(rows), row, true)
	}
	at := m.random.IntN(len(rows))
	with := func(at, column int, v record.Value) bool {
		row := slices.Clone(m.state[t.name][at])
		row[column] = v
		return m.set(t, at, row, true) && m.state.valid()
	}
	switch column := m.random.IntN(4); {
	case choice < 84:
		return with(at, column, m.value(column))
	case choice < 90:
		other, column := m.random.IntN(len(rows)), column%2
		first, second := rows[at][column], rows[other][column]
		return with(at, column, value.Int(99)) && with(other, column, first) && with(at, column, second)
	case choice < 99:
		return m.set(t, at, nil, true)
	}
	emptied := []string{t.name}
	for i := 0; i < len(emptied); i++ {
		m.state[emptied[i]], m.changes = nil, append(m.changes, change.Change{Operation: change.Truncate, Table: m.logged[emptied[i]]})
		for _, k := range modelKeys {
			if k.parent == emptied[i] && !slices.Contains(emptied, k.child) {
				emptied = append(emptied, k.child)
			}
		}
	}
	return true
}

// set inserts, updates or, with a nil row, deletes.
func (m *model) set(t modelTable, at int, row record.Row, direct bool) bool {
	var old record.Row
	switch rows := m.state[t.name]; {
	case at == len(rows):
		m.state[t.name] = append(rows, row)
	case row == nil:
		old = rows[at]
		m.state[t.name] = slices.Delete(rows, at, at+1)
	default:
		old, rows[at] = rows[at], row
	}
	if m.childrenFirst {
		defer func() { m.changes = append(m.changes, m.logChange(t, old, row)) }()
	} else if direct || m.source.Engine == "postgres" {
		m.changes = append(m.changes, m.logChange(t, old, row))
	}
	for _, k := range modelKeys {
		if old == nil || k.parent != t.name || row != nil && tuple(old, k.to...) == tuple(row, k.to...) {
			continue
		}
		child := modelTables[slices.IndexFunc(modelTables, func(t modelTable) bool { return t.name == k.child })]
		for {
			at := slices.IndexFunc(m.state[k.child], func(c record.Row) bool { return tuple(c, k.from...) == tuple(old, k.to...) })
			if at < 0 {
				break
			}
			changed := slices.Clone(m.state[k.child][at])
			for i, column := range k.from {
				if changed[column] = (record.Value{}); row != nil {
					changed[column] = row[k.to[i]]
				}
			}
			if row == nil && k.onDelete == cascade {
				changed = nil
			}
			if k.onDelete == noAction || m.childrenFirst && k.child == t.name && (row != nil || m.inRing(old)) || !m.set(child, at, changed, false) {
				return false
			}
		}
	}
	return true
}

// inRing reports that a row which has left the tree was its own ancestor.
func (m *model) inRing(row record.Row) bool {
	for up, steps := row, 0; steps <= len(m.state["tree"]); steps++ {
		at := slices.IndexFunc(m.state["tree"], func(other record.Row) bool { return tuple(other, 0) == tuple(up, 1) })
		if at < 0 {
			return tuple(up, 1) == tuple(row, 0)
		}
		up = m.state["tree"][at]
	}
	return false
}

func (m *model) logChange(t modelTable, old, row record.Row) change.Change {
	c := change.Change{Operation: change.Update, Table: m.logged[t.name], Before: old, After: row, Cascades: m.source.Engine == "mysql"}
	if old == nil {
		c.Operation = change.Insert
		return c
	} else if row == nil {
		c.Operation = change.Delete
	}
	if c.Cascades {
		c.Cascades = !m.childrenFirst
		return c
	}
	if row != nil && !isNull(row[body]) && tuple(old, body) == tuple(row, body) && m.random.IntN(4) > 0 {
		c.After = append(slices.Clone(row[:body]), unchanged)
	}
	if t.keys > 0 {
		c.Before = append(slices.Clone(old[:t.keys]), slices.Repeat(record.Row{unchanged}, len(old)-t.keys)...)
		if row != nil && t.key(old) == t.key(row) {
			c.Before = nil
		}
	}
	return c
}
