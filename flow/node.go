package flow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// node is one processor in a running flow.
type node struct {
	plannedProcessor
	engine *Engine
	log    *slog.Logger

	inputs []*queue.Queue
	// home has the inputs that were taken for workers, and are not for them.
	home chan *queue.Item
	// bins is nil unless it is a Gatherer.
	bins *queue.Queue
	// nextInput rotates over the inputs, so that none starves another.
	nextInput atomic.Uint32
	routes    map[string]route
	// writing counts the bytes of content that open sessions have written.
	writing atomic.Int64
	// blocking holds the outputs that exert backpressure.
	blocking []*queue.Queue

	// gate is shared by triggers, and held alone to replace state and processor.
	gate      sync.RWMutex
	processor Processor
	stateLock sync.Mutex
	state     map[string]string

	// The engine's lock guards the rest.
	source *source
	active int
	// emptying says that its one task has a bin.
	emptying bool
	// flushing counts the active tasks that wait for room in Session.Flush.
	flushing int
	// midway counts those that have sent output on, which a rollback would repeat.
	midway   int
	resumeAt time.Time
	// opensAt is the cron time from which it may drain its input, or zero with no input.
	opensAt time.Time
	// failures counts the failed triggers in a row; setback is the last.
	failures int
	setback  error
	// starved is set from a full disk until a trigger succeeds, or there is more room.
	starved *hunger
	waiting string
	// awaited is the reason of a Session.Await that is not over.
	awaited string
	// step is a person's wish for one trigger, whatever the schedule. Once that
	// has begun, it is stepping.
	step, stepping bool
	standing
}

// standing is what a processor keeps when the flow is edited under it.
type standing struct {
	done work
	// stopped is set by a person, and ends with the process.
	stopped bool
	// lastError stays until it is dismissed.
	lastError *control.Fault
}

// route is where a relationship leads. With no outlet, it is terminated.
type route struct {
	role    Role
	outlets []outlet
}

type outlet struct {
	queue   *queue.Queue
	onCycle bool
	// lent says that the queue's flowfiles may have to cross the broker.
	lent bool
}

// load reads the state and makes the processor, which may have cached older state.
func (n *node) load() error {
	state, err := n.engine.repo.Values(queue.StateSpace(n.Name))
	if err != nil {
		return err
	}
	processor, err := n.spec.New(n.config)
	if err != nil {
		return fmt.Errorf("%s: %w", n.Name, err)
	}
	err = n.close()
	n.state, n.processor = copyOf(state), processor
	return err
}

func (n *node) close() error {
	if closer, ok := n.processor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (n *node) newSession(ctx context.Context) *Session {
	return &Session{
		ctx: ctx, node: n, outgoing: map[*queue.Queue]repository.Total{},
		pending: queue.Commit{Set: map[repository.Name]string{}},
	}
}

func (n *node) ingests() bool { return n.spec.Ingests || n.source != nil && !n.spec.Endless }

// refires reports that a firing follows each firing.
func (n *node) refires() bool { return n.spec.Endless && n.source != nil && n.schedule.kind == onStart }

// take returns the next input or, with none, when one is due.
func (n *node) take(now time.Time) (item *queue.Item, due time.Time, err error) {
	select {
	case item := <-n.home:
		return item, due, nil
	default:
	}
	first := int(n.nextInput.Add(1) % (1 << 30))
	for i := range n.inputs {
		item, at, err := n.inputs[(first+i)%len(n.inputs)].Take(now)
		if item != nil || err != nil {
			return item, at, err
		}
		due = queue.Earlier(due, at)
	}
	return nil, due, nil
}

func (n *node) hasInput() bool {
	for _, q := range n.inputs {
		if q.Depth().Count > 0 {
			return true
		}
	}
	return false
}

func (n *node) fullQueue() *queue.Queue {
	for _, q := range n.blocking {
		if q.Full(repository.Total{}) {
			return q
		}
	}
	return nil
}

// working reports that a task runs, or is about to, without waiting for another.
func (n *node) working() bool {
	return n.active > n.flushing || n.flushing > 0 && n.fullQueue() == nil
}

func (n *node) relationshipFor(role Role) (string, bool) {
	for _, relationship := range n.relationships {
		if relationship.Role == role {
			return relationship.Name, true
		}
	}
	return "", false
}

// backoff is the wait after so many failures.
func (n *node) backoff(failures int) time.Duration {
	wait := n.Retry.Backoff
	for ; failures > 1 && wait < n.Retry.MaxBackoff; failures-- {
		wait *= 2
	}
	return min(wait, n.Retry.MaxBackoff)
}

func (n *node) copyState() map[string]string {
	n.stateLock.Lock()
	defer n.stateLock.Unlock()
	return copyOf(n.state)
}

// changeState holds the lock across the commit, so that memory and disk see
// concurrent changes in the same order.
func (n *node) changeState(changes map[string]string, commit func() error) error {
	if len(changes) == 0 {
		return commit()
	}
	n.stateLock.Lock()
	defer n.stateLock.Unlock()
	if err := commit(); err != nil {
		return err
	}
	for key, value := range changes {
		setOrDelete(n.state, key, value)
	}
	return nil
}

func (n *node) count(more work) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	n.done = work{in: n.done.in + more.in, out: n.done.out + more.out, bytes: n.done.bytes + more.bytes, rows: n.done.rows + more.rows}
	if more.failed != nil {
		n.noteError(cmp.Or(queue.Reason(&more.failed.stored), "a flowfile failed"))
	}
}

// noteError needs the engine's lock.
func (n *node) noteError(text string) {
	const longest = 2000
	n.lastError = &control.Fault{Text: fmt.Sprintf("%.*s", longest, n.engine.redactor.Text(text)), At: time.Now()}
}
