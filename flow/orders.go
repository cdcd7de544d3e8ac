package flow

import (
	"errors"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
)

// Obey carries out a person's order. A task that is under way is left to finish.
func (c controlled) Obey(processor string, order control.Order) error {
	n := c.node(processor)
	defer c.wake()
	c.mu.Lock()
	defer c.mu.Unlock()
	if n.stopped && order == control.Start || !n.stopped && order == control.Stop {
		n.log.Info("a person has ordered it to " + string(order))
	}
	switch order {
	case control.Start:
		n.stopped = false
	case control.Stop:
		n.stopped, n.step, n.stepping = true, false, false
	case control.Dismiss:
		n.lastError = nil
	case control.RunOnce:
		if err := n.allowStep(time.Now()); err != nil {
			return fmt.Errorf("%s cannot run once: %w", n.Name, err)
		}
	}
	return nil
}

// allowStep lets the next trigger pass its schedule and its backoff, but never backpressure.
func (n *node) allowStep(now time.Time) error {
	if full := n.fullQueue(); full != nil {
		return fmt.Errorf("its queue %s is full", full.Name)
	}
	bin, _ := n.dueBin(now, false)
	switch {
	case n.hasInput() || bin != nil || n.source != nil && n.source.wantsTrigger(now):
	case n.source == nil:
		return errors.New("nothing is queued for it")
	case n.incremental() || n.timed() && !n.engine.options.UntilIdle:
		n.source.due = now
	default:
		return fmt.Errorf("it has fired already, and would fetch everything again; if that is meant: levada state reset %s, and start the flow anew", n.Name)
	}
	n.step = true
	return nil
}
