package flow

import (
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/queue"
)

// Status is the flow at one moment: what levada status prints.
type Status = control.Status

// Status may be called at any time before Close.
func (e *Engine) Status() Status { return e.desk.Status() }

// Ends reports that the flow's work has an end: Options.UntilIdle is set, or no
// source is timed.
func (e *Engine) Ends() bool { return e.desk.Ends() }

func init() { control.DeskOf = func(engine any) *control.Desk { return engine.(*Engine).desk } }

// controlled is the engine as its control socket sees it.
type controlled struct{ *Engine }

func (c controlled) Ends() bool {
	return c.options.UntilIdle || !slices.ContainsFunc(c.nodes, (*node).timed)
}

func (n *node) timed() bool {
	return n.source != nil && (n.schedule.kind == onInterval || n.schedule.kind == onCron || n.refires())
}

func (c controlled) Activity(processor string) control.Activity {
	n := c.node(processor)
	if n == nil { // an edit has failed, and the flow with it
		return control.Activity{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	activity := control.Activity{
		Tasks: n.active, Waiting: n.waiting, Writing: n.writing.Load(),
		In: n.done.in, Out: n.done.out, Bytes: n.done.bytes, Rows: n.done.rows,
		Stopped: n.stopped, Failures: n.failures, LastError: n.lastError,
	}
	if n.setback != nil {
		activity.Error = c.redactor.Text(n.setback.Error())
	}
	return activity
}

func (c controlled) Fetching(processor string) bool {
	n := c.node(processor)
	c.mu.Lock()
	defer c.mu.Unlock()
	return n != nil && n.source != nil && (!c.begun || n.source.wantsTrigger(time.Now()))
}

func (c controlled) Settling() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Ends() && slices.ContainsFunc(c.nodes, func(n *node) bool { return n.source != nil && n.source.mark == queue.MarkFired })
}

func (c controlled) WhileStopped(processor string, change func() error) error {
	n := c.node(processor)
	n.gate.Lock()
	defer n.gate.Unlock()
	if err := change(); err != nil {
		return err
	}
	if n.source != nil {
		c.mu.Lock()
		err := n.loadSource()
		c.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return n.load()
}
