package database

import (
	"errors"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
)

// peakHeap returns the most by which the live heap grew during work.
func peakHeap(work func()) (peak int64) {
	live := func() int64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	before, stop, stopped := live(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(20 * time.Millisecond):
				peak = max(peak, live()-before)
			}
		}
	}()
	func() {
		defer close(stop)
		work()
	}()
	<-stopped
	return peak
}

func TestWideRowsAfterNarrowOnesShareAPageButNotMemory(t *testing.T) {
	db := dbtest.Postgres(t)
	// The check sends the load through its batches, and the rule has it look at every value.
	db.Exec(t, `CREATE VIEW scan AS SELECT g id, CASE WHEN g <= 5000 THEN 'x' ELSE repeat(md5(g::text), 32768) END body FROM generate_series(1, 5128) g;
		CREATE TABLE t (id int CHECK (id <> 5001), body text)`)
	engine, err := flow.Open(t.TempDir(), &flow.Definition{
		Services: []flow.ServiceDefinition{{Name: "db", Type: "Database", Properties: settings{"url": db.URL}}},
		Processors: []flow.ProcessorDefinition{
			{
				Name: "pages", Type: "GenerateTableFetch", Schedule: "once", Hold: []string{"failure"},
				Properties: withDatabase(settings{"table_name": "scan", "column_for_value_partitioning": "id"}),
			},
			{Name: "read", Type: "ExecuteSQL", Properties: withDatabase(settings{}), Hold: []string{"failure"}},
			{
				Name: "write", Type: "PutDatabaseRecord", Hold: []string{"failure", "retry"}, Terminate: []string{"success"},
				Properties: withDatabase(settings{"table_name": "t", "rules": "bad-utf8=replace"}),
			},
		},
		Connections: []flow.Connection{{From: "pages", To: "read"}, {From: "read", To: "write"}},
	}, flow.Registry{Services: Services(), Processors: Processors()},
		flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	peak := peakHeap(func() { err = engine.Run(t.Context()) })
	if err := errors.Join(err, engine.Close()); err != nil {
		t.Fatal(err)
	}
	if peak > 64<<20 {
		t.Errorf("a page of 128 MiB took %d MiB of memory", peak>>20)
	}
	expectStored(t, db, "SELECT count(*), sum(octet_length(body)) FROM t", "5127|133174152")
}
