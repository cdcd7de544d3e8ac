package migration

import (
	"context"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

const countTag = "/* levada count */ "

// number runs a query that gives one.
func number(ctx context.Context, lease dialect.Leaser, sql string) (int64, error) {
	var text []byte
	if err := dialect.EachRow(ctx, lease, countTag+sql, func(row record.Row) { text = value.AppendText(nil, row[0]) }); err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(text), 10, 64)
}

func (m *Migration) countSource(ctx context.Context, t *table) (*int64, error) {
	rows, err := number(ctx, m.Read, t.Select(m.Source, []string{m.Source.Count()}))
	return &rows, err
}

// targetName is in the target's own letter case.
func (t *table) targetName() schema.TableName {
	if t.Existing != nil {
		return t.Existing.Name
	}
	return t.Wanted.Name
}

func (t *table) onTarget(column string) dialect.Select {
	return dialect.Select{Columns: []string{column}, Table: t.targetName(), Only: len(t.Parts) > 0}
}

func (m *Migration) countTarget(ctx context.Context, t *table) (int64, error) {
	return number(ctx, m.Target.Reader, m.Target.Select(t.onTarget(m.Target.Count())))
}

func (m *Migration) hasRows(ctx context.Context, t *table) (bool, error) {
	return anyRow(ctx, m.Target, t.onTarget("1"))
}

// sourceHasRows is for a table that is not a query.
func (m *Migration) sourceHasRows(ctx context.Context, t *table) (found bool, err error) {
	query := dialect.Select{Columns: []string{"1"}, Table: t.Source.Name, Only: t.Only, Limit: 1}
	if t.Filter != "" {
		query.Where = []string{t.Filter}
	}
	err = dialect.EachRow(ctx, m.Read, countTag+m.Source.Select(query), func(record.Row) { found = true })
	return found, err
}

func anyRow(ctx context.Context, database dialect.Database, query dialect.Select) (found bool, err error) {
	query.Columns, query.Limit = []string{"1"}, 1
	err = dialect.EachRow(ctx, database.Reader, countTag+database.Select(query), func(record.Row) { found = true })
	return found, err
}
