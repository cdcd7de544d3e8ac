package migration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
)

// StartStore is the session of a start, beside which nothing runs.
type StartStore interface {
	Store
	Shared() (values map[string]string, counters map[string]int64, err error)
	Sweep(discard func(attributes map[string]string, held bool) bool) error
}

// agenda is what one start has decided.
type agenda struct {
	run    runRecord
	tables []*table
	// left are the records of tables that are no longer selected, where they change.
	left map[string]tableRecord
	// alterations carry changes of the source's tables over. The plan must be made again after them.
	alterations []dialect.Step
}

// ready takes the target from what was recorded to where the flow can move.
func (m *Migration) ready(ctx context.Context, store *batch, a *agenda) error {
	if m.Exports() {
		return m.readyExport(ctx, store, a)
	}
	return m.prepare(ctx, store, a)
}

func (m *Migration) makePlan(ctx context.Context) (p *plan.Plan, err error) {
	if m.Exports() {
		p, err = plan.MakeExport(ctx, m.Settings, m.Source)
	} else {
		p, err = plan.Make(ctx, m.Settings, m.Source, plan.Target{Database: m.Target})
	}
	if err != nil {
		return nil, err
	}
	return p, p.CheckReadable()
}

// consider makes the plan and decides on each table. It changes nothing.
func (m *Migration) consider(ctx context.Context, s *state, queued map[string]census) (a *agenda, err error) {
	m.enter("reading the catalogues")
	if m.plan, err = m.makePlan(ctx); err != nil {
		return nil, err
	}
	source, target := PlaceOf(m.plan.Source.Server), PlaceOf(m.plan.Target.Server)
	if err := m.checkPlaces(s.run, source, target); err != nil {
		return nil, err
	}
	d := m.newDecision(s)
	a, m.tables = &agenda{run: s.run, left: map[string]tableRecord{}}, map[string]*table{}
	for _, planned := range m.plan.Tables {
		for _, part := range planned.Parts {
			part.Reload = part.Reload || planned.Reload && planned.Hollow
		}
		t := &table{Table: planned, was: s.tables[planned.Name], queued: queued[planned.Name]}
		if m.Settings.Follow {
			t.constraints = constraintsOf(planned)
		}
		if err := d.decide(ctx, t, s); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		a.tables, m.tables[t.Name] = append(a.tables, t), t
		if t.next.Run == d.run && a.run.Number != d.run {
			a.run = runRecord{Format: recordFormat, Number: d.run, Started: time.Now()}
		}
	}
	for name, record := range s.tables {
		if m.tables[name] == nil && (!record.Left || queued[name].live()) {
			d.miss(name, record, s.member)
			a.left[name] = d.leave(name, record, queued[name], s.counters[writtenKey+name])
		}
	}
	if err := cmp.Or(d.spareParts(ctx, a.tables), d.refusal(), d.halt()); err != nil {
		return nil, err
	}
	a.alterations = d.alterations
	if a.run.Number == 0 {
		a.run = runRecord{Format: recordFormat, Number: d.run, Started: time.Now()}
	}
	a.run.Source, a.run.Target, a.run.History = source, target, m.Settings.History
	if len(a.run.Problems) > 0 || slices.ContainsFunc(a.tables, (*table).loads) {
		a.run.Closed, a.run.Problems = false, nil
	}
	return a, nil
}

// loads reports that rows are to be written to it, and reads that some are still to be read.
func (t *table) loads() bool {
	return t.next.Status < Loaded && !t.next.Bare && !t.next.Followed.Restored
}

func (t *table) reads() bool {
	return t.loads() && !t.Hollow && (t.next.Status < Loading || t.queued.unread > 0)
}

func (m *Migration) checkPlaces(run runRecord, source, target Place) error {
	var reasons []string
	check := func(role string, was, now Place) {
		if run.Number > 0 && now != was && (!m.Settings.Moved || now.Engine != was.Engine) {
			reasons = append(reasons, fmt.Sprintf("the repository belongs to another %s, %s, and this is %s; use a repository of its own "+
				"for each pair or, if this is the same database after a failover or a move, add --moved", role, was, now))
		}
	}
	check("source", run.Source, source)
	check("target", run.Target, target)
	if len(reasons) > 0 {
		return &plan.Refusal{Reasons: reasons}
	}
	return m.checkKind(run)
}

func (m *Migration) checkDisk(a *agenda) error {
	var unread []*plan.Table
	for _, t := range a.tables {
		if t.reads() && !t.next.Upsert {
			unread = append(unread, t.Table)
		}
	}
	dir, room, err := m.Disk()
	if err != nil {
		return err
	}
	m.checker = &verify.Checker{
		Source: m.Source, Target: m.Target, Read: m.Read, Workers: m.Settings.Workers, Scratch: dir, Progress: m.noteCompared,
	}
	need := m.plan.Spool(unread)
	if m.group.spool = max(m.group.spool, need); len(unread) > 0 && need > room {
		return &plan.Refusal{Reasons: []string{fmt.Sprintf(
			"the repository may need %s, and %s has room for %s; a table with no key is spooled whole, so "+
				"put the repository on a larger disk with --repo, or use fewer --workers",
			humanize.IBytes(uint64(need)), dir, humanize.IBytes(uint64(room)))}}
	}
	return nil
}

