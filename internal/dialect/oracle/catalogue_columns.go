package oracle

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// sequence has its numbers as text, for they have up to 28 digits.
type sequence struct {
	was                         schema.TableName
	min, max, step, next, cache string
	cycles                      bool
}

var (
	// nextValue is how the catalogue spells a default from a sequence, and an identity.
	nextValue     = regexp.MustCompile(`^"([^"]+)"\."([^"]+)"\.(?i:"?nextval"?)$`)
	identityStart = regexp.MustCompile(`START WITH: (-?\d+), INCREMENT BY: (-?\d+)`)
)

func (r *cataloguer) columnReadings() []reading {
	column := r.ofTable(func(table *schema.Definition, facts []string) {
		table.Columns = append(table.Columns, readColumn(facts, r.link.server.charset))
	})
	return []reading{
		{`SELECT sequence_owner, sequence_name, min_value, max_value, increment_by, last_number, cache_size, cycle_flag
FROM all_sequences WHERE {sequence_owner} ORDER BY sequence_owner, sequence_name`, r.readSequence},
		{"SELECT c.owner, c.table_name, " + columnFacts + "\nFROM all_tab_cols c WHERE {c.owner} AND " + usersColumns + " ORDER BY " + columnOrder, column},
		{"SELECT s.owner, s.synonym_name, " + columnFacts + "\nFROM all_synonyms s JOIN all_tab_cols c ON c.owner = s.table_owner AND c.table_name = s.table_name\n" +
			"WHERE {s.owner} AND s.db_link IS NULL AND " + usersColumns +
			"\nAND (s.owner <> 'PUBLIC' OR s.table_owner IN (SELECT username FROM all_users WHERE oracle_maintained = 'N')) ORDER BY " + columnOrder, column},
		{"SELECT owner, table_name, column_name, generation_type, identity_options FROM all_tab_identity_cols WHERE {owner}", r.ofColumn(readIdentity)},
		{"SELECT owner, table_name, column_name, comments FROM all_col_comments WHERE {owner} AND comments IS NOT NULL", r.ofColumn(func(c *schema.ColumnDefinition, facts []string) {
			c.Comment = facts[0]
		})},
	}
}

func (r *cataloguer) ofColumn(visit func(c *schema.ColumnDefinition, facts []string)) func([]string) {
	return r.ofTable(func(table *schema.Definition, facts []string) {
		if c := table.Column(facts[0]); c != nil {
			visit(c, facts[1:])
		}
	})
}

// readSequence takes the number after the cache as the next, since no other is told.
func (r *cataloguer) readSequence(row []string) {
	s := &sequence{was: nameOf(row), min: row[2], max: row[3], step: row[4], next: row[5], cache: row[6], cycles: row[7] == "Y"}
	r.sequences[s.was] = s
	if !strings.HasPrefix(s.was.Name, "ISEQ$$_") { // that of an identity
		r.Supports = append(r.Supports, schema.Support{Object: schema.Object{Kind: "sequence", Name: s.was}, Native: s})
	}
}

// readIdentity has only its start, which serves where the user may not see the sequence.
func readIdentity(c *schema.ColumnDefinition, facts []string) {
	c.Counter = &schema.Counter{Next: 1, Step: 1, Always: facts[0] == "ALWAYS", Whole: true}
	if options := identityStart.FindStringSubmatch(facts[1]); options != nil {
		c.Counter.Next, c.Counter.Step = toInt64(options[1]), toInt64(options[2])
	}
}

// readExpressions needs all the table's columns.
func (r *cataloguer) readExpressions(table *schema.Definition) {
	for i := range table.Columns {
		c := &table.Columns[i]
		native := c.Native.(*nativeColumn)
		lacks := func(has bool, what string) {
			if has {
				table.Lacks = append(table.Lacks, schema.Lack{Subject: "column " + c.Name + ": " + what, Column: c.Name, Native: true})
			}
		}
		lacks(native.invisible, "INVISIBLE")
		lacks(native.defaultOnNull, "DEFAULT ON NULL")
		if match := nextValue.FindStringSubmatch(native.expression); match != nil {
			native.sequence = nameOf(match[1:])
		}
		s := r.sequences[native.sequence]
		switch {
		case c.Generated:
			c.Computed, c.Virtual = readExpression(native.expression, table, r.Server), true
		case s != nil && (native.identity || c.Family != schema.Text && !s.cycles):
			c.Counter = cmp.Or(c.Counter, &schema.Counter{Whole: true})
			c.Counter.Next, c.Counter.Step = toInt64(s.next), toInt64(s.step)
		case native.identity:
		case native.sequence.Name != "":
			c.Default = &schema.Expression{SQL: native.expression, Needs: "sequence " + native.sequence.String()}
		case native.expression != "":
			c.Default = readExpression(native.expression, &schema.Definition{}, r.Server)
		}
	}
}
