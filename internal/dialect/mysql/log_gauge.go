package mysql

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// logOffset is a place in the log's files, which are numbered.
type logOffset struct{ file, offset int64 }

func (o logOffset) before(other logOffset) bool {
	return o.file < other.file || o.file == other.file && o.offset < other.offset
}

func fileNumber(name string) int64 {
	n, _ := strconv.ParseInt(name[strings.LastIndexByte(name, '.')+1:], 10, 64)
	return n
}

// logFiles gives the end of each file, oldest first.
func (l *link) logFiles(ctx context.Context) (ends []logOffset, err error) {
	found, err := l.texts(ctx, "SHOW BINARY LOGS")
	for _, row := range found {
		size, _ := strconv.ParseInt(row[1], 10, 64)
		ends = append(ends, logOffset{fileNumber(row[0]), size})
	}
	if err == nil && len(ends) == 0 {
		err = errNoLog
	}
	return ends, err
}

// milestones say where some positions lie in the files, which the server cannot tell cheaply.
type milestones struct {
	mu sync.Mutex
	// known are in order. The older ones are thinned out as it fills.
	known []milestone
}

type milestone struct {
	position string
	at       logOffset
}

const maxMilestones = 512

func (m *milestones) add(position string, at logOffset) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.known) > 0 && !m.known[len(m.known)-1].at.before(at) {
		m.known = m.known[:len(m.known)-1]
	}
	if len(m.known) == maxMilestones {
		for i := range maxMilestones / 4 {
			m.known[i] = m.known[2*i]
		}
		m.known = slices.Delete(m.known, maxMilestones/4, maxMilestones/2)
	}
	m.known = append(m.known, milestone{position, at})
}

// find gives the last known place that is not after the position, or else the log's start.
func (m *milestones) find(position string) logOffset {
	m.mu.Lock()
	defer m.mu.Unlock()
	if after := sort.Search(len(m.known), func(i int) bool { return !binlog{}.Reached(position, m.known[i].position) }); after > 0 {
		return m.known[after-1].at
	}
	return logOffset{}
}

func (b binlog) Gauge(ctx context.Context, _, position string) (gauge dialect.Gauge, err error) {
	err = b.db.withLink(ctx, func(l *link) error {
		head, err := l.logged(ctx)
		if gauge.Head = head.String(); err != nil || b.Reached(position, gauge.Head) {
			return err
		}
		ends, err := l.logFiles(ctx)
		at := b.db.milestones.find(position)
		for _, end := range ends {
			if end.file == at.file {
				gauge.Behind += max(end.offset-at.offset, 0)
			} else if end.file > at.file {
				gauge.Behind += end.offset
			}
		}
		return err
	})
	gauge.Kept = gauge.Behind
	return gauge, err
}

// Writing asks in the best way that the user may. Only the first two tell tables apart.
func (b binlog) Writing(ctx context.Context, tables []schema.TableName) (bool, error) {
	if len(tables) == 0 {
		return false, nil
	}
	l, err := b.db.connectInTime(ctx)
	if err != nil {
		return false, err
	}
	defer l.Close()
	for _, ask := range []func(context.Context, []schema.TableName) (bool, error){l.listsWriteLock, l.cannotLock, l.listsWriter} {
		if writing, err := ask(ctx, tables); err == nil || dialect.CauseOf(err) == dialect.Transient {
			return writing, err
		}
	}
	return false, nil
}

func (l *link) listsWriteLock(ctx context.Context, tables []schema.TableName) (bool, error) {
	// The query takes a lock itself, so it finds none only if locks are not being listed.
	locks, err := l.texts(ctx, "SELECT OBJECT_SCHEMA, OBJECT_NAME, LOCK_TYPE FROM performance_schema.metadata_locks WHERE OBJECT_TYPE = 'TABLE'")
	if err == nil && len(locks) == 0 {
		err = dialect.Errorf(dialect.Missing, "the server lists no locks")
	}
	return slices.ContainsFunc(locks, func(lock []string) bool {
		return strings.HasPrefix(lock[2], "SHARED_WRITE") && slices.Contains(tables, schema.TableName{Schema: lock[0], Name: lock[1]})
	}), err
}

// cannotLock does not wait on MariaDB. MySQL waits for a second, and new writers with it.
func (l *link) cannotLock(ctx context.Context, tables []schema.TableName) (bool, error) {
	_, err := l.exec(ctx, "SET autocommit = 0, innodb_table_locks = 1, innodb_lock_wait_timeout = "+l.server.pick("0", "1")+
		", lock_wait_timeout = "+l.server.pick("0", "1"))
	if err == nil {
		_, err = l.exec(ctx, lockForReading(tables))
	}
	if hasNumber(err, errLockTimeout) {
		return true, nil
	}
	if err == nil {
		_, err = l.exec(ctx, "UNLOCK TABLES")
	}
	return false, err
}

func (l *link) listsWriter(ctx context.Context, tables []schema.TableName) (bool, error) {
	found, err := l.texts(ctx, "SELECT 1 FROM information_schema.INNODB_TRX t LEFT JOIN information_schema.PROCESSLIST p ON p.ID = t.trx_mysql_thread_id "+
		"WHERE t.trx_rows_modified > 0 AND (p.DB IS NULL OR p.DB IN ("+dialect.JoinWith(schemasOf(tables), ", ", quoteText)+")) LIMIT 1")
	return len(found) > 0, err
}
