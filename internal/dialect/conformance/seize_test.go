package conformance

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

const chunk = "0123456789abcdef0123456789abcdef"

func testSeize(s *owned) {
	conn := s.writer()
	seizer, ok := conn.(dialect.Seizer)
	if !ok {
		conn.Release()
		if s.plain.Engine == "postgres" || s.plain.Engine == "mysql" {
			s.Errorf("a writer cannot seize")
		}
		return
	}
	s.fails(seizer.Seize(s.Context(), chunk), dialect.BadStatement)
	s.must(conn.Begin(s.Context()))
	for _, name := range []string{"", chunk + "0", "a'"} {
		s.fails(seizer.Seize(s.Context(), name), dialect.BadStatement)
	}
	conn.Release()
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	s.sub("from an idle holder", testSeizeFromIdle)
	s.sub("from a stalled load", testSeizeFromStalledLoad)
	s.sub("spares others", testSeizeSparesOthers)
	s.sub("from another user", testSeizeFromAnotherUser)
}

// seized begins a transaction that has the name.
func (s *owned) seized(db dialect.Database, name string) dialect.Conn {
	s.Helper()
	conn, err := db.Writer(s.Context())
	s.must(err)
	s.Cleanup(conn.Release)
	s.must(conn.Begin(s.Context()))
	s.must(s.await(seizing(s.Context(), conn, name)))
	return conn
}

func seizing(ctx context.Context, conn dialect.Conn, name string) <-chan error {
	return background(func() error { return conn.(dialect.Seizer).Seize(ctx, name) })
}

func testSeizeFromIdle(s *owned) {
	holder := s.seized(s.db, chunk)
	s.exec(holder, "INSERT INTO {{t}} VALUES (-1, 'frozen')")
	conn := s.seized(s.db, chunk)
	s.exec(conn, "INSERT INTO {{t}} VALUES (-1, 'repeated')")
	s.commit(conn)
	s.fails(holder.Commit(s.Context()), dialect.Transient)
	s.holds("SELECT v FROM {{t}} WHERE k = -1", "repeated")
}

func testSeizeFromStalledLoad(s *owned) {
	proxy := s.plain.Proxy(s.t)
	holder := s.seized(s.connect(proxy.URL, dialect.Options{}), chunk)
	s.exec(holder, "INSERT INTO {{t}} VALUES (-2, 'frozen')")
	load := s.plan(holder, "t", dialect.Insert)
	proxy.StallAfter(100_000)
	loaded := background(func() error {
		_, err := holder.Load(s.Context(), load, generate(math.MaxInt32, io.EOF, func(i int) record.Row { return pair(i, "frozen") }))
		return err
	})
	for proxy.Counts().Stalls == 0 {
		time.Sleep(time.Millisecond)
	}
	conn := s.seized(s.db, chunk)
	s.exec(conn, "INSERT INTO {{t}} VALUES (-2, 'repeated'), (0, 'repeated')")
	s.commit(conn)
	proxy.Cut()
	s.fails(s.await(loaded), dialect.Transient)

	// This holder's client stands still, and wakes to what the server has sent.
	holder = s.seized(s.db, chunk)
	_, err := holder.Load(s.Context(), load, generate(300_000, io.EOF, func(i int) record.Row {
		if i == 100_000 {
			thief, err := s.db.Writer(s.Context())
			if err == nil {
				defer thief.Release()
				err = errors.Join(thief.Begin(s.Context()), s.await(seizing(s.Context(), thief, chunk)))
			}
			if err != nil {
				s.Errorf("%v", err)
			}
		}
		return pair(i+1, "frozen")
	}))
	s.fails(err, dialect.Transient)
	s.holds("SELECT count(*) FROM {{t}} WHERE v = 'frozen'", "0")
}

func testSeizeSparesOthers(s *owned) {
	neighbour, err := s.plain.Server.NewDatabase()
	s.must(err)
	spared := []dialect.Conn{s.seized(s.db, "ff"), s.seized(s.connect(neighbour.URL, dialect.Options{}), chunk)}
	for _, commits := range []bool{true, false} {
		db := s.connect(s.plain.URL, dialect.Options{MaxConnections: 1})
		conn := s.seized(db, chunk)
		s.must(s.await(seizing(s.Context(), conn, chunk)))
		if commits {
			s.must(conn.Commit(s.Context()))
		} else {
			conn.Release()
			conn, err = db.Writer(s.Context())
			s.must(err)
			s.Cleanup(conn.Release)
		}
		s.must(conn.Begin(s.Context()))
		spared = append(spared, conn)
	}
	s.seized(s.db, chunk)
	// The administrator may end any session, so only the name protects them.
	s.seized(s.connect(s.plain.Admin().URL, dialect.Options{}), chunk).Release()
	for _, conn := range spared {
		s.commit(conn)
	}
}

func testSeizeFromAnotherUser(s *owned) {
	holder := s.seized(s.connect(s.plain.Admin().URL, dialect.Options{}), strings.ToUpper(chunk))
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	impatient, patient := s.begin(), s.begin()
	gaveUp, taken := seizing(ctx, impatient, chunk), seizing(s.Context(), patient, chunk)
	s.blocked(taken)
	cancel()
	if err := s.await(gaveUp); !errors.Is(err, context.Canceled) {
		s.Errorf("got %v, want the context's error", err)
	}
	impatient.Release()
	s.commit(holder)
	s.must(s.await(taken))
	s.exec(patient, "INSERT INTO {{t}} VALUES (-3, 'waited')")
	s.commit(patient)
}
