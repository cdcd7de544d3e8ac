package repository

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// machineFaults keep a sound store from opening.
var machineFaults = []syscall.Errno{
	windows.ERROR_ACCESS_DENIED, windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_USER_MAPPED_FILE,
	windows.ERROR_WRITE_PROTECT, windows.ERROR_TOO_MANY_OPEN_FILES, windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_COMMITMENT_LIMIT,
	windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED,
}

// syncDirectory does nothing, because Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
