package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/levada-flow/levada/internal/dbtest"
)

// summerTimeZone changes its clocks in the hour that some cases hold.
const summerTimeZone = "Europe/Lisbon"

func freshDatabase(t testing.TB, engine string) *dbtest.Database {
	fresh := map[string]func(testing.TB) *dbtest.Database{
		"postgres": dbtest.Postgres, "mysql": dbtest.MariaDB, "sqlite": dbtest.SQLite, "sqlserver": dbtest.SQLServer, "oracle": dbtest.Oracle,
		"logged-postgres": dbtest.LoggedPostgres, "logged-mysql": dbtest.LoggedMariaDB,
	}[engine]
	if fresh == nil {
		t.Fatalf("no engine is called %q", engine)
	}
	return fresh(t)
}

// TestCases runs levada migrate once for each file of testdata/cases. Its head names
// the engines, the exit status, any flags, a word that a problem must mention, and any text of the notes.
// The part "source" fills the source and "target" prepares the target, where "check"
// must then print "want". Each line of "check" is one statement. The case is run again through
// each engine that "through" names: its rows go there first, and from there to the target.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	for _, path := range paths {
		c := readCase(t, path)
		for _, through := range append(strings.Fields(c["through"]), "") {
			t.Run(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".txtar")+"+"+through, "+"), func(t *testing.T) {
				t.Parallel()
				runCase(t, c, through)
			})
		}
	}
}

// readCase returns the lines of the head and the parts, by name.
func readCase(t *testing.T, path string) map[string]string {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := map[string]string{}
	for line := range strings.Lines(string(archive.Comment)) {
		if name, value, found := strings.Cut(line, ":"); found && !strings.HasPrefix(line, "#") {
			c[name] = strings.TrimSpace(value)
		}
	}
	for _, file := range archive.Files {
		c[file.Name] = string(file.Data)
	}
	return c
}

func runCase(t *testing.T, c map[string]string, through string) {
	var middle *dbtest.Database
	if through != "" {
		middle = freshDatabase(t, through)
	}
	source, target := freshDatabase(t, c["from"]), freshDatabase(t, c["to"])
	source.Exec(t, c["source"])
	if c["target"] != "" {
		target.Exec(t, c["target"])
	}
	levada := func(source, target *dbtest.Database, wantStatus, name string, flags ...string) string {
		var stdout, stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), "levada", append([]string{name, source.URL, target.URL}, flags...)...)
		command.Env = append(os.Environ(), "TZ="+summerTimeZone, "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		command.Stdout, command.Stderr = &stdout, &stderr
		if err := command.Run(); strconv.Itoa(command.ProcessState.ExitCode()) != wantStatus {
			t.Fatalf("%s: %v, want exit status %s\n%s%s", name, err, wantStatus, &stdout, &stderr)
		}
		return stdout.String()
	}
	flags := strings.Fields(c["flags"])
	if middle != nil {
		levada(source, middle, "0", "migrate", append(flags, "--verify")...)
		source = middle
	}
	summary := levada(source, target, c["exit"], "migrate", flags...)
	// The table of counts and the notes have names whatever happens.
	_, trouble, _ := strings.Cut(strings.Replace(summary, "\nProblems:", "\nSet aside:", 1), "\nSet aside:")
	if !strings.Contains(trouble, c["mentions"]) {
		t.Errorf("no reason or problem mentions %s:\n%s", c["mentions"], summary)
	}
	if !strings.Contains(summary, c["notes"]) {
		t.Errorf("the summary does not note %s:\n%s", c["notes"], summary)
	}
	// A check may insert rows, so it comes last.
	if c["exit"] == "0" {
		var rules []string
		for i, flag := range flags {
			if flag == "--rule" {
				rules = append(rules, flag, flags[i+1])
			}
		}
		levada(source, target, "0", "verify", rules...)
	}
	var got strings.Builder
	for statement := range strings.Lines(c["check"]) {
		for _, row := range target.Rows(t, statement) {
			got.WriteString(row + "\n")
		}
	}
	if got.String() != c["want"] {
		t.Errorf("the target has\n%swant\n%s", &got, c["want"])
	}
}
