package dialect

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/levada-flow/levada/internal/table/schema"
)

// ReadCatalogue leases a connection for one call of Conn.Catalogue.
func ReadCatalogue(ctx context.Context, lease Leaser, also func(schema string) bool) (*schema.Catalogue, error) {
	conn, err := lease(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	return conn.Catalogue(ctx, also)
}

// Unmade describes a database as it will be once it is made, if a reader's error
// says that it is a file which does not exist.
func Unmade(database Database, err error) (server schema.Server, absent bool) {
	file, ok := errors.AsType[*fs.PathError](err)
	if !ok || file.Op != "stat" || !errors.Is(file, fs.ErrNotExist) {
		return server, false
	}
	server = database.Typical(database.Engine())
	server.ID, server.Database = file.Path, filepath.Base(file.Path)
	return server, true
}
