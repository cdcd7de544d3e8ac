package flow

import (
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// The end of a session.
//
//  1. Content is synced before the record that refers to it is committed.
//  2. Inputs leave, outputs arrive and state changes in one commit. Output that
//     is too large for it waits on a stage, which that commit publishes.
//  3. The processor hears of the commit only when it is durable.
//  4. A rollback changes no input; what the session wrote is freed.

// spillIfLarge moves the pending output to the stage.
func (s *Session) spillIfLarge() {
	if len(s.pending.Add) < 2*queue.CommitItems && len(s.pending.Events) < 8*queue.CommitItems &&
		s.pendingWeight < queue.CommitWeight && s.eventWeight < 8*queue.CommitWeight {
		return
	}
	if s.stage == nil {
		s.stage = s.node.engine.queues.NewStage()
	}
	s.stage.Divert(s.pending.Add)
	if s.store(queue.Commit{Add: s.pending.Add, Events: s.pending.Events}) == nil {
		s.pending.Add, s.pending.Events, s.pendingWeight, s.eventWeight = nil, nil, 0, 0
	}
}

func (s *Session) store(commit queue.Commit) error {
	var err error
	if s.fault == nil && s.spool != nil {
		err = s.spool.Sync()
	}
	if s.fault == nil && err == nil {
		err = s.node.engine.queues.Commit(commit)
	}
	if err != nil {
		return s.stored(err)
	}
	return s.fault
}

// save commits the output so far, and the departure of the inputs that are gone.
func (s *Session) save() error {
	commit := s.pending
	var staying []*FlowFile
	for _, file := range s.inputs {
		if file.fate == gone {
			commit.Remove = append(commit.Remove, file.item)
			continue
		}
		staying = append(staying, file)
		if file.fate == postponed {
			continue
		}
		saved := file.stored
		if file.fate == undecided {
			// Only its count of children, so that a replay makes new delivery keys.
			saved = file.item.FlowFile
			saved.Children = file.stored.Children
		}
		saved.Origin = ""
		commit.Rewrite = append(commit.Rewrite, queue.Rewrite{Item: file.item, File: saved})
	}
	if s.stage != nil {
		s.stage.Divert(commit.Add)
		marker, stamps := s.stage.Marker(s.stamps)
		commit.Set[marker] = stamps
	} else {
		for i := range commit.Add {
			commit.Add[i].File = queue.Stamped(commit.Add[i].File, s.stamps)
		}
	}
	commit.Add = append(commit.Add, s.gathering.members...)
	if err := s.store(commit); err != nil {
		return err
	}
	stage := s.stage
	s.inputs, s.stage, s.gathering = staying, nil, gathering{}
	s.pending, s.pendingWeight, s.eventWeight = queue.Commit{Set: map[repository.Name]string{}}, 0, 0
	clear(s.outgoing)
	s.node.count(s.work)
	s.work = work{}
	s.forgetWritten()
	if stage != nil {
		// A failure here is fatal whatever its kind: the next start publishes the rest.
		s.fail(Fatal(stage.Publish(s.stamps)))
	}
	return s.fault
}

// Flush commits what was transferred so far and waits for room, while inputs
// stay taken. After a crash those inputs come again, and so does that output.
func (s *Session) Flush() error {
	if s.moved && !s.midway && !s.markMidway() {
		return s.stored(nil)
	}
	if err := s.save(); err != nil {
		return err
	}
	if s.spool != nil && s.onlyUntouchedInputs() {
		// Until its spool is released, content is not freed.
		s.spool.Release()
		s.spool = nil
	}
	if s.starting || s.node.fullQueue() == nil {
		return nil
	}
	s.node.countFlushing(1)
	defer s.node.countFlushing(-1)
	for {
		changed := s.node.engine.queues.Changed()
		if s.node.fullQueue() == nil {
			return nil
		}
		select {
		case <-changed:
		case <-s.ctx.Done():
			return s.stored(nil)
		}
	}
}

// markMidway holds off edits of the flow, unless it is too late for that.
func (s *Session) markMidway() bool {
	s.node.engine.mu.Lock()
	defer s.node.engine.mu.Unlock()
	if s.midway = s.ctx.Err() == nil; s.midway {
		s.node.midway++
	}
	return s.midway
}

// countFlushing tells the scheduler, which may find that nothing else moves.
func (n *node) countFlushing(change int) {
	n.engine.mu.Lock()
	n.flushing += change
	n.engine.mu.Unlock()
	n.engine.wake()
}

// onlyUntouchedInputs reports that no undecided flowfile needs the spool.
func (s *Session) onlyUntouchedInputs() bool {
	untouched := 0
	for _, file := range s.inputs {
		if file.fate == undecided && !file.writing && !file.rewritten {
			untouched++
		}
	}
	return untouched == s.undecided
}

// idle reports that committing would change nothing.
func (s *Session) idle() bool {
	return len(s.inputs)-s.postponed+len(s.state)+len(s.pending.Add)+len(s.pending.Events)+len(s.pending.Set)+len(s.pending.Count)+
		len(s.pending.Open)+len(s.pending.Seal)+len(s.pending.Finish)+len(s.pending.Releases) == 0 && s.stage == nil
}

func (s *Session) commit() error {
	if s.undecided > 0 {
		s.misuse("it left %d flowfiles neither transferred nor removed", s.undecided)
	}
	if s.fault != nil {
		return s.fault
	}
	if !s.idle() {
		for key, value := range s.state {
			s.pending.Set[repository.Name{Space: queue.StateSpace(s.node.Name), Key: key}] = value
		}
		if err := s.node.changeState(s.state, s.save); err != nil {
			return err
		}
	}
	for _, file := range s.inputs {
		file.item.Attempts = 0
	}
	for _, acknowledge := range s.onCommit {
		acknowledge()
	}
	return nil
}

// end gives back what the session still holds, after a commit or instead of one.
// Other flowfiles may pass its inputs until notBefore.
func (s *Session) end(notBefore time.Time) error {
	for _, reader := range s.readers {
		reader.Close()
	}
	var err error
	if s.stage != nil {
		err = s.stage.Drop()
	}
	if s.spool != nil {
		s.spool.Release()
	}
	s.forgetWritten()
	if s.midway {
		s.node.engine.mu.Lock()
		s.node.midway, s.midway = s.node.midway-1, false
		s.node.engine.mu.Unlock()
	}
	for _, file := range s.inputs {
		if file.fate == postponed {
			file.item.Postpone(file.until)
		} else {
			file.item.Return(notBefore)
		}
	}
	if s.reserved != nil {
		s.reserved.Return(notBefore)
	}
	if s.emptying != nil {
		s.node.bins.Unreserve()
	}
	return Fatal(err)
}

// held returns the items that the session has taken and not given up.
func (s *Session) held() []*queue.Item {
	var items []*queue.Item
	for _, file := range s.inputs {
		items = append(items, file.item)
	}
	if s.reserved != nil {
		items = append(items, s.reserved)
	}
	return items
}
