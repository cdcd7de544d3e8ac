package sqlite

import (
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Empty counts on Options.SkipForeignKeys, without which a cascade would reach other tables.
func (syntax) Empty(tables []*schema.Definition) []dialect.Step {
	return stepForEach(tables, "empty", "DELETE FROM ")
}

func (syntax) Drop(tables []*schema.Definition) []dialect.Step {
	return stepForEach(tables, "drop", "DROP TABLE IF EXISTS ")
}

func stepForEach(tables []*schema.Definition, what, statement string) (steps []dialect.Step) {
	for _, table := range tables {
		steps = append(steps, dialect.Step{What: what + " table " + table.Name.Name, SQL: []string{statement + quoteTable(table.Name)}})
	}
	return steps
}

func (syntax) Suspend(_ *schema.Definition, key schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	return dialect.Step{}, dialect.KeyDesign{Key: key}
}

// Finish can set only an AUTOINCREMENT. Any other key follows the highest row.
func (syntax) Finish(table *schema.Definition, next map[string]int64, _ schema.Server) []dialect.Step {
	if native, ok := table.Native.(*nativeTable); ok && native.autoincrement {
		return finish(table.Name, next[table.PrimaryKey().Parts[0].Column])
	}
	return finish(table.Name, 0)
}

// finish need not look at the rows: SQLite counts on from the highest, if that is beyond its counter.
func finish(table schema.TableName, next int64) (steps []dialect.Step) {
	if name := textLiteral(table.Name); next > 1 {
		steps = append(steps, dialect.Step{What: "counter of " + table.Name, SQL: []string{
			fmt.Sprintf("INSERT INTO sqlite_sequence (name, seq) SELECT %s, 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %[1]s)", name),
			fmt.Sprintf("UPDATE sqlite_sequence SET seq = max(seq, %d) WHERE name = %s", next-1, name),
		}})
	}
	return append(steps, dialect.Step{What: "statistics of " + table.Name, SQL: []string{"ANALYZE " + quoteTable(table)}})
}
