package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxZstdWindow is what zstd's highest level asks for.
	maxZstdWindow = 128 << 20
	// maxSnappyRatio follows from the format: three bytes copy at most 64.
	maxSnappyRatio = 22
)

var errBlockTooLarge = fmt.Errorf("it passes the limit of %d MiB for a block", maxBlockBytes>>20)

// decompressor expands blocks. It reads only memory, so each of its errors is
// the data's fault.
type decompressor struct {
	codec codec
	in    bytes.Reader
	flate io.ReadCloser
	zstd  *zstd.Decoder
}

// decompress expands stored into the buffer dst. A block that outgrows
// keptBytes is not simply read on: plausible judges its start, a pass that keeps
// nothing measures it, and only then is it allocated, once.
func (d *decompressor) decompress(dst, stored []byte, plausible func(start []byte) error) ([]byte, error) {
	if d.codec == codecSnappy {
		return unsnappy(dst, stored)
	}
	defer d.in.Reset(nil)
	stream, err := d.open(stored)
	if err != nil {
		return nil, err
	}
	start := bytes.NewBuffer(dst[:0])
	if n, err := start.ReadFrom(io.LimitReader(stream, keptBytes)); err != nil || n < keptBytes {
		return start.Bytes(), err
	}
	if err := plausible(start.Bytes()); err != nil {
		return nil, err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(stream, maxBlockBytes))
	if err != nil {
		return nil, err
	}
	if keptBytes+rest > maxBlockBytes {
		return nil, errBlockTooLarge
	}
	if stream, err = d.open(stored); err != nil {
		return nil, err
	}
	dst = make([]byte, keptBytes+rest)
	_, err = io.ReadFull(stream, dst)
	d.zstd = nil // its window may be large too
	return dst, err
}

func (d *decompressor) open(stored []byte) (stream io.Reader, err error) {
	d.in.Reset(stored)
	switch {
	case d.codec == codecBzip2:
		return bzip2.NewReader(&d.in), nil
	case d.codec == codecDeflate && d.flate == nil:
		d.flate = flate.NewReader(&d.in)
		return d.flate, nil
	case d.codec == codecDeflate:
		return d.flate, d.flate.(flate.Resetter).Reset(&d.in, nil)
	case d.zstd == nil:
		// With a concurrency of 1 it starts no goroutine, and needs no Close.
		d.zstd, err = zstd.NewReader(&d.in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return d.zstd, err
	}
	return d.zstd, d.zstd.Reset(&d.in)
}

func unsnappy(dst, stored []byte) ([]byte, error) {
	if len(stored) < crc32.Size {
		return nil, io.ErrUnexpectedEOF
	}
	stored, checksum := stored[:len(stored)-crc32.Size], stored[len(stored)-crc32.Size:]
	size, err := s2.DecodedLen(stored)
	switch {
	case err != nil:
		return nil, err
	case size/maxSnappyRatio > len(stored):
		return nil, fmt.Errorf("%d bytes of snappy cannot hold %d", len(stored), size)
	case size > maxBlockBytes:
		return nil, errBlockTooLarge
	}
	if dst, err = s2.Decode(sized(dst, size), stored); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(dst) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("its checksum is wrong")
	}
	return dst, nil
}
