package flow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

// expiryGap keeps a deep queue from being swept without pause.
const expiryGap = time.Second

// Run runs the flow, once. It returns nil when Options.UntilIdle is set and all
// work is done, the context's error when that ends first, or what stopped the
// flow. In every case the next Run on the repository goes on from there.
func (e *Engine) Run(ctx context.Context) error {
	defer e.markEnded()
	e.scheduleSources(nil)
	for {
		err := e.runPlan(ctx)
		change, edited := errors.AsType[*edit](err)
		switch {
		case edited:
			err = e.try(change)
		case e.trial != nil:
			err = e.retract(ctx, err)
		default:
			e.trial = e.admitted // something else stopped the tasks first
			e.answer(errEnded)
			return e.redactor.Error(err)
		}
		if err != nil {
			return e.redactor.Error(err)
		}
	}
}

// runPlan returns, when no task is left, what Run does or an *edit.
func (e *Engine) runPlan(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	e.stop, e.unsettled = stop, true
	e.queues.AwaitRoom = func(refusal error) error { return e.awaitRoom(ctx, refusal) }
	lender, err := e.setOut(ctx)
	if err == nil {
		e.answer(nil)
		err = e.schedule(ctx)
	}
	stop(err)
	e.tasks.Wait()
	if lender != nil {
		lender.round.End()
	}
	return err
}

