package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// task is a loan in a worker's hand. The session's lock guards its stage.
type task struct {
	offer
	msg    jetstream.Msg
	cancel context.CancelFunc
	stage  stage
	// suspect says that it is counted in session.suspects.
	suspect bool
}

type stage int

const (
	claiming stage = iota
	// queued waits to have the worker to itself.
	queued
	doing
	reporting
	// dropped has been given up, and keeps its slot until Do returns.
	dropped
)

// drop stops a Do. Its message is left alone, since another worker may have it.
func (t *task) drop() {
	if t.stage == doing {
		t.stage = dropped
		t.cancel()
	}
}

// take puts a message in a free slot, or gives it back.
func (s *session) take(ctx context.Context, msg jetstream.Msg) {
	t := &task{msg: msg}
	if err := fromGob(msg.Data(), &t.offer); err != nil {
		s.Log.Warn("a message in the stream is no loan, and is dropped", "error", cleanReason(err.Error()))
		_ = msg.Ack()
		return
	}
	s.mu.Lock()
	unwanted, repeated := s.paused() || ctx.Err() != nil, s.hand[t.Serial] != nil
	if !unwanted && !repeated {
		var taskCtx context.Context
		taskCtx, t.cancel = context.WithCancel(ctx)
		s.hand[t.Serial] = t
		s.doing.Go(func() {
			s.perform(taskCtx, t)
			s.putDown(ctx, t)
		})
	}
	s.mu.Unlock()
	if repeated {
		_ = msg.NakWithDelay(s.beat)
	} else if unwanted {
		_ = msg.Nak()
	}
}

func (s *session) putDown(ctx context.Context, t *task) {
	t.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil { // leave gives it back
		return
	}
	delete(s.hand, t.Serial)
	if t.suspect {
		s.suspects--
		s.beatNow.raise()
	}
	s.handChange.happen()
}

func (s *session) perform(ctx context.Context, t *task) {
	verdict := s.claim(ctx, t, false)
	if verdict == goAlone && s.awaitSolitude(ctx, t) {
		verdict = s.claim(ctx, t, true)
	}
	if verdict == goAhead {
		s.advance(t, doing)
		report := s.borrower.Do(ctx, t.Loan)
		if !s.advance(t, reporting) || ctx.Err() != nil {
			return
		}
		s.pauseAfter(report)
		verdict = s.report(ctx, t, report)
	}
	switch verdict {
	case over:
		_ = t.msg.Ack() // if that is lost, the next worker is told the same
	case taken:
		// It must come round again, for the holder may be dead and not yet found so.
		_ = t.msg.NakWithDelay(s.beat)
	}
}

// advance fails if the task has been dropped.
func (s *session) advance(t *task, to stage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.stage == dropped {
		return false
	}
	t.stage = to
	return true
}

// awaitSolitude stops the worker from taking loans, and waits until all its others are done or wait likewise.
func (s *session) awaitSolitude(ctx context.Context, t *task) bool {
	s.mu.Lock()
	t.stage, t.suspect = queued, true
	s.suspects++
	s.handChange.happen()
	s.mu.Unlock()
	s.beatNow.raise()
	for {
		s.mu.Lock()
		alone, changed := true, s.handChange.next()
		for _, other := range s.hand {
			alone = alone && other.stage == queued
		}
		if alone {
			t.stage = claiming
		}
		s.mu.Unlock()
		if alone {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// pauseAfter keeps a worker that may be broken from taking, and failing, all the loans.
func (s *session) pauseAfter(report loan.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case time.Now().Before(s.pausedUntil): // loans that fail together count once
	case report.Faulted:
		s.pause = longer(s.pause)
		s.pausedUntil = time.Now().Add(s.pause)
		s.Log.Warn("a chunk has failed here, so this worker pauses", "for", s.pause, "reason", cleanReason(report.HandedBack))
	case report.HandedBack == "":
		s.pause = 0
	}
}

func (s *session) claim(ctx context.Context, t *task, alone bool) verdict {
	return s.insist(ctx, verbClaim, func(now standing) []byte { return asJSON(claim{now, t.Serial, alone}) })
}

func (s *session) report(ctx context.Context, t *task, report loan.Report) verdict {
	return s.insist(ctx, verbReport, func(now standing) []byte {
		data, err := asGob(result{now, t.Serial, report})
		if err != nil {
			report = loan.Report{HandedBack: fmt.Sprint("the worker's report cannot be sent: ", err), Faulted: report.Faulted}
			data, _ = asGob(result{now, t.Serial, report})
		}
		return data
	})
}

// insist repeats a request until it is answered. It gives no verdict if the context ends first.
func (s *session) insist(ctx context.Context, verb string, request func(standing) []byte) verdict {
	for ok := ctx.Err() == nil; ok; {
		s.mu.Lock()
		now := s.standing()
		s.mu.Unlock()
		asked := time.Now()
		if answer, err := s.ask(ctx, s.run, verb, request(now), s.run.Deadline/2); err == nil {
			return verdict(answer)
		}
		ok = sleep(ctx, s.beat/2-time.Since(asked))
	}
	return ""
}
