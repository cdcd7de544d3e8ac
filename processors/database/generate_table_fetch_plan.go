package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

// layout is how a firing cuts its table.
type layout struct {
	size int64
	only bool
	// key names the columns to page by, if the flow does.
	key []string
}

// readSource fills in the part of the plan that the settings alone decide.
func (f *firing) readSource(syntax dialect.Syntax, layout layout) (err error) {
	f.plan = paging.Plan{Syntax: syntax, Query: f.Query, Filter: f.Filter, Size: layout.size, Only: layout.only}
	f.key = layout.key
	if f.plan.Table, err = tableInSchema(f.TableName, f.Schema); err != nil {
		return err
	}
	if f.Query != "" {
		f.plan.Table.Schema = ""
	}
	return nil
}

// choiceOfRows is empty for the default, as it is in progress that lacks it.
func (f *firing) choiceOfRows() string {
	if f.plan.Only {
		return "only_own_rows"
	}
	return ""
}

// needsNoServer reports that there is one page, and that no name needs the
// catalogue's spelling.
func (f *firing) needsNoServer() bool {
	names, exact := namesIn(f.config, "columns_to_return")
	tracked, _ := namesIn(f.config, "maximum_value_columns")
	return f.ID == "" && f.plan.Size == 0 && len(tracked) == 0 &&
		(exact || f.Query != "" && len(names) == 0)
}

func (f *firing) emitWhole() error {
	names, _ := namesIn(f.config, "columns_to_return")
	for _, name := range names {
		f.plan.Columns = append(f.plan.Columns, schema.Column{Name: name})
	}
	page, err := f.plan.Whole()
	if err != nil {
		return err
	}
	f.ID, f.Cursor.Done = uuid.NewString(), true
	return f.emit(page)
}

func (f *firing) describe(ctx context.Context, conn dialect.Conn) (*schema.Table, error) {
	if f.Query != "" {
		return f.plan.Describe(ctx, conn)
	}
	return conn.Describe(ctx, f.plan.Table)
}

// columnsIn looks up the columns that a property names.
func columnsIn(config flow.Config, property string, table *schema.Table) ([]schema.Column, error) {
	names, _ := namesIn(config, property)
	return columnsNamed(names, property, table)
}

func columnsNamed(names []string, property string, table *schema.Table) (columns []schema.Column, err error) {
	for _, name := range names {
		i, err := findColumn(table, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", property, err)
		}
		columns = append(columns, table.Columns[i])
	}
	return columns, nil
}

// planPages completes the plan from the table's description.
func planPages(plan *paging.Plan, config flow.Config, key []string, table *schema.Table) (err error) {
	for i, column := range table.Columns {
		table.Columns[i].NotNull = column.NotNull && !column.NullInHeirs
	}
	plan.Table, plan.Columns = table.Name, table.Columns
	if names, exact := namesIn(config, "columns_to_return"); len(names) > 0 && (exact || !slices.Equal(names, []string{"*"})) {
		if plan.Columns, err = columnsIn(config, "columns_to_return", table); err != nil {
			switch {
			case exact || !strings.ContainsAny(strings.Join(names, ""), " \t\n(+-*/|:'."):
				return err
			case strings.Contains(config.Source("columns_to_return"), "${"):
				return fmt.Errorf("%w; what Expression Language gives is taken only as names, so put SQL expressions in custom_query", err)
			}
			plan.Selection = config.Text("columns_to_return")
		}
	} else if table.Withheld != "" {
		return fmt.Errorf("%s; or name the columns in columns_to_return, to copy just what the user sees", table.Withheld)
	} else if table.PartlySeen {
		return fmt.Errorf("the table may have columns that the server hides, since the user has no SELECT on the whole of it; "+
			"run GRANT SELECT ON %s for the user, or name the columns to copy in columns_to_return", plan.Syntax.QuoteTable(table.Name))
	}
	if plan.Tracked, err = columnsIn(config, "maximum_value_columns", table); err != nil {
		return err
	}
	if plan.Key, err = columnsNamed(key, "column_for_value_partitioning", table); err != nil {
		return err
	}
	switch {
	case plan.Size == 0:
		plan.Key = nil
	case len(plan.Key) > 0:
	case len(plan.Tracked) > 0:
		plan.Key = plan.Tracked
	default:
		for _, name := range table.PrimaryKey {
			i, err := findColumn(table, name)
			if err != nil {
				return err
			}
			if table.Columns[i].Disordered {
				break
			}
			plan.Key = append(plan.Key, table.Columns[i])
		}
	}
	plan.Unique = slices.Equal(paging.Names(plan.Key), table.PrimaryKey)
	for _, column := range slices.Concat(plan.Key, plan.Tracked) {
		if column.Disordered {
			return fmt.Errorf("column %s (%s) cannot be a key: under its collation the server sorts in one order and "+
				"compares in another, so pages could miss rows; name another column", column.Name, column.Type.SQL)
		}
		if plan.Query != "" && column.Type.Kind == record.String {
			return fmt.Errorf("column %s (%s) cannot be a key: a query's result does not tell how its text is ordered, "+
				"so pages could miss rows; name another column, or make the query a view", column.Name, column.Type.SQL)
		}
	}
	return nil
}
