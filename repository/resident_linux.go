package repository

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// residentTables is how much of the record store may stay resident.
const residentTables = 64 << 20

// unmapValueLogs drops the page table entries of the value logs in dir.
//
// MADV_DONTNEED loses nothing in a shared mapping of a file, but it would zero
// any memory that took the mapping's place. The caller must keep Badger from
// unmapping or resizing a value log until this returns.
func unmapValueLogs(dir string) {
	for _, m := range sharedMappings(dir, ".vlog") {
		m.advise(unix.MADV_DONTNEED)
	}
}

// pageOutTables evicts the tables in dir, if they are many. Compaction unmaps
// tables at any moment, so this takes the advice that is safe on any memory, at
// the price of reading them from disk again.
func pageOutTables(dir string) {
	mappings := sharedMappings(dir, ".sst")
	var size uintptr
	for _, m := range mappings {
		size += m.end - m.start
	}
	if size <= residentTables {
		return
	}
	for _, m := range mappings {
		m.advise(unix.MADV_PAGEOUT)
	}
}

type mapping struct{ start, end uintptr }

// advise ignores failure, which costs only memory that the kernel can take back.
func (m mapping) advise(advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, advice)
}

// sharedMappings finds this process's MAP_SHARED mappings of files in dir.
func sharedMappings(dir, extension string) (found []mapping) {
	maps, _ := os.ReadFile("/proc/self/maps") // Without /proc, none is found.
	// A line is "start-end permissions offset device inode path".
	for line := range strings.SplitSeq(string(maps), "\n") {
		slash := strings.IndexByte(line, '/')
		if slash < 0 || !strings.HasSuffix(line, extension) || filepath.Dir(line[slash:]) != dir {
			continue
		}
		fields := strings.Fields(line[:slash])
		if len(fields) != 5 || !strings.HasSuffix(fields[1], "s") {
			continue
		}
		from, to, _ := strings.Cut(fields[0], "-")
		start, startErr := strconv.ParseUint(from, 16, 64)
		end, endErr := strconv.ParseUint(to, 16, 64)
		if startErr == nil && endErr == nil {
			found = append(found, mapping{uintptr(start), uintptr(end)})
		}
	}
	return found
}
