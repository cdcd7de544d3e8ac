package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const lockSeconds = 5

// withoutCommits runs work while no transaction can commit, or at least none that
// has changed the tables which the statements lock.
//
//  1. Callers make their connections first, to keep the lock brief.
//  2. The lock outlasted the work only if UNLOCK TABLES succeeds.
//  3. The server's writers wait while we wait for a lock, and while we hold it.
//     The server itself ends either after lockSeconds.
func (db *database) withoutCommits(ctx context.Context, statements []string, work func() error) error {
	locker, err := db.connectInTime(ctx)
	if err != nil {
		return err
	}
	defer locker.Close()
	// Under autocommit, MariaDB's LOCK TABLES does not wait for open transactions.
	if _, err := locker.exec(ctx, fmt.Sprintf("SET lock_wait_timeout = %[1]d, innodb_lock_wait_timeout = %[1]d, "+
		"wait_timeout = %[1]d, autocommit = 0, innodb_table_locks = 1", lockSeconds)); err != nil {
		return err
	}
	if err := locker.lock(ctx, statements); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err = locker.exec(ctx, "UNLOCK TABLES")
	return err
}

// lockStatements are the ways to pause commits, best first. MySQL's FLUSH waits for
// every query, and even after it has given up, others wait for that query too.
func lockStatements(tables []schema.TableName, s server) []string {
	const flush = "FLUSH TABLES WITH READ LOCK"
	if len(tables) == 0 {
		return []string{flush}
	}
	if s.mariaDB {
		return []string{flush, lockForReading(tables)}
	}
	return []string{lockForReading(tables), flush}
}

func lockForReading(tables []schema.TableName) string {
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = quoteTable(table) + " READ"
	}
	slices.Sort(quoted)
	return "LOCK TABLES " + strings.Join(slices.Compact(quoted), ", ")
}

// lock runs the first of the statements that the user may.
func (l *link) lock(ctx context.Context, statements []string) (err error) {
	// The server's limit is for each table.
	limited, cancel := context.WithTimeout(ctx, 2*lockSeconds*time.Second)
	defer cancel()
	for _, sql := range statements {
		_, err = l.exec(limited, sql)
		switch cause := dialect.CauseOf(err); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case limited.Err() != nil:
			return dialect.Errorf(dialect.Transient, "pause writes, to open one snapshot for several readers: the tables were not locked in time")
		case cause != dialect.Denied && cause != dialect.BadStatement: // what lies beneath an SQL view is refused under other numbers
			return dialect.Errorf(cause, "pause writes for up to %ds, to open one snapshot for several readers: %w", lockSeconds, err)
		}
	}
	return dialect.Errorf(dialect.Denied, "one snapshot for several readers needs the RELOAD privilege; "+
		"grant it (GRANT RELOAD ON *.* TO the user) or use a single reader: %w", err)
}
