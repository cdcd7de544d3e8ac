package dialect

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// Alteration asks that some columns of an existing table become as they are designed.
type Alteration struct {
	// Table is the place of the wanted table, and Existing is as the target's catalogue gives it.
	Table    int
	Existing *schema.Definition
	Columns  []ColumnChange
}

// ColumnChange is for one column. All that it does not name stays as the target has it.
type ColumnChange struct {
	// Column is the place of the wanted column.
	Column int
	// Has is the existing one. With none, the wanted one is nullable and is to be added.
	Has *schema.ColumnDefinition
	// Widen gives it the designed type, which holds all that its own does. Nullable drops its NOT NULL.
	Widen, Nullable bool
	// HadMembers is how many members the wanted column had, if it has more now.
	HadMembers int
	// Related says that a foreign key of the target has it on either side.
	Related bool
}

// Stale reports that the SQL of a check lists the members that the wanted column had, and not all that it has.
func (c ColumnChange) Stale(check string, members []string) bool {
	unlisted := func(member string) bool { return !strings.Contains(check, QuoteWith("'", member)) }
	return c.HadMembers > 0 && !slices.ContainsFunc(members[:c.HadMembers], unlisted) && slices.ContainsFunc(members, unlisted)
}

// StaleChecks are those of the existing table that stand in for the column's earlier members.
func (a Alteration) StaleChecks(wanted *schema.Definition, c ColumnChange) (stale []schema.Check) {
	for _, check := range a.Existing.Checks {
		copied := check.Name != "" && slices.ContainsFunc(wanted.Checks, func(own schema.Check) bool { return own.Name == check.Name })
		if !copied && slices.Equal(check.Condition.Columns, []string{c.Has.Name}) && c.Stale(check.Condition.SQL, wanted.Columns[c.Column].Members) {
			stale = append(stale, check)
		}
	}
	return stale
}

// ComputedFrom names a generated column of the existing table that uses this one, or is empty.
func (a Alteration) ComputedFrom(column string) string {
	for _, c := range a.Existing.Columns {
		if c.Computed != nil && slices.Contains(c.Computed.Columns, column) {
			return c.Name
		}
	}
	return ""
}
