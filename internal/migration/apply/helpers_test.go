package apply

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// countingLog numbers transactions from 1. A position is the number of those before it.
// Every filter is taken to be n < 5.
type countingLog struct {
	dialect.Log
	head int
}

func number(position string) int {
	n, _ := strconv.Atoi(position)
	return n
}

func (l *countingLog) Head(context.Context) (string, error) { return strconv.Itoa(l.head), nil }

func (l *countingLog) Reached(position, goal string) bool { return number(position) >= number(goal) }

func (l *countingLog) Covers(mark string) (func(change.Transaction) bool, error) {
	return func(txn change.Transaction) bool { return number(txn.Position) <= number(mark) }, nil
}

func (l *countingLog) Admit(_ context.Context, _ *schema.Definition, _ string, columns []string, rows []record.Row) (admitted []bool, _ error) {
	for _, row := range rows {
		if isPartial(row) {
			return nil, fmt.Errorf("asked about %v", row)
		}
		n := row[slices.Index(columns, "n")]
		admitted = append(admitted, n.Kind == record.Int && n.Int < 5)
	}
	return admitted, nil
}

type changeList []change.Change

func (l *changeList) Read() (*change.Change, error) {
	if len(*l) == 0 {
		return nil, io.EOF
	}
	c := &(*l)[0]
	*l = (*l)[1:]
	return c, nil
}

