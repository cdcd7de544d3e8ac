package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// want makes the plan's tables, as the source has them but under the mapping.
func (p *planner) want() {
	selected := those(p.members, isSelected)
	for _, m := range selected {
		p.wantTable(m)
	}
	for _, m := range selected {
		if m.table != nil {
			p.wantConstraints(m)
			p.noteTable(m)
		}
	}
}

func (p *planner) wantTable(m *member) {
	if len(m.Columns) == 0 && (!p.sameEngine || m.Rows > 0) {
		p.refuse("table %s has no columns to copy; leave it out with --exclude %s", m.label, m.label)
		return
	}
	wanted := *m.Definition
	wanted.Name, wanted.Was = m.targetName(), m.Name
	wanted.Columns, wanted.Indexes, wanted.ForeignKeys, wanted.Checks, wanted.Parents = nil, nil, nil, nil, nil
	wanted.Lacks = those(m.Lacks, func(lack schema.Lack) bool { return !m.leftOut[lack.Column].value })
	t := &Table{
		Name: m.label, Source: m.Definition, Query: cmp.Or(m.query, m.union), Filter: conjunction(m.filters),
		Hollow: m.Form == schema.Parent || len(m.Columns) == 0, Reload: m.reload,
		Wanted: &wanted, Prefixed: m.target.name == m.target.fallback, Existing: p.existing[p.keyOf(wanted.Name)],
	}
	t.Only = !t.Hollow && t.Query == "" && len(m.heirs) > 0
	m.table, p.Tables = t, append(p.Tables, t)

	p.nameColumns(m)
	slices.SortStableFunc(m.rules, func(a, b ranked[rules.Rule]) int { return cmp.Compare(a.rank, b.rank) })
	for i := range m.Columns {
		if _, kept := m.columns[m.Columns[i].Name]; kept {
			wanted.Columns = append(wanted.Columns, p.wantColumn(m, &m.Columns[i]))
		}
	}
	if len(m.Columns) > 0 && !slices.ContainsFunc(wanted.Columns, func(c schema.ColumnDefinition) bool { return !c.Generated }) {
		p.refuse("--exclude-columns leaves table %s no column to load; leave the table out with --exclude", m.label)
	}
	t.wantedRules = m.rulesOnTarget()
	t.Rules = t.wantedRules
	p.wantParents(m)
}

func conjunction(conditions []string) string {
	if len(conditions) > 1 {
		return "(" + strings.Join(conditions, ") AND (") + ")"
	}
	return strings.Join(conditions, "")
}

func (p *planner) wantColumn(m *member, from *schema.ColumnDefinition) schema.ColumnDefinition {
	column, t := *from, m.table
	column.Name, column.Was, column.Override = m.columns[from.Name], from.Name, m.overrides[from.Name].value
	if column.Stamped && (!p.sameEngine || column.Override != "") {
		column.Generated, column.Stamped, column.HasDefault = false, false, false
		t.note(schema.Changed, "column "+from.Name, "holds the source's values, and the target does not renew them when a row changes")
	}
	if gone := m.leftOutOf(column.Computed); gone != "" {
		column.Generated, column.HasDefault, column.Computed, column.Virtual = false, false, nil, false
		t.note(schema.Changed, "column "+from.Name, "holds its values and is not generated, since "+gone+" is left out")
	}
	if gone := m.leftOutOf(column.Default); gone != "" {
		column.HasDefault, column.Default = false, nil
		t.note(schema.NotCarried, "default of column "+from.Name, needsLeftOut(gone))
	}
	for _, rule := range m.rulesFor(from.Name) {
		if rule.rank&ofNamedColumn == 0 {
			// A pattern for columns says no more about this one than a rule for all.
			rule.value.Column = ""
		}
		if rule.value.Name == "zero-date" && !p.sameEngine && column.Override == "" {
			t.mendDefault(&column, rule.value)
		}
		switch {
		case rule.value.Name == "tinyint1" && isTinyint1(from) && !p.sameEngine && column.Override == "":
			column.Family, column.Type = schema.Boolean, schema.Type{Kind: record.Bool, SQL: "boolean"}
		case column.NotNull && rule.value.MayNull(from.Column, p.Target.Server) && !p.neverNull(m, from):
			column.NotNull = false
			t.note(schema.Changed, "column "+from.Name, "allows NULL, for the rule "+rule.value.Name+"="+rule.value.Action)
		}
	}
	return column
}

