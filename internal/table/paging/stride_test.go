package paging

import (
	"fmt"
	"slices"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestStridesCoverEveryRowInFewPagesOfAtMostTheirSize(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		series := dbtest.Series(20000)
		for i, c := range []struct {
			key   string
			pages int
		}{
			{"-5000.0 + seq", 20},
			{"2147483647 - 20000 + seq", 20},
			// A twentieth of the values are missing, so 15 strides are that much short.
			{"seq + floor(seq / 19)", 21},
			// The stride that reaches the wide gaps is half empty, and is the last.
			{"CASE WHEN seq <= 2500 THEN seq ELSE seq * 50000 END", 21},
			{"seq * 2", 20},
		} {
			name := fmt.Sprint("t", i)
			db.Exec(t, fmt.Sprintf("CREATE TABLE %s (n int, id int PRIMARY KEY); INSERT INTO %[1]s SELECT seq, %s FROM %s", name, c.key, series))
			s := connect(t, db)
			plan := s.plan(t, name, leastStride)
			plan.Unique = true
			pages := s.walk(t, plan, Cursor{})
			var all []string
			for _, page := range pages {
				rows := s.column(t, page.SQL)
				if all = append(all, rows...); len(rows) == 0 || len(rows) > leastStride {
					t.Errorf("%s: %d rows in %s", c.key, len(rows), page.Range)
				}
			}
			slices.Sort(all)
			s.want(t, all, "SELECT n FROM "+name)
			if len(pages) != c.pages {
				t.Errorf("%s: %d pages, want %d", c.key, len(pages), c.pages)
			}
		}
	})
}
