package flow

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

// Batch identifies a set of flowfiles and their descendants. A processor may
// keep it in its state or a cursor.
type Batch uint64

// OpenBatch starts a batch inside those of parent, which may be nil. Once it is
// sealed and only held members are left, one flowfile goes to the processor's
// Completion relationship, with parent's attributes, these and batch.held. The
// engine seals it if parent is dropped or expires while it has a cursor.
func (s *Session) OpenBatch(parent *FlowFile, attributes map[string]string) Batch {
	if s.node.engine.borrows {
		// A worker runs no processor whose completions lead anywhere.
		return Batch(s.node.engine.repo.NextNumber())
	}
	batch := &queue.Batch{ID: s.node.engine.repo.NextNumber(), Owner: s.node.Name, Attributes: map[string]string{}, Entered: time.Now()}
	if parent != nil {
		batch.Parent, batch.Within, batch.Entered = parent.stored.ID, parent.stored.Batches, parent.stored.Entered
		maps.Copy(batch.Attributes, parent.stored.Attributes)
	}
	maps.Copy(batch.Attributes, attributes)
	if s.opened == nil {
		s.opened = map[Batch]*queue.Batch{}
	}
	s.opened[Batch(batch.ID)] = batch
	s.pending.Open = append(s.pending.Open, batch)
	return Batch(batch.ID)
}

// unsealed gives nil for a batch that this repository does not have open, such
// as one named by imported state.
func (s *Session) unsealed(batch Batch) *queue.Batch {
	if opened, ok := s.opened[batch]; ok {
		return opened
	}
	return s.node.engine.queues.Unsealed(uint64(batch))
}

// Join adds a flowfile to an unsealed batch.
func (s *Session) Join(file *FlowFile, batch Batch) {
	if s.unsealed(batch) != nil && !slices.Contains(file.stored.Batches, uint64(batch)) {
		file.stored.Batches = append(slices.Clip(file.stored.Batches), uint64(batch))
	}
}

// Seal says that no more flowfiles will join.
func (s *Session) Seal(batch Batch) {
	if s.unsealed(batch) != nil {
		s.pending.Seal = append(s.pending.Seal, uint64(batch))
	}
}

// complete finishes a due batch. Its completion flowfile takes its place in
// the batches around it.
func (s *Session) complete(batch *queue.Batch, held int64) {
	s.pending.Finish = append(s.pending.Finish, batch)
	relationship, ok := s.node.relationshipFor(Completion)
	if !ok || len(s.node.routes[relationship].outlets) == 0 {
		return
	}
	file := s.Create(nil)
	file.stored.Batches, file.stored.Entered, file.parent = batch.Within, batch.Entered, batch.Parent
	maps.Copy(file.stored.Attributes, batch.Attributes)
	file.Set("batch.held", strconv.FormatInt(held, 10))
	s.Transfer(file, relationship)
}
