package ui

import (
	"net/http"
	"strconv"
	"time"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Progress is the migration to one target as a whole.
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
	// Number says which of Targets this is. There are none of those if there is only one, and it does not follow.
	Number  int      `json:"number,omitempty"`
	Targets []Target `json:"targets,omitempty"`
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
	views []*Migration
	due   time.Time
}

func (m *migrationCache) get(a attachment, status control.Status, fresh bool) []*Migration {
	const restPerEffort, longestRest = 100, 3 * time.Second
	if began := time.Now(); a.Migrations != nil && a.engine != nil && (fresh || began.After(m.due)) {
		m.views = a.Migrations(status)
		m.due = began.Add(min(restPerEffort*time.Since(began), longestRest))
	}
	return m.views
}

// migrationsNow gives none for a flow that is no migration.
func (c *Console) migrationsNow() []*Migration {
	c.look(false)
	c.looking.Lock()
	defer c.looking.Unlock()
	return c.migration.views
}

func (c *Console) serveMigration(r *http.Request) (*Migration, error) {
	views, wanted := c.migrationsNow(), r.URL.Query().Get("target")
	if len(views) == 0 {
		return nil, api.Refuse(http.StatusNotFound, "this flow is no migration")
	}
	for _, view := range views {
		if wanted == "" || wanted == strconv.Itoa(max(view.Number, 1)) {
			return view, nil
		}
	}
	return nil, api.Refuse(http.StatusNotFound, "this migration has no target of that number")
}
