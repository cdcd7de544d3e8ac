package files

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

const (
	takenPrefix = ".taken."
	// maxStuck bounds the state.
	maxStuck = 1000
)

// removals removes or moves the files that a serial processor has taken.
//
//  1. The commit that holds a file's content also records the file in the state.
//  2. It is removed after that commit, or else at the next start.
//  3. Its record goes in a later commit, when the removal is synced. Until then it is not taken again.
type removals struct {
	log    *slog.Logger
	loaded bool
	// owed are on record and still there, by path. done are on record and gone.
	owed map[string][]localfile.Taken
	done []localfile.Taken
	// fresh is what the current session has taken, by path.
	fresh map[string]localfile.Taken
	// stuck counts owed, and cause is why the last could not be removed.
	stuck int
	cause error
}

// begin starts each session. With retry, it has another go at what is owed.
func (r *removals) begin(session *flow.Session, retry bool) error {
	if !r.loaded {
		var recorded []localfile.Taken
		for key, text := range session.State() {
			if strings.HasPrefix(key, takenPrefix) {
				taken, err := localfile.ParseTaken(text)
				if err != nil {
					return damagedState(key, err)
				}
				recorded = append(recorded, taken)
			}
		}
		r.loaded, r.owed = true, map[string][]localfile.Taken{}
		r.finish(recorded, true)
	} else if retry || r.stuck >= maxStuck {
		var again []localfile.Taken
		for _, versions := range r.owed {
			again = append(again, versions...)
		}
		clear(r.owed)
		r.stuck = 0
		r.finish(again, false)
	}
	for _, taken := range r.done {
		session.SetState(takenPrefix+taken.ID(), "")
	}
	r.fresh = map[string]localfile.Taken{}
	session.OnCommit(func() {
		r.done = nil
		r.finish(slices.Collect(maps.Values(r.fresh)), true)
	})
	return nil
}

// hasRoom is an error when the files left behind are too many to remember more.
func (r *removals) hasRoom() error {
	if r.stuck < maxStuck {
		return nil
	}
	return flow.Fatal(fmt.Errorf("%d files were taken but cannot be removed: %w; make their directory writable and run again", r.stuck, r.cause))
}

func (r *removals) add(session *flow.Session, taken localfile.Taken) {
	session.SetState(takenPrefix+taken.ID(), taken.String())
	r.fresh[taken.Path()] = taken
}

// has reports that the file was taken already.
func (r *removals) has(dir *localfile.Dir, info fs.FileInfo) (bool, error) {
	path := dir.Join(info.Name())
	if _, ok := r.fresh[path]; ok {
		return true, nil
	}
	for _, taken := range r.owed[path] {
		if same, err := dir.Is(info, taken.Version); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func (r *removals) finish(all []localfile.Taken, warn bool) {
	byDirectory := map[string][]localfile.Taken{}
	for _, taken := range all {
		byDirectory[taken.Directory] = append(byDirectory[taken.Directory], taken)
	}
	var left tally
	for directory, files := range byDirectory {
		for i, err := range finishIn(directory, files) {
			taken := files[i]
			if errors.Is(err, localfile.ErrChanged) {
				r.log.Warn("a file changed after it was taken, so it stays and counts as a new one", "file", taken.Path())
			} else if err != nil {
				r.owed[taken.Path()] = append(r.owed[taken.Path()], taken)
				r.stuck, r.cause = r.stuck+1, fmt.Errorf("%q: %w", taken.Path(), err)
				left.add(taken.Path())
				continue
			}
			r.done = append(r.done, taken)
		}
	}
	if warn && left.count > 0 {
		r.log.Warn("files were taken but cannot be removed; they will not be taken again", "count", left.count, "error", r.cause)
	}
}

// finishIn returns an error, or nil, for each file. They share one sync.
func finishIn(directory string, files []localfile.Taken) []error {
	errs := make([]error, len(files))
	dir, err := localfile.Reopen(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return errs
	}
	if err == nil {
		defer dir.Close()
		for i, taken := range files {
			errs[i] = taken.Finish(dir)
		}
		err = dir.Sync()
	}
	if err != nil {
		return slices.Repeat([]error{err}, len(files))
	}
	return errs
}
