package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

func wantedNames(t *Table) []string {
	return append([]string{t.Wanted.Name.String()}, columnNames(t.Wanted)...)
}

func TestNamesFoldToTheTargetsHabit(t *testing.T) {
	for _, c := range []struct {
		from, to   string
		flags      []string
		have, want []string
	}{
		{"oracle", "postgres", nil, []string{"ORDER_LINE", "ID", "UnitPrice", "qty"}, []string{"public.order_line", "id", "UnitPrice", "qty"}},
		{"oracle", "postgres", []string{"names keep"}, []string{"T", "ID"}, []string{"public.T", "ID"}},
		{"oracle", "oracle", nil, []string{"t", "ID", "id"}, []string{"SHOP.t", "ID", "id"}},
		{"postgres", "oracle", nil, []string{"order_line", "id", "UnitPrice"}, []string{"SHOP.ORDER_LINE", "ID", "UnitPrice"}},
		{"sqlserver", "oracle", nil, []string{"OrderLine", "Id"}, []string{"SHOP.ORDERLINE", "ID"}},
		{"postgres", "oracle", []string{"rename-table t=hr.staff", `rename-column t.a=b,t.c="d"`}, []string{"t", "a", "c"}, []string{"HR.STAFF", "B", "d"}},
		{"sqlserver", "postgres", nil, []string{"OrderLine", "ID"}, []string{"public.OrderLine", "ID"}},
		{"mariadb", "postgres", nil, []string{"ORDERS", "ID"}, []string{"public.ORDERS", "ID"}},
	} {
		p := planOf(t, database(t, c.from, table(c.have[0], c.have[1:]...)), database(t, c.to), c.flags...)
		wantEqual(t, c.from+" to "+c.to, wantedNames(p.Tables[0]), c.want)
	}
}

func TestFoldedNamesThatCollideStayApart(t *testing.T) {
	p := planOf(t, database(t, "oracle", table("T", "ID", "id")), database(t, "postgres"))
	if names := wantedNames(p.Tables[0]); names[1] == names[2] || names[2] != "id" {
		t.Errorf("the names are %q", names)
	}
	wantNotes(t, p, "would collide")
}

func TestSQLServerTakesThreePartsInAnyCase(t *testing.T) {
	source := database(t, "sqlserver", table("Orders", "Id!!", "Note"), table("ORDER_LINES"), table("Stock"), table("shop/Orders", "Id!!", "Note"))
	target := database(t, "postgres")
	for tables, want := range map[string][]string{
		"dbo.Order%": {"Orders", "ORDER_LINES"}, "SHOP.DBO.order%": {"Orders", "ORDER_LINES"}, "[shop].[dbo].[stock]": {"Stock"},
		"shop.shop.*": {"shop.Orders"}, "shop.orders": {"shop.Orders"}, "*.*.s*": {"Stock"},
	} {
		wantEqual(t, tables, labels(planOf(t, source, target, "tables "+tables)), want)
	}
	p := planOf(t, source, target, "exclude-columns shop.dbo.orders.note", "rename-column shop.orders.note=remark")
	wantEqual(t, "with a database", columnNames(planned(t, p, "Orders").Wanted), []string{"Id"})
	wantEqual(t, "with a schema of the database's name", columnNames(planned(t, p, "shop.Orders").Wanted), []string{"Id", "remark"})
	_, err := tryPlan(source, target, "tables crm.dbo.*")
	wantRefusal(t, err, "the source is the database shop; name crm in the URL")
}

func TestARowversionHoldsItsValuesOnAnotherEngine(t *testing.T) {
	stock := table("stock", "id!!", "version!")
	stock.Columns[1].Family, stock.Columns[1].Type = schema.Binary, schema.Type{Kind: record.Bytes, SQL: "rowversion", Length: 8, Padded: true}
	stock.Columns[1].Generated, stock.Columns[1].Stamped = true, true
	p := planOf(t, database(t, "sqlserver", stock), database(t, "postgres"))
	if p.Tables[0].Pairs[1].To.Generated {
		t.Error("the column would not be loaded")
	}
	wantNotes(t, p, "does not renew")
}

func TestWhatASourceWithholdsIsRefusedOrTold(t *testing.T) {
	cards := table("cards")
	cards.Withheld = "column pan is masked"
	source := database(t, "sqlserver", cards, table("stock"))
	source.catalogue.Cautions = []schema.Note{{Subject: "database shop", Text: "may hide rows", Kind: schema.Caution}}
	_, err := tryPlan(source, database(t, "postgres"))
	wantRefusal(t, err, "table cards: column pan is masked")
	wantNotes(t, planOf(t, source, database(t, "postgres"), "tables stock"), "may hide rows")
}

func TestAWholeCounterAndThoseWhoReferToItAreIntegers(t *testing.T) {
	// In this order a column is seen before the one that it follows.
	note := referring(table("A_NOTE", "ITEM", "AMOUNT"), "F1", "ITEM", "B_ITEM", "ID")
	item, order := referring(table("B_ITEM", "ID!!"), "F2", "ID", "C_ORDER", "ID"), table("C_ORDER", "ID!!")
	for _, column := range []*schema.ColumnDefinition{&note.Columns[0], &note.Columns[1], &item.Columns[0], &order.Columns[0]} {
		column.Family, column.Type = schema.Decimal, schema.Type{Kind: record.Decimal, SQL: "NUMBER"}
	}
	order.Columns[0].Counter = &schema.Counter{Next: 7, Step: 1, Whole: true}
	source := database(t, "oracle", note, item, order)
	types := func(p *Plan) (all []string) {
		for _, t := range p.Tables {
			for _, pair := range t.Pairs {
				all = append(all, pair.To.Type.SQL)
			}
		}
		return all
	}
	wantEqual(t, "on PostgreSQL", types(planOf(t, source, database(t, "postgres"))), []string{"bigint", "numeric", "bigint", "bigint"})
	wantEqual(t, "by --type", types(planOf(t, source, database(t, "postgres"), "type C_ORDER.ID=numeric")), slices.Repeat([]string{"numeric"}, 4))
	p := planOf(t, source, database(t, "oracle"))
	wantEqual(t, "on Oracle", types(p), slices.Repeat([]string{"NUMBER"}, 4))

	var script strings.Builder
	if err := p.WriteScript(&script, p.Tables); err != nil || !strings.Contains(script.String(), "END;\n/\n") || strings.Contains(script.String(), ";;") {
		t.Errorf("a block does not end as SQL*Plus needs: %v\n%s", err, &script)
	}
}
