package plan

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

func TestWhatNeedsALeftOutColumnIsDropped(t *testing.T) {
	uses := func(column string) *schema.Expression {
		return &schema.Expression{SQL: column, Columns: []string{column}}
	}
	person := indexed(table("person", "id!!", "ssn", "age", "initials"), unique("by_ssn", "age", "ssn"), index("by_age", "age"), index("some", "age"))
	person.Indexes[3].Where = uses("ssn")
	person.Checks = []schema.Check{{Name: "valid", Condition: uses("ssn")}, {Name: "adult", Condition: uses("age")}}
	person.Columns[3].Generated, person.Columns[3].Computed = true, uses("ssn")
	person.Lacks = []schema.Lack{{Subject: "column ssn: ON UPDATE", Column: "ssn"}}
	card := table("card", "id!!", "holder", "bank")
	referring(referring(referring(card, "to_ssn", "holder", "person", "ssn"), "to_id", "holder", "person", "id"), "to_bank", "bank", "bank", "id")
	source := database(t, "mariadb", table("bank"), card, person)

	p := planOf(t, source, database(t, "postgres"), "exclude bank", "exclude-columns *.SSN", "rename-column person.id=key,person.age=years", "rename-table person=people")
	wanted := planned(t, p, "person").Wanted
	wantEqual(t, "indexes", indexNames(wanted), []string{"people_pkey", "by_age"})
	wantEqual(t, "an index's column", wanted.Indexes[1].Parts[0].Column, "years")
	wantEqual(t, "checks", len(wanted.Checks), 1)
	wantEqual(t, "generated", wanted.Column("initials").Generated, false)
	wantEqual(t, "keys", planned(t, p, "card").Wanted.ForeignKeys, []schema.ForeignKey{
		{Name: "to_id", Columns: []string{"holder"}, Parent: tableName("public/people"), ParentColumns: []string{"key"}}})
	wantNotes(t, p, "unique key by_ssn: it needs column ssn", "index some", "check valid", "column initials: holds its values",
		"foreign key to_ssn", "foreign key to_bank: it refers to bank", "no ON UPDATE")
	wantEqual(t, "the source's index", person.Indexes[2].Parts[0].Column, "age")
}

func TestTheClosestSettingWins(t *testing.T) {
	source := database(t, "mariadb", table("a", "id!!", "x.y", "v"), table("b", "id!!", "v"))
	p := planOf(t, source, database(t, "postgres"), "type a.v=bigint", "type *.v=text", "type a.x.y=real",
		"rule a.v:nul=replace", "rule b:nul=replace", "rule nul=strip", "rename-column a.v=w")
	overrides := each(p, func(t *Table) (types string) {
		for _, column := range t.Wanted.Columns {
			types += column.Override + ";"
		}
		return types
	})
	wantEqual(t, "types", overrides, []string{";real;bigint;", ";text;"})
	wantEqual(t, "rules", each(p, func(t *Table) string { return fmt.Sprint(t.Rules) }), []string{"[nul=strip w:nul=replace]", "[nul=replace]"})
}

func TestRulesThatChangeColumns(t *testing.T) {
	source := database(t, "mariadb", table("t", "day/date!!", "due/date!", "n!", "on/tinyint(1)", "stage/tinyint(1)"))
	for flag, want := range map[string]string{
		"rule zero-date=epoch":     "day! due! n! on stage",
		"rule zero-date=null":      "day! due n! on stage",
		"rule t.*:zero-date=null":  "day! due n! on stage",
		"rule n:out-of-range=null": "day! due! n on stage",
		"rule tinyint1=boolean":    "day! due! n! on? stage?",
		"rule on:tinyint1=boolean": "day! due! n! on? stage",
	} {
		got := ""
		for _, pair := range planOf(t, source, database(t, "postgres"), flag).Tables[0].Pairs {
			got += " " + pair.To.Name + map[bool]string{true: "!"}[pair.To.NotNull] + map[string]string{"boolean": "?"}[pair.To.Type.SQL]
		}
		wantEqual(t, flag, got[1:], want)
	}
}

