package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestRefusalsGiveTheReason(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		server.Exec(t, `CREATE TABLE t (id INT PRIMARY KEY, parent INT, `+"`it's`"+` VARCHAR(30) CHARACTER SET latin1,
				n INT UNSIGNED CHECK (n <> 13), d DECIMAL(3) UNSIGNED, FOREIGN KEY (parent) REFERENCES t (id));
			CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW IF NEW.n = 14 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not fourteen'; END IF`)
		db := open(t, server.URL, dialect.Options{})
		for _, c := range []struct {
			row, mention, column string
			cause                dialect.Cause
		}{
			{"1|NULL|a|1|1", "Duplicate entry '1'", "", dialect.Duplicate},
			{"2|7|a|1|1", "foreign key", "", dialect.BadData},
			{"2|1|ж column 'x'|1|1", "it's", "it's", dialect.BadData},
			{"2|1|a|13|1", "onstraint|ONSTRAINT", "", dialect.BadData},
			{"2|1|a|14|1", "not fourteen", "", dialect.BadData},
			{"2|1|a|1|-1", "Out of range", "d", dialect.BadData},
		} {
			rows := textRows("1|NULL|a|1|1", c.row, "3|1|a|1|1")
			check := func(err error) {
				t.Helper()
				column := wantCause(t, err, c.cause)
				if !regexp.MustCompile(c.mention).MatchString(err.Error()) || column != c.column || strings.Contains(err.Error(), "at row") {
					t.Errorf("%s gave %q in column %q", c.row, err, column)
				}
			}
			check(load(t, db, "t", dialect.Insert, rows))

			conn := lease(t, db)
			must(t, conn.Begin(t.Context()))
			exec(t, conn, "INSERT INTO t (id) VALUES (9)")
			check(conn.Attempt(t.Context(), func() error { return loadOn(t, conn, "t", dialect.Insert, rows) }))
			wantLines(t, show(query(t, conn, "SELECT id FROM t")), "9")
			conn.Release()
		}
		wantLines(t, server.Rows(t, "SELECT id FROM t"))
	})
}

func TestEachServerGetsItsOwnPath(t *testing.T) {
	for server, want := range map[*dbtest.Database]string{dbtest.MariaDB(t): "Com_insert|0", awkwardDatabase(t): "Com_insert|1"} {
		server.Exec(t, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)")
		conn := connect(t, server)
		must(t, conn.Begin(t.Context()))
		must(t, loadOn(t, conn, "t", dialect.Insert, textRows("0", "5")))
		wantLines(t, show(query(t, conn, "SHOW SESSION STATUS LIKE 'Com_insert'")), want)
		wantLines(t, show(query(t, conn, "SELECT id FROM t ORDER BY id")), "0", "5")
	}
}

func TestClashOnAnotherUniqueKey(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(9) UNIQUE, n INT); INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0)")
	db := open(t, server.URL, dialect.Options{})
	wantCause(t, load(t, db, "t", dialect.Upsert, textRows("3|a|1"), 0), dialect.Duplicate)
	wantCause(t, load(t, db, "t", dialect.Upsert, textRows("2|a|1"), 0), dialect.Duplicate)
	wantCause(t, load(t, db, "t", dialect.Upsert, textRows("1|c|1"), 1), dialect.Duplicate)
	wantCause(t, load(t, db, "t", dialect.Upsert, textRows("1|NULL|1"), 1), dialect.Duplicate)
	wantCause(t, load(t, db, "t", dialect.InsertIgnore, textRows("3|a|1"), 0), dialect.Duplicate)
	wantCause(t, load(t, db, "t", dialect.Upsert, textRows("3|c|0"), 2), dialect.BadStatement, "unique index", "(n)")
	must(t, load(t, db, "t", dialect.InsertIgnore, textRows("3|a|1", "1|z|1")))
	must(t, load(t, db, "t", dialect.Upsert, textRows("7|A|1", "4|d|1", "4|d|2"), 1))
	must(t, load(t, db, "t", dialect.InsertIgnore, textRows("2|x|9", "5|e|1", "5|f|2"), 0))
	wantLines(t, server.Rows(t, "SELECT * FROM t ORDER BY id"), "2|b|0", "4|d|2", "5|e|1", "7|A|1")
}

func TestUpdatesApplyInOrder(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, seat INT UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
	db := open(t, server.URL, dialect.Options{})
	must(t, load(t, db, "t", dialect.Update, textRows("3|4", "2|3", "1|2"), 0))
	must(t, load(t, db, "t", dialect.Update, textRows("1|7", "1|8", "9|9", "1|6"), 0))
	wantLines(t, server.Rows(t, "SELECT * FROM t ORDER BY id"), "1|6", "2|3", "3|4")
}

func TestWideRowsStayUnderThePlaceholderLimit(t *testing.T) {
	server := awkwardDatabase(t)
	columns := []string{"a INT", "b INT", "c INT"}
	for i := range 600 {
		columns = append(columns, fmt.Sprintf("n%d TINYINT", i))
	}
	server.Exec(t, "CREATE TABLE t ("+strings.Join(columns, ", ")+", PRIMARY KEY (a, b, c))")
	db := open(t, server.URL, dialect.Options{})
	for n, statement := range []dialect.Statement{dialect.Insert, dialect.Upsert, dialect.Update} {
		var lines []string
		for i := range 120 {
			lines = append(lines, fmt.Sprint(i, "|0|0", strings.Repeat(fmt.Sprint("|", n+1), 600)))
		}
		must(t, load(t, db, "t", statement, textRows(lines...), []int{0, 1, 2}[:min(n, 1)*3]...))
		wantLines(t, server.Rows(t, "SELECT SUM(n0), SUM(n599) FROM t"), fmt.Sprint(120*(n+1), "|", 120*(n+1)))
	}
}

