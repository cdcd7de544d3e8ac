package sqlite

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// chooseRowid finds the counter that SQLite can keep: it has only the one, for a key of one integer.
func (t *tableDraft) chooseRowid() {
	key := t.PrimaryKey()
	if key == nil {
		t.native.withoutRowid = false
	}
	// A strict table takes but a few types.
	t.native.strict = t.native.strict && !slices.ContainsFunc(t.Columns, func(c schema.ColumnDefinition) bool {
		return c.Override != "" && !slices.Contains([]string{"INT", "INTEGER", "REAL", "TEXT", "BLOB", "ANY"}, strings.ToUpper(c.Override))
	})
	if key == nil || len(key.Parts) != 1 {
		return
	}
	c := t.Column(key.Parts[0].Column)
	if c == nil || c.Counter == nil || c.Counter.Step < 0 || c.Family != schema.Integer || c.Override != "" && !strings.EqualFold(c.Override, "INTEGER") {
		return
	}
	// No unsigned key is beyond its counter.
	if c.Type.Kind == record.Int || c.Counter.Next < math.MaxInt64 {
		t.rowid, t.native.autoincrement = c, t.native.autoincrement || !t.sameEngine()
	}
}

func (t *tableDraft) addColumns() {
	for i := range t.Columns {
		c := &t.Columns[i]
		native, _ := c.Native.(*nativeColumn)
		if native == nil {
			native = &nativeColumn{}
		}
		described := schema.Column{Name: c.Name, NotNull: c.NotNull || t.inKey(c) && (!t.sameEngine() || t.native.withoutRowid)}
		line := strings.TrimSpace(quote(c.Name) + " " + t.declareColumn(c, &described))
		if described.NotNull {
			line += " NOT NULL" + native.onNull
		}
		if native.collation != "" && isBuiltIn(native.collation) {
			line += " COLLATE " + strings.ToUpper(native.collation)
		} else if t.ignoresPadding(c) {
			line += " COLLATE RTRIM"
		}
		line += t.automaticValue(c, &described)
		if c.Family == schema.Enum && c.Override == "" && len(c.Members) > 0 {
			line += " CHECK (" + quote(c.Name) + " IN (" + dialect.JoinWith(c.Members, ", ", textLiteral) + "))"
		}
		t.design.Add = append(t.design.Add, "ALTER TABLE "+quoteTable(t.Name)+" ADD COLUMN "+line)
		t.lines, t.design.Columns = append(t.lines, line+comment(c.Comment)), append(t.design.Columns, described)
	}
}

func (t *tableDraft) inKey(c *schema.ColumnDefinition) bool {
	key := t.PrimaryKey()
	return key != nil && slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Column == c.Name })
}

// plainType matches a type that needs no quotes.
var plainType = regexp.MustCompile(`^(?:[A-Za-z_][\w ]*(?:\([\d, +-]+\))?)?$`)

// declareColumn returns the column's type as SQL.
func (t *tableDraft) declareColumn(c *schema.ColumnDefinition, described *schema.Column) (sql string) {
	declared := c.Override
	switch native, _ := c.Native.(*nativeColumn); {
	case declared != "":
	case !t.sameEngine():
		declared = t.typeFor(c)
	case native != nil && (c.Family != schema.Boolean || t.native.strict):
		declared, sql = native.shown, native.declared
	default:
		if declared = c.Type.SQL; !plainType.MatchString(declared) {
			sql = quote(declared)
		}
	}
	key := t.PrimaryKey()
	switch soleKey := t.inKey(c) && len(key.Parts) == 1; {
	case c == t.rowid:
		if sql = "INTEGER"; !t.sameEngine() && integerBits[declared] > 0 {
			sql += " " + remark(declared)
		}
		declared, described.Type.Kind, described.NotNull, described.HasDefault = "INTEGER", record.Int, true, true
	case soleKey && strings.EqualFold(declared, "INTEGER") && c.Override == "" && !t.native.withoutRowid:
		declared, sql = "INT", "" // or it would become the rowid, and take nothing but integers
	}
	if described.Type.SQL = declared; t.native.strict {
		described.Type.Kind = strictKinds[strings.ToUpper(declared)]
	} else if t.sameEngine() && strings.EqualFold(declared, "ANY") && t.Native != nil && t.Native.(*nativeTable).strict {
		described.Type.SQL, declared, sql = "", "", "" // outside a strict table ANY turns text into numbers
	}
	described.Type.ForNumbers = isForNumbers(declared)
	if sql == "" {
		return declared
	}
	return sql
}

// automaticValue spells the counter, the expression or the default of a column.
func (t *tableDraft) automaticValue(c *schema.ColumnDefinition, described *schema.Column) string {
	subject := "column " + c.Name
	switch {
	case c == t.rowid:
		if c.Counter.Step > 1 {
			t.note(schema.Changed, subject, fmt.Sprintf("it counts by 1, and not by %d", c.Counter.Step))
		}
		key := t.PrimaryKey()
		sql := " " + named(key.Name, "PRIMARY KEY") + nativeOf(key).onConflict
		if t.native.autoincrement {
			sql += " AUTOINCREMENT"
		}
		return sql
	case c.Counter != nil:
		t.note(schema.NotCarried, subject+": identity", "SQLite counts only upwards, in a primary key of one signed integer")
	case c.Computed != nil:
		sql, err := t.spell(c.Computed, sqlexpr.AsComputed, c)
		if err == nil && t.inKey(c) {
			err = errors.New("SQLite allows none in a primary key")
		}
		if err != nil {
			t.note(schema.NotCarried, subject+": generation", err.Error()+"; its values are copied")
			return ""
		}
		if described.Generated = true; c.Virtual {
			return " GENERATED ALWAYS AS (" + sql + ") VIRTUAL"
		}
		return " GENERATED ALWAYS AS (" + sql + ") STORED"
	case c.Default != nil:
		sql, err := t.spell(c.Default, sqlexpr.AsDefault, c)
		if described.HasDefault = err == nil; err == nil {
			return " DEFAULT " + sql
		}
		t.note(schema.NotCarried, subject+": default", err.Error())
	}
	return ""
}
