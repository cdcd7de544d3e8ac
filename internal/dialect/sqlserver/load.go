package sqlserver

import (
	"cmp"
	"context"
	"slices"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// load is one call of Load. Its rows go by bulk copy straight into the table where
// that is known to be exact, and otherwise into a temporary table, from which one
// statement takes them.
type load struct {
	dialect.Load
	conn  *conn
	table *relation
	// sent are the columns that travel.
	sent []sentColumn
	// deleted is the count of a DeleteOne.
	deleted int64
}

type sentColumn struct {
	*tableColumn
	// field is its index in a row.
	field   int
	isKey   bool
	encoder *encoder
}

func (c *conn) Load(ctx context.Context, plan dialect.Load, source dialect.RowSource) (count int64, err error) {
	if !c.inTransaction() {
		return 0, errNoTransaction
	}
	rows := &watchedSource{RowSource: source}
	var l *load
	err = c.do(ctx, func() (err error) {
		if l, err = c.planLoad(ctx, plan); err != nil {
			return err
		}
		if l.isDirect() {
			return l.direct(ctx, rows)
		}
		return l.staged(ctx, rows)
	})
	if rows.err != nil && ctx.Err() == nil {
		return rows.count, rows.err
	}
	if err == nil && plan.Statement == dialect.DeleteOne {
		return l.deleted, nil
	}
	return rows.count, err
}

// triggerEvents has the bit of each event that a statement causes, by its number in sys.trigger_events.
var triggerEvents = map[dialect.Statement]int64{
	dialect.Insert: 1 << 1, dialect.InsertIgnore: 1 << 1, dialect.Upsert: 1<<1 | 1<<2, dialect.Update: 1 << 2, dialect.Delete: 1 << 3,
	dialect.DeleteOne: 1 << 3,
}

// planLoad reads the table afresh: the driver encodes by the types that it finds, and would wrap a value of an older one.
func (c *conn) planLoad(ctx context.Context, plan dialect.Load) (_ *load, err error) {
	if err := c.repin(ctx); err != nil {
		return nil, err
	}
	if c.target == nil || c.targetName != plan.Table {
		if c.target, err = c.link.findTarget(ctx, plan.Table); err != nil {
			return nil, err
		}
		c.targetName = plan.Table
	}
	l := &load{Load: plan, conn: c, table: c.target}
	if l.table.number("instead_of")&triggerEvents[plan.Statement] != 0 {
		return nil, dialect.Errorf(dialect.BadStatement, "%s has an INSTEAD OF trigger, so there is no telling what becomes of a row; "+
			"disable the trigger, or load the table that it writes to", plan.Table)
	}
	for i, planned := range plan.Columns {
		at := slices.IndexFunc(l.table.columns, func(found *tableColumn) bool { return found.Name == planned.Name })
		if at < 0 || l.table.columns[at].Type.SQL != planned.Type.SQL {
			return nil, dialect.Errorf(dialect.BadStatement, "table %s no longer has a column %s of type %s", plan.Table, planned.Name, planned.Type.SQL)
		}
		column := sentColumn{tableColumn: l.table.columns[at], field: i, isKey: slices.Contains(plan.Keys, i)}
		if plan.Statement == dialect.Delete && !column.isKey {
			continue
		}
		column.encoder = newEncoder(column.typ, column.codePage)
		column.encoder.notNull = column.NotNull
		l.sent = append(l.sent, column)
	}
	if len(l.sent) == 0 || plan.Statement != dialect.Insert && len(plan.Keys) == 0 {
		return nil, dialect.Errorf(dialect.BadStatement, "a load needs a column, and any but an insert needs a key")
	}
	return l, nil
}

// isDirect is false wherever bulk copy differs from INSERT, or may:
//
//  1. In an Attempt, since an error in the midst of it may cost the transaction.
//  2. With triggers, whose rows the driver would add to its count, or IGNORE_DUP_KEY,
//     under which only the count of an INSERT is known to leave out what was dropped.
//  3. With a default to apply, under KEEP_NULLS.
//  4. With text in another code page than the database's, which the driver does not declare.
//  5. With types that the driver sends as others, or not at all.
func (l *load) isDirect() bool {
	if l.Statement != dialect.Insert || l.conn.attempts > 0 || l.table.is("has_triggers") || l.table.is("ignores_duplicates") || l.table.form() != schema.Base {
		return false
	}
	for _, c := range l.table.columns {
		at := slices.IndexFunc(l.sent, func(sent sentColumn) bool { return sent.tableColumn == c })
		switch {
		case c.is("is_column_set"), at < 0 && c.is("has_default"):
			return false
		case at < 0:
		case c.typ.isNarrow() && (l.sent[at].encoder.page == nil || c.codePage != l.conn.link.server.codePage):
			return false
		case !c.typ.isNarrow() && stageType(c.typ).name != c.typ.name, c.typ.name == "text":
			return false
		}
	}
	return true
}

// direct keeps identity values by naming their column, which is all that the protocol has for it.
func (l *load) direct(ctx context.Context, rows *watchedSource) error {
	var names []string
	for _, c := range l.sent {
		names, c.encoder.wide = append(names, c.Name), !c.typ.isNarrow()
	}
	stored, err := l.copyIn(ctx, quoteTable(l.table.name), names, rows, false)
	if err == nil && rows.err == nil && stored != rows.count {
		return l.shortfall()
	}
	return err
}

func (l *load) shortfall() error {
	if l.table.is("ignores_duplicates") {
		return dialect.Errorf(dialect.Duplicate, "an index of %s with IGNORE_DUP_KEY would drop a row whose key is there already", l.Table)
	}
	return dialect.Errorf(dialect.Transient, "the server stored another number of rows than it was sent, and gave no reason")
}

var bulkOptions = mssql.BulkOptions{KeepNulls: true, CheckConstraints: true, FireTriggers: true}

// copyIn sends the rows, each with its number if they are numbered. A bulk copy cannot be called
// off, so at a fault of ours or of the source it ends early, and the caller's rollback undoes it.
func (l *load) copyIn(ctx context.Context, table string, names []string, rows *watchedSource, numbered bool) (stored int64, err error) {
	link := l.conn.link
	var refused error
	err = link.call(ctx, func() error {
		bulk := link.driver.(*mssql.Conn).CreateBulkContext(unending, table, names)
		bulk.Options = bulkOptions
		cells := make([]any, len(names))
		for !link.broken.Load() {
			row, ok := rows.next()
			if !ok {
				break
			}
			if refused = l.encodeRow(row, cells); refused != nil {
				break
			}
			if numbered {
				cells[len(l.sent)] = rows.count
			}
			if err := bulk.AddRow(cells); err != nil {
				return err
			}
		}
		stored, err = bulk.Done()
		return err
	})
	if err == nil {
		err = cmp.Or(ctx.Err(), refused)
	}
	return stored, err
}

func (l *load) encodeRow(row record.Row, cells []any) (err error) {
	for i := range l.sent {
		c := &l.sent[i]
		if cells[i], err = c.encoder.encode(row[c.field]); err != nil {
			return badValue(c.Name, err)
		}
	}
	return nil
}

// watchedSource keeps the error of the rows apart from ours, since it must come back as it is.
type watchedSource struct {
	dialect.RowSource
	count int64
	err   error
}

func (s *watchedSource) next() (record.Row, bool) {
	row, err := s.Read()
	if err == nil {
		s.count++
	} else if !isEnd(err) {
		s.err = err
	}
	return row, err == nil
}
