package repository

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// A claim is cut into blocks of blockSize bytes; only its last may be shorter.
// A stored block is its payload, the length of its data (4 bytes, little-endian),
// its codec (1 byte) and its seal. With those at the end, a block is sealed in
// the buffer where it was gathered.
const (
	blockSize    = 256 << 10
	blockTrailer = 5

	codecNone   = 0
	codecSnappy = 1
	codecZstd   = 2
)

// blockBuffer has room for a block that compression has made larger.
type blockBuffer [blockSize + 8<<10]byte

var blockBuffers = sync.Pool{New: func() any { return new(blockBuffer) }}

func newBuffer() []byte { return blockBuffers.Get().(*blockBuffer)[:0] }

// recycle takes back a buffer. It ignores one of another size.
func recycle(buffer []byte) {
	if cap(buffer) == len(blockBuffer{}) {
		blockBuffers.Put((*blockBuffer)(buffer[:cap(buffer)]))
	}
}

type blockID struct{ claim, number uint64 }

func (id blockID) key() []byte { return numberedKey(tagBlock, id.claim, id.number) }

type codec struct {
	kind byte
	zstd *zstd.Encoder
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(uint64(len(blockBuffer{}))))
})

func newCodec(name string, level int) (*codec, error) {
	switch name {
	case "", "none":
		return &codec{kind: codecNone}, nil
	case "snappy":
		return &codec{kind: codecSnappy}, nil
	case "zstd":
		if level < 0 || level > 22 {
			return nil, fmt.Errorf("zstd has no level %d; use 1 to 22", level)
		}
		effort, encoders := zstd.EncoderLevelFromZstd(cmp.Or(level, 1)), 4
		if effort >= zstd.SpeedBetterCompression {
			encoders = 1 // Each has tables of up to 34 MiB.
		}
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(effort),
			zstd.WithWindowSize(blockSize), zstd.WithLowerEncoderMem(true),
			zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(encoders))
		return &codec{codecZstd, encoder}, err
	}
	return nil, fmt.Errorf("unknown compression %q; use none, snappy or zstd", name)
}

// encode makes a stored block of data, whose buffer it takes over.
func (c *codec) encode(id blockID, data []byte) update {
	length, kind := len(data), byte(codecNone)
	if c.kind != codecNone {
		spare := newBuffer()
		if c.kind == codecSnappy {
			spare = s2.EncodeSnappy(spare[:cap(spare)], data)
		} else {
			spare = c.zstd.EncodeAll(data, spare)
		}
		// A small saving is not worth the time of every later read.
		if len(spare) < length-length/16 {
			data, spare, kind = spare, data, c.kind
		}
		recycle(spare)
	}
	return seal(id.key(), append(binary.LittleEndian.AppendUint32(data, uint32(length)), kind))
}

// decodeBlock checks a stored block and returns its data, in buffer if it fits.
func decodeBlock(key, stored, buffer []byte) (data []byte, ok bool) {
	body, ok := unseal(key, stored)
	end := len(body) - blockTrailer
	if !ok || end < 0 {
		return nil, false
	}
	payload, length := body[:end], binary.LittleEndian.Uint32(body[end:])
	if length > blockSize {
		return nil, false
	}
	var err error
	switch body[len(body)-1] {
	case codecNone:
		data = append(buffer[:0], payload...)
	case codecSnappy:
		data, err = s2.Decode(buffer[:cap(buffer)], payload)
	case codecZstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			data, err = decoder.DecodeAll(payload, buffer[:0])
		}
	default:
		return nil, false
	}
	return data, err == nil && len(data) == int(length)
}
