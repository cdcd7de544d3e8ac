package migration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The attributes that tell the processors how to copy a table. Lists are JSON.
const (
	SourceAttribute      = "migration.source"
	ColumnsAttribute     = "migration.columns"
	KeyAttribute         = "migration.key"
	WhereAttribute       = "migration.where"
	OnlyAttribute        = "migration.only"
	QueryAttribute       = "migration.query"
	ChunkRowsAttribute   = "migration.chunk_rows"
	TargetAttribute      = "migration.target"
	ColumnNamesAttribute = "migration.column_names"
	RulesAttribute       = "migration.rules"
	StatementAttribute   = "migration.statement"
	UpdateKeysAttribute  = "migration.update_keys"
	// SmallAttribute is set for a table with a key that is expected to be one chunk.
	SmallAttribute = "migration.small"
	// CopiesAttribute has, on a shared read, the attributes of each member that gets its rows, by number.
	CopiesAttribute = "migration.copies"
)

// BeginLoad marks a table as loading, with the commit, and returns how to copy it.
func (m *Migration) BeginLoad(ctx context.Context, store Store, name string) (map[string]string, error) {
	t, s := m.tables[name], m.state.Load()
	record := s.table(name)
	var where []string
	if record.Watermark != "" {
		var err error
		if where, err = m.window(ctx, t, &record); err != nil {
			return nil, fmt.Errorf("table %s: its watermark %s: %w", name, record.Watermark, err)
		}
	}
	attributes, err := m.howToRead(ctx, t, where)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	record.Status = Loading
	s.saveTable(store, name, record)
	if m.Number == 0 {
		maps.Copy(attributes, m.howToWrite(t, record))
		return attributes, nil
	}
	copies := map[int]map[string]string{m.Number: m.howToWrite(t, record)}
	for _, fellow := range t.fellows {
		s := fellow.state.Load()
		record := s.table(name)
		record.Status = Loading
		s.saveTable(store, name, record)
		copies[fellow.Number] = fellow.howToWrite(fellow.tables[name], record)
	}
	attributes[CopiesAttribute] = encode(copies)
	return attributes, nil
}

// howToRead serves the table's fellows too.
func (m *Migration) howToRead(ctx context.Context, t *table, where []string) (map[string]string, error) {
	attributes := map[string]string{SourceAttribute: quoted(t.Source.Name), OnlyAttribute: strconv.FormatBool(t.Only), ChunkRowsAttribute: "0"}
	whole, exported, wanted := t.ChunkRows == 0 || t.Query != "" || len(where) > 0, false, map[string]bool{}
	for _, reader := range append([]*Migration{m}, t.fellows...) {
		own := reader.tables[t.Name]
		whole, exported = whole || own.Split || !slices.Equal(own.Key, t.Key), exported || reader.Exports()
		for _, pair := range own.Pairs {
			wanted[pair.From.Name] = wanted[pair.From.Name] || !pair.To.Generated
		}
	}
	var columns, selected []string
	for _, pair := range t.Pairs {
		if wanted[pair.From.Name] {
			columns, selected = append(columns, pair.From.Name), append(selected, m.Source.Quote(pair.From.Name))
		}
	}
	if !whole && exported {
		// A table with no rows has no pages, and it needs a file all the same.
		found, err := m.sourceHasRows(ctx, t)
		if err != nil {
			return nil, err
		}
		whole = !found
	}
	if whole {
		attributes[QueryAttribute] = t.Select(m.Source, selected, where...)
		if t.ChunkRows == 0 && !t.Split && len(where) == 0 {
			attributes[SmallAttribute] = "true"
		}
	} else {
		attributes[ColumnsAttribute], attributes[KeyAttribute] = encode(columns), encode(t.Key)
		attributes[WhereAttribute], attributes[ChunkRowsAttribute] = t.Filter, strconv.FormatInt(t.ChunkRows, 10)
	}
	return attributes, nil
}

func (m *Migration) howToWrite(t *table, record tableRecord) map[string]string {
	attributes := map[string]string{
		GenerationAttribute: strconv.Itoa(record.Generation), TargetAttribute: quoted(record.Target),
		StatementAttribute: string(dialect.Insert), RulesAttribute: t.rules(),
	}
	names := map[string]string{}
	for _, pair := range t.Pairs {
		// A shared read may have the column for another target.
		if !pair.To.Generated || m.Number > 0 {
			names[pair.From.Name] = pair.To.Name
		}
	}
	for _, field := range plan.HistoryFields {
		if m.Settings.History {
			names[history.FieldFor(field.Name)] = field.Name
		}
	}
	attributes[ColumnNamesAttribute] = encode(names)
	keys := []string{}
	for _, column := range t.Identity {
		keys = append(keys, names[column])
	}
	// They also name the rows that are set aside, for which the target has no key yet.
	if !slices.Contains(keys, "") {
		attributes[UpdateKeysAttribute] = encode(keys)
	}
	if record.Upsert {
		attributes[StatementAttribute] = string(dialect.Upsert)
	}
	return attributes
}

