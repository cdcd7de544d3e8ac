package localfile

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// DetailsOf takes what a stat gave.
func DetailsOf(info fs.FileInfo) Details {
	stat := info.Sys().(*syscall.Stat_t)
	return Details{
		time.Unix(stat.Birthtimespec.Unix()), time.Unix(stat.Ctimespec.Unix()), time.Unix(stat.Atimespec.Unix()),
		stat.Ino, int(stat.Uid), int(stat.Gid),
	}
}

func renameIfFree(source int, old string, target int, name string) error {
	return unix.RenameatxNp(source, old, target, name, unix.RENAME_EXCL)
}
