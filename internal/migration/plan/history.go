package plan

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// HistoryFields end every row of a history, in this order. They are a published format.
var HistoryFields = []record.Field{
	{Name: "levada_operation", Kind: record.String},
	{Name: "levada_position", Kind: record.String},
	{Name: "levada_time", Kind: record.Instant},
	{Name: "levada_sequence", Kind: record.Int},
	{Name: "levada_unchanged", Kind: record.String},
}

func isHistoryColumn(name string) bool {
	return slices.ContainsFunc(HistoryFields, func(f record.Field) bool { return strings.EqualFold(f.Name, name) })
}

// AsHistory gives the settings for a target that keeps every change as a row. The error is a *Refusal.
func (s Settings) AsHistory() (Settings, error) {
	switch s.History = true; {
	case !s.Follow:
		return s, &Refusal{[]string{"a history is made of the source's changes; add --follow, or name the target without history:"}}
	case s.FromPosition != "":
		return s, &Refusal{[]string{"a history begins with a snapshot, and --from-position takes none; add the history at a later start, without --from-position"}}
	}
	return s, nil
}

// wantHistories leaves of each table what any row of its past can meet.
func (p *planner) wantHistories() {
	if !p.Settings.History {
		return
	}
	for _, m := range those(p.members, isSelected) {
		t := m.table
		if t == nil {
			continue
		}
		t.history, t.Wanted.Lacks = true, nil
		t.Notes = those(t.Notes, func(note schema.Note) bool { return note.Subject == "the table" })
		for i := range t.Wanted.Columns {
			p.wantPlain(t, &t.Wanted.Columns[i])
		}
		if _, isBucket := p.designer.(files); !isBucket { // whose manifest names the keys
			w := t.Wanted
			w.Indexes, w.ForeignKeys, w.Checks, w.Triggers, w.Native, w.Partitioned = nil, nil, nil, nil, nil, false
		}
		for _, key := range m.ForeignKeys {
			if p.sourceTraits.LogLacksCascades && (acts(key.OnDelete) || acts(key.OnUpdate)) {
				t.lastingNote(schema.Caution, "foreign key "+key.Name, "cascades, which the source's log does not tell, so the history lacks the rows that it deletes or changes", "")
			}
		}
	}
}

func (p *planner) wantPlain(t *Table, c *schema.ColumnDefinition) {
	if isHistoryColumn(c.Name) {
		p.refuse("table %s: a history has a column %s of its own; give the source's another name with --rename-column %[1]s.%[3]s=NEW", t.Name, c.Name, c.Was)
	}
	if p.logLacks(t.Source.Column(c.Was)) {
		t.lastingNote(schema.Caution, "column "+c.Was, "is generated, and the source's log lacks it; a change has NULL for it, and names it in levada_unchanged", "")
	}
	c.NotNull, c.HasDefault, c.Generated, c.Stamped, c.Virtual = false, false, false, false, false
	c.Default, c.Computed, c.Counter = nil, nil, nil
	if native, ok := c.Native.(schema.Plainer); ok {
		c.Native = native.Plain()
	}
}

// toDesign is Wanted, with the columns that a history adds.
func (t *Table) toDesign() *schema.Definition {
	if !t.history {
		return t.Wanted
	}
	whole := *t.Wanted
	whole.Columns = slices.Clone(whole.Columns)
	for _, field := range HistoryFields {
		whole.Columns = append(whole.Columns, columnOf(field, nil))
	}
	return &whole
}

// isOfHistoryColumn is true of a note on a column that the history adds, which no setting can name.
func (t *Table) isOfHistoryColumn(note schema.Note) bool {
	name := strings.TrimPrefix(note.Subject, "column ")
	return t.history && isHistoryColumn(name) && t.Source.Column(name) == nil
}

// historyKey is the best key of the source whose columns the history has.
func (t *Table) historyKey() rowKey {
	for _, key := range t.rowKeys {
		if !slices.ContainsFunc(key.columns, func(name string) bool { return t.wantedFor(name) == nil }) {
			return key
		}
	}
	return rowKey{}
}

// unfitForHistory has a phrase for each thing that keeps the Existing table from being one.
func (t *Table) unfitForHistory() (found []string) {
	const wayOut = ", or use --on-existing replace"
	for _, field := range HistoryFields {
		if t.Existing.Column(field.Name) == nil {
			return []string{"has no column " + field.Name + ", which a history needs; add it" + wayOut}
		}
	}
	for _, pair := range t.Pairs {
		if pair.To.NotNull || pair.To.Generated {
			found = append(found, "has column "+pair.To.Name+" NOT NULL or generated, and a history may have NULL for it; change that"+wayOut)
		}
	}
	if len(t.Existing.ForeignKeys) > 0 || slices.ContainsFunc(t.Existing.Indexes, func(index schema.Index) bool {
		return index.Unique && !slices.ContainsFunc(partColumns(index), func(name string) bool { return t.Wanted.Column(name) == nil })
	}) {
		found = append(found, "has a unique or foreign key, which the rows of a history would break; drop that"+wayOut)
	}
	return found
}
