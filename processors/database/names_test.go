package database

import (
	"testing"

	"github.com/levada-flow/levada/internal/table/schema"
)

func TestParseTableName(t *testing.T) {
	for text, want := range map[string]schema.TableName{
		"orders":          {Name: "orders"},
		" Line Item ":     {Name: "Line Item"},
		`a"b; DROP`:       {Name: `a"b; DROP`},
		"shop.orders":     {Schema: "shop", Name: "orders"},
		`"a.b" . "c""d"`:  {Schema: "a.b", Name: `c"d`},
		"`a``b`.[c]]d.e]": {Schema: "a`b", Name: "c]d.e"},
		"":                {}, "a.": {}, ".a": {}, "a.b.c": {}, `"a`: {}, `""`: {}, `"a"b`: {},
	} {
		if got, err := parseTableName(text); got != want || (err != nil) != (want.Name == "") {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
}

func TestFindColumn(t *testing.T) {
	table := &schema.Table{Columns: []schema.Column{{Name: "Id"}, {Name: "ID"}, {Name: "total"}}}
	for name, want := range map[string]int{"Id": 0, "ID": 1, "TOTAL": 2} {
		if got, err := findColumn(table, name); got != want || err != nil {
			t.Errorf("%s: got %d, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{"id": `both "Id" and "ID"`, "totl": `did you mean "total"?`} {
		_, err := findColumn(table, name)
		expectError(t, err, want)
	}
}
