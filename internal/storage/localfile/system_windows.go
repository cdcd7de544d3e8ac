package localfile

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const (
	withoutBlocking = 0
	errOtherDevice  = windows.ERROR_NOT_SAME_DEVICE
)

var transientErrors = map[syscall.Errno]bool{
	windows.ERROR_DISK_FULL: true, windows.ERROR_HANDLE_DISK_FULL: true, windows.ERROR_DISK_QUOTA_EXCEEDED: true,
	windows.ERROR_SHARING_VIOLATION: true, windows.ERROR_LOCK_VIOLATION: true, windows.ERROR_NOT_READY: true,
	windows.ERROR_NETNAME_DELETED: true, windows.ERROR_SEM_TIMEOUT: true, windows.ERROR_TOO_MANY_OPEN_FILES: true,
}

// DetailsOf takes what a stat gave.
func DetailsOf(info fs.FileInfo) Details {
	stat := info.Sys().(*syscall.Win32FileAttributeData)
	created := time.Unix(0, stat.CreationTime.Nanoseconds())
	return Details{Created: created, Changed: created, Accessed: time.Unix(0, stat.LastAccessTime.Nanoseconds()), Owner: -1, Group: -1}
}

// Sync does nothing: Windows cannot sync a directory, so Move writes through.
func (d *Dir) Sync() error { return nil }

// Move renames a file. Without replace, a name that is in use gives fs.ErrExist.
func Move(from *Dir, old string, to *Dir, name string, replace bool) error {
	source, err := windows.UTF16PtrFromString(from.Join(old))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to.Join(name))
	if err != nil {
		return err
	}
	flags := uint32(windows.MOVEFILE_WRITE_THROUGH)
	if replace {
		flags |= windows.MOVEFILE_REPLACE_EXISTING
	}
	return os.NewSyscallError("rename", windows.MoveFileEx(source, target, flags))
}
