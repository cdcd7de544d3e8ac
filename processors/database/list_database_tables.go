package database

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, listDatabaseTablesSpec) }

var listDatabaseTablesSpec = flow.ProcessorSpec{
	Type:    "ListDatabaseTables",
	Summary: "Emits an empty flowfile for each table of a database, once.",
	Description: "It remembers what it has listed, so a later firing emits only new tables. Partitions are left to their parent. " +
		"With `migration` it takes its input from PlanMigration instead, and lists the work that is due, the largest tables first.",
	Example: "database: db\ntable_name_pattern: order%",
	NiFi: flow.NiFi{Types: []string{"ListDatabaseTables"}, Differences: []string{
		"Partitions are not listed, and the only types are TABLE and VIEW.",
	}},
	Input:  flow.InputOptional,
	Serial: true,
	Properties: []flow.Property{
		{
			Name: "database", Type: flow.Service, ServiceType: "Database", Description: "The Database service to use.",
			Aliases: []string{"Database Connection Pooling Service", "list-db-tables-db-connection"},
		},
		{Name: "migration", Type: flow.Service, ServiceType: "Migration", Description: "The Migration service, in place of every other property."},
		{
			Name: "catalog", Aliases: []string{"Catalog", "list-db-tables-catalog"},
			Description: "On MySQL and MariaDB, another database than the URL's. Elsewhere it can only be that one.",
		},
		{
			Name: "schema_pattern", Aliases: []string{"Schema Pattern", "list-db-tables-schema-pattern"},
			Description: "The schemas to list, with `%` for any text, `_` for any character, and `\\` before a plain one. The default is all.",
		},
		{
			Name: "table_name_pattern", Aliases: []string{"Table Name Pattern", "list-db-tables-name-pattern"},
			Description: "The tables to list, likewise.",
		},
		{
			Name: "table_types", Aliases: []string{"Table Types", "list-db-tables-types"}, Type: flow.List, Default: "TABLE",
			Description: "TABLE, VIEW or both.",
		},
		{
			Name: "include_count", Aliases: []string{"Include Count", "list-db-include-count"}, Type: flow.Boolean, Default: "false",
			Description: "Whether to count each table's rows, which reads it whole.",
		},
		{
			Name: "refresh_interval", Aliases: []string{"Refresh Interval", "list-db-refresh-interval"}, Type: flow.Duration, Default: "0s",
			Description: "How long after it was listed a table is listed again. 0 is never.",
		},
	},
	Relationships: []flow.Relationship{{Name: "success", Description: "One flowfile for each table; in a migration, for each that is to be loaded."}},
	Routes: func(config flow.Config) []flow.Relationship {
		if !config.IsSet("migration") {
			return nil
		}
		return []flow.Relationship{
			{Name: string(migration.Index), Description: "Tables for IndexTable; in an export, one flowfile for WriteManifest."},
			{Name: string(migration.Link), Description: "Tables for AddForeignKeys."},
			{Name: string(migration.Verify), Description: "Tables for VerifyTable."},
		}
	},
	Attributes: []flow.Attribute{
		{Name: "db.table.name", Description: "The table's name."},
		{Name: "db.table.schema", Description: "Its schema."},
		{Name: "db.table.catalog", Description: "Its database."},
		{Name: "db.table.fullname", Description: "Its schema and name as table_name takes them: quoted only where they must be."},
		{Name: "db.table.type", Description: "TABLE or VIEW."},
		{Name: "db.table.remarks", Description: "Its comment, if it has one."},
		{Name: "db.table.count", Description: "Its rows, with include_count."},
		{Name: "migration.*", Description: "In a migration: the step, the table, and the settings of the processors that copy it."},
	},
	Incremental: func(config flow.Config) bool { return config.Duration("refresh_interval") == 0 },
	Check:       checkListDatabaseTables,
	New: func(config flow.Config) (flow.Processor, error) {
		if config.IsSet("migration") {
			service, err := migrationOf(config)
			return &listTasks{service}, err
		}
		return &listTables{config: config, database: serviceOf(config)}, nil
	},
}

func checkListDatabaseTables(config flow.Config) (findings []flow.Finding) {
	switch inMigration := config.IsSet("migration"); {
	case inMigration == config.IsSet("database"):
		findings = append(findings, flow.Finding{Message: "set either database or migration"})
	case inMigration && config.IsSource():
		findings = append(findings, flow.Finding{Property: "migration", Message: "connect a PlanMigration to this processor"})
	case !inMigration && !config.IsSource():
		findings = append(findings, flow.Finding{Message: "it takes input only in a migration; remove the connection, and give it a schedule"})
	}
	for _, kind := range config.List("table_types") {
		if !strings.EqualFold(kind, "TABLE") && !strings.EqualFold(kind, "VIEW") {
			findings = append(findings, flow.Finding{Property: "table_types", Message: fmt.Sprintf("%q is not a type of table; write TABLE, VIEW or both", kind)})
		}
	}
	return findings
}

