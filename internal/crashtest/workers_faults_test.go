package crashtest

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// A crewFault reports that it came while workers had work, and that the migration got over it.
// Whatever it reports, it leaves a broker and three workers running.
type crewFault struct {
	name   string
	strike func(*crew) bool
}

// promisedFaults are those of every run.
var promisedFaults = []crewFault{
	{"a worker's machine vanishes before a commit", func(c *crew) bool { return c.killAtCommit(false) }},
	{"a worker is killed between a commit and its report", func(c *crew) bool { return c.killAtCommit(true) }},
	{"a worker is frozen before a commit, and thawed", (*crew).freezeAtCommit},
	{"NATS is restarted", func(c *crew) bool { return c.restartBroker(false) }},
	{"NATS is restarted with an empty store", func(c *crew) bool { return c.restartBroker(true) }},
	{"the coordinator is killed before a worker's commit", (*crew).killCoordinatorAtCommit},
	{"the coordinator is killed and resumed without --nats", (*crew).resumeAlone},
}

// heldLoad is a worker's open transaction, which has all its rows and whose COMMIT has yet to reach the target.
type heldLoad struct {
	*worker
	port    int
	release func()
}

// busyWorker gives nil if the rows are loaded first.
func (c *crew) busyWorker() (busy *worker) {
	c.whileCopying("a worker to have a chunk", func() bool {
		if w := c.workers[c.random.IntN(len(c.workers))]; c.standing(w).InHand > 0 {
			busy = w
		}
		return busy != nil
	})
	return busy
}

// holdLoad gives nil if the rows are loaded first.
func (c *crew) holdLoad() *heldLoad {
	for w := c.busyWorker(); w != nil; w = c.busyWorker() {
		ports, release := w.proxy.HoldCommit()
		c.t.Cleanup(release)
		if c.whileCopying(w.name+" to commit", func() bool { return len(ports) > 0 }) {
			if load := (&heldLoad{w, <-ports, release}); c.hasWritten(load) {
				return load
			}
		}
		release()
	}
	return nil
}

// hasWritten asks the server whether the transaction has changed anything.
func (c *crew) hasWritten(load *heldLoad) bool {
	query := "SELECT 1 FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND client_port = %d"
	if c.target.Engine == "mysql" {
		query = "SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id " +
			"WHERE trx_rows_modified > 0 AND host LIKE '%%:%d'"
	}
	return len(c.target.Admin().Rows(c.t, fmt.Sprintf(query, load.port))) > 0
}

// isOusted reports that the session is gone, which its own client cannot have brought about.
func (c *crew) isOusted(load *heldLoad) bool {
	query := "SELECT 1 FROM pg_stat_activity WHERE client_port = %d"
	if c.target.Engine == "mysql" {
		query = "SELECT 1 FROM information_schema.processlist WHERE host LIKE '%%:%d'"
	}
	return len(c.target.Admin().Rows(c.t, fmt.Sprintf(query, load.port))) == 0
}

func (c *crew) awaitLoss(w *worker) bool {
	return c.whileCopying(w.name+" to be lost", func() bool { return c.standing(w).State == loan.Lost })
}

func (c *crew) awaitOusting(load *heldLoad) {
	c.await("the transaction of "+load.name+" to be ended", func() bool { return c.isOusted(load) })
}

// awaitLending waits until the workers have done a chunk that they do not have yet.
func (c *crew) awaitLending() bool {
	done := func() (chunks int64) {
		for _, w := range c.seen.Workers {
			chunks += w.Chunks + w.HandedBack
		}
		return chunks
	}
	c.look()
	before := done() + int64(c.seen.InHand)
	return c.whileCopying("the workers to go on", func() bool { return done() > before })
}

func (c *crew) killAtCommit(arrives bool) bool {
	load := c.holdLoad()
	if load == nil {
		return false
	}
	c.dismiss(load.worker, syscall.SIGKILL)
	if c.hire(); arrives {
		load.release()
	}
	lost := c.awaitLoss(load.worker)
	c.awaitOusting(load)
	return lost
}

func (c *crew) freezeAtCommit() bool {
	load := c.holdLoad()
	if load == nil {
		return false
	}
	load.signal(syscall.SIGSTOP)
	lost := c.awaitLoss(load.worker)
	c.awaitOusting(load)
	before := c.standing(load.worker).Chunks
	load.thaw()
	return lost && c.whileCopying(load.name+" to work again", func() bool { return c.standing(load.worker).Chunks > before })
}

func (l *heldLoad) thaw() {
	l.release()
	l.signal(syscall.SIGCONT)
}

func (c *crew) restartBroker(wiped bool) bool {
	if c.busyWorker() == nil {
		return false
	}
	const remade = "NATS had lost the stream"
	losses := strings.Count(c.coordinator.output(), remade)
	c.broker.Kill()
	noticed := c.whileCopying("the coordinator to miss NATS", func() bool { return !c.seen.Connected })
	if isLongRun() {
		c.dawdle()
	}
	if wiped {
		must(c.t, c.broker.RestartEmpty())
		noticed = noticed && c.whileCopying("a new stream", func() bool { return strings.Count(c.coordinator.output(), remade) > losses })
	} else {
		must(c.t, c.broker.Restart())
	}
	return noticed && c.awaitLending()
}

// killCoordinatorAtCommit leaves a loan that is loaded, which only the ledger knows.
func (c *crew) killCoordinatorAtCommit() bool {
	load := c.holdLoad()
	if load == nil {
		return false
	}
	status := c.end(c.coordinator, syscall.SIGKILL)
	load.release()
	c.coordinate(c.someRate())
	return status == killed && c.awaitLending()
}

// resumeAlone leaves a loan whose transaction is open, and whose worker wakes up when the coordinator has gone on without it.
func (c *crew) resumeAlone() bool {
	load := c.holdLoad()
	if load == nil {
		return false
	}
	load.signal(syscall.SIGSTOP)
	status := c.end(c.coordinator, syscall.SIGKILL)
	c.migrate("--max-rate", fmt.Sprint(2*slowRate, " rows"))
	c.awaitOusting(load)
	load.thaw()
	var counts []int64
	wentOn := c.whileCopying("the coordinator to go on alone", func() bool {
		var written int64
		for _, table := range c.progress() {
			written += table.Written
		}
		counts = slices.Compact(append(counts, written))
		return len(counts) > 3
	})
	c.resume(syscall.SIGKILL)
	return status == killed && wentOn
}

func (c *crew) resume(signal syscall.Signal) {
	c.interrupt(signal)
	c.coordinate(c.someRate())
}

// interrupt fails if the coordinator had ended in failure.
func (c *crew) interrupt(signal syscall.Signal) {
	c.look()
	status := c.end(c.coordinator, signal)
	stopped := signal == syscall.SIGTERM && strings.Contains(c.coordinator.output(), "stopped before the work was done")
	if status != killed && status != 0 && status != exitHeld && !stopped {
		c.t.Fatalf("%s has exit status %d", c.coordinator.name, status)
	}
}

// dawdle may or may not outlast the deadline, and the workers' longer wait for their coordinator.
func (c *crew) dawdle() { time.Sleep(time.Duration(c.random.Int64N(int64(4 * workerDeadline)))) }

// someRate lets some of a long run's faults come as tables are finished.
func (c *crew) someRate() int {
	if isLongRun() {
		return slowRate << c.random.IntN(4)
	}
	return slowRate
}
