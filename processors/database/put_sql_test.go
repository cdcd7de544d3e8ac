package database

import (
	"context"
	"log/slog"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func newPutSQL(t *testing.T, url string, overrides settings, statements ...string) *flowtest.Runner {
	properties := settings{"database": "db"}
	maps.Copy(properties, overrides)
	r := flowtest.New(t, putSQLSpec, properties, serviceAt(url))
	for _, sql := range statements {
		r.Enqueue([]byte(sql), nil)
	}
	return r
}

func enqueueFragment(r *flowtest.Runner, set string, index, count int, sql string) {
	r.Enqueue([]byte(sql), settings{"fragment.identifier": set, "fragment.index": strconv.Itoa(index), "fragment.count": strconv.Itoa(count)})
}

func TestPutSQLIsolatesBadStatements(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		r := newPutSQL(t, db.URL, nil,
			"CREATE TABLE t (id int PRIMARY KEY, name varchar(20))", "INSERT INTO t VALUES (1, 'a;b');", "INSERT INTO t VALUES (1, 'again')",
			"INSERT INTO nowhere VALUES (1)", "COMMIT", "SET x = 1", " ", "ALTER TABLE t NONSENSE", "\uFEFFINSERT INTO t VALUES (2, 'c')")
		r.Enqueue([]byte("INSERT INTO t VALUES (?, ?)"), settings{
			"sql.args.1.type": "4", "sql.args.1.value": "3", "sql.args.2.type": "12", "sql.args.2.value": "o'k ?", nifiSQLError: "stale",
		})
		r.Enqueue([]byte("INSERT INTO t (id) VALUES (?)"), settings{"sql.args.1.type": "4", "sql.args.1.value": "four"})
		r.Run()
		expectStored(t, db, "SELECT id, name FROM t ORDER BY id", "1|a;b", "2|c", "3|o'k ?")
		expect(t, "reasons on success", attributeOfEach(expectRouted(t, r, "success", 4), nifiSQLError), ",,,")
		failed := expectRouted(t, r, "failure", 7)
		expect(t, "the content", string(failed[0].Content), "INSERT INTO t VALUES (1, 'again')")
		expectWords(t, attributeOfEach(failed, putSQLError), "nowhere", "transactions itself", "its session", "is empty", "sql.args.1.value")
	})
}

// A replay that tried the refused insert again would find its key free.
func TestPutSQLRunsOnceAfterALostCommit(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")
		proxy := db.Proxy(t)
		r := newPutSQL(t, proxy.URL, nil, "UPDATE t SET n = n + 1", "INSERT INTO t VALUES (2, 7)", "DELETE FROM t WHERE id = 2")
		proxy.CutAtCommit(1, dbtest.AfterCommit)
		r.Run()
		expectRouted(t, r, "success", 2)
		expectRouted(t, r, "failure", 1)
		expectStored(t, db, "SELECT id, n FROM t", "1|1")

		enqueueFragment(r, "set", 0, 2, "UPDATE t SET n = n + 10")
		enqueueFragment(r, "set", 1, 2, "UPDATE t SET n = n + 100")
		proxy.CutAtCommit(1, dbtest.AfterCommit)
		r.Run()
		expectStored(t, db, "SELECT n FROM t", "111")

		r.Enqueue([]byte("CREATE TABLE made (id int)"), nil)
		proxy.CutAtCommit(1, dbtest.AfterCommit)
		r.Run()
		expectRouted(t, r, "success", 1)
	})
}

func TestPutSQLRunsASetOfFragmentsWholeOrNotAtAll(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int)")
		r := newPutSQL(t, db.URL, settings{"batch_size": "1"})
		enqueueFragment(r, "good", 2, 3, "UPDATE t SET n = n * 10 WHERE id = 1")
		enqueueFragment(r, "bad", 0, 2, "INSERT INTO t VALUES (2, 0)")
		enqueueFragment(r, "good", 0, 3, "INSERT INTO t VALUES (1, 1)")
		enqueueFragment(r, "short", 0, 2, "INSERT INTO t VALUES (3, 0)")
		enqueueFragment(r, "twins", 0, 2, "INSERT INTO t VALUES (4, 0)")
		enqueueFragment(r, "twins", 0, 2, "INSERT INTO t VALUES (5, 0)")
		enqueueFragment(r, "bad", 1, 2, "INSERT INTO t VALUES (2, 0)")
		enqueueFragment(r, "good", 1, 3, "UPDATE t SET n = n + 1 WHERE id = 1")
		enqueueFragment(r, "unnumbered", -1, 2, "INSERT INTO t VALUES (6, 0)")
		r.Run()
		expectStored(t, db, "SELECT id, n FROM t", "1|20")
		expect(t, "the order", attributeOfEach(expectRouted(t, r, "success", 3), "fragment.index"), "0,1,2")
		expectWords(t, attributeOfEach(expectRouted(t, r, "failure", 6), putSQLError),
			"fragment 1: ", "1 fragments of the set came", "have the index 0", `fragment.index is "-1"`)
	})
}

