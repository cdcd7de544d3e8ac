package sqlserver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestDesignForFollowing(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE SCHEMA dbo; CREATE TYPE size AS ENUM ('s', 'm', 'huge');
		CREATE TABLE dbo.item (id bigint PRIMARY KEY, code varchar(20), size size, count bigint, added size DEFAULT 's', twin int NOT NULL UNIQUE);
		CREATE INDEX by_count ON dbo.item (count); COMMENT ON COLUMN dbo.item.added IS 'new'`)
	source, err := open.Database(db.URL, dialect.Options{})
	must(t, err)
	defer source.Close()
	wanted, err := dialect.ReadCatalogue(t.Context(), source.Reader, nil)
	must(t, err)
	for i, index := range wanted.Tables[0].Indexes {
		wanted.Tables[0].Indexes[i].Later = index.Primary
	}
	design := designer.Design(wanted, typical).Tables[0]
	if early := strings.Join(statementsOf(design.Whole()), "\n"); strings.Contains(early, "PRIMARY KEY") || !strings.Contains(early, "UNIQUE") {
		t.Errorf("before cut-over: %s", early)
	}

	f := newFake(t, &table{name: "item", key: []string{"id"}, columns: []column{
		{name: "id", typ: "int", notNull: true},
		{name: "code", typ: "nvarchar(5)", notNull: true, more: facts{"collation_name": "Greek_CS_AS"}}, {name: "size", typ: "nvarchar(1)"},
		{name: "count", typ: "int", notNull: true, more: facts{"has_default": 1, "default_name": "DF__1", "default_is_unnamed": true, "default_sql": "((7))"}},
	}})
	f.set("indexes", facts{"id": 1, "index_id": 1, "name": "PK_item", "type": 1, "is_unique": true, "is_primary_key": true, "column_name": "id", "key_ordinal": 1},
		facts{"id": 1, "index_id": 2, "name": "by_count", "type": 2, "column_name": "count", "key_ordinal": 1})
	f.set("checks", facts{"id": 1, "name": "CK__2", "definition": "([size]=N'm' OR [size]=N's')"}, facts{"id": 1, "name": "positive", "definition": "([count]>(0))"})
	c, err := f.connect().Catalogue(t.Context(), nil)
	must(t, err)
	item := named(c, "item")
	has := func(place int) *schema.ColumnDefinition { return &item.Columns[place] }
	alteration := dialect.Alteration{Existing: item, Columns: []dialect.ColumnChange{
		{Column: 0, Has: has(0), Widen: true}, {Column: 1, Has: has(1), Widen: true, Nullable: true},
		{Column: 2, Has: has(2), Widen: true, HadMembers: 2}, {Column: 3, Has: has(3), Widen: true}, {Column: 4},
	}}
	steps, err := designer.Alter(wanted, c.Server, alteration)
	must(t, err)
	golden.Check(t, "for-following", statementsOf(append(slices.Concat(design.Later...), steps...)...))

	alteration.Columns[0].Related = true
	if _, err := designer.Alter(wanted, c.Server, alteration); err == nil || !strings.Contains(err.Error(), "foreign key") {
		t.Errorf("in a foreign key: %v", err)
	}
}
