package mysql

import (
	"fmt"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestGeneratedColumnsMayRound(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		// The rows make more notes than any server lists.
		const count, generated = 1700, 40
		columns := ""
		for i := range generated {
			columns += fmt.Sprintf(", g%d DECIMAL(5,2) AS (p * 1.075) %s", i, []string{"STORED", "VIRTUAL"}[i%2])
		}
		server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, p DECIMAL(10,2), s VARCHAR(2)"+columns+", KEY (g1))")
		db := open(t, server.URL, dialect.Options{})
		write := func(statement dialect.Statement, values, lastValues string) error {
			conn := lease(t, db)
			defer conn.Release()
			must(t, conn.Begin(t.Context()))
			table := describe(t, conn, "t")
			load := dialect.Load{Table: table.Name, Columns: table.Columns[:3], Statement: statement}
			if statement != dialect.Insert {
				load.Keys = []int{0}
			}
			// Text of any length passes, so it is for the server to object.
			anyText := schema.NewFitter(schema.Column{Type: schema.Type{Kind: record.String}})
			rows := &fittedRows{fitters: []*schema.Fitter{schema.NewFitter(table.Columns[0]), schema.NewFitter(table.Columns[1]), anyText}}
			for i := range count - 1 {
				rows.rows = append(rows.rows, textRows(fmt.Sprint(i, "|", values))...)
			}
			rows.rows = append(rows.rows, textRows(fmt.Sprint(count, "|", lastValues))...)
			if _, err := conn.Load(t.Context(), load, rows); err != nil {
				return err
			}
			return conn.Commit(t.Context())
		}
		wantCause(t, write(dialect.Insert, "0.5|a", "0.5|a   "), dialect.BadData, "column 's'")
		wantCause(t, write(dialect.Insert, "0.5|a", "999|a"), dialect.BadData, "Out of range")
		for _, c := range []struct {
			statement    dialect.Statement
			price, total string
		}{{dialect.Insert, "0.5", "0.54"}, {dialect.Upsert, "0.7", "0.75"}, {dialect.Update, "0.9", "0.97"}} {
			must(t, write(c.statement, c.price+"|a", c.price+"|a"))
			wantLines(t, server.Rows(t, "SELECT COUNT(*), MIN(g0), MAX(g1) FROM t"), fmt.Sprint(count, "|", c.total, "|", c.total))
		}
	})
}
