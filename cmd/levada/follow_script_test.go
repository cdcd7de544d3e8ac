package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/levada-flow/levada/internal/dbtest"
)

// scriptPatience is how long a script waits for anything.
const scriptPatience = time.Minute

// withFollowCommands adds the commands for a levada that runs beside the script.
func withFollowCommands(commands map[string]func(*testscript.TestScript, bool, []string)) map[string]func(*testscript.TestScript, bool, []string) {
	for name, command := range map[string]func(*testscript.TestScript, []string){
		"start": startLevada, "ended": expectEnd, "interrupt": interruptLevada, "crash": crashLevada, "soon": expectSoon, "shows": expectShown,
		"begin": beginTransaction, "commit": commitTransaction, "private": addPrivateDatabase, "server": switchServer, "dump": dumpDatabase, "let": setVariable,
		"amid": runAmidWrites,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s takes no !", name)
			}
			command(ts, args)
		}
	}
	return commands
}

// background is the levada that a script has started.
type background struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
}

// startLevada is "start ARGUMENT...". The commands that wait fail at once if it ends.
func startLevada(ts *testscript.TestScript, args []string) {
	b := &background{Cmd: exec.Command("levada", args...), done: make(chan struct{})}
	b.Dir, b.Stdout, b.Stderr = ts.MkAbs("."), &b.stdout, &b.stderr
	for _, name := range []string{"PATH", "TMPDIR", "XDG_STATE_HOME", "TZ", "GORACE", "GOCOVERDIR", "SOURCE_URL", "TARGET_URL", "TARGET2_URL"} {
		b.Env = append(b.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(b.Start())
	go func() {
		_ = b.Wait() // ProcessState has the status
		close(b.done)
	}()
	s := sceneOf(ts)
	s.levada = b
	ts.Defer(func() {
		_ = b.Process.Kill()
		if <-b.done; s.levada == b {
			s.t.Logf("levada was still expected to run, and had said:\n%s%s", &b.stdout, &b.stderr)
		}
	})
}

func awaitEnd(ts *testscript.TestScript) *background {
	b := sceneOf(ts).levada
	select {
	case <-b.done:
	case <-time.After(scriptPatience):
		ts.Fatalf("levada does not end")
	}
	sceneOf(ts).levada = nil
	fmt.Fprint(ts.Stdout(), &b.stdout)
	fmt.Fprint(ts.Stderr(), &b.stderr)
	return b
}

// expectEnd is "ended STATUS". Its output is then the script's stdout and stderr.
func expectEnd(ts *testscript.TestScript, args []string) {
	if status := awaitEnd(ts).ProcessState.ExitCode(); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// interruptLevada is "interrupt STATUS".
func interruptLevada(ts *testscript.TestScript, args []string) {
	ts.Check(sceneOf(ts).levada.Process.Signal(os.Interrupt))
	expectEnd(ts, args)
}

// crashLevada is "crash".
func crashLevada(ts *testscript.TestScript, _ []string) {
	ts.Check(sceneOf(ts).levada.Process.Kill())
	awaitEnd(ts)
}

// repeat calls look until that has no complaint.
func repeat(ts *testscript.TestScript, pause time.Duration, look func() (complaint string)) {
	var ended chan struct{}
	if b := sceneOf(ts).levada; b != nil {
		ended = b.done
	}
	for deadline := time.Now().Add(scriptPatience); ; {
		complaint := look()
		if complaint == "" {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%s", complaint)
		}
		select {
		case <-ended:
			ts.Fatalf("levada has ended, and %s", complaint)
		case <-time.After(pause):
		}
	}
}

// expectSoon is "soon rows NAME QUERY ROW..." or "soon same QUERY [NAME]".
func expectSoon(ts *testscript.TestScript, args []string) {
	name, query, want := "TARGET", args[1], []string(nil)
	if args[0] == "rows" {
		name, query, want = args[1], args[2], args[3:]
	} else if want = rowsOf(ts, "SOURCE", query); len(want) == 0 {
		ts.Fatalf("the source gives no rows")
	} else if len(args) > 2 {
		name = args[2]
	}
	repeat(ts, 100*time.Millisecond, func() string {
		if got, err := sceneOf(ts).databases[name].Query(query); err != nil || !slices.Equal(got, want) {
			return fmt.Sprintf("the rows are %.500s (%v), want %.500s", fmt.Sprint(got), err, fmt.Sprint(want))
		}
		return ""
	})
}

// expectShown is "shows PATTERN [FLAG...]": levada status --json must come to match.
func expectShown(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile(args[0])
	repeat(ts, 200*time.Millisecond, func() string {
		status := exec.Command("levada", append([]string{"status", "--json"}, args[1:]...)...)
		status.Dir, status.Env = ts.MkAbs("."), []string{"XDG_STATE_HOME=" + ts.Getenv("XDG_STATE_HOME"), "GORACE=" + ts.Getenv("GORACE")}
		if output, _ := status.CombinedOutput(); !pattern.Match(output) {
			return "the status is " + strings.Join(strings.Fields(string(output)), " ")
		}
		return ""
	})
}

// beginTransaction is "begin NAME STATEMENTS": they stay uncommitted, and keep their locks, until "commit".
func beginTransaction(ts *testscript.TestScript, args []string) {
	db := sceneOf(ts).databases[args[0]]
	client := db.Client()
	if db.Engine == "mysql" {
		client = db.Client("--unbuffered")
	}
	input, err := client.StdinPipe()
	ts.Check(err)
	output, err := client.StdoutPipe()
	ts.Check(err)
	client.Stderr = client.Stdout
	ts.Check(client.Start())
	end := func(statement string) error {
		_, _ = io.WriteString(input, statement)
		_ = input.Close()
		return client.Wait()
	}
	sceneOf(ts).commit = func() error { return end("COMMIT;\n") }
	ts.Defer(func() { _ = end("") })
	fmt.Fprintf(input, "BEGIN; %s;\nSELECT concat('be', 'gun') AS word;\n", args[1])
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); said = append(said, lines.Text()) {
		if strings.TrimSpace(lines.Text()) == "begun" {
			return
		}
	}
	ts.Fatalf("the client said %q", said)
}

func commitTransaction(ts *testscript.TestScript, _ []string) { ts.Check(sceneOf(ts).commit()) }

// runAmidWrites is "amid NAME STATEMENTS STATUS COMMAND...": the statements are repeated for as long as the command runs.
func runAmidWrites(ts *testscript.TestScript, args []string) {
	db := sceneOf(ts).databases[args[0]]
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ctx.Err() == nil && db.Run(args[1]) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	})
	expectStatus(ts, false, args[2:])
}

