package levada_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada"
	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/processors"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// Whether the query succeeds or fails, its flowfile is logged and then kept on disk.
const loggedQuery = `
parameters:
  url: {secret: true}
  query:
services:
  db: {type: Database, properties: {url: "#{url}"}}
processors:
  make: {type: GenerateFlowFile, properties: {custom_text: "#{query}"}}
  read: {type: ExecuteSQL, properties: {database: db}}
  log: {type: LogAttribute, properties: {log_payload: true}, hold: success}
connections:
  - {from: make, to: read}
  - {from: read, to: log, relationships: [success, failure]}
`

func load(t *testing.T, parameters map[string]string) (*flow.Definition, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(path, []byte(loggedQuery), 0o600); err != nil {
		t.Fatal(err)
	}
	return levada.LoadFlow(path, processors.Registry(), parameters)
}

func TestLoadFlowListsEveryProblem(t *testing.T) {
	definition, err := load(t, nil)
	if definition != nil || err == nil || strings.Count(err.Error(), "the parameter has no value") != 2 || !strings.Contains(err.Error(), "flow.yaml:4:3") {
		t.Errorf("got %v, %v", definition, err)
	}
}

// traces runs the flow, and returns its log, its error and the bytes of its repository.
func traces(t *testing.T, url, query string) []byte {
	t.Helper()
	definition, err := load(t, map[string]string{"url": url, "query": query})
	if err != nil {
		t.Fatal(err)
	}
	var all bytes.Buffer
	dir, log := t.TempDir(), slog.New(slog.NewTextHandler(&all, &slog.HandlerOptions{Level: slog.LevelDebug}))
	engine, err := flow.Open(dir, definition, processors.Registry(), flow.Options{UntilIdle: true, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	outcome := engine.Run(t.Context())
	if err := engine.Close(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(&all, outcome)
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		all.Write(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.Bytes()
}

func TestAPasswordLeavesNoTrace(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *dbtest.Database{"postgres": dbtest.Postgres, "mariadb": dbtest.MariaDB} {
		t.Run(name, func(t *testing.T) {
			db := start(t)
			for _, c := range []struct{ password, query, sign string }{
				{db.Password, "SELECT 1 AS one", "executesql.row.count=1"},
				{db.Password, "SELECT * FROM absent", "executesql.error.message"},
				{"not-the-password", "SELECT 1 AS one", "the user, password and TLS"},
			} {
				address, err := url.Parse(db.URL)
				if err != nil {
					t.Fatal(err)
				}
				address.User = url.UserPassword(db.User, c.password)
				found := traces(t, address.String(), c.query)
				if !bytes.Contains(found, []byte(c.sign)) {
					t.Errorf("%s: no sign of %q in %.500q", c.query, c.sign, found)
				}
				if escaped := strings.TrimPrefix(address.User.String(), db.User+":"); bytes.Contains(found, []byte(c.password)) || bytes.Contains(found, []byte(escaped)) {
					t.Errorf("%s: the password is in the log, the error or the repository", c.query)
				}
			}
		})
	}
}
