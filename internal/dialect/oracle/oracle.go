// Package oracle is the dialect of Oracle Database 12.2 and later. It uses the
// connections of go-ora directly, without database/sql.
//
// That driver rounds, shifts or drops many values that it converts itself. So
// only text, bytes, floats and bounded numbers are taken from it, only text,
// bytes and integers are given to it, and the server converts the rest.
package oracle

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/dialect"
)

const engineName = "oracle"

type database struct {
	syntax
	config  *config
	options dialect.Options
	pool    *dialect.Pool[*link]
	// reached says that some login has succeeded.
	reached atomic.Bool
	// kills are the errands that end abandoned sessions on the server.
	kills    sync.WaitGroup
	orphans  dialect.Orphans[session]
	policies atomic.Pointer[policies]
}

// Open returns the database at an oracle:// URL. It does not connect.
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
