package crashtest

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/repository"
)

var storeAs = flag.String("store", "", "have TestStore write testdata/KIND-`NUMBER`.zip")

func TestStore(t *testing.T) {
	if *storeAs == "" {
		t.Skip("go test -run TestStore/ -store NUMBER adds archives to testdata")
	}
	t.Setenv("LEVADA_TOKEN", soakToken)
	for kind, interrupt := range map[string]func(*testing.T, site){"migration": interruptMigration, "flow": interruptFlow, "loans": interruptLoans} {
		t.Run(kind, func(t *testing.T) {
			s, archive := site{t, t.TempDir()}, fmt.Sprintf("testdata/%s-%s.zip", kind, *storeAs)
			if _, err := os.Stat(archive); !errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("%s is a promise, and is not written again; take the next number", archive)
			}
			interrupt(t, s)
			must(t, os.WriteFile(archive, s.zipped(), 0o644))
		})
	}
}

func (s site) zipped() []byte {
	here, err := filepath.Abs("../..")
	must(s.t, err)
	var out bytes.Buffer
	archive, files := zip.NewWriter(&out), os.DirFS(s.dir)
	must(s.t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		// Badger's LOCK has a process id, and SQLite makes -shm anew.
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "LOCK" || strings.HasSuffix(name, "-shm") {
			return err
		}
		content, err := fs.ReadFile(files, name)
		must(s.t, err)
		if bytes.Contains(content, []byte(os.TempDir()+"/")) || bytes.Contains(content, []byte(here)) {
			return fmt.Errorf("%s names a path of this machine", name)
		}
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}))
	must(s.t, archive.Close())
	return out.Bytes()
}

// steered is a run whose processors are stopped and stepped through its API.
type steered struct {
	site
	address string
	kill    func()
}

func (s site) steer(arguments ...string) steered {
	log, err := os.Create(filepath.Join(s.t.ArtifactDir(), "levada.log"))
	must(s.t, err)
	defer log.Close()
	command := s.command(append(arguments, "--listen", "0")...)
	// A migration records where its files are, so in a mount namespace of its own they are in /mnt.
	command.Args = append([]string{"unshare", "--mount", "--map-root-user", "sh", "-c", `mount --bind . /mnt && cd /mnt && exec "$0" "$@"`}, command.Args...)
	command.Path, command.Err = exec.LookPath("unshare")
	status, output := live(s.t, command, patience, log), (&program{log: log.Name()}).output
	run := steered{site: s, kill: func() { _ = command.Process.Kill(); <-status }}
	for len(status) == 0 {
		if link := regexp.MustCompile(`Canvas: (http://[^/\s]+)`).FindStringSubmatch(output()); link != nil && control.Running(s.path("repository")) {
			run.address = link[1]
			return run
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.t.Fatal(output())
	return run
}

func (s steered) post(route string) {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.address+"/api/v1/"+route, nil)
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+soakToken)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	if response.Body.Close(); response.StatusCode == http.StatusServiceUnavailable {
		time.Sleep(10 * time.Millisecond) // it is still starting
		s.post(route)
	} else if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusConflict { // with nothing to step
		s.t.Fatal(route, ": ", response.Status)
	}
}

// await gives the depths of the queues, by name, whenever no task runs.
func (s steered) await(reached func(depths map[string]int64) bool) {
	client := control.Dial(s.path("repository"))
	defer client.Close()
	for depths, deadline := map[string]int64{}, time.Now().Add(crewPatience); ; time.Sleep(100 * time.Millisecond) {
		status, err := client.Status(s.t.Context())
		if err != nil || time.Now().After(deadline) {
			s.t.Fatalf("the queues stay at %v: %v", depths, err)
		}
		for _, q := range status.Queues {
			depths[q.Name] = q.Count
		}
		if !slices.ContainsFunc(status.Processors, func(p control.ProcessorStatus) bool { return p.Tasks > 0 }) && reached(depths) {
			s.t.Log(depths)
			return
		}
	}
}

// wantCursor looks into a copy, since opening would tidy up what the kill has left.
func (s site) wantCursor(queue, name, part string) {
	copied := filepath.Join(s.t.TempDir(), "repository")
	must(s.t, exec.Command("cp", "-a", s.path("repository"), copied).Run())
	repo, err := repository.Open(copied, repository.Options{})
	must(s.t, err)
	defer repo.Close()
	for entry, err := range repo.Scan(queue, "") {
		if must(s.t, err); strings.Contains(entry.Cursors[name], part) {
			return
		}
	}
	s.t.Fatalf("no flowfile in %s has a cursor %s", queue, name)
}

func fillWith(table, id string, rows int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT %s, 'row ' || (%[2]s) FROM %s;", table, id, dbtest.Series(rows))
}

