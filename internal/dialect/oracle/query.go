package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// query is a read, which takes these statements:
//
//  1. One that gives no row describes it. More tell the types that the driver takes for others.
//  2. If it has LOBs, one finds the longest, so that a fetch can be sized.
//  3. One reads it, as a subquery if it is in a view or a column needs converting.
type query struct {
	sql  string
	args []any
	// asOf is the view's flashback clause, if there is one.
	asOf    string
	columns []resultColumn
}

func (c *conn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	if !isQuery(sql) {
		if _, err := c.Exec(ctx, sql, args...); err != nil {
			return nil, err
		}
		return &rows{end: io.EOF}, nil
	}
	var result *rows
	err := c.do(ctx, func() (err error) {
		q, grant := &query{}, grants["SELECT"]
		if c.view != nil && c.view.scn != "" {
			q.asOf, grant = asOf(c.view.scn), "GRANT SELECT, FLASHBACK on the table"
		}
		if q.sql, q.args, err = bindArguments(sql, args, &c.link.server); err != nil {
			return err
		}
		if err := c.link.checkPolicies(ctx, sql); err != nil {
			return err
		}
		result, err = c.read(ctx, q)
		return withGrant(err, grant)
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// drain runs a query for its effects, and counts its rows.
func (c *conn) drain(ctx context.Context, sql string, args []record.Value) (count int64, err error) {
	result, err := c.Query(ctx, sql, args...)
	for ; err == nil; count++ {
		if _, err = result.Read(); errors.Is(err, io.EOF) {
			return count, nil
		}
	}
	return 0, err
}

func (c *conn) read(ctx context.Context, q *query) (*rows, error) {
	err := c.link.describeQuery(ctx, q)
	if isRefusal(err) && dialect.CauseOf(err) == dialect.BadStatement && q.asOf == "" {
		return c.readAsItIs(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	if err := c.link.measureLobs(ctx, q); err != nil {
		return nil, err
	}
	return c.startRows(ctx, q.spell(), q.args, q.columns)
}

// readAsItIs is for what cannot be a subquery: it has FOR UPDATE, NEXTVAL or two columns of one name.
// A mistake gets the server's own words for it this way.
func (c *conn) readAsItIs(ctx context.Context, q *query) (*rows, error) {
	result, err := c.startRows(ctx, q.sql, q.args, nil)
	if err != nil {
		return nil, err
	}
	for _, column := range result.columns {
		if !column.isKnown() || column.needsHelp() && column.name != typeNumber {
			_ = result.Close()
			return nil, dialect.Errorf(dialect.BadStatement, "column %s (%s) can be read exactly only from a query that can be a subquery; "+
				"give each column a name of its own, and leave out FOR UPDATE and NEXTVAL", column.column, column.shape)
		}
	}
	return result, nil
}

// subquery has a line break, which ends a comment that the query may end with.
func (q *query) subquery() string { return "(" + q.sql + "\n)" }

func (l *link) columnsOf(ctx context.Context, sql string, args []any) (columns []resultColumn, err error) {
	err = l.withStatement(ctx, sql+" WHERE 1 = 0", func(stmt driver.Stmt) error {
		// Inline, the driver would describe each LOB as a LONG.
		result, err := l.start(ctx, stmt, args, 1, configurations.STREAM)
		if err == nil {
			columns = l.resultColumns(stmt, result)
		}
		return err
	})
	return columns, err
}

// findJSON tells the type JSON from a BLOB: JSON_QUERY gives a VARCHAR2 of any other.
func (l *link) findJSON(ctx context.Context, q *query) error {
	for i, c := range q.columns {
		if !c.mayBeJSON || l.server.major < firstWithJSON {
			continue
		}
		found, err := l.columnsOf(ctx, q.selecting(func(names []string) []string { return []string{"JSON_QUERY(" + names[i] + ", '$')"} }), q.args)
		if err != nil {
			return err
		}
		if found[0].name != typeVarchar {
			q.columns[i] = resultColumn{shape: shape{name: typeJSON}, column: c.column, kind: record.String}
		}
	}
	return nil
}

// findBooleans tells the type BOOLEAN from a NUMBER, which is how the server describes it to
// a driver as old as ours. Only a value has its true type, so each column is given one.
func (l *link) findBooleans(ctx context.Context, q *query) error {
	if l.server.major < firstWithBoolean {
		return nil
	}
	var numbers []*resultColumn
	sql := q.selecting(func(names []string) (list []string) {
		for i, name := range names {
			if c := &q.columns[i]; c.name == typeNumber && c.scale == 0 && (c.size <= 1 || c.size == maxPrecision) {
				numbers, list = append(numbers, c), append(list, "DUMP(NVL("+name+", '1'))")
			}
		}
		return list
	})
	if len(numbers) == 0 {
		return nil
	}
	dumps, err := l.row(ctx, sql+" RIGHT OUTER JOIN (SELECT 1 levada_one FROM dual) ON 1 = 0", q.args...)
	if isRefusal(err) { // the read reports it, if it matters
		return nil
	}
	for i, dump := range dumps {
		if c := numbers[i]; strings.HasPrefix(dump, "Typ=252 ") {
			c.shape, c.kind = shape{name: typeBoolean}, record.Bool
		}
	}
	return err
}

func (l *link) describeQuery(ctx context.Context, q *query) (err error) {
	if q.columns, err = l.columnsOf(ctx, "SELECT * FROM "+q.subquery(), q.args); err == nil {
		err = l.findJSON(ctx, q)
	}
	if err == nil {
		err = l.findBooleans(ctx, q)
	}
	for _, c := range q.columns {
		if !c.isKnown() {
			return &dialect.Error{Cause: dialect.BadStatement, Column: c.column, Err: errUnmovable(c.column, c.shape)}
		}
		if byLocator := c.isLob() || c.isDocument(); byLocator && c.kind == record.String && l.db.config.lobs == configurations.STREAM {
			if why := l.server.checkTextLob(c.isNational()); why != nil {
				return dialect.Errorf(dialect.BadStatement, "column %s: %w; take lob_fetch=stream out of the URL", c.column, why)
			}
		}
	}
	return err
}

func (l *link) resultColumns(stmt driver.Stmt, result driver.Rows) []resultColumn {
	described := l.internals.columns(stmt, result)
	columns := make([]resultColumn, len(described))
	for i := range described {
		columns[i] = describeColumn(&described[i])
	}
	return columns
}

// selecting spells a query of expressions of the columns. Those go by their names,
// unless one was made of an expression and cannot be spelled again.
func (q *query) selecting(expressions func(names []string) []string) string {
	names := make([]string, len(q.columns))
	spellable := !slices.ContainsFunc(q.columns, func(c resultColumn) bool {
		const mayBeCut = 30
		return strings.Contains(c.column, `"`) || len(c.column) >= mayBeCut && strings.ContainsAny(c.column, "('") || c.column == "ROWID"
	})
	for i, c := range q.columns {
		if names[i] = "c" + strconv.Itoa(i+1); spellable {
			names[i] = quoteName(c.column)
		}
	}
	list, source := strings.Join(expressions(names), ", "), q.subquery()+q.asOf
	if spellable {
		return "SELECT " + list + " FROM " + source
	}
	return "WITH levada_result (" + strings.Join(names, ", ") + ") AS (SELECT * FROM " + source + ") SELECT " + list + " FROM levada_result"
}

// spell gives the statement that reads the rows. The server keeps the order of a subquery that is only selected from.
func (q *query) spell() string {
	if !slices.ContainsFunc(q.columns, resultColumn.needsHelp) {
		// The driver does not take "((SELECT" for a query.
		if q.asOf == "" && !strings.HasPrefix(strings.TrimSpace(q.sql), "(") {
			return q.sql
		}
		return "SELECT * FROM " + q.subquery() + q.asOf
	}
	return q.selecting(func(names []string) []string {
		list := make([]string, len(names))
		for i, name := range names {
			c := &q.columns[i]
			if list[i] = c.reading(name); c.isLob() {
				c.nullFlag, list = len(list), append(list, "CASE WHEN "+name+" IS NOT NULL THEN 1 END")
			}
		}
		return list
	})
}

// measureLobs gives them a width. The driver reads each whole, and all of a fetch at once.
func (l *link) measureLobs(ctx context.Context, q *query) error {
	var lobs []*resultColumn
	sql := q.selecting(func(names []string) (list []string) {
		for i, name := range names {
			if q.columns[i].isLob() {
				lobs, list = append(lobs, &q.columns[i]), append(list, "MAX(LENGTH("+name+"))")
			}
		}
		return list
	})
	if len(lobs) == 0 {
		return nil
	}
	longest, err := l.row(ctx, sql, q.args...)
	if err != nil {
		return err
	}
	for i, c := range lobs {
		if c.width = max(toInt(longest[i]), 1); c.width > dialect.MaxValueBytes {
			return badValue(c.column, fmt.Errorf("a value of column %s: %w", c.column, errTooLarge))
		}
		if c.kind == record.String {
			c.width *= 3 // the most bytes of UTF-8 for a unit of UTF-16
		}
	}
	return nil
}
