package mysql

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// These change the whole server, so they share one of their own.
func TestLogOfAChangingServer(t *testing.T) {
	server := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{Logged: true, TLS: true, Extra: map[string]string{"binlog_ignore_db": "ignored"}})
	server.Exec(t, "CREATE TABLE t (s TEXT)")
	t.Run("fixes", func(t *testing.T) { testFixes(t, server) })
	t.Run("connections", func(t *testing.T) {
		f := follow(t, server, "t")
		server.AdminExec(t, "ALTER USER "+server.User+" REQUIRE SSL")
		f.readFrom(f.start)
		server.AdminExec(t, "ALTER USER "+server.User+" REQUIRE NONE")
		local := open(t, "mysql://"+server.User+":"+server.Password+"@/"+server.Name+"?socket="+server.Server.Socket, dialect.Options{})
		f.log = local.(dialect.Logged).Log()
		f.readFrom(f.start)
		f.after("INSERT INTO t VALUES ('a'); DELETE FROM t", "insert t a", "delete t a")
	})
	t.Run("compressed", func(t *testing.T) {
		f, long := follow(t, server, "t"), strings.Repeat("x", 3000)
		f.after(either(server, "SET GLOBAL log_bin_compress = ON", "SET binlog_transaction_compression = ON")+
			"; BEGIN; INSERT INTO t VALUES ('"+long+"'); UPDATE t SET s = 'y'; COMMIT; SET GLOBAL binlog_checksum = NONE; UPDATE t SET s = '"+long+"';"+
			"DELETE FROM t; SET GLOBAL binlog_checksum = CRC32; TRUNCATE t /* "+long+" */; SET GLOBAL binlog_row_metadata = MINIMAL; INSERT INTO t VALUES ('');"+
			"SET GLOBAL binlog_row_metadata = FULL",
			"insert t "+long, "update t "+long+" y", "update t y "+long, "delete t "+long, "truncate t", "replace t")
	})
	t.Run("torn", func(t *testing.T) { testTorn(t, server) })
	t.Run("purged", func(t *testing.T) { testPurged(t, server) })
}

func testFixes(t *testing.T, server *dbtest.Database) {
	server.Exec(t, "CREATE TABLE loose (n INT) ENGINE = MyISAM; CREATE TABLE odd "+either(server, "(n INT) WITH SYSTEM VERSIONING", "(s TEXT CHARACTER SET gb18030)"))
	server.AdminExec(t, "SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = MINIMAL, GLOBAL binlog_row_metadata = MINIMAL, GLOBAL binlog_expire_logs_seconds = 3600;"+
		"REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM "+server.User+
		either(server, "", "; SET GLOBAL gtid_mode = ON_PERMISSIVE; REVOKE LOCK TABLES ON "+server.Name+".* FROM "+server.User))
	f := streamOf(t, server, "t", "loose", "odd")
	unmet := func() (fixes []string) {
		found, err := f.log.Unmet(t.Context(), f.stream, map[schema.TableName][]string{f.stream.Tables[1]: nil})
		must(t, err)
		for _, need := range found {
			fixes = append(fixes, strings.TrimPrefix(need.Fix, "leave the table out, or give up its history: "))
		}
		return fixes
	}
	fixes := unmet()
	if want := map[bool]int{false: 8, true: 10}[server.IsMySQL()]; len(fixes) != want {
		t.Errorf("got %q, want %d fixes", fixes, want)
	}
	server.AdminExec(t, strings.Join(fixes, "; "))
	wantLines(t, unmet())

	server.AdminExec(t, "CREATE ROLE follower; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO follower; GRANT follower TO "+server.User+
		"; REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM "+server.User+"; SET DEFAULT ROLE follower "+either(server, "FOR ", "TO ")+server.User)
	f.stream.Tables = append(f.stream.Tables, schema.TableName{Schema: "ignored", Name: "t"})
	wantLines(t, unmet(), "take binlog_ignore_db = ignored out of the server's option file, and restart it")
}

func testPurged(t *testing.T, server *dbtest.Database) {
	f := follow(t, server, "t")
	wantPurged := func(position string) {
		t.Helper()
		_, established := f.log.Establish(t.Context(), f.stream, position)
		_, adopted := f.log.Adopt(t.Context(), f.stream, position)
		_, read := f.log.Read(t.Context(), f.stream, position)
		for _, err := range []error{established, adopted, read} {
			if !errors.Is(err, dialect.ErrPurged) || dialect.CauseOf(err) != dialect.Unusable {
				t.Errorf("%s: %v", position, err)
			}
		}
	}
	f.after("INSERT INTO t VALUES ('a'); FLUSH BINARY LOGS", "insert t a")
	await(t, "the purge", func() bool {
		files := server.Admin().Rows(t, "SHOW BINARY LOGS")
		server.AdminExec(t, "PURGE BINARY LOGS TO '"+files[len(files)-1][:len("binlog.000001")]+"'")
		return len(files) == 1
	})
	kept := f.reader.Position()
	wantPurged(f.start)
	wantPurged(noTransactions)
	wantPurged(kept + either(server, ",9-9-1", ",3e11fa47-71ca-11e1-9e33-c80aa9429562:1"))
	if adopted, err := f.log.Adopt(t.Context(), f.stream, "/*!80000 '+'*/ '"+strings.ToUpper(kept)+"';\n"); err != nil || adopted != kept {
		t.Errorf("adopted %s as %s: %v", kept, adopted, err)
	}

	server.AdminExec(t, either(server, "RESET MASTER", "RESET BINARY LOGS AND GTIDS"))
	wantLines(t, []string{f.head()}, noTransactions)
	wantPurged(kept)
	server.Exec(t, "INSERT INTO t VALUES ('b')")
	if _, err := f.reader.Next(t.Context(), time.Now().Add(10*time.Second), func(*change.Change) error { return nil }); err == nil {
		t.Error("a reader went on after the reset")
	}
	f.readFrom(noTransactions)
	wantLines(t, f.changes(), "insert t b")
}

// testTorn cuts a file short as a crash would: within an event, and between two.
func testTorn(t *testing.T, server *dbtest.Database) {
	if server.IsMySQL() {
		t.Skip("MySQL mends its log when it starts")
	}
	f := follow(t, server, "t")
	for _, cut := range []int64{40, 31} { // the commit's event has 31 bytes
		server.Exec(t, "INSERT INTO t VALUES ('whole'); INSERT INTO t VALUES ('torn')")
		status := strings.FieldsFunc(server.Rows(t, "SHOW MASTER STATUS")[0], func(r rune) bool { return r == '|' || r == '\t' })
		size, err := strconv.ParseInt(status[1], 10, 64)
		must(t, err)
		server.Server.Kill()
		must(t, os.Truncate(filepath.Join(server.Server.Dir, "data", status[0]), size-cut))
		must(t, server.Server.Restart())
	}
	server.Exec(t, "INSERT INTO t VALUES ('last')")
	f = &following{T: t, server: server, stream: f.stream, start: f.start, log: streamOf(t, server).log}
	for range 2 {
		f.readFrom(f.start)
		began, err := true, error(nil)
		for began {
			began, err = f.reader.Next(t.Context(), time.Now().Add(10*time.Second), func(*change.Change) error { return nil })
		}
		wantCause(t, err, dialect.Transient)
	}
	f.readFrom(f.start)
	wantLines(t, f.changes(), "insert t whole", "insert t whole", "insert t last")
}
