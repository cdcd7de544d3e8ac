package sqlserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// shop has one of most things that a catalogue tells.
func shop(t *testing.T) *fake {
	version := column{name: "version", typ: "timestamp", notNull: true}
	customer := []column{
		{name: "id", typ: "int", notNull: true, more: facts{"is_identity": true, "seed": "100", "step": "5", "last_given": "140"}},
		{name: "code", typ: "varchar(9)", more: facts{"collation_name": "Greek_CS_AS", "code_page": 1253, "remark": "o'k\\\nso"}},
		{name: "name", typ: "nvarchar(50)", notNull: true, more: facts{"alias_name": "Name"}},
		{name: "label", typ: "nvarchar(52)", more: facts{"is_computed": true, "is_persisted": true, "computed_sql": "((N'<'+[name])+N'>')"}},
		{name: "guid", typ: "uniqueidentifier", notNull: true, more: facts{"is_rowguidcol": true, "has_default": 1, "default_name": "DF_guid", "default_sql": "(newid())"}},
		{name: "made", typ: "datetime", more: facts{"has_default": 1, "default_name": "DF__made__1", "default_is_unnamed": true, "default_sql": "(getdate())"}},
		{name: "extra", typ: "sql_variant"}, {name: "place", typ: "geography"}, version,
	}
	client := slices.Clone(customer)
	for i := range client {
		client[i].more = nil
	}
	f := newFake(t,
		&table{name: "customer", key: []string{"id"}, columns: customer, more: facts{"remark": "Those who buy"}},
		&table{name: "sale", key: []string{"number", "day"}, more: facts{"is_tracked_by_cdc": true}, columns: []column{
			{name: "day", typ: "date", notNull: true},
			{name: "number", typ: "bigint", notNull: true, more: facts{"has_default": 1, "default_sql": "(NEXT VALUE FOR [dbo].[numbers])"}},
			{name: "customer", typ: "int"}, {name: "total", typ: "money", more: facts{"has_default": 1}},
			{name: "tax", typ: "money", more: facts{"is_computed": true, "computed_sql": "([dbo].[tax_of]([total]))"}},
		}},
		&table{name: "client", columns: client, more: facts{"type": "SN", "base_id": 1}},
		&table{name: "far", columns: []column{version}, more: facts{"type": "SN", "base_object_name": "[other].[dbo].[t]"}},
		&table{name: "routine", more: facts{"type": "SN", "base_object_name": "[dbo].[p]"}},
		&table{name: "secret", columns: []column{{name: "card", typ: "char(16)", more: facts{"is_masked": true, "is_clear": 0}}}},
		&table{name: "tenant", columns: []column{{name: "id", typ: "int"}}, more: facts{"policy": "mine"}},
		&table{name: "cards", columns: []column{{name: "number", typ: "char(16)"}}, more: facts{"type": "V"}},
	)
	f.set("sequences", facts{"schema_name": "dbo", "name": "numbers", "type_name": "bigint", "step": "1", "last_given": "9", "least_value": "1", "greatest_value": "9223372036854775807"})
	f.set("origins", facts{"id": 3, "name": "version", "source_database": "shop", "schema_name": "dbo", "source_table": "customer"},
		facts{"id": 4, "name": "version", "source_database": "other"},
		facts{"id": 8, "name": "number", "source_database": "shop", "schema_name": "dbo", "source_table": "secret", "source_column": "card"})
	coded := facts{"id": 1, "index_id": 2, "name": "IX_code", "type": 2, "is_unique": true, "has_filter": true, "filter_definition": "([code] IS NOT NULL)", "fill_factor": 80}
	f.set("indexes", coded.with(facts{"column_name": "code", "key_ordinal": 1, "is_descending_key": true}), coded.with(facts{"column_name": "name", "is_included_column": true}),
		facts{"id": 1, "index_id": 3, "name": "UQ_guid", "type": 2, "is_unique": true, "is_unique_constraint": true, "column_name": "guid", "key_ordinal": 1},
		facts{"id": 1, "index_id": 4, "name": "IX_off", "type": 2, "is_unique": true, "is_disabled": true, "column_name": "name", "key_ordinal": 1},
		facts{"id": 2, "index_id": 2, "name": "IX_columns", "type": 6, "column_name": "total", "is_included_column": true})
	f.set("foreign keys", facts{"id": 2, "name": "FK_sale", "parent_id": 1, "on_delete": "SET_NULL", "on_update": "NO_ACTION", "column_name": "customer", "parent_column": "id"},
		facts{"id": 2, "name": "FK_hidden", "parent_id": 99, "column_name": "day"})
	f.set("checks", facts{"id": 1, "name": "CK_name", "definition": "(len([name])>(0))"}, facts{"id": 2, "name": "CK_total", "definition": "([total]>=(0))", "is_disabled": true})
	f.set("triggers", facts{"id": 2, "name": "audit", "is_disabled": false})
	f.set("sizes", facts{"id": 1, "index_id": 1, "row_count": 9, "pages": 2, "parts": 1}, facts{"id": 1, "index_id": 2, "row_count": 4, "pages": 1, "parts": 1})
	f.set("routines", facts{"schema_name": "dbo", "name": "tax_of", "type": "FN"})
	return f
}

