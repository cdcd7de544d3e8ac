package flow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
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

// Get takes the next input. It returns nil if there is none, if the session
// holds enough, or if it holds one and is Full.
func (s *Session) Get() *FlowFile {
	for {
		item := s.take()
		if item == nil {
			return nil
		}
		file := s.admit(item)
		file.stored.Origin = item.Entry.Queue
		if !item.Queue().Expired(&file.stored, time.Now()) {
			if s.work.in++; s.passIfLoaded(file) {
				continue
			}
			return file
		}
		s.decide(file, gone)
		s.pending.Seal = append(s.pending.Seal, s.node.engine.queues.UnsealedFor(&file.stored)...)
		s.record("EXPIRE", file, item.Entry.Queue)
		s.node.log.Warn("a flowfile expired", "queue", item.Entry.Queue, "uuid", file.uuid())
	}
}

func (s *Session) take() *queue.Item {
	if item := s.reserved; item != nil {
		s.reserved = nil
		return item
	}
	// An input that has failed before goes alone, so that it fails nothing else.
	if len(s.inputs) == 0 || s.single || s.inputs[0].item.Attempts > 0 || s.fault != nil ||
		len(s.inputs) >= queue.CommitItems || s.inputWeight >= queue.CommitWeight || s.Full() {
		return nil
	}
	item, _, err := s.node.take(time.Now())
	if err != nil {
		s.fail(Fatal(err))
	}
	if item != nil && item.Attempts > 0 {
		item.Return(time.Time{})
		return nil
	}
	return item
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

// Transfer sends the flowfile on. It must not be used afterwards. A session
// may transfer any number in bounded memory.
func (s *Session) Transfer(file *FlowFile, relationship string) {
	way, ok := s.node.routes[relationship]
	if !ok {
		s.misuse("it has no relationship %q", relationship)
	}
	if file.writing {
		s.misuse("it transferred a flowfile without closing its writer")
	}
	if !s.decide(file, gone) {
		return
	}
	s.work.out++
	s.work.bytes += file.Size()
	if way.role == Failure || way.role == Exhausted {
		s.work.failed = file
	}
	if file.birth != "" {
		s.record(file.birth, file, relationship)
	} else if len(way.outlets) > 0 {
		s.record("ROUTE", file, relationship)
	}
	if len(way.outlets) == 0 {
		s.record("DROP", file, relationship)
		s.spillIfLarge()
		return
	}
	// The clones come first, so that the original leaves with their count.
	for _, to := range way.outlets[1:] {
		clone := file.clone()
		clone.penalized = file.penalized
		s.record(clone.birth, clone, relationship)
		s.send(clone, way.role, to)
	}
	s.send(file, way.role, way.outlets[0])
}

func (s *Session) send(file *FlowFile, role Role, to outlet) {
	if to.lent && file.Size() > loan.MaxContent {
		s.fail(tooLargeToLend(file, to.queue))
		return
	}
	arrival := queue.Arrival{Queue: to.queue, File: file.stored}
	switch {
	case !to.onCycle:
		arrival.File.Retries = 0
	case role == Failure || role == Exhausted:
		arrival.File.Retries++
		arrival.Penalty = s.node.backoff(arrival.File.Retries)
		if arrival.File.Retries%s.node.Retry.Attempts == 0 {
			s.circling = fmt.Errorf("flowfile %s has failed %d times and is in queue %s again%s",
				file.uuid(), arrival.File.Retries, to.queue.Name, reasonOf(file))
		}
	}
	if file.penalized && arrival.Penalty == 0 {
		arrival.Penalty = s.node.Penalty
	}
	if !to.queue.Held {
		arrival.File.Origin = ""
	}
	s.pending.Add = append(s.pending.Add, arrival)
	s.pendingWeight += queue.Weight(&arrival.File)
	total := s.outgoing[to.queue]
	s.outgoing[to.queue] = repository.Total{Count: total.Count + 1, Bytes: total.Bytes + file.Size()}
	s.spillIfLarge()
}

func reasonOf(file *FlowFile) string {
	if reason := queue.Reason(&file.stored); reason != "" {
		return ": " + reason
	}
	return ""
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

// Keep leaves an input at the head of its queue, with its cursor.
func (s *Session) Keep(file *FlowFile) {
	if file.item == nil {
		s.misuse("it kept a flowfile that is not an input")
	}
	if s.decide(file, kept) {
		s.work.in--
	}
}

// Postpone leaves an input in its queue as it came, and lets others pass it until
// the given time or a restart. A queue whose order is fixed, or that has some
// thousands postponed, gives nothing until then.
func (s *Session) Postpone(file *FlowFile, until time.Time) {
	if file.item == nil {
		s.misuse("it postponed a flowfile that is not an input")
	}
	if s.decide(file, postponed) {
		file.until = until
		s.work.in--
		s.postponed++
		s.single = s.single || file.item.Queue().Ordered
	}
}

// Penalize makes the flowfile wait in the queue that it is transferred to.
func (s *Session) Penalize(file *FlowFile) { file.penalized = true }

// Stamp sets an attribute on every flowfile that the session transfers, before
// or after the call: for a count that is known only at the end.
func (s *Session) Stamp(name, value string) {
	s.stamps = copyOf(s.stamps)
	s.stamps[name] = value
}

// Full reports that the session should end: a queue is at its limit, counting
// this session's output, or the session is large. It is false until something
// was transferred or gathered.
func (s *Session) Full() bool {
	if s.fault != nil || s.stage != nil || s.gathering.due || s.work.out >= queue.CommitItems || s.pendingWeight >= queue.CommitWeight/2 {
		return true
	}
	for _, q := range s.node.blocking {
		if extra, ok := s.outgoing[q]; ok && q.Full(extra) {
			return true
		}
	}
	return false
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
