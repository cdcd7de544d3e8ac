package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

// MarkerKey is the object that says how far a history in a bucket is complete.
const MarkerKey = "_history.json"

const filePrefix = "changes-"

// IsChanges takes the name of an object in a table's directory.
func IsChanges(name string) bool { return strings.HasPrefix(name, filePrefix) }

// marker is a published format.
type marker struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	Run     string `json:"run"`
	// File is the name up to which every directory is complete, and Rounds the number in it.
	File   string `json:"file"`
	Rounds int64  `json:"rounds"`
	mark
	// Writing is the next round, of which some objects may be there.
	Writing intent `json:"writing,omitzero"`
}

type intent struct {
	Batch   int64    `json:"batch"`
	Objects []string `json:"objects"`
}

const markerKind, markerVersion = "levada-history", 1

// Files is a bucket for a history.
type Files struct {
	Bucket *bucket.Bucket
	// Format is the files' extension.
	Format string
	// Scratch is a directory of its own, in which a round's rows wait.
	Scratch string
	Encode  Encoder
}

// files is a store in which a round is one object for each table that has changed.
//
//  1. The marker names a round's objects and its last batch before any of them is written.
//  2. A round that is repeated ends no later, writes over those objects, and removes those that it has no rows for.
//  3. The round counts once the marker says so, and its objects never change after that.
type files struct {
	Files
	setup   apply.Setup
	marker  marker
	shapes  map[*table]*fileShape
	spooled map[*table]bool
}

// OpenFiles keeps a history in the directories of an export.
func OpenFiles(ctx context.Context, setup apply.Setup, to Files) (*History, error) {
	f := &files{Files: to, setup: setup, shapes: map[*table]*fileShape{}, spooled: map[*table]bool{}}
	if !setup.Begun {
		if err := f.publish(ctx, marker{Kind: markerKind, Version: markerVersion, Run: setup.Run, mark: mark{Batch: setup.First - 1}}); err != nil {
			return nil, err
		}
	}
	return open(ctx, setup, f, func(t *table) error { return f.ready(ctx, t) })
}

// haltUnlessTransient takes an error of the bucket.
func haltUnlessTransient(err error) error {
	if err != nil && bucket.CauseOf(err) != bucket.Transient && !errors.Is(err, context.Canceled) {
		return storeFault{&apply.Halt{Reason: err.Error()}}
	}
	return err
}

func (f *files) publish(ctx context.Context, next marker) error {
	text, _ := json.MarshalIndent(next, "", "  ") // it is plain data
	err := f.Bucket.Put(ctx, MarkerKey, bytes.NewReader(append(text, '\n')), bucket.Upload{ContentType: "application/json"})
	if err == nil {
		f.marker = next
	}
	return haltUnlessTransient(err)
}

func (f *files) read(ctx context.Context) (mark, error) {
	var found marker
	content, _, err := f.Bucket.Get(ctx, MarkerKey, bucket.Download{})
	if err == nil {
		defer content.Close()
		var text bytes.Buffer
		if _, err = text.ReadFrom(content); err == nil && json.Unmarshal(text.Bytes(), &found) != nil {
			found = marker{}
		}
	}
	if err != nil && bucket.CauseOf(err) != bucket.Missing {
		return mark{}, haltUnlessTransient(err)
	}
	if found.Run != f.setup.Run || found.Version != markerVersion {
		return mark{}, &apply.Halt{Reason: f.Bucket.URL(MarkerKey) + " is missing, damaged or of another history" + startAgain}
	}
	f.marker = found
	return found.mark, nil
}

func (f *files) begin(_ context.Context, last int64) (int64, error) {
	if f.end(); f.marker.Writing.Batch > 0 {
		last = min(last, f.marker.Writing.Batch)
	}
	return last, os.MkdirAll(f.Scratch, 0o700)
}

func (f *files) commit(ctx context.Context, reached mark) error {
	next, tables := f.marker, slices.SortedFunc(maps.Keys(f.spooled), byNumber)
	name := fmt.Sprintf("%s%012d.%s", filePrefix, next.Rounds+1, f.Format)
	unwritten := map[string]bool{}
	for _, key := range next.Writing.Objects {
		unwritten[key] = true
	}
	// A value that the format refuses is found before anything is sent.
	for _, t := range tables {
		if err := f.encode(t); err != nil {
			return err
		}
		unwritten[t.Directory()+"/"+name] = true
	}
	if next.Writing = (intent{reached.Batch, slices.Sorted(maps.Keys(unwritten))}); len(unwritten) > 0 {
		if err := f.publish(ctx, next); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := f.upload(ctx, t, t.Directory()+"/"+name); err != nil {
			return err
		}
		delete(unwritten, t.Directory()+"/"+name)
	}
	for key := range unwritten {
		if err := f.Bucket.Remove(ctx, key); err != nil {
			return haltUnlessTransient(err)
		}
	}
	if next.mark, next.Writing = reached, (intent{}); len(tables) > 0 {
		next.File, next.Rounds = name, next.Rounds+1
	}
	return f.publish(ctx, next)
}

func (f *files) upload(ctx context.Context, t *table, key string) error {
	file, err := os.Open(f.path(t, f.Format))
	if err != nil {
		return err
	}
	defer file.Close()
	return haltUnlessTransient(f.Bucket.Put(ctx, key, file, bucket.Upload{}))
}

func (f *files) end() {
	clear(f.spooled)
	_ = os.RemoveAll(f.Scratch) // add empties what it finds
}
