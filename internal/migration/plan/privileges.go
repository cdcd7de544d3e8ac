package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// refusePartlySeen keeps a copy from lacking a column, a row or a true value that nobody knew of.
func (p *planner) refusePartlySeen() {
	for _, m := range p.members {
		if m.selected && m.Withheld != "" {
			p.refuse("table %s: %s; or leave it out with %s, or copy just what the user sees with %s", m.label, m.Withheld,
				spelling.Flag("exclude", m.label), spelling.Flag("query", m.label+"=SELECT ... FROM "+p.source.QuoteTable(m.Name)))
		} else if m.selected && m.PartlySeen {
			p.refuse("table %s may have columns that the source hides, since the user has no SELECT on the whole table; "+
				"run GRANT SELECT ON %s for the user, leave it out with %s, or name the columns to copy with %s",
				m.label, p.source.QuoteTable(m.Name), spelling.Flag("exclude", m.label),
				spelling.Flag("query", m.label+"=SELECT ... FROM "+p.source.QuoteTable(m.Name)))
		}
	}
}

// CheckReadable names at once, and before the target has tables, what a copy would fail on one by one.
func (p *Plan) CheckReadable() error {
	const most = 20
	var names []string
	for _, t := range p.Tables {
		// A part may be read through its parent, and a query may read anything.
		if t.Source.Denied && !t.Hollow && len(t.Source.Parents) == 0 && t.Query == "" {
			names = append(names, spelling.Printable(t.Name))
		}
	}
	if len(names) == 0 || p.Settings.SchemaOnly {
		return nil
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return &Refusal{[]string{"the source's user may not read " + strings.Join(names, ", ") +
		"; grant it SELECT on each table and USAGE on its schema, or leave the table out with --exclude"}}
}

// notePartlySeen warns where "all tables", or a pattern, may take in fewer than there are.
func (p *planner) notePartlySeen() {
	p.Notes = append(p.Notes, p.Source.Cautions...)
	for _, name := range p.Source.PartlySeen {
		home := name == p.Source.Server.DefaultSchema
		open := slices.ContainsFunc(p.Settings.tables, func(s setting) bool {
			if len(s.subject) == 1 {
				return home && s.subject[0].isPattern()
			}
			return s.subject[0].matches(name, true) && slices.ContainsFunc(s.subject, word.isPattern)
		})
		if open || home && len(p.Settings.tables) == 0 {
			p.Notes = append(p.Notes, schema.Note{Subject: "database " + name, Kind: schema.Caution,
				Text: "may have tables that the source hides and that are left out, since the user has no SELECT on the whole database"})
		}
	}
}
