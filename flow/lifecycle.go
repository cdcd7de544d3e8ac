package flow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/wait"
)

const settleTimeout = 30 * time.Second

// setOut does what comes before the first trigger. The lender is nil in a run without workers.
func (e *Engine) setOut(ctx context.Context) (*lender, error) {
	// A Starter must find the target still, and may in turn give up a ledger that is lost.
	if err := e.recallAll(ctx, true); err != nil {
		return nil, err
	}
	if err := e.runStarters(ctx); err != nil {
		return nil, err
	}
	if err := e.recallAll(ctx, false); err != nil || e.options.lending == nil {
		return nil, err
	}
	return e.beginLending(ctx)
}

func (e *Engine) runStarters(ctx context.Context) error {
	for _, n := range e.nodes {
		if err := n.runStarter(ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	return nil
}

func (n *node) runStarter(ctx context.Context) error {
	n.gate.RLock()
	defer n.gate.RUnlock()
	starter, ok := n.processor.(Starter)
	if !ok {
		return nil
	}
	return n.persist(ctx, true, func() error {
		session := n.newSession(ctx)
		session.starting = true
		err := session.run(func() error { return starter.Start(ctx, session) })
		return errors.Join(err, session.end(time.Time{}))
	})
}

// persist repeats work that is no trigger, under the processor's retry settings.
func (n *node) persist(ctx context.Context, givesUp bool, work func() error) error {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		err := n.engine.withRoom(ctx, work)
		if err == nil || isFatal(err) || ctx.Err() != nil {
			return err
		}
		if givesUp && attempt >= n.Retry.Attempts {
			return fmt.Errorf("gave up after %d attempts: %w", attempt, err)
		}
		n.log.Warn("will try again", "attempt", attempt, "in", n.backoff(attempt), "error", err)
		_ = wait.For(ctx, n.backoff(attempt))
	}
	return context.Cause(ctx)
}

// settle does what waits for an idle flow. Ending the sources' runs comes last:
// a kill after that makes the next start a new run.
func (e *Engine) settle(ctx context.Context) error {
	if !e.unsettled {
		return nil
	}
	e.unsettled = false
	for _, n := range e.nodes {
		if err := e.withRoom(ctx, func() error { return n.settle(ctx) }); isFatal(err) {
			return fmt.Errorf("%s: %w", n.Name, err)
		} else if err != nil && ctx.Err() == nil {
			n.log.Warn("tidying up has to wait", "error", err)
		}
	}
	if live, _ := e.queues.Count(); live > 0 {
		e.unsettled = true
		return nil
	}
	if err := e.repo.Tidy(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.markDrained()
}

func (n *node) settle(ctx context.Context) error {
	n.gate.RLock()
	defer n.gate.RUnlock()
	settler, ok := n.processor.(Settler)
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for again := ok; again && ctx.Err() == nil; {
		// A person may have requeued something meanwhile.
		live, held := n.engine.queues.Count()
		if live > 0 {
			return nil
		}
		session := n.newSession(ctx)
		err := session.run(func() error { return settler.Settle(ctx, session, held) })
		if err := errors.Join(err, session.end(time.Time{})); err != nil {
			return err
		}
		again = session.again
	}
	return ctx.Err()
}
