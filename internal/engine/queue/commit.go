package queue

import (
	"errors"
	"maps"
	"time"

	"github.com/levada-flow/levada/repository"
)

// One commit takes at most this many arrivals of this weight, and as many
// departures, which keeps it within the repository's limits.
const (
	CommitItems  = 1000
	CommitWeight = 512 << 10
)

// Arrival is a flowfile bound for a queue.
type Arrival struct {
	Queue   *Queue
	File    repository.FlowFile
	Penalty time.Duration

	// position is chosen at the commit unless it is set.
	position string
}

// Rewrite changes a taken item without moving it.
type Rewrite struct {
	Item *Item
	File repository.FlowFile
}

// Commit is one atomic change of queues, batches, values and provenance.
type Commit struct {
	// Remove holds taken items.
	Remove []*Item
	// Rewrite leaves its items taken.
	Rewrite []Rewrite
	Add     []Arrival
	Open    []*Batch
	Seal    []uint64
	// Finish holds due batches.
	Finish []*Batch
	// Releases replace those of queues of bins. A nil one is over.
	Releases map[*Queue]*Release
	Set      map[repository.Name]string
	// Count moves counters.
	Count  map[repository.Name]int64
	Events []repository.Event
	// Patient has it wait for a full disk, and not fail.
	Patient bool
}

// Commit makes the change durable, and only then visible.
//
//  1. An arrival is away from before it reaches the disk until it is offered,
//     so that a lane which reads the disk meanwhile does not deliver it twice.
//  2. Depths, batch counts and offers change under one hold of the lock, so
//     nobody sees a flowfile in neither queue and takes the flow for idle.
func (s *Set) Commit(commit Commit) error {
	arrivals := s.announce(commit.Add)
	change := repository.Change{Set: map[repository.Name]string{}, Events: commit.Events}
	maps.Copy(change.Set, commit.Set)
	moves := tallies{}
	for _, item := range commit.Remove {
		change.Delete = append(change.Delete, item.Entry)
		moves.add(item.Batches, item.queue.Held, -1)
	}
	for _, rewrite := range commit.Rewrite {
		entry := rewrite.Item.Entry
		change.Delete = append(change.Delete, entry)
		entry.FlowFile = rewrite.File
		change.Put = append(change.Put, entry)
		moves.add(rewrite.Item.Batches, false, -1)
		moves.add(entry.Batches, false, 1)
	}
	for _, item := range arrivals {
		change.Put = append(change.Put, item.Entry)
		moves.add(item.Batches, item.queue.Held, 1)
	}
	recordBatches(&change, commit, moves)
	recordReleases(&change, commit)
	maps.Copy(change.Add, commit.Count)

	err := s.store(change, commit.Patient)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A low disk refuses a commit before it is written, and the flow goes on. After
	// another failure the arrivals stay away: they may or may not be on disk.
	if errors.Is(err, repository.ErrDiskFull) {
		for _, item := range arrivals {
			delete(item.queue.away, item.Position)
		}
	}
	if err != nil {
		return err
	}
	for _, item := range commit.Remove {
		delete(item.queue.away, item.Position)
		item.queue.depth.Count--
		item.queue.depth.Bytes -= item.Content.Size()
		if item.queue.bins != nil {
			item.queue.bins.remove(&item.Entry)
		}
	}
	for _, rewrite := range commit.Rewrite {
		item := rewrite.Item
		item.queue.depth.Bytes += rewrite.File.Content.Size() - item.Content.Size()
		item.FlowFile, item.weight = rewrite.File, Weight(&rewrite.File)
	}
	for _, item := range arrivals {
		item.queue.arrived++
		item.queue.depth.Count++
		item.queue.depth.Bytes += item.Content.Size()
		item.queue.offer(item)
		if item.queue.bins != nil {
			item.queue.bins.add(&item.Entry)
		}
	}
	for q, release := range commit.Releases {
		q.bins.release = release
	}
	s.batches.apply(commit, moves)
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

func (s *Set) store(change repository.Change, patient bool) error {
	for {
		err := s.repo.Commit(change)
		if !patient || s.AwaitRoom == nil || !errors.Is(err, repository.ErrDiskFull) {
			return err
		}
		if ended := s.AwaitRoom(err); ended != nil {
			return errors.Join(ended, err)
		}
	}
}

func (s *Set) announce(arrivals []Arrival) []*Item {
	now := time.Now()
	items := make([]*Item, len(arrivals))
	for i, arrival := range arrivals {
		q, position := arrival.Queue, arrival.position
		switch {
		case position != "":
		case arrival.Penalty > 0 && !q.Ordered && !q.Held:
			position = penalizedPosition(now.Add(arrival.Penalty), s.repo.NextNumber())
		default:
			position = readyPosition(q.Prioritizer, &arrival.File, s.repo.NextNumber())
		}
		items[i] = q.newItem(repository.Entry{Queue: q.Name, Position: position, FlowFile: arrival.File})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		item.queue.away[item.Position] = item
	}
	return items
}
