package apply

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// writeRun writes consecutive steps in as few nets as it can.
//
// A net changes a key by an insert and a delete. If the source's changes to the row's
// children are still to come, the delete would fire the target's actions on rows that
// should stay. So a net that ends within a transaction has none of its risky steps.
func (p *pass) writeRun(steps []step) error {
	if len(steps) == 1 && steps[0].rekeys() {
		return p.writeAlone(&steps[0])
	}
	// wary is where the steps end that are known not to reach the end of their transaction in one net.
	for at, wary := 0, 0; at < len(steps); {
		p.net.reset()
		end, risky := at, -1
		for ; end < len(steps); end++ {
			s := &steps[end]
			isRisky := s.table != nil && len(s.table.removes) > 0 && (s.is(crossing) || s.rekeys()) && !p.doubted(s.table)
			if isRisky && end < wary || !p.add(s) {
				break
			}
			if s.is(closing) {
				risky = -1
			} else if isRisky && risky < 0 {
				risky = end
			}
		}
		var err error
		switch {
		case risky >= 0:
			if wary = end; risky > at {
				err = p.writeRun(steps[at:risky])
			}
			at = risky
		case end > at:
			at, err = end, p.writeNet()
		case steps[at].kind == truncating:
			end = at + truncations(steps[at:])
			at, err = end, p.truncate(steps[at:end])
		default:
			at, err = at+1, p.writeAlone(&steps[at])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeAlone is for a step that no net can take.
func (p *pass) writeAlone(s *step) error {
	t := s.table
	switch s.kind {
	case altering:
		return nil
	case doubting:
		p.doubt(t)
		return nil
	case halting:
		return &fault{s.txn.place, *s.cause}
	}
	p.net.reset()
	if s.is(cascading) {
		if err := p.planActions(s); err != nil {
			return err
		}
	}
	if s.is(ghost) || p.doubted(t) {
		return p.writeNet()
	}
	if s.is(crossing) {
		p.doubt(t.endangered...)
	}
	if s.rekeys() && !t.keyless {
		if moved, err := p.move(s); err != nil {
			return err
		} else if moved {
			return p.writeNet()
		}
	}
	p.net.of(t).put(p, s)
	return p.writeNet()
}

// move changes a key by an UPDATE, which keeps what the step does not bring. It is false if that cannot be done.
func (p *pass) move(s *step) (bool, error) {
	t, row := s.table, s.after.values(nil)
	if there, err := p.has(t, s.oldKey()); err != nil || !there {
		return false, err
	}
	unsure := p.isLoose(s)
	movable := t.movable && !lacksAny(row, t.filtered)
	if movable && (unsure || t.drifts) {
		taken, err := p.has(t, s.newKey())
		if err != nil {
			return false, err
		}
		movable = !taken
	}
	if movable && t.Filter != "" {
		admitted, err := p.admit(p.ctx, t, []record.Row{pick(row, t.filtered)})
		if err != nil {
			return false, err
		}
		movable = admitted[0]
	}
	if !movable {
		if s.is(partial) || !s.is(closing|cascading) {
			p.doubt(t.endangered...)
		}
		if t.bound {
			p.doubt(t.children...)
		}
		return false, nil
	}
	set := present(nil, t.written, row)
	values := slices.Concat(s.oldKey().values(nil), pick(row, set))
	if _, err := p.loadRows(t, dialect.Update, slices.Concat(t.key, set), t.keys, []record.Row{values}); err != nil {
		return false, err
	}
	if s.is(derived) || s.is(partial) && (unsure || t.drifts) {
		return true, p.refetch(&tableNet{table: t}, []*effect{{key: s.newKey(), row: s.after}})
	}
	return true, nil
}

// truncations counts the leading steps that are, as one statement of the source makes them.
func truncations(steps []step) (count int) {
	for count < len(steps) && steps[count].kind == truncating {
		if count++; steps[count-1].is(closing) {
			break
		}
	}
	return count
}

func (p *pass) truncate(steps []step) error {
	feeds := map[*table]map[string]bool{}
	var tables []*table
	for _, s := range steps {
		if feeds[s.table] == nil {
			feeds[s.table], tables = map[string]bool{}, append(tables, s.table)
		}
		feeds[s.table][string(s.before)] = true
	}
	whole := func(t *table) bool { return len(feeds[t]) == len(t.Feeds) }
	keepsRows := func(t *table) bool { return p.doubted(t) || t.skips(steps[0].txn.Transaction) }
	slices.SortFunc(tables, byRank)
	for _, t := range slices.Backward(tables) {
		if !whole(t) || slices.ContainsFunc(t.children, keepsRows) {
			p.doubt(t)
		}
	}
	tables = slices.DeleteFunc(tables, p.doubted)
	for _, t := range tables {
		p.doubt(slices.DeleteFunc(slices.Clone(t.endangered), whole)...)
		if err := p.openLoops(t, tables); err != nil {
			return err
		}
	}
	for _, t := range slices.Backward(tables) {
		if err := p.exec("DELETE FROM " + p.spell(t)); err != nil {
			return err
		}
	}
	return nil
}

// openLoops ends a table's references to the parents that are emptied before it.
func (p *pass) openLoops(t *table, emptied []*table) error {
	var columns []string
	for parent, names := range t.loops {
		if parent.rank > t.rank && slices.Contains(emptied, parent) {
			for _, name := range names {
				columns = append(columns, p.setup.Target.Quote(name)+" = NULL")
			}
		}
	}
	if slices.Sort(columns); len(columns) == 0 {
		return nil
	}
	return p.exec("UPDATE " + p.spell(t) + " SET " + strings.Join(slices.Compact(columns), ", "))
}

func (p *pass) spell(t *table) string {
	name := p.setup.Target.QuoteTable(t.Target.Name)
	if t.only() {
		return "ONLY (" + name + ")"
	}
	return name
}
