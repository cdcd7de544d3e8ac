package avro

import (
	"bufio"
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

// decompressor streams blocks, one at a time.
type decompressor struct {
	codec codec
	in    *bufio.Reader
	flate io.ReadCloser
	zstd  *zstd.Decoder
}

func (d *decompressor) open(stored io.Reader) (stream io.Reader, err error) {
	if d.in == nil {
		d.in = bufio.NewReader(nil)
	}
	d.in.Reset(stored)
	switch {
	case d.codec == codecBzip2:
		return bzip2.NewReader(d.in), nil
	case d.codec == codecDeflate && d.flate == nil:
		d.flate = flate.NewReader(d.in)
		return d.flate, nil
	case d.codec == codecDeflate:
		return d.flate, d.flate.(flate.Resetter).Reset(d.in, nil)
	case d.zstd == nil:
		// With a concurrency of 1 it starts no goroutine, and needs no Close.
		d.zstd, err = zstd.NewReader(d.in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return d.zstd, err
	}
	return d.zstd, d.zstd.Reset(d.in)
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
