package dialect

import (
	"context"
	"fmt"
	"io"

	"github.com/levada-flow/levada/flow/record"
)

// Apply runs a step. With mayBeDone it looks at the catalogue first.
//
// A server goes on with the DDL of a process that has died, so a step can take
// effect between that look and our own try. Hence a refusal counts only if the
// step is still not done afterwards.
func Apply(ctx context.Context, database Database, step Step, mayBeDone bool) error {
	if len(step.SQL) == 0 {
		return nil
	}
	if mayBeDone {
		if done, err := isDone(ctx, database, step); done || err != nil {
			return err
		}
	}
	err := runStep(ctx, database, step)
	if err == nil {
		return nil
	}
	if CauseOf(err) != Transient {
		done, unknown := isDone(ctx, database, step)
		if done || unknown != nil {
			return unknown
		}
	}
	return fmt.Errorf("%s: %w", step.What, err)
}

func runStep(ctx context.Context, database Database, step Step) error {
	conn, err := database.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if len(step.SQL) == 1 {
		_, err := conn.Exec(ctx, step.SQL[0])
		return err
	}
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	for _, sql := range step.SQL {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return conn.Commit(ctx)
}

func isDone(ctx context.Context, database Database, step Step) (done bool, err error) {
	if step.Done == "" {
		return false, nil
	}
	err = EachRow(ctx, database.Writer, step.Done, func(record.Row) { done = true })
	return done, err
}

// Leaser is Database.Reader, Database.Writer or View.Reader.
type Leaser func(ctx context.Context) (Conn, error)

// EachRow leases a connection for one query, and visits all its rows.
func EachRow(ctx context.Context, lease Leaser, sql string, visit func(record.Row)) error {
	conn, err := lease(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return err
	}
	return VisitRows(rows, func(row record.Row) error {
		visit(row)
		return nil
	})
}

// VisitRows reads a result to its end or to the first error, and closes it.
func VisitRows(rows Rows, visit func(record.Row) error) error {
	defer rows.Close()
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // the error of a cut connection may wrap io.EOF
			return nil
		}
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
}
