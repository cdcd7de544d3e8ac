package migration

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// evolve brings t.was in line with what has been done to the source's table since the last
// start. It reports false if that has first to be dealt with, by us or by a person.
func (d *decision) evolve(t *table, s *state) (settled bool) {
	was := &t.was
	if !t.Reload {
		was.Reloaded = 0 // a run may last for months, so it is the flag that is served once
	}
	begun := was.Status > Loading || s.counters[writtenKey+t.Name]+t.queued.spooled+t.queued.setAside > 0
	if !begun || t.Existing == nil && !d.Exports() || was.Followed.Stream != d.group.stream.Name {
		return true
	}
	if t.queued.failed > 0 && !t.Reload {
		d.halts = append(d.halts, fmt.Sprintf("table %s: a part of it could not be read, and `levada queue list` says why; mend that, and use --reload %[1]s", t.Name))
		return false
	}
	outline, _ := decode[plan.Outline](was.Followed.Outline) // we wrote it
	evolution := d.plan.Evolve(t.Table, outline, was.Shape)
	switch {
	case len(evolution.Changes) > 0 && t.Reload:
		was.Reloaded = 0
	case evolution.Halt != "":
		d.halts = append(d.halts, evolution.Halt)
		return false
	case len(evolution.Steps) > 0:
		d.alterations = append(d.alterations, evolution.Steps...)
		t.next = *was
		return false
	case len(evolution.Changes) > 0:
		d.Log.Info("a change of the source's table has been carried over", "table", t.Name, "change", strings.Join(evolution.Changes, "; "))
		if was.Shape = evolution.Shape; evolution.Doubtful && d.Settings.History {
			t.noteGap(evolution.Changes)
		} else if evolution.Doubtful {
			was.Followed.Doubtful = true
		}
		if was.fallBack(Indexed); was.Owned {
			was.Build, was.Layout = buildOf(t), layoutOf(t)
		}
	default:
		was.Shape = evolution.Shape
	}
	return true
}

// miss halts for a followed table that the plan has lost, unless a person has chosen that.
func (d *decision) miss(name string, record tableRecord, member memberRecord) {
	followed := d.Settings.Follow && record.Followed.Stream == d.group.stream.Name && record.Status > Loading
	chosen := d.Settings.OnSchemaChange == "accept" || len(d.Values["reload"]) > 0 ||
		!slices.Equal(d.Values["tables"], member.Values["tables"]) || !slices.Equal(d.Values["exclude"], member.Values["exclude"])
	if followed && !chosen {
		d.halts = append(d.halts, fmt.Sprintf("table %s is gone from the source: it was dropped or renamed, or may no longer be read. "+
			"Its copy stays on the target until you drop it; to go on without it, run again with --on-schema-change accept", name))
	}
}

// halt is nil unless a person has to deal with the target.
func (d *decision) halt() error {
	if len(d.halts) == 0 {
		return nil
	}
	text := strings.Join(d.halts[:min(len(d.halts), mostAlike)], "\n")
	if more := len(d.halts) - mostAlike; more > 0 {
		text += fmt.Sprintf("\nand %d more tables", more)
	}
	return Stop{errors.New(text)}
}

// alter runs the steps, and plans again.
func (m *Migration) alter(ctx context.Context, o *outset, steps []dialect.Step) (*agenda, error) {
	m.enter("altering the tables")
	const wayOut = "alter the target's table yourself and use --on-schema-change accept, or load it again with --reload"
	if err := m.applyAll(ctx, steps); dialect.IsRefusal(err) || dialect.CauseOf(err) == dialect.Denied {
		return nil, Stop{fmt.Errorf("a change of the source's schema could not be carried over: %s; %s", err.Error(), wayOut)}
	} else if err != nil {
		return nil, err
	}
	a, err := m.consider(ctx, o.state, o.queued)
	if err == nil && len(a.alterations) > 0 {
		// The source may have changed again meanwhile.
		if a.alterations[0].What != steps[0].What {
			return m.alter(ctx, o, a.alterations)
		}
		return nil, Stop{fmt.Errorf("%s has had no effect on the target; %s", steps[0].What, wayOut)}
	}
	return a, err
}

// restores reports that a person has put the rows on the target, as they were at the stream's first position.
func (d *decision) restores() bool {
	return d.Settings.FromPosition != "" && d.group.stream.Batch == 0 && !d.begun
}

