package oracle

import (
	"fmt"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/postgres"
	"github.com/levada-flow/levada/internal/table/schema"
)

// TestExpressionsKeepTheirMeaningInPostgres has each computed there, for the rows ('a', 7) and (NULL, NULL).
// What is wanted is what Oracle's manual says, or "" where the expression must not be carried.
func TestExpressionsKeepTheirMeaningInPostgres(t *testing.T) {
	cases := []struct{ sql, typ, want string }{
		{`"S"||"N"`, "VARCHAR2(9)", "[a7 NULL]"},
		{`s || '-' || q'{it's}'`, "VARCHAR2(9)", "[a-it's -it's]"},
		{`REPLACE("S",'a','')`, "VARCHAR2(9)", "[NULL NULL]"},
		{`NVL(SUBSTR("S",2),'none')`, "VARCHAR2(9)", "[none none]"},
		{`LENGTH(TRIM("S"||' '))`, "NUMBER", "[1 NULL]"},
		{`CASE WHEN "S"='' THEN 1 ELSE 0 END`, "NUMBER", "[0 0]"},
		{`MOD("N",4)`, "NUMBER", "[3 NULL]"},
		{`NVL("D",TO_DATE(' 2020-01-02 03:04:05', 'syyyy-mm-dd hh24:mi:ss'))`, "DATE", "[2020-01-02 03:04:05 2020-01-02 03:04:05]"},
		{`CASE WHEN "N">0 THEN TO_DATE('2020-01-02', 'YYYY-MM-DD') END`, "DATE", ""},
		{`MOD("N",0)`, "NUMBER", ""}, {`"N"/2`, "NUMBER", ""}, {`"C"||'x'`, "VARCHAR2(9)", ""}, {`GREATEST("N",1)`, "NUMBER", ""},
		{`TO_DATE('02/01/2020', 'DD/MM/YYYY')`, "DATE", ""},
	}
	source, table := syntax{}.Typical(""), &schema.Definition{Name: schema.TableName{Schema: "public", Name: "t"}}
	definitions := []string{"S VARCHAR2(9)", "N NUMBER(9)", "C CHAR(3)", "D DATE"}
	stored := len(definitions)
	for i, c := range cases {
		definitions = append(definitions, fmt.Sprint("v", i, " ", c.typ))
	}
	for _, column := range columnsOf(definitions...) {
		table.Columns = append(table.Columns, schema.ColumnDefinition{Column: column, Was: column.Name, Family: parseShape(column.Type.SQL).family()})
	}
	for i, c := range cases {
		table.Columns[stored+i].Computed, table.Columns[stored+i].Generated = readExpression(c.sql, table, source), true
	}
	db := dbtest.Postgres(t)
	design := postgres.Engine.Designer.Design(&schema.Catalogue{Server: source, Tables: []*schema.Definition{table}}, fromPostgres(t, db).Server).Tables[0]
	for _, sql := range design.Create.SQL {
		db.Exec(t, sql)
	}
	db.Exec(t, `INSERT INTO t ("S", "N") VALUES ('a', 7), (NULL, NULL)`)
	for i, c := range cases {
		got := fmt.Sprint(db.Rows(t, fmt.Sprintf(`SELECT v%d::text FROM t ORDER BY "N"`, i)))
		equal(t, []string{c.sql, dialect.When(design.Columns[stored+i].Generated, got)}, c.sql, c.want)
	}
}
