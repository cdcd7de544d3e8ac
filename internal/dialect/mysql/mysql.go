// Package mysql is the dialect of MySQL 8 and later and of MariaDB. It uses the
// driver's connections directly, without database/sql.
package mysql

import (
	"context"
	"sync"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

type database struct {
	syntax
	config  *gomysql.Config
	options dialect.Options
	pool    *dialect.Pool[*link]
	// kills are the errands that end abandoned sessions on the server.
	kills   sync.WaitGroup
	orphans dialect.Orphans[session]
	// milestones and tears are what readers have learned of the binary log.
	milestones milestones
	tears      tears
}

// Open returns the database at a mysql:// or mariadb:// URL. It does not connect.
func Open(url string, options dialect.Options) (dialect.Database, error) {
	db := &database{options: options.WithDefaults()}
	var err error
	if db.config, err = parseURL(url, db.options); err != nil {
		return nil, err
	}
	if db.pool, err = dialect.NewPool(db.options, db.connect); err != nil {
		return nil, err
	}
	return db, nil
}

func (db *database) Reader(ctx context.Context) (dialect.Conn, error) { return db.Writer(ctx) }

func (db *database) Writer(ctx context.Context) (dialect.Conn, error) {
	lease, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{link: lease.Link, lease: lease}
	if err := db.endOrphans(ctx, c.link); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func (db *database) Close() error {
	db.pool.Close()
	db.kills.Wait()
	return nil
}
