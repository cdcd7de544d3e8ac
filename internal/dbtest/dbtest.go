// Package dbtest starts private, throwaway database servers from the installed
// binaries, for tests and benchmarks. It reads no system configuration and
// never touches a server that is already running.
package dbtest

import (
	"errors"
	"fmt"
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

var sharedPostgres, sharedMariaDB, loggedPostgres, loggedMariaDB sharedServer

// Main runs the tests, stops the shared servers and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	StopShared()
	os.Exit(code)
}

// StopShared stops the shared servers, for a TestMain that cannot use Main.
func StopShared() {
	for _, shared := range []*sharedServer{&sharedPostgres, &sharedMariaDB, &loggedPostgres, &loggedMariaDB} {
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

// Series spells, for any engine, a table whose column seq has the numbers from 1 to last, which is below a million.
func Series(last int) string {
	return fmt.Sprintf(`(WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n * n < %d)
		SELECT a.n * (SELECT count(*) FROM d) + b.n + 1 AS seq FROM d a, d b ORDER BY 1 LIMIT %[1]d) series`, last)
}

// Engine is a database that tests run on.
type Engine struct {
	Name  string
	Fresh func(testing.TB) *Database
	// Start starts a server. It is nil for an embedded database.
	Start func(Settings) (*Server, error)
}

// Engines is the one list of databases. Whatever is added here must pass the
// conformance suite and every test that uses Each or EachServer.
var Engines = []Engine{
	{"postgres", Postgres, StartPostgres},
	{"mariadb", MariaDB, StartMariaDB},
	{"sqlite", SQLite, nil},
}

// Each runs test as a subtest on a fresh database of every engine.
func Each(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	for _, engine := range Engines {
		t.Run(engine.Name, func(t *testing.T) { test(t, engine.Fresh(t)) })
	}
}

// EachServer is Each without the embedded databases.
func EachServer(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	for _, engine := range Engines {
		if engine.Start != nil {
			t.Run(engine.Name, func(t *testing.T) { test(t, engine.Fresh(t)) })
		}
	}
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
