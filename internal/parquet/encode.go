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

	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/value"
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
		target = fmt.Sprintf("decimal(%d,%d)", c.element.Precision.V, c.element.Scale.V)
	case c.stored == record.Int && c.field.Bits == 32:
		target = "32-bit integer"
	case c.stored == record.String && c.holdsJSON():
		target = "JSON"
	case c.stored == record.String:
		target = "UTF-8 text"
	}
	return &ValueError{c.field.Name, fmt.Sprintf("the %s %q%s has no form in a Parquet column of %s", kind, value.AppendText(nil, v), more, target)}
}

// add appends a value that is not NULL in the plain encoding, if it has a form there.
func (c *columnWriter) add(v record.Value) bool {
	if c.text {
		return c.addText(v)
	}
	var digits [20]byte
	switch {
	case v.Kind == c.stored:
	case v.Kind == record.Int && c.stored == record.Decimal:
		return c.addDecimal(strconv.AppendInt(digits[:0], v.Int, 10))
	case v.Kind == record.Int && c.stored == record.Float64 && -1<<53 <= v.Int && v.Int <= 1<<53:
		// SQLite keeps the 10.00 of a NUMERIC column as an integer.
		v = value.Float64(float64(v.Int))
	default:
		return false
	}
	switch c.stored {
	case record.Bool:
		if c.count%8 == 0 {
			c.values = append(c.values, 0)
		}
		c.values[len(c.values)-1] |= byte(v.Int&1) << (c.count % 8)
	case record.Float32:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(v.Int))
	case record.Float64:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v.Int))
	case record.Decimal:
		return c.addDecimal(v.Bytes)
	case record.UUID:
		if _, ok := value.Parse(record.UUID, v.Bytes); !ok {
			return false
		}
		c.values = value.AppendUUIDBytes(c.values, v.Bytes)
	case record.String, record.Bytes:
		if len(v.Bytes) > value.MaxBytes || c.stored == record.String && (!utf8.Valid(v.Bytes) || c.holdsJSON() && !json.Valid(v.Bytes)) {
			return false
		}
		c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(v.Bytes))), v.Bytes...)
	default:
		return c.addInteger(v.Int)
	}
	return true
}

func (c *columnWriter) addInteger(n int64) bool {
	if c.element.Type.V == format.Int32 && (n < math.MinInt32 || n > math.MaxInt32) {
		return false
	}
	c.least, c.most = min(c.least, n), max(c.most, n)
	c.values = c.appendInteger(c.values, n)
	return true
}

func (c *layout) appendInteger(dst []byte, n int64) []byte {
	if c.element.Type.V == format.Int32 {
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

func (c *columnWriter) addDecimal(text []byte) bool {
	precision, scale := int(c.element.Precision.V), int(c.element.Scale.V)
	if size := int(c.element.TypeLength.V); size > 0 {
		start := len(c.values)
		c.values = slices.Grow(c.values, size)[:start+size]
		return putDecimal(c.values[start:], text, precision, scale)
	}
	var raw [8]byte
	return putDecimal(raw[:], text, precision, scale) && c.addInteger(int64(binary.BigEndian.Uint64(raw[:])))
}

func (c *columnWriter) addText(v record.Value) bool {
	start := len(c.values)
	c.values = append(c.values, 0, 0, 0, 0)
	if v.Kind == record.Bytes || !utf8.Valid(v.Bytes) {
		c.values = hex.AppendEncode(append(c.values, hexPrefix...), v.Bytes)
	} else {
		c.values = value.AppendText(c.values, v)
	}
	size := len(c.values) - start - 4
	binary.LittleEndian.PutUint32(c.values[start:], uint32(size))
	return v.Kind != record.Unchanged && size <= value.MaxBytes
}
