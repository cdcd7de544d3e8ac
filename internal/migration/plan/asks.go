package plan

import (
	"cmp"
	"slices"

	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// asks are the settings that bear on one table. Those of a parent hold for its
// partitions and heirs too, as they would in a query of the parent.
type asks struct {
	rename  ranked[reference]
	filters []string
	// These are keyed by the source's column.
	leftOut            map[string]ranked[bool]
	renames, overrides map[string]ranked[string]
	rules              []ranked[rules.Rule]
	watermark          ranked[string]
	reload             bool
	// namedBy is a setting that names this very table.
	namedBy string
}

// ranked is a value with how closely its setting names the thing. Of two, the
// higher rank wins, and then the later.
type ranked[T any] struct {
	value T
	rank  rank
}

type rank uint8

// The parts of a rank. A setting for everything has none.
const (
	ofTables rank = 1 << iota
	ofNamedTable
	ofColumns
	ofNamedColumn
)

func (m match) rank() rank {
	if m.exact {
		return ofNamedTable
	}
	return ofTables
}

func (c columnMatch) rank() rank {
	r := match{exact: c.tableExact}.rank() | ofColumns
	if c.exact {
		r |= ofNamedColumn
	}
	return r
}

func (r *ranked[T]) offer(value T, rank rank) {
	if rank >= r.rank {
		r.value, r.rank = value, rank
	}
}

func offerFor[T any](columns *map[string]ranked[T], c columnMatch, value T) {
	if *columns == nil {
		*columns = map[string]ranked[T]{}
	}
	best := (*columns)[c.column]
	best.offer(value, c.rank())
	(*columns)[c.column] = best
}

func (p *planner) resolveAsks() {
	for _, s := range p.Settings.renameTables {
		found := p.tablesFor("--rename-table", s.subject)
		for _, m := range found.members {
			m.rename.offer(s.name, found.rank())
		}
	}
	for _, s := range p.Settings.filters {
		for _, m := range withHeirs(p.tablesFor("--where", s.subject).members) {
			if !slices.Contains(m.filters, s.text) {
				m.filters = append(m.filters, s.text)
			}
		}
	}
	for _, s := range p.Settings.excludeColumns {
		for _, c := range p.columnsFor("--exclude-columns", s.subject) {
			offerFor(&c.leftOut, c, true)
		}
	}
	for _, s := range p.Settings.renameColumns {
		for _, c := range p.columnsFor("--rename-column", s.subject) {
			offerFor(&c.renames, c, s.name[0].text)
		}
	}
	for _, s := range p.Settings.types {
		for _, c := range p.columnsFor("--type", s.subject) {
			offerFor(&c.overrides, c, s.text)
		}
	}
	for _, s := range p.Settings.rules {
		p.resolveRule(s)
	}
	for _, s := range p.Settings.watermarks {
		p.resolveWatermark(s)
	}
	for _, s := range p.Settings.reload {
		found, err := p.requireTables(s.subject)
		if err != nil {
			p.refuse("--reload %s: %v", s.subject, err)
		} else if !slices.ContainsFunc(found.members, isSelected) {
			p.refuse("--reload %s: %s is not selected; change --tables or --exclude", s.subject, found.members[0].label)
		}
		p.noticeNamed("--reload "+s.subject.String(), found)
		for _, m := range withHeirs(found.members) {
			m.reload = true
		}
	}
}

func (p *planner) tablesFor(flag string, subject reference) match {
	found, err := p.requireTables(subject)
	if err != nil {
		p.refuse("%s %s: %v", flag, subject, err)
	}
	p.noticeNamed(flag+" "+subject.String(), found)
	return found
}

func (p *planner) columnsFor(flag string, subject reference) []columnMatch {
	found, err := p.findColumns(subject)
	if err != nil {
		p.refuse("%s %s: %v", flag, subject, err)
	}
	return p.inherited(flag+" "+subject.String(), found)
}

// inherited adds the same columns of the partitions and heirs.
func (p *planner) inherited(setting string, found []columnMatch) (all []columnMatch) {
	var tables match
	for _, c := range found {
		tables.members, tables.exact = append(tables.members, c.member), c.tableExact
		for _, c.member = range withHeirs([]*member{c.member}) {
			all = append(all, c)
		}
	}
	p.noticeNamed(setting, tables)
	return all
}

// noticeNamed lets a setting pass whose tables are not selected, so that one
// settings file serves every part of a database.
func (p *planner) noticeNamed(setting string, found match) {
	if len(found.members) == 0 {
		return
	}
	if found.exact {
		found.members[0].namedBy = setting
	}
	if !slices.ContainsFunc(withHeirs(found.members), isSelected) {
		p.Notes = append(p.Notes, schema.Note{Subject: setting, Kind: schema.Caution,
			Text: "has no effect, since " + found.members[0].label + " is not selected"})
	}
}

// resolveRule reads a scope as TABLE.COLUMN, or else as a table, or else as a column of any table.
func (p *planner) resolveRule(s setting) {
	setting := "--rule " + s.subject.String() + ":" + s.rule.String()
	if len(s.subject) == 0 {
		for _, m := range p.members {
			m.rules = append(m.rules, ranked[rules.Rule]{value: s.rule})
		}
		return
	}
	var columns []columnMatch
	var noColumn error
	if len(s.subject) > 1 {
		columns, noColumn = p.findColumns(s.subject)
	}
	if len(columns) == 0 {
		tables, err := p.findTables(s.subject, anyMember)
		p.noticeNamed(setting, tables)
		for _, m := range withHeirs(tables.members) {
			m.rules = append(m.rules, ranked[rules.Rule]{s.rule, tables.rank()})
		}
		if len(tables.members) > 0 {
			return
		}
		if len(s.subject) == 1 && err == nil {
			columns, err = columnsIn(match{members: p.members}, s.subject[0])
		}
		if len(columns) == 0 {
			p.refuse("%s: %v", setting, cmp.Or(err, noColumn, p.noTable(s.subject)))
		}
	}
	for _, c := range p.inherited(setting, columns) {
		s.rule.Column = c.column
		c.rules = append(c.rules, ranked[rules.Rule]{s.rule, c.rank()})
	}
}

func (p *planner) resolveWatermark(s setting) {
	setting, tables := "--watermark "+s.name.String(), match{members: p.members}
	if len(s.subject) > 0 {
		var err error
		setting = "--watermark " + s.subject.String() + "=" + s.name.String()
		if tables, err = p.requireTables(s.subject); err != nil {
			p.refuse("%s: %v", setting, err)
			return
		}
	}
	column, _ := s.name.asWord()
	column.quoted = true // a table has one watermark, so this is no pattern
	found, err := columnsIn(tables, column)
	if len(found) == 0 {
		p.refuse("%s: %v", setting, cmp.Or(err, p.noColumn(tables, column)))
	}
	for _, c := range p.inherited(setting, found) {
		if len(s.subject) == 0 {
			c.watermark.offer(c.column, 0)
		} else {
			c.watermark.offer(c.column, tables.rank())
		}
	}
}
