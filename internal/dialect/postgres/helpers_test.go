package postgres_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// side is a database, with our pool beside the plain driver.
type side struct {
	*dbtest.Database
	pool dialect.Database
	t    *testing.T
}

func fresh(t *testing.T, sql string) side { return opened(t, dbtest.Postgres(t), sql) }

func opened(t *testing.T, db *dbtest.Database, sql string) side {
	t.Helper()
	if sql != "" {
		db.Exec(t, sql)
	}
	pool, err := open.Database(db.URL, dialect.Options{})
	must(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	return side{db, pool, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// with leases a connection for one call.
func with[T any](t *testing.T, lease dialect.Leaser, call func(dialect.Conn) (T, error)) T {
	t.Helper()
	conn, err := lease(t.Context())
	must(t, err)
	defer conn.Release()
	result, err := call(conn)
	must(t, err)
	return result
}

func (s side) catalogue() *schema.Catalogue {
	s.t.Helper()
	return with(s.t, s.pool.Reader, func(c dialect.Conn) (*schema.Catalogue, error) { return c.Catalogue(s.t.Context(), nil) })
}

func (s side) server() schema.Server {
	return with(s.t, s.pool.Reader, func(c dialect.Conn) (schema.Server, error) { return c.Survey(s.t.Context()) })
}

func (s side) describe(name schema.TableName) []schema.Column {
	s.t.Helper()
	return with(s.t, s.pool.Reader, func(c dialect.Conn) (*schema.Table, error) { return c.Describe(s.t.Context(), name) }).Columns
}

func (s side) needs(major int) side {
	if s.server().Major < major {
		s.t.Skipf("needs PostgreSQL %d", major)
	}
	return s
}

func (s side) gives(query string, want ...string) {
	s.t.Helper()
	same(s.t, query, want, s.Rows(s.t, query))
}

func (s side) refuses(sql, words string) {
	s.t.Helper()
	if err := s.Run(sql); err == nil || !strings.Contains(err.Error(), words) {
		s.t.Errorf("%s: got %v, want an error with %q", sql, err, words)
	}
}

// apply runs each step twice, as after a kill that came too late to stop the first.
func (s side) apply(steps ...dialect.Step) {
	s.t.Helper()
	for _, step := range steps {
		for range 2 {
			if err := dialect.Apply(s.t.Context(), s.pool, step, false); err != nil {
				s.t.Fatalf("%v\n%s", err, strings.Join(step.SQL, ";\n"))
			}
		}
		if step.Done != "" && !s.isDone(step) {
			s.t.Errorf("%s has been run, but is not done", step.What)
		}
	}
}

func (s side) isDone(step dialect.Step) (done bool) {
	must(s.t, dialect.EachRow(s.t.Context(), s.pool.Reader, step.Done, func(record.Row) { done = true }))
	return done
}

func (s side) applyNew(steps ...dialect.Step) {
	s.t.Helper()
	for _, step := range steps {
		if s.isDone(step) {
			s.t.Errorf("%s is done before it has been run", step.What)
		}
		s.apply(step)
	}
}

var comparingTypes = []cmp.Option{
	cmpopts.IgnoreFields(schema.Type{}, "Special", "Form"), cmpopts.IgnoreFields(schema.ForeignKey{}, "Native"),
}

// build makes the wanted tables, with the source's rows unless that is nil, and checks the columns that the design foretells.
func (s side) build(wanted *schema.Catalogue, source dialect.Database) *dialect.Design {
	s.t.Helper()
	design := s.pool.Design(wanted, s.server())
	s.apply(design.Before...)
	for _, table := range design.Tables {
		s.applyNew(table.Create)
	}
	for i, table := range wanted.Tables {
		columns := s.describe(table.Name)
		for j, foretold := range design.Tables[i].Columns {
			at := slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == foretold.Name })
			if at != j {
				s.t.Fatalf("column %s of %s is at %d, want %d", foretold.Name, table.Name, at, j)
			} else if table.Columns[j].Override == "" {
				same(s.t, table.Name.String()+"."+foretold.Name, columns[at], foretold, comparingTypes...)
			}
		}
		if source != nil && table.Form != schema.Parent && len(columns) > 0 {
			s.copy(source, table, columns)
		}
	}
	for _, table := range slices.Backward(design.Tables) {
		s.applyNew(slices.Concat(table.Index...)...)
		s.apply(table.Finish...)
	}
	for _, table := range design.Tables {
		for _, key := range table.ForeignKeys {
			s.applyNew(key.Add)
			s.apply(key.Validate)
		}
	}
	s.apply(design.After...)
	return design
}

type fitting struct {
	dialect.Rows
	fitters []*schema.Fitter
}

func (f fitting) Read() (record.Row, error) {
	row, err := f.Rows.Read()
	if err == nil {
		_, err = schema.FitRow(f.fitters, row)
	}
	return row, err
}

func (s side) copy(source dialect.Database, table *schema.Definition, columns []schema.Column) {
	s.t.Helper()
	ctx := s.t.Context()
	query, load := dialect.Select{Table: table.Was, Only: table.Form == schema.Base}, dialect.Load{Table: table.Name, Statement: dialect.Insert}
	var fitters []*schema.Fitter
	for i, column := range columns {
		if !column.Generated {
			query.Columns, load.Columns = append(query.Columns, source.Quote(table.Columns[i].Was)), append(load.Columns, column)
			fitters = append(fitters, schema.NewFitter(column))
		}
	}
	with(s.t, source.Reader, func(from dialect.Conn) (int64, error) {
		rows, err := from.Query(ctx, source.Select(query))
		must(s.t, err)
		return with(s.t, s.pool.Writer, func(to dialect.Conn) (int64, error) {
			must(s.t, to.Begin(ctx))
			count, err := to.Load(ctx, load, fitting{rows, fitters})
			if err != nil {
				return 0, fmt.Errorf("%s: %w", table.Name, err)
			}
			return count, to.Commit(ctx)
		}), nil
	})
}

// wanting keeps the tables, or those that are named, and puts parents before their heirs, as a plan does.
func wanting(catalogue *schema.Catalogue, names ...string) *schema.Catalogue {
	var ordered []*schema.Definition
	var add func(table *schema.Definition)
	add = func(table *schema.Definition) {
		for _, parent := range catalogue.Tables {
			if slices.Contains(table.Parents, parent.Name) {
				add(parent)
			}
		}
		if !slices.Contains(ordered, table) {
			ordered = append(ordered, table)
		}
	}
	for _, table := range catalogue.Tables {
		if len(names) == 0 && table.Form != schema.View || slices.Contains(names, table.Name.Name) {
			add(table)
		}
	}
	catalogue.Tables = ordered
	return catalogue
}

func tableIn(t *testing.T, catalogue *schema.Catalogue, name string) *schema.Definition {
	t.Helper()
	at := slices.IndexFunc(catalogue.Tables, func(table *schema.Definition) bool { return table.Name.Name == name })
	if at < 0 {
		t.Fatalf("the catalogue has no table %s", name)
	}
	return catalogue.Tables[at]
}

// subjects lists the notes of a design, each as its kind and subject.
func subjects(design *dialect.Design) (all []string) {
	notes := design.Notes
	for _, table := range design.Tables {
		notes = slices.Concat(notes, table.Notes)
	}
	for _, note := range notes {
		all = append(all, string(note.Kind)+": "+note.Subject)
	}
	slices.Sort(all)
	return all
}

// dump is what pg_dump sees: the schema, the rows, and the state of each sequence.
func (s side) dump() []string {
	s.t.Helper()
	out, err := exec.Command(filepath.Join(filepath.Dir(s.Client().Path), "pg_dump"), "--no-owner", "--dbname", s.URL).CombinedOutput()
	if err != nil {
		s.t.Fatalf("pg_dump: %v: %s", err, out)
	}
	return slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "--") || strings.Contains(line, "restrict ")
	})
}
