package migration

import (
	"context"

	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

// window returns the condition for the rows from a table's mark on, if it has one.
// It records how many they are, and the mark that they lead to.
func (m *Migration) window(ctx context.Context, t *table, record *tableRecord) (where []string, err error) {
	column := t.Source.Column(t.Watermark).Column
	pages := paging.Plan{Syntax: m.Source, Table: t.Source.Name, Tracked: []schema.Column{column}}
	lookBack, err := paging.ParseLookBack(m.Settings.LookBack)
	if err != nil {
		return nil, err
	}
	if lookBack != nil && lookBack.Check(column.Name, column.Type.Kind) != nil {
		m.Log.Warn("--look-back does not suit this watermark, and is not used for it", "table", t.Name, "column", column.Name)
		lookBack = nil
	}
	since, err := pages.Since(record.Mark, lookBack)
	if err != nil {
		return nil, err
	}
	if since != "" {
		where = []string{since}
	}
	query := t.Select(m.Source, []string{m.Source.Quote(column.Name)}, where...)
	record.NextMark, record.Window, err = pages.Greatest(ctx, m.Read, query)
	return where, err
}
