package plan

import (
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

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
