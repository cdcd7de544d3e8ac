package repository

import (
	"sync"
	"sync/atomic"
)

const (
	batchBlocks  = 8
	outboxBlocks = 48
)

// outbox writes the blocks of every spool in the background, several to a sync.
//
//  1. It holds at most outboxBlocks; a writer waits for room.
//  2. Its goroutine runs only while a batch is full or a spool is waiting.
//  3. If the disk has filled since a batch was sent, it is not written, and its spools are told.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	blocks  []update
	senders []*sender
	// Blocks are numbered as they arrive, and written in that order. Those up to
	// wanted are awaited.
	received, written, wanted uint64
	running                   bool
}

// sender tells a spool why a block of its was not written.
type sender struct{ refusal atomic.Pointer[error] }

func (s *sender) err() error {
	if cause := s.refusal.Load(); cause != nil {
		return *cause
	}
	return nil
}

// send takes over a block, and returns its number for await.
func (r *Repository) send(block update, from *sender) (uint64, error) {
	if err := r.enter(); err != nil {
		return 0, err
	}
	defer r.users.Done()
	o := &r.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.received-o.written >= outboxBlocks {
		o.changed.Wait()
	}
	o.blocks, o.senders = append(o.blocks, block), append(o.senders, from)
	o.received++
	r.startOutbox()
	return o.received, r.health.err()
}

// await returns once the blocks up to a number are durable, or never will be.
func (r *Repository) await(number uint64) error {
	if err := r.enter(); err != nil {
		return err
	}
	defer r.users.Done()
	o := &r.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	o.wanted = max(o.wanted, number)
	r.startOutbox()
	for o.written < number {
		o.changed.Wait()
	}
	return r.health.err()
}

func (o *outbox) due() bool { return len(o.blocks) >= batchBlocks || o.written < o.wanted }

// startOutbox is called by one of r.users, with the outbox locked.
func (r *Repository) startOutbox() {
	o := &r.outbox
	if o.running || !o.due() {
		return
	}
	o.running = true
	r.users.Go(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		for o.due() {
			batch, senders := o.blocks, o.senders
			o.blocks, o.senders = nil, nil
			o.mu.Unlock()
			err := r.disk.require(roomToDelete)
			if err == nil {
				err = r.content.put(batch)
			}
			for i := 0; err != nil && i < len(senders); i++ {
				senders[i].refusal.Store(&err)
			}
			for _, block := range batch {
				recycle(block.value)
			}
			o.mu.Lock()
			o.written += uint64(len(batch))
			o.changed.Broadcast()
		}
		o.running = false
	})
}
