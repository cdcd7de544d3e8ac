package database

import (
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

const (
	updateKeyPrefix  = "updatedatabasetable-"
	createIfMissing  = "create_if_not_exists"
	updateTableError = "record.error.message"
)

func init() { specs = append(specs, updateDatabaseTableSpec) }

var updateDatabaseTableSpec = flow.ProcessorSpec{
	Type:    "UpdateDatabaseTable",
	Summary: "Creates a table for the fields of a flowfile, or adds the columns that it lacks.",
	Description: "It never changes or drops a column, and loads no row: put PutDatabaseRecord after it. " +
		"Columns get the lengths and precision that the fields have, and the types that `levada migrate` would choose.",
	Example: "database: db\nrecord_reader: csv\ntable_name: orders\ncreate_table_strategy: create_if_not_exists\nprimary_key_fields: id",
	NiFi: flow.NiFi{Types: []string{"UpdateDatabaseTable"}, Differences: []string{
		"Columns keep the lengths and the precision of their fields.",
		"A new column is named as its field is, with its underscores, also under translate_field_names.",
		"Only the columns of the primary key are NOT NULL.",
		"A flowfile fails if text such as 00501 would go into a column for numbers.",
		"A lost connection is tried again, and a missing privilege stops the flow.",
	}},
	Serial: true,
	Properties: slices.Concat([]flow.Property{
		withAliases(databaseProperty, updateKeyPrefix+"dbcp-service"),
		recordio.ReaderProperty(),
		{
			Name: "table_name", Aliases: []string{"Table Name", updateKeyPrefix + "table-name"}, Required: true, Expression: true,
			Description: "The table, as `table` or `schema.table`. A part in double quotes may hold any character.",
		},
		{
			Name: "schema_name", Aliases: []string{"Schema Name", updateKeyPrefix + "schema-name"}, Expression: true,
			Description: "The table's schema, unless table_name has one. It must exist. The default is the connection's.",
		},
		catalogName(updateKeyPrefix + "catalog-name"),
		{
			Name: "create_table_strategy", Aliases: []string{"Create Table Strategy", updateKeyPrefix + "create-table"},
			Type: flow.Choice, Choices: []string{"fail_if_not_exists", createIfMissing}, Default: "fail_if_not_exists",
			Description: "Whether a missing table sends the flowfile to `failure`, or is created.",
		},
		{
			Name: "primary_key_fields", Aliases: []string{"Primary Key Fields", updateKeyPrefix + "primary-keys"}, Type: flow.List, Expression: true,
			Description: "The fields that are the primary key of a table that it creates.",
		},
	}, translationProperties(updateKeyPrefix+"translate-field-names"), []flow.Property{
		{
			Name: "quote_table_identifiers", Aliases: []string{updateKeyPrefix + "quoted-table-identifiers"}, Type: flow.Boolean, Default: "false",
			Description: "Whether a new table keeps the letter case of its name. If not, it gets the one that the server gives a name with no quotes.",
		},
		{
			Name: "quote_column_identifiers", Aliases: []string{updateKeyPrefix + "quoted-column-identifiers"}, Type: flow.Boolean, Default: "false",
			Description: "The same for a new column.",
		},
		{
			Name: "update_field_names", Aliases: []string{updateKeyPrefix + "update-field-names"}, Type: flow.Boolean, Default: "false",
			Description: "Whether to write the rows again with record_writer, where a field is not named exactly as its column is.",
		},
		optionalWriter(),
		{
			Name: "query_timeout", Aliases: []string{updateKeyPrefix + "query-timeout"}, Type: flow.Integer, Default: "0", Expression: true,
			Description: "The seconds that changing the table may take before it is tried again. 0 is no limit.",
		},
		needless("database_type", whyNoType, "Database Type", "db-type"),
	}),
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, once the table has a column for each of its fields."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile that cannot be read, whose table cannot be made or changed, or whose leading zeros a column would drop."},
	},
	Attributes: []flow.Attribute{
		{Name: "output.table", Description: "The table, as table_name gave it."},
		{Name: updateTableError, Description: "Why an input went to failure."},
		{Name: "record.count", Description: "The number of rows, if they were written again."},
		{Name: "mime.type", Description: "The media type of the format, likewise."},
	},
	Check: func(config flow.Config) []flow.Finding {
		findings := slices.Concat(checkTargetTable(config), checkTranslation(config))
		if config.Bool("update_field_names") && !config.IsSet("record_writer") {
			findings = append(findings, flow.Finding{Property: "update_field_names", Message: "the rows cannot be written again; set record_writer"})
		}
		return findings
	},
	New: func(config flow.Config) (flow.Processor, error) {
		return &updateDatabaseTable{config: config, database: serviceOf(config)}, nil
	},
}

func optionalWriter() flow.Property {
	property := recordio.WriterProperty(updateKeyPrefix + "record-writer")
	property.Required, property.Description = false, "The service that writes the rows under update_field_names."
	return property
}
