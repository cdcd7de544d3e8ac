package crashtest

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration"
)

// The phases of a migration that follows its source. In the one that is alone, no follower runs.
const (
	establishing, copying, indexing, catchingUp, following = "establishing", "copying", "indexing", "catching up", "following"
	preparing, prepared                                    = "preparing", "prepared"
	cuttingOver, cuttingOverAlone, cleaningUp              = "cutting over", "cutting over alone", "cleaning up"
)

var followPhases = []string{establishing, copying, indexing, catchingUp, following, preparing, prepared, cuttingOver, cuttingOverAlone, cleaningUp}

// killCounts are by phase and victim.
type killCounts map[[2]string]int

func (k killCounts) String() (text string) {
	for _, phase := range followPhases {
		text += fmt.Sprintf("\n%20s:", phase)
		for _, key := range slices.SortedFunc(maps.Keys(k), func(a, b [2]string) int { return strings.Compare(a[1], b[1]) }) {
			if key[0] == phase {
				text += fmt.Sprintf("  %s %d", key[1], k[key])
			}
		}
	}
	return text
}

type starter = func(dbtest.Settings) (*dbtest.Server, error)

var followDirections = []struct {
	name    string
	servers []starter // the source's comes first
	noLocks bool
}{
	{"postgres-postgres-postgres", []starter{dbtest.StartPostgres, dbtest.StartPostgres, dbtest.StartPostgres}, false},
	{"postgres-mariadb", []starter{dbtest.StartPostgres, dbtest.StartMariaDB}, false},
	{"mariadb-postgres", []starter{dbtest.StartMariaDB, dbtest.StartPostgres}, true},
	{"mariadb-mariadb", []starter{dbtest.StartMariaDB, dbtest.StartMariaDB}, false},
}

// A long run kills every victim in every phase, about so many times in a migration.
const killsInAMigration = 35

func TestFollowerIsKilledInEveryPhase(t *testing.T) {
	var mutex sync.Mutex
	total := killCounts{}
	t.Cleanup(func() { fmt.Println("kills while following:", total) })
	for _, direction := range followDirections {
		if !isLongRun() && direction.name != "postgres-mariadb" && direction.name != "mariadb-postgres" {
			continue
		}
		for round := range max(1, int(kills)/killsInAMigration/len(followDirections)) {
			t.Run(fmt.Sprint(direction.name, "/", round), func(t *testing.T) {
				t.Parallel()
				r := newBank(t, direction.servers)
				if direction.noLocks && !r.source.IsMySQL() { // which needs them for a table with no key
					r.source.AdminExec(t, "REVOKE LOCK TABLES ON "+r.source.Name+".* FROM "+r.source.User)
				}
				r.migrate()
				mutex.Lock()
				defer mutex.Unlock()
				for key, count := range r.kills {
					total[key] += count
				}
			})
		}
	}
}

// newBank starts servers of its own. LEVADA_NATIVE_FOREIGN_KEYS has MySQL 9.6 or later keep its cascades out of the log.
func newBank(t *testing.T, servers []starter) *rig {
	settings := dbtest.Settings{Logged: true}
	if os.Getenv("LEVADA_NATIVE_FOREIGN_KEYS") != "" {
		settings.Extra = map[string]string{"innodb_native_foreign_keys": "ON"}
	}
	r := newRig(t, dbtest.Private(t, servers[0], settings))
	for _, start := range servers[1:] {
		r.targets = append(r.targets, dbtest.Private(t, start, dbtest.Settings{}))
	}
	fillBank(t, r.source, r.random)
	r.application = &application{t: t, db: r.source, random: r.random, commits: make([]atomic.Int64, len(deeds))}
	return r
}

// strike kills those that are named and, in a long run or by chance, the servers. Before each kill, reach
// must see Levada in the phase, which something keeps from ending.
func (r *rig) strike(phase string, reach func(), named ...string) {
	r.t.Helper()
	r.phase = phase
	victims := slices.Clone(named)
	for _, server := range []string{theSource, theTarget} {
		if !slices.Contains(victims, server) && (isLongRun() || r.random.IntN(len(followPhases)) == 0) {
			victims = append(victims, server)
		}
	}
	r.random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for _, victim := range victims {
		reach()
		r.hit(victim)
	}
}

