package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Codecs are the choices for WriterOptions.Codec.
var Codecs = []string{"none", "deflate", "snappy", "zstd"}

// codec is a compression, as a file's header names it.
type codec string

const (
	codecNone    codec = "null"
	codecDeflate codec = "deflate"
	codecSnappy  codec = "snappy"
	codecZstd    codec = "zstandard"
	codecBzip2   codec = "bzip2" // read only
)

func (o WriterOptions) codec() (codec, error) {
	switch o.Codec {
	case "", "none":
		return codecNone, nil
	case "snappy":
		return codecSnappy, nil
	case "deflate":
		return codecDeflate, nil
	case "zstd":
		return codecZstd, nil
	default:
		return "", fmt.Errorf("unknown Avro codec %q; use one of %s", o.Codec, strings.Join(Codecs, ", "))
	}
}

// compressor compresses blocks that are given in pieces, without joining them.
type compressor struct {
	codec  codec
	stream interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	out     bytes.Buffer
	segment []byte
}

// maxExpansion is the most that any codec adds to data that does not compress.
func maxExpansion(size int64) int64 { return size/64 + 64 }

// compress gives bytes that are valid until release.
func (c *compressor) compress(pieces [][]byte, size int) ([]byte, error) {
	// All at once: growing by doubling would copy a large value again.
	c.out = *bytes.NewBuffer(sized(c.out.Bytes(), size+int(maxExpansion(int64(size))))[:0])
	if c.codec == codecSnappy {
		c.snappy(pieces, size)
		return c.out.Bytes(), nil
	}
	if err := c.open(); err != nil {
		return nil, err
	}
	c.stream.Reset(&c.out)
	for _, piece := range pieces {
		if _, err := c.stream.Write(piece); err != nil {
			return nil, err
		}
	}
	err := c.stream.Close()
	return c.out.Bytes(), err
}

func (c *compressor) release() { c.out = *bytes.NewBuffer(reuse(c.out.Bytes())) }

func (c *compressor) open() (err error) {
	switch {
	case c.stream != nil:
	case c.codec == codecDeflate:
		c.stream, err = flate.NewWriter(nil, flate.DefaultCompression)
	default:
		c.stream, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(4*blockTarget), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	}
	return err
}

// snappy compresses segments one by one. Their elements refer only backwards,
// so under one length they make one valid block.
func (c *compressor) snappy(pieces [][]byte, size int) {
	c.out.Write(binary.AppendUvarint(c.out.AvailableBuffer(), uint64(size)))
	var checksum uint32
	for _, piece := range pieces {
		checksum = crc32.Update(checksum, crc32.IEEETable, piece)
		for segment := range slices.Chunk(piece, blockTarget) {
			c.segment = s2.EncodeSnappy(c.segment[:cap(c.segment)], segment)
			_, lengthBytes := binary.Uvarint(c.segment)
			c.out.Write(c.segment[lengthBytes:])
		}
	}
	c.out.Write(binary.BigEndian.AppendUint32(c.out.AvailableBuffer(), checksum))
}

// blockWriter compresses and frames blocks.
type blockWriter struct {
	out        io.Writer
	compressor compressor
	sync       [syncSize]byte
	frame      []byte
}

func (w *blockWriter) write(rows int64, pieces ...[]byte) error {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	if w.compressor.codec != codecNone {
		defer w.compressor.release()
		compressed, err := w.compressor.compress(pieces, size)
		if err != nil {
			return err
		}
		pieces, size = append(pieces[:0], compressed), len(compressed)
	}
	if err := w.writeFrame(rows, size); err != nil {
		return err
	}
	for _, piece := range pieces {
		if _, err := w.out.Write(piece); err != nil {
			return err
		}
	}
	_, err := w.out.Write(w.sync[:])
	return err
}

// writeFrame writes what comes before a block's data.
func (w *blockWriter) writeFrame(rows int64, size int) error {
	w.frame = appendLong(appendLong(w.frame[:0], rows), int64(size))
	_, err := w.out.Write(w.frame)
	return err
}
