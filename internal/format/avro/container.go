package avro

import (
	"errors"
	"io"
	"math"

	"github.com/levada-flow/levada/internal/format/rowfile"
)

// Position is a place between two rows. Block is the offset of the block that holds the
// next row, Skip the number of rows before it in that block, and Offset their size, decompressed.
type Position = rowfile.Position

// block locates one block in the file.
type block struct {
	// Its frame begins at start, size bytes of data at data, and the next block at end.
	start, data, size, end int64
	rows                   int64
}

// container walks the blocks of a file, for the Reader and the Splitter.
//
//  1. The next row is in block, unless left is 0; then it is after block.end.
//  2. A block is entered by its frame alone. Its rows count only once its sync
//     marker is checked, by load or by pass.
//  3. If loaded, the decoder stands at the next row.
type container struct {
	header
	in           *source
	decompressor decompressor
	// section is the current block as it is stored, and stored a buffer for it.
	section section
	stored  []byte

	block  block
	left   int64
	row    int64
	loaded bool
	window
	decoder decoder
}

func openContainer(file io.ReadSeeker) (container, error) {
	in, err := newSource(file)
	if err != nil {
		return container{}, err
	}
	h, err := readHeader(in)
	return container{header: h, in: in, decompressor: decompressor{codec: h.codec}, block: block{end: h.size}, decoder: decoder{budget: freeItems}}, err
}

// Position is the place of the next row.
func (c *container) Position() Position {
	if c.left == 0 {
		return Position{Block: c.block.end, Row: c.row}
	}
	var offset int64
	if c.loaded {
		offset = c.base + int64(c.decoder.at)
	}
	return Position{Block: c.block.start, Skip: c.block.rows - c.left, Offset: offset, Row: c.row}
}

// Resume goes to a Position that the same file gave, forwards or backwards.
func (c *container) Resume(p Position) error {
	if p == (Position{}) {
		p.Block = c.size
	}
	foreign := malformed("row %d at byte %d is no position in this file", p.Row, p.Block)
	if p.Block < c.size || p.Block > c.in.size || p.Skip < 0 || p.Skip > p.Row || p.Offset < 0 || p.Offset > maxBlockBytes {
		return foreign
	}
	c.block, c.left, c.row, c.loaded = block{end: p.Block}, 0, p.Row-p.Skip, false
	c.decoder.budget = freeItems
	if err := c.checkSync(); err != nil || p.Skip == 0 {
		return err
	}
	if err := c.enter(); errors.Is(err, io.EOF) || err == nil && p.Skip >= c.left {
		return foreign
	} else if err != nil {
		return err
	}
	c.row, c.left = p.Row, c.left-p.Skip
	return c.load(p.Offset)
}

// enter moves on to a block that has rows left, or gives io.EOF.
func (c *container) enter() error {
	for c.left == 0 {
		c.loaded, c.window = false, window{}
		c.decoder = decoder{data: reuse(c.decoder.data), scratch: reuse(c.decoder.scratch), budget: c.decoder.budget}
		if c.block.end == c.in.size {
			return io.EOF
		}
		if err := c.readFrame(); err != nil {
			return err
		}
		if c.left == 0 {
			if err := c.load(0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *container) readFrame() (err error) {
	b := block{start: c.block.end}
	if err = c.in.seek(b.start); err != nil {
		return err
	}
	if b.rows, err = c.in.long(); err != nil {
		return err
	}
	if b.size, err = c.in.long(); err != nil {
		return err
	}
	b.data, b.end = c.in.offset, c.in.offset+b.size+syncSize
	switch {
	case b.size < 0 || b.size > maxBlockBytes+maxExpansion(maxBlockBytes):
		return malformed("the block at byte %d states a size of %d bytes, and the limit is %d MiB", b.start, b.size, maxBlockBytes>>20)
	case b.end > c.in.size:
		return c.in.truncated()
	case b.rows < 0 || b.rows > c.mostRows(b) || b.rows > math.MaxInt64-c.row:
		return malformed("the block at byte %d states %d rows in %d bytes", b.start, b.rows, b.size)
	}
	c.block, c.left = b, b.rows
	return nil
}

// mostRows takes a byte for a row. Rows of no bytes are bounded over the whole file.
func (c *container) mostRows(b block) int64 {
	switch {
	case c.plan.root.empty:
		return freeItems + itemsPerByte*c.in.size - c.row
	case c.codec == codecNone:
		return b.size
	}
	return maxBlockBytes
}

func (c *container) checkSync() error {
	at := c.block.end - syncSize
	if err := c.in.seek(at); err != nil {
		return err
	}
	marker, err := c.in.buffered.Peek(syncSize)
	if err != nil {
		return c.in.streamError(err)
	}
	if [syncSize]byte(marker) != c.sync {
		return malformed("the sync marker at byte %d is wrong", at)
	}
	return nil
}

// pass steps over a block that was just entered, without reading its data.
func (c *container) pass() error {
	if err := c.checkSync(); err != nil {
		return err
	}
	c.row, c.left = c.row+c.left, 0
	return nil
}
