// Package dbtest starts private, throwaway database servers from the installed
// binaries, for tests and benchmarks. It reads no system configuration and
// never touches a server that is already running.
package dbtest

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// sharedServer is a server that all the tests of one binary use.
type sharedServer struct {
	once   sync.Once
	server *Server
	err    error
}

var sharedPostgres, sharedMariaDB sharedServer

// Main runs the tests, stops the shared servers and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	StopShared()
	os.Exit(code)
}

// StopShared stops the shared servers, for a TestMain that cannot use Main.
func StopShared() {
	for _, shared := range []*sharedServer{&sharedPostgres, &sharedMariaDB} {
		if shared.server != nil {
			shared.server.Stop()
		}
	}
}

// Postgres returns a fresh database on the shared PostgreSQL server.
func Postgres(t testing.TB) *Database {
	t.Helper()
	return sharedPostgres.database(t, StartPostgres)
}

// MariaDB returns a fresh database on the shared MariaDB server.
func MariaDB(t testing.TB) *Database {
	t.Helper()
	return sharedMariaDB.database(t, StartMariaDB)
}

// SQLite returns a fresh, empty database file.
func SQLite(t testing.TB) *Database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return &Database{URL: "sqlite:" + path, Engine: "sqlite", Name: path}
}

// Each runs test as a subtest on a fresh database of every engine.
func Each(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
	t.Run("mariadb", func(t *testing.T) { test(t, MariaDB(t)) })
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
}

// Private returns a fresh database on a server that the test has to itself, to
// configure or to kill. Start is StartPostgres or StartMariaDB.
func Private(t testing.TB, start func(Settings) (*Server, error), settings Settings) *Database {
	t.Helper()
	server, err := start(settings)
	Require(t, err)
	t.Cleanup(server.Stop)
	db, err := server.NewDatabase()
	Require(t, err)
	return db
}

// Require ends the test if a server did not start. Missing binaries skip it,
// except under CI=true.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func (s *sharedServer) database(t testing.TB, start func(Settings) (*Server, error)) *Database {
	t.Helper()
	s.once.Do(func() { s.server, s.err = start(Settings{}) })
	Require(t, s.err)
	db, err := s.server.NewDatabase()
	Require(t, err)
	if db.Engine == "postgres" {
		// Even an empty database takes megabytes. What stays goes with the server.
		t.Cleanup(func() { _ = s.server.admin("").Run("DROP DATABASE " + db.Name + " WITH (FORCE)") })
	}
	return db
}
