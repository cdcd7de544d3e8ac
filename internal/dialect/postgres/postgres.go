// Package postgres is the dialect of PostgreSQL 12 and later.
//
// pgconn connects, authenticates and cancels. From then on this package frames
// the protocol's messages itself, so that rows are decoded in the buffer that
// the socket filled and encoded in the one that it sends.
package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/levada-flow/levada/internal/dialect"
)

type database struct {
	syntax
	config  *pgconn.Config
	options dialect.Options
	pool    *dialect.Pool[*link]
	log     *changeLog
	// types caches a typeInfo for each typeID.
	types   sync.Map
	orphans dialect.Orphans[string]
	// harmless has the process id of each of our sessions that cannot have changed data.
	harmless sync.Map
}

// Open prepares a pool for a postgres:// or postgresql:// URL.
func Open(url string, options dialect.Options) (dialect.Database, error) {
	config, options, err := configure(url, options)
	if err != nil {
		return nil, err
	}
	d := &database{config: config, options: options}
	if d.pool, err = dialect.NewPool(options, d.connect); err != nil {
		return nil, err
	}
	if d.log, err = newChangeLog(d); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *database) Reader(ctx context.Context) (dialect.Conn, error) {
	return d.lease(ctx, d.pool, true, nil)
}

func (d *database) Writer(ctx context.Context) (dialect.Conn, error) {
	return d.lease(ctx, d.pool, false, nil)
}

// lease takes a connection and readies it. If that shows the connection to be
// dead, as all are after a restart of the server, it takes another.
func (d *database) lease(ctx context.Context, pool *dialect.Pool[*link], reading bool, v *view) (dialect.Conn, error) {
	for tries := 0; ; tries++ {
		lease, err := pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		c := &conn{db: d, link: lease.Link, lease: lease, view: v}
		if err = c.ready(ctx, reading); err == nil {
			return c, nil
		}
		dead := c.link.broken != nil
		c.Release()
		if !dead || tries == d.options.MaxConnections {
			return nil, err
		}
	}
}

func (d *database) Close() error {
	d.pool.Close()
	d.log.pool.Close()
	return nil
}
