package repository

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/engine/storehook"
)

// Errors that callers tell apart. Each is wrapped with its cause and its fix.
var (
	ErrLocked   = errors.New("the repository is in use")
	ErrCorrupt  = errors.New("the repository is damaged")
	ErrDiskFull = errors.New("the repository's disk is nearly full")
)

var errClosed = errors.New("the repository is closed")

// Options configure a repository. Zero means the default.
type Options struct {
	// Compression is "none" (the default), "snappy" or "zstd". It applies to
	// new content; each block records its own.
	Compression string
	ZstdLevel   int
	// MinFree is the free disk space, in bytes, below which LowOnDisk is true.
	// The default is 512 MiB, and less than 128 MiB counts as 128 MiB.
	MinFree int64
	// ProvenanceBytes and ProvenanceAge bound the stored events. The defaults
	// are 64 MiB and 30 days.
	ProvenanceBytes int64
	ProvenanceAge   time.Duration
	// MustExist refuses to create a repository, with an error that wraps
	// fs.ErrNotExist.
	MustExist bool
	Log       *slog.Logger
	// Hook is for the project's own tests.
	Hook storehook.Func

	// freeSpace stands in for the file system in tests.
	freeSpace func(dir string) (int64, error)
}

// Repository is an open repository. It is safe for concurrent use.
type Repository struct {
	directory *directory
	disk      disk
	codec     *codec
	health    health
	number    atomic.Uint64

	records    recordStore
	commits    committer
	queues     queueIndex
	provenance provenance

	content   contentStore
	outbox    outbox
	cache     blockCache
	collector collector

	// users counts the calls in progress, which Close waits for.
	users   sync.WaitGroup
	closing sync.Mutex
	closed  bool
}

// Open opens or creates the repository in dir and recovers it.
func Open(dir string, options Options) (*Repository, error) {
	if options.MinFree < 0 || options.ProvenanceBytes < 0 || options.ProvenanceAge < 0 {
		return nil, errors.New("the repository's minimum free space and provenance limits cannot be negative")
	}
	codec, err := newCodec(options.Compression, options.ZstdLevel)
	if err != nil {
		return nil, err
	}
	directory, err := lockDirectory(dir, options.MustExist)
	if err != nil {
		return nil, err
	}
	r := &Repository{directory: directory, codec: codec, disk: newDisk(directory.path, options)}
	r.health.log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	r.commits.turn = make(chan struct{}, 1)
	r.outbox.changed.L = &r.outbox.mu
	r.collector.owned = map[uint64]bool{}
	r.collector.doomedClaims = map[uint64]bool{}
	r.provenance.dir = filepath.Join(directory.path, provenanceDir)
	r.provenance.maxBytes = cmp.Or(options.ProvenanceBytes, 64<<20)
	r.provenance.maxAge = cmp.Or(options.ProvenanceAge, 30*24*time.Hour)
	if err := r.recover(options.Hook); err != nil {
		return nil, errors.Join(err, r.release())
	}
	return r, nil
}

func (r *Repository) recover(hook storehook.Func) (err error) {
	if err := r.disk.require(roomToDelete); err != nil {
		return err
	}
	if err := r.directory.prepare(); err != nil {
		return err
	}
	records := recordOptions(filepath.Join(r.directory.path, recordsDir))
	if r.records.store, err = openStore(storehook.Records, records, hook, &r.health); err != nil {
		return err
	}
	if err := r.records.recoverJournal(); err != nil {
		return err
	}
	if err := r.loadRecords(); err != nil {
		return err
	}
	content := contentOptions(filepath.Join(r.directory.path, contentDir))
	if r.content.store, err = openStore(storehook.Content, content, hook, &r.health); err != nil {
		return err
	}
	r.content.values = frontier{dir: content.Dir, extension: ".vlog", digits: 6}
	r.content.keys = frontier{dir: content.Dir, extension: ".mem", digits: 5}
	r.content.version = r.content.db.MaxVersion()
	if err := r.directory.publish(); err != nil {
		return err
	}
	if err := r.sweep(); err != nil {
		return err
	}
	return r.tidyContent()
}

// Close releases the repository, after giving back the disk space it can. On a
// full disk it stays locked until there is room, or the process ends.
func (r *Repository) Close() error {
	r.closing.Lock()
	closed := r.closed
	r.closed = true
	r.closing.Unlock()
	if closed {
		return nil
	}
	r.users.Wait()
	var err error
	if r.health.err() == nil {
		err = r.tidyContent()
	}
	return errors.Join(err, r.release())
}

func (r *Repository) release() error {
	full := func() bool { return errors.Is(r.disk.require(roomToClose), ErrDiskFull) }
	if r.records.store == nil || !full() {
		return r.closeStores()
	}
	// All that was committed is durable, so this is at worst a crash.
	go func() {
		for full() {
			time.Sleep(100 * time.Millisecond)
		}
		_ = r.closeStores()
	}()
	return nil
}

func (r *Repository) closeStores() error {
	return errors.Join(r.content.close(), r.records.close(), r.directory.lock.Unlock())
}

// enter keeps the stores open until r.users.Done.
func (r *Repository) enter() error {
	r.closing.Lock()
	defer r.closing.Unlock()
	if r.closed {
		return errClosed
	}
	r.users.Add(1)
	return nil
}

// ID is random, and the same for the life of the directory.
func (r *Repository) ID() string { return r.directory.id }

// NextNumber returns a number larger than any that it ever returned.
func (r *Repository) NextNumber() uint64 { return r.number.Add(1) }

// Tidy gives back disk space. Call it when idle; it is quick when there is
// little to give back.
func (r *Repository) Tidy() error {
	if err := r.enter(); err != nil {
		return err
	}
	defer r.users.Done()
	if err := r.tidyContent(); err != nil {
		return err
	}
	if r.disk.low() {
		return nil // Flattening writes before it frees.
	}
	return r.records.flatten()
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s; check the disk, then restore the directory from a copy or start again with a new one",
		ErrCorrupt, fmt.Sprintf(format, args...))
}
