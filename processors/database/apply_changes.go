package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, applyChangesSpec) }

// applyOptions are those of a migration that ApplyChanges by itself has too.
func applyOptions() []plan.Option {
	return slices.DeleteFunc(plan.Options(), func(option plan.Option) bool { return !option.Maps || option.Name == "query" })
}

var applyChangesSpec = flow.ProcessorSpec{
	Type:    "ApplyChanges",
	Summary: "Applies the batches of a CaptureChange processor to a database, exactly once and in order.",
	Description: "A reader of the target never sees a part of a transaction. A change that cannot be applied stays queued, and stops the flow; " +
		"in a migration, only its own target. By itself it needs the tables to exist on the target, with the rows that the source had when the capture began.",
	Example: "source: db\ndatabase: db\nrename_table: [orders=orders_copy]",
	Serial:  true,
	Properties: append([]flow.Property{
		{
			Name: databaseProperty.Name, Type: flow.Service, ServiceType: databaseProperty.ServiceType,
			Description: "The Database to write, which needs `skip_foreign_keys: true`.",
		},
		{
			Name: "source", Type: flow.Service, ServiceType: databaseProperty.ServiceType,
			Description: "The Database that the changes come from, for its catalogue, for filters and for values that its log leaves out.",
		},
		{Name: migrationProperty.Name, Type: flow.Service, ServiceType: migrationProperty.ServiceType, Description: "The Migration service, in place of source, database and the settings."},
		{Name: "record_writer", Type: flow.Service, ServiceType: recordio.WriterType, Description: "For a migration to a bucket: the writer that its ExportChunk has."},
	}, propertiesOf(applyOptions())...),
	Relationships: []flow.Relationship{{Name: "success", Description: "Each batch, once the target has it."}},
	Check: func(config flow.Config) []flow.Finding {
		inMigration := config.IsSet(migrationProperty.Name)
		if inMigration == config.IsSet(databaseProperty.Name) || inMigration == config.IsSet("source") {
			return []flow.Finding{{Message: "set either source and database, or migration"}}
		}
		_, err := followSettings(config, applyOptions())
		return findingsOf(err)
	},
	New: func(config flow.Config) (flow.Processor, error) {
		if !config.IsSet(migrationProperty.Name) {
			return &applyAlone{config: config, source: config.Service("source").(*service), target: serviceOf(config)}, nil
		}
		service, err := migrationOf(config)
		if err == nil && !service.Settings.Follow {
			err = fmt.Errorf("the service %s does not follow its source; give it follow: true", service.config.Name())
		}
		if err == nil && service.Exports() != config.IsSet("record_writer") {
			err = errors.New("set record_writer for a migration to a bucket, and for no other")
		}
		return &applyInMigration{service, recordio.WriterOf(config)}, err
	},
}

// bytesPerApply bounds what one transaction of the target takes on, beyond its first batch.
const bytesPerApply = 64 << 20

// takenBatches are the inputs of one trigger.
type takenBatches struct {
	session *flow.Session
	files   []*flow.FlowFile
	batches []migration.Batch
	// content is that of the batch which is being read.
	content io.Closer
}

func takeBatches(session *flow.Session, most int64) (*takenBatches, error) {
	taken := &takenBatches{session: session}
	for size := int64(0); size < most; {
		file := session.Get()
		if file == nil {
			break
		}
		text, _ := file.Attribute(change.NumberAttribute)
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, flow.Fatal(fmt.Errorf("a flowfile has no %s, so it is not from a CaptureChange processor; drop it with levada queue drop", change.NumberAttribute))
		}
		batch := migration.Batch{Batch: apply.Batch{Number: number, Open: func() (change.Source, error) { return taken.open(file) }}, Bytes: file.Size()}
		batch.Position, _ = file.Attribute(change.PositionAttribute)
		text, _ = file.Attribute(change.TimeAttribute)
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
			batch.Time = at.UnixMicro()
		}
		taken.files, taken.batches, size = append(taken.files, file), append(taken.batches, batch), size+file.Size()
	}
	return taken, nil
}

// open frees the buffer of the batch before, which would otherwise last as long as the session.
func (t *takenBatches) open(file *flow.FlowFile) (change.Source, error) {
	if t.content != nil {
		_ = t.content.Close() // it was only read
	}
	content := t.session.Read(file)
	t.content = content
	reader, err := change.NewReader(content)
	if errors.Is(err, avro.ErrMalformed) {
		return nil, &apply.Halt{Reason: "a flowfile is no batch of changes: " + err.Error()}
	}
	return reader, err
}

// dispose leaves those queued that are not done.
func (t *takenBatches) dispose(outcome apply.Outcome) {
	for _, count := range outcome.Changes {
		t.session.Count(count)
	}
	for i, file := range t.files {
		if i < outcome.Done {
			t.session.Transfer(file, "success")
		} else {
			t.session.Keep(file)
		}
	}
}

type applyInMigration struct {
	migration *migrationService
	writer    recordio.WriterService
}

func (a *applyInMigration) Trigger(ctx context.Context, session *flow.Session) error {
	if ready, err := a.migration.ready(session); !ready {
		return err
	}
	turn := a.migration.TakeTurn()
	if turn.Reason != "" {
		session.Await(turn.Reason, turn.Until)
		return nil
	}
	defer turn.End()
	most := int64(bytesPerApply)
	if a.writer != nil {
		most = migration.GatherBytes
		a.migration.EncodeWith(func(out io.Writer, shape *record.Schema, textColumns []string) (record.Writer, error) {
			file := session.Create(nil) // for the writer's expressions
			defer session.Remove(file)
			names, _ := json.Marshal(append([]string{}, textColumns...))
			file.Set(migration.TextColumnsAttribute, string(names))
			return a.writer.Create(file, out, shape)
		})
	}
	taken, err := takeBatches(session, most)
	if err != nil {
		return err
	}
	outcome, err := a.migration.Apply(ctx, session, taken.batches)
	taken.dispose(outcome)
	return err
}
