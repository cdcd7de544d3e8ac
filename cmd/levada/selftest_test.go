package main

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect/conformance"
)

var ownTables = map[string]string{
	"postgres":  "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace UNION ALL SELECT collname FROM pg_collation WHERE collname LIKE 'levada%'",
	"mysql":     "SHOW TABLES",
	"sqlite":    "SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'",
	"sqlserver": "SELECT name FROM sys.objects WHERE is_ms_shipped = 0",
	"oracle":    "SELECT lower(object_name) FROM user_objects",
}

// withUsersTable has a table whose name the checks use too, and wants it alone and whole at the end.
func withUsersTable(t *testing.T, db *dbtest.Database) {
	db.Exec(t, "CREATE TABLE t (k INT); INSERT INTO t VALUES (42)")
	t.Cleanup(func() {
		if tables, rows := db.Rows(t, ownTables[db.Engine]), db.Rows(t, "SELECT k FROM t"); !slices.Equal(append(tables, rows...), []string{"t", "42"}) {
			t.Errorf("the database has %q, and t has %q", tables, rows)
		}
	})
}

func selftest(t *testing.T, url string, flags ...string) (status int, failed []string, checks []conformance.Result) {
	command := exec.CommandContext(t.Context(), "levada", append([]string{"selftest", url, "--json"}, flags...)...)
	output, _ := command.Output()
	var report struct{ Checks []conformance.Result }
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, check := range report.Checks {
		if check.Outcome != conformance.Passed {
			failed = append(failed, check.Name+": "+strings.Join(check.Remarks, "; "))
		}
	}
	return command.ProcessState.ExitCode(), failed, report.Checks
}

func TestSelftest(t *testing.T) {
	t.Parallel()
	// The conformance suite has run the slow ones, which differ here only in their tables' names.
	names := slices.DeleteFunc(conformance.Names(), func(name string) bool { return name == "conversions" || name == "long loads" || name == "large value" })
	for _, engine := range append(dbtest.Engines, dbtest.Hosted...) {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			db := engine.Fresh(t)
			withUsersTable(t, db)
			if status, failed, checks := selftest(t, db.URL, "--only", strings.Join(names, ",")); status != 0 || len(failed) > 0 || len(checks) < len(names)-1 {
				t.Errorf("exit status %d after %d checks: %q", status, len(checks), failed)
			}
		})
	}
}

// The server spoils a value behind the dialect's back, as an unknown version might.
func TestSelftestFindsAChangedValue(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	withUsersTable(t, db)
	db.AdminExec(t, `CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.t := left(NEW.t, 2048); RETURN NEW; END';
		CREATE FUNCTION plant() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			EXECUTE (SELECT coalesce(max('CREATE TRIGGER spoil BEFORE INSERT ON ' || object_identity || ' FOR EACH ROW EXECUTE FUNCTION spoil()'), '')
				FROM pg_event_trigger_ddl_commands() WHERE object_identity LIKE '%large');
		END $$;
		CREATE EVENT TRIGGER plant ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION plant()`)
	status, failed, checks := selftest(t, db.URL, "--only", "Large-Value,exec")
	if status != exitSetAside || len(checks) != 2 || !slices.Equal(failed, []string{"large value: the values changed"}) {
		t.Errorf("exit status %d after %d checks: %q", status, len(checks), failed)
	}
}

func TestSelftestCleansUpWhenStopped(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	withUsersTable(t, db)
	command := exec.CommandContext(t.Context(), "levada", "selftest", db.URL)
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	for len(db.Rows(t, ownTables[db.Engine])) < 6 {
	}
	_ = command.Process.Signal(os.Interrupt)
	if err := command.Wait(); command.ProcessState.ExitCode() != exitFailed {
		t.Errorf("got %v, want exit status 1", err)
	}
}

func TestSelftestNeedsToMakeTables(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	db.AdminExec(t, "ALTER SCHEMA public OWNER TO CURRENT_USER; GRANT USAGE ON SCHEMA public TO PUBLIC; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	output, err := exec.CommandContext(t.Context(), "levada", "selftest", db.URL).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "a user who may make and drop tables") || strings.Contains(string(output), "FAILED") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestMigrateSaysWhichServersItHasNeverMet(t *testing.T) {
	t.Parallel()
	// The line comes before any connection, so a server that hangs up will do.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	file := dbtest.SQLite(t).URL
	for target, want := range map[string]string{
		"sqlserver://u:p@" + listener.Addr().String() + "/d": "real SQL Server: run `levada selftest`", "oracle://u:p@" + listener.Addr().String() + "/d": "real Oracle server: run", dbtest.SQLite(t).URL: "",
	} {
		command := exec.CommandContext(t.Context(), "levada", "migrate", file, target, "--dry-run", "--repo", t.TempDir())
		output, _ := command.CombinedOutput()
		if said := strings.Count(string(output), "--verify.\n"); !strings.Contains(string(output), want) || said != min(len(want), 1) {
			t.Errorf("to %s: %s", target, output)
		}
	}
}
