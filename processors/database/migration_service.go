package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

func migrationSpec() flow.ServiceSpec {
	properties := []flow.Property{
		{Name: "source", Type: flow.Service, ServiceType: "Database", Required: true, Description: "The Database to read, which needs `snapshot: true`."},
		{Name: "target", Type: flow.Service, ServiceType: "Database", Description: "The Database to write, which needs `skip_foreign_keys: true`."},
		{Name: "bucket", Description: "For an export, in place of target: an s3://, gs://, azblob:// or file:// URL."},
		{
			Name: "history", Type: flow.Boolean, Default: "false",
			Description: "With follow, the target keeps every change as a row, and is no copy. A bucket that follows always does.",
		},
		{
			Name: "number", Type: flow.Integer, Default: "0",
			Description: "From 1, for a migration whose rows come through ShareChunks: one of several with the same source, or one that follows. " +
				"It names the target's records, so it must not change.",
		},
	}
	return flow.ServiceSpec{
		Type:    "Migration",
		Summary: "The plan of a migration, and the durable status of each of its tables.",
		Description: "A flow has one for each target, each with one PlanMigration. `levada migrate --print-flow` shows how the processors that use it are wired, " +
			"and `levada migrate --help` what each setting does.",
		Example:    "source: db\nbucket: s3://lake/shop\ntables: [orders, customers]",
		Properties: append(properties, propertiesOf(plan.Options())...),
		Check: func(config flow.Config) (findings []flow.Finding) {
			if config.IsSet("target") == config.IsSet("bucket") {
				return []flow.Finding{{Message: "set either target or bucket"}}
			}
			if config.Bool("follow") && config.Int("number") == 0 {
				findings = append(findings, flow.Finding{Property: "follow", Message: "it needs a number, and the flow that levada migrate --follow --print-flow prints"})
			}
			if _, err := bucket.Parse(config.Text("bucket")); err != nil && config.IsSet("bucket") {
				findings = append(findings, flow.Finding{Property: "bucket", Message: err.Error()})
			}
			_, err := settingsOf(config)
			return append(findings, findingsOf(err)...)
		},
		New: func(config flow.Config) (io.Closer, error) { return &migrationService{config: config}, nil },
	}
}

func propertiesOf(options []plan.Option) (properties []flow.Property) {
	types := map[plan.OptionForm]flow.PropertyType{plan.Single: flow.Text, plan.Switch: flow.Boolean, plan.Repeated: flow.List}
	for _, option := range options {
		if !option.OfFlow {
			properties = append(properties, flow.Property{
				Name: propertyOf(option), Type: types[option.Form], Default: option.Default,
				Description: fmt.Sprintf("As `levada migrate --%s`.", option.Name),
			})
		}
	}
	return properties
}

func propertyOf(option plan.Option) string { return strings.ReplaceAll(option.Name, "-", "_") }

func settingsOf(config flow.Config) (plan.Settings, error) {
	settings, err := plan.ParseFor(valuesOf(config, plan.Options()), config.IsSet("bucket"))
	if err == nil && config.Bool("history") {
		return settings.AsHistory()
	}
	return settings, err
}

func valuesOf(config flow.Config, options []plan.Option) plan.Values {
	values := plan.Values{}
	for _, option := range options {
		switch name := propertyOf(option); {
		case option.OfFlow || !config.IsSet(name):
		case option.Form == plan.Repeated:
			values[option.Name] = config.List(name)
		default:
			values[option.Name] = []string{config.Text(name)}
		}
	}
	return values
}

var migrationProperty = flow.Property{
	Name: "migration", Type: flow.Service, ServiceType: "Migration", Required: true, Description: "The Migration service.",
}

// migrationService is set up by the first processor that uses it, when its databases exist.
type migrationService struct {
	*migration.Migration
	config flow.Config
	source *service
	setUp  sync.Once
	fault  error
	// planned says that the flow has a PlanMigration.
	planned bool
}

func migrationOf(config flow.Config) (*migrationService, error) {
	s := config.Service(migrationProperty.Name).(*migrationService)
	s.setUp.Do(func() { s.fault = s.open() })
	return s, s.fault
}

func (s *migrationService) open() error {
	settings, err := settingsOf(s.config)
	if err != nil {
		return err
	}
	source := s.config.Service("source").(*service)
	if !source.snapshot {
		return fmt.Errorf("a migration reads from one snapshot; give the service %s snapshot: true", s.config.Text("source"))
	}
	setup := migration.Setup{
		Settings: settings, Source: source.Database, SourceLog: source.log(),
		Snapshot: source.openView, Read: source.Reader, Disk: s.config.Disk, Log: s.config.Log(),
		Number: int(s.config.Int("number")), Address: s.config.Text("bucket"), Values: valuesOf(s.config, plan.Options()),
		RepositoryID: s.config.RunID(), EndSnapshot: source.endView, Throttle: source.limiter.Leaser,
	}
	if s.config.IsSet("target") {
		target := s.config.Service("target").(*service)
		setup.Target, setup.Address = target.Database, target.address
	} else if location, err := bucket.Parse(s.config.Text("bucket")); err != nil {
		return err
	} else if setup.Bucket, err = bucket.Open(context.Background(), location, bucket.Options{}); err != nil {
		return err
	}
	s.source = source
	s.Migration, err = source.group.Join(setup)
	return err
}

func (s *migrationService) Close() error {
	if s.Migration == nil {
		return nil
	}
	if s.Group().Close(); !s.Exports() {
		return nil
	}
	return s.Bucket.Close()
}

// StaysHome, since the coordinator keeps the records for every worker.
func (*migrationService) StaysHome() {}

// check fails in a flow where nothing has made the plan.
func (s *migrationService) check() error {
	if !s.planned {
		return flow.Fatal(fmt.Errorf("the flow has no PlanMigration for the service %s; add one", s.config.Name()))
	}
	return nil
}

// ready is check for a processor of one target. If the others go on without that one, it has the processor wait.
func (s *migrationService) ready(session *flow.Session) (bool, error) {
	reason, absent := s.Absent()
	if absent {
		session.Await(reason, nil)
	}
	return s.planned && !absent, s.check()
}

// stopUnlessTransient is for the steps of a migration, which have no flowfile to blame.
func stopUnlessTransient(err error) error {
	_, refused := errors.AsType[*plan.Refusal](err)
	_, stop := errors.AsType[migration.Stop](err)
	if err != nil && (refused || stop || dialect.IsRefusal(err) || bucket.CauseOf(err) != bucket.Transient) {
		return flow.Fatal(err)
	}
	if dialect.CauseOf(err) == dialect.ViewLost {
		return flow.Fatal(err)
	}
	return stopIfHopeless(err)
}
