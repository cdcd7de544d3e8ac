package verify

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/plan"
)

// idsPerType numbers the rows: the id of a value, divided by this, gives its column.
const idsPerType = 100

// typesScript makes a table with a column for each line of the engine's file, and a
// row for each value. It returns the lines too, cut into a type and its values.
func typesScript(t *testing.T, engine string) (script string, types [][]string) {
	head, lines, _ := strings.Cut(string(must(os.ReadFile("testdata/types."+engine+".txt"))(t)), "\n\n")
	var columns, inserts string
	for line := range strings.Lines(lines) {
		fields := append(strings.Split(strings.TrimSpace(line), " | "), "NULL")
		columns += fmt.Sprintf(", c%d %s", len(types), fields[0])
		for i, literal := range fields[1:] {
			inserts += fmt.Sprintf("; INSERT INTO t (id, c%d) VALUES (%d, %s)", len(types), len(types)*idsPerType+i, literal)
		}
		types = append(types, fields)
	}
	return head + "\nCREATE TABLE t (id INT NOT NULL PRIMARY KEY" + columns + ")" + inserts, types
}

// A repair of an empty table converts and loads as a migration does. Afterwards each
// row is given the id of its neighbour, whose value is only just another.
func TestEveryTypeArrivesTheSameAndTellsItsNeighboursApart(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		script, types := typesScript(t, source.Engine)
		source.Exec(t, script)
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			r := newRig(t, source, target, "SELECT 1", "SELECT 1")
			r.adjust = func(c *Checker, _ *plan.Plan) { c.Examples = len(types) * idsPerType }
			r.createTables()
			got, ids := r.repair()["t"], target.Rows(t, "SELECT id FROM t ORDER BY id")
			setAside := got.SourceRows - int64(len(ids))
			if got.Different+got.Extra > 0 || got.Missing != setAside || setAside > 0 && source.Engine == target.Engine {
				t.Fatalf("after a right copy: %v: %v %s", got, got.Examples, got.Obstacle)
			}

			target.Exec(t, shiftIDs(t, ids, types))
			got = r.compare()["t"]
			for _, id := range ids {
				n := must(strconv.Atoi(id))(t)
				at := slices.IndexFunc(got.Examples, func(d Difference) bool { return d.Row == "id="+id })
				if at < 0 || len(got.Examples[at].Columns) != 1 || got.Examples[at].Columns[0].Column != fmt.Sprint("c", n/idsPerType) {
					t.Errorf("%s: %s is not told from the value before it", types[n/idsPerType][0], types[n/idsPerType][1+n%idsPerType])
				}
			}
			if got = r.repair()["t"]; got.Different+got.Extra > 0 || got.Missing != setAside {
				t.Errorf("after a repair: %v: %v %s", got, got.Examples, got.Obstacle)
			}
		})
	})
}

// shiftIDs gives each row the id of the next of its type, and the last that of the first.
func shiftIDs(t *testing.T, ids []string, types [][]string) string {
	byType := make([][]int, len(types))
	for _, id := range ids {
		n := must(strconv.Atoi(id))(t)
		byType[n/idsPerType] = append(byType[n/idsPerType], n)
	}
	sql := "UPDATE t SET id = -1 - id; UPDATE t SET id = CASE -1 - id"
	for column, ids := range byType {
		if len(ids) < 3 {
			t.Errorf("%s: fewer than two values arrived", types[column][0])
		}
		for i, id := range ids {
			sql += fmt.Sprintf(" WHEN %d THEN %d", id, ids[(i+1)%len(ids)])
		}
	}
	return sql + " END"
}
