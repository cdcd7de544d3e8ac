package crashtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

type direction struct {
	name           string
	source, target func(testing.TB) *dbtest.Database
}

var directions = []direction{
	{"postgres-mariadb", dbtest.Postgres, dbtest.MariaDB},
	{"mariadb-sqlite", dbtest.MariaDB, dbtest.SQLite},
	{"sqlite-postgres", dbtest.SQLite, dbtest.Postgres},
}

func TestKill(t *testing.T) {
	scenarios := uint64(len(directions) * len(strategies) * 2)
	for _, direction := range directions {
		for _, strategy := range strategies {
			for _, keyed := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s/%s/keyed=%t", direction.name, strategy, keyed), func(t *testing.T) {
					t.Parallel()
					killCopies(t, direction, strategy, keyed, int((kills+scenarios-1)/scenarios))
				})
			}
		}
	}
}

// killCopies makes copies, each killed until it ends, until enough kills have landed.
func killCopies(t *testing.T, direction direction, strategy string, keyed bool, wanted int) {
	source, target := direction.source(t), direction.target(t)
	table, random := fillSource(t, source, keyed), randomFor(t)

	undisturbed := newCopy(t, strategy, table, source, target)
	began := time.Now()
	status := <-undisturbed.start(patience)
	whole := time.Since(began)
	undisturbed.verify(status)

	landed, midway, copies := 0, 0, 0
	for ; landed < wanted || midway == 0; copies++ {
		c, before := newCopy(t, strategy, table, source, target), landed
		// Lives start short of a whole copy and grow, so that one outlasts any step.
		for longest := whole / 2; ; longest += longest / 8 {
			if longest > patience {
				c.verify(killed)
			}
			if status = <-c.start(time.Duration(random.Int64N(int64(longest)))); status != killed {
				break
			}
			landed++
			if rows := target.Rows(t, "SELECT COUNT(*) FROM copied")[0]; rows != "0" && rows != fmt.Sprint(len(table.good)) {
				midway++
			}
		}
		c.verify(status)
		if landed-before < 2 {
			// The machine is faster now than when it was measured.
			whole -= whole / 3
		}
	}
	t.Logf("%d kills in %d copies, %d of them with the target part full", landed, copies, midway)
}
