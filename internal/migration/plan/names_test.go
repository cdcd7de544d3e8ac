package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"OrderID": "order_id", "Line Item": "line_item", "HTTPServer": "http_server", "userIDs": "user_ids", "Address2": "address2",
		"S3Key": "s3_key", "_Hidden__Part": "_hidden__part", "Größe (cm)": "größe_cm", "ALL_CAPS": "all_caps", "%": "%", "注文": "注文",
	} {
		wantEqual(t, name, snakeCase(name), want)
	}
}

// These names are in users' databases, so they may never change.
func TestNewNames(t *testing.T) {
	long := strings.Repeat("é", 40)
	source := database(t, "mariadb", indexed(table("Item", "id!!", "Name", "name"), index("ix", "id")), indexed(table("item"), index("ix", "id")), table(long))
	p := planOf(t, source, database(t, "postgres"), "names lower")
	wantEqual(t, "tables", targets(p), []string{"public.item_26bf3076", "public.item", "public." + long[:54] + "_5870ca5d"})
	wantEqual(t, "columns", columnNames(p.Tables[0].Wanted), []string{"id", "name_3326081a", "name"})
	wantEqual(t, "indexes", indexNames(p.Tables[1].Wanted), []string{"item_pkey", "item_ix"})
	wantNotes(t, p, "Item: the table: is named item_", "would collide with table item (--rename-table Item=NEW)", "too long for the target",
		"item: index ix: is named item_ix", "--rename-column Item.Name=NEW")
}

func TestNamesOfTheTargetAreAvoided(t *testing.T) {
	source := database(t, "mariadb", indexed(table("a"), index("ix", "id"), index("own", "id"), index("other", "id")))
	target := database(t, "postgres", indexed(table("a"), index("own", "id")), indexed(table("other"), index("ix", "id")))
	wantEqual(t, "indexes", indexNames(planOf(t, source, target).Tables[0].Wanted), []string{"a_pkey", "a_ix", "own", "a_other"})
}

func TestOneSchemaOfManyKeepsItsNames(t *testing.T) {
	source := database(t, "postgres", indexed(table("ann/orders"), index("ix", "id")), indexed(table("bob/orders"), index("ix", "id")))
	p := planOf(t, source, database(t, "sqlite"), "tables bob.*")
	wantEqual(t, "alone", append(targets(p), indexNames(p.Tables[0].Wanted)...), []string{"main.orders", "orders_pkey", "ix"})
	wantEqual(t, "again", targets(planOf(t, source, database(t, "sqlite", table("orders")), "tables bob.*")), []string{"main.orders"})
	wantEqual(t, "both", targets(planOf(t, source, database(t, "sqlite"))), []string{"main.ann_orders", "main.bob_orders"})
	wantEqual(t, "after both", targets(planOf(t, source, database(t, "sqlite", table("bob_orders")), "tables bob.*")), []string{"main.bob_orders"})
}

func TestGivenNamesAreNeverChanged(t *testing.T) {
	source := database(t, "postgres", table("a", "id!!", "v"), table("b"))
	for flag, want := range map[string]string{
		"rename-table a=b":                           "table a and table b would both be named b",
		"rename-table a=levada_ledger":               "would collide with Levada's own ledger",
		"rename-table a=" + strings.Repeat("x", 64):  "too long",
		"rename-column a.v=id":                       "column v and column id would both be named id",
		"rename-schema *=" + strings.Repeat("x", 64): "which the target cannot have",
	} {
		_, err := tryPlan(source, database(t, "postgres"), flag)
		wantRefusal(t, err, want)
	}
	wantEqual(t, "a swap", targets(planOf(t, source, database(t, "postgres"), "rename-table a=b,b=A", "names upper")), []string{"public.b", "public.A"})
}

// namesOf lists every name of a table on the target, with its kind.
func namesOf(t *Table) (all []constraint) {
	all = append(constraintsOf(t.Wanted), constraint{kind: dialect.TableName, name: t.Wanted.Name.Name})
	for _, name := range columnNames(t.Wanted) {
		all = append(all, constraint{kind: dialect.ColumnName, name: name})
	}
	return all
}

func TestNamesAreValidAndStable(t *testing.T) {
	long := strings.Repeat("x", 66)
	words := []string{"a", "A", "a_b", "aB", "b", "s_a", "a_pkey", "a_b_idx", "PRIMARY", "sqlite_a", "a ", "😀", long + "1", long + "2"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(count int) (picked []string) {
			for _, i := range random.Perm(len(words))[:count] {
				picked = append(picked, words[i])
			}
			return picked
		}
		var tables []*schema.Definition
		for _, in := range []string{"public", "s"} {
			for _, name := range some(5) {
				columns, indexes := some(4), some(2)
				d := indexed(table(in+"/"+name, append(columns, "id!!")...), index(indexes[0], columns[0]), unique(indexes[1], "id"), index("", "id"), index("", "id"))
				tables = append(tables, referring(d, some(1)[0], "id", in+"/"+name, "id"))
			}
		}
		target := database(t, []string{"postgres", "mariadb", "sqlite"}[seed%3])
		style := "names " + []string{"keep", "lower", "upper", "snake"}[seed%4]
		whole := planOf(t, database(t, "postgres", tables...), target, style)

		names, seen := newRegistry(target.Naming(target.catalogue.Server), styles["keep"]), map[slot]bool{}
		for _, table := range whole.Tables {
			for _, c := range namesOf(table) {
				at := names.slotOf(&claim{kind: c.kind, schema: table.Wanted.Name.Schema, table: table.Wanted.Name.Name}, c.name)
				if seen[at] || !names.fits(c.kind, c.name) {
					t.Fatalf("seed %d: the name %q in %s is taken or does not fit", seed, c.name, table.Name)
				}
				seen[at] = true
			}
		}
		slices.Reverse(tables)
		for _, table := range whole.Tables {
			// One table of each schema is selected with it.
			some := "tables " + strings.Join([]string{table.Name, whole.Tables[0].Name, whole.Tables[len(tables)-1].Name}, ",")
			alone := planned(t, planOf(t, database(t, "postgres", tables...), target, style, some), table.Name)
			wantEqual(t, fmt.Sprint("seed ", seed), fmt.Sprint(namesOf(alone), alone.Shape), fmt.Sprint(namesOf(table), table.Shape))
		}
	}
}
