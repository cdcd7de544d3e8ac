package crashtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migration"
)

const (
	workerDeadline = time.Second
	// crewPatience is far below any timeout of the databases, which must not be what ends a wait.
	crewPatience = time.Minute
)

// crew is one migration with a broker, a coordinator and workers of its own.
type crew struct {
	t               *testing.T
	random          *rand.Rand
	source, target  *dbtest.Database
	broker          *dbtest.Broker
	dir, repository string
	flags           []string
	coordinator     *program
	workers         []*worker
	// lives and hired count the coordinators and the workers that have been started.
	lives, hired int
	// seen is the coordinator's last word on its workers, and lentRows what they loaded in its earlier lives.
	seen     loan.Status
	lentRows int64
}

// program is a process whose output goes to a file.
type program struct {
	*os.Process
	name, log string
	status    <-chan int
}

type worker struct {
	*program
	repository string
	// proxy is its own way to the target.
	proxy *dbtest.Proxy
}

func newCrew(t *testing.T, source, target *dbtest.Database, flags ...string) *crew {
	dir := t.TempDir()
	c := &crew{
		t: t, random: randomFor(t), source: source, target: target, broker: dbtest.NATS(t, dbtest.NATSSettings{}),
		dir: dir, repository: filepath.Join(dir, "repository"), flags: flags,
	}
	logs := t.ArtifactDir()
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		paths, _ := filepath.Glob(filepath.Join(logs, "*.log"))
		for _, path := range paths {
			log, _ := os.ReadFile(path)
			t.Logf("%s ends:\n%s", filepath.Base(path), log[max(0, len(log)-2000):])
		}
		t.Logf("LEVADA_SEED=%d; the workers were last %+v", seed, c.seen)
	})
	return c
}

func (c *crew) start(name string, environment []string, arguments ...string) *program {
	log, err := os.Create(filepath.Join(c.t.ArtifactDir(), name+".log"))
	must(c.t, err)
	defer log.Close()
	command := exec.CommandContext(c.t.Context(), binary, arguments...)
	command.Env = append(os.Environ(), environment...)
	status := live(c.t, command, patience, log)
	return &program{command.Process, name, log.Name(), status}
}

func (p *program) output() string {
	log, _ := os.ReadFile(p.log)
	return string(log)
}

func (p *program) hasEnded() bool { return len(p.status) > 0 }

// signal may come too late, which the exit status shows.
func (p *program) signal(signal syscall.Signal) { _ = p.Signal(signal) }

// decodeInto reads the JSON document among its output.
func (p *program) decodeInto(t *testing.T, document any) {
	_, text, _ := strings.Cut(p.output(), "\n{\n")
	must(t, json.NewDecoder(strings.NewReader("{"+text)).Decode(document))
}

func (c *crew) urls() []string {
	return []string{"SOURCE_URL=" + c.source.URL, "TARGET_URL=" + c.target.URL}
}

// coordinate starts a coordinator whose every process reads so many rows in a second.
func (c *crew) coordinate(rate int, flags ...string) {
	c.migrate(append(flags, "--max-rate", fmt.Sprint(rate, " rows"), "--nats", c.broker.URL, "--nats-deadline", workerDeadline.String())...)
}

func (c *crew) migrate(flags ...string) {
	c.lives, c.lentRows, c.seen = c.lives+1, c.rowsOfWorkers(), loan.Status{}
	c.coordinator = c.start(fmt.Sprint("coordinator-", c.lives), c.urls(),
		slices.Concat([]string{"migrate", "env:SOURCE_URL", "env:TARGET_URL", "--repo", c.repository, "--json"}, c.flags, flags)...)
}

