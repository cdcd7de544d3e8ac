package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/control"
)

// putFlow feeds PutDatabaseRecord, which holds its failures and tries only once.
type putFlow struct {
	t               *testing.T
	dir, url, table string
	inputs          [][]byte
	// more are further properties.
	more settings
	// beforeIdle, if set, runs for each flowfile that has been loaded.
	beforeIdle func() error
}

func newPutFlow(t *testing.T, db *dbtest.Database) *putFlow {
	db.Exec(t, "CREATE TABLE t (id integer, n integer NOT NULL)")
	return &putFlow{t: t, dir: t.TempDir(), url: db.URL, table: "t"}
}

func (f *putFlow) Trigger(_ context.Context, session *flow.Session) (err error) {
	for _, input := range f.inputs {
		file := session.Create(nil)
		content := session.Write(file)
		_, written := content.Write(input)
		err = errors.Join(err, written, content.Close())
		session.Transfer(file, "success")
	}
	return err
}

func (f *putFlow) definition() (*flow.Definition, flow.Registry) {
	feed := flow.ProcessorSpec{
		Type: "Feed", Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}},
		Incremental: func(flow.Config) bool { return true },
		New:         func(flow.Config) (flow.Processor, error) { return f, nil },
	}
	after := flow.ProcessorSpec{Type: "After", New: func(flow.Config) (flow.Processor, error) {
		return triggerFunc(func(session *flow.Session) error {
			if session.Remove(session.Get()); f.beforeIdle != nil {
				return f.beforeIdle()
			}
			return nil
		}), nil
	}}
	properties := settings{"database": "db", "table_name": f.table}
	maps.Copy(properties, f.more)
	return &flow.Definition{
		Services: []flow.ServiceDefinition{{Name: "db", Type: "Database", Properties: settings{"url": f.url}}},
		Processors: []flow.ProcessorDefinition{{Name: "feed", Type: feed.Type}, {
			Name: "write", Type: "PutDatabaseRecord", Properties: properties,
			Concurrency: 4, Hold: []string{"failure", "retry"}, Retry: flow.Retry{Attempts: 1},
		}, {Name: "after", Type: after.Type}},
		Connections: []flow.Connection{{From: "feed", To: "write"}, {From: "write", To: "after"}},
	}, flow.Registry{Processors: []flow.ProcessorSpec{feed, after, putDatabaseRecordSpec}, Services: Services()}
}

// try runs the flow, with one new flowfile for each row.
func (f *putFlow) try(lines ...string) error {
	f.inputs = nil
	for _, line := range lines {
		f.inputs = append(f.inputs, avroOf(f.t, "id|n", line))
	}
	definition, registry := f.definition()
	engine, err := flow.Open(f.dir, definition, registry,
		flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(f.t.Output(), nil))})
	if err != nil {
		return err
	}
	return errors.Join(engine.Run(f.t.Context()), engine.Close())
}

func (f *putFlow) run(lines ...string) {
	f.t.Helper()
	if err := f.try(lines...); err != nil {
		f.t.Fatal(err)
	}
}

