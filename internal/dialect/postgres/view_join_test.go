package postgres_test

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

func joining(view dialect.View) dialect.ViewRequest {
	return dialect.ViewRequest{Join: view.(dialect.Exported).Token()}
}

// another is the same database as another process has it.
func (s side) another() side { return opened(s.t, s.Database, "") }

func (s side) cannotJoin(request dialect.ViewRequest, cause dialect.Cause) {
	s.t.Helper()
	_, err := s.pool.View(s.t.Context(), request)
	same(s.t, "the cause of joining "+request.Join, cause, dialect.CauseOf(err))
}

func TestAJoinedViewLastsAsLongAsItsExporter(t *testing.T) {
	db := fresh(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
	view, other := db.view(reading("t")), db.another()
	db.Exec(t, "INSERT INTO t VALUES (2)")
	must(t, other.view(joining(view)).Close())
	joined := other.view(joining(view))
	for _, v := range []dialect.View{view, joined} {
		count, err := db.count(v, "t")
		must(t, err)
		same(t, "rows", 1, count)
	}

	token := joining(view).Join
	for _, bad := range []string{"x", token + "\n", strings.Replace(token, "-", "'-", 1), "oracle PDB at SCN 1"} {
		other.cannotJoin(dialect.ViewRequest{Join: bad}, dialect.Unusable)
	}
	parts := strings.Fields(token)
	other.cannotJoin(dialect.ViewRequest{Join: strings.Replace(token, parts[2], parts[3], 1)}, dialect.ViewLost)
	fresh(t, "").cannotJoin(joining(view), dialect.ViewLost)
	db.Exec(t, "CREATE SCHEMA AUTHORIZATION CURRENT_USER") // which comes first in the search path
	other.cannotJoin(joining(view), dialect.ViewLost)
	db.Exec(t, "DROP SCHEMA "+db.User)

	must(t, view.Close())
	db.until(db, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = @ AND state = 'idle in transaction')")
	_, err := db.count(joined, "t")
	same(t, "the cause of a read", dialect.ViewLost, dialect.CauseOf(err))
	other.cannotJoin(joining(view), dialect.ViewLost)
}

func TestAJoinedViewNeverFindsATableEmptied(t *testing.T) {
	changes := map[string]string{
		"emptied": "TRUNCATE emptied", "rewritten": "ALTER TABLE rewritten ALTER id TYPE bigint", "whole": "TRUNCATE part", "above": "TRUNCATE beneath",
		"swapped": "ALTER TABLE swapped RENAME TO old; CREATE TABLE swapped (id int)", "dropped": "DROP TABLE dropped; CREATE TABLE dropped (id int)",
		"moved": "ALTER TABLE moved SET SCHEMA aside; CREATE TABLE moved (id int)",
	}
	sql := "CREATE SCHEMA aside; CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (1);"
	for _, name := range strings.Fields("emptied rewritten beneath swapped dropped moved") {
		sql += "CREATE TABLE " + name + " AS SELECT 1 AS id;"
	}
	db := fresh(t, sql+"CREATE VIEW above AS TABLE beneath")
	view, other := db.view(reading()), db.another()
	early := other.view(joining(view))
	for _, change := range changes {
		db.Exec(t, change)
	}
	for when, joined := range map[string]dialect.View{"before": early, "after": other.view(joining(view))} {
		for name, change := range changes {
			for _, table := range []string{`"` + name + `"`, `"public"."` + name + `"`} {
				if err := dialect.EachRow(t.Context(), joined.Reader, "SELECT * FROM "+table, func(record.Row) {}); dialect.CauseOf(err) != dialect.ViewLost {
					t.Errorf("%s, joined %s %s: got %v", table, when, change, err)
				}
			}
		}
	}
}

func TestAJoinedReaderNeverWaitsBehindWhatWaitsForTheExporter(t *testing.T) {
	db := fresh(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
	view := db.view(reading("t"))
	done := make(chan error)
	go func() { done <- db.Run("ALTER TABLE t ADD extra int") }()
	db.until(db, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = @ AND wait_event_type = 'Lock')")
	joined := db.another().view(joining(view))
	if _, err := db.count(joined, "t"); err == nil || dialect.CauseOf(err) != dialect.Transient {
		t.Errorf("got %v, want a passing failure", err)
	}
	_, err := db.count(view, "t")
	must(t, err)
	must(t, <-done)
	count, err := db.count(joined, "t")
	must(t, err)
	same(t, "rows", 1, count)
}

func TestARestartEndsAJoinedView(t *testing.T) {
	db := opened(t, dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{}), "CREATE TABLE t (id int)")
	view, other := db.view(reading("t")), db.another()
	joined := other.view(joining(view))
	must(t, db.Server.Restart())
	db.another().view(reading("t"))
	other.cannotJoin(joining(view), dialect.ViewLost)
	_, err := db.count(joined, "t")
	same(t, "the cause of a read", dialect.ViewLost, dialect.CauseOf(err))
}
