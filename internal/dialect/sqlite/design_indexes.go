package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

func nativeOf(index *schema.Index) *nativeIndex {
	if native, ok := index.Native.(*nativeIndex); ok {
		return native
	}
	return &nativeIndex{}
}

func (t *tableDraft) addIndexes() {
	for i := range t.Indexes {
		index, uniques := &t.Indexes[i], len(t.uniques)
		step, err := t.addIndex(index)
		if err != nil {
			t.note(schema.NotCarried, indexSubject(index), err.Error())
			continue
		}
		if step.SQL != nil { // there is one writer, so nothing is gained by running them side by side
			t.design.AddWave(index.Later, step)
		}
		if len(t.uniques) > uniques {
			t.design.Unique = append(t.design.Unique, i)
		}
		if index.Unique || index.Primary {
			t.noteUniqueness(index)
		}
	}
}

// addIndex makes it a line of CREATE TABLE, or else returns its step.
func (t *tableDraft) addIndex(index *schema.Index) (step dialect.Step, err error) {
	if index.Method != "" && !strings.EqualFold(index.Method, "hash") && !index.Primary {
		return step, fmt.Errorf("SQLite has no index of the kind %s", index.Method)
	}
	parts, columns, err := t.spellParts(index)
	if err != nil {
		return step, err
	}
	where := ""
	if index.Where != nil {
		if where, err = t.spell(index.Where, sqlexpr.AsIndexFilter, nil); err != nil {
			return step, err
		}
		where = " WHERE " + where
	}
	whole := len(columns) == len(index.Parts) && where == ""
	if whole && (index.Unique || index.Primary) {
		t.uniques = append(t.uniques, slices.Sorted(slices.Values(columns)))
	}
	switch native := nativeOf(index); {
	case index.Primary && t.rowid != nil:
	case index.Primary:
		t.lines = append(t.lines, named(index.Name, "PRIMARY KEY ("+parts+")"+native.onConflict))
	case whole && index.Unique && (native.constraint || index.Name == ""):
		t.lines = append(t.lines, named(index.Name, "UNIQUE ("+parts+")"+native.onConflict))
	case index.Name == "":
		return step, errors.New("it has no name")
	default:
		create := "CREATE INDEX "
		if index.Unique {
			create = "CREATE UNIQUE INDEX "
		}
		sql := create + quote(index.Name) + " ON " + quote(t.Name.Name) + comment(index.Comment) + " (" + parts + ")" + where
		return dialect.Step{What: "index " + index.Name, SQL: []string{sql}, Done: exists("index", index.Name)}, nil
	}
	return step, nil
}

// spellParts also returns those that are whole columns.
func (t *tableDraft) spellParts(index *schema.Index) (sql string, columns []string, err error) {
	parts, collations := make([]string, len(index.Parts)), nativeOf(index).collations
	for i, part := range index.Parts {
		switch {
		case part.Expression != nil:
			if parts[i], err = t.spell(part.Expression, sqlexpr.AsIndexPart, nil); err != nil {
				return "", nil, err
			}
		case part.Prefix > 0 && index.Unique && !index.Primary:
			parts[i] = fmt.Sprintf("substr(%s, 1, %d)", quote(part.Column), part.Prefix)
		default:
			parts[i], columns = quote(part.Column), append(columns, part.Column)
		}
		if len(collations) == len(parts) && collations[i] != "" && isBuiltIn(collations[i]) {
			parts[i] += " COLLATE " + strings.ToUpper(collations[i])
		}
		if part.Descending {
			parts[i] += " DESC"
		}
	}
	return strings.Join(parts, ", "), columns, nil
}

// noteUniqueness says where a key takes rows that the source's would refuse.
func (t *tableDraft) noteUniqueness(index *schema.Index) {
	if t.sameEngine() {
		return
	}
	has := func(holds func(part schema.IndexPart) bool) bool { return slices.ContainsFunc(index.Parts, holds) }
	subject := indexSubject(index)
	if has(func(p schema.IndexPart) bool { return p.Expression == nil && t.Column(p.Column).Folds }) {
		t.note(schema.NotCarried, subject+": case-insensitive uniqueness", "SQLite takes texts that differ in case or accents for different")
	}
	if has(func(p schema.IndexPart) bool {
		return p.Expression != nil && p.Expression.Tree.Uses(sqlexpr.Lower, sqlexpr.Upper)
	}) {
		t.note(schema.Changed, subject, "SQLite changes the case of ASCII letters alone")
	}
	if index.Primary && has(func(p schema.IndexPart) bool { return p.Prefix > 0 }) {
		t.note(schema.Changed, subject, "it is on whole values, and not on their beginnings")
	}
	if index.Deferrable {
		t.note(schema.Changed, subject, "SQLite cannot defer it")
	}
}
