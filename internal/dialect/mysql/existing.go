package mysql

import (
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Empty relies on Options.SkipForeignKeys, like Drop.
func (syntax) Empty(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		verb := "TRUNCATE TABLE "
		if native, ours := table.Native.(*nativeTable); ours && native.versioned { // it cannot be truncated
			verb = "DELETE FROM "
		}
		steps = append(steps, oneStep("empty "+table.Name.Name, verb+quoteTable(table.Name), ""))
	}
	return steps
}

func (syntax) Drop(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		steps = append(steps, oneStep("drop "+table.Name.Name, "DROP TABLE IF EXISTS "+quoteTable(table.Name), ""))
	}
	return steps
}

func (syntax) Suspend(_ *schema.Definition, key schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	return dialect.Step{}, dialect.KeyDesign{Key: key}
}

func (syntax) Finish(table *schema.Definition, next map[string]int64, _ schema.Server) (steps []dialect.Step) {
	for _, column := range table.Columns {
		native, ours := column.Native.(*nativeColumn)
		least, given := next[column.Name]
		switch {
		case column.Counter == nil:
		case ours && native.sequence.Name != "":
			steps = append(steps, raiseSequence(native.sequence, table.Name, column, least, given))
		case given:
			// Its own next value counts too, in case the table has been emptied since.
			steps = append(steps, raiseCounter(table.Name, uint64(max(least, column.Counter.Next, 1)))...)
		}
	}
	return append(steps, analyze(table.Name))
}

// raiseCounter need not look at the rows: the server keeps the counter ahead of them.
func raiseCounter(table schema.TableName, next uint64) []dialect.Step {
	if next <= 1 {
		return nil
	}
	return []dialect.Step{oneStep("counter of "+table.Name, fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", quoteTable(table), next),
		fmt.Sprintf("%s AND AUTO_INCREMENT >= %d", tableExists(table), next))}
}

// raiseSequence goes through a variable, since SETVAL takes only a literal. It never goes back.
func raiseSequence(sequence, table schema.TableName, column schema.ColumnDefinition, least int64, given bool) dialect.Step {
	last := "MAX"
	if column.Counter.Step < 0 {
		last = "MIN"
	}
	call := "DO SETVAL(" + quoteTable(sequence) + ", "
	step := dialect.Step{What: "sequence " + sequence.Name, SQL: []string{
		fmt.Sprintf("SET @levada_last = (SELECT %s(%s) FROM %s)", last, quoteName(column.Name), quoteTable(table)),
		"EXECUTE IMMEDIATE COALESCE(CONCAT(" + quoteText(call) + ", @levada_last, ')'), 'DO 0')",
	}}
	if given {
		step.SQL = append(step.SQL, fmt.Sprintf("%s%d, 0)", call, least))
	}
	return step
}

func analyze(table schema.TableName) dialect.Step {
	return oneStep("statistics of "+table.Name, "ANALYZE TABLE "+quoteTable(table), "")
}
