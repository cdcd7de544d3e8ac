package sqlserver_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/postgres"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/processors"
)

// migrateTo runs the flow of levada migrate from the endpoint, through the real driver.
func migrateTo(target *dbtest.Database, f *fake, values plan.Values) *migration.Report {
	request := migrate.Request{Source: migrate.End{URL: f.url()}, Targets: []migrate.End{{URL: target.URL}}, Values: values}
	definition, err := request.Definition(processors.Registry())
	must(f, err)
	var service any
	registry := processors.Registry()
	planner := &registry.Processors[slices.IndexFunc(registry.Processors, func(spec flow.ProcessorSpec) bool { return spec.Type == "PlanMigration" })]
	makePlanner := planner.New
	planner.New = func(config flow.Config) (flow.Processor, error) {
		service = config.Service("migration")
		return makePlanner(config)
	}
	engine, err := flow.Open(f.TempDir(), definition, registry, flow.Options{UntilIdle: true, Log: slog.New(slog.DiscardHandler)})
	must(f, err)
	defer func() { must(f, engine.Close()) }()
	must(f, engine.Run(f.Context()))
	return service.(interface{ Report() *migration.Report }).Report()
}

func TestAmountsAndMaxValuesReachPostgreSQLWhole(t *testing.T) {
	id := column{name: "id", typ: "int", notNull: true}
	f := newFake(t,
		&table{name: "fee", key: []string{"id"}, columns: []column{id, {name: "m", typ: "money"}, {name: "d", typ: "decimal(30,14)"}}, rows: []tds.Row{
			{raw("01000000"), raw("12000000 d322f5e9"), raw("01 010030ae2b9973c3f60fe98e01000000")},
			{raw("02000000"), raw("ffffff7f ffffffff"), raw("01 00000000")},
		}},
		&table{name: "essay", key: []string{"id"}, columns: []column{id, {name: "t", typ: "nvarchar(max)"}, {name: "b", typ: "varbinary(max)"}}, rows: []tds.Row{
			{raw("01000000"), tds.UTF16(strings.Repeat("ж", 90_000)), bytes.Repeat([]byte("z"), 300_000)},
		}},
		&table{name: "stock", key: []string{"id"}, columns: []column{
			{name: "id", typ: "int", notNull: true, more: facts{"is_identity": true, "seed": "1", "step": "1", "last_given": "41"}},
			{name: "sold", typ: "bit", notNull: true, more: facts{"has_default": 1, "default_sql": "((1))"}},
			{name: "twice", typ: "int", more: facts{"is_computed": true, "computed_sql": "([id]*(2))"}},
			{name: "version", typ: "timestamp", notNull: true},
		}, rows: []tds.Row{{raw("07000000"), {0}, raw("0e000000"), raw("00000000000007d1")}}})
	target := dbtest.Postgres(t)
	f.tables = append(f.tables, &table{name: "charge", columns: f.tables[0].columns, rows: f.tables[0].rows, more: facts{"type": "SN", "base_id": 1}})
	report := migrateTo(target, f, plan.Values{"verify": {"true"}, "tables": {"FEE,essay,stock,shop.dbo.charge"}})
	equal(t, report.Problems, nil)
	for _, table := range report.Tables {
		if table.Compared == nil || table.Differs || table.SetAside > 0 {
			t.Errorf("table %+v", table)
		}
	}
	equal(t, target.Rows(t, "SELECT count(*) FROM charge"), []string{"2"})
	equal(t, target.Rows(t, "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'fee'::regclass AND attnum > 1 ORDER BY attnum"),
		[]string{"numeric(19,4)", "numeric(30,14)"})
	equal(t, target.Rows(t, "SELECT * FROM fee ORDER BY id"), []string{"1|8123456.7891|1234567890123456.00000000000001", "2|922337203685477.5807|0.00000000000000"})
	equal(t, target.Rows(t, "SELECT t = repeat('ж', 90000), b = repeat('z', 300000)::bytea FROM essay"), []string{"t|t"})
	target.Exec(t, `INSERT INTO stock (version) VALUES ('')`)
	equal(t, target.Rows(t, "SELECT * FROM stock ORDER BY id"), []string{`7|f|14|\x00000000000007d1`, `42|t|84|\x`})
}

func TestSevenDigitsNeedARuleAndKeysAreNeverMerged(t *testing.T) {
	f := newFake(t, &table{name: "tick", key: []string{"ts"},
		columns: []column{{name: "ts", typ: "datetime2(7)", notNull: true}, {name: "t", typ: "time(7)"}, {name: "o", typ: "datetimeoffset(7)"}},
		rows: []tds.Row{
			{raw("81e4c84933 5c420b"), raw("ffbf692ac9"), raw("00b88c1703 5c420b 5901")},
			{raw("82e4c84933 5c420b"), nil, nil},
		}})
	target := dbtest.Postgres(t)
	db, err := postgres.Open(target.URL, dialect.Options{})
	must(t, err)
	defer db.Close()
	settings, err := plan.ParseSettings(nil)
	must(t, err)
	made, err := plan.Make(t.Context(), settings, f.open(dialect.Options{}), plan.Target{Database: db})
	must(t, err)
	for _, rule := range []string{"seconds=", "time-zone="} {
		if notes := fmt.Sprint(made.Tables[0].Notes); !strings.Contains(notes, rule) {
			t.Errorf("no note suggests the rule %s: %s", rule, notes)
		}
	}

	equal(t, migrateTo(target, f, nil).Tables[0].SetAside, 2)
	equal(t, target.Rows(t, "SELECT * FROM tick"), nil)

	target = dbtest.Postgres(t)
	report := migrateTo(target, f, plan.Values{"rule": {"seconds=round", "time-zone=utc"}})
	if problems := fmt.Sprint(report.Problems); !strings.Contains(problems, "primary key") {
		t.Errorf("two keys became equal, and the problems are %s", problems)
	}
	equal(t, target.Rows(t, "SELECT ts, o AT TIME ZONE 'UTC' FROM tick ORDER BY o"),
		[]string{"2021-04-05 06:07:08.123456|2021-04-05 00:22:08", "2021-04-05 06:07:08.123456|NULL"})
}
