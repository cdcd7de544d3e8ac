package apply

import (
	"bytes"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// These functions carry out the actions of foreign keys that the source's log leaves out.
//
//  1. Children are found on the target, so it must hold them as the source did. Where it may
//     not, they are doubted, and so is all that lies below them.
//  2. Deletes go from the leaves up, and updates are planned before their row changes and
//     made after it. So it does no harm if the target has some of the keys, and acts as well.
//  3. The actions of deletes wait for the end of a net. Later steps join that net only if
//     they cannot give a row to a parent that is gone, or hide a row that is to go.

const (
	// deepest is well beyond InnoDB's limit of 15.
	deepest = 64
	// mostRewrites bounds the plan for one update.
	mostRewrites = 10_000
)

// removal is the action of one key for parents that are deleted.
type removal struct {
	*reference
	txn     *transaction
	parents []record.Row
	gone    map[string]bool
}

// rewrite gives the children that have the old values the new ones.
type rewrite struct {
	*reference
	old, now record.Row
}

func differ(old, now record.Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(at int) bool {
		a, b := &old[at], &now[at]
		return a.Kind != b.Kind || value.HasBytes(a.Kind) && !bytes.Equal(a.Bytes, b.Bytes) || !value.HasBytes(a.Kind) && a.Int != b.Int
	})
}

// firesActions takes a nil new row for a delete.
func (t *table) firesActions(old, now record.Row) bool {
	return slices.ContainsFunc(t.cascades, func(r *reference) bool {
		if now == nil {
			return r.onDelete != noAction
		}
		return r.onUpdate != noAction && differ(old, now, r.to)
	})
}

func (p *pass) mayDefer(s *step) bool {
	return s.kind == deleting && !slices.ContainsFunc(s.table.below, func(t *table) bool {
		return !p.doubted(t) && (t.skips(s.txn.Transaction) || p.unsettled(t, s.txn))
	})
}

// mayOvertake keeps invariant 3. A key that is to go and is used again fails as a duplicate, and the run is then split.
func (p *pass) mayOvertake(s *step) bool {
	t := s.table
	switch {
	case t.keyless:
		return false
	case s.kind == deleting:
		return true
	case t.folds || t.drifts || p.isLoose(s):
		return false
	}
	for _, r := range t.cascades {
		if len(r.to) != t.keys || slices.Max(r.to) >= t.keys {
			return false
		}
	}
	p.values = s.after.values(p.values)
	return !slices.ContainsFunc(p.net.removals, func(r *removal) bool {
		return r.child == t && r.gone[imageOf(pick(p.values, r.from)).text()]
	})
}

func (p *pass) planRemovals(s *step) {
	t, old := s.table, s.before.values(nil)
	if p.net.held == nil {
		p.net.held = map[*table]bool{}
	}
	p.net.held[t] = true
	for _, below := range t.below {
		p.net.held[below] = true
	}
	for _, r := range t.cascades {
		if r.onDelete == noAction {
			continue
		}
		at := slices.IndexFunc(p.net.removals, func(pending *removal) bool { return pending.reference == r })
		if at < 0 {
			at, p.net.removals = len(p.net.removals), append(p.net.removals, &removal{reference: r, txn: s.txn, gone: map[string]bool{}})
		}
		pending, parent := p.net.removals[at], pick(old, r.to)
		if name := imageOf(parent).text(); !pending.gone[name] {
			pending.gone[name], pending.parents = true, append(pending.parents, parent)
		}
	}
}

func (p *pass) planActions(s *step) error {
	if s.kind == deleting {
		p.planRemovals(s)
		return nil
	}
	return p.planUpdate(s.table, s.txn, s.before.values(nil), s.after.values(nil), 0)
}

