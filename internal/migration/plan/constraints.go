package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// wantConstraints maps a table's indexes, foreign keys and checks, and drops
// those that need what the target does not get.
func (p *planner) wantConstraints(m *member) {
	t, wanted, listed, next := m.table, m.table.Wanted, constraintsOf(m.Definition), 0
	// keep takes the next constraint, with the reason to drop it if there is one.
	keep := func(why string, mayRename bool) (name string, kept bool) {
		c, named := listed[next], m.constraints[next]
		next++
		subject := c.noun + " " + cmp.Or(c.name, named.name)
		if why != "" {
			t.note(schema.NotCarried, subject, why)
		} else if named.name != named.wish && c.name != "" && mayRename {
			t.Notes = append(t.Notes, renamed(subject, named, ""))
		}
		return named.name, why == ""
	}
	var kept bool
	for _, index := range m.Indexes {
		gone := m.leftOutOf(index.Where)
		index.Parts = slices.Clone(index.Parts)
		for i, part := range index.Parts {
			gone = cmp.Or(gone, m.leftOutOf(part.Expression), m.firstLeftOut(part.Column))
			index.Parts[i].Column = m.columns[part.Column]
		}
		// Few engines keep the name of a primary key.
		if index.Name, kept = keep(needsLeftOut(gone), !index.Primary || p.sameEngine); kept {
			wanted.Indexes = append(wanted.Indexes, index)
		}
	}
	for _, key := range m.ForeignKeys {
		parent := p.member(key.Parent)
		if key.Name, kept = keep(p.whyNoKey(m, key, parent), true); kept {
			if parent.table.Filter != "" || parent.union != "" {
				t.note(schema.Caution, "foreign key "+key.Name, "will not hold if rows refer to those of "+parent.label+" that are left out")
			}
			key.Columns, key.Parent, key.ParentColumns = m.onTarget(key.Columns), parent.targetName(), parent.onTarget(key.ParentColumns)
			wanted.ForeignKeys = append(wanted.ForeignKeys, key)
		}
	}
	for _, check := range m.Checks {
		if check.Name, kept = keep(needsLeftOut(m.leftOutOf(check.Condition)), true); kept {
			wanted.Checks = append(wanted.Checks, check)
		}
	}
}

func (p *planner) whyNoKey(m *member, key schema.ForeignKey, parent *member) string {
	refers := "it refers to " + spellTable(key.Parent, p.Source.Server.DefaultSchema)
	switch {
	case parent == nil || parent.table == nil:
		return refers + ", which is not a table of this migration"
	case parent.query != "":
		return refers + ", which is filled by a query and has no key"
	case len(key.ParentColumns) != len(key.Columns) || slices.Contains(parent.onTarget(key.ParentColumns), ""):
		return refers + " (" + strings.Join(key.ParentColumns, ", ") + "), which the target does not get"
	}
	return needsLeftOut(m.firstLeftOut(key.Columns...))
}

func needsLeftOut(column string) string {
	if column == "" {
		return ""
	}
	return "it needs column " + column + ", which is left out"
}

// onTarget has an empty name for each column that the target does not get.
func (m *member) onTarget(columns []string) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = m.columns[column]
	}
	return names
}

func (m *member) firstLeftOut(columns ...string) string {
	if at := slices.IndexFunc(columns, func(column string) bool { return m.leftOut[column].value }); at >= 0 {
		return columns[at]
	}
	return ""
}

// leftOutOf returns a column that an expression needs and the target does not get, or "".
func (m *member) leftOutOf(e *schema.Expression) string {
	if e == nil {
		return ""
	}
	return m.firstLeftOut(e.Columns...)
}
