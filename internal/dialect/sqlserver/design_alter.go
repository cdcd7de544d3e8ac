package sqlserver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (s syntax) Alter(wanted *schema.Catalogue, target schema.Server, alteration dialect.Alteration) (steps []dialect.Step, err error) {
	d := s.draftAll(wanted, target)
	t, table := d.tables[alteration.Table], alteration.Existing.Name
	for _, change := range alteration.Columns {
		c, has := t.columns[change.Column], change.Has
		if has == nil {
			add := words(alter(table), "ADD", d.spellColumn(c), dialect.When(c.check != "", "CHECK ("+c.check+")"))
			steps = append(steps, newStep("column "+c.Name, existsIn("columns", "object_id", table, c.Name), append([]string{add}, d.describeIn(t, c.Name, c.Comment)...)...))
			continue
		}
		ties := &ties{Alteration: alteration, column: has}
		for _, check := range alteration.StaleChecks(&t.Definition, change) {
			ties.untieCheck(check, c.check)
		}
		var sql []string
		if change.Widen || change.Nullable {
			if sql, err = s.alterColumn(ties, change, c.typ, target); err != nil {
				return nil, err
			}
		}
		if sql = slices.Concat(ties.drop, sql, ties.restore); len(sql) > 0 {
			steps = append(steps, newStep("column "+has.Name, "", sql...))
		}
	}
	return steps, nil
}

// ties are what keeps the server from altering a column. They go and come back within one transaction.
type ties struct {
	dialect.Alteration
	column        *schema.ColumnDefinition
	drop, restore []string
	untied        []string
}

func (s syntax) alterColumn(t *ties, change dialect.ColumnChange, designed columnType, target schema.Server) ([]string, error) {
	has := t.column
	own := nativeOf[nativeColumn](has.Native).typ
	typ := own
	if change.Widen {
		typ = designed
		typ.collation = own.collation
	}
	// Only a primary key or an index's filter stands in the way of NULL, or of more room in a type of varying length.
	held := slices.ContainsFunc(t.Existing.Indexes, func(index schema.Index) bool {
		return index.Primary && slices.Contains(plainColumns(index), has.Name) || index.Where != nil && slices.Contains(index.Where.Columns, has.Name)
	})
	free := typ == own || typ.name == own.name && typ.size != unbounded && slices.Contains([]string{"varchar", "nvarchar", "varbinary"}, typ.name)
	switch computed := t.ComputedFrom(has.Name); {
	case has.Generated || computed != "":
		return nil, fmt.Errorf("%s cannot alter column %s, since %s is computed", productName, has.Name, cmp.Or(computed, has.Name))
	case typ != own && change.Related:
		return nil, fmt.Errorf("%s cannot change the type of column %s while it is in a foreign key", productName, has.Name)
	case held || !free:
		if err := t.untieAll(s, typ, target); err != nil {
			return nil, err
		}
	}
	return []string{words(alter(t.Existing.Name), "ALTER COLUMN", quote(has.Name), typ.String(), collate(typ.collation),
		cmp.Or(dialect.When(has.NotNull && !change.Nullable, "NOT NULL"), "NULL"))}, nil
}

func (t *ties) dropConstraint(name string) {
	t.drop = append(t.drop, alter(t.Existing.Name)+" DROP CONSTRAINT IF EXISTS "+quote(name))
}

// untieCheck brings a check back with this condition, if there is one.
func (t *ties) untieCheck(check schema.Check, condition string) {
	t.untied = append(t.untied, check.Name)
	if t.dropConstraint(check.Name); condition == "" {
		return
	}
	table, constraint := alter(t.Existing.Name), "CONSTRAINT "+quote(check.Name)
	t.restore = append(t.restore, words(table, dialect.When(check.Unvalidated, "WITH NOCHECK"), "ADD", constraint, "CHECK ("+condition+")"))
	if nativeOf[nativeConstraint](check.Native).disabled {
		t.restore = append(t.restore, table+" NOCHECK "+constraint)
	}
}

func (t *ties) untieAll(s syntax, typ columnType, target schema.Server) error {
	name, table := t.column.Name, *t.Existing
	if fill, constraint := t.column.Default, nativeOf[nativeColumn](t.column.Native).defaultConstraint; fill != nil {
		if fill.Needs == hiddenSQL {
			return fmt.Errorf("the default of column %s is %s", name, hiddenSQL)
		}
		t.dropConstraint(constraint)
		t.restore = append(t.restore, words(alter(table.Name), "ADD CONSTRAINT", quote(constraint), "DEFAULT ("+fill.SQL+") FOR", quote(name)))
	}
	for _, check := range table.Checks {
		if slices.Contains(check.Condition.Columns, name) && !slices.Contains(t.untied, check.Name) {
			t.untieCheck(check, check.Condition.SQL)
		}
	}
	table.Indexes, table.ForeignKeys = nil, nil
	for _, index := range t.Existing.Indexes {
		native := nativeOf[nativeIndex](index.Native)
		keyed := slices.Contains(plainColumns(index), name)
		switch {
		case !keyed && !slices.Contains(native.include, name) && (index.Where == nil || !slices.Contains(index.Where.Columns, name)):
			continue
		case keyed && typ.size == unbounded:
			return fmt.Errorf("index %s cannot hold column %s as %s", index.Name, name, typ)
		case index.Primary || native.constraint:
			t.dropConstraint(index.Name)
		default:
			t.drop = append(t.drop, "DROP INDEX IF EXISTS "+quote(index.Name)+" ON "+quoteTable(table.Name))
		}
		index.Later = true
		table.Indexes = append(table.Indexes, index)
	}
	again := slices.Concat(s.Design(&schema.Catalogue{Server: target, Tables: []*schema.Definition{&table}}, target).Tables[0].Later...)
	if len(again) < len(table.Indexes) {
		return fmt.Errorf("an index on column %s could not be made again", name)
	}
	for _, step := range again {
		t.restore = append(t.restore, step.SQL...)
	}
	return nil
}
