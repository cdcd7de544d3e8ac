package database

import (
	"slices"

	"github.com/levada-flow/levada/flow"
)

const startAtCurrent = "start_at_current_maximum_values"

func init() { specs = append(specs, queryDatabaseTableSpec, queryDatabaseTableRecordSpec) }

var queryDatabaseTableSpec = declareQueryDatabaseTable(flow.ProcessorSpec{
	Type:       "QueryDatabaseTable",
	Summary:    "Reads a table, or its new rows, to Avro.",
	Example:    "database: db\ntable_name: orders\nmaximum_value_columns: id\nmax_rows_per_flowfile: 100000\noutput_batch_size: 1",
	Properties: []flow.Property{needlessInAvro},
}, func(flow.Config) resultFormat { return avroResults("") })

var queryDatabaseTableRecordSpec = declareQueryDatabaseTable(flow.ProcessorSpec{
	Type:       "QueryDatabaseTableRecord",
	Summary:    "Reads a table, or its new rows, to a record writer.",
	Example:    "database: db\ntable_name: orders\nmaximum_value_columns: id\nrecord_writer: csv_out",
	Properties: recordResultProperties("qdbtr-"),
}, recordResults)

// declareQueryDatabaseTable adds what the two forms share.
func declareQueryDatabaseTable(spec flow.ProcessorSpec, formatOf func(flow.Config) resultFormat) flow.ProcessorSpec {
	spec.Description = "With maximum-value columns, later firings fetch only the rows beyond a high-water mark. " +
		"Its position commits with the rows, so a crash neither repeats nor skips one."
	spec.NiFi = flow.NiFi{Types: []string{spec.Type}, Differences: []string{
		differenceTuple, differenceState, differenceTypes, differenceNames,
		"With output_batch_size or maximum_number_of_fragments it reads ranges of a key, so a flowfile may be short of its rows.",
		"A column of text in a custom_query cannot be a maximum-value column.",
		"table_name is a name, never SQL; a subquery goes in custom_query.",
		"It stops the flow on a missing table or column.",
	}}
	spec.Input, spec.Serial = flow.InputForbidden, true
	spec.Properties = slices.Concat(fetchProperties, []flow.Property{
		{
			Name: "initial_load_strategy", Aliases: []string{"Initial Load Strategy"},
			Type: flow.Choice, Choices: []string{"start_at_beginning", startAtCurrent}, Default: "start_at_beginning",
			Description: "Whether the first firing fetches every row, or only notes the mark.",
		},
		{
			Name: "max_wait_time", Aliases: []string{"Max Wait Time"}, Type: flow.Duration, Default: "0s", Expression: true,
			Description: "The longest that a query may take, with the reading of its result. 0 is no limit.",
		},
		{
			Name:    "max_rows_per_flowfile",
			Aliases: []string{"Max Rows Per FlowFile", "Max Rows Per Flow File", "qdbt-max-rows"},
			Type:    flow.Integer, Default: "0", Expression: true,
			Description: "The most rows in one flowfile. 0 puts all of a firing's in one.",
		},
		{
			Name: "output_batch_size", Aliases: []string{"Output Batch Size", "qdbt-output-batch-size"},
			Type: flow.Integer, Default: "0", Expression: true,
			Description: "Sends flowfiles on in batches of this many, each read by a query of its own as the queue has room. " +
				"0 reads all in one query, and sends them on at its end.",
		},
		{
			Name: "maximum_number_of_fragments", Aliases: []string{"Maximum Number of Fragments", "qdbt-max-frags"},
			Type: flow.Integer, Default: "0", Expression: true,
			Description: "Ends a firing after this many flowfiles, and the rows that tie with the last. The next goes on from there. 0 is no limit.",
		},
	}, spec.Properties, []flow.Property{needlessFetchType}, needlessInResults)
	spec.Dynamic = initialMarkProperty
	spec.Relationships = []flow.Relationship{{Name: "success", Description: "The rows. A firing that finds none emits nothing."}}
	spec.Attributes = []flow.Attribute{
		{Name: "tablename", Description: "The table, as table_name gave it."},
		{Name: "querydbtable.row.count", Description: "The rows in this flowfile."},
		{Name: "record.count", Description: "The same."},
		{Name: "mime.type", Description: "The media type of the format."},
		{Name: "maxvalue.*", Description: "For each maximum-value column, in lower case, the mark up to which rows are being fetched."},
		{Name: lookBackAttribute, Description: "The look-back, if there is one. PutDatabaseRecord warns if it is to insert such rows."},
		{Name: "fragment.identifier", Description: "With max_rows_per_flowfile: the same for all flowfiles of a firing."},
		{Name: "fragment.index", Description: "With max_rows_per_flowfile: the flowfile's index, from 0."},
		{Name: "fragment.count", Description: "With max_rows_per_flowfile and no output_batch_size: the number of flowfiles."},
	}
	spec.Incremental, spec.Check = hasMark, checkQueryDatabaseTable
	spec.New = func(config flow.Config) (flow.Processor, error) {
		return &queryDatabaseTable{config: config, database: serviceOf(config), format: formatOf(config)}, nil
	}
	return spec
}

func checkQueryDatabaseTable(config flow.Config) []flow.Finding {
	findings := checkFetch(config)
	report := func(wrong bool, property, message string) {
		if wrong {
			findings = append(findings, flow.Finding{Property: property, Message: message})
		}
	}
	skips := config.Text("initial_load_strategy") == startAtCurrent
	report(skips && !hasMark(config), "initial_load_strategy", "there are no maximum values to start at; set maximum_value_columns")
	report(skips && len(config.Dynamic()) > 0, "initial_load_strategy", "initial.maxvalue says where to start too; keep one of them")
	report(config.Int("maximum_number_of_fragments") > 0 && !hasMark(config), "maximum_number_of_fragments", errNoMarkForFragments.Error())
	return findings
}
