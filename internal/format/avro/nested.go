package avro

import (
	"encoding/base64"
	"fmt"
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// labelBytesPerItem prices a name of the schema, which JSON repeats for each value.
const labelBytesPerItem = 8

var errJSONTooLarge = fmt.Errorf("as JSON, the row passes the limit of %d MiB", value.MaxBytes>>20)

// descend spends one item of the budget, and reports whether to go on.
func (d *decoder) descend(depth int) bool {
	if d.spend(1); depth > maxDepth {
		d.fail(errTooDeep)
	}
	return d.err == nil
}

// items reads the count of the next run of an array's or a map's items. It gives
// 0 at the end, and after an error.
func (d *decoder) items(n *node) int64 {
	count := d.long()
	if count < 0 {
		count = -count
		d.long() // the run's size, which is not trusted
	}
	if n.op == opArray && n.children[0].empty {
		if count > d.budget {
			d.fail(errItems)
		}
	} else if count > int64(len(d.data)-d.at) {
		d.lack(count)
	}
	if count < 0 {
		d.fail(errItems)
	}
	if d.err != nil {
		return 0
	}
	return count
}

// skip passes a value without making anything of it.
func (d *decoder) skip(n *node, depth int) {
	if !d.descend(depth) {
		return
	}
	switch n = d.branch(n); n.op {
	case opUnion: // a bad index
	case opRecord:
		for _, field := range n.children {
			d.skip(field, depth+1)
		}
	case opArray, opMap:
		for count := d.items(n); count > 0; count = d.items(n) {
			for ; count > 0 && d.err == nil; count-- {
				if n.op == opMap {
					d.take(d.long())
				}
				d.skip(n.children[0], depth+1)
			}
		}
	default:
		d.raw(n)
	}
}

// json appends a value to scratch as JSON. A union is its chosen branch.
func (d *decoder) json(n *node, depth int) {
	if !d.descend(depth) {
		return
	}
	switch n = d.branch(n); n.op {
	case opUnion: // a bad index
	case opRecord:
		d.scratch = append(d.scratch, '{')
		for i := 0; i < len(n.children) && d.err == nil; i++ {
			if i > 0 {
				d.scratch = append(d.scratch, ',')
			}
			d.spend(len(n.labels[i]) / labelBytesPerItem)
			d.scratch = append(d.scratch, n.labels[i]...)
			d.json(n.children[i], depth+1)
		}
		d.scratch = append(d.scratch, '}')
	case opArray:
		d.jsonItems(n, depth, '[', ']')
	case opMap:
		d.jsonItems(n, depth, '{', '}')
	default:
		// What the value makes in scratch is copied behind itself, then moved back.
		from := len(d.scratch)
		v := d.value(n)
		if n.op == opEnum {
			d.spend(len(v.Bytes) / labelBytesPerItem)
		}
		made := len(d.scratch)
		if d.scratch = appendJSON(d.scratch, v); made > from {
			d.scratch = append(d.scratch[:from], d.scratch[made:]...)
		}
	}
	if len(d.scratch) > value.MaxBytes {
		d.fail(errJSONTooLarge)
	}
}

func (d *decoder) jsonItems(n *node, depth int, opening, closing byte) {
	d.scratch = append(d.scratch, opening)
	start := len(d.scratch)
	for count := d.items(n); count > 0; count = d.items(n) {
		for ; count > 0 && d.err == nil; count-- {
			if len(d.scratch) > start {
				d.scratch = append(d.scratch, ',')
			}
			if n.op == opMap {
				d.scratch = append(appendJSONString(d.scratch, d.take(d.long())), ':')
			}
			d.json(n.children[0], depth+1)
		}
	}
	d.scratch = append(d.scratch, closing)
}

func appendJSON(dst []byte, v record.Value) []byte {
	switch v.Kind {
	case record.Null:
		return append(dst, "null"...)
	case record.Unchanged:
		return append(dst, `{"unchanged":true}`...)
	case record.Bool, record.Int, record.Decimal:
		return value.AppendText(dst, v)
	case record.Float32, record.Float64:
		if math.Abs(value.Float(v)) <= math.MaxFloat64 {
			return value.AppendText(dst, v)
		}
	case record.String:
		return appendJSONString(dst, v.Bytes)
	case record.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes), '"')
	}
	return append(value.AppendText(append(dst, '"'), v), '"')
}

// appendJSONString keeps invalid UTF-8 as it is, for the target to refuse;
// encoding/json would replace it. It stops early past the size of a value.
func appendJSONString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		if dst, plain = append(dst, text[plain:i]...), i+1; len(dst) > value.MaxBytes {
			return dst
		}
		if c < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, '\\', c)
		}
	}
	return append(append(dst, text[plain:]...), '"')
}
