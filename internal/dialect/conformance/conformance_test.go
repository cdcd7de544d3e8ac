package conformance

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type tested struct{ *testing.T }

func (t tested) Sub(name string, check func(T)) { t.Run(name, func(t *testing.T) { check(tested{t}) }) }

// owned is a suite on a database that the test has made, and may break the way to.
type owned struct {
	*suite
	t     *testing.T
	plain *dbtest.Database
}

func opener(url string) Opener {
	return func(options dialect.Options) (dialect.Database, error) { return open.Database(url, options) }
}

func own(t *testing.T, plain *dbtest.Database) *owned {
	s := &owned{newSuite(tested{t}, opener(plain.URL), plain, &scratch{}), t, plain}
	s.grant = func(sql string) { plain.AdminExec(t, fill(sql, plain.User)) }
	return s
}

// within is the same suite in another test.
func (s *owned) within(t *testing.T) *owned {
	inner := *s.suite
	inner.T = tested{t}
	return &owned{&inner, t, s.plain}
}

func (s *owned) sub(name string, check func(*owned)) {
	s.t.Run(name, func(t *testing.T) { check(s.within(t)) })
}

func (s *owned) connect(url string, options dialect.Options) dialect.Database {
	return s.suite.connect(opener(url), options)
}

// networkParts break connections.
var networkParts = map[string]func(*owned){
	"password": testPassword, "cut stream": testCutStream, "cut load": testCutLoad, "cut commit": testCutCommit, "stall": testStall,
	"stall in mid-work": testStallInMidWork, "slow client": testSlowClient, "orphan": testOrphan, "full server": testFullServer,
	"reconnection": testReconnection, "lost view": testLostView, "seize": testSeize,
}

func TestConformance(t *testing.T) {
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	for _, engine := range append(dbtest.Engines, dbtest.Hosted...) {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			embedded := engine.Fresh(t).Server == nil
			for _, part := range parts {
				t.Run(part.name, func(t *testing.T) { part.check(own(t, engine.Fresh(t)).suite) })
			}
			for name, check := range networkParts {
				if !embedded {
					t.Run(name, func(t *testing.T) { check(own(t, engine.Fresh(t))) })
				}
			}
		})
	}
}

func TestConformanceWithoutLocalInfile(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.AdminExec(t, "SET GLOBAL local_infile = 0")
	defer server.AdminExec(t, "SET GLOBAL local_infile = 1")
	for _, part := range parts {
		if part.traits&inserts != 0 {
			t.Run(part.name, func(t *testing.T) { part.check(own(t, dbtest.MariaDB(t)).suite) })
		}
	}
	t.Run("cut load", func(t *testing.T) { testCutLoad(own(t, dbtest.MariaDB(t))) })
}
