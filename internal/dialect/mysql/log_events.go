package mysql

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/levada-flow/levada/internal/dialect"
)

// keptBuffer is the largest buffer that outlives the event which needed it.
const keptBuffer = 1 << 20

func emptied(buffer []byte) []byte {
	if cap(buffer) > keptBuffer {
		return nil
	}
	return buffer[:0]
}

// events gives a feed's events one at a time, also those within a compressed transaction.
type events struct {
	feed *feed
	// header and body are valid until the next event.
	header replication.EventHeader
	body   []byte
	// end is the place in the log's files after the last event.
	end logOffset

	buffer      []byte
	checksummed bool

	// payload is the rest of a compressed transaction, and sum the checksum of the part before.
	payload  *io.LimitedReader
	sum      uint32
	unpacker *zstd.Decoder
	unpacked io.Reader
}

var errChecksum = dialect.Errorf(dialect.Transient, "an event of the binary log does not match its checksum")

func (e *events) next() error {
	if e.payload != nil {
		if err := e.readHeader(e.unpacked); err == nil {
			return e.readBody(e.unpacked, false)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		if err := e.closePayload(); err != nil {
			return err
		}
	}
	if err := e.feed.next(); err != nil {
		return err
	}
	if err := e.readHeader(e.feed); err != nil {
		return err
	}
	if e.header.LogPos != 0 {
		e.end.offset = int64(e.header.LogPos)
	}
	switch e.header.EventType {
	case replication.TRANSACTION_PAYLOAD_EVENT:
		if err := e.openPayload(); err != nil {
			return err
		}
		return e.next()
	case replication.FORMAT_DESCRIPTION_EVENT:
		// It ends with the algorithm of its file, and room for a checksum.
		err := e.readBody(e.feed, false)
		at := len(e.body) - replication.BinlogChecksumLength - 1
		e.checksummed = at >= 0 && e.body[at] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
		return err
	}
	return e.readBody(e.feed, e.checksummed)
}

func (e *events) readHeader(from io.Reader) error {
	e.buffer = append(emptied(e.buffer), make([]byte, replication.EventHeaderSize)...)
	if _, err := io.ReadFull(from, e.buffer); err != nil {
		return err
	}
	return e.header.Decode(e.buffer)
}

func (e *events) readBody(from io.Reader, checksummed bool) error {
	size := int(e.header.EventSize)
	e.buffer = slices.Grow(e.buffer, size-len(e.buffer))[:size]
	if _, err := io.ReadFull(from, e.buffer[replication.EventHeaderSize:]); err != nil {
		return err
	}
	if checksummed {
		size -= replication.BinlogChecksumLength
		if size < replication.EventHeaderSize || crc32.ChecksumIEEE(e.buffer[:size]) != binary.LittleEndian.Uint32(e.buffer[size:]) {
			return errChecksum
		}
	}
	e.body = e.buffer[replication.EventHeaderSize:size:size]
	return nil
}

// openPayload reads the fields that precede the events: each a type, a length and a number.
func (e *events) openPayload() (err error) {
	e.sum = crc32.ChecksumIEEE(e.buffer)
	e.payload = &io.LimitedReader{N: int64(e.header.EventSize) - replication.EventHeaderSize, R: readerFunc(func(p []byte) (int, error) {
		n, err := e.feed.Read(p)
		e.sum = crc32.Update(e.sum, crc32.IEEETable, p[:n])
		return n, err
	})}
	if e.checksummed {
		e.payload.N -= replication.BinlogChecksumLength
	}
	take := func(n byte) []byte {
		field := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(e.payload, field)
		}
		return field
	}
	compression := uint64(replication.NONE)
	for kind := take(1)[0]; kind != replication.OTW_PAYLOAD_HEADER_END_MARK; kind = take(1)[0] {
		if field := take(take(1)[0]); kind == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression, _ = cutLength(field)
		}
	}
	if e.unpacked = e.payload; err != nil || compression == replication.NONE {
		return err
	}
	if e.unpacker == nil {
		if e.unpacker, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	e.unpacked = e.unpacker
	return e.unpacker.Reset(e.payload)
}

// closePayload checks a compressed transaction, which must come before it counts as read.
func (e *events) closePayload() error {
	if e.payload == nil {
		return nil
	}
	_, err := io.Copy(io.Discard, e.payload)
	if e.payload = nil; err != nil || !e.checksummed {
		return err
	}
	var sum [replication.BinlogChecksumLength]byte
	if _, err = io.ReadFull(e.feed, sum[:]); err == nil && e.sum != binary.LittleEndian.Uint32(sum[:]) {
		return errChecksum
	}
	return err
}

// cursor takes an event apart. Past the end it gives zeros, and notes that.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) little(size int) uint64 { return protocol.FixedLengthInt(c.take(size)) }
func (c *cursor) big(size int) uint64    { return protocol.BFixedLengthInt(c.take(size)) }

// count reads a length-encoded integer.
func (c *cursor) count() int {
	n, rest := cutLength(c.rest)
	c.rest, c.short = rest, c.short || rest == nil
	return int(n)
}

// inflater unpacks what MariaDB has compressed, be it an event or a value.
type inflater struct {
	source bytes.Reader
	flate  io.ReadCloser
}

// inflate reads a byte of flags, the length, and the data.
func (z *inflater) inflate(dst, packed []byte) ([]byte, error) {
	const lengthBytes, unwrapped, zlibHeader = 7, 8, 2
	c := cursor{rest: packed}
	flags := c.little(1)
	size := int(c.big(int(flags & lengthBytes)))
	if flags&unwrapped == 0 {
		c.take(zlibHeader)
	}
	if c.short || size > 1<<30 {
		return dst, errMalformed
	}
	if z.source.Reset(c.rest); z.flate == nil {
		z.flate = flate.NewReader(&z.source)
	} else if err := z.flate.(flate.Resetter).Reset(&z.source, nil); err != nil {
		return dst, errMalformed
	}
	dst = slices.Grow(dst, size)
	if _, err := io.ReadFull(z.flate, dst[len(dst):len(dst)+size]); err != nil {
		return dst, errMalformed
	}
	return dst[:len(dst)+size], nil
}

var errMalformed = dialect.Errorf(dialect.Unusable, "an event of the binary log is malformed; copy the tables afresh")