// The flow has no end, so only the time-out can end the wait.
func TestPutSQLGivesUpOnASetAtItsTimeout(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int)")
	var reason string
	feed := flow.ProcessorSpec{Type: "Feed", Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}}}
	feed.New = func(flow.Config) (flow.Processor, error) {
		return triggerFunc(func(session *flow.Session) error {
			file := session.Create(nil)
			for name, value := range (settings{"fragment.identifier": "set", "fragment.index": "0", "fragment.count": "2"}) {
				file.Set(name, value)
			}
			session.Transfer(file, "success")
			return nil
		}), nil
	}
	failed := flow.ProcessorSpec{Type: "Failed", New: func(flow.Config) (flow.Processor, error) {
		return triggerFunc(func(session *flow.Session) error {
			reason, _ = session.Get().Attribute(putSQLError)
			return flow.Fatal(errInterrupted)
		}), nil
	}}
	properties := settings{"database": "db", "sql_statement": "INSERT INTO t VALUES (1)", "transaction_timeout": "50ms"}
	engine, err := flow.Open(t.TempDir(), &flow.Definition{
		Services: []flow.ServiceDefinition{{Name: "db", Type: "Database", Properties: settings{"url": db.URL}}},
		Processors: []flow.ProcessorDefinition{
			{Name: "feed", Type: feed.Type, Schedule: "1h"}, {Name: "failed", Type: failed.Type},
			{Name: "write", Type: "PutSQL", Properties: properties, Terminate: []string{"success", "retry"}},
		},
		Connections: []flow.Connection{{From: "feed", To: "write"}, {From: "write", To: "failed", Relationships: []string{"failure"}}},
	}, flow.Registry{Processors: []flow.ProcessorSpec{feed, failed, putSQLSpec}, Services: Services()}, flow.Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	expectError(t, engine.Run(ctx), errInterrupted.Error())
	expectWords(t, reason, "1 fragments", "within transaction_timeout (50ms)")
	expectStored(t, db, "SELECT id FROM t")
}

func TestPutSQLTakesScriptsAndVacuumOnPostgreSQL(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
	r := newPutSQL(t, db.URL, settings{"database-session-autocommit": "true"},
		"INSERT INTO t VALUES (1); INSERT INTO t VALUES (2);", "INSERT INTO t VALUES (3); INSERT INTO t VALUES (1)",
		"INSERT INTO t VALUES (4); COMMIT", "VACUUM t", "SET search_path = pg_catalog; INSERT INTO public.t VALUES (5)")
	r.Run()
	expectRouted(t, r, "success", 3)
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2", "5")
}

func TestPutSQLNeverRunsAPartOfAScript(t *testing.T) {
	for _, db := range []*dbtest.Database{dbtest.MariaDB(t), dbtest.SQLite(t)} {
		db.Exec(t, "CREATE TABLE t (id int)")
		r := newPutSQL(t, db.URL, nil, "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
		r.Run()
		expectRouted(t, r, "failure", 1)
		expectStored(t, db, "SELECT id FROM t")
	}
}

func TestPutSQLSurvivesAStatementThatEndsTheTransaction(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int); CREATE TRIGGER no_two BEFORE INSERT ON t WHEN new.id = 2 BEGIN SELECT RAISE(ROLLBACK, 'no two'); END;"+
		"CREATE UNIQUE INDEX one ON t (id)")
	r := newPutSQL(t, db.URL, nil,
		"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "INSERT OR ROLLBACK INTO t VALUES (1)", "INSERT INTO t VALUES (3)")
	r.Run()
	expectWords(t, expectRouted(t, r, "failure", 2)[0].Attributes[putSQLError], "no two")
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "3")
}

func TestRollbackOnFailureKeepsTheFlowFilesQueued(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int NOT NULL)")
	statements := newPutSQL(t, db.URL, settings{"rollback-on-failure": "true"}, "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (NULL)")
	rows := newPut(t, db.URL, settings{"rollback-on-failure": "true"})
	rows.Enqueue(avroOf(t, "id", "2", "NULL"), nil)
	for _, r := range []*flowtest.Runner{statements, rows} {
		expectStop(t, r.TryRun(), "NULL", "stays queued")
	}
	expectStored(t, db, "SELECT id FROM t")
	db.Exec(t, "DROP TABLE t; CREATE TABLE t (id int)")
	statements.Run()
	rows.Run()
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "NULL", "NULL", "1", "2")
}