func (r *rig) hit(victim string) {
	r.t.Helper()
	if r.kill(victim); r.kills[[2]string{r.phase, victim}] == 0 {
		r.t.Fatalf("%s: the %s had ended before its kill", r.phase, victim)
	}
}

// blockDDL keeps a table of the target from being altered, but not from being written to.
func (r *rig) blockDDL(table string) string {
	return spell(r.targets[0], "LOCK TABLE "+table+" IN ROW EXCLUSIVE MODE", "SELECT 1 FROM "+table+" LIMIT 1")
}

func (r *rig) migrate() {
	var audits []*atomic.Int64
	for target := range r.targets {
		audits = append(audits, r.audit(target))
	}
	r.wantNoGlobalLock()
	r.application.start()
	r.copy()
	r.follow(following, audits)
	r.prepare()
	r.follow(prepared, audits)
	r.await("every kind of transaction", r.application.hasDoneEverything)
	r.cutOver()
	r.wantTheSame()
	r.wantNoNewPlan()
}

func (r *rig) copy() {
	arguments := []string{"migrate", "--follow", "--where", "parcel=" + parcelFilter, "--chunk-rows", "100", "--workers", "2"}
	r.follower.arguments, r.follower.wanted = append(slices.Clone(arguments), "--max-rate", "20KB"), true
	r.establish()

	var early []string
	var written int64
	r.strike(copying, func() {
		r.await("more rows", func() bool { return r.look().table("account").Written > written })
		if early == nil {
			r.lock(r.blockDDL("seating"))
			early = r.targets[0].Rows(r.t, "SELECT * FROM account")
			r.await("a change of every account", func() bool { return r.source.Run(restamp) == nil })
		}
		r.dawdle(50 * time.Millisecond)
		written = r.look().table("account").Written
	}, theFollower)
	// The limit has kept the copy from ending. It goes on without, and in a new snapshot for certain.
	r.await("more rows", func() bool { return r.look().table("account").Written > written })
	if len(r.targets) > 1 {
		r.killServer(theSecondTarget, r.targets[1])
		written = r.look().table("account").Written
		r.await("more rows, with a target down", func() bool { return r.look().table("account").Written > written })
	}
	r.kill(theFollower)
	r.follower.arguments = arguments

	indexes := func() bool {
		s := r.look()
		return s.table("seating").Status == migration.Loaded && s.table("account").Status == migration.Indexed
	}
	r.strike(indexing, func() { r.await("the last index", indexes); r.dawdle(100 * time.Millisecond) }, theFollower)
	r.wantResumed(early)

	const blockChanges = "SELECT id FROM account FOR UPDATE"
	r.lock(blockChanges)
	r.unlock(r.blockDDL("seating"))
	r.await("the changes", func() bool { return r.look().follow(0).Stage == migration.CatchingUp })
	// After a kill the stage may have another name, for as long as the lock holds the first changes up.
	r.strike(catchingUp, func() { r.awaitFollower(); r.dawdle(400 * time.Millisecond) }, theFollower)
	r.unlock(blockChanges)
	r.stray()
}

// establish has a transaction open, for which a slot waits. MySQL has nothing to wait for, so there the kills race with the plan.
func (r *rig) establish() {
	var open *sql.Tx
	pool := connect(r.t, r.source)
	r.strike(establishing, func() {
		var err error
		if r.kill(theFollower); open != nil {
			_ = open.Rollback()
		}
		open, err = pool.BeginTx(r.t.Context(), nil)
		must(r.t, err)
		_, err = open.Exec("INSERT INTO twins VALUES (99, 99)")
		must(r.t, err)
		r.await("the start", func() bool {
			return r.look().running && (r.source.Engine != "postgres" || len(r.source.Rows(r.t, "SELECT 1 FROM pg_replication_slots")) > 0)
		})
	}, theFollower)
	_ = open.Commit() // its server may have been killed
}

// stray kills Levada where no lock holds it, and so perhaps in the next phase.
func (r *rig) stray() {
	if isLongRun() {
		r.awaitFollower()
		r.dawdle(400 * time.Millisecond)
		r.kill(theFollower)
	}
}

