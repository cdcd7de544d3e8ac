package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// endless is a result that no test could read to its end. The hint makes MySQL stream it.
const endless = "SELECT /*+ NO_BNL() */ REPEAT('x', 500) endless FROM n a, n b, n c, n d, n e, n f, n g, n h, n i, n j, n k, n l"

func createNumbers(t *testing.T, server *dbtest.Database) {
	server.Exec(t, "CREATE TABLE n (i INT); INSERT INTO n VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
}

func TestBadURLsDoNotEchoThePassword(t *testing.T) {
	for _, text := range []string{
		"mysql://u:s3cret%zz@db.test/d", "mysql://u:1/s3cret@db.test/d", "mysql://u:?s3cret@db.test/d", "mysql://u:#s3cret@db.test/d",
		"mysql://u:s3cret/d", "mysql:u:s3cret@db.test", "u:s3cret@tcp(db.test)/d", "mysql://u:s3cret@/d", "mysql://u:s3cret@db.test:99999/d",
		"mysql://u@db.test/d?password=s3cret", "mysql://u@db.test/d?tls=s3cret", "mysql://u:s3cret@/d?socket=/x&tls=true",
	} {
		_, err := Open(text, dialect.Options{})
		if wantCause(t, err, dialect.Unusable); strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestLogin(t *testing.T) {
	server := dbtest.MariaDB(t)
	const password = "p@ss/:#?% é"
	server.AdminExec(t, fmt.Sprintf("ALTER USER %s IDENTIFIED BY '%s'", server.User, password))
	u := url.URL{Scheme: "mariadb", User: url.UserPassword(server.User, password), Host: server.Server.Address(), Path: "/" + server.Name}
	bySocket := u
	bySocket.Host, bySocket.RawQuery = "", url.Values{"socket": {server.Server.Socket}}.Encode()
	for _, u := range []url.URL{u, bySocket} {
		wantLines(t, show(query(t, lease(t, open(t, u.String(), dialect.Options{})), "SELECT DATABASE()")), server.Name)
	}
	_, err := open(t, server.URL, dialect.Options{}).Reader(t.Context())
	if wantCause(t, err, dialect.Unusable, "Access denied"); strings.Contains(err.Error(), server.Password) {
		t.Error(err)
	}
	_, err = open(t, u.String()+"_absent", dialect.Options{}).Reader(t.Context())
	wantCause(t, err, dialect.Unusable, "_absent")
	_, err = open(t, "mysql://u@/d?socket="+t.TempDir()+"/absent", dialect.Options{}).Reader(t.Context())
	wantCause(t, err, dialect.Transient)
}

func TestTLS(t *testing.T) {
	server := awkwardDatabase(t)
	trusting := dialect.Options{CAFile: server.Server.CAFile, ServerName: dbtest.CertificateName}
	for _, c := range []struct {
		parameters string
		options    dialect.Options
		encrypted  bool
	}{{"", trusting, true}, {"", dialect.Options{}, true}, {"?tls=skip-verify", dialect.Options{}, true}, {"?tls=false", dialect.Options{}, false}} {
		cipher := query(t, lease(t, open(t, server.URL+c.parameters, c.options)), "SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1].Bytes
		if encrypted := len(cipher) > 0; encrypted != c.encrypted {
			t.Errorf("%+v: cipher %q", c, cipher)
		}
	}
	for _, options := range []dialect.Options{{}, {CAFile: trusting.CAFile}, {ServerName: trusting.ServerName}, {CAFile: trusting.CAFile, ServerName: "other.test"}} {
		_, err := open(t, server.URL+"?tls=true", options).Reader(t.Context())
		wantCause(t, err, dialect.Unusable, "certificate")
	}
	_, err := open(t, dbtest.MariaDB(t).URL, trusting).Reader(t.Context())
	wantCause(t, err, dialect.Unusable, "TLS")
	_, err = Open(server.URL+"?tls=false", trusting)
	wantCause(t, err, dialect.Unusable, "tls=false")
}

func TestServerDefaultsDoNotMatter(t *testing.T) {
	server := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{})
	server.Exec(t, "CREATE TABLE t (c CHAR(5), ts TIMESTAMP NULL, d DATE, n DECIMAL(3) UNSIGNED)")
	createNumbers(t, server)
	mode, limit := "NO_BACKSLASH_ESCAPES,ANSI_QUOTES,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL", "max_execution_time = 10"
	if server.Server.IsMariaDB() {
		mode, limit = mode+",EMPTY_STRING_IS_NULL,ORACLE", "max_statement_time = 0.01"
	}
	server.AdminExec(t, "SET GLOBAL sql_mode = '"+mode+"', GLOBAL time_zone = '+05:45', GLOBAL sql_select_limit = 1, GLOBAL autocommit = 0, "+
		"GLOBAL init_connect = 'SET NAMES latin1', GLOBAL max_error_count = 0, GLOBAL sql_notes = 0, GLOBAL sql_safe_updates = 1, "+
		"GLOBAL completion_type = 2, GLOBAL wait_timeout = 1, GLOBAL net_write_timeout = 1, GLOBAL "+limit)
	db := open(t, server.URL, dialect.Options{})
	lines := []string{"|2020-01-01 00:00:00+00:00|0000-00-00|1", "ж\\\t|NULL|NULL|2"}
	must(t, load(t, db, "t", dialect.Insert, textRows(lines...)))
	wantCause(t, load(t, db, "t", dialect.Insert, textRows("a|NULL|NULL|-1")), dialect.BadData)
	idle, reading := lease(t, db), lease(t, db)
	exec(t, idle, "UPDATE n SET i = 7")
	rows, err := reading.Query(t.Context(), endless)
	must(t, err)
	wantLines(t, show(query(t, lease(t, db), "SELECT SLEEP(2.2), MIN(i), UNIX_TIMESTAMP((SELECT MAX(ts) FROM t)) FROM n")), "0|7|1577836800")
	for range 50_000 { // more than the sockets hold
		_, err := rows.Read()
		must(t, err)
	}
	wantLines(t, show(query(t, idle, "SELECT * FROM t ORDER BY n")), lines...)
}

func TestCallersCannotUnpinTheSession(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (ts TIMESTAMP NULL, s TEXT); INSERT INTO t VALUES ('2020-01-01', 'ж')")
	db := open(t, server.URL, dialect.Options{MaxConnections: 1})
	conn := lease(t, db)
	exec(t, conn, "SET @mine = 1", "START TRANSACTION", "/* x */ SET NAMES latin1, time_zone = '+03:00'")
	wantLines(t, show(query(t, conn, "SELECT ts, s, @mine FROM t")), "2020-01-01 00:00:00+00:00|ж|1")
	conn.Release()
	wantLines(t, show(query(t, lease(t, db), "SELECT @mine")), "NULL")
}

func TestParameters(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (d DECIMAL(30,20), b BLOB); INSERT INTO t VALUES (1.00000000000000000001, X'ff'), (1.00000000000000000002, X'fe')")
	conn := connect(t, server)
	decimal := record.Value{Kind: record.Decimal, Bytes: []byte("1.00000000000000000002")}
	wantLines(t, show(query(t, conn, "SELECT b, '\\'?' `?` FROM t WHERE d = ? # ?", decimal)), "\xfe|'?")
	wantLines(t, show(query(t, conn, "SELECT COUNT(*) FROM t WHERE b = ?", record.Value{Kind: record.Bytes, Bytes: []byte{0xff}})), "1")
	_, err := tryQuery(t, conn, "SELECT ?, ?", value.Int(1))
	wantCause(t, err, dialect.BadStatement, "2 parameters")
}

func TestProcedures(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, `CREATE PROCEDURE one() SELECT 1; CREATE PROCEDURE two() BEGIN SELECT 1; SELECT 2; END;
		CREATE PROCEDURE fails() BEGIN SELECT 1; SELECT * FROM absent; END`)
	conn := connect(t, server)
	wantLines(t, show(query(t, conn, "CALL one()")), "1")
	_, err := tryQuery(t, conn, "CALL fails()")
	wantCause(t, err, dialect.Missing)
	_, err = tryQuery(t, conn, "CALL two()")
	wantCause(t, err, dialect.BadStatement, "more than one result")
}

func TestDescribe(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, `CREATE TABLE Mixed (b INT AUTO_INCREMENT, a INT NOT NULL, g INT AS (a + 1), ts TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (b, a));
		CREATE TABLE café (a INT) ENGINE = MyISAM; CREATE VIEW v AS SELECT a FROM Mixed`)
	conn := connect(t, server)
	table, err := conn.Describe(t.Context(), schema.TableName{Schema: strings.ToUpper(server.Name), Name: "mIXED"})
	must(t, err)
	got := []string{fmt.Sprint(table.Name, table.PrimaryKey, table.Transactional)}
	for _, c := range table.Columns {
		got = append(got, fmt.Sprint(c.Name, " ", c.NotNull, c.HasDefault, c.Generated))
	}
	wantLines(t, got, server.Name+".Mixed [b a] true", "b true true false", "a true false false", "g false true true", "ts true true false")
	if describe(t, conn, "CAFÉ").Transactional || describe(t, conn, "v").Transactional {
		t.Error("MyISAM, or a view of who knows what, is taken to be transactional")
	}
	for _, name := range []string{"cafe", "Mixed ", "M_xed", "😀", `x\' OR 1 -- `, "\xff", ""} {
		_, err := conn.Describe(t.Context(), schema.TableName{Name: name})
		wantCause(t, err, dialect.Missing)
	}
}

func TestCancellingKillsTheQuery(t *testing.T) {
	server := dbtest.MariaDB(t)
	createNumbers(t, server)
	conn := connect(t, server)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := conn.Query(ctx, strings.Replace(endless, "REPEAT('x', 500)", "SUM(a.i * RAND())", 1))
		done <- err
	}()
	await(t, "the query", func() bool { return running(t, server, "endless") == 1 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	await(t, "the end of the query", func() bool { return running(t, server, "endless") == 0 })
}

func TestCutIsNeverTheEnd(t *testing.T) {
	server := dbtest.MariaDB(t)
	createNumbers(t, server)
	proxy := server.Proxy(t)
	db := open(t, proxy.URL, dialect.Options{})
	for n := int64(0); ; n += 3 {
		conn := lease(t, db)
		cuts := proxy.Counts().Cuts
		proxy.CutAfter(n)
		rows, err := tryQuery(t, conn, "SELECT i FROM n")
		conn.Release()
		if err == nil {
			if len(rows) != 10 || cuts < 30 {
				t.Fatalf("%d rows and no error, after %d cuts", len(rows), cuts)
			}
			return
		}
		if wantCause(t, err, dialect.Transient); errors.Is(err, io.EOF) {
			t.Fatalf("%v is io.EOF", err)
		}
	}
}
