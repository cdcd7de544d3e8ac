package paging

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

type lent struct{ dialect.Conn }

func (lent) Release() {}

// The table active stands for the server's knowledge of the least version that has yet to commit.
func TestAMarkStaysBelowTheCeiling(t *testing.T) {
	s := connect(t, dbtest.SQLite(t))
	s.Exec(t, `CREATE TABLE t (id INT, version INT NOT NULL); CREATE TABLE active (least INT);
		INSERT INTO t VALUES (1, 10), (3, 30); INSERT INTO active VALUES (20)`)
	plan := s.plan(t, "t", 10)
	plan.Tracked = slices.Clone(plan.Key)
	plan.Tracked[0].Ceiling = "(SELECT least FROM active)"

	rows, mark := s.fire(t, plan, Mark{}, nil)
	greatest, count, err := plan.Greatest(t.Context(), func(context.Context) (dialect.Conn, error) { return lent{s.conn}, nil }, "SELECT version FROM t")
	if !slices.Equal(rows, []string{"1"}) || !slices.Equal(greatest, Key{"10"}) || count != 2 || err != nil {
		t.Errorf("a firing gives %q; the greatest is %q of %d rows, %v", rows, greatest, count, err)
	}
	s.Exec(t, "INSERT INTO t VALUES (2, 20); UPDATE active SET least = 31")
	if rows, _ = s.fire(t, plan, mark, nil); !slices.Equal(rows, []string{"2", "3"}) {
		t.Errorf("after the late commit a firing gives %q", rows)
	}
}

func TestLookBackCountsFromTheInstantOfAZonedMark(t *testing.T) {
	zoned := schema.Type{Kind: record.Instant, Scale: 7, Zones: schema.Offsets}
	zoned.Special = schema.Moments(zoned)
	since, err := (&LookBack{Duration: time.Hour}).from(schema.Column{Type: zoned}, Key{"2021-04-05 06:07:08.1234567+05:45[+05:45]"})
	if !slices.Equal(since, Key{"2021-04-04 23:22:08.123456+00:00"}) {
		t.Errorf("got %q, %v", since, err)
	}
}
