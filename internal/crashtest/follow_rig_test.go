package crashtest

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
)

// command is one that a user repeats: the follower, or a levada cutover.
type command struct {
	name      string
	arguments []string
	log       *os.File
	life      time.Duration
	// wanted says that it is started again when it has ended without success.
	wanted bool
	// The rest is of its latest life. The process is nil once that has ended.
	process *os.Process
	status  <-chan int
	from    int64
	// excused says that it may end with status 1.
	excused bool
}

func (c *command) output() string {
	text, _ := os.ReadFile(c.log.Name())
	return string(text[c.from:])
}

// rig is one migration that follows its source. But for look, it is for one goroutine.
type rig struct {
	t                *testing.T
	random           *rand.Rand
	source           *dbtest.Database
	targets          []*dbtest.Database
	repository       string
	follower, client *command
	application      *application
	// locks are held on the first target, by statement, to keep a phase from ending.
	locks map[string]*sql.Tx
	// globalLocks are the counts that the source has of its own start.
	globalLocks []string
	phase       string
	kills       killCounts
}

func newRig(t *testing.T, source *dbtest.Database, targets ...*dbtest.Database) *rig {
	r := &rig{
		t: t, random: randomFor(t), source: source, targets: targets, repository: filepath.Join(t.TempDir(), "repository"),
		locks: map[string]*sql.Tx{}, kills: killCounts{},
	}
	r.follower, r.client = r.newCommand(theFollower), r.newCommand(theClient)
	return r
}

func (r *rig) newCommand(name string) *command {
	log, err := os.OpenFile(filepath.Join(r.t.ArtifactDir(), name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(r.t, err)
	r.t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); r.t.Failed() {
			r.t.Logf("LEVADA_SEED=%d; %s; the %s's log ends:\n%s", seed, r.phase, name, text[max(0, len(text)-4000):])
		}
		_ = log.Close()
	})
	return &command{name: name, log: log, life: time.Hour}
}

func (r *rig) note(format string, arguments ...any) {
	for _, c := range []*command{r.follower, r.client} {
		fmt.Fprintf(c.log, "--- %s %s: %s\n", time.Now().Format("15:04:05.000"), r.phase, fmt.Sprintf(format, arguments...))
	}
}

// run takes the subcommand and its flags.
func (r *rig) run(c *command, arguments ...string) {
	line := exec.CommandContext(r.t.Context(), binary, slices.Concat(arguments, []string{"--repo", r.repository})...)
	line.Env = os.Environ()
	for i, db := range append([]*dbtest.Database{r.source}, r.targets...) {
		line.Args, line.Env = append(line.Args, fmt.Sprint("env:URL", i)), append(line.Env, fmt.Sprint("URL", i, "=", db.URL))
	}
	written, err := c.log.Stat()
	must(r.t, err)
	c.arguments, c.from, c.wanted, c.excused = arguments, written.Size(), true, false
	c.status = live(r.t, line, c.life, c.log)
	c.process = line.Process
}

// tend starts again what has ended, if it had a reason to.
func (r *rig) tend() {
	r.t.Helper()
	for _, c := range []*command{r.follower, r.client} {
		select {
		case status := <-c.status:
			r.judge(c, status)
		default:
		}
		if c.wanted && c.process == nil {
			r.run(c, c.arguments...)
		}
	}
}

func (r *rig) judge(c *command, status int) {
	r.t.Helper()
	c.process = nil
	switch {
	case status == 0:
		if c.wanted = false; c == r.follower && r.phase != cleaningUp {
			r.t.Fatal("the follower has ended before the cut-over")
		}
	case status == 1 && c == r.follower && r.client.arguments != nil && strings.Contains(c.output(), "another process"):
		time.Sleep(200 * time.Millisecond) // levada cutover has begun to follow in its place
	case status == 1 && c.excused:
		r.note("the %s has given up", c.name)
		r.kills[[2]string{r.phase, c.name + " gave up"}]++
	default:
		r.t.Fatalf("the %s has ended with status %d", c.name, status)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(10 * time.Millisecond) {
		if r.tend(); holds() {
			r.note("reached %s", what)
			return
		}
		if time.Now().After(deadline) || r.t.Failed() {
			r.t.Fatalf("%s: waited in vain for %s", r.phase, what)
		}
	}
}

func (r *rig) awaitFollower() {
	r.t.Helper()
	r.await("a flow that runs", func() bool { return r.look().running })
}

func (r *rig) dawdle(longest time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(longest))))
}

