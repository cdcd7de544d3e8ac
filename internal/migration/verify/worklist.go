package verify

import (
	"encoding/binary"
	"io"
)

const taskSize = 4 * 8

// worklist holds the places of differences on disk, in order.
type worklist struct{ scratchFile }

func (l *worklist) len() int64 { return l.size / taskSize }

func (l *worklist) add(d difference) {
	var encoded [taskSize]byte
	for i, word := range [...]int64{d.source.at, d.source.size, d.target.at, d.target.size} {
		binary.LittleEndian.PutUint64(encoded[8*i:], uint64(word))
	}
	l.write(encoded[:])
}

// get needs a flush after the last add.
func (l *worklist) get(i int64) (difference, error) {
	var encoded [taskSize]byte
	_, err := io.ReadFull(l.section(place{i * taskSize, taskSize}), encoded[:])
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(encoded[8*i:])) }
	return difference{source: place{word(0), word(1)}, target: place{word(2), word(3)}}, scratchError(err)
}

// batch is a range of a worklist.
type batch struct {
	list     *worklist
	from, to int64
	// backward counts from the end of the list.
	backward bool
}

func (l *worklist) all(backward bool) batch { return batch{l, 0, l.len(), backward} }

func (b batch) len() int64 { return b.to - b.from }

// cut takes up to n differences off the front.
func (b *batch) cut(n int64) batch {
	front := *b
	front.to = min(b.from+n, b.to)
	b.from = front.to
	return front
}

// next takes one difference off the front. The error is io.EOF if there is none.
func (b *batch) next() (difference, error) {
	if b.len() == 0 {
		return difference{}, io.EOF
	}
	at := b.cut(1).from
	if b.backward {
		at = b.list.len() - 1 - at
	}
	return b.list.get(at)
}

// asEntry lets a sorter put differences of a kind in the order in which they were read.
func (d difference) asEntry() entry {
	at := d.source.at
	if d.kind == extra {
		at = d.target.at
	}
	return entry{key: digest{uint64(d.kind), uint64(at)}, whole: digest{uint64(d.target.at), uint64(d.target.size)}, values: d.source}
}

func (e entry) asDifference() difference {
	return difference{kind: kind(e.key.hi), source: e.values, target: place{int64(e.whole.hi), int64(e.whole.lo)}}
}
