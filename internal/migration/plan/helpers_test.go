package plan

import (
	"context"
	"errors"
	"math"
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

// handMade is a database with a real dialect and a catalogue of the test's own. It
// is never connected to, and a query on it panics.
type handMade struct {
	dialect.Database
	catalogue schema.Catalogue
}

type handMadeConn struct {
	dialect.Conn
	catalogue *schema.Catalogue
}

func (h *handMade) Reader(context.Context) (dialect.Conn, error) {
	return handMadeConn{catalogue: &h.catalogue}, nil
}

func (c handMadeConn) Release() {}

func (c handMadeConn) Catalogue(context.Context, func(string) bool) (*schema.Catalogue, error) {
	return c.catalogue, nil
}

// database puts the tables that have no schema in the default one, which is "shop" for MariaDB.
func database(t testing.TB, product string, tables ...*schema.Definition) *handMade {
	t.Helper()
	url := product + "://nobody:none@localhost/shop"
	if product == "sqlite" {
		url = "sqlite:" + filepath.Join(t.TempDir(), "unused.db")
	}
	h := &handMade{Database: opened(t, url)}
	server := h.Typical(product)
	server.Database = "shop"
	server.DefaultSchema = map[string]string{"postgres": "public", "mariadb": "shop", "sqlite": "main", "sqlserver": "dbo", "oracle": "SHOP"}[product]
	home := func(name *schema.TableName) {
		if name.Schema == "" {
			name.Schema = server.DefaultSchema
		}
	}
	for _, table := range tables {
		home(&table.Name)
		table.Was = table.Name
		for i := range table.Parents {
			home(&table.Parents[i])
		}
		for i := range table.ForeignKeys {
			home(&table.ForeignKeys[i].Parent)
		}
	}
	h.catalogue = schema.Catalogue{Server: server, Tables: tables}
	return h
}

func opened(t testing.TB, url string) dialect.Database {
	t.Helper()
	db, err := open.Database(url, dialect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

var columnTypes = map[string]schema.ColumnDefinition{
	"int":        {Family: schema.Integer, Column: schema.Column{Type: schema.Type{Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32}}},
	"smallint":   {Family: schema.Integer, Column: schema.Column{Type: schema.Type{Kind: record.Int, Min: math.MinInt16, Max: math.MaxInt16}}},
	"tinyint(1)": {Family: schema.Integer, Column: schema.Column{Type: schema.Type{Kind: record.Int, Min: -128, Max: 127}}},
	"text":       {Family: schema.Text, Column: schema.Column{Type: schema.Type{Kind: record.String}}},
	"varchar(9)": {Family: schema.Text, Column: schema.Column{Type: schema.Type{Kind: record.String, Length: 9}}},
	"json":       {Family: schema.JSON, Column: schema.Column{Type: schema.Type{Kind: record.String}}},
	"float":      {Family: schema.Float64, Column: schema.Column{Type: schema.Type{Kind: record.Float64}}},
	"inet":       {Family: schema.Other, Column: schema.Column{Type: schema.Type{Kind: record.String}}},
	"date":       {Family: schema.Date, Column: schema.Column{Type: schema.Type{Kind: record.Date}}},
}

// tableName reads "name" or "schema/name", since names in tests hold dots.
func tableName(text string) schema.TableName {
	if in, name, found := strings.Cut(text, "/"); found {
		return schema.TableName{Schema: in, Name: name}
	}
	return schema.TableName{Name: text}
}

// table takes columns as "name", for an int, or "name/type". After either, "!" is
// NOT NULL and "!!" the primary key. With none it has "id!!".
func table(name string, columns ...string) *schema.Definition {
	d := &schema.Definition{Name: tableName(name), Transactional: true}
	if len(columns) == 0 {
		columns = []string{"id!!"}
	}
	for _, text := range columns {
		name, sql, typed := strings.Cut(strings.TrimRight(text, "!"), "/")
		if !typed {
			sql = "int"
		}
		column := columnTypes[sql]
		column.Name, column.Was, column.Type.SQL, column.NotNull = name, name, sql, strings.HasSuffix(text, "!")
		d.Columns = append(d.Columns, column)
		if strings.HasSuffix(text, "!!") {
			d.Indexes = append(d.Indexes, index("", name))
			d.Indexes[0].Primary, d.Indexes[0].Unique = true, true
		}
	}
	return d
}

func index(name string, columns ...string) schema.Index {
	ix := schema.Index{Name: name}
	for _, column := range columns {
		ix.Parts = append(ix.Parts, schema.IndexPart{Column: column})
	}
	return ix
}

func unique(name string, columns ...string) schema.Index {
	ix := index(name, columns...)
	ix.Unique = true
	return ix
}

func indexed(d *schema.Definition, indexes ...schema.Index) *schema.Definition {
	d.Indexes = append(d.Indexes, indexes...)
	return d
}

func formed(form schema.Form, d *schema.Definition) *schema.Definition {
	d.Form, d.Partitioned = form, form == schema.Parent
	return d
}

func sized(rows, bytes int64, d *schema.Definition) *schema.Definition {
	d.Rows, d.Bytes = rows, bytes
	return d
}

func heirOf(parent string, d *schema.Definition) *schema.Definition {
	d.Parents = append(d.Parents, tableName(parent))
	return d
}

func partOf(parent string, d *schema.Definition) *schema.Definition {
	d.Partition = true
	return heirOf(parent, d)
}

func referring(d *schema.Definition, name, column, parent, parentColumn string) *schema.Definition {
	d.ForeignKeys = append(d.ForeignKeys, schema.ForeignKey{
		Name: name, Columns: []string{column}, Parent: tableName(parent), ParentColumns: []string{parentColumn},
	})
	return d
}

// valuesOf takes flags as "name value".
func valuesOf(flags ...string) Values {
	values := Values{}
	for _, flag := range flags {
		name, text, _ := strings.Cut(flag, " ")
		values[name] = append(values[name], text)
	}
	return values
}

func tryPlan(source, target dialect.Database, flags ...string) (*Plan, error) {
	settings, err := ParseSettings(valuesOf(flags...))
	if err != nil {
		return nil, err
	}
	return Make(context.Background(), settings, source, Target{Database: target})
}

func planOf(t testing.TB, source, target dialect.Database, flags ...string) *Plan {
	t.Helper()
	p, err := tryPlan(source, target, flags...)
	if err != nil {
		t.Fatalf("%q: %v", flags, err)
	}
	return p
}

// wantRefusal expects a reason for each text, in order, that holds it.
func wantRefusal(t *testing.T, err error, texts ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || !slices.EqualFunc(refusal.Reasons, texts, strings.Contains) {
		t.Errorf("got: %v\nwant a refusal with: %q", err, texts)
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantNotes expects the text of all notes to hold each text or, after "no ", not to hold it.
func wantNotes(t *testing.T, p *Plan, texts ...string) {
	t.Helper()
	var all strings.Builder
	if err := writeNotes(&all, p.AllNotes(p.Tables)); err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if part, absent := strings.CutPrefix(text, "no "); strings.Contains(all.String(), part) == absent {
			t.Errorf("want %q among the notes:%s", text, all.String())
		}
	}
}

func each[T any](p *Plan, of func(*Table) T) (all []T) {
	for _, t := range p.Tables {
		all = append(all, of(t))
	}
	return all
}

func labels(p *Plan) []string { return each(p, func(t *Table) string { return t.Name }) }
func targets(p *Plan) []string {
	return each(p, func(t *Table) string { return t.Wanted.Name.String() })
}

func planned(t *testing.T, p *Plan, name string) *Table {
	t.Helper()
	at := slices.Index(labels(p), name)
	if at < 0 {
		t.Fatalf("no table %s among %q", name, labels(p))
	}
	return p.Tables[at]
}

func indexNames(d *schema.Definition) (names []string) {
	for _, ix := range d.Indexes {
		names = append(names, ix.Name)
	}
	return names
}
