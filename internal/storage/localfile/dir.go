// Package localfile reads and writes files of this machine durably, and only
// where a flow's author allowed it.
package localfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TemporaryPrefix begins the name of every file that is not yet, or no longer, data.
const TemporaryPrefix = ".levada-"

// asDirectory ends a path that is opened as a root, which would wait for ever on a pipe.
const asDirectory = string(filepath.Separator) + "."

// ErrRepository refuses a path that would let a flow read or damage its own store.
var ErrRepository = errors.New("it is inside the flow's repository; use another directory")

// ErrNotDirectory follows the path of something else.
var ErrNotDirectory = errors.New("is not a directory")

// Dir is an open directory, which no name can lead out of.
type Dir struct {
	*os.Root
	// Path is absolute, and has no symbolic link in it.
	Path string
	// fence is the Path that a link from here must stay in, or empty.
	fence string
	// repository is the directory that nothing may enter, or nil.
	repository fs.FileInfo
}

// Reopen opens the Path of an earlier Dir.
func Reopen(path string) (*Dir, error) {
	dir, err := Open(path, nil, false)
	if err == nil && dir.Path != path {
		dir.Close()
		return nil, fmt.Errorf("%q has become a symbolic link", path)
	}
	return dir, err
}

// Open trusts the path, and follows its links. The repository, which may be nil, is a directory that nothing may enter.
func Open(path string, repository fs.FileInfo, create bool) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if parent := filepath.Dir(path); create && errors.Is(err, fs.ErrNotExist) && parent != path {
		above, err := Open(parent, repository, true)
		if err != nil {
			return nil, err
		}
		defer above.Close()
		if err := above.mkdir(filepath.Base(path)); err != nil {
			return nil, err
		}
		return Open(path, repository, false)
	}
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%q %w", path, ErrNotDirectory)
	}
	root, err := os.OpenRoot(path + asDirectory)
	if err != nil {
		return nil, err
	}
	return admit(&Dir{Root: root, repository: repository}, path)
}

// admit completes a Dir, or closes it.
func admit(dir *Dir, path string) (_ *Dir, err error) {
	if dir.Path, err = filepath.EvalSymlinks(path); err == nil && dir.inRepository() {
		err = ErrRepository
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// inRepository compares directories and not names, which may differ in case or by a mount.
func (d *Dir) inRepository() bool {
	for path := d.Path; d.repository != nil; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, d.repository) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// Sub opens a directory at or below this one. With create, it makes what is missing, durably.
func (d *Dir) Sub(path string, create bool) (*Dir, error) {
	path = filepath.Clean(path)
	if info, err := d.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%q %w", d.Join(path), ErrNotDirectory)
	}
	root, err := d.OpenRoot(path + asDirectory)
	if create && errors.Is(err, fs.ErrNotExist) && path != "." {
		above, err := d.Sub(filepath.Dir(path), true)
		if err != nil {
			return nil, err
		}
		defer above.Close()
		if err := above.mkdir(filepath.Base(path)); err != nil {
			return nil, err
		}
		return d.Sub(path, false)
	}
	if err != nil {
		return nil, err
	}
	return admit(&Dir{Root: root, fence: d.Path, repository: d.repository}, d.Join(path))
}

func (d *Dir) mkdir(name string) error {
	if err := d.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.Sync()
}

// Join returns the absolute path of a name.
func (d *Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Has reports whether anything has the name.
func (d *Dir) Has(name string) (bool, error) {
	_, err := d.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Discard removes a file, if it is there.
func (d *Dir) Discard(name string) error {
	if err := d.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Write makes a synced file, or none. It replaces one that a killed process left.
func (d *Dir) Write(name string, mode fs.FileMode, fill func(*os.File) error) error {
	if err := d.Discard(name); err != nil {
		return err
	}
	file, err := d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = d.Remove(name) // the next attempt removes it too
	}
	return err
}

// EachName calls visit with the names in the directory, in no order, until it returns false.
func (d *Dir) EachName(visit func(name string) bool) error {
	listing, err := d.Open(".")
	if err != nil {
		return err
	}
	defer listing.Close()
	for {
		names, err := listing.Readdirnames(1024)
		for _, name := range names {
			if !strings.HasPrefix(name, TemporaryPrefix) && !visit(name) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Transient reports an error that says nothing about the file, and may pass.
func Transient(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && transientErrors[errno]
}
