package postgres

import (
	"cmp"
	"fmt"
	"math"
	"math/big"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

var integerTypes = map[string]struct {
	max    int64
	serial string
}{"smallint": {math.MaxInt16, "smallserial"}, "integer": {math.MaxInt32, "serial"}, "bigint": {math.MaxInt64, "bigserial"}}

// options spells those that differ from what a sequence of its type has anyway.
func (s *sequence) options() string {
	most := integerTypes[s.typ].max
	low, high, start := int64(1), most, s.min
	if s.step < 0 {
		low, high, start = -most-1, -1, s.max
	}
	option := func(name string, given, usual int64) string {
		return dialect.When(given != usual, name+" "+digits(given))
	}
	return words(option("START WITH", s.start, start), option("INCREMENT BY", s.step, 1), option("MINVALUE", s.min, low),
		option("MAXVALUE", s.max, high), option("CACHE", s.cache, 1), dialect.When(s.cycles, "CYCLE"))
}

// spell gives what follows the name in CREATE SEQUENCE.
func (s *sequence) spell(typ string) string {
	return words(dialect.When(typ != "bigint", "AS "+typ), s.options())
}

// sequenceFor stands for the counter of another engine.
func sequenceFor(counter *schema.Counter) *sequence {
	s := &sequence{typ: "bigint", step: cmp.Or(counter.Step, 1), min: min(counter.Next, 1), max: math.MaxInt64, cache: 1}
	if s.start = s.min; s.step < 0 {
		s.min, s.max = math.MinInt64, max(counter.Next, -1)
		s.start = s.max
	}
	return s
}

// ownerOf returns the column that a sequence goes with, if that is wanted.
func (d *designer) ownerOf(s *sequence) (*draft, *columnDraft) {
	if t := d.byWas[s.owner]; t != nil && s.owner.Name != "" {
		for _, c := range t.columns {
			if c.Was == s.column && c.Native != nil {
				return t, c
			}
		}
	}
	return nil, nil
}

// comesWithOwner says that a sequence is made in the step that makes its table.
func (d *designer) comesWithOwner(s *sequence) bool {
	t, _ := d.ownerOf(s)
	return t != nil && !s.shared
}

func usualSequenceName(table, column string) string { return table + "_" + column + "_seq" }

// nameSequence keeps a sequence with its owner, and names it after that if the source did.
func (d *designer) nameSequence(o *object, s *sequence, home string) schema.TableName {
	t, c := d.ownerOf(s)
	switch {
	case t == nil:
		return d.take(home, o.was.Name, "")
	case o.was.Name == usualSequenceName(t.Was.Name, c.Was):
		return d.take(t.Name.Schema, t.Name.Name+"_"+c.Name, "_seq")
	}
	return d.take(t.Name.Schema, o.was.Name, "")
}

// designCounter leaves a sequence's usual name to the server, which finds another if the target has that one.
func (d *designer) designCounter(t *draft, c *columnDraft) {
	if widening[c.typ.family] == 0 {
		t.noteType(schema.NotCarried, "counter of column "+c.Was, "its type is not a number", c)
		return
	}
	o, s, name := c.native.counter, sequenceFor(c.Counter), schema.TableName{}
	if o == nil {
		name = d.take(t.Name.Schema, t.Name.Name+"_"+c.Name, "_seq")
	} else if s = o.detail.(*sequence); s.identity || d.comesWithOwner(s) && s.column == c.Was && s.users == 1 {
		name, d.made[o] = d.nameOf(o), true
	} else {
		c.sequence = quoteText(quoteTable(d.nameOf(o)))
		c.fill = "nextval(" + c.sequence + "::regclass)"
		d.need(o)
		return
	}
	c.sequence = "pg_catalog.pg_get_serial_sequence(" + quoteText(quoteTable(t.Name)) + ", " + quoteText(c.Name) + ")"
	comment := ""
	if o != nil {
		comment = o.comment
	}
	// No identity can be of a domain.
	integer := c.typ.family == schema.Integer && (c.retyped || c.native.declared.object == nil)
	usual := name.Name == usualSequenceName(t.Name.Name, c.Name) && comment == ""
	switch serial := integerTypes[c.typ.sql].serial; {
	case integer && c.NotNull && (o == nil || s.identity):
		options := words(dialect.When(!usual, "SEQUENCE NAME "+quoteTable(name)), s.options())
		c.identity = words("GENERATED", cmp.Or(dialect.When(c.Counter.Always, "ALWAYS"), "BY DEFAULT"), "AS IDENTITY", dialect.When(options != "", "("+options+")"))
	case serial != "" && c.NotNull && usual && s.options() == "" && (s.typ == c.typ.sql || c.retyped):
		c.serial = serial
	default:
		typ := s.typ
		if c.retyped {
			typ = "bigint"
		}
		c.fill = "nextval(" + quoteText(quoteTable(name)) + "::regclass)"
		c.before = append(c.before, words("CREATE SEQUENCE", quoteTable(name), s.spell(typ)))
		c.after = append(c.after, ownedBy(name, t, c))
	}
	c.after = append(c.after, commentOn("SEQUENCE "+quoteTable(name), comment)...)
}

func ownedBy(sequence schema.TableName, t *draft, c *columnDraft) string {
	return "ALTER SEQUENCE " + quoteTable(sequence) + " OWNED BY " + quoteTable(t.Name) + "." + quote(c.Name)
}

// designOwned ties to a column the sequences that are more than its counter.
func (d *designer) designOwned(t *draft, c *columnDraft) {
	for _, o := range c.native.owns {
		s := o.detail.(*sequence)
		if s.identity || o == c.native.counter && !s.shared && s.users == 1 {
			continue
		}
		d.need(o)
		name := d.nameOf(o)
		if !s.shared {
			c.before = append(c.before, words("CREATE SEQUENCE", quoteTable(name), s.spell(s.typ)))
			c.after = append(c.after, commentOn("SEQUENCE "+quoteTable(name), o.comment)...)
		}
		c.after = append(c.after, ownedBy(name, t, c))
	}
}

// setLater has a sequence set that may be no column's counter.
func (d *designer) setLater(o *object, s *sequence) {
	name := d.nameOf(o)
	if s.unread && s.users == 0 {
		d.note(schema.NotCarried, "next value of "+o.String(), "the user has no SELECT on it")
	}
	if s.next != s.start {
		d.After = append(d.After, newStep("sequence "+name.Name, "", advance(regclass(name), s.next, s.step, "", "")))
	}
}

// advance spells a statement that moves a sequence on, never back, so that it gives
// next or else what follows the last value of a column. It does nothing if there is
// no such sequence, and it leaves one that has run out at its end.
func advance(sequence string, next, step int64, table, column string) string {
	further, last, beyond, rows := "greatest", "max", ">", "%s BETWEEN %d AND seqmax"
	if step < 0 {
		further, last, beyond, rows = "least", "min", "<", "%s BETWEEN seqmin AND %d"
	}
	given := new(big.Int).Sub(big.NewInt(next), big.NewInt(step)).String()
	if column != "" {
		given += fmt.Sprintf(", (SELECT %s(t.%s)::numeric FROM %s t WHERE %s)", last, column, table, fmt.Sprintf(rows, "t."+column, next))
	}
	return fmt.Sprintf(`SELECT pg_catalog.setval(seqrelid, least(greatest(given, seqmin), seqmax)::bigint)
  FROM pg_catalog.pg_sequence, %s(%s) given
  WHERE seqrelid = (SELECT %s::pg_catalog.regclass) AND given %s coalesce(pg_catalog.pg_sequence_last_value(seqrelid), seqstart::numeric - seqincrement)`,
		further, given, sequence, beyond)
}

// takeTurns keeps two tables that share a sequence from setting it at once.
const takeTurns = "SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('levada counters'))"

func counterStep(table schema.TableName, column *schema.ColumnDefinition, name string, next int64) dialect.Step {
	s, rows := new(sequence), quote(column.Name)
	if o := nativeOf[nativeColumn](column.Native).counter; o != nil {
		s = o.detail.(*sequence)
	}
	if s.cycles { // its rows may well lie ahead of it
		rows = ""
	}
	set := newStep("counter of column "+column.Name, "", advance(name, next, cmp.Or(column.Counter.Step, 1), quoteTable(table), rows))
	if s.users > 1 {
		set.SQL = []string{takeTurns, set.SQL[0]}
	}
	return set
}

func analyzeStep(table schema.TableName) dialect.Step {
	return newStep("statistics", "", "ANALYZE "+quoteTable(table))
}

func (d *designer) designFinish(t *draft) {
	for _, c := range t.columns {
		if c.sequence != "" {
			t.out.Finish = append(t.out.Finish, counterStep(t.Name, c.ColumnDefinition, c.sequence, c.Counter.Next))
		}
	}
	t.out.Finish = append(t.out.Finish, analyzeStep(t.Name))
}
