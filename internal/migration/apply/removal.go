package apply

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// descent is the rows on the way down that wait for their children to go. Rows may refer to each other in a ring.
type descent struct {
	above     *descent
	reference *reference
	rows      map[string]bool
}

// waiting counts the rows that were reached by the same key, and reports whether this is one.
func (d *descent) waiting(r *reference, row string) (count int, found bool) {
	for ; d != nil; d = d.above {
		if d.reference == r {
			count, found = count+len(d.rows), found || d.rows[row]
		}
	}
	return count, found
}

// remove carries out a key's ON DELETE.
func (p *pass) remove(r *reference, txn *transaction, parents []record.Row, above *descent) error {
	if r.onDelete == setNull {
		return p.orphan(r, txn, parents)
	}
	matches, err := p.reachChildren(r, txn, true, parents)
	if err != nil {
		return err
	}
	if !r.child.firesActions(nil, nil) {
		_, err := p.loadRows(r.child, dialect.Delete, r.from, len(r.from), matches)
		return err
	}
	for chunk := range slices.Chunk(matches, keysInQuery) {
		if err := p.removeBranches(r, txn, chunk, above); err != nil {
			return err
		}
	}
	return nil
}

// removeBranches deletes children that have children, a page at a time.
func (p *pass) removeBranches(r *reference, txn *transaction, matches []record.Row, above *descent) error {
	t, columns := r.child, r.child.linkColumns(r)
	waiting, _ := above.waiting(r, "")
	for previous := ""; !p.doubted(t); {
		rows, err := p.children(r, matches, keysInQuery+waiting)
		if err != nil {
			return err
		}
		more := len(rows) == keysInQuery+waiting
		here := &descent{above, r, map[string]bool{}}
		rows = slices.DeleteFunc(rows, func(row record.Row) bool {
			name := imageOf(row).text()
			_, found := above.waiting(r, name)
			if !found {
				here.rows[name] = true
			}
			return found
		})
		if len(rows) == 0 {
			return nil
		}
		if here.rows[previous] || waiting > deepest*keysInQuery {
			// A row that we have deleted is still there, or the target has a depth that the source could not.
			p.doubtFrom(t, txn, true)
			return nil
		}
		previous = imageOf(rows[0]).text()
		for _, next := range t.cascades {
			if next.onDelete != noAction {
				if err := p.remove(next, txn, pickEach(rows, next.to), here); err != nil {
					return err
				}
			}
		}
		if _, err := p.loadRows(t, dialect.Delete, columns, len(columns), pickEach(rows, columns)); err != nil || !more {
			return err
		}
	}
	return nil
}

func (p *pass) orphan(r *reference, txn *transaction, parents []record.Row) error {
	nulls := make(record.Row, len(r.from))
	if r.passesOn() {
		for _, parent := range parents {
			err := p.planRewrite(rewrite{r, parent, nulls}, txn, 0)
			if err == nil {
				err = p.runRewrites()
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	matches, err := p.reachChildren(r, txn, false, parents)
	if err != nil {
		return err
	}
	for i := range matches {
		matches[i] = append(matches[i], nulls...)
	}
	_, err = p.loadRows(r.child, dialect.Update, slices.Concat(r.from, r.from), len(r.from), matches)
	return err
}

func pickEach(rows []record.Row, columns []int) []record.Row {
	picked := make([]record.Row, len(rows))
	for i, row := range rows {
		picked[i] = pick(row, columns)
	}
	return picked
}

// spareOrphans looks for children that the source has kept, and that the target's actions are about to change.
func (p *pass) spareOrphans(n *tableNet) error {
	t := n.table
	var keys []record.Row
	for _, e := range n.selected(func(e *effect) bool { return e.unchecked && e.row == nil && !e.fresh }) {
		keys = append(keys, e.key.values(nil))
	}
	if len(keys) == 0 {
		return nil
	}
	keys = t.fitted(t.key, keys)
	going := map[string]bool{}
	for _, key := range keys {
		going[imageOf(key).text()] = true
	}
	for _, r := range t.cascades {
		if r.onDelete == noAction || !slices.Contains(t.removes, r.child) || !t.stores(r.to) || !r.child.stores(r.from) {
			continue
		}
		for chunk := range slices.Chunk(keys, keysInQuery) {
			if kept, err := p.keepsChild(r, chunk, going); err != nil {
				return err
			} else if kept {
				p.doubt(t.endangered...)
				return nil
			}
		}
	}
	return nil
}

// keepsChild reports that a row refers to a parent with one of the keys, and is not itself among those that go.
func (p *pass) keepsChild(r *reference, keys []record.Row, going map[string]bool) (kept bool, err error) {
	var parents []record.Row
	err = p.find(r.parent, p.quoted(r.parent, r.to), r.parent.key, keys, 0, func(parent record.Row) error {
		parents = append(parents, imageOf(parent).values(nil))
		return nil
	})
	if err != nil {
		return false, err
	}
	err = p.find(r.child, p.quoted(r.child, r.child.key), r.from, r.child.fitted(r.from, parents), len(going)+1, func(key record.Row) error {
		kept = kept || r.child != r.parent || !going[imageOf(key).text()]
		return nil
	})
	return kept, err
}
