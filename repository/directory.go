package repository

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

const (
	formatVersion = 1
	// Every later format starts with formatHeader, so that this one can refuse it.
	formatHeader = "levada repository\nformat %d\n"
	formatText   = formatHeader + "id %s\n"

	formatFile    = "format"
	draftFile     = "format.new"
	lockFile      = "lock"
	recordsDir    = "records"
	contentDir    = "content"
	provenanceDir = "provenance"
)

// directory is the locked home of a repository.
//
// Creation writes the draft of the format file, makes both stores and renames
// the draft. So:
//
//  1. Stores beside a draft hold nothing, and are made afresh.
//  2. A format file vouches for both stores. A missing one is damage, and is
//     never replaced by an empty one.
type directory struct {
	path string
	lock *flock.Flock
	id   string
	// fresh says that this Open creates the repository.
	fresh bool
}

var errForeign = errors.New("is not a repository and is not empty")

func lockDirectory(path string, mustExist bool) (*directory, error) {
	// The first look keeps the lock file out of a directory that is not ours.
	id, err := identify(path)
	if err != nil && (!mustExist || !errors.Is(err, errForeign)) {
		return nil, err
	}
	if id == "" {
		if mustExist {
			return nil, fmt.Errorf("no repository in %s (%w); name the directory that the flow ran with", path, fs.ErrNotExist)
		}
		if err := makeDirectory(path); err != nil {
			return nil, fmt.Errorf("create the repository: %w", err)
		}
	}
	// The kernel names mapped files by their resolved paths.
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the repository: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: another process has %s open; stop it, or use another directory", ErrLocked, path)
	}
	if id, err = identify(path); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &directory{path: path, lock: lock, id: id, fresh: id == ""}, nil
}

// identify returns the ID of the repository in path, or "" if one may be
// created there.
func identify(path string) (string, error) {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the repository's directory: %w", err)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if has(formatFile) {
		if id, err := readFormat(path); id != "" || err != nil {
			return id, err
		}
	}
	if has(lockFile) && has(recordsDir) && !has(draftFile) {
		return "", corrupt("%s is missing or unreadable", filepath.Join(path, formatFile))
	}
	allowed := []string{lockFile, "lost+found", "control.sock"}
	if has(lockFile) && has(draftFile) {
		allowed = append(allowed, draftFile, recordsDir, contentDir)
	}
	for _, entry := range entries {
		if !slices.Contains(allowed, entry.Name()) {
			return "", fmt.Errorf("%s %w (it holds %q); name a new or empty directory", path, errForeign, entry.Name())
		}
	}
	return "", nil
}

// readFormat returns the ID in the format file, or "" if the file is not one.
func readFormat(path string) (string, error) {
	text, err := os.ReadFile(filepath.Join(path, formatFile))
	if err != nil {
		return "", fmt.Errorf("read the repository's format: %w", err)
	}
	var version int
	var id string
	_, err = fmt.Sscanf(string(text), formatText, &version, &id)
	if version > formatVersion {
		return "", fmt.Errorf("the repository in %s has format %d, and this Levada reads up to format %d; upgrade Levada", path, version, formatVersion)
	}
	if err != nil || string(text) != fmt.Sprintf(formatText, formatVersion, id) {
		return "", nil
	}
	return id, nil
}

// prepare makes the directory ready for its stores to be opened.
func (d *directory) prepare() error {
	if d.fresh {
		if err := d.draft(); err != nil {
			return fmt.Errorf("create the repository: %w", err)
		}
		return nil
	}
	for _, store := range []string{recordsDir, contentDir} {
		manifest := filepath.Join(d.path, store, "MANIFEST")
		if _, err := os.Stat(manifest); errors.Is(err, fs.ErrNotExist) {
			return corrupt("%s is missing", manifest)
		}
	}
	return nil
}

func (d *directory) draft() error {
	// A mount point may belong to another user. The stores are private anyway.
	_ = os.Chmod(d.path, 0o700)
	d.id = rand.Text()
	if err := writeSynced(filepath.Join(d.path, draftFile), fmt.Appendf(nil, formatText, formatVersion, d.id)); err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(filepath.Join(d.path, recordsDir)),
		os.RemoveAll(filepath.Join(d.path, contentDir)),
		syncDirectory(d.path))
}

// publish ends the creation, once both stores exist.
func (d *directory) publish() error {
	if !d.fresh {
		return nil
	}
	if err := syncDirectory(d.path); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(d.path, draftFile), filepath.Join(d.path, formatFile)); err != nil {
		return err
	}
	return syncDirectory(d.path)
}

// makeDirectory is os.MkdirAll, with each new name made durable.
func makeDirectory(path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDirectory(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncDirectory(parent)
}

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}
