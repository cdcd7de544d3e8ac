package assess

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// madeTable has one integer column, which is its key.
func madeTable(name string, rows, bytes int64) *plan.Table {
	source := &schema.Definition{
		Name: schema.TableName{Schema: "s", Name: name}, Rows: rows, Bytes: bytes,
		Indexes: []schema.Index{{Name: name + "_pkey", Primary: true, Unique: true, Parts: []schema.IndexPart{{Column: "id"}}}},
	}
	t := &plan.Table{Name: name, Source: source, Wanted: source, Key: []string{"id"}, Identity: []string{"id"}}
	return withColumn(t, "id", schema.Integer, schema.Type{Kind: record.Int, SQL: "bigint"})
}

func withColumn(t *plan.Table, name string, family schema.Family, of schema.Type) *plan.Table {
	column := schema.ColumnDefinition{Column: schema.Column{Name: name, Type: of}, Family: family}
	t.Source.Columns, t.Pairs = append(t.Source.Columns, column), append(t.Pairs, plan.Pair{From: &column, To: column.Column})
	return t
}

func refer(child, parent *plan.Table) {
	child.Source.ForeignKeys = append(child.Source.ForeignKeys, schema.ForeignKey{Columns: []string{"id"}, Parent: parent.Source.Name})
}

// madePlan has four workers and as many cores.
func madePlan(tables ...*plan.Table) estimator {
	p := &plan.Plan{Settings: must(plan.ParseSettings(nil)), Source: &schema.Catalogue{}, Target: &schema.Catalogue{}, Tables: tables}
	for _, table := range tables {
		p.Source.Tables = append(p.Source.Tables, table.Source)
	}
	return estimator{plan: p, cores: 4}
}

// settingsOf has a shell read the flags, as it would if they were pasted.
func settingsOf(t *testing.T, flags string) plan.Settings {
	t.Helper()
	values := plan.Values{}
	for words := shellWords(t, flags); len(words) > 0; words = words[2:] {
		if name := strings.TrimPrefix(words[0], "--"); name != "name" {
			values[name] = append(values[name], words[1])
		}
	}
	return must(plan.ParseSettings(values))
}

func shellWords(t *testing.T, text string) []string {
	t.Helper()
	if text == "" {
		return nil
	}
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	shell := exec.Command("bash")
	shell.Stdin = strings.NewReader(`printf '%s\0' ` + text)
	return strings.Split(strings.TrimSuffix(string(must(shell.Output())), "\x00"), "\x00")
}

func opened(t *testing.T, db *dbtest.Database) dialect.Database {
	database := must(open.Database(db.URL, dialect.Options{}))
	t.Cleanup(func() { database.Close() })
	return database
}

func scanRequest(t *testing.T, source, target *dbtest.Database, flags string) Request {
	return Request{Settings: settingsOf(t, flags), Source: opened(t, source), Target: plan.Target{Database: opened(t, target)}, Scan: true}
}

func run(t *testing.T, request Request) *Report {
	t.Helper()
	report, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func engine(name string) plan.Target {
	designer, server, _ := open.Engine(name)
	return plan.Target{Designer: designer, Server: server}
}
