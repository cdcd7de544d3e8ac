package sqlite

import (
	"fmt"
	"os"
	"time"
)

// coarsestClock is the longest that a file system gives one time to all changes.
const coarsestClock = 2 * time.Second

// mark tells the data of the link's read transaction from any other.
//
// Outside WAL mode every commit counts itself in the file's header. In WAL mode
// none does, but with an empty log the file is all there is, and a later commit
// either stays in the log or changes the file's time.
func (l *link) mark() (string, error) {
	// Closing a descriptor of our own on the file would drop the process's locks.
	facts, err := l.fetch("SELECT hex(substr(data, 1, 100)), journal_mode FROM sqlite_dbpage, pragma_journal_mode WHERE pgno = 1")
	if err != nil || len(facts) == 0 {
		return "", err
	}
	logged := facts[0][1] == "wal"
	if logged && l.file.hasLog() {
		return "", nil
	}
	now, _ := os.Stat(l.file.path)
	if now == nil || !os.SameFile(now, l.identity) || logged && time.Since(now.ModTime()) < coarsestClock {
		return "", nil
	}
	return fmt.Sprintf("%s/%d/%d", facts[0][0], now.Size(), now.ModTime().UnixNano()), nil
}
