package postgres

import (
	"cmp"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// tablesAtOnce keeps a statement's locks, which cover indexes and TOAST tables too, within the server's table of them.
const tablesAtOnce = 20

// Empty takes a partitioned table for all its partitions, unless some of those are listed.
func (syntax) Empty(tables []*schema.Definition) (steps []dialect.Step) {
	hasListedPart := map[schema.TableName]bool{}
	for _, table := range tables {
		for _, parent := range table.Parents {
			hasListedPart[parent] = true
		}
	}
	var names []string
	for _, table := range tables {
		switch name := quoteTable(table.Name); {
		case table.Form == schema.View:
			steps = append(steps, newStep("rows of "+table.Name.String(), "", "DELETE FROM "+name))
		case table.Form == schema.Base:
			names = append(names, "ONLY "+name)
		case !hasListedPart[table.Name]:
			names = append(names, name)
		}
	}
	for batch := range slices.Chunk(names, tablesAtOnce) {
		steps = append(steps, newStep("rows of the tables", "", "TRUNCATE "+dialect.JoinWith(batch, ", ", func(name string) string { return name })))
	}
	return steps
}

// Drop takes heirs before their parents, and last the tables whose sequences others use.
func (syntax) Drop(tables []*schema.Definition) (steps []dialect.Step) {
	byName := map[schema.TableName]*schema.Definition{}
	for _, table := range tables {
		byName[table.Name] = table
	}
	var depth func(*schema.Definition) int
	depth = func(table *schema.Definition) (deepest int) {
		if !lendsSequence(table) {
			deepest = 1
		}
		for _, name := range table.Parents {
			if parent := byName[name]; parent != nil {
				deepest = max(deepest, depth(parent)+1)
			}
		}
		return deepest
	}
	var stored []*schema.Definition
	for _, table := range tables {
		if table.Form != schema.View {
			stored = append(stored, table)
			continue
		}
		keyword := cmp.Or(nativeOf[nativeTable](table.Native).keyword, "VIEW")
		steps = append(steps, newStep("drop "+table.Name.String(), "", "DROP "+keyword+" IF EXISTS "+quoteTable(table.Name)))
	}
	slices.SortStableFunc(stored, func(a, b *schema.Definition) int { return cmp.Compare(depth(b), depth(a)) })
	for batch := range slices.Chunk(stored, tablesAtOnce) {
		steps = append(steps, newStep("drop the tables", "", "DROP TABLE IF EXISTS "+dialect.JoinWith(batch, ", ", func(table *schema.Definition) string { return quoteTable(table.Name) })))
	}
	return steps
}

func lendsSequence(table *schema.Definition) bool {
	return slices.ContainsFunc(table.Columns, func(column schema.ColumnDefinition) bool {
		return slices.ContainsFunc(nativeOf[nativeColumn](column.Native).owns, func(o *object) bool { return o.detail.(*sequence).shared })
	})
}

// Suspend drops the key: only a superuser may turn its triggers off. A partition's
// copy of a key goes, and comes back, with the partitioned table's.
func (syntax) Suspend(table *schema.Definition, key schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	native, holder, held := nativeOf[nativeKey](key.Native), table.Name, key
	if native.rootName != "" {
		holder, held.Name = native.rootTable, native.rootName
	}
	restore := keyDesign(holder, held, native, key.Unvalidated || table.Form != schema.Parent && native.rootName == "")
	restore.Key = key
	return newStep("foreign key "+key.Name, "", "ALTER TABLE IF EXISTS "+quoteTable(holder)+" DROP CONSTRAINT IF EXISTS "+quote(held.Name)), restore
}

func (syntax) Finish(table *schema.Definition, next map[string]int64, _ schema.Server) (steps []dialect.Step) {
	for i := range table.Columns {
		column := &table.Columns[i]
		o := nativeOf[nativeColumn](column.Native).counter
		if o == nil {
			continue
		}
		// The sequence's own next value counts too: after a RESTART it shows no last one.
		least := column.Counter.Next
		if wanted, given := next[column.Name]; given && wanted > least == (column.Counter.Step > 0) {
			least = wanted
		}
		steps = append(steps, counterStep(table.Name, column, quoteText(quoteTable(o.was)), least))
	}
	if table.Form != schema.View {
		steps = append(steps, analyzeStep(table.Name))
	}
	return steps
}
