package verify

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/levada-flow/levada/flow/record"
)

// valueHeader is the size of a kept value's kind, Int and length.
const valueHeader = 1 + 8 + 4

// kind is the way in which a row differs.
type kind uint8

// The kinds, in the order in which they are repaired: each may free a unique
// value that the next needs.
const (
	extra kind = iota
	different
	missing
	kinds
)

var kindNames = [kinds]string{"extra", "different", "missing"}

// difference is one row, with the places of its values if they were kept.
type difference struct {
	kind           kind
	key            digest
	source, target place
}

// spool holds the rows of both sides whose keys are in a set, to find those that differ.
type spool struct {
	// Of the wanted rows it has the digests, and of the kept also the values.
	wanted, kept keySet

	mu      sync.Mutex
	entries sorter
	values  scratchFile
	header  []byte
	lots    uint64
	// void are the lots whose pages were read again.
	void map[uint64]bool
	// The rows are all that were read, wanted or not.
	sourceRows, targetRows int64
}

func newSpool(dir string, limits limits, wanted, kept keySet) *spool {
	return &spool{wanted: wanted, kept: kept, entries: newSorter(dir, limits), values: scratchFile{dir: dir}, void: map[uint64]bool{}}
}

func (s *spool) open(from *side) sink {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lots++
	if from.isTarget {
		return &spoolPage{spool: s, lot: s.lots | targetLot, total: &s.targetRows}
	}
	return &spoolPage{spool: s, lot: s.lots, total: &s.sourceRows}
}

func (s *spool) forget(from *side) {
	s.mu.Lock()
	defer s.mu.Unlock()
	total, mark := &s.sourceRows, uint64(0)
	if from.isTarget {
		total, mark = &s.targetRows, targetLot
	}
	*total = 0
	for lot := range s.lots {
		s.void[(lot+1)|mark] = true
	}
}

func (s *spool) close() {
	s.entries.file.close()
	s.values.close()
}

type spoolPage struct {
	*spool
	lot   uint64
	read  int64
	total *int64
}

func (p *spoolPage) add(key, whole digest, row record.Row) error {
	if p.read++; !p.wanted.has(key) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e := entry{key: key, whole: whole, lot: p.lot}
	if p.kept.has(key) {
		e.values = place{p.values.size, sizeOf(row)}
		for _, v := range row {
			p.header = binary.LittleEndian.AppendUint64(append(p.header[:0], byte(v.Kind)), uint64(v.Int))
			p.header = binary.LittleEndian.AppendUint32(p.header, uint32(len(v.Bytes)))
			p.values.write(p.header)
			p.values.write(v.Bytes)
		}
		if p.values.err != nil {
			return p.values.flush()
		}
	}
	return p.entries.add(e)
}

func (p *spoolPage) end(complete bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if complete {
		*p.total += p.read
	} else {
		p.void[p.lot] = true
	}
}

// rows returns the kept values of a difference. A side that lacks the row has nil.
func (s *spool) rows(d difference) (source, target record.Row, err error) {
	if source, err = s.row(d.source); err == nil {
		target, err = s.row(d.target)
	}
	return source, target, err
}

func (s *spool) row(p place) (row record.Row, err error) {
	data := make([]byte, p.size)
	if _, err := io.ReadFull(s.values.section(p), data); err != nil {
		return nil, scratchError(err)
	}
	for len(data) > 0 {
		end := valueHeader + int(binary.LittleEndian.Uint32(data[9:]))
		row = append(row, record.Value{Kind: record.Kind(data[0]), Int: int64(binary.LittleEndian.Uint64(data[1:])), Bytes: data[valueHeader:end:end]})
		data = data[end:]
	}
	return row, nil
}

// differences cancels each row of the target against an equal one of the source,
// and pairs what is left by key. It may be repeated.
func (s *spool) differences(ctx context.Context, visit func(difference) error) error {
	if err := s.values.flush(); err != nil {
		return err
	}
	m := matcher{visit: visit}
	err := s.entries.each(ctx, func(e entry) error {
		if !s.void[e.lot] {
			m.add(e)
		}
		return m.err
	})
	if err != nil {
		return err
	}
	m.releaseCopies()
	m.releaseOdd()
	return m.err
}

// matcher takes entries in order.
type matcher struct {
	visit func(difference) error
	err   error
	// The source has so many copies of row that the target has not matched.
	row    entry
	copies int64
	// odd is a row with no equal, which waits for one of the other side with its key.
	odd    difference
	hasOdd bool
}

func (m *matcher) add(e entry) {
	if e.key != m.row.key || e.whole != m.row.whole {
		m.releaseCopies()
	}
	switch {
	case !e.inTarget():
		m.row = e
		m.copies++
	case m.copies > 0:
		m.copies--
	default:
		m.unmatched(difference{kind: extra, key: e.key, target: e.values})
	}
}

func (m *matcher) releaseCopies() {
	for ; m.copies > 0; m.copies-- {
		m.unmatched(difference{kind: missing, key: m.row.key, source: m.row.values})
	}
}

func (m *matcher) unmatched(d difference) {
	switch {
	case !m.hasOdd || m.odd.key != d.key || m.odd.kind == d.kind:
		m.releaseOdd()
		m.odd, m.hasOdd = d, true
		return
	case d.kind == missing:
		m.odd.source = d.source
	default:
		m.odd.target = d.target
	}
	m.odd.kind = different
	m.releaseOdd()
}

func (m *matcher) releaseOdd() {
	if m.hasOdd && m.err == nil {
		m.err = m.visit(m.odd)
	}
	m.hasOdd = false
}
