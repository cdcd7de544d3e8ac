package migration

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
)

// Locate connects to a database and tells which it is.
func Locate(ctx context.Context, database dialect.Database) (Place, error) {
	conn, err := database.Reader(ctx)
	if err != nil {
		return Place{}, err
	}
	defer conn.Release()
	server, err := conn.Survey(ctx)
	return PlaceOf(server), err
}

// LocateTarget also gives the place that a file will have once it is made.
func LocateTarget(ctx context.Context, database dialect.Database) (Place, error) {
	place, err := Locate(ctx, database)
	if server, absent := dialect.Unmade(database, err); absent {
		return PlaceOf(server), nil
	}
	return place, err
}
