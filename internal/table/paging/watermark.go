package paging

import (
	"cmp"
	"context"
	"fmt"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Since spells the condition for the rows that may have changed since a mark of
// the one tracked column: those that tie with it, and those with NULL, are among
// them. It is empty if that is every row. The look-back may be nil.
func (p *Plan) Since(mark Key, lookBack *LookBack) (string, error) {
	from, err := cmp.Or(lookBack, &LookBack{}).from(p.Tracked[0], mark)
	if err != nil || len(from) == 0 {
		return "", err
	}
	c := conditions{Plan: p}
	condition := c.comparison(p.Tracked, ">=", from)
	if !p.Tracked[0].NotNull {
		condition = "(" + condition + " OR " + c.isNull(p.Tracked[0]) + ")"
	}
	return condition, c.err
}

// Greatest returns the mark of a query of the one tracked column, or none if it
// has no value, and the number of its rows.
func (p *Plan) Greatest(ctx context.Context, lease dialect.Leaser, query string) (mark Key, rows int64, err error) {
	column := p.quote(p.Tracked)[0]
	if settled := p.settled(p.Tracked[0]); settled != "" {
		column = "CASE WHEN " + settled + " THEN " + column + " END"
	}
	sql := fmt.Sprintf("%sSELECT max(%s) AS levada_mark, %s AS levada_count FROM (%s) levada_rows", boundaryTag, column, p.Syntax.Count(), query)
	var fault error
	err = dialect.EachRow(ctx, lease, sql, func(row record.Row) {
		if rows = row[1].Int; row[0].Kind != record.Null {
			if whole, ok := value.Parse(record.Int, row[0].Bytes); ok && row[0].Kind == record.Decimal && p.Tracked[0].Type.Kind == record.Int {
				row[0] = whole // an aggregate may lose the size of its column
			}
			mark, fault = keyOf(p.Tracked, row)
		}
	})
	return mark, rows, cmp.Or(err, fault)
}

// settled spells the condition for the values that a mark may take, which no row
// that commits later can be below. It is empty where the server cannot tell.
func (p *Plan) settled(column schema.Column) string {
	if column.Ceiling == "" {
		return ""
	}
	return p.Syntax.Quote(column.Name) + " < " + column.Ceiling
}