func (f *putFlow) control(act func(*control.Client) error) {
	f.t.Helper()
	client, err := control.Connect(f.dir, false)
	if err == nil {
		err = errors.Join(act(client), client.Close())
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *putFlow) requeue(want int64) {
	f.t.Helper()
	f.control(func(client *control.Client) error {
		count, err := client.Retry(f.t.Context(), "write.failure", control.Selection{})
		if count != want {
			f.t.Errorf("%d flowfiles were held, want %d", count, want)
		}
		return err
	})
}

func (f *putFlow) dropInput() {
	f.control(func(client *control.Client) error {
		_, err := client.Drop(f.t.Context(), "feed:write", control.Selection{})
		return err
	})
}

func (f *putFlow) resetState() {
	f.control(func(client *control.Client) error {
		return client.ForceState(f.t.Context(), control.State{"write": nil})
	})
}

func TestPutReplaysLostCommit(t *testing.T) {
	for _, db := range []*dbtest.Database{dbtest.Postgres(t), dbtest.MariaDB(t)} {
		db.Exec(t, "CREATE TABLE t (id integer, n integer CHECK (n >= 0))")
		for _, moment := range []dbtest.Moment{dbtest.BeforeCommit, dbtest.AfterCommit} {
			db.Exec(t, "DELETE FROM t")
			proxy := db.Proxy(t)
			r := newPut(t, proxy.URL, nil)
			r.Enqueue(avroOf(t, "id|n", "1|1", "2|x", "3|-3", "4|4"), nil)
			proxy.CutAtCommit(1, moment)
			r.Run()
			if got := fmt.Sprint(rowsIn(t, r.Output("failure")...)); got != "[2|x 3|-3]" || proxy.Counts().Cuts != 1 {
				t.Errorf("rejects are %s after %+v", got, proxy.Counts())
			}
			expectRouted(t, r, "success", 1)
			expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "4")
		}
	}
}

func TestPutPrunesDespiteHeldRejects(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		f := newPutFlow(t, db)
		lines := []string{"0|NULL"}
		for i := range 40 {
			lines = append(lines, strconv.Itoa(i+1)+"|1")
		}
		f.run(lines...)
		expectStored(t, db, "SELECT COUNT(*) FROM t", "40")
		f.run()
		expectStored(t, db, "SELECT id, generation FROM levada_ledger", "run|2")

		db.Exec(t, "DROP TABLE t; CREATE TABLE t (id integer, n integer)")
		f.requeue(1)
		f.run("7|7")
		expectStored(t, db, "SELECT id, n FROM t ORDER BY id", "0|NULL", "7|7")
		expectStored(t, db, "SELECT id, generation FROM levada_ledger", "run|3")
	})
}

// loseCommit leaves a flowfile queued whose row 1 has been loaded.
func loseCommit(t *testing.T, db *dbtest.Database) *putFlow {
	f, proxy := newPutFlow(t, db), db.Proxy(t)
	f.url = proxy.URL
	proxy.CutAtCommit(1, dbtest.AfterCommit)
	expectWords(t, fmt.Sprint(f.try("1|1")), "unknown outcome")
	expectStored(t, db, "SELECT id FROM t", "1")
	return f
}

func TestPutKeepsEntryOfHeldFlowFile(t *testing.T) {
	for _, db := range []*dbtest.Database{dbtest.Postgres(t), dbtest.MariaDB(t)} {
		f := loseCommit(t, db)
		f.table = "${nothing}"
		f.run()
		f.table = "t"
		f.run("2|2")
		expectStored(t, db, "SELECT COUNT(*) FROM levada_ledger", "3")
		f.requeue(1)
		f.run()
		expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2")
		expectStored(t, db, "SELECT id FROM levada_ledger", "run")
	}
}

func TestPutStopsIfLedgerIsLostInMidRun(t *testing.T) {
	db := dbtest.Postgres(t)
	f := loseCommit(t, db)
	db.Exec(t, "DROP TABLE levada_ledger; DELETE FROM t")
	expectStop(t, f.try(), "is gone", "levada state reset write")
	f.resetState()
	f.run()
	expectStored(t, db, "SELECT id FROM t", "1")
}

func TestPutStopsInRestoredRepository(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		f, backup := newPutFlow(t, db), t.TempDir()
		f.run("1|1")
		if err := os.CopyFS(backup, os.DirFS(f.dir)); err != nil {
			t.Fatal(err)
		}
		f.run("2|2")
		f.dir = backup
		expectStop(t, f.try("3|3"), "generation 3 there and 2 here", "levada state reset write")
		f.resetState()
		f.run()
		expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2", "3")
	})
}

