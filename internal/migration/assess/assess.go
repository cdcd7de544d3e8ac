// Package assess tells what a migration would meet, before it runs. It reads
// both databases, changes neither, and knows no engine.
package assess

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/throttle"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// tag is the comment by which a DBA can tell our statements from others.
const tag = "/* levada assess */ "

// Request says what to assess.
type Request struct {
	Settings plan.Settings
	Source   dialect.Database
	Target   plan.Target
	// Cores bounds the workers that are expected to gain anything.
	Cores int
	// Buckets is the most groups to divide the tables into, or 0.
	Buckets int
	// Scan reads the values that are at risk.
	Scan bool
	// Progress is told of rows as they are scanned, from several goroutines. It may be nil.
	Progress func(rows int64)
}

// Report is a whole assessment. Its JSON is documented.
type Report struct {
	Source   Profile `json:"source"`
	Target   Profile `json:"target"`
	Selected Size    `json:"selected"`
	// Score is from 0 to 100, and comes from the catalogues alone.
	Score    int           `json:"score"`
	Estimate Estimate      `json:"estimate"`
	Findings []schema.Note `json:"findings"`
	// Tables has the largest first.
	Tables         []Table  `json:"tables"`
	Traits         []Trait  `json:"traits"`
	LargestIndexes []Index  `json:"largest_indexes"`
	Capture        Capture  `json:"change_capture"`
	Buckets        []Bucket `json:"buckets,omitempty"`
	Scan           *Scan    `json:"scan,omitempty"`
}

// Profile describes one side.
type Profile struct {
	schema.Server
	Size Size `json:"size"`
	// Assumed says that only an engine was named.
	Assumed bool `json:"assumed"`
}

// Capture says how ready the source is for change capture.
type Capture struct {
	Ready        bool                  `json:"ready"`
	Requirements []dialect.Requirement `json:"requirements"`
}

// Run makes an assessment. Settings that cannot be met are a *plan.Refusal.
func Run(ctx context.Context, request Request) (*Report, error) {
	rate, err := throttle.Parse(request.Settings.MaxRate)
	if err != nil {
		return nil, fmt.Errorf("--max-rate: %w", err)
	}
	p, err := plan.Make(ctx, request.Settings, request.Source, request.Target)
	if err != nil {
		return nil, err
	}
	met, err := meetExisting(ctx, p, request.Target.Database)
	if err != nil {
		return nil, err
	}
	notes, err := unreadable(ctx, p, request.Source)
	if err != nil {
		return nil, err
	}
	notes = slices.Concat(notes, closedSchemas(p, met.adopted), met.notes)
	if isLoose(request.Source) && p.Source.Server.Engine != p.Target.Server.Engine && !request.Scan {
		notes = append(notes, schema.Note{
			Kind: schema.Caution, Subject: "the source", Text: "lets a column hold values of any type, and the target does not", Fix: "--scan",
		})
	}
	report := describe(estimator{p, request.Cores, rate}, notes, request.Buckets)
	report.Target.Assumed = request.Target.Database == nil
	if report.Capture, err = readiness(ctx, request.Source, p.Tables); err != nil {
		return nil, fmt.Errorf("ask the source about change capture: %w", err)
	}
	if !request.Scan {
		return report, nil
	}
	scanner := newScanner(request, p, met.adopted, rate)
	if report.Scan, err = scanner.scan(ctx); err != nil {
		return nil, err
	}
	report.Findings = append(report.Findings, scanner.notes...)
	if most := request.Settings.MaxRejects; most >= 0 && report.Scan.SetAside > most {
		report.Findings = append(report.Findings, schema.Note{
			Kind: schema.Caution, Subject: "the run", Fix: spelling.Flag("max-rejects", "unlimited"),
			Text: "would stop, since more than " + plural(most, "row") + " would be set aside",
		})
	}
	sortFindings(report.Findings)
	return report, nil
}

// describe is the part of a report that needs no database. The notes add to the plan's.
func describe(e estimator, notes []schema.Note, buckets int) *Report {
	p := e.plan
	tables := largestFirst(p.Tables)
	report := &Report{
		Source:   Profile{Server: p.Source.Server, Size: sizeOfAll(p.Source)},
		Target:   Profile{Server: p.Target.Server, Size: sizeOfAll(p.Target)},
		Selected: sizeOf(tables), Estimate: e.estimate(tables...), Findings: findings(p, notes),
		Traits: findTraits(tables), LargestIndexes: largestIndexes(tables),
	}
	report.Score = score(tables, report.Findings)
	for _, table := range tables {
		report.Tables = append(report.Tables, e.table(table))
	}
	if buckets > 0 {
		report.Buckets = e.buckets(buckets)
	}
	return report
}

func largestFirst(tables []*plan.Table) []*plan.Table {
	return slices.SortedStableFunc(slices.Values(tables), func(a, b *plan.Table) int {
		return cmp.Compare(effortOf(b).bytes, effortOf(a).bytes)
	})
}

func readiness(ctx context.Context, source dialect.Database, tables []*plan.Table) (Capture, error) {
	conn, err := source.Reader(ctx)
	if err != nil {
		return Capture{}, err
	}
	defer conn.Release()
	requirements, err := conn.Capture(ctx)
	keyless := 0
	for _, table := range tables {
		if lacksKey(table) {
			keyless++
		}
	}
	requirements = append(requirements, dialect.Requirement{
		What: "every table has a key", Met: keyless == 0,
		Fix: when(keyless > 0, "give a primary key to the "+plural(keyless, "table")+" with none"),
	})
	unmet := slices.ContainsFunc(requirements, func(r dialect.Requirement) bool { return !r.Met })
	return Capture{Ready: !unmet, Requirements: requirements}, err
}
