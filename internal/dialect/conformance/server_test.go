package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// TestServerOfItsOwn has the parts that need a server with TLS, or one to kill.
func TestServerOfItsOwn(t *testing.T) {
	for _, engine := range dbtest.Engines {
		if engine.Start == nil {
			continue
		}
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			plain := engine.Fresh(t)
			s := own(t, dbtest.Private(t, engine.Start, dbtest.Settings{TLS: true, Extra: engines[plain.Engine].lazyCommits}))
			s.sub("TLS", func(s *owned) { testTLS(s, plain) })
			s.sub("restart", testRestart)
		})
	}
}

func testTLS(s *owned, withoutTLS *dbtest.Database) {
	trusting := dialect.Options{CAFile: s.plain.Server.CAFile, ServerName: dbtest.CertificateName}
	s.db = s.connect(s.plain.URL, trusting)
	if cipher := lines(s.query(s.reader(s.db), s.engine.cipher)); !strings.Contains(fmt.Sprint(cipher), "TLS_") {
		s.Errorf("the cipher is %q", cipher)
	}
	s.run("large value", testLargeValue)

	for _, c := range []struct {
		url, hint string
		options   dialect.Options
	}{
		{s.plain.URL, "tls_server_name", dialect.Options{CAFile: trusting.CAFile}},
		{s.plain.URL, "tls_server_name", dialect.Options{CAFile: trusting.CAFile, ServerName: "other.test"}},
		{s.plain.URL, "tls_ca_file", dialect.Options{ServerName: trusting.ServerName}},
		{s.plain.URL, "tls_ca_file", dialect.Options{CAFile: dbtest.OtherCAFile(s.t), ServerName: trusting.ServerName}},
		{withoutTLS.URL, "TLS", trusting},
	} {
		conn, err := s.connect(c.url, c.options).Reader(s.Context())
		if s.mentions(err, dialect.Unusable, c.hint); err == nil {
			conn.Release()
		}
	}
}

// testRestart kills, straight after a commit, a server that is set to put off
// writing its commits.
func testRestart(s *owned) {
	s.numbers()
	// This commit makes the earlier ones durable too.
	s.must(s.await(s.transact("UPDATE {{numbers}} SET n = -1 WHERE n = 0")))
	view := s.view(s.db, 1)
	s.must(s.await(s.transact("DELETE FROM {{numbers}} WHERE n < 10")))
	s.plain.Server.Kill()
	s.must(s.plain.Server.Restart())
	s.holds("SELECT count(*) FROM {{numbers}}", "990")

	// A new snapshot may bear the name of the old.
	s.view(s.connect(s.plain.URL, dialect.Options{}), 1)
	for from, lost := range map[readable]bool{view: true, s.db: false} {
		// A dead connection may fail once.
		_, err := s.count(from)
		if err != nil && dialect.CauseOf(err) == dialect.Transient {
			_, err = s.count(from)
		}
		if lost {
			s.fails(err, dialect.ViewLost)
		} else {
			s.must(err)
		}
	}
}
