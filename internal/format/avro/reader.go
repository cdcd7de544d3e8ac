package avro

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/levada-flow/levada/flow/record"
)

// Reader yields the rows of a container file. A file that is cut exactly between
// two blocks is a valid shorter file: only a row count kept elsewhere shows it.
type Reader struct {
	container
	schema *record.Schema
	values record.Row
	err    error
}

// NewReader reads the header of the file that fills the stream.
func NewReader(file io.ReadSeeker) (*Reader, error) {
	c, err := openContainer(file)
	if err != nil {
		return nil, err
	}
	// The plan is shared, and a caller may change what it is given.
	schema := &record.Schema{Name: c.plan.schema.Name, Fields: slices.Clone(c.plan.schema.Fields)}
	for i := range schema.Fields {
		schema.Fields[i].Also = slices.Clone(schema.Fields[i].Also)
	}
	return &Reader{container: c, schema: schema, values: make(record.Row, len(schema.Fields))}, nil
}

// Schema describes the rows. A file of anything but records has one field, "value".
func (r *Reader) Schema() *record.Schema { return r.schema }

// Resume goes to a Position that the same file gave, forwards or backwards.
func (r *Reader) Resume(p Position) error {
	r.err = r.container.Resume(p)
	return r.err
}

// Read returns the next row, which is valid until the next call. After an error
// it gives that error until Resume.
func (r *Reader) Read() (record.Row, error) {
	if r.left == 0 {
		clear(r.values) // they would keep a large block alive
	}
	if r.err == nil {
		r.err = r.next(func() { r.decoder.row(r.plan.fields, r.plan.schema.Fields, r.values) })
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.values, nil
}

// next has decode read the next row, again if it ran past the window.
func (c *container) next(decode func()) error {
	if c.left == 0 {
		if err := c.enter(); err != nil {
			return err
		}
		if err := c.load(0); err != nil {
			return err
		}
	}
	for {
		row := c.decoder.mark()
		c.decoder.scratch = c.decoder.scratch[:0]
		if decode(); !c.ranOut() {
			return c.endRow()
		}
		if err := c.slide(row.at, row); err != nil {
			return err
		}
	}
}

// row handles well-formed values of the common types in line. Everything
// else, and so every error, is left to decoder.value.
func (d *decoder) row(nodes []*node, fields []record.Field, values record.Row) {
	data, at := d.data, d.at
	values = values[:len(nodes)]
	for i, n := range nodes {
		v := &values[i]
		// A tag and a word must fit; the last few bytes go the slow way.
		if len(data)-at > 8 {
			if tag := data[at]; n.op == opUnion && tag&0x81 == 0 && int(tag>>1) < len(n.children) {
				n, at = n.children[tag>>1], at+1
			}
			word := binary.LittleEndian.Uint64(data[at:])
			switch n.op {
			case opNull:
				v.Kind, v.Int, v.Bytes = record.Null, 0, nil
				continue
			case opDouble:
				v.Kind, v.Int, v.Bytes, at = record.Float64, int64(word), nil, at+8
				continue
			case opLong:
				u, size := shortVarint(word)
				if x := int64(u>>1) ^ -int64(u&1); size <= 8 && n.min <= x && x <= n.max {
					v.Kind, v.Int, v.Bytes, at = n.kind, x, nil, at+size
					continue
				}
			case opBytes:
				u, size := word&0xff, 1
				if u >= 0x80 {
					u, size = shortVarint(word)
				}
				if size <= 8 && u&1 == 0 && u < 2*keptBytes && int(u>>1) <= len(data)-at-size {
					from := at + size
					at = from + int(u>>1)
					v.Kind, v.Int, v.Bytes = n.kind, 0, data[from:at:at]
					continue
				}
			case opDecimal:
				if size := int(word & 0xff >> 1); !n.fixed && word&1 == 0 && 0 < size && size < 8 {
					var ok bool
					from := len(d.scratch)
					unscaled := int64(bits.ReverseBytes64(word)<<8) >> (64 - 8*size)
					if d.scratch, ok = appendScaled(d.scratch, unscaled, n.precision, n.scale); ok {
						v.Kind, v.Int, v.Bytes, at = record.Decimal, 0, slices.Clip(d.scratch[from:]), at+1+size
						continue
					}
				}
			}
		}
		d.at = at
		if *v = d.value(n); d.err != nil {
			d.err = fmt.Errorf("column %s: %w", fields[i].Name, d.err)
			return
		}
		at = d.at
	}
	d.at = at
	d.spend(len(values))
}
