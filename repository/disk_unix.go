//go:build unix

package repository

import (
	"errors"
	"os"
	"syscall"
)

// machineFaults keep a sound store from opening.
var machineFaults = []syscall.Errno{syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EMFILE, syscall.ENOMEM, syscall.ENOSPC, syscall.EDQUOT, syscall.ENODEV}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
