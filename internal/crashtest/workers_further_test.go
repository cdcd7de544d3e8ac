package crashtest

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/levada-flow/levada/internal/dbtest"
)

// furtherFaults come at any moment, in a long run.
var furtherFaults = []crewFault{
	{"a worker is killed", func(c *crew) bool { return c.replace(1, syscall.SIGKILL) }},
	{"every worker is killed", func(c *crew) bool { return c.replace(len(c.workers), syscall.SIGKILL) }},
	{"a worker is stopped", func(c *crew) bool { return c.replace(1, syscall.SIGTERM) }},
	{"a worker's machine vanishes amid a load", (*crew).vanishAmidLoad},
	{"a worker's machine vanishes as it begins", (*crew).vanishEarly},
	{"the target ends every session", func(c *crew) bool { return c.withBusy(func(*worker) { c.endSessions(c.target) }) }},
	{"the source ends every session", (*crew).loseSnapshot},
	{"the coordinator is killed, and empties the tables as it resumes", (*crew).startOver},
	{"a worker loses its connections to the target", func(c *crew) bool { return c.withBusy(func(w *worker) { w.proxy.Cut() }) }},
	{"a worker is frozen", func(c *crew) bool { return c.withBusy(func(w *worker) { c.freezeAwhile(w.program) }) }},
	{"the coordinator is frozen", func(c *crew) bool { return c.withBusy(func(*worker) { c.freezeAwhile(c.coordinator) }) }},
	{"the coordinator is killed", func(c *crew) bool { return c.withBusy(func(*worker) { c.resume(syscall.SIGKILL) }) }},
	{"the coordinator is stopped", func(c *crew) bool { return c.withBusy(func(*worker) { c.resume(syscall.SIGTERM) }) }},
}

func (c *crew) withBusy(strike func(*worker)) bool {
	w := c.busyWorker()
	if w != nil {
		strike(w)
	}
	return w != nil
}

func (c *crew) replace(count int, signal syscall.Signal) bool {
	return c.withBusy(func(w *worker) {
		for range count {
			c.dismiss(w, signal)
			c.hire()
			w = c.workers[0]
		}
	})
}

func (c *crew) freezeAwhile(p *program) {
	p.signal(syscall.SIGSTOP)
	c.dawdle()
	p.signal(syscall.SIGCONT)
}

// vanish leaves the target with connections on which nothing more comes, not even their end.
func (c *crew) vanish(w *worker, afterBytes int64) bool {
	w.proxy.StallAfter(afterBytes)
	stalled := c.whileCopying("a stall", func() bool { return w.proxy.Counts().Stalls > 0 })
	w.proxy.Stall()
	c.dismiss(w, syscall.SIGKILL)
	return stalled
}

func (c *crew) vanishAmidLoad() (stalled bool) {
	c.withBusy(func(w *worker) {
		stalled = c.vanish(w, c.random.Int64N(20_000))
		c.hire()
	})
	return stalled
}

// vanishEarly meets a worker as it logs in, or reads the catalogue.
func (c *crew) vanishEarly() bool { return c.vanish(c.hire(), c.random.Int64N(30_000)) }

func (c *crew) endSessions(db *dbtest.Database) {
	if db.Engine == "postgres" {
		db.AdminExec(c.t, fmt.Sprintf("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%s'", db.User))
		return
	}
	for _, id := range db.Admin().Rows(c.t, fmt.Sprintf("SELECT id FROM information_schema.processlist WHERE user = '%s'", db.User)) {
		_ = db.Admin().Run("KILL " + id) // it may have ended
	}
}

// loseSnapshot fails the run, as it would with no workers, unless that has no more need of the source.
func (c *crew) loseSnapshot() bool {
	if !c.withBusy(func(*worker) { c.endSessions(c.source) }) {
		return false
	}
	c.whileCopying("the coordinator to miss its snapshot", func() bool { return false })
	c.end(c.coordinator, syscall.SIGKILL)
	failed := strings.Contains(c.coordinator.output(), "the same command goes on")
	c.coordinate(c.someRate())
	return failed
}

// startOver lets a COMMIT for the earlier load arrive at any moment.
func (c *crew) startOver() bool {
	load := c.holdLoad()
	if load == nil {
		return false
	}
	c.interrupt(syscall.SIGKILL)
	c.coordinate(c.someRate(), "--on-restart", "truncate")
	if c.random.IntN(2) == 0 {
		c.dawdle()
	}
	load.release()
	return c.awaitLending()
}
