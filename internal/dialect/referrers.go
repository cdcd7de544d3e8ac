package dialect

import "context"

// ReferrerFinder is a Conn of a server whose foreign keys may cross from a
// database that Catalogue leaves out into one that it reads.
type ReferrerFinder interface {
	// Referrers names the other databases that have a foreign key into those
	// that Catalogue reads with this also, as far as the user may see them.
	Referrers(ctx context.Context, also func(schema string) bool) ([]string, error)
}
