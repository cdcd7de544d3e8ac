package sqlexpr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func among(names ...string) Columns {
	return func(name string) (string, bool) { return name, slices.Contains(names, name) }
}

func TestOnlyColumnsAreRenamed(t *testing.T) {
	columns := among("a", "time", "text", "year", "lower", "end")
	for sql, want := range map[string]string{
		`lower(lower) <> 'a' AND a::text = "text"`:               `lower(<lower>) <> 'a' AND <a>::text = <text>`,
		`a::timestamp(3) with time zone > "time"`:                `<a>::timestamp(3) with time zone > <time>`,
		`EXTRACT(year FROM a) = year`:                            `EXTRACT(year FROM <a>) = <year>`,
		`CASE WHEN a IS NOT NULL THEN "end" ELSE a.lower(1) end`: `CASE WHEN <a> IS NOT NULL THEN <end> ELSE a.lower(1) end`,
		`CAST(a AS text) COLLATE "a"`:                            `CAST(<a> AS text) COLLATE "a"`,
	} {
		if got := (&Grammar{}).Rename(sql, columns, func(column string) string { return "<" + column + ">" }); got != want {
			t.Errorf("%s became %s", sql, got)
		}
	}
}

func TestMalformedOrHugeSQLHasNoTree(t *testing.T) {
	deep := strings.Repeat("(", 5000) + "a" + strings.Repeat(")", 5000)
	for _, sql := range []string{"", "a +", "(a", "'a", "a b", "a < a < a", "nullif(a)", "CASE END", "a LIKE a", "b", deep} {
		if (&Grammar{}).Parse(sql, among("a")) != nil {
			t.Errorf("%.40q has a tree", sql)
		}
	}
}

func TestRenamingNothingKeepsTheMeaningOfAnyTokens(t *testing.T) {
	words := strings.Fields(`a a a 1 'x' ( ) ( ) , + - = || :: [ ] . NOT NULL IS IN AND CASE WHEN THEN END CAST AS text LIKE ESCAPE
		ANY ARRAY trim extract FROM BETWEEN _utf8 x'1' AT TIME ZONE coalesce`)
	random, g, parsed := rand.New(rand.NewPCG(1, 2)), &Grammar{}, 0
	for range 50_000 {
		var sql string
		for range 1 + random.IntN(7) {
			sql += words[random.IntN(len(words))] + " "
		}
		tree, renamed := g.Parse(sql, among("a")), g.Rename(sql, among("a"), func(string) string { return "" })
		if renamed != strings.TrimSpace(sql) {
			t.Fatalf("%q became %q", sql, renamed)
		}
		if tree.Uses(Column) {
			if parsed++; len(g.Mentions(sql, among("a"))) != 1 {
				t.Fatalf("the column in %q is not found", sql)
			}
		}
	}
	if parsed < 100 {
		t.Errorf("only %d had a tree", parsed)
	}
}
