package apply

import (
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
)

// writeNet writes the net's tables.
//
//  1. A table that nothing refers to loses its rows first, which frees their unique values.
//  2. Rows are written parents first.
//  3. Other deletes come last, children first. By then no row that stays refers to one
//     that goes, so the target's actions find nothing.
func (p *pass) writeNet() error {
	tables := slices.DeleteFunc(slices.Clone(p.net.tables), func(n *tableNet) bool { return p.doubted(n.table) })
	slices.SortFunc(tables, func(a, b *tableNet) int { return byRank(a.table, b.table) })
	for _, n := range tables {
		if n.table.Filter != "" {
			if err := p.sift(n, n.selected(func(e *effect) bool { return e.row != nil })); err != nil {
				return err
			}
		}
		if !n.table.referred() {
			if err := p.deleteRows(n); err != nil {
				return err
			}
		}
	}
	for _, n := range tables {
		if err := p.writeRows(n); err != nil {
			return err
		}
	}
	if err := p.act(); err != nil {
		return err
	}
	for _, n := range slices.Backward(tables) {
		if err := p.spareOrphans(n); err != nil {
			return err
		}
		if err := p.deleteRows(n); err != nil {
			return err
		}
	}
	return nil
}

func (n *tableNet) selected(wanted func(*effect) bool) (effects []*effect) {
	for i := range n.effects {
		if e := &n.effects[i]; wanted(e) {
			effects = append(effects, e)
		}
	}
	return effects
}

// sortIfFree puts effects in about the order of the target's index, so that it visits each page once. With
// another unique key the source's order may matter.
func (t *table) sortIfFree(effects []*effect) {
	unique := 0
	for _, index := range t.Target.Indexes {
		if index.Unique {
			unique++
		}
	}
	if unique == 1 && !slices.Contains(t.parents, t) {
		slices.SortFunc(effects, func(a, b *effect) int { return a.key.compareFirst(b.key) })
	}
}

// deleteRows leaves each key that it has deleted fresh, so it may be repeated.
func (p *pass) deleteRows(n *tableNet) error {
	t := n.table
	if t.keyless {
		return p.deleteCopies(n)
	}
	untangles := p.untangling && t.swaps && !t.referred() && !t.ownColumns && !n.written
	gone := n.selected(func(e *effect) bool { return !e.fresh && (e.row == nil || untangles) })
	t.sortIfFree(gone)
	_, err := p.load(t, dialect.Delete, t.key, gone)
	for _, e := range gone {
		e.fresh, e.fetch = true, e.partial
	}
	return err
}

func (p *pass) deleteCopies(n *tableNet) error {
	t := n.table
	var excusable, gone []*effect
	for _, row := range n.excusable {
		excusable = append(excusable, &effect{key: row, row: row, copies: -1})
	}
	if err := p.sift(n, excusable); err != nil {
		return err
	}
	n.excusable, excusable = nil, slices.DeleteFunc(excusable, func(e *effect) bool { return e.copies == 0 })
	for i := range n.effects {
		for e := &n.effects[i]; e.copies < 0; e.copies++ {
			gone = append(gone, e)
		}
	}
	missing, err := p.load(t, dialect.DeleteOne, t.written, gone)
	switch {
	case err != nil:
		return err
	case missing > 0 && t.changed:
		// An action on the target may have made the change already.
		p.doubt(t)
		return nil
	case missing > 0:
		return dialect.Errorf(dialect.BadData, "the target has no such row, so it is no longer a copy of the source")
	}
	_, err = p.load(t, dialect.DeleteOne, t.written, excusable)
	return err
}

func (p *pass) writeRows(n *tableNet) error {
	t := n.table
	n.written = true
	if t.keyless {
		var copies []*effect
		for i := range n.effects {
			for range n.effects[i].copies {
				copies = append(copies, &n.effects[i])
			}
		}
		_, err := p.load(t, dialect.Insert, t.written, copies)
		return err
	}
	if err := p.writeWhole(t, n.selected(func(e *effect) bool { return e.row != nil && !e.partial })); err != nil {
		return err
	}
	if err := p.patch(t, n.selected(func(e *effect) bool { return e.row != nil && e.partial && !e.fetch })); err != nil {
		return err
	}
	return p.refetch(n, n.selected(func(e *effect) bool { return e.row != nil && e.fetch }))
}

// writeWhole updates first, which frees unique values, unless the updates may refer to the new rows.
func (p *pass) writeWhole(t *table, effects []*effect) (err error) {
	var fresh, others []*effect
	for _, e := range effects {
		if e.fresh {
			fresh = append(fresh, e)
		} else {
			others = append(others, e)
		}
	}
	t.sortIfFree(others)
	if slices.Contains(t.parents, t) {
		if _, err := p.load(t, dialect.Insert, t.written, fresh); err != nil {
			return err
		}
		fresh = nil
	}
	_, err = p.load(t, dialect.Upsert, t.written, others)
	if err == nil {
		_, err = p.load(t, dialect.Insert, t.written, fresh)
	}
	return err
}

// patch updates the columns that the effects have, and marks those whose row is not there.
func (p *pass) patch(t *table, effects []*effect) error {
	for _, group := range p.groupByColumns(t.written, effects) {
		missing, err := p.update(t, group.columns, group.effects)
		if err != nil {
			return err
		}
		for _, e := range missing {
			e.fetch = true
		}
	}
	return nil
}

func (p *pass) update(t *table, columns []int, effects []*effect) (missing []*effect, err error) {
	others := slices.DeleteFunc(slices.Clone(columns), func(at int) bool { return at < t.keys })
	if len(others) > 0 {
		if _, err := p.load(t, dialect.Update, slices.Concat(t.key, others), effects); err != nil {
			return nil, err
		}
	}
	return p.missing(t, effects)
}

// group is effects that have values for the same columns.
type group struct {
	columns []int
	effects []*effect
}

func (p *pass) groupByColumns(among []int, effects []*effect) (groups []*group) {
	var columns []int
	for _, e := range effects {
		p.values = e.row.values(p.values)
		columns = present(columns[:0], among, p.values)
		at := slices.IndexFunc(groups, func(g *group) bool { return slices.Equal(g.columns, columns) })
		if at < 0 {
			at, groups = len(groups), append(groups, &group{columns: slices.Clone(columns)})
		}
		groups[at].effects = append(groups[at].effects, e)
	}
	return groups
}
