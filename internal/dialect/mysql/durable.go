package mysql

import (
	"context"
	"strconv"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// With innodb_flush_log_at_trx_commit = 0 the server answers a COMMIT that is
// still only in its memory. No session can change that setting, so a commit
// waits for the server's own flush, which comes once a second.
const flushPoll = 20 * time.Millisecond

// logPositions returns how far the redo log reaches, and how far on disk.
func (l *link) logPositions(ctx context.Context) (current, flushed uint64, err error) {
	names := "'Innodb_redo_log_current_lsn', 'Innodb_redo_log_flushed_to_disk_lsn'"
	if l.server.mariaDB {
		names = "'Innodb_lsn_current', 'Innodb_lsn_flushed'"
	}
	found, err := l.texts(ctx, "SHOW GLOBAL STATUS WHERE Variable_name IN ("+names+")")
	if err != nil {
		return 0, 0, err
	}
	if len(found) != 2 {
		return 0, 0, dialect.Errorf(dialect.Unusable,
			"the server would forget commits in a crash, and does not tell when they are safe; set innodb_flush_log_at_trx_commit = 1")
	}
	current, _ = strconv.ParseUint(found[0][1], 10, 64)
	flushed, _ = strconv.ParseUint(found[1][1], 10, 64)
	return current, flushed, nil
}

// awaitFlush returns once all that has been committed is on disk.
func (l *link) awaitFlush(ctx context.Context) error {
	committed, flushed, err := l.logPositions(ctx)
	for err == nil && flushed < committed {
		time.Sleep(flushPoll)
		_, flushed, err = l.logPositions(ctx)
	}
	return err
}
