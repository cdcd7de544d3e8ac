package oracle

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestDesignForFollowing(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE TYPE size AS ENUM ('s', 'm', 'huge');
		CREATE TABLE item (id bigint PRIMARY KEY, code varchar(20), size size, body text, added size DEFAULT 's', UNIQUE (code), UNIQUE (size) DEFERRABLE);
		CREATE INDEX by_both ON item (code, id); CREATE UNIQUE INDEX some_codes ON item (code) WHERE id > 5; COMMENT ON COLUMN item.added IS 'new'`)
	wanted, target := fromPostgres(t, db), syntax{}.Typical("")
	item := wanted.Tables[0]
	for i := range item.Indexes {
		item.Indexes[i].Later = item.Indexes[i].Unique && !item.Indexes[i].Primary
	}
	design := syntax{}.Design(wanted, target).Tables[0]
	if early := strings.Join(statementsOf(slices.Concat(design.Index...)...), "\n"); strings.Contains(early, "UNIQUE") || !strings.Contains(early, "PRIMARY KEY") {
		t.Errorf("before cut-over: %s", early)
	}
	has := func(name, sql string) *schema.ColumnDefinition {
		return &schema.ColumnDefinition{Column: schema.Column{Name: name, Type: schema.Type{SQL: sql}}}
	}
	alteration := dialect.Alteration{
		Existing: &schema.Definition{Name: item.Name, Checks: []schema.Check{
			{Condition: &schema.Expression{SQL: `"size" IN ('s', 'm')`, Columns: []string{"size"}}, Native: checkName("SYS_C1")},
			{Condition: &schema.Expression{SQL: `"size" <> 'm'`, Columns: []string{"size"}}, Native: checkName("SYS_C2")},
		}},
		Columns: []dialect.ColumnChange{
			{Column: 0, Has: has("id", "NUMBER(10)"), Widen: true}, {Column: 1, Has: has("code", "CHAR(5 CHAR)"), Widen: true, Nullable: true},
			{Column: 2, Has: has("size", "VARCHAR2(1 CHAR)"), Widen: true, HadMembers: 2}, {Column: 4},
		},
	}
	steps, err := syntax{}.Alter(wanted, target, alteration)
	must(t, err)
	golden.Check(t, "design_for_following", statementsOf(append(slices.Concat(design.Later...), steps...)...))

	alteration.Columns = []dialect.ColumnChange{{Column: 3, Has: has("body", "VARCHAR2(9 CHAR)"), Widen: true}}
	if _, err := (syntax{}).Alter(wanted, target, alteration); err == nil || !strings.Contains(err.Error(), "CLOB") {
		t.Errorf("to a CLOB: %v", err)
	}
}