func TestPacketLimit(t *testing.T) {
	server := awkwardDatabase(t)
	server.Exec(t, "CREATE TABLE t (a LONGBLOB, b LONGTEXT)")
	db := open(t, server.URL, dialect.Options{})
	row := func(a, b int) record.Row {
		return record.Row{value.Text(strings.Repeat("a", a)), value.Text(strings.Repeat("b", b))}
	}
	for _, big := range []record.Row{row(1, awkwardPacket+1), row(awkwardPacket/2, awkwardPacket*3/4)} {
		column := wantCause(t, load(t, db, "t", dialect.Insert, []record.Row{big}), dialect.BadData, "column b", "max_allowed_packet")
		if column != "b" {
			t.Errorf("column = %q", column)
		}
	}
	rows := []record.Row{row(1, 1), row(awkwardPacket-1024, 0)}
	for range 30 {
		rows = append(rows, row(0, 200_000))
	}
	must(t, load(t, db, "t", dialect.Insert, rows))
	wantLines(t, server.Rows(t, "SELECT SUM(LENGTH(a)), SUM(LENGTH(b)) FROM t"), fmt.Sprint(awkwardPacket-1023, "|6000001"))
	_, err := lease(t, db).Exec(t.Context(), "INSERT INTO t VALUES (?, ?)", row(awkwardPacket, 1)...)
	wantCause(t, err, dialect.BadData, "parameter 1", "max_allowed_packet")
}

func TestValueOfSeveralPackets(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB)")
	db := open(t, server.URL, dialect.Options{})
	big := bytes.Repeat([]byte("\xff\\0123456789abc\n"), 17<<16)
	for id, statement := range []dialect.Statement{dialect.Insert, dialect.InsertIgnore} {
		must(t, load(t, db, "t", statement, []record.Row{{value.Int(int64(id)), {Kind: record.Bytes, Bytes: big}}}))
	}
	rows := query(t, lease(t, db), "SELECT b FROM t")
	if len(rows) != 2 || !bytes.Equal(rows[0][0].Bytes, big) || !bytes.Equal(rows[1][0].Bytes, big) {
		t.Error("the value changed")
	}
}

type failingRows struct {
	left int64
	err  error
}

func (f *failingRows) Read() (record.Row, error) {
	if f.left--; f.left < 0 {
		return nil, f.err
	}
	return record.Row{value.Int(f.left)}, nil
}

func TestFailedSourceKeepsTheTransaction(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		server.Exec(t, "CREATE TABLE t (id INT)")
		conn := connect(t, server)
		insert := dialect.Load{Table: describe(t, conn, "t").Name, Statement: dialect.Insert, Columns: describe(t, conn, "t").Columns}
		cut := fmt.Errorf("cut short: %w", io.EOF)
		_, err := conn.Load(t.Context(), insert, &failingRows{5, cut})
		wantCause(t, err, dialect.BadStatement, "no transaction")
		must(t, conn.Begin(t.Context()))
		if n, err := conn.Load(t.Context(), insert, &failingRows{5000, cut}); !errors.Is(err, cut) || n != 5000 {
			t.Errorf("got %d, %v", n, err)
		}
		exec(t, conn, "SELECT 1")
		conn.Release()
		wantLines(t, server.Rows(t, "SELECT * FROM t"))
	})
}

func TestLockTimeoutIsNotBadData(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY)")
		holder, waiter := connect(t, server), connect(t, server)
		must(t, holder.Begin(t.Context()))
		exec(t, holder, "INSERT INTO t VALUES (2)")
		exec(t, waiter, "SET innodb_lock_wait_timeout = 1")
		must(t, waiter.Begin(t.Context()))
		wantCause(t, loadOn(t, waiter, "t", dialect.Insert, textRows("1", "2", "3")), dialect.Transient, "Lock wait timeout")
		wantCause(t, waiter.Commit(t.Context()), dialect.Transient)
	})
}

func TestNothingFollowsADeadlock(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY)")
	heavy, light := connect(t, server), connect(t, server)
	must(t, heavy.Begin(t.Context()))
	must(t, light.Begin(t.Context()))
	exec(t, heavy, "INSERT INTO t VALUES (1), (11), (12), (13), (14), (15), (16), (17), (18), (19)")
	exec(t, light, "INSERT INTO t VALUES (2)")
	done := make(chan error, 1)
	go func() {
		_, err := heavy.Exec(t.Context(), "INSERT INTO t VALUES (2)")
		done <- err
	}()
	err := light.Attempt(t.Context(), func() error { return loadOn(t, light, "t", dialect.Insert, textRows("1")) })
	must(t, <-done)
	wantCause(t, err, dialect.Transient, "Deadlock")
	_, err = light.Exec(t.Context(), "INSERT INTO t VALUES (3)") // it would commit by itself
	wantCause(t, err, dialect.Transient)
	wantCause(t, light.Commit(t.Context()), dialect.Transient)
	wantLines(t, server.Rows(t, "SELECT * FROM t"))
}
