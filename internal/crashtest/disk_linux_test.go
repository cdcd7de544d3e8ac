package crashtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration"
)

// roomyDisk has 128 MiB above a repository's usual reserve.
const roomyDisk = 640

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	// They mostly wait, so together they take the place of one parallel test.
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range map[string]func(*testing.T){
		"pauses a migration in chunks":          func(t *testing.T) { pausesAMigration(t, "auto") },
		"pauses a migration that spools":        func(t *testing.T) { pausesAMigration(t, "split") },
		"pauses a follower":                     pausesAFollower,
		"pauses a worker, then its coordinator": pausesACrew,
		"lets a paused run be stopped":          letsAPausedRunBeStopped,
		"waits only for a read that could fit":  waitsOnlyForWhatCouldFit,
	} {
		running.Go(func() { t.Run(name, test) })
	}
}

func newCrewOn(disk smallDisk, flags ...string) *crew {
	c := newCrew(disk.t, dbtest.Postgres(disk.t), dbtest.Postgres(disk.t), append(flags, "--chunk-rows", "200")...)
	c.repository = disk.path("repository")
	fillDepot(c.t, c.source, "orders")
	return c
}

func (c *crew) awaitRows() {
	c.t.Helper()
	if !c.whileCopying("the first rows", func() bool {
		return slices.ContainsFunc(c.progress(), func(t migration.TableReport) bool { return t.Written > 0 })
	}) {
		c.t.Fatal("the copy has ended before the disk could be filled")
	}
}

// pauseOn fills the disk while a process stands still, so that a slow filler cannot come too late.
func (p *program) pauseOn(disk smallDisk, words string) {
	disk.t.Helper()
	p.signal(syscall.SIGSTOP)
	disk.leave(96 * mebibyte)
	p.signal(syscall.SIGCONT)
	disk.fill()
	disk.holdFull(p.output, words, p.hasEnded)
}

func pausesAMigration(t *testing.T, strategy string) {
	disk := mountInMemory(t, roomyDisk)
	c := newCrewOn(disk, "--strategy", strategy, "--verify")
	c.migrate("--max-rate", "10000 rows")
	c.awaitRows()
	c.coordinator.pauseOn(disk, pausedWords)
	disk.empty()
	c.checkDepot(c.finish(0), false)
	if !strings.Contains(c.coordinator.output(), resumedWords) {
		t.Error("it has not said that it goes on")
	}
}

func letsAPausedRunBeStopped(t *testing.T) {
	disk := mountInMemory(t, roomyDisk)
	c := newCrewOn(disk)
	c.migrate("--max-rate", "2000 rows")
	c.awaitRows()
	c.coordinator.pauseOn(disk, pausedWords)
	if status := c.end(c.coordinator, syscall.SIGINT); status != 1 {
		t.Fatalf("after Ctrl-C the exit status is %d", status)
	}
	c.migrate()
	if status := c.end(c.coordinator, syscall.Signal(0)); status != 1 || !strings.Contains(c.coordinator.output(), "make room") {
		t.Fatalf("a start on a full disk has exit status %d", status)
	}
	disk.empty()
	c.migrate()
	c.checkDepot(c.finish(0), false)
}

func pausesACrew(t *testing.T) {
	disk, workersDisk := mountInMemory(t, roomyDisk), mountInMemory(t, 300)
	c := newCrewOn(disk)
	c.dir = workersDisk.dir
	c.muster(1)
	w := c.workers[0]
	c.coordinate(3000)
	if !c.whileCopying("the worker's rows", func() bool { return c.rowsOfWorkers() > 0 }) {
		t.Fatal("the worker has loaded nothing")
	}
	workersDisk.fill()
	c.await("the worker to pause", func() bool { return strings.Contains(w.output(), "disk is nearly full") })
	c.coordinator.pauseOn(disk, pausedWords)
	c.look()
	before := c.rowsOfWorkers()
	workersDisk.empty()
	disk.empty()
	c.checkDepot(c.finish(0), false)
	if c.rowsOfWorkers() == before {
		t.Error("the worker has not gone on")
	}
	c.dismiss(w, syscall.SIGTERM)
}

