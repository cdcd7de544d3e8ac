package plan

import (
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
	"github.com/levada-flow/levada/internal/spelling"
)

// Every table of the source claims its names, selected or not. So a run that adds
// tables gives the others the names that they had.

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
	p.names = newRegistry(p.naming, p.Settings.Names)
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
	checked := map[string]bool{}
	for _, m := range those(p.members, isSelected) {
		p.checkGiven(m.target, "--rename-table")
		if into := m.target.schema; !checked[into] {
			checked[into] = true
			p.checkSchema(m)
		}
	}
}

// isBystander reports that a table can never be copied under these settings, and so claims no name.
func (p *planner) isBystander(m *member) bool {
	onItself := p.sameDatabase() && p.keyOf(m.Name) == p.keyOf(schema.TableName{Schema: m.target.schema, Name: m.target.wish})
	return !m.selected && (isLedger(m) || onItself)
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

// nameConstraints names indexes, foreign keys and checks, also those that the source leaves unnamed.
func (p *planner) nameConstraints() {
	for _, table := range p.Target.Tables {
		name := spellTable(table.Name, p.Target.Server.DefaultSchema)
		p.names.reserve(&claim{kind: dialect.TableName, schema: table.Name.Schema, wish: table.Name.Name, what: "the target's table " + name})
		for _, c := range constraintsOf(table) {
			if c.name != "" && !p.perTable(c.kind) {
				p.names.reserve(&claim{kind: c.kind, schema: table.Name.Schema, table: table.Name.Name, wish: c.name,
					what: c.noun + " " + c.name + " of the target's table " + name})
			}
		}
	}
	var claims []*claim
	for _, m := range p.members {
		if !p.isBystander(m) {
			m.constraints = p.claimConstraints(m)
			claims = append(claims, m.constraints...)
		}
	}
	p.names.settle(claims)
}

func (p *planner) claimConstraints(m *member) (claims []*claim) {
	invented := map[string]int{}
	for _, c := range constraintsOf(m.Definition) {
		wanted := &claim{kind: c.kind, schema: m.target.schema, table: m.target.name, wish: p.names.style(c.name)}
		wanted.standing, wanted.fallback = standingOf(c.name, wanted.wish), m.target.name+"_"+wanted.wish
		if c.name == "" {
			// Two checks, or two keys on the same columns, are told apart by a number.
			if invented[c.stem]++; invented[c.stem] > 1 {
				c.stem += strconv.Itoa(invented[c.stem])
			}
			c.name, wanted.fallback = c.stem, ""
			wanted.wish, wanted.standing = m.target.name+"_"+p.names.style(c.stem), notGiven|seldomCopied
		}
		wanted.standing |= p.placeOf(m)
		// Within a table the name is enough, and keeps an inherited check's the same as its parent's.
		if wanted.what = c.noun + " " + c.name; !p.perTable(c.kind) {
			wanted.what += " of " + m.label
		} else {
			wanted.fallback = ""
		}
		claims = append(claims, wanted)
	}
	return claims
}

func (p *planner) perTable(kind dialect.NameKind) bool {
	_, perTable := p.naming.Space(kind)
	return perTable
}

// constraint is an index, a foreign key or a check.
type constraint struct {
	kind       dialect.NameKind
	noun, name string
	// stem ends the name of one that has none.
	stem string
}

// constraintsOf gives the indexes, then the foreign keys, then the checks.
func constraintsOf(table *schema.Definition) (all []constraint) {
	for _, index := range table.Indexes {
		columns := strings.Join(those(partColumns(index), func(name string) bool { return name != "" }), "_")
		c := constraint{dialect.IndexName, indexNoun(index), index.Name, strings.TrimPrefix(columns+"_idx", "_")}
		if index.Primary {
			c.stem = "pkey"
		} else if index.Unique {
			c.stem = strings.TrimSuffix(c.stem, "idx") + "key"
		}
		all = append(all, c)
	}
	for _, key := range table.ForeignKeys {
		all = append(all, constraint{dialect.ForeignKeyName, "foreign key", key.Name, strings.Join(key.Columns, "_") + "_fkey"})
	}
	for _, check := range table.Checks {
		all = append(all, constraint{dialect.CheckName, "check", check.Name, "check"})
	}
	return all
}

func indexNoun(index schema.Index) string {
	switch {
	case index.Primary:
		return "primary key"
	case index.Unique:
		return "unique key"
	}
	return "index"
}

// partColumns has an empty name for each expression.
func partColumns(index schema.Index) []string {
	names := make([]string, len(index.Parts))
	for i, part := range index.Parts {
		if part.Expression == nil {
			names[i] = part.Column
		}
	}
	return names
}

// nameColumns fills m.columns.
func (p *planner) nameColumns(m *member) {
	names := newRegistry(p.naming, p.Settings.Names)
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
