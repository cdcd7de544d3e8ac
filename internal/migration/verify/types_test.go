package verify

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration/plan"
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

func TestEveryTypeBetweenAnyTwoEngines(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		script, types := typesScript(t, source.Engine)
		source.Exec(t, script)
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			r := &rig{t: t, source: source, target: target}
			r.adjust = func(c *Checker, _ *plan.Plan) { c.Examples = len(types) * idsPerType }
			testNeighboursDiffer(r, types)
			r.values = plan.Values{"rename-table": {"t=bare"}, "exclude-columns": {"t.id"}}
			testDoubledRowsAreExtra(r)
		})
	})
}

// copyInto fills a new table by a repair, which converts and loads as a migration does.
// It returns a check that a result has only the rows that the target cannot hold.
func (r *rig) copyInto(table string) (expectRight func(when string, got Result)) {
	t := r.t
	r.createTables()
	copied := r.repair()["t"]
	setAside := copied.SourceRows - int64(len(r.target.Rows(t, "SELECT 1 FROM "+table)))
	expectRight = func(when string, got Result) {
		t.Helper()
		if got.Different+got.Extra > 0 || got.Missing != setAside || setAside > 0 && r.source.Engine == r.target.Engine {
			t.Fatalf("%s, after %s: %v, with %d set aside: %s %v", table, when, got, setAside, got.Obstacle, got.Examples)
		}
	}
	expectRight("the copy", copied)
	return expectRight
}

func testNeighboursDiffer(r *rig, types [][]string) {
	t, expectRight := r.t, r.copyInto("t")
	var ids []int
	for _, id := range r.target.Rows(t, "SELECT id FROM t ORDER BY id") {
		ids = append(ids, must(strconv.Atoi(id))(t))
	}
	r.target.Exec(t, shiftIDs(t, ids, types))
	examples := r.compare()["t"].Examples
	for _, id := range ids {
		column := id / idsPerType
		if !slices.ContainsFunc(examples, func(d Difference) bool {
			return d.Row == fmt.Sprint("id=", id) && len(d.Columns) == 1 && d.Columns[0].Column == fmt.Sprint("c", column)
		}) {
			t.Errorf("%s: %s is not told from the value before it", types[column][0], types[column][1+id%idsPerType])
		}
	}
	expectRight("a repair", r.repair()["t"])
}

// With no key, a repair must find rows by values of every type.
func testDoubledRowsAreExtra(r *rig) {
	expectRight := r.copyInto("bare")
	sql := "INSERT INTO bare SELECT * FROM bare"
	if r.target.Engine == "mysql" {
		sql = "SET sql_mode = 'ALLOW_INVALID_DATES'; " + sql
	}
	r.target.Exec(r.t, sql)
	got := r.repair()["t"]
	if expectRight("a repair", got); got.Repaired != got.TargetRows {
		r.t.Errorf("%d rows were doubled, and the result is %v", got.TargetRows, got)
	}
}

// shiftIDs gives each row the id of the next of its type, and the last that of the first.
func shiftIDs(t *testing.T, ids []int, types [][]string) string {
	byType := make([][]int, len(types))
	for _, id := range ids {
		byType[id/idsPerType] = append(byType[id/idsPerType], id)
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
