package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/wait"
)

// releaseTimeout is how long a session that was told to end may take to let go of a slot.
const releaseTimeout = 3 * time.Second

// slot is a replication slot at one moment.
type slot struct {
	name string
	// foreign is one of another database or plugin, and lost one that the server has given up.
	exists, foreign, lost bool
	// holder is the process that uses it, if any.
	holder string
	// confirmed is 0 while the slot is being made, and flushed is the end of the server's log.
	restart, confirmed, flushed pglogrepl.LSN
}

// slotSQL reaches through JSON the columns that only later releases have.
const slotSQL = `SELECT slot_name IS NOT NULL AS present, active_pid, restart_lsn, confirmed_flush_lsn,
	database IS DISTINCT FROM pg_catalog.current_database() OR plugin <> 'pgoutput' AS alien,
	pg_catalog.to_jsonb(s) ->> 'wal_status' = 'lost' OR pg_catalog.to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL AS lost,
	pg_catalog.pg_current_wal_flush_lsn() AS flushed
FROM (SELECT) AS one LEFT JOIN pg_catalog.pg_replication_slots s ON slot_name = `

func (l *link) slot(ctx context.Context, name string) (slot, error) {
	e, err := l.first(ctx, slotSQL+quoteText(name))
	if err != nil {
		return slot{}, err
	}
	return slot{
		name: name, exists: e.is("present"), foreign: e.is("present") && e.is("alien"), lost: e.is("lost"), holder: e.text("active_pid"),
		restart: e.lsn("restart_lsn"), confirmed: e.lsn("confirmed_flush_lsn"), flushed: e.lsn("flushed"),
	}, nil
}

func purged(format string, args ...any) error {
	return dialect.Errorf(dialect.Unusable, "%w: %s", dialect.ErrPurged, fmt.Sprintf(format, args...))
}

// gives checks that the slot has every change after a position. The server itself
// would start at the slot's own position if that is later, and say nothing.
func (s slot) gives(at pglogrepl.LSN) error {
	switch {
	case !s.exists || s.foreign || s.confirmed == 0:
		return purged("the database has no pgoutput slot %s", s.name)
	case s.lost || s.restart == 0:
		return purged("the server has given up slot %s; see max_slot_wal_keep_size and idle_replication_slot_timeout", s.name)
	case s.confirmed > at:
		return purged("slot %s has moved on to %s, past %s", s.name, s.confirmed, at)
	case s.flushed < at:
		return purged("the log ends at %s, before %s, as after a restore", s.flushed, at)
	}
	return nil
}

// freeSlot ends the session that holds a slot of ours, and returns the slot as that left it.
func (l *link) freeSlot(ctx context.Context, name string) (s slot, err error) {
	giveUp := time.Now().Add(releaseTimeout)
	err = poll(ctx, func() (bool, error) {
		if s, err = l.slot(ctx, name); err != nil || s.holder == "" || s.foreign {
			return true, err
		}
		err := l.run(ctx, asLoginRole+"SELECT pg_catalog.pg_terminate_backend(active_pid) FROM pg_catalog.pg_replication_slots WHERE slot_name = "+quoteText(name))
		if dialect.CauseOf(err) == dialect.Denied || err == nil && time.Now().After(giveUp) {
			err = dialect.Errorf(dialect.Transient, "slot %s is in use by process %s; if its client is gone, run SELECT pg_terminate_backend(%[2]s)", name, s.holder)
		}
		return false, err
	})
	return s, err
}

func (l *link) dropSlot(ctx context.Context, name string) error {
	s, err := l.freeSlot(ctx, name)
	if err != nil || !s.exists || s.foreign {
		return err
	}
	return l.run(ctx, asLoginRole+"SELECT pg_catalog.pg_drop_replication_slot("+quoteText(name)+")")
}

// openSQL lists the transactions that have written, prepared ones too, but for autovacuum's and those of other
// databases. Each keeps its lock until new snapshots see it.
const openSQL = `SELECT pg_catalog.quote_literal(transactionid::text) FROM pg_catalog.pg_locks l WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted
	AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity a WHERE a.pid = l.pid AND (datname <> pg_catalog.current_database() OR backend_type = 'autovacuum worker'))`

// outwait returns when the transactions that are open now have ended.
func (l *link) outwait(ctx context.Context) error {
	among := ""
	return poll(ctx, func() (bool, error) {
		open, err := l.script(ctx, openSQL+among)
		ids := make([]string, len(open.rows))
		for i, row := range open.rows {
			ids[i] = row[0]
		}
		among = " AND transactionid::text IN (" + strings.Join(ids, ", ") + ")"
		return len(ids) == 0, err
	})
}

// poll is for what the server gives no way to wait on.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// DropSlot spells, for a person to run, what removes a stream from the server.
func DropSlot(stream string) string {
	return "SELECT pg_drop_replication_slot(" + quoteText(stream) + "); DROP PUBLICATION " + quote(stream) + ";"
}
