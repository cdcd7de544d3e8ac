package database

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// growth gives one table the columns for some fields. Each statement is whole by
// itself and the catalogue alone says what is left, so it may be repeated, and
// others may do the same at once.
type growth struct {
	config   flow.Config
	database *service
	tables   *tableCache
	name     schema.TableName
	fields   []record.Field

	// table is the latest description.
	table  *schema.Table
	server schema.Server
	naming dialect.Naming
}

// run returns the name of each field's column.
func (g *growth) run(ctx context.Context) (columns []string, err error) {
	if len(g.fields) == 0 {
		return nil, nil
	}
	if g.name, err = g.database.inCatalog(ctx, g.name, g.config.Text(catalogProperty)); err != nil {
		return nil, err
	}
	if g.table = g.tables.recent(g.name); g.table != nil {
		if columns, err := g.match(); err == nil && !slices.Contains(columns, "") {
			return columns, nil
		}
	}
	if g.table, err = g.describeOrCreate(ctx); err != nil {
		return nil, err
	}
	if columns, err = g.match(); err != nil || !slices.Contains(columns, "") {
		return columns, err
	}
	return columns, g.addColumns(ctx, columns)
}

// match leaves the name empty for a field that has no column.
func (g *growth) match() ([]string, error) {
	m := matcher{config: g.config, table: g.table, fields: g.fields}
	if err := m.pairWith(nil); err != nil {
		return nil, refusal(err)
	}
	columns := make([]string, len(g.fields))
	for field, column := range m.columnOf {
		if column != unmatched {
			columns[field] = g.table.Columns[column].Name
		}
	}
	return columns, nil
}

func (g *growth) survey(ctx context.Context) (err error) {
	if g.server.Engine == "" {
		g.server, err = g.database.survey(ctx)
		g.naming = g.database.Naming(g.server)
	}
	return err
}

func (g *growth) describeOrCreate(ctx context.Context) (*schema.Table, error) {
	table, err := g.tables.describe(ctx, g.database, g.name)
	if dialect.CauseOf(err) != dialect.Missing {
		return table, err
	}
	if g.config.Text("create_table_strategy") != createIfMissing {
		return nil, fmt.Errorf("%w; create it, or set `create_table_strategy: %s`", err, createIfMissing)
	}
	if err := g.survey(ctx); err != nil {
		return nil, err
	}
	wanted, err := g.wantedTable()
	if err != nil {
		return nil, refusal(err)
	}
	design := g.design(wanted)
	if err := dialect.Apply(ctx, g.database, design.Whole(), false); err != nil {
		return nil, err
	}
	g.report("created", wanted.Name, design)
	return g.tables.describe(ctx, g.database, g.name)
}

func (g *growth) wantedTable() (wanted *schema.Definition, err error) {
	exact := g.config.Bool("quote_table_identifiers") || strings.ContainsAny(g.config.Text("table_name")+g.config.Text("schema_name"), "\"`[")
	wanted = &schema.Definition{Name: schema.TableName{Schema: cmp.Or(g.fold(g.name.Schema, exact), g.server.DefaultSchema)}}
	if wanted.Name.Name, err = g.newName(dialect.TableName, g.name.Name, exact); err != nil {
		return nil, err
	}
	names, err := g.columnNames(make([]string, len(g.fields)))
	if err != nil {
		return nil, err
	}
	byField := &schema.Table{Name: g.name}
	for i, field := range g.fields {
		wanted.Columns = append(wanted.Columns, columnFor(field, names[i]))
		byField.Columns = append(byField.Columns, schema.Column{Name: field.Name})
	}
	key := schema.Index{Primary: true, Unique: true}
	keyFields, _ := namesIn(g.config, "primary_key_fields")
	for _, name := range keyFields {
		i, err := findColumn(byField, name)
		if err != nil {
			return nil, fmt.Errorf("primary_key_fields: %w", err)
		}
		wanted.Columns[i].NotNull = true
		key.Parts = append(key.Parts, schema.IndexPart{Column: names[i]})
	}
	if len(key.Parts) > 0 {
		wanted.Indexes = []schema.Index{key}
	}
	return wanted, nil
}

