package dbtest

import "testing"

// LoggedPostgres returns a fresh database on a shared server with Settings.Logged.
func LoggedPostgres(t testing.TB) *Database {
	t.Helper()
	db := loggedPostgres.database(t, logged(StartPostgres))
	// A slot would keep the database from being dropped.
	t.Cleanup(func() {
		_ = db.Admin().Run(`SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database();
			SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()`)
	})
	return db
}

// LoggedMariaDB returns a fresh database on a shared server with Settings.Logged.
func LoggedMariaDB(t testing.TB) *Database {
	t.Helper()
	return loggedMariaDB.database(t, logged(StartMariaDB))
}

// Logged are the engines whose changes can be captured.
var Logged = []Engine{{"postgres", LoggedPostgres, logged(StartPostgres)}, {"mariadb", LoggedMariaDB, logged(StartMariaDB)}}

// EachLogged runs test as a subtest on a fresh database of each of them.
func EachLogged(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	for _, engine := range Logged {
		t.Run(engine.Name, func(t *testing.T) { test(t, engine.Fresh(t)) })
	}
}

func logged(start func(Settings) (*Server, error)) func(Settings) (*Server, error) {
	return func(settings Settings) (*Server, error) {
		settings.Logged = true
		return start(settings)
	}
}
