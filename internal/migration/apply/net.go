package apply

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
)

// net is what consecutive steps come to, key by key.
type net struct {
	tables []*tableNet
	// spare keeps the memory of a few tables for the next net.
	spare []*tableNet
	index map[*table]*tableNet
	last  *tableNet
	// removals and rewrites are the source's actions. They come after the rows are written, and before parents are deleted.
	removals []*removal
	rewrites []rewrite
	// held are the tables that the removals may reach or come from.
	held map[*table]bool
}

type tableNet struct {
	table   *table
	effects []effect
	index   map[string]int32
	// deletes and revives say that it has a delete, and an insert that is not known to be of a new key.
	deletes, revives bool
	// written says that its rows have been.
	written bool
	// excusable are old rows with no key that may be missing.
	excusable []image
}

// effect is what becomes of one key.
type effect struct {
	// row is nil if the key is gone.
	key, row image
	// copies is how many such rows a keyless table gains or loses.
	copies int32
	// fresh says that the target is known not to have the key.
	fresh bool
	// partial says that row has Unchanged values, and fetch that the target's row is not the one to have them.
	partial, fetch bool
	// cascaded says that a removal is to come for it, and unchecked that a step of that trait has deleted it.
	cascaded, unchecked bool
}

func (n *net) reset() {
	const mostSpare = 4
	for _, t := range n.tables {
		if len(n.spare) < mostSpare && len(t.effects) >= cap(t.effects)/8 {
			clear(t.effects)
			clear(t.index)
			*t = tableNet{effects: t.effects[:0], index: t.index}
			n.spare = append(n.spare, t)
		}
	}
	clear(n.index)
	*n = net{index: n.index, spare: n.spare}
}

func (n *net) of(t *table) *tableNet {
	if n.last != nil && n.last.table == t {
		return n.last
	}
	if n.last = n.index[t]; n.last != nil {
		return n.last
	}
	if len(n.spare) > 0 {
		n.last, n.spare = n.spare[0], slices.Clone(n.spare[1:])
	} else {
		n.last = &tableNet{index: map[string]int32{}}
	}
	if n.index == nil {
		n.index = map[*table]*tableNet{}
	}
	n.last.table, n.index[t], n.tables = t, n.last, append(n.tables, n.last)
	return n.last
}

// find gives a pointer that is good until the next effect is made.
func (n *tableNet) find(key image) *effect {
	if at, found := n.index[key.text()]; found {
		return &n.effects[at]
	}
	return nil
}

func (n *tableNet) ensure(key image, fresh bool) *effect {
	if e := n.find(key); e != nil {
		return e
	}
	n.index[key.text()] = int32(len(n.effects))
	n.effects = append(n.effects, effect{key: key, fresh: fresh})
	return &n.effects[len(n.effects)-1]
}

// isLoose reports that the target may have a later state of one of the step's keys.
func (p *pass) isLoose(s *step) bool {
	return s.is(loose) || p.ahead.during(s.txn) && (p.ahead.has(s.table, s.oldKey()) || p.ahead.has(s.table, s.newKey()))
}

// unsettled reports that of any key.
func (p *pass) unsettled(t *table, txn *transaction) bool {
	return t.loose(txn.Transaction) || p.ahead.during(txn) && p.ahead.hasAny(t)
}

// add is false for a step that must wait until the net is written, or be written alone.
func (p *pass) add(s *step) bool {
	t := s.table
	if t != nil && p.doubted(t) {
		return !s.is(cascading) || !slices.ContainsFunc(t.below, func(t *table) bool { return !p.doubted(t) })
	}
	if s.kind > deleting || s.is(ghost) || s.is(cascading) && !p.mayDefer(s) || p.net.held[t] && !p.mayOvertake(s) {
		return false
	}
	n := p.net.of(t)
	if !t.keyless && !n.takes(p, s) {
		return false
	}
	n.put(p, s)
	if s.is(cascading) {
		p.planRemovals(s)
	}
	return true
}

// mostMerged is the size of a row above which it is written, so as not to be copied for each update.
const mostMerged = 64 << 10

func (n *tableNet) takes(p *pass, s *step) bool {
	t, rekeys := n.table, s.rekeys()
	if s.kind == updating && !rekeys {
		if s.is(partial) {
			if e := n.find(s.newKey()); e != nil && len(e.row) > mostMerged {
				return false
			}
		}
		return !t.volatile
	}
	unsure := p.isLoose(s)
	deletes, revives := s.kind != inserting, false
	if s.kind != deleting {
		e := n.find(s.newKey())
		if e != nil && (e.row != nil && !unsure || e.cascaded || t.volatile || t.ownColumns) {
			return false
		}
		revives = unsure || t.drifts || e != nil
	}
	// Such a table's deletes come last, and one of them might be taken for a row that is written.
	if t.folds && t.referred() && (n.deletes || deletes) && (n.revives || revives) {
		return false
	}
	if rekeys {
		old := n.find(s.oldKey())
		needsTarget := s.is(partial) && (old == nil || old.partial && !old.fetch) && (t.referred() || !unsure && !s.is(derived))
		if needsTarget || t.bound || t.ownColumns && (old == nil || !old.fresh) {
			return false
		}
	}
	n.deletes, n.revives = n.deletes || deletes, n.revives || revives
	return true
}

func (n *tableNet) put(p *pass, s *step) {
	t := n.table
	if t.keyless {
		n.putKeyless(s)
		return
	}
	var earlier effect
	if s.kind != inserting {
		e := n.ensure(s.oldKey(), false)
		earlier = *e
		if s.kind == updating && !s.rekeys() {
			p.overlay(e, s, &earlier)
			return
		}
		e.row, e.partial, e.fetch, e.cascaded = nil, false, false, s.is(cascading)
		e.unchecked = e.unchecked || s.is(unchecked)
	}
	if s.kind != deleting {
		e := n.ensure(s.newKey(), !p.isLoose(s) && (s.kind == inserting || !t.drifts))
		p.overlay(e, s, &earlier)
		e.fetch = e.partial
	}
}

// overlay gives e the step's row, completed by an earlier one.
func (p *pass) overlay(e *effect, s *step, earlier *effect) {
	e.row, e.partial, e.fetch = s.after, s.is(partial), false
	if !e.partial {
		return
	}
	if earlier.row != nil {
		columns := len(s.table.columns)
		p.values = slices.Grow(p.values[:0], 2*columns)
		row := s.after.values(p.values)
		complete(row, earlier.row.values(p.values[columns:columns]))
		e.row, e.partial = p.merged(row, earlier.row), isPartial(row)
	}
	e.fetch = e.partial && (s.is(derived) || earlier.fetch)
}

// merged makes an image that the collector can free by itself if it is large, since a
// row with a long value may be merged thousands of times in one window.
func (p *pass) merged(row record.Row, earlier image) image {
	if len(earlier) > stepBytes {
		return make(image, 0, len(earlier)+stepBytes).withRow(row)
	}
	kept, _ := p.arena.keep(row, 0)
	return kept
}

func (n *tableNet) putKeyless(s *step) {
	if s.kind != inserting {
		e := n.ensure(s.before, false)
		if e.row = s.before; e.copies <= 0 && (s.is(aside) || s.kind == deleting && n.table.removed) {
			n.excusable = append(n.excusable, s.before)
		} else {
			e.copies--
		}
	}
	if s.kind != deleting {
		e := n.ensure(s.after, false)
		e.row = s.after
		e.copies++
	}
}
