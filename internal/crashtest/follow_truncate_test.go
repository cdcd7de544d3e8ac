package crashtest

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration"
)

// A table that is emptied every few minutes must not keep a comparison of hours from ending.
func TestATruncateCostsTheComparisonOneTable(t *testing.T) {
	dbtest.EachLogged(t, func(t *testing.T, source *dbtest.Database) {
		t.Parallel()
		r := newRig(t, source, dbtest.Postgres(t))
		source.Exec(t, "CREATE TABLE large (id int PRIMARY KEY); CREATE TABLE small (id int PRIMARY KEY); INSERT INTO small VALUES (1);"+
			"INSERT INTO large SELECT seq FROM "+dbtest.Series(3000)+";"+spell(source, "ANALYZE", "ANALYZE TABLE large"))
		r.run(r.follower, "migrate", "--follow", "--workers", "1", "--max-rate", "8KB")
		r.await("the stage", func() bool { return r.look().follow(0).Stage == migration.Following })
		source.Exec(t, "TRUNCATE TABLE small")

		// The limit keeps the comparison in the first table for some seconds.
		r.run(r.client, "cutover", "--prepare")
		r.says("every value is compared: 2.")
		source.Exec(t, "TRUNCATE TABLE small; INSERT INTO small VALUES (2)")
		r.finish(r.client)
		if said := r.client.output(); !strings.Contains(said, "every value is compared: 1.") {
			t.Errorf("levada cutover says:\n%s", said)
		}
		r.wantNoNewPlan()
	})
}
