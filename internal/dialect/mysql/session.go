package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// promptly bounds a courtesy to the server: a rollback, or the end of a query.
const promptly = 2 * time.Second

// The server's defaults decide how values are spelled, which are changed
// silently and when a slow client is dropped, so every session sets its own.
const (
	pinSpelling = "SET NAMES utf8mb4, time_zone = '+00:00'"
	pinMode     = "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'"
	pinSession  = pinSpelling + ", " + pinMode + `, sql_quote_show_create = 1,
sql_notes = 1, lc_messages = 'en_US', unique_checks = 1, completion_type = 0,
sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
max_sort_length = 12288, net_read_timeout = 2147483, net_write_timeout = 2147483, wait_timeout = 2147483`
	pinMariaDB = ", max_error_count = 65535, max_statement_time = 0, idle_transaction_timeout = 0, " +
		"idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0"
	// MySQL would tell day-old estimates and counters.
	pinMySQL = ", max_execution_time = 0, information_schema_stats_expiry = 0"
	// Without this a TIMESTAMP column is given a default and an ON UPDATE unasked.
	pinTimestamps   = "SET explicit_defaults_for_timestamp = 1"
	skipForeignKeys = "foreign_key_checks = 0"
)

// server is what we need to know about the other end.
type server struct {
	mariaDB      bool
	major, minor int
	maxPacket    int
	// maxWarnings is how many warnings of a statement it lists.
	maxWarnings int
	// lazyLog says that a COMMIT is answered before it is written.
	lazyLog bool
}

// session names a connection on the server. An id alone is not enough: after a
// restart or a failover it belongs to someone else.
type session struct{ id, host string }

// connect makes a link that is ready for work.
func (db *database) connect(ctx context.Context) (*link, error) {
	l, err := db.dial(ctx)
	if err != nil {
		return nil, err
	}
	session, err := l.prepareSession(ctx)
	if err != nil {
		_ = l.Close()
		if cause := dialect.CauseOf(err); cause != dialect.Transient {
			err = dialect.Errorf(dialect.Unusable, "set up the session, which needs MySQL 8 or MariaDB 10.11 or later: %s", err.Error())
		}
		return nil, err
	}
	l.session = session
	l.wire.SetProbe(dialect.Probe{
		Working: func(ctx context.Context) (bool, error) { return db.working(ctx, session) },
		End:     func(ctx context.Context) { db.kill(ctx, "CONNECTION", session) },
	})
	return l, nil
}

func (l *link) prepareSession(ctx context.Context) (session, error) {
	// Until the session is pinned, a statement must hold under any setting.
	if _, err := l.exec(ctx, pinSession+", autocommit = 1"); err != nil {
		return session{}, err
	}
	facts, err := l.texts(ctx, `SELECT VERSION(), @@max_allowed_packet, @@log_bin AND @@binlog_format = 'STATEMENT',
CONNECTION_ID(), (SELECT HOST FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()), @@innodb_flush_log_at_trx_commit,
@@explicit_defaults_for_timestamp, @@max_error_count`)
	if err != nil {
		return session{}, err
	}
	if len(facts) != 1 {
		return session{}, dialect.Errorf(dialect.Unusable, "the server does not tell its version")
	}
	version, maxPacket, logsStatements := facts[0][0], facts[0][1], facts[0][2] == "1"
	l.server.mariaDB, l.server.lazyLog = strings.Contains(version, "MariaDB"), facts[0][5] == "0"
	_, _ = fmt.Sscanf(version, "%d.%d", &l.server.major, &l.server.minor)
	l.server.maxPacket, _ = strconv.Atoi(maxPacket)
	if l.server.maxWarnings, _ = strconv.Atoi(facts[0][7]); l.server.mariaDB {
		l.server.maxWarnings = 65535 // as pinMariaDB sets it
	}
	if err := l.pin(ctx); err != nil {
		return session{}, err
	}
	if facts[0][6] == "0" {
		// Older servers let no ordinary session change it.
		if _, err := l.exec(ctx, pinTimestamps); err != nil && dialect.CauseOf(err) == dialect.Transient {
			return session{}, err
		}
	}
	level := "READ COMMITTED"
	if logsStatements { // InnoDB then refuses to write at a lower level
		level = "REPEATABLE READ"
	}
	_, err = l.exec(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+level)
	return session{id: facts[0][3], host: facts[0][4]}, err
}

func (l *link) pin(ctx context.Context) error {
	own := pinMySQL
	if l.server.mariaDB {
		own = pinMariaDB
	}
	if l.db.options.SkipForeignKeys {
		own += ", " + skipForeignKeys
	}
	_, err := l.exec(ctx, pinSession+own)
	return err
}

// visit looks at a session from a new connection, which it passes on if the
// session is there. It needs no privilege: users see their own sessions.
func (db *database) visit(ctx context.Context, s session, act func(l *link, command, state string)) error {
	l, err := db.dial(ctx)
	if err != nil {
		return err
	}
	defer l.Close()
	return l.visit(ctx, s, act)
}

func (l *link) visit(ctx context.Context, s session, act func(l *link, command, state string)) error {
	found, err := l.texts(ctx, "SELECT HOST, COMMAND, STATE FROM information_schema.PROCESSLIST WHERE ID = "+s.id+" LIMIT 1")
	if err == nil && len(found) == 1 && found[0][0] == s.host {
		act(l, found[0][1], found[0][2])
	}
	return err
}

var networkStates = []string{"Reading from net", "Writing to net", "Receiving from client", "Sending to client"}

func (db *database) working(ctx context.Context, s session) (working bool, err error) {
	err = db.visit(ctx, s, func(_ *link, command, state string) {
		working = command != "Sleep" && command != "Killed" && !slices.Contains(networkStates, state)
	})
	// A full server is alive, and may well be at work. It is asked again later.
	if hasNumber(err, errServerFull, errUserFull, errUserLimit) {
		return true, nil
	}
	return working, err
}

// kill ends a session's QUERY or its CONNECTION, if it can.
func (db *database) kill(ctx context.Context, what string, s session) {
	_ = db.visit(ctx, s, func(l *link, _, _ string) { _, _ = l.exec(ctx, "KILL "+what+" "+s.id) })
}

// endOrphans ends the orphans through a good link. It fails only if the link does.
func (db *database) endOrphans(ctx context.Context, l *link) error {
	return db.orphans.End(func(sessions []session) error {
		for _, s := range sessions {
			err := l.visit(ctx, s, func(l *link, _, _ string) { _, _ = l.exec(ctx, "KILL CONNECTION "+s.id) })
			if l.broken.Load() || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err(), dialect.Errorf(dialect.Transient, "the connection to %s was lost", db.config.Addr))
			}
		}
		return nil
	})
}
