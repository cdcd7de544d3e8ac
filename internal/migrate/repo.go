package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// home is the directory of the repositories that the user did not place.
func home() (string, error) {
	// The XDG specification says to ignore a relative path.
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no default place for the repository (%w); name one with --repo, or set XDG_STATE_HOME", err)
		}
		state = filepath.Join(user, ".local", "state")
	}
	return filepath.Join(state, "levada", "migrations"), nil
}

// DefaultRepository returns the directory for a pair of databases and the user's
// name for their migration, which may be empty. It does not make it.
//
// The result is a stored format: with another, an unfinished migration would not be found.
func DefaultRepository(source, target migration.Place, name string) (string, error) {
	dir, err := home()
	if err != nil {
		return "", err
	}
	label := target.Database
	if bucket.IsURL(label) {
		label = path.Base(label)
	}
	digest := delivery.Digest(source.Engine, source.Server, source.Database, target.Engine, target.Server, target.Database, name)
	words := []string{
		cmp.Or(slug(source.Database), source.Engine), "to", cmp.Or(slug(label), target.Engine),
		slug(name), digest[:12],
	}
	return filepath.Join(dir, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "-")), nil
}

var unfitForNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// slug keeps of a name what any file system and any shell take as it is.
func slug(name string) string {
	return strings.Trim(fmt.Sprintf("%.24s", unfitForNames.ReplaceAllString(name, "-")), "-")
}

// discardMark begins the name of a repository that is being removed, and of no other.
const discardMark = "."

// RemoveUnused removes a repository in which no run has been recorded, unless one is running there.
func RemoveUnused(ctx context.Context, dir string) error {
	client, err := control.Connect(dir, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	shared, err := client.Shared(ctx)
	if err := errors.Join(err, client.Close()); err != nil || len(shared.Values) > 0 || control.Running(dir) {
		return err
	}
	// A kill must not leave half a repository where the next run looks for one.
	aside := filepath.Join(filepath.Dir(dir), discardMark+filepath.Base(dir))
	if err := cmp.Or(os.RemoveAll(aside), os.Rename(dir, aside)); err != nil {
		return err
	}
	return os.RemoveAll(aside)
}

// Repository is one of the default repositories.
type Repository struct {
	Dir     string
	Running bool
	// Used is when a run last began or ended there, and so made or removed its control socket.
	Used time.Time
}

// Repositories lists them without opening any: those that run, and then the latest first.
func Repositories() ([]Repository, error) {
	dir, err := home()
	if err != nil {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the migrations: %w", err)
	}
	var running, others []Repository
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		// One may be a link to a larger disk.
		switch info, err := os.Stat(path); {
		case err != nil || !info.IsDir() || strings.HasPrefix(entry.Name(), discardMark) || isAlias(path):
		case control.Running(path):
			running = append(running, Repository{path, true, info.ModTime()})
		default:
			others = append(others, Repository{path, false, info.ModTime()})
		}
	}
	for _, list := range [][]Repository{running, others} {
		slices.SortStableFunc(list, func(a, b Repository) int { return b.Used.Compare(a.Used) })
	}
	return append(running, others...), nil
}
