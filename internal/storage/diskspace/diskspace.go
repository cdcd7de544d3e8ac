// Package diskspace measures the room on a file system.
package diskspace

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// DefaultReserve is the free space below which a repository takes in no more.
const DefaultReserve = 512 << 20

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
	return max(free-DefaultReserve, 0), err
}
