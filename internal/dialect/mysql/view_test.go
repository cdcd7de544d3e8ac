package mysql

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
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
