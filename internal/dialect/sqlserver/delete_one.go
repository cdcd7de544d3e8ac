package sqlserver

import (
	"context"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// deleteEach deletes one row for each that is staged.
func (l *load) deleteEach(ctx context.Context, count int64) error {
	sql := "DELETE TOP (1) t FROM " + quoteTable(l.table.name) + " AS t JOIN (SELECT n, " +
		list(l.sent, func(c sentColumn) string { return c.converted() + " AS " + c.name() }) + " FROM " + stage + ") AS s ON " +
		dialect.JoinWith(l.sent, " AND ", sentColumn.sameValue) + " WHERE s.n = "
	for n := range count {
		deleted, err := l.conn.link.exec(ctx, sql+digits(n+1))
		if err != nil {
			return err
		}
		l.deleted += min(deleted, 1) // the driver adds the rows of triggers
	}
	return nil
}

// sameValue compares text and bytes as they are: the server would overlook their ends, and has no = for some of their types.
func (c sentColumn) sameValue() string {
	ours, theirs := "s."+c.name(), "t."+quote(c.Name)
	exact := func(value string) string {
		switch c.Type.Kind {
		case record.String:
			if value = castAs(value, "nvarchar(max)"); c.Type.Padded {
				value = "RTRIM(" + value + ")"
			}
		case record.Bytes:
		default:
			return value
		}
		return castAs(value, "varbinary(max)") + " + 0x01"
	}
	return "(" + exact(theirs) + " = " + exact(ours) + " OR " + theirs + " IS NULL AND " + ours + " IS NULL)"
}
