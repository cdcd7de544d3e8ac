package plan

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// A table claims its names even if it is not selected, so a run that adds tables
// gives the others the names that they had. Only a schema of which nothing is selected
// claims none, so that one tenant's schema of many keeps its names.

func (m *member) targetName() schema.TableName {
	return schema.TableName{Schema: m.target.schema, Name: m.target.name}
}

// targetSchema is where the tables of a schema go, unless one is renamed by itself.
func (p *planner) targetSchema(name string) string {
	source, target := p.Source.Server, p.Target.Server
	switch {
	case p.schemas[name] != "":
		return p.schemas[name]
	case !p.naming.Schemas || !p.sourceHasSchemas:
		return target.DefaultSchema
	case name == source.DefaultSchema && (!p.sameEngine || name == target.DefaultSchema):
		return target.DefaultSchema
	}
	styled := p.names.style(name)
	if !p.names.fits(dialect.SchemaName, styled) {
		return p.names.hashed(dialect.SchemaName, styled, "schema "+name, 0)
	}
	return styled
}

func (p *planner) nameTables() {
	p.settleTables()
	selected := those(p.members, isSelected)
	amongAll := make(map[*member]schema.TableName, len(selected))
	p.idle = map[string]bool{}
	for _, m := range p.members {
		p.idle[m.Name.Schema] = true
	}
	for _, m := range selected {
		amongAll[m] = m.targetName()
		delete(p.idle, m.Name.Schema)
	}
	if len(p.idle) > 0 {
		p.settleTables()
		// A wider run may have made these tables, and their plain names may then be other tables'.
		wider := those(selected, func(m *member) bool { return amongAll[m] != m.targetName() && p.existing[p.keyOf(amongAll[m])] != nil })
		for _, m := range wider {
			if plain := m.target.name; p.existing[p.keyOf(m.targetName())] != nil {
				p.refuse("table %s: the target has both %s and %s, and either could be its copy; say which with --rename-table %[1]s=NAME",
					m.label, spelling.Name(plain), spelling.Name(amongAll[m].Name))
			}
		}
		if len(wider) > 0 {
			p.idle = nil
			p.settleTables()
		}
	}
	checked := map[string]bool{}
	for _, m := range selected {
		p.checkGiven(m.target, "--rename-table")
		if into := m.target.schema; !checked[into] {
			checked[into] = true
			p.checkSchema(m)
		}
	}
}

func (p *planner) settleTables() {
	p.names = newRegistry(p.naming, p.style)
	p.names.reserve(&claim{kind: dialect.TableName, schema: p.Target.Server.DefaultSchema, wish: ledger, what: "Levada's own ledger"})
	var claims []*claim
	for _, m := range p.members {
		m.target = p.claimTable(m)
		if p.isBystander(m) {
			m.target.name = m.target.wish
		} else {
			claims = append(claims, m.target)
		}
	}
	p.names.settle(claims)
}

// isBystander reports that a table claims no name.
func (p *planner) isBystander(m *member) bool {
	onItself := p.sameDatabase() && p.keyOf(m.Name) == p.keyOf(schema.TableName{Schema: m.target.schema, Name: m.target.wish})
	return !m.selected && (isLedger(m) || onItself || p.idle[m.Name.Schema])
}

func (p *planner) claimTable(m *member) *claim {
	c := &claim{kind: dialect.TableName, schema: p.targetSchema(m.Name.Schema), what: "table " + m.label}
	if given := m.rename.value; given != nil {
		if c.wish = given[len(given)-1].text; len(given) > 1 {
			c.schema = given[0].text
		}
		return c
	}
	c.wish = p.names.style(m.Name.Name)
	c.standing = standingOf(m.Name.Name, c.wish) | p.placeOf(m)
	if !p.inDefaultSchema(m) {
		c.fallback = p.names.style(m.Name.Schema) + "_" + c.wish
	}
	return c
}

// placeOf is the part of a standing that a table shares with its indexes and constraints.
func (p *planner) placeOf(m *member) (s standing) {
	if !p.inDefaultSchema(m) {
		s |= inOtherSchema
	}
	if m.Form == schema.View || m.Partition {
		s |= seldomCopied
	}
	return s
}

// checkGiven refuses a name from the user that would have to change, or would change another.
func (p *planner) checkGiven(c *claim, flag string) {
	switch {
	case c.name == c.wish:
	case c.displaced:
		p.refuse("%s: %s and %s would both be named %s; rename or leave out one of them", flag, c.rival, c.what, spelling.Name(c.wish))
	case c.standing == 0:
		p.refuse("%s: %s cannot be named %s, since %s; choose another name", flag, c.what, spelling.Name(c.wish), c.why())
	}
}

func (p *planner) checkSchema(m *member) {
	switch into := m.target.schema; {
	case into == "" && p.naming.Schemas:
		p.refuse("the target has no default schema for %s; name one with --rename-schema %s=NEW", m.label, spelling.Name(m.Name.Schema))
	case into == p.Target.Server.DefaultSchema:
	case !p.names.fits(dialect.SchemaName, into):
		p.refuse("table %s cannot go to the schema %s, which the target cannot have; change --rename-schema or --rename-table",
			m.label, spelling.Name(into))
	}
}

// nameColumns fills m.columns.
func (p *planner) nameColumns(m *member) {
	names := newRegistry(p.naming, p.style)
	kept := those(columnNames(m.Definition), func(name string) bool { return !m.leftOut[name].value })
	claims := make([]*claim, len(kept))
	for i, name := range kept {
		claims[i] = &claim{kind: dialect.ColumnName, what: "column " + name}
		if given, renamed := m.renames[name]; renamed {
			claims[i].wish = given.value
		} else {
			claims[i].wish = names.style(name)
			claims[i].standing = standingOf(name, claims[i].wish)
		}
	}
	names.settle(claims)
	m.columns = make(map[string]string, len(kept))
	for i, c := range claims {
		if m.columns[kept[i]] = c.name; c.name != c.wish {
			p.checkGiven(c, "--rename-column in "+m.label)
			m.table.lasting = append(m.table.lasting, renamed(c.what, c, spelling.Flag("rename-column", m.label+"."+spelling.Name(kept[i])+"=NEW")))
		}
	}
}

func renamed(subject string, c *claim, fix string) schema.Note {
	return schema.Note{Subject: subject, Kind: schema.Changed, Text: "is named " + c.name + ", since " + c.why(), Fix: fix}
}
