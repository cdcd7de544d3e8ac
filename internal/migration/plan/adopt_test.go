package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/table/schema"
)

func adopting(t *testing.T, existing *schema.Definition, flags ...string) (*Plan, error) {
	t.Helper()
	source := indexed(table("t", "id!!", "Name/text", "n"), index("by_n", "n"))
	source.Columns[0].Counter = &schema.Counter{Next: 91, Step: 1}
	source.Lacks = []schema.Lack{{Subject: "column n: ON UPDATE", Native: true}}
	p := planOf(t, database(t, "mariadb", source), database(t, "mariadb", existing), flags...)
	return p, p.Adopt(p.Tables[0])
}

func TestAdopt(t *testing.T) {
	existing := table("t", "n/smallint", "extra", "name/varchar(9)", "id!!", "stamp/date!")
	existing.Columns[3].Counter, existing.Columns[4].HasDefault = &schema.Counter{Next: 1, Step: 1}, true
	existing.Triggers = []schema.Trigger{{Name: "live", Enabled: true}, {Name: "idle"}}
	p, err := adopting(t, existing, "rule t.Name:long-text=truncate")
	got := p.Tables[0]
	if err != nil || p.Adopt(got) != nil {
		t.Fatal(err)
	}
	wantEqual(t, "a pair", []string{got.Pairs[1].From.Name, got.Pairs[1].To.Name, got.Pairs[1].To.Type.SQL}, []string{"Name", "name", "varchar(9)"})
	wantEqual(t, "rules", fmt.Sprint(got.Rules), "[name:long-text=truncate]")
	if got.Design.Create.SQL != nil || got.Design.Index != nil || !strings.Contains(fmt.Sprint(got.Design.Finish), "91") {
		t.Errorf("the design is %+v", got.Design)
	}
	wantNotes(t, p, "trigger live on the target", "no idle", "column Name: is varchar(9)", "column n: is smallint", "index by_n", "ON UPDATE", "no primary key")
	wantEqual(t, "notes", len(got.Notes), 5)
}

func TestKeysThatOnlyTheTargetHasAreNoted(t *testing.T) {
	existing := indexed(table("t", "k/varchar(9)!!", "n", "own"), unique("a", "n"), unique("b", "own"))
	existing.Columns[0].Folds = true
	p := planOf(t, database(t, "postgres", table("t", "k/varchar(9)!!", "n")), database(t, "mariadb", existing))
	if err := p.Adopt(p.Tables[0]); err != nil {
		t.Fatal(err)
	}
	wantNotes(t, p, "primary key on k on the target: takes some different texts", "unique key on n on the target: is not unique", "no key on own")
}

func TestAdoptRefuses(t *testing.T) {
	odd := table("t", "id!!", "Names/text", "n/date", "code!")
	odd.Transactional = false
	p, err := adopting(t, odd)
	wantRefusal(t, err, "is not transactional", "has no column Name; if that is Names, use --rename-column t.Name=Names",
		"column code that is NOT NULL", "has column n as date, and the source has int")
	if p.Tables[0].Design.Create.SQL == nil {
		t.Error("a refusal changed the plan")
	}

	_, err = adopting(t, formed(schema.View, table("t", "id", "Name/text", "n")))
	wantRefusal(t, err, "is a view")

	_, err = adopting(t, table("t", "id!!", "Name/inet", "n/inet"))
	wantRefusal(t, err, "has column n as inet")

	generating := table("t", "id!!", "Name/text", "n")
	generating.Columns[2].Generated = true
	_, err = adopting(t, generating)
	wantRefusal(t, err, "generates column n")

	_, err = adopting(t, table("t", "id!", "Name/text", "n"), "incremental true", "watermark n")
	wantRefusal(t, err, "has no unique key on id")
}

func TestAGivenTypeIsJudgedByItsValues(t *testing.T) {
	_, err := adopting(t, table("t", "id!!", "Name/int", "n"))
	wantRefusal(t, err, "--type t.Name=int")
	if _, err := adopting(t, table("t", "id!!", "Name/int", "n"), "type t.Name=int"); err != nil {
		t.Error(err)
	}
}

func TestOnlySQLiteKeepsDatesAsText(t *testing.T) {
	for product, taken := range map[string]bool{"sqlite": true, "mariadb": false} {
		p := planOf(t, database(t, product, table("t", "day/text")), database(t, "postgres", table("t", "day/date")))
		if err := p.Adopt(p.Tables[0]); (err == nil) != taken {
			t.Errorf("%s: %v", product, err)
		}
	}
}

func TestPairWithNeverGuesses(t *testing.T) {
	p := planOf(t, database(t, "postgres", table("t", "a", "A", "Bb", "cc")), database(t, "postgres"))
	pairs, missing := p.Tables[0].PairWith(table("t", "a", "bB", "BB", "CC"))
	wantEqual(t, "missing", missing, []string{"A", "Bb"})
	wantEqual(t, "paired", []string{pairs[0].To.Name, pairs[1].To.Name}, []string{"a", "CC"})
}
