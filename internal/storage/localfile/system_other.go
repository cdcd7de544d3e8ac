//go:build unix && !linux && !darwin

package localfile

import (
	"errors"
	"io/fs"
	"syscall"
)

// DetailsOf takes what a stat gave.
func DetailsOf(info fs.FileInfo) Details {
	stat := info.Sys().(*syscall.Stat_t)
	return Details{info.ModTime(), info.ModTime(), info.ModTime(), stat.Ino, int(stat.Uid), int(stat.Gid)}
}

func renameIfFree(int, string, int, string) error { return errors.ErrUnsupported }
