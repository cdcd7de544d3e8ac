package crashtest

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestATableThatIsHalfPagedGoesOnFromASourceThatMoved(t *testing.T) {
	t.Parallel()
	const rows = 3000
	first, second, target := dbtest.Postgres(t), dbtest.Postgres(t), dbtest.Postgres(t)
	for _, source := range []*dbtest.Database{first, second} {
		source.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, tag text); INSERT INTO orders SELECT n, 'row ' || n FROM generate_series(1, 3000) n; ANALYZE")
	}
	m := newMove(t, first, target, "--chunk-rows", "20", "--max-rate", "200 rows")
	if !m.killWhen(func() bool { return rowsIn(target, "orders") > 0 }) {
		t.Fatal("it ended before the kill")
	}
	m.sourceURL, m.flags = second.URL, []string{"--chunk-rows", "20"}
	m.finish(exitRefused)
	m.flags = append(m.flags, "--moved")
	m.finish(0)
	compare(t, "orders", target.Rows(t, "SELECT id, tag FROM orders"), rowsUpTo(rows, itself))
}
