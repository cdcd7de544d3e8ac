package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// ledger is the table in which loads are recorded. It belongs to the runs on its own database.
const ledger = delivery.DefaultLedger

func isLedger(m *member) bool { return m.query == "" && strings.EqualFold(m.Name.Name, ledger) }

// atHome reports that a table is in the URL's own database.
func (p *planner) atHome(m *member) bool { return p.sourceHasSchemas || p.inDefaultSchema(m) }

// sameDatabase reports that a name on the target and in the source is one table.
func (p *planner) sameDatabase() bool {
	source, target := p.Source.Server, p.Target.Server
	return p.sameEngine && source.ID != "" && source.ID == target.ID && (source.Database == target.Database || !p.sourceHasSchemas)
}

func (p *planner) resolveSchemas() {
	known := map[string]bool{p.Source.Server.DefaultSchema: true}
	for _, m := range p.members {
		known[m.Name.Schema] = true
	}
	names := slices.Sorted(maps.Keys(known))
	p.schemas = map[string]string{}
	named := map[string]bool{}
	for _, s := range p.Settings.renameSchemas {
		old, _ := s.subject.asWord()
		picked, exact := old.pick(names)
		switch {
		case len(picked) == 0:
			p.refuse("--rename-schema %s: the source has no such schema%s", s.subject, hint(old.text, names))
		case exact && len(picked) > 1:
			p.refuse("--rename-schema %s: it could be %s or %s; write one of those", s.subject, picked[0], picked[1])
		}
		for _, name := range picked {
			if exact || !named[name] {
				p.schemas[name], named[name] = s.name[0].text, exact
			}
		}
	}
}

// choose marks the members that --tables and --exclude select.
func (p *planner) choose() {
	faults := len(p.reasons)
	chosen := those(p.members, func(m *member) bool {
		return m.query != "" || len(p.Settings.tables) == 0 && p.atHome(m) && p.takenUnnamed(m)
	})
	for _, s := range p.Settings.tables {
		chosen = append(chosen, p.findSelection(s.subject)...)
	}
	for _, m := range withHeirs(chosen) {
		m.selected = true
	}
	var excluded []*member
	for _, s := range p.Settings.exclude {
		found, err := p.requireTables(s.subject)
		if err != nil {
			p.refuse("--exclude %s: %v", s.subject, err)
		}
		excluded = append(excluded, found.members...)
	}
	for _, m := range excluded {
		m.exclude()
	}
	switch {
	case len(p.reasons) > faults || slices.ContainsFunc(p.members, isSelected):
	case len(chosen) > 0:
		p.refuse("--exclude leaves no table to copy")
	default:
		p.refuse("the source has no table that this user may see; check the database and the user in its URL, or name views in --tables")
	}
}

// takenUnnamed reports that a pattern, or the lack of --tables, may select a member.
func (p *planner) takenUnnamed(m *member) bool {
	// Within one database, the same command must not take its own copies the next time.
	isCopy := p.sameDatabase() && p.schemas[m.Name.Schema] == "" && slices.Contains(slices.Collect(maps.Values(p.schemas)), m.Name.Schema)
	return (m.Form != schema.View || m.query != "") && !isLedger(m) && !isCopy
}

func (p *planner) findSelection(r reference) []*member {
	found, err := p.findTables(r, func(m *member) bool { return p.takenUnnamed(m) && (len(r) > 1 || p.atHome(m)) })
	switch {
	case err != nil:
	case found.exact && isLedger(found.members[0]):
		p.refuse("--tables %s: that is Levada's own record of loads, which is never copied", r)
		return nil
	case len(found.members) > 0:
		return found.members
	default:
		if views, _ := p.findTables(r, func(m *member) bool { return m.Form == schema.View }); len(views.members) > 0 {
			p.refuse("--tables %s: it matches only views, which are copied only by name; write %s", r, views.members[0].label)
			return nil
		}
		err = p.noTable(r)
	}
	p.refuse("--tables %s: %v", r, err)
	return nil
}

