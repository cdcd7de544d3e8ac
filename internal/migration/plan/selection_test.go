package plan

import (
	"fmt"
	"testing"

	"github.com/levada-flow/levada/internal/table/schema"
)

func shop(t *testing.T) *handMade {
	return database(t, "postgres", table("hr/audit"), table("hr/staff"), table("Item"), table("a*b"), table("a,b"), table("axb"),
		table("levada_ledger"), table("orders"), formed(schema.View, table("recent", "id")), table("x.y"), table("sales/audit"), table("sales/orders"))
}

func TestSelection(t *testing.T) {
	for _, c := range []struct{ flags, want []string }{
		{nil, []string{"hr.audit", "hr.staff", "Item", `"a*b"`, `"a,b"`, "axb", "orders", `"x.y"`, "sales.audit", "sales.orders"}},
		{[]string{"tables orders"}, []string{"orders"}},
		{[]string{"tables staff, ITEM", "tables recent"}, []string{"hr.staff", "Item", "recent"}},
		{[]string{"tables ord%"}, []string{"orders", "sales.orders"}},
		{[]string{"tables *.audit"}, []string{"hr.audit", "sales.audit"}},
		{[]string{"tables SALES.*", "exclude orders"}, []string{"sales.audit"}},
		{[]string{"tables a*b"}, []string{`"a*b"`}},
		{[]string{"tables a%b", `exclude "a,b"`}, []string{`"a*b"`, "axb"}},
		{[]string{"tables x.y"}, []string{`"x.y"`}},
		{[]string{"tables public.%e%"}, []string{"Item", "orders"}},
	} {
		wantEqual(t, fmt.Sprint(c.flags), labels(planOf(t, shop(t), database(t, "postgres"), c.flags...)), c.want)
	}
}

func TestEachNameSelectsItsTable(t *testing.T) {
	for _, name := range labels(planOf(t, shop(t), database(t, "postgres"))) {
		wantEqual(t, name, labels(planOf(t, shop(t), database(t, "postgres"), "tables "+name)), []string{name})
	}
}

func TestWhatMatchesNothingIsRefused(t *testing.T) {
	for flag, want := range map[string]string{
		"tables ordres":              "--tables ordres: no table of the source matches; did you mean orders?",
		"tables sales":               "write sales.*",
		"tables audit":               "it could be hr.audit or sales.audit",
		"tables rec*":                "matches only views",
		"tables levada_ledger":       "never copied",
		"exclude tmp_%":              "--exclude tmp_%: no table",
		"exclude *":                  "leaves no table",
		"rename-schema sale=shop":    "did you mean sales?",
		"rename-table staf=people":   "did you mean hr.staff?",
		"rename-column orders.ix=n":  "table orders has no column ix; did you mean id?",
		"exclude-columns *.password": "no table has a column password",
		"where order=id > 1":         "did you mean orders?",
		"type orders.total=money":    "has no column total",
		"rule ordrs:nul=strip":       "did you mean orders?",
		"rule orders.v:nul=strip":    "has no column v",
		"watermark changed":          "no table has a column changed",
		"reload recent":              "recent is not selected",
	} {
		_, err := tryPlan(shop(t), database(t, "postgres"), flag, "incremental true")
		wantRefusal(t, err, want)
	}
}

func TestSettingsOfUnselectedTablesPass(t *testing.T) {
	p := planOf(t, shop(t), database(t, "postgres"), "tables orders", "where staff=id > 1")
	wantNotes(t, p, "--where staff: has no effect, since hr.staff is not selected", "no view recent")
}

func TestSchemas(t *testing.T) {
	mariaDB := func() *handMade { return database(t, "mariadb", table("crm/lead"), table("orders")) }
	postgres := func() *handMade {
		return database(t, "postgres", table("orders"), table("Sales/orders"), table("Sales/quota"))
	}
	for _, c := range []struct {
		source      *handMade
		to          string
		flags, want []string
	}{
		{mariaDB(), "postgres", nil, []string{"public.orders"}},
		{mariaDB(), "postgres", []string{"tables *"}, []string{"public.orders"}},
		{mariaDB(), "postgres", []string{"tables *.*", "rename-schema crm=crm"}, []string{"crm.lead", "public.orders"}},
		{mariaDB(), "postgres", []string{"rename-schema shop=old"}, []string{"old.orders"}},
		{postgres(), "postgres", []string{"names upper"}, []string{"public.ORDERS", "SALES.ORDERS", "SALES.QUOTA"}},
		{postgres(), "postgres", []string{"rename-table quota=plans.goal"}, []string{"public.orders", "Sales.orders", "plans.goal"}},
		{postgres(), "mariadb", nil, []string{"shop.orders", "shop.Sales_orders", "shop.quota"}},
	} {
		wantEqual(t, fmt.Sprint(c.to, c.flags), targets(planOf(t, c.source, database(t, c.to), c.flags...)), c.want)
	}
}

func family(t *testing.T) *handMade {
	return database(t, "postgres",
		heirOf("pet", table("cat", "id", "lives")), sized(30, 300, formed(schema.Parent, table("hit", "id", "v"))),
		partOf("hit", sized(10, 100, table("hit_a", "id", "v"))), partOf("hit_z", sized(20, 200, table("hit_b", "id", "v"))),
		partOf("hit", sized(20, 200, formed(schema.Parent, table("hit_z", "id", "v")))), table("pet", "id"))
}

