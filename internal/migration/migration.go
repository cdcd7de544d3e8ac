// Package migration keeps the durable state of a migration, and does its steps
// other than copying rows. The processors of an ordinary flow call it.
//
//  1. Every start plans anew from the two catalogues, and refuses before it changes anything.
//  2. An intent is durable before the DDL that serves it. A table is emptied or
//     dropped only while it is Waiting, and no flowfile is made for it until it is not.
//  3. Only rows are entrusted to flowfiles. Every other step follows from the
//     records and may be repeated, so a start discards the flowfiles of such steps.
//  4. Counts commit with the chunk that they count.
//  5. A problem is a record and a held flowfile, and each start judges it again.
//
// A Migration has one target. Those of one source form a Group, which starts them together.
package migration

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Setup is what a migration works with.
type Setup struct {
	Settings       plan.Settings
	Source, Target dialect.Database
	// SourceLog is nil for a source that has none.
	SourceLog dialect.Log
	// Bucket takes the place of Target in an export.
	Bucket *bucket.Bucket
	// Snapshot opens the view that Read leases from, or returns it if it is open.
	Snapshot func(ctx context.Context, request dialect.ViewRequest) (dialect.View, error)
	Read     dialect.Leaser
	// Disk returns the repository's directory and the room in it.
	Disk func() (dir string, room int64, err error)
	Log  *slog.Logger

	// Number is 0, unless its reads reach it through Group.Share. The rest is needed only then.
	Number int
	// Address is the target's URL without its password, and Values are the settings as they were given.
	Address string
	Values  plan.Values
	// RepositoryID names the stream, and EndSnapshot closes the view until Snapshot is called again.
	RepositoryID string
	EndSnapshot  func()
	// Throttle holds the connections of another view to the source's rate.
	Throttle func(dialect.Leaser) dialect.Leaser
}

// Migration is safe for concurrent use once Start has returned.
type Migration struct {
	Setup
	group *Group
	state atomic.Pointer[state]
	// builders bounds the DDL that runs at once.
	builders *semaphore.Weighted

	// Start sets these.
	plan    *plan.Plan
	tables  map[string]*table
	checker *verify.Checker
	// sameData says that the snapshot holds what the run's rows were read from.
	sameData bool
	// behind says that an incremental run has rows from an earlier snapshot, so another must follow it.
	behind bool
	// absence is why the start could not plan for it, or nil. The others then go on without it.
	absence error
	// follower is nil without Settings.Follow.
	follower *follower
	// audited says that an export has had its look at the bucket since this start.
	audited atomic.Bool

	mutex sync.Mutex
	tasks []Task
	// links has the foreign keys that are due, by table, and tried those that were judged since the start.
	links map[string]map[string]dueLink
	tried map[string]bool
	// activeAt is when each table's time was last counted.
	activeAt map[string]time.Time
	phase    string
	// compared counts the rows that have been read for a comparison, by table.
	compared map[string]int64

	catalogueMutex sync.Mutex
	// loadedTarget is the target's catalogue, as read after the loads.
	loadedTarget map[schema.TableName]*schema.Definition
}

// table is a table of the plan, with what this start has found out about it.
type table struct {
	*plan.Table
	// was is its record as it was found, and next as it is to be.
	was, next tableRecord
	queued    census
	// made says that this process created it.
	made bool
	// constraints is a digest of the steps for its indexes and keys, as they were planned.
	constraints string
	// fellows are the later members of the group that get its rows from the same read, and led says that it is one.
	fellows []*Migration
	led     bool
}

func newMigration(group *Group, setup Setup) *Migration {
	return &Migration{
		Setup: setup, group: group, builders: semaphore.NewWeighted(int64(setup.Settings.Workers)),
		tried: map[string]bool{}, activeAt: map[string]time.Time{}, compared: map[string]int64{},
	}
}

// Activity returns what the start is at, which is empty once the flow moves, and
// by table the rows that comparisons have read.
func (m *Migration) Activity() (phase string, compared map[string]int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.phase, maps.Clone(m.compared)
}

func (m *Migration) enter(phase string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.phase = phase
}
