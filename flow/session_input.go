package flow

import (
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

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