func interruptMigration(t *testing.T, s site) {
	target := s.sqlite("target.db")
	s.sqlite("source.db").Exec(t, "CREATE TABLE notes (id integer, tag text); CREATE TABLE orders (id integer PRIMARY KEY, tag text);"+
		fillWith("notes", "seq / 2", storedNotes)+fillWith("orders", "seq", storedOrders))
	target.Exec(t, fmt.Sprintf("CREATE TABLE orders (id integer, tag text, early integer); CREATE TRIGGER refuse BEFORE INSERT ON orders "+
		"WHEN new.id = %d BEGIN SELECT RAISE(ABORT, 'not yet'); END", refusedOrder))
	run := s.steer(append(slices.Clone(storedMigration), "--max-rate", "600 rows")...)
	run.post("processors/write/stop")
	run.await(func(depths map[string]int64) bool {
		if !slices.ContainsFunc([]string{"pages:read", "route:split", "split:write", "route:write", "write.failure"}, func(q string) bool { return depths[q] == 0 }) &&
			len(target.Rows(t, "SELECT id FROM notes")) > 0 && len(target.Rows(t, "SELECT id FROM orders")) > 40 {
			return true
		}
		run.post("processors/write/run-once")
		return false
	})
	run.kill()
	s.wantCursor("route:split", "split", "{")
}

const flowToStore = `name: stored
services:
  src: {type: Database, properties: {url: "sqlite:source.db"}}
  dst: {type: Database, properties: {url: "sqlite:target.db"}}
  rows_in: {type: AvroReader}
  rows_out: {type: AvroRecordSetWriter}
processors:
  pages:
    type: GenerateTableFetch
    schedule: on-start
    properties: {database: src, table_name: items, maximum_value_columns: id, partition_size: 10}
    hold: [failure]
  read: {type: ExecuteSQL, properties: {database: src}, hold: [failure]}
  count:
    type: UpdateAttribute
    properties: {store_state: store_state_locally, stateful_variables_initial_value: 0, page: "${getStateValue('page'):plus(1)}"}
    hold: [set state fail]
  route: {type: RouteOnAttribute, properties: {second: "${page:equals(2)}"}, hold: [second]}
  merge:
    type: MergeRecord
    properties: {record_reader: rows_in, record_writer: rows_out, minimum_number_of_records: 50, maximum_number_of_records: 50}
    terminate: [original]
    hold: [failure]
  write: {type: PutDatabaseRecord, properties: {database: dst, table_name: items}, terminate: [success], hold: [failure, retry]}
  clock: {type: GenerateFlowFile, schedule: 24h, terminate: [success]} # so that the bin waits for more
connections:
  - {from: pages, to: read}
  - {from: read, to: count}
  - {from: count, to: route}
  - {from: route, relationships: [unmatched], to: merge}
  - {from: merge, relationships: [merged], to: write}
`

func interruptFlow(t *testing.T, s site) {
	s.sqlite("source.db").Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, tag text);"+fillWith("items", "seq", 80))
	target := s.sqlite("target.db")
	target.Exec(t, "CREATE TABLE items (id integer, tag text)")
	must(t, os.WriteFile(s.path("flow.yaml"), []byte(flowToStore), 0o600))
	run := s.steer("run", "flow.yaml")
	run.await(func(depths map[string]int64) bool {
		return depths["merge::bins"] == 2 && depths["route.second"] == 1 && len(target.Rows(t, "SELECT id FROM items")) == 50
	})
	run.kill()
}

func interruptLoans(t *testing.T, s site) {
	c := newCrew(t, dbtest.Postgres(t), dbtest.Postgres(t), "--chunk-rows", "50")
	c.repository = s.path("repository")
	source := "CREATE TABLE orders (id integer PRIMARY KEY, tag text);" + fillWith("orders", "seq", lentOrders) + "ANALYZE orders"
	c.source.Exec(t, source)
	c.target.Exec(t, "CREATE TABLE orders (id integer, tag text, early integer)")
	c.muster(1)
	c.migrate("--max-rate", "100 rows", "--nats", c.broker.URL, "--nats-deadline", "30s")
	if !c.whileCopying("the worker's rows", func() bool { return c.rowsOfWorkers() > 0 }) {
		t.Fatal("the worker has loaded nothing")
	}
	// A table that is half paged does not go on at another server.
	c.await("the last page", func() bool {
		client := control.Dial(c.repository)
		defer client.Close()
		status, err := client.Status(t.Context())
		return err == nil && slices.ContainsFunc(status.Queues, func(q control.QueueStatus) bool { return q.Name == "tables:pages" && q.Count == 0 })
	})
	c.end(c.coordinator, syscall.SIGKILL)
	heard := len(c.target.Rows(t, "SELECT id FROM orders"))
	c.await("rows that nobody hears of", func() bool { return len(c.target.Rows(t, "SELECT id FROM orders")) > heard })
	c.dismiss(c.workers[0], syscall.SIGKILL)
	s.wantCursor("pages:read", "#loan", `"id"`)

	dump, err := exec.Command("pg_dump", "--no-owner", "--no-privileges", "--inserts", c.target.URL).Output()
	must(t, err)
	// Only statements are kept, since the rest is for psql or for one version of the server.
	dump = regexp.MustCompile(`(?m)^(--|\\|SET |SELECT pg_catalog).*\n|^\n`).ReplaceAll(dump, nil)
	must(t, errors.Join(os.WriteFile(s.path("source.sql"), []byte(source), 0o600), os.WriteFile(s.path("target.sql"), dump, 0o600)))
}
