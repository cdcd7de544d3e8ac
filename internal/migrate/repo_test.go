package migrate

import (
	"path/filepath"
	"testing"

	"github.com/levada-flow/levada/internal/migration"
)

func TestDefaultRepository(t *testing.T) {
	t.Setenv("HOME", "/home/dba")
	t.Setenv("XDG_STATE_HOME", "relative")
	shop := migration.Place{Engine: "mysql", Server: "1", Database: "../shop"}
	copied := migration.Place{Engine: "postgres", Server: "2", Database: "商店"}
	dirOf := func(source, target migration.Place, name string) string {
		dir, err := DefaultRepository(source, target, name)
		if err != nil {
			t.Fatal(err)
		}
		return dir
	}
	// A later release must find the repositories of this one.
	if got, want := dirOf(shop, copied, ""), "/home/dba/.local/state/levada/migrations/shop-to-postgres-3f2a7157ecc6"; got != filepath.FromSlash(want) {
		t.Errorf("got %s, want %s", got, want)
	}
	replica := shop
	replica.Server = "3"
	seen := map[string]bool{}
	for _, dir := range []string{dirOf(shop, copied, ""), dirOf(replica, copied, ""), dirOf(shop, copied, "?"), dirOf(shop, copied, "!")} {
		if seen[dir] {
			t.Errorf("two migrations share %s", dir)
		}
		seen[dir] = true
	}
}
