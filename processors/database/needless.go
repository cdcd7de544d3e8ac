package database

import "github.com/levada-flow/levada/flow"

// needless declares a property of NiFi's that a flow may keep.
func needless(name, why string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Description: why, Expression: true, Needless: true}
}

// onlyDefault declares a property of NiFi's of which just that value is supported.
func onlyDefault(name, value, why string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Description: why, Type: flow.Choice, Choices: []string{value}, Default: value, Needless: true}
}

const (
	whyNoType   = "The service's URL says which database it is."
	whyStreams  = "A result always streams."
	whyExact    = "Every value is carried exactly."
	whyQuoted   = "Names are always quoted."
	whyPool     = "Connections are made on demand, checked after they sat idle, and kept until the flow stops."
	whyOneBatch = "A flowfile's rows stream into one transaction."
)

var (
	needlessInService = []flow.Property{
		needless("max_wait_time", "A processor waits for a free connection as long as it takes.", "hikaricp-max-wait-time"),
		needless("validation_query", whyPool, "hikaricp-validation-query"),
		needless("minimum_idle_connections", whyPool, "dbcp-min-idle-conns", "hikaricp-min-idle-conns"),
		needless("maximum_idle_connections", whyPool, "dbcp-max-idle-conns"),
		needless("maximum_connection_lifetime", whyPool, "Max Connection Lifetime", "dbcp-max-conn-lifetime", "hikaricp-max-conn-lifetime"),
		needless("time_between_eviction_runs", whyPool, "dbcp-time-between-eviction-runs"),
		needless("minimum_evictable_idle_time", whyPool, "dbcp-min-evictable-idle-time"),
		needless("soft_minimum_evictable_idle_time", whyPool, "dbcp-soft-min-evictable-idle-time"),
		onlyDefault("password_source", "password", "The password comes from the property or the URL."),
	}
	needlessFetchType = needless("database_type", whyNoType, "Database Type", "db-fetch-db-type")
	needlessInFetch   = []flow.Property{
		needlessFetchType,
		needless("custom_order_by_column", "Pages are key ranges and need no order.", "Custom ORDER BY Column", "gen-table-custom-orderby-column"),
	}
	needlessInResults = []flow.Property{
		needless("fetch_size", whyStreams, "Fetch Size", "esql-fetch-size"),
		needless("set_auto_commit", "A result always streams, and each statement commits by itself.", "Set Auto Commit", "esql-auto-commit"),
		needless("use_avro_logical_types", whyExact, "Use Avro Logical Types", "dbf-user-logical-types"),
		needless("default_decimal_precision", whyExact, "Default Decimal Precision", "dbf-default-precision"),
		needless("default_decimal_scale", whyExact, "Default Decimal Scale", "dbf-default-scale"),
	}
	needlessInAvro = needless("normalize_table_and_column_names", "Fields always get valid Avro names, and keep their SQL names beside them.",
		"Normalize Table and Column Names", "Normalize Table/Column Names", "dbf-normalize")
	needlessInPut = []flow.Property{
		needless("allow_multiple_sql_statements", "No SQL is taken from the rows.", "put-db-record-allow-multiple-statements"),
		needless("database_type", whyNoType, "Database Type", "db-type"),
		needless("quote_column_identifiers", whyQuoted, "Quote Column Identifiers", "put-db-record-quoted-identifiers"),
		needless("quote_table_identifiers", whyQuoted, "Quote Table Identifiers", "put-db-record-quoted-table-identifiers"),
		needless("maximum_batch_size", whyOneBatch, "Maximum Batch Size", "put-db-record-max-batch-size"),
		needless("database_session_autocommit", whyOneBatch, "Database Session AutoCommit", "database-session-autocommit"),
		needless("table_schema_cache_size", "The cache needs no tuning.", "Table Schema Cache Size", "table-schema-cache-size"),
	}
)
