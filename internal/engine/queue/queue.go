package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

// Item is a stored entry. Nothing may change its maps or slices.
type Item struct {
	repository.Entry
	// Attempts counts the sessions that failed with it since the engine started.
	Attempts int

	queue       *Queue
	weight      int
	parkedUntil time.Time
}

// Queue is the queue that the item is on.
func (i *Item) Queue() *Queue { return i.queue }

// Weight estimates a flowfile's size in memory and in a commit, content aside.
func Weight(file *repository.FlowFile) int {
	weight := 128 + 24*len(file.Content) + 8*len(file.Batches)
	for _, texts := range []map[string]string{file.Attributes, file.Cursors} {
		for key, value := range texts {
			weight += len(key) + len(value) + 32
		}
	}
	return weight
}

// Queue is one durable queue. Its set's lock guards it.
type Queue struct {
	Settings
	Held bool

	set              *Set
	ready, penalized *lane
	// bins is nil but for a queue of bins, whose lanes stay empty.
	bins *bins
	// away holds what is on disk, or about to be, but may not be taken: entries
	// that are taken, parked or being committed.
	away   map[string]*Item
	parked []*Item
	// parkedWeight is theirs, and unparkAt no later than the first is due.
	parkedWeight int
	unparkAt     time.Time
	depth        repository.Total
	// arrived counts the flowfiles that have come since it was opened.
	arrived int64
	// oldest is no later than any entry's Entered.
	oldest time.Time
}

func (q *Queue) newItem(entry repository.Entry) *Item {
	return &Item{Entry: entry, queue: q, weight: Weight(&entry.FlowFile)}
}

func (q *Queue) laneOf(position string) *lane {
	if strings.HasPrefix(position, penalizedLane) {
		return q.penalized
	}
	return q.ready
}

// Depth includes the flowfiles that are taken.
func (q *Queue) Depth() repository.Total {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	return q.depth
}

// Arrived counts the flowfiles that have come since the set was opened.
func (q *Queue) Arrived() int64 {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	return q.arrived
}

// Full reports whether the queue would be at a limit with the extra flowfiles.
func (q *Queue) Full(extra repository.Total) bool {
	depth := q.Depth()
	return q.MaxCount > 0 && depth.Count+extra.Count >= q.MaxCount ||
		q.MaxBytes > 0 && depth.Bytes+extra.Bytes >= q.MaxBytes
}

// Take hands out the next item, which stays on disk until a commit removes it.
// With none to give, it returns when a waiting one is due, or the zero time.
func (q *Queue) Take(now time.Time) (*Item, time.Time, error) {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	due := q.unpark(now)
	if len(q.parked) >= windowItems || q.parkedWeight >= windowBytes || q.Ordered && len(q.parked) > 0 {
		return nil, due, nil
	}
	item, err := q.penalized.head(q)
	if item != nil && dueOf(item.Position).After(now) {
		item, due = nil, Earlier(due, dueOf(item.Position))
	}
	if item == nil && err == nil {
		item, err = q.ready.head(q)
	}
	if item == nil {
		return nil, due, err
	}
	q.withdraw(item)
	return item, time.Time{}, nil
}

// Return puts back an item that was taken. Unless the queue is ordered, others
// pass it until the given time.
func (i *Item) Return(notBefore time.Time) {
	if i.queue.Ordered {
		notBefore = time.Time{}
	}
	i.Postpone(notBefore)
}

// Postpone is Return, except that an ordered queue waits for the item.
func (i *Item) Postpone(until time.Time) {
	q := i.queue
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	if until.IsZero() {
		q.offer(i)
		return
	}
	i.parkedUntil = until
	q.parked, q.parkedWeight, q.unparkAt = append(q.parked, i), q.parkedWeight+i.weight, Earlier(q.unparkAt, until)
}

// unpark offers the parked items that are due, and returns when the next is.
func (q *Queue) unpark(now time.Time) time.Time {
	if q.unparkAt.After(now) {
		return q.unparkAt
	}
	q.parkedWeight, q.unparkAt = 0, time.Time{}
	q.parked = slices.DeleteFunc(q.parked, func(item *Item) bool {
		if q.away[item.Position] != item {
			return true // a drain has claimed it
		}
		if item.parkedUntil.After(now) {
			q.parkedWeight, q.unparkAt = q.parkedWeight+item.weight, Earlier(q.unparkAt, item.parkedUntil)
			return false
		}
		item.parkedUntil = time.Time{}
		q.offer(item)
		return true
	})
	return q.unparkAt
}

func (q *Queue) withdraw(item *Item) {
	q.laneOf(item.Position).remove(item)
	q.away[item.Position] = item
}

func (q *Queue) offer(item *Item) {
	delete(q.away, item.Position)
	if q.To != "" && q.bins == nil {
		q.laneOf(item.Position).add(item)
	}
	q.oldest = Earlier(q.oldest, item.Entered)
}

// Earlier returns the earlier time, where zero means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
