// Package dialecttest is the conformance suite that every dialect must pass.
// What differs between engines is data, in a file for each.
package dialecttest

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// Opener is a dialect's Open.
type Opener func(url string, options dialect.Options) (dialect.Database, error)

// Run tests a dialect, each part on a fresh database:
//
//	dialecttest.Run(t, dbtest.Postgres, postgres.Open)
func Run(t *testing.T, fresh func(testing.TB) *dbtest.Database, open Opener) {
	// The first database starts its server, whose goroutines stay.
	hasServer := fresh(t).Server != nil
	running := goleak.IgnoreCurrent()
	for _, part := range []struct {
		name string
		test func(*suite)
		// network marks a part that needs a connection to break.
		network bool
	}{
		{"types", testTypes, false},
		{"refusals", testRefusals, false},
		{"large value", testLargeValue, false},
		{"awkward names", testAwkwardNames, false},
		{"describe", testDescribe, false},
		{"parameters", testParameters, false},
		{"exec", testExec, false},
		{"key order", testKeyOrder, false},
		{"select", testSelect, false},
		{"statements", testStatements, false},
		{"long loads", testLongLoads, false},
		{"load faults", testLoadFaults, false},
		{"defaults", testDefaults, false},
		{"transactions", testTransactions, false},
		{"attempt", testAttempt, false},
		{"causes", testCauses, false},
		{"failing stream", testFailingStream, false},
		{"abandoned stream", testAbandonedStream, false},
		{"cancellation", testCancellation, false},
		{"pool", testPool, false},
		{"view", testView, false},
		{"ledger", testLedger, false},
		{"share lock", testShareLock, false},
		{"password", testPassword, true},
		{"cut stream", testCutStream, true},
		{"cut load", testCutLoad, true},
		{"cut commit", testCutCommit, true},
		{"stall", testStall, true},
		{"reconnection", testReconnection, true},
		{"lost view", testLostView, true},
	} {
		if hasServer || !part.network {
			t.Run(part.name, func(t *testing.T) { part.test(newSuite(t, fresh(t), open)) })
		}
	}
	goleak.VerifyNone(t, running)
}
