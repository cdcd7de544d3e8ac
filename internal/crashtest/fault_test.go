package crashtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

var servers = []struct {
	name   string
	shared func(testing.TB) *dbtest.Database
	start  func(dbtest.Settings) (*dbtest.Server, error)
}{
	{"postgres", dbtest.Postgres, dbtest.StartPostgres},
	{"mariadb", dbtest.MariaDB, dbtest.StartMariaDB},
}

var sides = []string{"source", "target"}

// proxiedCopy puts db on one side of a copy, behind a proxy, and SQLite on the other.
func proxiedCopy(t *testing.T, db *dbtest.Database, side, strategy string) (*tableCopy, *dbtest.Proxy) {
	source, target := db, dbtest.SQLite(t)
	if side == "target" {
		source, target = target, source
	}
	c := newCopy(t, strategy, fillSource(t, source, randomFor(t).IntN(2) == 0), source, target)
	proxy := db.Proxy(t)
	if side == "target" {
		c.targetURL = proxy.URL
	} else {
		c.sourceURL = proxy.URL
	}
	return c, proxy
}

// midway is a number of bytes that any protocol passes before the table ends.
func midway(t *testing.T) int64 {
	return tableRows*4 + randomFor(t).Int64N(tableRows*16)
}

// someStrategies gives both to a long run. A short one takes them in turn, and the seed says which comes first.
func someStrategies(turn int) []string {
	if isLongRun() {
		return strategies
	}
	return []string{strategies[(seed+uint64(turn))%uint64(len(strategies))]}
}

func TestServerIsKilled(t *testing.T) {
	for i, kind := range servers {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			server, err := kind.start(dbtest.Settings{Durable: true})
			dbtest.Require(t, err)
			t.Cleanup(server.Stop)
			for j, side := range sides {
				for _, strategy := range someStrategies(i + j) {
					t.Run(side+"/"+strategy, func(t *testing.T) { killServer(t, server, side, strategy) })
				}
			}
		})
	}
}

func killServer(t *testing.T, server *dbtest.Server, side, strategy string) {
	db, err := server.NewDatabase()
	must(t, err)
	c, proxy := proxiedCopy(t, db, side, strategy)
	c.writeFlow(true)
	// The stall keeps the copy from ending before the kill.
	proxy.StallAfter(midway(t))
	status := c.start(patience)
	for proxy.Counts().Stalls == 0 {
		select {
		case early := <-status:
			c.verify(early)
			t.Fatal("the copy ended before the server was killed")
		case <-time.After(time.Millisecond):
		}
	}
	server.Kill()
	proxy.Cut()
	must(t, server.Restart())
	c.verify(<-status)
}

func TestConnectionStalls(t *testing.T) {
	for i, kind := range servers {
		for j, side := range sides {
			for _, strategy := range someStrategies(i + j) {
				t.Run(kind.name+"/"+side+"/"+strategy, func(t *testing.T) {
					t.Parallel()
					c, proxy := proxiedCopy(t, kind.shared(t), side, strategy)
					c.stallTimeout = 500 * time.Millisecond
					proxy.StallAfter(midway(t))
					c.verify(<-c.start(patience))
					if counts := proxy.Counts(); counts.Stalls != 1 {
						t.Errorf("the stall did not happen: %+v", counts)
					}
				})
			}
		}
	}
}

func TestConnectionIsCutAtCommit(t *testing.T) {
	for i, kind := range servers {
		for moment, when := range []string{dbtest.BeforeCommit: "before", dbtest.AfterCommit: "after"} {
			for _, strategy := range someStrategies(i + moment) {
				t.Run(fmt.Sprintf("%s/%s/%s", kind.name, when, strategy), func(t *testing.T) {
					t.Parallel()
					c, proxy := proxiedCopy(t, kind.shared(t), "target", strategy)
					proxy.CutAtCommit(1+randomFor(t).IntN(tableRows/chunkRows-1), dbtest.Moment(moment))
					c.verify(<-c.start(patience))
					if counts := proxy.Counts(); counts.Cuts != 1 {
						t.Errorf("the cut did not happen: %+v", counts)
					}
				})
			}
		}
	}
}
