//go:build !nocloud

package objects

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

// gate stands before the server, and kills the command at one of its requests.
type gate struct {
	*httptest.Server
	binary, repo string

	mutex   sync.Mutex
	command *exec.Cmd
	doomed  func(*http.Request) bool
	// served says that the server gets that request first.
	served bool
}

func newGate(t *testing.T, binary string) *gate {
	target, err := url.Parse(s3Endpoint(t))
	check(t, err)
	g, proxy := &gate{binary: binary, repo: filepath.Join(t.TempDir(), "repo")}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mutex.Lock()
		command, doomed, served := g.command, g.doomed != nil && g.doomed(r), g.served
		g.mutex.Unlock()
		if !doomed {
			proxy.ServeHTTP(w, r)
			return
		}
		if served {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		_ = command.Process.Kill()
	}))
	t.Cleanup(g.Close)
	return g
}

// migrate gives the status -1 for a kill.
func (g *gate) migrate(t *testing.T, doomed func(*http.Request) bool, served bool, source, prefix string, flags ...string) (status int, output string) {
	var text strings.Builder
	command := exec.CommandContext(t.Context(), g.binary, append([]string{"migrate", source, "s3://lake/" + prefix + "?endpoint=" + g.URL, "--repo", g.repo}, flags...)...)
	command.Stdout, command.Stderr = &text, &text
	g.mutex.Lock()
	g.command, g.doomed, g.served = command, doomed, served
	err := command.Start()
	g.mutex.Unlock()
	check(t, err)
	_ = command.Wait() // the status tells
	return command.ProcessState.ExitCode(), text.String()
}

// nth is true of that request among those whose method and path have the text.
func nth(n int, text string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		if strings.Contains(r.Method+" "+r.URL.Path, text) {
			n--
		}
		return n == 0
	}
}

type exported struct {
	Snapshot struct {
		Spanned  bool
		Cautions []string
	}
	Totals struct{ Objects, Rows int }
	Tables []struct {
		Objects []struct {
			Key, SHA256 string
			Rows, Bytes int
		}
	}
}

// download copies an export to a directory. The manifest must list exactly its other objects.
func download(t *testing.T, prefix string) (dir string, manifest exported) {
	dir, b, found := t.TempDir(), openLake(t, prefix), map[string]string{}
	check(t, b.Each(t.Context(), "", func(object bucket.Object) error {
		body, _, err := b.Get(t.Context(), object.Key, bucket.Download{})
		check(t, err)
		defer body.Close()
		content, err := io.ReadAll(body)
		check(t, err)
		if object.Key == "manifest.json" {
			return json.Unmarshal(content, &manifest)
		}
		found[object.Key] = fmt.Sprintf("%d %x", len(content), sha256.Sum256(content))
		writeAt(t, filepath.Join(dir, object.Key), string(content), object.Modified)
		return nil
	}))
	listed, rows := 0, 0
	for _, table := range manifest.Tables {
		for _, object := range table.Objects {
			if listed, rows = listed+1, rows+object.Rows; found[object.Key] != fmt.Sprint(object.Bytes, " ", object.SHA256) {
				t.Errorf("the manifest lists %+v, and the bucket has %q", object, found[object.Key])
			}
		}
	}
	if listed != len(found) || listed != manifest.Totals.Objects || rows != manifest.Totals.Rows {
		t.Errorf("the bucket has %d objects, and the manifest %d with %d rows and the totals %+v", len(found), listed, rows, manifest.Totals)
	}
	return dir, manifest
}

func duckDB(t *testing.T, dir, sql string) []string {
	path, err := program("LEVADA_DUCKDB", "duckdb")
	dbtest.Require(t, err)
	const offline = "SET autoinstall_known_extensions=false; SET autoload_known_extensions=false; SET threads=1;"
	command := exec.CommandContext(t.Context(), path, "-no-init", "-bail", "-list", "-noheader", "-c", offline+sql)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, output)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}

func TestExport(t *testing.T) {
	s3Endpoint(t)
	dbtest.DependOnSources(t, "../..")
	binary := filepath.Join(t.TempDir(), "levada")
	build := exec.Command("go", "build", "-o", binary, "../../cmd/levada")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is shipped
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build levada: %v\n%s", err, output)
	}
	t.Run("kills", func(t *testing.T) { testKills(t, newGate(t, binary)) })
	t.Run("lost snapshot", func(t *testing.T) { testLostSnapshot(t, newGate(t, binary)) })
}

