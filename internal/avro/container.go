package avro

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// Position is a place between two rows of one file. The zero Position is the start.
type Position struct {
	// Block is the offset of the block that holds the next row.
	Block int64
	// Skip is the number of rows before it in that block.
	Skip int64
	// Row is the number of rows before it in the file.
	Row int64
}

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
	stored       []byte

	block   block
	left    int64
	row     int64
	loaded  bool
	decoder decoder
}

func openContainer(file io.ReadSeeker) (container, error) {
	in, err := newSource(file)
	if err != nil {
		return container{}, err
	}
	h, err := readHeader(in)
	return container{header: h, in: in, decompressor: decompressor{codec: h.codec}, block: block{end: h.size}}, err
}

// Position is the place of the next row.
func (c *container) Position() Position {
	if c.left == 0 {
		return Position{Block: c.block.end, Row: c.row}
	}
	return Position{Block: c.block.start, Skip: c.block.rows - c.left, Row: c.row}
}

// Resume goes to a Position that the same file gave, forwards or backwards.
func (c *container) Resume(p Position) error {
	if p == (Position{}) {
		p.Block = c.size
	}
	foreign := malformed("row %d at byte %d is no position in this file", p.Row, p.Block)
	if p.Block < c.size || p.Block > c.in.size || p.Skip < 0 || p.Skip > p.Row {
		return foreign
	}
	c.block, c.left, c.row, c.loaded = block{end: p.Block}, 0, p.Row-p.Skip, false
	if err := c.checkSync(); err != nil || p.Skip == 0 {
		return err
	}
	if err := c.enter(); errors.Is(err, io.EOF) || err == nil && p.Skip >= c.left {
		return foreign
	} else if err != nil {
		return err
	}
	if err := c.load(); err != nil {
		return err
	}
	for range p.Skip {
		c.decoder.skip(c.plan.root, 0)
		if err := c.endRow(); err != nil {
			return err
		}
	}
	return nil
}

// enter moves on to a block that has rows left, or gives io.EOF.
func (c *container) enter() error {
	for c.left == 0 {
		c.loaded, c.stored = false, reuse(c.stored)
		c.decoder = decoder{data: reuse(c.decoder.data), scratch: reuse(c.decoder.scratch)}
		if c.block.end == c.in.size {
			return io.EOF
		}
		if err := c.readFrame(); err != nil {
			return err
		}
		if c.left == 0 {
			if err := c.load(); err != nil {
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
	mostBytes := int64(maxBlockBytes)
	if c.codec == codecNone {
		mostBytes = b.size
	}
	switch {
	case b.size < 0 || b.size > maxBlockBytes+maxBlockBytes/64:
		return malformed("the block at byte %d states a size of %d bytes, and the limit is %d MiB", b.start, b.size, maxBlockBytes>>20)
	case b.end > c.in.size:
		return c.in.truncated()
	case b.rows < 0 || b.rows > c.mostRows(mostBytes) || b.rows > math.MaxInt64-c.row:
		return malformed("the block at byte %d states %d rows in %d bytes", b.start, b.rows, b.size)
	}
	c.block, c.left = b, b.rows
	return nil
}

func (c *container) mostRows(size int64) int64 {
	if c.plan.root.empty {
		return freeItems
	}
	return size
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

// load readies the decoder for a block that was just entered.
func (c *container) load() error {
	buffer := &c.stored
	if c.codec == codecNone {
		buffer = &c.decoder.data
	}
	if err := c.in.seek(c.block.data); err != nil {
		return err
	}
	data, err := c.in.read(*buffer, c.block.size)
	if err != nil {
		return err
	}
	if err := c.checkSync(); err != nil {
		return err
	}
	if c.codec != codecNone {
		c.stored = reuse(data)
		if data, err = c.decompressor.decompress(c.decoder.data, data, c.plausible); err != nil {
			return malformed("the %s block at byte %d: %v", c.codec, c.block.start, err)
		}
	}
	if size := int64(len(data)); c.left > c.mostRows(size) || c.left == 0 && size > 0 {
		return malformed("the block at byte %d states %d rows in %d bytes", c.block.start, c.left, size)
	}
	c.decoder.reset(data)
	c.loaded = true
	return nil
}

// plausible refuses the start of a large block if its rows end there, or are bad.
func (c *container) plausible(start []byte) error {
	var d decoder
	d.reset(start)
	for i := int64(0); i < c.left && d.err == nil; i++ {
		d.skip(c.plan.root, 0)
	}
	switch {
	case d.err == nil && d.at < len(start):
		return errLeftover
	case errors.Is(d.err, errShort):
		return nil
	}
	return d.err
}

var errLeftover = errors.New("bytes are left over after the last row of the block")

// endRow counts a row that the decoder has passed.
func (c *container) endRow() error {
	d := &c.decoder
	if d.err == nil && c.left == 1 && d.at < len(d.data) {
		d.err = errLeftover
	}
	if d.err != nil {
		return fmt.Errorf("%w: row %d, in the block at byte %d: %w", ErrMalformed, c.row+1, c.block.start, d.err)
	}
	c.row, c.left = c.row+1, c.left-1
	return nil
}
