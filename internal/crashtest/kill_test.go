package crashtest

import (
	"fmt"
	"os"
	"strconv"
	"sync"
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

// tally counts the kills that ended a living process while rows were still
// missing from the target. Those that came later happen too, but do not count.
type tally struct {
	kills, partFull, copies int
}

func (n tally) String() string {
	return fmt.Sprintf("%d kills before a copy's end (%d with the target part full) in %d copies", n.kills, n.partFull, n.copies)
}

func TestKill(t *testing.T) {
	scenarios := len(directions) * len(strategies) * 2
	each := (int(kills) + scenarios - 1) / scenarios
	var mutex sync.Mutex
	var total tally
	t.Cleanup(func() { fmt.Println("in all:", total) })
	for _, direction := range directions {
		for _, strategy := range strategies {
			for _, keyed := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s/%s/keyed=%t", direction.name, strategy, keyed), func(t *testing.T) {
					t.Parallel()
					defer func() {
						if t.Skipped() && os.Getenv("LEVADA_KILLS") != "" {
							t.Errorf("without this server there are fewer than %d kills", kills)
						}
					}()
					n := killCopies(t, direction, strategy, keyed, each)
					t.Log(n)
					mutex.Lock()
					defer mutex.Unlock()
					total = tally{total.kills + n.kills, total.partFull + n.partFull, total.copies + n.copies}
				})
			}
		}
	}
}

// killCopies makes copies, each killed until it ends, until enough kills count
// and a third as many have come in mid-load.
func killCopies(t *testing.T, direction direction, strategy string, keyed bool, wanted int) (n tally) {
	source, target := direction.source(t), direction.target(t)
	table, random := fillSource(t, source, keyed), randomFor(t)

	undisturbed := newCopy(t, strategy, table, source, target)
	began := time.Now()
	status := <-undisturbed.start(patience)
	whole := time.Since(began)
	undisturbed.verify(status)

	for ; n.kills < wanted || n.partFull*3 < wanted; n.copies++ {
		c, before := newCopy(t, strategy, table, source, target), n.kills
		// Lives start short of a whole copy and grow, so that one outlasts any step.
		for longest := whole / 3; ; longest += longest / 8 {
			if longest > patience {
				c.verify(killed)
			}
			if status = <-c.start(time.Duration(random.Int64N(int64(longest)))); status != killed {
				break
			}
			rows, err := strconv.Atoi(target.Rows(t, "SELECT COUNT(*) FROM copied")[0])
			must(t, err)
			if rows < len(table.good) {
				n.kills++
				n.partFull += min(rows, 1)
			}
		}
		c.verify(status)
		if n.kills-before < 2 {
			// The machine is faster now than when it was measured.
			whole -= whole / 3
		}
	}
	return n
}
