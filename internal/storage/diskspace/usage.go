package diskspace

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/dustin/go-humanize"
)

// Shortage is why a write was refused.
type Shortage struct {
	Dir        string
	Free, Need int64
}

func (s Shortage) Error() string {
	return fmt.Sprintf("%s has %s free, and %s must stay free", s.Dir, humanize.IBytes(uint64(s.Free)), humanize.IBytes(uint64(s.Need)))
}

// Usage divides a file system between a directory, all other files, and nothing.
type Usage struct{ Own, Others, Free int64 }

// Reach is how large the directory could grow beside the other files.
func (u Usage) Reach() int64 { return u.Own + u.Free }

// Measure visits every file in dir. They may come and go meanwhile.
func Measure(dir string) (u Usage, err error) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				u.Own += allocated(info)
			}
		}
		return nil
	})
	free, used, err := freeAndUsed(dir)
	u.Free, u.Others = free, max(used-u.Own, 0)
	return u, err
}
