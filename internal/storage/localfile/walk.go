package localfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	// namesAtOnce bounds memory. A directory with more is read once for each such share.
	namesAtOnce = 100_000
	maxDepth    = 100
)

// Entry is something in a tree that is not a directory.
type Entry struct {
	// Dir is open until the next entry is asked for.
	Dir *Dir
	// Path starts at the top of the walk, and has slashes.
	Path string
	Info fs.FileInfo
}

// Walk goes through a tree in the order of names. It follows no symbolic link,
// and leaves out the repository and temporary files.
type Walk struct {
	enter func(name string) bool
	share int
	stack []*level
	// resume holds the parts of the path to go on after, until it is reached.
	resume []string
}

type level struct {
	dir  *Dir
	path string
	// names come next. More follow them unless complete is true.
	names    []string
	last     string
	complete bool
}

// NewWalk takes over top. It begins after the entry with the given Path, which may
// be empty or gone, and goes into the directories that enter allows.
func NewWalk(top *Dir, after string, enter func(name string) bool) *Walk {
	walk := &Walk{enter: enter, share: namesAtOnce}
	if after != "" {
		walk.resume = strings.Split(after, "/")
	}
	walk.push(top, "")
	return walk
}

func (w *Walk) push(dir *Dir, path string) {
	next := &level{dir: dir, path: path}
	if len(w.resume) > 0 {
		next.last, w.resume = w.resume[0], w.resume[1:]
		if len(w.resume) > 0 {
			next.names = []string{next.last}
		}
	}
	w.stack = append(w.stack, next)
}

func (w *Walk) pop() {
	w.stack[len(w.stack)-1].dir.Close()
	w.stack = w.stack[:len(w.stack)-1]
}

// Close may be called at any point.
func (w *Walk) Close() {
	for len(w.stack) > 0 {
		w.pop()
	}
}

// Next returns io.EOF at the end. After another error it goes on, without what it could not read.
func (w *Walk) Next() (Entry, error) {
	for len(w.stack) > 0 {
		at := w.stack[len(w.stack)-1]
		if len(at.names) == 0 {
			if at.complete {
				w.pop()
			} else if err := at.fill(w.share); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return Entry{}, fmt.Errorf("list %q: %w", at.dir.Path, err)
			}
			continue
		}
		name, depth := at.names[0], len(w.stack)
		at.names = at.names[1:]
		info, err := at.dir.Lstat(name)
		if err == nil && info.IsDir() {
			err = w.descend(at, name, info)
		}
		if len(w.stack) == depth {
			w.resume = nil
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, fs.ErrPermission) && name == "lost+found":
		case err != nil:
			return Entry{}, fmt.Errorf("list %q: %w", at.dir.Join(name), err)
		case !info.IsDir():
			return Entry{at.dir, path.Join(at.path, name), info}, nil
		}
	}
	return Entry{}, io.EOF
}

func (w *Walk) descend(from *level, name string, info fs.FileInfo) error {
	if !w.enter(name) || os.SameFile(info, from.dir.repository) {
		return nil
	}
	if len(w.stack) > maxDepth {
		return fmt.Errorf("it is more than %d directories deep", maxDepth)
	}
	dir, err := from.dir.Sub(name, false)
	if err == nil {
		w.push(dir, path.Join(from.path, name))
	}
	return err
}

// fill reads the least names that come after the last.
func (l *level) fill(share int) error {
	l.complete = true
	var names []string
	err := l.dir.EachName(func(name string) bool {
		if name > l.last && (l.complete || name < names[share-1]) {
			if names = append(names, name); len(names) > 2*share {
				slices.Sort(names)
				names, l.complete = names[:share], false
			}
		}
		return true
	})
	if err != nil {
		l.complete = true
		return err
	}
	slices.Sort(names)
	// A directory that changes while it is read may give a name twice.
	if l.names = slices.Compact(names); len(names) > 0 {
		l.last = l.names[len(l.names)-1]
	}
	return nil
}
