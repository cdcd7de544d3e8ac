package dbtest

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
)

// connect opens one connection through the proxy.
func connect(t *testing.T, db *Database, p *Proxy) *sql.Conn {
	t.Helper()
	driver, source := "pgx", p.URL
	if db.Engine == "mysql" {
		u, err := url.Parse(p.URL)
		Require(t, err)
		driver, source = "mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path)
	}
	pool, err := sql.Open(driver, source)
	Require(t, err)
	conn, err := pool.Conn(t.Context())
	Require(t, err)
	t.Cleanup(func() { conn.Close(); pool.Close() })
	return conn
}

func run(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestCutAtCommit(t *testing.T) {
	EachServer(t, func(t *testing.T, db *Database) {
		db.Exec(t, "CREATE TABLE t (a text)")
		p := db.Proxy(t)
		for moment, name := range map[Moment]string{BeforeCommit: "before", AfterCommit: "after"} {
			conn := connect(t, db, p)
			p.CutAtCommit(2, moment)
			Require(t, run(t.Context(), conn, "BEGIN", "INSERT INTO t VALUES ('commit')", "COMMIT"))
			Require(t, run(t.Context(), conn, "BEGIN", "INSERT INTO t VALUES ('"+name+"')"))
			if run(t.Context(), conn, "/* tagged */ commit") == nil {
				t.Errorf("the commit cut %s succeeded", name)
			}
		}
		wantRows(t, db, "SELECT a FROM t ORDER BY a", "after", "commit", "commit")
		if counts := p.Counts(); counts.Commits != 4 || counts.Cuts != 2 || counts.Stalls != 0 {
			t.Errorf("counts = %+v", counts)
		}
	})
}

func TestStallHidesEvenAClose(t *testing.T) {
	EachServer(t, func(t *testing.T, db *Database) {
		db.Exec(t, "CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t VALUES (1)")
		const lock = "SELECT a FROM t FOR UPDATE NOWAIT"
		p := db.Proxy(t)
		conn := connect(t, db, p)
		Require(t, run(t.Context(), conn, "BEGIN", lock))
		p.Stall()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if err := run(ctx, conn, "COMMIT"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a stalled connection gave %v", err)
		}
		Require(t, run(t.Context(), connect(t, db, p), "SELECT 1"))
		if db.Run(lock) == nil {
			t.Fatal("the server heard of the close")
		}
		p.Cut()
		await(t, "the release of the lock", func() bool { return db.Run(lock) == nil })
	})
}

func TestFaultAfterBytes(t *testing.T) {
	EachServer(t, func(t *testing.T, db *Database) {
		p := db.Proxy(t)
		conn := connect(t, db, p)
		before := p.Counts()
		p.CutAfter(5000)
		if run(t.Context(), conn, "SELECT repeat('x', 100000)") == nil {
			t.Error("the cut result arrived")
		}
		// When a connection breaks, pgx may send a cancel request on another.
		const cancelRequest = 16
		after := p.Counts()
		if beyond := after.Bytes - before.Bytes - 5000; beyond != 0 && beyond != cancelRequest || after.Cuts != 1 {
			t.Errorf("counts went from %+v to %+v", before, after)
		}

		conn = connect(t, db, p)
		p.StallAfter(10)
		done := make(chan error)
		go func() { done <- run(t.Context(), conn, "SELECT 'longer than ten bytes'") }()
		await(t, "the stall", func() bool { return p.Counts().Stalls == 1 })
		p.Cut()
		if <-done == nil {
			t.Error("the stalled query succeeded")
		}
	})
}

func TestServersDieWithAKilledProcess(t *testing.T) {
	const child = "LEVADA_DBTEST_CHILD"
	if os.Getenv(child) != "" {
		for _, db := range []*Database{Postgres(t), MariaDB(t)} {
			fmt.Println(db.Server.Address(), db.Server.Dir)
		}
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	Postgres(t) // to skip where the child would
	MariaDB(t)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	_, err := cmd.StdinPipe()
	Require(t, err)
	output, err := cmd.StdoutPipe()
	Require(t, err)
	Require(t, cmd.Start())
	var servers []string
	for lines := bufio.NewScanner(output); len(servers) < 2 && lines.Scan(); {
		servers = append(servers, lines.Text())
	}
	Require(t, cmd.Process.Kill())
	_ = cmd.Wait()
	if len(servers) != 2 || !strings.HasPrefix(servers[1], "127.0.0.1:") {
		t.Fatalf("the child said %q", servers)
	}
	for _, server := range servers {
		address, dir, _ := strings.Cut(server, " ")
		await(t, "the end of "+server, func() bool {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return false
			}
			listener.Close()
			_, err = os.Stat(dir)
			return errors.Is(err, os.ErrNotExist)
		})
	}
}
