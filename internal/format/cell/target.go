package cell

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Target is a schema that the user gave. It never changes.
type Target struct {
	Name    string
	Columns []Column
}

// Column is one field of a Target.
type Column struct {
	record.Field
	Aliases []string
	// Types are what a value may become, in the order of its union.
	Types    []schema.Type
	Nullable bool
	// Symbols, if there are any, are the only text that it takes.
	Symbols []string
	// Default stands in for a missing value, or is nil.
	Default *record.Value
}

// Schema describes the rows that fit.
func (t *Target) Schema() *record.Schema {
	rows := &record.Schema{Name: t.Name, Fields: make([]record.Field, len(t.Columns))}
	for i, column := range t.Columns {
		rows.Fields[i] = column.Field
		rows.Fields[i].Also = slices.Clone(column.Also)
	}
	return rows
}

// Missing is the index of what has no match.
const Missing = -1

// loosen drops what people vary in a name: letter case, blanks, hyphens and underscores.
func loosen(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Match gives, for each column, the index of its name among these, or Missing.
// It tries the exact name, then the aliases, then the loosened name.
func (t *Target) Match(names []string) ([]int, error) {
	sources, taken := slices.Repeat([]int{Missing}, len(t.Columns)), make([]bool, len(names))
	exact := func(name string) string { return name }
	for _, round := range []struct {
		spell   func(string) string
		aliases bool
	}{{exact, false}, {exact, true}, {loosen, false}} {
		free := map[string][]int{}
		for i, name := range names {
			if !taken[i] {
				free[round.spell(name)] = append(free[round.spell(name)], i)
			}
		}
		for i, column := range t.Columns {
			wanted := []string{column.Name}
			if round.aliases {
				wanted = column.Aliases
			}
			for _, name := range wanted {
				switch found := free[round.spell(name)]; {
				case sources[i] != Missing || len(found) == 0:
				case len(found) > 1:
					return nil, fmt.Errorf("both %.60q and %.60q match the schema's field %q; rename one", names[found[0]], names[found[1]], column.Name)
				case !taken[found[0]]:
					sources[i], taken[found[0]] = found[0], true
				}
			}
		}
	}
	if len(names) > 0 && !slices.Contains(taken, true) {
		return nil, fmt.Errorf("none of the names %.200s is a field of the schema %s", fmt.Sprintf("%q", names), t.Name)
	}
	return sources, nil
}

// Absent gives the value of a column that a row does not have.
func (c *Column) Absent() (record.Value, error) {
	switch {
	case c.Default != nil:
		return *c.Default, nil
	case c.Nullable:
		return record.Value{}, nil
	}
	return record.Value{}, fmt.Errorf(`field %s has no value, and the schema requires one; add "null" to its type, or give it a default`, c.Name)
}

// Holds reports that one of the column's types is of this kind.
func (c *Column) Holds(kind record.Kind) bool {
	return slices.ContainsFunc(c.Types, func(t schema.Type) bool { return t.Kind == kind })
}

// CheckNames refuses fields that a format which knows them by name could not tell apart.
func CheckNames(fields []record.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return fmt.Errorf("two fields are named %.60q; rename one, as with AS in a query", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}
