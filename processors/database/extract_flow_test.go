package database

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

type triggerFunc func(*flow.Session) error

func (f triggerFunc) Trigger(_ context.Context, session *flow.Session) error { return f(session) }

var errInterrupted = errors.New("interrupted")

// extraction is GenerateTableFetch, ExecuteSQL and a sink, joined by short queues.
type extraction struct {
	t              *testing.T
	dir            string
	service, fetch settings
	// fed gives GenerateTableFetch one input, so that it is no source.
	fed bool
	// tables, if there are any, make one input each, with the attribute table.
	tables []string
	// each runs before the sink takes a flowfile, and may stop the flow.
	each func() error

	rows        []string
	completions int
	held        int64
}

func newExtraction(t *testing.T, url string) *extraction {
	return &extraction{
		t: t, dir: t.TempDir(), service: settings{"url": url}, each: func() error { return nil },
		fetch: settings{"database": "db", "table_name": "numbers", "partition_size": "2"},
	}
}

func (e *extraction) sink(session *flow.Session) error {
	if err := e.each(); err != nil {
		return flow.Fatal(err)
	}
	file := session.Get()
	content, err := io.ReadAll(session.Read(file))
	session.Remove(file)
	session.OnCommit(func() {
		if len(content) == 0 {
			e.completions++
		} else if e.rows = append(e.rows, rowsIn(e.t, flowtest.File{Content: content})...); e.completions >= max(len(e.tables), 1) {
			e.t.Error("rows came after the completion")
		}
	})
	return err
}

func (e *extraction) definition() (*flow.Definition, flow.Registry) {
	registry := flow.Registry{Services: Services(), Processors: Processors()}
	add := func(name string, spec flow.ProcessorSpec, trigger triggerFunc) flow.ProcessorDefinition {
		spec.Type, spec.New = name, func(flow.Config) (flow.Processor, error) { return trigger, nil }
		registry.Processors = append(registry.Processors, spec)
		return flow.ProcessorDefinition{Name: name, Type: name}
	}
	short, held, retry := flow.Backpressure{Count: 1}, []string{"failure"}, flow.Retry{Backoff: time.Millisecond}
	definition := &flow.Definition{
		Services: []flow.ServiceDefinition{{Name: "db", Type: "Database", Properties: e.service}},
		Processors: []flow.ProcessorDefinition{
			{Name: "pages", Type: "GenerateTableFetch", Properties: e.fetch, Hold: held, Retry: retry, Concurrency: len(e.tables), Yield: time.Millisecond},
			{Name: "read", Type: "ExecuteSQL", Properties: settings{"database": "db"}, Concurrency: 2, Hold: held, Retry: retry},
			add("sink", flow.ProcessorSpec{}, e.sink),
		},
		Connections: []flow.Connection{
			{From: "pages", To: "read", Backpressure: short},
			{From: "read", To: "sink", Backpressure: short},
			{From: "pages", To: "sink", Relationships: []string{"complete"}},
		},
	}
	if e.fed {
		spec := flow.ProcessorSpec{Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}}}
		definition.Processors = append(definition.Processors, add("feed", spec, func(session *flow.Session) error {
			for _, table := range e.tables {
				file := session.Create(nil)
				file.Set("table", table)
				session.Transfer(file, "success")
			}
			if len(e.tables) == 0 {
				session.Transfer(session.Create(nil), "success")
			}
			return nil
		}))
		definition.Connections = append(definition.Connections, flow.Connection{From: "feed", To: "pages"})
	}
	return definition, registry
}

func (e *extraction) run() error {
	definition, registry := e.definition()
	engine, err := flow.Open(e.dir, definition, registry, flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(e.t.Output(), nil))})
	if err != nil {
		return err
	}
	err = engine.Run(e.t.Context())
	e.held = engine.Status().Held
	return errors.Join(err, engine.Close())
}

// interruptAfter runs the flow until the sink has so many rows.
func (e *extraction) interruptAfter(rows int) {
	e.t.Helper()
	e.each = func() error {
		if len(e.rows) >= rows {
			return errInterrupted
		}
		return nil
	}
	expectError(e.t, e.run(), errInterrupted.Error())
	e.each = func() error { return nil }
}

func (e *extraction) expectRows(want []string) {
	e.t.Helper()
	expect(e.t, "rows", slices.Sorted(slices.Values(e.rows)), slices.Sorted(slices.Values(want)))
}

func TestExtractionResumesAtItsCursor(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 40)
		for _, fed := range []bool{false, true} {
			e := newExtraction(t, db.URL)
			e.fed = fed
			e.interruptAfter(4)
			e.fetch["partition_size"] = "3"
			e.interruptAfter(15)
			if err := e.run(); err != nil {
				t.Fatal(err)
			}
			e.expectRows(db.Rows(t, "SELECT id FROM numbers"))
			expect(t, "completions", e.completions, 1)
		}
	})
}

