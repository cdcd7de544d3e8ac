//go:build unix

package localfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	withoutBlocking = syscall.O_NONBLOCK
	errOtherDevice  = syscall.EXDEV
)

var transientErrors = map[syscall.Errno]bool{
	syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EIO: true, syscall.EROFS: true, syscall.ESTALE: true,
	syscall.EMFILE: true, syscall.ENFILE: true, syscall.ENOMEM: true, syscall.EAGAIN: true, syscall.EINTR: true,
	syscall.ETIMEDOUT: true, syscall.ENOTCONN: true, syscall.EHOSTDOWN: true,
}

func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}

// Sync makes the directory's names durable, on a file system that can.
func (d *Dir) Sync() error {
	file, err := d.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); !unsupported(err) {
		return err
	}
	return nil
}

// Move renames a file, atomically. Without replace, a name that is in use gives fs.ErrExist.
func Move(from *Dir, old string, to *Dir, name string, replace bool) error {
	source, err := from.Open(".")
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.Open(".")
	if err != nil {
		return err
	}
	defer target.Close()
	if replace {
		err = unix.Renameat(int(source.Fd()), old, int(target.Fd()), name)
	} else if err = renameIfFree(int(source.Fd()), old, int(target.Fd()), name); unsupported(err) {
		err = linkIfFree(int(source.Fd()), old, int(target.Fd()), name)
	}
	return os.NewSyscallError("rename", err)
}

// linkIfFree is for file systems, such as NFS, whose rename always replaces.
func linkIfFree(source int, old string, target int, name string) error {
	err := unix.Linkat(source, old, target, name, 0)
	if err == nil {
		return unix.Unlinkat(source, old, 0)
	}
	if !unsupported(err) && !errors.Is(err, syscall.EPERM) {
		return err
	}
	// With no links either, a look is all that is left.
	if err = unix.Fstatat(target, name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW); err == nil {
		return syscall.EEXIST
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return unix.Renameat(source, old, target, name)
}