func TestNotesOnWhatIsNotCarried(t *testing.T) {
	tag := table("tag", "k/varchar(9)!!")
	tag.Columns[0].Folds, tag.Transactional, tag.Triggers = true, false, []schema.Trigger{{Name: "stamp"}}
	tag.Lacks = []schema.Lack{{Subject: "column k: ON UPDATE", Native: true}, {Subject: "the history of its rows"}}
	source := database(t, "mariadb", formed(schema.View, table("recent", "id")), tag)
	source.catalogue.Others = []schema.Object{{Kind: "procedure", Name: tableName("shop/tidy")}}
	wantNotes(t, planOf(t, source, database(t, "postgres", table("Tag"))), "view recent", "procedure tidy", "tag: trigger stamp", "ON UPDATE", "history",
		"case-insensitive", "is not transactional", "--rename-table tag=Tag")
	wantNotes(t, planOf(t, source, database(t, "mariadb")), "no ON UPDATE", "history")
	wantNotes(t, planOf(t, source, database(t, "postgres"), "tables recent"), "recent: the view: becomes a table", "no procedure")
}

func TestOnlyTheSelectionsTypesAreNoted(t *testing.T) {
	source := database(t, "postgres", table("hr/staff"), table("orders"))
	source.catalogue.Supports = []schema.Support{
		{Object: schema.Object{Kind: "type", Name: tableName("hr/grade")}}, {Object: schema.Object{Kind: "type", Name: tableName("public/mood")}}}
	wantNotes(t, planOf(t, source, database(t, "mariadb"), "tables hr.*"), "grade", "no mood")
}

func TestARiskThatRulesSettleIsNoLongerNoted(t *testing.T) {
	source := database(t, "postgres", table("t", "a/float", "b/float"))
	wantNotes(t, planOf(t, source, database(t, "mariadb"), "rule nan=null"), "column a: NaN", "column b: NaN")
	wantNotes(t, planOf(t, source, database(t, "mariadb"), "rule nan=null", "rule t.a:infinity=clamp"), "no column a", "column b: NaN")
}

func TestAZeroDefaultFollowsItsRule(t *testing.T) {
	permit := table("permit", "due/date!", "issued/date!")
	for i, day := range []string{"0000-00-00", "2020-02-29"} {
		permit.Columns[i].Default = &schema.Expression{SQL: "'" + day + "'", Tree: sqlexpr.Leaf(sqlexpr.String, day)}
	}
	for _, c := range []struct{ target, flag, want string }{
		{"postgres", "rule zero-date=epoch", "1970-01-01;2020-02-29;"},
		{"postgres", "rule zero-date=null", "2020-02-29;"},
		{"mariadb", "rule zero-date=epoch", "0000-00-00;2020-02-29;"},
	} {
		got := ""
		for _, column := range planOf(t, database(t, "mariadb", permit), database(t, c.target), c.flag).Tables[0].Wanted.Columns {
			if column.Default != nil {
				got += column.Default.Tree.Text + ";"
			}
		}
		wantEqual(t, c.target+", "+c.flag, got, c.want)
	}
}

func TestShape(t *testing.T) {
	source := database(t, "mariadb", table("t", "id!!", "due/date!", "on/tinyint(1)"), table("u"))
	plain := planOf(t, source, database(t, "postgres")).Tables[0].Shape
	for flag, want := range map[string][]string{
		"rule zero-date=null": nil, "exclude u": nil, "strategy split": nil, "chunk-rows 5": nil,
		"rule tinyint1=boolean": {"types"}, "type t.due=text": {"types"}, "rename-table t=v": {"target table"},
		"exclude-columns t.due": {"columns"}, "names upper": {"columns", "target table"},
	} {
		shape := planOf(t, source, database(t, "postgres"), flag).Tables[0].Shape
		wantEqual(t, flag, those(slices.Sorted(maps.Keys(shape)), func(key string) bool { return shape[key] != plain[key] }), want)
	}
}

