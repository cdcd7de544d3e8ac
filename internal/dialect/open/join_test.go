package open

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
)

func TestJoinIsRefusedWhereNoSnapshotIsShared(t *testing.T) {
	for _, url := range []string{"mysql://db.test/shop", "sqlserver://db.test/shop", "sqlite:" + t.TempDir() + "/shop.db"} {
		database, err := Database(url, dialect.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = database.View(t.Context(), dialect.ViewRequest{Join: "token"})
		if dialect.CauseOf(err) != dialect.Unusable || !strings.Contains(err.Error(), "cannot share a snapshot") {
			t.Errorf("%s: got %v", url, err)
		}
		_ = database.Close()
	}
}
