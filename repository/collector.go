package repository

import (
	"errors"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// deleteBatch is how many blocks one transaction deletes.
const deleteBatch = 2000

// collector deletes the claims that nothing refers to, off the commit path.
//
//  1. The records are the truth. A claim goes only when no spool owns it and
//     then the durable records show no reference to it.
//  2. Candidates are only hints, and are not stored: Open sweeps up what a crash
//     has left, before any value log is collected.
//  3. Deleting and reclaiming hold working, and no one else iterates over the
//     content store. An open iterator would keep dead value logs on disk.
//  4. Its goroutine runs only while there are candidates.
type collector struct {
	mu sync.Mutex
	// owned holds the claims of the spools, and whether each is whole and synced.
	owned      map[uint64]bool
	candidates []uint64
	running    bool

	working sync.Mutex
	// doomed are the deletions of the next batch. They wait until it is full or
	// a reclaim is due, because its sync holds up the writers.
	doomed       []update
	doomedClaims map[uint64]bool
	// freed is what was doomed since the last reclaim.
	freed int64
}

func (c *collector) own(claim uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owned[claim] = false
}

func (c *collector) markSynced(claims []uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range claims {
		c.owned[claim] = true
	}
}

// synced reports whether a claim may be given its first reference.
func (c *collector) synced(claim uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owned[claim]
}

func (c *collector) disown(claims []uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range claims {
		delete(c.owned, claim)
	}
}

// take removes the candidates. An owned one comes again when its spool ends.
func (c *collector) take() []uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	claims := slices.DeleteFunc(c.candidates, func(claim uint64) bool {
		_, owned := c.owned[claim]
		return owned
	})
	c.candidates = nil
	slices.Sort(claims)
	return slices.Compact(claims)
}

// collect has claims deleted if they are unused. The caller is one of r.users.
func (r *Repository) collect(claims []uint64) {
	c := &r.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	c.candidates = append(c.candidates, claims...)
	if c.running || len(c.candidates) == 0 {
		return
	}
	c.running = true
	r.users.Go(func() {
		for more := true; more; {
			if err := r.collectOnce(); err != nil && r.health.err() == nil && !errors.Is(err, ErrDiskFull) {
				r.health.log.Warn("unused content stays on disk for now", "error", err)
			}
			c.mu.Lock()
			more = len(c.candidates) > 0 && r.disk.require(roomToDelete) == nil
			c.running = more
			c.mu.Unlock()
		}
	})
}

func (r *Repository) collectOnce() error {
	c := &r.collector
	c.working.Lock()
	defer c.working.Unlock()
	if err := r.doomCandidates(); err != nil {
		return err
	}
	// A forced flush rewrites the index of all the content, so a large backlog
	// has fewer.
	due, slack := max(reclaimAfter, r.content.live.Load()/64), int64(busySlack)
	if c.freed < due && r.disk.low() {
		due, slack = idleSlack, idleSlack
	}
	if c.freed < due {
		return nil
	}
	return r.reclaim(slack)
}

// tidyContent reclaims what is unused, unless little would come of it.
func (r *Repository) tidyContent() error {
	r.collector.working.Lock()
	defer r.collector.working.Unlock()
	if err := r.doomCandidates(); errors.Is(err, ErrDiskFull) {
		return nil
	} else if err != nil {
		return err
	}
	logs, err := valueLogs(r.content.path)
	size := sealedSize(logs)
	if err != nil || size <= r.content.live.Load()+idleSlack {
		return err
	}
	// Waste that the last reclaim let stand is no reason for another.
	if r.collector.freed < idleSlack && size <= r.content.allowance(idleSlack) {
		return nil
	}
	return r.reclaim(idleSlack)
}

func (r *Repository) doomCandidates() error {
	if err := r.disk.require(roomToDelete); err != nil {
		return err
	}
	claims, err := r.unreferenced(r.collector.take())
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if r.collector.doomedClaims[claim] {
			continue
		}
		before := r.collector.freed
		if err := r.doomBlocks(numberedKey(tagBlock, claim), func(*badger.Item) (bool, error) { return true, nil }); err != nil {
			return err
		}
		if r.collector.freed > before {
			r.collector.doomedClaims[claim] = true
		}
	}
	return nil
}

func (r *Repository) unreferenced(claims []uint64) ([]uint64, error) {
	if len(claims) == 0 {
		return nil, r.health.err()
	}
	// Between commits, and if none has failed, what is visible is durable.
	r.commits.turn <- struct{}{}
	failure := r.health.err()
	v := view{r.records.db.NewTransaction(false), &r.records}
	<-r.commits.turn
	defer v.Discard()
	if failure != nil {
		return nil, failure
	}
	var unused []uint64
	for _, claim := range claims {
		var references int64
		if err := v.numbers(numberedKey(tagReferences, claim), &references); err != nil {
			return nil, err
		}
		if references == 0 {
			unused = append(unused, claim)
		}
	}
	return unused, nil
}

// sweep deletes every block that no record refers to, and measures the rest.
func (r *Repository) sweep() error {
	return r.read(func(v view) error {
		var claim uint64
		var references int64
		err := r.doomBlocks([]byte{tagBlock}, func(block *badger.Item) (_ bool, err error) {
			r.content.live.Add(block.EstimatedSize())
			if next := keyNumber(block.Key(), 0); next != claim {
				claim, references = next, 0
				err = v.numbers(numberedKey(tagReferences, claim), &references)
			}
			return references == 0, err
		})
		if err != nil {
			return err
		}
		return r.deleteDoomed()
	})
}

// doomBlocks dooms the unused blocks under a prefix, and deletes each batch
// that this fills.
func (r *Repository) doomBlocks(prefix []byte, unused func(*badger.Item) (bool, error)) error {
	c := &r.collector
	for from := prefix; from != nil; {
		err := r.content.db.View(func(txn *badger.Txn) error {
			it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
			defer it.Close()
			for it.Seek(from); it.Valid(); it.Next() {
				block := it.Item()
				if len(c.doomed) == deleteBatch {
					from = block.KeyCopy(nil)
					return nil
				}
				if doom, err := unused(block); err != nil {
					return err
				} else if doom {
					c.doomed = append(c.doomed, update{key: block.KeyCopy(nil)})
					c.freed += block.EstimatedSize()
					r.content.live.Add(-block.EstimatedSize())
				}
			}
			from = nil
			return nil
		})
		if err == nil && from != nil {
			err = r.deleteDoomed()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Repository) deleteDoomed() error {
	doomed := r.collector.doomed
	if len(doomed) == 0 {
		return nil
	}
	r.collector.doomed = nil
	clear(r.collector.doomedClaims)
	return r.content.change(doomed)
}