// mendDefault does to a constant default what a rule does to values, since the target would refuse it too.
func (t *Table) mendDefault(column *schema.ColumnDefinition, rule rules.Rule) {
	if column.Default == nil || column.Default.Tree == nil || column.Default.Tree.Op != sqlexpr.String {
		return
	}
	strict, fill := schema.Column{Name: column.Name, Type: column.Type}, value.Text(column.Default.Tree.Text)
	strict.Type.Special, rule.Column = nil, ""
	strict.Type.Min = min(strict.Type.Min, 0) // MySQL's TIMESTAMP starts just after the epoch
	if len(rules.NewMender([]rules.Rule{rule}, strict).Mend(&fill)) == 0 {
		return
	}
	if fill.Kind == record.Null {
		column.HasDefault, column.Default = false, nil
	} else {
		mended := *column.Default.Tree
		mended.Text = string(value.AppendText(nil, fill))
		column.Default, column.Type.Min = &schema.Expression{SQL: column.Default.SQL, Tree: &mended}, strict.Type.Min
	}
	t.note(schema.Changed, "default of column "+column.Was, "follows the rule "+rule.String())
}

func isTinyint1(column *schema.ColumnDefinition) bool {
	return column.Family == schema.Integer && column.Counter == nil && strings.HasPrefix(strings.ToLower(column.Type.SQL), "tinyint(1)")
}

// neverNull reports that a column stays NOT NULL whatever the rules.
func (p *planner) neverNull(m *member, column *schema.ColumnDefinition) bool {
	key := m.PrimaryKey()
	ownType := p.sameEngine && m.overrides[column.Name].value == "" // which holds every value, so that no rule applies
	return ownType || column.Counter != nil || key != nil && slices.Contains(partColumns(*key), column.Name)
}

// rulesFor returns the rule of each name that wins for a column.
func (m *member) rulesFor(column string) (winners []ranked[rules.Rule]) {
	for _, rule := range slices.Backward(m.rules) {
		beaten := slices.ContainsFunc(winners, func(winner ranked[rules.Rule]) bool { return winner.value.Name == rule.value.Name })
		if !beaten && (rule.value.Column == "" || rule.value.Column == column) {
			winners = append(winners, rule)
		}
	}
	return winners
}

func (m *member) rulesOnTarget() (all []rules.Rule) {
	for _, ranked := range m.rules {
		rule := ranked.value
		if rule.Column != "" {
			if rule.Column = m.columns[rule.Column]; rule.Column == "" {
				continue
			}
		}
		all = slices.DeleteFunc(all, func(other rules.Rule) bool { return other.Column == rule.Column && other.Name == rule.Name })
		all = append(all, rule)
	}
	return all
}

// wantParents keeps a table the partition or the heir of those that the target gets too.
func (p *planner) wantParents(m *member) {
	t, subject := m.table, "inheritance from "
	if m.Partition {
		subject = "being a partition of "
	}
	for _, parent := range m.parents {
		switch {
		case parent.table == nil:
			t.note(schema.NotCarried, subject+parent.label, "that table is not selected")
		case !p.sameEngine || p.Settings.History || m.query != "" || parent.query != "":
			t.note(schema.NotCarried, subject+parent.label, "each is a table with its own rows alone")
		default:
			p.checkInherited(m, parent)
			t.Wanted.Parents = append(t.Wanted.Parents, parent.targetName())
			parent.table.Parts = append(parent.table.Parts, t)
		}
	}
	t.Wanted.Partition = m.Partition && len(t.Wanted.Parents) > 0
}

func (p *planner) checkInherited(m, parent *member) {
	for _, name := range columnNames(parent.Definition) {
		kept := parent.columns[name] != "" || m.Partition
		if kept && (m.columns[name] != parent.columns[name] || m.overrides[name].value != parent.overrides[name].value) {
			p.refuse("column %s of %s comes from %s, and must be mapped alike; name %s.%s in the setting",
				name, m.label, parent.label, parent.label, spelling.Name(name))
		}
	}
}
