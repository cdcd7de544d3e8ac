package cluster

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// desk is a book with one loan, under a clock that the test moves.
type desk struct {
	*book
	ending <-chan loan.Ending
	stamp  uint64
}

func atDesk(t *testing.T, deaths int, test func(*testing.T, *desk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{book: newBook(defaultDeadline, slog.New(slog.DiscardHandler), func(string, []byte) {})}
		d.ending = d.enter(1, []byte("offer"), deaths)
		test(t, d)
	})
}

func (d *desk) from(id string) standing {
	d.stamp++
	return standing{ID: id, Name: id, Stamp: d.stamp, Slots: 1}
}

func (d *desk) wait(beats int) {
	for range beats {
		time.Sleep(d.beat)
		d.pass(d.beat)
		d.echo()
	}
}

func TestOnlyTheHolderHandsBack(t *testing.T) {
	atDesk(t, 0, func(t *testing.T, d *desk) {
		d.claim(claim{d.from("a"), 1, false})
		if got := d.claim(claim{d.from("b"), 1, false}); got != taken {
			t.Errorf("a second claim gets %q", got)
		}
		d.wait(beatsPerDeadline + 1)
		d.claim(claim{d.from("b"), 1, false})
		if got, _ := d.report(result{d.from("a"), 1, loan.Report{HandedBack: "late"}}, ""); got != taken || len(d.ending) > 0 {
			t.Fatalf("a late handing back gets %q", got)
		}
		d.report(result{d.from("a"), 1, loan.Report{}}, "")
		if got := <-d.ending; got.Worker != "a" || got.Report == nil {
			t.Errorf("a late success ends as %+v", got)
		}
		if stop := d.heartbeat(heartbeat{Worker: d.from("b"), Doing: []uint64{1}}); !slices.Equal(stop, []uint64{1}) {
			t.Errorf("the other worker is told to stop %v", stop)
		}
	})
}

func TestFrozenCoordinatorBlamesNobody(t *testing.T) {
	for _, frozen := range []time.Duration{4 * time.Second, time.Hour} {
		atDesk(t, 0, func(t *testing.T, d *desk) {
			d.claim(claim{d.from("a"), 1, false})
			d.wait(2)
			time.Sleep(frozen)
			d.echo()
			d.wait(1)
			if got := d.status().Workers[0]; got.State != loan.Working {
				t.Errorf("after %s, the worker is %s", frozen, got.State)
			}
		})
	}
}

func TestOvertakenHeartbeatFreesNothing(t *testing.T) {
	atDesk(t, 0, func(t *testing.T, d *desk) {
		early := heartbeat{Worker: d.from("a")}
		d.claim(claim{d.from("a"), 1, false})
		if d.heartbeat(early); d.status().InHand != 1 {
			t.Error("an earlier heartbeat has freed the loan")
		}
		if d.heartbeat(heartbeat{Worker: d.from("a")}); d.status().InHand != 0 {
			t.Error("a later heartbeat has not")
		}
	})
}

func TestSuspectWithNoWorkerLeftIsDeadly(t *testing.T) {
	atDesk(t, loan.SuspectDeaths, func(t *testing.T, d *desk) {
		if got := d.claim(claim{d.from("a"), 1, false}); got != goAlone {
			t.Errorf("the claim gets %q", got)
		}
		d.wait(4 * beatsPerDeadline)
		if got := <-d.ending; !got.Deadly || got.Deaths != loan.SuspectDeaths {
			t.Errorf("it ends as %+v, though it was never begun", got)
		}
	})
}

func TestRosterIsBoundedAndKeepsNamesApart(t *testing.T) {
	atDesk(t, 0, func(t *testing.T, d *desk) {
		for _, id := range []string{"a", "b"} {
			d.heartbeat(heartbeat{Worker: standing{ID: id, Name: "same\x1b\u202e", Stamp: 1}})
		}
		for n := range 50 {
			time.Sleep(time.Millisecond)
			d.refuse(fmt.Sprint(n), fmt.Sprint(n), "no")
		}
		got := d.status().Workers
		if len(got) != 2+goneKept || got[0].Name != "same" || got[1].Name != "same (2)" || got[2].Name != "30" {
			t.Errorf("the workers are %+v", got)
		}
	})
}

func TestRatesAreOfTheLastTenSeconds(t *testing.T) {
	atDesk(t, 0, func(t *testing.T, d *desk) {
		m := d.hear(d.from("a"))
		for range 250 {
			m.count(loan.Report{Rows: 10}, time.Now())
			time.Sleep(100 * time.Millisecond)
		}
		if got := m.status(time.Now()).RowsPerSecond; got < 99 || got > 101 {
			t.Errorf("the rate is %f", got)
		}
		if got := m.status(time.Now().Add(10 * time.Second)).RowsPerSecond; got != 0 {
			t.Errorf("at rest, the rate is %f", got)
		}
	})
}
