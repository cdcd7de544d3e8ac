package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/repository"
)

// Where batches are stored, each under its number.
const (
	batchSpace  = "batch"
	sealedSpace = "batch-sealed"
	liveSpace   = "batch-live"
	heldSpace   = "batch-held"
)

// Batch is a set of flowfiles whose end the engine reports. Until it is
// finished, it is itself a live member of the batches around it. It is a stored
// format.
type Batch struct {
	ID         uint64            `json:"id"`
	Owner      string            `json:"owner"`
	Within     []uint64          `json:"within,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Entered    time.Time         `json:"entered"`
	// Parent is the flowfile that it was opened for, or zero.
	Parent uuid.UUID `json:"parent,omitzero"`
	// Union marks one that only stands for those that it is Within.
	Union bool `json:"union,omitempty"`

	sealed bool
}

type tally struct{ live, held int64 }

// tallies count members by batch. Held members may outlast their batch.
type tallies map[uint64]tally

func (t tallies) add(batches []uint64, held bool, members int64) {
	for _, id := range batches {
		if held {
			t.move(id, tally{held: members})
		} else {
			t.move(id, tally{live: members})
		}
	}
}

func (t tallies) move(id uint64, by tally) {
	t[id] = tally{t[id].live + by.live, t[id].held + by.held}
	if t[id] == (tally{}) {
		delete(t, id)
	}
}

type batches struct {
	open    map[uint64]*Batch
	members tallies
	// due holds the sealed batches with no live member.
	due map[uint64]*Batch
}

func (b *batches) load(repo *repository.Repository) error {
	*b = batches{open: map[uint64]*Batch{}, members: tallies{}, due: map[uint64]*Batch{}}
	for _, space := range []string{liveSpace, heldSpace} {
		counters, err := repo.Counters(space)
		if err != nil {
			return err
		}
		for key, members := range counters {
			b.members.add([]uint64{numberAt(key, 0)}, space == heldSpace, members)
		}
	}
	records, err := repo.Values(batchSpace)
	if err != nil {
		return err
	}
	sealed, err := repo.Values(sealedSpace)
	if err != nil {
		return err
	}
	for key, record := range records {
		batch := &Batch{sealed: sealed[key] != ""}
		if err := json.Unmarshal([]byte(record), batch); err != nil {
			return fmt.Errorf("%w: its record of a batch: %w", repository.ErrCorrupt, err)
		}
		b.add(batch)
	}
	return nil
}

// add opens a batch, which may have members already.
func (b *batches) add(batch *Batch) {
	b.open[batch.ID] = batch
	b.passOn(batch.ID, b.members[batch.ID])
	b.review(batch.ID)
}

// recordBatches adds the commit's effect on batches to the change and to moves.
func recordBatches(change *repository.Change, commit Commit, moves tallies) {
	name := func(space string, id uint64) repository.Name { return repository.Name{Space: space, Key: number(id)} }
	for _, batch := range commit.Open {
		change.Set[name(batchSpace, batch.ID)] = encode(batch)
		if !batch.Union {
			moves.add(batch.Within, false, 1)
		}
	}
	for _, id := range commit.Seal {
		change.Set[name(sealedSpace, id)] = "sealed"
	}
	for _, batch := range commit.Finish {
		change.Set[name(batchSpace, batch.ID)], change.Set[name(sealedSpace, batch.ID)] = "", ""
		if !batch.Union {
			moves.add(batch.Within, false, -1)
		}
	}
	change.Add = make(map[repository.Name]int64, len(moves))
	for id, move := range moves {
		if move.live != 0 {
			change.Add[name(liveSpace, id)] = move.live
		}
		if move.held != 0 {
			change.Add[name(heldSpace, id)] = move.held
		}
	}
}

func (b *batches) apply(commit Commit, moves tallies) {
	for _, batch := range commit.Open {
		b.add(batch)
	}
	for _, batch := range commit.Finish {
		delete(b.open, batch.ID)
		delete(b.due, batch.ID)
	}
	for id, move := range moves {
		b.members.move(id, move)
		b.passOn(id, move)
		b.review(id)
	}
	for _, id := range commit.Seal {
		if batch := b.open[id]; batch != nil {
			batch.sealed = true
			b.review(id)
		}
	}
}

func (b *batches) review(id uint64) {
	batch, members := b.open[id], b.members[id]
	if batch != nil && members.live == 0 && (batch.sealed || batch.Union && members.held == 0) {
		b.due[id] = batch
	} else {
		delete(b.due, id)
	}
}

// Unsealed returns a batch that flowfiles may still join, or nil.
func (s *Set) Unsealed(id uint64) *Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if batch := s.batches.open[id]; batch != nil && !batch.sealed {
		return batch
	}
	return nil
}

// UnsealedBy returns the unsealed batches of a processor.
func (s *Set) UnsealedBy(owner string) []uint64 {
	return s.unsealedWhere(func(batch *Batch) bool { return batch.Owner == owner })
}

// UnsealedFor returns the unsealed batches that were opened for a flowfile.
// Once that is discarded, nobody else would seal them.
func (s *Set) UnsealedFor(file *repository.FlowFile) []uint64 {
	if len(file.Cursors) == 0 {
		return nil
	}
	return s.unsealedWhere(func(batch *Batch) bool { return batch.Parent == file.ID })
}

func (s *Set) unsealedWhere(match func(*Batch) bool) (ids []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, batch := range s.batches.open {
		if !batch.sealed && match(batch) {
			ids = append(ids, id)
		}
	}
	return ids
}

// DueBatch is a batch that is ready to finish, and how many of its members are held.
type DueBatch struct {
	*Batch
	Held int64
}

// DueBatches returns them all, the oldest first. None is within another.
func (s *Set) DueBatches() (due []DueBatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(s.batches.due)) {
		due = append(due, DueBatch{s.batches.due[id], s.batches.members[id].held})
	}
	return due
}
