package dbtest

import (
	"io/fs"
	"path/filepath"
	"testing"
)

// DependOnSources makes a change to any file below root void the package's cached test result. It is for
// tests of a binary that is built apart: go test knows only what they import, and what they open while they run.
func DependOnSources(t testing.TB, root string) {
	t.Helper()
	err := filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
