package migration

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// An export is a migration whose target is a bucket.
//
//  1. The prefix is empty, or has a marker or a manifest with this export's id.
//     The marker is the first object, and goes only once the manifest is there.
//  2. A chunk's object is named by its delivery key, and the chunk is durable before
//     its upload. So a replay overwrites it, with the same rows.
//  3. An object counts once its line in the table's journal is committed.
//  4. A table's directory is cleared only while the table is Waiting, after the manifest has gone.
//  5. The manifest is written only when nothing is held, every table has been
//     checked, and the bucket has exactly the objects of the journals.

// Exports reports that the target is a bucket.
func (m *Migration) Exports() bool { return m.Bucket != nil }

// readyExport leaves the bucket of a finished export alone.
func (m *Migration) readyExport(ctx context.Context, store *batch, a *agenda) error {
	if a.run.Export.Published {
		return nil
	}
	return m.prepareBucket(ctx, store, a)
}

// considerExport makes the plan and decides on each table. It changes nothing.
func (m *Migration) considerExport(ctx context.Context, s *state, queued map[string]census) (a *agenda, err error) {
	m.enter("reading the catalogue")
	if m.plan, err = m.makePlan(ctx); err != nil {
		return nil, err
	}
	source, target := PlaceOf(m.plan.Source.Server), PlaceOfBucket(m.Bucket.Location)
	if err := m.checkPlaces(s.run, source, target); err != nil {
		return nil, err
	}
	vacant, err := m.survey(ctx, s.run.Export.ID)
	if err != nil {
		return nil, err
	}
	a, m.tables = &agenda{run: s.run, left: map[string]tableRecord{}}, map[string]*table{}
	if vacant {
		// The marker of a start that was killed may yet arrive.
		id := s.run.Export.ID
		if id == "" || s.run.Export.Published {
			id = uuid.NewString()
		}
		a.run = runRecord{Format: recordFormat, Number: 1, Started: time.Now(), Export: exportRecord{ID: id, Format: m.Settings.Format, Round: 1}}
	}
	a.run.Source, a.run.Target, a.run.History = source, target, m.Settings.History
	d := &decision{Migration: m, run: a.run.Export.Round, alike: map[string]int{}}
	if !a.run.Finished.IsZero() {
		d.run++
	}
	if was := a.run.Export.Format; was != m.Settings.Format {
		return nil, refuse("%s holds an export as %s; give --format %[2]s, or another prefix for %s", target, was, m.Settings.Format)
	}
	sealed := a.run.Export.Published && !m.Settings.History && !slices.ContainsFunc(m.plan.Tables, func(t *plan.Table) bool { return t.Reload })
	for _, planned := range m.plan.Tables {
		t := &table{Table: planned, was: s.tables[planned.Name], queued: queued[planned.Name]}
		if sealed && t.was.Generation == 0 {
			d.refuse(t, "the export at %s is finished, without it; export to another prefix, or add it with --reload %s", target, t.Name)
		}
		if t.constraints = constraintsOf(planned); !m.Settings.History || vacant || d.evolve(t, s) {
			d.decideExport(t, s, vacant)
		}
		a.tables, m.tables[t.Name] = append(a.tables, t), t
	}
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		if was := s.tables[name]; m.tables[name] == nil && m.Settings.History && was.Status >= Indexed && !vacant {
			// What a history has is not to be had again, so its directory stays.
			if !was.Left {
				was.Left, was.Generation, was.Followed = true, was.Generation+1, followedRecord{}
				a.left[name] = was
			}
		} else if m.tables[name] == nil {
			if sealed {
				d.refuse(&table{Table: &plan.Table{Name: name}}, "the export at %s is finished, with it; select it too, or export to another prefix", target)
			}
			a.left[name] = tableRecord{Left: true, Generation: was.Generation + 1, Former: was.occupied()}
		}
	}
	a.run.Spanned = slices.ContainsFunc(a.tables, func(t *table) bool { return t.next.Recheck })
	if !a.run.Export.Published || len(a.left) > 0 || slices.ContainsFunc(a.tables, (*table).loads) {
		a.run.Finished, a.run.Problems, a.run.Export.Published, a.run.Export.Round = time.Time{}, nil, false, d.run
	}
	return a, cmp.Or(d.refusal(), d.halt())
}

func refuse(format string, arguments ...any) error {
	return &plan.Refusal{Reasons: []string{fmt.Sprintf(format, arguments...)}}
}

// occupied is the directory that may hold objects of the table, or is empty.
func (t tableRecord) occupied() string {
	if t.Status == Waiting {
		return t.Former
	}
	return t.Target.Name
}

