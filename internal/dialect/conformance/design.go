package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

var (
	wholeType = schema.Type{Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32}
	shortType = schema.Type{Kind: record.String, Length: 20}
)

// sampled has a type of each common family, as another engine would describe it, and a value for it.
var sampled = []struct {
	family schema.Family
	schema.Type
	value record.Value
}{
	{schema.Boolean, schema.Type{Kind: record.Bool}, value.Bool(true)},
	{schema.Integer, schema.Type{Kind: record.Int, Min: math.MinInt64, Max: math.MaxInt64}, integer(math.MinInt64)},
	{schema.Decimal, schema.Type{Kind: record.Decimal, Precision: 30, Scale: 14}, decimal("-1234567890123456.00000000000001")},
	{schema.Float32, schema.Type{Kind: record.Float32, Finite: true}, value.Float32(1.5)},
	{schema.Float64, schema.Type{Kind: record.Float64, Finite: true}, float(0.30000000000000004)},
	{schema.Text, shortType, text("é ж 中 😀 ")},
	{schema.Text, schema.Type{Kind: record.String}, text(strings.Repeat("ж", 40_000))},
	{schema.Binary, schema.Type{Kind: record.Bytes}, blob(strings.Repeat("\x00\xff", 40_000))},
	{schema.Date, schema.Type{Kind: record.Date}, date(1969, 12, 31)},
	{schema.Time, schema.Type{Kind: record.Time, Scale: 6}, clock(23, 59, 59, 999999)},
	{schema.Timestamp, schema.Type{Kind: record.Timestamp, Scale: 6}, timestamp(2023, 3, 26, 2, 30, 0, 1)},
	{schema.Instant, schema.Type{Kind: record.Instant, Scale: 6}, instant(2023, 10, 29, 0, 30, 0, 1)},
	{schema.UUID, schema.Type{Kind: record.UUID}, uuid("01020304-0506-1708-890a-0b0c0d0e0f10")},
	{schema.JSON, schema.Type{Kind: record.String}, text(`[1]`)},
}

// foreignSchema is a parent and a child as a source of another engine would have them.
func (s *suite) foreignSchema() *schema.Catalogue {
	column := func(name string, family schema.Family, t schema.Type, notNull bool) schema.ColumnDefinition {
		return schema.ColumnDefinition{Column: schema.Column{Name: s.fold(name), Type: t, NotNull: notNull}, Was: s.fold(name), Family: family}
	}
	index := func(name, column string, unique, primary bool) schema.Index {
		return schema.Index{Name: s.fold(s.scratch.prefix + name), Unique: unique, Primary: primary, Parts: []schema.IndexPart{{Column: s.fold(column)}}}
	}
	table := func(name string, columns ...schema.ColumnDefinition) *schema.Definition {
		named := schema.TableName{Schema: s.server.DefaultSchema, Name: s.table(name).Name}
		return &schema.Definition{Name: named, Was: named, Columns: columns, Transactional: true, Indexes: []schema.Index{index(name+"_key", "id", true, true)}}
	}
	parent := table("parent", column("id", schema.Integer, wholeType, true), column("code", schema.Text, shortType, true),
		column("stock", schema.Integer, wholeType, true))
	parent.Comment = "o'k"
	parent.Columns[0].Counter, parent.Columns[0].HasDefault = &schema.Counter{Next: 50, Step: 1}, true
	parent.Columns[2].Default, parent.Columns[2].HasDefault = &schema.Expression{SQL: "7", Tree: sqlexpr.Leaf(sqlexpr.Number, "7")}, true
	parent.Indexes = append(parent.Indexes, index("parent_code", "code", true, false))
	parent.Checks = []schema.Check{{Name: s.fold(s.scratch.prefix + "parent_stock"), Condition: &schema.Expression{
		SQL: "stock > 0", Columns: []string{s.fold("stock")},
		Tree: sqlexpr.New(sqlexpr.Greater, sqlexpr.Leaf(sqlexpr.Column, s.fold("stock")), sqlexpr.Leaf(sqlexpr.Number, "0")),
	}}}
	child := table("child", column("id", schema.Integer, wholeType, true), column("up", schema.Integer, wholeType, false))
	for i, sample := range sampled {
		child.Columns = append(child.Columns, column(fmt.Sprint("c", i), sample.family, sample.Type, false))
	}
	child.Indexes = append(child.Indexes, index("child_up", "up", false, false))
	child.ForeignKeys = []schema.ForeignKey{{
		Name: s.fold(s.scratch.prefix + "child_parent"), Columns: []string{s.fold("up")}, Parent: parent.Name, ParentColumns: []string{s.fold("id")},
	}}
	return &schema.Catalogue{Server: schema.Server{Engine: "another", DefaultSchema: s.server.DefaultSchema}, Tables: []*schema.Definition{parent, child}}
}

