package sqlite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// Alter edits the table's stored statement, as SQLite's manual allows for what changes no stored value.
// Values whose affinity changes are then stored again.
func (s syntax) Alter(wanted *schema.Catalogue, target schema.Server, alteration dialect.Alteration) (steps []dialect.Step, err error) {
	native, ok := alteration.Existing.Native.(*nativeTable)
	if !ok {
		return nil, errors.New("it is no ordinary table")
	}
	name, table, sql := alteration.Existing.Name, *wanted.Tables[alteration.Table], native.sql
	table.Name, table.Columns, table.ForeignKeys = name, slices.Clone(table.Columns), nil
	for _, change := range alteration.Columns {
		// ADD COLUMN cannot fill the rows.
		if c := &table.Columns[change.Column]; change.Has == nil {
			if c.Virtual = true; c.Default != nil && !isConstant(c.Default.Tree) {
				c.Default = nil
			}
		}
	}
	design := s.Design(&schema.Catalogue{Server: wanted.Server, Tables: []*schema.Definition{&table}}, target).Tables[0]
	var stored []string
	for _, change := range alteration.Columns {
		c, declared := &table.Columns[change.Column], design.Columns[change.Column].Type.SQL
		if change.Has == nil {
			done := "SELECT 1 FROM pragma_table_xinfo(" + textLiteral(name.Name) + ") WHERE name = " + textLiteral(c.Name) + " COLLATE NOCASE"
			steps = append(steps, dialect.Step{What: "column " + c.Name, SQL: []string{design.Add[change.Column] + comment(c.Comment)}, Done: done})
			continue
		}
		was, _ := declare(change.Has.Type.SQL)
		is, _ := declare(declared)
		key := alteration.Existing.PrimaryKey()
		inKey := key != nil && slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Column == change.Has.Name })
		switch {
		case !change.Widen:
		case inKey && len(key.Parts) == 1 && sqlexpr.Fold(change.Has.Type.SQL) == "integer", inKey && native.withoutRowid && is != was:
			return nil, fmt.Errorf("SQLite keeps the rows by column %s, and cannot make it %s", change.Has.Name, declared)
		case inKey && declared == "INTEGER":
			declared = "BIGINT" // or it would be taken for the rowid
		case native.strict:
			return nil, fmt.Errorf("a STRICT table cannot have column %s as %s", change.Has.Name, declared)
		}
		if change.Widen && is != was && !change.Has.Generated {
			column := quote(change.Has.Name)
			stored = append(stored, "UPDATE "+quoteTable(name)+" SET "+column+" = "+column)
		}
		sql = respellColumn(sql, change, declared, c.Members)
	}
	if sql == native.sql {
		return steps, nil
	}
	unchanged := " WHERE type = 'table' AND sql = " + textLiteral(native.sql)
	edit := dialect.Step{What: "columns of " + name.Name, Done: "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM sqlite_schema" + unchanged + ")", SQL: []string{
		"PRAGMA writable_schema = ON", "UPDATE sqlite_schema SET sql = " + textLiteral(sql) + unchanged, "PRAGMA writable_schema = RESET",
		// This has other connections read the schema again, and fails if it cannot be read.
		"CREATE VIEW levada_altered AS SELECT 1", "DROP VIEW levada_altered",
	}}
	edit.SQL = append(edit.SQL, stored...)
	return append([]dialect.Step{edit}, steps...), nil
}

func isConstant(tree *sqlexpr.Node) bool {
	return tree != nil && slices.Contains([]sqlexpr.Op{sqlexpr.String, sqlexpr.Number, sqlexpr.Bool}, tree.Op)
}

// respellColumn edits a CREATE TABLE, from the end of the column's line backwards.
func respellColumn(sql string, change dialect.ColumnChange, declared string, members []string) string {
	items, _ := cutPieces(sql).list()
	item := items[slices.IndexFunc(items, func(item pieces) bool { return item.at(0).Text == change.Has.Name })]
	edited := sql
	put := func(start, end int, text string) { edited = edited[:start] + text + edited[end:] }
	typeEnd := len(item)
	for i := len(item) - 1; i > 0; i-- {
		if item[i].Is(columnConstraints...) {
			typeEnd = i
		}
		switch next := item.at(i + 1); {
		case change.Nullable && item[i].Is("not") && next.Is("null"):
			put(item[i].Start, next.Start, "") // a bare NULL means nothing, and may have a name or a conflict clause
		case item[i].Is("check") && len(next.inner) == 3 && next.inner[1].Is("in") && change.Stale(next.inner.text(sql), members):
			put(next.inner[2].Start, next.inner[2].End, "("+dialect.JoinWith(members, ", ", textLiteral)+")")
		}
	}
	if change.Widen {
		put(item[0].End, item[typeEnd-1].End, " "+declared)
	}
	return edited
}
