package mysql

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func openView(t *testing.T, server *dbtest.Database, readers int) dialect.View {
	t.Helper()
	view, err := open(t, server.URL, dialect.Options{}).View(t.Context(), dialect.ViewRequest{Readers: readers})
	must(t, err)
	t.Cleanup(func() { view.Close() })
	return view
}

func viewReader(t *testing.T, view dialect.View) dialect.Conn {
	t.Helper()
	conn, err := view.Reader(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	return conn
}

func TestSeveralReadersShareOneMoment(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT); INSERT INTO t VALUES (0)")
	_, err := open(t, server.URL, dialect.Options{}).View(t.Context(), dialect.ViewRequest{Readers: 2})
	wantCause(t, err, dialect.Denied, "RELOAD", "single reader")
	server.AdminExec(t, "GRANT RELOAD ON *.* TO "+server.User)

	writer, stop, done := connect(t, server), make(chan struct{}), make(chan error)
	go func() {
		var err error
		for err == nil {
			select {
			case <-stop:
				done <- nil
				return
			default:
				_, err = writer.Exec(t.Context(), "UPDATE t SET n = n + 1")
			}
		}
		<-stop
		done <- err
	}()
	defer func() { close(stop); must(t, <-done) }()
	for range 5 {
		view := openView(t, server, 4)
		first := show(query(t, viewReader(t, view), "SELECT n FROM t"))
		await(t, "a write after the lock", func() bool { return server.Rows(t, "SELECT n FROM t")[0] != first[0] })
		for range 3 {
			wantLines(t, show(query(t, viewReader(t, view), "SELECT n FROM t")), first...)
		}
	}
}

func TestClosingRowsKeepsTheSnapshot(t *testing.T) {
	server := dbtest.MariaDB(t)
	createNumbers(t, server)
	view := openView(t, server, 1)
	server.Exec(t, "DELETE FROM n")
	conn := viewReader(t, view)
	rows, err := conn.Query(t.Context(), endless)
	must(t, err)
	_, err = rows.Read()
	must(t, err)
	must(t, rows.Close())
	if running(t, server, "endless") != 0 {
		t.Error("the query goes on")
	}
	exec(t, conn, "SET @harmless = 1")
	conn.Release()
	wantLines(t, show(query(t, viewReader(t, view), "SELECT COUNT(*) FROM n")), "10")
}

func TestLeavingTheSnapshotIsNoticed(t *testing.T) {
	server := dbtest.MariaDB(t)
	createNumbers(t, server)
	view := openView(t, server, 1)
	conn := viewReader(t, view)
	server.Exec(t, "TRUNCATE n")
	_, err := tryQuery(t, conn, "SELECT * FROM n")
	wantCause(t, err, dialect.ViewLost)
	exec(t, conn, "COMMIT")
	_, err = tryQuery(t, conn, "SELECT * FROM n")
	wantCause(t, err, dialect.ViewLost)
	conn.Release()
	_, err = view.Reader(t.Context())
	wantCause(t, err, dialect.ViewLost)
}

func viewOf(t *testing.T, server *dbtest.Database, weaker bool, tables ...string) (dialect.View, error) {
	request := dialect.ViewRequest{Readers: 2, Weaker: weaker}
	for _, table := range tables {
		request.Tables = append(request.Tables, schema.TableName{Schema: server.Name, Name: table})
	}
	view, err := open(t, server.URL, dialect.Options{}).View(t.Context(), request)
	if err == nil {
		t.Cleanup(func() { view.Close() })
	}
	return view, err
}

func TestNamedTablesNeedNoReload(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT); INSERT INTO t VALUES (0); CREATE VIEW v AS SELECT n FROM t; CREATE TABLE old (n INT) ENGINE = MyISAM")
	writer := connect(t, server)
	must(t, writer.Begin(t.Context()))
	exec(t, writer, "UPDATE t SET n = 1")
	opened := make(chan error)
	var view dialect.View
	go func() {
		var err error
		view, err = viewOf(t, server, false, "t", "v", "t")
		opened <- err
	}()
	await(t, "the wait for the writer", func() bool { return running(t, server, "LOCK TABLES") > 0 })
	must(t, writer.Commit(t.Context()))
	must(t, <-opened)
	server.Exec(t, "UPDATE t SET n = 2")
	for range 2 {
		wantLines(t, show(query(t, viewReader(t, view), "SELECT n FROM v")), "1")
	}
	if weakness := view.Weakness(); weakness != "" {
		t.Errorf("the weakness is %q", weakness)
	}
	view, err := viewOf(t, server, false, "t", "old")
	if must(t, err); view.Weakness() != "" || view.Mark() != "" {
		t.Errorf("with MyISAM the weakness is %q, and the mark %q", view.Weakness(), view.Mark())
	}
}

func TestWeakerViewSaysSo(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT); INSERT INTO t VALUES (0)")
	server.AdminExec(t, "REVOKE LOCK TABLES ON "+server.Name+".* FROM "+server.User)
	_, err := viewOf(t, server, false, "t")
	wantCause(t, err, dialect.Denied, "RELOAD")
	view, err := viewOf(t, server, true, "t")
	if must(t, err); !strings.Contains(view.Weakness(), "LOCK TABLES") || view.Mark() != "" {
		t.Errorf("the weakness is %q, and the mark %q", view.Weakness(), view.Mark())
	}
	server.AdminExec(t, "DELETE FROM t")
	wantLines(t, show(query(t, viewReader(t, view), "SELECT n FROM t")), "0")
}

func TestViewDoesNotWaitForALongQuery(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT); INSERT INTO t VALUES (0)")
	server.AdminExec(t, "GRANT RELOAD ON *.* TO "+server.User)
	slow, ended := connect(t, server), make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = slow.Exec(t.Context(), "SELECT SLEEP(600) FROM t")
	}()
	t.Cleanup(func() { <-ended })
	await(t, "the long query", func() bool { return running(t, server, "SLEEP(600)") > 0 })
	_, err := viewOf(t, server, false, "t")
	must(t, err)
	server.Exec(t, "SET lock_wait_timeout = 20; UPDATE t SET n = 1")
}

func TestMarkMovesWithTheData(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (n INT)")
	mark := func() string {
		view, err := viewOf(t, server, false, "t")
		must(t, err)
		defer view.Close()
		return view.Mark()
	}
	var last string
	await(t, "a server at rest", func() bool {
		previous := last
		last = mark()
		return last != "" && last == previous
	})
	server.Exec(t, "INSERT INTO t VALUES (1)")
	if mark() == last {
		t.Error("the mark stayed as it was")
	}
}
