package oracle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Shop is a schema as the dictionary's views have it. In a cell, ¦ stands for |.
func Shop(t *testing.T) *Fake {
	f := NewFake(t)
	f.Always(`^SELECT username`, Texts("APP", "HR"))
	f.Always(`object_id FROM`, Texts("APP|CUSTOMER|TABLE|11", "APP|ORDERS|TABLE|12", "APP|PRICE|FUNCTION|13", "APP|SALES|MATERIALIZED VIEW|14", "APP|SALES|TABLE|15"))
	f.Always(`FROM all_all_tables`, Texts("APP|CUSTOMER|50|20|NO|N|", "APP|ORDERS|||YES|N|", "APP|SALES|1|9|NO|N|", "APP|SCRATCH|||NO|Y|"))
	f.Always(`^SELECT owner, synonym_name`, Texts("APP|CLIENT", "APP|COST"))
	f.Always(`FROM user_segments`, Texts("APP|ORDERS|30000000|10000000"))
	f.Always(`FROM all_tab_comments`, Texts("APP|CUSTOMER|Who's who"))
	f.Always(`FROM all_col_comments`, Texts("APP|CUSTOMER|NAME|As written"))
	f.Always(`FROM all_triggers`, Texts("APP|ORDERS|ORDERS_BI|ENABLED"))
	f.Always(`^SELECT sequence_owner`, Texts("APP|ISEQ$$_11|1|9999999999999999999999999999|1|61|20|N", "APP|ORDER_SEQ|1|999999|10|5000|0|N"))
	f.Always(`^SELECT c.owner, c.table_name`, Texts(
		`APP|CUSTOMER|ID|NUMBER||22|||0||N|NO|NO|YES|NO||"APP"."ISEQ$$_11".nextval`,
		`APP|CUSTOMER|NAME|VARCHAR2||160|||40|C|N|NO|NO|NO|YES|USING_NLS_COMP|q'[o'k]' -- who`,
		`APP|CUSTOMER|NICK#|VARCHAR2||10|||10|B|Y|NO|NO|NO|NO|BINARY_CI|NULL `,
		`APP|CUSTOMER|LABEL|VARCHAR2||170|||170|B|Y|YES|NO|NO|NO|USING_NLS_COMP|"NAME"¦¦"NICK#"`,
		`APP|CUSTOMER|KIND|CHAR||1|||1|B|Y|NO|NO|NO|NO|USING_NLS_COMP|''`,
		`APP|CUSTOMER|JOINED|DATE||7|||0||Y|NO|NO|NO|NO||TRUNC(SYSDATE)`,
		`APP|CUSTOMER|PROFILE|XMLTYPE|PUBLIC|2000|||0||Y|YES|NO|NO|NO||`,
		`APP|CUSTOMER|SECRET|NVARCHAR2||20|||10|C|Y|NO|YES|NO|NO|USING_NLS_COMP|`,
		`APP|ORDERS|ID|NUMBER||22|9|0|0||N|NO|NO|NO|NO||"APP"."ORDER_SEQ"."NEXTVAL"`,
		`APP|ORDERS|CUSTOMER_ID|NUMBER||22||0|0||Y|NO|NO|NO|NO||`,
		`APP|ORDERS|TOTAL|NUMBER||22|10|2|0||Y|NO|NO|NO|NO||price(1)`,
		`APP|ORDERS|RATIO|FLOAT||22|126||0||Y|NO|NO|NO|NO||`,
		`APP|ORDERS|PLACED|TIMESTAMP(9) WITH TIME ZONE||13||9|0||Y|NO|NO|NO|NO||systimestamp`,
		`APP|ORDERS|WAIT|INTERVAL DAY(3) TO SECOND(2)||11|3|2|0||Y|NO|NO|NO|NO||`,
		`APP|ORDERS|TERM|INTERVAL YEAR(2) TO MONTH||5|2|0|0||Y|NO|NO|NO|NO||`,
		`APP|ORDERS|NOTES|LONG||0|||0||Y|NO|NO|NO|NO||`,
		`APP|SALES|PLACE|SDO_GEOMETRY|MDSYS|1|||0||Y|NO|NO|NO|NO||`,
		`APP|BIN$x|GONE|DATE||7|||0||Y|NO|NO|NO|NO||`))
	f.Always(`^SELECT s.owner, s.synonym_name`, Texts(`APP|CLIENT|ID|NUMBER||22|||0||N|NO|NO|NO|NO||`))
	f.Always(`FROM all_tab_identity_cols`, Texts("APP|CUSTOMER|ID|ALWAYS|START WITH: 1, INCREMENT BY: 1, MAX_VALUE: 9"))
	f.Always(`leaf_blocks`, Texts("APP|CUSTOMER|APP|CUSTOMER_NAME|FUNCTION-BASED NORMAL|UNIQUE|N|1", "APP|CUSTOMER|APP|CUSTOMER_TEXT|DOMAIN|NONUNIQUE|N|",
		"APP|ORDERS|APP|ORDERS_LATE|FUNCTION-BASED NORMAL|NONUNIQUE|N|1", "APP|ORDERS|APP|ORDERS_PK|NORMAL/REV|UNIQUE|N|2", "APP|CUSTOMER|APP|SYS_C001|NORMAL|UNIQUE|Y|3"))
	f.Always(`FROM all_ind_columns`, Texts("APP|CUSTOMER_NAME|SYS_NC00009$|ASC", "APP|CUSTOMER_TEXT|NAME|ASC", "APP|ORDERS_LATE|SYS_NC00009$|DESC",
		"APP|ORDERS_PK|ID|ASC", "APP|SYS_C001|ID|ASC", "APP|ORDERS_LATE|SYS_NC00010$|ASC"))
	f.Always(`FROM all_ind_expressions`, Texts(`APP|CUSTOMER_NAME|1|UPPER("NAME")`, `APP|ORDERS_LATE|1|"TOTAL"`, `APP|ORDERS_LATE|2|SYS_EXTRACT_UTC("PLACED")`))
	f.Always(`FROM all_cons_columns WHERE`, Texts("APP|SYS_C001|ID", "APP|ORDERS_PK|ID", "APP|SYS_C004|CUSTOMER_ID", "APP|ORDERS_LOOSE|TOTAL"))
	f.Always(`search_condition`, Texts(
		`APP|CUSTOMER|SYS_C002|C|ENABLED|VALIDATED|GENERATED NAME|NOT DEFERRABLE|||"NAME" IS NOT NULL`,
		`APP|CUSTOMER|SYS_C003|C|ENABLED|VALIDATED|GENERATED NAME|NOT DEFERRABLE|||kind IN ('A', N'B') AND length(trim(nick#)) > 0`,
		`APP|ORDERS|ORDERS_OFF|C|DISABLED|NOT VALIDATED|USER NAME|NOT DEFERRABLE|||total > 9`,
		`APP|ORDERS|ORDERS_TOTAL|C|ENABLED|NOT VALIDATED|USER NAME|NOT DEFERRABLE|||nvl(total, 0) >= 0 AND mod(id, 10) = 0`,
		`APP|CUSTOMER|SYS_C001|P|ENABLED|VALIDATED|GENERATED NAME|NOT DEFERRABLE|APP|SYS_C001|`,
		`APP|ORDERS|ORDERS_PK|P|ENABLED|VALIDATED|USER NAME|NOT DEFERRABLE||ORDERS_PK|`,
		`APP|ORDERS|ORDERS_LOOSE|U|ENABLED|NOT VALIDATED|USER NAME|DEFERRABLE|||`))
	f.Always(`delete_rule`, Texts("APP|ORDERS|ORDERS_FAR|ENABLED|VALIDATED|NOT DEFERRABLE|IMMEDIATE|NO ACTION|||",
		"APP|ORDERS|SYS_C004|ENABLED|VALIDATED|DEFERRABLE|DEFERRED|CASCADE|APP|CUSTOMER|ID"))
	f.Always(`^SELECT DISTINCT owner`, Texts("APP", "HR"))
	return f
}

