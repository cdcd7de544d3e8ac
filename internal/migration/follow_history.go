package migration

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/table/schema"
)

// A history is a target that gets each change as a row. It is never compared, repaired or constrained.

// StampRows gives the rows of a chunk what a history adds to them. It leaves those for any other target alone.
func (m *Migration) StampRows(file Attributed, rows rowfile.Reader) rowfile.Reader {
	if t, record := m.tableOf(file); t != nil && m.Settings.History {
		return record.Followed.Snapshot.Reader(rows)
	}
	return rows
}

// checkKind refuses to make a history of a copy, or a copy of a history.
func (m *Migration) checkKind(run runRecord) error {
	switch {
	case run.Number == 0 || run.History == m.Settings.History:
		return nil
	case !run.History:
		return refuse("%s holds a copy, and cannot become a history; keep that in another database or under another prefix", run.Target)
	case m.Exports():
		return refuse("%s holds a history; add --follow, or export to another prefix", run.Target)
	}
	return refuse("%s holds a history, and cannot become a copy; put history: before its URL", run.Target)
}

// noteGap is for changes that may have altered rows without a word in the log.
func (t *table) noteGap(changes []string) {
	const most = 20
	gaps := append(t.was.Followed.Gaps, fmt.Sprintf("%.*s", maxProblemBytes, strings.Join(changes, "; ")))
	t.was.Followed.Gaps = gaps[max(len(gaps)-most, 0):]
}

func (t *table) gapNotes() (notes []schema.Note) {
	for _, gap := range t.next.Followed.Gaps {
		notes = append(notes, schema.Note{
			Table: t.Name, Subject: "the history", Kind: schema.Caution, Fix: "--reload " + t.Name,
			Text: "lacks what this did to the rows that were there, which the source's log does not tell: " + gap,
		})
	}
	return notes
}

// openHistory is open, for a history. It needs the gate.
func (f *follower) openHistory(ctx context.Context, setup apply.Setup) (err error) {
	s, store := f.state.Load(), f.group.desk.store(ctx)
	for _, planned := range f.plan.Tables {
		t := &apply.Table{Table: planned, Skip: s.table(planned.Name).Followed.Skip, Watched: f.hasSetAside(planned.Name)}
		if setup.Tables = append(setup.Tables, t); f.Exports() {
			continue
		}
		if t.Target, err = f.loadedTable(ctx, f.tables[t.Name].targetName()); err != nil {
			return err
		} else if t.Target == nil {
			return Stop{fmt.Errorf("table %s: its history is gone from the target; begin it again with --reload %[1]s", t.Name)}
		}
	}
	var opened *history.History
	if f.Exports() {
		opened, err = f.openFiles(ctx, store, setup)
	} else {
		opened, err = history.OpenTables(ctx, setup)
	}
	if err != nil {
		return err
	}
	if member := s.currentMember(); !member.Begun {
		member.Begun = true
		s.saveMember(store, member)
	}
	if err = store.Flush(); err == nil {
		f.destination = opened
	}
	return err
}

// openFiles first ends the export that is the snapshot.
func (f *follower) openFiles(ctx context.Context, store *batch, setup apply.Setup) (*history.History, error) {
	s := f.state.Load()
	for _, t := range f.plan.Tables {
		if s.table(t.Name).Abandoned {
			return nil, Stop{fmt.Errorf("table %s: some of its chunks were dropped%s", t.Name, exportAgain(t.Name))}
		} else if s.counter(setAsideKey+t.Name) > 0 {
			return nil, Stop{fmt.Errorf("table %s: chunks of its snapshot are set aside; `levada queue list` gives the reasons. "+
				"Either `levada queue retry` them and start with a --rule, or use --reload %[1]s", t.Name)}
		}
	}
	if !s.currentRun().Export.Published {
		problems, err := f.Publish(ctx, store, func(write func(io.Writer) error) (io.ReadSeeker, error) {
			var manifest bytes.Buffer
			err := write(&manifest)
			return bytes.NewReader(manifest.Bytes()), err
		})
		if err != nil {
			return nil, err
		} else if len(problems) > 0 {
			return nil, Stop{errors.New(strings.Join(problems, "\n"))}
		}
	}
	dir, _, err := f.Disk()
	if err != nil {
		return nil, err
	}
	return history.OpenFiles(ctx, setup, history.Files{
		Bucket: f.Bucket, Format: f.Settings.Format, Scratch: filepath.Join(dir, "history", strconv.Itoa(f.Number)),
		Encode: func(out io.Writer, shape *record.Schema, texts []string) (record.Writer, error) {
			return f.encode(out, shape, texts)
		},
	})
}

