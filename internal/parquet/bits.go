package parquet

import "encoding/binary"

// These decoders give one number at a time, so that no count in a file makes them allocate.

// cursor reads bytes. Past their end it gives zeros and sets short.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:size:size]
	c.data = c.data[size:]
	return taken
}

// takeUpTo is for packed bits, whose padding some writers leave out.
func (c *cursor) takeUpTo(size uint64) []byte { return c.take(min(size, uint64(len(c.data)))) }

func (c *cursor) byte() byte { return byte(littleEndian(c.take(1))) }

// prefixed takes bytes that follow their length.
func (c *cursor) prefixed() []byte { return c.take(littleEndian(c.take(4))) }

func (c *cursor) uvarint() uint64 {
	n, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.data, c.short = nil, true
		return 0
	}
	c.data = c.data[size:]
	return n
}

func (c *cursor) varint() int64 {
	n := c.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// littleEndian reads up to the first eight bytes.
func littleEndian(raw []byte) (n uint64) {
	if len(raw) >= 8 {
		return binary.LittleEndian.Uint64(raw)
	}
	for i, b := range raw {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// unpack gives number index of those that are packed in width bits each.
func unpack(packed []byte, index, width uint64) (uint64, bool) {
	bit := index * width
	if width > 64 || bit+width > 8*uint64(len(packed)) {
		return 0, false
	}
	n := littleEndian(packed[bit/8:]) >> (bit % 8)
	if bit%8+width > 64 {
		n |= uint64(packed[bit/8+8]) << (64 - bit%8)
	}
	return n & (1<<width - 1), true
}

// hybrid decodes runs and packed groups: levels, dictionary indexes and booleans.
type hybrid struct {
	cursor
	width, left, index, repeated uint64
	packed                       []byte
	isPacked                     bool
}

func newHybrid(data []byte, width int) hybrid {
	return hybrid{cursor: cursor{data: data}, width: uint64(width)}
}

func (h *hybrid) next() (uint64, bool) {
	for h.left == 0 && !h.short {
		head := h.uvarint()
		if h.left, h.isPacked = min(head>>1, 1<<32), head&1 == 1; h.isPacked {
			h.packed, h.index = h.takeUpTo(h.left*h.width), 0
			h.left *= 8
		} else {
			h.repeated = littleEndian(h.take((h.width + 7) / 8))
		}
	}
	if h.left--; h.short || !h.isPacked {
		return h.repeated, !h.short
	}
	h.index++
	return unpack(h.packed, h.index-1, h.width)
}

// deltas decodes DELTA_BINARY_PACKED.
type deltas struct {
	cursor
	minis, perMini, left uint64
	last, least          int64
	started              bool
	// widths are those of the block's later miniblocks; the rest describes this one.
	widths, packed []byte
	width, index   uint64
}

func newDeltas(data []byte) deltas {
	d := deltas{cursor: cursor{data: data}}
	perBlock := d.uvarint()
	d.minis, d.left, d.last = d.uvarint(), d.uvarint(), d.varint()
	if d.minis == 0 || perBlock > 1<<24 || d.minis > perBlock || perBlock/d.minis%8 != 0 {
		d.short = true
		return d
	}
	d.perMini = perBlock / d.minis
	d.index = d.perMini
	return d
}

func (d *deltas) nextMini() {
	if len(d.widths) == 0 {
		if d.least, d.widths = d.varint(), d.take(d.minis); d.short {
			return
		}
	}
	d.width, d.widths, d.index = uint64(d.widths[0]), d.widths[1:], 0
	d.packed = d.takeUpTo(d.perMini * d.width / 8)
}

func (d *deltas) next() (int64, bool) {
	if d.left == 0 || d.short {
		return 0, false
	}
	if d.left--; !d.started {
		d.started = true
		return d.last, true
	}
	if d.index == d.perMini {
		d.nextMini()
	}
	delta, ok := unpack(d.packed, d.index, d.width)
	d.index++
	d.last += d.least + int64(delta)
	return d.last, ok && !d.short
}

// after gives the bytes that follow the numbers.
func (d deltas) after() []byte {
	for left := d.left; left > 1 && !d.short; left -= min(d.perMini, left) {
		d.nextMini()
	}
	return d.data
}
