package open

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

func TestWithoutPassword(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://ann:hunter2@a.test:1,[::1]:2/shop?sslmode=require":          "postgres://ann@a.test:1,[::1]:2/shop?sslmode=require",
		"postgres:///shop?host=/run/pg&user=ann&pass%77ord=hunter2":             "postgres:///shop?host=/run/pg&user=ann",
		"postgres://db.test?sslpassword=hunter2&app.key=hunter2":                "",
		"postgres://db.test?options=-c%20app.key%3Dhunter2%20--search-path%3Da": "",
		"postgres://db.test?options=-capp.key%3Da%5C%20role%3Dhunter2":          "",
		"mariadb://:hunter@2@/shop?socket=/run/my.sock&tls=false":               "mariadb:///shop?socket=/run/my.sock&tls=false",
		"mssql://ann:hunter2@db.test?Database=shop&app+name=a":                  "mssql://ann@db.test?Database=shop&app+name=a",
		"oracle://ann:hunter2@db.test?sid=X&wallet=/w":                          "oracle://ann@db.test?sid=X&wallet=/w",
		"postgres://ann:12/hunter2@db.test/shop":                                "",
		"mysql://ann@db.test/shop?password=hunter2":                             "",
		"env:postgres://ann:hunter2@db.test/shop":                               "",
		"host=db.test password=hunter2":                                         "",
	} {
		if public := WithoutPassword(url); public != want {
			t.Errorf("%s: got %q, want %q", url, public, want)
		}
	}
	for _, url := range []string{
		"env:NOT_SET_ANYWHERE", "@no/such/file", "sqlite:a:b@c.db?d", "MySQL://ann@db.test/shop?tls=true",
		"postgres://ann@db.test/shop?options=-c%20search_path%3Da,b&sslrootcert=/no/ca.pem&TimeZone=Etc/GMT+1",
	} {
		if public := WithoutPassword(url); public != url {
			t.Errorf("%s: got %q", url, public)
		}
	}
}

func TestNoSecretSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	usable := 0
	for range 5000 {
		secret := pick("", "12", "hunter") + pick("", "@", ":", "/", "?", "#", "&", "=", "%", "+", ",", ";", `\`, "é") + "hunter"
		login, parameter := pick("ann", "")+":"+pick(secret, escape(secret))+"@", ""
		if random.IntN(2) == 0 {
			name := pick("password", "PASSWORD", "%70assword", " password", "sslpassword", "pwd", "token", "wallet+password", "app.key")
			login = pick(login, "ann@", "")
			parameter = pick(name+"="+pick(secret, escape(secret)), "options="+escape("-c role=a "+pick("-c ", "-c", "--")+"app.key="+secret))
		}
		url := pick("postgres", "PostgreSQL", "mysql", "sqlserver", "oracle") + "://" + login + pick("db.test", "[::1]:7") + "/shop?" +
			pick("", "user=ann&", "tls=true&") + parameter
		public := WithoutPassword(url)
		if strings.Contains(public, "hunter") {
			t.Fatalf("%s: got %q", url, public)
		}
		if public == "" {
			continue
		}
		usable++
		if again := WithoutPassword(public); again != public {
			t.Fatalf("%s gave %s, and that gave %q", url, public, again)
		}
	}
	if usable < 500 {
		t.Errorf("only %d URLs could be told", usable)
	}
}

func TestAURLWithoutSecretsConnectsOnceItHasThePassword(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		urls := []string{db.URL}
		if db.Engine == "postgres" {
			urls = append(urls, fmt.Sprintf("postgres://%s/%s?user=%s&password=%s", db.Server.Address(), db.Name, db.User, escape(db.Password)))
		}
		for _, url := range urls {
			public := WithoutPassword(url)
			if _, err := use(t, public, dialect.Options{}); dialect.CauseOf(err) != dialect.Unusable {
				t.Errorf("%s with no password: got %v, want a refusal", public, err)
			}
			if _, err := use(t, public, dialect.Options{Password: db.Password}); err != nil {
				t.Errorf("%s: %v", public, err)
			}
		}
	})
}

func TestPostgresFindsAPasswordAsItsOwnClientDoes(t *testing.T) {
	db := dbtest.Postgres(t)
	public := WithoutPassword(db.URL)
	for name, value := range map[string]string{"PGPASSWORD": db.Password, "PGPASSFILE": fileWith(t, "*:*:*:"+db.User+":"+db.Password)[1:]} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			if _, err := use(t, public, dialect.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
}
