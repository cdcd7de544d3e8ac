package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
)

// nobody is the id of no session. KILL would take NULL for 0, which the server's own threads may have.
const nobody = "4294967295"

// Seize takes a lock of the session, which the conn lets go of when its transaction ends.
func (c *conn) Seize(ctx context.Context, name string) error {
	digest, err := dialect.LockDigest(c.link.db.config.DBName, name)
	if err != nil {
		return err
	}
	if !c.inTransaction {
		return errNoTransaction
	}
	lock := fmt.Sprintf("'levada %x'", digest[:20])
	return c.do(ctx, func() error {
		// The server counts how often a session has taken a lock.
		if slices.Contains(c.seized, lock) {
			return nil
		}
		err := c.link.seize(ctx, lock)
		if err == nil {
			c.seized = append(c.seized, lock)
		} else {
			c.altered = true // the session may have the lock, so it is not used again
		}
		return err
	})
}

func (l *link) seize(ctx context.Context, lock string) error {
	// Each wait is short, since the lock may pass to another session that is frozen.
	for seconds := 0; ; seconds = 1 {
		taken, err := l.texts(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %d)", lock, seconds))
		switch {
		case err != nil:
			return err
		case len(taken) != 1 || taken[0][0] == "":
			return dialect.Errorf(dialect.Transient, "the server broke off the wait for a lock")
		case taken[0][0] == "1":
			return nil
		}
		// One statement finds and ends the holder, which leaves it the least time to go on to other work.
		_, err = l.exec(ctx, "KILL CONNECTION COALESCE(IS_USED_LOCK("+lock+"), "+nobody+")")
		if err != nil && !hasNumber(err, errNoSuchSession, errKillDenied) {
			return err
		}
	}
}

// letGo releases what was seized, or else ends the session. With such a lock it could be ended in the middle of other work.
func (c *conn) letGo() {
	if len(c.seized) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), promptly)
	defer cancel()
	for _, lock := range c.seized {
		if _, err := c.link.exec(ctx, "DO RELEASE_LOCK("+lock+")"); err != nil {
			c.link.abandon()
			break
		}
	}
	c.seized = nil
}
