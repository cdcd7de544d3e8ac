package parquet

import (
	"errors"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// pager is what the columns of a reader share.
type pager struct {
	source
	decompressor
	packed []byte
	// open is the size of all the columns' pages and dictionaries.
	open int
}

// column reads the entries of one leaf of the schema in one row group. An entry
// is a value, or a null or an empty list at some level above it.
type column struct {
	*pager
	leaf
	maxDefinition, maxRepetition uint64

	codec format.CompressionCodec
	// offset is the next page's. inChunk and inPage count the entries not yet peeked at.
	offset, inChunk, inPage  int64
	page                     []byte
	dictionary               dictionary
	definitions, repetitions hybrid
	values                   values

	// peeked says that definition and repetition are the next entry's.
	peeked                 bool
	definition, repetition uint64
}

func (c *column) start(place *chunkPlace) {
	about := &place.About
	c.codec, c.offset, c.inChunk, c.inPage, c.peeked = about.Codec, about.Data, about.Values, 0, false
	if about.Dictionary > 0 && (about.Dictionary < about.Data || about.Data == 0) {
		c.offset = about.Dictionary
	}
	c.open -= len(c.page) + len(c.dictionary.data)
	c.page, c.dictionary, c.definitions, c.repetitions = nil, dictionary{}, hybrid{}, hybrid{}
	c.values = values{physical: c.physical, size: c.size, dictionary: &c.dictionary}
}

func (c *column) done() bool { return !c.peeked && c.inChunk == 0 }

func (c *column) peek() error {
	if c.peeked {
		return nil
	}
	for c.inPage == 0 {
		if _, err := c.nextPage(0); err != nil {
			return err
		}
	}
	c.inPage, c.inChunk, c.peeked = c.inPage-1, c.inChunk-1, true
	defined, repeated := true, true
	if c.maxDefinition > 0 {
		c.definition, defined = c.definitions.next()
	}
	if c.maxRepetition > 0 {
		c.repetition, repeated = c.repetitions.next()
	}
	if !defined || !repeated || c.definition > c.maxDefinition || c.repetition > c.maxRepetition {
		return malformed("a page's levels are damaged")
	}
	return nil
}

// next consumes an entry, and gives its value if it has one.
func (c *column) next() (raw []byte, present bool, err error) {
	if err := c.peek(); err != nil {
		return nil, false, err
	}
	if c.peeked = false; c.definition < c.maxDefinition {
		return nil, false, nil
	}
	if raw, present = c.values.next(); !present {
		return nil, false, errShortPage
	}
	return raw, true, nil
}

// skip passes over rows, and over whole pages without reading them where it can.
func (c *column) skip(rows int64) error {
	for rows > 0 && c.inPage == 0 && c.maxRepetition == 0 {
		passed, err := c.nextPage(rows)
		if err != nil {
			return err
		}
		rows -= passed
	}
	for rows > 0 {
		_, _, err := c.next()
		if err == nil && c.maxRepetition > 0 && !c.done() {
			err = c.peek()
		}
		if err != nil {
			return err
		}
		if !c.peeked || c.repetition == 0 {
			rows--
		}
	}
	return nil
}

// nextPage opens a page, or passes one that has no more than unwanted entries.
func (c *column) nextPage(unwanted int64) (passed int64, err error) {
	if c.inChunk <= 0 {
		return 0, malformed("it has fewer values than its row group has rows")
	}
	header, err := c.readHeader()
	if err != nil {
		return 0, err
	}
	body := c.offset
	c.offset += int64(header.CompressedPageSize)
	var count int64
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		if c.dictionary.data, err = c.readBody(c.dictionary.data, &header, body); err != nil {
			return 0, err
		}
		return 0, c.dictionary.load(header.DictionaryPageHeader.V.NumValues, c.size)
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		count = int64(header.DataPageHeader.V.NumValues)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		count = int64(header.DataPageHeaderV2.V.NumValues)
	default:
		return 0, malformed("a page is of an unknown type")
	}
	if count < 0 || count > c.inChunk {
		return 0, malformed("a page has more values than its column")
	}
	if count <= unwanted {
		c.inChunk -= count
		return count, nil
	}
	if c.page, err = c.readBody(c.page, &header, body); err != nil {
		return 0, err
	}
	c.inPage = count
	return 0, c.startPage(&header)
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

// readBody replaces old with the page, decompressed.
func (c *column) readBody(old []byte, header *format.PageHeader, offset int64) (page []byte, err error) {
	size := int(header.UncompressedPageSize)
	if size > maxPageBytes || header.CompressedPageSize > maxPageBytes || c.open-len(old)+size > maxOpenBytes {
		return old, malformed("a page passes %d MiB, or the pages of a row %d MiB together; have the file written with smaller row groups",
			maxPageBytes>>20, maxOpenBytes>>20)
	}
	packed, err := c.read(c.packed, offset, int64(header.CompressedPageSize))
	if err != nil {
		return old, err
	}
	c.packed = reuse(packed)
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(packed) {
		return old, malformed("a page does not match its checksum")
	}
	// The second version leaves its levels, and perhaps all, uncompressed.
	codec, levels := c.codec, 0
	if second := &header.DataPageHeaderV2.V; header.Type == format.DataPageV2 {
		levels = int(second.RepetitionLevelsByteLength) + int(second.DefinitionLevelsByteLength)
		if levels < 0 || levels > min(size, len(packed)) {
			return old, errShortPage
		}
		if second.IsCompressed.Valid && !second.IsCompressed.V || levels == len(packed) {
			codec = format.Uncompressed
		}
	}
	if cap(old) <= 2*size {
		page = old[:0]
	}
	if page, err = c.expand(append(page, packed[:levels]...), packed[levels:], size-levels, codec); err != nil {
		return old, err
	}
	c.open += size - len(old)
	return page, nil
}

func (c *column) startPage(header *format.PageHeader) error {
	page := cursor{data: c.page}
	var repetitions, definitions []byte
	first, second := &header.DataPageHeader.V, &header.DataPageHeaderV2.V
	encoding := first.Encoding
	if header.Type == format.DataPageV2 {
		encoding = second.Encoding
		repetitions, definitions = page.take(uint64(second.RepetitionLevelsByteLength)), page.take(uint64(second.DefinitionLevelsByteLength))
	} else {
		if c.maxRepetition > 0 && first.RepetitionLevelEncoding != format.RLE || c.maxDefinition > 0 && first.DefinitionLevelEncoding != format.RLE {
			return malformed("its levels have an encoding other than RLE, which is not supported")
		}
		if c.maxRepetition > 0 {
			repetitions = page.prefixed()
		}
		if c.maxDefinition > 0 {
			definitions = page.prefixed()
		}
	}
	c.repetitions, c.definitions = newHybrid(repetitions, bits.Len64(c.maxRepetition)), newHybrid(definitions, bits.Len64(c.maxDefinition))
	return c.values.start(encoding, page.data)
}
