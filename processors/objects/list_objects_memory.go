package objects

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

const (
	// The keys of the state, which is a stored format.
	listingKey = "listing"
	seenPrefix = "seen."

	mostRemembered = 10_000
	// forgottenAtOnce fits one commit.
	forgottenAtOnce = 1000
	// settling allows for clocks that differ, and for stores that count whole seconds.
	settling = time.Minute
)

// memory is what ListObjects has listed, in bounded state. Times are nanoseconds from 1970.
//
//  1. An object has been listed if it is older than Floor, or is among the seen.
//  2. Floor rises only at the end of a pass over all keys, and never beyond that
//     pass's Settled. So no object that shares its time with a listed one is missed.
//  3. An object that is neither settled nor has room among the seen waits for a later pass.
type memory struct {
	Subject []string `json:"subject"`
	Floor   int64    `json:"floor,omitempty"`
	Pass    *pass    `json:"pass,omitempty"`

	session  *flow.Session
	capacity int
	// seen has the time of each object, by its key in the state.
	seen map[string]int64
}

// pass is the cursor of a firing.
type pass struct {
	Started int64 `json:"started"`
	// Settled is a time before which every object was there for this pass to find.
	Settled int64 `json:"settled"`
	// Token gives the page, and After is the last key of it that has been dealt with.
	Token string `json:"token,omitempty"`
	After string `json:"after,omitempty"`
	// Floor is above every object that was emitted and not remembered.
	Floor    int64 `json:"floor,omitempty"`
	Deferred bool  `json:"deferred,omitempty"`
	// Listed says that only forgetting is left to do.
	Listed bool `json:"listed,omitempty"`
}

func recall(session *flow.Session, capacity int) (*memory, error) {
	m := &memory{session: session, capacity: capacity, seen: map[string]int64{}}
	for key, text := range session.State() {
		var err error
		if key == listingKey {
			err = json.Unmarshal([]byte(text), m)
		} else if strings.HasPrefix(key, seenPrefix) {
			m.seen[key], err = strconv.ParseInt(text, 10, 64)
		}
		if err != nil {
			return nil, fmt.Errorf("the state's %s is unreadable; to list everything again, use levada state reset", key)
		}
	}
	return m, nil
}

// begin starts a pass, and reports that, unless one over the same keys is under way.
func (m *memory) begin(subject []string, minimumAge time.Duration) bool {
	if !slices.Equal(subject, m.Subject) {
		m.Subject, m.Floor, m.Pass = subject, 0, nil
	}
	if m.Pass != nil {
		return false
	}
	now := time.Now()
	m.Pass = &pass{Started: now.UnixNano(), Settled: now.Add(-max(settling, minimumAge)).UnixNano()}
	return true
}

// admit reports that an object is to be emitted now, and notes that it was.
func (m *memory) admit(object bucket.Object) bool {
	modified := max(object.Modified.UnixNano(), 0)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %s", m.Subject[0], object.Key, modified, object.Size, object.ETag))
	key := fmt.Sprintf("%s%x", seenPrefix, digest[:12])
	switch _, seen := m.seen[key]; {
	case seen || modified < m.Floor:
		return false
	case modified < m.Pass.Settled && len(m.seen) >= m.capacity*3/5:
		m.Pass.Floor = max(m.Pass.Floor, modified+1)
	case len(m.seen) >= m.capacity:
		m.Pass.Deferred = true
		return false
	default:
		m.seen[key] = modified
		m.session.SetState(key, strconv.FormatInt(modified, 10))
	}
	return true
}

// finish makes room for the next pass, and reports whether this one has ended.
func (m *memory) finish() bool {
	m.Floor = max(m.Floor, m.Pass.Floor)
	if len(m.seen) > m.capacity/2 {
		times := slices.Sorted(maps.Values(m.seen))
		m.Floor = max(m.Floor, min(times[len(times)-m.capacity/4]+1, m.Pass.Settled))
	}
	forgotten := 0
	for key, modified := range m.seen {
		if modified >= m.Floor {
			continue
		}
		if forgotten++; forgotten > forgottenAtOnce {
			return false
		}
		m.session.SetState(key, "")
	}
	m.Pass = nil
	return true
}

func (m *memory) save() {
	text, _ := json.Marshal(m) // it is plain data
	m.session.SetState(listingKey, string(text))
}
