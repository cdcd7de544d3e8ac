// Package conformance holds the checks that every dialect must pass on a real
// server. The tests run them on private servers, and levada selftest on a user's,
// so they touch only tables of their own and change no setting beyond their sessions.
package conformance

import (
	"context"
	"maps"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
)

// T is what the checks need of testing.T.
type T interface {
	Context() context.Context
	Helper()
	Name() string
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Sub(name string, check func(T))
}

// Opener opens the database under test anew.
type Opener func(dialect.Options) (dialect.Database, error)

// witness reaches the database by another way than the dialect's.
type witness interface {
	// RunEach runs statements in one session.
	RunEach(statements []string) error
	// Query joins columns with "|", and spells NULL as NULL.
	Query(sql string) ([]string, error)
}

// The traits of a part.
const (
	// inserts takes the bulk path, which a server may forbid.
	inserts = 1 << iota
)

// part is a check that needs no table of another.
type part struct {
	name   string
	check  func(*suite)
	traits int
}

var parts = []part{
	{"types", testTypes, inserts},
	{"refusals", testRefusals, inserts},
	{"conversions", testConversions, inserts},
	{"large value", testLargeValue, inserts},
	{"awkward names", testAwkwardNames, inserts},
	{"describe", testDescribe, 0},
	{"schema", testSchema, 0},
	{"parameters", testParameters, 0},
	{"exec", testExec, 0},
	{"key order", testKeyOrder, 0},
	{"select", testSelect, 0},
	{"statements", testStatements, 0},
	{"long loads", testLongLoads, inserts},
	{"load faults", testLoadFaults, inserts},
	{"defaults", testDefaults, inserts},
	{"transactions", testTransactions, 0},
	{"attempt", testAttempt, 0},
	{"causes", testCauses, 0},
	{"failing stream", testFailingStream, 0},
	{"abandoned stream", testAbandonedStream, 0},
	{"cancellation", testCancellation, 0},
	{"pool", testPool, 0},
	{"snapshot", testView, 0},
	{"ledger", testLedger, 0},
	{"share lock", testShareLock, 0},
	{"particulars", testParticulars, 0},
}

func testParticulars(s *suite) {
	for _, name := range slices.Sorted(maps.Keys(s.engine.own)) {
		s.run(name, s.engine.own[name])
	}
}
