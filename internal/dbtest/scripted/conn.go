package scripted

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

type conn struct {
	server *Server
	number int
}

func (c *conn) call(ctx context.Context, call Call) Reply {
	if err := ctx.Err(); err != nil {
		return Reply{Err: err}
	}
	call.Conn = c.number
	return c.server.answer(call)
}

func (c *conn) Close() error                             { return nil }
func (c *conn) CheckNamedValue(*driver.NamedValue) error { return nil }
func (c *conn) Ping(ctx context.Context) error           { return c.call(ctx, Call{SQL: "PING"}).Err }
func (c *conn) Commit() error                            { return c.call(context.Background(), Call{SQL: "COMMIT"}).Err }
func (c *conn) Rollback() error                          { return c.call(context.Background(), Call{SQL: "ROLLBACK"}).Err }
func (c *conn) Prepare(sql string) (driver.Stmt, error)  { return &statement{c, sql}, nil }

func (c *conn) PrepareContext(_ context.Context, sql string) (driver.Stmt, error) {
	return c.Prepare(sql)
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	return c, c.call(ctx, Call{SQL: "BEGIN", Isolation: options.Isolation}).Err
}

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	reply := c.call(ctx, Call{SQL: sql, Args: args})
	return driver.RowsAffected(reply.Affected), reply.Err
}

func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	reply := c.call(ctx, Call{SQL: sql, Args: args})
	if reply.Err != nil {
		return nil, reply.Err
	}
	return &rows{reply}, nil
}

type statement struct {
	conn *conn
	sql  string
}

var errNoContext = errors.New("use the method that takes a context")

func (s *statement) Close() error                               { return nil }
func (s *statement) NumInput() int                              { return -1 }
func (s *statement) Exec([]driver.Value) (driver.Result, error) { return nil, errNoContext }
func (s *statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errNoContext }

func (s *statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.sql, args)
}

func (s *statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.sql, args)
}

type rows struct{ reply Reply }

func (r *rows) Close() error { return nil }

func (r *rows) Columns() []string {
	names := make([]string, len(r.reply.Columns))
	for i, column := range r.reply.Columns {
		names[i] = column.Name
	}
	return names
}

func (r *rows) Next(into []driver.Value) error {
	if len(r.reply.Rows) == 0 {
		return cmp.Or(r.reply.End, io.EOF)
	}
	copy(into, r.reply.Rows[0])
	r.reply.Rows = r.reply.Rows[1:]
	return nil
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.reply.Columns[i].Type }
func (r *rows) ColumnTypeNullable(i int) (bool, bool)   { return !r.reply.Columns[i].NotNull, true }

func (r *rows) ColumnTypeLength(i int) (int64, bool) {
	return r.reply.Columns[i].Length, r.reply.Columns[i].Length != 0
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	column := r.reply.Columns[i]
	return column.Precision, column.Scale, column.Precision != 0 || column.Scale != 0
}
