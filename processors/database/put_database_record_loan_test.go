package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/loan/loantest"
	"github.com/levada-flow/levada/processors/records"
)

const lentChunks, lentRows = 12, 120

// lentCopy copies chunks whose rows come in another order at each read, and are cut into pieces.
// The target has no key, so it would show a row twice.
type lentCopy struct {
	t              *testing.T
	db             *dbtest.Database
	dir, statement string
	definition     *flow.Definition
	registry       flow.Registry
	loans          atomic.Int64
}

func newLentCopy(t *testing.T, db *dbtest.Database, check string) *lentCopy {
	createNumbers(t, db, lentRows)
	db.Exec(t, "CREATE TABLE t (id int "+check+")")
	c := &lentCopy{t: t, db: db, dir: t.TempDir(), registry: flow.Registry{Services: Services(), Processors: slices.Concat(Processors(), records.Processors())}}
	c.registry.Processors = append(c.registry.Processors, flow.ProcessorSpec{
		Type: "feed", Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}},
		New: func(flow.Config) (flow.Processor, error) { return triggerFunc(c.feed), nil },
	})
	c.statement = "SELECT id FROM numbers WHERE id %% %d = %d ORDER BY " + map[string]string{"postgres": "random()", "mysql": "rand()"}[db.Engine]
	held := []string{"failure"}
	c.definition = &flow.Definition{
		Services: []flow.ServiceDefinition{{Name: "db", Type: "Database", Properties: settings{"url": db.URL}}},
		Processors: []flow.ProcessorDefinition{
			{Name: "feed", Type: "feed", Schedule: "once"},
			{Name: "read", Type: "ExecuteSQL", Properties: settings{"database": "db"}, Hold: held},
			{Name: "split", Type: "SplitAvro", Properties: settings{"output_size": "4"}, Hold: held, Terminate: []string{"original"}},
			{Name: "write", Type: "PutDatabaseRecord", Properties: settings{"database": "db", "table_name": "t"}, Hold: []string{"failure", "retry"}, Terminate: []string{"success"}},
		},
		Connections: []flow.Connection{
			{From: "feed", To: "read", LoadBalanced: true},
			{From: "read", To: "split"},
			{From: "split", To: "write", Relationships: []string{"split"}},
		},
	}
	t.Setenv("DB_URL", db.URL)
	return c
}

func (c *lentCopy) feed(session *flow.Session) error {
	for chunk := range lentChunks {
		file := session.Create(nil)
		content := session.Write(file)
		_, err := io.WriteString(content, fmt.Sprintf(c.statement, lentChunks, chunk))
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
		session.Transfer(file, "success")
	}
	return nil
}

// run has no workers if the script is nil.
func (c *lentCopy) run(ctx context.Context, script loantest.Script) (flow.Status, error) {
	options := flow.Options{UntilIdle: true, Log: slog.New(slog.DiscardHandler)}
	if script != nil {
		exchange := loantest.New(c.t, c.registry, func(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending {
			c.loans.Add(1)
			return script(ctx, worker, lent, deaths)
		})
		loan.LendThrough(&options, &loan.Lending{Exchange: exchange})
	}
	engine, err := flow.Open(c.dir, c.definition, c.registry, options)
	if err != nil {
		return flow.Status{}, err
	}
	defer engine.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = engine.Run(ctx)
	return engine.Status(), err
}

// finish expects every row once, but for those that are held, and a ledger that has been checked and pruned.
func (c *lentCopy) finish(script loantest.Script, held int) {
	c.t.Helper()
	status, err := c.run(c.t.Context(), script)
	if err != nil {
		c.t.Fatal(err)
	}
	expect(c.t, "held", status.Held, int64(held))
	expectStored(c.t, c.db, "SELECT count(*), count(DISTINCT id) FROM t", fmt.Sprint(lentRows-held, "|", lentRows-held))
	expectStored(c.t, c.db, "SELECT count(*) FROM levada_ledger", "1")
	if c.loans.Load() == 0 {
		c.t.Error("nothing was lent")
	}
}

func expectDone(t *testing.T, report loan.Report) loan.Ending {
	if report.HandedBack != "" {
		t.Errorf("handed back: %s", report.HandedBack)
	}
	return loan.Ending{Report: &report}
}

// eachServerInTurn is for tests that set the environment.
func eachServerInTurn(t *testing.T, test func(*testing.T, *dbtest.Database)) {
	t.Run("postgres", func(t *testing.T) { test(t, dbtest.Postgres(t)) })
	t.Run("mariadb", func(t *testing.T) { test(t, dbtest.MariaDB(t)) })
}

func TestALoanThatIsRepeatedLoadsOnce(t *testing.T) {
	eachServerInTurn(t, func(t *testing.T, db *dbtest.Database) {
		newLentCopy(t, db, "").finish(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
			first, second := worker.Do(ctx, lent), worker.Do(ctx, lent)
			expect(t, "the second receipt", second.Receipt, first.Receipt)
			expect(t, "rows", second.Rows, lentRows/lentChunks)
			return expectDone(t, second)
		}, 0)
	})
}

