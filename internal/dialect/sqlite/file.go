package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

// stepAsideAfter is how long a writer lets readers finish by themselves.
const stepAsideAfter = 250 * time.Millisecond

// file is what all of this process's connections to one database file share.
//
// Outside WAL mode, which is the owner's choice and not ours, a commit waits for
// every reader. In a flow from a file to itself the reader may in turn be
// waiting, through backpressure, for that commit. So:
//
//  1. There is one writer for a file, however many URLs name it.
//  2. A writer that readers keep waiting makes them step aside: each moves what
//     it has yet to read to a temporary file and gives up its lock. What it
//     reads does not change.
//  3. A waiting connection never blocks on another's mutex; it tries again.
//  4. Time in which another of our connections is at work is not held against
//     a wait's patience, which is for locks of other programs.
type file struct {
	path   string
	writer *dialect.Pool[*link]
	users  int // guarded by files

	mu    sync.Mutex
	links map[*link]struct{}
}

var files = struct {
	sync.Mutex
	byPath map[string]*file
}{byPath: map[string]*file{}}

func useFile(path string) (*file, error) {
	path = resolve(path)
	files.Lock()
	defer files.Unlock()
	f := files.byPath[path]
	if f == nil {
		f = &file{path: path, links: map[*link]struct{}{}}
		var err error
		f.writer, err = dialect.NewPool(dialect.Options{MaxConnections: 1}, func(context.Context) (*link, error) { return f.connect(true) })
		if err != nil {
			return nil, err
		}
		files.byPath[path] = f
	}
	f.users++
	return f, nil
}

// resolve follows the symbolic links in as much of the path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func (f *file) release() {
	files.Lock()
	f.users--
	last := f.users == 0
	if last {
		delete(files.byPath, f.path)
	}
	files.Unlock()
	if last {
		f.writer.Close()
	}
}

func (f *file) connect(create bool) (*link, error) {
	db, err := capi.Open(f.path, create)
	identity, statErr := os.Stat(f.path)
	switch {
	case err == nil:
	case errors.Is(statErr, fs.ErrNotExist) && create:
		return nil, dialect.Errorf(dialect.Unusable, "cannot create the SQLite file %s; check that its directory exists and is writable", f.path)
	case errors.Is(statErr, fs.ErrNotExist):
		return nil, dialect.Errorf(dialect.Unusable, "%w", absentFile{f.path, statErr})
	default:
		return nil, classify(err, f.path)
	}
	if !create && f.hasLog() {
		db.KeepLogOnClose()
	}
	l := &link{file: f, db: db, identity: identity, results: map[*rows]struct{}{}}
	db.Busy = l.wait
	f.mu.Lock()
	defer f.mu.Unlock()
	f.links[l] = struct{}{}
	return l, nil
}

// absentFile wraps the system's error, by which a caller knows a target that is yet to be made.
type absentFile struct {
	path string
	err  error
}

func (a absentFile) Error() string { return "the SQLite file " + a.path + " does not exist" }
func (a absentFile) Unwrap() error { return a.err }

// hasLog reports that there may be commits in a write-ahead log.
func (f *file) hasLog() bool {
	log, err := os.Stat(f.path + "-wal")
	return err == nil && log.Size() > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func (f *file) forget(l *link) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.links, l)
}

func (f *file) others(l *link) []*link {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(f.links)), func(other *link) bool { return other == l })
}

// wait is SQLite's busy handler: it pauses, and says whether to try again.
func (l *link) wait(calls int) bool {
	if calls == 0 {
		l.waitingSince = time.Now()
		l.giveUpAt = l.waitingSince.Add(l.patience)
	}
	l.waiting.Store(true)
	// Once a connection may write, only readers can be in its way.
	clearReaders := l.db.Writing() && time.Since(l.waitingSince) > min(stepAsideAfter, l.patience/2)
	for _, other := range l.file.others(l) {
		var progress bool
		if other.mu.TryLock() {
			progress = clearReaders && other.stepAside(l.ctx)
			other.mu.Unlock()
		} else {
			progress = !other.waiting.Load()
		}
		if progress {
			l.giveUpAt = time.Now().Add(l.patience)
		}
	}
	if l.patience == 0 || time.Now().After(l.giveUpAt) {
		return false
	}
	select {
	case <-l.ctx.Done():
		return false
	case <-time.After(time.Duration(min(calls+1, 10)) * time.Millisecond):
		return true
	}
}

// stepAside frees the link's read lock, and reports whether it had to.
func (l *link) stepAside(ctx context.Context) bool {
	moved := false
	for result := range l.results {
		moved = result.spill(ctx) || moved
	}
	if l.view != nil {
		l.view.moveToCopy(ctx, l)
		return true
	}
	return moved
}
