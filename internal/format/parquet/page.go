package parquet

import (
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

type page struct {
	body                              []byte
	definitions, repetitions, indexes runs
	// values are taken by indexes if indexed, and else in order; taken counts those.
	values  vector
	indexed bool
	taken   int
	// reserved is its part of pager.open.
	reserved int
}

func (c *column) readHeader() (header format.PageHeader, err error) {
	// Statistics can make a header as long as two values.
	for window := int64(256); ; window *= 8 {
		window = min(window, c.end-c.offset)
		if c.packed, err = c.read(c.packed, c.offset, window); err != nil {
			return header, err
		}
		size, err := unmarshal(c.packed, &header)
		if errors.Is(err, io.ErrUnexpectedEOF) && window < min(c.end-c.offset, maxFooterBytes) {
			continue
		}
		if err != nil || header.CompressedPageSize < 0 || header.UncompressedPageSize < 0 {
			return header, malformed("a page's header is damaged")
		}
		c.offset += int64(size)
		return header, nil
	}
}

// reserve counts memory that the page is about to take.
func (c *column) reserve(size int) error {
	if c.reserved, c.open = c.reserved+size, c.open+size; size < 0 || c.reserved > maxPageBytes || c.open > maxOpenBytes {
		return malformed("a page passes %d MiB, or the pages of a row %d MiB together; have the file written with smaller row groups",
			maxPageBytes>>20, maxOpenBytes>>20)
	}
	return nil
}

// readBody replaces the page, and decompresses the new one into body.
// The second version's levels, which are never compressed, are returned.
func (c *column) readBody(header *format.PageHeader, offset int64) (levels []byte, err error) {
	size, old := int(header.UncompressedPageSize), c.body
	if c.open, c.page = c.open-c.reserved, (page{}); cap(old) > 2*size {
		old = nil
	}
	if err := c.reserve(max(size, int(header.CompressedPageSize))); err != nil {
		return nil, err
	}
	packed, err := c.read(c.packed, offset, int64(header.CompressedPageSize))
	if err != nil {
		return nil, err
	}
	c.packed = reuse(packed)
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(packed) {
		return nil, malformed("a page does not match its checksum")
	}
	codec, body := c.codec, cursor{data: packed}
	if second := &header.DataPageHeaderV2.V; header.Type == format.DataPageV2 {
		levels = slices.Clone(body.take(uint64(second.RepetitionLevelsByteLength) + uint64(second.DefinitionLevelsByteLength)))
		if second.IsCompressed.Valid && !second.IsCompressed.V || len(body.data) == 0 {
			codec = format.Uncompressed
		}
	}
	if body.short || len(levels) > size {
		return nil, errCount
	}
	c.body, err = c.expand(old, body.data, size-len(levels), codec)
	return levels, err
}

func (c *column) readDictionary(header *format.PageHeader, offset int64) (err error) {
	count := int(header.DictionaryPageHeader.V.NumValues)
	if count < 0 {
		return errCount
	}
	if _, err = c.readBody(header, offset); err == nil {
		c.dictionary, err = c.decodeValues(format.Plain, c.body, count)
	}
	c.page = page{} // the dictionary keeps the body, and what was reserved
	return err
}

func (c *column) readPage(header *format.PageHeader, offset int64, count int) error {
	levels, err := c.readBody(header, offset)
	if err != nil {
		return err
	}
	body := cursor{data: c.body}
	var repetitions, definitions []byte
	first, second := &header.DataPageHeader.V, &header.DataPageHeaderV2.V
	encoding := first.Encoding
	if header.Type == format.DataPageV2 {
		both := cursor{data: levels}
		encoding, repetitions = second.Encoding, both.take(uint64(second.RepetitionLevelsByteLength))
		definitions = both.data
	} else {
		if c.maxRepetition > 0 && first.RepetitionLevelEncoding != format.RLE || c.maxDefinition > 0 && first.DefinitionLevelEncoding != format.RLE {
			return malformed("its levels have an encoding other than RLE, which is not supported")
		}
		if c.maxRepetition > 0 {
			repetitions = body.prefixed()
		}
		if c.maxDefinition > 0 {
			definitions = body.prefixed()
		}
	}
	c.repetitions, c.definitions = newRuns(repetitions, bits.Len(uint(c.maxRepetition))), newRuns(definitions, bits.Len(uint(c.maxDefinition)))
	switch {
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // older writers use it
		width := body.byte()
		c.values, c.indexes, c.indexed = c.dictionary, newRuns(body.data, int(width)), true
	case encoding == format.RLE && c.physical == format.Boolean:
		c.values, c.indexes, c.indexed = vector{data: []byte{0b10}, count: 2}, newRuns(body.prefixed(), 1), true
	default:
		if count, err = c.countValues(count); err == nil {
			c.values, err = c.decodeValues(encoding, body.data, count)
		}
	}
	return err
}

// countValues looks ahead for the entries that have a value.
func (c *column) countValues(entries int) (count int, err error) {
	if c.maxDefinition == 0 {
		return entries, nil
	}
	ahead := c.definitions
	for range entries {
		if level := ahead.next(); level < 0 {
			return 0, errCount
		} else if level == c.maxDefinition {
			count++
		}
	}
	return count, nil
}
