package repository

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/storage/diskspace"
)

// frontierStep is the most that the kernel allocates for one store to a mapped page.
const frontierStep = 2 << 20

// frontier allocates disk ahead of Badger in the newest log of one kind. A write
// that is under way then survives a disk that fills in an instant.
type frontier struct {
	dir, extension string
	digits         int
	number         uint64
	// used is what the log holds, or a little more.
	used, allocated int64
}

func (f *frontier) path(number uint64) string {
	return filepath.Join(f.dir, fmt.Sprintf("%0*d%s", f.digits, number, f.extension))
}

// advance makes room for a write of up to so many bytes.
func (f *frontier) advance(bytes int64) error {
	f.findNewest()
	if wanted := (f.used+bytes)/frontierStep*frontierStep + frontierStep; wanted > f.allocated {
		if err := diskspace.Allocate(f.path(f.number), wanted); err != nil {
			return fmt.Errorf("%w: %s: %w", ErrDiskFull, f.dir, err)
		}
		f.allocated = wanted
	}
	f.used += bytes
	return nil
}

func (f *frontier) findNewest() {
	exists := func(number uint64) bool {
		_, err := os.Stat(f.path(number))
		return err == nil
	}
	if exists(f.number) && !exists(f.number+1) {
		return
	}
	entries, _ := os.ReadDir(f.dir) // The write itself will report a fault.
	for _, entry := range entries {
		if number, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), f.extension), 10, 32); err == nil && number > f.number {
			f.number, f.used, f.allocated = number, 0, 0
		}
	}
}
