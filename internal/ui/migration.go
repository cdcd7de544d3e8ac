package ui

import (
	"net/http"
	"time"

	"github.com/levada-flow/levada/internal/api"
	"github.com/levada-flow/levada/internal/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/schema"
)

// Progress is a migration as a whole.
type Progress struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// Stage is what it is doing, or "finished". Done, the rate and the time left are the stage's.
	Stage string `json:"stage"`
	// Done is from 0 to 1, and nil if nothing tells.
	Done          *float64 `json:"done"`
	Rows          int64    `json:"rows"`
	RowsPerSecond int64    `json:"rows_per_second"`
	SecondsLeft   *int64   `json:"seconds_left"`
	// Summary counts the tables, or is the last word on the run.
	Summary      string `json:"summary"`
	Written      int64  `json:"written"`
	SetAside     int64  `json:"set_aside"`
	ProblemCount int    `json:"problem_count"`
	// SetAsideQueue holds those rows.
	SetAsideQueue string `json:"set_aside_queue"`
}

// Migration is its progress and its tables.
type Migration struct {
	Progress
	Tables   []Table             `json:"tables"`
	Problems []migration.Problem `json:"problems"`
	Notes    []schema.Note       `json:"notes"`
}

// Table is one table of a Migration.
type Table struct {
	migration.TableReport
	// Done is the share of its rows that is loaded, or nil.
	Done *float64 `json:"done"`
	// Verified is "every value", "row count", "differs" or empty.
	Verified string `json:"verified"`
}

// migrationCache keeps a migration of many tables from taking much of a core to describe.
type migrationCache struct {
	view *Migration
	due  time.Time
}

func (m *migrationCache) get(a attachment, status control.Status, fresh bool) *Migration {
	const restPerEffort, longestRest = 100, 3 * time.Second
	if began := time.Now(); a.Migration != nil && a.engine != nil && (fresh || began.After(m.due)) {
		m.view = a.Migration(status)
		m.due = began.Add(min(restPerEffort*time.Since(began), longestRest))
	}
	return m.view
}

// migrationNow gives nil for a flow that is no migration.
func (c *Console) migrationNow() *Migration {
	c.look(false)
	c.looking.Lock()
	defer c.looking.Unlock()
	return c.migration.get(c.attached(), c.status, false)
}

func (c *Console) serveMigration(*http.Request) (*Migration, error) {
	if view := c.migrationNow(); view != nil {
		return view, nil
	}
	return nil, api.Refuse(http.StatusNotFound, "this flow is no migration")
}
