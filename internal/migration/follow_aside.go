package migration

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration/apply"
)

// A row that the copy set aside is as old as its snapshot. Once the log has changed
// or deleted it, it must not be loaded any more, and no longer counts.

// setAsideRows has, by table and digest, what has become of such rows.
type setAsideRows map[string]map[string]asideFate

type asideFate uint8

const (
	neverAside asideFate = iota
	stillAside
	supersededAside
	loadedAside
)

func (rows setAsideRows) add(table string, digests ...string) {
	for _, digest := range digests {
		if rows[table] == nil {
			rows[table] = map[string]asideFate{}
		}
		if rows[table][digest] != supersededAside {
			rows[table][digest] = stillAside
		}
	}
}

// NoteSetAside returns the RowAttribute for a row of the flowfile, or "" if the copy is not followed.
func (m *Migration) NoteSetAside(file Attributed, shape *record.Schema, row record.Row) string {
	t, _ := m.tableOf(file)
	if t == nil || m.follower == nil {
		return ""
	}
	columns := t.Identity
	if len(columns) == 0 {
		for _, pair := range t.Pairs {
			if !pair.To.Generated {
				columns = append(columns, pair.From.Name)
			}
		}
	}
	var values record.Row
	for _, column := range columns {
		// A column that was added since the row was read.
		at := slices.IndexFunc(shape.Fields, func(field record.Field) bool { return field.Name == column })
		if values = append(values, record.Value{}); at >= 0 {
			values[len(values)-1] = row[at]
		}
	}
	digest := apply.RowDigest(values)
	m.follower.locked(func() { m.follower.aside.add(t.Name, digest) })
	return digest
}

func (f *follower) hasSetAside(table string) (has bool) {
	f.locked(func() { has = len(f.aside[table]) > 0 })
	return has
}

// isSetAside is false once the key is an ordinary one again. With no key, an equal row may still be aside.
func (f *follower) isSetAside(table, digest string) bool {
	var fate asideFate
	f.locked(func() { fate = f.aside[table][digest] })
	return fate == stillAside || fate != neverAside && len(f.tables[table].Identity) == 0
}

// noteLoaded is for a flowfile whose rows the target has committed.
func (f *follower) noteLoaded(t *table, file Attributed) {
	if digest, _ := file.Attribute(RowAttribute); digest != "" && len(t.Identity) > 0 {
		f.locked(func() {
			if f.aside[t.Name][digest] == stillAside {
				f.aside[t.Name][digest] = loadedAside
			}
		})
	}
}

func (f *follower) isSuperseded(table, digest string) (is bool) {
	f.locked(func() { is = f.aside[table][digest] == supersededAside })
	return is
}

// supersede discards the held rows that the log has caught up with.
func (f *follower) supersede(session StartStore, superseded map[string][]string) error {
	news := false
	f.locked(func() {
		for table, digests := range superseded {
			if slices.Contains(digests, "") {
				digests = slices.Collect(maps.Keys(f.aside[table]))
			}
			for _, digest := range digests {
				if f.aside[table][digest] == stillAside {
					f.aside[table][digest], news = supersededAside, true
				}
			}
		}
	})
	if !news {
		return nil
	}
	_, err := f.sweepSetAside(session)
	return err
}

// sweepSetAside discards the held rows that are superseded, and counts the others.
func (f *follower) sweepSetAside(session StartStore) (left int64, err error) {
	s, discarded := f.state.Load(), map[string]int64{}
	err = session.Sweep(func(attributes map[string]string, _ bool) bool {
		own := f.seenAs(attributes)
		rows, _ := strconv.ParseInt(own[setAsideRowsAttribute], 10, 64)
		if rows > 0 && f.isSuperseded(own[TableAttribute], own[RowAttribute]) {
			discarded[own[TableAttribute]] += rows
			return true
		}
		left += rows
		return false
	})
	for table, rows := range discarded {
		s.count(session, setAsideKey+table, -rows)
	}
	return left, err
}

// Retry runs the load of a flowfile, unless it is a row that was set aside and has been superseded.
// No change is applied meanwhile.
func (m *Migration) Retry(ctx context.Context, store Store, file Attributed, load func() error) (superseded bool, err error) {
	digest, _ := file.Attribute(RowAttribute)
	t, _ := m.tableOf(file)
	if digest == "" || t == nil || m.follower == nil {
		return false, load()
	}
	err = m.follower.hold(ctx, "a row is tried again", func() error {
		if superseded = m.follower.isSuperseded(t.Name, digest); !superseded {
			// A cascade that the log lacks may have changed or deleted the row.
			if applier := m.follower.applier; applier != nil && applier.Cascaded(t.Name) {
				if err := applier.Doubt(ctx, []string{t.Name}); err != nil {
					return err
				}
			}
			return load()
		}
		m.Delivered(store, file, Delivery{Retried: 1})
		return nil
	})
	return superseded, err
}
