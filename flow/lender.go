package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

func init() {
	loan.LendThrough = func(options any, lending *loan.Lending) { options.(*Options).lending = lending }
}

const (
	// abandoned ends the name of the queue that holds the flowfiles on which workers have died.
	abandoned = "abandoned"
	// mostAtHome bounds the flowfiles that the lender passes over to find one for a worker.
	mostAtHome = 64
)

// lender gives workers the flowfiles of load-balanced connections, as they have room. The
// consumer takes from the same queue, and a lent flowfile counts towards its backpressure.
type lender struct {
	engine *Engine
	round  loan.Round
	lines  []*line
	// warned has the reasons for which flowfiles have been handed back.
	warned sync.Map

	// The engine's lock guards the rest. Of the active loans, the round has yet to hear of the unannounced.
	active, unannounced, turn int
}

// line is one load-balanced connection.
type line struct {
	farSide
	queue, abandoned *queue.Queue
	exits            map[string]*queue.Queue
	stations         []*node
	// clerk is the writer or, with none, the consumer. The sessions of a loan are its own.
	clerk *node
	// keeper is nil unless the consumer is one.
	keeper loan.Keeper
}

// layoutOf adds the queues of abandoned flowfiles: those that may be needed, and those in use.
func (e *Engine) layoutOf(p *plan) queue.Layout {
	layout := p.layout()
	for _, processor := range p.processors {
		name := queue.HeldName(processor.Name, abandoned)
		q, err := e.queues.Queue(name)
		needed := e.options.lending != nil && slices.ContainsFunc(p.sides, func(side farSide) bool { return side.Stations[0].Processor == processor.Name })
		if (needed || err == nil && q.Depth().Count > 0) && !slices.Contains(processor.Hold, abandoned) {
			layout.Queues = append(layout.Queues, queue.Settings{Name: name, From: processor.Name})
		}
	}
	return layout
}

func (e *Engine) beginLending(ctx context.Context) (_ *lender, err error) {
	l := &lender{engine: e}
	for _, side := range e.plan.sides {
		l.lines = append(l.lines, e.newLine(side))
	}
	err = e.queues.Commit(queue.Commit{Set: map[repository.Name]string{loansName: "open"}, Patient: true})
	if err == nil {
		err = e.nodes[0].persist(ctx, true, func() error {
			briefing, err := e.brief(ctx)
			if err == nil {
				l.round, err = e.options.lending.Exchange.Begin(ctx, e.repo.ID(), e.plan.name, briefing)
			}
			if errors.Is(err, loan.ErrUnshareable) {
				return Fatal(err)
			}
			return err
		})
	}
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("offer the work to workers: %w", err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lender = l
	return l, nil
}

func (e *Engine) newLine(side farSide) *line {
	named := func(name string) *queue.Queue {
		q, _ := e.queues.Queue(name) // the layout comes from the same plan
		return q
	}
	l := &line{farSide: side, queue: named(side.Queue), exits: map[string]*queue.Queue{}}
	for name := range side.Exits {
		l.exits[name] = named(name)
	}
	for _, at := range side.Stations {
		l.stations = append(l.stations, e.node(at.Processor))
	}
	consumer := l.stations[0]
	consumer.home = make(chan *queue.Item, mostAtHome)
	consumer.gate.RLock()
	defer consumer.gate.RUnlock()
	l.keeper, _ = consumer.processor.(loan.Keeper)
	if l.abandoned, l.clerk = named(queue.HeldName(consumer.Name, abandoned)), consumer; side.Writer != "" {
		l.clerk = e.node(side.Writer)
	}
	return l
}

// dispatch starts every loan that can start. The engine's lock is held.
func (l *lender) dispatch(ctx context.Context, now time.Time, seen *survey) error {
	var room int
	room, seen.roomChanged = l.round.Room()
	for passed := 0; room > l.unannounced && passed < len(l.lines); passed++ {
		l.turn = (l.turn + 1) % len(l.lines)
		line := l.lines[l.turn]
		if line.paused() {
			continue
		}
		item, due, err := line.queue.Take(now)
		if err != nil {
			return err
		}
		if seen.wakeAt = queue.Earlier(seen.wakeAt, due); item == nil {
			continue
		}
		if passed = -1; line.keeps(item, now) {
			line.stations[0].home <- item
			l.engine.wake()
		} else {
			l.start(ctx, line, item)
		}
	}
	seen.busy = seen.busy || l.active > 0
	return nil
}

func (l *lender) start(ctx context.Context, line *line, item *queue.Item) {
	e := l.engine
	l.active, l.unannounced, e.unsettled = l.active+1, l.unannounced+1, true
	e.tasks.Go(func() {
		announced := sync.OnceFunc(func() { l.adjust(&l.unannounced) })
		if err := l.see(ctx, line, item, announced); err != nil {
			e.stop(err)
		}
		announced()
		l.adjust(&l.active)
	})
}

func (l *lender) adjust(count *int) {
	l.engine.mu.Lock()
	*count--
	l.engine.mu.Unlock()
	l.engine.wake()
}

// paused needs the engine's lock.
func (l *line) paused() bool {
	return len(l.stations[0].home) == mostAtHome || slices.ContainsFunc(l.stations, func(n *node) bool {
		return n.stopped || slices.ContainsFunc(n.blocking, func(q *queue.Queue) bool { return l.exits[q.Name] != nil && q.Full(repository.Total{}) })
	})
}

// keeps reports that a flowfile is for the coordinator, as is one that has failed or that a processor is partway through.
func (l *line) keeps(item *queue.Item, now time.Time) bool {
	for name := range item.Cursors {
		if name != loanCursor {
			return true
		}
	}
	return l.keeper != nil && l.keeper.Keeps(item.Attributes) || markOf(&item.FlowFile).Stays ||
		item.Attempts+item.Retries > 0 || item.Content.Size() > loan.MaxContent || l.queue.Expired(&item.FlowFile, now)
}

func tooLargeToLend(file *FlowFile, to *queue.Queue) error {
	return Fatal(fmt.Errorf("a flowfile has %s of content, and at most %s may cross the load-balanced connection %s; "+
		"balance a connection that carries descriptions of the work, such as the one from GenerateTableFetch, or make the flowfiles smaller",
		humanize.IBytes(uint64(file.Size())), humanize.IBytes(loan.MaxContent), to.Name))
}

func (c controlled) Cluster() *loan.Status {
	c.mu.Lock()
	l := c.lender
	c.mu.Unlock()
	if l == nil {
		return nil
	}
	status := l.round.Status()
	status.Queues = []string{}
	for _, line := range l.lines {
		status.Queues, status.Depth = append(status.Queues, line.Queue), status.Depth+line.queue.Depth().Count
	}
	return &status
}
