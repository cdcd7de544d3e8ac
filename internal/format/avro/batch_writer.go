package avro

import (
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
)

// BatchWriter encodes changes. The invariants of a Writer hold for it too.
type BatchWriter struct {
	rows    Writer
	changes int64
	// tables are in order of first appearance.
	tables []*layout
	// byLayout is their place; byPointer spares describing a table at each change.
	byLayout  map[*layout]int
	byPointer map[*Table]int
	// weight and headerBytes are those of all tables.
	weight, headerBytes int
	description         []byte
}

// buffers serve the blocks of batches, which are many and mostly small.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func takeBuffer() []byte { return *buffers.Get().(*[]byte) }

func returnBuffer(buffer []byte) {
	buffer = reuse(buffer)
	buffers.Put(&buffer)
}

// NewBatchWriter writes to body all that follows the header.
func NewBatchWriter(body io.Writer) *BatchWriter {
	blocks := &blockWriter{out: body, compressor: compressor{codec: codecNone}}
	rand.Read(blocks.sync[:])
	return &BatchWriter{rows: Writer{blocks: blocks, block: takeBuffer()}, byLayout: map[*layout]int{}, byPointer: map[*Table]int{}}
}

// Write adds a change, or refuses it with an error that names the table.
func (w *BatchWriter) Write(c *Change) error {
	if w.rows.err != nil {
		return w.rows.err
	}
	if err := w.rows.add(w.encode(w.rows.block, c)); err != nil {
		return fmt.Errorf("a change to %s: %w", c.Table.Name, err)
	}
	w.changes++
	return nil
}

func (w *BatchWriter) encode(block []byte, c *Change) ([]byte, error) {
	if int64(c.Operation) > envelope().fields[0].max {
		return nil, fmt.Errorf("operation %d is unknown", c.Operation)
	}
	place, err := w.placeOf(c.Table)
	if err != nil {
		return nil, err
	}
	table := w.tables[place]
	block = appendString(appendLong(block, int64(c.Operation)), table.label)
	block = appendString(appendLong(block, int64(place)), c.Position)
	block = append(appendLong(appendLong(block, c.Transaction), c.Time), 0)
	if c.Cascades {
		block[len(block)-1] = 1
	}
	switch {
	case c.Statement == "":
		block = appendLong(block, 0)
	case utf8.ValidString(c.Statement):
		block = appendString(appendLong(block, 1), c.Statement)
	default:
		block = appendString(appendLong(block, 2), c.Statement)
	}
	for _, row := range [...]record.Row{c.Before, c.After} {
		switch {
		case row == nil:
			block = appendLong(block, 0)
		case len(row) != len(table.columns):
			return nil, fmt.Errorf("a row has %d values for %d columns", len(row), len(table.columns))
		default:
			if block, err = w.rows.encode(appendLong(block, int64(place+1)), table.columns, row); err != nil {
				return nil, err
			}
		}
	}
	return block, nil
}

func (w *BatchWriter) placeOf(t *Table) (int, error) {
	if place, ok := w.byPointer[t]; ok {
		return place, nil
	}
	w.description = appendTable(w.description[:0], t)
	table, err := layoutFor(w.description, maxBatchColumns)
	if err != nil {
		return 0, err
	}
	place, ok := w.byLayout[table]
	if !ok {
		weight, headerBytes := w.weight+table.weight(), w.headerBytes+table.headerBytes()
		if weight > maxBatchColumns {
			return 0, errTooManyColumns
		}
		if headerBytes > maxBatchHeaderBytes-blockTarget {
			return 0, fmt.Errorf("the tables of one batch pass the limit of %d MiB for its header; change fewer tables in a transaction", maxBatchHeaderBytes>>20)
		}
		place = len(w.tables)
		w.tables, w.byLayout[table], w.weight, w.headerBytes = append(w.tables, table), place, weight, headerBytes
	}
	// A caller may make the same table anew for every change.
	if len(w.byPointer) > 2*len(w.tables) {
		clear(w.byPointer)
	}
	w.byPointer[t] = place
	return place, nil
}

// Close ends the body, and gives the header, which belongs before it.
func (w *BatchWriter) Close() ([]byte, error) {
	if w.rows.err != nil || w.rows.rows > 0 && w.rows.flush() != nil {
		return nil, w.rows.err
	}
	text, description := declareBatch(w.tables)
	header := encodeHeader(map[string][]byte{
		schemaKey: text, codecKey: []byte(codecNone), tablesKey: description, changesKey: strconv.AppendInt(nil, w.changes, 10),
	}, w.rows.blocks.sync)
	returnBuffer(w.rows.block)
	*w = BatchWriter{rows: Writer{err: errClosed}}
	return header, nil
}
