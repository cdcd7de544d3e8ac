package repository

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
)

const (
	// An extent below smallExtent is likely to share its block with its
	// neighbours in the queue, so the block goes through the cache.
	smallExtent  = blockSize / 4
	cachedBlocks = 12
)

// Read opens content, committed or in a synced spool. The caller must keep
// the content referred to while it reads.
func (r *Repository) Read(content Content) io.ReadSeekCloser {
	return &reader{repository: r, content: content, size: content.Size()}
}

type reader struct {
	repository     *Repository
	content        Content
	size, position int64
	// The extent at index begins at start. Both follow position lazily.
	index int
	start int64
	// own is the last block of a large extent, and shared that of a small one.
	own, shared loadedBlock
	closed      bool
}

type loadedBlock struct {
	id   blockID
	data []byte
}

func (r *reader) Read(p []byte) (int, error) {
	if r.closed {
		return 0, fs.ErrClosed
	}
	if r.position >= r.size {
		return 0, io.EOF
	}
	for r.position < r.start {
		r.index--
		r.start -= r.content[r.index].Length
	}
	for r.position >= r.start+r.content[r.index].Length {
		r.start += r.content[r.index].Length
		r.index++
	}
	extent, skip := r.content[r.index], r.position-r.start
	at := uint64(extent.Offset + skip)
	id, from := blockID{extent.Claim, at / blockSize}, int64(at%blockSize)
	data, err := r.load(id, extent.Length < smallExtent)
	if err != nil {
		return 0, err
	}
	to := min(from+extent.Length-skip, blockSize)
	if to > int64(len(data)) {
		return 0, r.repository.content.damaged(id, "is too short")
	}
	n := copy(p, data[from:to])
	r.position += int64(n)
	return n, nil
}

func (r *reader) load(id blockID, small bool) (data []byte, err error) {
	if r.own.id == id {
		return r.own.data, nil
	}
	if r.shared.id == id {
		return r.shared.data, nil
	}
	repository := r.repository
	if err := repository.enter(); err != nil {
		return nil, err
	}
	defer repository.users.Done()
	if small {
		if data = repository.cache.get(id); data == nil {
			if data, err = repository.content.get(id, nil); err != nil {
				return nil, err
			}
			repository.cache.add(loadedBlock{id, data})
		}
		r.shared = loadedBlock{id, data}
		return data, nil
	}
	buffer := r.own.data
	if buffer == nil {
		buffer = newBuffer()
	}
	r.own = loadedBlock{}
	if data, err = repository.content.get(id, buffer); err != nil {
		return nil, err
	}
	r.own = loadedBlock{id, data}
	return data, nil
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += r.position
	case io.SeekEnd:
		offset += r.size
	default:
		return 0, fmt.Errorf("seek in content: unknown origin %d", whence)
	}
	if offset < 0 {
		return 0, errors.New("seek to before the start of the content")
	}
	r.position = offset
	return offset, nil
}

func (r *reader) Close() error {
	recycle(r.own.data)
	*r = reader{closed: true}
	return nil
}

// blockCache holds the blocks last used, newest first. A block never changes
// and its ID is never used again, so nothing here goes stale.
type blockCache struct {
	mu     sync.Mutex
	blocks [cachedBlocks]loadedBlock
}

func (c *blockCache) get(id blockID) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.blocks[:], func(block loadedBlock) bool { return block.id == id })
	if i < 0 {
		return nil
	}
	c.promote(i, c.blocks[i])
	return c.blocks[0].data
}

func (c *blockCache) add(block loadedBlock) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.promote(cachedBlocks-1, block)
}

// promote puts block first, at the cost of the one at i.
func (c *blockCache) promote(i int, block loadedBlock) {
	copy(c.blocks[1:], c.blocks[:i])
	c.blocks[0] = block
}
