package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

const twoTables = "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)"

func (c *captured) fixes(keys map[schema.TableName][]string) (fixes []string) {
	c.t.Helper()
	unmet, err := c.log.Unmet(c.t.Context(), c.stream, keys)
	must(c.t, err)
	for _, need := range unmet {
		fixes = append(fixes, need.Fix)
	}
	return fixes
}

func TestUnmetGivesStatementsThatWork(t *testing.T) {
	db := dbtest.LoggedPostgres(t)
	c := capturing(t, db, twoTables+`; CREATE TABLE "No ""key" (id int); CREATE UNLOGGED TABLE brief (id int PRIMARY KEY); CREATE TABLE bystander (id int);
		CREATE TABLE late (id int PRIMARY KEY DEFERRABLE); CREATE TABLE wide (id int, n int, PRIMARY KEY (id) INCLUDE (n));
		CREATE TABLE computed (id int, twice int GENERATED ALWAYS AS (id * 2) STORED)`, "a", "b", `No "key`, "brief", "late", "wide", "computed", "theirs")
	db.AdminExec(t, fmt.Sprintf(`CREATE ROLE "%[1]s Other"; CREATE TABLE theirs (id int PRIMARY KEY); ALTER TABLE theirs OWNER TO "%[1]s Other";
		ALTER ROLE %[1]s NOREPLICATION; REVOKE CREATE ON DATABASE %s FROM %[1]s`, db.User, db.Name))
	if _, err := c.log.Establish(t.Context(), c.stream, ""); err == nil || !strings.Contains(err.Error(), "REPLICA IDENTITY FULL") {
		t.Errorf("got %v, want a refusal of the table with no key", err)
	}
	c.gives("SELECT pubname FROM pg_publication")

	keys := map[schema.TableName][]string{public("a"): {"id"}, public("b"): {}, public("wide"): {"id", "n"}}
	fixes := c.fixes(keys)
	if len(fixes) != 9 {
		t.Errorf("got %q, want 9 statements", fixes)
	}
	db.AdminExec(t, strings.Join(fixes, ";"))
	same(t, "unmet", nil, c.fixes(keys))
	reader := c.read(c.establish(""))
	c.Exec(t, "INSERT INTO computed VALUES (1); DELETE FROM computed; DELETE FROM bystander; DELETE FROM late")
	if c.server().Major >= 18 {
		c.yields(reader, "insert computed 1|2", "delete computed 1|2")
		c.Exec(t, "CREATE TABLE virtual (id int, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL); ALTER TABLE virtual REPLICA IDENTITY FULL")
		same(t, "unmet", 1, len(c.of("virtual").fixes(nil)))
	} else {
		c.yields(reader, "insert computed 1", "delete computed 1")
	}
}

func TestEstablishPublishesJustTheTables(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), twoTables+"; CREATE TABLE heir () INHERITS (a); CREATE TABLE top (id int PRIMARY KEY) PARTITION BY LIST (id)", "a")
	start := c.establish("")
	c.gives("SELECT tablename FROM pg_publication_tables", "a")
	if _, err := c.log.Establish(t.Context(), c.of("a", "top").stream, start); dialect.CauseOf(err) != dialect.Unusable {
		t.Errorf("a parent: got %v", err)
	}

	// With nothing to change it waits for no lock and no transaction.
	commit := c.open("LOCK TABLE a")
	same(t, "position", start, c.of("a").establish(""))
	commit()

	// The wait for a transaction that wrote before its table came in is made up for after a kill.
	commit = c.open("INSERT INTO b VALUES (1)")
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := c.log.Establish(ctx, c.of("b").stream, start)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want it to wait", err)
		}
	}
	commit()
	c.establish(start)
	c.gives("SELECT tablename FROM pg_publication_tables", "b")
	c.Exec(t, "INSERT INTO b VALUES (2)")
	c.yields(c.read(start), "insert b 2")
}

func TestPurgedPositions(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), twoTables, "a")
	start := c.establish("")
	c.isPurged("FFFF/0")
	c.read(start) // as a dead process would leave it
	reader := c.read(start)
	c.Exec(t, "INSERT INTO a VALUES (1)")
	c.yields(reader, "insert a 1")
	reader.Acknowledge(reader.Position())
	must(t, reader.Close())
	c.isPurged(start)
	c.Exec(t, "DROP PUBLICATION "+c.stream.Name)
	c.isPurged(reader.Position())

	start = c.establish("")
	c.read(start)
	must(t, c.log.Remove(t.Context(), c.stream.Name))
	c.isPurged(start)
	c.gives("SELECT pubname FROM pg_publication UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
}