func TestRowsOfAWorkerThatNeverReportedAreNotLoadedAgain(t *testing.T) {
	eachServerInTurn(t, func(t *testing.T, db *dbtest.Database) {
		newLentCopy(t, db, "").finish(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
			expectDone(t, worker.Do(ctx, lent))
			return loan.Ending{Deaths: 1}
		}, 0)
	})
}

func TestAWorkerThatWakesAfterARecallLoadsNothing(t *testing.T) {
	eachServerInTurn(t, func(t *testing.T, db *dbtest.Database) {
		var earlier sync.Map
		var woken atomic.Int64
		newLentCopy(t, db, "").finish(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
			recalled, again := earlier.LoadOrStore(lent.File.ID, lent)
			if !again {
				return loan.Ending{Deaths: loan.SuspectDeaths}
			}
			woken.Add(1)
			expectWords(t, worker.Do(ctx, recalled.(loan.Loan)).HandedBack, "recalled")
			return expectDone(t, worker.Do(ctx, lent))
		}, 0)
		expect(t, "some worker woke", woken.Load() > 0, true)
	})
}

func TestAStartRecallsTheLoansOfTheLastEvenWithoutWorkers(t *testing.T) {
	eachServerInTurn(t, func(t *testing.T, db *dbtest.Database) {
		c := newLentCopy(t, db, "")
		ctx, stop := context.WithCancel(t.Context())
		var first atomic.Bool
		late := make(chan func() loan.Report, 1)
		_, err := c.run(ctx, func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
			if first.CompareAndSwap(false, true) {
				late <- func() loan.Report { return worker.Do(t.Context(), lent) }
			} else if ctx.Err() == nil {
				expectDone(t, worker.Do(ctx, lent))
				stop()
			}
			<-ctx.Done()
			return loan.Ending{}
		})
		expectError(t, err, "canceled")

		// Another database has no ledger, which must not pass for a loan that loaded nothing.
		c.definition.Services[0].Properties["url"] = dbtest.Postgres(t).URL
		_, err = c.run(t.Context(), nil)
		expectError(t, err, "no telling what a worker has loaded")

		c.definition.Services[0].Properties["url"] = db.URL
		c.finish(nil, 0)
		expectWords(t, (<-late)().HandedBack, "out of step")
		expectStored(t, db, "SELECT count(*) FROM t", fmt.Sprint(lentRows))
	})
}

func TestBadRowsOfALoanAreSetAsideOnTheCoordinator(t *testing.T) {
	eachServerInTurn(t, func(t *testing.T, db *dbtest.Database) {
		newLentCopy(t, db, "CHECK (id > 12)").finish(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
			report := worker.Do(ctx, lent)
			expect(t, "report", report.HandedBack, "write: it has a row that the table refuses")
			expect(t, "the worker's fault", report.Faulted, false)
			return loan.Ending{Report: &report}
		}, 12)
	})
}

func TestWorkersCannotHaveTwoWritersOrSQLite(t *testing.T) {
	c := newLentCopy(t, dbtest.SQLite(t), "")
	_, err := c.run(t.Context(), loantest.Work)
	expectError(t, err, "an SQLite database is a file of this machine")

	second := c.definition.Processors[3]
	second.Name = "second"
	c.definition.Processors = append(c.definition.Processors, second)
	c.definition.Connections = append(c.definition.Connections, flow.Connection{From: "read", To: "second"})
	_, err = c.run(t.Context(), loantest.Work)
	expectError(t, err, "feed:read leads to", "second", "write", "a load-balanced connection of its own")
}

func TestAWorkerRunsNoStatementThatChangesData(t *testing.T) {
	c := newLentCopy(t, dbtest.Postgres(t), "")
	c.statement = "DELETE FROM numbers WHERE id %% %d = %d RETURNING id"
	c.finish(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, _ int) loan.Ending {
		report := worker.Do(ctx, lent)
		expectWords(t, report.HandedBack, "its statement changes data")
		return loan.Ending{Report: &report}
	}, 0)
}

func TestAWorkerIsRefusedOnAnotherServerWithADatabaseOfTheSameName(t *testing.T) {
	c := newLentCopy(t, dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{}), "")
	twin := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{})
	expect(t, "the names", twin.Name, c.db.Name)
	t.Setenv("DB_URL", twin.URL)
	c.definition.Processors[0].Retry.Attempts = 1
	_, err := c.run(t.Context(), loantest.Work)
	expectError(t, err, "this worker cannot join", "set DB_URL")
}
