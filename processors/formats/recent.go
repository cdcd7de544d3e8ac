package formats

import (
	"crypto/sha256"
	"io"
	"slices"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/rowfile"
)

const recentEntries = 32

// recent remembers the values that were last used. The zero recent is ready, and safe for concurrent use.
type recent[K comparable, V any] struct {
	mu sync.Mutex
	// entries has the latest last.
	entries []recentEntry[K, V]
}

type recentEntry[K comparable, V any] struct {
	key   K
	value V
}

// get makes a value that it lacks without holding the lock, for that may take long.
func (r *recent[K, V]) get(key K, build func() (V, error)) (value V, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, found := r.remove(key)
	if !found {
		func() {
			r.mu.Unlock()
			defer r.mu.Lock()
			value, err = build()
		}()
		if err != nil {
			return value, err
		}
		r.remove(key)
	}
	r.entries = append(slices.Delete(r.entries, 0, len(r.entries)/recentEntries), recentEntry[K, V]{key, value})
	return value, nil
}

func (r *recent[K, V]) remove(key K) (value V, found bool) {
	at := slices.IndexFunc(r.entries, func(entry recentEntry[K, V]) bool { return entry.key == key })
	if at >= 0 {
		value = r.entries[at].value
		r.entries = slices.Delete(r.entries, at, at+1)
	}
	return value, at >= 0
}

func (r *recent[K, V]) forget(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(key)
}

// surveyKey identifies a flowfile's content and the settings that it is read with.
type surveyKey struct {
	uuid, settings string
	size           int64
	// start tells the content from what the flowfile had before a processor replaced it.
	start [sha256.Size]byte
}

const surveyKeyBytes = 64 << 10

// openSurveyed opens content by its layout, which takes a pass over all of it unless it is remembered.
func openSurveyed[L any](layouts *recent[surveyKey, L], file *flow.FlowFile, content io.ReadSeeker, settings string,
	survey func() (L, error), open func(L) (rowfile.Reader, error),
) (rowfile.Reader, error) {
	key := surveyKey{settings: settings, size: file.Size()}
	build := survey
	if key.size > surveyKeyBytes {
		hash := sha256.New()
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(hash, content, surveyKeyBytes); err != nil {
			return nil, err
		}
		hash.Sum(key.start[:0])
		key.uuid, _ = file.Attribute("uuid")
		build = func() (L, error) { return layouts.get(key, survey) }
	}
	layout, err := build()
	if err != nil {
		return nil, err
	}
	reader, err := open(layout)
	if err != nil {
		return nil, err
	}
	return surveyedReader{reader, func() { layouts.forget(key) }}, nil
}

// surveyedReader has the next attempt make a new survey, should a row not suit this one.
type surveyedReader struct {
	rowfile.Reader
	forget func()
}

func (r surveyedReader) Read() (record.Row, error) {
	row, err := r.Reader.Read()
	if err != nil && err != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		r.forget()
	}
	return row, err
}
