package crashtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
	{"mariadb-postgres", dbtest.MariaDB, dbtest.Postgres},
	{"postgres-postgres", dbtest.Postgres, dbtest.Postgres},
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
	strategies := append(slices.Clone(strategies), incremental)
	directions := directions
	if !isLongRun() {
		// Any two neighbours among the first three have all the engines between them.
		first := seed / 2 % 3
		directions = []direction{directions[first], directions[(first+1)%3]}
	}
	scenarios := len(directions) * len(strategies)
	each := (int(kills) + scenarios - 1) / scenarios
	var mutex sync.Mutex
	var total tally
	t.Cleanup(func() { fmt.Println("in all:", total) })
	for i, direction := range directions {
		for j, strategy := range strategies {
			// Every direction and strategy meets both kinds of table, and the seed swaps them.
			keyed := (seed+uint64(i+j))%2 == 0
			t.Run(fmt.Sprintf("%s/%s/keyed=%t", direction.name, strategy, keyed), func(t *testing.T) {
				t.Parallel()
				defer func() {
					if t.Skipped() && isLongRun() {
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

// killCopies makes copies, each killed until it ends, until enough kills count
// and a third as many have come in mid-load.
func killCopies(t *testing.T, direction direction, strategy string, keyed bool, wanted int) (n tally) {
	source, target := direction.source(t), direction.target(t)
	table, random := fillSource(t, source, keyed), randomFor(t)
	stages := stagesOf(t, source, strategy)

	undisturbed := newCopy(t, strategy, table, source, target)
	var whole time.Duration
	var status int
	for _, stage := range stages {
		stage.arrive(t, source)
		began := time.Now()
		status = <-undisturbed.start(patience)
		whole += time.Since(began) / time.Duration(len(stages))
	}
	undisturbed.verify(status)

	for ; n.kills < wanted || n.partFull*3 < wanted; n.copies++ {
		c, before := newCopy(t, strategy, table, source, target), n.kills
		for _, stage := range stages {
			stage.arrive(t, source)
			if status = c.killUntilDone(stage, whole, random, &n); status != exitHeld {
				break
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

// killUntilDone returns the status of the first life that ends by itself. Lives
// start short of a whole stage and grow, so that one outlasts any step.
func (c *tableCopy) killUntilDone(stage stage, whole time.Duration, random *rand.Rand, n *tally) int {
	for longest := whole / 3; longest <= patience; longest += longest / 8 {
		if status := <-c.start(time.Duration(random.Int64N(int64(longest)))); status != killed {
			return status
		}
		rows, err := strconv.Atoi(c.target.Rows(c.t, "SELECT COUNT(*) FROM copied")[0])
		must(c.t, err)
		if rows < c.table.goodBelow(stage.end) {
			n.kills++
			if rows > c.table.goodBelow(stage.first) {
				n.partFull++
			}
		}
	}
	return killed
}
