package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
)

func TestLoanFromBeginToEnd(t *testing.T) {
	r := newRig(t)
	w := r.start(r.access, WorkerSettings{Name: "w", Version: "v1", Once: true}, func(_ context.Context, briefing []byte) (loan.Borrower, error) {
		return fakeBorrower{2, func(_ context.Context, l loan.Loan) loan.Report {
			return loan.Report{Receipt: string(briefing), Rows: 7, Returns: []loan.Return{{Queue: l.Queue, File: l.File}}}
		}}, nil
	})
	r.awaitRoom(2)
	file := loan.File{Key: [16]byte{1}, Attributes: map[string]string{"\xff": "\x00\xfe"}, Content: make([]byte, loan.MaxContent)}
	ending := receive(r, r.round.Lend(loan.Loan{ID: "a", Queue: "q", File: file}, 0))
	if want := (&loan.Report{Receipt: "briefing", Rows: 7, Returns: []loan.Return{{Queue: "q", File: file}}}); !reflect.DeepEqual(ending.Report, want) {
		t.Fatalf("the report of %q is missing or altered", ending.Worker)
	}

	time.Sleep(2 * testDeadline) // in which the worker repeats its report
	if room, _ := r.round.Room(); room != 1 || r.stored() != 1 {
		t.Fatalf("before the acknowledgement, the room is %d and the stream has %d messages", room, r.stored())
	}
	ending.Acknowledge()
	r.awaitRoom(2)
	r.eventually("the message is acknowledged", func() bool { return r.stored() == 0 })
	if got := r.worker("w"); got.Chunks != 1 || got.Rows != 7 || got.RowsPerSecond == 0 || got.State != loan.Idle {
		t.Errorf("the worker is %+v", got)
	}

	if got := r.broker.Streams(); !slices.Equal(got, []string{"LEVADA_R"}) {
		t.Errorf("the streams are %q", got)
	}
	r.round.End()
	r.must(receive(r, w.returned))
	if got := r.broker.Streams(); len(got) > 0 {
		t.Errorf("%q is left", got)
	}
}

func TestManyLoansAreEachDoneOnce(t *testing.T) {
	const loans = 2000
	r := newRig(t)
	var done, reported atomic.Int64
	for _, name := range []string{"a", "b", "c"} {
		r.join(name, r.access, 8, func(ctx context.Context, l loan.Loan) loan.Report {
			done.Add(1)
			return succeed(ctx, l)
		})
	}
	var ending sync.WaitGroup
	began := time.Now()
	for n := 0; n < loans; {
		room, changed := r.round.Room()
		if room == 0 {
			receive(r, changed)
			continue
		}
		n++
		id := fmt.Sprint(n)
		ended := r.lend(id)
		ending.Go(func() {
			got := <-ended
			if got.Report != nil && got.Report.Receipt == id {
				reported.Add(1)
			}
			got.Acknowledge()
		})
	}
	ending.Wait()
	t.Logf("%.0f loans a second", loans/time.Since(began).Seconds())
	if done.Load() != loans || reported.Load() != loans {
		t.Errorf("%d were done and %d reported", done.Load(), reported.Load())
	}
}

func TestWorkerTakesNoMoreThanItsSlots(t *testing.T) {
	r, g := newRig(t), newGate()
	r.join("w", r.access, 1, g.do)
	first := r.lend("first")
	receive(r, g.began)
	second := r.lend("second")
	if status := r.round.Status(); status.Offered != 1 || status.InHand != 1 {
		t.Errorf("the status is %+v", status)
	}
	r.wantUnanswered(second, 0, false)
	close(g.open)
	r.wantDone(first, "w", 0)
	r.eventually("the stale message is dropped", func() bool { return r.stored() == 0 })
	if len(g.began) > 0 {
		t.Error("a loan that was over has been begun")
	}
}

func TestLeavingIsNoDeath(t *testing.T) {
	r, g := newRig(t), newGate()
	first := r.join("first", r.access, 1, g.do)
	ending := r.lend("a")
	receive(r, g.began)
	second := r.join("second", r.access, 1, g.do)
	first.stop()
	r.must(receive(r, first.returned))
	receive(r, g.began)
	second.stop()
	r.awaitState("second", loan.Left)
	if len(ending) == 0 {
		t.Error("the loan has outlasted the last worker")
	}
	r.wantUnanswered(ending, 0, false)
}

