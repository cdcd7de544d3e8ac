package dbtest

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func wantRows(t *testing.T, db *Database, query string, want ...string) {
	t.Helper()
	if got := db.Rows(t, query); !slices.Equal(got, want) {
		t.Fatalf("%s = %q, want %q", query, got, want)
	}
}

func TestExecAndRows(t *testing.T) {
	Each(t, func(t *testing.T, db *Database) {
		db.Exec(t, "CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, NULL), (2, ''), (3, 'é😀')")
		wantRows(t, db, "SELECT * FROM t ORDER BY a", "1|NULL", "2|", "3|é😀")
		if db.Run("SELECT 1; SELECT * FROM absent") == nil {
			t.Error("an error in a later statement was lost")
		}
		if db.Server == nil {
			return
		}
		if db.Run("CREATE USER another") == nil {
			t.Error("the owner is a superuser")
		}
		db.AdminExec(t, "CREATE USER another_"+db.Name)
		client := db.Client()
		client.Stdin = strings.NewReader("SELECT b FROM t;")
		if output, err := client.CombinedOutput(); err != nil || !strings.Contains(string(output), "é😀") {
			t.Errorf("the client gave %q, %v", output, err)
		}
	})
}

func TestKillAndRestart(t *testing.T) {
	for name, start := range map[string]func(Settings) (*Server, error){"postgres": StartPostgres, "mariadb": StartMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := Private(t, start, Settings{TLS: true, Extra: map[string]string{"max_connections": "33"}})
			db.Exec(t, "CREATE TABLE t (a int); INSERT INTO t VALUES (7)")
			db.Server.Kill()
			if db.Run("SELECT 1") == nil {
				t.Fatal("the server outlived Kill")
			}
			Require(t, db.Server.Restart())
			wantRows(t, db, "SELECT a FROM t", "7")
			wantRows(t, db, map[string]string{"postgres": "SHOW max_connections", "mariadb": "SELECT @@max_connections"}[name], "33")
		})
	}
}

func TestMissingBinaries(t *testing.T) {
	t.Setenv("LEVADA_POSTGRES_BIN", t.TempDir())
	t.Setenv("LEVADA_MYSQL_BIN", t.TempDir())
	for _, start := range []func(Settings) (*Server, error){StartPostgres, StartMariaDB} {
		if _, err := start(Settings{}); !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), "apt-get install") {
			t.Errorf("got %v", err)
		}
	}
}
