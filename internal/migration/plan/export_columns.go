package plan

import (
	"context"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Fields asks the source how a read gives the columns of the Pairs.
func (t *Table) Fields(ctx context.Context, source dialect.Database) ([]record.Field, error) {
	var columns []string
	for _, pair := range t.Pairs {
		columns = append(columns, source.Quote(pair.From.Name))
	}
	return fieldsOf(ctx, source, "/* levada plan */ "+t.Select(source, columns, never))
}

// FileColumn is what rules judge a value in a file by: the standard type of its kind, within the years 1 to 9999.
// With notNull, as the manifest has it, no rule gives a NULL.
func FileColumn(field record.Field, notNull bool) schema.Column {
	t := schema.Type{Kind: field.Kind, SQL: field.SQLType, Precision: field.Precision, Scale: field.Scale}
	first, last := value.Days(1, 1, 1), value.Days(9999, 12, 31)
	switch field.Kind {
	case record.Date:
		t.Min, t.Max = first, last
	case record.Timestamp, record.Instant:
		t.Min, t.Max, t.Scale = first*value.Day, (last+1)*value.Day-1, 6
	case record.Time:
		t.Scale = 6
	}
	return schema.Column{Name: field.Name, Type: t, NotNull: notNull}
}