func outline(table *schema.Definition) (facts []string) {
	add := func(parts ...any) { facts = append(facts, strings.Join(strings.Fields(fmt.Sprintln(parts...)), " ")) }
	spell := func(e *schema.Expression) string {
		if e == nil {
			return ""
		}
		return words(e.SQL, dialect.When(e.Tree != nil, "(read)"), dialect.When(e.Needs != "", "needs "+e.Needs))
	}
	add(table.Name, table.Form, table.Rows, table.Bytes, table.Stamp, table.Comment, table.Triggers)
	for _, c := range table.Columns {
		add(c.Name, c.Type.SQL, dialect.When(c.NotNull, "NOT NULL"), dialect.When(c.Folds, "folds"), dialect.When(c.Disordered, "disordered"), spell(c.Default), spell(c.Computed),
			strings.TrimPrefix(fmt.Sprint(c.Counter), "<nil>"), c.Comment)
	}
	for _, index := range table.Indexes {
		add("index", index.Name, dialect.When(index.Primary, "primary"), dialect.When(index.Unique, "unique"), index.Method, dialect.JoinWith(index.Parts, ", ", func(part schema.IndexPart) string {
			return words(part.Column, spell(part.Expression), dialect.When(part.Descending, "DESC"))
		}))
	}
	for _, check := range table.Checks {
		add("check", check.Name, spell(check.Condition), dialect.When(check.Unvalidated, "unvalidated"))
	}
	for _, key := range table.ForeignKeys {
		add("key", key.Name, key.Columns, key.Parent, key.ParentColumns, key.OnDelete, key.Deferred)
	}
	for _, lack := range table.Lacks {
		add("lacks", lack.Subject)
	}
	return facts
}

