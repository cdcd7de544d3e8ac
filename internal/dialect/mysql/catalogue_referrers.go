package mysql

import (
	"context"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
)

var _ dialect.ReferrerFinder = (*conn)(nil)

func (c *conn) Referrers(ctx context.Context, also func(schema string) bool) (names []string, err error) {
	err = c.do(ctx, func() error {
		names, err = c.link.referrers(ctx, also)
		return err
	})
	return names, err
}

// referrers asks each database by itself, since MariaDB opens every table that a condition on the schema does not rule out.
func (l *link) referrers(ctx context.Context, also func(schema string) bool) (names []string, err error) {
	read, others, err := l.databases(ctx, also)
	if err != nil {
		return nil, err
	}
	for _, name := range others {
		parents, err := l.textSet(ctx, "SELECT DISTINCT CAST(REFERENCED_TABLE_SCHEMA AS BINARY) FROM information_schema.KEY_COLUMN_USAGE "+
			"WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA = "+quoteText(name))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(read, func(parent string) bool { return parents[parent] }) {
			names = append(names, name)
		}
	}
	return names, nil
}
