package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/repository"
)

// Sighted is a target that a command names.
type Sighted struct {
	// Place is zero if it could not be reached, and Fault then says why.
	Place migration.Place
	Fault error
	// Address is as migration.Setup has it.
	Address string
}

// FindRepository returns the default repository that some target has with the source, or else that of the first.
// The others find it by an alias, which Remember makes.
func FindRepository(ctx context.Context, source migration.Place, targets []Sighted, name string) (dir string, err error) {
	for _, target := range targets {
		if target.Fault != nil {
			continue
		}
		own, err := DefaultRepository(source, target.Place, name)
		if err != nil {
			return "", err
		}
		if link, _ := os.Readlink(own); isAlias(own) {
			if _, err := os.Stat(own); err == nil {
				return filepath.Join(filepath.Dir(own), link), nil
			}
			_ = os.Remove(own) // its repository was deleted
		}
		if _, err := os.Lstat(own); err == nil {
			return own, nil
		}
		if dir == "" {
			dir = own
		}
	}
	if found := findByAddress(ctx, source, targets, name); found != "" {
		return found, nil
	} else if dir == "" {
		return "", targets[0].Fault
	}
	return dir, nil
}

// findByAddress looks into the source's default repositories for a target that cannot say which database it is.
func findByAddress(ctx context.Context, source migration.Place, targets []Sighted, name string) string {
	isDown := func(address string) bool {
		return slices.ContainsFunc(targets, func(t Sighted) bool { return t.Fault != nil && t.Address == address })
	}
	if !slices.ContainsFunc(targets, func(t Sighted) bool { return t.Fault != nil }) {
		return ""
	}
	all, _ := Repositories() // the fault is the better thing to report
	for _, repo := range all {
		if !strings.HasPrefix(filepath.Base(repo.Dir), cmp.Or(slug(source.Database), source.Engine)+"-to-") {
			continue
		}
		shared, _, _ := ReadShared(ctx, repo.Dir)
		roster, _ := migration.RosterOf(shared.Values)
		for _, known := range roster.Targets {
			own, _ := DefaultRepository(source, known.Place, name)
			if link, _ := os.Readlink(own); isDown(known.Address) && (own == repo.Dir || link == filepath.Base(repo.Dir)) {
				return repo.Dir
			}
		}
	}
	return ""
}

// isAlias tells our links, which name a directory beside them, from a user's link to a larger disk.
func isAlias(path string) bool {
	link, err := os.Readlink(path)
	return err == nil && link == filepath.Base(link)
}

// Remember makes a default repository that of each target, and no longer that of the removed ones.
// It is a convenience: --repo does without.
func Remember(dir string, source migration.Place, targets []Sighted, removed []migration.Known, name string) {
	for _, target := range targets {
		if own, err := DefaultRepository(source, target.Place, name); err == nil && target.Fault == nil && own != dir {
			_, _ = os.MkdirAll(filepath.Dir(own), 0o700), os.Symlink(filepath.Base(dir), own)
		}
	}
	for _, target := range removed {
		if own, err := DefaultRepository(source, target.Place, name); err == nil && isAlias(own) {
			_ = os.Remove(own)
		}
	}
}

// ReadShared gives nothing, and no error, if there is no repository.
// It asks again if it meets an engine that is closing, as a follower's does to plan again and at its end.
func ReadShared(ctx context.Context, dir string) (shared control.Shared, found bool, err error) {
	const mostTries, pause = 20, 50 * time.Millisecond
	for try := 1; ; try++ {
		if shared, found, err = readShared(ctx, dir); !errors.Is(err, control.ErrCutShort) || try == mostTries || ctx.Err() != nil {
			return shared, found, err
		}
		time.Sleep(pause)
	}
}

func readShared(ctx context.Context, dir string) (shared control.Shared, found bool, err error) {
	client, err := control.Connect(dir, false)
	if errors.Is(err, fs.ErrNotExist) {
		return shared, false, nil
	} else if err != nil {
		return shared, false, err
	}
	shared, err = client.Shared(ctx)
	return shared, true, errors.Join(err, client.Close())
}

// Seating says which of a repository's targets those of a command are.
type Seating struct {
	// Numbers has one for each target, and Known says whether the repository has it.
	Numbers []int
	Known   []bool
	// Unnamed are the repository's others.
	Unnamed []migration.Known
}

// Seat knows a target by its place or, if it is down, by its address. With moved, one that it does not know takes the
// seat of one that is not named. So does a sole target in any case, for the migration to refuse it.
func Seat(roster migration.Roster, targets []Sighted, moved bool) (Seating, error) {
	s := Seating{Numbers: make([]int, len(targets)), Known: make([]bool, len(targets)), Unnamed: slices.Clone(roster.Targets)}
	take := func(i int, is func(migration.Known) bool) {
		if at := slices.IndexFunc(s.Unnamed, func(k migration.Known) bool { return !k.Removed && is(k) }); at >= 0 && !s.Known[i] {
			s.Numbers[i], s.Known[i] = s.Unnamed[at].Number, true
			s.Unnamed = slices.Delete(s.Unnamed, at, at+1)
		}
	}
	for i, target := range targets {
		if target.Fault == nil && slices.ContainsFunc(targets[:i], func(other Sighted) bool { return other.Place == target.Place }) {
			return s, fmt.Errorf("%s is named twice; name each target once", target.Place)
		}
		take(i, func(k migration.Known) bool {
			return target.Fault == nil && k.Place == target.Place || target.Fault != nil && k.Address == target.Address
		})
	}
	strangers := !slices.Contains(s.Known, true)
	next := 1
	for _, known := range roster.Targets {
		next = max(next, known.Number+1)
	}
	for i, target := range targets {
		if target.Fault == nil && (moved || strangers) {
			take(i, func(migration.Known) bool { return true })
		}
		if !s.Known[i] {
			s.Numbers[i], next = next, next+1
		}
	}
	if strangers && !moved {
		s.Unnamed = nil // nothing is removed for a command that will be refused
	}
	return s, nil
}

// Remove discards what waits for targets in a repository that is at rest. The next start deletes their records.
func Remove(ctx context.Context, dir string, targets []migration.Known) (err error) {
	desk, err := control.OpenDesk(dir, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, desk.Close()) }()
	for _, target := range targets {
		// From here on it is a stranger, so it cannot come back to find its changes gone.
		mark := repository.Name{Space: queue.SharedSpace, Key: migration.RemovalKey(target.Number)}
		if err := desk.Queues.Commit(queue.Commit{Set: map[repository.Name]string{mark: "yes"}}); err != nil {
			return err
		}
		var own []string
		for _, processor := range desk.Queues.Layout().Processors {
			if role, found := strings.CutSuffix(processor.Name, Suffix(target.Number)); found && slices.Contains(roles, role) {
				own = append(own, processor.Name)
			}
		}
		if err := desk.Retire(own); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// roles are the names of a target's own processors, without its Suffix.
var roles = []string{"plan", "tables", "write", "index", "link", "verify", "manifest", "apply"}
