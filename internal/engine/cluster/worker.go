package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// otherRunsWait is how long a worker that has been refused listens for another run.
const otherRunsWait = time.Second

var errUnanswered = errors.New("the coordinator does not answer")

// WorkerSettings are a worker's.
type WorkerSettings struct {
	// Version must be that of the coordinator.
	Name, Version string
	// Once makes Work return when the coordinator has ended a run that the worker had joined.
	Once bool
	Log  *slog.Logger
}

type worker struct {
	WorkerSettings
	id    string
	stamp atomic.Uint64
	open  loan.Opener
	runs  *runs
	link  *link
	// joined is the latest run to have admitted it.
	joined *run
}

// Work serves one run after another, and waits for the broker and for runs as long as it takes.
// When the context ends, it gives up its loans and returns nil.
// Its error wraps loan.ErrUnshareable, or loan.ErrUnfit if the only runs are those that it cannot join.
func Work(ctx context.Context, access Access, settings WorkerSettings, open loan.Opener) error {
	route, err := access.resolve()
	if err != nil {
		return err
	}
	settings.Log = cmp.Or(settings.Log, slog.New(slog.DiscardHandler))
	w := &worker{WorkerSettings: settings, id: rand.Text(), open: open, runs: newRuns()}
	for said := false; ; {
		if w.link, err = route.dial(ctx, "levada worker "+cleanName(w.Name), w.Log, w.runs.linkChanged); err == nil {
			said, err = false, w.serveRuns(ctx)
			w.link.close()
		}
		switch {
		case err == nil || ctx.Err() != nil:
			return nil
		case errors.Is(err, loan.ErrUnshareable) || errors.Is(err, loan.ErrUnfit):
			return err
		case !said:
			said = true
			w.Log.Warn("waiting for NATS", "error", err)
		}
		if !sleep(ctx, 2*reconnectWait) {
			return nil
		}
	}
}

// serveRuns lasts no longer than the link.
func (w *worker) serveRuns(ctx context.Context) error {
	ctx, cancel := within(ctx, w.link.broken)
	defer cancel(nil)
	if _, err := w.link.conn.Subscribe(announceSubject, w.runs.hear); err != nil {
		return err
	}
	var unfit error
	for {
		r, err := w.awaitRun(ctx, unfit)
		if r == nil {
			return err
		}
		if err = w.serve(ctx, r); w.joined == r {
			unfit = nil
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, loan.ErrUnfit):
			r.refused, unfit = true, err
		case errors.Is(err, errEnded):
			w.Log.Info(err.Error(), "flow", r.Flow)
		case errors.Is(err, errReplaced), errors.Is(err, errSilent):
			w.Log.Warn(err.Error()+"; the chunks in hand are given up", "flow", r.Flow)
		case errors.Is(err, errUnanswered):
			r.notBefore = time.Now().Add(r.Deadline / beatsPerDeadline)
		default:
			r.backoff = longer(r.backoff)
			r.notBefore = time.Now().Add(r.backoff)
			w.Log.Warn("this worker is not ready for the run, and will try again", "flow", r.Flow, "in", r.backoff, "error", err)
		}
	}
}

// awaitRun gives no run when the work is over. After a refusal, it waits only briefly.
func (w *worker) awaitRun(ctx context.Context, unfit error) (*run, error) {
	began, said := time.Now(), false
	_ = w.link.conn.Publish(seekSubject, nil) // without it, the wait is a little longer
	for ok := true; ok; ok = await(ctx, w.runs.news, reconnectWait) {
		if w.Once && w.joined != nil && errors.Is(context.Cause(w.joined.ctx), errEnded) {
			return nil, nil
		}
		switch r, putOff := w.runs.pick(); {
		case r != nil:
			return r, nil
		case putOff:
		case unfit != nil && time.Since(began) > otherRunsWait:
			return nil, unfit
		case unfit == nil && !said:
			said = true
			w.Log.Info("waiting for a run", "broker", w.link.broker)
		}
	}
	return nil, context.Cause(ctx)
}

// serve returns why it has stopped.
func (w *worker) serve(ctx context.Context, r *run) error {
	ctx, cancel := within(ctx, r.ctx)
	defer cancel(nil)
	if err := w.join(ctx, r, ""); err != nil {
		return err
	}
	briefing, err := w.ask(ctx, r, verbBriefing, nil, max(r.Deadline, brokerTimeout))
	if err != nil {
		return err
	}
	before := w.joined
	w.joined = r
	borrower, err := w.open(ctx, briefing)
	if errors.Is(err, loan.ErrUnfit) {
		w.joined = before
		_ = w.join(ctx, r, cleanReason(err.Error()))
		return err
	} else if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	r.backoff = 0
	err = newSession(w, r, borrower).work(ctx)
	if err := borrower.Close(); err != nil {
		w.Log.Warn("this worker has not cleared up after the run", "error", err)
	}
	return err
}

// join asks to be admitted, or says why the worker is unfit.
func (w *worker) join(ctx context.Context, r *run, unfit string) error {
	ours := edition{protocol, w.Version}
	var got admission
	data, err := w.ask(ctx, r, verbJoin, asJSON(joining{ours, w.id, cleanName(w.Name), unfit}), r.Deadline)
	if err == nil && json.Unmarshal(data, &got) != nil {
		err = errUnanswered
	}
	if refusal := cmp.Or(r.mismatch(ours), cleanReason(got.Refusal)); refusal != "" {
		return fmt.Errorf("%w: %s", loan.ErrUnfit, refusal)
	}
	return err
}

func (w *worker) ask(ctx context.Context, r *run, verb string, data []byte, wait time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answer, err := w.link.conn.RequestWithContext(ctx, roundSubject(r.Epoch, verb), data)
	if err != nil {
		return nil, errUnanswered
	}
	return answer.Data, nil
}

// within gives a context that also ends with the other, for the same cause.
func within(ctx, other context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
