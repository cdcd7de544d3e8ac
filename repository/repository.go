// Package repository stores flowfiles, queues, content, state and provenance
// in one directory. It serves package flow; a processor never needs it.
package repository

import (
	"errors"
	"io"
	"iter"
	"log/slog"
	"time"

	"github.com/levada-flow/levada/internal/storehook"
)

// CONTRACT: every body below is to be written; split the file by job.

// Errors that callers tell apart. Each is wrapped with its cause and its fix.
var (
	ErrLocked   = errors.New("the repository is in use")
	ErrCorrupt  = errors.New("the repository is damaged")
	ErrDiskFull = errors.New("the repository's disk is nearly full")
)

// Limits of one Change. A larger one is refused, with nothing written.
const (
	MaxChangeEntries = 5000
	MaxChangeBytes   = 2 << 20
)

// Options configure a repository. Zero means the default.
type Options struct {
	// Compression is "none" (the default), "snappy" or "zstd". It applies to
	// new content; each block records its own.
	Compression string
	ZstdLevel   int
	// MinFree is the free disk space, in bytes, below which LowOnDisk is true.
	MinFree int64
	// ProvenanceBytes and ProvenanceAge bound the stored events.
	ProvenanceBytes int64
	ProvenanceAge   time.Duration
	// MustExist refuses to create a repository.
	MustExist bool
	Log       *slog.Logger
	// Hook is for the project's own tests.
	Hook storehook.Func
}

// Repository is an open repository. It is safe for concurrent use.
type Repository struct{}

// Open opens or creates the repository in dir and recovers it.
func Open(dir string, options Options) (*Repository, error) { panic("contract") }

// Close releases the repository, after giving back the disk space it can.
func (r *Repository) Close() error { panic("contract") }

// ID is random, and the same for the life of the directory.
func (r *Repository) ID() string { panic("contract") }

// NextNumber returns a number larger than any that it ever returned.
func (r *Repository) NextNumber() uint64 { panic("contract") }

// Commit makes the change durable. Concurrent commits share a sync. The spool
// that holds new content must have been synced. After a failed write, the
// outcome is unknown and every later commit fails until the next Open.
func (r *Repository) Commit(change Change) error { panic("contract") }

// Scan yields the entries of a queue whose position is greater than after.
func (r *Repository) Scan(queue, after string) iter.Seq2[Entry, error] { panic("contract") }

// Totals returns the depth of every queue that is not empty.
func (r *Repository) Totals() (map[string]Total, error) { panic("contract") }

// Values returns the values in a space, by key.
func (r *Repository) Values(space string) (map[string]string, error) { panic("contract") }

// Counters returns the counters in a space, by key.
func (r *Repository) Counters(space string) (map[string]int64, error) { panic("contract") }

// Events yields the stored provenance, oldest first.
func (r *Repository) Events() iter.Seq2[Event, error] { panic("contract") }

// LowOnDisk reports that no more data should be brought in. It is cheap.
func (r *Repository) LowOnDisk() bool { panic("contract") }

// Tidy gives back disk space. Call it when idle; it is quick when there is
// little to give back.
func (r *Repository) Tidy() error { panic("contract") }

// Read opens content, committed or in a synced spool. The caller must keep
// the content referred to while it reads.
func (r *Repository) Read(content Content) io.ReadSeekCloser { panic("contract") }

// Spool owns the new content of one session, from one goroutine. It packs
// small contents into shared claims. An unused Spool costs nothing.
type Spool struct{}

// NewSpool starts a spool. Writes to one that ingests fail with ErrDiskFull
// while a reserve is still free for the others.
func (r *Repository) NewSpool(ingests bool) *Spool { panic("contract") }

// NewWriter starts one content. Several may be open at once.
func (s *Spool) NewWriter() *Writer { panic("contract") }

// Sync makes the content of every finished writer durable and readable. The
// spool stays usable, and so do its open writers.
func (s *Spool) Sync() error { panic("contract") }

// Release ends the spool, after its last commit or on a rollback, and frees
// what no committed entry refers to. Until then none of its claims is freed.
func (s *Spool) Release() { panic("contract") }

// Writer streams one content.
type Writer struct{}

func (w *Writer) Write(p []byte) (int, error) { panic("contract") }

// Share appends a range of other content without copying it.
func (w *Writer) Share(from Content, offset, length int64) error { panic("contract") }

// Finish ends the content and returns it.
func (w *Writer) Finish() (Content, error) { panic("contract") }
