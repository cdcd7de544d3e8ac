// Package rowquery runs a SELECT over a stream of rows, and changes no value.
//
// SQLite has five types, and turns one into another without a word. So it is
// given only the relational work: scanning, joining, grouping and sorting.
//
//  1. Every value is a cell: text that SQLite does not look into, with the
//     value's kind and exact bytes. NULL is SQLite's own.
//  2. One collation compares cells, and every expression names it.
//  3. Every operator and function is Go's, chosen when the query is compiled.
//  4. SQLite never sees the user's SQL. The compiler writes its own, in which
//     names are numbers and literals are parameters, so only a SELECT can run.
package rowquery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

// ErrScratch marks a fault of the disk or the memory, which a retry may mend.
var ErrScratch = errors.New("the query's temporary storage failed")

// Check reports what is wrong with a query whatever the columns are.
func Check(sql string) error {
	_, err := compile(sql, nil)
	return err
}

// Query is a SELECT, compiled for one schema. It serves one goroutine at a time.
type Query struct {
	sql        string
	schema     record.Schema
	parameters []record.Value
	calls      []call
	// used says which of the input's columns it reads.
	used []bool
}

// Compile prepares a query of the table FLOWFILE, whose rows have this schema.
func Compile(sql string, schema *record.Schema) (*Query, error) { return compile(sql, schema) }

// Schema describes the result. It depends on the input's schema, and on no value.
func (q *Query) Schema() *record.Schema { return &q.schema }

// Table holds rows for queries.
type Table struct {
	db       *capi.Scratch
	comparer comparer
	running  *Query
	cell     []byte
	operands []record.Value
}

// Sweep removes what a killed process left in the directory of its tables.
func Sweep(dir string) { capi.SweepScratch(dir) }

// Load copies the columns that the queries read. What passes a few megabytes goes to nameless files in dir.
func Load(ctx context.Context, dir string, rows record.Reader, queries ...*Query) (*Table, error) {
	db, err := capi.OpenScratch(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrScratch, err)
	}
	t := &Table{db: db}
	var columns []int
	for i := range rows.Schema().Fields {
		if slices.ContainsFunc(queries, func(q *Query) bool { return q.used[i] }) {
			columns = append(columns, i)
		}
	}
	if err = t.create(columns); err == nil {
		err = t.fill(ctx, rows, columns)
	}
	if err != nil {
		defer t.Close()
		return nil, t.explain(ctx, err)
	}
	return t, nil
}

// Close frees the table's memory and files.
func (t *Table) Close() { t.db.Close() }

func (t *Table) create(columns []int) error {
	if len(columns) >= maxColumns {
		return fmt.Errorf("the queries read %d columns, and the limit is %d", len(columns), maxColumns-1)
	}
	declared := []string{"spare"} // a table needs a column, and COUNT(*) reads none
	for _, i := range columns {
		declared = append(declared, fmt.Sprintf("c%d COLLATE exact", i))
	}
	err := errors.Join(t.db.SetCollation("exact", t.compare), t.db.AddFunction("call", t.call))
	for name, start := range accumulators {
		err = errors.Join(err, t.db.AddAggregate(name, start))
	}
	for _, sql := range []string{
		"PRAGMA journal_mode = OFF", "PRAGMA temp_store = FILE", "PRAGMA cache_size = -8192",
		"CREATE TABLE input (" + strings.Join(declared, ", ") + ")", "BEGIN",
	} {
		if err == nil {
			err = t.db.Exec(sql)
		}
	}
	return err
}

func (t *Table) fill(ctx context.Context, rows record.Reader, columns []int) error {
	insert, err := t.db.Prepare("INSERT INTO input VALUES (NULL" + strings.Repeat(", ?", len(columns)) + ")")
	if err != nil {
		return err
	}
	defer insert.Close()
	fields, cells := rows.Schema().Fields, make([]record.Value, len(columns))
	var buffer []byte
	for ctx.Err() == nil {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
			return t.db.Exec("COMMIT")
		} else if err != nil {
			return err
		}
		buffer = buffer[:0]
		for at, i := range columns {
			cells[at], buffer = pack(buffer, row[i], fields[i].Kind)
		}
		if err := insert.Bind(cells); err != nil {
			return err
		}
		if err := insert.Run(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Run gives each row of the result to write, which must not keep it. The query must be one that Load had.
func (t *Table) Run(ctx context.Context, q *Query, write func(record.Row) error) error {
	t.running, t.db.Failure = q, nil
	return t.explain(ctx, t.run(ctx, write))
}

func (t *Table) run(ctx context.Context, write func(record.Row) error) error {
	q := t.running
	statement, err := t.db.Prepare(q.sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	defer t.db.Watch(ctx)()
	if err := statement.Bind(q.parameters[:statement.Parameters()]); err != nil {
		return err
	}
	for row := make(record.Row, len(q.schema.Fields)); ; {
		if more, err := statement.Step(); !more || t.db.Failure != nil {
			return err
		}
		if err := statement.Scan(row); err != nil {
			return err
		}
		for i := range row {
			if row[i] = unpack(row[i]); row[i].Kind == record.Decimal && bytes.IndexByte(row[i].Bytes, '/') >= 0 {
				return fmt.Errorf("column %s: %w", q.schema.Fields[i].Name, endless(row[i]))
			}
		}
		if err := write(row); err != nil {
			return err
		}
	}
}

func (t *Table) explain(ctx context.Context, err error) error {
	own, _ := errors.AsType[*capi.Error](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case own != nil && own.OfTheMachine():
		return fmt.Errorf("%w: %w", ErrScratch, err)
	case t.db.Failure != nil:
		return t.db.Failure
	}
	return err
}

func (t *Table) compare(a, b []byte) int {
	order, err := t.comparer.compare(a, b)
	if err != nil && t.db.Failure == nil {
		t.db.Failure = err
	}
	return order
}

// call is one operator or function of a query. Its result is NULL if an operand is.
type call struct {
	run operation
	// kind is that of the result's field.
	kind record.Kind
	// bareIn and bareOut say that operands, or the result, are SQLite's own values and not cells.
	bareIn, bareOut bool
}

// operation's result is valid until it is called again.
type operation func(operands []record.Value) (record.Value, error)

// call takes the number of a call, and its operands.
func (t *Table) call(arguments []record.Value) (v record.Value, err error) {
	c := &t.running.calls[arguments[0].Int]
	t.operands = t.operands[:0]
	for _, operand := range arguments[1:] {
		if operand.Kind == record.Null {
			return operand, nil
		}
		if !c.bareIn {
			operand = unpack(operand)
		}
		t.operands = append(t.operands, operand)
	}
	if v, err = c.run(t.operands); err == nil && !c.bareOut {
		v, t.cell = pack(t.cell[:0], v, c.kind)
	}
	return v, err
}
