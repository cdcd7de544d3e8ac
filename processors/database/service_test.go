package database

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func TestServiceCredentials(t *testing.T) {
	const wrong = "s3cr3t-Word"
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		try := func(service settings) error {
			return flowtest.New(t, executeSQLSpec, settings{"database": "db", "sql_query": "SELECT 1"},
				flowtest.Service{Name: "db", Spec: serviceSpec, Properties: service}).TryRun()
		}
		address, err := url.Parse(db.URL)
		if err != nil {
			t.Fatal(err)
		}
		address.User = url.UserPassword(db.User, wrong)
		file := filepath.Join(t.TempDir(), "url")
		if err := os.WriteFile(file, []byte(address.String()+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("WRONG_URL", address.String())
		t.Setenv("BROKEN_URL", strings.Replace(address.String(), wrong, wrong+"%zz/", 1))
		for _, source := range []string{"env:WRONG_URL", "@" + file, "env:BROKEN_URL"} {
			if err := try(settings{"url": source}); err == nil || strings.Contains(err.Error(), wrong) || strings.Contains(err.Error(), "attempts") {
				t.Errorf("%s: got %v", source, err)
			}
		}

		address.User = nil
		for _, service := range []settings{
			{"url": "env:WRONG_URL", "password": db.Password},
			{"url": address.String(), "Database User": db.User, "Password": db.Password},
		} {
			if err := try(service); err != nil {
				t.Error(err)
			}
		}
	})
}
