package database

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
)

const (
	putSQLError = "putsql.error"
	// nifiSQLError is where NiFi's flows look for the reason.
	nifiSQLError = "error.message"
)

func init() { specs = append(specs, putSQLSpec) }

var putSQLSpec = flow.ProcessorSpec{
	Type:    "PutSQL",
	Summary: "Runs a statement for each flowfile, exactly once.",
	Description: "Statements share a transaction with their entries in a ledger table on the target, so none runs again after a crash. " +
		"One that the server refuses goes to `failure` alone. Each `?` takes its value from the attributes `sql.args.N.type`, " +
		"`sql.args.N.value` and `sql.args.N.format`, as in ExecuteSQL. A statement that commits by itself, " +
		"as DDL does on MySQL and Oracle, may run twice.",
	Example: "database: db\nsql_statement: UPDATE orders SET sent = true WHERE id = ?",
	NiFi: flow.NiFi{Types: []string{"PutSQL"}, Differences: []string{
		"It keeps a table, levada_ledger, on the target, so that a crash runs no statement twice.",
		"A flowfile with fragment.identifier and no fragment.count runs by itself.",
		"A set of fragments that is incomplete when the flow ends goes to failure.",
		"BEGIN, COMMIT and a SET on its own are refused, and deferred constraints are checked at each statement.",
		"A lost connection or a deadlock is tried again, and never goes to failure.",
		"Under rollback_on_failure a bad flowfile stops the flow.",
		"The attributes error.code and error.sql.state are not written, and a flowfile goes on as a clone, with another uuid.",
	}},
	Properties: slices.Concat([]flow.Property{
		withAliases(databaseProperty, "JDBC Connection Pool"),
		{
			Name: "sql_statement", Aliases: []string{"SQL Statement", "putsql-sql-statement"}, Expression: true,
			Description: "The statement, with ? for each parameter. The default is the content, up to 16 MiB. " +
				"An expression is pasted in as it is, so give values as parameters.",
		},
		{
			Name: "batch_size", Aliases: []string{"Batch Size"}, Type: flow.Integer, Default: "100",
			Description: "The most flowfiles in one transaction, other than a set of fragments.",
		},
		{
			Name: "support_fragmented_transactions", Aliases: []string{"Support Fragmented Transactions"}, Type: flow.Boolean, Default: "true",
			Description: "Whether flowfiles with one fragment.identifier wait until fragment.count of them are there, " +
				"and then run in one transaction, in the order of fragment.index.",
		},
		{
			Name: "transaction_timeout", Aliases: []string{"Transaction Timeout"}, Type: flow.Duration,
			Description: "How long a set of fragments may be incomplete before it goes to `failure`. The default is no limit.",
		},
		{
			Name: "database_session_autocommit", Aliases: []string{"Database Session AutoCommit"}, Type: flow.Boolean, Default: "false",
			Description: "Whether a statement that does more than read or change rows runs outside a transaction, as VACUUM must. " +
				"After a crash it may then run again.",
		},
		rollbackOnFailure,
		onlyDefault("obtain_generated_keys", "false", "To get a generated key, run INSERT ... RETURNING in ExecuteSQL."),
	}, ledgerProperties),
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, once its statement is committed."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile whose statement is refused, with all of its set of fragments."},
		{Name: "retry", Role: flow.Exhausted, Description: "A flowfile that met a transient fault at every attempt."},
	},
	Attributes: []flow.Attribute{
		{Name: putSQLError, Description: "On failure, the reason."},
		{Name: nifiSQLError, Description: "The same."},
	},
	Due:   fragmentsDue,
	Check: checkPutSQL,
	New: func(config flow.Config) (flow.Processor, error) {
		database := serviceOf(config).Database
		generations, err := generationsOf(config, database)
		return &putSQL{config: config, database: database, generations: generations}, err
	},
}

func withAliases(property flow.Property, aliases ...string) flow.Property {
	property.Aliases = slices.Concat(property.Aliases, aliases)
	return property
}

func checkPutSQL(config flow.Config) []flow.Finding {
	findings := checkLedger(config)
	if config.Int("batch_size") == 0 {
		findings = append(findings, flow.Finding{Property: "batch_size", Message: "a batch needs at least one flowfile"})
	}
	if sql := config.Text("sql_statement"); sql != "" && !strings.Contains(sql, "${") {
		if err := checkAlone(dialect.SplitStatements(sql)); err != nil {
			findings = append(findings, flow.Finding{Property: "sql_statement", Message: err.Error()})
		}
	}
	if config.Bool("database_session_autocommit") {
		findings = append(findings, flow.Finding{Property: "database_session_autocommit", Warning: true,
			Message: "this weakens exactly-once: a statement that runs outside a transaction may run again after a crash"})
	}
	return findings
}
