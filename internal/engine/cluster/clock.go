package cluster

import (
	"slices"
	"time"
)

// clock is what a book knows of time, and of whether it can hear the workers.
type clock struct {
	// awake is the age of the round, less the time for which this process was frozen.
	awake time.Duration
	// deafFor is how much of that has passed since the last echo.
	deafFor  time.Duration
	lastEcho time.Time
	linked   bool
}

func (b *book) connected() bool { return b.linked && b.deafFor <= b.deadline }

func (b *book) setLinked(up bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.linked = up
	b.roomChange.happen()
	if up {
		b.forgiveSilence(time.Now())
	}
}

// forgiveSilence gives each worker the time to connect again, and a whole deadline after that.
func (b *book) forgiveSilence(now time.Time) {
	for _, m := range b.members {
		if m.live() {
			m.heard = now.Add(2 * reconnectWait)
		}
	}
}

// echo finds the workers that have been silent while the coordinator could have heard them.
func (b *book) echo() {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	gap := now.Sub(b.lastEcho)
	if b.deafFor > b.deadline {
		b.roomChange.happen()
	}
	b.lastEcho, b.deafFor = now, 0
	if gap > b.deadline {
		b.forgiveSilence(now)
		return
	}
	for _, m := range slices.Clone(b.members) {
		if gap > 2*b.beat && m.live() && m.heard.Before(now.Add(-gap+b.beat)) {
			m.heard = m.heard.Add(gap - b.beat)
		}
		if m.live() && now.Sub(m.heard) > b.deadline {
			b.lose(m)
		}
	}
}

// pass ends the loans that have waited too long.
func (b *book) pass(elapsed time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasConnected := b.connected()
	b.awake += elapsed
	b.deafFor += elapsed
	if wasConnected && !b.connected() {
		b.roomChange.happen()
	}
	wait := unclaimedDeadlines * b.deadline
	if b.deafFor < wait {
		b.endUnclaimed(wait)
		return
	}
	for _, e := range b.entries { // no Report can arrive, whoever has them
		if !e.ended && (e.holder != nil || b.awake-e.freeSince >= wait) {
			b.end(e, nil, false)
		}
	}
}
