package cluster

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
)

const (
	testDeadline = 800 * time.Millisecond
	patience     = 30 * time.Second
)

func TestMain(m *testing.M) {
	if url := os.Getenv(freezableWorkerURL); url != "" {
		workToBeFrozen(url)
	}
	_ = flag.Set("test.parallel", "12") // the tests mostly wait
	goleak.VerifyTestMain(m)
}

type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) count(text string) int { return strings.Count(l.String(), text) }

// rig is a broker, a coordinator and its round.
type rig struct {
	*testing.T
	broker      *dbtest.Broker
	access      Access
	logs        logbook
	coordinator *Coordinator
	round       loan.Round
}

func newBrokerRig(t *testing.T, settings dbtest.NATSSettings) *rig {
	t.Parallel()
	r := &rig{T: t, broker: dbtest.NATS(t, settings)}
	r.access.URL = r.broker.URL
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.logs.String())
		}
	})
	return r
}

func newRig(t *testing.T) *rig {
	r := newBrokerRig(t, dbtest.NATSSettings{})
	r.connect("v1")
	r.begin("R")
	return r
}

func (r *rig) logger(side string) *slog.Logger {
	return slog.New(slog.NewTextHandler(&r.logs, nil)).With("side", side)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connect(version string) {
	r.Helper()
	var err error
	r.coordinator, err = Connect(r.Context(), r.access, Settings{version, testDeadline, r.logger("coordinator")})
	r.must(err)
	r.Cleanup(r.coordinator.Close)
}

func (r *rig) begin(repository string) {
	r.Helper()
	var err error
	r.round, err = r.coordinator.Begin(r.Context(), repository, "flow", []byte("briefing"))
	r.must(err)
}

// crash stops the coordinator without a word.
func (r *rig) crash() {
	dying := r.round.(*round)
	dying.ending.Do(func() {
		r.coordinator.link.close()
		dying.cancel()
		dying.running.Wait()
	})
}

type doer func(context.Context, loan.Loan) loan.Report

func succeed(_ context.Context, l loan.Loan) loan.Report {
	return loan.Report{Receipt: l.ID, Rows: 10, Bytes: 100}
}

// gate is a Do that waits to be let through.
type gate struct{ began, cancelled, open chan string }

func newGate() gate { return gate{make(chan string, 99), make(chan string, 99), make(chan string)} }

func (g gate) do(ctx context.Context, l loan.Loan) loan.Report {
	g.began <- l.ID
	select {
	case <-g.open:
		return succeed(ctx, l)
	case <-ctx.Done():
		g.cancelled <- l.ID
		return loan.Report{HandedBack: "cancelled"}
	}
}

type fakeBorrower struct {
	slots int
	do    doer
}

func (f fakeBorrower) Slots() int                                      { return f.slots }
func (f fakeBorrower) Do(ctx context.Context, l loan.Loan) loan.Report { return f.do(ctx, l) }
func (f fakeBorrower) Close() error                                    { return nil }

func borrow(slots int, do doer) loan.Opener {
	return func(context.Context, []byte) (loan.Borrower, error) { return fakeBorrower{slots, do}, nil }
}

type runningWorker struct {
	stop     context.CancelFunc
	returned chan error
}

func (r *rig) start(access Access, settings WorkerSettings, open loan.Opener) runningWorker {
	ctx, cancel := context.WithCancel(r.Context())
	w := runningWorker{cancel, make(chan error, 1)}
	settings.Log = r.logger(settings.Name)
	var running sync.WaitGroup
	running.Go(func() { w.returned <- Work(ctx, access, settings, open) })
	r.Cleanup(running.Wait)
	return w
}

// join starts a worker, and waits until the coordinator knows it.
func (r *rig) join(name string, access Access, slots int, do doer) runningWorker {
	r.Helper()
	w := r.start(access, WorkerSettings{Name: name, Version: "v1", Once: true}, borrow(slots, do))
	r.awaitState(name, loan.Idle, loan.Working)
	return w
}

func (r *rig) worker(name string) loan.Worker {
	for _, w := range r.round.Status().Workers {
		if w.Name == name {
			return w
		}
	}
	return loan.Worker{}
}

func (r *rig) awaitState(name string, states ...loan.State) {
	r.Helper()
	r.eventually(name+" is "+string(states[0]), func() bool {
		state := r.worker(name).State
		return state == states[0] || state == states[len(states)-1]
	})
}

func (r *rig) awaitRoom(want int) {
	r.Helper()
	for room, changed := r.round.Room(); room != want; room, changed = r.round.Room() {
		receive(r, changed)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			r.Fatalf("it never came about that %s: %+v", what, r.round.Status())
		}
	}
}

func receive[T any](r *rig, from <-chan T) T {
	r.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(patience):
		r.Fatal("nothing came")
		panic("unreachable")
	}
}

func (r *rig) lend(id string) <-chan loan.Ending { return r.round.Lend(loan.Loan{ID: id}, 0) }

// wantDone acknowledges an ending, which must be a success.
func (r *rig) wantDone(ending <-chan loan.Ending, worker string, deaths int) {
	r.Helper()
	got := receive(r, ending)
	if got.Report == nil || got.Report.HandedBack != "" || got.Worker != worker || got.Deaths != deaths || got.Deadly {
		r.Fatalf("got %+v with %+v, want success from %s after %d deaths", got, got.Report, worker, deaths)
	}
	got.Acknowledge()
}

func (r *rig) wantUnanswered(ending <-chan loan.Ending, deaths int, deadly bool) {
	r.Helper()
	got := receive(r, ending)
	if got.Report != nil || got.Deaths != deaths || got.Deadly != deadly {
		r.Fatalf("got %+v, want no report, %d deaths and deadly %t", got, deaths, deadly)
	}
	got.Acknowledge()
}

// stored counts the messages in the stream.
func (r *rig) stored() uint64 {
	r.Helper()
	stream, err := r.coordinator.link.js.Stream(r.Context(), "LEVADA_R")
	r.must(err)
	return stream.CachedInfo().State.Msgs
}