// hire starts a worker. PostgreSQL knows its sessions by its name.
func (c *crew) hire() *worker {
	c.hired++
	name := fmt.Sprint("worker-", c.hired)
	w := &worker{repository: filepath.Join(c.dir, name), proxy: c.target.Proxy(c.t)}
	url := w.proxy.URL
	if c.target.Engine == "postgres" {
		url += "?application_name=" + name
	}
	w.program = c.start(name, []string{"SOURCE_URL=", "SOURCE_PASSWORD=" + c.source.Password, "TARGET_URL=" + url},
		"worker", "--nats", c.broker.URL, "--repo", w.repository, "--name", name)
	c.workers = append(c.workers, w)
	return w
}

// muster hires workers, and waits until they listen for a run.
func (c *crew) muster(count int) {
	for range count {
		c.hire()
	}
	c.await("the workers to start", func() bool {
		return !slices.ContainsFunc(c.workers, func(w *worker) bool { return !strings.Contains(w.output(), "waiting for a run") })
	})
}

// end signals a program, and returns its exit status.
func (c *crew) end(p *program, signal syscall.Signal) int {
	p.signal(signal)
	c.await(p.name+" to end", p.hasEnded)
	return <-p.status
}

// dismiss ends a worker for good, disk and all.
func (c *crew) dismiss(w *worker, signal syscall.Signal) {
	if status, want := c.end(w.program, signal), map[syscall.Signal]int{syscall.SIGKILL: killed}[signal]; status != want {
		c.t.Fatalf("%s has exit status %d, want %d", w.name, status, want)
	}
	must(c.t, os.RemoveAll(w.repository))
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
}

func (c *crew) await(what string, reached func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(crewPatience); !reached(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// whileCopying awaits a condition, which may use c.seen. It is false if all rows are loaded first.
func (c *crew) whileCopying(what string, reached func() bool) (inTime bool) {
	c.t.Helper()
	c.await(what, func() bool {
		if c.look(); c.coordinator.hasEnded() || c.isLoaded() {
			return true
		}
		inTime = reached()
		return inTime
	})
	return inTime
}

func (c *crew) look() {
	client := control.Dial(c.repository)
	defer client.Close()
	if status, err := client.Status(c.t.Context()); err == nil && status.Cluster != nil {
		c.seen = *status.Cluster
	}
}

// progress has no tables while the coordinator does not answer.
func (c *crew) progress() []migration.TableReport {
	client := control.Dial(c.repository)
	defer client.Close()
	shared, _ := client.Shared(c.t.Context())
	if report, _ := migration.ReportOf(shared.Values, shared.Counters); report != nil {
		return report.Tables
	}
	return nil
}

func (c *crew) isLoaded() bool {
	tables := c.progress()
	return len(tables) > 0 && !slices.ContainsFunc(tables, func(t migration.TableReport) bool { return t.Status < migration.Loaded })
}

func (c *crew) standing(w *worker) loan.Worker {
	for _, seen := range c.seen.Workers {
		if seen.Name == w.name {
			return seen
		}
	}
	return loan.Worker{}
}

func (c *crew) rowsOfWorkers() int64 {
	rows := c.lentRows
	for _, w := range c.seen.Workers {
		rows += w.Rows
	}
	return rows
}

// summary is what migrate --json prints.
type summary struct {
	Tables  []migration.TableReport
	Cluster loan.Status
}

// finish waits for the coordinator to end by itself.
func (c *crew) finish(want int) (s summary) {
	c.t.Helper()
	c.await("the migration to end", c.coordinator.hasEnded)
	if status := <-c.coordinator.status; status != want {
		c.t.Fatalf("exit status %d, want %d", status, want)
	}
	c.coordinator.decodeInto(c.t, &s)
	c.seen = s.Cluster
	return s
}

// wantNothingLeft allows for the ledger if rows are held, since they may be retried.
func (c *crew) wantNothingLeft(held bool) {
	if streams := c.broker.Streams(); len(streams) > 0 {
		c.t.Errorf("NATS still has %v", streams)
	}
	if _, err := c.target.Query("SELECT 1 FROM levada_ledger"); err == nil && !held {
		c.t.Error("the ledger is still there")
	}
}