func pausesAFollower(t *testing.T) {
	disk := mountInMemory(t, roomyDisk)
	r := newRig(t, dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{Logged: true}), dbtest.Postgres(t))
	r.repository, r.phase = disk.path("repository"), following
	fillMarket(t, r.source)
	stopTrade := trade(t, r.source, r.random, new(atomic.Int64))
	r.run(r.follower, "migrate", "--follow")
	r.await("some changes", func() bool { return r.look().follow(0).Changes > 0 })
	disk.fill()
	disk.holdFull(r.follower.output, pausedWords, func() bool { return len(r.follower.status) > 0 })
	stopTrade()
	disk.empty()
	r.phase = cleaningUp
	r.run(r.client, "cutover", "--quiet-for", "0s")
	r.finish(r.client, r.follower)
	wantTheSameMarket(t, r.source, r.targets[0])
}

const copyOfAFile = `
name: large
repository: {min_free_disk: 128MiB}
processors:
  get: {type: GetFile, schedule: once, properties: {input_directory: %q, keep_source_file: true}}
  put: {type: PutFile, properties: {directory: %q}, terminate: [success], hold: [failure]}
connections:
  - {from: get, to: put}
`

// A read may go on until 96 MiB are free.
func waitsOnlyForWhatCouldFit(t *testing.T) {
	disk, in, out := mountInMemory(t, 200), t.TempDir(), t.TempDir()
	c := newCrew(t, nil, nil)
	flow := filepath.Join(c.dir, "flow.yaml")
	must(t, os.WriteFile(flow, fmt.Appendf(nil, copyOfAFile, in, out), 0o600))
	run := func(mebibytes int64, flags ...string) *program {
		must(t, os.WriteFile(filepath.Join(in, "file"), nil, 0o600))
		must(t, os.Truncate(filepath.Join(in, "file"), mebibytes*mebibyte))
		c.lives++
		return c.start(fmt.Sprint("run-", c.lives), nil, append(flags, "run", flow, "--until-idle", "--repo", disk.path("repository"))...)
	}
	wantEnd := func(p *program, want int, words string) {
		t.Helper()
		if status := c.end(p, syscall.Signal(0)); status != want || !strings.Contains(p.output(), words) {
			t.Fatalf("%s has exit status %d, want %d and the words %q", p.name, status, want, words)
		}
	}
	wantEnd(run(120), 1, "does not fit even with nothing else running")
	disk.leave(100 * mebibyte)
	wantEnd(run(70, "--timeout", "1500ms"), 1, "time")
	disk.empty()
	disk.leave(140 * mebibyte)
	waiting := run(70)
	c.await("the pause", func() bool { return strings.Contains(waiting.output(), pausedWords) })
	disk.empty()
	wantEnd(waiting, 0, resumedWords)
	if copied, err := os.Stat(filepath.Join(out, "file")); err != nil || copied.Size() != 70*mebibyte {
		t.Errorf("the copy: %v, %v", copied, err)
	}
}

// Here a write may be under way when the last byte goes, and Badger then dies. The next run must still be right.
func TestADiskThatFillsInAnInstant(t *testing.T) {
	if !isLongRun() {
		t.Skip("see make crash")
	}
	source, random, deaths := dbtest.Postgres(t), randomFor(t), 0
	const rows, digest = 150000, "SELECT count(*), sum(id), sum(hashtext(body)) FROM "
	source.Exec(t, "CREATE TABLE keyless AS SELECT seq % 70000 AS id, repeat(md5(seq::text), 12) AS body FROM "+dbtest.Series(rows)+
		"; CREATE TABLE keyed AS SELECT row_number() OVER () AS id, body FROM keyless; ALTER TABLE keyed ADD PRIMARY KEY (id); ANALYZE")
	rounds := 1 + int(kills)/25
	for round := range rounds {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			disk := mountExt4(t, 1500)
			c := newCrew(t, source, dbtest.Postgres(t), "--chunk-size", "2MiB")
			c.repository = disk.path("repository")
			c.migrate()
			spooled := float64(1 + random.IntN(50))
			c.await("rows on disk", func() bool { return allocated(c.repository) > spooled || c.coordinator.hasEnded() })
			time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
			c.await("a pause or a death", func() bool {
				disk.leave(0)
				return c.coordinator.hasEnded() || strings.Contains(c.coordinator.output(), pausedWords)
			})
			if disk.empty(); strings.Contains(c.coordinator.output(), "SIGBUS") {
				deaths++
				c.await("the death", c.coordinator.hasEnded)
				c.migrate()
			}
			c.finish(0)
			for _, table := range []string{"keyed", "keyless"} {
				compare(t, table, c.target.Rows(t, digest+table), source.Rows(t, digest+table))
			}
		})
	}
	t.Logf("%d of %d runs died of SIGBUS", deaths, rounds)
}
