package bucket

import (
	"cmp"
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
	"strings"
	"sync"
	"syscall"

	"github.com/levada-flow/levada/internal/storage/localfile"
)

// directory is a bucket of files. It is not gocloud's fileblob, which never syncs,
// follows links out of the directory and walks all of it for each page of a listing.
type directory struct {
	path       string
	repository fs.FileInfo
}

// staging keeps two uploads of one key out of that one file.
var staging [256]sync.Mutex

func (directory) Close() error { return nil }

// within works in the directory of a key, which no name or link can lead out of. With create, it makes what is missing.
func (d directory) within(key string, create bool, do func(dir *localfile.Dir, name string) error) error {
	if _, err := filepath.Localize(key); err != nil || strings.HasPrefix(path.Base(key), localfile.TemporaryPrefix) {
		return failure(Rejected, "the key is not a path within the directory")
	}
	top, err := localfile.Open(d.path, d.repository, create)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return failure(NoBucket, "the directory does not exist")
	case localfile.Transient(err) && !errors.Is(err, syscall.EROFS):
		return err
	case err != nil:
		return failure(Unusable, "%w", err)
	}
	defer top.Close()
	dir, err := top.Sub(path.Dir(key), create)
	if err == nil {
		defer dir.Close()
		err = do(dir, path.Base(key))
	}
	return judgeFileError(err)
}

// judgeFileError leaves alone an error of the content or of the context.
func judgeFileError(err error) error {
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofCall := errors.AsType[*os.SyscallError](err)
	switch {
	case errors.Is(err, localfile.ErrNotDirectory), errors.Is(err, localfile.ErrRepository):
	case !ofPath && !ofCall || CauseOf(err) != Transient:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return failure(Missing, "there is no such object")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return failure(Denied, "%w", err)
	case localfile.Transient(err):
		return err
	}
	return failure(Rejected, "%w", err)
}

func (d directory) put(_ context.Context, key string, content io.ReadSeeker, upload Upload) error {
	return d.within(key, true, func(dir *localfile.Dir, name string) error {
		// A file is always staged under the same name, so that a replay clears away what a kill left.
		digest := sha256.Sum256([]byte(name))
		staged := fmt.Sprintf("%sput-%x", localfile.TemporaryPrefix, digest[:12])
		staging[digest[0]].Lock()
		defer staging[digest[0]].Unlock()
		if err := dir.Write(staged, 0o666, func(file *os.File) error {
			_, err := io.Copy(file, content)
			return err
		}); err != nil {
			return err
		}
		err := localfile.Move(dir, staged, dir, name, !upload.IfAbsent)
		if err != nil {
			_ = dir.Discard(staged) // a replay removes it too
			if !upload.IfAbsent || !errors.Is(err, fs.ErrExist) {
				return err
			}
			err = failure(Exists, "the object exists")
		}
		// What exists may be this very upload, from just before a kill.
		return cmp.Or(dir.Sync(), err)
	})
}

func (d directory) stat(_ context.Context, key string) (object Object, err error) {
	err = d.within(key, false, func(dir *localfile.Dir, name string) (err error) {
		object, err = describeFile(dir, name)
		return err
	})
	return object, err
}

func describeFile(dir *localfile.Dir, key string) (Object, error) {
	info, err := dir.Stat(key)
	if err != nil {
		return Object{}, err
	}
	if !info.Mode().IsRegular() {
		return Object{}, failure(Missing, "it is not an ordinary file")
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

func (d directory) get(_ context.Context, key string, download Download) (content io.ReadCloser, object Object, err error) {
	err = d.within(key, false, func(dir *localfile.Dir, name string) (err error) {
		if object, err = describeFile(dir, name); err != nil {
			return err
		}
		if download.Offset > 0 && download.Offset >= object.Size {
			return failure(Rejected, "the range starts beyond its %d bytes", object.Size)
		}
		file, err := dir.Open(name)
		if err == nil {
			content = readCloser{io.NewSectionReader(file, download.Offset, cmp.Or(download.Length, math.MaxInt64)), file}
		}
		return err
	})
	return content, object, err
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (d directory) remove(_ context.Context, key string) error {
	return d.within(key, false, func(dir *localfile.Dir, name string) error { return cmp.Or(dir.Remove(name), dir.Sync()) })
}

func (d directory) clear(prefix string) error {
	return d.within(path.Clean(prefix), false, func(dir *localfile.Dir, name string) error { return cmp.Or(dir.RemoveAll(name), dir.Sync()) })
}
