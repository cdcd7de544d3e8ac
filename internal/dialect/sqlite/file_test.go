package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite"
)

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestOnlyAWriterCreatesTheFile(t *testing.T) {
	const name = "a b?mode=ro#c%20.db"
	for _, prefix := range []string{"sqlite:", "sqlite:DIR/", "sqlite://DIR/"} {
		t.Run(prefix, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			if before, ok := strings.CutSuffix(prefix, "DIR/"); ok {
				prefix = before + dir + "/"
			}
			db := open(t, prefix+name, dialect.Options{})
			_, err := db.Reader(t.Context())
			wantError(t, err, dialect.Unusable, name+" does not exist")
			_, err = db.View(t.Context(), dialect.ViewRequest{Readers: 1})
			wantError(t, err, dialect.Unusable, name+" does not exist")
			wantRows(t, filesIn(t, dir))

			conn := begin(t, db)
			exec(t, conn, "CREATE TABLE t (v)")
			must(t, conn.Commit(t.Context()))
			wantRows(t, filesIn(t, dir), name)
			wantRows(t, query(t, conn, "SELECT * FROM pragma_synchronous, pragma_foreign_keys, pragma_journal_mode"), "integer:3|integer:1|text:delete")
		})
	}
}

func TestUnusableFiles(t *testing.T) {
	for _, url := range []string{"sqlite:", "sqlite://", "sqlite::memory:", "postgres://x"} {
		_, err := sqlite.Open(url, dialect.Options{})
		wantError(t, err, dialect.Unusable, "a file")
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("This is a note, and not a database."), 0o600))
	for _, name := range []string{"notes", "missing/x.db", ""} {
		_, err := open(t, "sqlite:"+filepath.Join(dir, name), dialect.Options{}).Writer(t.Context())
		wantError(t, err, dialect.Unusable, filepath.Join(filepath.Base(dir), name))
	}
}

func TestLockOfAnotherProgram(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, "CREATE TABLE t (v)")
	other, err := sql.Open("sqlite", file.Name)
	must(t, err)
	defer other.Close()
	other.SetMaxOpenConns(1)
	_, err = other.Exec("BEGIN EXCLUSIVE")
	must(t, err)

	_, err = open(t, file.URL, dialect.Options{StallTimeout: 20 * time.Millisecond}).Writer(t.Context())
	wantError(t, err, dialect.Transient, "locked")

	patient := open(t, file.URL, dialect.Options{StallTimeout: time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := patient.Reader(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a wait past its deadline gave %v", err)
	}
	time.AfterFunc(20*time.Millisecond, func() { _, _ = other.Exec("COMMIT") })
	exec(t, begin(t, patient), "INSERT INTO t VALUES (1)")
}

func TestSourceAndTargetInOneFile(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		t.Run(mode, func(t *testing.T) {
			file := dbtest.SQLite(t)
			file.Exec(t, "PRAGMA journal_mode = "+mode+`; CREATE TABLE t (k INTEGER PRIMARY KEY, v);
				WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 500)
				INSERT INTO t SELECT i, CASE i % 5 WHEN 0 THEN 'x' || i WHEN 1 THEN '' WHEN 2 THEN x'' WHEN 3 THEN i / 2.0 END FROM n`)
			alias := filepath.Join(t.TempDir(), "alias.db")
			must(t, os.Symlink(file.Name, alias))
			from, to := open(t, file.URL, dialect.Options{}), open(t, "sqlite:"+alias, dialect.Options{})
			view, err := from.View(t.Context(), dialect.ViewRequest{Readers: 2})
			must(t, err)
			defer view.Close()
			plain, viewed := reader(t, from), reader(t, view)
			want := query(t, plain, "SELECT * FROM t")

			var stalled []dialect.Rows
			var first []record.Row
			for _, conn := range []dialect.Conn{plain, viewed} {
				rows, err := conn.Query(t.Context(), "SELECT * FROM t")
				must(t, err)
				row, err := rows.Read()
				must(t, err)
				stalled, first = append(stalled, rows), append(first, row)
			}
			writer := begin(t, to)
			exec(t, writer, "DELETE FROM t")
			must(t, writer.Commit(t.Context()))

			for i, rows := range stalled {
				wantRows(t, append([]string{show(first[i])}, drain(t, rows)...), want...)
			}
			wantRows(t, query(t, viewed, "SELECT * FROM t"), want...)
			wantRows(t, query(t, reader(t, view), "SELECT * FROM t"), want...)
			wantRows(t, query(t, plain, "SELECT * FROM t"))
			wantRows(t, query(t, plain, "PRAGMA journal_mode"), "text:"+mode)
			if left, _ := filepath.Glob(filepath.Join(filepath.Dir(file.Name), ".levada*")); len(left) > 0 {
				t.Errorf("temporary files have names: %v", left)
			}
		})
	}
}

func TestViewOpensOnOneCommitAmongMany(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		t.Run(mode, func(t *testing.T) {
			file := dbtest.SQLite(t)
			file.Exec(t, "PRAGMA journal_mode = "+mode+"; CREATE TABLE t (n); INSERT INTO t VALUES (0)")
			db := open(t, file.URL, dialect.Options{})
			writer, err := db.Writer(t.Context())
			must(t, err)
			defer writer.Release()
			exec(t, writer, "PRAGMA synchronous = OFF")
			ctx, cancel := context.WithCancel(t.Context())
			done := make(chan error)
			go func() {
				var err error
				for err == nil {
					_, err = writer.Exec(ctx, "UPDATE t SET n = n + 1")
					time.Sleep(200 * time.Microsecond)
				}
				done <- err
			}()
			defer func() {
				cancel()
				if err := <-done; !errors.Is(err, context.Canceled) {
					t.Errorf("the writer failed: %v", err)
				}
			}()
			for range 20 {
				view, err := db.View(t.Context(), dialect.ViewRequest{Readers: 2})
				must(t, err)
				a, b := reader(t, view), reader(t, view)
				wantRows(t, query(t, a, "SELECT n FROM t"), query(t, b, "SELECT n FROM t")...)
				a.Release()
				b.Release()
				must(t, view.Close())
			}
		})
	}
}

func TestReaderRecoversFromAKilledWriter(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, "CREATE TABLE t (v); INSERT INTO t VALUES ('kept')")
	writer := begin(t, open(t, file.URL, dialect.Options{}))
	exec(t, writer, "PRAGMA cache_size = 2")
	exec(t, writer, "UPDATE t SET v = zeroblob(200000)")
	// A copy taken now is what a kill would leave.
	left := filepath.Join(t.TempDir(), "left.db")
	for _, suffix := range []string{"", "-journal"} {
		content, err := os.ReadFile(file.Name + suffix)
		must(t, err)
		must(t, os.WriteFile(left+suffix, content, 0o600))
	}
	wantRows(t, query(t, reader(t, open(t, "sqlite:"+left, dialect.Options{})), "SELECT v FROM t"), "text:kept")
	wantRows(t, filesIn(t, filepath.Dir(left)), "left.db")
}
