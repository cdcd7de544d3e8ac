// Package sqlite is the dialect of SQLite, which runs inside the process.
package sqlite

import (
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/dialect"
)

type database struct {
	syntax
	options dialect.Options
	file    *file
	readers *dialect.Pool[*link]
	closed  atomic.Bool
}

// Open takes sqlite:PATH or sqlite://PATH. It does not touch the file.
func Open(url string, options dialect.Options) (dialect.Database, error) {
	path, err := pathOf(url)
	if err != nil {
		return nil, err
	}
	if options.CAFile != "" || options.ServerName != "" {
		return nil, dialect.Errorf(dialect.Unusable, "SQLite is a file and has no TLS; leave out the CA file and the server name")
	}
	d := &database{options: options.WithDefaults()}
	d.readers, err = dialect.NewPool(options, func(context.Context) (*link, error) { return d.file.connect(false) })
	if err != nil {
		return nil, err
	}
	if d.file, err = useFile(path); err != nil {
		return nil, err
	}
	return d, nil
}

// pathOf takes the path as it is written: it has no escapes and no options.
func pathOf(url string) (string, error) {
	scheme, path, _ := strings.Cut(url, ":")
	path = strings.TrimPrefix(path, "//")
	switch {
	case !strings.EqualFold(scheme, "sqlite") || path == "" || strings.ContainsRune(path, 0):
		return "", dialect.Errorf(dialect.Unusable, "a SQLite URL names a file, as in sqlite:data/shop.db")
	case path == ":memory:":
		return "", dialect.Errorf(dialect.Unusable, "a SQLite database in memory would not outlive the run; name a file")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", dialect.Errorf(dialect.Unusable, "find the SQLite file: %w", err)
	}
	return path, nil
}

func (d *database) Reader(ctx context.Context) (dialect.Conn, error) {
	return d.lease(ctx, d.readers.Acquire, false)
}

func (d *database) Writer(ctx context.Context) (dialect.Conn, error) {
	return d.lease(ctx, d.file.writer.Acquire, true)
}

func (d *database) lease(ctx context.Context, acquire func(context.Context) (*dialect.Lease[*link], error), writer bool) (dialect.Conn, error) {
	if d.closed.Load() {
		return nil, dialect.Errorf(dialect.Unusable, "the database is closed")
	}
	lease, err := acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{link: lease.Link, end: lease.End, writer: writer}
	c.patience = d.options.StallTimeout
	if err := c.call(ctx, func() error { return c.configure(writer, !writer || !d.options.SkipForeignKeys) }); err != nil {
		lease.End(true)
		return nil, err
	}
	return c, nil
}

func (d *database) Close() error {
	if !d.closed.Swap(true) {
		d.readers.Close()
		d.file.release()
	}
	return nil
}
