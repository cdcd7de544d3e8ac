package queue

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

// A processor's queue of bins holds the inputs that wait for others.
//
//  1. An entry's position says all about its place, so a bin is a run of entries,
//     and its totals follow from them, also after a start or a person's drop.
//  2. One bin at a time is reserved for a session, and no drain touches that.
//  3. A bin too large for one commit leaves in several. The first stores a
//     Release, which is the point of no return, and the last removes it. Nothing
//     is added to any bin of the queue in between.
const (
	binsSuffix   = "::bins"
	releaseSpace = "bin-release"
)

// The position of a member is the lane, the bin's ID and five numbers. It is a stored format.
const (
	binLane       = "c"
	binRankAt     = len(binLane) + 16
	binArrivalAt  = binRankAt + 8
	binTimeAt     = binArrivalAt + 8
	binRowsAt     = binTimeAt + 8
	binExpectedAt = binRowsAt + 8
)

// BinsName names a processor's queue of bins. No connection can have that name.
func BinsName(processor string) string { return processor + binsSuffix }

// BinID is how a bin is known, whatever the length of its key.
func BinID(key string) string {
	digest := sha256.Sum256([]byte(key))
	return string(digest[:binRankAt-len(binLane)])
}

// Bin is the totals of the members that have one ID.
type Bin struct {
	ID                string
	Count, Size, Rows int64
	// Expected is the greatest that a member has stated.
	Expected int64
	Opened   time.Time
	// floor is below every member. It saves a scan from walking the deleted
	// entries of earlier bins of the same ID.
	floor string
}

// Release is the decision where the members of a bin go. It is a stored format.
type Release struct {
	Bin          []byte            `json:"bin"`
	Relationship string            `json:"relationship"`
	Attributes   map[string]string `json:"attributes,omitempty"`
	// After is the position of the last member that has gone.
	After []byte `json:"after,omitempty"`
}

type bins struct {
	byID map[string]*Bin
	// order has the oldest first.
	order    []*Bin
	reserved string
	release  *Release
}

// Member makes the arrival of a flowfile in a bin.
func (q *Queue) Member(file repository.FlowFile, id string, rank, rows, expected int64) Arrival {
	position := binLane + id + number(uint64(rank)^1<<63) + number(q.set.repo.NextNumber()) +
		number(uint64(time.Now().UnixNano())) + number(uint64(rows)) + number(uint64(expected))
	return Arrival{Queue: q, File: file, position: position}
}

// With returns the totals with one more member.
func (b Bin) With(member Arrival) Bin {
	position := member.position
	b.ID = binOf(position)
	b.Count, b.Size, b.Rows = b.Count+1, b.Size+member.File.Content.Size(), b.Rows+int64(numberAt(position, binRowsAt))
	b.Expected = max(b.Expected, int64(numberAt(position, binExpectedAt)))
	b.Opened = Earlier(b.Opened, time.Unix(0, int64(numberAt(position, binTimeAt))))
	if floor := position[:binTimeAt]; b.floor == "" || floor < b.floor {
		b.floor = floor
	}
	return b
}

func binOf(position string) string { return position[len(binLane):binRankAt] }

func (b *bins) add(entry *repository.Entry) {
	id := binOf(entry.Position)
	if b.byID[id] == nil {
		b.byID[id] = &Bin{}
		b.order = append(b.order, b.byID[id])
	}
	*b.byID[id] = b.byID[id].With(Arrival{File: entry.FlowFile, position: entry.Position})
}

func (b *bins) remove(entry *repository.Entry) {
	bin := b.byID[binOf(entry.Position)]
	bin.Size, bin.Rows = bin.Size-entry.Content.Size(), bin.Rows-int64(numberAt(entry.Position, binRowsAt))
	if bin.Count--; bin.Count == 0 {
		delete(b.byID, bin.ID)
		b.order = slices.DeleteFunc(b.order, func(other *Bin) bool { return other == bin })
	}
}

// guards reports that a session has the entry's bin.
func (b *bins) guards(entry *repository.Entry) bool {
	return b != nil && b.reserved == binOf(entry.Position)
}

// released reports that the entry's rows have been dealt with.
func (b *bins) released(entry *repository.Entry) bool {
	return b != nil && b.release != nil && string(b.release.Bin) == binOf(entry.Position)
}

// binsFor gives nil for any other kind of queue.
func (s *Set) binsFor(name string) *bins {
	if s.bins[name] == nil && strings.HasSuffix(name, binsSuffix) {
		s.bins[name] = &bins{byID: map[string]*Bin{}}
	}
	return s.bins[name]
}

func (s *Set) loadBins() error {
	for name, index := range s.bins {
		for entry, err := range s.repo.Scan(name, "") {
			if err != nil {
				return err
			}
			index.add(&entry)
		}
		slices.SortFunc(index.order, func(a, b *Bin) int { return a.Opened.Compare(b.Opened) })
	}
	releases, err := s.repo.Values(releaseSpace)
	for name, stored := range releases {
		if err := json.Unmarshal([]byte(stored), &s.binsFor(name).release); err != nil {
			return fmt.Errorf("%w: its record of a bin: %w", repository.ErrCorrupt, err)
		}
	}
	return err
}

func recordReleases(change *repository.Change, commit Commit) {
	for q, release := range commit.Releases {
		name := repository.Name{Space: releaseSpace, Key: q.Name}
		if change.Set[name] = ""; release != nil {
			change.Set[name] = encode(release)
		}
	}
}

// Bins returns the queue's bins, the oldest first, and the release that is under way, or nil.
func (q *Queue) Bins() ([]Bin, *Release) {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	all := make([]Bin, len(q.bins.order))
	for i, bin := range q.bins.order {
		all[i] = *bin
	}
	return all, q.bins.release
}

// Reserve keeps a bin as it is until Unreserve. It fails if a drain is under way or has changed it.
func (q *Queue) Reserve(bin Bin) bool {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	var count int64
	if current := q.bins.byID[bin.ID]; current != nil {
		count = current.Count
	}
	if len(q.away) > 0 || count != bin.Count {
		return false
	}
	q.bins.reserved = bin.ID
	return true
}

// Unreserve follows Reserve.
func (q *Queue) Unreserve() {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	q.bins.reserved = ""
}

// Members yields those of the reserved bin in order, from behind a position.
// However slow the loop, it holds nothing open in the repository.
func (q *Queue) Members(bin Bin, after string) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for left, after := bin.Count, max(after, bin.floor); left > 0; {
			page, err := q.pageOfMembers(bin, after, left)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
				left, after = left-1, item.Position
			}
		}
	}
}

func (q *Queue) pageOfMembers(bin Bin, after string, left int64) (page []*Item, err error) {
	weight := 0
	for entry, err := range q.set.repo.Scan(q.Name, after) {
		if err != nil {
			return nil, err
		}
		if binOf(entry.Position) != bin.ID {
			break
		}
		item := q.newItem(entry)
		if page, weight = append(page, item), weight+item.weight; int64(len(page)) == left || weight >= CommitWeight/4 {
			return page, nil
		}
	}
	return nil, fmt.Errorf("%w: a bin in %s lacks flowfiles", repository.ErrCorrupt, q.Name)
}

// Binned counts the flowfiles in all bins. They are among the live ones of Count.
func (s *Set) Binned() (count int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.bins {
		if q := s.queues[name]; q != nil {
			count += q.depth.Count
		}
	}
	return count
}
