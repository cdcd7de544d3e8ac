// Package record is the value model of rows: what a reader yields and a writer
// takes. It holds every value exactly, so it has no time.Time and no floating
// point form of a decimal.
package record

// Kind is the type of a value.
type Kind uint8

// The kinds, and the field of Value that holds each.
const (
	Null      Kind = iota
	Unchanged      // a change record that does not carry this column
	Bool           // Int: 0 or 1
	Int            // Int
	Float32        // Int: the IEEE 754 bits
	Float64        // Int: the IEEE 754 bits
	Decimal        // Bytes: finite and plain, as in "-12.50"
	String         // Bytes: UTF-8
	Bytes          // Bytes
	Date           // Int: days from 1970-01-01, proleptic Gregorian
	Time           // Int: microseconds from midnight, under 24 hours
	Timestamp      // Int: microseconds from 1970-01-01 on a clock with no zone
	Instant        // Int: microseconds from 1970-01-01 UTC
	UUID           // Bytes: the 36 lower-case characters
)

var kindNames = [...]string{
	"null", "unchanged", "boolean", "integer", "float32", "float64", "decimal",
	"text", "bytes", "date", "time", "timestamp", "instant", "uuid",
}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return "unknown"
}

// Value is one cell. The zero Value is NULL.
//
// A value that its field's kind cannot hold (infinity as a date, NaN as a
// decimal, 0000-00-00, 838:59:59, a seventh fractional digit) is a String in
// the source's own spelling.
type Value struct {
	Kind  Kind
	Int   int64
	Bytes []byte
}

// Row has one value for each field of its schema.
type Row []Value

// Field describes one column of a stream of rows.
type Field struct {
	// Name is the column's name, exactly as the source spells it.
	Name string
	Kind Kind
	// Also lists the kinds, besides Kind and Null, that values may have.
	Also []Kind
	// Bits is 32 for an Int field whose values all fit an int32, else 0.
	Bits int
	// Precision and Scale bound a Decimal field. Precision 0 means unbounded.
	Precision, Scale int
	// SQLType is the source's name for the type, or empty.
	SQLType string
}

// Schema describes a stream of rows.
type Schema struct {
	Name   string
	Fields []Field
}

// Reader yields rows.
type Reader interface {
	Schema() *Schema
	// Read returns the next row. The row and its bytes are valid until the next
	// call; the caller may replace values in it but not change their bytes.
	// The error is io.EOF only when the data is known to be complete.
	Read() (Row, error)
}

// Writer takes rows.
type Writer interface {
	// Write keeps no reference to the row.
	Write(Row) error
	// Close flushes. It does not close the underlying stream.
	Close() error
}
