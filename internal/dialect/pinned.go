package dialect

import (
	"context"
	"sync"
	"time"
)

// Pinned leases out a fixed set of connections that each hold the same
// snapshot. It is the read view of a database that cannot export one.
//
//  1. A connection is never replaced: a new one would see other data.
//  2. The view lasts while any of them does. Then Acquire reports ViewLost.
type Pinned[L Link] struct {
	idle        chan idleLink[L]
	lost        chan struct{}
	pingTimeout time.Duration

	mu     sync.Mutex
	alive  int
	closed bool
}

type idleLink[L Link] struct {
	link  L
	since time.Time
}

// NewPinned takes over one or more connections, each already in the snapshot.
func NewPinned[L Link](options Options, links []L) *Pinned[L] {
	p := &Pinned[L]{
		idle:        make(chan idleLink[L], len(links)),
		lost:        make(chan struct{}),
		pingTimeout: options.WithDefaults().ConnectTimeout,
		alive:       len(links),
	}
	for _, link := range links {
		p.idle <- idleLink[L]{link, time.Now()}
	}
	return p
}

// Acquire waits for a connection. End its lease as broken if it has left the
// snapshot.
func (p *Pinned[L]) Acquire(ctx context.Context) (*Lease[L], error) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-p.lost:
			return nil, Errorf(ViewLost, "the read view has ended: no connection holds its snapshot any more")
		case idle := <-p.idle:
			if time.Since(idle.since) > checkAfter && ping(ctx, idle.link, p.pingTimeout) != nil {
				p.put(idle.link, true)
				continue
			}
			return &Lease[L]{Link: idle.link, end: func(broken bool) { p.put(idle.link, broken) }}, nil
		}
	}
	return nil, ctx.Err()
}

func (p *Pinned[L]) put(link L, broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !broken && !p.closed {
		p.idle <- idleLink[L]{link, time.Now()}
		return
	}
	p.drop(link)
}

func (p *Pinned[L]) drop(link L) {
	_ = link.Close()
	if p.alive--; p.alive == 0 {
		close(p.lost)
	}
}

// Close closes the idle connections now, and the others as their leases end.
func (p *Pinned[L]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for {
		select {
		case idle := <-p.idle:
			p.drop(idle.link)
		default:
			return
		}
	}
}
