package diskspace

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Allocate gives disk to the first bytes of a sparse file, and keeps its size.
// It fails only for lack of room: where this cannot be done, it does nothing.
func Allocate(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		defer file.Close()
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, bytes)
		}
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
