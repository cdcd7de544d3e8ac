package localfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
)

var (
	// ErrChanged means that a file is not what it was.
	ErrChanged = errors.New("it changed while it was being taken")
	// errIrregular refuses what could block a read for ever, or never end.
	errIrregular = errors.New("it is not a regular file")
)

// Version tells one file, at one time, from any other that has had its name.
// It has no device number, which a restart of the machine may change.
type Version struct {
	Size, Modified, Changed int64
	Inode                   uint64
	// Digest settles it when only Changed or Inode differ: a chmod or a new mount does that too.
	Digest string
}

func versionOf(info fs.FileInfo, digest string) Version {
	details := DetailsOf(info)
	return Version{info.Size(), info.ModTime().UnixNano(), details.Changed.UnixNano(), details.Inode, digest}
}

func unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// Read copies the regular file that Lstat described. It returns ErrChanged if what
// it copied may not be the whole of that file.
func (d *Dir) Read(info fs.FileInfo, to io.Writer) (Version, error) {
	if !info.Mode().IsRegular() {
		return Version{}, errIrregular
	}
	file, err := d.OpenFile(info.Name(), os.O_RDONLY|withoutBlocking, 0)
	if err != nil {
		return Version{}, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil {
		return Version{}, err
	} else if !unchanged(info, opened) {
		return Version{}, ErrChanged
	}
	digest := sha256.New()
	copied, err := io.Copy(io.MultiWriter(to, digest), io.LimitReader(file, info.Size()+1))
	if err != nil {
		return Version{}, err
	}
	after, err := d.Lstat(info.Name())
	if err != nil {
		return Version{}, err
	}
	if copied != info.Size() || !unchanged(info, after) {
		return Version{}, ErrChanged
	}
	return versionOf(after, hex.EncodeToString(digest.Sum(nil)[:16])), nil
}

// Is reports whether the file that Lstat described is that version.
func (d *Dir) Is(info fs.FileInfo, version Version) (bool, error) {
	now := versionOf(info, version.Digest)
	if !info.Mode().IsRegular() || now.Size != version.Size || now.Modified != version.Modified {
		return false, nil
	}
	if now == version {
		return true, nil
	}
	now, err := d.Read(info, io.Discard)
	if errors.Is(err, ErrChanged) {
		return false, nil
	}
	return now.Digest == version.Digest, err
}
