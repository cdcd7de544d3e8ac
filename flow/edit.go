package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An edit of a running flow is a stop and a start inside one Run.
//
//  1. It is judged while the flow runs, so that a refusal disturbs nothing, and
//     again once no task runs.
//  2. It is refused while a task has flushed output, which would come again.
//  3. If the new plan cannot be set up and started, the old one is.
//  4. It is no start for a source that would fetch everything again, and a firing
//     that is owed stays owed.

// edit is a request to the scheduler, and also the cause with which tasks are stopped.
type edit struct {
	plan    *plan
	outcome chan error
	// before and nodes are what ran until the edit.
	before *plan
	nodes  []*node
}

var errEnded = errors.New("the flow has ended")

func (*edit) Error() string { return "the flow is being changed" }

// Apply changes the flow while Run runs. Tasks under way roll back, services and
// processors are made anew, and queues and state are kept by name. The errors
// are those of Open and of a Starter, and after one the old flow goes on. The
// context bounds only the wait for the flow to take the edit up.
func (e *Engine) Apply(ctx context.Context, definition *Definition) error {
	plan, problems := compile(definition, e.registry)
	if plan == nil {
		return problems
	}
	err := e.desk.Use(func() error {
		if plan.repository != e.plan.repository {
			return mismatch("the settings under repository cannot change while it is open; restart the flow")
		}
		if cluster := (controlled{e}).Cluster(); cluster != nil && !cluster.Connected {
			return errors.New("the workers cannot be told of a change while NATS is unreachable; apply it when that is back")
		}
		return e.redactor.Error(e.checkFit(e.layoutOf(plan)))
	})
	if err != nil {
		return err
	}
	change := &edit{plan: plan, outcome: make(chan error, 1)}
	select {
	case e.edits <- change:
		return <-change.outcome
	case <-e.ended.Done():
		return errEnded
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// admit stops the tasks for an edit, or refuses it.
func (e *Engine) admit(change *edit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.nodes {
		if n.midway > 0 {
			change.outcome <- fmt.Errorf("%s has sent on a part of its output, which would come twice if it started over; "+
				"stop it, and apply the change when its task has ended", n.Name)
			return
		}
	}
	e.stop(change)
	e.admitted = change
}

// try sets up the plan of an edit. Like retract, it returns an error only if the flow cannot go on.
func (e *Engine) try(change *edit) error {
	e.admitted, e.trial, change.before, change.nodes = nil, change, e.plan, e.nodes
	if err := e.install(change.plan); err != nil {
		return e.retract(context.Background(), err)
	}
	return nil
}

// retract goes back to the plan before the trial.
func (e *Engine) retract(ctx context.Context, cause error) error {
	err := context.Cause(ctx)
	if err == nil {
		err = e.install(e.trial.before)
	}
	e.answer(errors.Join(cause, err))
	return err
}

// answer ends the trial, if there is one.
func (e *Engine) answer(refusal error) {
	if e.trial != nil {
		e.trial.outcome <- e.redactor.Error(refusal)
		e.trial = nil
	}
}

func (e *Engine) install(plan *plan) (err error) {
	e.desk.Suspend(func() {
		e.hide(slices.Concat(e.trial.before.secrets, e.trial.plan.secrets))
		err = e.rearrange(plan)
		e.desk.Queues = e.queues
		e.scheduleSources(e.trial.nodes)
	})
	return err
}

func (e *Engine) rearrange(plan *plan) error {
	if err := release(&e.parts); err != nil {
		e.log.Warn("a part of the flow did not close well", "error", err)
	}
	return e.arrange(plan)
}

// scheduleSources starts every node, or has it go on from its namesake before an edit.
func (e *Engine) scheduleSources(before []*node) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	allStopped := len(before) > 0 && !slices.ContainsFunc(before, func(old *node) bool { return !old.stopped })
	for _, n := range e.nodes {
		var old *node
		if at := slices.IndexFunc(before, func(old *node) bool { return old.Name == n.Name }); at >= 0 {
			old, n.standing = before[at], before[at].standing
		} else if allStopped {
			n.stopped = true
		}
		if n.source != nil {
			n.scheduleAfter(old, now)
		}
	}
	e.begun = true
}

func (n *node) scheduleAfter(old *node, now time.Time) {
	switch same := old != nil && old.source != nil && old.source.subject == n.source.subject; {
	case same && !old.source.due.IsZero() && !old.source.due.After(now):
		n.source.due = old.source.due
	case !same || n.incremental() || n.source.mark == "":
		n.scheduleFirst(now)
	case old.Schedule == n.Schedule:
		n.source.due = old.source.due
	default:
		n.source.due = n.nextFiring(now)
	}
}
