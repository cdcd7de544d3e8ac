package change

import (
	"errors"
	"io"

	"github.com/levada-flow/levada/internal/format/avro"
)

// Writer writes a batch as an Avro container file. Its header names the tables, so it is known only at the end.
type Writer struct {
	batch *avro.BatchWriter
}

// NewWriter writes to body all that follows the header.
func NewWriter(body io.Writer) *Writer { return &Writer{avro.NewBatchWriter(body)} }

// Write keeps no reference to the change's rows. A change that is refused leaves the Writer usable.
func (w *Writer) Write(c *Change) error {
	if c.Table == nil {
		return errors.New("a change has no table")
	}
	return w.batch.Write(&avro.Change{
		Operation: uint8(c.Operation), Table: (*avro.Table)(c.Table),
		Position: c.Transaction.Position, Transaction: c.Transaction.ID, Time: c.Transaction.Time,
		Before: c.Before, After: c.After, Cascades: c.Cascades, Statement: c.Statement,
	})
}

// Close ends the body, and returns what belongs before it.
func (w *Writer) Close() (header []byte, err error) { return w.batch.Close() }

// Reader is the Source of one batch. For as long as a Table that it gave is
// kept, every Reader gives that same pointer for an equal table.
type Reader struct {
	batch  *avro.BatchReader
	change Change
}

// NewReader fails with avro.ErrMalformed for what is no batch.
func NewReader(file io.ReadSeeker) (*Reader, error) {
	batch, err := avro.NewBatchReader(file)
	if err != nil {
		return nil, err
	}
	return &Reader{batch: batch}, nil
}

// Read is that of a Source.
func (r *Reader) Read() (*Change, error) {
	c, err := r.batch.Read()
	if err != nil {
		return nil, err
	}
	r.change = Change{
		Operation: Operation(c.Operation), Table: (*Table)(c.Table),
		Transaction: Transaction{Position: c.Position, ID: c.Transaction, Time: c.Time},
		Before:      c.Before, After: c.After, Cascades: c.Cascades, Statement: c.Statement,
	}
	return &r.change, nil
}
