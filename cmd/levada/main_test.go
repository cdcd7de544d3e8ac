package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/levada-flow/levada/internal/dbtest"
)

// withServers stops the shared database servers after the tests.
type withServers struct{ *testing.M }

func (m withServers) Run() int {
	defer dbtest.StopShared()
	// The scripts mostly wait. The command line, which is read later, overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), 6)))
	return m.M.Run()
}

func TestMain(m *testing.M) { testscript.Main(withServers{m}, map[string]func(){"levada": main}) }

// TestScripts runs the command as a user would. $FLOWS holds the example flows.
func TestScripts(t *testing.T) {
	flows, err := filepath.Abs("../../flows")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("FLOWS", flows)
			// The race detector otherwise sleeps a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus, "sql": runSQL, "await": awaitOutput, "damage": damageFiles, "absent": expectAbsent,
			"fill": fillBlanks,
		},
	})
}

// expectStatus is "status N COMMAND...": the command must exit with N.
func expectStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// runSQL is "sql FILE STATEMENTS": it prints the rows of the last, on a SQLite file.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	rows, err := (&dbtest.Database{Engine: "sqlite", Name: ts.MkAbs(args[0])}).Query(args[1])
	ts.Check(err)
	fmt.Fprintln(ts.Stdout(), strings.Join(rows, "\n"))
}

// fillBlanks is "fill FILE OTHER": it puts the line in the other file for each BLANK.
func fillBlanks(ts *testscript.TestScript, _ bool, args []string) {
	filled := strings.ReplaceAll(ts.ReadFile(args[0]), "BLANK", strings.TrimSpace(ts.ReadFile(args[1])))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(filled), 0o600))
}

// awaitOutput is "await PATTERN COMMAND...": it repeats the command until its output matches.
func awaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", pattern)
}

// damageFiles is "damage DIR TEXT": it changes the text wherever a file holds it.
func damageFiles(ts *testscript.TestScript, _ bool, args []string) {
	found := filesWith(ts, args[0], args[1])
	if len(found) == 0 {
		ts.Fatalf("no file holds %q", args[1])
	}
	for path, content := range found {
		ts.Check(os.WriteFile(path, bytes.ReplaceAll(content, []byte(args[1]), bytes.Repeat([]byte("!"), len(args[1]))), 0o600))
	}
}

// expectAbsent is "absent DIR TEXT": no file may hold the text.
func expectAbsent(ts *testscript.TestScript, _ bool, args []string) {
	for path := range filesWith(ts, args[0], args[1]) {
		ts.Fatalf("%s holds %q", path, args[1])
	}
}

func filesWith(ts *testscript.TestScript, dir, text string) map[string][]byte {
	found := map[string][]byte{}
	ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			found[path] = content
		}
		return err
	}))
	return found
}
