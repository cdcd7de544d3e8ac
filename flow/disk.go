package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/internal/storage/diskspace"
	"github.com/levada-flow/levada/repository"
)

// A disk that is low or full.
//
//  1. A trigger that is refused rolls back. It runs again when other files have
//     made room, or alone when nothing else moves.
//  2. If it is refused alone too, only more room is a reason to repeat it.
//  3. The engine's own commits are not undone. They wait.
//  4. The run ends only if the removal of every other file would not help.

const (
	// diskRecheck is the one timed look at the outside: nothing announces free disk.
	diskRecheck  = time.Second
	diskReminder = 30 * time.Second
)

// hunger is what a processor remembers of a refusal.
type hunger struct {
	// need is the free space below which it is refused at once.
	need int64
	// reach is how large the repository could be at the time.
	reach int64
	// alone says that nothing else ran. Then enough, once known, is the free space that is worth another try.
	alone  bool
	enough int64
}

// margin keeps a long read from being repeated for every file that goes.
func (h *hunger) margin() int64 { return min(max(h.reach/16, 16<<20), 1<<30) }

// lacksDisk also knows a processor's scratch files, which are kept in the repository.
func (e *Engine) lacksDisk(err error) bool {
	return !isFatal(err) && (errors.Is(err, repository.ErrDiskFull) || errors.Is(err, syscall.ENOSPC) && e.repo.LowOnDisk())
}

func (e *Engine) reserve() int64 { return diskspace.Reserve(e.plan.repository.MinFreeDisk) }

func (e *Engine) needOf(refusal error) int64 {
	if shortage, ok := errors.AsType[diskspace.Shortage](refusal); ok {
		return shortage.Need
	}
	return e.reserve()
}

// diskPath is e.dir without its links.
func (e *Engine) diskPath() string {
	path, _, _ := e.repo.Room()
	return path
}

// hasFree leaves a failure to measure for the next write to report.
func (e *Engine) hasFree(need int64) bool {
	free, err := diskspace.Free(e.diskPath())
	return err != nil || free >= need
}

// starve must come before the rollback, while the session's output is on disk. Its error stops the flow.
func (n *node) starve(refusal error, alone bool) error {
	e := n.engine
	usage, err := diskspace.Measure(e.diskPath())
	h := &hunger{need: e.needOf(refusal), reach: usage.Reach()}
	// Room that has come back since says nothing about the size of the output.
	h.alone = alone && usage.Free < h.need+h.margin()
	if err == nil && h.alone && usage.Others < h.margin() {
		return fmt.Errorf("its output does not fit even with nothing else running, and other files take only %s of the disk; make the chunks smaller: %w",
			humanize.IBytes(uint64(usage.Others)), refusal)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	n.starved = h
	return err
}

// diskWanted returns the free space that the processor waits for, or 0. It needs the engine's lock.
func (n *node) diskWanted(lastResort bool) (need int64) {
	e, h := n.engine, n.starved
	if n.ingests() && e.repo.LowOnDisk() {
		need = e.reserve()
	}
	if h != nil && (h.alone || !e.hasFree(h.need) || !n.spec.Endless && (!lastResort || n.active > 0)) {
		need = max(need, h.need, h.enough)
	}
	return need
}

// relieve lets the starved run again as usual, if they have gained room.
func (e *Engine) relieve() error {
	e.mu.Lock()
	starved := slices.ContainsFunc(e.nodes, func(n *node) bool { return n.starved != nil })
	e.mu.Unlock()
	if !starved || time.Since(e.relievedAt) < diskRecheck {
		return nil
	}
	usage, err := diskspace.Measure(e.diskPath())
	e.relievedAt = time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.nodes {
		if h := n.starved; h != nil && usage.Free >= h.need && (usage.Reach() >= h.reach+h.margin() || h.enough > 0 && usage.Free >= h.enough) {
			n.starved = nil
		}
	}
	return err
}

// dispatchOnLowDisk is for when only disk space can move the flow on.
func (e *Engine) dispatchOnLowDisk(ctx context.Context, refusal error) (survey, error) {
	if err := e.repo.Tidy(); err != nil {
		return survey{}, err
	}
	free, err := diskspace.Free(e.diskPath())
	if err != nil {
		return survey{}, err
	}
	e.mu.Lock()
	for _, n := range e.nodes {
		if h := n.starved; h != nil && h.alone && h.enough == 0 {
			h.enough = max(free, h.need) + h.margin()
		}
	}
	e.mu.Unlock()
	seen, err := e.dispatch(ctx, true)
	if e.noteRefusal(&seen, refusal); err != nil || !seen.stuckOnDisk() {
		return seen, err
	}
	return seen, e.pauseFor(seen.diskWanted)
}

// noteRefusal takes that of a commit which the scheduler makes again at its next pass.
func (e *Engine) noteRefusal(seen *survey, refusal error) {
	if refusal != nil {
		seen.idle = false
		seen.awaitDisk(e.needOf(refusal))
	}
}

// awaitDisk keeps the least need, since that is what it takes for anything to move.
func (s *survey) awaitDisk(need int64) {
	if s.diskWanted == 0 || need < s.diskWanted {
		s.diskWanted = need
	}
	s.wakeAt = queue.Earlier(s.wakeAt, time.Now().Add(diskRecheck))
}

// withRoom repeats work for as long as the disk refuses it.
func (e *Engine) withRoom(ctx context.Context, work func() error) error {
	for {
		err := work()
		if !e.lacksDisk(err) {
			return err
		}
		if err := e.awaitRoom(ctx, err); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return Fatal(err)
		}
	}
}

// awaitRoom returns nil when the refused work is worth repeating.
func (e *Engine) awaitRoom(ctx context.Context, refusal error) error {
	for need := e.needOf(refusal); ; {
		if err := e.repo.Tidy(); err != nil {
			return err
		}
		if err := e.pauseFor(need); err != nil {
			return err
		}
		select {
		case <-time.After(diskRecheck):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if e.hasFree(need) {
			return nil
		}
	}
}

// diskPause is what the user has been told.
type diskPause struct {
	sync.Mutex
	// need is 0 while the flow is not paused.
	need   int64
	saidAt time.Time
}

// pauseFor says now and then that the flow waits. It fails if the run is to end, and could wait for ever.
func (e *Engine) pauseFor(need int64) error {
	p := &e.pause
	p.Lock()
	defer p.Unlock()
	if p.need > 0 && time.Since(p.saidAt) < diskReminder {
		return nil
	}
	usage, err := diskspace.Measure(e.diskPath())
	if err != nil || usage.Free >= need {
		return err
	}
	shortage := diskspace.Shortage{Dir: e.diskPath(), Free: usage.Free, Need: need}
	if e.options.UntilIdle && usage.Free+usage.Others < need {
		return fmt.Errorf("%w: %w, which is more than the removal of all other files would leave; "+
			"move the directory to a larger disk, or lower repository.min_free_disk in the flow's file (for a migration, that of --print-flow), then run again", repository.ErrDiskFull, shortage)
	}
	e.log.Warn(fmt.Sprintf("paused for disk space: %s has %s free; free %s more, and the run goes on by itself",
		shortage.Dir, humanize.IBytes(uint64(usage.Free)), humanize.IBytes(uint64(need-usage.Free))))
	p.need, p.saidAt = need, time.Now()
	return nil
}

func (e *Engine) noteEndOfPause() {
	p := &e.pause
	p.Lock()
	defer p.Unlock()
	if p.need > 0 && e.hasFree(p.need) {
		p.need = 0
		e.log.Info("there is disk space again, and the run goes on")
	}
}
