package conformance

import (
	"io"
	"slices"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// TestRowsCostNoAllocation leaves out reading from MySQL, whose driver
// allocates for most values.
func TestRowsCostNoAllocation(t *testing.T) {
	const count = 2000
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		s := own(t, db)
		check := func(what string, work func()) {
			if allocations := testing.AllocsPerRun(1, work); allocations > count/2 {
				s.Errorf("%s %d rows made %.0f allocations", what, count, allocations)
			}
		}
		s.createCommon("t", true)
		conn := s.begin()
		load := s.plan(conn, "t", dialect.Insert)
		row := s.query(conn, "SELECT * FROM t WHERE id = 1")[0]
		for i, column := range load.Columns {
			s.must(schema.NewFitter(column).Fit(&row[i]))
		}
		insert := func() {
			_, err := conn.Load(s.Context(), load, generate(count, io.EOF, func(int) record.Row {
				row[0].Int++
				return row
			}))
			s.must(err)
		}
		row[0].Int = 100
		check("loading", insert)
		if db.Engine != "postgres" {
			return
		}
		// Without an interval the COPY is binary.
		at := slices.IndexFunc(load.Columns, func(c schema.Column) bool { return c.Type.SQL == "interval" })
		load.Columns, row = slices.Delete(load.Columns, at, at+1), slices.Delete(row, at, at+1)
		check("loading in binary", insert)
		check("reading", func() {
			rows, err := conn.Query(s.Context(), "SELECT * FROM t")
			s.must(err)
			if err := readUntilError(rows); err != io.EOF { //nolint:errorlint // only the bare error is the end
				t.Fatal(err)
			}
		})
	})
}
