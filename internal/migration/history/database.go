package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// entryFormat is that of the run's row in the ledger. Every later version of Levada must read it.
const entryFormat = "levada/1 history batch=%d sequence=%d"

// database is a store in which a round is one transaction, with the mark in the ledger.
type database struct {
	target  dialect.Database
	cursor  *delivery.Cursor
	loads   map[*table]dialect.Load
	version int64
	conn    dialect.Conn
}

// OpenTables keeps a history in the tables of setup.Target.
func OpenTables(ctx context.Context, setup apply.Setup) (*History, error) {
	d := &database{target: setup.Target, cursor: delivery.NewCursor(setup.Target, setup.Ledger, setup.Run), loads: map[*table]dialect.Load{}}
	if !setup.Begun {
		if err := d.cursor.Enter(ctx, fmt.Sprintf(entryFormat, setup.First-1, 0)); err != nil {
			return nil, err
		}
	}
	return open(ctx, setup, d, func(t *table) error { return d.ready(ctx, t) })
}

func (d *database) ready(ctx context.Context, t *table) error {
	conn, err := d.target.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	described, err := conn.Describe(ctx, t.Target.Name)
	if err != nil {
		return err
	}
	var names []string
	for _, pair := range t.Pairs {
		names = append(names, pair.To.Name)
	}
	for _, field := range plan.HistoryFields {
		names = append(names, field.Name)
	}
	load := dialect.Load{Table: t.Target.Name, Statement: dialect.Insert, Frequent: true}
	for _, name := range names {
		at := slices.IndexFunc(described.Columns, func(c schema.Column) bool { return c.Name == name })
		if at < 0 {
			return &apply.Halt{Reason: "the target has no column " + name + "; add it again"}
		}
		load.Columns = append(load.Columns, described.Columns[at])
	}
	d.loads[t] = load
	own := &delivery.Plan{Rules: t.Rules, Load: dialect.Load{Columns: load.Columns[:len(t.Pairs)]}}
	for i, pair := range t.Pairs {
		own.Interpreters = append(own.Interpreters, schema.NewInterpreter(pair.From.Type, load.Columns[i].Type))
	}
	fitting := delivery.NewFitting(own)
	t.fit = func(row record.Row, used []string) ([]string, error) {
		if at, err := fitting.Fit(row); err != nil {
			return used, misfit(names[at], rules.Suggest(load.Columns[at], row[at]), err)
		}
		return fitting.AppendUsed(used), nil
	}
	return nil
}

func (d *database) read(ctx context.Context) (found mark, err error) {
	version, entry, err := d.cursor.Read(ctx)
	if errors.Is(err, delivery.ErrOutOfStep) {
		return found, &apply.Halt{Reason: err.Error() + startAgain}
	} else if err != nil {
		return found, err
	}
	if _, err := fmt.Sscanf(entry, entryFormat, &found.Batch, &found.Sequence); err != nil {
		return found, &apply.Halt{Reason: "the history's row in the ledger is damaged, or was written by a newer Levada" + startAgain}
	}
	d.version = version
	return found, nil
}

func (d *database) begin(ctx context.Context, last int64) (_ int64, err error) {
	if d.conn, err = d.target.Writer(ctx); err != nil {
		return 0, err
	}
	claimed, err := d.cursor.Claim(ctx, d.conn, d.version, "claimed")
	if err == nil && !claimed {
		err = dialect.Errorf(dialect.Transient, "the ledger has moved")
	}
	return last, err
}

func (d *database) add(ctx context.Context, t *table, rows []byte) error {
	load := d.loads[t]
	source := &loaded{rows: rows, own: load.Columns[len(t.Pairs):]}
	source.fitting = delivery.NewFitting(&delivery.Plan{Load: dialect.Load{Columns: source.own}})
	_, err := d.conn.Load(ctx, load, source)
	if dialect.IsRefusal(err) {
		first, _ := cutRow(rows, nil)
		return t.halt(string(first[len(t.Pairs)+1].Bytes)+" or later", nil, err)
	}
	return err
}

// loaded is a dialect.RowSource. It fits the history's own values, since the others have been.
type loaded struct {
	rows    []byte
	row     record.Row
	own     []schema.Column
	fitting *delivery.Fitting
}

func (l *loaded) Read() (record.Row, error) {
	if len(l.rows) == 0 {
		return nil, io.EOF
	}
	l.row, l.rows = cutRow(l.rows, l.row)
	if at, err := l.fitting.Fit(l.row[len(l.row)-len(l.own):]); err != nil {
		return nil, dialect.Errorf(dialect.BadData, "column %s: %s", l.own[at].Name, err.Error())
	}
	return l.row, nil
}

func (d *database) commit(ctx context.Context, reached mark) error {
	err := d.cursor.Amend(ctx, d.conn, fmt.Sprintf(entryFormat, reached.Batch, reached.Sequence))
	if err == nil {
		err = d.cursor.Commit(ctx, d.conn)
	}
	if err == nil {
		d.version++
	}
	return err
}

func (d *database) end() {
	if d.conn != nil {
		d.conn.Release()
		d.conn = nil
	}
}