func TestFaultPausesTheWorker(t *testing.T) {
	r := newRig(t)
	r.join("w", r.access, 3, func(ctx context.Context, l loan.Loan) loan.Report {
		if l.ID == "bad" {
			return loan.Report{HandedBack: "no\x1b route\nto host", Faulted: true}
		}
		return succeed(ctx, l)
	})
	receive(r, r.lend("bad")).Acknowledge()
	if room, _ := r.round.Room(); room != 0 || r.worker("w").Reason != "no route to host" {
		t.Errorf("the room is %d, and the worker %+v", room, r.worker("w"))
	}
	r.awaitRoom(3)
	r.wantDone(r.lend("good"), "w", 0)
}

func TestOversizedAndMalformedMessages(t *testing.T) {
	r := newRig(t)
	huge := strings.Repeat("x", maxMessage)
	r.join("w", r.access, 1, func(ctx context.Context, l loan.Loan) loan.Report { return loan.Report{Receipt: huge} })
	epoch := r.round.(*round).about.Epoch
	subjects := []string{announceSubject, loansSubject(epoch)}
	for _, verb := range []string{verbJoin, verbHeartbeat, verbClaim, verbReport, "other"} {
		subjects = append(subjects, roundSubject(epoch, verb))
	}
	for _, subject := range subjects {
		for _, junk := range []string{"", "{}", "\xff\x01junk"} {
			r.must(r.coordinator.link.conn.Publish(subject, []byte(junk)))
		}
	}
	r.wantUnanswered(r.round.Lend(loan.Loan{Ticket: huge}, 0), 0, false)
	if got := receive(r, r.lend("a")).Report; got == nil || !strings.Contains(got.HandedBack, "cannot be sent") {
		t.Errorf("the report is %+v", got)
	}
	if got := r.round.Status().Workers; len(got) != 1 {
		t.Errorf("the workers are %+v", got)
	}
	if _, err := r.coordinator.Begin(t.Context(), "S", "flow", []byte(huge+"x")); !errors.Is(err, loan.ErrUnshareable) {
		t.Errorf("a huge briefing gives %v", err)
	}
	second, err := r.coordinator.Begin(t.Context(), "S", "flow", []byte(huge))
	r.must(err)
	r.round.End()
	r.round = second
	r.join("next", r.access, 1, succeed)
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	unfit := func(context.Context, []byte) (loan.Borrower, error) {
		return nil, fmt.Errorf("%w: PASSWORD is not set", loan.ErrUnfit)
	}
	for cause, w := range map[string]runningWorker{
		`version "v2"`:        r.start(r.access, WorkerSettings{Name: `version "v2"`, Version: "v2"}, borrow(1, succeed)),
		"PASSWORD is not set": r.start(r.access, WorkerSettings{Name: "PASSWORD is not set", Version: "v1"}, unfit),
	} {
		if err := receive(r, w.returned); !errors.Is(err, loan.ErrUnfit) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
		if got := r.worker(cause); got.State != loan.Refused || !strings.Contains(got.Reason, cause) {
			t.Errorf("the worker is %+v", got)
		}
	}
	if got := r.logs.count("a worker is refused"); got != 2 {
		t.Errorf("%d refusals are logged", got)
	}

	r.start(r.access, WorkerSettings{Name: "w", Version: "v2"}, borrow(1, succeed))
	r.awaitState("w", loan.Refused)
	r.connect("v2")
	r.begin("S")
	r.awaitRoom(1)
}

func TestWorkerWaitsForBrokerAndRuns(t *testing.T) {
	r := newBrokerRig(t, dbtest.NATSSettings{})
	r.broker.Kill()
	var opened atomic.Int64
	r.start(r.access, WorkerSettings{Name: "w", Version: "v1"}, func(context.Context, []byte) (loan.Borrower, error) {
		if opened.Add(1) == 1 {
			return nil, errors.New("the target is down")
		}
		return fakeBorrower{1, succeed}, nil
	})
	r.eventually("the worker says that it waits", func() bool { return r.logs.count("waiting for NATS") == 1 })
	r.must(r.broker.Restart())
	r.connect("v1")
	for range 2 {
		r.begin("R")
		r.awaitRoom(1)
		r.wantDone(r.lend("a"), "w", 0)
		r.round.End()
	}
	if opened.Load() != 3 || r.logs.count("the target is down") != 1 {
		t.Errorf("it was opened %d times", opened.Load())
	}
}
