package mysql

import (
	"context"
	"maps"
	"regexp"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// A commit is first written to the log, then becomes visible, and is then answered.
//
//  1. MariaDB's gtid_binlog_pos moves at the first step, so it may be ahead of a
//     snapshot. But a snapshot there knows its own place in the log's files.
//  2. MySQL's gtid_executed moves after the second step, so it may be behind a
//     snapshot. From the first step until then, the GTID is in gtid_owned.

// logged is the server's own account, which bounds nothing.
func (l *link) logged(ctx context.Context) (gtids, error) {
	found, err := l.texts(ctx, "SELECT @@GLOBAL."+l.server.pick("gtid_binlog_pos", "gtid_executed"))
	if err != nil {
		return gtids{}, err
	}
	return parseGTIDs(found[0][0])
}

// visible has only transactions that every later snapshot sees.
func (l *link) visible(ctx context.Context) (gtids, error) {
	if !l.server.mariaDB {
		return l.logged(ctx)
	}
	if err := startSnapshots(ctx, []*link{l}); err != nil {
		return gtids{}, err
	}
	at, err := l.snapshotOffset(ctx)
	if err == nil {
		_, err = l.exec(ctx, "ROLLBACK")
	}
	if err != nil {
		return gtids{}, err
	}
	return l.gtidsAt(ctx, at.file, at.offset)
}

var (
	errStillCommitting = dialect.Errorf(dialect.Transient, "a transaction has its GTID and does not end; see @@GLOBAL.gtid_owned")
	ownerThread        = regexp.MustCompile(`#\d+`)
)

// committed has every transaction that an earlier snapshot sees, and only ones that
// are in the log. With errStillCommitting it may lack those that kept it waiting.
func (l *link) committed(ctx context.Context, patience time.Duration) (gtids, error) {
	if l.server.mariaDB {
		return l.logged(ctx)
	}
	var awaited *gtids
	ended, err := eventually(ctx, patience, func() (bool, error) {
		found, err := l.texts(ctx, "SELECT @@GLOBAL.gtid_owned")
		if err != nil {
			return false, err
		}
		owned, err := parseGTIDs(ownerThread.ReplaceAllString(found[0][0], ""))
		if awaited == nil {
			awaited = &owned
		}
		return !owned.overlaps(*awaited), err
	})
	if err != nil {
		return gtids{}, err
	}
	all, err := l.logged(ctx)
	if err == nil && !ended {
		err = errStillCommitting
	}
	return all, err
}

func (p gtids) overlaps(other gtids) bool {
	for source, tags := range p.set {
		for tag, runs := range tags {
			for _, a := range runs {
				for _, b := range other.set[source][tag] {
					if a.Start < b.Stop && b.Start < a.Stop {
						return true
					}
				}
			}
		}
	}
	return false
}

type snapshotOffset struct{ file, offset string }

// snapshotOffset is where MariaDB's log ended when the link's snapshot began. It asks
// until an answer is repeated, since sessions that ask at once share the variables.
func (l *link) snapshotOffset(ctx context.Context) (snapshotOffset, error) {
	var last map[string]string
	for {
		status, err := l.textMap(ctx, "SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'")
		at := snapshotOffset{status["Binlog_snapshot_file"], status["Binlog_snapshot_position"]}
		if err == nil && at.file == "" {
			err = errNoLog
		}
		if err != nil || maps.Equal(status, last) {
			return at, err
		}
		last = status
	}
}

var errNoLog = dialect.Errorf(dialect.Unusable, "the server has no binary log with GTIDs; start it with log_bin, and MySQL also with gtid_mode = ON")

// gtidsAt has MariaDB read the file as far as the offset, which takes a while.
func (l *link) gtidsAt(ctx context.Context, file, offset string) (gtids, error) {
	found, err := l.texts(ctx, "SELECT IFNULL(BINLOG_GTID_POS("+quoteText(file)+", "+offset+"), '?')")
	if err != nil {
		return gtids{}, err
	}
	if found[0][0] == "?" {
		return gtids{}, dialect.Errorf(dialect.Unusable, "position %s:%s: %w: no event of its binary log begins there", file, offset, dialect.ErrPurged)
	}
	return parseGTIDs(found[0][0])
}