// rig is a planned migration whose target has its tables, and a log that the test writes.
type rig struct {
	t              *testing.T
	source, target *dbtest.Database
	proxy          *dbtest.Proxy
	plan           *plan.Plan
	log            countingLog
	setup          Setup
	applier        *Applier
	logged         map[string]*change.Table
	batches        []Batch
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, url string, options dialect.Options) dialect.Database {
	db, err := open.Database(url, options)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// newRig takes settings as names and values in turn.
func newRig(t *testing.T, source, target *dbtest.Database, ddl string, settings ...string) *rig {
	t.Helper()
	r := &rig{t: t, source: source, target: target, logged: map[string]*change.Table{}}
	source.Exec(t, ddl)
	url := target.URL
	if target.Server != nil {
		r.proxy = target.Proxy(t)
		url = r.proxy.URL
	}
	r.setup = Setup{
		Source: opened(t, source.URL, dialect.Options{}), Target: opened(t, url, dialect.Options{SkipForeignKeys: true}),
		Log: &r.log, Ledger: schema.TableName{Name: delivery.DefaultLedger}, Run: delivery.Digest("test"), Planned: "0",
	}
	values := plan.Values{"follow": {"true"}}
	for pair := range slices.Chunk(settings, 2) {
		values[pair[0]] = append(values[pair[0]], pair[1])
	}
	parsed, err := plan.ParseSettings(values)
	must(t, err)
	r.plan, err = plan.Make(t.Context(), parsed, r.setup.Source, plan.Target{Database: r.setup.Target})
	must(t, err)
	r.run(r.plan.Before)
	for _, table := range r.plan.Tables {
		r.run([]dialect.Step{table.Design.Create})
		r.setup.Tables = append(r.setup.Tables, &Table{Table: table})
		logged := &change.Table{Name: table.Source.Name}
		for _, c := range table.Source.Columns {
			if !c.Generated {
				logged.Fields = append(logged.Fields, record.Field{Name: c.Name, Kind: c.Type.Kind, SQLType: c.Type.SQL})
			}
		}
		r.logged[table.Name] = logged
	}
	for _, table := range slices.Backward(r.plan.Tables) {
		r.run(slices.Concat(table.Design.Index...))
	}
	r.reopen()
	return r
}

func (r *rig) run(steps []dialect.Step) {
	r.t.Helper()
	for _, step := range steps {
		must(r.t, dialect.Apply(r.t.Context(), r.setup.Target, step, false))
	}
}

// prepare adds the keys that wait for cut-over.
func (r *rig) prepare() {
	r.t.Helper()
	for _, table := range r.plan.Tables {
		r.run(slices.Concat(table.Later...))
	}
	for _, table := range r.plan.Tables {
		for _, key := range table.Design.ForeignKeys {
			r.run([]dialect.Step{key.Add})
		}
	}
	r.reopen()
}

// reopen reads the target's catalogue too.
func (r *rig) reopen() {
	r.t.Helper()
	catalogue, err := dialect.ReadCatalogue(r.t.Context(), r.setup.Target.Reader, nil)
	must(r.t, err)
	for _, table := range r.setup.Tables {
		table.Target = catalogue.Tables[slices.IndexFunc(catalogue.Tables, func(d *schema.Definition) bool { return d.Name.Name == table.Wanted.Name.Name })]
	}
	r.restart()
}

func (r *rig) restart() {
	r.t.Helper()
	var err error
	r.applier, err = Open(r.t.Context(), r.setup)
	must(r.t, err)
	r.setup.Begun = true
}

func (r *rig) table(name string) *Table {
	return r.setup.Tables[slices.IndexFunc(r.setup.Tables, func(t *Table) bool { return t.Name == name })]
}

var unchanged = record.Value{Kind: record.Unchanged}

func row(values ...any) (row record.Row) {
	for _, v := range values {
		switch v := v.(type) {
		case nil:
			row = append(row, record.Value{})
		case int:
			row = append(row, value.Int(int64(v)))
		case float64:
			row = append(row, value.Float64(v))
		case string:
			row = append(row, value.Text(v))
		case record.Value:
			row = append(row, v)
		}
	}
	return row
}

func (r *rig) insert(table string, values ...any) change.Change {
	return change.Change{Operation: change.Insert, Table: r.logged[table], After: row(values...)}
}

func (r *rig) update(table string, before, after record.Row) change.Change {
	return change.Change{Operation: change.Update, Table: r.logged[table], Before: before, After: after, Cascades: r.source.Engine == "mysql"}
}

func (r *rig) delete(table string, values ...any) change.Change {
	return change.Change{Operation: change.Delete, Table: r.logged[table], Before: row(values...), Cascades: r.source.Engine == "mysql"}
}

type txn = []change.Change

// batch puts transactions into the log.
func (r *rig) batch(transactions ...txn) Batch {
	var changes changeList
	for _, transaction := range transactions {
		r.log.head++
		for _, c := range transaction {
			c.Transaction.Position = strconv.Itoa(r.log.head)
			changes = append(changes, c)
		}
	}
	batch := Batch{Number: int64(len(r.batches) + 1), Position: strconv.Itoa(r.log.head), Open: func() (change.Source, error) {
		source := changes
		return &source, nil
	}}
	r.batches = append(r.batches, batch)
	return batch
}

func (r *rig) try(transactions ...txn) (Outcome, error) {
	return r.applier.Apply(r.t.Context(), []Batch{r.batch(transactions...)}, nil)
}

// apply wants no table to be doubted afterwards.
func (r *rig) apply(transactions ...txn) Outcome {
	r.t.Helper()
	outcome, err := r.try(transactions...)
	must(r.t, err)
	if doubted := r.applier.Standing().Doubted; outcome.Done != 1 || len(doubted) > 0 {
		r.t.Fatalf("%+v, with %v doubted", outcome, doubted)
	}
	return outcome
}

// want takes rows in any order.
func (r *rig) want(query string, rows ...string) {
	r.t.Helper()
	got := r.target.Rows(r.t, query)
	if diff := cmp.Diff(slices.Sorted(slices.Values(rows)), slices.Sorted(slices.Values(got))); diff != "" {
		r.t.Fatalf("%s (-want +got):\n%s", query, diff)
	}
}

func wantHalt(t *testing.T, err error, words ...string) {
	t.Helper()
	if _, isHalt := err.(*Halt); !isHalt { //nolint:errorlint // it must not be wrapped
		t.Fatalf("got %v, want a halt", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}
