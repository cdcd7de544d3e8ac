package conformance

import (
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// throughProxy makes the suite's database one whose connections can be broken.
func (s *owned) throughProxy(options dialect.Options) *dbtest.Proxy {
	proxy := s.plain.Proxy(s.t)
	s.db = s.connect(proxy.URL, options)
	return proxy
}

func testPassword(s *owned) {
	const wrong = "not-the-password"
	db := s.connect(strings.Replace(s.plain.URL, ":"+s.plain.Password+"@", ":"+wrong+"@", 1), dialect.Options{})
	conn, err := db.Reader(s.Context())
	if err == nil {
		conn.Release()
		s.Fatalf("a wrong password was let in")
	}
	s.fails(err, dialect.Unusable)
	if strings.Contains(err.Error(), wrong) {
		s.Errorf("the password is in %q", err)
	}
}

// testCutStream cuts at each byte of a few rows, so also between two of them.
func testCutStream(s *owned) {
	s.numbers()
	proxy := s.throughProxy(dialect.Options{})
	for cut := range int64(24) {
		conn := s.reader(s.db)
		proxy.CutAfter(4000 + cut)
		rows, err := conn.Query(s.Context(), s.sql("SELECT n FROM {{numbers}}"))
		if err == nil {
			s.fails(readUntilError(rows), dialect.Transient)
			_, err = rows.Read()
			_ = rows.Close()
		}
		s.fails(err, dialect.Transient)
		conn.Release()
	}
}

func testCutLoad(s *owned) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	proxy := s.throughProxy(dialect.Options{})
	for statement, keys := range map[dialect.Statement][]int{dialect.Insert: nil, dialect.Upsert: {0}} {
		conn := s.begin()
		load := s.plan(conn, "t", statement, keys...)
		proxy.CutAfter(100_000)
		_, err := conn.Load(s.Context(), load, generate(30_000, io.EOF, func(i int) record.Row { return pair(i, "x") }))
		s.fails(err, dialect.Transient)
		s.fails(conn.Commit(s.Context()), dialect.Transient)
		conn.Release()
		s.holds("SELECT count(*) FROM {{t}}", "0")
	}
}

func testCutCommit(s *owned) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY)")
	proxy := s.throughProxy(dialect.Options{})
	for k, moment := range []dbtest.Moment{dbtest.BeforeCommit, dbtest.AfterCommit} {
		conn := s.begin()
		s.exec(conn, "INSERT INTO {{t}} VALUES (?)", integer(int64(k)))
		proxy.CutAtCommit(1, moment)
		s.fails(conn.Commit(s.Context()), dialect.Transient)
		conn.Release()
	}
	s.holds("SELECT k FROM {{t}}", "1")
	s.works()
}

// testStall tells a server that is at work from a connection that has died.
func testStall(s *owned) {
	s.numbers()
	proxy := s.throughProxy(dialect.Options{StallTimeout: 400 * time.Millisecond})
	conn := s.begin()
	s.equal(lines(s.query(conn, s.engine.brief)), "1")
	s.exec(conn, "DELETE FROM {{numbers}} WHERE n = 1")
	proxy.Stall()
	s.fails(s.await(background(func() error {
		defer conn.Release()
		_, err := s.tryQuery(conn, "SELECT n FROM {{numbers}}")
		return err
	})), dialect.Transient)
	// The dead connection's locks must not outlast it.
	s.must(s.await(s.transact("DELETE FROM {{numbers}} WHERE n = 1")))
}

// testStallInMidWork wants the dead connection's locks gone, although the
// server never sees it close.
func testStallInMidWork(s *owned) {
	s.numbers()
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	load := func(rows int) func(dialect.Conn, *dbtest.Proxy) error {
		return func(conn dialect.Conn, proxy *dbtest.Proxy) error {
			load := s.plan(conn, "t", dialect.Insert)
			proxy.StallAfter(20_000)
			_, err := conn.Load(s.Context(), load, generate(rows, io.EOF, func(i int) record.Row { return pair(i, "123456789") }))
			return err
		}
	}
	for name, work := range map[string]func(dialect.Conn, *dbtest.Proxy) error{
		"reading": func(conn dialect.Conn, proxy *dbtest.Proxy) error {
			proxy.StallAfter(20_000)
			_, err := s.tryQuery(conn, endless)
			return err
		},
		"sending rows":     load(math.MaxInt32),
		"awaiting a count": load(3000),
		"committing": func(conn dialect.Conn, proxy *dbtest.Proxy) error {
			proxy.Stall()
			return conn.Commit(s.Context())
		},
	} {
		s.sub(name, func(s *owned) {
			proxy := s.throughProxy(dialect.Options{StallTimeout: 200 * time.Millisecond})
			conn := s.begin()
			s.exec(conn, "INSERT INTO {{t}} VALUES (-1, 'x')")
			s.mentions(s.await(background(func() error { return work(conn, proxy) })), dialect.Transient, "stalled")
			s.must(s.await(background(func() error { return s.trySetUp("INSERT INTO {{t}} VALUES (-1, 'x')", "DELETE FROM {{t}}") })))
		})
	}
}

