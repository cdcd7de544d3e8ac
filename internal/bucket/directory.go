package bucket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// directory is a bucket of files. It is not gocloud's fileblob, which never syncs,
// follows links out of the directory and walks all of it for each page of a listing.
type directory string

// stagingPrefix begins the name of a file that is being written. A key always has the
// same such name, so that the replay of an upload clears away what a kill left.
const stagingPrefix = ".levada-put-"

// staging keeps two uploads of one key out of that one file.
var staging [256]sync.Mutex

func (directory) Close() error { return nil }

// within works in the directory, which no name or link can then lead out of.
func (d directory) within(key string, do func(root *os.Root) error) error {
	if _, err := filepath.Localize(key); err != nil || strings.HasPrefix(path.Base(key), stagingPrefix) {
		return failure(Rejected, "the key is not a path within the directory")
	}
	root, err := os.OpenRoot(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return failure(NoBucket, "the directory does not exist")
	} else if err != nil {
		return failure(Unusable, "%w", err)
	}
	defer root.Close()
	return judgeFileError(do(root))
}

func judgeFileError(err error) error {
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofLink := errors.AsType[*os.LinkError](err)
	errno, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !ofPath && !ofLink || CauseOf(err) != Transient:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return failure(Missing, "there is no such object")
	case errors.Is(err, fs.ErrPermission) || errno == syscall.EROFS:
		return failure(Denied, "%w", err)
	case !ofSystem, errors.Is(err, fs.ErrExist), errno == syscall.ENOTDIR, errno == syscall.EISDIR, errno == syscall.ENAMETOOLONG, errno == syscall.ELOOP:
		// os.Root's own refusal of a link that leads outside has no number.
		return failure(Rejected, "%w", err)
	}
	return err
}

func (d directory) put(_ context.Context, key string, content io.ReadSeeker, upload Upload) error {
	if err := makeSynced(string(d)); err != nil {
		return failure(Unusable, "%w", err)
	}
	return d.within(key, func(root *os.Root) error {
		dir, digest := path.Dir(key), sha256.Sum256([]byte(key))
		staged := path.Join(dir, fmt.Sprintf("%s%x", stagingPrefix, digest[:12]))
		staging[digest[0]].Lock()
		defer staging[digest[0]].Unlock()
		if err := root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		// What a kill left may be a second name of the object itself.
		_ = root.Remove(staged)
		err := stage(root, staged, content)
		if err == nil {
			err = publish(root, staged, key, upload.IfAbsent)
		}
		_ = root.Remove(staged)
		for ; err == nil; dir = path.Dir(dir) {
			if err = syncDirectory(root.Open(dir)); dir == "." {
				break
			}
		}
		return err
	})
}

func stage(root *os.Root, name string, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func publish(root *os.Root, staged, key string, ifAbsent bool) error {
	if ifAbsent {
		err := root.Link(staged, key)
		if err == nil {
			return nil
		}
		// A file system with no hard links gets a look and a rename.
		if _, err := root.Lstat(key); err == nil {
			return failure(Exists, "the object exists")
		}
	}
	return root.Rename(staged, key)
}

// makeSynced is os.MkdirAll whose directories outlast a power cut.
func makeSynced(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := makeSynced(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDirectory(os.Open(filepath.Dir(dir)))
}

func syncDirectory(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	if runtime.GOOS == "windows" { // which cannot
		return nil
	}
	return dir.Sync()
}

func (d directory) stat(_ context.Context, key string) (object Object, err error) {
	err = d.within(key, func(root *os.Root) (err error) {
		object, err = describeFile(root, key)
		return err
	})
	return object, err
}

func describeFile(root *os.Root, key string) (Object, error) {
	info, err := root.Stat(key)
	if err != nil {
		return Object{}, err
	}
	if !info.Mode().IsRegular() {
		return Object{}, failure(Missing, "it is not an ordinary file")
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

func (d directory) get(_ context.Context, key string, download Download) (content io.ReadCloser, object Object, err error) {
	err = d.within(key, func(root *os.Root) (err error) {
		if object, err = describeFile(root, key); err != nil {
			return err
		}
		if download.Offset > 0 && download.Offset >= object.Size {
			return failure(Rejected, "the range starts beyond its %d bytes", object.Size)
		}
		file, err := root.Open(key)
		if err != nil {
			return err
		}
		length := download.Length
		if length == 0 {
			length = math.MaxInt64
		}
		content = readCloser{io.NewSectionReader(file, download.Offset, length), file}
		return nil
	})
	return content, object, err
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (d directory) remove(_ context.Context, key string) error {
	return d.within(key, func(root *os.Root) error {
		if err := root.Remove(key); err != nil {
			return err
		}
		return syncDirectory(root.Open(path.Dir(key)))
	})
}

func (d directory) clear(prefix string) error {
	dir := path.Clean(prefix)
	return d.within(dir, func(root *os.Root) error {
		if err := root.RemoveAll(dir); err != nil {
			return err
		}
		return syncDirectory(root.Open("."))
	})
}
