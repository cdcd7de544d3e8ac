package crashtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

const accounts = 20000

// interrupted is a copy of accounts that was killed when some had arrived.
func interrupted(t *testing.T, key string, flags ...string) (m *move, source, target *dbtest.Database) {
	source, target = dbtest.Postgres(t), dbtest.MariaDB(t)
	source.Exec(t, fmt.Sprintf("CREATE TABLE acct (id int %s, bal int); INSERT INTO acct SELECT g, 100 FROM generate_series(1, %d) g; ANALYZE acct", key, accounts))
	slow := []string{"--chunk-rows", "200", "--workers", "1"}
	if key != "" {
		slow = append(slow, "--max-rate", "1000 rows")
	}
	m = newMove(t, source, target, slow...)
	if !m.killWhen(func() bool { return rowsIn(target, "acct") > 0 }) {
		t.Fatal("it ended before the kill")
	}
	m.flags = append([]string{"--chunk-rows", "2000"}, flags...)
	return m, source, target
}

const transfer = "UPDATE acct SET bal = bal - 1 WHERE id = 1; UPDATE acct SET bal = bal + 1 WHERE id = 20000"

func wantBalanced(t *testing.T, target *dbtest.Database) {
	t.Helper()
	got := target.Rows(t, "SELECT sum(bal), count(*), count(DISTINCT id) FROM acct")
	if want := []string{fmt.Sprint(100*accounts, "|", accounts, "|", accounts)}; !slices.Equal(got, want) {
		t.Errorf("the target has %v, want %v", got, want)
	}
}

func TestSnapshotDiesWithTheProcess(t *testing.T) {
	t.Run("a table that was spooled stays consistent", func(t *testing.T) {
		t.Parallel()
		m, source, target := interrupted(t, "")
		source.Exec(t, transfer)
		source.Exec(t, "VACUUM FULL acct")
		m.finish(0)
		wantBalanced(t, target)
	})
	t.Run("chunks from two snapshots are found out", func(t *testing.T) {
		t.Parallel()
		m, source, target := interrupted(t, "PRIMARY KEY")
		source.Exec(t, transfer)
		m.finish(exitHeld)
		if report := m.report(); !report.Spanned || len(report.Problems) != 1 || !strings.Contains(m.log.String(), "two snapshots") {
			t.Errorf("the report is %+v", report)
		}
		m.finish(exitHeld)
		m.flags = append(m.flags, "--reload", "acct")
		m.finish(0)
		wantBalanced(t, target)
	})
	t.Run("they pass if the change came after them", func(t *testing.T) {
		t.Parallel()
		m, source, _ := interrupted(t, "PRIMARY KEY")
		source.Exec(t, "UPDATE acct SET bal = 7 WHERE id = 20000")
		m.finish(0)
		if report := m.report(); !report.Spanned || report.Tables[0].Compared == nil {
			t.Errorf("the report is %+v", report)
		}
	})
	t.Run("the user may opt out", func(t *testing.T) {
		t.Parallel()
		m, source, _ := interrupted(t, "PRIMARY KEY", "--no-recheck")
		source.Exec(t, transfer+"; DELETE FROM acct WHERE id = 2")
		m.finish(0)
		if report := m.report(); !report.Spanned || report.Tables[0].Compared != nil {
			t.Errorf("the report is %+v", report)
		}
	})
	for _, mode := range []string{"truncate", "replace"} {
		t.Run("--on-restart "+mode+" reads it all again", func(t *testing.T) {
			t.Parallel()
			m, source, target := interrupted(t, "PRIMARY KEY", "--on-restart", mode)
			source.Exec(t, transfer)
			m.finish(0)
			wantBalanced(t, target)
			if report := m.report(); report.Spanned || report.Tables[0].Written != accounts {
				t.Errorf("the report is %+v", report)
			}
		})
	}
}