func columnFor(field record.Field, name string) schema.ColumnDefinition {
	field.Name = name
	return schema.ColumnFor(field)
}

// addColumns fills in the names that are empty.
func (g *growth) addColumns(ctx context.Context, columns []string) error {
	if err := g.survey(ctx); err != nil {
		return err
	}
	names, err := g.columnNames(columns)
	if err != nil {
		return refusal(err)
	}
	for i, name := range names {
		if columns[i] = cmp.Or(columns[i], g.find(name)); columns[i] != "" {
			continue
		}
		design := g.design(&schema.Definition{Name: g.table.Name, Columns: []schema.ColumnDefinition{columnFor(g.fields[i], name)}})
		refused := dialect.Apply(ctx, g.database, dialect.Step{What: "add column " + name, SQL: design.Add}, false)
		if refused == nil {
			g.report("added column "+name+" to", g.table.Name, design)
		} else if !dialect.IsRefusal(refused) {
			return refused
		}
		// If it was refused, someone else may have added it.
		if g.table, err = g.tables.describe(ctx, g.database, g.name); err != nil {
			return err
		}
		if columns[i] = g.find(name); columns[i] == "" {
			return cmp.Or(refused, refusal(fmt.Errorf("column %s was added, but this user cannot see it", name)))
		}
	}
	return nil
}

// find returns the column that the server takes this name for, or none.
func (g *growth) find(name string) string {
	for _, column := range g.table.Columns {
		if g.naming.Key(dialect.ColumnName, column.Name) == g.naming.Key(dialect.ColumnName, name) {
			return column.Name
		}
	}
	return ""
}

// columnNames gives a name to the fields whose column has none yet.
func (g *growth) columnNames(columns []string) (names []string, err error) {
	names = slices.Clone(columns)
	fieldOf := map[string]string{}
	for i, field := range g.fields {
		if names[i] == "" {
			if names[i], err = g.newName(dialect.ColumnName, field.Name, g.config.Bool("quote_column_identifiers")); err != nil {
				return nil, err
			}
		}
		key := g.naming.Key(dialect.ColumnName, names[i])
		if other, taken := fieldOf[key]; taken {
			return nil, fmt.Errorf("fields %q and %q would share the column %q; rename one of them", other, field.Name, names[i])
		}
		fieldOf[key] = field.Name
	}
	return names, nil
}

// newName refuses a name that the server would cut or change.
func (g *growth) newName(kind dialect.NameKind, name string, exact bool) (string, error) {
	name = g.fold(name, exact)
	if name == "" || g.naming.Fit(kind, name, 0) != name {
		return "", fmt.Errorf("%s cannot keep the name %.200q, which is empty, too long or has a character that it refuses; choose another",
			g.server.Product, name)
	}
	return name, nil
}

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_$]*$`)

// fold does to a name what the server would if it had no quotes, so that people's SQL finds it.
func (g *growth) fold(name string, exact bool) string {
	switch {
	case exact || !needsNoQuotes.MatchString(name):
	case g.naming.Upper:
		return strings.ToUpper(name)
	case g.naming.Lower:
		return strings.ToLower(name)
	}
	return name
}

func (g *growth) design(wanted *schema.Definition) *dialect.TableDesign {
	wanted.Was = wanted.Name
	return &g.database.Design(&schema.Catalogue{Tables: []*schema.Definition{wanted}}, g.server).Tables[0]
}

func (g *growth) report(did string, table schema.TableName, design *dialect.TableDesign) {
	g.config.Log().Info(did + " table " + table.String())
	for _, note := range design.Notes {
		if note.Kind == schema.AtRisk {
			g.config.Log().Warn(note.Subject+": "+note.Text, "table", table.String())
		}
	}
}
