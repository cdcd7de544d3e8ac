package parquet

import "github.com/parquet-go/parquet-go/format"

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
//
// It goes from page to page itself, since parquet-go's Pages allow no check
// between decompressing and decoding, and make up the values that a page lacks.
type column struct {
	*pager
	leaf
	maxDefinition, maxRepetition int

	codec format.CompressionCodec
	// offset is the next page's. inChunk and inPage count the entries not yet peeked at.
	offset, inChunk, inPage int64
	dictionary              vector
	page

	// peeked says that definition and repetition are the next entry's.
	peeked                 bool
	definition, repetition int
}

func (c *column) start(place *chunkPlace) {
	about := &place.About
	c.codec, c.offset, c.inChunk, c.inPage, c.peeked = about.Codec, about.Data, about.Values, 0, false
	if about.Dictionary > 0 && (about.Dictionary < about.Data || about.Data == 0) {
		c.offset = about.Dictionary
	}
	c.open, c.page, c.dictionary = 0, page{}, vector{} // all columns start together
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
	if c.maxDefinition > 0 {
		c.definition = c.definitions.next()
	}
	if c.maxRepetition > 0 {
		c.repetition = c.repetitions.next()
	}
	if min(c.definition, c.repetition) < 0 || c.definition > c.maxDefinition || c.repetition > c.maxRepetition {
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
	index := c.taken
	if c.taken++; c.indexed {
		index = c.indexes.next()
	}
	if index < 0 || index >= c.values.count {
		return nil, false, errCount
	}
	return c.at(&c.values, index), true, nil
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
		return 0, c.readDictionary(&header, body)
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
	c.inPage = count
	return 0, c.readPage(&header, body, int(count))
}
