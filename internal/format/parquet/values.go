package parquet

import (
	"cmp"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// vector is the values of a page or a dictionary. offsets is set where their sizes vary.
type vector struct {
	data    []byte
	offsets []uint32
	// step is the distance between values of a fixed size.
	count, step int
}

var booleans = []byte{0, 1}

// at gives a value as the plain encoding has it, without a length.
func (l *leaf) at(v *vector, i int) []byte {
	switch l.physical {
	case format.Boolean:
		return booleans[v.data[i/8]>>(i%8)&1:][:1]
	case format.ByteArray:
		return slices.Clip(v.data[v.offsets[i]:v.offsets[i+1]])
	}
	return slices.Clip(v.data[i*v.step:][:l.size])
}

// decodeValues may overwrite data.
func (c *column) decodeValues(encoding format.Encoding, data []byte, count int) (v vector, err error) {
	if count == 0 {
		return v, nil
	}
	if data, err = c.checkValues(encoding, data, count); err != nil {
		return v, err
	}
	decoder, kind := pq.LookupEncoding(encoding), physicalTypes[c.physical].decoded
	if v.step = c.size; c.physical == format.FixedLenByteArray {
		kind = pq.FixedLenByteArrayType(c.size)
	} else if c.physical == format.Int32 && encoding == format.DeltaBinaryPacked {
		kind, v.step = pq.Int64Type, 8 // DuckDB's differences can have 33 bits
	}
	size := count * v.step
	if decoder.CanDecodeInPlace() {
		v.data, size = data[:0], 0
	}
	if c.physical == format.ByteArray {
		size = 4 * count
	}
	if err := c.reserve(size); err != nil {
		return v, err
	}
	err = safely("a page", func() error {
		decoded, err := kind.Decode(kind.NewValues(v.data, nil), data, decoder)
		v.data, v.offsets = decoded.Data()
		return err
	})
	switch c.physical {
	case format.Boolean:
		v.count = 8 * len(v.data)
	case format.ByteArray:
		v.count = len(v.offsets) - 1
	default:
		v.count = len(v.data) / v.step
	}
	if err == nil && (v.count < count || !slices.IsSorted(v.offsets)) {
		err = errCount
	}
	v.count = count
	return v, err
}

// checkValues gives what the library can be handed for count values.
func (c *column) checkValues(encoding format.Encoding, data []byte, count int) (_ []byte, err error) {
	switch {
	case encoding == format.Plain && c.physical != format.Boolean && c.size > 0:
		data = data[:min(len(data), count*c.size)]
	case encoding == format.Plain, encoding == format.ByteStreamSplit && len(data) == count*c.size:
	case encoding == format.DeltaBinaryPacked:
		_, err = checkDeltas(data, 64, count)
	case encoding == format.DeltaLengthByteArray:
		_, err = checkDeltas(data, 32, count)
	case encoding == format.DeltaByteArray:
		err = c.checkPrefixes(data, count)
	default:
		err = malformed("a page is damaged, or the encoding %s is not supported for %s", encoding, c.physical)
	}
	return slices.Clip(data), err
}

// checkPrefixes reserves what DELTA_BYTE_ARRAY adds by repeating the start of each value.
func (c *column) checkPrefixes(data []byte, count int) error {
	suffixes, err := checkDeltas(data, 32, count)
	if err == nil {
		_, err = checkDeltas(suffixes, 32, count)
	}
	if err = cmp.Or(err, c.reserve(8*count)); err != nil {
		return err
	}
	size := len(suffixes)
	if err := safely("a page", func() error {
		prefixes, err := pq.DeltaBinaryPacked.DecodeInt32(nil, data)
		for _, prefix := range prefixes {
			size += int(uint32(prefix))
		}
		return err
	}); err != nil {
		return err
	}
	return c.reserve(size)
}
