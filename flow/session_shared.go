package flow

import (
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// Shared reads the values and counters that all processors of the flow have in
// common, as they were committed. It goes to the disk, so call it at the start.
func (s *Session) Shared() (values map[string]string, counters map[string]int64, err error) {
	shared, err := control.ReadShared(s.node.engine.repo)
	return shared.Values, shared.Counters, s.stored(err)
}

// SetShared changes such a value with the commit. An empty one removes the key.
// One commit holds some thousands of changes and a megabyte; Flush starts another.
func (s *Session) SetShared(key, value string) {
	s.pending.Set[repository.Name{Space: queue.SharedSpace, Key: key}] = value
}

// AddShared moves such a counter with the commit. Sessions may do so at once.
func (s *Session) AddShared(key string, by int64) {
	if s.pending.Count == nil {
		s.pending.Count = map[repository.Name]int64{}
	}
	s.pending.Count[repository.Name{Space: queue.SharedSpace, Key: key}] += by
}

// Sweep shows a Starter every flowfile, and any other session the held ones, and discards those for which
// it returns true. That takes effect at once, and no rollback undoes it. The
// function must not change the attributes or use the session.
func (s *Session) Sweep(discard func(attributes map[string]string, held bool) bool) error {
	for _, q := range s.node.engine.queues.All() {
		if !s.starting && !q.Held {
			continue
		}
		match := func(entry *repository.Entry) bool { return discard(entry.Attributes, q.Held) }
		if _, err := q.Drop(match, s.node.Name); err != nil {
			return s.stored(err)
		}
	}
	return s.stored(nil)
}
