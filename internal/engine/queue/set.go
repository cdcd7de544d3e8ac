// Package queue keeps a flow's queues and batches: what is on disk, a bounded
// window of it in memory, and the commits that change both together.
package queue

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/repository"
)

// Set is all the queues of one repository. It is safe for concurrent use.
type Set struct {
	repo   *repository.Repository
	layout Layout
	// AwaitRoom may be set before the first Patient commit. It returns nil when one that the disk has refused is to be repeated.
	AwaitRoom func(refusal error) error

	mu      sync.Mutex
	queues  map[string]*Queue
	batches batches
	// bins outlast a change of the layout.
	bins    map[string]*bins
	changed chan struct{}
}

// Open loads the queues that the repository has, laid out as its last run left
// them, and finishes or undoes what that run had staged.
func Open(repo *repository.Repository) (*Set, error) {
	layout, err := StoredLayout(repo)
	if err != nil {
		return nil, err
	}
	totals, err := repo.Totals()
	if err != nil {
		return nil, err
	}
	s := &Set{repo: repo, queues: map[string]*Queue{}, bins: map[string]*bins{}, changed: make(chan struct{})}
	for name, depth := range totals {
		s.add(name, depth)
	}
	s.adopt(layout)
	if err := errors.Join(s.batches.load(repo), s.loadBins()); err != nil {
		return nil, err
	}
	return s, s.recoverStages()
}

func (s *Set) add(name string, depth repository.Total) *Queue {
	empty := depth.Count == 0
	q := &Queue{
		Settings: Settings{Name: name}, Held: isHeld(name), set: s, depth: depth, bins: s.binsFor(name),
		ready: newLane(readyLane, empty), penalized: newLane(penalizedLane, empty), away: map[string]*Item{},
	}
	if !empty {
		q.oldest = time.Unix(0, 0)
	}
	s.queues[name] = q
	return q
}

// adopt keeps a queue that the layout lacks only while it has flowfiles.
func (s *Set) adopt(layout Layout) {
	s.layout = layout
	for name, q := range s.queues {
		s.add(name, q.depth)
		if q.depth.Count == 0 {
			delete(s.queues, name)
		}
	}
	for _, settings := range layout.Queues {
		q := s.queues[settings.Name]
		if q == nil {
			q = s.add(settings.Name, repository.Total{})
		}
		q.Settings = settings
	}
}

// Stranded returns the queues with flowfiles that the layout has no place for.
func (s *Set) Stranded(layout Layout) []*Queue {
	return slices.DeleteFunc(s.All(), func(q *Queue) bool {
		return q.Depth().Count == 0 || slices.ContainsFunc(layout.Queues, func(kept Settings) bool { return kept.Name == q.Name })
	})
}

// Rearrange changes the layout, before anything is taken.
func (s *Set) Rearrange(layout Layout) error {
	const ranksSpace = "queue-rank"
	if encode(layout) != encode(s.layout) {
		if err := s.repo.Commit(repository.Change{Set: map[repository.Name]string{layoutName: encode(layout)}}); err != nil {
			return err
		}
		s.adopt(layout)
	}
	// A queue's rank is recorded only while all its entries are in that order.
	ranks, err := s.repo.Values(ranksSpace)
	if err != nil {
		return err
	}
	unranked, ranked := map[repository.Name]string{}, map[repository.Name]string{}
	var stale []*Queue
	for _, q := range s.All() {
		if name := (repository.Name{Space: ranksSpace, Key: q.Name}); ranks[q.Name] != q.Prioritizer {
			unranked[name], ranked[name], stale = "", q.Prioritizer, append(stale, q)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	if err := s.repo.Commit(repository.Change{Set: unranked}); err != nil {
		return err
	}
	for _, q := range stale {
		if err := q.rerank(); err != nil {
			return err
		}
	}
	return s.repo.Commit(repository.Change{Set: ranked})
}

// Layout returns the layout in use.
func (s *Set) Layout() Layout { return s.layout }

// Queue finds a queue by name.
func (s *Set) Queue(name string) (*Queue, error) {
	all := s.All()
	names := make([]string, len(all))
	for i, q := range all {
		if q.Name == name {
			return q, nil
		}
		names[i] = q.Name
	}
	return nil, fmt.Errorf("there is no queue %q; the queues are: %s", name, strings.Join(names, ", "))
}

// All returns the layout's queues in its order, then any others.
func (s *Set) All() []*Queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]*Queue, 0, len(s.queues))
	for _, settings := range s.layout.Queues {
		all = append(all, s.queues[settings.Name])
	}
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		if q := s.queues[name]; q.From == "" && !isStage(name) {
			all = append(all, q)
		}
	}
	return all
}

// Count returns how many flowfiles are on their way and how many are held.
func (s *Set) Count() (live, held int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		if q.Held {
			held += q.depth.Count
		} else {
			live += q.depth.Count
		}
	}
	return live, held
}

// Changed returns a channel that the next commit closes.
func (s *Set) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}
