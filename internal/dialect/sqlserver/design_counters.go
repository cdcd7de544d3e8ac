package sqlserver

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (d *designer) designCounter(t *draft, c *columnDraft) {
	subject, step := "counter of column "+c.Was, cmp.Or(c.Counter.Step, 1)
	switch family := c.typ.family(); {
	case c.native.sequence != nil:
		c.sequence = d.needSequence(c.native.sequence)
		d.setDefault(t, c, "NEXT VALUE FOR "+quoteTable(c.sequence))
	case family != schema.Integer && (family != schema.Decimal || c.typ.size == 0 || c.typ.scale != 0):
		t.note(schema.NotCarried, subject, "an identity must be of a whole number's type")
	case !c.NotNull:
		t.note(schema.NotCarried, subject, "an identity must be NOT NULL")
	case slices.ContainsFunc(t.columns, func(other *columnDraft) bool { return other.identity != "" }):
		t.note(schema.NotCarried, subject, "a table can have only one identity")
	default:
		seed := min(c.Counter.Next, 1)
		if step < 0 {
			seed = max(c.Counter.Next, -1)
		}
		c.identity = fmt.Sprintf("IDENTITY(%s, %d)", cmp.Or(c.native.seed, digits(seed)), step)
	}
}

// needSequence has a sequence made, and returns its name on the target.
func (d *designer) needSequence(s *sequence) schema.TableName {
	if name, made := d.sequences[s]; made {
		return name
	}
	home := cmp.Or(d.home(s.name.Schema), s.name.Schema)
	name := schema.TableName{Schema: home, Name: d.take(home, s.name.Name)}
	d.sequences[s] = name
	d.needSchema(home)
	start := clamp(big.NewInt(s.counter.Next), s.least, s.greatest)
	d.Before = append(d.Before, newStep("sequence "+name.Name, objectExists(name), words("CREATE SEQUENCE", quoteTable(name), "AS", s.typ.String(),
		"START WITH", start, "INCREMENT BY", digits(s.counter.Step), "MINVALUE", s.least, "MAXVALUE", s.greatest, dialect.When(s.cycles, "CYCLE"))))
	if !s.cycles {
		d.After = append(d.After, advanceSequence(name, s, s.counter.Next, ""))
	}
	return name
}

func clamp(n *big.Int, least, greatest string) string {
	if bound, ok := new(big.Int).SetString(least, 10); ok && n.Cmp(bound) < 0 {
		return least
	}
	if bound, ok := new(big.Int).SetString(greatest, 10); ok && n.Cmp(bound) > 0 {
		return greatest
	}
	return n.String()
}

// direction gives the aggregate and the comparison that mean "further on" for a counter.
func direction(step int64) (furthest, beyond string) {
	if step < 0 {
		return "MIN", "<"
	}
	return "MAX", ">"
}

// lastIn spells a query for the furthest value of a column.
func lastIn(table schema.TableName, column string, step int64) string {
	furthest, _ := direction(step)
	return "SELECT " + castAs(furthest+"("+quote(column)+")", "decimal(38,0)") + " FROM " + quoteTable(table)
}

// advanceSequence moves one on, never back, to next or else past the value that last gives, which may be empty.
func advanceSequence(name schema.TableName, s *sequence, next int64, last string) dialect.Step {
	_, beyond := direction(s.counter.Step)
	sql := "DECLARE @next decimal(38,0) = " + clamp(big.NewInt(next), s.least, s.greatest) + ";\n"
	if last != "" {
		sql += fmt.Sprintf("DECLARE @rows decimal(38,0) = (%s) + %d;\nIF @rows %s @next AND @rows BETWEEN %s AND %s SET @next = @rows;\n",
			last, s.counter.Step, beyond, s.least, s.greatest)
	}
	sql += "DECLARE @restart nvarchar(max) = CONCAT(" + quoteText("ALTER SEQUENCE "+quoteTable(name)+" RESTART WITH ") + ", @next);\n" +
		"IF @next " + beyond + " (SELECT CAST(current_value AS decimal(38,0)) FROM sys.sequences WHERE object_id = " + objectID(name) + ") EXEC sys.sp_executesql @restart"
	return newStep("sequence "+name.Name, "", ownBatch(sql))
}

// advanceIdentity moves one on, never back. RESEED names the last value that was given,
// except in a table that has given none, where it names the first that will be.
func advanceIdentity(table schema.TableName, column string, typ columnType, next, step int64) dialect.Step {
	_, beyond := direction(step)
	last, name := new(big.Int).Sub(big.NewInt(next), big.NewInt(step)), quoteText(quoteTable(table))
	wanted := last.String()
	if limits, ok := integerRanges[typ.name]; ok {
		wanted = clamp(last, digits(limits[0]), digits(limits[1]))
	}
	return newStep("counter of column "+column, "", ownBatch(fmt.Sprintf(`DECLARE @seed decimal(38,0) = %s;
DECLARE @rows decimal(38,0) = (%s);
IF @rows %s @seed SET @seed = @rows;
IF EXISTS (SELECT 1 FROM sys.identity_columns WHERE object_id = %s AND last_value IS NULL) SET @seed = @seed + %d;
IF @seed %[3]s IDENT_CURRENT(%[6]s) DBCC CHECKIDENT (%[6]s, RESEED, @seed) WITH NO_INFOMSGS`,
		wanted, lastIn(table, column, step), beyond, objectID(table), step, name)))
}

func counterSteps(table schema.TableName, c *columnDraft, next int64) []dialect.Step {
	step := cmp.Or(c.Counter.Step, 1)
	switch s := c.native.sequence; {
	case c.identity != "":
		return []dialect.Step{advanceIdentity(table, c.Name, c.typ, next, step)}
	case c.sequence.Name != "" && !s.cycles: // whose rows may well lie ahead of it
		return []dialect.Step{advanceSequence(c.sequence, s, next, lastIn(table, c.Name, step))}
	}
	return nil
}

func statisticsStep(table schema.TableName) dialect.Step {
	return newStep("statistics", "", "UPDATE STATISTICS "+quoteTable(table))
}

func (d *designer) designFinish(t *draft) {
	for _, c := range t.columns {
		if c.Counter != nil {
			t.out.Finish = append(t.out.Finish, counterSteps(t.Name, c, c.Counter.Next)...)
		}
	}
	t.out.Finish = append(t.out.Finish, statisticsStep(t.Name))
}
