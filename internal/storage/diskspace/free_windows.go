package diskspace

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

func freeAndUsed(dir string) (free, used int64, err error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, 0, err
	}
	var available, total uint64
	err = windows.GetDiskFreeSpaceEx(path, &available, &total, nil)
	return int64(available), int64(total - available), err
}

func allocated(info fs.FileInfo) int64 { return info.Size() }