func TestPutNeedsPermissionToWeakenDelivery(t *testing.T) {
	locked, myISAM := dbtest.Postgres(t), dbtest.MariaDB(t)
	locked.AdminExec(t, "CREATE SCHEMA locked; GRANT USAGE ON SCHEMA locked TO PUBLIC")
	locked.Exec(t, "CREATE TABLE t (id integer)")
	myISAM.Exec(t, "CREATE TABLE t (id integer) ENGINE = MyISAM")
	for db, ledger := range map[*dbtest.Database]string{locked: "locked.ledger", myISAM: "ledger"} {
		r := newPut(t, db.URL, settings{"ledger_table": ledger})
		r.Enqueue(avroOf(t, "id", "1"), nil)
		expectStop(t, r.TryRun(), "delivery: at-least-once")
		expectStored(t, db, "SELECT id FROM t")

		r = newPut(t, db.URL, settings{"ledger_table": ledger, "delivery": "at-least-once"})
		r.Enqueue(avroOf(t, "id", "1", "x"), nil)
		r.Run()
		expectRouted(t, r, "failure", 1)
		expectStored(t, db, "SELECT id FROM t", "1")
		if _, err := db.Query("SELECT * FROM " + ledger); err == nil || len(r.State()) > 0 {
			t.Errorf("at-least-once made a ledger, or the state %v", r.State())
		}
	}
}

func TestPutStopsIfTargetLosesWhatItCommitted(t *testing.T) {
	for loss, want := range map[string]string{
		"DELETE FROM levada_ledger WHERE id <> 'run'": "holds 0 of the 1",
		"DROP TABLE levada_ledger":                    "is gone",
	} {
		dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
			f := newPutFlow(t, db)
			f.beforeIdle = func() error { return db.Run("DELETE FROM t; " + loss) }
			expectStop(t, f.try("1|1"), want, "levada state reset write")
			f.beforeIdle = nil
			expectStop(t, f.try(), want)
			f.resetState()
			f.run()
		})
	}
}

func TestPutStopsIfTargetIsRestoredBetweenRuns(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		f := newPutFlow(t, db)
		f.run("1|1")
		db.Exec(t, "CREATE TABLE backup AS SELECT * FROM levada_ledger")
		f.run("2|2")
		db.Exec(t, "DELETE FROM t WHERE id = 2; DELETE FROM levada_ledger; INSERT INTO levada_ledger SELECT * FROM backup")
		expectStop(t, f.try("3|3"), "lacks rows that were loaded", "levada state reset write")
	})
}

func TestPutKeepsRepositoriesApart(t *testing.T) {
	for _, db := range []*dbtest.Database{dbtest.Postgres(t), dbtest.MariaDB(t)} {
		first := loseCommit(t, db)
		second := &putFlow{t: t, dir: t.TempDir(), url: db.URL, table: "t"}
		second.run("1|2")
		first.run()
		expectStored(t, db, "SELECT id, n FROM t ORDER BY n", "1|1", "1|2")
		expectStored(t, db, "SELECT id FROM levada_ledger", "run", "run")
	}
}

// The target takes the run's row and the repository never hears of it, as when a kill comes between the two.
func TestPutLeavesNoRunBehindThatItDiedOpening(t *testing.T) {
	for _, dropped := range []bool{false, true} {
		t.Run(fmt.Sprint("dropped=", dropped), func(t *testing.T) {
			db := dbtest.SQLite(t)
			f := newPutFlow(t, db)
			(&putFlow{t: t, dir: t.TempDir(), url: db.URL, table: "t"}).run("1|1")
			db.Exec(t, "DELETE FROM levada_ledger")
			db.Exec(t, "CREATE TRIGGER die AFTER INSERT ON levada_ledger BEGIN SELECT RAISE(FAIL, 'the row stays'); END")
			f.more = settings{"drop_ledger": "true"}
			expectError(t, f.try("2|2"), "the row stays")
			expectStored(t, db, "SELECT id FROM levada_ledger", "run")

			db.Exec(t, "DROP TRIGGER die")
			if dropped {
				f.dropInput()
			}
			f.run()
			if rows, err := db.Query("SELECT run FROM levada_ledger"); err == nil {
				t.Errorf("the ledger is still there, with %q", rows)
			}
		})
	}
}
