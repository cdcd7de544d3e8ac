package crashtest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/schema"
)

// sample is a database's tables, in SQL of its engine.
type sample struct {
	tables        []string
	schema, rows  []string
	mayBeSetAside bool
}

// roundTrip migrates a sample, then brings it back into empty tables like the
// original ones. The source's own driver judges the result: every row is there
// as it was, or was set aside.
func roundTrip(t *testing.T, from, to dbtest.Engine, s sample, random *rand.Rand, lives int, flags ...string) {
	source, middle, back := from.Fresh(t), to.Fresh(t), from.Fresh(t)
	ddl, session := preludes[source.Engine]+strings.Join(s.schema, ";"), ""
	if source.Engine == "mysql" {
		session = "SET sql_mode = 'STRICT_ALL_TABLES';"
	}
	source.Exec(t, session+ddl+";"+strings.Join(s.rows, ";"))
	back.Exec(t, ddl)

	there := newMove(t, source, middle, append(flags, "--verify")...)
	status := there.killAtRandom(random, lives)
	report := there.report()
	if report == nil {
		t.Fatalf("exit status %d with no plan", status)
	}
	setAside, want := map[string]int{}, 0
	for _, table := range report.Tables {
		if setAside[table.Name] = int(table.SetAside); table.SetAside > 0 && s.mayBeSetAside && from.Name != to.Name {
			want = exitHeld
		}
	}
	if status != want || len(report.Problems) > 0 {
		t.Fatalf("exit status %d, want %d; problems: %v", status, want, report.Problems)
	}
	flags = []string{"--verify"}
	for _, table := range watch(t, back).tables() {
		for _, column := range table.Columns {
			// An interval goes into a time only on demand.
			if column.Family == schema.Duration && middle.Engine == "postgres" {
				flags = append(flags, "--type", table.Name.Name+"."+column.Name+"="+column.Type.SQL)
			}
		}
	}
	newMove(t, middle, back, flags...).finish(0)
	for _, table := range s.tables {
		original, returned := source.Rows(t, "SELECT * FROM "+table), back.Rows(t, "SELECT * FROM "+table)
		if middle.Engine == "mysql" && source.Engine != "mysql" {
			original, returned = unpadded(original), unpadded(returned)
		}
		if len(returned)+setAside[table] != len(original) {
			t.Errorf("%s: %d of %d rows came back, and %d were set aside", table, len(returned), len(original), setAside[table])
		}
		for _, row := range returned {
			i := slices.Index(original, row)
			if i < 0 {
				t.Errorf("%s: %.200q came back, which is not among %.200q", table, row, original)
				break
			}
			original = slices.Delete(original, i, i+1)
		}
	}
}

var padding = regexp.MustCompile(`(\.\d*[1-9])0+\b|\.0+\b`)

// unpadded drops the zeros that a decimal with no fixed scale gains in a column that has one.
func unpadded(rows []string) []string {
	for i, row := range rows {
		rows[i] = padding.ReplaceAllString(row, "$1")
	}
	return rows
}

func eachPair(t *testing.T, test func(t *testing.T, from, to dbtest.Engine, types []columnType)) {
	for _, from := range dbtest.Engines {
		for _, to := range dbtest.Engines {
			t.Run(from.Name+"-"+to.Name, func(t *testing.T) {
				t.Parallel()
				test(t, from, to, columnTypes[strings.Replace(from.Name, "mariadb", "mysql", 1)])
			})
		}
	}
}

func TestEveryTypeGoesThereAndBack(t *testing.T) {
	for _, rare := range []bool{false, true} {
		t.Run(fmt.Sprint("rare=", rare), func(t *testing.T) {
			eachPair(t, func(t *testing.T, from, to dbtest.Engine, types []columnType) {
				s := sample{mayBeSetAside: rare}
				for i, kind := range types {
					values := append([]string{"NULL"}, kind.values...)
					if rare {
						values = kind.rare
					}
					if len(values) == 0 {
						continue
					}
					table := fmt.Sprintf("t%d_%.3s", i, strings.ToLower(kind.sql))
					s.tables, s.schema = append(s.tables, table), append(s.schema, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, v %s)", table, kind.sql))
					for id, value := range values {
						s.rows = append(s.rows, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, value))
					}
				}
				roundTrip(t, from, to, s, randomFor(t), 0)
			})
		})
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// randomTable adds a table with no key, a unique one that may hold NULL, or a primary key of up to three columns.
func (s *sample) randomTable(random *rand.Rand, types []columnType) {
	name := fmt.Sprint("t", len(s.tables))
	keyTypes := slices.DeleteFunc(slices.Clone(types), func(kind columnType) bool { return !kind.key })
	keyColumns, primary := random.IntN(4), random.IntN(3) > 0
	var kinds []columnType
	var columns, key []string
	for i := range keyColumns + 1 + random.IntN(5) {
		kind := pick(random, types)
		if i < keyColumns {
			kind, key = pick(random, keyTypes), append(key, fmt.Sprint("c", i))
		}
		kinds, columns = append(kinds, kind), append(columns, fmt.Sprintf("c%d %s", i, kind.sql))
	}
	if keyColumns > 0 {
		columns = append(columns, map[bool]string{true: "PRIMARY KEY", false: "UNIQUE"}[primary]+" ("+strings.Join(key, ", ")+")")
	}
	s.tables, s.schema = append(s.tables, name), append(s.schema, fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(columns, ", ")))

	seen := map[string]bool{}
	for range random.IntN(60) {
		row := make([]string, len(kinds))
		for i, kind := range kinds {
			switch row[i] = pick(random, kind.values); {
			case random.IntN(6) == 0 && (i >= keyColumns || !primary):
				row[i] = "NULL"
			case s.mayBeSetAside && len(kind.rare) > 0 && random.IntN(10) == 0:
				row[i] = pick(random, kind.rare)
			}
		}
		if id := strings.Join(row[:keyColumns], "\x00"); keyColumns > 0 && !slices.Contains(row[:keyColumns], "NULL") {
			if seen[id] {
				continue
			}
			seen[id] = true
		}
		s.rows = append(s.rows, fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, strings.Join(row, ", ")))
	}
}

func TestRandomSchemasSurviveKills(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to dbtest.Engine, types []columnType) {
		random := randomFor(t)
		for range 1 + kills/100 {
			s := sample{mayBeSetAside: random.IntN(2) == 0}
			for range 2 + random.IntN(5) {
				s.randomTable(random, types)
			}
			roundTrip(t, from, to, s, random, random.IntN(4), "--chunk-rows", strconv.Itoa(1+random.IntN(12)),
				"--workers", strconv.Itoa(1+random.IntN(5)), "--strategy", pick(random, []string{"auto", "auto", "split"}))
		}
	})
}
