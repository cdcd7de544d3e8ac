package localfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// What a move does when its name is in use.
const (
	KeepBoth     = "rename"
	Replace      = "replace_file"
	KeepExisting = "keep_existing"
)

// Taken is a file whose content is safe elsewhere, and which is to be removed or moved.
//
//  1. Only the version that was read is removed. A name can pass to a new file between
//     a look and a removal, so the file is first renamed aside, and judged there.
//  2. Finish can be repeated after a kill at any point.
type Taken struct {
	Directory, Name string
	Version
	// Destination is the directory to move it to, or empty.
	Destination, OnConflict string
}

const takenFormat = "%q %q %d %d %d %d %q %q %q"

// String is ASCII, whatever bytes the names have.
func (t Taken) String() string {
	return fmt.Sprintf(strings.ReplaceAll(takenFormat, "%q", "%+q"),
		t.Directory, t.Name, t.Size, t.Modified, t.Changed, t.Inode, t.Digest, t.Destination, t.OnConflict)
}

// ParseTaken is the reverse of String.
func ParseTaken(text string) (t Taken, err error) {
	_, err = fmt.Sscanf(text, takenFormat,
		&t.Directory, &t.Name, &t.Size, &t.Modified, &t.Changed, &t.Inode, &t.Digest, &t.Destination, &t.OnConflict)
	return t, err
}

// ID is short, and fit for a file's name.
func (t Taken) ID() string {
	digest := sha256.Sum256([]byte(t.String()))
	return hex.EncodeToString(digest[:12])
}

// Path is where the file was.
func (t Taken) Path() string { return filepath.Join(t.Directory, t.Name) }

func (t Taken) aside() string { return TemporaryPrefix + t.ID() + ".taken" }

// otherName is for when its own is in use.
func (t Taken) otherName() string {
	extension := filepath.Ext(t.Name)
	return fmt.Sprintf("%.50s-%s%.6s", strings.TrimSuffix(t.Name, extension), t.ID(), extension)
}

// Finish removes or moves the file, which is in dir or gone; the caller syncs dir.
// It returns ErrChanged, and leaves the file, if that is another version.
func (t Taken) Finish(dir *Dir) error {
	info, ours, err := t.setAside(dir)
	switch {
	case info == nil:
		return err
	case err != nil:
	case !ours:
		err = ErrChanged
	case t.Destination == "":
		err = dir.Remove(t.aside())
	default:
		err = t.move(dir, info)
	}
	if err == nil {
		return nil
	}
	back := Move(dir, t.aside(), dir, t.Name, false)
	if errors.Is(back, fs.ErrExist) && !ours {
		back = Move(dir, t.aside(), dir, t.otherName(), false)
	}
	if back != nil {
		return fmt.Errorf("it is left as %s: %w", t.aside(), back)
	}
	return err
}

// setAside returns nil if nothing is set aside.
func (t Taken) setAside(dir *Dir) (aside fs.FileInfo, ours bool, err error) {
	if aside, err = dir.Lstat(t.aside()); err == nil {
		ours, err = dir.Is(aside, t.Version)
		return aside, ours, err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	info, err := dir.Lstat(t.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	if ours, err = dir.Is(info, t.Version); err != nil {
		return nil, false, err
	} else if !ours {
		return nil, false, ErrChanged
	}
	if err = dir.Rename(t.Name, t.aside()); err != nil {
		return nil, false, err
	}
	if aside, err = dir.Lstat(t.aside()); err != nil {
		return nil, false, err
	}
	return aside, unchanged(info, aside), nil
}

func (t Taken) move(from *Dir, aside fs.FileInfo) error {
	to, err := Reopen(t.Destination)
	if err != nil {
		return err
	}
	defer to.Close()
	err = t.place(from, t.aside(), to)
	if errors.Is(err, errOtherDevice) {
		err = t.copy(from, aside, to)
	}
	if err == nil {
		err = to.Sync()
	}
	if err != nil {
		return err
	}
	return from.Discard(t.aside())
}

func (t Taken) copy(from *Dir, aside fs.FileInfo, to *Dir) error {
	temporary := TemporaryPrefix + t.ID() + ".part"
	err := to.Write(temporary, aside.Mode().Perm(), func(file *os.File) error {
		if _, err := from.Read(aside, file); err != nil {
			return err
		}
		return to.Chtimes(temporary, aside.ModTime(), aside.ModTime())
	})
	if err != nil {
		return err
	}
	return errors.Join(t.place(to, temporary, to), to.Discard(temporary))
}

// place leaves the source if the destination has no use for it.
func (t Taken) place(from *Dir, source string, to *Dir) error {
	err := Move(from, source, to, t.Name, t.OnConflict == Replace)
	if !errors.Is(err, fs.ErrExist) || t.OnConflict == Replace {
		return err
	}
	if t.OnConflict == KeepExisting {
		return nil
	}
	existing, err := to.Lstat(t.Name)
	if err != nil {
		return err
	}
	// A copy may have got there before a kill.
	if same, _ := to.Is(existing, t.Version); same {
		return nil
	}
	return Move(from, source, to, t.otherName(), true)
}
