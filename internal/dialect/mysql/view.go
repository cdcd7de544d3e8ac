package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// These servers cannot share a snapshot, so a view is several snapshots that
// began while no transaction could commit.
//
//  1. Every connection is made before the lock is asked for, to keep it brief.
//  2. The snapshots are the same only if the lock outlasted their starts, which
//     the success of UNLOCK TABLES shows.
//  3. The server's writers wait while we wait for the lock, and while we hold
//     it. The server itself ends either after lockSeconds.
//  4. Each snapshot holds a savepoint, which goes when its transaction does.
const lockSeconds = 5

type view struct{ links *dialect.Pinned[*link] }

func (db *database) View(ctx context.Context, request dialect.ViewRequest) (_ dialect.View, err error) {
	var links []*link
	defer func() {
		if err != nil {
			for _, l := range links {
				_ = l.Close()
			}
		}
	}()
	for range min(max(request.Readers, 1), db.options.MaxConnections) {
		l, err := db.connectInTime(ctx)
		if err != nil {
			return nil, err
		}
		links = append(links, l)
	}
	if len(links) == 1 {
		err = startSnapshots(ctx, links)
	} else {
		err = db.withoutCommits(ctx, func() error { return startSnapshots(ctx, links) })
	}
	if err != nil {
		return nil, err
	}
	return view{dialect.NewPinned(db.options, links)}, nil
}

func (db *database) connectInTime(ctx context.Context) (*link, error) {
	limited, cancel := context.WithTimeout(ctx, db.options.ConnectTimeout)
	defer cancel()
	l, err := db.connect(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = dialect.Errorf(dialect.Transient, "connect: no answer from the server within %s", db.options.ConnectTimeout)
	}
	return l, err
}

func startSnapshots(ctx context.Context, links []*link) error {
	for _, l := range links {
		for _, sql := range []string{
			"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
			"START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
			"SAVEPOINT levada_view",
		} {
			if _, err := l.exec(ctx, sql); err != nil {
				return err
			}
		}
	}
	return nil
}

func (db *database) withoutCommits(ctx context.Context, work func() error) error {
	locker, err := db.connectInTime(ctx)
	if err != nil {
		return err
	}
	defer locker.Close()
	if _, err := locker.exec(ctx, fmt.Sprintf("SET lock_wait_timeout = %[1]d, wait_timeout = %[1]d", lockSeconds)); err != nil {
		return err
	}
	switch _, err := locker.exec(ctx, "FLUSH TABLES WITH READ LOCK"); {
	case err == nil:
	case ctx.Err() != nil:
		return ctx.Err()
	case dialect.CauseOf(err) == dialect.Denied:
		return dialect.Errorf(dialect.Denied, "one snapshot for several readers needs the RELOAD privilege; "+
			"grant it (GRANT RELOAD ON *.* TO the user) or use a single reader: %w", err)
	default:
		return dialect.Errorf(dialect.CauseOf(err), "pause writes for up to %s, to open one snapshot for several readers: %w",
			lockSeconds*time.Second, err)
	}
	if err := work(); err != nil {
		return err
	}
	_, err = locker.exec(ctx, "UNLOCK TABLES")
	return err
}

func (v view) Reader(ctx context.Context) (dialect.Conn, error) {
	lease, err := v.links.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{link: lease.Link, lease: lease, inView: true}, nil
}

func (v view) Close() error {
	v.links.Close()
	return nil
}

func (c *conn) checkSnapshot(ctx context.Context) error {
	if !c.inView {
		return nil
	}
	_, err := c.link.exec(ctx, "ROLLBACK TO SAVEPOINT levada_view")
	if err != nil && dialect.CauseOf(err) != dialect.Transient {
		return dialect.Errorf(dialect.ViewLost, "the read view has ended: a statement closed its transaction")
	}
	return err
}
