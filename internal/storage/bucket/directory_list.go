package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/storage/localfile"
)

// walk gathers a page of files in the order of their keys. The token is the last key of the page before.
type walk struct {
	Page
	root    *localfile.Dir
	objects []Object
}

func (d directory) list(ctx context.Context, page Page) (objects []Object, next string, err error) {
	w := &walk{Page: page}
	err = d.within(".", false, func(root *localfile.Dir, _ string) error {
		w.root = root
		return w.visit(ctx, "")
	})
	if len(w.objects) == pageSize {
		next = w.objects[pageSize-1].Key
	}
	return w.objects, next, err
}

// visit takes a directory that is empty or ends in a slash. The repository, and what vanishes meanwhile, are passed over.
func (w *walk) visit(ctx context.Context, dir string) error {
	for after := ""; ctx.Err() == nil; {
		keys, err := w.firstKeys(dir, after)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, localfile.ErrRepository) {
			return err
		}
		for _, key := range keys {
			if strings.HasSuffix(key, "/") {
				err = w.visit(ctx, key)
			} else {
				err = w.add(key)
			}
			if after = key; err != nil || len(w.objects) == pageSize {
				return err
			}
		}
		if len(keys) < pageSize {
			return nil
		}
	}
	return ctx.Err()
}

func (w *walk) add(key string) error {
	object, err := describeFile(w.root, key)
	if err == nil {
		w.objects = append(w.objects, object)
	} else if CauseOf(judgeFileError(err)) != Missing {
		return err
	}
	return nil
}

// firstKeys gives at most a page of a directory's entries, so that one of any size fits in memory.
func (w *walk) firstKeys(dir, after string) (keys []string, err error) {
	inner, err := w.root.Sub(dir, false)
	if err != nil {
		return nil, err
	}
	defer inner.Close()
	file, err := inner.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for {
		entries, err := file.ReadDir(pageSize)
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if key, wanted := w.keyOf(dir, entry); wanted && key > after {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		keys = keys[:min(len(keys), pageSize)]
	}
}

func (w *walk) keyOf(dir string, entry fs.DirEntry) (key string, wanted bool) {
	if key = dir + entry.Name(); entry.IsDir() {
		key += "/"
	} else if !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), localfile.TemporaryPrefix) {
		return "", false
	}
	rest, matches := strings.CutPrefix(key, w.Prefix)
	matches = matches && (w.Delimiter == "" || !strings.Contains(rest, w.Delimiter))
	leadsTo := func(other string) bool { return entry.IsDir() && strings.HasPrefix(other, key) }
	return key, (matches || leadsTo(w.Prefix)) && (key > w.Token || leadsTo(w.Token)) && utf8.ValidString(key)
}
