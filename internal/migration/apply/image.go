package apply

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"unsafe"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// image is values end to end, each as its kind and then a varint or counted bytes. Equal
// values have equal images. Digests and notes are made of them, so the form must never change.
type image []byte

func (m image) with(v *record.Value) image {
	m = append(m, byte(v.Kind))
	switch {
	case v.Kind <= record.Unchanged:
		return m
	case value.HasBytes(v.Kind):
		return append(binary.AppendUvarint(m, uint64(len(v.Bytes))), v.Bytes...)
	}
	return binary.AppendVarint(m, v.Int)
}

func (m image) withRow(row record.Row) image {
	for i := range row {
		m = m.with(&row[i])
	}
	return m
}

func imageOf(row record.Row) image { return image(nil).withRow(row) }

// values reuses row, and shares the image's bytes. A damaged image gives nil.
func (m image) values(row record.Row) record.Row {
	row = row[:0]
	for len(m) > 0 {
		v := record.Value{Kind: record.Kind(m[0])}
		m = m[1:]
		if v.Kind > record.Unchanged {
			n, size := binary.Uvarint(m)
			if size <= 0 {
				return nil
			}
			switch m = m[size:]; {
			case !value.HasBytes(v.Kind):
				v.Int = int64(n>>1) ^ -int64(n&1)
			case n > uint64(len(m)):
				return nil
			default:
				v.Bytes, m = m[:n:n], m[n:]
			}
		}
		row = append(row, v)
	}
	return row
}

// compareFirst orders images by their first value, as numbers or else as bytes.
func (m image) compareFirst(other image) int {
	if value.HasBytes(record.Kind(m[0])) || m[0] != other[0] {
		return bytes.Compare(m, other)
	}
	a, _ := binary.Varint(m[1:])
	b, _ := binary.Varint(other[1:])
	return cmp.Compare(a, b)
}

// text is for the key of a map. An image is never changed once it is in use.
func (m image) text() string { return unsafe.String(unsafe.SliceData(m), len(m)) } //nolint:gosec // see above

// RowDigest names a row of the source by the values of its table's Identity or,
// with none, of the columns that are loaded, in the order of the Pairs. It is stored.
func RowDigest(values record.Row) string { return imageOf(values).digest() }

func (m image) digest() string {
	sum := sha256.Sum256(m)
	return hex.EncodeToString(sum[:16])
}

func isUnchanged(v record.Value) bool { return v.Kind == record.Unchanged }

func isNull(v record.Value) bool { return v.Kind == record.Null }

func isPartial(row record.Row) bool { return slices.ContainsFunc(row, isUnchanged) }

// complete gives the Unchanged values of row those of from.
func complete(row, from record.Row) {
	for i := range row {
		if isUnchanged(row[i]) {
			row[i] = from[i]
		}
	}
}

func pick(row record.Row, columns []int) record.Row {
	picked := make(record.Row, len(columns))
	for i, column := range columns {
		picked[i] = row[column]
	}
	return picked
}

// arena makes images without an allocation for each. The collector frees its blocks.
type arena struct{ block image }

const smallestBlock, largestBlock = 4 << 10, 256 << 10

// keep also returns the size of the first keys values.
func (a *arena) keep(row record.Row, keys int) (kept image, keySize uint32) {
	most := 0
	for i := range row {
		most += 1 + binary.MaxVarintLen64 + len(row[i].Bytes)
	}
	if most > cap(a.block)-len(a.block) {
		a.block = make(image, 0, max(most, min(max(2*cap(a.block), smallestBlock), largestBlock)))
	}
	start := len(a.block)
	a.block = a.block.withRow(row[:keys])
	keySize = uint32(len(a.block) - start)
	a.block = a.block.withRow(row[keys:])
	return slices.Clip(a.block[start:]), keySize
}
