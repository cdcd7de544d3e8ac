package assess

import (
	"math"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/throttle"
)

// What one worker with one core gets through. All but the rate of indexes are
// fitted to the copies of make bench; docs/reference/checking.md states them all.
const (
	rowsPerSecond       = 230_000
	bytesPerSecond      = 34_000_000
	indexBytesPerSecond = 30_000_000
	secondsPerTable     = 0.01
	// rowOverhead is what a target stores with each row besides its values.
	rowOverhead = 24
)

// Estimate is what copying some tables is expected to take.
type Estimate struct {
	// DiskBytes is for the repository, and TargetBytes for rows and indexes.
	DiskBytes   int64   `json:"disk_bytes"`
	TargetBytes int64   `json:"target_bytes"`
	Workers     int     `json:"workers"`
	Seconds     float64 `json:"seconds"`
}

// estimator makes estimates for the tables of one plan.
type estimator struct {
	plan  *plan.Plan
	cores int
	rate  throttle.Rate
}

// effort is the work of one table.
type effort struct {
	rows, bytes, indexBytes, chunks int64
	// seconds is all of it for one worker, and longest the part that cannot be shared.
	seconds, longest float64
}

func effortOf(t *plan.Table) effort {
	e := effort{seconds: secondsPerTable, longest: secondsPerTable}
	if t.Hollow {
		return e
	}
	e.rows, e.bytes, e.chunks = t.Source.Rows, t.Source.Bytes, 1
	if t.ChunkRows > 0 {
		e.chunks = max((e.rows-1)/t.ChunkRows+1, 1)
	}
	copying := float64(e.rows)/rowsPerSecond + float64(e.bytes)/bytesPerSecond
	var indexing float64
	for _, index := range t.Source.Indexes {
		e.indexBytes += index.Bytes
		if !index.Primary { // the measured rates include the primary key
			e.seconds += float64(index.Bytes) / indexBytesPerSecond
			indexing = max(indexing, float64(index.Bytes)/indexBytesPerSecond)
		}
	}
	piece := copying / float64(e.chunks)
	if t.Split && e.chunks > 1 {
		piece = copying / 2 // one query reads it all
	}
	e.seconds += copying
	e.longest += piece + indexing
	return e
}

func (e *effort) add(other effort) {
	e.rows += other.rows
	e.bytes += other.bytes
	e.indexBytes += other.indexBytes
	e.seconds += other.seconds
	e.longest = max(e.longest, other.longest)
}

func totalEffort(tables []*plan.Table) (total effort) {
	for _, table := range tables {
		total.add(effortOf(table))
	}
	return total
}

func (e estimator) estimate(tables ...*plan.Table) Estimate {
	total := totalEffort(tables)
	workers := 1
	if total.longest > 0 {
		workers = max(min(int(math.Round(total.seconds/total.longest)), e.plan.Settings.Workers), 1)
	}
	seconds := max(total.seconds/float64(min(workers, max(e.cores, 1))), total.longest)
	if limited := total.rows; e.rate.PerSecond > 0 {
		if e.rate.Bytes {
			limited = total.bytes
		}
		seconds = max(seconds, float64(limited)/float64(e.rate.PerSecond))
	}
	return Estimate{
		DiskBytes:   e.plan.Spool(tables),
		TargetBytes: total.bytes + total.rows*rowOverhead + total.indexBytes,
		Workers:     workers,
		Seconds:     math.Round(seconds*100) / 100,
	}
}

// Table says how one table will be copied.
type Table struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	// Rows and Bytes are the catalogue's estimates, before any filter.
	Rows    int64 `json:"rows"`
	Bytes   int64 `json:"bytes"`
	Columns int   `json:"columns"`
	// Strategy is "chunk", "split", or "parts" for a table whose partitions hold its rows.
	Strategy string   `json:"strategy"`
	Key      []string `json:"key"`
	Chunks   int64    `json:"chunks"`
	Estimate Estimate `json:"estimate"`
}

func (e estimator) table(t *plan.Table) Table {
	work := effortOf(t)
	table := Table{
		Name: t.Name, Target: t.Wanted.Name.String(), Rows: work.rows, Bytes: work.bytes, Columns: len(t.Pairs),
		Key: []string{}, Chunks: work.chunks, Estimate: e.estimate(t),
	}
	switch {
	case t.Hollow:
		table.Strategy = "parts"
	case t.Split:
		table.Strategy = "split"
	default:
		table.Strategy, table.Key = "chunk", append(table.Key, t.Key...)
	}
	return table
}

// Size sums up the tables of a plan.
type Size struct {
	Tables     int   `json:"tables"`
	Rows       int64 `json:"rows"`
	Bytes      int64 `json:"bytes"`
	IndexBytes int64 `json:"index_bytes"`
}

func sizeOf(tables []*plan.Table) Size {
	total := totalEffort(tables)
	return Size{len(tables), total.rows, total.bytes, total.indexBytes}
}

// sizeOfAll takes in the tables that were not selected.
func sizeOfAll(catalogue *schema.Catalogue) Size {
	var tables []*plan.Table
	for _, table := range catalogue.Tables {
		if table.Form != schema.View {
			tables = append(tables, &plan.Table{Source: table, Hollow: table.Form == schema.Parent})
		}
	}
	return sizeOf(tables)
}
