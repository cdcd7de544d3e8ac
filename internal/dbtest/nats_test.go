package dbtest_test

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestBrokerKeepsOrLosesItsStreams(t *testing.T) {
	broker := dbtest.NATS(t, dbtest.NATSSettings{})
	conn, err := nats.Connect(broker.Proxy(t).URL)
	dbtest.Require(t, err)
	js, err := jetstream.New(conn)
	dbtest.Require(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "KEPT"})
	conn.Close()
	dbtest.Require(t, err)

	dbtest.Require(t, broker.Restart())
	if got := broker.Streams(); !slices.Equal(got, []string{"KEPT"}) {
		t.Errorf("after a restart, the streams are %q", got)
	}
	dbtest.Require(t, broker.RestartEmpty())
	if got := broker.Streams(); len(got) != 0 {
		t.Errorf("after the loss of the store, the streams are %q", got)
	}
}
