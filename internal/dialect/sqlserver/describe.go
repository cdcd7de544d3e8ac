package sqlserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// relation is a table, a view or a synonym, with its row of objectsQuery.
type relation struct {
	fact
	name    schema.TableName
	columns []*tableColumn
}

// tableColumn is a column with its row of columnsQuery.
type tableColumn struct {
	schema.Column
	fact
	typ      columnType
	codePage int
}

func (f fact) table() schema.TableName {
	return schema.TableName{Schema: f["schema_name"], Name: f["name"]}
}

func compareNames(a, b schema.TableName) int {
	return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
}

// byNumbers sorts facts by these columns.
func byNumbers(names ...string) func(a, b fact) int {
	return func(a, b fact) (order int) {
		for _, name := range names {
			order = cmp.Or(order, cmp.Compare(a.number(name), b.number(name)))
		}
		return order
	}
}

func (r *relation) form() schema.Form {
	if r.fact["type"] != "U" || r.is("is_external") {
		return schema.View
	}
	return schema.Base
}

// transactional is false of a memory-optimized table, which neither a snapshot nor a savepoint covers.
func (r *relation) transactional() bool { return !r.is("is_memory_optimized") && !r.is("is_external") }

func (r *relation) column(name string) *tableColumn {
	if at := slices.IndexFunc(r.columns, func(c *tableColumn) bool { return c.Name == name }); at >= 0 {
		return r.columns[at]
	}
	return nil
}

func (r *relation) addColumn(f fact, usualCollation string) {
	c := &tableColumn{fact: f, typ: typeOfColumn(f), codePage: int(f.number("code_page"))}
	stamped := c.typ.name == "rowversion"
	generated := stamped || f.is("is_computed") || f.is("is_column_set") || f.number("generated_always_type") != 0
	c.Column = schema.Column{
		Name: f["name"], Type: c.typ.holds(usualCollation), NotNull: !f.is("is_nullable"),
		HasDefault: generated || f.is("has_default") || f.is("is_identity"), Generated: generated, Stamped: stamped,
	}
	// That of a view or a synonym may be another database's, until trace finds otherwise.
	if c.Disordered = stamped && r.form() != schema.Base; stamped && !c.Disordered {
		c.Ceiling = ceiling
	}
	r.columns = append(r.columns, c)
}

func typeOfColumn(f fact) columnType {
	name := cmp.Or(f["type_name"], "a type that the user may not see")
	t := columnType{name: cmp.Or(typeSynonyms[name], name), collation: f["collation_name"]}
	switch known, length := builtIns[t.name], int(f.number("max_length")); {
	case t.name == "vector":
		const header, single = 8, 4
		t.size = (length - header) / single
	case known.shape == withLength && length < 0:
		t.size = unbounded
	case known.shape == withLength:
		t.size = length / known.bytes
	case known.shape == withDigits:
		t.size, t.scale = int(f.number("digits")), int(f.number("scale"))
	case known.shape == withScale:
		t.scale = int(f.number("scale"))
	}
	return t
}

// trace takes a row of originsQuery, and returns the table of this database that the column is from, if any.
func (r *relation) trace(origin fact, database string) (schema.TableName, bool) {
	local := origin["source_server"] == "" && origin["source_database"] == database
	if c := r.column(origin["name"]); c != nil && c.Stamped && local {
		c.Disordered, c.Ceiling = false, ceiling
	}
	return schema.TableName{Schema: origin["schema_name"], Name: origin["source_table"]}, local
}

// withheld says why a query would not give a column's true values, or with no column all the rows.
func (r *relation) withheld(c *tableColumn) string {
	switch {
	case c == nil:
		return dialect.When(r.fact["policy"] != "", "security policy "+r.fact["policy"]+" may hide rows; turn it off with ALTER SECURITY POLICY")
	case c.is("is_masked") && !c.is("is_clear"):
		return "column " + c.Name + " is masked; run GRANT UNMASK for the user"
	case c.fact["encryption_type"] != "":
		return "column " + c.Name + " is Always Encrypted; decrypt it first"
	}
	return ""
}

func (r *relation) firstWithheld() string {
	why := r.withheld(nil)
	for _, c := range r.columns {
		why = cmp.Or(why, r.withheld(c))
	}
	return why
}

