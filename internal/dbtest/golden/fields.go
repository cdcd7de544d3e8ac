package golden

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// ForFields returns what UpdateDatabaseTable would send to make a table of many
// types, keyed by text, and to add each of its other columns.
func ForFields(designer dialect.Designer, target schema.Server) []string {
	name := schema.TableName{Schema: target.DefaultSchema, Name: "Orders"}
	key := schema.Index{Primary: true, Unique: true, Parts: []schema.IndexPart{{Column: "code"}}}
	table := &schema.Definition{Name: name, Was: name, Indexes: []schema.Index{key}}
	for _, field := range []record.Field{
		{Name: "code", Kind: record.String}, {Name: "odd] 'name", Kind: record.String, SQLType: "varchar(7)"},
		{Name: "note", Kind: record.String}, {Name: "n", Kind: record.Int}, {Name: "paid", Kind: record.Bool},
		{Name: "total", Kind: record.Decimal, Precision: 23, Scale: 3}, {Name: "ratio", Kind: record.Float64},
		{Name: "day", Kind: record.Date}, {Name: "at", Kind: record.Instant, SQLType: "timestamp(3) with time zone"},
		{Name: "raw", Kind: record.Bytes}, {Name: "token", Kind: record.UUID},
	} {
		table.Columns = append(table.Columns, schema.ColumnFor(field))
	}
	table.Columns[0].NotNull = true
	design := designer.Design(&schema.Catalogue{Tables: []*schema.Definition{table}}, target).Tables[0]
	return append(design.Whole().SQL, design.Add[1:]...)
}
