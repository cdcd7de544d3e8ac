//go:build unix

package diskspace

import "golang.org/x/sys/unix"

// Free is the space that this user may still fill.
func Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // The types differ by system.
}
