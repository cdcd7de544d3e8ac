package dbtest

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	_ "github.com/microsoft/go-mssqldb" // registers the driver
	_ "github.com/sijms/go-ora/v2"      // registers the driver
)

// Hosted are the databases that cannot be installed beside the tests. Each runs on
// the server whose administrator's URL is in a variable, and skips without it.
var Hosted = []Engine{{Name: "sqlserver", Fresh: SQLServer}, {Name: "oracle", Fresh: Oracle}}

// SQLServer returns a fresh database, with snapshots allowed, on the server at LEVADA_SQLSERVER_URL.
func SQLServer(t testing.TB) *Database {
	t.Helper()
	d := hosted(t, "sqlserver", "LEVADA_SQLSERVER_URL", "1433")
	master := d.Server.admin("master")
	d.Name = d.User
	d.host(t, master, []string{
		"CREATE DATABASE " + d.Name, "ALTER DATABASE " + d.Name + " SET ALLOW_SNAPSHOT_ISOLATION ON",
		"CREATE LOGIN " + d.User + " WITH PASSWORD = '" + d.Password + "', CHECK_POLICY = OFF",
		"ALTER AUTHORIZATION ON DATABASE::" + d.Name + " TO " + d.User,
		// These let it see and end its own lost sessions.
		"GRANT VIEW SERVER STATE, ALTER ANY CONNECTION TO " + d.User,
	}, []string{"ALTER DATABASE " + d.Name + " SET SINGLE_USER WITH ROLLBACK IMMEDIATE", "DROP DATABASE " + d.Name, "DROP LOGIN " + d.User})
	return d
}

// Oracle returns a fresh schema in the service at LEVADA_ORACLE_URL.
func Oracle(t testing.TB) *Database {
	t.Helper()
	d := hosted(t, "oracle", "LEVADA_ORACLE_URL", "1521")
	d.User = strings.ToUpper(d.User)
	d.host(t, d.Admin(), []string{
		"CREATE USER " + d.User + ` IDENTIFIED BY "` + d.Password + `"`,
		"GRANT CREATE SESSION, CREATE TABLE, CREATE VIEW, CREATE SEQUENCE, CREATE SYNONYM, CREATE TRIGGER, UNLIMITED TABLESPACE TO " + d.User,
		// These let it see and end its own lost sessions.
		"GRANT SELECT ANY DICTIONARY, ALTER SYSTEM TO " + d.User,
	}, []string{"DROP USER " + d.User + " CASCADE"})
	return d
}

func hosted(t testing.TB, engine, variable, port string) *Database {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("NOT RUN: this needs a real server, and %s is not set; see compose.yaml", variable)
	}
	u, err := url.Parse(os.Getenv(variable))
	if err != nil || u.Scheme != engine || u.User == nil {
		t.Fatalf("%s must be %s://ADMIN:PASSWORD@HOST:%s/NAME", variable, engine, port)
	}
	server := &Server{Engine: engine, host: u.Hostname(), adminName: u.User.Username()}
	server.adminPassword, _ = u.User.Password()
	server.Port, _ = strconv.Atoi(cmp.Or(u.Port(), port))
	return &Database{
		Engine: engine, Server: server, Name: strings.TrimPrefix(u.Path, "/"),
		User: "levada_" + strings.ToLower(rand.Text()[:12]), Password: "p1" + rand.Text(),
	}
}

func (d *Database) host(t testing.TB, admin *Database, create, drop []string) {
	t.Helper()
	d.URL = d.urlAt(d.Server.Address())
	t.Cleanup(func() {
		if err := admin.RunEach(drop); err != nil {
			t.Logf("%s stays on the server: %v", d.User, err)
		}
	})
	if err := admin.RunEach(create); err != nil {
		t.Fatal(err)
	}
}

func (d *Database) isHosted() bool { return d.Server != nil && d.Server.host != "" }

func (d *Database) openHosted() (*sql.DB, error) {
	u := url.URL{Scheme: d.Engine, User: url.UserPassword(d.User, d.Password), Host: d.Server.Address(), Path: d.Name}
	if d.Engine == "sqlserver" {
		u.Path, u.RawQuery = "", url.Values{"database": {d.Name}}.Encode()
	}
	return sql.Open(d.Engine, u.String())
}
