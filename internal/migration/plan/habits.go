package plan

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// chooseStyle settles what "auto" means: a name that needs no quotes in the source needs none on the target.
func (p *planner) chooseStyle(source dialect.Naming) {
	if p.style = styles[p.Settings.Names]; p.style != nil {
		return
	}
	refold := func(from, to func(string) string) func(string) string {
		return func(name string) string {
			if from(name) == name {
				return to(name)
			}
			return name
		}
	}
	switch {
	case source.Upper == p.naming.Upper:
		p.style = styles["keep"]
	case source.Upper:
		p.style = refold(strings.ToUpper, strings.ToLower)
	case source.Folds(dialect.ColumnName):
		p.style = strings.ToUpper
	default:
		p.style = refold(strings.ToLower, strings.ToUpper)
	}
	if p.naming.Upper {
		for _, renames := range []*[]setting{&p.Settings.renameSchemas, &p.Settings.renameTables, &p.Settings.renameColumns} {
			*renames = slices.Clone(*renames)
			for i, s := range *renames {
				(*renames)[i].name = s.name.unquotedInUpperCase()
			}
		}
	}
}

func (r reference) unquotedInUpperCase() reference {
	r = slices.Clone(r)
	for i, w := range r {
		if !w.quoted {
			r[i].text = strings.ToUpper(w.text)
		}
	}
	return r
}

// dropDatabase takes the source's own database off the front of references, where names may have one.
func (p *planner) dropDatabase() {
	const ofTable, ofColumn = 3, 4
	s, database := &p.Settings, p.Source.Server.Database
	for _, option := range []struct {
		name     string
		settings *[]setting
		words    int
	}{
		{"tables", &s.tables, ofTable}, {"exclude", &s.exclude, ofTable}, {"reload", &s.reload, ofTable},
		{"rename-table", &s.renameTables, ofTable}, {"where", &s.filters, ofTable}, {"watermark", &s.watermarks, ofTable},
		{"exclude-columns", &s.excludeColumns, ofColumn}, {"rename-column", &s.renameColumns, ofColumn},
		{"type", &s.types, ofColumn}, {"rule", &s.rules, ofColumn},
	} {
		*option.settings = slices.Clone(*option.settings)
		for i, given := range *option.settings {
			r := given.subject
			if len(r) < ofTable {
				continue
			}
			ours := r[0].matches(database, true)
			ofSchema := slices.ContainsFunc(p.Source.Tables, func(t *schema.Definition) bool { return r[0].matches(t.Name.Schema, true) })
			switch {
			case ours && (len(r) >= option.words || !ofSchema):
				(*option.settings)[i].subject = r[1:]
			case len(r) >= option.words && !ofSchema:
				p.refuse("--%s %s: the source is the database %s; name %s in the URL of a migration of its own", option.name, r, database, r[:1])
			}
		}
	}
}
