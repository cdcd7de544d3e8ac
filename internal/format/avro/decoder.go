package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// decoder reads values from a window on one block.
//
//  1. at never passes the end of data. The first error sticks, and moves at to
//     the end, so that callers need to look only when they loop.
//  2. Nulls and empty records take no bytes, so a count alone could ask for any
//     amount of work. Each item therefore spends from a budget, to which every
//     byte adds.
//  3. Values that are made, not found in data, are appended to scratch.
type decoder struct {
	data    []byte
	at      int
	budget  int64
	scratch []byte
	err     error
	// needed is how long data would have to be, where errShort knows it.
	needed int64
}

// mark is a place to which a decoder can go back.
type mark struct {
	at     int
	budget int64
}

func (d *decoder) mark() mark { return mark{d.at, d.budget} }

// The budget: what a file starts with, and what each byte adds.
const (
	freeItems    = 1 << 21
	itemsPerByte = 64
)

var (
	errShort    = errors.New("a value runs past the end of the block")
	errOverflow = errors.New("a number passes 64 bits")
	errItems    = errors.New("it states more items than its bytes can hold")
)

func (d *decoder) reset(data []byte) {
	budget := min(d.budget, freeItems) + itemsPerByte*int64(len(data)+syncSize)
	*d = decoder{data: data, budget: budget, scratch: d.scratch}
}

func (d *decoder) spend(items int) {
	if d.budget -= int64(items); d.budget < 0 {
		d.fail(errItems)
	}
}

// lack fails for want of size bytes.
func (d *decoder) lack(size int64) {
	if d.err == nil {
		d.needed = int64(d.at) + min(size, maxBlockBytes+1)
	}
	d.fail(errShort)
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err, d.at = err, len(d.data)
	}
}

func (d *decoder) long() int64 {
	n, size := binary.Varint(d.data[d.at:])
	switch {
	case size == 0:
		d.fail(errShort)
	case size < 0:
		d.fail(errOverflow)
	default:
		d.at += size
	}
	return n
}

// bounded reads an integer that n allows, or fails.
func (d *decoder) bounded(n *node) int64 {
	x := d.long()
	if x < n.min || x > n.max {
		what := n.kind.String()
		switch n.op {
		case opUnion:
			what = "union index"
		case opEnum:
			what = "enum index"
		}
		d.fail(fmt.Errorf("the %s %d is outside %d to %d", what, x, n.min, n.max))
	}
	return x
}

func (d *decoder) take(size int64) []byte {
	switch {
	case size < 0:
		d.fail(fmt.Errorf("a value states a size of %d bytes", size))
	case size > value.MaxBytes:
		d.fail(errors.New(tooLarge(size)))
	case size > int64(len(d.data)-d.at):
		d.lack(size)
	default:
		from := d.at
		d.at += int(size)
		return d.data[from:d.at:d.at]
	}
	return nil
}

// raw reads the integer or the bytes of a node that has no children.
func (d *decoder) raw(n *node) (int64, []byte) {
	switch {
	case n.op == opNull:
		return 0, nil
	case n.op == opBool:
		return 0, d.take(1)
	case n.op == opFloat:
		return 0, d.take(4)
	case n.op == opDouble:
		return 0, d.take(8)
	case n.op <= opEnum:
		return d.bounded(n), nil
	case n.fixed:
		return 0, d.take(n.size)
	}
	return 0, d.take(d.long())
}

// branch gives the chosen branch of a union, and any other node as it is.
func (d *decoder) branch(n *node) *node {
	if n.op == opUnion {
		if index := d.bounded(n); d.err == nil {
			return n.children[index]
		}
	}
	return n
}

