package conformance

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// endless has more rows than a test could ever read. The hint makes MySQL stream it.
const endless = "SELECT /*+ NO_BNL() */ a.n, d.n FROM {{numbers}} a, {{numbers}} b, {{numbers}} c, {{numbers}} d"

// readUntilError returns the error that ends a result.
func readUntilError(rows dialect.Rows) error {
	for {
		if _, err := rows.Read(); err != nil {
			return err
		}
	}
}

// works checks that the pool still gives good connections.
func (s *suite) works() {
	s.Helper()
	for _, conn := range []dialect.Conn{s.reader(s.db), s.begin()} {
		s.equal(lines(s.query(conn, "SELECT 1{{DUAL}}")), "1")
		conn.Release()
	}
}

func testFailingStream(s *suite) {
	s.numbers()
	rows, err := s.reader(s.db).Query(s.Context(), s.sql(s.engine.failing))
	if err == nil {
		defer rows.Close()
		s.fails(readUntilError(rows), dialect.BadData, dialect.BadStatement)
		_, err = rows.Read()
	}
	s.fails(err, dialect.BadData, dialect.BadStatement)
}

func testAbandonedStream(s *suite) {
	s.numbers()
	for _, closes := range []bool{true, false} {
		conn := s.reader(s.db)
		s.must(s.await(background(func() error {
			defer conn.Release()
			rows, err := conn.Query(s.Context(), s.sql(endless))
			if err != nil {
				return err
			}
			if _, err := rows.Read(); err != nil || !closes {
				return err
			}
			return rows.Close()
		})))
		s.works()
	}
}

func testCancellation(s *suite) {
	s.numbers()
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	type step func(ctx context.Context, conn dialect.Conn, cancel func()) error
	cancelled := func(name string, during bool, work step) {
		s.run(name, func(s *suite) {
			ctx, cancel := context.WithCancel(s.Context())
			defer cancel()
			conn := s.begin()
			s.exec(conn, "INSERT INTO {{t}} VALUES (-1, 'undone')")
			done := background(func() error {
				defer conn.Release()
				return work(ctx, conn, cancel)
			})
			if during {
				s.blocked(done)
				cancel()
			}
			if err := s.await(done); !errors.Is(err, context.Canceled) {
				s.Errorf("got %v, want the context's error", err)
			}
			s.works()
			s.holds("SELECT count(*) FROM {{t}}", "0")
		})
	}
	cancelled("exec", true, func(ctx context.Context, conn dialect.Conn, _ func()) error {
		_, err := conn.Exec(ctx, s.sql(s.engine.slow))
		return err
	})
	cancelled("query", true, func(ctx context.Context, conn dialect.Conn, _ func()) error {
		rows, err := conn.Query(ctx, s.sql(s.engine.slow))
		if err != nil {
			return err
		}
		defer rows.Close()
		return readUntilError(rows)
	})
	cancelled("stream", false, func(ctx context.Context, conn dialect.Conn, cancel func()) error {
		rows, err := conn.Query(ctx, s.sql(endless))
		if err != nil {
			return err
		}
		defer rows.Close()
		cancel()
		return readUntilError(rows)
	})
	reader := s.reader(s.db)
	load := s.plan(reader, "t", dialect.Insert)
	endlessLoad := func(ctx context.Context, conn dialect.Conn, cancel func()) error {
		_, err := conn.Load(ctx, load, generate(math.MaxInt32, nil, func(i int) record.Row {
			if i == 3000 {
				cancel()
			}
			return pair(i, "x")
		}))
		return err
	}
	cancelled("load", false, endlessLoad)
	cancelled("attempt", false, func(ctx context.Context, conn dialect.Conn, cancel func()) error {
		return conn.Attempt(ctx, func() error { return endlessLoad(ctx, conn, cancel) })
	})
	cancelled("commit", false, func(ctx context.Context, conn dialect.Conn, cancel func()) error {
		cancel()
		return conn.Commit(ctx)
	})
}

func testPool(s *suite) {
	db := s.connect(s.open, dialect.Options{MaxConnections: 1})
	held := s.reader(db)
	lease := func(ctx context.Context) <-chan error {
		return background(func() error {
			conn, err := db.Reader(ctx)
			if err == nil {
				conn.Release()
			}
			return err
		})
	}
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	impatient, patient := lease(ctx), lease(s.Context())
	s.blocked(patient)
	cancel()
	if err := s.await(impatient); !errors.Is(err, context.Canceled) {
		s.Errorf("got %v, want the context's error", err)
	}
	held.Release()
	s.must(s.await(patient))
}

func (s *suite) view(db dialect.Database, readers int) dialect.View {
	s.Helper()
	request := dialect.ViewRequest{Readers: readers}
	if s.grant == nil {
		// As a migration asks, of a user whose privileges are what they are.
		conn := s.reader(db)
		request.Tables, request.Weaker = []schema.TableName{s.describe(conn, "numbers").Name}, true
		conn.Release()
	} else if s.engine.viewGrant != "" {
		s.grant(s.engine.viewGrant)
	}
	time.Sleep(s.engine.settle)
	// A view outlives the context that opened it.
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	view, err := db.View(ctx, request)
	s.must(err)
	s.Cleanup(func() { _ = view.Close() })
	if view.Weakness() != "" {
		s.Skipf("%s", view.Weakness())
	}
	return view
}

func testView(s *suite) {
	s.numbers()
	const count = "SELECT count(*) FROM {{numbers}}"
	view := s.view(s.db, 3)
	for round := range 2 {
		s.must(s.await(s.transact("DELETE FROM {{numbers}} WHERE n = ?", integer(int64(round)))))
		for _, conn := range []dialect.Conn{s.reader(view), s.reader(view), s.reader(view)} {
			s.describe(conn, "numbers")
			s.equal(lines(s.query(conn, count)), "1000")
			conn.Release()
		}
	}

	// A mistake in one query does not cost the snapshot.
	conn := s.reader(view)
	_, err := s.tryQuery(conn, "SELECT absent FROM {{numbers}}")
	s.fails(err, dialect.BadStatement)
	conn.Release()
	for _, conn := range []dialect.Conn{s.reader(view), s.reader(view), s.reader(view)} {
		s.equal(lines(s.query(conn, count)), "1000")
		conn.Release()
	}
	s.equal(lines(s.query(s.reader(s.db), count)), "998")

	s.must(view.Close())
	s.must(s.await(s.transact("DROP TABLE {{numbers}}{{PURGE}}")))
}