// quoted spells a name as processors read it.
func quoted(name schema.TableName) string {
	if name.Schema == "" {
		return dialect.QuoteWith(`"`, name.Name)
	}
	return dialect.QuoteWith(`"`, name.Schema) + "." + dialect.QuoteWith(`"`, name.Name)
}

func (t *table) rules() string {
	texts := []string{}
	for _, rule := range t.Rules {
		texts = append(texts, rule.String())
	}
	return encode(texts)
}

// Rules returns the rules of this start for a flowfile's table, which may be others
// than when its rows were read.
func (m *Migration) Rules(file Attributed) (rules string, found bool) {
	if t, _ := m.tableOf(file); t != nil {
		return t.rules(), true
	}
	return "", false
}

// Delivery is what one transaction did with a chunk.
type Delivery struct {
	Written, SetAside, Bytes int64
	// Retried counts the rows that had been set aside before.
	Retried int64
	// Mended counts the values that each rule changed.
	Mended map[string]int64
}

// Delivered counts it, with the commit.
func (m *Migration) Delivered(store Store, file Attributed, delivery Delivery) {
	s := m.state.Load()
	if s == nil {
		// A worker's chunk is recalled before the start, which then reads these counters.
		name, _ := file.Attribute(TableAttribute)
		(&state{prefix: prefixOf(m.Number), counters: map[string]int64{}}).countDelivery(store, name, delivery)
		return
	}
	t, _ := m.tableOf(file)
	if t == nil {
		return
	}
	if m.follower != nil && delivery.Written > 0 {
		m.follower.noteLoaded(t, file)
	}
	s.countDelivery(store, t.Name, delivery)
	text, _ := file.Attribute("executesql.query.duration")
	read, _ := strconv.ParseInt(text, 10, 64)
	m.countTime(store, t, time.Duration(read)*time.Millisecond)
}

func (s *state) countDelivery(store Store, table string, delivery Delivery) {
	s.count(store, writtenKey+table, delivery.Written)
	s.count(store, setAsideKey+table, delivery.SetAside-delivery.Retried)
	store.OnCommit(func() { s.locked(func() { s.retrying = max(s.retrying-delivery.Retried, 0) }) })
	s.count(store, bytesKey+table, delivery.Bytes)
	for rule, count := range delivery.Mended {
		s.count(store, ruleKey+rule+"/"+table, count)
	}
}

// ReadApart notes, with the commit, that a worker is to read a chunk outside the snapshot. Its table is then compared at the end.
func (m *Migration) ReadApart(store Store, file Attributed) {
	t, record := m.tableOf(file)
	s := m.state.Load()
	if t == nil || record.Apart {
		return
	}
	record.Status, record.Recheck, record.Apart, record.SourceRows = max(record.Status, Loading), true, true, nil
	s.saveTable(store, t.Name, record)
}

// countTime adds the time since the table's was last counted or, if it was not yet, what is given.
func (m *Migration) countTime(store Store, t *table, first time.Duration) {
	m.mutex.Lock()
	now, elapsed := time.Now(), first
	if last, found := m.activeAt[t.Name]; found {
		elapsed = now.Sub(last)
	}
	m.activeAt[t.Name] = now
	m.mutex.Unlock()
	m.state.Load().count(store, millisKey+t.Name, elapsed.Milliseconds())
}

// CheckWithoutLedger refuses to resume a load, since nothing tells which of its chunks have arrived.
func (m *Migration) CheckWithoutLedger() error {
	refusal := &plan.Refusal{}
	for _, name := range slices.Sorted(maps.Keys(m.tables)) {
		if t := m.tables[name]; t.was.Status == Loading && t.next.Generation == t.was.Generation && !t.next.Upsert {
			refusal.Reasons = append(refusal.Reasons, fmt.Sprintf("table %s: its load is unfinished and the target has lost the ledger, "+
				"so there is no telling which rows have arrived; load it again with --on-restart truncate", name))
		}
	}
	if len(refusal.Reasons) > 0 {
		return refusal
	}
	return nil
}

// CheckRejects fails if an unfinished run has set aside more rows than it may.
func (m *Migration) CheckRejects() (err error) {
	s, most := m.state.Load(), m.Settings.MaxRejects
	s.locked(func() {
		if most >= 0 && s.setAside-s.retrying > most && s.run.Finished.IsZero() {
			err = fmt.Errorf("rows set aside: %s, which is past --max-rejects %d; `levada queue list` gives the reasons. "+
				"Raise the limit, or add a --rule and either `levada queue retry` them or --reload their table", humanize.Comma(s.setAside), most)
		}
	})
	return err
}