func (d *decision) takeRestored(t *table) {
	if t.Existing == nil {
		d.refuse(t, "--from-position copies nothing, and the target has no table %s; restore it, or copy it with --reload %s", t.Wanted.Name, t.Name)
	}
	d.renew(t, asItIs)
	t.next.Followed.Restored = true
}

// place says, for each table that is to be read in the view, which changes its copy will have.
// The view is nil if none is.
//
//  1. A load skips the transactions that its first snapshot sees, for every later one sees them too.
//  2. Rows of a later snapshot, or of one that is not exact, may be ahead of that, up to Until.
//  3. A table with no key is read by one query in an exact snapshot. Until that has ended it has no rows.
func (m *Migration) place(store *batch, o *outset, view dialect.View) error {
	g, s, member := m.group, o.state, o.currentMember()
	var snapshot dialect.Snapshot
	if view != nil {
		snapshot = view.(dialect.Placed).Snapshot()
	}
	if member.Stream != g.stream.Name {
		member = m.joinStream(store, s)
	}
	if m.absence != nil {
		return m.placeAbsent(store, o, snapshot)
	}
	for _, t := range o.agenda.tables {
		// DDL may rewrite the rows, and leave the catalogue as it was.
		if member.Fingerprint != g.fingerprint {
			t.next.fallBack(Indexed)
		}
		followed := &t.next.Followed
		followed.Stream, followed.Keyless, followed.Outline = g.stream.Name, len(t.Identity) == 0, encode(t.Outline())
		switch {
		case followed.Restored && t.next.Status == Waiting:
			// The position may lie before the backup.
			followed.Until, member.Through = g.headed, cmp.Or(snapshot.Through, g.headed)
		case !t.reads():
		case t.next.Status < Loading:
			followed.Skip, followed.Until, member.Through = snapshot.Seen, snapshot.Through, snapshot.Through
			if snapshot.Exact && t.Source.Transactional || followed.Keyless {
				followed.Until = ""
			}
			if m.Settings.History {
				followed.Snapshot = history.Snapshot{Position: snapshot.Through, Time: g.snapshotTime.UnixMicro()}
			}
		default:
			followed.Until, member.Through = snapshot.Through, snapshot.Through
		}
	}
	s.saveMember(store, member)
	return store.Flush()
}

// joinStream returns the record of a member that needs no batch so far.
func (m *Migration) joinStream(store Store, s *state) memberRecord {
	stream := m.group.stream
	s.saveApplied(store, stream.Progress)
	s.count(store, changesKey, -s.counter(changesKey))
	return memberRecord{Stream: stream.Name, First: stream.Batch + 1, Run: delivery.Digest(stream.Name, rand.Text())}
}

// rejoinIfRenewed is for a target that is loaded again in full, and so needs nothing of what went
// before, which may be what was wrong. It must follow the commit that has renewed the last table.
func (m *Migration) rejoinIfRenewed(ctx context.Context, store *batch, o *outset) error {
	was := o.currentMember()
	if !was.Begun || slices.ContainsFunc(o.agenda.tables, func(t *table) bool { return t.next.Status != Waiting }) {
		return nil
	}
	if !m.Exports() {
		if err := m.ledgerOf(was).Leave(ctx); err != nil {
			return err
		}
	}
	member := m.joinStream(store, o.state)
	member.Number, member.Address, member.Values, member.Through = was.Number, was.Address, was.Values, was.Through
	o.saveMember(store, member)
	return store.Flush()
}

// placeAbsent is for the reads that are queued for a member which has no plan, and for the tables that are no longer captured.
func (m *Migration) placeAbsent(store *batch, o *outset, snapshot dialect.Snapshot) error {
	s, member, selected := o.state, o.currentMember(), m.group.present()[0].tables
	for name, record := range maps.Clone(s.tables) {
		switch {
		case selected[name] == nil:
			record.Followed = followedRecord{}
		case o.queued[name].unread == 0:
			continue
		case record.Followed.Keyless:
			record.Generation, record.Status = record.Generation+1, Created
		default:
			record.Followed.Until, member.Through = snapshot.Through, snapshot.Through
		}
		s.saveMember(store, member)
		s.saveTable(store, name, record)
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

func (s *state) saveApplied(store Store, applied Progress) {
	s.save(store, appliedKey, applied, func() { s.applied = applied })
}

func (s *state) saveStanding(store Store, standing FollowReport) {
	s.save(store, standingKey, standing, func() { s.standing = standing })
}