func named(c *schema.Catalogue, name string) *schema.Definition {
	return c.Tables[slices.IndexFunc(c.Tables, func(d *schema.Definition) bool { return d.Name.Name == name })]
}

func TestCatalogue(t *testing.T) {
	f := shop(t)
	conn := f.connect()
	c, err := conn.Catalogue(t.Context(), nil)
	must(t, err)
	customer, sale := named(c, "customer"), named(c, "sale")
	var types []string
	for _, column := range customer.Columns {
		types = append(types, column.Type.SQL)
	}
	equal(t, types, []string{"int", "varchar(9) COLLATE Greek_CS_AS", "nvarchar(50)", "nvarchar(52)", "uniqueidentifier", "datetime", "sql_variant", "geography", "rowversion"})
	equal(t, []bool{customer.Columns[1].Folds, customer.Columns[2].Folds, customer.Columns[2].Type.UTF16}, []bool{false, true, true})
	equal(t, *customer.Columns[0].Counter, schema.Counter{Next: 145, Step: 5, Always: true})
	equal(t, *sale.Column("number").Counter, schema.Counter{Next: 10, Step: 1})
	equal(t, fmt.Sprint(sale.PrimaryKey().Parts), "[{number <nil> 0 false} {day <nil> 0 false}]")
	equal(t, []int64{customer.Rows, customer.Bytes, customer.Indexes[1].Bytes, named(c, "client").Rows}, []int64{9, 16384, 8192, 9})
	equal(t, sale.Triggers, []schema.Trigger{{Name: "audit", Enabled: true}})
	equal(t, sale.Column("tax").Computed.Needs, "function dbo.tax_of")
	equal(t, fmt.Sprint(c.Others), "[{function dbo.tax_of} {synonym dbo.routine}]")
	if version := customer.Column("version"); !version.Generated || !version.Stamped || version.Computed != nil || version.Type.Length != 8 {
		t.Errorf("the rowversion is %+v", version)
	}
	for _, told := range [][2]string{
		{sale.Column("total").Default.Needs, "GRANT VIEW DEFINITION"}, {fmt.Sprint(sale.Lacks), "FK_hidden"}, {fmt.Sprint(customer.Lacks), "disabled index IX_off"},
		{named(c, "secret").Withheld, "GRANT UNMASK"}, {named(c, "cards").Withheld, "GRANT UNMASK"}, {named(c, "tenant").Withheld, "policy mine"},
	} {
		if !strings.Contains(told[0], told[1]) {
			t.Errorf("%q does not mention %s", told[0], told[1])
		}
	}
	for _, table := range c.Tables {
		equal(t, table.Withheld != "", slices.Contains([]string{"secret", "cards", "tenant"}, table.Name.Name))
	}

	// Only a rowversion of this database has a ceiling.
	for name, near := range map[string]bool{"customer": true, "CLIENT": true, "far": false} {
		described, err := conn.Describe(t.Context(), schema.TableName{Name: name})
		must(t, err)
		for _, version := range []schema.Column{described.Columns[len(described.Columns)-1], named(c, strings.ToLower(name)).Column("version").Column} {
			equal(t, []bool{version.Ceiling != "", !version.Disordered, len(described.PrimaryKey) == 1}, []bool{near, near, near})
		}
	}
	for _, name := range []string{"routine", "absent"} {
		_, err = conn.Describe(t.Context(), schema.TableName{Name: name})
		fails(t, err, dialect.Missing, name)
	}
}

func TestTheNumberOfQueriesDoesNotDependOnTheTables(t *testing.T) {
	var counts []int
	for _, f := range []*fake{newFake(t), shop(t)} {
		_, err := f.connect().Catalogue(t.Context(), nil)
		must(t, err)
		counts = append(counts, len(f.seen("levada: ")))
	}
	equal(t, counts[0], counts[1])
}
