package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/levada-flow/levada/internal/dialect"
)

// ErrRestart ends a run of the flow, whose start is to be done again.
var ErrRestart = errors.New("the migration has to be planned again")

// ErrCleanUp is the ErrRestart that follows the end of the stream. The next run is the last.
var ErrCleanUp = fmt.Errorf("the stream has ended: %w", ErrRestart)

// Restarts reports that a run of the flow has ended in a way that another start mends by itself.
func (g *Group) Restarts(err error) bool {
	return errors.Is(err, ErrRestart) || err != nil && g.follows() && dialect.CauseOf(err) == dialect.ViewLost
}

// signal wakes all who wait for a change. The zero value is ready.
type signal struct {
	mutex   sync.Mutex
	waiting chan struct{}
}

// next must be taken before the look at what may change.
func (s *signal) next() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// until waits for a condition, which is looked at whenever the signal fires.
func (s *signal) until(ctx context.Context, holds func() (bool, error)) error {
	for {
		changed := s.next()
		if done, err := holds(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// desk lends a session to the tasks that run beside the flow, and have none of their own.
type desk struct {
	called signal
	tasks  sync.WaitGroup

	mutex sync.Mutex
	// flow ends with the run of the flow. It is nil until the first session.
	flow    context.Context
	errands []*errand
	ending  error
	closed  bool
}

type errand struct {
	work func(StartStore) error
	done chan struct{}
}

// commit has work done in a session, perhaps more than once, and waits until that is durable.
func (d *desk) commit(ctx context.Context, work func(StartStore) error) error {
	e := &errand{work, make(chan struct{})}
	d.mutex.Lock()
	d.errands = append(d.errands, e)
	d.mutex.Unlock()
	d.called.fire()
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stop ends the run of the flow with the first error that it is given, once the errands so far are done.
func (d *desk) stop(err error) {
	d.mutex.Lock()
	if d.ending == nil {
		d.ending = err
	}
	d.mutex.Unlock()
	d.called.fire()
}

// enter waits until the flow runs, and makes the caller one of the tasks beside it, until it leaves.
// Leave turns the error of a task that the end of the run has cut short into the cause of that.
func (d *desk) enter(ctx context.Context, moved *signal) (_ context.Context, leave func(error) error, err error) {
	err = moved.until(ctx, func() (bool, error) {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.ending != nil {
			return false, d.ending
		} else if d.closed {
			return false, errStopped
		} else if d.flow != nil {
			d.tasks.Add(1)
		}
		return d.flow != nil, nil
	})
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	spare := context.AfterFunc(d.flow, cancel)
	return ctx, func(err error) error {
		spare()
		cancel()
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.tasks.Done(); err != nil && d.flow.Err() != nil {
			return cmp.Or(d.ending, errStopped)
		}
		return err
	}, nil
}

// errStopped says that the run of the flow has ended for a reason of its own.
var errStopped = fmt.Errorf("the follower has stopped: %w", ErrRestart)

// remote is a Store whose changes wait for Flush.
type remote struct {
	ctx    context.Context
	desk   *desk
	writes []func(Store)
}

// store is for one goroutine.
func (d *desk) store(ctx context.Context) *batch { return &batch{Store: &remote{ctx: ctx, desk: d}} }

func (r *remote) SetShared(key, value string) {
	r.writes = append(r.writes, func(s Store) { s.SetShared(key, value) })
}

func (r *remote) AddShared(key string, by int64) {
	r.writes = append(r.writes, func(s Store) { s.AddShared(key, by) })
}

func (r *remote) OnCommit(then func()) {
	r.writes = append(r.writes, func(s Store) { s.OnCommit(then) })
}

func (r *remote) Flush() error {
	writes := r.writes
	r.writes = nil
	return r.desk.commit(r.ctx, func(s StartStore) error {
		for _, write := range writes {
			write(s)
		}
		return nil
	})
}

// Supervise is the trigger of the processor that stands behind the desk. The first begins the tasks
// that run beside the flow, until ctx ends. It returns when to come again, and as a Stop what ends the run.
func (g *Group) Supervise(ctx context.Context, session StartStore) (again <-chan struct{}, err error) {
	d := &g.desk
	if g.stays && g.Ended() {
		d.stop(ErrCleanUp)
	}
	again = d.called.next()
	d.mutex.Lock()
	defer g.moved.fire()
	if d.flow == nil {
		d.flow = ctx
		g.beginTasks(ctx)
	}
	errands, ending := slices.Clone(d.errands), d.ending
	d.mutex.Unlock()
	if len(errands) == 0 {
		if ending != nil {
			return nil, Stop{ending}
		}
		return again, nil
	}
	session.OnCommit(func() {
		d.mutex.Lock()
		d.errands = d.errands[1:]
		d.mutex.Unlock()
		close(errands[0].done)
		d.called.fire()
	})
	return again, errands[0].work(session)
}

// Close follows the end of the run, and returns when those tasks have ended.
func (g *Group) Close() {
	g.desk.mutex.Lock()
	g.desk.closed = true
	g.desk.mutex.Unlock()
	g.moved.fire()
	g.desk.tasks.Wait()
}
