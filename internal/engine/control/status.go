package control

import (
	"maps"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
)

// Status is a flow at one moment.
type Status struct {
	Flow    string `json:"flow"`
	Running bool   `json:"running"`
	// Unfinished is true while flowfiles are on their way, a source has more to
	// fetch, or the end of the run is still to be tidied up.
	Unfinished bool `json:"unfinished"`
	// Queued counts the flowfiles on their way, and Held those that wait for a person.
	Queued int64 `json:"queued"`
	Held   int64 `json:"held"`
	// Discarded counts those that a person has dropped since the engine started.
	Discarded  int64             `json:"discarded,omitempty"`
	Processors []ProcessorStatus `json:"processors"`
	Queues     []QueueStatus     `json:"queues"`
	// Cluster is nil unless the run has a broker for workers.
	Cluster *loan.Status `json:"cluster,omitempty"`
}

// ProcessorStatus is one processor of a Status.
type ProcessorStatus struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Activity
}

// Activity is what a processor does now, and has committed since the engine started.
type Activity struct {
	Tasks int `json:"tasks"`
	// Waiting says why it does not start on work that it has.
	Waiting string `json:"waiting,omitempty"`
	// Error is the last trigger's, if that failed.
	Error string `json:"error,omitempty"`
	// Failures counts the failed triggers in a row.
	Failures int `json:"failures,omitempty"`
	// LastError is the latest failure of a trigger or a flowfile, until it is dismissed.
	LastError *Fault `json:"last_error,omitempty"`
	// Stopped says that a person has stopped it.
	Stopped bool `json:"stopped,omitempty"`
	// Writing counts the bytes of content that its tasks have not committed yet.
	Writing int64 `json:"writing"`
	In      int64 `json:"in"`
	Out     int64 `json:"out"`
	Bytes   int64 `json:"bytes"`
	Rows    int64 `json:"rows"`
}

// Fault is an error and its time.
type Fault struct {
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}

// QueueStatus is one queue of a Status. A limit of zero is no limit.
type QueueStatus struct {
	Name     string `json:"name"`
	Held     bool   `json:"held"`
	Count    int64  `json:"count"`
	Bytes    int64  `json:"bytes"`
	MaxCount int64  `json:"max_count"`
	MaxBytes int64  `json:"max_bytes"`
	// Arrived changes when flowfiles come.
	Arrived int64 `json:"-"`
}

// Status describes the flow.
func (d *Desk) Status() Status {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	return d.status()
}

// Look is Status, with the layout that it belongs to.
func (d *Desk) Look() (status Status, layout queue.Layout, err error) {
	err = d.Use(func() error {
		status, layout = d.status(), d.Queues.Layout()
		return nil
	})
	return status, layout, err
}

func (d *Desk) status() Status {
	layout := d.Queues.Layout()
	status := Status{Flow: layout.Flow, Running: d.Engine != nil, Processors: []ProcessorStatus{}, Queues: []QueueStatus{}}
	status.Queued, status.Held = d.Queues.Count()
	status.Discarded = d.discarded.Load()
	if d.Engine != nil {
		status.Cluster = d.Engine.Cluster()
	}
	status.Unfinished = status.Queued > 0 || len(d.Queues.DueBatches()) > 0 || d.Engine != nil && d.Engine.Settling()
	for _, processor := range layout.Processors {
		entry := ProcessorStatus{Name: processor.Name, Type: processor.Type}
		if d.Engine != nil {
			entry.Activity = d.Engine.Activity(processor.Name)
		}
		status.Unfinished = status.Unfinished || d.fetching(processor.Name)
		status.Processors = append(status.Processors, entry)
	}
	for _, q := range d.Queues.All() {
		depth := q.Depth()
		status.Queues = append(status.Queues, QueueStatus{q.Name, q.Held, depth.Count, depth.Bytes, q.MaxCount, q.MaxBytes, q.Arrived()})
	}
	return status
}

// fetching reports that a source has begun a firing and not finished it. One
// whose marks cannot be read is not known to have finished.
func (d *Desk) fetching(processor string) bool {
	if d.Engine != nil {
		return d.Engine.Fetching(processor)
	}
	marks, err := d.Repo.Values(queue.MarkSpace(processor))
	return err != nil || slices.Contains(slices.Collect(maps.Values(marks)), queue.MarkOpen)
}
