//go:build unix

package diskspace

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func freeAndUsed(dir string) (free, used int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	block := int64(stat.Bsize) //nolint:unconvert // The types differ by system.
	return int64(stat.Bavail) * block, int64(stat.Blocks-stat.Bfree) * block, err
}

func allocated(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Blocks * 512
	}
	return info.Size()
}
