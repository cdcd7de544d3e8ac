package sqlserver

import (
	"cmp"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (syntax) Empty(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		verb := "TRUNCATE TABLE "
		if table.Form == schema.View || nativeOf[nativeTable](table.Native).watched {
			verb = "DELETE FROM "
		}
		steps = append(steps, newStep("rows of "+table.Name.String(), "", verb+quoteTable(table.Name)))
	}
	return steps
}

func (syntax) Drop(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		keyword := cmp.Or(nativeOf[nativeTable](table.Native).keyword, "TABLE")
		steps = append(steps, newStep("drop "+table.Name.String(), "", "DROP "+keyword+" IF EXISTS "+quoteTable(table.Name)))
	}
	return steps
}

// Suspend drops the key: a disabled one still keeps its parent from being truncated or dropped.
func (syntax) Suspend(table *schema.Definition, key schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	gone := "SELECT 1 WHERE NOT EXISTS (" + keyExists(table.Name, key) + ")"
	return newStep("foreign key "+key.Name, gone, alter(table.Name)+" DROP CONSTRAINT IF EXISTS "+quote(key.Name)), keyDesign(table.Name, key)
}

func (syntax) Finish(table *schema.Definition, next map[string]int64, _ schema.Server) (steps []dialect.Step) {
	if table.Form == schema.View {
		return nil
	}
	for i := range table.Columns {
		c := &columnDraft{ColumnDefinition: &table.Columns[i], native: nativeOf[nativeColumn](table.Columns[i].Native)}
		if c.Counter == nil {
			continue
		}
		if c.typ, c.identity = c.native.typ, c.native.seed; c.native.sequence != nil {
			c.sequence = c.native.sequence.name
		}
		// Its own next value counts too: TRUNCATE sets an identity back.
		least := c.Counter.Next
		if wanted, given := next[c.Name]; given && wanted > least == (c.Counter.Step > 0) {
			least = wanted
		}
		steps = append(steps, counterSteps(table.Name, c, least)...)
	}
	return append(steps, statisticsStep(table.Name))
}
