package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// maxSuggestions bounds the faults that get one, since each looks at every table.
const maxSuggestions = 20

// match is what a reference stands for.
type match struct {
	members []*member
	// exact says that it is a name, and no pattern.
	exact bool
}

// findTables looks for a name first, and then for a pattern among the members
// that within accepts. An error is a name that could be several tables.
func (p *planner) findTables(r reference, within func(*member) bool) (match, error) {
	if named, err := p.findNamed(r); named != nil {
		return match{[]*member{named}, true}, nil
	} else if err != nil || len(r) > 2 || !slices.ContainsFunc(r, word.isPattern) {
		return match{}, err
	}
	candidates := p.members
	if last := r[len(r)-1]; !last.isPattern() {
		candidates = p.byName[strings.ToLower(last.text)]
	}
	var found match
	for _, anyCase := range []bool{p.anyCase, true} {
		for _, m := range candidates {
			if r.matches(m.Name, anyCase) && within(m) {
				found.members = append(found.members, m)
			}
		}
		if len(found.members) > 0 {
			break
		}
	}
	return found, nil
}

func anyMember(*member) bool { return true }

// matches takes a single word for a table of any schema.
func (r reference) matches(name schema.TableName, anyCase bool) bool {
	return len(r) <= 2 && r[len(r)-1].matches(name.Name, anyCase) && (len(r) == 1 || r[0].matches(name.Schema, anyCase))
}

// findNamed takes wildcards for plain characters. Of tables in several schemas it
// prefers a selected one, and then that of the default schema.
func (p *planner) findNamed(r reference) (*member, error) {
	var readings []reference
	if name, ok := r[min(1, len(r)-1):].asWord(); ok && len(r) > 1 {
		readings = append(readings, reference{{r[0].text, true}, {name.text, true}})
	}
	if name, ok := r.asWord(); ok {
		readings = append(readings, reference{{name.text, true}})
	}
	for _, anyCase := range []bool{false, true} {
		for _, reading := range readings {
			found := those(p.byName[strings.ToLower(reading[len(reading)-1].text)], func(m *member) bool { return reading.matches(m.Name, anyCase) })
			for _, prefer := range []func(*member) bool{isSelected, p.inDefaultSchema} {
				if preferred := those(found, prefer); len(preferred) > 0 {
					found = preferred
				}
			}
			if len(found) > 1 {
				return nil, fmt.Errorf("it could be %s or %s; write one of those", found[0].label, found[1].label)
			} else if len(found) == 1 {
				return found[0], nil
			}
		}
	}
	return nil, nil
}

func isSelected(m *member) bool { return m.selected }

func (p *planner) inDefaultSchema(m *member) bool {
	return m.Name.Schema == p.Source.Server.DefaultSchema
}

func those[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// requireTables is findTables for a reference that must match.
func (p *planner) requireTables(r reference) (match, error) {
	found, err := p.findTables(r, anyMember)
	if err == nil && len(found.members) == 0 {
		err = p.noTable(r)
	}
	return found, err
}

func (p *planner) noTable(r reference) error {
	const text = "no table of the source matches"
	if len(p.reasons) > maxSuggestions {
		return errors.New(text)
	}
	typed := strings.Trim(r[len(r)-1].text, wildcards)
	var labels, names []string
	for _, m := range p.members {
		if len(r) == 1 && strings.EqualFold(m.Name.Schema, r[0].text) {
			return fmt.Errorf("%s; for the tables of that schema write %s.*", text, spelling.Name(m.Name.Schema))
		}
		labels, names = append(labels, m.label), append(names, m.Name.Name)
	}
	if closest := closestOf(typed, names); closest != "" {
		return fmt.Errorf("%s; did you mean %s?", text, labels[slices.Index(names, closest)])
	}
	return fmt.Errorf("%s%s", text, spelling.Hint("", labels))
}

// closestOf is spelling.Closest for any number of names.
func closestOf(typed string, names []string) string {
	best, least := "", min(max(1, len(typed)/3)+1, len(typed))
	for _, name := range names {
		if distance := spelling.Distance(typed, name); distance < least {
			best, least = name, distance
		}
	}
	if best == "" && len(typed) > 1 {
		return spelling.Closest(typed, names)
	}
	return best
}

// hint ends a message about a name that is not among these.
func hint(typed string, names []string) string {
	if closest := closestOf(typed, names); closest != "" {
		return "; did you mean " + spelling.Name(closest) + "?"
	}
	return spelling.Hint("", names)
}

// columnMatch is a column that a reference stands for.
type columnMatch struct {
	*member
	column string
	// tableExact and exact say that the table and the column were named without a pattern.
	tableExact, exact bool
}

// findColumns reads TABLE.COLUMN. Where that finds nothing, it takes more of the
// dots for parts of the column's name.
func (p *planner) findColumns(r reference) (found []columnMatch, err error) {
	var missing error
	for cut := len(r) - 1; cut > 0; cut-- {
		column, ok := r[cut:].asWord()
		tables, err := p.findTables(r[:cut], anyMember)
		if err != nil {
			return nil, err
		}
		if !ok || len(tables.members) == 0 {
			continue
		}
		if found, err = columnsIn(tables, column); len(found) > 0 || err != nil {
			return found, err
		}
		if missing == nil {
			missing = p.noColumn(tables, column)
		}
	}
	if missing == nil {
		missing = p.noTable(r[:len(r)-1])
	}
	return nil, missing
}

func columnsIn(tables match, column word) (found []columnMatch, err error) {
	for _, m := range tables.members {
		names, exact := column.pick(columnNames(m.Definition))
		if exact && len(names) > 1 {
			return nil, fmt.Errorf("table %s has both %s and %s; write one of those", m.label, names[0], names[1])
		}
		for _, name := range names {
			found = append(found, columnMatch{m, name, tables.exact, exact})
		}
	}
	return found, nil
}

func (p *planner) noColumn(tables match, column word) error {
	var names []string
	for _, m := range tables.members {
		if len(p.reasons) <= maxSuggestions {
			names = append(names, columnNames(m.Definition)...)
		}
	}
	slices.Sort(names)
	suggestion := hint(column.text, slices.Compact(names))
	if tables.exact {
		return fmt.Errorf("table %s has no column %s%s", tables.members[0].label, reference{column}, suggestion)
	}
	return fmt.Errorf("no table has a column %s%s", reference{column}, suggestion)
}

func columnNames(table *schema.Definition) []string {
	names := make([]string, len(table.Columns))
	for i := range table.Columns {
		names[i] = table.Columns[i].Name
	}
	return names
}
