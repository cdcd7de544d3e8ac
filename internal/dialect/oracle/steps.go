package oracle

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// oneStep has one statement, since each commits by itself.
func oneStep(what, sql, done string) dialect.Step {
	return dialect.Step{What: what, SQL: []string{sql}, Done: done}
}

func ownerOf(name schema.TableName) string {
	if name.Schema == "" {
		return "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
	}
	return quoteText(name.Schema)
}

func whereTable(name schema.TableName) string {
	return " WHERE owner = " + ownerOf(name) + " AND table_name = " + quoteText(name.Name)
}

func whereSequence(name schema.TableName) string {
	return " WHERE sequence_owner = " + ownerOf(name) + " AND sequence_name = " + quoteText(name.Name)
}

func tableExists(name schema.TableName) string { return "SELECT 1 FROM all_tables" + whereTable(name) }

func constraintExists(table schema.TableName, name string) string {
	return "SELECT 1 FROM all_constraints" + whereTable(table) + " AND constraint_name = " + quoteText(name)
}

func none(query string) string { return "SELECT 1 FROM dual WHERE NOT EXISTS (" + query + ")" }

func addConstraint(table schema.TableName, name string) string {
	return "ALTER TABLE " + quoteTable(table) + " ADD CONSTRAINT " + quoteName(name) + " "
}

func (syntax) Empty(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		verb := "TRUNCATE TABLE "
		if table.Form == schema.View {
			verb = "DELETE FROM "
		}
		steps = append(steps, oneStep("empty "+table.Name.Name, verb+quoteTable(table.Name), ""))
	}
	return steps
}

// Drop leaves a table in the recycle bin.
func (syntax) Drop(tables []*schema.Definition) (steps []dialect.Step) {
	for _, table := range tables {
		native, _ := table.Native.(nativeTable)
		name := table.Name
		exists := "SELECT 1 FROM all_objects WHERE owner = " + ownerOf(name) + " AND object_name = " + quoteText(name.Name) +
			" AND object_type IN ('TABLE', 'VIEW', 'SYNONYM')"
		if name.Schema == publicSchema {
			name.Schema = ""
		}
		steps = append(steps, oneStep("drop "+name.Name, words("DROP", cmp.Or(native.keyword, "TABLE"), quoteTable(name)), none(exists)))
	}
	return steps
}

// Suspend drops the key. A disabled one would still keep its parent from being dropped.
func (syntax) Suspend(table *schema.Definition, key schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	drop := "ALTER TABLE " + quoteTable(table.Name) + " DROP CONSTRAINT " + quoteName(key.Name)
	return oneStep("foreign key "+key.Name, drop, none(constraintExists(table.Name, key.Name))), keyDesign(table.Name, key)
}

func (syntax) Finish(table *schema.Definition, next map[string]int64, _ schema.Server) (steps []dialect.Step) {
	if table.Form == schema.View {
		return nil
	}
	for _, c := range table.Columns {
		native, ours := c.Native.(*nativeColumn)
		if c.Counter == nil || !ours {
			continue
		}
		counter := *c.Counter
		if wanted, given := next[c.Name]; given && wanted > counter.Next == (counter.Step > 0) {
			counter.Next = wanted
		}
		if native.identity {
			generation := words(cmp.Or(dialect.When(counter.Always, "ALWAYS"), "BY DEFAULT"), dialect.When(native.defaultOnNull && !counter.Always, "ON NULL"))
			steps = append(steps, raiseIdentity(table.Name, c.Name, generation, counter))
		} else {
			steps = append(steps, raiseSequence(native.sequence, strconv.FormatInt(counter.Next, 10), counter.Step, pastRows(table.Name, c.Name, counter.Step)))
		}
	}
	return append(steps, gatherStatistics(table.Name))
}

// pastRows is a query of the first value that no row has reached.
func pastRows(table schema.TableName, column string, step int64) string {
	last := "FLOOR(MAX(" + quoteName(column) + ")) + "
	if step < 0 {
		last = "CEIL(MIN(" + quoteName(column) + ")) + "
	}
	return "SELECT " + last + strconv.FormatInt(cmp.Or(step, 1), 10) + " FROM " + quoteTable(table)
}

// restart spells a block, since DDL takes only a literal. That is the farthest of least and what the queries give.
func restart(before, after, least string, step int64, queries ...string) string {
	farthest := "GREATEST("
	if step < 0 {
		farthest = "LEAST("
	}
	farthest += least + ", " + dialect.JoinWith(queries, ", ", func(query string) string { return "NVL((" + query + "), " + least + ")" }) + ")"
	return ownBlock + "DECLARE n NUMBER; BEGIN SELECT " + farthest + " INTO n FROM dual; " +
		"EXECUTE IMMEDIATE " + quoteText(before) + " || n" + dialect.When(after != "", " || "+quoteText(after)) + "; END;"
}

// raiseIdentity does without START WITH LIMIT VALUE, which would set the counter back to the last row.
func raiseIdentity(table schema.TableName, column, generation string, counter schema.Counter) dialect.Step {
	own := "SELECT MAX(s.last_number) FROM all_tab_identity_cols i JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name" +
		" WHERE i.owner = " + ownerOf(table) + " AND i.table_name = " + quoteText(table.Name)
	alter := "ALTER TABLE " + quoteTable(table) + " MODIFY (" + quoteName(column) + " GENERATED " + generation + " AS IDENTITY (START WITH "
	return oneStep("counter of "+table.Name, restart(alter, fmt.Sprintf(" INCREMENT BY %d))", cmp.Or(counter.Step, 1)),
		strconv.FormatInt(counter.Next, 10), counter.Step, own, pastRows(table, column, counter.Step)), "")
}

func raiseSequence(name schema.TableName, least string, step int64, queries ...string) dialect.Step {
	queries = append(queries, "SELECT last_number FROM all_sequences"+whereSequence(name))
	return oneStep("sequence "+name.Name, restart("ALTER SEQUENCE "+quoteTable(name)+" RESTART START WITH ", "", least, step, queries...), "")
}

// start is the next value, or the last of a sequence whose cache reaches past its end.
func (s *sequence) start() string {
	compare := func(a, b string) int {
		x, _ := new(big.Int).SetString(a, 10)
		y, _ := new(big.Int).SetString(b, 10)
		if x == nil || y == nil {
			return 0
		}
		return x.Cmp(y)
	}
	switch {
	case compare(s.next, s.max) > 0:
		return s.max
	case compare(s.next, s.min) < 0:
		return s.min
	}
	return s.next
}

// gatherStatistics leaves alone those that are locked.
func gatherStatistics(table schema.TableName) dialect.Step {
	const errLocked = 20005
	owner := cmp.Or(dialect.When(table.Schema != "", quoteText(quoteName(table.Schema))), "NULL")
	return oneStep("statistics of "+table.Name, tolerating("DBMS_STATS.GATHER_TABLE_STATS("+owner+", "+quoteText(quoteName(table.Name))+")", errLocked), "")
}
