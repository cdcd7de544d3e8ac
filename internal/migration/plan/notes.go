package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// note is about the table that Design makes. Adopt drops it.
func (t *Table) note(kind schema.NoteKind, subject, text string) {
	t.Notes = append(t.Notes, schema.Note{Table: t.Name, Subject: subject, Text: text, Kind: kind})
}

// lastingNote holds for an existing table too.
func (t *Table) lastingNote(kind schema.NoteKind, subject, text, fix string) {
	t.lasting = append(t.lasting, schema.Note{Subject: subject, Text: text, Fix: fix, Kind: kind})
}

func (p *planner) noteTable(m *member) {
	t := m.table
	if m.target.name != m.target.wish {
		t.lasting = append(t.lasting, renamed("the table", m.target, spelling.Flag("rename-table", m.label+"=NEW")))
	}
	switch {
	case m.query != "":
		t.note(schema.Changed, "the query", "becomes a table with no keys, indexes, defaults or constraints")
	case m.Form == schema.View && !m.Partition:
		t.lastingNote(schema.Changed, "the view", "becomes a table with the rows that it shows now", "")
	case m.merged:
		t.lastingNote(schema.Changed, "its partitions", "become one table, without the indexes, constraints and triggers that are their own", "")
	case m.Form == schema.Base && !m.Transactional:
		t.lastingNote(schema.Caution, "the table", "is not transactional, so no snapshot covers it; keep writers away while it is copied", "")
	}
	for _, trigger := range m.Triggers {
		t.lastingNote(schema.NotCarried, "trigger "+trigger.Name, "triggers are not copied", "")
	}
	for _, lack := range t.Wanted.Lacks {
		if !lack.Native || !p.sameEngine {
			t.note(schema.NotCarried, lack.Subject, "the target's table is made without it")
		}
	}
}

// settledByRules reports that a note only suggests rules, and that its column has them all.
func (m *member) settledByRules(note schema.Note) bool {
	inForce, suggested := m.rulesFor(strings.TrimPrefix(note.Subject, "column ")), strings.Split(note.Fix, "--rule ")
	return note.Fix != "" && suggested[0] == "" && !slices.ContainsFunc(suggested[1:], func(rule string) bool {
		return !slices.ContainsFunc(inForce, func(r ranked[rules.Rule]) bool { return strings.HasPrefix(rule, r.value.Name+"=") })
	})
}

// noteFolding reports unique keys under which the target admits rows that the source refuses.
func (p *planner) noteFolding(t *Table) {
	if p.sameEngine || slices.ContainsFunc(t.Design.Notes, func(note schema.Note) bool { return strings.Contains(note.Subject, "case-insensitive uniqueness") }) {
		return
	}
	for _, index := range t.Wanted.Indexes {
		folding := those(partColumns(index), func(name string) bool { return name != "" && t.Wanted.Column(name).Folds })
		if index.Unique && len(folding) > 0 {
			t.note(schema.NotCarried, "case-insensitive uniqueness of "+strings.Join(folding, ", "),
				"the "+indexNoun(index)+" on the target tells apart texts that differ only in case or accents")
		}
	}
}

// noteUnsigned reports columns in which the target admits numbers that the source refuses.
func (p *planner) noteUnsigned(t *Table) {
	var names []string
	for _, column := range t.Wanted.Columns {
		if column.Unsigned && column.Family != schema.Boolean && column.Override == "" {
			names = append(names, column.Was)
		}
	}
	if len(names) > 0 && !p.sameEngine {
		t.note(schema.NotCarried, "UNSIGNED of "+strings.Join(names, ", "), "the target takes negative numbers too")
	}
}

// noteZones reports columns whose values have more of a time zone than the target keeps.
func (t *Table) noteZones() {
	for _, pair := range t.Pairs {
		from, to := pair.From.Type, pair.To.Type
		note := schema.Note{Table: t.Name, Subject: "column " + pair.From.Name, Kind: schema.AtRisk}
		switch {
		case from.Zones <= to.Zones || !slices.Contains(calendarKinds, to.Kind):
			continue
		case to.Zones == schema.Offsets:
			note.Text, note.Fix = "keeps the offset from UTC but no name of a zone, so values with one are set aside", "--rule time-zone=offset"
		default:
			note.Text, note.Fix = "keeps no offset from UTC, so values with one are set aside", "--rule time-zone=utc"
		}
		if !slices.ContainsFunc(t.Rules, func(rule rules.Rule) bool {
			return rule.Name == "time-zone" && (rule.Column == "" || rule.Column == pair.To.Name)
		}) {
			t.Notes = append(t.Notes, note)
		}
	}
}

