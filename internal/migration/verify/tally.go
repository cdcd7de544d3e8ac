package verify

import (
	"math/bits"
	"sync"

	"github.com/levada-flow/levada/flow/record"
)

const (
	rowsPerBucket = 16
	leastBuckets  = 1 << 8
	// mostBuckets keeps a page's buckets in a processor's cache.
	mostBuckets = 1 << 14
	// progressRows is how many rows are read between two reports.
	progressRows = 1 << 12
)

func ignoreProgress(int64) {}

// powerOfTwo returns the first that reaches n, within bounds that are such powers.
func powerOfTwo(n int64, least, most int) int {
	return 1 << bits.Len64(uint64(min(max(n, int64(least)), int64(most))-1))
}

// bucket sums up the rows of one side whose keys have a digest that ends alike.
type bucket struct {
	rows int64
	sum  digest
}

// totals are those of a side, or of a page.
type totals struct {
	buckets     []bucket
	rows, bytes int64
}

// tally sums up both sides.
type tally struct {
	size     int
	progress func(rows int64)

	mu             sync.Mutex
	source, target totals
}

func (t *tally) open(s *side) sink {
	page := &tallyPage{tally: t, side: &t.source, progress: t.progress}
	if s.isTarget {
		page.side, page.progress = &t.target, ignoreProgress
	}
	page.buckets = make([]bucket, t.size)
	return page
}

// suspects returns the first so many of the buckets that differ, and their number.
func (t *tally) suspects(most int) (keySet, int) {
	set, count := newKeySet(t.size), 0
	for i := 0; i < t.size && count < most; i++ {
		if t.source.bucket(i) != t.target.bucket(i) {
			set.add(digest{lo: uint64(i)})
			count++
		}
	}
	return set, count
}

// bucketsIn estimates how many buckets' rows, of both sides, fit in so many bytes.
func (t *tally) bucketsIn(bytes int64) int {
	return int(min(bytes/((t.source.bytes+t.target.bytes)/int64(t.size)+1), int64(t.size)))
}

// forget drops what a side has read.
func (t *tally) forget(s *side) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.isTarget {
		t.target = totals{}
		return
	}
	t.progress(-t.source.rows)
	t.source = totals{}
}

func (t *totals) bucket(i int) bucket {
	if t.buckets == nil {
		return bucket{}
	}
	return t.buckets[i]
}

type tallyPage struct {
	totals
	tally    *tally
	side     *totals
	progress func(rows int64)
}

func (p *tallyPage) add(key, whole digest, row record.Row) error {
	b := &p.buckets[key.lo&uint64(len(p.buckets)-1)]
	b.rows++
	b.sum.add(whole)
	p.bytes += sizeOf(row)
	if p.rows++; p.rows%progressRows == 0 {
		p.progress(progressRows)
	}
	return nil
}

func sizeOf(row record.Row) int64 {
	size := valueHeader * len(row)
	for i := range row {
		size += len(row[i].Bytes)
	}
	return int64(size)
}

func (p *tallyPage) end(complete bool) {
	untold := p.rows % progressRows
	if !complete {
		p.progress(untold - p.rows)
		return
	}
	p.progress(untold)
	p.tally.mu.Lock()
	defer p.tally.mu.Unlock()
	if p.side.buckets == nil {
		*p.side = p.totals
		return
	}
	p.side.rows += p.rows
	p.side.bytes += p.bytes
	for i, b := range p.buckets {
		p.side.buckets[i].rows += b.rows
		p.side.buckets[i].sum.add(b.sum)
	}
}

// keySet holds the keys that were added, and all whose digests end like theirs.
// The nil set is empty.
type keySet []uint64

// newKeySet takes a power of two.
func newKeySet(size int) keySet { return make(keySet, size/64) }

func (s keySet) add(key digest) { s[key.lo/64&uint64(len(s)-1)] |= 1 << (key.lo % 64) }

func (s keySet) has(key digest) bool {
	return s != nil && s[key.lo/64&uint64(len(s)-1)]>>(key.lo%64)&1 != 0
}
