package crashtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	shopTables = 16
	shopRows   = 4000
)

// fillShop makes a large table, one with no key and twin rows, and a chain of small ones that refer to both ends.
func fillShop(t *testing.T, db *dbtest.Database) {
	var script, rows []string
	for i := range shopRows {
		rows = append(rows, fmt.Sprintf("(%d, %d, 'row %d')", i+1, i%7, i/2))
	}
	script = append(script,
		"CREATE TABLE t0 (id integer PRIMARY KEY, grp integer NOT NULL DEFAULT 3, tag varchar(20), CONSTRAINT sane CHECK (grp >= 0))",
		"INSERT INTO t0 VALUES "+strings.Join(rows, ","),
		"CREATE INDEX by_tag ON t0 (tag)",
		"CREATE TABLE twins (tag varchar(20))", "INSERT INTO twins SELECT tag FROM t0")
	for i := 1; i < shopTables-1; i++ {
		script = append(script,
			fmt.Sprintf("CREATE TABLE t%d (id integer PRIMARY KEY, grp integer NOT NULL, tag varchar(20), "+
				"CONSTRAINT up%[1]d FOREIGN KEY (id) REFERENCES t%d (id))", i, i-1),
			fmt.Sprintf("INSERT INTO t%d SELECT * FROM t0 WHERE id <= 50", i),
			fmt.Sprintf("CREATE UNIQUE INDEX pair%d ON t%[1]d (tag, id)", i))
	}
	db.Exec(t, strings.Join(script, ";"))
}

// outline spells all that a migration makes, rows included.
func outline(t *testing.T, db *dbtest.Database) (lines []string) {
	for _, table := range watch(t, db).tables() {
		name := table.Name.Name
		for _, column := range table.Columns {
			lines = append(lines, fmt.Sprint(name, " column ", column.Name, column.Type.SQL, column.NotNull, column.HasDefault))
		}
		for _, index := range table.Indexes {
			lines = append(lines, fmt.Sprint(name, " index ", index.Name, index.Primary, index.Unique, len(index.Parts)))
		}
		for _, key := range table.ForeignKeys {
			lines = append(lines, fmt.Sprint(name, " key ", key.Name, key.Columns, key.Parent.Name, key.Unvalidated))
		}
		for _, check := range table.Checks {
			lines = append(lines, fmt.Sprint(name, " check ", check.Name, check.Unvalidated))
		}
		for _, row := range db.Rows(t, "SELECT * FROM "+name) {
			lines = append(lines, name+" row "+row)
		}
	}
	return lines
}

// phase is a part of a migration, with a count on the target that grows through it.
type phase struct {
	name  string
	count func(db *dbtest.Database, w watcher) int
}

func sumOver(each func(*schema.Definition) int) func(*dbtest.Database, watcher) int {
	return func(_ *dbtest.Database, w watcher) (sum int) {
		for _, table := range w.tables() {
			sum += each(table)
		}
		return sum
	}
}

func rowsIn(db *dbtest.Database, table string) int {
	rows, err := db.Query("SELECT count(*) FROM " + table)
	if err != nil {
		return 0
	}
	count, _ := strconv.Atoi(rows[0])
	return count
}

var phases = []phase{
	{"tables", sumOver(func(*schema.Definition) int { return 1 })},
	{"rows", func(db *dbtest.Database, _ watcher) int { return rowsIn(db, "t0") }},
	{"indexes", sumOver(func(table *schema.Definition) int {
		return len(slices.DeleteFunc(table.Indexes, func(index schema.Index) bool { return index.Primary }))
	})},
	{"foreign keys", sumOver(func(table *schema.Definition) int { return len(table.ForeignKeys) })},
}

func TestMigrationIsKilledInEveryPhase(t *testing.T) {
	for _, direction := range directions {
		t.Run(direction.name, func(t *testing.T) {
			t.Parallel()
			source, reference, random := direction.source(t), direction.target(t), randomFor(t)
			fillShop(t, source)
			flags := []string{"--chunk-rows", "100", "--workers", strconv.Itoa(1 + random.IntN(3))}
			newMove(t, source, reference, flags...).finish(0)
			want := outline(t, reference)

			missed := map[string]bool{}
			for _, phase := range phases {
				missed[phase.name] = true
			}
			// A phase may be over before the kill arrives, so each gets several chances.
			for round := 0; len(missed) > 0 || round < int(kills)/100; round++ {
				if round > 10+int(kills)/100 {
					t.Fatalf("no kill came in the middle of %v", missed)
				}
				target := direction.target(t)
				m, w := newMove(t, source, target, flags...), watch(t, target)
				for _, phase := range phases {
					whole, before := phase.count(reference, watch(t, reference)), phase.count(target, w)
					alive := m.killWhen(func() bool { return phase.count(target, w) > min(before, whole-1) })
					if alive && (phase.count(target, w) < whole || before == whole || round > 2) {
						delete(missed, phase.name)
					}
				}
				if status := m.killAtRandom(random, 3); status != 0 {
					t.Fatalf("exit status %d", status)
				}
				compare(t, "the target", outline(t, target), want)
				if _, err := target.Query("SELECT 1 FROM levada_ledger"); err == nil {
					t.Error("the ledger is still there")
				}
			}
		})
	}
}

// A table that is emptied first must be emptied once, whenever the kill comes.
func TestResumeKeepsWhatFollowedTheTruncate(t *testing.T) {
	for _, mode := range []string{"truncate", "replace"} {
		for _, direction := range directions[:3] {
			t.Run(mode+"/"+direction.name, func(t *testing.T) {
				t.Parallel()
				source, target := direction.source(t), direction.target(t)
				fillShop(t, source)
				target.Exec(t, "CREATE TABLE twins (tag varchar(20)); INSERT INTO twins VALUES ('stale')")
				m := newMove(t, source, target, "--tables", "twins", "--on-existing", mode, "--chunk-rows", "50", "--workers", "1")
				m.killWhen(func() bool { return rowsIn(target, "twins") != 1 })
				for _, least := range []int{50, shopRows / 2, shopRows} {
					m.killWhen(func() bool { return rowsIn(target, "twins") >= least })
				}
				m.finish(0)
				compare(t, "twins", target.Rows(t, "SELECT * FROM twins"), source.Rows(t, "SELECT * FROM twins"))
			})
		}
	}
}
