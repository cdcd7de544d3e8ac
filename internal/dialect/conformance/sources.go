package conformance

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// sourceFunc is a dialect.RowSource.
type sourceFunc func() (record.Row, error)

func (f sourceFunc) Read() (record.Row, error) { return f() }

// generate yields count rows, and then end.
func generate(count int, end error, row func(i int) record.Row) sourceFunc {
	i := -1
	return func() (record.Row, error) {
		if i++; i >= count {
			return nil, end
		}
		return row(i), nil
	}
}

func rowsOf(rows ...record.Row) sourceFunc {
	return generate(len(rows), io.EOF, func(i int) record.Row { return rows[i] })
}

// fitted fits each value to its column. It spoils a row's bytes at the next
// Read, as it may, to catch a load that keeps them.
func fitted(columns []schema.Column, from dialect.RowSource) sourceFunc {
	fitters := make([]*schema.Fitter, len(columns))
	for i, column := range columns {
		fitters[i] = schema.NewFitter(column)
	}
	var last record.Row
	return func() (record.Row, error) {
		for _, v := range last {
			clear(v.Bytes)
		}
		row, err := from.Read()
		if err != nil {
			return nil, err
		}
		last = slices.Clone(row)
		for i := range last {
			if err := fitters[i].Fit(&last[i]); err != nil {
				last = nil
				return nil, &dialect.Error{Cause: dialect.BadData, Column: columns[i].Name, Err: fmt.Errorf("fit %s: %w", columns[i].Name, err)}
			}
			last[i].Bytes = bytes.Clone(last[i].Bytes)
		}
		return last, nil
	}
}

// plan describes a load of all the columns that a table does not compute.
func (s *suite) plan(conn dialect.Conn, name string, statement dialect.Statement, keys ...int) dialect.Load {
	s.Helper()
	table := s.describe(conn, name)
	columns := slices.DeleteFunc(table.Columns, func(c schema.Column) bool { return c.Generated })
	return dialect.Load{Table: table.Name, Statement: statement, Columns: columns, Keys: keys}
}

// tryLoad loads inside an Attempt.
func (s *suite) tryLoad(conn dialect.Conn, load dialect.Load, from dialect.RowSource) (count int64, err error) {
	err = conn.Attempt(s.Context(), func() (err error) {
		count, err = conn.Load(s.Context(), load, fitted(load.Columns, from))
		return err
	})
	return count, err
}

// loadAlone loads in a transaction that it then rolls back. A dialect may take
// another path where the transaction need not outlive a fault.
func (s *suite) loadAlone(name string, from dialect.RowSource) error {
	s.Helper()
	conn := s.begin()
	defer conn.Release()
	load := s.plan(conn, name, dialect.Insert)
	_, err := conn.Load(s.Context(), load, fitted(load.Columns, from))
	return err
}

// load loads outside any Attempt and commits, and checks the count of rows.
func (s *suite) load(name string, statement dialect.Statement, keys []int, from dialect.RowSource) {
	s.Helper()
	conn, read := s.begin(), int64(0)
	load := s.plan(conn, name, statement, keys...)
	count, err := conn.Load(s.Context(), load, fitted(load.Columns, sourceFunc(func() (record.Row, error) {
		row, err := from.Read()
		if err == nil {
			read++
		}
		return row, err
	})))
	s.must(err)
	if count != read {
		s.Errorf("Load read %d rows and counted %d", read, count)
	}
	s.commit(conn)
}

// extract returns a query's result.
func (s *suite) extract(sql string) dialect.RowSource {
	s.Helper()
	conn := s.reader(s.db)
	defer conn.Release()
	return rowsOf(s.query(conn, sql)...)
}
