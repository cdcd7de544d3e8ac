package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// logConnections bounds the log's own pool, which a copy's readers cannot use up.
const logConnections = 3

// changeLog is logical decoding through pgoutput. A stream is a publication and a slot of one name.
type changeLog struct {
	db   *database
	pool *dialect.Pool[*link]
	// altering has room for the one call that may make or drop something.
	altering chan struct{}
}

func newChangeLog(d *database) (*changeLog, error) {
	options := d.options
	options.MaxConnections = logConnections
	pool, err := dialect.NewPool(options, d.connect)
	return &changeLog{db: d, pool: pool, altering: make(chan struct{}, 1)}, err
}

func (d *database) Log() dialect.Log { return d.log }

// with lends a connection, and rolls back what work leaves open.
func (g *changeLog) with(ctx context.Context, work func(*conn) error) error {
	c, err := g.db.lease(ctx, g.pool, true, nil)
	if err != nil {
		return err
	}
	defer c.Release()
	return work(c.(*conn))
}

func (g *changeLog) alter(ctx context.Context, work func(*link) error) error {
	select {
	case g.altering <- struct{}{}:
		defer func() { <-g.altering }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return g.with(ctx, func(c *conn) error {
		c.link.unlist()
		return work(c.link)
	})
}

func (g *changeLog) Head(ctx context.Context) (string, error) {
	var head pglogrepl.LSN
	err := g.with(ctx, func(c *conn) (err error) {
		head, err = c.link.head(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	return head.String(), nil
}

// head is the end of the log. A sender gives only what is on disk, and the server may put off
// writing an asynchronous commit or an open transaction, so a commit of ours hurries that.
func (l *link) head(ctx context.Context) (pglogrepl.LSN, error) {
	e, err := l.first(ctx, `SELECT pg_catalog.pg_current_wal_insert_lsn() AS inserted, pg_catalog.pg_current_wal_flush_lsn() AS flushed,
		pg_catalog.current_setting('wal_block_size') AS page`)
	if err != nil {
		return 0, err
	}
	head := beforePageHeader(e.lsn("inserted"), e.number("page"))
	if head <= e.lsn("flushed") {
		return head, nil
	}
	err = l.run(ctx, "SET LOCAL synchronous_commit = local; SELECT pg_catalog.pg_logical_emit_message(true, 'levada', ''::text)")
	if dialect.CauseOf(err) == dialect.Denied {
		// An empty commit is written after wal_writer_delay.
		err = l.run(ctx, "SELECT pg_catalog.txid_current()")
	}
	return head, err
}

func (g *changeLog) Gauge(ctx context.Context, name, position string) (gauge dialect.Gauge, err error) {
	at, err := parsePosition(position)
	if err != nil {
		return gauge, err
	}
	err = g.with(ctx, func(c *conn) error {
		s, err := c.link.slot(ctx, name)
		if err != nil {
			return err
		}
		gauge = dialect.Gauge{Head: s.flushed.String(), Behind: max(int64(s.flushed-at), 0)}
		if s.restart != 0 {
			gauge.Kept = max(int64(s.flushed-s.restart), 0)
		}
		return nil
	})
	return gauge, err
}

// wantedSQL defines wanted as the tables, with their places from 1. The id of a missing one is NULL.
func wantedSQL(tables []schema.TableName) string {
	spaces, names := make([]string, len(tables)), make([]string, len(tables))
	for i, table := range tables {
		spaces[i], names[i] = quoteText(table.Schema), quoteText(table.Name)
	}
	return fmt.Sprintf(`WITH RECURSIVE wanted (place, id) AS (SELECT place, c.oid
	FROM unnest(ARRAY[%s]::name[], ARRAY[%s]::name[]) WITH ORDINALITY AS named (space, name, place)
	LEFT JOIN pg_catalog.pg_namespace n ON nspname = coalesce(nullif(space, ''), pg_catalog.current_schema())
	LEFT JOIN pg_catalog.pg_class c ON relnamespace = n.oid AND relname = name) `, strings.Join(spaces, ", "), strings.Join(names, ", "))
}

// writingSQL ties locks to a transaction's id by its virtual one, which a prepared transaction has too.
const writingSQL = `, locks AS (SELECT * FROM pg_catalog.pg_locks WHERE granted)
SELECT EXISTS (SELECT FROM locks WHERE locktype = 'relation' AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
	AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
	AND relation IN (SELECT id FROM wanted)
	AND virtualtransaction IN (SELECT virtualtransaction FROM locks WHERE locktype = 'transactionid')) AS writing`

func (g *changeLog) Writing(ctx context.Context, tables []schema.TableName) (writing bool, err error) {
	err = g.with(ctx, func(c *conn) error {
		e, err := c.link.first(ctx, wantedSQL(tables)+writingSQL)
		writing = err == nil && e.is("writing")
		return err
	})
	return writing, err
}

// fingerprintSQL takes no lock on a table. It leaves out the files, which TRUNCATE and VACUUM FULL
// replace. The xmin of a column shows a rewrite to the same type, and that of a tie a partition put back.
const fingerprintSQL = `, above (id) AS (SELECT id FROM wanted UNION SELECT inhparent FROM above JOIN pg_catalog.pg_inherits ON inhrelid = id),
family (id) AS (SELECT id FROM above UNION SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = id),
columns AS (SELECT xmin AS version, * FROM pg_catalog.pg_attribute WHERE attrelid IN (SELECT id FROM wanted) AND attnum > 0),
types (id) AS (SELECT atttypid FROM columns UNION SELECT inner_id FROM types JOIN pg_catalog.pg_type t ON t.oid = id,
	LATERAL (SELECT typelem UNION ALL SELECT typbasetype
		UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0) AS parts (inner_id)),
facts (fact) AS (
	SELECT ROW('table', c.oid, relnamespace, relname, relkind, relpersistence, relreplident)::text FROM wanted LEFT JOIN pg_catalog.pg_class c ON c.oid = id
	UNION ALL SELECT ROW('column', attrelid, attnum, attname, atttypid, atttypmod, version)::text FROM columns
	UNION ALL SELECT ROW('key', indrelid, indkey, indisprimary, indisreplident)::text FROM pg_catalog.pg_index
		WHERE indisunique AND indisvalid AND indrelid IN (SELECT id FROM wanted)
	UNION ALL SELECT ROW('constraint', oid)::text FROM pg_catalog.pg_constraint WHERE conrelid IN (SELECT id FROM wanted)
	UNION ALL SELECT ROW('tie', inhrelid, inhparent, xmin)::text FROM pg_catalog.pg_inherits WHERE inhparent IN (SELECT id FROM family)
	UNION ALL SELECT ROW('label', oid, enumlabel)::text FROM pg_catalog.pg_enum WHERE enumtypid IN (SELECT id FROM types)
	UNION ALL SELECT ROW('field', attrelid, attnum, atttypid)::text FROM pg_catalog.pg_type t JOIN pg_catalog.pg_attribute ON attrelid = typrelid
		WHERE t.oid IN (SELECT id FROM types) AND attnum > 0
	UNION ALL SELECT ROW('published', r.oid, pubinsert, pubupdate, pubdelete, pubtruncate)::text
		FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel r ON prpubid = p.oid WHERE prrelid IN (SELECT id FROM wanted) AND pubname = %s)
SELECT pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(
	coalesce(pg_catalog.string_agg(fact, '' ORDER BY fact COLLATE "C"), ''), pg_catalog.getdatabaseencoding())), 'hex') AS sum FROM facts`

func (g *changeLog) Fingerprint(ctx context.Context, stream dialect.Stream) (sum string, err error) {
	err = g.with(ctx, func(c *conn) error {
		// The estimates of a recursive query are large enough to have it compiled, which takes far longer than running it.
		e, err := c.link.first(ctx, "SET LOCAL jit = off; "+wantedSQL(stream.Tables)+fmt.Sprintf(fingerprintSQL, quoteText(stream.Name)))
		if err == nil {
			sum = e.text("sum")
		}
		return err
	})
	return sum, err
}