// testSlowClient wants no stall seen in a silence that is ours.
func testSlowClient(s *owned) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	s.db = s.connect(s.plain.URL, dialect.Options{StallTimeout: 400 * time.Millisecond})
	s.load("t", dialect.Insert, nil, generate(2, io.EOF, func(i int) record.Row {
		time.Sleep(time.Duration(i) * time.Second)
		return pair(i, "x")
	}))
	s.holds("SELECT count(*) FROM {{t}}", "2")
}

// testOrphan loses a connection in a way that the server cannot notice.
func testOrphan(s *owned) {
	s.numbers()
	proxy := s.throughProxy(dialect.Options{})
	conn := s.begin()
	s.exec(conn, "DELETE FROM {{numbers}} WHERE n = 1")
	proxy.Strand()
	s.fails(conn.Commit(s.Context()), dialect.Transient)
	conn.Release()
	s.must(s.await(s.transact("DELETE FROM {{numbers}} WHERE n = 1")))
}

// testFullServer wants a slow query left alone when there is no room to ask about it.
func testFullServer(s *owned) {
	if s.engine.oneConnection == "" {
		s.Skipf("the server has no limit of connections for one user")
	}
	s.must(s.db.Close())
	s.grant(s.engine.oneConnection)
	s.db = s.connect(s.plain.URL, dialect.Options{StallTimeout: 200 * time.Millisecond})
	s.equal(lines(s.query(s.reader(s.db), s.engine.brief)), "1")
	_, err := s.db.Reader(s.Context())
	s.fails(err, dialect.Transient)
}

// count leases a reader for one query.
func (s *owned) count(from readable) ([]string, error) {
	conn, err := from.Reader(s.Context())
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows, err := s.tryQuery(conn, "SELECT count(*) FROM {{numbers}}")
	return lines(rows), err
}

func testReconnection(s *owned) {
	s.numbers()
	proxy := s.throughProxy(dialect.Options{})
	for _, conn := range []dialect.Conn{s.reader(s.db), s.reader(s.db)} {
		conn.Release()
	}
	proxy.Cut()
	// Each dead connection may fail once.
	for range 2 {
		if _, err := s.count(s.db); err != nil {
			s.fails(err, dialect.Transient)
		}
	}
	got, err := s.count(s.db)
	s.must(err)
	s.equal(got, "1000")

	// A lease never reconnects: its transaction would be gone unnoticed.
	conn := s.begin()
	proxy.Cut()
	for range 2 {
		_, err := conn.Exec(s.Context(), s.sql("DELETE FROM {{numbers}}"))
		s.fails(err, dialect.Transient)
	}
	s.holds("SELECT count(*) FROM {{numbers}}", "1000")
}

func testLostView(s *owned) {
	s.numbers()
	proxy := s.throughProxy(dialect.Options{})
	view := s.view(s.db, 2)
	got, err := s.count(view)
	s.must(err)
	s.equal(got, "1000")
	proxy.Cut()
	s.setUp("DELETE FROM {{numbers}}")
	s.must(s.await(background(func() error {
		for {
			// Until the server notices the cut, it may still lend the snapshot.
			switch got, err := s.count(view); {
			case err == nil && got[0] != "1000":
				return errors.New("a reader left the snapshot unnoticed")
			case err != nil && dialect.CauseOf(err) == dialect.ViewLost:
				return nil
			case err != nil && dialect.CauseOf(err) != dialect.Transient:
				return err
			}
		}
	})))
	_, err = s.count(view)
	s.fails(err, dialect.ViewLost)
}
