//go:build unix

package localfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files that hold their own paths.
func tree(t *testing.T, paths ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, path := range paths {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, path)), 0o777))
		must(t, os.WriteFile(filepath.Join(top, path), []byte(path), 0o666))
	}
	return top
}

func opened(t *testing.T, path string) *Dir {
	t.Helper()
	dir, err := Reopen(path)
	must(t, err)
	t.Cleanup(func() { dir.Close() })
	return dir
}

func contents(t *testing.T, top string) map[string]string {
	t.Helper()
	found := map[string]string{}
	entries, err := os.ReadDir(top)
	must(t, err)
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(top, entry.Name()))
		found[entry.Name()] = string(content)
	}
	return found
}

func TestWalkGoesOnAfterAnyPath(t *testing.T) {
	paths := []string{"a/b/c", "a/b/d", "a/e", "a.txt"}
	for i := range 20 {
		paths = append(paths, fmt.Sprintf("m/%02d", i))
	}
	paths = append(paths, "z")
	top := tree(t, append([]string{TemporaryPrefix + "x.part", "skipped/x"}, paths...)...)
	resumes := map[string][]string{"": paths, "a/b/cc": paths[1:], "b/gone/x": paths[4:]}
	for i, path := range paths {
		resumes[path] = paths[i+1:]
	}
	for after, want := range resumes {
		walk := NewWalk(opened(t, top), after, func(name string) bool { return name != "skipped" })
		walk.share = 3
		var got []string
		for entry, err := walk.Next(); !errors.Is(err, io.EOF); entry, err = walk.Next() {
			must(t, err)
			if got = append(got, entry.Path); len(walk.stack[len(walk.stack)-1].names) > 2*walk.share {
				t.Fatal("it holds more names than it may")
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %q: got %q, want %q", after, got, want)
		}
	}
}

func TestFence(t *testing.T) {
	top := tree(t, "out/sub/f", "other/f", "out/repo/f", "d$/f")
	t.Chdir(top)
	must(t, os.Symlink("../other", "out/away"))
	must(t, os.Symlink("sub", "out/near"))
	must(t, os.Symlink("repo", "out/store"))
	must(t, os.Symlink("loop", "out/loop"))
	must(t, os.Symlink("out", "alias"))
	must(t, syscall.Mkfifo("out/pipe", 0o666))
	for _, c := range []struct{ template, base, path, want string }{
		{"out/${a}", "", "out/new/er", "out/new/er"},
		{"out/${a}", "", "out//etc", "out/etc"},
		{"out/${a}", "", "out/near", "out/sub"},
		{"alias/${a}", "", "alias/", "out"},
		{"out/../other/${a}", "", "out/../other/x", "other/x"},
		{"out/away", "", "out/away", "other"},
		{"d$/${a}", "", "d$/x", "d$/x"},
		{"$${x}/${a}", "", "${x}/y", "${x}/y"},
		{"${a}", "", top + "/other", "other"},
		{"${a}", "out", "sub", "out/sub"},
		{"${a}", "alias", top + "/out/sub", "out/sub"},
		{"out/${a}", "", "out/../other", `error ".."`},
		{"out/s${a}", "", "out/sub/../../other", `error ".."`},
		{"s${a}", "", "s/../..", `error ".."`},
		{"${a}", "", "out/../other", `error ".."`},
		{"out/${a}", "", "out/away/new", "error escapes"},
		{"out/${a}", "", "out/loop", "error symbolic links"},
		{"out/${a}", "", "out/pipe", "error not a directory"},
		{"out/pipe", "", "out/pipe", "error not a directory"},
		{"${a}", "out", top + "/other", "error outside base_directory"},
		{"${a}", "out", "away", "error escapes"},
		{"out/${a}", "", "out/store/new", "error repository"},
		{"out/repo/new", "", "out/repo/new", "error repository"},
	} {
		fence, err := NewFence(c.template, c.base, "out/repo")
		must(t, err)
		dir, err := fence.Dir(c.path, true)
		if reason, refused := strings.CutPrefix(c.want, "error "); refused {
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%+v: got %v", c, err)
			}
		} else if err != nil || dir.Path != filepath.Join(top, c.want) {
			t.Errorf("%+v: got %v, %v", c, dir, err)
		}
		if err == nil {
			dir.Close()
		}
	}
	for _, path := range []string{"other/new", "out/repo/new"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was made", path)
		}
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestReadNoticesAChange(t *testing.T) {
	for name, change := range map[string]func(top string) error{
		"grown":    func(top string) error { return os.Truncate(top+"/f", 100) },
		"replaced": func(top string) error { return os.Rename(top+"/g", top+"/f") },
	} {
		dir := opened(t, tree(t, "f", "g"))
		info, err := dir.Lstat("f")
		must(t, err)
		if _, err := dir.Read(info, writerFunc(func() { _ = change(dir.Path) })); !errors.Is(err, ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func take(t *testing.T, dir *Dir, name string) Taken {
	t.Helper()
	info, err := dir.Lstat(name)
	must(t, err)
	version, err := dir.Read(info, io.Discard)
	must(t, err)
	taken, err := ParseTaken(Taken{Directory: dir.Path, Name: name, Version: version}.String())
	must(t, err)
	return taken
}

func TestFinishRemovesOnlyWhatWasRead(t *testing.T) {
	const name = "f \"\n"
	rewrite := func(dir *Dir, name, content string) {
		info, _ := dir.Lstat(name)
		must(t, dir.WriteFile("new", []byte(content), 0o666))
		must(t, dir.Chtimes("new", info.ModTime(), info.ModTime()))
		must(t, dir.Rename("new", name))
	}
	for title, c := range map[string]struct {
		meanwhile func(*Dir, Taken)
		want      error
		left      []string
	}{
		"untouched":     {func(*Dir, Taken) {}, nil, nil},
		"gone":          {func(d *Dir, _ Taken) { must(t, d.Remove(name)) }, nil, nil},
		"restored":      {func(d *Dir, _ Taken) { rewrite(d, name, name) }, nil, nil},
		"only bytes":    {func(d *Dir, _ Taken) { rewrite(d, name, "four") }, ErrChanged, []string{"four"}},
		"grown":         {func(d *Dir, _ Taken) { must(t, d.WriteFile(name, []byte("longer"), 0)) }, ErrChanged, []string{"longer"}},
		"killed midway": {func(d *Dir, k Taken) { must(t, d.Rename(name, k.aside())) }, nil, nil},
		"killed with another's set aside, and the name in use again": {func(d *Dir, k Taken) {
			must(t, d.WriteFile(k.aside(), []byte("second"), 0o666))
			rewrite(d, name, "third")
		}, ErrChanged, []string{"second", "third"}},
	} {
		dir := opened(t, tree(t, name))
		taken := take(t, dir, name)
		c.meanwhile(dir, taken)
		err := taken.Finish(dir)
		var left []string
		for name, content := range contents(t, dir.Path) {
			if left = append(left, content); strings.HasPrefix(name, ".") {
				t.Errorf("%s: %s is left", title, name)
			}
		}
		if slices.Sort(left); !errors.Is(err, c.want) || !slices.Equal(left, c.left) {
			t.Errorf("%s: got %v and %q", title, err, left)
		}
	}
}

func TestMoveByCopyCanBeRepeated(t *testing.T) {
	from, to := opened(t, tree(t, "f")), opened(t, tree(t))
	taken := take(t, from, "f")
	taken.Destination, taken.OnConflict = to.Path, KeepBoth
	aside, _, err := taken.setAside(from)
	must(t, err)
	must(t, taken.copy(from, aside, to))
	must(t, taken.Finish(from))
	if diff := cmp.Diff(map[string]string{"f": "f"}, contents(t, to.Path)); diff != "" || len(contents(t, from.Path)) > 0 {
		t.Errorf("the source has %q; the destination: %s", contents(t, from.Path), diff)
	}
}

func TestLinkInPlaceOfRename(t *testing.T) {
	top := tree(t, "a", "b")
	dir, err := os.Open(top)
	must(t, err)
	defer dir.Close()
	fd := int(dir.Fd())
	if err := linkIfFree(fd, "a", fd, "b"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v for a name in use", err)
	}
	must(t, linkIfFree(fd, "a", fd, "c"))
	if diff := cmp.Diff(map[string]string{"b": "b", "c": "a"}, contents(t, top)); diff != "" {
		t.Error(diff)
	}
}

func TestAFullDiskLeavesNoFileAndIsTransient(t *testing.T) {
	dir := opened(t, tree(t))
	err := dir.Write("f", 0o666, func(*os.File) error { return &fs.PathError{Op: "write", Err: syscall.ENOSPC} })
	if !Transient(err) || len(contents(t, dir.Path)) > 0 {
		t.Errorf("got %v and %q", err, contents(t, dir.Path))
	}
}
