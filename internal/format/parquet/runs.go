package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/rle"
)

const runBatch = 256

// runs gives the numbers of RLE data: levels, dictionary indexes or booleans.
// It hands the library a batch at a time, because a damaged run can claim
// gigabytes, and the sound ones of a wide table can fill as much.
type runs struct {
	cursor
	rle.Encoding
	// left counts the numbers of this run that are not yet in a batch.
	left            uint64
	packed          bool
	repeated, piece []byte
	batch           []int32
	at              int
}

func newRuns(data []byte, width int) runs {
	return runs{cursor: cursor{data: data}, Encoding: rle.Encoding{BitWidth: width}}
}

// next gives -1 where the data is damaged or has ended.
func (r *runs) next() int {
	if r.at == len(r.batch) && !r.refill() {
		return -1
	}
	r.at++
	return int(r.batch[r.at-1])
}

func (r *runs) refill() bool {
	width := uint64(r.BitWidth)
	for r.left == 0 && !r.short {
		head := r.uvarint()
		if r.left, r.packed = min(head>>1, 1<<32), head&1 == 1; r.packed {
			r.left *= 8
		} else {
			r.repeated = r.take((width + 7) / 8)
		}
	}
	count := min(r.left, runBatch)
	if r.left -= count; r.packed {
		size := count / 8 * width
		bits := r.take(min(size, uint64(len(r.data))))
		r.piece = append(binary.AppendUvarint(r.piece[:0], count/8<<1|1), bits...)
		// Some writers leave out the padding, which the library needs.
		if has := uint64(len(bits)); has < size {
			r.piece, count = append(r.piece, make([]byte, size-has)...), 8*has/width
		}
	} else {
		r.piece = append(binary.AppendUvarint(r.piece[:0], count<<1), r.repeated...)
	}
	r.at, r.batch = 0, r.batch[:0]
	return !r.short && count > 0 && safely("a page", func() error {
		batch, err := r.DecodeInt32(r.batch, r.piece)
		if err == nil {
			r.batch = batch[:count]
		}
		return err
	}) == nil
}
