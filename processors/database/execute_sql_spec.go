package database

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/format/avro"
)

func init() { specs = append(specs, executeSQLSpec, executeSQLRecordSpec) }

var executeSQLSpec = declareExecuteSQL(flow.ProcessorSpec{
	Type:    "ExecuteSQL",
	Summary: "Runs a statement and streams its result, of any size, to Avro.",
	Example: "database: db\nsql_query: SELECT id, total FROM orders\nmax_rows_per_flowfile: 100000",
	Properties: []flow.Property{
		{
			Name: "compression_format", Aliases: []string{"Compression Format", "compression-format"},
			Type: flow.Choice, Choices: avro.Codecs, Default: "none",
			Description: "The compression of the Avro blocks.",
		},
		needlessInAvro,
	},
}, func(config flow.Config) resultFormat { return avroResults(config.Text("compression_format")) })

var executeSQLRecordSpec = declareExecuteSQL(flow.ProcessorSpec{
	Type:       "ExecuteSQLRecord",
	Summary:    "Runs a statement and streams its result, of any size, to a record writer.",
	Example:    "database: db\nsql_query: SELECT id, total FROM orders\nrecord_writer: csv_out",
	Properties: recordResultProperties("esqlrecord-"),
}, recordResults)

// declareExecuteSQL adds what the two forms share.
func declareExecuteSQL(spec flow.ProcessorSpec, formatOf func(flow.Config) resultFormat) flow.ProcessorSpec {
	spec.Description = "The result is emitted whole or not at all: if the connection is cut, the statement runs again. " +
		"A statement that changes data runs on a write connection, and may run more than once."
	spec.NiFi = flow.NiFi{Types: []string{spec.Type}, Differences: []string{
		differenceTypes, differenceNames,
		"There is one statement and one result.",
		"The pre-query, the query and the post-query each commit by themselves.",
		"A lost connection is tried again, and never goes to failure.",
		"As a source, it stops the flow if the server refuses the statement.",
	}}
	spec.Input, spec.Ingests, spec.Portable = flow.InputOptional, true, loan.Always
	spec.Properties = slices.Concat([]flow.Property{
		databaseProperty,
		{
			Name: "sql_query", Aliases: []string{"SQL Query", "SQL select query"}, Expression: true, Subject: true,
			Description: "One statement, with ? for each parameter. The default is the input's content, up to 16 MiB.",
		},
		{
			Name: "sql_pre_query", Aliases: []string{"SQL Pre-Query", "sql-pre-query"}, Expression: true,
			Description: "Statements to run before it on the same connection, parted by semicolons.",
		},
		{
			Name: "sql_post_query", Aliases: []string{"SQL Post-Query", "sql-post-query"}, Expression: true,
			Description: "Statements to run on the same connection once the whole result is read.",
		},
		{
			Name: "max_wait_time", Aliases: []string{"Max Wait Time"}, Type: flow.Duration, Default: "0s", Expression: true,
			Description: "The longest that the statements may take, with the reading of the result. 0 is no limit.",
		},
		{
			Name:    "max_rows_per_flowfile",
			Aliases: []string{"Max Rows Per FlowFile", "Max Rows Per Flow File", "max_rows_per_flow_file", "esql-max-rows"},
			Type:    flow.Integer, Default: "0", Expression: true,
			Description: "The most rows in one flowfile. 0 puts the whole result in one.",
		},
		{
			Name: "output_batch_size", Aliases: []string{"Output Batch Size", "esql-output-batch-size"},
			Type: flow.Integer, Default: "0", Expression: true,
			Description: "Sends flowfiles on in batches of this many while the result is still being read. " +
				"After a fault their rows come again. 0 waits for the whole result.",
		},
		onlyDefault("content_output_strategy", "empty", "A statement with no result gives a flowfile with no rows."),
	}, spec.Properties, needlessInResults)
	spec.Dynamic = &flow.Property{
		Name: argumentPrefix + "*", Expression: true,
		Description: "Parameter N, from 1: sql.args.N.type (a JDBC type), sql.args.N.value (NULL if absent) " +
			"and sql.args.N.format. An attribute of the same name wins.",
	}
	spec.Relationships = []flow.Relationship{
		{Name: "success", Description: "The result. One with no rows is still a flowfile."},
		{Name: "failure", Role: flow.Failure, Description: "An input whose statement the server refuses, or whose result cannot be carried."},
	}
	spec.Attributes = []flow.Attribute{
		{Name: "executesql.row.count", Description: "The rows in this flowfile."},
		{Name: "record.count", Description: "The same."},
		{Name: "executesql.query.executiontime", Description: "Milliseconds until the result began."},
		{Name: "executesql.query.fetchtime", Description: "Milliseconds spent on this flowfile's rows."},
		{Name: "executesql.query.duration", Description: "The sum of those two."},
		{Name: "executesql.resultset.index", Description: "Always 0."},
		{Name: "executesql.error.message", Description: "Why an input went to failure."},
		{Name: "input.flowfile.uuid", Description: "The input's uuid."},
		{Name: "mime.type", Description: "The media type of the format."},
		{Name: "fragment.identifier", Description: "With max_rows_per_flowfile: the same for all parts of a result."},
		{Name: "fragment.index", Description: "With max_rows_per_flowfile: the part's index, from 0."},
		{Name: "fragment.count", Description: "With max_rows_per_flowfile and no output_batch_size: the number of parts."},
	}
	spec.Check = checkExecuteSQL
	spec.New = func(config flow.Config) (flow.Processor, error) {
		database := serviceOf(config)
		if database.snapshot && (config.IsSet("sql_pre_query") || config.IsSet("sql_post_query")) {
			return nil, errors.New("sql_pre_query and sql_post_query need a connection of their own, " +
				"which a service with snapshot: true cannot give; remove them or the snapshot")
		}
		return &executeSQL{config: config, database: database, format: formatOf(config)}, nil
	}
	return spec
}

func checkExecuteSQL(config flow.Config) (findings []flow.Finding) {
	if config.IsSource() && !config.IsSet("sql_query") {
		findings = append(findings, flow.Finding{Property: "sql_query",
			Message: "with no incoming connection there is no statement to run; set sql_query"})
	}
	if config.Int("output_batch_size") > 0 || strings.Contains(config.Text("output_batch_size"), "${") {
		findings = append(findings, flow.Finding{Property: "output_batch_size", Warning: true,
			Message: "this weakens exactly-once: after a crash or a cut connection, rows that were sent on come again; " +
				"leave it at 0, or load with statement_type: upsert"})
	}
	for _, property := range []string{"sql_pre_query", "sql_query", "sql_post_query"} {
		if script := config.Text(property); !strings.HasPrefix(script, "${") && changesData(dialect.SplitStatements(script)) {
			findings = append(findings, flow.Finding{Property: property, Warning: true,
				Message: "this weakens exactly-once: the change commits before the flow does, and after a crash " +
					"it is made again and the first result is lost; make sure that it is safe to repeat"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Dynamic())) {
		match, text := argumentName.FindStringSubmatch(name), config.Dynamic()[name]
		if match == nil {
			findings = append(findings, flow.Finding{Property: name,
				Message: "write sql.args.N.type, sql.args.N.value or sql.args.N.format, with N from 1"})
		} else if _, err := argumentKind(text); err != nil && match[2] == "type" && !strings.Contains(text, "${") {
			findings = append(findings, flow.Finding{Property: name, Message: err.Error()})
		}
	}
	return findings
}