func TestAdopt(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), twoTables+"; CREATE PUBLICATION kept FOR TABLE a", "a", "b")
	c.Exec(t, "SELECT pg_create_logical_replication_slot('kept', 'pgoutput')")
	c.Exec(t, "SELECT pg_create_logical_replication_slot('early', 'pgoutput')")
	c.Exec(t, "INSERT INTO a VALUES (1)")
	backup := c.Rows(t, "SELECT pg_current_wal_lsn()")[0]
	c.Exec(t, "INSERT INTO a VALUES (2); CREATE PUBLICATION early FOR TABLE a")
	for _, given := range []string{backup, "absent", "kept", "kept@0/1", "kept@", "kept'"} {
		if _, err := c.log.Adopt(t.Context(), c.stream, given); err == nil || !strings.Contains(err.Error(), "pg_create_logical_replication_slot(") {
			t.Errorf("%s: got %v, want the statements to run", given, err)
		}
	}
	adopt := func(given string) string {
		position, err := c.log.Adopt(t.Context(), c.of("a").stream, given)
		must(t, err)
		return position
	}
	if _, err := c.tryDrain(c.read(adopt("early"))); !errors.Is(err, dialect.ErrPurged) {
		t.Errorf("a publication that is younger than its slot: got %v", err)
	}
	c.yields(c.read(adopt("kept")), "insert a 1", "insert a 2")

	// The reader goes over to our own publication by itself.
	position := adopt("kept@" + backup)
	c.of("a", "b").establish(position)
	c.Exec(t, "INSERT INTO a VALUES (3); INSERT INTO b VALUES (4)")
	c.yields(c.read(position), "insert a 2", "insert a 3", "insert b 4")
	must(t, c.log.Remove(t.Context(), c.stream.Name))
	c.gives("SELECT pubname FROM pg_publication UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database() ORDER BY 1",
		"early", "early", "kept", "kept")
}

func TestLogOnAServerOfItsOwn(t *testing.T) {
	db := dbtest.Private(t, dbtest.StartPostgres, dbtest.Settings{Logged: true, TLS: true, Extra: map[string]string{
		"synchronous_commit": "off", "wal_writer_delay": "10s", "max_replication_slots": "1", "max_wal_senders": "1", "autovacuum": "off",
	}})
	c := capturing(t, db, twoTables, "a")
	reader := c.read(c.establish(""))
	same(t, "unmet, with our own slot and sender", nil, c.fixes(nil))

	// The head is reached after a lazy commit, within an open transaction, and at the start of a page.
	c.Exec(t, "INSERT INTO a VALUES (1)")
	c.yields(reader, "insert a 1")
	commit := c.open("INSERT INTO a VALUES (2)")
	c.yields(reader)
	commit()
	c.AdminExec(t, "SELECT pg_switch_wal()")
	c.yields(reader, "insert a 2")

	// A crash takes the slot back.
	position := reader.Position()
	reader.Acknowledge(position)
	must(t, reader.Close())
	must(t, db.Server.Restart())
	c = capturing(t, db, "INSERT INTO a VALUES (3); ALTER ROLE CURRENT_USER SET wal_sender_timeout = '1s'", "a")
	c.gives("SELECT confirmed_flush_lsn < '"+position+"' FROM pg_replication_slots", "t")
	reader = c.read(c.establish(position))
	time.Sleep(1500 * time.Millisecond) // past the server's patience
	c.yields(reader, "insert a 3")

	// What is not acknowledged does not hold up a shutdown.
	lock, err := os.ReadFile(filepath.Join(db.Server.Dir, "data", "postmaster.pid"))
	must(t, err)
	var pid int
	_, err = fmt.Sscan(string(lock), &pid)
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGINT))
	_, err = reader.Next(t.Context(), time.Now().Add(20*time.Second), func(*change.Change) error { return nil })
	if err == nil || dialect.CauseOf(err) != dialect.Transient {
		t.Errorf("at a shutdown: got %v", err)
	}
	must(t, db.Server.Restart())

	c = capturing(t, db, "", "a")
	c.AdminExec(t, "ALTER SYSTEM SET max_slot_wal_keep_size = 0")
	c.AdminExec(t, "SELECT pg_reload_conf()")
	for range 3 {
		c.AdminExec(t, "INSERT INTO b SELECT count(*) FROM b; SELECT pg_switch_wal(); CHECKPOINT")
	}
	c.isPurged(position)
	c.stream.Name = "levada_second"
	same(t, "unmet", []string{
		"ALTER SYSTEM SET max_replication_slots = 2; then restart the server", "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf()",
	}, c.fixes(nil))
}
