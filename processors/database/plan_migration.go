package database

import (
	"context"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
)

func init() { specs = append(specs, planMigrationSpec) }

var planMigrationSpec = flow.ProcessorSpec{
	Type:    "PlanMigration",
	Summary: "Plans a migration and makes its tables, then says whenever work is due.",
	Description: "At each start, before anything else moves, it reads both catalogues, refuses what cannot be done, takes the snapshot " +
		"and readies the target or the bucket. When the flow goes idle it begins the next phase, or ends the run.",
	Example:       "migration: migration",
	Input:         flow.InputForbidden,
	Serial:        true,
	Properties:    []flow.Property{migrationProperty},
	Relationships: []flow.Relationship{{Name: "success", Description: "An empty flowfile for ListDatabaseTables, when work is due."}},
	Attributes:    []flow.Attribute{{Name: migration.StepAttribute, Description: "Always list."}},
	// It has nothing to fetch twice.
	Incremental: func(flow.Config) bool { return true },
	New: func(config flow.Config) (flow.Processor, error) {
		service, err := migrationOf(config)
		if err != nil {
			return nil, err
		}
		return &planMigration{service}, nil
	},
}

type planMigration struct{ migration *migrationService }

func (p *planMigration) Start(ctx context.Context, session *flow.Session) error {
	if p.migration.planned {
		return flow.Fatal(fmt.Errorf("the service %s has another PlanMigration; keep one", p.migration.config.Name()))
	}
	// The first starts all that have this source.
	source := p.migration.source
	if !source.started {
		if err := source.group.Start(ctx, session); err != nil {
			return stopUnlessTransient(err)
		}
	}
	session.OnCommit(func() { p.migration.planned, source.started = true, true })
	signal(session, len(p.migration.Due()) > 0)
	return nil
}

func (*planMigration) Trigger(context.Context, *flow.Session) error { return nil }

func (p *planMigration) Settle(_ context.Context, session *flow.Session, held int64) error {
	due, err := p.migration.Settle(session, held)
	signal(session, due)
	return flow.Fatal(err)
}

func signal(session *flow.Session, due bool) {
	if due {
		file := session.Create(nil)
		file.Set(migration.StepAttribute, string(migration.List))
		session.Transfer(file, "success")
	}
}
