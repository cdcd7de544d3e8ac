package queue

import (
	"maps"
	"slices"
	"time"
)

// A union is a batch that stands for many, so that a flowfile made of any number
// of others is no larger and no dearer to commit than they were.
//
//  1. Its members count as members of each batch that it is Within. Only its own
//     counts are stored; the others' follow from them in memory.
//  2. It is within no other union.
//  3. It is finished when it has no member, live or held.
const (
	// fewBatches need no union.
	fewBatches = 4
	// batchesPerUnion keeps its record within the limit for a value.
	batchesPerUnion = 10_000
)

// Unite returns the batches for a flowfile that belongs to all of these, and the
// unions among them, which its commit has to open.
func (s *Set) Unite(ids map[uint64]bool) (batches []uint64, unions []*Batch) {
	plain := s.plainBatches(ids)
	if len(plain) <= fewBatches {
		return plain, nil
	}
	for within := range slices.Chunk(plain, batchesPerUnion) {
		union := &Batch{ID: s.repo.NextNumber(), Union: true, Within: within, Entered: time.Now()}
		batches, unions = append(batches, union.ID), append(unions, union)
	}
	return batches, unions
}

func (s *Set) plainBatches(ids map[uint64]bool) []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	plain := map[uint64]bool{}
	for id := range ids {
		if batch := s.batches.open[id]; batch != nil && batch.Union {
			for _, id := range batch.Within {
				plain[id] = true
			}
		} else {
			plain[id] = true
		}
	}
	return slices.Sorted(maps.Keys(plain))
}

// passOn moves the counts of the batches that a union stands for.
func (b *batches) passOn(id uint64, by tally) {
	if union := b.open[id]; union != nil && union.Union {
		for _, id := range union.Within {
			b.members.move(id, by)
			b.review(id)
		}
	}
}
