package repository

import (
	"iter"
	"sync"
)

// queueIndex holds the depth of each queue and where its entries begin, which
// saves a scan from walking the tombstones of all that went before.
//
//  1. No entry lies below its queue's floor. A commit lowers the floor before
//     it writes.
//  2. A scan raises the floor to the first entry that it finds, unless a put
//     overlapped it.
type queueIndex struct {
	mu     sync.Mutex
	queues map[string]*queueState
}

type queueState struct {
	Total
	floor string
	// puts is odd while a commit that puts entries is being written.
	puts uint64
}

func (x *queueIndex) load(v view) error {
	x.queues = map[string]*queueState{}
	return v.walk([]byte{tagTotal}, nil, func(key, body []byte) error {
		queue := &queueState{}
		x.queues[string(key[1:])] = queue
		return decodeNumbers(body, &queue.Count, &queue.Bytes)
	})
}

// state returns a queue's identity, nil if it is empty, and a copy of its state.
func (x *queueIndex) state(name string) (*queueState, queueState) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if queue := x.queues[name]; queue != nil {
		return queue, *queue
	}
	return nil, queueState{}
}

func (x *queueIndex) total(name string) Total {
	_, state := x.state(name)
	return state.Total
}

func (x *queueIndex) announce(changes map[string]queueChange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for name, change := range changes {
		if change.lowest == "" {
			continue
		}
		queue := x.queues[name]
		if queue == nil {
			queue = &queueState{floor: change.lowest}
			x.queues[name] = queue
		}
		queue.floor = min(queue.floor, change.lowest)
		queue.puts++
	}
}

func (x *queueIndex) settle(changes map[string]queueChange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for name, change := range changes {
		if change.Count == 0 {
			delete(x.queues, name)
			continue
		}
		queue := x.queues[name]
		queue.Total = change.Total
		if change.lowest != "" {
			queue.puts++
		}
	}
}

func (x *queueIndex) raise(queue *queueState, puts uint64, floor string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if queue != nil && queue.puts == puts && puts%2 == 0 {
		queue.floor = max(queue.floor, floor)
	}
}

// Scan yields the entries of a queue whose position is greater than after.
func (r *Repository) Scan(queue, after string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		identity, before := r.queues.state(queue)
		err := r.read(func(v view) error {
			current, state := r.queues.state(queue)
			if current == nil {
				return nil
			}
			fromHead := after == "" || after < state.floor
			prefix := namedKey(tagEntry, queue, "")
			from := namedKey(tagEntry, queue, max(after+"\x00", state.floor))
			return v.walk(prefix, from, func(key, body []byte) error {
				file, err := decodeFlowFile(body)
				if err != nil {
					return err
				}
				entry := Entry{queue, string(key[len(prefix):]), file}
				if fromHead {
					r.queues.raise(identity, before.puts, entry.Position)
					fromHead = false
				}
				if !yield(entry, nil) {
					return errStop
				}
				return nil
			})
		})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// Totals returns the depth of every queue that is not empty.
func (r *Repository) Totals() (map[string]Total, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.users.Done()
	r.queues.mu.Lock()
	defer r.queues.mu.Unlock()
	totals := map[string]Total{}
	for name, queue := range r.queues.queues {
		if queue.Count > 0 {
			totals[name] = queue.Total
		}
	}
	return totals, nil
}
