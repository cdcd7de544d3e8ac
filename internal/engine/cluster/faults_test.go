package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
)

func TestVanishedWorkersLoanGoesToAnother(t *testing.T) {
	r, lost, heir := newRig(t), newGate(), newGate()
	proxy := r.broker.Proxy(t)
	r.join("lost", Access{URL: proxy.URL}, 1, lost.do)
	ending := r.lend("a")
	receive(r, lost.began)
	r.join("heir", r.access, 1, heir.do)
	proxy.Stall()
	receive(r, heir.began)
	r.awaitState("lost", loan.Lost)

	proxy.Cut()
	receive(r, lost.cancelled)
	close(heir.open)
	r.wantDone(ending, "heir", 1)
	r.awaitRoom(2)
}

func TestLateReportWins(t *testing.T) {
	r, g := newRig(t), newGate()
	proxy := r.broker.Proxy(t)
	r.join("late", Access{URL: proxy.URL}, 1, g.do)
	ending := r.lend("a")
	receive(r, g.began)
	proxy.Stall()
	close(g.open)
	r.awaitState("late", loan.Lost)
	proxy.Cut()
	r.wantDone(ending, "late", 1)
	if len(g.began) > 0 {
		t.Error("the loan was done again")
	}
}

// lendToTheEnd lends again what has waited too long, as it may while the only worker is kept for a suspect.
func (r *rig) lendToTheEnd(id string) <-chan loan.Ending {
	last := make(chan loan.Ending, 1)
	go func() {
		var got loan.Ending
		for got.Report == nil && !got.Deadly {
			select {
			case got = <-r.round.Lend(loan.Loan{ID: id}, got.Deaths):
				got.Acknowledge()
			case <-r.Context().Done():
				return
			}
		}
		last <- got
	}()
	return last
}

func TestDeadlyLoanSparesTheInnocent(t *testing.T) {
	r := newRig(t)
	deaths := make(chan struct{}, 99)
	startMortal := func(n int) {
		proxy := r.broker.Proxy(t)
		var w atomic.Pointer[runningWorker]
		started := r.join(fmt.Sprint("w", n), Access{URL: proxy.URL}, 3, func(ctx context.Context, l loan.Loan) loan.Report {
			if l.ID != "deadly" {
				sleep(ctx, testDeadline/2)
			} else if sleep(ctx, testDeadline/10) {
				proxy.Stall()
				w.Load().stop()
				deaths <- struct{}{}
			}
			return succeed(ctx, l)
		})
		w.Store(&started)
	}
	startMortal(0)
	deadly, innocents := r.lendToTheEnd("deadly"), []<-chan loan.Ending{r.lendToTheEnd("a"), r.lendToTheEnd("b")}
	for n := range deadlyDeaths {
		receive(r, deaths)
		startMortal(n + 1)
	}
	r.wantUnanswered(deadly, deadlyDeaths, true)
	for _, spared := range innocents {
		if got := receive(r, spared); got.Report == nil || got.Deaths == 0 || got.Deaths > loan.SuspectDeaths {
			t.Errorf("an innocent loan has ended as %+v", got)
		}
	}
}

func TestSuspectWaitsForSolitude(t *testing.T) {
	r, g := newRig(t), newGate()
	r.join("w", r.access, 4, g.do)
	innocent := r.lend("innocent")
	receive(r, g.began)
	suspect := r.round.Lend(loan.Loan{ID: "suspect"}, loan.SuspectDeaths)
	r.awaitRoom(0)
	r.wantUnanswered(r.lend("unwanted"), 0, false)
	if len(g.began) > 0 {
		t.Fatalf("%s has begun beside another", <-g.began)
	}
	close(g.open)
	r.wantDone(innocent, "w", 0)
	r.wantDone(suspect, "w", loan.SuspectDeaths)
	r.awaitRoom(4)
}

func TestBrokerRestart(t *testing.T) {
	for name, restart := range map[string]func(*dbtest.Broker) error{
		"with its store": (*dbtest.Broker).Restart, "without": (*dbtest.Broker).RestartEmpty,
	} {
		t.Run(name, func(t *testing.T) {
			r, g := newRig(t), newGate()
			r.join("w", r.access, 2, g.do)
			held := r.lend("held")
			receive(r, g.began)
			r.broker.Kill()
			r.awaitRoom(0)
			meanwhile := r.lend("meanwhile")
			r.must(restart(r.broker))
			receive(r, g.began)
			close(g.open)
			r.wantDone(held, "w", 0)
			r.wantDone(meanwhile, "w", 0)
			r.eventually("the stream is empty", func() bool { return r.stored() == 0 })
			if len(g.began) > 0 || r.logs.count("NATS is lost") != 2 || r.logs.count("NATS is back") != 2 {
				t.Error("a loan was repeated, or the outage is not logged once on each side")
			}
		})
	}
}

func TestLongOutageIsNoDeath(t *testing.T) {
	r, g := newRig(t), newGate()
	r.join("w", r.access, 1, g.do)
	ending := r.round.Lend(loan.Loan{ID: "a"}, loan.SuspectDeaths)
	receive(r, g.began)
	r.broker.Kill()
	r.wantUnanswered(ending, loan.SuspectDeaths, false)
	receive(r, g.cancelled)
	r.must(r.broker.Restart())
	close(g.open)
	r.awaitRoom(1)
	r.wantDone(r.lend("b"), "w", 0)

	r.broker.Kill()
	r.round.End()
	if r.logs.count("nats stream rm LEVADA_R") != 1 || r.logs.count("a worker is lost") != 0 {
		t.Error("the stream that is left is not named, or the worker was blamed")
	}
}

func TestCoordinatorRestart(t *testing.T) {
	r, g := newRig(t), newGate()
	w := r.join("w", r.access, 1, g.do)
	r.lend("held")
	r.lend("leftover")
	receive(r, g.began)
	r.crash()
	r.connect("v1")
	r.begin("R")
	if got := r.stored(); got != 0 {
		t.Errorf("%d messages are left over", got)
	}
	receive(r, g.cancelled)
	r.awaitRoom(1)
	close(g.open)
	r.wantDone(r.lend("new"), "w", 0)
	if got := receive(r, g.began); got != "new" || len(w.returned) > 0 {
		t.Errorf("the worker has begun %s, or has returned", got)
	}
	r.round.End()
	r.must(receive(r, w.returned))
}

const freezableWorkerURL = "LEVADA_TEST_WORKER_URL"

// workToBeFrozen is a process whose first Do lasts until it is cancelled.
func workToBeFrozen(url string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	var calls atomic.Int64
	_ = Work(ctx, Access{URL: url}, WorkerSettings{Name: "w", Version: "v1"}, borrow(1, func(ctx context.Context, l loan.Loan) loan.Report {
		if calls.Add(1) == 1 {
			fmt.Println("begun")
			sleep(ctx, time.Hour)
		}
		return succeed(ctx, l)
	}))
	cancel()
	os.Exit(0)
}

func TestFrozenWorkerStartsAgain(t *testing.T) {
	r := newRig(t)
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stdout = append(os.Environ(), freezableWorkerURL+"="+r.broker.URL), &r.logs
	r.must(child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	r.awaitRoom(1)
	ending := r.lend("a")
	r.eventually("it has begun", func() bool { return r.logs.count("begun") == 1 })
	r.must(child.Process.Signal(syscall.SIGSTOP))
	r.awaitState("w", loan.Lost)
	r.must(child.Process.Signal(syscall.SIGCONT))
	r.wantDone(ending, "w", 1)
}