func TestCatalogue(t *testing.T) {
	f := Shop(t)
	conn := lease(t, f.Database(t, "").Reader)
	before := len(f.Calls())
	catalogue, err := conn.Catalogue(t.Context(), func(name string) bool { return name == "HR" })
	must(t, err)
	var facts []string
	for _, table := range catalogue.Tables {
		facts = append(facts, outline(table)...)
	}
	equal(t, facts,
		"APP.CLIENT 2 0 0 []", "ID NUMBER NOT NULL",
		"APP.CUSTOMER 0 50 1000 11 Who's who []",
		"ID NUMBER NOT NULL &{61 1 true true}", "NAME VARCHAR2(40 CHAR) NOT NULL 'o''k' (read) As written", "NICK# VARCHAR2(10 BYTE) folds",
		`LABEL VARCHAR2(170 BYTE) "NAME"||"NICK#" (read)`, "KIND CHAR(1 BYTE) '' (read)", "JOINED DATE TRUNC(SYSDATE) (read)", "PROFILE XMLTYPE", "SECRET NVARCHAR2(10)",
		"index primary unique ID", `index CUSTOMER_NAME unique UPPER("NAME") (read)`, "index CUSTOMER_TEXT domain NAME",
		`check kind IN ('A', N'B') AND length(trim("NICK#")) > 0 (read)`,
		"lacks column NAME: DEFAULT ON NULL", "lacks column SECRET: INVISIBLE",
		"APP.ORDERS 0 200000 30000000 12 [{ORDERS_BI true}]",
		"ID NUMBER(9) NOT NULL disordered &{5000 10 false true}", "CUSTOMER_ID NUMBER(38)", "TOTAL NUMBER(10,2) price(1) needs function PRICE", "RATIO FLOAT(126)",
		"PLACED TIMESTAMP(9) WITH TIME ZONE systimestamp (read)", "WAIT INTERVAL DAY(3) TO SECOND(2)", "TERM INTERVAL YEAR(2) TO MONTH", "NOTES LONG",
		"index ORDERS_PK primary unique ID", "index ORDERS_LATE TOTAL DESC, PLACED",
		"check ORDERS_TOTAL nvl(total, 0) >= 0 AND mod(id, 10) = 0 (read) unvalidated",
		"key SYS_C004 [CUSTOMER_ID] APP.CUSTOMER [ID] CASCADE true",
		"lacks constraint ORDERS_OFF, which is disabled", "lacks key ORDERS_LOOSE, which is not validated", "lacks foreign key ORDERS_FAR, whose parent the user may not see",
		"APP.SALES 2 1 9 14 []", "PLACE MDSYS.SDO_GEOMETRY")
	equal(t, []string{fmt.Sprint(catalogue.Others), fmt.Sprint(len(catalogue.Supports), catalogue.PartlySeen)},
		"[{function APP.PRICE} {temporary table APP.SCRATCH} {synonym APP.COST}]", "1 [HR]")

	referrers, err := conn.(dialect.ReferrerFinder).Referrers(t.Context(), nil)
	must(t, err)
	equal(t, referrers, "HR")
	golden.Check(t, "catalogue", distinct(f.Sent("")[before:]))
}