// addPrivateDatabase is "private NAME ENGINE": like "database", on a logged server that the script may stop or configure.
func addPrivateDatabase(ts *testscript.TestScript, args []string) {
	start := map[string]func(dbtest.Settings) (*dbtest.Server, error){"postgres": dbtest.StartPostgres, "mysql": dbtest.StartMariaDB}[args[1]]
	s := sceneOf(ts)
	s.databases[args[0]] = dbtest.Private(s.t, start, dbtest.Settings{Logged: true})
	ts.Setenv(args[0], s.databases[args[0]].URL)
	ts.Setenv(args[0]+"_USER", s.databases[args[0]].User)
}

// switchServer is "server NAME down|up", for a private one.
func switchServer(ts *testscript.TestScript, args []string) {
	if server := sceneOf(ts).databases[args[0]].Server; args[1] == "down" {
		server.Kill()
	} else {
		ts.Check(server.Restart())
	}
}

// setVariable is "let VARIABLE NAME QUERY": it gets the first value of the last row.
func setVariable(ts *testscript.TestScript, args []string) {
	rows := rowsOf(ts, args[1], args[2])
	if len(rows) == 0 {
		ts.Fatalf("the query gives no rows")
	}
	value, _, _ := strings.Cut(rows[len(rows)-1], "|")
	ts.Setenv(args[0], value)
}

// dumpDatabase is "dump NAME FILE", by the engine's own program. For MySQL, $POSITION is then the one in the dump.
func dumpDatabase(ts *testscript.TestScript, args []string) {
	db := sceneOf(ts).databases[args[0]]
	client := db.Admin().Client()
	login := slices.DeleteFunc(client.Args[1:], regexp.MustCompile(`^--(no-psqlrc|set=|database=|local-infile)`).MatchString)
	program, flags := "pg_dump", []string{"--no-owner", "--no-publications"}
	if db.Engine == "mysql" && db.Server.IsMariaDB() {
		program, flags = "mariadb-dump", []string{"--single-transaction", "--master-data=2", "--gtid", db.Name}
	} else if db.Engine == "mysql" {
		program, flags = "mysqldump", []string{"--single-transaction", "--set-gtid-purged=COMMENTED", db.Name}
	}
	program, err := exec.LookPath(filepath.Join(filepath.Dir(client.Path), program))
	if err != nil {
		sceneOf(ts).t.Skip(err)
	}
	dump := exec.Command(program, append(login, flags...)...)
	dump.Env = client.Env
	text, err := dump.Output()
	ts.Check(err)
	// Only a superuser could restore it with these lines.
	text = regexp.MustCompile(`(?m)^SET .*@@SESSION.SQL_LOG_BIN.*$`).ReplaceAll(text, nil)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), text, 0o600))
	if position := regexp.MustCompile(`(?:gtid_slave_pos|GTID_PURGED)=.*'\+?([^']+)'`).FindSubmatch(text); position != nil {
		ts.Setenv("POSITION", string(position[1]))
	}
}
