package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// hexPrefix starts bytes in a text column, as in PostgreSQL.
const hexPrefix = `\x`

// ValueError is a value that has no form in its column's Parquet type.
// WriterOptions.TextColumns is the way out.
type ValueError struct {
	Column string
	// Reason names the value and the type.
	Reason string
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("column %s: %s; add the column to text_columns to write it as text", e.Column, e.Reason)
}

func (c *layout) refuse(v record.Value) error {
	switch {
	case v.Kind == record.Unchanged:
		return fmt.Errorf("column %s: the row does not carry it, which Parquet cannot tell from NULL; write Avro instead", c.field.Name)
	case len(v.Bytes) > value.MaxBytes || c.text:
		return fmt.Errorf("column %s: a value of %d bytes passes the limit of %d MiB, or half that in hexadecimal", c.field.Name, len(v.Bytes), value.MaxBytes>>20)
	}
	kind, more, target := v.Kind.String(), "", c.stored.String()
	if len(v.Bytes) > 80 {
		v.Bytes, more = v.Bytes[:80], "..."
	}
	switch {
	case c.stored == record.Decimal:
		target = fmt.Sprintf("decimal(%d,%d)", c.field.Precision, c.field.Scale)
	case c.stored == record.Int && c.field.Bits == 32:
		target = "32-bit integer"
	case c.stored == record.String && c.holdsJSON():
		target = "JSON"
	case c.stored == record.String:
		target = "UTF-8 text"
	}
	return &ValueError{c.field.Name, fmt.Sprintf("the %s %q%s has no form in a Parquet column of %s", kind, value.AppendText(nil, v), more, target)}
}

// convert gives a value that is not NULL, if it has a form in the column. It is valid until the next call.
func (c *columnWriter) convert(v record.Value) (_ pq.Value, ok bool) {
	if c.text {
		return c.spell(v)
	}
	var digits [20]byte
	switch {
	case v.Kind == c.stored:
	case v.Kind == record.Int && c.stored == record.Decimal:
		return c.decimal(strconv.AppendInt(digits[:0], v.Int, 10))
	case v.Kind == record.Int && c.stored == record.Float64 && -1<<53 <= v.Int && v.Int <= 1<<53:
		// SQLite keeps the 10.00 of a NUMERIC column as an integer.
		v = value.Float64(float64(v.Int))
	default:
		return pq.Value{}, false
	}
	switch c.stored {
	case record.Bool:
		return pq.BooleanValue(v.Int&1 == 1), true
	case record.Float32:
		return pq.FloatValue(math.Float32frombits(uint32(v.Int))), true
	case record.Float64:
		return pq.DoubleValue(math.Float64frombits(uint64(v.Int))), true
	case record.Decimal:
		return c.decimal(v.Bytes)
	case record.UUID:
		if _, ok = value.Parse(record.UUID, v.Bytes); ok {
			c.buffer = value.AppendUUIDBytes(c.buffer[:0], v.Bytes)
		}
		return pq.FixedLenByteArrayValue(c.buffer), ok
	case record.String, record.Bytes:
		ok = len(v.Bytes) <= value.MaxBytes && (c.stored == record.Bytes || utf8.Valid(v.Bytes) && (!c.holdsJSON() || json.Valid(v.Bytes)))
		return pq.ByteArrayValue(v.Bytes), ok
	}
	return c.integer(v.Int)
}

func (c *columnWriter) integer(n int64) (pq.Value, bool) {
	if c.physical == pq.Int32 {
		return pq.Int32Value(int32(n)), math.MinInt32 <= n && n <= math.MaxInt32
	}
	return pq.Int64Value(n), true
}

func (c *columnWriter) decimal(text []byte) (pq.Value, bool) {
	size := max(c.size, 8)
	c.buffer = slices.Grow(c.buffer[:0], size)[:size]
	if ok := putDecimal(c.buffer, text, c.field.Precision, c.field.Scale); !ok || c.physical == pq.FixedLenByteArray {
		return pq.FixedLenByteArrayValue(c.buffer), ok
	}
	return c.integer(int64(binary.BigEndian.Uint64(c.buffer)))
}

func (c *columnWriter) spell(v record.Value) (pq.Value, bool) {
	var text []byte
	if v.Kind == record.Bytes || !utf8.Valid(v.Bytes) {
		text = hex.AppendEncode(append(c.buffer[:0], hexPrefix...), v.Bytes)
	} else {
		text = value.AppendText(c.buffer[:0], v)
	}
	if cap(text) <= minPageBytes {
		c.buffer = text
	}
	return pq.ByteArrayValue(text), v.Kind != record.Unchanged && len(text) <= value.MaxBytes
}
