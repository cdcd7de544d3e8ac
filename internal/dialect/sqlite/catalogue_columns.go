package sqlite

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// railsMark is a table that every database of Ruby on Rails has.
const railsMark = "ar_internal_metadata"

func (r *schemaReader) readColumns(t *tableReading) error {
	// What a column hides: 1 for the inner ones of a virtual table, 2 for VIRTUAL and 3 for STORED.
	const name, declared, notNull, fallback, keyPlace, hidden = 1, 2, 3, 4, 5, 6
	rows, err := r.pragma("table_xinfo", t.Name.Name)
	if err != nil {
		return err
	}
	if t.Form == schema.Base && len(rows) != len(t.text.columns) {
		return dialect.Errorf(dialect.Unusable, "table %s: its CREATE TABLE statement is not understood", t.Name.Name)
	}
	key := make([]string, len(rows)+1)
	for i, row := range rows {
		if row[hidden] == "1" {
			continue
		}
		c := schema.ColumnDefinition{Was: row[name]}
		c.Name, c.NotNull = row[name], row[notNull] == "1"
		if c.Family, c.Type = intent(row[declared]); c.Family == schema.Time && r.tables[railsMark] != nil {
			c.Family, c.Type = intent("DATETIME") // Rails puts 2000-01-01 before every time
			c.Type.SQL = row[declared]
		}
		if t.Form == schema.Base {
			c.Generated, c.Virtual = row[hidden] != "0", row[hidden] == "2"
			r.completeColumn(t, &c, t.text.columns[i], row[fallback])
		}
		if place := integer(row[keyPlace]); place > 0 {
			key[min(int(place), len(rows))] = c.Name
		}
		t.Columns = append(t.Columns, c)
	}
	t.key = slices.DeleteFunc(key, func(name string) bool { return name == "" })
	return nil
}

func isBuiltIn(collation string) bool {
	return slices.Contains([]string{"", "binary", "nocase", "rtrim"}, sqlexpr.Fold(collation))
}

func (r *schemaReader) completeColumn(t *tableReading, c *schema.ColumnDefinition, text columnText, fallback string) {
	native := &nativeColumn{declared: text.declared, shown: c.Type.SQL, onNull: text.onNull}
	c.Native = native
	if !strings.EqualFold(text.collation, "BINARY") {
		native.collation = text.collation
	}
	onlyPads := c.Type.Padded && strings.EqualFold(native.collation, "RTRIM")
	c.Folds, c.Disordered = native.collation != "" && c.Family == schema.Text && !onlyPads, !isBuiltIn(native.collation)
	if c.Disordered {
		t.Lacks = append(t.Lacks, schema.Lack{Subject: "column " + c.Name + ": COLLATE " + native.collation, Column: c.Name})
	}
	t.lackIf(text.onNull != "", c.Name, "NOT NULL"+text.onNull)
	if narrower := strings.Trim(text.remark, "/* "); c.Family == schema.Integer && text.remark == remark(narrower) && integerBits[narrower] > 0 {
		_, meant := intent(narrower)
		c.Type.Min, c.Type.Max = meant.Min, meant.Max
	}
	if c.Generated && c.Family == schema.Decimal {
		c.Type.Precision, c.Type.Scale = 0, 0 // it is computed in floating point, and not rounded
	}
	if c.HasDefault = fallback != ""; c.HasDefault && !strings.EqualFold(fallback, "NULL") {
		c.Default = r.expression(&tableReading{Definition: &schema.Definition{Name: t.Name}}, nameAsText(fallback))
	}
}

// remark keeps the width of an integer key, whose type must be INTEGER.
func remark(declared string) string { return "/* " + declared + " */" }

// nameAsText respells DEFAULT "new" and DEFAULT new, which are text.
func nameAsText(sql string) string {
	tokens, _ := grammar.Tokens(sql)
	if len(tokens) != 1 || grammar.IsLiteral(sql) || tokens[0].Kind == sqlexpr.WordToken && grammar.Clocks[sqlexpr.Fold(tokens[0].Text)] != "" {
		return sql
	}
	return dialect.QuoteWith("'", tokens[0].Text)
}
