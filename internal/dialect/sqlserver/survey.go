package sqlserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const surveyQuery = `/* levada: survey */ SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)) AS server_name,
  CAST(SERVERPROPERTY('Edition') AS nvarchar(128)) AS edition, CONVERT(nvarchar(30), create_date, 126) AS created,
  CAST(service_broker_guid AS nvarchar(36)) AS lineage, compatibility_level, recovery_model_desc, snapshot_isolation_state_desc,
  is_read_committed_snapshot_on, delayed_durability_desc, is_read_only, is_cdc_enabled,
  (SELECT MAX(1) FROM sys.change_tracking_databases WHERE database_id = DB_ID()) AS tracks_changes,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'CREATE TABLE') AS may_create_table,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'CREATE SCHEMA') AS may_create_schema,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'VIEW DEFINITION') AS may_see_definitions,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'SELECT') AS may_select
FROM sys.databases WHERE name = DB_NAME()`

// The schemas left out are guest, INFORMATION_SCHEMA, sys and those of the fixed roles.
const schemasQuery = `/* levada: schemas */ SELECT name, HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'ALTER') AS may_alter,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'SELECT') AS may_select,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'VIEW DEFINITION') AS may_see_definitions
FROM sys.schemas WHERE schema_id NOT BETWEEN 2 AND 4 AND schema_id < 16384`

// surveyed are the columns of surveyQuery that bear on a migration.
var surveyed = []string{
	"edition", "compatibility_level", "recovery_model_desc", "snapshot_isolation_state_desc", "is_read_committed_snapshot_on",
	"delayed_durability_desc", "is_read_only",
}

func (syntax) Typical(string) schema.Server {
	return schema.Server{Engine: engineName, Product: productName, Version: "16.0", Major: 16,
		DefaultSchema: "dbo", Charset: "CP1252", Collation: "SQL_Latin1_General_CP1_CI_AS"}
}

// Identify takes for the system the database's Service Broker id, which its replicas share.
func (c *conn) Identify(ctx context.Context) (identity dialect.Identity, err error) {
	err = c.do(ctx, func() error {
		f, err := c.link.oneFact(ctx, surveyQuery)
		if err == nil {
			identity = dialect.NewIdentity(engineName, c.link.server.database, dialect.When(strings.Trim(f["lineage"], "0-") != "", strings.ToLower(f["lineage"])))
		}
		return err
	})
	return identity, err
}

func (c *conn) Survey(ctx context.Context) (s schema.Server, err error) {
	err = c.do(ctx, func() error {
		found, err := c.link.survey(ctx)
		s = found.Server
		return err
	})
	return s, err
}

type survey struct {
	schema.Server
	database fact
	schemas  []fact
}

func (l *link) survey(ctx context.Context) (s survey, err error) {
	if s.database, err = l.oneFact(ctx, surveyQuery); err != nil {
		return s, err
	}
	if s.schemas, err = l.facts(ctx, schemasQuery); err != nil {
		return s, err
	}
	own := l.server
	s.Server = schema.Server{
		Engine: engineName, Product: productName, Version: own.version, Major: own.major, Minor: own.minor,
		// Containers are often given one name.
		ID:       s.database["server_name"] + " " + s.database["created"],
		Database: own.database, DefaultSchema: own.defaultSchema, Charset: fmt.Sprint("CP", own.codePage), Collation: own.collation,
		Settings: map[string]string{},
	}
	if own.azure {
		s.Product = "Azure SQL"
	}
	for _, name := range surveyed {
		s.Settings[strings.TrimSuffix(name, "_desc")] = s.database[name]
	}
	key := syntax{}.Naming(s.Server).Key
	s.MayCreate = func(name string) bool {
		for _, f := range s.schemas {
			if key(dialect.SchemaName, f["name"]) == key(dialect.SchemaName, name) {
				return f.is("may_alter") && s.database.is("may_create_table")
			}
		}
		return s.database.is("may_create_schema") && s.database.is("may_create_table")
	}
	return s, nil
}

func (c *conn) Capture(ctx context.Context) (needs []dialect.Requirement, err error) {
	err = c.do(ctx, func() error {
		f, err := c.link.oneFact(ctx, surveyQuery)
		if err != nil {
			return err
		}
		need := func(what string, met bool, fix string) {
			needs = append(needs, dialect.Requirement{What: what, Met: met, Fix: dialect.When(!met, fix)})
		}
		alter := "ALTER DATABASE " + quote(c.link.server.database)
		need("change data capture or change tracking is on", f.is("is_cdc_enabled") || f.is("tracks_changes"),
			"EXEC sys.sp_cdc_enable_db, or "+alter+" SET CHANGE_TRACKING = ON; then enable it for each table")
		need("the database allows snapshots", f["snapshot_isolation_state_desc"] == "ON", alter+" SET ALLOW_SNAPSHOT_ISOLATION ON")
		need("the user may read the whole database", f.is("may_select"), "ALTER ROLE db_datareader ADD MEMBER the user")
		return nil
	})
	return needs, err
}
