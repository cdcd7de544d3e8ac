package avro

import (
	"encoding/binary"
	"math/bits"
)

// Varints of up to eight bytes are packed and unpacked in one word. A loop
// over their bytes would mispredict at almost every value.

const continued = 0x8080808080808080

func appendLong(dst []byte, n int64) []byte {
	u := uint64(n<<1) ^ uint64(n>>63)
	if u >= 1<<56 {
		return binary.AppendUvarint(dst, u)
	}
	size := (bits.Len64(u|1) + 6) / 7
	u = u&0x000000000fffffff | u&0x00fffffff0000000<<4
	u = u&0x00003fff00003fff | u&0x0fffc0000fffc000<<2
	u = u&0x007f007f007f007f | u&0x3f803f803f803f80<<1
	dst = binary.LittleEndian.AppendUint64(dst, u|continued&(1<<(8*size-8)-1))
	return dst[:len(dst)-8+size]
}

// shortVarint reads the varint that starts a word. Its size is 9 if it is longer
// than the word, and the value is then of no use.
func shortVarint(word uint64) (u uint64, size int) {
	ends := ^word & continued
	u = word & ((ends - 1) ^ ends)
	u = u&0x007f007f007f007f | u&0x7f007f007f007f00>>1
	u = u&0x00003fff00003fff | u&0x3fff00003fff0000>>2
	u = u&0x000000000fffffff | u&0x0fffffff00000000>>4
	return u, bits.TrailingZeros64(ends)/8 + 1
}
