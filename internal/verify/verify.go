// Package verify compares every value of a table with its copy.
package verify

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/plan"
	"github.com/levada-flow/levada/internal/schema"
)

// Checker compares tables of one source with one target. Any number of calls may
// run at once, and together they read through at most Workers connections on each side.
type Checker struct {
	Source, Target dialect.Database
	// Read leases the source's connections, from a snapshot if there is one.
	Read    dialect.Leaser
	Workers int
	// Scratch is a directory for files that go when the process does.
	Scratch string
	// Progress is told of rows of the source as they are first read. It may be nil.
	Progress func(table *plan.Table, rows int64)
}

// Job is one table to compare.
type Job struct {
	Table *plan.Table
	// Target is the table as the target's catalogue has it now, or nil if there is none.
	Target *schema.Definition
	// Repair makes the target's rows those of the source, and compares again.
	Repair bool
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
func (r Result) Clean() bool { return r.Missing+r.Extra+r.Different == 0 && r.Fault == "" }

// String sums it up in a phrase.
func (r Result) String() string { panic("CONTRACT") }

func (d Difference) String() string { panic("CONTRACT") }

// Compare reads both tables. Its errors are the databases' and the disk's.
func (c *Checker) Compare(ctx context.Context, job Job) (Result, error) { panic("CONTRACT") }
