package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/ui"
	"github.com/levada-flow/levada/processors"
)

// planningType is the processor that makes a flow a migration.
const planningType = "PlanMigration"

// liveMigration is a Migration service of a flow that is open. Each target has one.
type liveMigration interface {
	Report() *migration.Report
	Activity() (phase string, compared map[string]int64)
}

// migrationWatch has the Migration services of a flow, by the name of their planner.
// An edit of the running flow makes them anew.
type migrationWatch struct{ services sync.Map }

// registry returns the built-in types. Opening a flow with them fills the watch.
func (w *migrationWatch) registry() flow.Registry {
	registry := processors.Registry()
	planner := &registry.Processors[slices.IndexFunc(registry.Processors, func(spec flow.ProcessorSpec) bool { return spec.Type == planningType })]
	makePlanner := planner.New
	planner.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := makePlanner(config)
		if err == nil {
			w.services.Store(config.Name(), config.Service("migration").(liveMigration))
		}
		return processor, err
	}
	return registry
}

// look gives a sight for each target, and none if the flow is no migration.
func (w *migrationWatch) look(status flow.Status) []sight {
	var sights []sight
	for _, p := range status.Processors {
		if service, found := w.services.Load(p.Name); found && plansMigration(p) {
			live := service.(liveMigration)
			s := sight{at: time.Now(), number: numberIn(p.Name), report: live.Report()}
			// How a follower ended counts for more than the tidying up after it.
			if s.follow() == nil || !hasEnded(s.report) {
				s.starting, s.compared = live.Activity()
			}
			sights = append(sights, s)
		}
	}
	return lineUpTargets(sights, status)
}

// sight is the migration to one target at one moment.
type sight struct {
	at     time.Time
	number int
	// several says that there are other targets. Status lacks their processors and held queues.
	several bool
	// report is nil until there is a plan.
	report *migration.Report
	status flow.Status
	// starting is what comes before the flow moves, or is empty.
	starting string
	compared map[string]int64
}

// The stages of a migration once its flow moves.
const (
	copying   = "copying"
	indexing  = "building indexes"
	linking   = "adding foreign keys"
	verifying = "verifying"
	finished  = "finished"
)

func (s sight) stage() string {
	switch stage, _ := s.trouble(); {
	case stage != "":
		return string(stage)
	case s.starting != "" || s.report == nil:
		return cmp.Or(s.starting, "starting")
	case s.isPastCopy():
		return string(s.report.Follow.Stage)
	case s.several && hasEnded(s.report):
		return finished
	}
	least := migration.Verified
	for _, t := range s.report.Tables {
		// A partitioned table only waits for its parts.
		if !t.Left && t.Strategy != "partitions" {
			least = min(least, t.Status)
		}
	}
	// A small table goes from loading straight to indexed.
	moving := s.hasLent() || s.busy("GenerateTableFetch", "ExecuteSQL", "SplitAvro", "PutDatabaseRecord", "ExportChunk")
	switch {
	case least < migration.Loading || least == migration.Loading && (moving || !s.busy("IndexTable")):
		return copying
	case least < migration.Indexed || s.busy("IndexTable"):
		return indexing
	case s.report.Follow != nil:
		// Its other steps wait for the cut-over.
		return copying
	case s.busy("AddForeignKeys"):
		return linking
	}
	return verifying
}

func (s sight) busy(types ...string) bool {
	return slices.ContainsFunc(s.status.Processors, func(p control.ProcessorStatus) bool {
		return (p.Tasks > 0 || p.Waiting != "" && !ui.IsStandby(p.Waiting)) && slices.Contains(types, p.Type)
	})
}

// hasLent reports that chunks are with workers or on their way there, which no task here shows.
func (s sight) hasLent() bool {
	return s.status.Cluster != nil && s.status.Cluster.InHand+s.status.Cluster.Offered > 0
}

// waits says why rows do not move faster, the gravest reason first.
func (s sight) waits() []string {
	var faults, others []string
	spooling := slices.ContainsFunc(s.report.Tables, isSpooling)
	for _, p := range s.status.Processors {
		full := strings.HasPrefix(p.Waiting, "for room")
		switch {
		case p.Error == "" && (ui.IsStandby(p.Waiting) || s.report.Follow != nil && strings.HasPrefix(p.Waiting, "for its schedule")):
		case p.Waiting != "" && !full:
			faults = append(faults, strings.TrimSuffix(fmt.Sprintf("%s waits %s: %s", p.Name, p.Waiting, p.Error), ": "))
		case p.Type != "ExecuteSQL":
		case p.Writing >= longResult || spooling && p.Writing > 0:
			others = append(others, size(p.Writing)+" read, to be written when the query ends")
		case full && s.hasLent():
			others = append(others, "reading on this machine waits for the target")
		case full:
			others = append(others, "reading waits for the target")
		}
	}
	return append(faults, others...)
}
