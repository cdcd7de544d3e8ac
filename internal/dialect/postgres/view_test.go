package postgres_test

import (
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (s side) view(request dialect.ViewRequest) dialect.View {
	s.t.Helper()
	view, err := s.pool.View(s.t.Context(), request)
	must(s.t, err)
	s.t.Cleanup(func() { _ = view.Close() })
	return view
}

func reading(names ...string) (request dialect.ViewRequest) {
	for _, name := range names {
		request.Tables = append(request.Tables, schema.TableName{Schema: "public", Name: name})
	}
	return request
}

func (s side) count(view dialect.View, table string) (count int64, err error) {
	query := dialect.Select{Columns: []string{"count(*)"}, Table: schema.TableName{Schema: "public", Name: table}}
	err = dialect.EachRow(s.t.Context(), view.Reader, s.pool.Select(query), func(row record.Row) { count = row[0].Int })
	return count, err
}

// until waits for a condition on the server, asked from another database.
func (s side) until(other side, condition string) {
	for other.Rows(s.t, "SELECT "+strings.ReplaceAll(condition, "@", "'"+s.Name+"'"))[0] != "t" {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestAViewLocksItsTables(t *testing.T) {
	db := fresh(t, `
		CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT;
		CREATE TABLE beneath (id int); CREATE VIEW above AS TABLE beneath; CREATE TABLE free (id int)`)
	view := db.view(reading("whole", "above", "missing"))
	same(t, "weakness", "", view.Weakness())
	db.refuses("SET lock_timeout = 20; TRUNCATE part", "lock timeout")
	db.refuses("SET lock_timeout = 20; TRUNCATE beneath", "lock timeout")
	db.Exec(t, "TRUNCATE free; INSERT INTO whole VALUES (1)")
	count, err := db.count(view, "whole")
	must(t, err)
	same(t, "rows", 0, count)
}

func TestAReaderNeverWaitsBehindWhatWaitsForTheView(t *testing.T) {
	for ddl, harmless := range map[string]bool{
		"ALTER TABLE t ADD extra int": true, "TRUNCATE t": false, "ALTER TABLE t ALTER id TYPE bigint": false,
		"ALTER TABLE t RENAME TO old; CREATE TABLE t (id int)": false, "DROP TABLE t; CREATE TABLE t (id int)": false,
	} {
		t.Run(ddl, func(t *testing.T) {
			db := fresh(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
			view := db.view(reading("t"))
			done := make(chan error)
			go func() { done <- db.Run(ddl) }()
			db.until(db, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = @ AND wait_event_type = 'Lock')")
			count, err := db.count(view, "t")
			must(t, <-done)
			if harmless && (err != nil || count != 1) || !harmless && dialect.CauseOf(err) != dialect.ViewLost {
				t.Errorf("got %d rows and %v", count, err)
			}
		})
	}
}

func TestRowSecurityNeverHidesRows(t *testing.T) {
	db := fresh(t, `CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2); CREATE VIEW v AS TABLE t;
		CREATE POLICY some_rows ON t USING (id = 1); ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	view := db.view(reading("t", "v"))
	for _, name := range []string{"t", "v"} {
		if count, err := db.count(view, name); dialect.CauseOf(err) != dialect.Denied {
			t.Errorf("%s: got %d rows and %v", name, count, err)
		}
	}
}

func TestMark(t *testing.T) {
	first := dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{Extra: map[string]string{"autovacuum": "off"}})
	second, err := first.Server.NewDatabase()
	must(t, err)
	db, neighbour := opened(t, first, "CREATE TABLE t (id int); CREATE VIEW v AS SELECT now()"), opened(t, second, "")
	// Each mark is that of a new process, once the last one's sessions have gone.
	mark := func(sessions string, names ...string) string {
		db.until(neighbour, "count(*) = "+sessions+" FROM pg_stat_activity WHERE datname = @")
		process := opened(t, first, "")
		defer process.pool.Close()
		process.catalogue()
		view := process.view(reading(names...))
		defer view.Close()
		return view.Mark()
	}
	changes := func(sessions string, change func(sql string)) {
		for _, sql := range []string{"INSERT INTO t VALUES (1)", "UPDATE t SET id = 2", "TRUNCATE t"} {
			before := mark(sessions, "t")
			if again := mark(sessions, "t"); before == "" || again != before {
				t.Errorf("with no change: %q, then %q", before, again)
			}
			if change(sql); mark(sessions, "t") == before {
				t.Errorf("%s left the mark as it was", sql)
			}
		}
	}
	changes("0", func(sql string) { db.Exec(t, sql) })
	same(t, "the mark of a view's rows", "", mark("0", "v"))
	if before := mark("0", "t"); neighbour.server().Major >= 15 {
		neighbour.Exec(t, "CREATE TABLE target (id int)")
		same(t, "the mark after a write to another database", before, mark("0", "t"))
	}

	// A session that stays may not have reported its writes.
	conn, err := db.pool.Writer(t.Context())
	must(t, err)
	defer conn.Release()
	changes("1", func(sql string) {
		_, err := conn.Exec(t.Context(), sql)
		must(t, err)
	})
}
