package repository

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// committer merges concurrent commits, because Badger syncs once for each
// transaction.
//
//  1. A caller queues its change, and then either takes the turn or is answered
//     by the one who has it. Nobody waits for company.
//  2. Only the holder of the turn writes records, so the counts that it reads
//     stay current.
//  3. Totals and reference counts change in the transaction of their entries.
//  4. The collector hears of a claim only after its last reference is durably gone.
type committer struct {
	turn    chan struct{}
	mu      sync.Mutex
	waiting []*pending
}

// Commit makes the change durable. Concurrent commits share a sync. The spool
// that holds new content must have been synced. After a failed write, the
// outcome is unknown and every later commit fails until the next Open.
func (r *Repository) Commit(change Change) error {
	if err := r.enter(); err != nil {
		return err
	}
	defer r.users.Done()
	p, err := encodeChange(change)
	if err != nil {
		return err
	}
	if p.length == 0 {
		return r.health.err()
	}
	room := int64(roomToWrite)
	if onlyFrees(change) {
		room = roomToDelete
	}
	if err := r.disk.require(room); err != nil {
		return err
	}
	c := &r.commits
	c.mu.Lock()
	c.waiting = append(c.waiting, p)
	c.mu.Unlock()
	for {
		select {
		case err := <-p.done:
			return err
		case c.turn <- struct{}{}:
			if len(p.done) == 0 {
				r.commitGroup(c.take())
			}
			<-c.turn
		}
	}
}

// take removes the oldest changes, as many as are likely to fit in a transaction.
func (c *committer) take() []*pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	const forMeta = 64
	count, size, length := 0, forMeta, 1
	for _, p := range c.waiting {
		size, length = size+p.size, length+p.length
		if count > 0 && (size > maxTransactionBytes || length >= maxTransactionUpdates) {
			break
		}
		count++
	}
	taken := slices.Clone(c.waiting[:count])
	c.waiting = slices.Delete(c.waiting, 0, count)
	return taken
}

// group is the state that the changes of one transaction lead to.
type group struct {
	members []*pending
	counts  map[string]int64
	queues  map[string]queueChange
}

func (r *Repository) commitGroup(changes []*pending) {
	g := group{counts: map[string]int64{}, queues: map[string]queueChange{}}
	var v view
	// The disk may have filled while the changes waited for their turn.
	err := r.disk.require(roomToDelete)
	if err == nil {
		err = cmp.Or(r.provenance.trim(&r.records), r.health.err())
	}
	if err == nil {
		v, err = r.records.view()
	}
	for _, p := range changes {
		refusal := err
		if refusal == nil {
			refusal = r.admit(&g, p, v)
		}
		if refusal != nil {
			p.done <- refusal
		}
	}
	if err == nil {
		v.Discard()
	}
	if len(g.members) > 0 {
		err = r.writeGroup(&g)
	}
	for _, p := range g.members {
		p.done <- err
	}
}

// admit adds a change to the group, or refuses it and leaves no trace of it.
func (r *Repository) admit(g *group, p *pending, v view) error {
	for key, delta := range p.counts {
		count, known := g.counts[key]
		if !known {
			if err := v.numbers([]byte(key), &count); err != nil {
				return err
			}
		}
		if key[0] == tagReferences && count+delta < 0 {
			return errors.New("a commit deletes a flowfile whose content is not stored")
		}
		if key[0] == tagReferences && count == 0 && !r.collector.synced(keyNumber([]byte(key), 0)) {
			return errors.New("a commit refers to content that is not synced, or that was freed with its last flowfile")
		}
		p.counts[key] = count + delta
	}
	for name, change := range p.queues {
		before, known := g.queues[name]
		if !known {
			before.Total = r.queues.total(name)
		}
		change.Count += before.Count
		change.Bytes += before.Bytes
		if change.Count < 0 || change.Bytes < 0 {
			return fmt.Errorf("a commit deletes more than queue %s holds", name)
		}
		if before.lowest != "" && (change.lowest == "" || before.lowest < change.lowest) {
			change.lowest = before.lowest
		}
	}
	for key, count := range p.counts {
		g.counts[key] = count
	}
	for name, change := range p.queues {
		g.queues[name] = *change
	}
	g.members = append(g.members, p)
	return nil
}

func (r *Repository) writeGroup(g *group) error {
	var pages [][]byte
	updates := g.members[0].updates
	for i, p := range g.members {
		if i > 0 {
			updates = append(updates, p.updates...)
		}
		pages = append(pages, p.pages...)
	}
	var unreferenced []uint64
	for name, count := range g.counts {
		u := update{key: []byte(name)}
		if count != 0 {
			u = seal(u.key, encodeNumbers(count))
		} else if u.key[0] == tagReferences {
			unreferenced = append(unreferenced, keyNumber(u.key, 0))
		}
		updates = append(updates, u)
	}
	for name, queue := range g.queues {
		u := update{key: totalKey(name)}
		if queue.Count != 0 {
			u = seal(u.key, encodeNumbers(queue.Count, queue.Bytes))
		}
		updates = append(updates, u)
	}
	updates = r.provenance.record(updates, pages, r.NextNumber)
	r.queues.announce(g.queues)
	if err := r.records.commit(append(updates, r.meta())); err != nil {
		return err
	}
	r.queues.settle(g.queues)
	r.collect(unreferenced)
	return nil
}