// planUpdate takes rows of t that have at least the columns which are referred to.
func (p *pass) planUpdate(t *table, txn *transaction, old, now record.Row, depth int) error {
	for _, r := range t.cascades {
		if r.onUpdate == noAction || !differ(old, now, r.to) {
			continue
		}
		values := make(record.Row, len(r.to))
		if r.onUpdate == cascade {
			values = pick(now, r.to)
		}
		if err := p.planRewrite(rewrite{r, pick(old, r.to), values}, txn, depth); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) planRewrite(w rewrite, txn *transaction, depth int) error {
	child := w.child
	if depth > deepest || len(p.net.rewrites) >= mostRewrites {
		p.doubtFrom(child, txn, false)
	}
	matches, err := p.reachChildren(w.reference, txn, false, []record.Row{w.old})
	if err != nil || len(matches) == 0 {
		return err
	}
	w.old = matches[0]
	p.net.rewrites = append(p.net.rewrites, w)
	if slices.Min(w.from) < child.keys {
		if err := p.noteChildren(w.reference, matches, w.now); err != nil {
			return err
		}
	}
	if !w.passesOn() {
		return nil
	}
	rows, err := p.children(w.reference, matches, mostRewrites)
	if len(rows) == mostRewrites {
		p.doubtFrom(child, txn, false)
		return err
	}
	for _, old := range rows {
		if err == nil {
			err = p.planUpdate(child, txn, old, w.applied(old), depth+1)
		}
	}
	return err
}

// passesOn reports that a change of the child's columns fires further actions.
func (r *reference) passesOn() bool {
	return slices.ContainsFunc(r.child.cascades, func(next *reference) bool {
		return next.onUpdate != noAction && slices.ContainsFunc(next.to, func(at int) bool { return slices.Contains(r.from, at) })
	})
}

func (w rewrite) applied(old record.Row) record.Row {
	now := slices.Clone(old)
	for i, at := range w.from {
		now[at] = w.now[i]
	}
	return now
}

// reachChildren keeps invariant 1. It gives the parents' values as the child would hold them, and notes the rows that do.
func (p *pass) reachChildren(r *reference, txn *transaction, deletes bool, parents []record.Row) ([]record.Row, error) {
	child := r.child
	if !deletes && !r.passesOn() && !slices.ContainsFunc(r.from, func(at int) bool { return child.stores([]int{at}) }) {
		return nil, nil
	}
	// A row that was set aside cannot lead to its own children.
	blind := !child.stores(child.linkColumns(r)) || slices.ContainsFunc(parents, isPartial) || child.Watched && len(child.cascades) > 0
	if blind || child.mends(r.from, parents) || child.skips(txn.Transaction) || p.doubted(child) || p.unsettled(child, txn) {
		p.doubtFrom(child, txn, deletes)
		return nil, nil
	}
	matches := child.fitted(r.from, parents)
	return matches, p.noteChildren(r, matches, nil)
}

// doubtFrom doubts a table whose rows are deleted or updated, and those that this may act on, unless their copy has it.
func (p *pass) doubtFrom(start *table, txn *transaction, deletes bool) {
	type visit struct {
		table   *table
		deletes bool
	}
	visits := []visit{{start, deletes}}
	for i := 0; i < len(visits); i++ {
		v := visits[i]
		if !v.table.skips(txn.Transaction) {
			p.doubt(v.table)
		}
		for _, r := range v.table.cascades {
			next := visit{r.child, v.deletes && r.onDelete == cascade}
			if (v.deletes && r.onDelete != noAction || !v.deletes && r.onUpdate != noAction) && !slices.Contains(visits, next) {
				visits = append(visits, next)
			}
		}
	}
}

// linkColumns are those by which it refers to a parent, and those that its own children refer to.
func (t *table) linkColumns(r *reference) []int {
	columns := slices.Clone(r.from)
	for _, next := range t.cascades {
		columns = append(columns, next.to...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// children reads up to limit rows, which have only their linkColumns.
func (p *pass) children(r *reference, matches []record.Row, limit int) (rows []record.Row, err error) {
	t, columns := r.child, r.child.linkColumns(r)
	err = p.find(t, p.quoted(t, columns), r.from, matches, limit, func(found record.Row) error {
		row := make(record.Row, slices.Max(columns)+1)
		for i, v := range imageOf(found).values(nil) {
			row[columns[i]] = v
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

func (p *pass) quoted(t *table, columns []int) (names []string) {
	for _, at := range columns {
		names = append(names, p.setup.Target.Quote(t.columns[at].to.Name))
	}
	return names
}

// act carries out what the net has planned.
func (p *pass) act() error {
	for _, r := range p.net.removals {
		if err := p.remove(r.reference, r.txn, r.parents, nil); err != nil {
			return err
		}
	}
	return p.runRewrites()
}

func (p *pass) runRewrites() error {
	rewrites := p.net.rewrites
	p.net.rewrites = nil
	for _, w := range rewrites {
		if p.doubted(w.child) {
			continue
		}
		if _, err := p.loadRows(w.child, dialect.Update, slices.Concat(w.from, w.from), len(w.from), []record.Row{slices.Concat(w.old, w.now)}); err != nil {
			return err
		}
	}
	return nil
}
