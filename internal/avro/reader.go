package avro

import (
	"encoding/binary"
	"fmt"
	"io"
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
	if r.err == nil && r.left == 0 {
		clear(r.values) // they would keep a large block alive
		if r.err = r.enter(); r.err == nil {
			r.err = r.load(0)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	for {
		row := r.decoder.mark()
		if r.decode(); !r.ranOut() {
			break
		}
		if r.err = r.slide(row.at, row); r.err != nil {
			return nil, r.err
		}
	}
	if r.err = r.endRow(); r.err != nil {
		return nil, r.err
	}
	return r.values, nil
}

// decode handles well-formed values of the common types in line. Everything
// else, and so every error, is left to decoder.value.
func (r *Reader) decode() {
	d := &r.decoder
	d.scratch = d.scratch[:0]
	data, at := d.data, d.at
	values := r.values[:len(r.plan.fields)]
	for i, n := range r.plan.fields {
		v := &values[i]
		if n.op == opUnion && at < len(data) {
			if tag := data[at]; tag&0x81 == 0 && int(tag>>1) < len(n.children) {
				n, at = n.children[tag>>1], at+1
			}
		}
		switch n.op {
		case opNull:
			*v = record.Value{}
			continue
		case opLong:
			u, size := binary.Uvarint(data[at:])
			if x := int64(u>>1) ^ -int64(u&1); size > 0 && n.min <= x && x <= n.max {
				*v, at = record.Value{Kind: n.kind, Int: x}, at+size
				continue
			}
		case opBytes:
			u, size := binary.Uvarint(data[at:])
			if size > 0 && u&1 == 0 && u < 2*keptBytes && int(u>>1) <= len(data)-at-size {
				from := at + size
				at = from + int(u>>1)
				*v = record.Value{Kind: n.kind, Bytes: data[from:at:at]}
				continue
			}
		case opDouble:
			if len(data)-at >= 8 {
				*v, at = record.Value{Kind: record.Float64, Int: int64(binary.LittleEndian.Uint64(data[at:]))}, at+8
				continue
			}
		}
		d.at = at
		if *v = d.value(n); d.err != nil {
			d.err = fmt.Errorf("column %s: %w", r.plan.schema.Fields[i].Name, d.err)
			return
		}
		at = d.at
	}
	d.at = at
	d.spend(len(values))
}
