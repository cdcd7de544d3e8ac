package mysql

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

// placedRows is what one reader of a view saw: how often each number is in the table.
type placedRows struct {
	dialect.Snapshot
	counts  map[int64]int
	exactly bool
}

func countRows(t *testing.T, conn dialect.Conn) map[int64]int {
	counts := map[int64]int{}
	for _, row := range query(t, conn, "SELECT n FROM t") {
		counts[row[0].Int]++
	}
	return counts
}

func keepWriting(t *testing.T, server *dbtest.Database) (stop func()) {
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for writer := range 3 {
		conn := connect(t, server)
		writers.Go(func() {
			for n := writer; !stopped.Load(); n += 3 {
				sql := fmt.Sprintf("INSERT INTO t VALUES (%d), (%[1]d)", n)
				if n%5 == 0 {
					sql = fmt.Sprintf("DELETE FROM t WHERE n = %d LIMIT 1", n-3)
				}
				if _, err := conn.Exec(t.Context(), sql); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	stop = func() { stopped.Store(true); writers.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAPlacedViewAndTheLogMakeTheTable(t *testing.T) {
	server := dbtest.LoggedMariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT, INDEX (n))")
	f := follow(t, server, "t")
	var views []placedRows
	look := func(db dialect.Database, exactly bool) {
		request := dialect.ViewRequest{Readers: 3, Tables: f.stream.Tables, Place: true}
		if exactly {
			request.Exactly = request.Tables
		}
		v, err := db.View(t.Context(), request)
		if server.IsMySQL() && db != f.db && dialect.CauseOf(err) == dialect.Denied && strings.Contains(err.Error(), "GRANT LOCK TABLES ON") {
			return
		}
		must(t, err)
		defer v.Close()
		for range request.Readers { // they take turns
			conn := viewReader(t, v)
			views = append(views, placedRows{v.(dialect.Placed).Snapshot(), countRows(t, conn), exactly})
			conn.Release()
		}
	}
	if look(f.db, false); !views[0].Exact {
		t.Error("the view of a quiet server is not exact")
	}
	stop := keepWriting(t, server)
	for i := range 12 {
		look(f.db, i%2 == 0)
	}
	server.AdminExec(t, "REVOKE LOCK TABLES ON "+server.Name+".* FROM "+server.User)
	for range 4 {
		look(open(t, server.URL, dialect.Options{}), true)
	}
	stop()

	type step struct {
		change.Transaction
		n  int64
		by int
	}
	var steps []step
	f.drain(func(c *change.Change) {
		if c.Operation == change.Insert {
			steps = append(steps, step{c.Transaction, c.After[0].Int, 1})
		} else {
			steps = append(steps, step{c.Transaction, c.Before[0].Int, -1})
		}
	})
	final := countRows(t, connect(t, server))
	for _, v := range views {
		seen, err := f.log.Covers(v.Seen)
		must(t, err)
		through, err := f.log.Covers(v.Through)
		must(t, err)
		for _, s := range steps {
			if s.by > 0 && (seen(s.Transaction) && v.counts[s.n] == 0 || !through(s.Transaction) && v.counts[s.n] > 0) {
				t.Fatalf("%+v does not bound transaction %s", v.Snapshot, s.Position)
			}
		}
		for _, s := range steps {
			if !seen(s.Transaction) {
				v.counts[s.n] += s.by
			}
		}
		if (v.exactly || v.Exact) && !maps.Equal(v.counts, final) {
			t.Errorf("%+v and the log after it do not make the table", v.Snapshot)
		}
		if !f.log.Reached(f.reader.Position(), v.Through) {
			t.Errorf("the log ends before %s", v.Through)
		}
	}
}