// sight is what levada status would read. It is zero while no flow runs.
type sight struct {
	running bool
	reports []*migration.Report
	roster  migration.Roster
}

// look never opens the repository, which would keep a follower from starting.
func (r *rig) look() (s sight) {
	client := control.Dial(r.repository)
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Second)
	defer cancel()
	if shared, err := client.Shared(ctx); err == nil {
		s.running = true
		s.reports, _ = migration.ReportsOf(shared.Values, shared.Counters)
		s.roster, _ = migration.RosterOf(shared.Values)
	}
	return s
}

func (s sight) follow(target int) migration.FollowReport {
	if target >= len(s.reports) || s.reports[target].Follow == nil {
		return migration.FollowReport{}
	}
	return *s.reports[target].Follow
}

// table is of the first target.
func (s sight) table(name string) migration.TableReport {
	for _, report := range s.reports[:min(len(s.reports), 1)] {
		for _, table := range report.Tables {
			if table.Name == name {
				return table
			}
		}
	}
	return migration.TableReport{}
}

func (r *rig) lock(statement string) {
	r.t.Helper()
	pool := connect(r.t, r.targets[0])
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(10 * time.Millisecond) {
		transaction, err := pool.BeginTx(r.t.Context(), nil)
		if err == nil {
			if _, err = transaction.Exec(statement); err == nil {
				r.locks[statement] = transaction
				return
			}
			_ = transaction.Rollback()
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%s: %v", statement, err)
		}
	}
}

func (r *rig) unlock(statement string) {
	_ = r.locks[statement].Rollback()
	delete(r.locks, statement)
}

// The victims.
const theFollower, theClient, theSource, theTarget, theSecondTarget = "follower", "client", "source", "target", "second target"

// kill leaves a command for tend to start again, and brings a server back.
func (r *rig) kill(victim string) {
	r.t.Helper()
	switch victim {
	case theFollower:
		r.killCommand(r.follower)
	case theClient:
		r.killCommand(r.client)
	case theSource:
		r.wantNoGlobalLock()
		r.killServer(victim, r.source)
		r.dawdle(300 * time.Millisecond)
		must(r.t, r.source.Server.Restart())
	case theTarget:
		r.killServer(victim, r.targets[0])
		r.dawdle(300 * time.Millisecond)
		r.restartTarget()
	}
	r.note("the %s is dealt with", victim)
}

func (r *rig) killCommand(c *command) {
	r.t.Helper()
	if c.process == nil {
		return
	}
	_ = c.process.Kill()
	if status := <-c.status; status != killed {
		r.judge(c, status)
		return
	}
	c.process = nil
	r.kills[[2]string{r.phase, c.name}]++
}

// killServer excuses a cut-over, for which a person is waiting, and a follower that is not yet under way.
func (r *rig) killServer(victim string, db *dbtest.Database) {
	r.client.excused, r.follower.excused = true, r.follower.excused || !control.Running(r.repository)
	r.note("the %s is killed", victim)
	db.Server.Kill()
	r.kills[[2]string{r.phase, victim}]++
}

// restartTarget keeps Levada still until the locks, which died with the server, are back.
func (r *rig) restartTarget() {
	signal := func(signal syscall.Signal) {
		for _, c := range []*command{r.follower, r.client} {
			if c.process != nil && len(r.locks) > 0 {
				_ = c.process.Signal(signal)
			}
		}
	}
	signal(syscall.SIGSTOP)
	defer signal(syscall.SIGCONT)
	must(r.t, r.targets[0].Server.Restart())
	for statement, dead := range r.locks {
		_ = dead.Rollback()
		r.lock(statement)
	}
}
