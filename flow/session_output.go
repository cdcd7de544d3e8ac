package flow

import (
	"fmt"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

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