// decideExport sets t.next.
func (d *decision) decideExport(t *table, s *state, vacant bool) {
	was, change := t.was, changeOf(t.was.Shape, t.Shape)
	setAside := s.counters[setAsideKey+t.Name]
	untouched := was.Status <= Loading && s.counters[writtenKey+t.Name]+t.queued.spooled+setAside == 0
	unfollowed := d.Settings.History && was.Followed.Stream != d.group.stream.Name
	stuck := change != "" || was.Abandoned || unfollowed || s.member.Halted != ""
	switch t.next = was; {
	case strings.EqualFold(t.Directory(), manifestKey) || strings.EqualFold(t.Directory(), markerKey):
		d.refuse(t, "its directory would be named like the export's own %s; give it another name with --rename-table %s=NEW", t.Directory(), t.Name)
	case vacant, untouched, t.Reload && (was.Reloaded != d.run || stuck):
		t.next = tableRecord{Target: schema.TableName{Name: t.Directory()}, Generation: was.Generation + 1, Run: 1, Shape: t.Shape, Split: t.Split}
		if !vacant {
			t.next.Former, t.next.Reloaded = was.occupied(), was.Reloaded
		}
		if t.Reload {
			t.next.Reloaded = d.run
		}
	case unfollowed:
		d.refuse(t, "it was not followed since it was exported, so its changes are lost; begin its history again with --reload %s", t.Name)
	case change != "":
		d.refuse(t, "since it was exported, %s; put that back, or export it again with --reload %s", change, t.Name)
	case d.Settings.History && !t.queued.copying():
		// A flow that follows is never idle, and the flowfile that ended this load may have been discarded.
		t.next.Status = max(t.next.Status, Indexed)
	case t.queued.live():
		t.next.fallBack(Loading)
	case was.Difference != "", t.queued.setAside != setAside, d.Settings.Verify:
		t.next.fallBack(Indexed)
	}
	if t.next.Generation == was.Generation && t.queued.setAside < setAside {
		t.next.Abandoned = true
	}
	t.next.Rows, t.next.Bytes = t.Source.Rows, t.Source.Bytes
}

// prepareBucket claims the prefix, and clears away the objects of earlier loads.
func (m *Migration) prepareBucket(ctx context.Context, store *batch, a *agenda) error {
	m.enter("readying the bucket")
	if err := m.claim(ctx, a.run.Export.ID); err != nil {
		return err
	}
	s := m.state.Load()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a.left)), slices.Sorted(maps.Keys(m.tables))) {
		record := s.table(name)
		if record.Status != Waiting {
			continue
		}
		if record.Former != "" {
			if err := m.Bucket.Clear(ctx, record.Former+"/"); err != nil {
				return err
			}
		}
		if record.Status, record.Former = Created, ""; record.Left {
			store.SetShared(s.prefix+tableKey+name, "")
			store.OnCommit(func() { s.locked(func() { delete(s.tables, name) }) })
		} else {
			s.saveTable(store, name, record)
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

// scheduleExport lists the loads, the largest first; then the checks; then the manifest, if nothing is wrong.
func (m *Migration) scheduleExport(idle bool, held int64) bool {
	s := m.state.Load()
	var loads, checks []Task
	loading, sound := false, held == 0
	for _, t := range slices.SortedFunc(maps.Values(m.tables), func(a, b *table) int {
		return cmp.Or(cmp.Compare(b.Source.Bytes, a.Source.Bytes), cmp.Compare(a.Name, b.Name))
	}) {
		switch record := s.table(t.Name); {
		case record.Status == Created && !t.led:
			loads = append(loads, Task{Load, t.Name})
		case record.Status == Created, record.Status == Loading && !idle:
			loading = true
		case record.Status < Verified:
			checks = append(checks, Task{Verify, t.Name})
		default:
			sound = sound && record.Difference == "" && s.counter(setAsideKey+t.Name) == 0
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch m.tasks = loads; {
	case len(loads) > 0 || loading || m.Settings.History:
	case len(checks) > 0:
		m.tasks = checks
	case idle && sound && !m.audited.Load():
		m.tasks = []Task{{Step: Index}}
	}
	return len(m.tasks) > 0
}

func (m *Migration) rehearseExport(ctx context.Context, w io.Writer, s *state, queued map[string]census) error {
	a, err := m.considerExport(ctx, s, queued)
	if err == nil && m.Settings.Follow {
		err = m.group.checkSource(ctx, []*Migration{m})
	}
	if err != nil {
		return err
	}
	if err := m.checkDisk(a); err != nil {
		return err
	}
	var due []*plan.Table
	for _, t := range a.tables {
		if t.loads() {
			due = append(due, t.Table)
		}
	}
	m.plan.Target.Server.Database = m.Bucket.URL("")
	return m.plan.Describe(w, due)
}
