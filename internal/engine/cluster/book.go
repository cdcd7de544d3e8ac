package cluster

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// book is who has which loan. It knows nothing of the broker.
// The methods of roster.go and clock.go are under the same lock.
type book struct {
	deadline, beat time.Duration
	log            *slog.Logger
	// answer is called without the lock.
	answer func(inbox string, data []byte)

	mu sync.Mutex
	// entries holds each loan until its ending has been acknowledged.
	entries map[uint64]*entry
	// unanswered counts the entries that have ended with no Report, and so take up no slot.
	unanswered int
	members    []*member
	byID       map[string]*member
	roomChange change
	closed     bool
	clock
}

type entry struct {
	serial uint64
	// offer is its message, which is kept in case the broker loses it.
	offer  []byte
	ending chan loan.Ending
	deaths int
	ended  bool

	holder *member
	// claimed is the holder's stamp when it took the loan, and begun says that it was told to go ahead.
	claimed uint64
	begun   bool
	// lastWorker names the latest holder, and freeSince is when that let go, by clock.awake.
	lastWorker string
	freeSince  time.Duration
	// waiting has, by the worker's id, the inbox of the latest report that awaits the acknowledgement.
	waiting map[string]string
}

func newBook(deadline time.Duration, log *slog.Logger, answer func(string, []byte)) *book {
	return &book{
		deadline: deadline, beat: deadline / beatsPerDeadline, log: log, answer: answer,
		entries: map[uint64]*entry{}, byID: map[string]*member{}, clock: clock{linked: true, lastEcho: time.Now()},
	}
}

func (b *book) Room() (int, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || !b.connected() {
		return 0, b.roomChange.next()
	}
	room := b.unanswered - len(b.entries)
	for _, m := range b.members {
		if m.paused {
			room += len(m.hand)
		} else if m.live() {
			room += m.Slots
		}
	}
	return max(room, 0), b.roomChange.next()
}

// enter ends a loan at once if it has no offer.
func (b *book) enter(serial uint64, offer []byte, deaths int) <-chan loan.Ending {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := &entry{serial: serial, offer: offer, ending: make(chan loan.Ending, 1), deaths: deaths, freeSince: b.awake}
	if b.entries[serial] = e; offer == nil {
		b.end(e, nil, false)
	}
	return e.ending
}

// offerOf gives nil for a loan that has ended.
func (b *book) offerOf(serial uint64) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.entries[serial]; e != nil && !b.closed {
		return e.offer
	}
	return nil
}

func (b *book) outstanding() []uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.entries))
}

func (b *book) claim(c claim) verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	m, e := b.hear(c.Worker), b.entries[c.Serial]
	switch {
	case e == nil:
		return over
	case e.ended || b.closed || !m.live() || e.holder != nil && e.holder != m:
		return taken
	}
	b.give(e, m, c.Worker.Stamp)
	if e.deaths >= loan.SuspectDeaths && !c.Alone {
		return goAlone
	}
	e.begun = true
	return goAhead
}

// heartbeat returns the loans that the worker should stop doing.
func (b *book) heartbeat(h heartbeat) (stop []uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.hear(h.Worker)
	listed := map[uint64]bool{}
	for _, serial := range slices.Concat(h.Doing, h.Holding) {
		listed[serial] = true
	}
	for serial, e := range m.hand {
		if !listed[serial] && e.claimed < h.Worker.Stamp && !e.ended {
			b.release(e)
		}
	}
	for _, serial := range h.Doing {
		switch e := b.entries[serial]; {
		case e == nil || e.ended || !m.live():
			stop = append(stop, serial)
		case e.holder == m:
		case e.holder == nil && e.deaths < loan.SuspectDeaths: // it was thought lost, and nobody has taken over
			b.give(e, m, h.Worker.Stamp)
			e.begun = true
		default:
			stop = append(stop, serial)
		}
	}
	return stop
}

// report gives a verdict now, or else sends one to the inbox when the ending is acknowledged.
func (b *book) report(r result, inbox string) (_ verdict, now bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m, e := b.hear(r.Worker), b.entries[r.Serial]
	if e == nil {
		return over, true
	}
	if !e.ended {
		if b.closed || r.Report.HandedBack != "" && e.holder != nil && e.holder != m {
			return taken, true
		}
		b.give(e, m, r.Worker.Stamp)
		m.count(r.Report, time.Now())
		b.end(e, &r.Report, false)
	}
	if e.waiting == nil {
		e.waiting = map[string]string{}
	}
	e.waiting[r.Worker.ID] = inbox
	return "", false
}

func (b *book) give(e *entry, m *member, stamp uint64) {
	if e.holder != m {
		b.release(e)
	}
	e.holder, e.claimed, e.lastWorker, m.hand[e.serial] = m, stamp, m.Name, e
}

func (b *book) release(e *entry) {
	if e.holder != nil {
		delete(e.holder.hand, e.serial)
		e.holder, e.begun, e.freeSince = nil, false, b.awake
	}
}

func (b *book) end(e *entry, report *loan.Report, deadly bool) {
	if b.closed {
		return
	}
	e.ended, e.offer = true, nil
	if report == nil {
		b.release(e)
		b.unanswered++
		b.roomChange.happen()
	}
	e.ending <- loan.Ending{
		Report: report, Worker: e.lastWorker, Deaths: e.deaths, Deadly: deadly,
		Acknowledge: sync.OnceFunc(func() {
			for _, inbox := range b.forget(e, report == nil) {
				b.answer(inbox, []byte(over))
			}
		}),
	}
}

func (b *book) forget(e *entry, unanswered bool) (waiting map[string]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if unanswered {
		b.unanswered--
	}
	b.release(e)
	delete(b.entries, e.serial)
	b.roomChange.happen()
	return e.waiting
}

// endUnclaimed ends the loans that nobody has had for that long.
func (b *book) endUnclaimed(wait time.Duration) {
	deserted := b.connected() && !slices.ContainsFunc(b.members, (*member).live)
	for _, e := range b.entries {
		if !e.ended && e.holder == nil && b.awake-e.freeSince >= wait {
			b.end(e, nil, deserted && e.deaths >= loan.SuspectDeaths)
		}
	}
}

// close stops the lending, and gives no more endings.
func (b *book) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.roomChange.happen()
}
