package apply

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
)

var errNoOldKey = errors.New("the log lacks the old values that tell the row, as when the table's replica identity was changed")

// take makes the steps of one change to one table.
func (in *intake) take(l *layout, c *change.Change) error {
	t := l.table
	if l.txn != in.txn {
		l.txn, l.skipped, l.loose = in.txn, t.skips(c.Transaction), t.loose(c.Transaction)
	}
	hasRow := c.Operation <= change.Delete
	if (hasRow && l.differs || c.Operation == change.Alter || c.Operation == change.Replace) && !in.replay && !in.planned(c.Transaction) {
		return in.halting(nil, fmt.Errorf("table %s, at %s: %w", t.Name, c.Transaction.Position, ErrStale))
	}
	switch {
	case hasRow:
		return in.takeRow(l, c)
	case l.skipped:
		return nil
	case c.Operation == change.Alter:
		return in.emit(step{table: t, kind: altering})
	case c.Operation == change.Truncate:
		if l.count.changes++; t.Watched {
			l.count.superseded = append(l.count.superseded, "")
		}
		return in.emit(step{table: t, kind: truncating, before: image(c.Table.Name.String())})
	case in.setup.Accept:
		return in.doubting(t)
	}
	halt := t.halt(in.txn, nil, fmt.Errorf("the source ran %q, whose effect on the rows is not in its log", c.Statement))
	halt.Reason += ", or --on-schema-change accept"
	return in.halting(t, halt)
}

func (in *intake) halting(t *table, cause error) error {
	return in.emit(step{table: t, kind: halting, cause: &cause})
}

func (in *intake) doubting(tables ...*table) error {
	for _, t := range tables {
		if err := in.emit(step{table: t, kind: doubting}); err != nil {
			return err
		}
	}
	return nil
}

func (in *intake) takeRow(l *layout, c *change.Change) error {
	t := l.table
	cascades := c.Cascades && c.Operation != change.Insert && slices.ContainsFunc(t.below, in.lacks)
	if l.skipped && !cascades {
		return nil
	}
	s := step{table: t, kind: stepKind(c.Operation)}
	old, now := in.arrange(l, c)
	if cascades = cascades && t.firesActions(old, now); cascades {
		s.traits |= cascading
	}
	if l.skipped {
		if !cascades {
			return nil
		}
		return in.emit(in.fill(s, ghost, old, now))
	}
	l.count.changes++
	switch {
	case l.lacking || t.keyless && l.loose:
		if err := in.doubting(t); err != nil || !cascades {
			return err
		}
		return in.emit(in.fill(s, ghost, old, now))
	case old != nil && isPartial(old[:t.keys]), c.Operation == change.Update && c.Before == nil && (t.keyless || !l.keyed):
		return in.halting(t, t.halt(in.txn, now, errNoOldKey))
	}
	if l.loose {
		s.traits |= loose
	}
	if now != nil && isPartial(now) {
		if s.traits |= partial; l.derives {
			s.traits |= derived
		}
	}
	if err := in.vet(l, now, s.is(partial)); err != nil {
		return err
	}
	if in.replay && !t.Watched {
		return nil
	}
	s = in.fill(s, 0, old, now)
	if err := in.protect(&s, c); err != nil {
		return err
	}
	if t.Watched {
		return in.emitWatched(l, s)
	}
	return in.emit(s)
}

// lacks reports that a table's copy is from before the transaction.
func (in *intake) lacks(t *table) bool { return !t.skips(in.txn.Transaction) }

// arrange gives the change's rows in our columns, as complete as it can make them.
func (in *intake) arrange(l *layout, c *change.Change) (old, now record.Row) {
	if c.Operation != change.Delete {
		in.now = l.arrange(in.now, c.After)
		now = in.now
	}
	switch {
	case c.Operation == change.Insert:
	case c.Before == nil:
		old = now
	default:
		in.old = l.arrange(in.old, c.Before)
		old = in.old
		complete(now, old)
	}
	return old, now
}

func (in *intake) fill(s step, more traits, old, now record.Row) step {
	t := s.table
	if s.traits |= more; now != nil {
		s.after, s.newSize = in.arena.keep(now, t.keys)
	}
	switch {
	case old == nil:
	case t.keyless || s.is(cascading):
		s.before, s.oldSize = in.arena.keep(old, t.keys)
	case now != nil && &old[0] == &now[0]:
		s.before, s.oldSize = s.newKey(), s.newSize
	default:
		s.before, s.oldSize = in.arena.keep(old[:t.keys], t.keys)
	}
	return s
}

// vet halts at a value that does not fit, even if a later change would hide it, and
// counts the rules that are used. A filtered row is judged once it has been admitted.
func (in *intake) vet(l *layout, now record.Row, lacksValues bool) error {
	t, places := l.table, l.table.written
	if now == nil || len(t.Rules) == 0 && (in.replay || t.Filter != "") {
		return nil
	}
	if lacksValues {
		in.places = present(in.places[:0], places, now)
		places = in.places
	}
	shape := t.vetting.of(t, places)
	if err := shape.fit(shape.gather(now)); err != nil {
		if t.Filter != "" {
			return nil
		}
		return in.halting(t, t.halt(in.txn, now, err))
	}
	if in.used = shape.fitting.AppendUsed(in.used[:0]); len(in.used) > 0 {
		return in.countUses(l.count, now)
	}
	return nil
}

// protect looks for deletes whose actions on the target may not be those that the source took.
func (in *intake) protect(s *step, c *change.Change) error {
	t := s.table
	if last := in.window.last(); s.kind == inserting && in.deletedFrom != nil && in.deletedFrom.Name != c.Table.Name && !in.replay &&
		last != nil && last.txn == in.txn && last.kind == deleting && len(last.table.removes) > 0 &&
		(last.table == t || last.table.Source.Partition && t.Source.Partition) {
		last.traits |= crossing
	}
	if len(t.removes) == 0 || s.kind != deleting && !s.rekeys() {
		return nil
	}
	if !c.Cascades && len(t.cascades) > 0 {
		s.traits |= unchecked
	}
	if t.keyless && (s.kind == updating || s.is(unchecked)) || slices.ContainsFunc(t.endangered, func(t *table) bool { return !in.lacks(t) }) {
		return in.doubting(t.endangered...)
	}
	return nil
}

func (in *intake) emitWatched(l *layout, s step) error {
	t := l.table
	if s.kind != deleting && !t.keyless && !bytes.Equal(s.oldKey(), s.newKey()) {
		in.supersede(l.feeding, s.newKey())
	}
	if s.kind == inserting || !in.supersede(l.feeding, s.oldKey()) {
		return in.emit(s)
	}
	if s.traits |= aside; t.keyless || !t.merges || s.is(loose) {
		return in.emit(s)
	}
	// What the target has under that key is another row, with which this one has collided.
	if s.is(cascading) {
		shadow := s
		shadow.traits |= ghost
		if err := in.emit(shadow); err != nil {
			return err
		}
	}
	if s.kind == deleting {
		return nil
	}
	return in.emit(step{table: t, kind: inserting, after: s.after, newSize: s.newSize, traits: s.traits & (partial | derived)})
}

// supersede reports that the row was set aside until now.
func (in *intake) supersede(f *feeding, key image) bool {
	digest := key.digest()
	if f.superseded[digest] || !in.setup.SetAside(f.table.Name, digest) {
		return false
	}
	if f.count.superseded = append(f.count.superseded, digest); !f.table.keyless {
		if f.superseded == nil {
			f.superseded = map[string]bool{}
		}
		f.superseded[digest] = true
	}
	return true
}
