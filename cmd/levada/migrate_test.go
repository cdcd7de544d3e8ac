package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/levada-flow/levada/internal/dbtest"
)

// TestMigrate runs scripts that name their own engines.
func TestMigrate(t *testing.T) {
	t.Parallel()
	runMigrateScripts(t, "testdata/migrate", nil)
}

// TestMigrateOnEachEngine runs scripts in portable SQL, with each engine once on either side.
func TestMigrateOnEachEngine(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"mysql", "postgres"}, {"sqlite", "mysql"}, {"postgres", "sqlite"}} {
		t.Run(pair[0]+"-"+pair[1], func(t *testing.T) {
			t.Parallel()
			runMigrateScripts(t, "testdata/each", map[string]string{"SOURCE": pair[0], "TARGET": pair[1]})
		})
	}
}

// TestFollow runs scripts in portable SQL, from each log to the other engine.
func TestFollow(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"mysql", "postgres"}, {"postgres", "mysql"}} {
		t.Run(pair[0]+"-"+pair[1], func(t *testing.T) {
			t.Parallel()
			runMigrateScripts(t, "testdata/follow", map[string]string{"SOURCE": "logged-" + pair[0], "TARGET": pair[1]})
		})
	}
}

// scene is the databases of one script, by the variable that holds the URL.
type scene struct {
	t         testing.TB
	databases map[string]*dbtest.Database
	levada    *background
	commit    func() error
	overhear  func() ([]byte, error)
}

func (s *scene) add(name, engine string, setenv func(name, value string)) {
	db := freshDatabase(s.t, engine)
	s.databases[name] = db
	setenv(name, db.URL)
	setenv(name+"_ENGINE", db.Engine)
	setenv(name+"_PASSWORD", db.Password)
	if db.Server != nil {
		setenv(name+"_AT", db.Server.Address()+"/"+db.Name)
		setenv(name+"_USER", db.User)
		setenv(name+"_NAME", db.Name)
	}
}

func sceneOf(ts *testscript.TestScript) *scene { return ts.Value("scene").(*scene) }

func runMigrateScripts(t *testing.T, dir string, engines map[string]string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			s := &scene{t: env.T().(testing.TB), databases: map[string]*dbtest.Database{}}
			env.Values["scene"] = s
			for name, engine := range engines {
				s.add(name, engine, env.Setenv)
			}
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("TZ", summerTimeZone)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		// [logged-postgres] and [logged-mysql] tell the source of a portable script.
		Condition: func(engine string) (bool, error) { return engines["SOURCE"] == engine, nil },
		Cmds: withFollowCommands(map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus, "await": awaitOutput, "absent": expectAbsent, "result": expectResult,
			"database": addDatabase, "on": runOn, "admin": runAsAdmin, "rows": expectRows, "same": expectSame, "client": runClient,
			"duckdb": runDuckDB, "broker": startBroker, "overheard": saveOverheard,
		}),
	})
}

// addDatabase is "database NAME ENGINE": $NAME is then the URL of a new one.
func addDatabase(ts *testscript.TestScript, _ bool, args []string) {
	sceneOf(ts).add(args[0], args[1], ts.Setenv)
}

// runOn is "on NAME STATEMENTS", or the name of a .sql file. With "!" they must fail.
func runOn(ts *testscript.TestScript, negated bool, args []string) {
	statements := args[1]
	if strings.HasSuffix(statements, ".sql") {
		statements = ts.ReadFile(statements)
	}
	db := sceneOf(ts).databases[args[0]]
	if negated && db.Engine == "sqlite" {
		statements = "PRAGMA foreign_keys = ON; " + statements
	}
	if err := db.Run(statements); negated != (err != nil) {
		ts.Fatalf("the statements gave: %v", err)
	}
}

// runAsAdmin is "admin NAME STATEMENTS", for what only a superuser may do.
func runAsAdmin(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(sceneOf(ts).databases[args[0]].Admin().Run(args[1]))
}

// runClient is "client NAME FILE": the engine's own client runs the file, where it has one.
func runClient(ts *testscript.TestScript, _ bool, args []string) {
	db := sceneOf(ts).databases[args[0]]
	if db.Server == nil {
		ts.Check(db.Run(ts.ReadFile(args[1])))
		return
	}
	client := db.Client()
	client.Stdin = strings.NewReader(ts.ReadFile(args[1]))
	if output, err := client.CombinedOutput(); err != nil || strings.Contains(string(output), "ERROR") {
		ts.Fatalf("%v: %s", err, output)
	}
}

func rowsOf(ts *testscript.TestScript, name, query string) []string {
	rows, err := sceneOf(ts).databases[name].Query(query)
	ts.Check(err)
	return rows
}

// expectRows is "rows NAME QUERY ROW...", with columns joined by "|".
func expectRows(ts *testscript.TestScript, _ bool, args []string) {
	if got := rowsOf(ts, args[0], args[1]); !slices.Equal(got, args[2:]) {
		ts.Fatalf("the rows are %.500s", fmt.Sprint(got))
	}
}

// expectSame is "same QUERY": SOURCE and TARGET must give the same rows, and some.
func expectSame(ts *testscript.TestScript, _ bool, args []string) {
	want := rowsOf(ts, "SOURCE", args[0])
	if len(want) == 0 {
		ts.Fatalf("the source gives no rows")
	}
	expectRows(ts, false, append([]string{"TARGET", args[0]}, want...))
}

// expectResult is "result STATUS OUTCOME WORDS...": the last command must have printed
// one JSON document, with a reason for each of the words.
func expectResult(ts *testscript.TestScript, _ bool, args []string) {
	var got struct {
		Status  json.Number `json:"exit_status"`
		Outcome string
		Reasons []string
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	if got.Status.String() != args[0] || got.Outcome != args[1] || got.Reasons == nil || !slices.EqualFunc(got.Reasons, args[2:], strings.Contains) {
		ts.Fatalf("the result is %+v", got)
	}
}
