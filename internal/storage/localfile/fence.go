package localfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/language/expression"
)

// Fence keeps the paths that a template gives inside the directory that it names literally.
type Fence struct {
	// literal is the template up to the last separator before its first expression.
	literal string
	// constant says that it has no expression, and loose that it begins with one.
	constant, loose bool
	base            string
	repository      fs.FileInfo
}

// NewFence takes a property as it was written. If base is not empty, relative
// paths start there and no path may leave it. No path may enter the repository.
func NewFence(template, base, repository string) (*Fence, error) {
	head, constant := literalHead(template)
	fence := &Fence{constant: constant, loose: IsLoose(template)}
	fence.literal, _ = filepath.Split(head)
	var err error
	if base != "" {
		if fence.base, err = filepath.Abs(base); err != nil {
			return nil, err
		}
	}
	fence.repository, err = os.Stat(repository)
	return fence, err
}

// IsLoose reports that a template begins with an expression, so that it names no directory.
func IsLoose(template string) bool {
	head, constant := literalHead(template)
	return head == "" && !constant
}

// literalHead returns the text that every value of a template begins with.
func literalHead(template string) (head string, whole bool) {
	parts, _ := expression.Parts(template) // a flow with a bad one is invalid
	for _, part := range parts {
		text, constant := part.Constant()
		if !constant {
			return head, false
		}
		head += text
	}
	return head, true
}

// Below checks a path that came from attributes, and is to be taken from some directory.
func Below(path string) error {
	if err := refuseParent(path); err != nil {
		return err
	}
	if !filepath.IsLocal(path) {
		return fmt.Errorf("%.200q is not a name inside the directory", path)
	}
	return nil
}

func refuseParent(path string) error {
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return fmt.Errorf(`%.200q has ".." in it, which could lead outside the directory`, path)
	}
	return nil
}

// Dir opens a directory that the template gave. With create, it makes what is missing.
func (f *Fence) Dir(path string, create bool) (*Dir, error) {
	if f.constant {
		return f.trusted(path, create)
	}
	if f.loose {
		if err := refuseParent(path); err != nil {
			return nil, err
		}
		return f.trusted(path, create)
	}
	rest, ok := strings.CutPrefix(path, f.literal)
	if !ok {
		return nil, fmt.Errorf("%.200q is outside %q", path, f.literal)
	}
	// As in any path, a doubled separator is a single one.
	if rest = strings.TrimLeft(filepath.ToSlash(rest), "/"); rest != "" {
		if err := Below(rest); err != nil {
			return nil, err
		}
	}
	top, err := f.trusted(f.literal, create)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.Sub(rest, create)
}

// trusted opens a directory that only base confines.
func (f *Fence) trusted(path string, create bool) (*Dir, error) {
	if f.base == "" {
		return Open(path, f.repository, create)
	}
	base, err := Open(f.base, f.repository, create)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.base, path)
	}
	for _, spelling := range []string{f.base, base.Path} {
		if inner, ok := inside(spelling, path); ok {
			return base.Sub(inner, create)
		}
	}
	return nil, fmt.Errorf("%.200q is outside base_directory", path)
}

func inside(directory, path string) (string, bool) {
	inner, err := filepath.Rel(directory, path)
	return inner, err == nil && filepath.IsLocal(inner)
}

// File opens the directory of a file that the template gave.
func (f *Fence) File(path string) (dir *Dir, name string, err error) {
	directory, name := filepath.Split(path)
	if err := Below(name); err != nil {
		return nil, "", err
	}
	dir, err = f.Dir(directory, false)
	return dir, name, err
}

// Follow opens the directory of the file that a symbolic link leads to, if that is inside the fence.
func (d *Dir) Follow(link string) (dir *Dir, name string, err error) {
	target, err := filepath.EvalSymlinks(d.Join(link))
	if err != nil {
		return nil, "", err
	}
	directory, name := filepath.Split(target)
	if d.fence == "" {
		dir, err = Open(directory, d.repository, false)
		return dir, name, err
	}
	inner, ok := inside(d.fence, directory)
	if !ok {
		return nil, "", errors.New("it is a symbolic link that leads outside the directory")
	}
	top, err := Open(d.fence, d.repository, false)
	if err != nil {
		return nil, "", err
	}
	defer top.Close()
	dir, err = top.Sub(inner, false)
	return dir, name, err
}
