package postgres

import (
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (syntax) Alter(wanted *schema.Catalogue, target schema.Server, alteration dialect.Alteration) (steps []dialect.Step, err error) {
	d := draftAll(wanted, target)
	t := d.tables[alteration.Table]
	for _, change := range alteration.Columns {
		c, has := t.columns[change.Column], change.Has
		// owner is the table on which to change what heirs inherit: the highest whose column is wanted so too.
		owner := func(alike func(above *columnDraft) bool) schema.TableName {
			if len(alteration.Existing.Parents) == 0 {
				return alteration.Existing.Name
			}
			return t.highest(c.Name, alike).Name
		}
		root := owner(func(*columnDraft) bool { return true })
		needsSupports := c.typ.family == schema.Enum || c.native.declared.object != nil || c.native.collation.object != nil || len(c.native.uses) > 0
		if needsSupports && (has == nil || change.Widen && has.Family != schema.Enum) {
			steps = append(steps, d.Before...)
		}
		if has == nil {
			steps = append(steps, d.addColumn(t, c, root, alteration.Existing.Name))
			continue
		}
		var sql []string
		switch generated := alteration.ComputedFrom(has.Name); {
		case !change.Widen:
		case has.Family == schema.Enum:
			steps = append(steps, addLabels(has, c.Members)...)
		case generated != "":
			return nil, fmt.Errorf("PostgreSQL cannot change the type of column %s, from which %s is generated", has.Name, generated)
		default:
			sql = widen(root, has, c)
		}
		if change.Nullable {
			sql = append(sql, alterColumn(owner(func(above *columnDraft) bool { return !above.NotNull }), has)+" DROP NOT NULL")
		}
		for _, check := range alteration.StaleChecks(&t.Definition, change) {
			name := quote(check.Name)
			sql = append(sql, "ALTER TABLE "+quoteTable(root)+" DROP CONSTRAINT IF EXISTS "+name+dialect.When(c.check != "", ", ADD CONSTRAINT "+name+" CHECK ("+c.check+")"))
		}
		if len(sql) > 0 {
			steps = append(steps, newStep("column "+has.Name, "", sql...))
		}
	}
	return steps, nil
}

func (t *draft) highest(column string, alike func(*columnDraft) bool) *draft {
	for _, parent := range t.parents {
		if above := parent.column(column); above != nil && alike(above) {
			return parent.highest(column, alike)
		}
	}
	return t
}

func (d *designer) addColumn(t *draft, c *columnDraft, root, table schema.TableName) dialect.Step {
	add := words("ALTER TABLE", quoteTable(root), "ADD COLUMN", d.spellColumn(t, c, false, c.generation), dialect.When(c.check != "", "CHECK ("+c.check+")"))
	done := "SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = " + regclass(table) + " AND attname = " + quoteText(c.Name)
	return newStep("column "+c.Name, done, slices.Concat(c.before, []string{add}, c.after, commentOn("COLUMN "+quoteTable(table)+"."+quote(c.Name), c.Comment))...)
}

func addLabels(has *schema.ColumnDefinition, members []string) (steps []dialect.Step) {
	for _, label := range storable(members) {
		if !slices.Contains(has.Members, label) {
			sql := "ALTER TYPE " + nativeOf[nativeColumn](has.Native).base.sql + " ADD VALUE IF NOT EXISTS " + quoteText(label)
			steps = append(steps, newStep("type "+has.Type.SQL, "", sql))
		}
	}
	return steps
}

func alterColumn(table schema.TableName, column *schema.ColumnDefinition) string {
	return "ALTER TABLE " + quoteTable(table) + " ALTER COLUMN " + quote(column.Name)
}

// widen says again what a change of type resets. To the type that a column has already, it rewrites nothing.
func widen(table schema.TableName, has *schema.ColumnDefinition, c *columnDraft) []string {
	own, alter := nativeOf[nativeColumn](has.Native), alterColumn(table, has)
	sql := []string{words(alter, "TYPE", c.typ.sql, dialect.When(own.collation.sql != "", "COLLATE "+own.collation.sql))}
	if own.storage != "" {
		sql = append(sql, alter+" SET STORAGE "+own.storage)
	}
	if own.compression != "" {
		sql = append(sql, alter+" SET COMPRESSION "+own.compression)
	}
	// An identity's sequence follows by itself.
	if own.counter != nil && !own.identity && integerTypes[c.typ.sql].max > integerTypes[own.counter.detail.(*sequence).typ].max {
		sql = append(sql, "ALTER SEQUENCE "+quoteTable(own.counter.was)+" AS "+c.typ.sql)
	}
	return sql
}
