// Package sqlserver is the dialect of SQL Server 2016 and later and of Azure SQL
// Database. It uses the driver's connections directly, without database/sql.
package sqlserver

import (
	"context"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	engineName  = "sqlserver"
	productName = "SQL Server"
)

type database struct {
	syntax
	address address
	options dialect.Options
	// dial logs in, and leaves the session as the server made it.
	dial    func(ctx context.Context) (*link, error)
	pool    *dialect.Pool[*link]
	orphans dialect.Orphans[session]
	// reached is set once a login has succeeded.
	reached atomic.Bool
}

// Open returns the database at a sqlserver:// or mssql:// URL. It does not connect.
func Open(url string, options dialect.Options) (dialect.Database, error) {
	db := &database{options: options.WithDefaults()}
	db.dial = db.logIn
	var err error
	if db.address, err = parseURL(url); err != nil {
		return nil, err
	}
	if err = db.address.secure(db.options); err != nil {
		return nil, err
	}
	if db.pool, err = dialect.NewPool(db.options, db.connect); err != nil {
		return nil, err
	}
	mendCodePages()
	return db, nil
}

// Check checks the form of a URL, and reads no file.
func Check(url string) error {
	_, err := parseURL(url)
	return err
}

func (db *database) Reader(ctx context.Context) (dialect.Conn, error) { return db.Writer(ctx) }

func (db *database) Writer(ctx context.Context) (dialect.Conn, error) {
	lease, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := newConn(lease)
	if err := db.endOrphans(ctx, c.link); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func (db *database) Close() error {
	db.pool.Close()
	return nil
}
