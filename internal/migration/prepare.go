package migration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// clearing is what makes way for the loads on the target.
type clearing struct {
	suspensions []suspension
	steps       []dialect.Step
	dropped     map[schema.TableName]bool
}

type suspension struct {
	table   schema.TableName
	step    dialect.Step
	restore dialect.KeyDesign
}

// clearing suspends the keys of tables that get rows, and those that refer to a
// table that loses its rows.
func (m *Migration) clearing(a *agenda) clearing {
	c := clearing{dropped: map[schema.TableName]bool{}}
	loaded, cleared := map[schema.TableName]bool{}, map[schema.TableName]bool{}
	var drop, empty []*schema.Definition
	for _, t := range a.tables {
		if t.Existing == nil {
			continue
		}
		name := t.Existing.Name
		// Such a table will be out of step with the others for a while.
		astray := t.next.Followed.Doubtful || t.next.Followed.Restored && t.next.Status == Waiting
		loaded[name], cleared[name] = t.loads() || astray, astray
		switch {
		case t.next.Status != Waiting:
		case t.next.Prepare == replace:
			drop, cleared[name], c.dropped[name] = append(drop, t.Existing), true, true
		case t.next.Prepare == truncate:
			if cleared[name] = true; !t.Hollow {
				empty = append(empty, t.Existing)
			}
		}
	}
	// The keys of a partitioned table bind its parts.
	for _, t := range slices.Backward(a.tables) {
		for _, part := range t.Parts {
			if name := t.Wanted.Name; t.Hollow {
				loaded[name], cleared[name] = loaded[name] || loaded[part.Wanted.Name], cleared[name] || cleared[part.Wanted.Name]
			}
		}
	}
	for _, existing := range m.plan.Target.Tables {
		for _, key := range existing.ForeignKeys {
			if loaded[existing.Name] || cleared[key.Parent] {
				step, restore := m.Target.Suspend(existing, key)
				c.suspensions = append(c.suspensions, suspension{existing.Name, step, restore})
			}
		}
	}
	if len(drop) > 0 {
		c.steps = m.Target.Drop(drop)
	}
	if len(empty) > 0 {
		c.steps = append(c.steps, m.Target.Empty(empty)...)
	}
	return c
}

// prepare takes every Waiting table to Created.
func (m *Migration) prepare(ctx context.Context, store *batch, a *agenda) error {
	s, c := m.state.Load(), m.clearing(a)
	if err := m.recordSuspensions(store, c); err != nil {
		return err
	}
	m.enter("making the tables")
	if err := m.clear(ctx, c); err != nil {
		return err
	}
	if err := m.forgetLinks(store, a, c); err != nil {
		return err
	}
	waiting := slices.DeleteFunc(slices.Clone(a.tables), func(t *table) bool { return t.next.Status != Waiting })
	if slices.ContainsFunc(waiting, (*table).toBeMade) {
		if err := m.applyAll(ctx, m.plan.Before); err != nil {
			return err
		}
	}
	if err := m.createAll(ctx, waiting); err != nil {
		return err
	}
	for _, t := range waiting {
		if t.toBeMade() {
			t.own()
		}
		t.next.Appended = t.next.Appended && t.next.Prepare == asItIs
		if t.next.Status, t.next.Prepare, t.next.Theirs = Created, asItIs, false; t.next.Bare {
			t.next.Status = Loaded
		} else if t.next.Followed.Restored {
			t.next.Status = Indexed
		}
		s.saveTable(store, t.Name, t.next)
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

func (t *table) toBeMade() bool { return t.next.Prepare == create || t.next.Prepare == replace }

func (m *Migration) applyAll(ctx context.Context, steps []dialect.Step) error {
	for _, step := range steps {
		if err := dialect.Apply(ctx, m.Target, step, true); err != nil {
			return err
		}
	}
	return nil
}

// recordSuspensions notes how to put back each key before any is taken away.
func (m *Migration) recordSuspensions(store *batch, c clearing) error {
	s := m.state.Load()
	for _, suspension := range c.suspensions {
		// An earlier record knows the key as the user had it.
		if id := linkID(suspension.table, suspension.restore); s.links[id].Suspended == nil {
			s.saveLink(store, id, linkRecord{Table: suspension.table, Parent: suspension.restore.Key.Parent, Suspended: &suspension.restore})
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

// clear makes way. If the target refuses, the user may never run this again, so it
// puts back the keys that it can. Their records stay, for a run that does follow.
func (m *Migration) clear(ctx context.Context, c clearing) error {
	var steps []dialect.Step
	for _, suspension := range c.suspensions {
		steps = append(steps, suspension.step)
	}
	err := m.applyAll(ctx, append(steps, c.steps...))
	if err == nil || dialect.CauseOf(err) == dialect.Transient {
		return err
	}
	for _, suspension := range c.suspensions {
		key := m.state.Load().links[linkID(suspension.table, suspension.restore)].Suspended
		if err := m.applyAll(ctx, []dialect.Step{key.Add, key.Validate}); err != nil {
			m.Log.Warn("a foreign key stays suspended until the next run", "table", suspension.table, "error", err)
		}
	}
	return err
}

// forgetLinks is for the keys of tables that are gone, and for those that went with their parent.
func (m *Migration) forgetLinks(store *batch, a *agenda, c clearing) error {
	s := m.state.Load()
	stays, seen := map[schema.TableName]bool{}, map[string]bool{m.plan.Target.Server.DefaultSchema: true}
	for _, existing := range m.plan.Target.Tables {
		stays[existing.Name], seen[existing.Name.Schema] = !c.dropped[existing.Name], true
	}
	for _, t := range a.tables {
		seen[t.Wanted.Name.Schema] = true
	}
	gone := func(name schema.TableName) bool { return seen[name.Schema] && !stays[name] }
	for id, link := range maps.Clone(s.links) {
		if gone(link.Table) || gone(link.Parent) && link.holds() {
			store.SetShared(s.prefix+linkKey+id, "")
			store.OnCommit(func() { s.locked(func() { delete(s.links, id) }) })
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

// createAll makes tables side by side, except those that need a parent, which come in their order.
func (m *Migration) createAll(ctx context.Context, tables []*table) error {
	create := func(ctx context.Context, t *table) error {
		if err := dialect.Apply(ctx, m.Target, t.Design.Create, false); err != nil {
			return t.blameTypes(err)
		}
		t.made = true
		return nil
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(m.Settings.Workers)
	var heirs []*table
	for _, t := range tables {
		switch {
		case !t.toBeMade() || groupCtx.Err() != nil:
		case len(t.Wanted.Parents) > 0:
			heirs = append(heirs, t)
		default:
			group.Go(func() error { return create(groupCtx, t) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, t := range heirs {
		if err := create(ctx, t); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// blameTypes adds the types that the user gave to an error that one of them may have caused.
func (t *table) blameTypes(err error) error {
	cause, flags := dialect.CauseOf(err), t.TypeFlags()
	if len(flags) > 0 && (cause == dialect.BadStatement || cause == dialect.BadData || cause == dialect.Missing) {
		return fmt.Errorf("%w; check %s", err, strings.Join(flags, " "))
	}
	return err
}
