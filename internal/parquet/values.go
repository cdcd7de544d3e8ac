package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// values gives the values of one page, each as the plain encoding has it, without a length.
type values struct {
	encoding format.Encoding
	physical format.Type
	// size is that of a value, or 0 where it varies.
	size       uint64
	dictionary *dictionary

	cursor
	runs              hybrid
	numbers, prefixes deltas
	index             uint64
	built             []byte
}

// dictionary is a dictionary page. starts is needed only where sizes vary.
type dictionary struct {
	data   []byte
	count  uint64
	starts []uint32
}

func (d *dictionary) load(count int32, size uint64) error {
	if d.count, d.starts = uint64(count), d.starts[:0]; count < 0 || d.count*size > uint64(len(d.data)) {
		return errShortPage
	}
	for c := (cursor{data: d.data}); size == 0 && len(d.starts) < int(count); {
		d.starts = append(d.starts, uint32(len(d.data)-len(c.data)))
		if c.prefixed(); c.short {
			return errShortPage
		}
	}
	return nil
}

func (v *values) start(encoding format.Encoding, data []byte) error {
	v.encoding, v.cursor, v.index, v.built = encoding, cursor{data: data}, 0, reuse(v.built)
	v.runs, v.numbers, v.prefixes = hybrid{}, deltas{}, deltas{}
	isInteger := v.physical == format.Int32 || v.physical == format.Int64
	switch {
	case encoding == format.Plain:
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary:
		width := v.byte()
		v.encoding, v.runs = format.RLEDictionary, newHybrid(v.data, int(width))
	case encoding == format.RLE && v.physical == format.Boolean:
		v.runs = newHybrid(v.prefixed(), 1)
	case encoding == format.DeltaBinaryPacked && isInteger:
		v.numbers = newDeltas(data)
	case encoding == format.DeltaLengthByteArray && v.physical == format.ByteArray:
		v.numbers = newDeltas(data)
		v.data = v.numbers.after()
	case encoding == format.DeltaByteArray && v.physical >= format.ByteArray:
		v.prefixes = newDeltas(data)
		v.numbers = newDeltas(v.prefixes.after())
		v.data = v.numbers.after()
	case encoding == format.ByteStreamSplit && v.size > 0 && uint64(len(data))%v.size == 0:
	default:
		return malformed("the encoding %s is not supported for %s", encoding, v.physical)
	}
	return nil
}

// next gives a value that is valid until the next call.
func (v *values) next() ([]byte, bool) {
	switch v.encoding {
	case format.RLEDictionary:
		d := v.dictionary
		index, ok := v.runs.next()
		if !ok || index >= d.count {
			return nil, false
		}
		if v.size > 0 {
			return d.data[index*v.size:][:v.size:v.size], true
		}
		entry := cursor{data: d.data[d.starts[index]:]}
		return entry.prefixed(), true
	case format.RLE:
		bit, ok := v.runs.next()
		return v.number(bit), ok
	case format.DeltaBinaryPacked:
		n, ok := v.numbers.next()
		return v.number(uint64(n)), ok
	case format.DeltaLengthByteArray:
		size, ok := v.numbers.next()
		raw := v.take(uint64(size) & math.MaxUint32)
		return raw, ok && !v.short
	case format.DeltaByteArray:
		shared, hasPrefix := v.prefixes.next()
		size, ok := v.numbers.next()
		if !hasPrefix || !ok || int64(uint32(shared)) > int64(len(v.built)) {
			return nil, false
		}
		v.built = append(v.built[:uint32(shared)], v.take(uint64(size)&math.MaxUint32)...)
		return v.built, !v.short && (v.size == 0 || v.size == uint64(len(v.built)))
	case format.ByteStreamSplit:
		count := uint64(len(v.data)) / v.size
		if v.built = v.built[:0]; v.index >= count {
			return nil, false
		}
		for stream := range v.size {
			v.built = append(v.built, v.data[stream*count+v.index])
		}
		v.index++
		return v.built, true
	}
	var raw []byte
	switch v.physical {
	case format.Boolean:
		bit, ok := unpack(v.data, v.index, 1)
		v.index++
		return v.number(bit), ok
	case format.ByteArray:
		raw = v.prefixed()
	default:
		raw = v.take(v.size)
	}
	return raw, !v.short
}

func (v *values) number(n uint64) []byte {
	v.built = binary.LittleEndian.AppendUint64(v.built[:0], n)
	return v.built[:v.size]
}
