package crashtest

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
)

// move is one levada migrate, with a repository of its own.
type move struct {
	t                    *testing.T
	sourceURL, targetURL string
	repository           string
	flags                []string
	process              *os.Process
	log                  bytes.Buffer
}

func newMove(t *testing.T, source, target *dbtest.Database, flags ...string) *move {
	m := &move{t: t, sourceURL: source.URL, targetURL: target.URL, repository: filepath.Join(t.TempDir(), "repository"), flags: flags}
	t.Cleanup(func() {
		if log := m.log.String(); t.Failed() {
			t.Logf("LEVADA_SEED=%d; migrate %v; the log ends:\n%s", seed, m.flags, log[max(0, len(log)-6000):])
		}
	})
	return m
}

func (m *move) start(life time.Duration) <-chan int {
	command := exec.CommandContext(m.t.Context(), binary, slices.Concat([]string{"migrate", "env:SOURCE_URL", "env:TARGET_URL", "--repo", m.repository}, m.flags)...)
	command.Env = append(os.Environ(), "SOURCE_URL="+m.sourceURL, "TARGET_URL="+m.targetURL, "TZ=America/Sao_Paulo")
	status := live(m.t, command, life, &m.log)
	m.process = command.Process
	return status
}

func (m *move) finish(want int) {
	m.t.Helper()
	if status := <-m.start(patience); status != want {
		m.t.Fatalf("exit status %d, want %d", status, want)
	}
}

// killWhen runs it until a condition holds, and reports whether it was still alive then.
func (m *move) killWhen(reached func() bool) bool {
	for status := m.start(patience); ; {
		select {
		case <-status:
			return false
		case <-time.After(time.Millisecond):
		}
		if reached() {
			_ = m.process.Kill()
			return <-status == killed
		}
	}
}

// killAtRandom gives it a few short lives, and returns the status of the first that ends by itself.
func (m *move) killAtRandom(random *rand.Rand, lives int) int {
	for life := range lives {
		if status := <-m.start(time.Duration(random.Int64N(int64(life+2) * int64(200*time.Millisecond)))); status != killed {
			return status
		}
	}
	return <-m.start(patience)
}

// report is for when it is not running.
func (m *move) report() *migration.Report {
	client, err := control.Connect(m.repository, false)
	must(m.t, err)
	defer client.Close()
	shared, err := client.Shared(m.t.Context())
	must(m.t, err)
	report, err := migration.ReportOf(shared.Values, shared.Counters)
	must(m.t, err)
	return report
}

// watcher reads a database's catalogue while it changes.
type watcher struct {
	t        *testing.T
	database dialect.Database
}

func watch(t *testing.T, db *dbtest.Database) watcher {
	database, err := open.Database(db.URL, dialect.Options{})
	must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	return watcher{t, database}
}

// tables gives none if the catalogue cannot be read just now.
func (w watcher) tables() []*schema.Definition {
	conn, err := w.database.Reader(w.t.Context())
	if err != nil {
		return nil
	}
	defer conn.Release()
	catalogue, err := conn.Catalogue(w.t.Context(), nil)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(catalogue.Tables, func(table *schema.Definition) bool { return table.Name.Name == "levada_ledger" })
}
