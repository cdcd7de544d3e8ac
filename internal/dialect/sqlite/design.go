package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
)

func (syntax) Naming(schema.Server) dialect.Naming {
	return dialect.Naming{
		Fit: func(kind dialect.NameKind, name string, _ int) string {
			if kind == dialect.SchemaName {
				return mainSchema
			}
			name = strings.ReplaceAll(name, "\x00", "_")
			if (kind == dialect.TableName || kind == dialect.IndexName) && strings.HasPrefix(sqlexpr.Fold(name), "sqlite_") {
				return "_" + name
			}
			return name
		},
		Key: func(_ dialect.NameKind, name string) string { return sqlexpr.Fold(name) },
		Space: func(kind dialect.NameKind) (string, bool) {
			switch kind {
			case dialect.SchemaName:
				return "schemas", false
			case dialect.TableName, dialect.IndexName:
				return "tables and indexes", false
			case dialect.ColumnName:
				return "columns", true
			case dialect.ForeignKeyName:
				return "foreign keys", true
			}
			return "checks", true
		},
	}
}

// tableDraft is a table while it is designed.
type tableDraft struct {
	*schema.Definition
	from, to schema.Server
	// native is empty for a table of another engine.
	native nativeTable
	design dialect.TableDesign
	// rowid is the column that becomes the INTEGER PRIMARY KEY, if any.
	rowid *schema.ColumnDefinition
	// lines are the columns, and then the constraints.
	lines []string
	// uniques has the sorted columns of each key that a foreign key can refer to.
	uniques [][]string
}

func (syntax) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	design := &dialect.Design{Preamble: []string{"PRAGMA foreign_keys = OFF"}}
	drafts := map[schema.TableName]*tableDraft{}
	for _, table := range wanted.Tables {
		t := &tableDraft{Definition: table, from: wanted.Server, to: target}
		if native, ok := table.Native.(*nativeTable); ok {
			t.native = *native
		}
		t.chooseRowid()
		t.addColumns()
		t.addIndexes()
		t.addChecks()
		drafts[table.Name] = t
	}
	for _, table := range wanted.Tables {
		t := drafts[table.Name]
		for _, key := range t.ForeignKeys {
			t.addForeignKey(key, drafts[key.Parent])
		}
		design.Tables = append(design.Tables, t.complete())
	}
	for _, support := range wanted.Supports {
		design.Notes = append(design.Notes, support.Unmade()...)
	}
	return design
}

func (t *tableDraft) sameEngine() bool { return t.from.Engine == "sqlite" }

func (t *tableDraft) note(kind schema.NoteKind, subject, text string) {
	t.design.Notes = append(t.design.Notes, schema.Note{Kind: kind, Subject: subject, Text: text})
}

func (t *tableDraft) spell(e *schema.Expression, use sqlexpr.Use, column *schema.ColumnDefinition) (string, error) {
	site := translate.At(use, t.Definition, column, t.from, t.to)
	if column != nil {
		site.Given.ForNumbers = isForNumbers(column.Override)
	}
	return spellExpression(e, site)
}

func (t *tableDraft) complete() dialect.TableDesign {
	var options []string
	if t.native.withoutRowid && t.PrimaryKey() != nil {
		options = append(options, " WITHOUT ROWID")
	}
	if t.native.strict {
		options = append(options, " STRICT")
	}
	sql := "CREATE TABLE " + quoteTable(t.Name) + " (" + comment(t.Comment) + "\n  " + strings.Join(t.lines, ",\n  ") + "\n)" + strings.Join(options, ",")
	t.design.Create = dialect.Step{What: "table " + t.Name.Name, SQL: []string{sql}, Done: exists("table", t.Name.Name)}
	var next int64
	if t.rowid != nil && t.native.autoincrement {
		next = t.rowid.Counter.Next
	}
	t.design.Finish = finish(t.Name, next)
	return t.design
}

// comment is the one way to keep a remark: SQLite stores a statement as it was written.
func comment(text string) string {
	if text == "" {
		return ""
	}
	text = strings.NewReplacer("*/", "* /", "\x00", " ").Replace(text)
	return " /* " + strings.Join(strings.Fields(text), " ") + " */"
}

func exists(kind, name string) string {
	return fmt.Sprintf("SELECT 1 FROM sqlite_schema WHERE type = '%s' AND name = %s COLLATE NOCASE", kind, textLiteral(name))
}

func named(name, constraint string) string {
	if name == "" {
		return constraint
	}
	return "CONSTRAINT " + quote(name) + " " + constraint
}

func (t *tableDraft) addChecks() {
	for _, check := range t.Checks {
		subject := "check " + check.Name
		if check.Name == "" {
			subject = "check (" + check.Condition.SQL + ")"
		}
		switch sql, err := t.spell(check.Condition, sqlexpr.AsCheck, nil); {
		case err != nil:
			t.note(schema.NotCarried, subject, err.Error())
		case check.Unvalidated:
			t.note(schema.NotCarried, subject, "rows of the source may break it, and SQLite would refuse them")
		default:
			t.lines = append(t.lines, named(check.Name, "CHECK ("+sql+")"))
		}
	}
}

// addForeignKey puts the key in CREATE TABLE, as SQLite can add none later. Writers
// do not enforce it, so it is for the caller to look for orphans.
func (t *tableDraft) addForeignKey(key schema.ForeignKey, parent *tableDraft) {
	subject := "foreign key " + key.Name
	if key.Name == "" {
		subject = "foreign key on " + strings.Join(key.Columns, ", ")
	}
	columns := slices.Sorted(slices.Values(key.ParentColumns))
	if parent == nil || !t.sameEngine() && !slices.ContainsFunc(parent.uniques, func(unique []string) bool { return slices.Equal(unique, columns) }) {
		t.note(schema.NotCarried, subject, "SQLite needs a unique key on just the columns that it refers to")
		return
	}
	if note, found := t.mismatch(key, parent); found {
		note.Subject = subject
		t.design.Notes = append(t.design.Notes, note)
		return
	}
	sql := "FOREIGN KEY (" + dialect.JoinWith(key.Columns, ", ", quote) + ") REFERENCES " + quote(key.Parent.Name) + " (" + dialect.JoinWith(key.ParentColumns, ", ", quote) + ")"
	if key.OnDelete != "" {
		sql += " ON DELETE " + key.OnDelete
	}
	if key.OnUpdate != "" {
		sql += " ON UPDATE " + key.OnUpdate
	}
	if key.Deferred {
		sql += " DEFERRABLE INITIALLY DEFERRED"
	} else if key.Deferrable {
		sql += " DEFERRABLE"
	}
	if !t.sameEngine() && slices.ContainsFunc(key.ParentColumns, func(name string) bool { return parent.Column(name).Folds }) {
		t.note(schema.Changed, subject, "SQLite matches its text exactly, so a row that refers to 'US' as 'us' is an orphan there")
	}
	if key.MatchFull && len(key.Columns) > 1 {
		t.note(schema.Changed, subject, "SQLite has no MATCH FULL, so it takes a key of which a part is NULL")
	}
	t.lines = append(t.lines, named(key.Name, sql))
	t.design.ForeignKeys = append(t.design.ForeignKeys, dialect.KeyDesign{Key: key})
}
