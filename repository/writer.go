package repository

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// smallContent is the size up to which a writer does without a block's buffer.
const smallContent = 16 << 10

var errFinished = errors.New("the content is already finished")

// Writer streams one content.
type Writer struct {
	spool *Spool
	// Until Finish, an extent of claim 0 is a range of the bytes given to Write.
	extents Content
	written int64
	buffer  []byte
	// next is the block that buffer will be. Its claim is 0 until one is full.
	next blockID
	err  error
}

// Write appends bytes to the content. After an error the writer is of no use.
func (w *Writer) Write(p []byte) (int, error) {
	if err := cmp.Or(w.err, w.spool.err); err != nil {
		return 0, err
	}
	for rest := p; len(rest) > 0; {
		n := min(len(rest), blockSize-len(w.buffer))
		if len(w.buffer)+n > max(cap(w.buffer), smallContent) || (w.buffer == nil && w.next.claim != 0) {
			w.buffer = append(newBuffer(), w.buffer...)
		}
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
		if len(w.buffer) == blockSize {
			if w.err = w.sendBlock(); w.err != nil {
				return len(p) - len(rest) - n, w.err
			}
		}
	}
	w.extents = w.extents.plus(Extent{0, w.written, int64(len(p))})
	w.written += int64(len(p))
	return len(p), nil
}

func (w *Writer) sendBlock() error {
	if w.next.claim == 0 {
		w.next.claim = w.spool.newClaim()
	}
	if err := w.spool.send(w.next, w.buffer); err != nil {
		return err
	}
	w.buffer = nil
	w.next.number++
	return w.spool.err
}

// Share appends a range of other content without copying it.
func (w *Writer) Share(from Content, offset, length int64) error {
	if err := cmp.Or(w.err, w.spool.err); err != nil {
		return err
	}
	if size := from.Size(); offset < 0 || length < 0 || length > size-offset {
		return fmt.Errorf("%d bytes at offset %d lie outside content of %d bytes", length, offset, size)
	}
	for _, extent := range from {
		skip := min(offset, extent.Length)
		take := min(length, extent.Length-skip)
		w.extents = w.extents.plus(Extent{extent.Claim, extent.Offset + skip, take})
		offset, length = offset-skip, length-take
	}
	return nil
}

// Finish ends the content and returns it.
func (w *Writer) Finish() (Content, error) {
	if err := cmp.Or(w.err, w.spool.err); err != nil {
		return nil, err
	}
	claim, base := w.next.claim, int64(0)
	switch {
	case claim != 0:
		if len(w.buffer) > 0 {
			w.err = w.sendBlock()
		}
		w.spool.finished = append(w.spool.finished, claim)
	case len(w.buffer) > 0:
		claim, base, w.err = w.spool.addToPack(w.buffer)
		recycle(w.buffer)
	}
	if w.err != nil {
		return nil, w.err
	}
	content := w.extents[:0]
	for _, extent := range w.extents {
		if extent.Claim == 0 {
			extent.Claim, extent.Offset = claim, base+extent.Offset
		}
		content = content.plus(extent)
	}
	*w = Writer{spool: w.spool, err: errFinished}
	return slices.Clip(content), nil
}

// plus appends an extent, or merges it with the last if it follows on from it.
func (c Content) plus(extent Extent) Content {
	if extent.Length == 0 {
		return c
	}
	if n := len(c) - 1; n >= 0 && c[n].Claim == extent.Claim && c[n].Offset+c[n].Length == extent.Offset {
		c[n].Length += extent.Length
		return c
	}
	return append(c, extent)
}
