package database

import (
	"errors"
	"regexp"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/change"
)

func init() {
	specs = append(specs,
		captureSpec("CaptureChangePostgreSQL", "postgres", "Captures the changes of a PostgreSQL database from its write-ahead log.",
			"It makes a publication and a replication slot, which bear the name of the stream. The server keeps its log for the slot until that is dropped."),
		captureSpec("CaptureChangeMySQL", "mysql", "Captures the changes of a MySQL or MariaDB database from its binary log.",
			"What foreign keys cascade is not in that log; ApplyChanges repeats it."))
}

var streamName = regexp.MustCompile(`^levada_[a-z0-9_]{1,40}$`)

// captureOptions are those of a migration that a capture by itself has too.
func captureOptions() []plan.Option {
	return slices.DeleteFunc(plan.Options(), func(option plan.Option) bool { return option.Name != "tables" && option.Name != "exclude" })
}

func captureSpec(name, engine, summary, particulars string) flow.ProcessorSpec {
	return flow.ProcessorSpec{
		Type: name, Summary: summary,
		Description: "Each flowfile is a batch of whole transactions, in commit order, as Avro. The position commits with it, and only then is the server told. " +
			particulars + " With `--until-idle` it ends where the log did when the run began.",
		Example: "database: db\ntables: [orders, customers]",
		Input:   flow.InputForbidden, Serial: true, Ingests: true, Endless: true,
		Properties: slices.Concat([]flow.Property{
			{Name: databaseProperty.Name, Type: flow.Service, ServiceType: databaseProperty.ServiceType, Description: "The Database whose changes are captured."},
			{
				Name: migrationProperty.Name, Type: flow.Service, ServiceType: migrationProperty.ServiceType,
				Description: "In place of database and the choice of tables: any Migration service that follows the source.",
			},
		}, propertiesOf(captureOptions()), []flow.Property{
			{Name: "stream", Description: "The name of the stream: `levada_` and up to 40 lower-case letters, digits and `_`. The default is made from the repository and the processor."},
			{Name: "from_position", Description: "Where the first run begins, as `levada migrate --from-position` takes it. The default is the end of the log."},
			{Name: "batch_wait", Type: flow.Duration, Default: "20ms", Description: "How long a transaction waits for others to share its batch."},
			{Name: "batch_size", Type: flow.Size, Default: "4MiB", Description: "The size from which a batch takes no further transaction."},
		}),
		Relationships: []flow.Relationship{{Name: "success", Description: "The batches. Connect it with `ordered: true`, once for each target."}},
		Attributes: []flow.Attribute{
			{Name: change.StreamAttribute, Description: "The name of the stream."},
			{Name: change.NumberAttribute, Description: "The number of the batch, from 1."},
			{Name: change.PositionAttribute, Description: "The position in the log that follows it."},
			{Name: change.TimeAttribute, Description: "When its last transaction was committed."},
			{Name: change.TransactionsAttribute, Description: "The number of transactions."},
			{Name: "record.count", Description: "The number of changes."},
			{Name: "mime.type", Description: "application/avro-binary"},
		},
		Incremental: func(flow.Config) bool { return true },
		Check:       checkCapture,
		New:         func(config flow.Config) (flow.Processor, error) { return newCaptureChange(config, engine) },
	}
}

func checkCapture(config flow.Config) (findings []flow.Finding) {
	inMigration := config.IsSet(migrationProperty.Name)
	if inMigration == config.IsSet(databaseProperty.Name) {
		return []flow.Finding{{Message: "set either database or migration"}}
	}
	for _, name := range []string{"tables", "exclude", "stream", "from_position"} {
		if inMigration && config.IsSet(name) {
			findings = append(findings, flow.Finding{Property: name, Message: "the migration decides that; remove it"})
		}
	}
	if config.IsSet("stream") && !streamName.MatchString(config.Text("stream")) {
		findings = append(findings, flow.Finding{Property: "stream", Message: "it must be levada_ and up to 40 lower-case letters, digits and _"})
	}
	_, err := followSettings(config, captureOptions())
	return append(findings, findingsOf(err)...)
}

// followSettings reads the options that a processor outside a migration has as properties.
func followSettings(config flow.Config, options []plan.Option) (plan.Settings, error) {
	values := valuesOf(config, options)
	values["follow"] = []string{"true"}
	return plan.ParseSettings(values)
}

func findingsOf(err error) (findings []flow.Finding) {
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		for _, reason := range refusal.Reasons {
			findings = append(findings, flow.Finding{Message: reason})
		}
	}
	return findings
}
