package avro

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// WriterOptions choose a file's compression.
type WriterOptions struct {
	// Codec is one of Codecs. Empty means none.
	Codec string
}

// Writer encodes rows as a container file.
//
//  1. A row that is refused leaves nothing behind, and the Writer stays usable.
//  2. A large value is never copied into the block: it is spliced in as the
//     block goes out, which happens before Write returns.
//  3. After an error of the underlying stream, every call fails.
type Writer struct {
	columns []column
	// given encodes in place of columns, for a schema that the user gave.
	given   *encoder
	blocks  *blockWriter
	block   []byte
	rows    int64
	splices []splice
	err     error
}

// splice is a large value, and where in the block it belongs.
type splice struct {
	at    int
	bytes []byte
}

// emptyRowsPerBlock is as many rows of no columns as a reader allows for each block.
const emptyRowsPerBlock = itemsPerByte * syncSize

var errClosed = errors.New("the Avro writer is closed")

// NewWriter writes the header of a file of such rows.
func NewWriter(out io.Writer, schema *record.Schema, options WriterOptions) (*Writer, error) {
	text, columns, err := declare(schema)
	if err != nil {
		return nil, err
	}
	return newWriter(out, text, columns, options)
}

func newWriter(out io.Writer, text []byte, columns []column, options WriterOptions) (*Writer, error) {
	codec, err := options.codec()
	if err != nil {
		return nil, err
	}
	blocks := &blockWriter{out: out, compressor: compressor{codec: codec}}
	rand.Read(blocks.sync[:])
	if _, err := out.Write(encodeHeader(map[string][]byte{schemaKey: text, codecKey: []byte(codec)}, blocks.sync)); err != nil {
		return nil, err
	}
	return &Writer{columns: columns, blocks: blocks}, nil
}

// Write adds a row, or refuses it with an error that names the column.
func (w *Writer) Write(row record.Row) error {
	if w.err != nil {
		return w.err
	}
	if len(row) != len(w.columns) {
		return fmt.Errorf("a row has %d values for %d columns", len(row), len(w.columns))
	}
	if w.given != nil {
		return w.add(w.given.row(w.block, row))
	}
	return w.add(w.encode(w.block, w.columns, row))
}

// add takes the block with one more row, unless that was refused.
func (w *Writer) add(block []byte, err error) error {
	size := len(block) - len(w.block)
	for _, s := range w.splices {
		size += len(s.bytes)
	}
	if err == nil && size > maxBlockBytes-blockTarget {
		err = fmt.Errorf("a row of %d bytes does not fit the limit of %d MiB for a block", size, maxBlockBytes>>20)
	}
	if err != nil {
		w.splices = nil
		return err
	}
	w.block = block
	if w.rows++; len(block) >= blockTarget || len(w.splices) > 0 || len(block) == 0 && w.rows == emptyRowsPerBlock {
		return w.flush()
	}
	return nil
}

// Close writes the last block. It does not close the underlying stream.
func (w *Writer) Close() error {
	if errors.Is(w.err, errClosed) {
		return nil
	}
	if w.err != nil || w.rows > 0 && w.flush() != nil {
		return w.err
	}
	*w = Writer{err: errClosed}
	return nil
}

func (w *Writer) flush() error {
	pieces, from := make([][]byte, 0, 1), 0
	for _, s := range w.splices {
		pieces, from = append(pieces, w.block[from:s.at], s.bytes), s.at
	}
	w.err = w.blocks.write(w.rows, append(pieces, w.block[from:])...)
	w.block, w.rows, w.splices = reuse(w.block), 0, nil
	return w.err
}

func (w *Writer) encode(block []byte, columns []column, row record.Row) ([]byte, error) {
	columns = columns[:len(row)]
	for i := range row {
		v, c := &row[i], &columns[i]
		if v.Kind == record.Null {
			block = append(block, 0)
			continue
		}
		if int(v.Kind) >= len(c.branch) || c.branch[v.Kind] == 0 {
			return nil, fmt.Errorf("column %s: a value of kind %s does not suit a field of kind %s", c.field.Name, v.Kind, c.field.Kind)
		}
		block = append(block, c.branch[v.Kind])
		text, ok := v.Bytes, true
		switch v.Kind {
		case record.Int:
			block, ok = appendLong(block, v.Int), c.min <= v.Int && v.Int <= c.max
		case record.Date:
			block, ok = appendLong(block, v.Int), math.MinInt32 <= v.Int && v.Int <= math.MaxInt32
		case record.Time:
			block, ok = appendLong(block, v.Int), 0 <= v.Int && v.Int < value.Day
		case record.Timestamp, record.Instant:
			block = appendLong(block, v.Int)
		case record.Bool:
			block, ok = append(block, byte(v.Int)), v.Int == 0 || v.Int == 1
		case record.Float32:
			block = binary.LittleEndian.AppendUint32(block, uint32(v.Int))
		case record.Float64:
			block = binary.LittleEndian.AppendUint64(block, uint64(v.Int))
		case record.Unchanged:
			block = append(block, 0)
		case record.Decimal, record.UUID:
			if v.Kind == record.Decimal && c.binaryDecimal {
				block, ok = appendDecimal(block, text, c.field.Precision, c.field.Scale)
				break
			}
			var parsed record.Value
			parsed, ok = value.Parse(v.Kind, text)
			text = parsed.Bytes
			fallthrough
		default:
			block = appendLong(block, int64(len(text)))
			switch {
			case len(text) < blockTarget:
				block = append(block, text...)
			case len(text) <= value.MaxBytes:
				w.splices = append(w.splices, splice{len(block), text})
			default:
				return nil, fmt.Errorf("column %s: %s", c.field.Name, tooLarge(int64(len(text))))
			}
		}
		if !ok {
			return nil, c.unsuited(*v)
		}
	}
	return block, nil
}

func tooLarge(size int64) string {
	return fmt.Sprintf("a value of %d bytes passes the limit of %d MiB", size, value.MaxBytes>>20)
}

func (c *column) unsuited(v record.Value) error {
	switch {
	case v.Kind == record.Decimal && c.binaryDecimal:
		return fmt.Errorf("column %s: %.40q is not a decimal(%d,%d)", c.field.Name, v.Bytes, c.field.Precision, c.field.Scale)
	case v.Kind == record.Decimal || v.Kind == record.UUID:
		return fmt.Errorf("column %s: %.40q is not a %s", c.field.Name, v.Bytes, v.Kind)
	}
	return fmt.Errorf("column %s: %d is out of the range of its %s field", c.field.Name, v.Int, v.Kind)
}

func appendBytes(dst, bytes []byte) []byte {
	return append(appendLong(dst, int64(len(bytes))), bytes...)
}

// appendTwosComplement appends n as an Avro bytes value, big-endian and shortest.
func appendTwosComplement(dst []byte, n int64) []byte {
	size := bits.Len64(uint64(n^n>>63))/8 + 1
	dst = binary.BigEndian.AppendUint64(append(dst, byte(2*size)), uint64(n)<<(64-8*size))
	return dst[:len(dst)-8+size]
}
