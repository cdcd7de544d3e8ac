// Package loantest stands in for the broker, so that a test decides what becomes of each loan.
package loantest

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// Script ends one loan. The worker is a real one, with a repository of its own.
type Script func(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending

// Work is the script of a worker that stays well.
func Work(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending {
	report := worker.Do(ctx, lent)
	return loan.Ending{Report: &report, Worker: "w", Deaths: deaths}
}

// Exchange is a loan.Exchange with one worker, which outlasts its round.
type Exchange struct {
	// Briefing and Worker are those of the latest round.
	Briefing []byte
	Worker   loan.Borrower

	t      testing.TB
	open   loan.Opener
	script Script
}

// New takes a flow.Registry.
func New(t testing.TB, registry any, script Script) *Exchange {
	open, repo, err := loan.OpenWorkshop(registry, t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = repo.Close() })
	return &Exchange{t: t, open: open, script: script}
}

func (e *Exchange) Begin(ctx context.Context, _, _ string, briefing []byte) (loan.Round, error) {
	worker, err := e.open(ctx, briefing)
	if err != nil {
		return nil, err
	}
	e.t.Cleanup(func() { _ = worker.Close() })
	e.Briefing, e.Worker = briefing, worker
	return &round{ctx: ctx, worker: worker, script: e.script, room: worker.Slots()}, nil
}

type round struct {
	ctx    context.Context
	worker loan.Borrower
	script Script
	loans  sync.WaitGroup

	mutex sync.Mutex
	room  int
}

// Room needs no channel, as it grows only when the engine acknowledges a loan.
func (r *round) Room() (int, <-chan struct{}) { return r.addRoom(0), nil }

func (r *round) addRoom(more int) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.room += more
	return r.room
}

func (r *round) Lend(lent loan.Loan, deaths int) <-chan loan.Ending {
	r.addRoom(-1)
	ended := make(chan loan.Ending, 1)
	r.loans.Go(func() {
		ending := r.script(r.ctx, r.worker, lent, deaths)
		if ending.Acknowledge = func() { r.addRoom(1) }; r.ctx.Err() == nil {
			ended <- ending
		}
	})
	return ended
}

func (r *round) Status() loan.Status { return loan.Status{Connected: true} }

func (r *round) End() { r.loans.Wait() }
