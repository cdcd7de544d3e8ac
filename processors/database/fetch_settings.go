package database

import (
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/table/paging"
)

const (
	differenceTuple = "Several maximum-value columns compare as a tuple, and the first firing also fetches rows with NULL in them."
	differenceState = "NiFi's state is not imported; set initial.maxvalue to go on where it stopped."
)

// fetchProperties are those that a firing reads.
var fetchProperties = []flow.Property{
	databaseProperty,
	{
		Name: "table_name", Aliases: []string{"Table Name"}, Required: true, Expression: true, Subject: true,
		Description: "The table or view, as table or schema.table. A part in double quotes may hold any character.",
	},
	{
		Name: "schema_name", Expression: true, Subject: true,
		Description: "The table's schema, unless table_name has one. The default is the connection's.",
	},
	{
		Name: "custom_query", Aliases: []string{"Custom Query", "db-fetch-sql-query"}, Expression: true, Subject: true,
		Description: "A SELECT to read in place of the table. table_name is then its alias, and names its mark.",
	},
	{
		Name: "columns_to_return", Aliases: []string{"Columns to Return"}, Type: flow.List, Expression: true,
		Description: "The columns to select. The default is all of them. SQL expressions are allowed, unless it uses Expression Language.",
	},
	{
		Name: "maximum_value_columns", Aliases: []string{"Maximum-value Columns"}, Type: flow.List, Expression: true,
		Description: "The columns of the high-water mark. Several compare as a tuple, in this order.",
	},
	{
		Name: "additional_where_clause", Aliases: []string{"Additional WHERE Clause", "db-fetch-where-clause"},
		Expression: true, Subject: true, Description: "A condition in SQL that the rows must meet.",
	},
	{
		Name: "look_back", Expression: true,
		Description: "How far below the mark each firing starts, to catch late commits: " +
			"a duration for a date or a timestamp, else a number. Rows come again, so the target needs upsert.",
	},
}

var initialMarkProperty = &flow.Property{
	Name: initialMarkPrefix + "*", Expression: true,
	Description: "The mark of a maximum-value column, for as long as the state has none for the table.",
}

func hasMark(config flow.Config) bool { return config.IsSet("maximum_value_columns") }

func checkFetch(config flow.Config) (findings []flow.Finding) {
	report := func(property string, err error) {
		if err != nil && !strings.Contains(config.Text(property), "${") {
			findings = append(findings, flow.Finding{Property: property, Message: err.Error()})
		}
	}
	if config.IsSet("table_name") {
		_, err := parseTableName(config.Text("table_name"))
		report("table_name", err)
	}
	_, err := paging.ParseLookBack(config.Text("look_back"))
	report("look_back", err)
	tracks := hasMark(config)
	if !tracks && config.IsSet("look_back") {
		findings = append(findings, flow.Finding{Property: "look_back",
			Message: "there is no mark to look back from; set maximum_value_columns"})
	}
	if !tracks && len(config.Dynamic()) > 0 {
		findings = append(findings, flow.Finding{Message: "initial.maxvalue needs maximum_value_columns"})
	}
	return findings
}