func testKills(t *testing.T, g *gate) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("LEVADA_SEED"), fmt.Sprint(rand.Uint64())), 10, 64)
	check(t, err)
	t.Logf("LEVADA_SEED=%d", seed)
	random, db := rand.New(rand.NewPCG(seed, 0)), dbtest.Postgres(t)
	db.Exec(t, `CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(30,4), placed timestamp, due date, note text, token uuid);
		INSERT INTO orders SELECT 9007199254740000 + n, 12345678901234567890.0001 * n, '2026-03-29 02:30:00.000001'::timestamp + n * interval '1 minute',
			'1500-01-01'::date + n, CASE WHEN n % 7 > 0 THEN 'olá ' || n END, md5(n::text)::uuid FROM generate_series(1, 4000) n;
		CREATE TABLE keyless AS SELECT n % 10 AS digit FROM generate_series(1, 2000) n;
		CREATE TABLE empty (id int PRIMARY KEY, name text)`)
	kills := []func(*http.Request) bool{nth(1, "PUT /lake/killed/_unfinished.txt")}
	for range 10 {
		kills = append(kills, nth(1+random.IntN(5), "/part-"))
	}
	kills = append(kills, nth(1, "PUT /lake/killed/manifest.json"), nth(1, "DELETE /lake/killed/_unfinished.txt"))
	for i, doomed := range kills {
		if status, output := g.migrate(t, doomed, random.IntN(2) == 0, db.URL, "killed", "--chunk-rows", "50"); status != -1 {
			t.Fatalf("run %d was not killed, and ended with %d:\n%s", i, status, output)
		}
	}
	if status, output := g.migrate(t, nil, false, db.URL, "killed", "--chunk-rows", "50"); status != 0 {
		t.Fatalf("status %d:\n%s", status, output)
	}
	for _, doomed := range []func(*http.Request) bool{nth(1+random.IntN(30), "DELETE /lake/killed/keyless"), nth(2, "PUT /lake/killed/keyless"), nil} {
		status, output := g.migrate(t, doomed, random.IntN(2) == 0, db.URL, "killed", "--chunk-rows", "300", "--reload", "keyless", "--verify")
		if doomed == nil && status != 0 || doomed != nil && status != -1 {
			t.Fatalf("a reload ended with %d:\n%s", status, output)
		}
	}

	dir, _ := download(t, "killed")
	const columns = "id::text, total::text, placed::text, due::text, coalesce(note, 'none'), token::text"
	for _, query := range []string{
		"SELECT " + columns + " FROM {orders} ORDER BY 1", "SELECT digit, count(*) FROM {keyless} GROUP BY 1 ORDER BY 1", "SELECT count(name) FROM {empty}",
	} {
		want := db.Rows(t, strings.NewReplacer("{", "", "}", "").Replace(query))
		if got := duckDB(t, dir, strings.NewReplacer("{", "'", "}", "/*.parquet'").Replace(query)); !slices.Equal(got, want) {
			t.Errorf("%s gives %d rows from %q, want %d from %q", query, len(got), got[0], len(want), want[0])
		}
	}
}

func testLostSnapshot(t *testing.T, g *gate) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t AS SELECT n AS id, 0 AS version FROM generate_series(1, 2000) n; ALTER TABLE t ADD PRIMARY KEY (id)")
	flags := []string{"--chunk-rows", "20", "--workers", "1"}
	if status, output := g.migrate(t, nth(3, "/part-"), true, db.URL, "spanned", flags...); status != -1 {
		t.Fatalf("status %d:\n%s", status, output)
	}
	db.Exec(t, "UPDATE t SET version = 1")
	status, output := g.migrate(t, nil, false, db.URL, "spanned", flags...)
	if _, err := openLake(t, "spanned").Stat(t.Context(), "manifest.json"); status != 3 || err == nil || !strings.Contains(output, "the export is not consistent") {
		t.Fatalf("status %d, and looking for a manifest gives %v:\n%s", status, err, output)
	}
	if status, output := g.migrate(t, nil, false, db.URL, "spanned", "--no-recheck"); status != 0 {
		t.Fatalf("status %d:\n%s", status, output)
	}
	if _, manifest := download(t, "spanned"); !manifest.Snapshot.Spanned || len(manifest.Snapshot.Cautions) != 1 || manifest.Totals.Rows != 2000 {
		t.Errorf("the manifest has %+v and %+v", manifest.Snapshot, manifest.Totals)
	}
	if status, output := g.migrate(t, nil, false, db.URL, "spanned", "--reload", "*"); status != 0 {
		t.Fatalf("status %d:\n%s", status, output)
	}
	if _, manifest := download(t, "spanned"); manifest.Snapshot.Spanned {
		t.Error("after a reload the manifest still has two snapshots")
	}
}