// testSchema does what a migration does to a target: first from a schema of another
// engine, and then from what the server's own catalogue says of the result.
func testSchema(s *suite) {
	wanted := s.foreignSchema()
	var described [2][]string
	for round := range described {
		s.build(wanted)
		wanted = s.catalogue("parent", "child")
		for _, table := range wanted.Tables {
			described[round] = append(described[round], outline(table)...)
		}
		parent, child := wanted.Tables[0], wanted.Tables[1]
		if len(parent.Indexes) != 2 || len(parent.Checks) != 1 || parent.Columns[0].Counter == nil || parent.Columns[2].Default == nil ||
			len(child.Indexes) != 2 || len(child.ForeignKeys) != 1 {
			s.Fatalf("the catalogue lacks a part of the schema: %q", described[round])
		}
		suspend, _ := s.db.Suspend(child, child.ForeignKeys[0])
		s.apply(suspend)
		s.apply(s.db.Empty(wanted.Tables)...)
		s.holds("SELECT id FROM {{parent}} UNION ALL SELECT id FROM {{child}}")
		s.apply(s.db.Drop(wanted.Tables)...)
		// The counter has moved on, and the next round expects it where it was.
		parent.Columns[0].Counter.Next = 50
	}
	s.equal(described[1], described[0]...)
}

// apply runs each step, which must then be seen to be done. Its pool is like a migration's.
func (s *suite) apply(steps ...dialect.Step) {
	s.Helper()
	db, err := s.open(dialect.Options{SkipForeignKeys: true})
	s.must(err)
	defer db.Close()
	for _, step := range steps {
		s.must(dialect.Apply(s.Context(), db, step, true))
		done := step.Done == ""
		if !done {
			s.must(dialect.EachRow(s.Context(), db.Writer, step.Done, func(record.Row) { done = true }))
		}
		if !done {
			s.Errorf("%s is not seen to be done", step.What)
		}
	}
}

func (s *suite) build(wanted *schema.Catalogue) {
	design := s.db.Design(wanted, s.server)
	s.apply(design.Before...)
	conn := s.reader(s.db)
	defer conn.Release()
	for i, name := range []string{"parent", "child"} {
		s.apply(design.Tables[i].Create)
		s.equal(typesOf(s.describe(conn, name).Columns), typesOf(design.Tables[i].Columns)...)
	}
	row := record.Row{integer(1), integer(3)}
	for _, sample := range sampled {
		row = append(row, sample.value)
	}
	s.load("parent", dialect.Insert, nil, rowsOf(record.Row{integer(3), text("a"), integer(1)}))
	s.load("child", dialect.Insert, nil, rowsOf(row))
	for _, table := range design.Tables {
		s.apply(slices.Concat(table.Index...)...)
	}
	for _, table := range design.Tables {
		for _, key := range table.ForeignKeys {
			s.apply(key.Add, key.Validate)
		}
		s.apply(table.Finish...)
	}
	s.apply(design.After...)

	for i, stored := range s.query(conn, "SELECT * FROM {{child}}")[0] {
		if !meansSame(row[i], stored, schema.Type{}) {
			s.Errorf("%s became %s in %s", show(row[i]), show(stored), design.Tables[1].Columns[i].Type.SQL)
		}
	}
	s.must(s.await(s.transact("INSERT INTO {{parent}} (code) VALUES ('A')")))
	s.holds("SELECT stock FROM {{parent}} WHERE id > 3", "7")
	s.fails(s.await(s.transact("INSERT INTO {{parent}} (code) VALUES ('a')")), dialect.Duplicate)
	s.fails(s.await(s.transact("INSERT INTO {{parent}} (code, stock) VALUES ('b', 0)")), dialect.BadData)
	s.fails(s.await(s.transact("INSERT INTO {{child}} (id, up) VALUES (2, 999)")), dialect.BadData)
}

// catalogue reads the server's, and keeps the named tables, in that order.
func (s *suite) catalogue(names ...string) *schema.Catalogue {
	all, err := dialect.ReadCatalogue(s.Context(), s.db.Reader, nil)
	s.must(err)
	kept := &schema.Catalogue{Server: all.Server}
	for _, name := range names {
		at := slices.IndexFunc(all.Tables, func(table *schema.Definition) bool { return table.Name.Name == s.table(name).Name })
		if at < 0 {
			s.Fatalf("the catalogue lacks %s", s.table(name))
		}
		kept.Tables = append(kept.Tables, all.Tables[at])
	}
	return kept
}

func typesOf(columns []schema.Column) (spelled []string) {
	for _, c := range columns {
		spelled = append(spelled, fmt.Sprint(c.Name, " ", c.Type.SQL, " not null:", c.NotNull))
	}
	return spelled
}

func outline(table *schema.Definition) (facts []string) {
	for _, c := range table.Columns {
		facts = append(facts, fmt.Sprint(typesOf([]schema.Column{c.Column}), " default:", c.Default != nil, " counter:", c.Counter != nil))
	}
	for _, index := range table.Indexes {
		facts = append(facts, fmt.Sprint("index ", index.Parts, " unique:", index.Unique, " primary:", index.Primary))
	}
	for _, key := range table.ForeignKeys {
		facts = append(facts, fmt.Sprint("foreign key ", key.Columns, key.Parent, key.ParentColumns))
	}
	slices.Sort(facts)
	return append(facts, fmt.Sprint(len(table.Checks), " checks, comment ", table.Comment))
}
