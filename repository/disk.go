package repository

import (
	"fmt"

	"github.com/levada-flow/levada/internal/storage/diskspace"
)

// Badger writes through sparse mapped files, where a full disk is a SIGBUS and
// not an error. So each kind of write asks first for this much free space.
const (
	leastToIngest = 96 << 20
	roomToWrite   = 64 << 20
	roomToRewrite = valueLogSize + outboxBlocks*blockSize + roomToDelete
	// Even a deletion can set off the flush of a memtable, and then a compaction.
	roomToDelete = 32 << 20
	// Closing a store writes its memtable out.
	roomToClose = 16 << 20
)

type disk struct {
	path      string
	minFree   int64
	freeSpace func(dir string) (int64, error)
}

func newDisk(path string, options Options) disk {
	d := disk{path, diskspace.Reserve(options.MinFree), options.freeSpace}
	if d.freeSpace == nil {
		d.freeSpace = diskspace.Free
	}
	return d
}

func (d *disk) roomToIngest() int64 { return max(d.minFree/2, leastToIngest) }

func (d *disk) low() bool {
	free, err := d.freeSpace(d.path)
	return err == nil && free < d.minFree
}

func (d *disk) require(room int64) error {
	free, err := d.freeSpace(d.path)
	if err != nil {
		return fmt.Errorf("measure the free space in %s: %w", d.path, err)
	}
	if free < room {
		return fmt.Errorf("%w: %w; make room or move the directory to a larger disk, then run again",
			ErrDiskFull, diskspace.Shortage{Dir: d.path, Free: free, Need: room})
	}
	return nil
}

// LowOnDisk reports that no more data should be brought in. It is cheap.
func (r *Repository) LowOnDisk() bool { return r.disk.low() }

// Room returns the directory, and how much may be brought in before it is low on disk.
func (r *Repository) Room() (dir string, room int64, err error) {
	free, err := r.disk.freeSpace(r.disk.path)
	return r.disk.path, max(free-r.disk.minFree, 0), err
}
