package verify

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"io"
	"slices"
)

// entry stands for one row of one side.
type entry struct {
	key, whole digest
	// values is where the row is, if it was kept.
	values place
	// lot numbers the try of a page that read it. The target's have targetLot set.
	lot uint64
}

const (
	targetLot = 1 << 63
	entrySize = 7 * 8
	// runBuffer is what each run takes while it is merged.
	runBuffer = 16 << 10
)

func (e entry) inTarget() bool { return e.lot&targetLot != 0 }

// compareEntries brings equal keys together, and within them equal rows, the source's first.
func compareEntries(a, b entry) int {
	if order := a.key.compare(b.key); order != 0 {
		return order
	}
	return cmp.Or(a.whole.compare(b.whole), cmp.Compare(a.lot, b.lot))
}

// sorter sorts any number of entries, through sorted runs in a file.
type sorter struct {
	limits
	buffer  []entry
	file    scratchFile
	runs    []place
	encoded []byte
}

func newSorter(dir string, limits limits) sorter {
	return sorter{limits: limits, file: scratchFile{dir: dir}}
}

func (s *sorter) add(e entry) error {
	if s.buffer = append(s.buffer, e); len(s.buffer) < s.runEntries {
		return nil
	}
	return s.writeRun(s.drain)
}

func (s *sorter) drain(visit func(entry) error) error {
	err := s.eachBuffered(visit)
	s.buffer = s.buffer[:0]
	return err
}

func (s *sorter) eachBuffered(visit func(entry) error) error {
	slices.SortFunc(s.buffer, compareEntries)
	for _, e := range s.buffer {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) writeRun(entries func(visit func(entry) error) error) error {
	start := s.file.size
	err := entries(func(e entry) error {
		s.encoded = s.encoded[:0]
		for _, word := range [...]uint64{e.key.hi, e.key.lo, e.whole.hi, e.whole.lo, uint64(e.values.at), uint64(e.values.size), e.lot} {
			s.encoded = binary.LittleEndian.AppendUint64(s.encoded, word)
		}
		s.file.write(s.encoded)
		return nil
	})
	s.runs = append(s.runs, place{start, s.file.size - start})
	return cmp.Or(err, s.file.flush())
}

// each visits all the entries in order. It may be repeated.
func (s *sorter) each(ctx context.Context, visit func(entry) error) (err error) {
	if len(s.runs) == 0 {
		return s.eachBuffered(visit)
	}
	if len(s.buffer) > 0 {
		err = s.writeRun(s.drain)
	}
	for s.buffer = nil; err == nil && len(s.runs) > s.fanIn; {
		oldest := s.runs[:s.fanIn]
		s.runs = s.runs[s.fanIn:]
		err = s.writeRun(func(write func(entry) error) error { return s.merge(ctx, oldest, write) })
	}
	if err != nil {
		return err
	}
	return s.merge(ctx, s.runs, visit)
}

func (s *sorter) merge(ctx context.Context, runs []place, visit func(entry) error) error {
	var open cursors
	for _, run := range runs {
		c := &cursor{reader: bufio.NewReaderSize(s.file.section(run), runBuffer), left: run.size / entrySize}
		if err := c.advance(); err != nil {
			return err
		}
		heap.Push(&open, c)
	}
	for len(open) > 0 {
		least := open[0]
		if err := cmp.Or(visit(least.entry), ctx.Err()); err != nil {
			return err
		}
		if least.left == 0 {
			heap.Pop(&open)
			continue
		}
		if err := least.advance(); err != nil {
			return err
		}
		heap.Fix(&open, 0)
	}
	return nil
}

// cursor stands on an entry of a run.
type cursor struct {
	entry
	reader  *bufio.Reader
	left    int64
	encoded [entrySize]byte
}

func (c *cursor) advance() error {
	_, err := io.ReadFull(c.reader, c.encoded[:])
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(c.encoded[8*i:]) }
	c.entry = entry{digest{hi: word(0), lo: word(1)}, digest{hi: word(2), lo: word(3)}, place{int64(word(4)), int64(word(5))}, word(6)}
	c.left--
	return scratchError(err)
}

// cursors is a heap.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return compareEntries(h[i].entry, h[j].entry) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
