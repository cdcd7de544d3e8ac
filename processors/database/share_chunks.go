package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, shareChunksSpec) }

// Each of these relationships is followed by a target's number.
const rowsRoute, loadedRoute = "rows", "loaded"

var shareChunksSpec = flow.ProcessorSpec{
	Type:    "ShareChunks",
	Summary: "Gives each chunk of a migration to every target that needs it, without copying its content.",
	Description: "It takes the chunks, the completions of GenerateTableFetch, and its own. For each number N in `targets` it has the relationships " +
		"`rowsN`, and `loadedN` for a table of which that target has had every chunk, however far the others are.",
	Example: "migration: migration\ntargets: [1, 2]",
	Serial:  true,
	Properties: []flow.Property{
		anyMigrationProperty,
		{Name: "targets", Type: flow.List, Required: true, Description: "The numbers of the Migration services."},
	},
	Relationships: []flow.Relationship{{Name: "complete", Role: flow.Completion, Description: "Connect it back to this processor."}},
	Attributes:    []flow.Attribute{{Name: migration.NumberAttribute, Description: "The target's number."}},
	Routes: func(config flow.Config) (routes []flow.Relationship) {
		for _, number := range config.List("targets") {
			routes = append(routes,
				flow.Relationship{Name: rowsRoute + number, Description: "Chunks for this target."},
				flow.Relationship{Name: loadedRoute + number, Description: "A flowfile for each table that it has loaded."})
		}
		return routes
	},
	New: func(config flow.Config) (flow.Processor, error) {
		service, err := migrationOf(config)
		return &shareChunks{service}, err
	},
}

var anyMigrationProperty = flow.Property{
	Name: migrationProperty.Name, Type: flow.Service, ServiceType: migrationProperty.ServiceType, Required: true,
	Description: "Any Migration service of the source.",
}

type shareChunks struct{ migration *migrationService }

func (s *shareChunks) Trigger(_ context.Context, session *flow.Session) error {
	if err := s.migration.check(); err != nil {
		return err
	}
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		if err := s.share(session, file); err != nil || time.Since(started) > trigger.Time {
			return err
		}
	}
	return nil
}

func (s *shareChunks) share(session *flow.Session, file *flow.FlowFile) error {
	attributes := maps.Collect(file.Attributes())
	_, ends := attributes["batch.held"]
	if attributes[migration.CopiesAttribute] == "" {
		if !ends {
			return flow.Fatal(fmt.Errorf("a flowfile is of no shared read; give the service %s a number", s.migration.config.Name()))
		}
		session.Transfer(file, loadedRoute+attributes[migration.NumberAttribute])
		return nil
	}
	shares, err := s.migration.Group().Share(session, attributes)
	if err != nil {
		return stopUnlessTransient(err)
	}
	for _, number := range slices.Sorted(maps.Keys(shares)) {
		batch := loadOf(session, shares[number], ends)
		if ends {
			session.Seal(batch)
			continue
		}
		// No child, which would hold up the end of the read, and with that the other targets.
		chunk := session.Create(nil)
		for name, value := range shares[number] {
			chunk.Set(name, value)
		}
		content := session.Write(chunk)
		if err := content.Share(file, 0, file.Size()); err != nil {
			return err
		}
		if err := content.Close(); err != nil {
			return err
		}
		session.Join(chunk, batch)
		session.Transfer(chunk, rowsRoute+strconv.Itoa(number))
	}
	session.Remove(file)
	return nil
}

// loadOf returns the batch of one target's load of a table. The state has it until the last use.
func loadOf(session *flow.Session, chunk map[string]string, last bool) (batch flow.Batch) {
	key, generation := "."+chunk[migration.NumberAttribute]+"/"+chunk[migration.TableAttribute], chunk[migration.GenerationAttribute]
	var opened string
	if _, err := fmt.Sscan(session.State()[key], &opened, &batch); err != nil || opened != generation {
		session.Seal(batch)
		attributes := map[string]string{}
		for _, name := range []string{migration.StepAttribute, migration.NumberAttribute, migration.TableAttribute, migration.GenerationAttribute} {
			attributes[name] = chunk[name]
		}
		batch = session.OpenBatch(nil, attributes)
		session.SetState(key, fmt.Sprint(generation, " ", batch))
	}
	if last {
		session.SetState(key, "")
	}
	return batch
}
