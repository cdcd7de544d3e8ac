// Package diskspace measures the room on a file system.
package diskspace

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
)

const defaultReserve, leastReserve = 512 << 20, 128 << 20

// Reserve is the free space below which a repository takes in no more, given its setting or 0.
func Reserve(setting int64) int64 { return max(cmp.Or(setting, defaultReserve), leastReserve) }

// Free is the space that this user may still fill.
func Free(dir string) (int64, error) {
	free, _, err := freeAndUsed(dir)
	return free, err
}

// Room is how much a repository in dir, which need not exist yet, could take in.
func Room(dir string) (int64, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return 0, err
	}
	free, err := Free(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return Room(parent)
	}
	return max(free-defaultReserve, 0), err
}