// value reads any value. One that is nested becomes JSON text.
func (d *decoder) value(n *node) record.Value {
	if n = d.branch(n); n.op >= opUnion {
		from := len(d.scratch)
		d.json(n, 0)
		return d.made(record.String, from)
	}
	x, raw := d.raw(n)
	if d.err != nil {
		return record.Value{}
	}
	v := record.Value{Kind: n.kind, Int: x}
	switch n.op {
	case opBool:
		if v.Int = int64(raw[0]); v.Int > 1 {
			d.fail(fmt.Errorf("the boolean %d is neither 0 nor 1", v.Int))
		}
	case opFloat:
		v.Int = int64(binary.LittleEndian.Uint32(raw))
	case opDouble:
		v.Int = int64(binary.LittleEndian.Uint64(raw))
	case opMillis:
		v.Int *= 1000
	case opNanos:
		return d.nanos(n.kind, x)
	case opEnum:
		return record.Value{Kind: record.String, Bytes: n.labels[x]}
	case opBytes, opFixed:
		v.Bytes = raw
	case opParsed:
		if parsed, ok := value.Parse(n.kind, raw); ok {
			return parsed
		}
		if !n.orText {
			d.fail(fmt.Errorf("%.40q is not a %s", raw, n.kind))
		}
		return record.Value{Kind: record.String, Bytes: raw}
	case opDecimal:
		return d.decimal(raw, n.precision, n.scale)
	case opBigDecimal:
		return d.bigDecimal(raw)
	case opRawUUID:
		from := len(d.scratch)
		d.scratch = value.AppendUUID(d.scratch, raw)
		return d.made(record.UUID, from)
	case opDuration:
		return d.duration(raw)
	}
	return v
}

// made gives what was appended to scratch since from.
func (d *decoder) made(kind record.Kind, from int) record.Value {
	return record.Value{Kind: kind, Bytes: d.scratch[from:len(d.scratch):len(d.scratch)]}
}

func (d *decoder) decimal(raw []byte, precision, scale int) record.Value {
	from := len(d.scratch)
	text, ok := appendDecimalText(d.scratch, raw, precision, scale)
	if d.scratch = text; !ok {
		d.fail(fmt.Errorf("a decimal has more than %d digits", precision))
	}
	return d.made(record.Decimal, from)
}

// bigDecimal reads a decimal that carries its own scale.
func (d *decoder) bigDecimal(raw []byte) record.Value {
	inner := decoder{data: raw}
	unscaled, scale := inner.take(inner.long()), inner.long()
	if inner.err != nil || inner.at < len(raw) || scale < -maxDecimalDigits || scale > maxDecimalDigits {
		d.fail(fmt.Errorf("a big-decimal is damaged, or its scale is beyond %d", maxDecimalDigits))
		return record.Value{}
	}
	from := len(d.scratch)
	if string(d.decimal(unscaled, maxDecimalDigits, int(max(scale, 0))).Bytes) != "0" {
		for range -scale {
			d.scratch = append(d.scratch, '0')
		}
	}
	return d.made(record.Decimal, from)
}

func (d *decoder) nanos(kind record.Kind, nanos int64) record.Value {
	const second = 1_000_000_000
	if nanos%1000 == 0 {
		return record.Value{Kind: kind, Int: nanos / 1000}
	}
	seconds, fraction := nanos/second, nanos%second
	if fraction < 0 {
		seconds, fraction = seconds-1, fraction+second
	}
	from := len(d.scratch)
	d.scratch = appendFraction(value.AppendTimestamp(d.scratch, seconds*value.Second), fraction, second)
	if kind == record.Instant {
		d.scratch = append(d.scratch, "+00:00"...)
	}
	return d.made(record.String, from)
}

// duration spells months, days and milliseconds as ISO 8601 does.
func (d *decoder) duration(raw []byte) record.Value {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(raw[4*i:])) }
	from := len(d.scratch)
	out := strconv.AppendInt(append(d.scratch, 'P'), part(0), 10)
	out = strconv.AppendInt(append(out, 'M'), part(1), 10)
	out = strconv.AppendInt(append(out, "DT"...), part(2)/1000, 10)
	d.scratch = append(appendFraction(out, part(2)%1000, 1000), 'S')
	return d.made(record.String, from)
}

// appendFraction appends a point and every digit of n/unit, for a power of ten.
func appendFraction(dst []byte, n, unit int64) []byte {
	point := len(dst)
	dst = strconv.AppendInt(dst, unit+n, 10)
	dst[point] = '.'
	return dst
}