// schedule sleeps until a commit, the end of a task or a time that it knows of.
func (e *Engine) schedule(ctx context.Context) error {
	for ctx.Err() == nil {
		changed := e.queues.Changed()
		// If this waited for the disk, nothing would be started that frees some.
		refusal := e.finishBatches(ctx)
		if refusal != nil && !e.lacksDisk(refusal) {
			return refusal
		}
		if err := e.relieve(); err != nil {
			return err
		}
		e.noteEndOfPause()
		expiry, err := e.expire()
		if err != nil {
			return err
		}
		seen, err := e.dispatch(ctx, false)
		if e.noteRefusal(&seen, refusal); err == nil && seen.stuckOnDisk() {
			seen, err = e.dispatchOnLowDisk(ctx, refusal)
		}
		if err != nil {
			return err
		}
		if seen.idle {
			if err := e.settle(ctx); err != nil {
				return err
			}
			if live, _ := e.queues.Count(); e.options.UntilIdle && live == 0 {
				return context.Cause(ctx)
			}
		}
		var alarm <-chan time.Time
		if wakeAt := queue.Earlier(seen.wakeAt, expiry); !wakeAt.IsZero() {
			alarm = time.After(time.Until(wakeAt))
		}
		e.desk.Stir()
		select {
		case change := <-e.edits:
			e.admit(change)
		case <-changed:
		case <-seen.roomChanged:
		case <-e.taskChanged:
		case <-alarm:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// survey is what one pass over the processors found.
type survey struct {
	wakeAt time.Time
	// busy is true if a task runs, or work waits only for time to pass or for a person.
	busy bool
	// diskWanted is the free space that some work waits for, or 0.
	diskWanted int64
	// roomChanged is nil in a run without workers.
	roomChanged <-chan struct{}
	idle        bool
}

func (s survey) stuckOnDisk() bool { return s.diskWanted > 0 && !s.busy }

// dispatch starts every task that can start. With lastResort, one processor that
// ran out of disk gets it all to itself.
func (e *Engine) dispatch(ctx context.Context, lastResort bool) (seen survey, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	firing := false
	for _, n := range e.nodes {
		if err := e.dispatchNode(ctx, n, now, lastResort && !seen.busy, false, &seen); err != nil {
			return seen, err
		}
		seen.busy = seen.busy || n.working() && !n.spec.Endless
		firing = firing || n.source != nil && n.source.wantsTrigger(now)
	}
	if e.lender != nil {
		if err := e.lender.dispatch(ctx, now, &seen); err != nil {
			return seen, err
		}
	}
	live, _ := e.queues.Count()
	still := !seen.busy && !firing && len(e.queues.DueBatches()) == 0
	seen.idle = still && live == 0
	if still && live > 0 && live == e.queues.Binned() && (controlled{e}).Ends() {
		if n := e.nextToFlush(); n != nil {
			err = e.dispatchNode(ctx, n, now, lastResort, true, &seen)
			seen.busy = seen.busy || n.working()
		}
	}
	return seen, err
}

// dispatchNode starts one processor's tasks. With flush, its oldest bin is due.
func (e *Engine) dispatchNode(ctx context.Context, n *node, now time.Time, lastResort, flush bool, seen *survey) error {
	waitUntil := func(at time.Time) {
		seen.wakeAt, seen.busy = queue.Earlier(seen.wakeAt, at), seen.busy || !at.IsZero()
	}
	for n.waiting = ""; n.active < n.Concurrency && !n.emptying; {
		firing := n.source != nil && n.active == 0 && n.source.wantsTrigger(now)
		if n.source != nil && n.source.due.After(now) {
			seen.wakeAt = queue.Earlier(seen.wakeAt, n.source.due)
		}
		bin, binDue := n.dueBin(now, flush)
		seen.wakeAt = queue.Earlier(seen.wakeAt, binDue)
		if !firing && bin == nil && !n.hasInput() {
			if n.step = false; n.hasBins() {
				n.waiting = "for its bins to fill"
			} else {
				n.opensAt = time.Time{}
			}
			return nil
		}
		if n.stopped && !n.step {
			n.waiting, seen.busy = "to be started", true
			return nil
		}
		if n.awaited != "" {
			n.waiting = n.awaited
			return nil
		}
		if !n.step && n.awaitsCron(now) {
			n.waiting = "for its schedule, until " + n.opensAt.Format(time.DateTime)
			waitUntil(n.opensAt)
			return nil
		}
		if full := n.fullQueue(); full != nil {
			n.waiting = "for room in " + full.Name
			return nil
		}
		if !n.step && n.resumeAt.After(now) {
			if n.failures > 0 {
				n.waiting = fmt.Sprintf("to try again after failure %d", n.failures)
			}
			waitUntil(n.resumeAt)
			return nil
		}
		if need := n.diskWanted(lastResort); need > 0 {
			n.waiting = "for disk space"
			seen.awaitDisk(need)
			return nil
		}
		session := n.newSession(ctx)
		switch {
		case bin != nil && n.active > 0:
			return nil
		case bin != nil && !n.bins.Reserve(bin.stored): // a person is moving or dropping members
			waitUntil(now.Add(idleTriggerPause))
			return nil
		case bin != nil:
			session.emptying = bin
		case firing:
			session.firing = true
		default:
			item, due, err := n.take(now)
			if session.reserved = item; item == nil {
				waitUntil(due)
				return err
			}
			n.pace(now)
		}
		session.single, n.step, n.stepping = n.step, false, n.step
		e.start(session)
	}
	return nil
}

// pace spaces the triggers of a processor that has both input and an interval.
func (n *node) pace(now time.Time) {
	if n.source == nil && n.schedule.kind == onInterval {
		n.resumeAt = now.Add(n.schedule.interval)
	}
}

// awaitsCron keeps input waiting for the first cron time after it came. From
// then on the processor runs until it has none.
func (n *node) awaitsCron(now time.Time) bool {
	if n.source != nil || n.schedule.kind != onCron || n.engine.options.UntilIdle {
		return false
	}
	if n.opensAt.IsZero() {
		n.opensAt = n.schedule.cron.Next(now)
	}
	return n.opensAt.After(now)
}

// expire sweeps the queues that are due, and returns when the next is.
func (e *Engine) expire() (next time.Time, err error) {
	for _, q := range e.expiring {
		if due := q.NextExpiry(); !due.IsZero() && time.Since(due) >= 0 && time.Since(e.sweptAt[q]) >= expiryGap {
			expired, err := q.Expire(time.Now())
			if err != nil {
				return next, err
			}
			if e.sweptAt[q] = time.Now(); expired > 0 {
				e.log.Warn("flowfiles expired", "queue", q.Name, "count", expired)
			}
		}
		if due := q.NextExpiry(); !due.IsZero() {
			next = queue.Earlier(next, due.Add(max(0, e.sweptAt[q].Add(expiryGap).Sub(due))))
		}
	}
	return next, nil
}

// batchesPerCommit bounds the completions of one processor that share a commit.
const batchesPerCommit = 32

// finishBatches sends the completion flowfile of every batch that is due.
func (e *Engine) finishBatches(ctx context.Context) error {
	for due := e.queues.DueBatches(); len(due) > 0 && ctx.Err() == nil; {
		count := 1
		for count < min(len(due), batchesPerCommit) && due[count].Owner == due[0].Owner {
			count++
		}
		if err := e.finish(ctx, due[:count]); err != nil {
			return err
		}
		if due = due[count:]; len(due) == 0 {
			due = e.queues.DueBatches()
		}
	}
	return nil
}

func (e *Engine) finish(ctx context.Context, due []queue.DueBatch) error {
	owner := e.node(due[0].Owner)
	if owner == nil {
		var commit queue.Commit
		for _, batch := range due {
			commit.Finish = append(commit.Finish, batch.Batch)
		}
		return e.queues.Commit(commit)
	}
	session := owner.newSession(ctx)
	for _, batch := range due {
		session.complete(batch.Batch, batch.Held)
	}
	return errors.Join(session.commit(), session.end(time.Time{}))
}
