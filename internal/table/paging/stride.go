package paging

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// Counting rows to find a boundary reads them all where the key's index is the
// table, as in InnoDB. A unique integer key with few gaps spares that: a stride
// of Size values holds at most Size rows, and nearly as many.
//
// Strides follow only a page that was counted and found dense. They end at the
// first wide gap, or else after maxStrides, so a key that thins out costs only
// a few small pages.
const (
	maxStrides = 15
	// Smaller pages cost little to count.
	leastStride = 1000
)

// end returns the boundary after from, or nil, and the strides that are left then.
func (s section) end(ctx context.Context, conn dialect.Conn, from Key, strides int) (to Key, left int, err error) {
	first, regular := s.integer(from)
	if regular && strides > 0 && first <= cmp.Or(s.walked[0].Type.Max, math.MaxInt64)-s.Size {
		to, _, err = s.boundary(ctx, conn, Key{strconv.FormatInt(first+s.Size-1, 10)}, 0)
		left = strides - 1
	} else {
		to, _, err = s.boundary(ctx, conn, from, s.Size-1)
		left = maxStrides
	}
	if next, ok := s.integer(to); !regular || !ok || uint64(next-first) > uint64(s.Size+s.Size/8) {
		left = 0
	}
	return to, left, err
}

// integer gives the value of a key by which strides can be taken.
func (s section) integer(key Key) (int64, bool) {
	if !s.Unique || s.Size < leastStride || len(s.Key) != 1 || len(key) != 1 || s.Key[0].Type.Kind != record.Int {
		return 0, false
	}
	n, err := strconv.ParseInt(key[0], 10, 64)
	return n, err == nil
}