// EncodeWith needs a Turn. It says how the changes of that turn become files.
func (m *Migration) EncodeWith(encode history.Encoder) { m.follower.encode = encode }

// retriesChunks reports that chunks of an export, which had been set aside, are on their way again.
func (f *follower) retriesChunks() (retries bool) {
	s := f.state.Load()
	s.locked(func() { retries = f.Exports() && s.retrying > 0 })
	return retries
}

// A bucket gets its changes when one of these is reached. Until then they stay queued, and count as lag.
const (
	GatherBytes   = 64 << 20
	gatherBatches = 900
	gatherTime    = time.Minute
)

// gathering reports that the batches are to wait for more. It is asked when some wait.
func (f *follower) gathering() bool {
	if !f.Exports() || f.group.ordered.Load() || !f.consistent() {
		return false
	}
	s, stream := f.state.Load(), f.group.currentStream()
	var applied Progress
	var since time.Time
	s.locked(func() { applied = s.applied })
	f.locked(func() { since = f.level })
	return time.Since(since) < gatherTime && stream.Batch-applied.Batch < gatherBatches &&
		stream.Bytes-applied.Bytes < min(GatherBytes, f.Settings.BacklogBytes/2)
}

// checkHistory is makeReady, for a history. It looks at the mark, and once at what is left of the snapshot.
func (f *follower) checkHistory(ctx context.Context, say func(string)) error {
	last, err := f.group.capturedUpToNow(ctx)
	if err == nil {
		err = f.await(ctx, func() bool { return f.appliedBatch() >= last })
	}
	if err == nil {
		err = f.hold(ctx, "the history is being checked", func() error { return f.destination.(*history.History).Check(ctx) })
	}
	if err != nil {
		return err
	}
	s, store := f.state.Load(), f.group.desk.store(ctx)
	var problems []string
	if f.Exports() && !f.prepared() {
		if problems, err = f.audit(ctx); err != nil || len(problems) > 0 {
			return cmp.Or(err, unsoundIf(problems))
		}
	}
	for _, t := range f.plan.Tables {
		record := s.table(t.Name)
		if record.Status == Verified {
			continue
		}
		if record.Difference, err = f.countSnapshot(ctx, f.tables[t.Name]); err != nil {
			return err
		} else if record.Difference == "" {
			record.Status = Verified
		}
		problems = append(problems, about(t.Name, appendProblems(nil, record.Difference))...)
		if s.saveTable(store, t.Name, record); store.pause() != nil {
			return context.Cause(ctx)
		}
	}
	if len(problems) == 0 {
		say("The history has its snapshot and every batch of changes. Its values are not compared with the source's.")
	}
	if slices.ContainsFunc(s.notes(), func(note schema.Note) bool { return strings.Contains(note.Subject+" "+note.Text, "the history lacks") }) {
		say("The history lacks changes that the source's log does not tell; levada status has a caution for each table.")
	}
	return cmp.Or(store.Flush(), unsoundIf(problems))
}

func (f *follower) countSnapshot(ctx context.Context, t *table) (difference string, err error) {
	if f.Exports() {
		return "", nil
	}
	query, written := t.onTarget(f.Target.Count()), f.state.Load().counter(writtenKey+t.Name)
	query.Where = []string{history.SnapshotRows}
	rows, err := number(ctx, f.Target.Reader, f.Target.Select(query))
	if err != nil || rows == written {
		return "", err
	}
	return fmt.Sprintf("its history has %s rows of the snapshot, and %s were written; begin it again with --reload %s",
		humanize.Comma(rows), humanize.Comma(written), t.Name), nil
}

// historyObjects gives the test for the objects that a history adds to an export, or keeps of a table that was left out.
func (m *Migration) historyObjects() func(dir, name string) bool {
	s, left := m.state.Load(), map[string]bool{history.MarkerKey: true}
	s.locked(func() {
		for _, record := range s.tables {
			left[record.Target.Name] = left[record.Target.Name] || record.Left
		}
	})
	return func(dir, name string) bool { return m.Settings.History && (left[dir] || history.IsChanges(name)) }
}
