package avro

import (
	"errors"
	"fmt"
	"io"
)

// The decoder sees a block through a window, because some programs write a whole
// table as one block.
//
//  1. An ordinary block fits the window. In a larger one, a row that runs past
//     the window is decoded again after a slide.
//  2. The window grows only for a row that needs it, and only once the block is
//     known to have that many bytes.
//  3. Snappy cannot be streamed, so its window is the whole block.
type window struct {
	// rest is the block's data after the window, or nil if there is none.
	rest io.Reader
	// base is where the window starts in the block's data.
	base int64
	// total is the size of the block's data, or unmeasured.
	total int64
}

const (
	windowBytes = keptBytes / 2
	unmeasured  = -1
)

var errLeftover = errors.New("bytes are left over after the last row of the block")

// load readies the decoder at an offset in the data of the current block.
func (c *container) load(offset int64) error {
	if err := c.openWindow(offset); err != nil {
		return c.blame(err)
	}
	if err := c.checkSync(); err != nil {
		return err
	}
	if c.left == 0 && len(c.decoder.data) > 0 {
		return c.blame(errLeftover)
	}
	c.loaded = true
	return nil
}

func (c *container) openWindow(offset int64) error {
	c.window = window{base: offset, total: unmeasured}
	size := int64(4 * blockTarget)
	switch c.codec {
	case codecSnappy:
		return c.openSnappy(offset)
	case codecNone:
		c.total = c.block.size
		size = max(min(c.total-offset, windowBytes), 0)
	}
	if err := c.openStream(offset); err != nil {
		return err
	}
	return c.fill(sized(c.decoder.data, int(size)), 0)
}

func (c *container) openSnappy(offset int64) error {
	c.section = c.in.section(c.block.data, c.block.size)
	stored := sized(c.stored, int(c.block.size))
	c.stored = reuse(stored)
	if _, err := io.ReadFull(&c.section, stored); err != nil {
		return err
	}
	data, err := unsnappy(c.decoder.data, stored)
	if err != nil {
		return err
	}
	if offset > int64(len(data)) {
		return errShort
	}
	c.decoder.reset(data)
	c.base, c.total, c.decoder.at = 0, int64(len(data)), int(offset)
	return nil
}

// openStream makes rest begin at an offset in the block's data.
func (c *container) openStream(offset int64) (err error) {
	if c.codec == codecNone {
		c.section = c.in.section(c.block.data+offset, c.block.size-offset)
		c.rest = &c.section
		return nil
	}
	c.section = c.in.section(c.block.data, c.block.size)
	if c.rest, err = c.decompressor.open(&c.section); err != nil || offset == 0 {
		return err
	}
	_, err = io.CopyN(io.Discard, c.rest, offset)
	return err
}

// fill makes buffer the window. Its first bytes are in place already.
func (c *container) fill(buffer []byte, filled int) error {
	for c.rest != nil && filled < len(buffer) {
		n, err := c.rest.Read(buffer[filled:])
		if filled += n; errors.Is(err, io.EOF) {
			c.rest = nil
		} else if err != nil {
			return err
		}
	}
	end := c.base + int64(filled)
	if end > maxBlockBytes {
		return errBlockTooLarge
	}
	if end == c.total {
		c.rest = nil
	}
	c.decoder.reset(buffer[:filled])
	return nil
}

// ranOut reports that the decoder failed only for want of a slide.
func (c *container) ranOut() bool { return c.rest != nil && errors.Is(c.decoder.err, errShort) }

// slide moves the start of the window to keep, reads on, and puts the decoder
// back at the row that ran out.
func (c *container) slide(keep int, row mark) error {
	d := &c.decoder
	tail, needed := d.data[keep:], d.needed-int64(keep)
	c.base += int64(keep)
	size := max(windowBytes, 2*int64(len(tail)), needed+blockTarget)
	if size > keptBytes && c.total == unmeasured {
		if err := c.measure(c.base + int64(len(tail))); err != nil {
			return c.blame(err)
		}
	}
	if left := c.total - c.base; c.total != unmeasured {
		if needed > left {
			return c.badRow()
		}
		// The rest of the block belongs to its last row, so grow once for all of it.
		if left < size || c.left == 1 && left <= 4*size {
			size = left
		}
	}
	buffer := sized(reuse(d.data), int(size))
	d.budget = row.budget
	if err := c.fill(buffer, copy(buffer, tail)); err != nil {
		return c.blame(err)
	}
	d.at = row.at - keep
	return nil
}

// measure finds total by a pass that keeps nothing, and comes back to offset.
func (c *container) measure(offset int64) error {
	rest, err := io.Copy(io.Discard, io.LimitReader(c.rest, maxBlockBytes+1-offset))
	if err != nil {
		return err
	}
	if c.total = offset + rest; c.total > maxBlockBytes {
		return errBlockTooLarge
	}
	return c.openStream(offset)
}

// endRow counts a row that the decoder has passed.
func (c *container) endRow() error {
	if c.left == 1 && c.decoder.err == nil {
		if err := c.checkEnd(); err != nil {
			return c.blame(err)
		}
	}
	if c.decoder.err != nil {
		return c.badRow()
	}
	c.row, c.left = c.row+1, c.left-1
	return nil
}

// checkEnd also makes a codec verify the checksum that follows the data.
func (c *container) checkEnd() error {
	if c.decoder.at < len(c.decoder.data) {
		return errLeftover
	}
	if c.rest == nil {
		return nil
	}
	_, err := io.CopyN(io.Discard, c.rest, 1)
	switch {
	case err == nil:
		return errLeftover
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (c *container) badRow() error {
	return malformed("row %d, in the block at byte %d: %v", c.row+1, c.block.start, c.decoder.err)
}

// blame puts an error down to the block, unless the file's stream has failed.
func (c *container) blame(err error) error {
	if c.section.err != nil {
		return c.section.err
	}
	if c.codec != codecNone {
		err = fmt.Errorf("%s: %w", c.codec, err)
	}
	return malformed("the block at byte %d: %v", c.block.start, err)
}
