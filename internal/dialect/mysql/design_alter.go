package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Alter designs the existing table too, since MODIFY drops whatever it does not say again.
func (syntax) Alter(wanted *schema.Catalogue, target schema.Server, alteration dialect.Alteration) (steps []dialect.Step, err error) {
	_, drafts := draftAll(wanted, target)
	_, own := draftAll(&schema.Catalogue{Server: target, Tables: []*schema.Definition{alteration.Existing}}, target)
	t, existing := drafts[alteration.Table], own[0]
	alter := "ALTER TABLE " + quoteTable(alteration.Existing.Name)
	var modified, names []string
	var added []dialect.Step
	for _, change := range alteration.Columns {
		c := t.columns[change.Column]
		if change.Has == nil {
			added = append(added, existing.addLikewise(c)...)
			continue
		}
		if !change.Widen && !change.Nullable {
			continue
		}
		has := existing.byName[change.Has.Name]
		if err := existing.follow(has, c, change); err != nil {
			return nil, err
		}
		modified, names = append(modified, " MODIFY "+existing.spellColumn(has)), append(names, has.Name)
	}
	if len(modified) > 0 { // together, so that the table is copied only once
		steps = append(steps, oneStep("column "+strings.Join(names, ", "), existing.leniently(alter+strings.Join(modified, ",")), ""))
	}
	return append(steps, added...), nil
}

// follow changes the draft of an existing column.
func (t *tableDraft) follow(c, wanted *columnDraft, change dialect.ColumnChange) (err error) {
	if sequence := c.native.sequence; sequence.Name != "" {
		c.defaultSQL = "nextval(" + quoteTable(sequence) + ")"
	}
	if !c.kept || c.Default != nil && c.defaultSQL == "" || c.Computed != nil && c.computedSQL == "" {
		return fmt.Errorf("the definition of column %s cannot be read back whole, and a part would be lost", c.Name)
	}
	if change.Nullable {
		whole := *c.ColumnDefinition
		whole.NotNull, c.ColumnDefinition = false, &whole
	}
	if !change.Widen {
		return nil
	}
	if change.Related && (c.shape.name != wanted.shape.name || !slices.Contains([]string{"varchar", "varbinary"}, c.shape.name)) {
		return fmt.Errorf("the server cannot change the type of column %s while it is in a foreign key", c.Name)
	}
	collation := c.collation
	if wanted.kept && c.shape.charset != wanted.shape.charset && c.shape.charset != "utf8mb4" {
		collation = wanted.collation
	}
	if c.reshape(wanted.sql, wanted.shape, collation); c.Default == nil || c.native.sequence.Name != "" {
		return nil
	}
	// How a default is spelled depends on the type.
	if c.defaultSQL, err = t.spellDefault(c); err != nil {
		return fmt.Errorf("the default of column %s would be lost: %w", c.Name, err)
	}
	return nil
}

// addLikewise adds a column that was designed for a table like it.
func (t *tableDraft) addLikewise(c *columnDraft) []dialect.Step {
	alter, what, fill := "ALTER TABLE "+quoteTable(t.wanted.Name), "column "+c.Name, c.defaultSQL
	// MySQL will not fill old rows with what a replica might compute otherwise.
	afterwards := !t.server.mariaDB && strings.HasPrefix(fill, "(")
	if afterwards {
		c.defaultSQL = ""
	}
	done := "SELECT 1 FROM information_schema.COLUMNS" + whereTable(t.wanted.Name) + " AND " + isNamed("COLUMN_NAME", c.Name)
	steps := []dialect.Step{oneStep(what, t.leniently(alter+" ADD COLUMN "+t.spellColumn(c)), done)}
	if afterwards {
		steps = append(steps, oneStep("default of "+what, alter+" ALTER COLUMN "+c.quoted()+" SET DEFAULT "+fill, ""))
	}
	return steps
}
