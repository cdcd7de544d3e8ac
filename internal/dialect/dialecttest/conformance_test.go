package dialecttest

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// The traits of a part.
const (
	// network needs a connection to break.
	network = 1 << iota
	// inserts takes the bulk path, which a server may forbid.
	inserts
)

// Each part gets a fresh database.
var parts = []struct {
	name   string
	test   func(*suite)
	traits int
}{
	{"types", testTypes, inserts},
	{"refusals", testRefusals, inserts},
	{"conversions", testConversions, inserts},
	{"large value", testLargeValue, inserts},
	{"awkward names", testAwkwardNames, inserts},
	{"describe", testDescribe, 0},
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
	{"view", testView, 0},
	{"ledger", testLedger, 0},
	{"share lock", testShareLock, 0},
	{"password", testPassword, network},
	{"cut stream", testCutStream, network},
	{"cut load", testCutLoad, network | inserts},
	{"cut commit", testCutCommit, network},
	{"stall", testStall, network},
	{"stall in mid-work", testStallInMidWork, network},
	{"slow client", testSlowClient, network},
	{"orphan", testOrphan, network},
	{"full server", testFullServer, network},
	{"reconnection", testReconnection, network},
	{"lost view", testLostView, network},
}

func TestConformance(t *testing.T) {
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	for _, engine := range dbtest.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			for _, part := range parts {
				if engine.Start != nil || part.traits&network == 0 {
					t.Run(part.name, func(t *testing.T) { part.test(newSuite(t, engine.Fresh(t))) })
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
			t.Run(part.name, func(t *testing.T) { part.test(newSuite(t, dbtest.MariaDB(t))) })
		}
	}
}
