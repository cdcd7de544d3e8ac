// Package apply makes a target follow batches of changes, exactly once and in order.
package apply

import (
	"errors"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Setup is what an Applier works with.
type Setup struct {
	// Source is asked only for incomplete rows, and Log for filters and positions.
	Source, Target dialect.Database
	Log            dialect.Log
	// Ledger and Run name our rows on the target. With Begun they must be there.
	Ledger schema.TableName
	Run    string
	Begun  bool
	// First is the number of the batch that a new run begins with, or 0 for any.
	First  int64
	Tables []*Table
	// Planned is the log's position from before the source's catalogue was read.
	Planned string
	// SpareBytes may be added to each of the two windows of changes that are in memory.
	SpareBytes int
	// Accept doubts a table whose rows a statement has replaced, where it would otherwise halt.
	Accept bool
	// SetAside reports that the row of this RowDigest was kept out of the table's
	// copy. It is asked only about tables with Watched.
	SetAside func(table, digest string) bool
}

// Table is one that is followed. It gets the changes of its Feeds.
type Table struct {
	*plan.Table
	// Target is as the target's catalogue has it now.
	Target *schema.Definition
	// Skip covers the transactions that its copy already has. It may be empty.
	Skip string
	// Until is empty, or a position before which its copy may have the effects of any further transaction.
	Until   string
	Watched bool
}

// Batch is one flowfile of a capture.
type Batch struct {
	Number int64
	// Position follows it.
	Position string
	// Open reads it from its start, anew with each call.
	Open func() (change.Source, error)
}

// Outcome is what a call of Apply has made sure of, whether it or an earlier one did the work.
type Outcome struct {
	// Done counts the leading batches that the target has whole.
	Done int
	// Stopped says that a transaction was reached which the caller stops at.
	Stopped bool
	// Changes counts those of the Done batches by the name of their table, and Mended the uses of each rule, as NAME=ACTION.
	Changes map[string]int64
	Mended  map[string]map[string]int64
	// Superseded has, by table, the digests of rows that were set aside and have since been
	// changed or deleted. The digest "" stands for all rows.
	Superseded map[string][]string
}

// Halt is a change that cannot be applied. Its text names the table, the row, the position, the cause and the way out.
type Halt struct{ Reason string }

func (h *Halt) Error() string { return h.Reason }

// ErrStale says that a table has changed since Setup.Planned, so the plan must be made again.
var ErrStale = errors.New("the source's schema has changed")

// Standing is what the ledger has.
type Standing struct {
	// Batch is the last that the target has whole, or 0.
	Batch int64
	// Refetched is empty, or a position before which some rows may be ahead of the others.
	Refetched string
	// Doubted are the tables whose changes are passed over, until they are trusted again.
	Doubted []string
	// Tracking says that the keys of changed rows are noted.
	Tracking bool
}
