package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
)

const (
	// entrance names the queue on which a loan begins. No connection has such a name.
	entrance = ""
	// mostPieces bounds the flowfiles that one loan brings to the writer, and those that it returns.
	mostPieces = 256
)

// course takes one loan at a time through a far side. It runs each station until
// that has no input, so the writer comes to all the loan's rows at once.
type course struct {
	farSide
	nodes  []*node
	queues map[string]*queue.Queue
	// inner has the names of the queues that a station takes from.
	inner map[string]bool
}

func (s farSide) queueNames() []string {
	names := []string{entrance}
	for _, at := range s.Stations {
		names = slices.Concat(names, slices.Concat(slices.Collect(maps.Values(at.Routes))...))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *Engine) newCourse(side farSide, named func(string) *queue.Queue) *course {
	c := &course{farSide: side, queues: map[string]*queue.Queue{}, inner: map[string]bool{}}
	for _, name := range side.queueNames() {
		c.queues[name] = named(name)
	}
	for i, at := range side.Stations {
		shared := e.node(at.Processor)
		n := &node{plannedProcessor: shared.plannedProcessor, engine: e, log: shared.log, processor: shared.processor, routes: maps.Clone(shared.routes)}
		if i == 0 {
			at.Inputs = []string{entrance}
		}
		for _, name := range at.Inputs {
			n.inputs, c.inner[name] = append(n.inputs, c.queues[name]), true
		}
		for relationship, names := range at.Routes {
			for _, name := range names {
				n.connect(relationship, outlet{queue: c.queues[name]})
			}
		}
		c.nodes = append(c.nodes, n)
	}
	return c
}

func (c *course) run(ctx context.Context, lent loan.Loan) (report loan.Report, err error) {
	all := slices.Collect(maps.Values(c.queues))
	// What cannot be dropped now is before the next loan.
	defer func() { _ = empty(all) }()
	if err := empty(all); err != nil {
		return report, err
	}
	err = c.nodes[0].attend(ctx, func(session *Session) error {
		file, err := session.unpack(lent.File)
		if err == nil {
			session.deliver(file, c.queues[entrance])
		}
		return err
	})
	report.Work = map[string]loan.Work{}
	for _, n := range c.nodes {
		if err != nil {
			return report, err
		}
		if n.done = (work{}); n.Name == c.Writer {
			report.Receipt, err = c.load(ctx, n, lent)
		} else {
			err = c.exhaust(ctx, n)
		}
		report.Work[n.Name] = loan.Work{In: n.done.in, Out: n.done.out, Bytes: n.done.bytes, Rows: n.done.rows}
	}
	counted := report.Work[cmp.Or(c.Writer, c.nodes[0].Name)]
	if report.Rows, report.Bytes = counted.Rows, counted.Bytes; err == nil {
		report.Returns, err = c.returns(ctx)
	}
	return report, err
}

// attend runs one session of a processor that has no scheduler.
func (n *node) attend(ctx context.Context, do func(*Session) error) error {
	session := n.newSession(ctx)
	err := session.run(func() error { return do(session) })
	return errors.Join(err, session.end(time.Time{}))
}

func (c *course) exhaust(ctx context.Context, n *node) error {
	for n.hasInput() {
		err := n.attend(ctx, func(session *Session) (err error) {
			if session.reserved, _, err = n.take(time.Now()); session.reserved != nil {
				err = n.processor.Trigger(ctx, session)
			}
			if err == nil && (session.idle() || session.yield || session.awaited != "") {
				return loan.Unsuited{Reason: "it has to wait"}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
		if err := c.check(); err != nil {
			return err
		}
	}
	return nil
}

// check finds, as early as can be, what makes the loan one for the coordinator.
func (c *course) check() error {
	var pieces, size int64
	for name, q := range c.queues {
		switch _, exit := c.Exits[name]; {
		case q.Depth().Count == 0 || c.inner[name]:
		case !exit:
			return loan.Unsuited{Reason: "it leads to " + name}
		default:
			pieces, size = pieces+q.Depth().Count, size+q.Depth().Bytes
		}
	}
	if pieces > mostPieces || size > loan.MaxContent {
		return errTooMuchToReturn
	}
	return nil
}

var errTooMuchToReturn = loan.Unsuited{Reason: fmt.Sprintf("what it makes for the coordinator's processors is more than the %d flowfiles and %s that may cross the broker",
	mostPieces, humanize.IBytes(loan.MaxContent))}

func (c *course) load(ctx context.Context, n *node, lent loan.Loan) (receipt string, err error) {
	for name, detour := range c.Exits {
		// The ledger has one entry for the loan, which must stand for all its rows.
		if detour && c.queues[name].Depth().Count > 0 {
			return "", loan.Unsuited{Reason: fmt.Sprintf("a part of it reaches %s through %s, on the coordinator", n.Name, name)}
		}
	}
	err = n.attend(ctx, func(session *Session) error {
		files, err := session.takeAll(n.inputs)
		if err == nil {
			session.work.in = int64(len(files))
			receipt, err = n.processor.(loanWriter).LoadLoan(ctx, session, files, lent.ID, lent.Ticket)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.Name, err)
	}
	return receipt, c.check()
}

// takeAll takes what one commit can hold.
func (s *Session) takeAll(queues []*queue.Queue) (files []*FlowFile, err error) {
	for _, q := range queues {
		if int64(len(s.inputs))+q.Depth().Count > mostPieces {
			return nil, loan.Unsuited{Reason: fmt.Sprintf("it comes in more than %d pieces", mostPieces)}
		}
		items, err := q.TakeAll(nil)
		for _, item := range items {
			files = append(files, s.admit(item))
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c *course) returns(ctx context.Context) (returns []loan.Return, err error) {
	size := 0
	for name := range c.Exits {
		if c.queues[name].Depth().Count == 0 {
			continue
		}
		err := c.nodes[0].attend(ctx, func(session *Session) error {
			files, err := session.takeAll([]*queue.Queue{c.queues[name]})
			for _, file := range files {
				packed, unread := session.pack(file)
				returns, err = append(returns, loan.Return{Queue: name, File: packed}), cmp.Or(err, unread)
				size += len(packed.Content) + queue.Weight(&file.stored)
				session.Remove(file)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if size > loan.MaxContent+maxFlowFileWeight {
		return nil, errTooMuchToReturn
	}
	return returns, nil
}