func TestAQuietSourceNeedsNoRecheck(t *testing.T) {
	source, target := dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{Extra: map[string]string{"autovacuum": "off"}}), dbtest.SQLite(t)
	fillShop(t, source)
	m := newMove(t, source, target, "--tables", "t0", "--chunk-rows", "100", "--max-rate", "500 rows")
	m.killWhen(func() bool { return rowsIn(target, "t0") > 0 })
	m.flags = m.flags[:4]
	m.finish(0)
	if report := m.report(); report.Spanned || report.Tables[0].Written != shopRows {
		t.Errorf("the report is %+v", report)
	}
}

// The server gives up on a reader that waits, and must not be taken to have ended the result.
func TestABlockedTargetDoesNotCutTheSourceShort(t *testing.T) {
	source := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{})
	target := dbtest.Postgres(t)
	fillShop(t, source)
	source.Exec(t, "CREATE TABLE feed (id int PRIMARY KEY, pad text); INSERT INTO feed SELECT a.id * 10 + b.id, repeat('x', 500) FROM t0 a, t0 b WHERE b.id < 6")
	source.AdminExec(t, "SET GLOBAL net_write_timeout = 1, GLOBAL wait_timeout = 1")
	target.Exec(t, "CREATE TABLE feed (id int PRIMARY KEY, pad text)")
	m := newMove(t, source, target, "--tables", "feed", "--chunk-rows", "100")
	status := m.start(patience)
	for deadline := time.Now().Add(patience); rowsIn(target, "feed") == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	target.Exec(t, "BEGIN; LOCK TABLE feed; SELECT pg_sleep(3); COMMIT")
	if got, rows := <-status, rowsIn(target, "feed"); got != 0 || rows != 5*shopRows {
		t.Errorf("exit status %d with %d rows", got, rows)
	}
}

func TestALoadThatWasLeftOutIsNotTakenForTheUsersRows(t *testing.T) {
	t.Parallel()
	m, source, target := interrupted(t, "PRIMARY KEY")
	source.Exec(t, "CREATE TABLE other (id int)")
	m.flags = []string{"--tables", "other"}
	m.finish(0)
	m.flags = []string{"--on-existing", "append"}
	m.finish(exitRefused)
	m.flags = []string{"--reload", "acct"}
	m.finish(0)
	wantBalanced(t, target)
}

func TestAnAppendCannotBeLeftHalfDone(t *testing.T) {
	t.Parallel()
	source, target := dbtest.Postgres(t), dbtest.SQLite(t)
	fillShop(t, source)
	target.Exec(t, "CREATE TABLE twins (tag varchar(20)); INSERT INTO twins VALUES ('mine')")
	m := newMove(t, source, target, "--tables", "twins", "--on-existing", "append", "--chunk-rows", "5", "--workers", "1")
	if !m.killWhen(func() bool { return rowsIn(target, "twins") > 1 }) {
		t.Fatal("it ended before the kill")
	}
	m.flags = []string{"--tables", "t1"}
	m.finish(exitRefused)
	m.flags = []string{"--tables", "twins"}
	m.finish(0)
	compare(t, "twins", target.Rows(t, "SELECT * FROM twins"), append(source.Rows(t, "SELECT * FROM twins"), "mine"))
}

func TestAnIncrementalRunCatchesUpAfterItsKill(t *testing.T) {
	t.Parallel()
	source, target := dbtest.Postgres(t), dbtest.Postgres(t)
	fillShop(t, source)
	flags := []string{"--tables", "t0,twins", "--incremental", "--watermark", "t0=grp", "--chunk-rows", "100"}
	m := newMove(t, source, target, append(flags, "--max-rate", "2000 rows")...)
	if !m.killWhen(func() bool { return rowsIn(target, "t0") > 0 }) {
		t.Fatal("it ended before the kill")
	}
	source.Exec(t, "UPDATE t0 SET grp = grp + 100; DELETE FROM twins WHERE tag < 'row 5'")
	m.flags = flags
	m.finish(0)
	for _, query := range []string{"SELECT * FROM t0", "SELECT * FROM twins"} {
		compare(t, query, target.Rows(t, query), source.Rows(t, query))
	}
}