// exclude leaves out a table with its partitions. An heir is a table in its own right.
func (m *member) exclude() {
	m.selected, m.excluded = false, true
	for _, heir := range m.heirs {
		if heir.Partition {
			heir.exclude()
		}
	}
}

// withHeirs returns the members with all their partitions and heirs, each once.
func withHeirs(members []*member) (all []*member) {
	seen := map[*member]bool{}
	var visit func(members []*member)
	visit = func(members []*member) {
		for _, m := range members {
			if !seen[m] {
				seen[m], all = true, append(all, m)
				visit(m.heirs)
			}
		}
	}
	visit(members)
	return all
}

func (p *planner) refuseSelfCopies() {
	if !p.sameDatabase() {
		return
	}
	read := map[schema.TableName]*member{}
	for _, m := range withHeirs(those(p.members, isSelected)) {
		read[p.keyOf(m.Name)] = m
	}
	for _, m := range those(p.members, isSelected) {
		if other := read[p.keyOf(m.targetName())]; other != nil {
			onto := "itself"
			if other != m {
				onto = other.label + ", which is copied too"
			}
			p.refuse("table %s would be copied onto %s: the source and the target are one database; "+
				"name another target, or use --rename-schema or --rename-table", m.label, onto)
			return
		}
	}
}

// mergePartitions makes one table of each partitioned table that the target will
// not have in the same parts. Its rows are then read and written through the parents.
func (p *planner) mergePartitions() {
	existingParts := map[schema.TableName][]schema.TableName{}
	for _, table := range p.Target.Tables {
		for _, parent := range table.Parents {
			existingParts[parent] = append(existingParts[parent], p.keyOf(table.Name))
		}
	}
	for _, m := range p.members {
		if !m.selected || m.Form != schema.Parent {
			continue
		}
		existing := p.existing[p.keyOf(m.targetName())]
		if !p.sameEngine || p.Settings.History || m.query != "" ||
			existing != nil && p.Settings.OnExisting != "replace" && !p.partedAlike(m, existing, existingParts[existing.Name]) {
			p.merge(m)
		}
	}
}

// partedAlike is also true of a table that an earlier run has begun to make.
func (p *planner) partedAlike(m *member, existing *schema.Definition, parts []schema.TableName) bool {
	wanted := map[schema.TableName]bool{}
	for _, heir := range m.heirs {
		wanted[p.keyOf(heir.targetName())] = true
	}
	return existing.Form == schema.Parent && (len(parts) == 0 || slices.ContainsFunc(parts, func(part schema.TableName) bool { return wanted[part] }))
}

func (p *planner) merge(m *member) {
	whole := *m.Definition
	whole.Form = schema.Base
	parts := withHeirs(m.heirs)
	m.leaves = those(parts, func(part *member) bool { return part.selected && part.Form != schema.Parent })
	if m.query == "" && slices.ContainsFunc(parts, func(part *member) bool { return !part.selected }) {
		m.union, whole.Rows, whole.Bytes = p.unionOf(m, m.leaves), 0, 0
		for _, leaf := range m.leaves {
			whole.Rows, whole.Bytes = whole.Rows+leaf.Rows, whole.Bytes+leaf.Bytes
		}
	}
	for _, part := range parts {
		if part.selected && part.namedBy != "" {
			p.refuse("%s: %s is copied as a part of %s; name that table", part.namedBy, part.label, m.label)
		}
		part.selected = false
	}
	m.Definition, m.merged, m.heirs = &whole, true, nil
}

func (p *planner) unionOf(m *member, parts []*member) string {
	columns := columnNames(m.Definition)
	for i, name := range columns {
		columns[i] = p.source.Quote(name)
	}
	if len(parts) == 0 {
		return p.source.Select(dialect.Select{Columns: columns, Table: m.Name, Where: []string{never}})
	}
	queries := make([]string, len(parts))
	for i, part := range parts {
		queries[i] = p.source.Select(dialect.Select{Columns: columns, Table: part.Name})
	}
	return strings.Join(queries, " UNION ALL ")
}
