package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/engine/storehook"
)

var errInjected = errors.New("injected fault")

// fault fails one write, after applying it or instead.
type fault struct {
	at      int64
	applied bool
	writes  atomic.Int64
}

func (f *fault) hook(_ storehook.Store, write func() error) error {
	if f.writes.Add(1) != f.at {
		return write()
	}
	if f.applied {
		_ = write()
	}
	return errInjected
}

// twoLives creates a repository and takes it through a journal, a sweep, a
// segment of provenance, deletions and a reclaim that moves live blocks. It
// returns how many steps were acknowledged.
func twoLives(dir string, w workload, hook storehook.Func) (steps int, err error) {
	for _, last := range []int{3, 4} {
		r, err := Open(dir, Options{Hook: hook, ProvenanceBytes: 500})
		if err != nil {
			return steps, err
		}
		for steps < last && err == nil {
			if err = w.step(r, steps+1); err == nil {
				steps++
			}
		}
		if err == nil {
			r.collector.working.Lock()
			if err = r.doomCandidates(); err == nil {
				err = r.reclaim(-4 * mib) // No waste is allowed.
			}
			r.collector.working.Unlock()
		}
		if err := errors.Join(err, r.Close()); err != nil {
			return steps, err
		}
	}
	return steps, nil
}

func TestEveryWriteMayFailAndSoMayRecovery(t *testing.T) {
	t.Parallel()
	for _, applied := range []bool{false, true} {
		t.Run(fmt.Sprint("applied ", applied), func(t *testing.T) {
			t.Parallel()
			w := workload{"q", 300 << 10, 2}
			for at := int64(1); ; at++ {
				dir, f := t.TempDir(), &fault{at: at, applied: applied}
				acknowledged, err := twoLives(dir, w, f.hook)
				if f.writes.Load() < at {
					check(t, err)
					t.Logf("%d writes", f.writes.Load())
					_, err := os.Stat(valueLog{number: 1}.path(filepath.Join(dir, contentDir)))
					wantError(t, err, fs.ErrNotExist) // The reclaim was among them.
					files(t, dir, provenanceDir+"/*")
					return
				}
				wantError(t, err, errInjected, "check the disk")
				r := recoverThroughFaults(t, dir, applied)
				w.verify(t, r, acknowledged, acknowledged+1)
				steps, _ := w.steps(r)
				same(t, "events", len(history(t, r)), steps)
				check(t, r.provenance.archive(&r.records))
				same(t, "events once all are in segments", len(history(t, r)), steps)
				drain(t, r)
				check(t, r.Close())
			}
		})
	}
}

// recoverThroughFaults fails the first write of an Open, the second of the next,
// and so on until one gets through.
func recoverThroughFaults(t *testing.T, dir string, applied bool) *Repository {
	var opened atomic.Bool
	for at := int64(1); ; at++ {
		f := &fault{at: at, applied: applied}
		r, err := Open(dir, Options{Hook: func(store storehook.Store, write func() error) error {
			if opened.Load() {
				return write()
			}
			return f.hook(store, write)
		}})
		if err == nil {
			opened.Store(true)
			return r
		}
		wantError(t, err, errInjected)
	}
}

func TestNothingIsWrittenAfterAFailedWrite(t *testing.T) {
	f := &fault{at: 4, applied: true}
	r := open(t, t.TempDir(), Options{Hook: f.hook})
	entries := enqueue(t, r, "q", noise(1, mib))
	// The deletion may not be durable, so its content has to stay.
	wantError(t, r.Commit(Change{Delete: entries}), errInjected)
	_, err := tryEnqueue(r, "q", noise(2, mib))
	wantError(t, err, errInjected)
	wantError(t, r.Tidy(), errInjected)
	wantContent(t, r, entries[0].Content, noise(1, mib))
	check(t, r.Close())
	same(t, "writes", f.writes.Load(), f.at)
}

func TestASyncFailureThatBadgerOnlyLogsFailsTheWrite(t *testing.T) {
	var r *Repository
	r = open(t, t.TempDir(), Options{Hook: func(store storehook.Store, write func() error) error {
		if store == storehook.Content {
			r.content.db.Opts().Logger.Errorf("Error while curlf sync: %v\n", errInjected)
		}
		return write()
	}})
	_, err := tryEnqueue(r, "q", noise(1, 100))
	failsWith(t, err, "sync", errInjected.Error())
}

// gate holds each write, once armed, between its sync and its return.
type gate struct {
	armed   atomic.Bool
	reached chan storehook.Store
	pass    chan struct{}
}

func newGate() *gate { return &gate{reached: make(chan storehook.Store), pass: make(chan struct{})} }

func (g *gate) hook(store storehook.Store, write func() error) error {
	err := write()
	if g.armed.Load() {
		g.reached <- store
		<-g.pass
	}
	return err
}

func TestContentIsSyncedBeforeItsRecordAndBothBeforeTheAnswer(t *testing.T) {
	g := newGate()
	r := open(t, t.TempDir(), Options{Hook: g.hook})
	g.armed.Store(true)
	answer := make(chan error, 1)
	go func() {
		_, err := tryEnqueue(r, "q", noise(1, 100), noise(2, 2*blockSize))
		answer <- err
	}()
	for _, want := range []storehook.Store{storehook.Content, storehook.Records} {
		store := <-g.reached
		time.Sleep(50 * time.Millisecond) // Time enough to run ahead.
		totals, _ := r.Totals()
		got := []any{store, len(answer), len(totals)}
		g.armed.Store(want != storehook.Records)
		g.pass <- struct{}{}
		same(t, "store, answers and queues", got, []any{want, 0, 0})
	}
	check(t, <-answer)
}

func TestConcurrentCommitsShareASync(t *testing.T) {
	g := newGate()
	r := open(t, t.TempDir(), Options{Hook: g.hook})
	g.armed.Store(true)
	var commits sync.WaitGroup
	commit := func() {
		if err := r.Commit(Change{Add: map[Name]int64{{"s", "n"}: 1}}); err != nil {
			t.Error(err)
		}
	}
	commits.Go(commit)
	<-g.reached
	for range 20 {
		commits.Go(commit)
	}
	for waiting := 0; waiting < 20; time.Sleep(time.Millisecond) {
		r.commits.mu.Lock()
		waiting = len(r.commits.waiting)
		r.commits.mu.Unlock()
	}
	before := r.records.db.MaxVersion()
	g.armed.Store(false)
	g.pass <- struct{}{}
	commits.Wait()
	same(t, "transactions for 20 commits", r.records.db.MaxVersion()-before, uint64(1))
	counters, err := r.Counters("s")
	check(t, err)
	same(t, "counters", counters, map[string]int64{"n": 21})
}