// reads spells what each table of a plan reads, if anything.
func reads(p *Plan, source *handMade) []string {
	return those(each(p, func(t *Table) string {
		if t.Hollow {
			return ""
		}
		return t.Select(source, nil)
	}), func(sql string) bool { return sql != "" })
}

func TestPartsAreKeptOnTheSameEngine(t *testing.T) {
	source := family(t)
	p := planOf(t, source, database(t, "postgres"), "rename-table hit=visit", "rename-column hit.v=w")
	wantEqual(t, "order", labels(p), []string{"pet", "cat", "hit", "hit_a", "hit_z", "hit_b"})
	wantEqual(t, "reads", reads(p, source), []string{
		`SELECT * FROM ONLY "public"."pet"`, `SELECT * FROM "public"."cat"`, `SELECT * FROM "public"."hit_a"`, `SELECT * FROM "public"."hit_b"`})
	wantEqual(t, "parts", len(planned(t, p, "hit").Parts), 2)
	wantEqual(t, "parents", planned(t, p, "hit_a").Wanted.Parents, []schema.TableName{tableName("public/visit")})
	wantEqual(t, "columns", columnNames(planned(t, p, "hit_b").Wanted), []string{"id", "w"})

	wantEqual(t, "a parent", labels(planOf(t, source, database(t, "postgres"), "tables hit,pet", "exclude hit_z")), []string{"pet", "cat", "hit", "hit_a"})
	alone := planOf(t, source, database(t, "postgres"), "tables hit_a")
	if wanted := alone.Tables[0].Wanted; wanted.Partition || wanted.Parents != nil {
		t.Errorf("a partition alone is %+v", wanted)
	}
	_, err := tryPlan(source, database(t, "postgres"), "exclude-columns hit_a.v")
	wantRefusal(t, err, "name hit.v")
}

func TestPartsAreCopiedOnceToAnotherEngine(t *testing.T) {
	source := family(t)
	p := planOf(t, source, database(t, "mariadb"))
	wantEqual(t, "reads", reads(p, source), []string{`SELECT * FROM ONLY "public"."pet"`, `SELECT * FROM "public"."cat"`, `SELECT * FROM "public"."hit"`})
	wantNotes(t, p, "cat: inheritance from pet", "hit: its partitions: become one table")

	p = planOf(t, source, database(t, "mariadb"), "tables hit", "exclude hit_a")
	wantEqual(t, "some", reads(p, source), []string{"SELECT * FROM (SELECT \"id\", \"v\" FROM \"public\".\"hit_b\"\n) \"hit\""})
	wantEqual(t, "rows", p.Tables[0].Source.Rows, 20)

	_, err := tryPlan(source, database(t, "mariadb"), "where hit_a=id > 1")
	wantRefusal(t, err, "hit_a is copied as a part of hit")
}

func TestPartsFollowAnExistingTable(t *testing.T) {
	parent := func() *schema.Definition { return formed(schema.Parent, table("hit", "id", "v")) }
	all := []string{"hit", "hit_a", "hit_z", "hit_b"}
	for name, c := range map[string]struct {
		existing []*schema.Definition
		flag     string
		want     []string
	}{
		"plain":       {[]*schema.Definition{table("hit", "id", "v")}, "on-existing append", all[:1]},
		"replaced":    {[]*schema.Definition{table("hit", "id", "v")}, "on-existing replace", all},
		"other parts": {[]*schema.Definition{parent(), partOf("hit", table("hit_2024", "id", "v"))}, "on-existing append", all[:1]},
		"half made":   {[]*schema.Definition{parent()}, "on-existing append", all},
	} {
		wantEqual(t, name, labels(planOf(t, family(t), database(t, "postgres", c.existing...), "tables hit", c.flag)), c.want)
	}
}

func TestOneDatabase(t *testing.T) {
	db := database(t, "postgres", indexed(table("a"), index("ix", "id")), table("b"))
	db.catalogue.Server.ID = "one"
	_, err := tryPlan(db, db)
	wantRefusal(t, err, "table a would be copied onto itself")
	_, err = tryPlan(db, db, "rename-table a=b,b=c")
	wantRefusal(t, err, "onto b, which is copied too")
	wantEqual(t, "a renamed copy", indexNames(planOf(t, db, db, "tables a", "rename-table a=c").Tables[0].Wanted), []string{"c_pkey", "c_ix"})

	again := database(t, "postgres", table("copy/a"), table("sales/a"))
	again.catalogue.Server.ID = "one"
	wantEqual(t, "a second run", targets(planOf(t, again, again, "rename-schema sales=copy")), []string{"copy.a"})
}

// The source panics at a query, so this also shows that none is made for a table.
func TestWorkGrowsWithTheTables(t *testing.T) {
	allocations := func(count int) float64 {
		var tables []*schema.Definition
		flags := []string{"rule zero-date=null", "exclude-columns *.v", "names snake"}
		for i := range count {
			name := fmt.Sprint("T", i)
			tables = append(tables, referring(indexed(table(name, "id!!", "v"), index("ix", "id")), "fk", "id", "T0", "id"))
			flags = append(flags, "tables "+name, "rename-column "+name+".id=key")
		}
		source, target := database(t, "mariadb", tables...), database(t, "postgres")
		return testing.AllocsPerRun(1, func() { wantEqual(t, "tables", len(planOf(t, source, target, flags...).Tables), count) })
	}
	if few, many := allocations(200), allocations(2000); many > 11*few {
		t.Errorf("ten times the tables take %.1f times the allocations", many/few)
	}
}
