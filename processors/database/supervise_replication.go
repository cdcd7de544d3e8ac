package database

import (
	"context"

	"github.com/levada-flow/levada/flow"
)

func init() { specs = append(specs, superviseReplicationSpec) }

var superviseReplicationSpec = flow.ProcessorSpec{
	Type:    "SuperviseReplication",
	Summary: "Stands by a migration that follows its source, until the cut-over.",
	Description: "It hands each target over from the copy to the log, measures the lag, watches for changes of the schema, " +
		"and carries out `levada cutover`.",
	Example:     "migration: migration",
	Input:       flow.InputForbidden,
	Serial:      true,
	Endless:     true,
	Properties:  []flow.Property{anyMigrationProperty},
	Incremental: func(flow.Config) bool { return true },
	New: func(config flow.Config) (flow.Processor, error) {
		service, err := migrationOf(config)
		return &superviseReplication{service}, err
	},
}

type superviseReplication struct{ migration *migrationService }

func (s *superviseReplication) Trigger(ctx context.Context, session *flow.Session) error {
	if err := s.migration.check(); err != nil {
		return err
	}
	group := s.migration.Group()
	again, err := group.Supervise(ctx, session)
	if err != nil {
		return stopUnlessTransient(err)
	}
	if !s.migration.Settings.Follow || group.Ended() {
		session.Yield()
		return nil
	}
	session.Await("for orders", again)
	session.Again()
	return nil
}
