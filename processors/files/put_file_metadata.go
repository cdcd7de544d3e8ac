package files

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

// metadata is what a file gets besides its content. A number is -1 if it is not set.
type metadata struct {
	mode, owner, group int
	modified           time.Time
}

// metadataOf takes an expression that gives no text for a property that is not set.
func metadataOf(config flow.Config) (m metadata, err error) {
	text := func(property string) string { return strings.TrimSpace(config.Text(property)) }
	if m.mode, err = parsePermissions(text("permissions")); err != nil {
		return m, fmt.Errorf("permissions: %w", err)
	}
	if m.modified, err = parseFileTime(text("last_modified_time")); err != nil {
		return m, fmt.Errorf("last_modified_time: %w", err)
	}
	if m.owner, err = accountID(text("owner"), userID); err != nil {
		return m, fmt.Errorf("owner: %w", err)
	}
	if m.group, err = accountID(text("group"), groupID); err != nil {
		return m, fmt.Errorf("group: %w", err)
	}
	return m, nil
}

var (
	letterPermissions = regexp.MustCompile(`^([r-][w-][x-]){3}$`)
	octalPermissions  = regexp.MustCompile(`^0?[0-7]{3}$`)
	permissionBits    = strings.NewReplacer("r", "1", "w", "1", "x", "1", "-", "0")
)

func parsePermissions(text string) (int, error) {
	digits, base := text, 8
	switch {
	case text == "":
		return -1, nil
	case letterPermissions.MatchString(text):
		digits, base = permissionBits.Replace(text), 2
	case !octalPermissions.MatchString(text):
		return 0, fmt.Errorf("%.40q is not like rw-r----- or 640", text)
	}
	mode, err := strconv.ParseInt(digits, base, 16)
	return int(mode), err
}

func parseFileTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{timeLayout, time.RFC3339} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time like 2024-05-17T09:30:00+0200", text)
}

func accountID(name string, lookup func(string) (string, error)) (int, error) {
	if name == "" {
		return -1, nil
	}
	if id, err := strconv.ParseUint(name, 10, 31); err == nil {
		return int(id), nil
	}
	id, err := lookup(name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(id)
}

func userID(name string) (string, error) {
	found, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return found.Uid, nil
}

func groupID(name string) (string, error) {
	found, err := user.LookupGroup(name)
	if err != nil {
		return "", err
	}
	return found.Gid, nil
}

// firstMode lets nobody open the file whom its permissions will shut out.
func (m metadata) firstMode() fs.FileMode {
	if m.mode >= 0 {
		return 0o600
	}
	return 0o666
}

func (m metadata) apply(dir *localfile.Dir, name string, file *os.File) error {
	if m.owner >= 0 || m.group >= 0 {
		if err := file.Chown(m.owner, m.group); err != nil {
			return err
		}
	}
	if m.mode >= 0 {
		if err := file.Chmod(fs.FileMode(m.mode)); err != nil {
			return err
		}
	}
	if m.modified.IsZero() {
		return nil
	}
	return dir.Chtimes(name, time.Time{}, m.modified)
}