// advance waits until a target has been given more changes, and has been audited since.
func (r *rig) advance(target int, audits *atomic.Int64) {
	r.t.Helper()
	var was migration.FollowReport
	r.await("the stage", func() bool { was = r.look().follow(target); return was.Stage == migration.Following })
	sums := audits.Load()
	r.await("more changes", func() bool { return r.look().follow(target).Changes > was.Changes && audits.Load() > sums+2 })
}

func (r *rig) follow(phase string, audits []*atomic.Int64) {
	r.strike(phase, func() { r.advance(0, audits[0]); r.dawdle(200 * time.Millisecond) }, theFollower)
	r.advance(0, audits[0])
	if len(r.targets) == 1 {
		return
	}
	// In the first of these phases it has been down since the copy.
	if phase == prepared {
		r.killServer(theSecondTarget, r.targets[1])
		r.advance(0, audits[0])
		r.kill(theFollower)
		r.advance(0, audits[0])
	}
	must(r.t, r.targets[1].Server.Restart())
	r.advance(1, audits[1])
}

// says waits for a line of the client's present life.
func (r *rig) says(words string) {
	r.t.Helper()
	r.await(words, func() bool { return r.client.process != nil && strings.Contains(r.client.output(), words) })
}

func (r *rig) finish(commands ...*command) {
	r.t.Helper()
	r.await("status 0", func() bool { return !slices.ContainsFunc(commands, func(c *command) bool { return c.wanted }) })
}

func (r *rig) prepare() {
	r.lock(r.blockDDL("grandchild"))
	r.run(r.client, "cutover", "--prepare")
	r.strike(preparing, func() {
		r.awaitFollower()
		r.says("Adding the unique keys")
		r.dawdle(300 * time.Millisecond)
	}, theFollower, theClient)
	r.unlock(r.blockDDL("grandchild"))
	if isLongRun() {
		r.await("the comparison", func() bool { return !r.client.wanted || strings.Contains(r.client.output(), "every value") })
		r.kill(pick(r.random, []string{theFollower, theClient, theSource, theTarget}))
	}
	r.finish(r.client)
}

func (r *rig) cutOver() {
	blockCounter := spell(r.targets[0], "DO $$BEGIN EXECUTE 'ALTER SEQUENCE ' || pg_get_serial_sequence('receipt', 'id') || ' CACHE 1'; END$$", r.blockDDL("receipt"))
	const blockDrop = "SELECT 1 FROM levada_ledger LIMIT 1"
	r.application.stop()
	r.lock(blockCounter)
	r.lock(blockDrop)
	r.client.arguments, r.client.wanted = []string{"cutover", "--quiet-for", "0s"}, true
	reach := func() {
		r.says(pick(r.random, []string{"to be quiet", "to catch up", "Setting the sequences"}))
		r.dawdle(100 * time.Millisecond)
	}
	r.strike(cuttingOver, func() { r.awaitFollower(); reach() }, theFollower, theClient)

	// The application has its source back for a moment, and nobody follows.
	r.phase = cuttingOver
	r.kill(theClient)
	r.kill(theFollower)
	r.application.start()
	r.dawdle(300 * time.Millisecond)
	r.application.stop()
	r.source.Exec(r.t, "INSERT INTO receipt (n) VALUES (1), (0); DELETE FROM receipt WHERE n = 0")
	r.follower.wanted = false
	r.strike(cuttingOverAlone, reach, theClient)

	r.phase = cleaningUp
	cleaner := theClient
	if r.random.IntN(2) == 0 {
		r.client.wanted = false
		r.killCommand(r.client)
		cleaner, r.follower.wanted = theFollower, true
		r.awaitFollower()
		r.client.wanted = true
	}
	r.unlock(blockCounter)
	reach = func() {
		r.await("the end of the stream", func() bool { return r.look().roster.Ended == migration.CutOver })
		r.dawdle(200 * time.Millisecond)
	}
	reach()
	r.hit(cleaner)
	r.strike(cleaningUp, reach, theTarget)
	r.unlock(blockDrop)
	r.finish(r.client, r.follower)
}
