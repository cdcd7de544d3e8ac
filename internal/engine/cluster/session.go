package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// session is a worker's part in a run, from joining to leaving.
type session struct {
	*worker
	run      *run
	borrower loan.Borrower
	slots    int
	beat     time.Duration
	// beatNow asks for an early heartbeat.
	beatNow signal
	doing   sync.WaitGroup

	mu         sync.Mutex
	hand       map[uint64]*task
	handChange change
	// suspects counts the tasks that want the worker to themselves.
	suspects    int
	pause       time.Duration
	pausedUntil time.Time
	parting     parting
}

func newSession(w *worker, r *run, borrower loan.Borrower) *session {
	return &session{
		worker: w, run: r, borrower: borrower, slots: max(borrower.Slots(), 1), beat: r.Deadline / beatsPerDeadline,
		beatNow: newSignal(), hand: map[uint64]*task{},
	}
}

// work returns why it has stopped, once no Do is running.
func (s *session) work(ctx context.Context) error {
	s.Log.Info("joined a run", "flow", s.run.Flow, "slots", s.slots)
	ctx, cancel := context.WithCancelCause(ctx)
	var pulling sync.WaitGroup
	pulling.Go(func() { s.keepPulling(ctx) })
	s.keepBeating(ctx)
	cancel(errSilent) // unless it has another cause
	pulling.Wait()
	err := context.Cause(ctx)
	if errors.Is(err, errSilent) {
		s.leave(forNow)
	} else {
		s.leave(forGood)
	}
	s.doing.Wait()
	if errors.Is(err, context.Canceled) {
		s.Log.Info("left the run", "flow", s.run.Flow)
	}
	return err
}

// standing needs the lock.
func (s *session) standing() standing {
	return standing{ID: s.id, Name: cleanName(s.Name), Stamp: s.stamp.Add(1), Slots: s.slots, Paused: s.paused(), Parting: s.parting}
}

func (s *session) paused() bool { return s.suspects > 0 || time.Now().Before(s.pausedUntil) }

// keepBeating returns early if the coordinator has gone silent.
func (s *session) keepBeating(ctx context.Context) {
	last, thawed := time.Now(), time.Now()
	for ok := true; ok; ok = await(ctx, s.beatNow, s.beat-time.Since(last)) {
		// The announcements of that time are still to be read, so they are not missed yet.
		if gap := time.Since(last); gap > s.run.Deadline {
			s.Log.Warn("this worker has stood still past the deadline; the chunks in hand are given up", "for", gap.Round(time.Millisecond))
			s.dropUnfinished()
			thawed = time.Now()
		}
		last = time.Now()
		if time.Since(thawed) > s.run.Deadline && time.Since(s.runs.lastHeard(s.run)) > silentDeadlines*s.run.Deadline {
			return
		}
		s.sendHeartbeat(ctx)
	}
}

func (s *session) sendHeartbeat(ctx context.Context) {
	s.mu.Lock()
	h := heartbeat{Worker: s.standing()}
	var messages []jetstream.Msg
	for serial, t := range s.hand {
		switch t.stage {
		case dropped:
			continue
		case doing:
			h.Doing = append(h.Doing, serial)
		default:
			h.Holding = append(h.Holding, serial)
		}
		messages = append(messages, t.msg)
	}
	before := maps.Clone(s.hand)
	s.mu.Unlock()
	for _, msg := range messages {
		_ = msg.InProgress()
	}
	var stop []uint64
	if data, err := s.ask(ctx, s.run, verbHeartbeat, asJSON(h), s.beat); err != nil || json.Unmarshal(data, &stop) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, serial := range stop {
		if t := before[serial]; t != nil {
			t.drop()
		}
	}
}

func (s *session) dropUnfinished() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.hand {
		t.drop()
	}
}

// leave tells the coordinator first, so that the next worker finds the loans free.
func (s *session) leave(how parting) {
	s.mu.Lock()
	s.parting = how
	h, tasks := heartbeat{Worker: s.standing()}, slices.Collect(maps.Values(s.hand))
	s.mu.Unlock()
	_ = s.link.conn.Publish(roundSubject(s.run.Epoch, verbHeartbeat), asJSON(h))
	for _, t := range tasks {
		_ = t.msg.Nak()
	}
	if s.link.up.Load() {
		_ = s.link.conn.FlushTimeout(min(s.run.Deadline, time.Second))
	}
}

// keepPulling asks for as many messages as there are free slots.
func (s *session) keepPulling(ctx context.Context) {
	var consumer jetstream.Consumer
	for free := s.awaitSlots(ctx); free > 0; free = s.awaitSlots(ctx) {
		valid, name := s.runs.source(s.run)
		pull, cancel := context.WithTimeout(ctx, s.run.Deadline)
		stop := context.AfterFunc(valid, cancel)
		var err error
		if consumer == nil || consumer.CachedInfo().Name != name {
			consumer, err = s.link.js.Consumer(pull, streamName(s.run.Repository), name)
		}
		if err == nil {
			err = s.fetch(ctx, pull, consumer, free)
		}
		if err != nil { // the coordinator mends the stream, and the link itself
			sleep(pull, s.beat)
		}
		stop()
		cancel()
	}
}

func (s *session) fetch(ctx, pull context.Context, consumer jetstream.Consumer, count int) error {
	batch, err := consumer.Fetch(count, jetstream.FetchContext(pull))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		s.take(ctx, msg)
	}
	return batch.Error()
}

// awaitSlots gives zero once the context has ended.
func (s *session) awaitSlots(ctx context.Context) int {
	for wasPaused := false; ctx.Err() == nil; {
		s.mu.Lock()
		free, paused, left, changed := s.slots-len(s.hand), s.paused(), time.Until(s.pausedUntil), s.handChange.next()
		s.mu.Unlock()
		if wasPaused && !paused {
			s.beatNow.raise()
		}
		if wasPaused = paused; free > 0 && !paused {
			return free
		}
		var resumed <-chan time.Time
		if paused {
			resumed = time.After(max(left, s.beat/10))
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-resumed:
		}
	}
	return 0
}