func TestExtractionRefusesAnEditInMidPlan(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 40)
	db.Exec(t, "ALTER TABLE numbers ADD other int; CREATE TABLE others (id int PRIMARY KEY)")
	e := newExtraction(t, db.URL)
	e.fetch["columns_to_return"] = "id"
	e.interruptAfter(2)
	for property, c := range map[string]struct{ edit, want string }{
		"column_for_value_partitioning": {"other", "the key changed"},
		"maximum_value_columns":         {"id", "the mark changed"},
		"additional_where_clause":       {"id > 5", "something else"},
		"table_name":                    {"others", "something else"},
	} {
		was := e.fetch[property]
		e.fetch[property] = c.edit
		expectError(t, e.run(), c.want)
		e.fetch[property] = was
	}
	if err := e.run(); err != nil {
		t.Fatal(err)
	}
	e.expectRows(db.Rows(t, "SELECT id FROM numbers"))

	e = newExtraction(t, db.URL)
	e.fed = true
	e.interruptAfter(2)
	e.fetch["additional_where_clause"] = "id > 5"
	if err := e.run(); err != nil || e.held != 1 || e.completions > 0 {
		t.Errorf("with an input: %v, %d held, %d completions", err, e.held, e.completions)
	}
}

func TestExtractionFixesItsUpperBound(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 40)
	e := newExtraction(t, db.URL)
	e.fed, e.fetch["maximum_value_columns"] = true, "id"
	e.interruptAfter(2)
	db.Exec(t, "INSERT INTO numbers VALUES (41)")
	for _, last := range []string{"40", "41"} {
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(db.Rows(t, "SELECT id FROM numbers WHERE id <= "+last))
		e.completions = 0
	}
}

func allowSnapshots(t *testing.T, db *dbtest.Database) {
	if db.Engine == "mysql" {
		db.AdminExec(t, "GRANT RELOAD ON *.* TO "+db.User)
	}
}

func TestSnapshotHidesLaterChanges(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		if db.Engine == "sqlite" {
			db.Exec(t, "PRAGMA journal_mode = WAL")
		}
		createNumbers(t, db, 40)
		want := db.Rows(t, "SELECT id FROM numbers")
		allowSnapshots(t, db)
		e := newExtraction(t, db.URL)
		e.service["snapshot"], e.service["max_connections"] = "true", "2"
		e.each = func() error { return db.Run("UPDATE numbers SET id = -id WHERE id > 0") }
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(want)
	})
}

func TestALostSnapshotStopsTheFlow(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		createNumbers(t, db, 40)
		allowSnapshots(t, db)
		proxy := db.Proxy(t)
		e := newExtraction(t, proxy.URL)
		e.service["snapshot"], e.service["max_connections"] = "true", "2"
		e.each = func() error {
			if len(e.rows) == 0 {
				proxy.Cut()
			}
			return nil
		}
		expectError(t, e.run(), "a new snapshot")
		if err := e.run(); err != nil {
			t.Fatal(err)
		}
		e.expectRows(db.Rows(t, "SELECT id FROM numbers"))
	})
}

func TestChecksOfExtraction(t *testing.T) {
	for _, c := range []struct {
		processor  int
		properties settings
		want       string
	}{
		{0, settings{"table_name": "a.b.c"}, "is not a table name"},
		{0, settings{"table_name": "t", "look_back": "5m"}, "no mark to look back from"},
		{0, settings{"table_name": "t", "initial.maxvalue.id": "1"}, "needs maximum_value_columns"},
		{0, settings{"table_name": "t", "maximum_value_columns": "id", "look_back": "-5"}, "is no look-back"},
		{1, settings{"output_batch_size": "5"}, "weakens exactly-once"},
		{1, settings{"sql_post_query": "DELETE FROM t"}, "safe to repeat"},
		{1, settings{"sql.args.0.value": "1"}, "with N from 1"},
		{1, settings{"sql.args.1.type": "99"}, "not a JDBC type"},
	} {
		definition, registry := newExtraction(t, "sqlite:none.db").definition()
		definition.Processors[0].Schedule = "on-start"
		definition.Processors[c.processor].Properties = withDatabase(c.properties)
		if problems := flow.Validate(definition, registry); len(problems) != 1 || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%v: got %#v, want %q", c.properties, problems, c.want)
		}
	}
	expectError(t, newExecute(t, "sqlite:none.db", settings{}).TryRun(), "set sql_query")
}
