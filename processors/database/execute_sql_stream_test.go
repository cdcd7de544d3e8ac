package database

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
)

func TestBatchesLeaveTheWriterAConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 12)
		db.Exec(t, "CREATE TABLE t (id int)")
		read := settings{"database": "src", "sql_query": "SELECT id FROM numbers", "max_rows_per_flowfile": "2", "output_batch_size": "1"}
		write := settings{"database": "src", "table_name": "t"}
		if db.Engine == "sqlite" {
			// Two services still share the file's one writer.
			read["sql_pre_query"], write["database"] = "DELETE FROM t", "dst"
		}
		pool := settings{"url": db.URL, "max_connections": "1"}
		engine, err := flow.Open(t.TempDir(), &flow.Definition{
			Services: []flow.ServiceDefinition{{Name: "src", Type: "Database", Properties: pool}, {Name: "dst", Type: "Database", Properties: pool}},
			Processors: []flow.ProcessorDefinition{
				{Name: "read", Type: "ExecuteSQL", Properties: read, Hold: []string{"failure"}},
				{Name: "write", Type: "PutDatabaseRecord", Properties: write, Hold: []string{"failure", "retry"}, Terminate: []string{"success"}},
			},
			Connections: []flow.Connection{{From: "read", To: "write", Backpressure: flow.Backpressure{Count: 1}}},
		}, flow.Registry{Services: Services(), Processors: Processors()},
			flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if err := errors.Join(engine.Run(ctx), ctx.Err(), engine.Close()); err != nil {
			t.Fatal(err)
		}
		expectStored(t, db, "SELECT COUNT(*) FROM t", "12")
	})
}

func TestExecuteRefusesFloatsThatComeRounded(t *testing.T) {
	db := dbtest.MariaDB(t)
	if db.IsMySQL() {
		t.Skip("MySQL has no EXECUTE IMMEDIATE")
	}
	db.Exec(t, "CREATE TABLE t (id int, f float); INSERT INTO t VALUES (1, 1.2345678)")
	r := newExecute(t, db.URL, settings{})
	r.Enqueue([]byte("EXECUTE IMMEDIATE 'SELECT id, f FROM t'"), nil)
	r.Enqueue([]byte("EXECUTE IMMEDIATE 'SELECT id FROM t'"), nil)
	r.Run()
	expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes["executesql.error.message"], "column f", "DOUBLE")
	expect(t, "rows", rowsIn(t, r.Output("success")...), []string{"1"})
}
