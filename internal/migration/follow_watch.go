package migration

import (
	"context"
	"math"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/wait"
)

const (
	// The figures are measured so often while changes come, and otherwise so often.
	busyPace, quietPace = 250 * time.Millisecond, time.Second
	// A fingerprint is taken at most so often, and takes at most a hundredth of the time.
	fingerprintPace = 5 * time.Second
)

// watch measures the lag, and looks out for DDL that the log does not hold.
func (g *Group) watch(ctx context.Context) {
	nextFingerprint, lastBatch := time.Now().Add(fingerprintPace), int64(-1)
	for pace := time.Duration(0); wait.For(ctx, pace) == nil; {
		stream := g.currentStream()
		if pace = quietPace; stream.Batch != lastBatch {
			pace, lastBatch = busyPace, stream.Batch
		}
		limited, cancel := context.WithTimeout(ctx, dialect.DefaultConnectTimeout)
		gauge, err := g.log.Gauge(limited, stream.Name, stream.Position)
		if cancel(); err != nil {
			gauge = dialect.Gauge{} // the capture says what is wrong
		}
		if g.publish(ctx, gauge) != nil || err != nil || time.Now().Before(nextFingerprint) {
			continue
		}
		began := time.Now()
		// A table that cannot be cut into pages has no end of its read to tell of that.
		if g.reading() && g.desk.commit(ctx, g.refuseFailedReads) != nil {
			return
		}
		if now, err := g.log.Fingerprint(ctx, g.captured()); err == nil && now != g.fingerprint {
			_ = g.restart()
		}
		nextFingerprint = time.Now().Add(max(fingerprintPace, 100*time.Since(began)))
	}
}

// publish stores the figures that have changed, for status to find.
func (g *Group) publish(ctx context.Context, gauge dialect.Gauge) error {
	store := g.desk.store(ctx)
	for _, m := range g.members {
		s := m.state.Load()
		var was, now FollowReport
		if s.locked(func() { was = s.standing }); m.absence == nil {
			now = m.follower.report(gauge)
		} else {
			now = m.measure(was, gauge, was.current())
		}
		// The lag of a follower that is stopped counts from the last measurement.
		if at := now.Measured; now.Measured.Sub(was.Measured) < time.Minute {
			if now.Measured = was.Measured; now == was {
				continue
			}
			now.Measured = at
		}
		s.saveStanding(store, now)
	}
	var lost bool
	if g.locked(func() { lost = g.lost }); lost {
		return nil
	}
	return store.Flush()
}

// current is when the target was last known to have everything.
func (r FollowReport) current() time.Time {
	if r.Measured.IsZero() {
		return time.Now()
	}
	return r.Measured.Add(-time.Duration(r.LagSeconds * float64(time.Second)))
}

// measure fills in the figures. With no gauge, those of the source stay as they were.
func (m *Migration) measure(r FollowReport, gauge dialect.Gauge, current time.Time) FollowReport {
	s, stream := m.state.Load(), m.group.currentStream()
	var applied Progress
	s.locked(func() { applied = s.applied })
	if gauge.Head == "" {
		gauge.Behind, gauge.Kept = r.LagBytes-r.QueuedBytes, r.KeptBytes
	}
	r.Stream, r.Captured, r.Applied, r.Changes = stream.Name, stream.Position, m.appliedPosition(), s.counter(changesKey)
	r.QueuedBytes = max(stream.Bytes-applied.Bytes, 0)
	r.LagBytes, r.KeptBytes, r.Measured = gauge.Behind+r.QueuedBytes, gauge.Kept, time.Now()
	r.LagSeconds = math.Round(max(r.Measured.Sub(current).Seconds(), 0)*100) / 100
	return r
}

// appliedPosition is one before which the target has every transaction.
func (m *Migration) appliedPosition() string {
	s, stream := m.state.Load(), m.group.currentStream()
	var applied Progress
	if s.locked(func() { applied = s.applied }); applied.Batch == stream.Batch {
		return stream.Position
	}
	return applied.Position
}

// report takes a gauge, or a zero one.
func (f *follower) report(gauge dialect.Gauge) FollowReport {
	s, position := f.state.Load(), f.appliedPosition()
	var r FollowReport
	var applied Progress
	s.locked(func() { r, applied = s.standing, s.applied })
	r.Stage, r.Reason = f.stage()
	r.Prepared = f.prepared()
	var current time.Time
	f.locked(func() {
		// The log also moves for what we do not follow, so it is an earlier head that can be reached.
		level := r.Stage != Copying && f.sighted.head != "" && f.group.log.Reached(position, f.sighted.head)
		switch at := time.UnixMicro(applied.Time); {
		case level && applied.Batch == f.group.currentStream().Batch && gauge.Head != "":
			f.current = time.Now()
		case level && f.sighted.at.After(at):
			f.current = f.sighted.at
		case at.After(f.current):
			f.current = at
		}
		if current = f.current; gauge.Head != "" && (level || f.sighted.head == "") {
			f.sighted = sighting{gauge.Head, time.Now()}
		}
	})
	return f.measure(r, gauge, current)
}

// sighting is where the log ended at some time.
type sighting struct {
	head string
	at   time.Time
}

func (f *follower) stage() (stage Stage, reason string) {
	consistent := f.consistent()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch {
	case f.halt != nil:
		return Halted, brief(f.halt)
	case f.fault != nil:
		return Down, brief(f.fault)
	case f.ledger == nil:
		return Copying, ""
	case !consistent:
		return CatchingUp, ""
	}
	return Following, ""
}

// consistent reports that all the target's tables are of one moment of the source.
func (f *follower) consistent() bool {
	opened := false
	f.locked(func() { opened = f.ledger != nil && len(f.ledger.Doubted) == 0 })
	through := f.state.Load().currentMember().Through
	return opened && (through == "" || f.group.log.Reached(f.appliedPosition(), through))
}

func (f *follower) prepared() (prepared bool) {
	s := f.state.Load()
	s.locked(func() {
		prepared = len(f.tables) > 0
		for name := range f.tables {
			prepared = prepared && s.tables[name].Status == Verified
		}
		for _, link := range s.links {
			prepared = prepared && link.holds()
		}
	})
	return prepared
}