// covers reports that the selection takes in a thing which is no table.
func (p *planner) covers(name schema.TableName) bool {
	return len(p.Settings.tables) == 0 || slices.ContainsFunc(p.Settings.tables, func(s setting) bool {
		return slices.ContainsFunc(s.subject, word.isPattern) && s.subject.matches(name, true)
	})
}

// noteLeftBehind lists the views and routines that the selection covers, and the
// tables of the target that the user may have meant to fill.
func (p *planner) noteLeftBehind() {
	for _, m := range p.members {
		if m.Form == schema.View && !m.Partition && !m.selected && !m.excluded && p.covers(m.Name) {
			p.Notes = append(p.Notes, schema.Note{Subject: "view " + m.label, Kind: schema.NotCarried,
				Text: "views are not copied, unless --tables names one to copy its rows as a table"})
		}
	}
	for _, other := range p.Source.Others {
		if p.covers(other.Name) {
			subject := other.Name.String()
			if other.Name.Schema == p.Source.Server.DefaultSchema {
				subject = other.Name.Name
			}
			p.Notes = append(p.Notes, schema.Note{Subject: other.Kind + " " + subject, Kind: schema.NotCarried, Text: "only tables are copied"})
		}
	}
	p.noteLookalikes()
}

func (p *planner) noteLookalikes() {
	lower := func(name schema.TableName) schema.TableName {
		return schema.TableName{Schema: name.Schema, Name: strings.ToLower(name.Name)}
	}
	filled := map[*schema.Definition]bool{}
	for _, t := range p.Tables {
		filled[t.Existing] = true
	}
	others := map[schema.TableName]string{}
	for _, table := range p.Target.Tables {
		if !filled[table] {
			others[lower(table.Name)] = table.Name.Name
		}
	}
	for _, t := range p.Tables {
		if other, found := others[lower(t.Wanted.Name)]; found && t.Existing == nil {
			t.lastingNote(schema.Caution, "the table", "is not the target's "+other+", whose name has another letter case",
				spelling.Flag("rename-table", t.Name+"="+spelling.Name(other)))
		}
	}
}

// AllNotes returns the notes of the plan and of these tables, by their kind.
func (p *Plan) AllNotes(tables []*Table) []schema.Note {
	var notes []schema.Note
	for _, t := range tables {
		notes = append(notes, t.Notes...)
	}
	notes = append(notes, p.Notes...)
	order := []schema.NoteKind{schema.Caution, schema.AtRisk, schema.Changed, schema.NotCarried}
	slices.SortStableFunc(notes, func(a, b schema.Note) int {
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	})
	return notes
}

// shapeOf gives Table.Shape. It leaves out what is empty.
func shapeOf(t *Table) map[string]string {
	columns := make([]shapedColumn, len(t.Wanted.Columns))
	for i, column := range t.Wanted.Columns {
		columns[i] = shapedColumn{column.Was, column.Name, t.typedAs(&column)}
	}
	shape := map[string]string{"target table": abridged(spellTable(t.Wanted.Name, "")), "filter": abridged(t.Filter), "query": abridged(t.Query)}
	shapeColumns(shape, columns)
	maps.DeleteFunc(shape, func(_, text string) bool { return text == "" })
	return shape
}

// shapedColumn has a column's names in the source and on the target, and what typedAs gives.
type shapedColumn struct{ was, name, typed string }

// typedAs is the type that a setting has given a wanted column, or empty.
func (t *Table) typedAs(column *schema.ColumnDefinition) string {
	if column.Override == "" && column.Family == t.Source.Column(column.Was).Family {
		return ""
	}
	return cmp.Or(column.Override, column.Type.SQL)
}

func shapeColumns(shape map[string]string, columns []shapedColumn) {
	var names, types []string
	for _, column := range columns {
		if column.name == column.was {
			names = append(names, spelling.Name(column.name))
		} else {
			names = append(names, spelling.Name(column.was)+"="+spelling.Name(column.name))
		}
		if column.typed != "" {
			types = append(types, spelling.Name(column.was)+"="+column.typed)
		}
	}
	slices.Sort(names)
	slices.Sort(types)
	shape["columns"], shape["types"] = abridged(strings.Join(names, ", ")), abridged(strings.Join(types, ", "))
}

// abridged is short, and differs for different texts.
func abridged(text string) string {
	const most = 100
	if len(text) <= most && text == strings.ToValidUTF8(text, "") {
		return text
	}
	return fmt.Sprintf("%s... (%s)", strings.ToValidUTF8(text[:min(len(text), most-20)], ""), delivery.Digest(text)[:digestDigits])
}
