package plan

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

// pageSource is a table of docs/types.md: the types of a real server, and what each target makes of them.
type pageSource struct {
	title string
	fresh func(testing.TB) *dbtest.Database
	// before makes the types that are not built in.
	before string
	types  []string
}

var pageSources = []pageSource{
	{"PostgreSQL", dbtest.Postgres, "CREATE TYPE mood AS ENUM ('ok', 'sad');", []string{
		"boolean", "smallint", "integer", "bigint", "numeric(12,2)", "numeric", "money", "real", "double precision",
		"char(10)", "varchar(100)", "text", "bytea", "bit(8)", "date", "time", "timestamp", "timestamptz", "interval",
		"uuid", "json", "jsonb", "xml", "mood", "inet", "integer[]",
	}},
	{"MySQL and MariaDB", dbtest.MariaDB, "", []string{
		"tinyint(1)", "smallint", "int", "int unsigned", "bigint", "bigint unsigned", "decimal(12,2)", "float", "double",
		"char(10)", "varchar(100)", "text", "binary(16)", "varbinary(100)", "blob", "bit(8)", "year", "date", "time",
		"datetime", "datetime(6)", "timestamp", "json", "enum('a','b')", "set('a','b')", "point",
	}},
	{"SQLite", dbtest.SQLite, "", []string{
		"BOOLEAN", "SMALLINT", "INT4", "INTEGER", "NUMERIC(12,2)", "NUMERIC", "REAL", "VARCHAR(100)", "TEXT", "BLOB",
		"DATE", "TIME", "DATETIME", "TIMESTAMPTZ", "UUID", "JSON", "ANY",
	}},
}

var pageTargets = []string{"postgres", "mysql", "mariadb", "sqlite", "sqlserver", "oracle"}

func TestThePageOnTypesIsCurrent(t *testing.T) {
	const (
		path  = "../../../docs/types.md"
		begin = "<!-- Generated from the planner: LEVADA_UPDATE=1 go test ./internal/migration/plan -run PageOnTypes -->\n"
		end   = "\n<!-- End of the generated part -->"
	)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(page), begin)
	got, tail, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("docs/types.md lacks its markers:\n%s%s", begin, end)
	}
	want := ""
	for _, source := range pageSources {
		want += source.table(t)
	}
	if os.Getenv("LEVADA_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(head+begin+want+end+tail), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/types.md is stale.\n%s%s", begin, diff)
	}
}

func (s pageSource) table(t *testing.T) string {
	db := s.fresh(t)
	var columns, rows []string
	for i, name := range s.types {
		columns, rows = append(columns, fmt.Sprintf("c%d %s", i, name)), append(rows, "| `"+name+"` |")
	}
	db.Exec(t, s.before+"CREATE TABLE t ("+strings.Join(columns, ", ")+")")
	source := opened(t, db.URL)
	heading, rule := "| Source |", "|---|"
	for _, engine := range pageTargets {
		// Within an engine the type is kept.
		if engine == db.Engine || engine == "mariadb" && db.Engine == "mysql" {
			continue
		}
		product, types := designedTypes(t, source, engine)
		heading, rule = heading+" "+product+" |", rule+"---|"
		for i, name := range types {
			rows[i] += " `" + name + "` |"
		}
	}
	return fmt.Sprintf("\n### From %s\n\n%s\n%s\n%s\n", s.title, heading, rule, strings.Join(rows, "\n"))
}

// designedTypes are those that a typical server of the engine gets for the source's one table.
func designedTypes(t *testing.T, source dialect.Database, engine string) (product string, types []string) {
	settings, err := ParseSettings(nil)
	if err != nil {
		t.Fatal(err)
	}
	designer, server, _ := open.Engine(engine)
	p, err := Make(t.Context(), settings, source, Target{Designer: designer, Server: server})
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range p.Tables[0].Design.Columns {
		// PostgreSQL's enums are named after their table and column.
		types = append(types, strings.Replace(column.Type.SQL, "t_"+column.Name, "TABLE_COLUMN", 1))
	}
	return server.Product, types
}