// find lets the server resolve the name, and only then tries other letter cases.
func (l *link) find(ctx context.Context, name schema.TableName) (*relation, error) {
	found, err := l.facts(ctx, objectsQuery+"o.object_id = OBJECT_ID(@p1)", quoteTable(name))
	if err == nil && len(found) == 0 {
		found, err = l.facts(ctx, objectsQuery+"LOWER(o.name) = LOWER(@p1) AND LOWER(SCHEMA_NAME(o.schema_id)) = LOWER(@p2)",
			name.Name, cmp.Or(name.Schema, l.server.defaultSchema))
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, dialect.Errorf(dialect.Missing, "table %s does not exist, or the user has no right to it; if it exists, run GRANT SELECT ON %s", name, quoteTable(name))
	case len(found) > 1:
		return nil, dialect.Errorf(dialect.Missing, "table %s does not exist, and %d differ from it only in letter case", name, len(found))
	}
	return l.withColumns(ctx, found[0])
}

func (l *link) withColumns(ctx context.Context, object fact) (*relation, error) {
	r, query := &relation{fact: object, name: object.table()}, columnsQuery
	if object["type"] == "SN" {
		query = synonymsQuery
	}
	columns, err := l.facts(ctx, query+oneObject, object["id"])
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, dialect.Errorf(dialect.Missing, "%s stands for %s, which is no table that the user may read", r.name, object["base_object_name"])
	}
	slices.SortFunc(columns, byNumbers("place"))
	for _, f := range columns {
		r.addColumn(f, l.server.collation)
	}
	return r, nil
}

// base is what a synonym stands for, or nil if that is in another database or is hidden.
func (l *link) base(ctx context.Context, synonym *relation) (*relation, error) {
	if synonym.fact["base_id"] == "" {
		return nil, nil
	}
	found, err := l.facts(ctx, objectsQuery+oneObject, synonym.fact["base_id"])
	if len(found) != 1 {
		return nil, err
	}
	return l.withColumns(ctx, found[0])
}

// findTarget goes past a synonym, since a load must know the triggers and the indexes of its table.
func (l *link) findTarget(ctx context.Context, name schema.TableName) (*relation, error) {
	r, err := l.find(ctx, name)
	if err != nil || r.fact["type"] != "SN" {
		return r, err
	}
	base, err := l.base(ctx, r)
	if base == nil && err == nil {
		err = dialect.Errorf(dialect.BadStatement, "%s is a synonym for %s, whose triggers cannot be seen from here; load that table by its own name, in its own database",
			name, r.fact["base_object_name"])
	}
	return base, err
}

func (c *conn) Describe(ctx context.Context, name schema.TableName) (table *schema.Table, err error) {
	err = c.do(ctx, func() error {
		if err = c.repin(ctx); err == nil {
			table, err = c.link.describe(ctx, name)
		}
		return err
	})
	return table, err
}

func (l *link) describe(ctx context.Context, name schema.TableName) (*schema.Table, error) {
	r, err := l.find(ctx, name)
	if err != nil {
		return nil, err
	}
	base, err := l.base(ctx, r)
	if err != nil {
		return nil, err
	}
	if base = cmp.Or(base, r); base.fact["type"] == "U" {
		r.columns = base.columns
	}
	if slices.ContainsFunc(r.columns, func(c *tableColumn) bool { return c.Disordered }) {
		origins, err := l.facts(ctx, originsQuery+oneObject, r.fact["id"])
		if err != nil {
			return nil, err
		}
		for _, origin := range origins {
			r.trace(origin, l.server.database)
		}
	}
	table := &schema.Table{Name: r.name, Transactional: base.transactional(), Withheld: base.firstWithheld()}
	if base.is("durability") { // SCHEMA_ONLY
		table.Unlogged = base.name
	}
	for _, c := range r.columns {
		table.Columns = append(table.Columns, c.Column)
	}
	parts, err := l.facts(ctx, indexesQuery+oneObject, base.fact["id"])
	if err != nil {
		return nil, err
	}
	slices.SortFunc(parts, byNumbers("index_id", "key_ordinal"))
	for _, part := range parts {
		if part.is("is_disabled") || part.number("key_ordinal") == 0 {
			continue
		}
		if table.Unique = table.Unique || part.is("is_unique"); part.is("is_primary_key") {
			table.PrimaryKey = append(table.PrimaryKey, part["column_name"])
		}
	}
	return table, nil
}
