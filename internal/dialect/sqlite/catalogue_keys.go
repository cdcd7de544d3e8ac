package sqlite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// nativeIndex is schema.Index.Native.
type nativeIndex struct {
	// constraint marks one that is part of CREATE TABLE.
	constraint bool
	onConflict string
	// collations has one for each part, which is empty unless it is the index's own.
	collations []string
}

func (r *schemaReader) readIndexes(t *tableReading) error {
	const name, unique, origin = 1, 2, 3
	rows, err := r.pragma("index_list", t.Name.Name)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b []string) int { return cmp.Compare(a[name], b[name]) })
	for _, row := range rows {
		index := schema.Index{Name: row[name], Unique: row[unique] == "1", Primary: row[origin] == "pk"}
		native := &nativeIndex{constraint: row[origin] != "c"}
		if err := r.readParts(t, &index, native); err != nil {
			return err
		}
		if native.constraint {
			text := t.keyText(&index)
			index.Name, native.onConflict = text.name, text.onConflict
		}
		t.addIndex(index, native)
	}
	// Every primary key has an index, except one that is the rowid.
	if len(t.key) == 1 && t.PrimaryKey() == nil {
		column := t.Column(t.key[0])
		column.NotNull, column.HasDefault, column.Default, column.Counter = true, true, nil, &schema.Counter{Next: 1, Step: 1}
		t.addIndex(schema.Index{Name: t.text.primary.name, Primary: true, Unique: true, Parts: []schema.IndexPart{{Column: column.Name}}},
			&nativeIndex{constraint: true, onConflict: t.text.primary.onConflict, collations: []string{""}})
		highest, err := r.fetch("SELECT max(" + quote(column.Name) + ") FROM " + quoteTable(t.Name))
		if err != nil {
			return err
		}
		advance(column.Counter, integer(highest[0][0]))
	}
	return nil
}

func (t *tableReading) addIndex(index schema.Index, native *nativeIndex) {
	subject := indexSubject(&index)
	t.lackIf(native.onConflict != "", "", subject+":"+native.onConflict)
	for _, collation := range slices.Compact(slices.Sorted(slices.Values(native.collations))) {
		if collation != "" {
			t.Lacks = append(t.Lacks, schema.Lack{Subject: subject + ": COLLATE " + collation, Native: isBuiltIn(collation)})
		}
	}
	if index.Native = native; index.Primary {
		t.Indexes = slices.Insert(t.Indexes, 0, index)
	} else {
		t.Indexes = append(t.Indexes, index)
	}
}

func indexSubject(index *schema.Index) string {
	switch {
	case index.Primary:
		return "primary key"
	case index.Name == "":
		return "unique key on " + dialect.JoinWith(index.Parts, ", ", func(part schema.IndexPart) string { return part.Column })
	}
	return "index " + index.Name
}

func (t *tableReading) keyText(index *schema.Index) keyText {
	if index.Primary {
		return t.text.primary
	}
	var columns string
	for _, part := range index.Parts {
		columns += sqlexpr.Fold(part.Column) + "\x00"
	}
	if at := slices.IndexFunc(t.text.uniques, func(key keyText) bool { return key.columns == columns }); at >= 0 {
		return t.text.uniques[at]
	}
	return keyText{}
}

func (r *schemaReader) readParts(t *tableReading, index *schema.Index, native *nativeIndex) error {
	const column, descending, collation, isKey = 1, 3, 4, 5
	rows, err := r.pragma("index_xinfo", index.Name)
	texts, where := readIndexText(r.indexSQL[sqlexpr.Fold(index.Name)])
	for i, row := range rows {
		if row[isKey] != "1" {
			break
		}
		part, usual := schema.IndexPart{Descending: row[descending] == "1"}, ""
		if at := integer(row[column]); at >= 0 {
			part.Column, usual = t.Columns[at].Name, t.Columns[at].Native.(*nativeColumn).collation
		} else if i < len(texts) {
			part.Expression = r.expression(t, texts[i])
		}
		own := row[collation]
		if strings.EqualFold(own, cmp.Or(usual, "BINARY")) {
			own = ""
		}
		index.Parts, native.collations = append(index.Parts, part), append(native.collations, own)
	}
	if where != "" {
		index.Where = r.expression(t, where)
	}
	return err
}

func (r *schemaReader) readForeignKeys(t *tableReading) error {
	if len(t.text.foreignKeys) == 0 {
		return nil
	}
	const id, parent, from, to, onUpdate, onDelete = 0, 2, 3, 4, 5, 6
	rows, err := r.pragma("foreign_key_list", t.Name.Name)
	keys := make([]schema.ForeignKey, len(t.text.foreignKeys))
	for _, row := range rows {
		// They are numbered from the last.
		at := max(len(keys)-1-int(integer(row[id])), 0)
		key, text := &keys[at], t.text.foreignKeys[at]
		key.Name, key.Deferrable, key.Deferred = text.name, text.deferrable, text.deferred
		key.OnUpdate, key.OnDelete = strings.TrimPrefix(row[onUpdate], "NO ACTION"), strings.TrimPrefix(row[onDelete], "NO ACTION")
		key.Parent.Name, key.Columns = row[parent], append(key.Columns, row[from])
		if row[to] != "" {
			key.ParentColumns = append(key.ParentColumns, row[to])
		}
	}
	for _, key := range keys {
		if r.resolve(t, &key) {
			t.ForeignKeys = append(t.ForeignKeys, key)
			continue
		}
		t.Lacks = append(t.Lacks, schema.Lack{
			Subject: "foreign key on " + strings.Join(key.Columns, ", ") + ": what it refers to in " + key.Parent.Name + " does not exist"})
	}
	return err
}

// resolve spells a key's names as the parent does. SQLite takes them in any case,
// takes none for the primary key, and does not mind if they name nothing.
func (r *schemaReader) resolve(t *tableReading, key *schema.ForeignKey) bool {
	parent := r.tables[sqlexpr.Fold(key.Parent.Name)]
	if parent == nil || parent.Form != schema.Base {
		return false
	}
	if key.Parent = parent.Name; key.ParentColumns == nil {
		key.ParentColumns = slices.Clone(parent.key)
	}
	if len(key.ParentColumns) != len(key.Columns) {
		return false
	}
	for i, name := range key.ParentColumns {
		at := slices.IndexFunc(parent.Columns, func(c schema.ColumnDefinition) bool { return sqlexpr.Fold(c.Name) == sqlexpr.Fold(name) })
		if at < 0 {
			return false
		}
		key.ParentColumns[i] = parent.Columns[at].Name
		adoptType(t.Column(key.Columns[i]), &parent.Columns[at])
	}
	return true
}

// adoptType has a column mean what the one that it refers to means, where it says less.
// Other engines want both of one type.
func adoptType(child, parent *schema.ColumnDefinition) {
	if child.Family == schema.Untyped || child.Family == parent.Family && (child.Family == schema.Integer || child.Type.Length == 0 && child.Family == schema.Text) {
		declared := child.Type.SQL
		child.Family, child.Type = parent.Family, parent.Type
		child.Type.SQL = declared
	}
}
