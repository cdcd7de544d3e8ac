package apply

import (
	"errors"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
)

// A net leaves out the states in between, which a constraint may need: two rows
// swap unique values by way of a third. These functions find runs that do.
//
//  1. Runs are in order, but for leadWithParent, and one that fails leaves nothing behind.
//  2. A run of several transactions is halved between two of them.
//  3. Within one, a step that fails alone is tried with those that follow it, since the
//     source may have checked its constraint only at the end of a statement.
//  4. A step is at fault only when that has failed up to the end of its transaction.

// shortRuns is the length up to which every run is tried. Longer ones double.
const shortRuns = 16

func (p *pass) settle(steps []step) error {
	err := p.attempt(steps)
	if !isRefusal(err) {
		return err
	}
	closes := func(s step) bool { return s.is(closing) }
	middle, inner := (len(steps)-1)/2, steps[:len(steps)-1]
	at := slices.IndexFunc(inner[middle:], closes)
	if at >= 0 {
		at += middle
	} else {
		for at = middle - 1; at >= 0 && !closes(steps[at]); at-- {
		}
	}
	if at < 0 {
		return p.settleInOrder(steps)
	}
	if err := p.settle(steps[:at+1]); err != nil {
		return err
	}
	return p.settle(steps[at+1:])
}

// attempt writes the steps, and then any further ones as a run of their own.
func (p *pass) attempt(steps []step, further ...step) error {
	doubted := p.entry.Doubted
	err := p.conn.Attempt(p.ctx, func() error {
		if err := p.writeChecked(steps); err != nil || len(further) == 0 {
			return err
		}
		return p.writeChecked(further)
	})
	if errors.Is(err, dialect.ErrRolledBackByRow) {
		at := max(slices.IndexFunc(steps, func(s step) bool { return s.table != nil }), 0)
		return &fault{steps[0].txn.place, steps[at].table.halt(steps[0].txn, nil, err)}
	}
	if err != nil {
		p.entry.Doubted = doubted
	}
	return err
}

// settleInOrder takes steps of one transaction.
func (p *pass) settleInOrder(steps []step) error {
	for size := 1; len(steps) > 0; {
		unit := truncations(steps)
		size = min(max(size, unit), len(steps))
		for size < len(steps) && steps[size-1].kind == truncating && steps[size].kind == truncating {
			size++
		}
		err := p.attempt(steps[:size])
		switch {
		case err == nil:
			steps, size = steps[size:], 2*size
			continue
		case !isRefusal(err):
			return err
		case size > max(unit, 1):
			size = 1
			continue
		}
		done, err := p.overcome(steps, err)
		if err != nil {
			return err
		}
		steps = steps[done:]
	}
	return nil
}

// overcome deals with the refusal of the first step, and returns how many are done with.
func (p *pass) overcome(steps []step, refusal error) (int, error) {
	s, cause := &steps[0], dialect.CauseOf(refusal)
	t := s.table
	if cause == dialect.BadData && s.followsAction() {
		if done, err := p.leadWithParent(steps); done > 0 || err != nil {
			return done, err
		}
	}
	linked := t.referred() || len(t.parents) > 0
	if cause == dialect.BadData && linked || cause == dialect.Duplicate && (t.swaps || t.changed) {
		if done, err := p.lengthen(steps); done > 0 || err != nil {
			return done, err
		}
	}
	if !p.doubted(t) && p.excused(s, cause) {
		p.doubt(t)
		return 0, nil
	}
	if p.doubted(t) && slices.ContainsFunc(t.below, func(t *table) bool { return !p.doubted(t) }) {
		p.doubt(t.below...)
		return 0, nil
	}
	row := s.after
	if s.kind == deleting {
		row = s.before
	}
	return 0, &fault{s.txn.place, t.halt(s.txn, row.values(nil), refusal)}
}

// followsAction reports that the step may be what a MySQL key's ON UPDATE has done. A server that logs that puts it before its cause.
func (s *step) followsAction() bool {
	return s.kind == updating && s.table.changed && len(s.table.cascaded) > 0
}

// leadWithParent tries the first update of each table above the first step's ahead of the steps before it.
func (p *pass) leadWithParent(steps []step) (int, error) {
	tried := []*table{steps[0].table}
	for at, s := range steps {
		if s.kind != updating || slices.Contains(tried, s.table) || !slices.Contains(s.table.below, tried[0]) {
			continue
		}
		tried = append(tried, s.table)
		if err := p.attempt(steps[at:at+1], steps[:at]...); err == nil {
			return at + 1, nil
		} else if !isRefusal(err) {
			return 0, err
		}
	}
	return 0, nil
}

func (p *pass) lengthen(steps []step) (int, error) {
	p.untangling = true
	defer func() { p.untangling = false }()
	for size := 1; size < len(steps); {
		if size++; size > shortRuns {
			size = min(2*size, len(steps))
		}
		if err := p.attempt(steps[:size]); err == nil {
			return size, nil
		} else if !isRefusal(err) {
			return 0, err
		}
	}
	bytes := 0
	for i := range steps {
		bytes += steps[i].size()
	}
	if !steps[len(steps)-1].is(closing) && bytes < 2*windowBytes {
		p.carried = steps
		return len(steps), nil
	}
	return 0, nil
}

// excused reports that a constraint may have refused a step only because the target is not as the source was.
func (p *pass) excused(s *step, cause dialect.Cause) bool {
	t := s.table
	unsettled := func(t *table) bool { return p.doubted(t) || p.unsettled(t, s.txn) || t.skips(s.txn.Transaction) }
	switch cause {
	case dialect.Duplicate:
		return unsettled(t) || t.swaps && s.kind == updating
	case dialect.BadData:
		neighbours := slices.Concat(t.parents, t.children, t.endangered)
		return len(neighbours) > 0 && (unsettled(t) || slices.ContainsFunc(neighbours, unsettled)) ||
			t.keyless && t.referred() || s.followsAction() && !s.is(closing)
	}
	return false
}
