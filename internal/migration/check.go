package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Check counts a table's rows on both sides or, if that is due, compares every
// value. It returns the difference that it found, beyond the rows that were set aside.
func (m *Migration) Check(ctx context.Context, store Store, file Attributed) (problems []string, err error) {
	if m.Exports() {
		return m.checkExport(ctx, store, file)
	}
	t, record := m.tableOf(file)
	if t == nil || record.Status != Indexed {
		return nil, nil
	}
	s := m.state.Load()
	setAside := s.counter(setAsideKey + t.Name)
	switch {
	case record.Bare || t.Hollow:
	case !m.behind && (m.Settings.Verify || record.Recheck && !m.Settings.NoRecheck):
		err = m.compare(ctx, t, &record, setAside)
	default:
		if err = m.countRows(ctx, t, &record, setAside); err == nil && record.Difference == "" {
			err = m.compareGenerated(ctx, t, &record, setAside)
		}
	}
	if err == nil {
		record.Stamp, err = m.stampOf(ctx, t)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	if len(record.NextMark) > 0 && s.counter(writtenKey+t.Name) == record.Window {
		record.Mark, record.NextMark = record.NextMark, nil
	}
	record.Status = Verified
	s.saveTable(store, t.Name, record)
	return appendProblems(nil, record.Difference), nil
}

// ignoresSource reports that the source may have moved on from a table's rows, and that this is not to be held against them.
func (m *Migration) ignoresSource(record *tableRecord) bool {
	return m.behind || m.Settings.NoRecheck && (record.Recheck || !m.sameData)
}

func (m *Migration) countRows(ctx context.Context, t *table, record *tableRecord, setAside int64) error {
	rows, err := m.countTarget(ctx, t)
	if err != nil {
		return err
	}
	record.TargetRows = &rows
	agrees := func() bool {
		// A row that an upsert set aside may be there from before.
		missing := *record.SourceRows + record.Before - rows
		return missing == setAside || record.Upsert && (missing >= 0 || record.Appended) && missing < setAside
	}
	switch {
	case record.SourceRows != nil && agrees():
		return nil
	case m.ignoresSource(record):
		if record.Upsert {
			return nil
		}
		// The source as it is now has no say, so the target is held to what was read.
		read := m.state.Load().counter(writtenKey+t.Name) + setAside
		record.SourceRows = &read
	default:
		if record.SourceRows, err = m.countSource(ctx, t); err != nil {
			return err
		}
	}
	if !agrees() {
		record.Difference = fmt.Sprintf("the source has %s rows and the target has %s", humanize.Comma(*record.SourceRows), humanize.Comma(rows-record.Before)) +
			m.explain(t, *record, setAside, rows > *record.SourceRows)
	}
	return nil
}

// explain adds to a difference its likely cause and the way out.
func (m *Migration) explain(t *table, record tableRecord, setAside int64, extra bool) (text string) {
	if record.Before > 0 {
		text += fmt.Sprintf(", besides %s from before", humanize.Comma(record.Before))
	}
	if setAside > 0 {
		text += fmt.Sprintf(", with %s set aside", humanize.Comma(setAside))
	}
	switch {
	case record.Upsert && extra:
		text += "; an incremental run does not carry deletes"
	case record.Apart:
		text += "; workers read it outside the snapshot, so a change to the source during the run may be the cause"
	case record.Recheck:
		text += "; the run spanned two snapshots, so the copy is not consistent"
	}
	if record.Appended {
		return text + "; `levada verify` names the rows, and takes those from before for extra ones"
	}
	return text + "; mend it with `levada verify --repair`, or use --reload " + t.Name
}

func (m *Migration) compare(ctx context.Context, t *table, record *tableRecord, setAside int64) error {
	target, err := m.loadedTable(ctx, t.targetName())
	if err != nil {
		return err
	}
	result, err := m.checker.Compare(ctx, verify.Job{Table: t.Table, Target: target})
	if err != nil {
		return err
	}
	record.Compared, record.SourceRows, record.TargetRows = &result, &result.SourceRows, &result.TargetRows
	explained := result.Missing == setAside && result.Different == 0 || record.Upsert && result.Missing+result.Different <= setAside
	if !explained || result.Extra != record.Before && (!record.Upsert || !record.Appended) || result.Fault != "" {
		record.Difference = result.String() + m.explain(t, *record, setAside, result.Extra > 0)
	}
	return nil
}

// compareGenerated is for the values that are not copied: the target computes them,
// perhaps in another time zone or by other rules.
func (m *Migration) compareGenerated(ctx context.Context, t *table, record *tableRecord, setAside int64) error {
	var generated []string
	for _, pair := range t.Pairs {
		if pair.To.Generated && !pair.To.Stamped && !pair.From.Virtual {
			generated = append(generated, pair.From.Name)
		}
	}
	if len(generated) == 0 || record.Upsert || m.ignoresSource(record) {
		return nil
	}
	narrow, wanted := *t.Table, *t.Wanted
	narrow.Wanted = &wanted
	wanted.Columns = slices.DeleteFunc(slices.Clone(wanted.Columns), func(column schema.ColumnDefinition) bool {
		return !slices.Contains(generated, column.Was) && !slices.Contains(t.Identity, column.Was)
	})
	target, err := m.loadedTable(ctx, t.targetName())
	if err != nil {
		return err
	}
	result, err := m.checker.Compare(ctx, verify.Job{Table: &narrow, Target: target})
	if err == nil && (result.Missing != setAside || result.Different > 0 || result.Fault != "") {
		record.Difference = fmt.Sprintf("the target computes other values for %s than the source has stored, which `levada verify` shows; "+
			"to keep the source's, make such a column an ordinary one on the target, and use --reload %s", strings.Join(generated, ", "), t.Name)
	}
	return err
}

func (m *Migration) stampOf(ctx context.Context, t *table) (string, error) {
	target, err := m.loadedTable(ctx, t.targetName())
	if target == nil {
		return "", err
	}
	return target.Stamp, nil
}

// loadedTable describes a table of the target, or gives nil. One reading serves all.
func (m *Migration) loadedTable(ctx context.Context, name schema.TableName) (*schema.Definition, error) {
	m.catalogueMutex.Lock()
	defer m.catalogueMutex.Unlock()
	if m.loadedTarget != nil {
		return m.loadedTarget[name], nil
	}
	schemas := map[string]bool{}
	for _, t := range m.tables {
		schemas[t.Wanted.Name.Schema] = true
	}
	catalogue, err := dialect.ReadCatalogue(ctx, m.Target.Reader, func(schema string) bool { return schemas[schema] })
	if err != nil {
		return nil, err
	}
	m.loadedTarget = map[schema.TableName]*schema.Definition{}
	for _, table := range catalogue.Tables {
		m.loadedTarget[table.Name] = table
	}
	return m.loadedTarget[name], nil
}

func (m *Migration) noteCompared(t *plan.Table, rows int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.compared[t.Name] += rows
}
