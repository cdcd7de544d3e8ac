package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

const (
	goneKept    = 20
	mostSlots   = 1 << 16
	rateSeconds = 10
)

// member is a worker in a book. Its State is Idle for as long as it is live.
type member struct {
	loan.Worker
	id     string
	stamp  uint64
	paused bool
	// hand has its loans, up to their acknowledgement.
	hand          map[uint64]*entry
	joined, heard time.Time
	// recent is a ring, by the second since it joined.
	recent [rateSeconds]struct{ second, rows, bytes int64 }
}

func (m *member) live() bool { return m.State == loan.Idle }

// member finds a worker, or lists it with no state.
func (b *book) member(id, name string) *member {
	if m := b.byID[id]; m != nil {
		return m
	}
	m := &member{id: id, hand: map[uint64]*entry{}, joined: time.Now()}
	name = cmp.Or(cleanName(name), "worker")
	m.Name = name
	for n := 2; slices.ContainsFunc(b.members, func(other *member) bool { return other.Name == m.Name }); n++ {
		m.Name = fmt.Sprintf("%s (%d)", name, n)
	}
	b.members, b.byID[id] = append(b.members, m), m
	return m
}

// hear takes in how a worker stands, unless it has said something later.
func (b *book) hear(s standing) *member {
	m := b.member(s.ID, s.Name)
	if s.Stamp <= m.stamp && m.State != "" {
		return m
	}
	m.stamp, m.heard = s.Stamp, time.Now()
	if s.Parting != staying {
		b.letLeave(m, s.Parting)
		return m
	}
	if !m.live() || m.paused != s.Paused {
		b.roomChange.happen()
	}
	m.Slots, m.paused = min(max(s.Slots, 0), mostSlots), s.Paused
	switch m.State {
	case loan.Idle:
	case loan.Lost:
		b.log.Info("a lost worker is back", "worker", m.Name)
	default:
		b.log.Info("a worker has joined", "worker", m.Name, "slots", m.Slots)
	}
	m.State = loan.Idle
	return m
}

func (b *book) letLeave(m *member, how parting) {
	if m.State == loan.Left {
		return
	}
	if !b.closed {
		b.log.Info("a worker has left", "worker", m.Name)
	}
	b.retire(m, loan.Left)
	if how == forGood && !slices.ContainsFunc(b.members, (*member).live) {
		b.endUnclaimed(0)
	}
}

func (b *book) lose(m *member) {
	b.log.Warn("a worker is lost: it has been silent past the deadline, and its chunks go to others",
		"worker", m.Name, "chunks", len(m.hand), "deadline", b.deadline)
	for _, e := range m.hand {
		if e.begun && !e.ended {
			if e.deaths++; e.deaths >= deadlyDeaths {
				b.end(e, nil, true)
			}
		}
	}
	b.retire(m, loan.Lost)
}

func (b *book) refuse(id, name, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.member(id, name); m.State != loan.Refused {
		b.log.Warn("a worker is refused", "worker", m.Name, "reason", reason)
		m.Reason, m.heard = reason, time.Now()
		b.retire(m, loan.Refused)
	}
}

// retire frees a worker's loans, and forgets the worker that has been gone longest if there are too many.
func (b *book) retire(m *member, state loan.State) {
	m.State, m.paused = state, false
	for _, e := range m.hand {
		b.release(e)
	}
	b.roomChange.happen()
	if gone := slices.DeleteFunc(slices.Clone(b.members), (*member).live); len(gone) > goneKept && !b.closed {
		gone = slices.DeleteFunc(gone, func(other *member) bool { return other == m })
		oldest := slices.MinFunc(gone, func(a, b *member) int { return a.heard.Compare(b.heard) })
		b.members = slices.DeleteFunc(b.members, func(other *member) bool { return other == oldest })
		delete(b.byID, oldest.id)
	}
}

func (b *book) anyLive() (bool, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.members, (*member).live), b.roomChange.next()
}

func (m *member) count(report loan.Report, now time.Time) {
	if report.HandedBack != "" {
		m.HandedBack++
		m.Reason = cleanReason(report.HandedBack)
		return
	}
	m.Chunks++
	m.Rows += report.Rows
	m.Bytes += report.Bytes
	second := int64(now.Sub(m.joined) / time.Second)
	slot := &m.recent[second%rateSeconds]
	if slot.second != second {
		slot.second, slot.rows, slot.bytes = second, 0, 0
	}
	slot.rows += report.Rows
	slot.bytes += report.Bytes
}

func (m *member) status(now time.Time) loan.Worker {
	w := m.Worker
	if w.InHand = len(m.hand); w.InHand > 0 && m.live() {
		w.State = loan.Working
	}
	age := now.Sub(m.joined).Seconds()
	first := max(int64(age)-rateSeconds+1, 0)
	span := max(age-float64(first), 1)
	for _, slot := range m.recent {
		if slot.second >= first {
			w.RowsPerSecond += float64(slot.rows) / span
			w.BytesPerSecond += float64(slot.bytes) / span
		}
	}
	return w
}

func (b *book) status() loan.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status, now := loan.Status{Connected: b.connected(), Workers: []loan.Worker{}}, time.Now()
	for _, m := range b.members {
		status.Workers = append(status.Workers, m.status(now))
		status.InHand += len(m.hand)
	}
	status.Offered = len(b.entries) - b.unanswered - status.InHand
	return status
}
