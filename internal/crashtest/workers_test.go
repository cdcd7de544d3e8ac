package crashtest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
)

// The rows that a process reads in a second: while the faults come, and afterwards.
const slowRate, fastRate = 400, 12000

// Two directions have each engine on both sides.
var crewDirections = []direction{
	{"postgres-postgres", dbtest.Postgres, dbtest.Postgres},
	{"mariadb-mariadb", dbtest.MariaDB, dbtest.MariaDB},
	{"postgres-mariadb", dbtest.Postgres, dbtest.MariaDB},
	{"mariadb-postgres", dbtest.MariaDB, dbtest.Postgres},
}

// These must count too, and faultRound sees to them itself.
const (
	frozenToTheEnd = "a worker is frozen before a commit, until the migration has ended"
	wellShared     = "the workers load a quarter of the rows or more"
)

func TestWorkersMeetFaults(t *testing.T) {
	t.Parallel()
	directions, rounds := crewDirections[:2], 1
	if isLongRun() {
		directions, rounds = crewDirections, 1+int(kills)/60
	}
	// They mostly wait, so together they take the place of one parallel test.
	var running sync.WaitGroup
	defer running.Wait()
	for i, direction := range directions {
		running.Go(func() {
			t.Run(direction.name, func(t *testing.T) { faultRounds(t, direction, rounds, seed+uint64(i)) })
		})
	}
}

// faultRounds makes migrations until every promised fault has counted. One that comes too late is tried in the next.
func faultRounds(t *testing.T, direction direction, least int, turn uint64) {
	random, counted := randomFor(t), map[string]int{}
	for round := 0; ; round++ {
		faults := slices.DeleteFunc(slices.Clone(promisedFaults), func(f crewFault) bool { return counted[f.name] > 0 })
		if round >= least && len(faults) == 0 && counted[frozenToTheEnd] > 0 && counted[wellShared] > 0 {
			break
		} else if round > least+3 {
			t.Fatalf("too few faults came while the workers had work: %v", counted)
		}
		all := slices.Concat(promisedFaults, furtherFaults)
		for isLongRun() && round < least && len(faults) < 12 {
			faults = append(faults, all[random.IntN(len(all))])
		}
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		strict, freezes, ran := (turn+uint64(round))%2 == 0, counted[frozenToTheEnd] == 0 || random.IntN(2) == 0, false
		passed := t.Run(fmt.Sprint(round), func(t *testing.T) {
			for _, name := range faultRound(t, direction, faults, strict, freezes) {
				counted[name]++
			}
			ran = true
		})
		if !passed || !ran {
			return
		}
	}
	t.Log(counted)
}

// faultRound returns the faults that count. A strict target refuses some rows.
func faultRound(t *testing.T, direction direction, faults []crewFault, strict, freezes bool) (counted []string) {
	c := newCrew(t, direction.source(t), direction.target(t), "--strategy", "chunk", "--chunk-rows", "100", "--workers", "2")
	firsts := []string{"orders", "events", "parts"}
	if strict {
		makeStrict(t, c.target)
		firsts = strictTables
	}
	fillDepot(t, c.source, firsts[c.random.IntN(len(firsts))])
	c.muster(3)
	c.coordinate(slowRate)
	began := time.Now()
	note := func(name string, counts bool) {
		if t.Logf("%.1f s: %s; it counts: %t", time.Since(began).Seconds(), name, counts); counts {
			counted = append(counted, name)
		}
	}
	for _, fault := range faults {
		note(fault.name, fault.strike(c))
	}

	c.interrupt(syscall.SIGKILL)
	c.coordinate(fastRate)
	var frozen *heldLoad
	if freezes {
		if frozen = c.holdLoad(); frozen != nil {
			frozen.signal(syscall.SIGSTOP)
		}
	}
	s := c.finish(statusIf(strict))
	if frozen != nil {
		note(frozenToTheEnd, c.standing(frozen.worker).State == loan.Lost && c.isOusted(frozen))
		const woken = "stood still past the deadline"
		before := len(frozen.output())
		frozen.thaw()
		c.await(frozen.name+" to wake up", func() bool {
			return strings.Contains(frozen.output()[before:], woken) || strings.Contains(frozen.output()[before:], "the run has ended")
		})
	}
	for len(c.workers) > 0 {
		c.dismiss(c.workers[0], syscall.SIGTERM)
	}

	c.checkDepot(s, strict)
	c.wantNothingLeft(strict)
	var rows int64
	for _, table := range s.Tables {
		rows += table.Written
	}
	t.Logf("workers loaded %d of %d rows", c.rowsOfWorkers(), rows)
	note(wellShared, c.rowsOfWorkers() >= rows/4)
	return counted
}

func TestAWorkerOfAnotherReleaseIsRefused(t *testing.T) {
	if !isLongRun() {
		t.Skip("it links a second binary, so it is left to make crash")
	}
	t.Parallel()
	c := newCrew(t, dbtest.Postgres(t), dbtest.Postgres(t))
	other := filepath.Join(c.dir, "levada")
	if output, err := exec.Command("go", "build", "-ldflags", "-X main.release=v0.0.1", "-o", other, "../../cmd/levada").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	fillDepot(t, c.source, "orders")
	c.coordinate(slowRate)
	var said strings.Builder
	status := <-live(t, exec.Command(other, "worker", "--nats", c.broker.URL), crewPatience, &said)
	if status != exitRefused || !strings.Contains(said.String(), `the worker is version "v0.0.1"`) {
		t.Errorf("exit status %d: %s", status, &said)
	}
}
