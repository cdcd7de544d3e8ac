package history

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// Snapshot is the moment at which a table's history begins. It is a stored format.
type Snapshot struct {
	Position string `json:"position"`
	// Time is in microseconds.
	Time int64 `json:"time"`
}

// SnapshotRows is the condition that selects them.
const SnapshotRows = "levada_sequence = 0"

// stamper appends the history's own values to rows.
type stamper struct {
	stamp, row record.Row
}

func (s Snapshot) stamper() stamper {
	return stamper{stamp: appendStamp(nil, opSnapshot, s.Position, s.Time, 0, record.Value{})}
}

func (s *stamper) extend(row record.Row) record.Row {
	s.row = append(append(s.row[:0], row...), s.stamp...)
	return s.row
}

// FieldFor names the field that Reader gives for a column of the history's own. The source may have one of the plain name.
func FieldFor(column string) string { return "levada_snapshot_" + column }

// Reader stamps the rows, unless they are stamped, as one is that was set aside.
func (s Snapshot) Reader(rows rowfile.Reader) rowfile.Reader {
	shape := &record.Schema{Name: rows.Schema().Name, Fields: slices.Clone(rows.Schema().Fields)}
	for _, field := range plan.HistoryFields {
		if field.Name = FieldFor(field.Name); slices.ContainsFunc(shape.Fields, func(has record.Field) bool { return has.Name == field.Name }) {
			return rows
		}
		shape.Fields = append(shape.Fields, field)
	}
	return &stampedReader{rows, s.stamper(), shape}
}

type stampedReader struct {
	rowfile.Reader
	stamper
	shape *record.Schema
}

func (r *stampedReader) Schema() *record.Schema { return r.shape }

func (r *stampedReader) Read() (record.Row, error) {
	row, err := r.Reader.Read()
	if err != nil {
		return nil, err
	}
	return r.extend(row), nil
}

// Writer creates one that stamps its rows, unless the Snapshot is zero.
func (s Snapshot) Writer(shape *record.Schema, create func(*record.Schema) (record.Writer, error)) (record.Writer, error) {
	if s == (Snapshot{}) {
		return create(shape)
	}
	out, err := create(&record.Schema{Name: shape.Name, Fields: slices.Concat(shape.Fields, plan.HistoryFields)})
	return &stampedWriter{out, s.stamper()}, err
}

type stampedWriter struct {
	record.Writer
	stamper
}

func (w *stampedWriter) Write(row record.Row) error { return w.Writer.Write(w.extend(row)) }
