package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// Open readies the target for deliveries of this generation. A target that knows
// the run must be at that generation already. It may be repeated, also
// concurrently. The owner is stored for a person who reads the table.
func (l *Ledger) Open(ctx context.Context, owner string) error {
	if l.Generation > 1 {
		if err := l.Check(ctx); err != nil {
			return err
		}
	}
	return l.open(ctx, fmt.Sprintf("%s owner=%+q", entryVersion, owner), l.compare)
}

// open gives judge the generation of a run that is there already.
func (l *Ledger) open(ctx context.Context, entry string, judge func(found int64) error) error {
	return l.lease(ctx, func(conn dialect.Conn) (err error) {
		for range triesToOpen {
			if err = l.enter(ctx, conn, entry, judge); dialect.CauseOf(err) != dialect.Missing {
				break
			}
		}
		return err
	})
}

// triesToOpen allows for other runs that end, and drop the table, as this one begins.
const triesToOpen = 20

// enter makes the table and the run's row, unless they are there.
func (l *Ledger) enter(ctx context.Context, conn dialect.Conn, entry string, judge func(found int64) error) error {
	if err := l.create(ctx, conn); err != nil {
		return err
	}
	generation, err := l.generation(ctx, conn, false)
	if errors.Is(err, errNoRow) {
		_, err = conn.Exec(ctx, l.insertion()+"VALUES (?, ?, ?, ?)",
			value.Text(l.Run), value.Text(runRow), value.Int(l.Generation), value.Text(entry))
		if dialect.CauseOf(err) != dialect.Duplicate {
			return err
		}
		generation, err = l.generation(ctx, conn, false)
	}
	if err != nil {
		return err
	}
	return judge(generation)
}

func (l *Ledger) create(ctx context.Context, conn dialect.Conn) error {
	if _, err := l.generation(ctx, conn, false); dialect.CauseOf(err) == dialect.Missing {
		// Of two creations at once, one may fail although the table is there.
		_, refusal := conn.Exec(ctx, l.Database.CreateLedger(l.Table))
		if _, err := l.generation(ctx, conn, false); refusal != nil && err != nil && !errors.Is(err, errNoRow) {
			return refusal
		}
	} else if err != nil && !errors.Is(err, errNoRow) {
		return err
	}
	table, err := conn.Describe(ctx, l.Table)
	if err == nil && !table.Transactional {
		return fmt.Errorf("%w: the table is not transactional", ErrNoLedger)
	}
	if err == nil && table.Unlogged.Name != "" {
		return fmt.Errorf("%w: a crash of the server would empty it; run `ALTER TABLE %s SET LOGGED`",
			ErrNoLedger, l.Database.QuoteTable(table.Unlogged))
	}
	return err
}
