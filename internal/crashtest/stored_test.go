package crashtest

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

// The archives in testdata are repositories that a kill has left with queued work, and their databases.
// Every later version must finish them. So one is never changed or removed: a new format adds its own.

// site is a directory in which commands run, so that they name no path.
type site struct {
	t   *testing.T
	dir string
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) sqlite(name string) *dbtest.Database {
	return &dbtest.Database{Engine: "sqlite", Name: s.path(name)}
}

func (s site) command(arguments ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), binary, append(arguments, "--repo", "repository")...)
	command.Dir = s.dir
	return command
}

func (s site) run(want int, arguments ...string) string {
	s.t.Helper()
	var output strings.Builder
	if status := <-live(s.t, s.command(arguments...), patience, &output); status != want {
		s.t.Fatalf("levada %s has exit status %d, want %d:\n%s", arguments[0], status, want, &output)
	}
	return output.String()
}

func eachStored(t *testing.T, kind string, test func(*testing.T, site)) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/" + kind + "-*.zip")
	if err != nil || len(archives) == 0 {
		t.Fatalf("testdata has no archive of a %s: %v", kind, err)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			s := site{t, t.TempDir()}
			files, err := zip.OpenReader(archive)
			must(t, err)
			must(t, errors.Join(os.CopyFS(s.dir, files), files.Close()))
			test(t, s)
		})
	}
}

const storedNotes, storedOrders, lentOrders, refusedOrder = 2400, 2000, 3000, 7

var storedMigration = []string{"migrate", "sqlite:source.db", "sqlite:target.db", "--workers", "2", "--chunk-rows", "20"}

// rowsUpTo spells the rows that the generator makes, without a database.
func rowsUpTo(last int, id func(n int) int) (rows []string) {
	for n := 1; n <= last; n++ {
		if id(n) >= 0 {
			rows = append(rows, fmt.Sprintf("%d|row %[1]d", id(n)))
		}
	}
	return rows
}

func itself(n int) int { return n }

func allBut(first, last int) func(int) int {
	return func(n int) int {
		if first <= n && n <= last {
			return -1
		}
		return n
	}
}

func TestAStoredMigrationIsFinished(t *testing.T) {
	eachStored(t, "migration", func(t *testing.T, s site) {
		target := s.sqlite("target.db")
		// A copy that starts over would be right too, but would lose this mark.
		target.Exec(t, "UPDATE orders SET early = 1")
		early := target.Rows(t, "SELECT id FROM orders")
		s.run(exitRefused, storedMigration...)
		s.run(exitHeld, append(slices.Clone(storedMigration), "--moved")...)
		compare(t, "the orders that were there", target.Rows(t, "SELECT id FROM orders WHERE early"), early)
		compare(t, "notes", target.Rows(t, "SELECT id, tag FROM notes"), rowsUpTo(storedNotes, func(n int) int { return n / 2 }))
		compare(t, "orders", target.Rows(t, "SELECT id, tag FROM orders"), rowsUpTo(storedOrders, allBut(refusedOrder, refusedOrder)))
		if held := s.run(0, "queue", "export", "write.failure"); strings.Count(held, `"tag"`) != 1 || !strings.Contains(held, `"row 7"`) {
			t.Errorf("set aside: %s", held)
		}

		target.Exec(t, "DROP TRIGGER refuse")
		s.run(0, "queue", "retry", "write.failure")
		s.run(0, storedMigration...)
		compare(t, "orders after the retry", target.Rows(t, "SELECT id, tag FROM orders"), rowsUpTo(storedOrders, itself))
		compare(t, "the target's objects", target.Rows(t, "SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"), []string{"notes", "orders"})
	})
}

// The flow has read 80 rows in pages of 10. It has held the second page, loaded five and has two in a bin.
func TestAStoredFlowIsFinished(t *testing.T) {
	eachStored(t, "flow", func(t *testing.T, s site) {
		target := s.sqlite("target.db")
		s.sqlite("source.db").Exec(t, "INSERT INTO items SELECT 80 + seq, 'row ' || (80 + seq) FROM "+dbtest.Series(20))
		s.run(exitHeld, "run", "flow.yaml", "--until-idle")
		compare(t, "items", target.Rows(t, "SELECT id, tag FROM items"), rowsUpTo(100, allBut(11, 20)))
		s.run(0, "queue", "retry", "route.second", "--to", "route:merge")
		s.run(0, "run", "flow.yaml", "--until-idle")
		compare(t, "items after the retry", target.Rows(t, "SELECT id, tag FROM items"), rowsUpTo(100, itself))
	})
}

// A worker has loaded chunks of which the coordinator never heard. The target has no key to refuse them a second time.
func TestStoredLoansAreRecalled(t *testing.T) {
	eachStored(t, "loans", func(t *testing.T, s site) {
		source, target := dbtest.Postgres(t), dbtest.Postgres(t)
		for name, db := range map[string]*dbtest.Database{"source.sql": source, "target.sql": target} {
			dump, err := os.ReadFile(s.path(name))
			must(t, err)
			db.Exec(t, string(dump))
		}
		target.Exec(t, "UPDATE orders SET early = 1")
		early := target.Rows(t, "SELECT id FROM orders")
		s.run(0, "migrate", source.URL, target.URL, "--chunk-rows", "50", "--moved")
		compare(t, "the orders that were there", target.Rows(t, "SELECT id FROM orders WHERE early = 1"), early)
		compare(t, "orders", target.Rows(t, "SELECT id, tag FROM orders"), rowsUpTo(lentOrders, itself))
	})
}
