package sqlserver

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

const sequencesQuery = `/* levada: sequences */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, TYPE_NAME(system_type_id) AS type_name,
  [precision] AS digits, CAST(increment AS decimal(38, 0)) AS step, CAST(current_value AS decimal(38, 0)) AS last_given,
  CAST(minimum_value AS decimal(38, 0)) AS least_value, CAST(maximum_value AS decimal(38, 0)) AS greatest_value, is_cycling
FROM sys.sequences ORDER BY schema_id, name`

// hiddenSQL is Expression.Needs where the server does not show one.
const hiddenSQL = "what the server hides without GRANT VIEW DEFINITION"

// nativeColumn is ColumnDefinition.Native.
type nativeColumn struct {
	typ columnType
	// seed is set for an identity.
	seed string
	// sequence is the one whose next value is its default.
	sequence *sequence
	// defaultName is defaultConstraint, or empty if the server made that up.
	defaultName, defaultConstraint string
	rowGUID                        bool
}

// sequence is Support.Native.
type sequence struct {
	name            schema.TableName
	typ             columnType
	counter         schema.Counter
	least, greatest string
	cycles          bool
}

// counterAfter saturates.
func counterAfter(f fact) schema.Counter {
	next, given := new(big.Int).SetString(f["last_given"], 10)
	if !given {
		return schema.Counter{Next: f.number("seed"), Step: f.number("step")}
	}
	counter := schema.Counter{Next: math.MaxInt64, Step: f.number("step")}
	if next.Add(next, big.NewInt(counter.Step)); next.IsInt64() {
		counter.Next = next.Int64()
	} else if next.Sign() < 0 {
		counter.Next = math.MinInt64
	}
	return counter
}

// addSequences may skip the first value of one that is unused: SQL Server 2016 does not tell whether it was given.
func (c *catalogue) addSequences(found []fact) {
	for _, f := range found {
		s := &sequence{name: f.table(), typ: typeOfColumn(f), counter: counterAfter(f), least: f["least_value"], greatest: f["greatest_value"], cycles: f.is("is_cycling")}
		c.sequences[s.name] = s
		c.Supports = append(c.Supports, schema.Support{Object: schema.Object{Kind: "sequence", Name: s.name}, Native: s})
	}
}

func (c *catalogue) addColumns(found []fact) {
	slices.SortStableFunc(found, byNumbers("place"))
	c.each(found, func(e *entry, f fact) { e.addColumn(f, c.Server.Collation) })
}

// defineColumns first follows views and synonyms to their tables.
func (c *catalogue) defineColumns(origins []fact) {
	c.each(origins, func(e *entry, f fact) {
		if name, local := e.trace(f, c.Server.Database); local && c.byName[name] != nil {
			base := &c.byName[name].relation
			e.withhold(base.withheld(nil))
			e.withhold(base.withheld(base.column(f["source_column"])))
		}
	})
	for _, e := range c.entries {
		for _, column := range e.columns {
			e.Columns = append(e.Columns, schema.ColumnDefinition{
				Column: column.Column, Was: column.Name, Family: column.typ.family(), Folds: folds(column.typ.collation),
				Comment: column.fact["remark"], Native: &nativeColumn{typ: column.typ, rowGUID: column.is("is_rowguidcol")},
			})
			e.noteLacks(column)
		}
		for i, column := range e.columns {
			if e.Form == schema.Base {
				c.defineValue(e, &e.Columns[i], column.fact)
			} else {
				e.Columns[i].Generated, e.Columns[i].Stamped = column.Stamped, column.Stamped
			}
		}
	}
}

// folds overlooks width and kana, as it does the trailing spaces that every collation ignores.
func folds(collation string) bool {
	return strings.Contains(collation, "_CI") || strings.Contains(collation, "_AI")
}

func (e *entry) noteLacks(c *tableColumn) {
	e.withhold(e.withheld(c))
	lack := func(has bool, what string) { e.lack(has && e.Form == schema.Base, "column "+c.Name+": "+what, c.Name) }
	lack(c.fact["alias_name"] != "", "alias type "+c.fact["alias_name"])
	lack(c.is("is_masked"), "mask")
	lack(c.is("is_sparse"), "SPARSE")
	lack(c.is("is_filestream"), "FILESTREAM")
	lack(c.number("xml_collection_id") != 0, "XML schema collection")
	lack(c.number("rule_object_id") != 0, "bound rule")
}

// defineValue says what fills a column. A rowversion is Generated, and has no expression.
func (c *catalogue) defineValue(e *entry, column *schema.ColumnDefinition, f fact) {
	native := column.Native.(*nativeColumn)
	switch {
	case f.is("is_computed"):
		column.Computed, column.Virtual = readExpression(f["computed_sql"], e.Definition), !f.is("is_persisted")
	case f.is("is_column_set"):
		column.Computed = &schema.Expression{SQL: "COLUMN_SET", Needs: "a set of sparse columns"}
	case f.number("generated_always_type") != 0:
		column.Computed = &schema.Expression{SQL: "GENERATED ALWAYS", Needs: "system versioning"}
	case f.is("is_identity"):
		counter := counterAfter(f)
		// An insert must insist on a value of its own, with SET IDENTITY_INSERT.
		counter.Always = true
		column.Counter, native.seed = &counter, f["seed"]
	case f.is("has_default"):
		column.Default = readExpression(f["default_sql"], e.Definition)
		native.defaultName, native.defaultConstraint = dialect.When(!f.is("default_is_unnamed"), f["default_name"]), f["default_name"]
		if native.sequence = c.sequenceOf(f["default_sql"]); native.sequence != nil && column.Type.Scale == 0 && (column.Family == schema.Integer || column.Family == schema.Decimal) {
			counter := native.sequence.counter
			column.Counter, column.Default = &counter, nil
		} else {
			native.sequence = nil
		}
	}
}

// sequenceOf finds the sequence of a default that is NEXT VALUE FOR it, and no more.
func (c *catalogue) sequenceOf(sql string) *sequence {
	tokens, _ := grammar.Tokens(sql)
	tokens = slices.DeleteFunc(tokens, func(t sqlexpr.Token) bool { return t.Is("(", ")", ".") })
	if len(tokens) < 4 || len(tokens) > 5 || !tokens[0].Is("next") || !tokens[1].Is("value") || !tokens[2].Is("for") {
		return nil
	}
	name := schema.TableName{Schema: "dbo", Name: tokens[len(tokens)-1].Text}
	if len(tokens) == 5 {
		name.Schema = tokens[3].Text
	}
	return c.sequences[name]
}
