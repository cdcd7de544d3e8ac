package database

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

const (
	migrationErrorAttribute = "migration.error"
	verifyTableType         = "VerifyTable"
)

func init() {
	specs = append(specs,
		stepSpec("IndexTable", (*migration.Migration).Index,
			"Builds the keys and indexes of a migrated table once it is loaded, sets its counters and gathers its statistics.",
			"A table with an index or a constraint that the target refused."),
		stepSpec("AddForeignKeys", (*migration.Migration).Link,
			"Adds and validates the foreign keys of a migrated table, and puts back those that were suspended for its load.",
			"A table with a key that does not hold."),
		stepSpec(verifyTableType, (*migration.Migration).Check,
			"Counts the rows of a migrated table on both sides and, where the migration asks for it, compares every value or, in an export, checksums.",
			"A table that differs from its source by more than the rows that were set aside."),
	)
}

// step does its work for one flowfile, and may be repeated.
type step func(*migration.Migration, context.Context, migration.Store, migration.Attributed) (problems []string, err error)

func stepSpec(name string, work step, summary, failure string) flow.ProcessorSpec {
	return flow.ProcessorSpec{
		Type: name, Summary: summary, Example: "migration: migration", Properties: []flow.Property{migrationProperty},
		Relationships: []flow.Relationship{
			{Name: "success", Description: "The flowfile, when the step is done."},
			{Name: "failure", Role: flow.Failure, Description: failure + " Hold it: the next start discards it and tries again."},
		},
		Attributes: []flow.Attribute{{Name: migrationErrorAttribute, Description: "On failure, what is wrong."}},
		New: func(config flow.Config) (flow.Processor, error) {
			service, err := migrationOf(config)
			if err == nil && service.Exports() && name != verifyTableType {
				err = fmt.Errorf("the service %s has a bucket as its target, which has no indexes or keys", service.config.Name())
			}
			return &migrationStep{service, work}, err
		},
	}
}

type migrationStep struct {
	migration *migrationService
	work      step
}

// Trigger takes as many small tables as it can in a moment, so that they share a commit.
func (s *migrationStep) Trigger(ctx context.Context, session *flow.Session) error {
	if ready, err := s.migration.ready(session); !ready {
		return err
	}
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		problems, err := s.work(s.migration.Migration, ctx, session, file)
		if err != nil {
			return stopUnlessTransient(err)
		}
		relationship := "success"
		if len(problems) > 0 {
			table, _ := file.Attribute(migration.TableAttribute)
			file.Set(migrationErrorAttribute, strings.TrimPrefix(fmt.Sprintf("%s: %.4000s", table, strings.Join(problems, "; ")), ": "))
			relationship = "failure"
		}
		if session.Transfer(file, relationship); time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}