// resumable returns the mark of the snapshot that an interrupted copy is to go on in, if
// any. One in which the last start got nowhere may have grown too old for some table,
// and a user who asks for a table again wants it as it is now.
func (a *agenda) resumable(s *state) string {
	progress, begun := int64(1), false
	for _, t := range a.tables {
		if t.Reload {
			return ""
		}
		progress += s.counter(writtenKey + t.Name)
		begun = begun || t.next.Run == a.run.Number && t.next.Status >= Loading
	}
	unchecked := slices.ContainsFunc(a.tables, func(t *table) bool { return t.was.Generation > 0 && t.was.Status < Verified })
	if !begun || !unchecked || progress == a.run.Resumed {
		return ""
	}
	a.run.Resumed = progress
	return a.run.Mark
}

// judgeSpan marks the tables whose rows will be older than others of their run.
func (m *Migration) judgeSpan(a *agenda, mark string) {
	m.sameData = mark != "" && mark == a.run.Mark
	older := slices.DeleteFunc(slices.Clone(a.tables), func(t *table) bool {
		return m.sameData || t.next.Run != a.run.Number || t.next.Status < Loading || t.next.Bare || t.Hollow
	})
	m.behind = m.Settings.Incremental && (len(older) > 0 || a.run.Spanned)
	if !slices.ContainsFunc(a.tables, (*table).reads) {
		return
	}
	for _, t := range older {
		t.next.Recheck, t.next.SourceRows, a.run.Spanned = true, nil, true
		t.next.fallBack(Indexed)
	}
	switch m.sameData = true; {
	case len(older) == 0 || m.behind:
	case m.Settings.NoRecheck:
		m.Log.Warn("this run spans two snapshots of the source, and --no-recheck leaves that unchecked", "tables", len(older))
	default:
		m.Log.Warn("this run spans two snapshots of the source, so the tables with rows from the earlier one will be verified", "tables", len(older))
	}
}

// notes are the plan's, and what is known of the snapshot.
func (m *Migration) notes(a *agenda, s *state, weakness string) []schema.Note {
	const snapshot = "snapshot"
	var notes []schema.Note
	if weakness != "" {
		notes = append(notes, schema.Note{Subject: snapshot, Text: weakness, Kind: schema.Caution})
	} else if a.run.Number == s.run.Number {
		notes = slices.DeleteFunc(s.notes(), func(note schema.Note) bool { return note.Subject != snapshot })
	}
	notes = append(notes, m.plan.Notes...)
	for _, t := range a.tables {
		for _, note := range t.Notes {
			note.Table = cmp.Or(note.Table, t.Name)
			notes = append(notes, note)
		}
		notes = append(notes, t.gapNotes()...)
	}
	return notes
}

// record makes the decisions durable. The run comes first, so that a start which
// finds only some tables renewed goes on with that run. Its mark comes last, so
// that such a start still sees that the snapshot has changed.
func (m *Migration) record(store *batch, s *state, a *agenda, mark string, notes []schema.Note) error {
	s.saveRun(store, a.run)
	uses := s.ruleUses()
	save := func(name string, was, next tableRecord, setAside int64) error {
		if encode(was) != encode(next) {
			s.saveTable(store, name, next)
		}
		if next.Generation != was.Generation {
			setAside = 0
			for _, key := range []string{writtenKey, bytesKey, millisKey, objectsKey, journalKey} {
				s.count(store, key+name, -s.counter(key+name))
			}
			for rule, count := range uses[name] {
				s.count(store, ruleKey+rule+"/"+name, -count)
			}
		}
		// A person may have dropped some.
		s.count(store, setAsideKey+name, setAside-s.counter(setAsideKey+name))
		return store.pause()
	}
	for _, t := range a.tables {
		if t.next.Generation == t.was.Generation {
			s.retrying += t.queued.retried
		}
		if err := save(t.Name, s.table(t.Name), t.next, t.queued.setAside); err != nil {
			return err
		}
	}
	for name, next := range a.left {
		if err := save(name, s.table(name), next, s.counter(setAsideKey+name)); err != nil {
			return err
		}
	}
	pages := pagesOf(notes)
	keys := maps.Clone(s.notePages)
	maps.Copy(keys, pages)
	for key := range keys {
		if s.notePages[key] != pages[key] {
			store.SetShared(s.prefix+key, pages[key])
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	s.notePages = pages
	if slices.ContainsFunc(a.tables, (*table).reads) {
		a.run.Mark = mark
		s.saveRun(store, a.run)
	}
	return store.Flush()
}
