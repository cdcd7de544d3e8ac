package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// parquet-go allocates for any length or count that it reads, and no recover
// mends running out of memory. These checks come first, and decode no value.

// safely reports the library's error or panic as damage.
func safely(what string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = malformed("%s is damaged: %v", what, cause)
		}
	}()
	if err := call(); err != nil {
		return malformed("%s is damaged: %v", what, err)
	}
	return nil
}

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

// checkDeltas passes over count numbers of up to width bits in DELTA_BINARY_PACKED, and gives what follows.
func checkDeltas(data []byte, width, count int) ([]byte, error) {
	c := cursor{data: data}
	perBlock, minis, total, _ := c.uvarint(), c.uvarint(), c.uvarint(), c.uvarint()
	if total != uint64(count) || minis == 0 || minis > perBlock || perBlock > 1<<16 {
		return nil, errCount
	}
	perMini := int(perBlock / minis)
	for left := count - 1; left > 0 && !c.short; {
		c.uvarint()
		for _, bits := range c.take(minis) {
			if left <= 0 {
				break
			}
			if int(bits) > width || min(left, perMini)*int(bits) > 8*len(c.data) {
				return nil, errCount
			}
			c.take(uint64(min(perMini*int(bits)/8, len(c.data))))
			left -= perMini
		}
	}
	if c.short {
		return nil, errCount
	}
	return c.data, nil
}

var compact = &thrift.CompactProtocol{}

// unmarshal decodes the Thrift structure at the start of data, and gives its size.
// The error is io.ErrUnexpectedEOF if there is more of it.
func unmarshal(data []byte, into any) (size int, err error) {
	walk := thriftWalk{cursor{data: data}, nil}
	if walk.skip(thrift.STRUCT, 0); walk.err != nil {
		return 0, walk.err
	}
	if walk.short {
		return 0, io.ErrUnexpectedEOF
	}
	size = len(data) - len(walk.data)
	if safely("it", func() error { return thrift.Unmarshal(compact, data[:size:size], into) }) != nil {
		return 0, errThrift
	}
	return size, nil
}

var errThrift = errors.New("it is not the structure that Parquet has there")

const maxListItems = 1 << 18

// thriftWalk checks that all that a structure claims is there, before the library allocates or recurses for it.
type thriftWalk struct {
	cursor
	err error
}

func (w *thriftWalk) skip(kind thrift.Type, depth int) {
	if depth > 32 {
		w.err = errThrift
		return
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		w.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		w.uvarint()
	case thrift.DOUBLE:
		w.take(8)
	case thrift.BINARY:
		w.take(w.uvarint())
	case thrift.LIST:
		head := w.byte()
		count := uint64(head >> 4)
		if count == 15 {
			count = w.uvarint()
		}
		if count > maxListItems {
			w.err = errThrift
		}
		for ; count > 0 && w.err == nil && !w.short; count-- {
			w.skip(thrift.Type(head&15), depth+1)
		}
	case thrift.STRUCT:
		for head := w.byte(); head != 0 && w.err == nil; head = w.byte() {
			if head>>4 == 0 {
				w.uvarint()
			}
			if field := thrift.Type(head & 15); field != thrift.TRUE && field != thrift.FALSE {
				w.skip(field, depth+1)
			}
		}
	default:
		w.err = errThrift
	}
}
