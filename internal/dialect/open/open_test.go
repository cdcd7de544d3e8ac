package open

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestCheckAndRedactGoodURLs(t *testing.T) {
	for url, shown := range map[string]string{
		"postgres://ann:hunter2@db.test:5432/shop":                           "postgres://ann@db.test:5432/shop",
		"PostgreSQL://db.test/shop?user=ann&password=hunter2":                "postgresql://db.test/shop",
		"postgres://ann@a.test:1,[::1]:2/shop":                               "postgres://ann@a.test:1,[::1]:2/shop",
		"postgres://db.test/shop?sslmode=verify-full&sslrootcert=/no/ca.pem": "postgres://db.test/shop",
		"mysql://ann:hunter%402@db.test/shop":                                "mysql://ann@db.test/shop",
		"mariadb://:hunter2@db.test/shop?tls=true":                           "mariadb://db.test/shop",
		"sqlite:no/such/dir/a@b.db":                                          "sqlite:no/such/dir/a@b.db",
		"env:NOT_SET_ANYWHERE":                                               "env:NOT_SET_ANYWHERE",
		"@no/such/file":                                                      "@no/such/file",
	} {
		if err := Check(url); err != nil {
			t.Errorf("Check(%s): %v", url, err)
		}
		if got := Redact(url); got != shown {
			t.Errorf("Redact(%s) = %s, want %s", url, got, shown)
		}
	}
}

func TestBadURLsAreExplainedWithoutTheirPassword(t *testing.T) {
	for url, hint := range map[string]string{
		"":                                "sqlite:PATH",
		"host=db.test password=hunter2":   "postgres://USER",
		"ann:hunter2@tcp(db.test)/shop":   "mysql://USER",
		"mongodb://ann:hunter2@db.test/x": "mongodb:// is not",
		"jdbc:postgresql://db.test/shop?password=hunter2": "JDBC URL; write it as postgres://",
		"jdbc:mariadb://db.test/shop?password=hunter2":    "JDBC URL; write it as mysql://",
		"jdbc:db2://db.test/shop:password=hunter2;":       "JDBC URL; write one of",
		"postgres:ann:hunter2@db.test":                    "postgres://USER",
		"postgres://ann:x@hunter2@db.test/shop":           "%40",
		"postgres://ann:12/hunter2@db.test/shop":          "%2F",
		"postgres://ann:hunter2?x@db.test/shop":           "%3F",
		"postgres://ann:hunter2%zz@db.test/shop":          "%25",
		"postgres://db.test/shop?password=x&hunter2":      "%26",
		"postgres://ann:hunter2/shop":                     "invalid port",
		"postgres://ann:hunter2@db.test/shop?sslmode=yes": "sslmode",
		"mysql://ann:12/hunter2@db.test/shop":             "percent",
		"sqlite:":                                         "names a file",
		"env:postgres://ann:hunter2@db.test/shop":         "name of an environment variable",
		"@postgres://ann:hunter2@db.test/shop":            "path of a file",
	} {
		_, opening := Database(url, dialect.Options{})
		for _, err := range []error{Check(url), opening} {
			if err == nil || dialect.CauseOf(err) != dialect.Unusable || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %q and no password", url, err, hint)
			}
		}
		if shown := Redact(url); strings.Contains(shown, "hunter2") {
			t.Errorf("Redact(%s) = %s", url, shown)
		}
	}
}

func use(t *testing.T, url string, options dialect.Options) (engine string, err error) {
	t.Helper()
	database, err := Database(url, options)
	if err != nil {
		return "", err
	}
	defer database.Close()
	conn, err := database.Writer(t.Context())
	if err != nil {
		return "", err
	}
	conn.Release()
	return database.Engine(), nil
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "url")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "@" + path
}

func TestEveryFormReachesItsDatabase(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		t.Setenv("LEVADA_TEST_URL", db.URL)
		for _, url := range []string{db.URL, "env:LEVADA_TEST_URL", fileWith(t, db.URL+"\r\n")} {
			if engine, err := use(t, url, dialect.Options{}); err != nil || engine != db.Engine {
				t.Errorf("%s: got %q, %v", Redact(url), engine, err)
			}
		}
	})
}

func TestLoginReplacesTheURLs(t *testing.T) {
	const password = "a@b/c?d#e%f +g:h&é"
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		login := dialect.Options{User: db.User, Password: password}
		switch db.Engine {
		case "sqlite":
			if _, err := use(t, db.URL, login); dialect.CauseOf(err) != dialect.Unusable {
				t.Errorf("got %v, want a refusal", err)
			}
			return
		case "postgres":
			db.Exec(t, "ALTER ROLE CURRENT_USER PASSWORD '"+password+"'")
		default:
			db.AdminExec(t, "ALTER USER "+db.User+" IDENTIFIED BY '"+password+"'")
		}
		if _, err := use(t, db.URL, dialect.Options{}); dialect.CauseOf(err) != dialect.Unusable {
			t.Errorf("the old password: got %v, want a refusal", err)
		}
		if _, err := use(t, db.URL, dialect.Options{Password: password}); err != nil {
			t.Errorf("the URL's user: %v", err)
		}
		scheme, _, address := splitLogin(db.URL)
		if _, err := use(t, scheme+address, login); err != nil {
			t.Errorf("no login in the URL: %v", err)
		}
	})
}

func TestBadVariablesAndFiles(t *testing.T) {
	t.Setenv("LEVADA_TEST_LOOP", "env:LEVADA_TEST_LOOP")
	t.Setenv("LEVADA_TEST_JDBC", "jdbc:mysql://db.test/shop?password=hunter2")
	for url, hint := range map[string]string{
		"env:NOT_SET_ANYWHERE":                      "env:NOT_SET_ANYWHERE is not set",
		"env:LEVADA_TEST_LOOP":                      "one database URL",
		"env:LEVADA_TEST_JDBC":                      "env:LEVADA_TEST_JDBC: this is a JDBC URL",
		"@" + filepath.Join(t.TempDir(), "missing"): "no such file",
		fileWith(t, "\n"):                           "empty",
		fileWith(t, "sqlite:a\nhunter2"):            "one database URL",
		fileWith(t, strings.Repeat("x", 1<<20)):     "one database URL",
	} {
		_, err := Database(url, dialect.Options{})
		if err == nil || dialect.CauseOf(err) != dialect.Unusable || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, hint)
		}
	}
}
