package change

import "io"

// Writer writes a batch as an Avro container file. Its header names the tables, so it is known only at the end.
type Writer struct{}

// NewWriter writes to body all that follows the header.
func NewWriter(body io.Writer) *Writer { panic("not built") }

// Write keeps no reference to the change's rows.
func (w *Writer) Write(c *Change) error { panic("not built") }

// Close ends the body, and returns what belongs before it.
func (w *Writer) Close() (header []byte, err error) { panic("not built") }

// Reader is the Source of one batch.
type Reader struct{}

// NewReader fails with avro.ErrMalformed for what is no batch.
func NewReader(file io.ReadSeeker) (*Reader, error) { panic("not built") }

// Read is that of a Source.
func (r *Reader) Read() (*Change, error) { panic("not built") }
