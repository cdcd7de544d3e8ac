package formats

import (
	"crypto/sha256"
	"io"
	"slices"
	"sync"

	"github.com/levada-flow/levada/flow"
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

// surveyKey identifies content and the settings that it is read with.
type surveyKey struct {
	content  [sha256.Size]byte
	settings string
}

// quickSurveyBytes is the size up to which a survey is not worth its place.
const quickSurveyBytes = 64 << 10

// surveyed gives the layout of content, which takes a pass over all of it unless it is remembered.
func surveyed[L any](layouts *recent[surveyKey, L], file *flow.FlowFile, content io.Reader, settings string, survey func() (L, error)) (L, error) {
	if stored, ok := content.(interface{ Identity() [sha256.Size]byte }); ok && file.Size() > quickSurveyBytes {
		return layouts.get(surveyKey{stored.Identity(), settings}, survey)
	}
	return survey()
}
