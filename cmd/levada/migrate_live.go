package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/processors"
)

// planningType is the processor that makes a flow a migration.
const planningType = "PlanMigration"

// liveMigration is the Migration service of a flow that is open.
type liveMigration interface {
	Report() *migration.Report
	Activity() (phase string, compared map[string]int64)
}

// watchMigration returns the built-in types. If the flow is a migration, opening it calls found.
func watchMigration(found func(liveMigration)) flow.Registry {
	registry := processors.Registry()
	planner := &registry.Processors[slices.IndexFunc(registry.Processors, func(spec flow.ProcessorSpec) bool { return spec.Type == planningType })]
	makePlanner := planner.New
	planner.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := makePlanner(config)
		if err == nil {
			found(config.Service("migration").(liveMigration))
		}
		return processor, err
	}
	return registry
}

// sight is a migration at one moment.
type sight struct {
	at time.Time
	// report is nil until there is a plan.
	report *migration.Report
	status flow.Status
	// starting is what comes before the flow moves, or is empty.
	starting string
	compared map[string]int64
}

func sightOf(live liveMigration, status flow.Status) sight {
	starting, compared := live.Activity()
	return sight{time.Now(), live.Report(), status, starting, compared}
}

// The stages of a migration once its flow moves.
const (
	copying   = "copying"
	indexing  = "building indexes"
	linking   = "adding foreign keys"
	verifying = "verifying"
)

func (s sight) stage() string {
	if s.starting != "" || s.report == nil {
		return cmp.Or(s.starting, "starting")
	}
	least := migration.Verified
	for _, t := range s.report.Tables {
		// A partitioned table only waits for its parts.
		if !t.Left && t.Strategy != "partitions" {
			least = min(least, t.Status)
		}
	}
	// A small table goes from loading straight to indexed.
	moving := s.busy("GenerateTableFetch", "ExecuteSQL", "SplitAvro", "PutDatabaseRecord", "ExportChunk")
	switch {
	case least < migration.Loading || least == migration.Loading && (moving || !s.busy("IndexTable")):
		return copying
	case least < migration.Indexed || s.busy("IndexTable"):
		return indexing
	case s.busy("AddForeignKeys"):
		return linking
	}
	return verifying
}

func (s sight) busy(types ...string) bool {
	return slices.ContainsFunc(s.status.Processors, func(p control.ProcessorStatus) bool {
		return (p.Tasks > 0 || p.Waiting != "") && slices.Contains(types, p.Type)
	})
}

// waits says why rows do not move faster, the gravest reason first.
func (s sight) waits() []string {
	var faults, others []string
	spooling := slices.ContainsFunc(s.report.Tables, isSpooling)
	for _, p := range s.status.Processors {
		full := strings.HasPrefix(p.Waiting, "for room")
		switch {
		case p.Waiting != "" && !full:
			faults = append(faults, strings.TrimSuffix(fmt.Sprintf("%s waits %s: %s", p.Name, p.Waiting, p.Error), ": "))
		case p.Type != "ExecuteSQL":
		case p.Writing >= longResult || spooling && p.Writing > 0:
			others = append(others, size(p.Writing)+" read, to be written when the query ends")
		case full:
			others = append(others, "reading waits for the target")
		}
	}
	return append(faults, others...)
}
