package flow

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

const (
	// idleTriggerPause keeps a processor that does nothing from spinning.
	idleTriggerPause = 10 * time.Millisecond
	// An input that has failed this often lets others go first.
	attemptsBeforeGivingWay = 3
)

// start runs one trigger. The engine's lock is held.
func (e *Engine) start(session *Session) {
	n := session.node
	n.active++
	n.emptying = session.emptying != nil
	e.unsettled = true
	failuresBefore, hadAllDisk := n.failures, n.starved != nil && !n.spec.Endless
	e.tasks.Go(func() {
		n.gate.RLock()
		err := n.trigger(session, failuresBefore, hadAllDisk)
		n.gate.RUnlock()
		if err != nil {
			e.stop(fmt.Errorf("%s: %w", n.Name, err))
		}
		e.mu.Lock()
		n.emptying = false
		if n.active--; err != nil {
			n.failures = max(n.failures, 1)
			n.noteError(err.Error())
		}
		e.mu.Unlock()
		e.wake()
	})
}

// wake has the scheduler look again.
func (e *Engine) wake() {
	select {
	case e.taskChanged <- struct{}{}:
	default:
	}
}

// trigger returns an error only if the flow must stop.
func (n *node) trigger(session *Session, failuresBefore int, hadAllDisk bool) error {
	idle := false
	err := session.run(func() (err error) {
		if session.emptying != nil {
			err = session.empty()
		} else {
			err = n.processor.Trigger(session.ctx, session)
		}
		idle = session.idle()
		if session.firing {
			n.noteFiring(session, idle)
		}
		return err
	})
	switch {
	case err == nil:
		n.succeed(session, idle)
		if err := session.end(time.Time{}); err != nil || n.engine.options.UntilIdle && session.circling != nil {
			return errors.Join(err, session.circling)
		}
		return nil
	case session.ctx.Err() != nil:
		return session.end(time.Time{})
	case n.engine.lacksDisk(err):
		if hopeless := n.starve(err, hadAllDisk); hopeless != nil || !n.spec.Endless {
			return errors.Join(hopeless, session.end(time.Time{}))
		}
		return n.retryLater(session, err, failuresBefore)
	case isFatal(err):
		return errors.Join(err, session.end(time.Time{}))
	default:
		return n.retryLater(session, err, failuresBefore)
	}
}

// run calls the processor and commits. A fault of the session outranks what the
// processor makes of it, and a panic is an error like any other.
func (s *Session) run(call func() error) error {
	err := func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.node.log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		return call()
	}()
	if s.fault == nil && err != nil {
		return err
	}
	return s.commit()
}

func (n *node) succeed(session *Session, idle bool) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	now := time.Now()
	if n.failures > 0 && !idle {
		n.log.Info("working again")
		n.resumeAt = time.Time{}
	}
	if !idle || session.firing {
		n.failures, n.setback, n.starved = 0, nil, nil
	}
	if session.firing {
		n.advance(session, now)
	}
	// A trigger that only prepared for its input is not the one that was asked for.
	if session.single && n.stepping && !session.firing && !idle && !session.moved && !session.yield {
		n.step = true
	}
	switch {
	case session.awaited != "":
		n.awaited = session.awaited
		n.engine.tasks.Go(func() { n.await(session.ctx, session.until) })
	case session.yield:
		n.resumeAt = now.Add(n.Yield)
	case idle && n.resumeAt.Before(now) && (session.again || !session.firing):
		n.resumeAt = now.Add(idleTriggerPause)
	}
}

func (n *node) await(ctx context.Context, until <-chan struct{}) {
	select {
	case <-until:
	case <-ctx.Done():
	}
	n.engine.mu.Lock()
	n.awaited = ""
	n.engine.mu.Unlock()
	n.engine.wake()
}

// retryLater follows a transient fault. The processor backs off, as the fault is
// most often the other side's; an input that keeps failing also lets others by.
func (n *node) retryLater(session *Session, cause error, failuresBefore int) error {
	now := time.Now()
	n.engine.mu.Lock()
	// Tasks that fail side by side count once.
	n.failures = max(n.failures, min(n.failures, failuresBefore)+1)
	n.setback, n.resumeAt = cause, now.Add(n.backoff(n.failures))
	n.noteError(cause.Error())
	failures := n.failures
	n.engine.mu.Unlock()

	attempts := 0
	for _, item := range session.held() {
		item.Attempts++
		attempts = max(attempts, item.Attempts)
	}
	var notBefore time.Time
	if attempts >= attemptsBeforeGivingWay {
		notBefore = now.Add(n.backoff(attempts) + n.Retry.Backoff)
	}
	tries := max(failures, attempts)
	if tries >= n.Retry.Attempts && n.engine.options.UntilIdle {
		return errors.Join(fmt.Errorf("gave up after %d attempts: %w", tries, cause), session.end(notBefore))
	}
	n.log.Warn("will try again", "attempt", tries, "in", n.backoff(failures), "error", cause)
	if attempts >= n.Retry.Attempts {
		if err := n.giveUp(session, cause); err != nil {
			return errors.Join(err, session.end(notBefore))
		}
	}
	return session.end(notBefore)
}

// giveUp takes a failed session's one input to the Exhausted relationship, if
// there is one. The head of an ordered queue is never passed over.
func (n *node) giveUp(failed *Session, cause error) error {
	relationship, ok := n.relationshipFor(Exhausted)
	items := failed.held()
	if !ok || failed.emptying != nil || len(items) != 1 || items[0].Queue().Ordered {
		return nil
	}
	session := n.newSession(failed.ctx)
	session.reserved, failed.inputs, failed.reserved = items[0], nil, nil
	if file := session.Get(); file != nil {
		file.Set(queue.RetryReason, n.engine.redactor.Text(cause.Error()))
		session.Transfer(file, relationship)
	}
	return errors.Join(session.commit(), session.end(time.Time{}))
}
