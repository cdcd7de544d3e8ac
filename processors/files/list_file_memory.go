package files

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

const (
	rememberedFiles = 10_000
	// The marks are spread over keys, so that one new file rewrites few of them.
	markKeys   = 32
	markBytes  = 16
	listingKey = "listing"
	noFloor    = math.MinInt64
)

// mark stands for one version of one file.
type mark struct {
	modified int64
	digest   uint64
}

func markOf(entry localfile.Entry) mark {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", entry.Info.Size(), entry.Path))
	// Nanoseconds reach only from 1678 to 2262, and Sub stops at those ends.
	return mark{max(int64(entry.Info.ModTime().Sub(time.Unix(0, 0))), noFloor+1), binary.BigEndian.Uint64(digest[:])}
}

func (m mark) shard() int { return int(m.digest % markKeys) }

func markKey(shard int) string { return fmt.Sprintf("listed.%02d", shard) }

// listed is what ListFile remembers, in bounded space.
//
//  1. A file was listed if its time is at or below the floor, or if it has a mark.
//  2. A firing first chooses the next floor. Files at or below that need no marks, however
//     many share a time: the firing's place in the tree says which of them it has listed.
//  3. The floor rises only when a firing has seen the whole tree.
type listed struct {
	directory   string
	floor, next int64
	// looked is when the last firing that listed something began.
	looked int64
	marks  map[mark]bool
	dirty  [markKeys]bool
}

// loadListed starts afresh for another directory.
func loadListed(state map[string]string, directory string) (*listed, error) {
	l := &listed{marks: map[mark]bool{}}
	if text := state[listingKey]; text != "" {
		if _, err := fmt.Sscanf(text, "%q floor %d next %d looked %d", &l.directory, &l.floor, &l.next, &l.looked); err != nil {
			return nil, damagedState(listingKey, err)
		}
	}
	if directory = filepath.Clean(directory); l.directory != directory {
		l.directory, l.floor, l.next = directory, noFloor, noFloor
		for shard := range markKeys {
			l.dirty[shard] = state[markKey(shard)] != ""
		}
		return l, nil
	}
	for shard := range markKeys {
		packed, err := base64.StdEncoding.DecodeString(state[markKey(shard)])
		if err != nil || len(packed)%markBytes != 0 {
			return nil, damagedState(markKey(shard), cmp.Or(err, errors.New("it is cut short")))
		}
		for one := range slices.Chunk(packed, markBytes) {
			l.marks[mark{int64(binary.BigEndian.Uint64(one)), binary.BigEndian.Uint64(one[8:])}] = true
		}
	}
	return l, nil
}

func (l *listed) save(session *flow.Session) {
	session.SetState(listingKey, fmt.Sprintf("%+q floor %d next %d looked %d", l.directory, l.floor, l.next, l.looked))
	var packed [markKeys][]byte
	for m := range l.marks {
		if at := m.shard(); l.dirty[at] {
			packed[at] = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(packed[at], uint64(m.modified)), m.digest)
		}
	}
	for shard, dirty := range l.dirty {
		if dirty {
			session.SetState(markKey(shard), base64.StdEncoding.EncodeToString(packed[shard]))
		}
	}
	clear(l.dirty[:])
}

func (l *listed) has(m mark) bool { return m.modified <= l.floor || l.marks[m] }

// mayHaveMissed reports a file below the floor that has been moved or changed since the last listing.
func (l *listed) mayHaveMissed(m mark, changed time.Time) bool {
	return m.modified <= l.floor && changed.UnixNano() > l.looked
}

// plan reports that the floor is to rise.
func (l *listed) plan(floor int64, began time.Time) bool {
	l.next, l.looked = max(l.floor, floor), began.UnixNano()
	return l.next > l.floor
}

// add reports false if there is no room. A firing holds the old marks, as many new
// ones, and some for files that came after its plan.
func (l *listed) add(m mark, capacity int) bool {
	if m.modified <= l.next {
		return true
	}
	if len(l.marks) >= capacity*5/2 {
		return false
	}
	l.marks[m], l.dirty[m.shard()] = true, true
	return true
}

func (l *listed) raiseFloor() {
	l.floor = l.next
	for m := range l.marks {
		if m.modified <= l.floor {
			delete(l.marks, m)
			l.dirty[m.shard()] = true
		}
	}
}

func (l *listed) newest(capacity int) *newestTimes {
	newest := &newestTimes{capacity: capacity}
	for m := range l.marks {
		newest.add(m.modified)
	}
	return newest
}

// newestTimes finds the lowest floor that leaves no more than capacity times above it.
type newestTimes struct {
	capacity int
	times    []int64
}

func (n *newestTimes) add(modified int64) {
	if n.times = append(n.times, modified); len(n.times) > 2*n.capacity {
		n.floor()
	}
}

func (n *newestTimes) floor() int64 {
	if len(n.times) <= n.capacity {
		return noFloor
	}
	slices.Sort(n.times)
	n.times = slices.Delete(n.times, 0, len(n.times)-n.capacity-1)
	return n.times[0]
}