// listTables keeps in its state when each table was listed, in milliseconds, as NiFi does.
type listTables struct {
	config   flow.Config
	database *service
	// due are the tables that the firing has yet to emit, and catalog is their database.
	due     []*schema.Definition
	catalog string
}

func (l *listTables) Trigger(ctx context.Context, session *flow.Session) error {
	if len(l.due) == 0 {
		if err := l.read(ctx, session.State()); err != nil {
			return stopUnlessTransient(err)
		}
	}
	emitted, started := 0, time.Now()
	for _, table := range l.due {
		file := session.Create(nil)
		describeTable(file, table)
		file.Set("db.table.catalog", l.catalog)
		if l.config.Bool("include_count") {
			sql := l.database.Select(dialect.Select{Table: table.Name, Columns: []string{l.database.Count()}})
			keep := func(row record.Row) { file.Set("db.table.count", string(value.AppendText(nil, row[0]))) }
			if err := dialect.EachRow(ctx, l.database.Reader, sql, keep); err != nil {
				l.due = nil
				return stopUnlessTransient(fmt.Errorf("count %s: %w", table.Name, err))
			}
		}
		session.SetState(fullName(table.Name), strconv.FormatInt(time.Now().UnixMilli(), 10))
		session.Transfer(file, "success")
		if emitted++; session.Full() || time.Since(started) > trigger.Time {
			break
		}
	}
	if emitted < len(l.due) {
		session.Again()
	}
	session.OnCommit(func() { l.due = l.due[emitted:] })
	return nil
}

func (l *listTables) read(ctx context.Context, listedAt map[string]string) error {
	named := l.config.Text("catalog")
	patterns := func(flags string) (schemas, names *regexp.Regexp) {
		return likePattern(l.config.Text("schema_pattern"), flags), likePattern(l.config.Text("table_name_pattern"), flags)
	}
	schemas, names := patterns("")
	catalogue, err := dialect.ReadCatalogue(ctx, l.database.Reader, func(name string) bool {
		return name == named || l.config.IsSet("schema_pattern") && schemas.MatchString(name)
	})
	if err != nil {
		return err
	}
	l.catalog = catalogue.Server.Database
	if naming := l.database.Naming(catalogue.Server); naming.Catalogues && naming.Folds(dialect.TableName) {
		if schemas, names = patterns("i"); strings.EqualFold(named, l.catalog) {
			named = l.catalog
		}
	}
	refresh := l.config.Duration("refresh_interval")
	for _, table := range catalogue.Tables {
		last, err := strconv.ParseInt(listedAt[fullName(table.Name)], 10, 64)
		switch {
		case table.Partition, table.Name.Name == delivery.DefaultLedger:
		case named != "" && named != l.catalog && named != table.Name.Schema:
		case !schemas.MatchString(table.Name.Schema) || !names.MatchString(table.Name.Name):
		case !slices.ContainsFunc(l.config.List("table_types"), func(kind string) bool { return strings.EqualFold(kind, typeOf(table)) }):
		case err != nil || refresh > 0 && time.Since(time.UnixMilli(last)) >= refresh:
			l.due = append(l.due, table)
		}
	}
	return nil
}

var likeToken = regexp.MustCompile(`(?s)\\.|.`)

// likePattern compiles a pattern of SQL's LIKE. An empty one matches everything.
func likePattern(pattern, flags string) *regexp.Regexp {
	if pattern == "" {
		pattern = "%"
	}
	return regexp.MustCompile(`(?s` + flags + `)^` + likeToken.ReplaceAllStringFunc(strings.ToValidUTF8(pattern, "_"), func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case len(token) > 1:
			token = strings.TrimPrefix(token, `\`)
		}
		return regexp.QuoteMeta(token)
	}) + `$`)
}

func typeOf(table *schema.Definition) string {
	if table.Form == schema.View {
		return "VIEW"
	}
	return "TABLE"
}

// fullName is what parseTableName reads.
func fullName(name schema.TableName) string {
	spell := func(part string) string {
		if back, rest, ok := cutName(part); !ok || back != part || rest != "" {
			return dialect.QuoteWith(`"`, part)
		}
		return part
	}
	if name.Schema == "" {
		return spell(name.Name)
	}
	return spell(name.Schema) + "." + spell(name.Name)
}

func describeTable(file *flow.FlowFile, table *schema.Definition) {
	file.Set("db.table.name", table.Name.Name)
	file.Set("db.table.schema", table.Name.Schema)
	file.Set("db.table.fullname", fullName(table.Name))
	file.Set("db.table.type", typeOf(table))
	if table.Comment != "" {
		file.Set("db.table.remarks", fmt.Sprintf("%.1000s", table.Comment))
	}
}
