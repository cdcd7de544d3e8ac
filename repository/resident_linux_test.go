package repository

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// mappedBytes adds up the fields that end in measure, over the mapped files that match.
func mappedBytes(t *testing.T, pattern, measure string) (size int64) {
	smaps, err := os.ReadFile("/proc/self/smaps")
	check(t, err)
	var match, found bool
	for line := range strings.Lines(string(smaps)) {
		fields := strings.Fields(line)
		if !strings.HasSuffix(fields[0], ":") {
			match, _ = filepath.Match(pattern, fields[len(fields)-1])
		} else if match && strings.HasSuffix(fields[0], measure+":") {
			kib, err := strconv.ParseInt(fields[1], 10, 64)
			check(t, err)
			size, found = size+kib<<10, true
		}
	}
	if !found {
		t.Fatalf("nothing like %s is mapped", pattern)
	}
	return size
}

func TestABacklogDoesNotStayResident(t *testing.T) {
	t.Parallel()
	const limit = unmapAfter + valueLogSize
	r := open(t, t.TempDir(), Options{})
	logs := filepath.Join(r.content.path, "*.vlog")
	var entries []Entry
	for n := range uint64(28) {
		entries = append(entries, enqueue(t, r, "q", noise(n, 4*mib))...)
	}
	atMost(t, "resident bytes after writing", mappedBytes(t, logs, "Rss"), limit)
	for n, entry := range entries {
		wantContent(t, r, entry.Content, noise(uint64(n), 4*mib))
	}
	atMost(t, "resident bytes after reading", mappedBytes(t, logs, "Rss"), limit)
}

// The kernel's own account of the pages shows what no kill can.
func TestNoPageOfACommitIsDirtyOnceItReturns(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	var stat unix.Statfs_t
	check(t, unix.Statfs(r.directory.path, &stat))
	if stat.Type == unix.TMPFS_MAGIC {
		t.Skip("tmpfs never cleans a page; set TMPDIR to a directory on a disk")
	}
	enqueue(t, r, "q", noise(1, 100), noise(2, mib))
	for _, logs := range []string{"content/*.vlog", "content/*.mem", "records/*.mem"} {
		same(t, "dirty bytes in "+logs, mappedBytes(t, filepath.Join(r.directory.path, logs), "_Dirty"), int64(0))
	}
}
