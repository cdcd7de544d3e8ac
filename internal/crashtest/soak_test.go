package crashtest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration"
)

const (
	soakWriters, soakRows = 3, 6000
	soakPace              = 10 * time.Millisecond // for each writer
	soakSamplePace        = 3 * time.Second
	soakToken             = "a-token-for-the-soak-alone"
)

func TestSoak(t *testing.T) {
	if os.Getenv("LEVADA_SOAK") == "" {
		t.Skip("see make soak")
	}
	length, err := time.ParseDuration(os.Getenv("LEVADA_SOAK"))
	if err != nil || length < 2*soakPeriods*soakSamplePace {
		t.Fatal("LEVADA_SOAK must be a duration of a minute or more, such as 20m")
	}
	t.Setenv("LEVADA_TOKEN", soakToken)
	// Not t.Parallel, which would run one after the other on a single core.
	var running sync.WaitGroup
	for name, servers := range map[string][2]starter{
		"postgres-mariadb": {dbtest.StartPostgres, dbtest.StartMariaDB},
		"mariadb-postgres": {dbtest.StartMariaDB, dbtest.StartPostgres},
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				defer func() {
					if t.Skipped() {
						t.Error("the soak needs both servers")
					}
				}()
				soak(t, dbtest.Private(t, servers[0], dbtest.Settings{Logged: true}), dbtest.Private(t, servers[1], dbtest.Settings{}), length)
			})
		})
	}
	running.Wait()
}

func soak(t *testing.T, source, target *dbtest.Database, length time.Duration) {
	r := newRig(t, source, target)
	r.phase, r.follower.life = following, length+time.Hour
	fillMarket(t, source)
	r.run(r.follower, "migrate", "--follow", "--listen", "0")
	r.await("the stage", func() bool { return r.look().follow(0).Stage == migration.Following })
	link := regexp.MustCompile(`(?m)^Canvas: (http://[^/\s]+)`).FindStringSubmatch(r.follower.output())
	if link == nil {
		t.Fatal("the follower has printed no link to its canvas")
	}
	probe := &probe{t: t, pid: r.follower.process.Pid, address: link[1], repository: r.repository}
	probe.openCanvas()

	var commits atomic.Int64
	stopTrade := trade(t, source, r.random, &commits)
	var periods [soakPeriods]period
	var stalls []string
	began := time.Now()
	for i := range periods {
		committed, changed := commits.Load(), r.look().follow(0).Changes
		for time.Since(began) < length*time.Duration(i+1)/soakPeriods {
			time.Sleep(soakSamplePace)
			r.tend()
			periods[i].note(probe.sample())
			periods[i].lag = max(periods[i].lag, r.look().follow(0).LagSeconds)
		}
		periods[i].commits, periods[i].changes = commits.Load()-committed, r.look().follow(0).Changes-changed
		if moved := probe.viewsHaveMoved(); !moved || periods[i].changes == 0 {
			stalls = append(stalls, fmt.Sprintf("period %d: %d changes were applied; both views moved: %t", i+1, periods[i].changes, moved))
		}
		r.note("period %d: %+v", i+1, periods[i])
	}
	stopTrade()
	fmt.Printf("\n%s: peaks by period, but the least heap goal; sizes in MiB\n%s\n", t.Name(), tabulate(periods, length))
	// A failure would keep the rig from cutting over, so these come last.
	defer func() {
		for _, complaint := range append(stalls, growth(periods)...) {
			t.Error(complaint)
		}
	}()
	probe.closeCanvas()

	r.phase = cleaningUp
	r.run(r.client, "cutover", "--quiet-for", "0s")
	r.finish(r.client, r.follower)
	if output, err := exec.Command(binary, "verify", source.URL, target.URL).CombinedOutput(); err != nil {
		t.Errorf("verify: %v\n%s", err, output)
	}
	wantTheSameMarket(t, source, target)
}

func fillMarket(t *testing.T, db *dbtest.Database) {
	rows := dbtest.Series(soakRows)
	db.Exec(t, "CREATE TABLE stock (id int PRIMARY KEY, n bigint NOT NULL); INSERT INTO stock SELECT seq, 0 FROM "+rows+
		"; CREATE TABLE sale (id bigint PRIMARY KEY, note text); INSERT INTO sale SELECT seq, 'early' FROM "+rows+
		"; CREATE TABLE till (tag int, n bigint); INSERT INTO till SELECT seq, 0 FROM "+dbtest.Series(soakWriters)+
		spell(db, "; ALTER TABLE till REPLICA IDENTITY FULL", ""))
}

func wantTheSameMarket(t *testing.T, source, target *dbtest.Database) {
	for _, table := range []string{"stock", "sale", "till"} {
		compare(t, table, target.Rows(t, "SELECT * FROM "+table), source.Rows(t, "SELECT * FROM "+table))
	}
}

// trade keeps the tables at their size. Keys are always new, so that whatever is remembered by key shows as growth.
func trade(t *testing.T, db *dbtest.Database, seeds *rand.Rand, commits *atomic.Int64) (stop func()) {
	var running sync.WaitGroup
	var stopped atomic.Bool
	for writer := 1; writer <= soakWriters; writer++ {
		pool, random := connect(t, db), rand.New(rand.NewPCG(seeds.Uint64(), 0))
		running.Go(func() {
			pace := time.NewTicker(soakPace)
			defer pace.Stop()
			for oldest := writer; !stopped.Load(); <-pace.C {
				statements := []string{
					fmt.Sprintf("1 INSERT INTO sale VALUES (%d, '%s')", oldest+soakRows, noise(random)[:1000]),
					fmt.Sprint("1 DELETE FROM sale WHERE id = ", oldest),
					fmt.Sprint("1 UPDATE stock SET n = n + 1 WHERE id = ", 1+random.IntN(soakRows)),
				}
				if random.IntN(50) == 0 {
					statements = append(statements, fmt.Sprint("1 UPDATE till SET n = n + 1 WHERE tag = ", writer))
				}
				if transact(pool, statements) {
					commits.Add(1)
					oldest += soakWriters
				}
			}
		})
	}
	stop = func() { stopped.Store(true); running.Wait() }
	t.Cleanup(stop)
	return stop
}
