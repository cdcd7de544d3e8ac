package avro

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestVarintsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for shift := range 64 {
		for _, n := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1, int64(random.Uint64()) >> shift} {
			want := binary.AppendVarint(nil, n)
			if got := appendLong([]byte("x"), n); !bytes.Equal(got[1:], want) {
				t.Fatalf("%d is %x, not %x", n, got[1:], want)
			}
			wantValue, _ := binary.Uvarint(want)
			u, size := shortVarint(binary.LittleEndian.Uint64(binary.LittleEndian.AppendUint64(want, random.Uint64())))
			if size != min(len(want), 9) || size < 9 && u != wantValue {
				t.Fatalf("%x reads as %d in %d bytes", want, u, size)
			}
		}
	}
}