func TestDescribeResolvesNamesAsTheServerDoes(t *testing.T) {
	f := NewFake(t)
	f.Add(numbered(1))
	objects := []string{"APP|T|TABLE|N", "PUBLIC|T|SYNONYM|N", "PUBLIC|FAR|SYNONYM|N", "APP|NEAR|SYNONYM|N", "APP|RING|SYNONYM|N",
		"APP|Twin|TABLE|N", "APP|TWIN|VIEW|N", "APP|REMOTE|SYNONYM|N"}
	f.On(`FROM all_objects`, func(call scripted.Call) scripted.Reply {
		var found []string
		for _, object := range objects {
			facts, name := strings.Split(object, "|"), call.Args[2].Value.(string)
			if (facts[0] == call.Args[0].Value || facts[0] == call.Args[1].Value) && (facts[1] == name || strings.Contains(call.SQL, "UPPER") && strings.EqualFold(facts[1], name)) {
				found = append(found, object)
			}
		}
		return Texts(found...)
	})
	f.On(`FROM all_synonyms`, func(call scripted.Call) scripted.Reply {
		return Texts(map[any]string{"FAR": "APP|NEAR|", "NEAR": "APP|T|", "RING": "APP|RING|", "REMOTE": "X|Y|LINK"}[call.Args[1].Value])
	})
	f.Always(`"REMOTE"`, scripted.Reply{Columns: []scripted.Column{{Name: "ID", Type: "NUMBER(9)"}}})
	conn := lease(t, f.Database(t, "").Reader)
	before := len(f.Calls())
	for _, c := range [][2]string{{"T", "APP.T [ID]"}, {"t", "APP.T [ID]"}, {"far", "FAR [ID]"}, {"REMOTE", "APP.REMOTE []"}} {
		table, err := conn.Describe(t.Context(), schema.TableName{Name: c[0]})
		must(t, err)
		equal(t, []string{fmt.Sprint(table.Name, table.PrimaryKey), table.Columns[0].Type.SQL}, c[1], "NUMBER(9)")
	}
	for name, words := range map[string]string{"twin": "spell it as APP.Twin or as APP.TWIN", "RING": "stands for no table", "absent": "GRANT"} {
		_, err := conn.Describe(t.Context(), schema.TableName{Name: name})
		fails(t, err, dialect.Missing, words)
	}
	golden.Check(t, "describe", distinct(f.Sent("")[before:]))
}

func TestTypesAsUsersSpellThem(t *testing.T) {
	for given, want := range map[string]string{
		"integer": "NUMBER(38)", "decimal (10, 2)": "NUMBER(10,2)", "number(*,3)": "NUMBER(38,3)", "number(*)": "NUMBER", "double precision": "FLOAT(126)",
		"varchar(9 char)": "VARCHAR2(9 CHAR)", "char": "CHAR(1 BYTE)", "timestamp(0) with  local time zone": "TIMESTAMP(0) WITH LOCAL TIME ZONE",
		"interval day to second(0)": "INTERVAL DAY(2) TO SECOND(0)", "interval day(0) to second": "INTERVAL DAY(0) TO SECOND(6)", "my_type": "",
	} {
		got, known := syntax{}.ReadType(given, syntax{}.Typical(""))
		equal(t, []string{given, dialect.When(known, got.SQL)}, given, want)
	}
}