func TestKeys(t *testing.T) {
	partial, disordered := unique("some", "a"), table("t", "k/varchar(9)!!")
	partial.Where, disordered.Columns[0].Disordered = &schema.Expression{SQL: "a > 0"}, true
	for name, c := range map[string]struct {
		table                 *schema.Definition
		auto, chunk, identity []string
	}{
		"primary":    {indexed(table("t", "id!!", "a!"), unique("u", "a")), []string{"id"}, []string{"id"}, []string{"id"}},
		"shortest":   {indexed(table("t", "a!", "b!", "c"), unique("n", "c"), unique("ab", "a", "b"), unique("b", "b")), []string{"b"}, []string{"b"}, []string{"b"}},
		"nullable":   {indexed(table("t", "a"), unique("u", "a")), nil, []string{"a"}, nil},
		"not unique": {indexed(table("t", "a!", "j/json"), index("ix", "a", "j")), nil, []string{"a"}, nil},
		"partial":    {indexed(table("t", "a!"), partial), nil, nil, nil},
		"disordered": {disordered, nil, nil, []string{"k"}},
	} {
		for strategy, want := range map[string][]string{"auto": c.auto, "chunk": c.chunk, "split": nil} {
			got := planOf(t, database(t, "mariadb", c.table), database(t, "postgres"), "strategy "+strategy).Tables[0]
			wantEqual(t, name+" under "+strategy, []any{got.Key, got.Split, got.Identity}, []any{want, want == nil, c.identity})
		}
	}
	got := planOf(t, database(t, "mariadb", table("t", "id!!", "v")), database(t, "postgres"), "exclude-columns t.id").Tables[0]
	wantEqual(t, "a key that is left out", [][]string{got.Key, got.Identity}, [][]string{{"id"}, nil})
}

func TestChunksAndSpool(t *testing.T) {
	const mib = 1 << 20
	source := database(t, "mariadb", sized(10, 1000, table("small")), sized(1<<20, 1024*mib, table("large")), sized(10, 640*mib, table("wide")),
		sized(0, 32*mib, table("uncounted", "a")), sized(100, 100*mib, table("heap", "a")), formed(schema.View, table("view", "a")))
	chunkRows := func(t *Table) int64 { return t.ChunkRows }
	p := planOf(t, source, database(t, "postgres"), "tables *,view", "workers 1")
	wantEqual(t, "by size", each(p, chunkRows), []int64{0, 16384, 1, 2 * mib, 16, 2 * mib})
	wantEqual(t, "spool", p.Spool(p.Tables), 100*mib+4*64*mib)
	wantEqual(t, "spool of a small table", p.Spool(p.Tables[:1]), 1000)
	wantEqual(t, "by rows", each(planOf(t, source, database(t, "postgres"), "chunk-rows 7"), chunkRows), []int64{7, 7, 7, 7, 7})
}

func TestWatermarks(t *testing.T) {
	source := database(t, "mariadb", table("a", "id!!", "at/date!"), table("b", "id!!", "At/date!"), table("log", "at/date!"), table("plain"))
	try := func(flags ...string) (*Plan, error) {
		return tryPlan(source, database(t, "postgres"), append(flags, "incremental true")...)
	}
	p, err := try("watermark a=id", "watermark at")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "watermarks", each(p, func(t *Table) string { return t.Watermark }), []string{"id", "At", "", ""})
	wantNotes(t, p, "log: watermark at: is not used")
	_, err = try("watermark log=at")
	wantRefusal(t, err, "no primary key")
	_, err = try("watermark a=at", "look-back 100")
	wantRefusal(t, err, "--look-back 100 does not suit the watermark of a")
}
