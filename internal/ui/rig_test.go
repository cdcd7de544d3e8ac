package ui

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/processors"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	fullToken = "the full token, with; odd=signs"
	readToken = "the-read-only-token"
	markup    = `=1+<img src=x>`
)

// copyFlow copies 30 rows in pages of 10. Row 13 is too long for the target.
const copyFlow = `name: copy
services:
  src: {type: Database, properties: {url: "sqlite:SOURCE"}}
  dst: {type: Database, properties: {url: "sqlite:TARGET"}}
processors:
  pages: {type: GenerateTableFetch, schedule: once, properties: {database: src, table_name: t, partition_size: 10}, hold: [failure]}
  read: {type: ExecuteSQL, properties: {database: src}, hold: [failure], position: {x: 10, y: -2.5}}
  write: {type: PutDatabaseRecord, properties: {database: dst, table_name: t}, terminate: [success], hold: [failure, retry]}
connections:
  - {from: pages, to: read}
  - {from: read, to: write, backpressure: {count: 2}}
`

// rig is a flow that runs under a served console.
type rig struct {
	t          *testing.T
	console    *Console
	server     *Server
	desk       *control.Desk
	path, repo string
	target     *dbtest.Database
	client     http.Client
	// answered has each operation of the OpenAPI file that has given a 200.
	answered map[string]bool
}

// start runs copyFlow and more lines, with the named processors stopped.
func start(t *testing.T, more string, stopped ...string) *rig {
	dir, source := t.TempDir(), dbtest.SQLite(t)
	r := &rig{t: t, path: filepath.Join(dir, "flow.yaml"), repo: filepath.Join(dir, "repo"), target: dbtest.SQLite(t), answered: map[string]bool{}}
	source.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT);
		WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 30)
		INSERT INTO t SELECT n, CASE n WHEN 2 THEN NULL WHEN 13 THEN '`+markup+`' ELSE 'ok' END FROM s`)
	r.target.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT CHECK (length(name) < 5))")
	must(t, os.WriteFile(r.path, []byte(strings.NewReplacer("SOURCE", source.Name, "TARGET", r.target.Name).Replace(copyFlow)+more), 0o600))
	options := definition.Options{Registry: processors.Registry()}
	loaded, diagnostics := definition.Load(r.path, options)
	if loaded == nil {
		t.Fatal(diagnostics)
	}
	log := slog.New(slog.DiscardHandler)
	r.console = New(Setup{Log: log, Registry: options.Registry})
	r.console.Expect(Run{Definition: loaded, File: WatchFile(r.path, options), Stays: true})
	engine, err := flow.Open(r.repo, loaded, options.Registry, flow.Options{Log: log})
	must(t, err)
	r.desk = control.DeskOf(engine)
	for _, name := range stopped {
		must(t, r.desk.Engine.Obey(name, control.Stop))
	}
	r.server, err = r.console.Serve(Access{Address: "0", Token: fullToken, ReadToken: readToken, Hosts: []string{"Proxy.Example"}})
	must(t, err)
	r.client.Transport = &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}
	detach := r.console.Attach(engine)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- engine.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		<-ended
		detach()
		must(t, engine.Close())
		r.server.Close()
		r.console.Close()
	})
	return r
}

// send takes headers as names and values.
func (r *rig) send(method, path, body string, headers ...string) (*http.Response, string) {
	r.t.Helper()
	request, err := http.NewRequest(method, r.server.URL+path[1:], strings.NewReader(body))
	must(r.t, err)
	if len(body) > api.MaxBodyBytes {
		// The refusal would otherwise cut the sending short.
		request.Header.Set("Expect", "100-continue")
	}
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response, err := r.client.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response, string(text)
}

// call makes a request of the API, which must answer with this status, and as the OpenAPI file says.
func (r *rig) call(status int, method, path, body string) string {
	r.t.Helper()
	response, text := r.send(method, api.Root+path, body, "Authorization", "Bearer "+fullToken)
	if response.StatusCode != status {
		r.t.Fatalf("%s %s: got %d %s, want %d", method, path, response.StatusCode, text, status)
	}
	if operation := checkAnswer(r.t, response, text); status == http.StatusOK {
		r.answered[operation] = true
	}
	return text
}

func (r *rig) post(path, body string) string {
	r.t.Helper()
	return r.call(http.StatusOK, http.MethodPost, path, body)
}

func get[T any](r *rig, path string) (answer T) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.call(http.StatusOK, http.MethodGet, path, "")), &answer))
	return answer
}

func (r *rig) await(what string, holds func(Flow) bool) (g Flow) {
	r.t.Helper()
	await(r.t, what, func() bool { g = get[Flow](r, "/flow"); return holds(g) })
	return g
}

func (r *rig) awaitFull() Flow {
	r.t.Helper()
	return r.await("a full queue", func(g Flow) bool { return g.Queues[1].Count == 2 && g.Processors[1].State == blocked })
}

func (r *rig) awaitEnd() {
	r.t.Helper()
	await(r.t, "the end", func() bool { return !r.desk.Status().Unfinished })
}

func (r *rig) edit(old, replacement string) {
	text, err := os.ReadFile(r.path)
	must(r.t, err)
	must(r.t, os.WriteFile(r.path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%.2000q lacks %q", text, part)
		}
	}
}
