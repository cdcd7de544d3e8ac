package verify

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration/plan"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// tinyLimits make a few rows take every path that a large table does.
var tinyLimits = limits{runEntries: 16, fanIn: 3, keptBytes: 1, pageRows: 40, pageBytes: 1 << 20}

// rig is a source and a target whose rows the test has written itself.
type rig struct {
	t              *testing.T
	source, target *dbtest.Database
	values         plan.Values
	limits         limits
	// adjust may change the checker and the plan before they are used.
	adjust func(*Checker, *plan.Plan)
}

func newRig(t *testing.T, source, target *dbtest.Database, sourceSQL, targetSQL string) *rig {
	t.Helper()
	source.Exec(t, sourceSQL)
	target.Exec(t, targetSQL)
	return &rig{t: t, source: source, target: target, values: plan.Values{}}
}

// eachTarget runs the same SQL on a SQLite source and on a target of every engine.
func eachTarget(t *testing.T, sql string, test func(t *testing.T, r *rig)) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) { test(t, newRig(t, dbtest.SQLite(t), target, sql, sql)) })
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// plan leaves the databases for the caller to close.
func (r *rig) plan() (p *plan.Plan, source, target dialect.Database) {
	t := r.t
	t.Helper()
	source, target = must(open.Database(r.source.URL, dialect.Options{}))(t), must(open.Database(r.target.URL, dialect.Options{}))(t)
	return must(plan.Make(t.Context(), must(plan.ParseSettings(r.values))(t), source, plan.Target{Database: target}))(t), source, target
}

// createTables makes the empty tables that a migration would.
func (r *rig) createTables() {
	r.t.Helper()
	p, source, target := r.plan()
	defer source.Close()
	defer target.Close()
	steps := p.Before
	for _, table := range p.Tables {
		steps = append(steps, table.Design.Create)
	}
	for _, step := range steps {
		if err := dialect.Apply(r.t.Context(), target, step, false); err != nil {
			r.t.Fatal(err)
		}
	}
}

// run returns the results by table.
func (r *rig) run(repair bool) map[string]Result {
	t := r.t
	t.Helper()
	p, source, target := r.plan()
	defer source.Close()
	defer target.Close()
	checker := &Checker{Source: source, Target: target, Read: source.Reader, Workers: 2, Scratch: t.TempDir(), limits: r.limits}
	if r.adjust != nil {
		r.adjust(checker, p)
	}
	var jobs []Job
	for _, table := range p.Tables {
		jobs = append(jobs, Job{Table: table, Target: table.Existing, Repair: repair})
	}
	results := map[string]Result{}
	for _, o := range must(checker.CompareAll(t.Context(), jobs, func(Outcome) {}))(t) {
		results[o.Table.Name] = must(o.Result, o.Err)(t)
	}
	return results
}

func (r *rig) compare() map[string]Result { r.t.Helper(); return r.run(false) }
func (r *rig) repair() map[string]Result  { r.t.Helper(); return r.run(true) }

func expect(t *testing.T, got Result, want string, examples ...string) {
	t.Helper()
	if got.String() != want {
		t.Fatalf("got %q, want %q: %v %s", got, want, got.Examples, got.Obstacle)
	}
	for i, example := range examples {
		if i >= len(got.Examples) || got.Examples[i].String() != example {
			t.Errorf("example %d is not %s, in %v", i, example, got.Examples)
		}
	}
}

func expectRows(t *testing.T, db *dbtest.Database, query, want string) {
	t.Helper()
	if got := strings.Join(db.Rows(t, query), " "); got != want {
		t.Errorf("%s: got %s, want %s", query, got, want)
	}
}
