package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/network"

	"github.com/levada-flow/levada/internal/dialect"
)

// catalogueRows are fetched at once by our own queries.
const catalogueRows = 500

// prepare sends nothing.
func (l *link) prepare(sql string) (driver.Stmt, error) {
	if _, held := l.server.charset.measure(sql); !held && l.server.charset != "" {
		return nil, dialect.Errorf(dialect.BadStatement, "the statement has a character that %s, the database's character set, lacks", l.server.charset)
	}
	return l.driver.Prepare(withoutLeadingLineComments(sql))
}

// closeStatement frees its cursor and its temporary LOBs. That fails only if the link does.
func (l *link) closeStatement(stmt driver.Stmt) {
	if !l.broken.Load() && shielded(stmt.Close) != nil {
		l.broken.Store(true)
	}
}

func positional(args []any) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}

// exec runs a statement and returns the number of rows that it matched.
func (l *link) exec(ctx context.Context, sql string, args ...any) (matched int64, err error) {
	err = l.withStatement(ctx, sql, func(stmt driver.Stmt) error {
		result, err := stmt.(driver.StmtExecContext).ExecContext(ctx, positional(args))
		switch {
		case err != nil:
			return err
		case l.internals.foundNoData():
			return &network.OracleError{ErrCode: errNoData, ErrMsg: "ORA-01403: no data found, in a trigger or a procedure"}
		}
		matched, err = result.RowsAffected()
		return err
	})
	return matched, err
}

func (l *link) withStatement(ctx context.Context, sql string, work func(driver.Stmt) error) error {
	return l.call(ctx, func() error {
		stmt, err := l.prepare(sql)
		if err != nil {
			return err
		}
		err = l.explain(ctx, work(stmt))
		l.closeStatement(stmt)
		return err
	})
}

func (l *link) start(ctx context.Context, stmt driver.Stmt, args []any, rows int, lobs configurations.LobFetch) (driver.Rows, error) {
	l.internals.prefetch(rows, lobs)
	return stmt.(driver.StmtQueryContext).QueryContext(ctx, positional(args))
}

var errCutShort = errors.New("the result stopped before the server had ended it")

// next reports false, and no error, only at the server's own end of a result.
func (l *link) next(stmt driver.Stmt, result driver.Rows, cells []driver.Value) (bool, error) {
	err := result.Next(cells)
	switch {
	case err != io.EOF: //nolint:errorlint // the error of a cut connection may wrap io.EOF
		return err == nil, err
	case l.internals.unfinished(stmt):
		return false, errCutShort
	}
	return false, nil
}

// texts returns the whole result of one of our own queries, which has only text and numbers. NULL is "".
func (l *link) texts(ctx context.Context, sql string, args ...any) (table [][]string, err error) {
	err = l.withStatement(ctx, sql, func(stmt driver.Stmt) error {
		result, err := l.start(ctx, stmt, args, catalogueRows, l.db.config.lobs)
		if err != nil {
			return err
		}
		cells := make([]driver.Value, len(result.Columns()))
		for {
			if found, err := l.next(stmt, result, cells); !found {
				return err
			}
			row := make([]string, len(cells))
			for i, cell := range cells {
				row[i], _ = cell.(string)
			}
			table = append(table, row)
		}
	})
	return table, err
}

// row is texts for a query that has one row.
func (l *link) row(ctx context.Context, sql string, args ...any) ([]string, error) {
	found, err := l.texts(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, dialect.Errorf(dialect.Unusable, "the server gave %d rows for %.60s", len(found), sql)
	}
	return found[0], nil
}
