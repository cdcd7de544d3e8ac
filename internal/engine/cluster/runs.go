package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// runsKeptFor is the number of deadlines for which a silent run is remembered.
const runsKeptFor = 100

// Why a worker stops serving a run.
var (
	errEnded    = errors.New("the run has ended")
	errReplaced = errors.New("the coordinator has started afresh")
	errSilent   = errors.New("the coordinator has gone silent")
)

// runs is the rounds that a worker has heard of, by epoch.
type runs struct {
	news signal

	mu      sync.Mutex
	byEpoch map[string]*run
}

// run is a round as a worker sees it.
type run struct {
	// announcement is the first that was heard.
	announcement
	// ctx ends with the run, and its cause says how.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// The lock of runs guards these.
	heard    time.Time
	consumer string
	// pulls ends when the broker may have forgotten the requests for messages.
	pulls      context.Context
	abortPulls context.CancelFunc

	// These belong to the goroutine of Work.
	refused   bool
	backoff   time.Duration
	notBefore time.Time
}

func newRuns() *runs { return &runs{news: newSignal(), byEpoch: map[string]*run{}} }

func (rs *runs) hear(msg *nats.Msg) {
	var a announcement
	if json.Unmarshal(msg.Data, &a) != nil || !isToken(a.Epoch) || !isToken(a.Repository) || a.Deadline < shortestDeadline {
		return
	}
	a.Flow = cleanName(a.Flow)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.byEpoch[a.Epoch]
	if r == nil && a.Ended {
		return
	} else if r == nil {
		r = rs.add(a)
	}
	if r.heard = time.Now(); a.Ended {
		r.cancel(errEnded)
	} else if a.Consumer != r.consumer {
		r.consumer = a.Consumer
		r.renewPulls()
	}
	rs.news.raise()
}

func (rs *runs) add(a announcement) *run {
	for epoch, other := range rs.byEpoch {
		if other.Repository == a.Repository {
			other.cancel(errReplaced)
		}
		if time.Since(other.heard)/runsKeptFor > other.Deadline {
			other.cancel(errSilent)
			delete(rs.byEpoch, epoch)
		}
	}
	r := &run{announcement: a, consumer: a.Consumer}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	r.pulls, r.abortPulls = context.WithCancel(r.ctx)
	rs.byEpoch[a.Epoch] = r
	return r
}

func (r *run) renewPulls() {
	r.abortPulls()
	r.pulls, r.abortPulls = context.WithCancel(r.ctx)
}

func (rs *runs) linkChanged(bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.byEpoch {
		r.renewPulls()
	}
}

// pick gives a run that can be tried now, if any. With putOff, there is one to be tried later.
func (rs *runs) pick() (picked *run, putOff bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.byEpoch {
		switch {
		case r.refused || r.ctx.Err() != nil || time.Since(r.heard) > r.Deadline:
		case time.Now().Before(r.notBefore):
			putOff = true
		default:
			return r, false
		}
	}
	return nil, putOff
}

func (rs *runs) lastHeard(r *run) time.Time {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return r.heard
}

// source names the consumer to pull from, for as long as the context lasts.
func (rs *runs) source(r *run) (context.Context, string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return r.pulls, r.consumer
}
