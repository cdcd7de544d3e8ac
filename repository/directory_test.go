package repository

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// snapshot describes every file under dir.
func snapshot(t *testing.T, dir string) map[string]any {
	found := map[string]any{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			found[path] = []any{info.Size(), info.ModTime(), info.Mode()}
		}
		return err
	}))
	return found
}

// refusal returns why dir does not open, and checks that nothing in it has changed.
func refusal(t *testing.T, dir string, options Options) error {
	t.Helper()
	before := snapshot(t, dir)
	r, err := Open(dir, options)
	if err == nil {
		t.Fatal("it opened", r.Close())
	}
	same(t, "the directory", snapshot(t, dir), before)
	return err
}

func TestANewerFormatIsRefused(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	entries := enqueue(t, r, "q", noise(1, 100))
	check(t, r.Close())
	path := filepath.Join(r.directory.path, formatFile)
	text, err := os.ReadFile(path)
	check(t, err)
	for _, newer := range [][]byte{bytes.Replace(text, []byte("format 1"), []byte("format 2"), 1), []byte("levada repository\nformat 2\nanything")} {
		check(t, os.WriteFile(path, newer, 0o600))
		failsWith(t, refusal(t, r.directory.path, Options{}), "has format 2", "up to format 1", "upgrade")
	}
	check(t, os.WriteFile(path, text, 0o600))
	again := reopen(t, r, Options{})
	same(t, "ID", again.ID(), r.ID())
	wantContent(t, again, entries[0].Content, noise(1, 100))
}

func TestADirectoryThatIsNotARepositoryIsLeftAlone(t *testing.T) {
	for _, name := range []string{"notes.txt", formatFile, draftFile, recordsDir, contentDir} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		failsWith(t, refusal(t, dir, Options{}), "is not a repository", name, "new or empty directory")
		wantError(t, refusal(t, dir, Options{MustExist: true}), fs.ErrNotExist, "no repository in")
		failsWith(t, refusal(t, filepath.Join(dir, name), Options{}), name)
	}
	wantError(t, refusal(t, t.TempDir(), Options{MustExist: true}), fs.ErrNotExist, "no repository in")
}

func TestAMissingPartIsNeverReplacedByAnEmptyOne(t *testing.T) {
	for _, name := range []string{formatFile, recordsDir, contentDir, "records/MANIFEST"} {
		r := open(t, t.TempDir(), Options{})
		entries := enqueue(t, r, "q", noise(1, 100))
		check(t, r.Close())
		path, aside := filepath.Join(r.directory.path, name), filepath.Join(t.TempDir(), "aside")
		check(t, os.Rename(path, aside))
		wantError(t, refusal(t, r.directory.path, Options{}), ErrCorrupt, path, "is missing")
		check(t, os.Rename(aside, path))
		wantContent(t, reopen(t, r, Options{}), entries[0].Content, noise(1, 100))
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]Options{
		"use none, snappy or zstd": {Compression: "gzip"},
		"use 1 to 22":              {Compression: "zstd", ZstdLevel: 23},
		"cannot be negative":       {ProvenanceBytes: -1},
	} {
		failsWith(t, refusal(t, t.TempDir(), options), want)
	}
}

func TestAClosedRepositoryRefusesWork(t *testing.T) {
	r := open(t, filepath.Join(t.TempDir(), "made", "with its parents"), Options{})
	entries := enqueue(t, r, "q", noise(1, 100))
	check(t, r.Close())
	_, writeErr := tryEnqueue(r, "q", noise(1, mib))
	_, readErr := readAll(r, entries[0].Content)
	for _, err := range []error{writeErr, readErr, r.Tidy(), r.Commit(Change{Delete: entries})} {
		wantError(t, err, errClosed)
	}
}
