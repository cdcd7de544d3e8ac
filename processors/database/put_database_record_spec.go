package database

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

const (
	failChunk          = "fail_chunk"
	statementAttribute = "use_statement_type_attribute"

	putErrorAttribute    = "putdatabaserecord.error"
	putColumnAttribute   = "putdatabaserecord.column"
	putRowAttribute      = "putdatabaserecord.row"
	putKeyAttribute      = "putdatabaserecord.key"
	putLoadedAttribute   = "putdatabaserecord.loaded"
	putRejectedAttribute = "putdatabaserecord.rejected"
	putSetAsideAttribute = "putdatabaserecord.setAside"
	putFormatAttribute   = "putdatabaserecord.format"
)

var loadStatements = []string{
	string(dialect.Insert), string(dialect.Upsert), string(dialect.InsertIgnore), string(dialect.Update), string(dialect.Delete),
}

var putDatabaseRecordSpec = flow.ProcessorSpec{
	Type:    "PutDatabaseRecord",
	Summary: "Loads the rows of a flowfile into a table, exactly once.",
	Description: "Rows go in by the database's bulk protocol, in one transaction with an entry in a ledger table on the target, " +
		"so a flowfile that is delivered again after a crash is not loaded again. " +
		"A row that the table cannot hold exactly goes to `failure`, and the others are loaded.",
	Example: "database: db\nrecord_reader: csv\ntable_name: orders\nstatement_type: upsert",
	NiFi: flow.NiFi{
		Types: []string{"PutDatabaseRecord"},
		Differences: []string{
			"It keeps a table, levada_ledger, on the target, so that a crash loads no row twice.",
			"A value that its column would round or cut is a bad row, unless a rule allows the change.",
			"With no delete_keys, delete goes by the primary key where there is one.",
			"A missing table or privilege, or fields that do not match, stop the flow, unless the table's name is an expression.",
			"A lost connection or a deadlock is tried again, and never goes to failure.",
			"Under rollback_on_failure a bad flowfile stops the flow.",
			"The statement type SQL is not supported; use PutSQL.",
		},
	},
	Properties: slices.Concat([]flow.Property{
		databaseProperty,
		optionalReader(),
		{
			Name: migrationProperty.Name, Type: flow.Service, ServiceType: migrationProperty.ServiceType,
			Description: "The Migration service that counts these rows, and stops the flow when too many are set aside.",
		},
		{
			Name: "table_name", Required: true, Expression: true,
			Description: "The table to write to, as `table` or `schema.table`. It must exist. A part in double quotes may hold any character.",
			Aliases:     []string{"Table Name", "put-db-record-table-name"},
		},
		{
			Name: "schema_name", Expression: true,
			Description: "The table's schema, unless table_name has one. The default is the connection's.",
			Aliases:     []string{"Schema Name", "put-db-record-schema-name"},
		},
		catalogName("put-db-record-catalog-name"),
		{
			Name: "statement_type", Type: flow.Choice, Default: string(dialect.Insert), Expression: true,
			Choices:       append(slices.Clone(loadStatements), statementAttribute),
			ChoiceAliases: map[string]string{"Use statement.type Attribute": statementAttribute},
			Description:   "What to do with each row. The last choice takes one of the others from the attribute `statement.type`.",
			Aliases:       []string{"Statement Type", "put-db-record-statement-type"},
		},
		{
			Name: "update_keys", Type: flow.List, Expression: true,
			Description: "The columns that identify a row for upsert, insert_ignore and update. " +
				"The default is the primary key or, for insert_ignore without one, every unique index. " +
				"Under insert they only name a bad row.",
			Aliases: []string{"Update Keys", "put-db-record-update-keys"},
		},
		{
			Name: "delete_keys", Type: flow.List, Expression: true,
			Description: "The columns that identify a row for delete. The default is the primary key or, if there is none, every field.",
			Aliases:     []string{"Delete Keys"},
		},
		{
			Name: "column_names", Expression: true,
			Description: "A JSON object that gives the column of each field whose name differs, such as `{\"Id\": \"id\"}`. " +
				"With it, even an empty one, names match only exactly.",
		},
		{
			Name: "rules", Type: flow.List, Expression: true,
			Description: "Lossy changes to values that their column would refuse, each as `NAME=ACTION` or `COLUMN:NAME=ACTION`, " +
				"such as `zero-date=null`.",
		},
		{
			Name: "binary_string_format", Type: flow.Choice, Choices: []string{"utf-8", "hexadecimal", "base64"}, Default: "utf-8", Expression: true,
			Description: "How a field of text spells the bytes for a binary column.",
			Aliases:     []string{"Binary String Format", "put-db-record-binary-format"},
		},
	}, translationProperties("put-db-record-translate-field-names"), []flow.Property{
		{
			Name: "unmatched_field_behavior", Type: flow.Choice, Default: "fail", NiFiDefault: "ignore", Choices: []string{"fail", "ignore"},
			ChoiceAliases: map[string]string{"Fail on Unmatched Fields": "fail", "Ignore Unmatched Fields": "ignore"},
			Description:   "What to do about a field that has no column. To ignore it drops its values.",
			Aliases:       []string{"Unmatched Field Behavior", "put-db-record-unmatched-field-behavior"},
		},
		{
			Name: "unmatched_column_behavior", Type: flow.Choice, Default: "fail", Choices: []string{"fail", "warn", "ignore"},
			ChoiceAliases: map[string]string{
				"Fail on Unmatched Columns": "fail", "Warn on Unmatched Columns": "warn", "Ignore Unmatched Columns": "ignore",
			},
			Description: "What to do about a NOT NULL column that has neither a default nor a field.",
			Aliases:     []string{"Unmatched Column Behavior", "put-db-record-unmatched-column-behavior"},
		},
		{
			Name: "max_wait_time", Type: flow.Duration,
			Description: "How long one transaction may take before it is rolled back and tried again. The default is no limit.",
			Aliases:     []string{"Max Wait Time", "put-db-record-query-timeout"},
		},
		{
			Name: "on_bad_row", Type: flow.Choice, Default: "set_aside", NiFiDefault: failChunk, Choices: []string{"set_aside", failChunk},
			Description: "Whether a bad row goes to `failure` alone, or takes its whole flowfile there with nothing loaded.",
		},
		rollbackOnFailure,
	}, ledgerProperties, needlessInPut),
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, once its rows are committed, unless every one of them was rejected."},
		{Name: "failure", Role: flow.Failure, Description: "Each rejected row as a flowfile of its own, or a flowfile that cannot be loaded at all."},
		{Name: "retry", Role: flow.Exhausted, Description: "A flowfile that met a transient fault at every attempt."},
	},
	Attributes: []flow.Attribute{
		{Name: putLoadedAttribute, Description: "On success, the number of rows loaded."},
		{Name: putRejectedAttribute, Description: "On success, the number of rows that went to failure."},
		{Name: putErrorAttribute, Description: "On failure, the reason."},
		{Name: putColumnAttribute, Description: "The column at fault, where that is known."},
		{Name: putRowAttribute, Description: "The number of the bad row in the flowfile that it came in, from 1."},
		{Name: putKeyAttribute, Description: "The bad row's key, such as `id=17`, if the table has one."},
		{Name: putSetAsideAttribute, Description: "On failure, the number of its rows that are not loaded."},
		{Name: putFormatAttribute, Description: "`avro` on a rejected row, which is then read as Avro whatever record_reader is."},
		{Name: "mime.type", Description: "That of Avro, on a rejected row."},
		{Name: "record.count", Description: "1 on a rejected row. On input, a count that the content does not match fails the flowfile."},
	},
	Check:    checkPutDatabaseRecord,
	Portable: loan.Always[flow.Config],
	New:      newPutDatabaseRecord,
}

func optionalReader() flow.Property {
	property := recordio.ReaderProperty("put-db-record-record-reader")
	property.Required = false
	property.Description = "The service that reads the content. With none, it is read as Avro."
	return property
}

func checkTargetTable(config flow.Config) (findings []flow.Finding) {
	if name := config.Text("table_name"); name != "" && !strings.Contains(name+" "+config.Text("schema_name"), "${") {
		if _, err := targetTable(config); err != nil {
			findings = append(findings, flow.Finding{Property: "table_name", Message: err.Error()})
		}
	}
	return findings
}

func checkPutDatabaseRecord(config flow.Config) []flow.Finding {
	findings := slices.Concat(checkTargetTable(config), checkLedger(config), checkTranslation(config))
	for _, text := range config.List("rules") {
		if _, err := rules.Parse(text); err != nil && !strings.Contains(text, "${") {
			findings = append(findings, flow.Finding{Property: "rules", Message: err.Error()})
		}
	}
	if _, err := columnNames(config); err != nil && !strings.Contains(config.Text("column_names"), "${") {
		findings = append(findings, flow.Finding{Property: "column_names", Message: err.Error()})
	}
	return findings
}
