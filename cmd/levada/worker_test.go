package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/levada-flow/levada/internal/dbtest"
)

// A script gets another version of levada without a second link.
func init() { release = os.Getenv("LEVADA_TEST_RELEASE") }

// TestWorkers runs scripts with a broker. Most hold a lock on the target's table until a
// worker has a chunk, since the coordinator would otherwise do all the work first.
func TestWorkers(t *testing.T) {
	t.Parallel()
	runMigrateScripts(t, "testdata/workers", nil)
}

// startBroker is "broker": $NATS is then the URL of a new one, which holds $NATS_PASSWORD.
func startBroker(ts *testscript.TestScript, _ bool, _ []string) {
	s, password := sceneOf(ts), "N"+rand.Text()
	broker := dbtest.NATS(s.t, dbtest.NATSSettings{Config: fmt.Sprintf("authorization { user: ann, password: %q }", password)})
	ts.Setenv("NATS", "nats://ann:"+password+"@"+broker.Address())
	ts.Setenv("NATS_AT", broker.Address())
	ts.Setenv("NATS_PASSWORD", password)

	conn, err := nats.Connect(ts.Getenv("NATS"))
	ts.Check(err)
	ts.Defer(conn.Close)
	everything, err := conn.SubscribeSync(">")
	ts.Check(err)
	ts.Check(conn.Flush())
	s.overhear = func() (heard []byte, err error) {
		last := conn.NewInbox()
		for err = conn.Publish(last, nil); err == nil; {
			var msg *nats.Msg
			if msg, err = everything.NextMsg(scriptPatience); err != nil || msg.Subject == last {
				break
			}
			heard = fmt.Appendf(heard, "%s %v %s\n", msg.Subject, msg.Header, msg.Data)
		}
		return heard, err
	}
}

// saveOverheard is "overheard FILE": it gets every message that has crossed the broker.
func saveOverheard(ts *testscript.TestScript, _ bool, args []string) {
	heard, err := sceneOf(ts).overhear()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), heard, 0o600))
}
