// Package verify compares every value of a table with its copy.
//
//  1. Each value is written in a canonical form, which is equal for two values if
//     they mean the same. The load's conversions have no part in that; only the
//     dialects' readers and the rules that the user named are shared with it.
//  2. Rows are hashed, and the hashes are added up in buckets chosen by the key. A
//     sum knows no order and counts repeats, so neither server sorts or compares.
//  3. Only if buckets differ are the tables read again. The hashes in those buckets
//     are sorted on disk and cancelled one against one, which leaves the differences.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Checker compares tables of one source with one target. Any number of calls may
// run at once, and together they read through at most Workers connections on each side.
type Checker struct {
	Source, Target dialect.Database
	// Read leases the source's connections, from a snapshot if there is one.
	Read dialect.Leaser
	// ReadTarget does so for the target's. It is nil for Target.Reader, and for a repair.
	ReadTarget dialect.Leaser
	Workers    int
	// Scratch is a directory for files that go when the process does.
	Scratch string
	// Progress is told of rows of the source as they are first read, by any goroutine.
	// A negative number takes back rows that will be read again. It may be nil,
	// and hears nothing of a repair or of a Job with Keys.
	Progress func(table *plan.Table, rows int64)
	// Examples is the most that a Result has. Zero means DefaultExamples.
	Examples int

	prepared sync.Once
	limits   limits
	// Each of these has a token for a comparison or a connection that is in use.
	running, sourceSlots, targetSlots chan struct{}

	mu sync.Mutex
	// catalogue is the target's, once a repair has needed it.
	catalogue *schema.Catalogue
}

// DefaultExamples is the number of rows that a Result names, unless more are asked for.
const DefaultExamples = 10

// Job is one table to compare.
type Job struct {
	Table *plan.Table
	// Target is the table as the target's catalogue has it now, or nil if there is none.
	Target *schema.Definition
	// Repair makes the target's rows those of the source, and compares again.
	Repair bool
	// Keys, unless it is nil, limits a comparison to the rows with these values of the
	// table's Identity, as the source has them. It reads no others, and cannot repair.
	// But a table whose key SQL cannot spell is compared whole.
	Keys []record.Row
}

// Result is what a comparison found. It is a stored format.
type Result struct {
	SourceRows int64 `json:"source_rows"`
	TargetRows int64 `json:"target_rows"`
	// Missing rows are only in the source, and Extra ones only in the target.
	// Different ones have the same key and other values.
	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	Different int64 `json:"different"`
	// Examples are the first few, each cut short.
	Examples []Difference `json:"examples,omitempty"`
	// Fault says why the rows could not be compared, such as a missing table or column.
	Fault string `json:"fault,omitempty"`
	// Repaired counts the rows that were mended. The rest is what is left then.
	Repaired int64 `json:"repaired,omitempty"`
	// Obstacle says why a repair left something undone, for one row of perhaps many.
	Obstacle string `json:"obstacle,omitempty"`
}

// Difference is one row.
type Difference struct {
	// Kind is "missing", "extra" or "different".
	Kind string `json:"kind"`
	// Row is its key, such as id=17, or with no key its values.
	Row     string   `json:"row"`
	Columns []Values `json:"columns,omitempty"`
}

// Values are the two sides of one column.
type Values struct {
	Column string `json:"column"`
	Source string `json:"source"`
	Target string `json:"target"`
}

// Clean reports that the two hold the same rows.
func (r Result) Clean() bool { return r.differences() == 0 && r.Fault == "" }

func (r Result) differences() int64 { return r.Missing + r.Extra + r.Different }

// String sums it up in a phrase.
func (r Result) String() string {
	if r.Fault != "" {
		return r.Fault
	}
	var parts []string
	add := func(rows int64, word string) {
		if rows > 0 {
			parts = append(parts, humanize.Comma(rows)+" "+word)
		}
	}
	add(r.Missing, "missing")
	add(r.Extra, "extra")
	add(r.Different, "different")
	if len(parts) == 0 {
		parts = []string{"same"}
	}
	if r.Repaired > 0 {
		return strings.Join(parts, ", ") + " after repairing " + humanize.Comma(r.Repaired)
	}
	return strings.Join(parts, ", ")
}

// String is one line.
func (d Difference) String() string {
	var columns []string
	for _, c := range d.Columns {
		columns = append(columns, fmt.Sprintf("%s is %s in the source and %s in the target", showName(c.Column), c.Source, c.Target))
	}
	if len(columns) == 0 {
		return d.Kind + " " + d.Row
	}
	return d.Kind + " " + d.Row + ": " + strings.Join(columns, "; ")
}

// Compare reads both tables. Its errors are the databases' and the disk's.
func (c *Checker) Compare(ctx context.Context, job Job) (Result, error) {
	if job.Repair && job.Keys != nil {
		return Result{}, errors.New("a comparison by keys cannot repair; compare the whole table")
	}
	c.prepared.Do(c.prepare)
	if err := take(ctx, c.running); err != nil {
		return Result{}, err
	}
	defer func() { <-c.running }()
	if job.Target == nil {
		return Result{Fault: "the target has no table " + job.Table.Wanted.Name.String()}, nil
	}
	pairs, lacking := job.Table.PairWith(job.Target)
	if len(lacking) > 0 {
		return Result{Fault: "the target has no column " + strings.Join(lacking, ", ")}, nil
	}
	pairs = slices.DeleteFunc(pairs, func(pair plan.Pair) bool { return pair.From.Stamped && pair.To.Stamped })
	comparison, err := c.newComparison(ctx, job, pairs)
	if err != nil {
		return Result{}, err
	}
	if job.Keys != nil {
		return comparison.resultOfKeys(ctx, job.Keys)
	}
	if err := comparison.planPages(ctx); err != nil {
		return Result{}, err
	}
	if job.Repair {
		return comparison.repair(ctx)
	}
	progress := ignoreProgress
	if c.Progress != nil {
		progress = func(rows int64) { c.Progress(job.Table, rows) }
	}
	return comparison.result(ctx, progress)
}

func (c *Checker) prepare() {
	workers := max(c.Workers, 1)
	c.running, c.sourceSlots, c.targetSlots = make(chan struct{}, workers), make(chan struct{}, workers), make(chan struct{}, workers)
	if c.limits == (limits{}) {
		c.limits = usualLimits
	}
}

// limits bound the memory, the disk and the queries of one comparison.
type limits struct {
	// runEntries is the most entries that are sorted in memory, and fanIn the most runs merged at once.
	runEntries, fanIn int
	// keptBytes is how much of rows that only may differ is worth writing to disk.
	keptBytes int64
	// A page ends at about so many rows or bytes.
	pageRows, pageBytes int64
}

var usualLimits = limits{runEntries: 1 << 16, fanIn: 128, keptBytes: 256 << 20, pageRows: 250_000, pageBytes: 64 << 20}
