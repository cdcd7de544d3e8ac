package sqlite

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
	"github.com/levada-flow/levada/internal/table/schema"
)

// loader runs one prepared statement for each row.
//
//  1. A value is bound only in the class that its column keeps (see storer).
//  2. The table's own ON CONFLICT clauses never replace or drop a row.
//  3. In a table with triggers, a row that a trigger skips is an error.
type loader struct {
	link      *link
	statement dialect.Statement
	table     *table
	storers   []storer
	// sources gives the index in a row of each of write's parameters. The keys
	// of an update or a delete come last.
	sources []int
	keys    int
	values  []record.Value

	write *capi.Statement
	// witness tells what write should have done, in a table with triggers.
	witness *capi.Statement
	// echo returns its one parameter.
	echo *capi.Statement
}

func (c *conn) Load(ctx context.Context, load dialect.Load, source dialect.RowSource) (count int64, err error) {
	if !c.begun {
		return 0, dialect.Errorf(dialect.BadStatement, "load %s: no transaction is open", load.Table)
	}
	l := &loader{link: c.link, statement: load.Statement}
	defer l.close()
	if err := c.run(ctx, func() error { return l.plan(load) }); err != nil {
		return 0, err
	}
	defer c.db.Watch(ctx)()
	for ctx.Err() == nil {
		row, err := source.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return count, c.run(ctx, c.checkDeferredKeys)
		}
		if err != nil {
			return count, err
		}
		c.enter(ctx)
		if err = l.load(row); load.Statement != dialect.DeleteOne || c.db.Changes() > 0 {
			count++
		}
		c.leave()
		if err != nil {
			return count, l.blame(c.explain(ctx, err))
		}
	}
	return count, ctx.Err()
}

func (l *loader) plan(load dialect.Load) (err error) {
	if l.table, err = l.link.describe(load.Table); err != nil {
		return err
	}
	if class := l.table.class; class == "view" || class == "virtual" {
		return dialect.Errorf(dialect.BadStatement, "%s is a view or a virtual table, where SQLite does not say what it stores; load an ordinary table", load.Table)
	}
	load.Table = l.table.Name
	facts, err := l.link.fetch(`SELECT
		(SELECT encoding <> 'UTF-8' FROM pragma_encoding),
		sum(type = 'table' AND sql LIKE '%conflict%') > 0,
		sum(type = 'trigger') > 0
		FROM (SELECT type, tbl_name, sql FROM `+quote(load.Table.Schema)+`.sqlite_schema
			UNION ALL SELECT type, tbl_name, sql FROM temp.sqlite_schema)
		WHERE tbl_name = ? COLLATE NOCASE`, load.Table.Name)
	if err != nil {
		return err
	}
	utf16, conflictClauses, triggers := facts[0][0] == "1", facts[0][1] == "1", facts[0][2] == "1"
	if err := l.planStorers(load, utf16); err != nil {
		return err
	}
	sql, err := spellLoad(load, l.table, conflictClauses)
	if err != nil {
		return err
	}
	l.sources, l.keys = sql.sources, len(load.Keys)
	l.values = make([]record.Value, len(l.sources))
	if l.write, err = l.link.db.Prepare(sql.write); err != nil {
		return err
	}
	if triggers && load.Statement != dialect.DeleteOne { // whose count tells of a row that was skipped
		if l.witness, err = l.link.db.Prepare(sql.witness); err != nil {
			return err
		}
	}
	l.echo, err = l.link.db.Prepare("SELECT ?")
	return err
}

func (l *loader) planStorers(load dialect.Load, utf16 bool) error {
	matches := load.Statement == dialect.Update || load.Statement == dialect.Delete || load.Statement == dialect.DeleteOne
	for _, column := range load.Columns {
		at := slices.IndexFunc(l.table.Columns, func(c schema.Column) bool { return c.Name == column.Name })
		if at < 0 {
			return dialect.Errorf(dialect.BadStatement, "table %s has no column %s", load.Table, column.Name)
		}
		s := newStorer(column.Name, l.table.Columns[at].Type.SQL, l.table.strict)
		s.utf16, s.numeric, s.rowid = utf16, l.numeric, column.Name == l.table.rowid && !matches
		l.storers = append(l.storers, s)
	}
	return nil
}

func (l *loader) numeric(text record.Value) (bool, error) {
	if err := l.echo.Bind([]record.Value{text}); err != nil {
		return false, err
	}
	if _, err := l.echo.Step(); err != nil {
		return false, err
	}
	numeric := l.echo.Numeric()
	return numeric, l.echo.Run()
}

func (l *loader) load(row record.Row) error {
	if len(row) != len(l.storers) {
		return dialect.Errorf(dialect.BadData, "a row has %d values for %d columns", len(row), len(l.storers))
	}
	for i, source := range l.sources {
		l.values[i] = row[source]
		if err := l.storers[source].store(&l.values[i]); err != nil {
			return err
		}
	}
	if l.witness != nil {
		return l.writeWitnessed()
	}
	return run(l.write, l.values)
}

func run(statement *capi.Statement, values []record.Value) error {
	if err := statement.Bind(values); err != nil {
		return err
	}
	return statement.Run()
}

// writeWitnessed catches RAISE(IGNORE), which skips a row without an error.
func (l *loader) writeWitnessed() (err error) {
	want := int64(1)
	if l.statement == dialect.Update || l.statement == dialect.Delete {
		if want, err = l.countMatches(); err != nil {
			return err
		}
	}
	if err := run(l.write, l.values); err != nil {
		return err
	}
	if l.link.db.Changes() < want && l.statement == dialect.InsertIgnore {
		// A plain insert of the row tells a duplicate from one that is skipped.
		if err := run(l.witness, l.values); isDuplicate(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if l.link.db.Changes() < want {
		return dialect.Errorf(dialect.BadData, "a trigger on %s skipped the row, as RAISE(IGNORE) does; change or drop the trigger for the load", l.table.Name.Name)
	}
	return nil
}

func (l *loader) countMatches() (int64, error) {
	if err := l.witness.Bind(l.values[len(l.values)-l.keys:]); err != nil {
		return 0, err
	}
	if _, err := l.witness.Step(); err != nil {
		return 0, err
	}
	var count [1]record.Value
	if err := l.witness.Scan(count[:]); err != nil {
		return 0, err
	}
	return count[0].Int, l.witness.Run()
}

// blame completes the error of one row. The statement compiled, so what it
// fails at now, such as malformed JSON in a CHECK, is the row's doing.
func (l *loader) blame(err error) error {
	failure, ok := errors.AsType[*dialect.Error](err)
	if !ok || failure.Column != "" {
		return err
	}
	if failure.Cause == dialect.BadStatement {
		failure.Cause = dialect.BadData
	}
	// SQLite lists the columns of a broken constraint last, each as table.column.
	for _, column := range l.table.Columns {
		if before, ok := strings.CutSuffix(err.Error(), " "+l.table.Name.Name+"."+column.Name); ok && !strings.HasSuffix(before, ",") {
			failure.Column = column.Name
		}
	}
	return err
}

func (l *loader) close() {
	l.link.mu.Lock()
	defer l.link.mu.Unlock()
	for _, statement := range []*capi.Statement{l.write, l.witness, l.echo} {
		if statement != nil {
			statement.Close()
		}
	}
}
