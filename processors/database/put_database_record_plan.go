package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

func targetTable(config flow.Config) (schema.TableName, error) {
	return tableInSchema(config.Text("table_name"), config.Text("schema_name"))
}

func statementFor(config flow.Config, file *flow.FlowFile) (dialect.Statement, error) {
	statement := config.Text("statement_type")
	if statement == statementAttribute {
		text, _ := file.Attribute("statement.type")
		if statement = strings.ToLower(text); !slices.Contains(loadStatements, statement) {
			return "", flowFileFault{fmt.Errorf("the attribute statement.type is %q; set it to one of %s",
				text, strings.Join(loadStatements, ", "))}
		}
	}
	return dialect.Statement(statement), nil
}

// plan matches the chunk to its table. If it went by a cached description,
// replan does it again from the catalogue.
func (p *putDatabaseRecord) plan(ctx context.Context, config flow.Config, chunk *inputChunk) (
	plan *delivery.Plan, replan func() (*delivery.Plan, error), err error,
) {
	statement, err := statementFor(config, chunk.file)
	if err != nil {
		return nil, nil, err
	}
	const doubled = "rows within a look_back are fetched again by each firing, and insert loads or rejects them again; use statement_type: upsert"
	if _, again := chunk.file.Attribute(lookBackAttribute); again && statement == dialect.Insert && p.tables.firstWarning(doubled) {
		config.Log().Warn(doubled)
	}
	planFor := func(table *schema.Table, cached bool) (*delivery.Plan, error) {
		if !table.Transactional && p.generations != nil {
			return nil, setupFault{errors.New("the table is not transactional, so rows cannot be loaded exactly once; " +
				"change its storage engine, or set `delivery: at-least-once` and accept that a crash may load rows twice")}
		}
		if table.Unlogged.Name != "" && p.generations != nil {
			return nil, setupFault{fmt.Errorf("%s is UNLOGGED, so a crash of the server would empty it while the ledger still lists its rows; "+
				"run `ALTER TABLE %s SET LOGGED`, or set `delivery: at-least-once` and check the table after any crash",
				table.Unlogged, p.database.QuoteTable(table.Unlogged))}
		}
		m := matcher{
			config: config, statement: statement, table: table, fields: chunk.reader.Schema().Fields, rules: config.List("rules"), spelling: p.spelling,
		}
		plan, err := m.plan()
		if err != nil {
			return nil, setupFault{err}
		}
		if cached && m.drops {
			return nil, errors.New("the column of a field may have been added since")
		}
		if warning := strings.Join(m.warnings, "; "); warning != "" && p.tables.firstWarning(warning) {
			config.Log().Warn(warning)
		}
		chunk.plan, chunk.keyFields = plan, m.keyFields(plan)
		return plan, nil
	}
	replan = func() (*delivery.Plan, error) {
		table, err := p.tables.describe(ctx, p.database, chunk.table)
		if err != nil {
			return nil, err
		}
		return planFor(table, false)
	}
	if table := p.tables.recent(chunk.table); table != nil {
		if plan, err := planFor(table, true); err == nil {
			return plan, replan, nil
		}
	}
	plan, err = replan()
	return plan, nil, err
}

const (
	maxCachedTables = 100
	// A server rounds silently into a column that was narrowed behind our back,
	// so a description is trusted just long enough to spare small flowfiles.
	descriptionLifetime = time.Second
)

// tableCache holds recent descriptions, and the warnings given about them.
type tableCache struct {
	mutex  sync.Mutex
	tables map[schema.TableName]describedTable
	warned map[string]bool
}

type describedTable struct {
	table *schema.Table
	at    time.Time
}

func (c *tableCache) recent(name schema.TableName) *schema.Table {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if described := c.tables[name]; time.Since(described.at) < descriptionLifetime {
		return described.table
	}
	return nil
}

func (c *tableCache) describe(ctx context.Context, database dialect.Database, name schema.TableName) (*schema.Table, error) {
	conn, err := database.Writer(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	table, err := conn.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.tables == nil || len(c.tables) >= maxCachedTables {
		c.tables = map[schema.TableName]describedTable{}
	}
	c.tables[name] = describedTable{table, time.Now()}
	return table, nil
}

func (c *tableCache) firstWarning(warning string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.warned[warning] {
		return false
	}
	if c.warned == nil || len(c.warned) >= maxCachedTables {
		c.warned = map[string]bool{}
	}
	c.warned[warning] = true
	return true
}
