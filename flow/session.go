package flow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// maxFlowFileWeight bounds one flowfile's attributes, so that any commit fits.
const maxFlowFileWeight = 256 << 10

// Session is one transaction of one processor, for one goroutine. Each
// flowfile that it gets or makes must be transferred, removed or kept. If the
// repository fails under it, it rolls back whatever the trigger returns.
type Session struct {
	ctx  context.Context
	node *node
	// firing marks a source's scheduled trigger, which has no input.
	firing bool
	// starting marks the session of a Starter, beside which nothing runs.
	starting bool
	// single keeps it to one input, and moved says that a flowfile has gone somewhere.
	single, moved bool
	// midway says that it has flushed output.
	midway bool
	// reserved is the input that the scheduler took for the first Get.
	reserved *queue.Item

	// emptying is set in a task that has a bin in place of input.
	emptying  *emptying
	gathering gathering

	inputs      []*FlowFile
	inputWeight int
	// undecided counts the flowfiles, got or made, that have no fate yet.
	undecided int
	postponed int

	// pending is the part of the commit that is still in memory.
	pending       queue.Commit
	pendingWeight int
	// eventWeight is apart because an event can outlast its flowfile.
	eventWeight int
	stage       *queue.Stage
	// outgoing is what is bound for each queue, staged or pending.
	outgoing map[*queue.Queue]repository.Total
	stamps   map[string]string
	opened   map[Batch]*queue.Batch
	state    map[string]string

	spool   *repository.Spool
	written int64
	readers []io.Closer

	onCommit     []func()
	work         work
	again, yield bool
	// awaited and until are those of Await.
	awaited string
	until   <-chan struct{}
	// fault is the first error of the repository or misuse of the session.
	fault error
	// circling describes a flowfile that has used up its rounds of a loop.
	circling error
}

// work is what a session got done.
type work struct {
	in, out, bytes, rows int64
	// failed is the last flowfile that went to a failure relationship.
	failed *FlowFile
}

func (s *Session) fail(err error) {
	if s.fault == nil {
		s.fault = err
	}
}

func (s *Session) misuse(format string, arguments ...any) {
	s.fail(Fatal(fmt.Errorf("a bug in %s: "+format, append([]any{s.node.spec.Type}, arguments...)...)))
}

// Create makes an empty flowfile. It inherits the attributes and batches of
// its parent, which may be nil and must not have been disposed of yet.
func (s *Session) Create(parent *FlowFile) *FlowFile {
	s.undecided++
	if parent == nil {
		return newFlowFile(s.node.Name)
	}
	s.usable(parent)
	return parent.child("FORK")
}

// Clone makes a child that shares its parent's content.
func (s *Session) Clone(parent *FlowFile) *FlowFile {
	s.undecided++
	s.usable(parent)
	return parent.clone()
}

func (s *Session) usable(file *FlowFile) bool {
	if file.fate != undecided {
		s.misuse("it used a flowfile after transferring, removing or keeping it")
	}
	return s.fault == nil
}

// decide gives the flowfile its fate, and reports whether the session is still good.
func (s *Session) decide(file *FlowFile, fate fate) bool {
	if !s.usable(file) {
		return false
	}
	file.fate, s.moved = fate, s.moved || fate == gone
	s.undecided--
	weight := queue.Weight(&file.stored)
	if s.eventWeight += weight + len(file.note); weight > maxFlowFileWeight {
		s.fail(Fatal(fmt.Errorf("flowfile %s has %d KiB of attributes and the limit is %d KiB; put large values in its content",
			file.uuid(), weight>>10, maxFlowFileWeight>>10)))
	}
	return s.fault == nil
}

func (s *Session) record(kind string, file *FlowFile, detail string) {
	s.pending.Events = append(s.pending.Events, repository.Event{
		Time: time.Now(), Type: kind, Processor: s.node.Name,
		FlowFile: file.stored.ID, Parent: file.parent, Size: file.Size(), Detail: detail,
		Note: file.note, Attributes: file.stored.Attributes,
	})
}

// Remove drops the flowfile.
func (s *Session) Remove(file *FlowFile) {
	if s.decide(file, gone) && file.item != nil {
		s.record("DROP", file, "")
	}
}

// Again tells the engine that a source's firing is not finished. It is
// triggered again when there is room, also after a restart.
func (s *Session) Again() { s.again = true }

// Yield pauses the processor for its yield time.
func (s *Session) Yield() { s.yield = true }

// Await keeps the processor from its next trigger, once this one has committed, until the
// channel is closed. The reason is shown as what it waits for, such as "for the copy".
func (s *Session) Await(reason string, until <-chan struct{}) {
	s.awaited, s.until = cmp.Or(reason, "for the outside"), until
}

// State returns a copy of the processor's state, with this session's changes.
func (s *Session) State() map[string]string {
	state := s.node.copyState()
	for key, value := range s.state {
		setOrDelete(state, key, value)
	}
	return state
}

// SetState changes one key of it with the commit. An empty value removes the key.
//
// A key that begins with "." belongs to this repository alone: an export leaves
// it out, an import neither sets nor removes it, and a reset clears it.
func (s *Session) SetState(key, value string) {
	if s.state == nil {
		s.state = map[string]string{}
	}
	s.state[key] = value
}

// OnCommit runs acknowledge once the session is durable.
func (s *Session) OnCommit(acknowledge func()) { s.onCommit = append(s.onCommit, acknowledge) }

// Count adds to the rows that the processor reports, with the commit.
func (s *Session) Count(rows int64) { s.work.rows += rows }
