package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/wait"
)

// The pauses between tries at a lock double from the first to the longest.
const (
	firstSeizePause   = 5 * time.Millisecond
	longestSeizePause = time.Second
)

// oustSQL finds and ends the holder in one statement, which leaves it the least
// time to go on to other work. A lock's two halves are its classid and its objid.
const oustSQL = `SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_locks
WHERE locktype = 'advisory' AND classid = '%d' AND objid = '%d' AND objsubid = 1 AND granted AND pid <> pg_catalog.pg_backend_pid()
	AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())`

// Seize leaves nothing in the session, so it works through a pooler. It does not
// queue for the lock, since whoever is ahead in the queue may be frozen too.
func (c *conn) Seize(ctx context.Context, name string) error {
	digest, err := dialect.LockDigest("", name)
	if err != nil {
		return err
	}
	if err := c.inTransaction(ctx); err != nil {
		return err
	}
	key := binary.BigEndian.Uint64(digest[:]) >> 1
	for pause := firstSeizePause; ; pause = min(2*pause, longestSeizePause) {
		lock, err := c.link.first(ctx, fmt.Sprintf("SELECT pg_catalog.pg_try_advisory_xact_lock(%d) AS taken", key))
		if err != nil || lock.is("taken") {
			return err
		}
		if err := c.link.oust(ctx, key); err != nil {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// oust ends the session that holds a lock, if the server allows that. The
// savepoint undoes a refusal, and the change of role.
func (l *link) oust(ctx context.Context, key uint64) error {
	err := l.run(ctx, "SAVEPOINT levada_seize; "+asLoginRole+fmt.Sprintf(oustSQL, key>>32, uint32(key)))
	if err != nil && dialect.CauseOf(err) != dialect.Denied {
		return err
	}
	return l.run(ctx, "ROLLBACK TO levada_seize; RELEASE levada_seize")
}
