package delivery

import (
	"sync"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// fenced is PostgreSQL without its share locks, and with two table locks that conflict as Oracle's do.
type fenced struct{ dialect.Database }

func (f fenced) Select(query dialect.Select) string {
	query.ShareLock = false
	return f.Database.Select(query)
}

func (f fenced) Fence(name schema.TableName) (shared, exclusive string) {
	return "LOCK TABLE " + f.QuoteTable(name) + " IN ROW EXCLUSIVE MODE", "LOCK TABLE " + f.QuoteTable(name) + " IN EXCLUSIVE MODE"
}

func TestTheFenceStandsInForTheShareLock(t *testing.T) {
	for name, change := range map[string]func(*testing.T, *Ledger) error{
		"count": func(t *testing.T, l *Ledger) error { _, err := l.Count(t.Context()); return err },
		"prune": func(t *testing.T, l *Ledger) error { return l.next().Prune(t.Context()) },
		"leave": func(t *testing.T, l *Ledger) error { return l.Leave(t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.Postgres(t)
			db.Exec(t, checkedTable)
			ledger := openLedger(t, db.URL)
			ledger.Database = fenced{ledger.Database}
			end := holdOpen(t, jobFor(t, ledger, "1|1"))
			beside := jobFor(t, ledger, "2|2")
			beside.Key = "another"
			deliver(t, beside)

			var changing sync.WaitGroup
			changing.Go(func() {
				if err := change(t, ledger); err != nil {
					t.Error(err)
				}
			})
			awaitLockWait(t, db)
			end(nil)
			changing.Wait()
			wantRows(t, db, "SELECT count(*) FROM levada_ledger WHERE id <> 'run'", map[bool]string{true: "2", false: "0"}[name == "count"])
		})
	}
}
