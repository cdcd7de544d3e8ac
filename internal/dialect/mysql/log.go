package mysql

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/wait"
)

// binlog is the server's binary log. The server keeps nothing for a stream.
type binlog struct{ db *database }

func (db *database) Log() dialect.Log { return binlog{db} }

// withLink lends a link of the pool to work that leaves its session as it was.
func (db *database) withLink(ctx context.Context, work func(l *link) error) error {
	lease, err := db.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer func() { lease.End(lease.Link.broken.Load()) }()
	return work(lease.Link)
}

func (b binlog) Establish(ctx context.Context, _ dialect.Stream, position string) (string, error) {
	at, err := parseGTIDs(position)
	if err != nil {
		return "", err
	}
	// The link is its own, for it opens a snapshot.
	l, err := b.db.connectInTime(ctx)
	if err != nil {
		return "", err
	}
	defer l.Close()
	if position == "" {
		if at, err = l.visible(ctx); err != nil {
			return "", err
		}
	}
	feed, err := l.openFeed(ctx, at, passerBy)
	if err != nil {
		return "", err
	}
	_ = feed.Close()
	if position == "" {
		files, err := l.logFiles(ctx)
		if err == nil {
			b.db.milestones.add(at.String(), files[len(files)-1])
		}
		return at.String(), err
	}
	// A reader is sent a transaction before others can see it.
	seen, err := eventually(ctx, lockSeconds*time.Second, func() (bool, error) {
		visible, err := l.visible(ctx)
		return err == nil && visible.hasAll(at), err
	})
	if err == nil && !seen {
		err = dialect.Errorf(dialect.Transient, "a transaction before position %s is still committing", at)
	}
	return at.String(), err
}

var (
	// dumpSpelling is what surrounds GTIDs in a dump.
	dumpSpelling  = strings.NewReplacer("/*!80000 '+'*/", "", `\n`, "", "'", "", `"`, "", ";", "")
	fileAndOffset = regexp.MustCompile(`^(.+\.\d{6,}):(\d+)$`)
)

func (b binlog) Adopt(ctx context.Context, stream dialect.Stream, given string) (string, error) {
	given = strings.TrimSpace(dumpSpelling.Replace(given))
	if given == "" {
		return "", dialect.Errorf(dialect.Unusable, "the position is empty; give GTIDs, or %q for the start of the log", noTransactions)
	}
	if match := fileAndOffset.FindStringSubmatch(given); match != nil {
		err := b.db.withLink(ctx, func(l *link) error {
			if !l.server.mariaDB {
				return dialect.Errorf(dialect.Unusable, "MySQL cannot tell the GTIDs at %s; give those that the dump sets as GTID_PURGED", given)
			}
			at, err := l.gtidsAt(ctx, match[1], match[2])
			given = at.String()
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return b.Establish(ctx, stream, given)
}

// Remove takes the place of the stream's reader for a moment, upon which the server ends that.
func (b binlog) Remove(ctx context.Context, name string) error {
	err := b.db.withLink(ctx, func(l *link) error {
		at, err := l.logged(ctx)
		if err != nil {
			return err
		}
		feed, err := l.openFeed(ctx, at, replicaID(name))
		if err != nil {
			return err
		}
		return feed.Close()
	})
	if dialect.CauseOf(err) != dialect.Transient {
		return nil // the server lets no reader in
	}
	return err
}

func (b binlog) Head(ctx context.Context) (string, error) {
	var head gtids
	err := b.db.withLink(ctx, func(l *link) (err error) {
		if head, err = l.committed(ctx, time.Second); errors.Is(err, errStillCommitting) {
			return nil // no client has been told that it has committed
		}
		return err
	})
	return head.String(), err
}

func (binlog) Fingerprint(context.Context, dialect.Stream) (string, error) { return "", nil }

// eventually asks until the answer is yes, or patience ends.
func eventually(ctx context.Context, patience time.Duration, ask func() (bool, error)) (bool, error) {
	end := time.Now().Add(patience)
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if yes, err := ask(); yes || err != nil || time.Now().After(end) {
			return yes, err
		}
		if err := wait.For(ctx, pause); err != nil {
			return false, err
		}
	}
}
