package delivery

import (
	"context"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Cursor is a run whose work is in order, so that its own row can say how far it has
// come. That row's generation is a version, which every transaction of the run raises
// before it does anything else. Its other rows are notes. Ledger.Leave removes them all.
type Cursor struct{ ledger Ledger }

// NewCursor does not ask the target.
func NewCursor(database dialect.Database, table schema.TableName, run string) *Cursor {
	return &Cursor{Ledger{Database: database, Table: table, Run: run, Generation: 1}}
}

// Enter gives the run its first entry, unless it has one.
func (c *Cursor) Enter(ctx context.Context, entry string) error {
	return c.ledger.open(ctx, entry, func(int64) error { return nil })
}

// Read waits for an open transaction of the run to end. With no row, it fails with ErrOutOfStep.
func (c *Cursor) Read(ctx context.Context) (version int64, entry string, err error) {
	l := &c.ledger
	const own = " WHERE run = ? AND id = ?"
	err = l.lease(ctx, func(conn dialect.Conn) error {
		err := conn.Begin(ctx)
		if err == nil {
			_, err = conn.Exec(ctx, "UPDATE "+l.table()+" SET generation = generation"+own, value.Text(l.Run), value.Text(runRow))
		}
		if err == nil {
			version, err = l.generation(ctx, conn, false)
		}
		if err == nil {
			entry, err = queryText(ctx, conn, "SELECT entry FROM "+l.table()+own, value.Text(l.Run), value.Text(runRow))
		}
		if isGone(err) {
			return l.gone()
		}
		return err
	})
	return version, entry, err
}

// Claim begins a transaction that takes the run from a version to the next. It
// is false if the run is not at that version, and the transaction is then of no use.
func (c *Cursor) Claim(ctx context.Context, conn dialect.Conn, version int64, entry string) (bool, error) {
	l := &c.ledger
	if err := conn.Begin(ctx); err != nil {
		return false, err
	}
	matched, err := conn.Exec(ctx, "UPDATE "+l.table()+" SET generation = ?, entry = ? WHERE run = ? AND id = ? AND generation = ?",
		value.Int(version+1), value.Text(entry), value.Text(l.Run), value.Text(runRow), value.Int(version))
	if isGone(err) {
		return false, nil
	}
	return matched == 1, l.explain(err)
}

// Amend replaces the entry that this transaction has claimed.
func (c *Cursor) Amend(ctx context.Context, conn dialect.Conn, entry string) error {
	return c.ledger.amend(ctx, conn, runRow, entry)
}

// Commit fails only as Transient, and Read then tells what became of the transaction.
func (c *Cursor) Commit(ctx context.Context, conn dialect.Conn) error { return commit(ctx, conn) }

// noteID sorts by version and number, and before runRow.
func noteID(version, number int64) string { return fmt.Sprintf("%016x%08x", version, number) }

// Note adds a row, in the transaction that makes this version.
func (c *Cursor) Note(ctx context.Context, conn dialect.Conn, version, number int64, note string) error {
	l := &c.ledger
	_, err := conn.Exec(ctx, l.insertion()+"VALUES (?, ?, ?, ?)",
		value.Text(l.Run), value.Text(noteID(version, number)), value.Int(version), value.Text(note))
	return l.explain(err)
}

// Notes visits those of the versions before this one. It holds no connection while it visits.
func (c *Cursor) Notes(ctx context.Context, before int64, visit func(note string) error) error {
	for after := noteID(0, 0); ; {
		notes, last, err := c.page(ctx, after, noteID(before, 0))
		if err != nil || len(notes) == 0 {
			return c.ledger.explain(err)
		}
		for _, note := range notes {
			if err := visit(note); err != nil {
				return err
			}
		}
		after = last
	}
}

const notesInPage = 128

func (c *Cursor) page(ctx context.Context, after, before string) (notes []string, last string, err error) {
	l := &c.ledger
	conn, err := l.Database.Reader(ctx)
	if err != nil {
		return nil, "", err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, l.Database.Select(dialect.Select{
		Columns: []string{"id", "entry"}, Table: l.Table, Where: []string{"run = ?", "id > ?", "id < ?"}, OrderBy: []string{"id"}, Limit: notesInPage,
	}), value.Text(l.Run), value.Text(after), value.Text(before))
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	for {
		row, err := rows.Read()
		if isEnd(err) {
			return notes, last, nil
		} else if err != nil {
			return nil, "", err
		}
		last, notes = string(row[0].Bytes), append(notes, string(row[1].Bytes))
	}
}

// Forget deletes the notes of the versions before this one.
func (c *Cursor) Forget(ctx context.Context, before int64) error {
	l := &c.ledger
	return l.lease(ctx, func(conn dialect.Conn) error {
		err := conn.Begin(ctx)
		if err == nil {
			_, err = conn.Exec(ctx, "DELETE FROM "+l.table()+" WHERE run = ? AND id < ?", value.Text(l.Run), value.Text(noteID(before, 0)))
		}
		if err != nil {
			return err
		}
		return commit(ctx, conn)
	})
}
