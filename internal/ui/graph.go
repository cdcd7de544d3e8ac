package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
)

// Flow is the graph at one moment.
type Flow struct {
	Name string `json:"name"`
	// State is starting, running, idle or stopped, or the outcome of a run that is over.
	State string `json:"state"`
	// Running says that an engine takes orders.
	Running bool  `json:"running"`
	Queued  int64 `json:"queued"`
	Held    int64 `json:"held"`
	// Room is the disk that the repository may still take, in bytes.
	Room       int64       `json:"room"`
	Bottleneck *Bottleneck `json:"bottleneck,omitempty"`
	Processors []Processor `json:"processors"`
	Queues     []Queue     `json:"queues"`
	// Cluster is nil unless the run has a broker for workers.
	Cluster *loan.Status `json:"cluster,omitempty"`
}

// The states of a processor.
const (
	idle     = "idle"
	running  = "running"
	blocked  = "blocked"
	waiting  = "waiting"
	failing  = "failing"
	stopping = "stopping"
	stopped  = "stopped"
)

// Processor is a node of the graph.
type Processor struct {
	control.ProcessorStatus
	State       string    `json:"state"`
	Concurrency int       `json:"concurrency"`
	Position    *position `json:"position,omitempty"`
	Group       string    `json:"group,omitempty"`
	// OnWorkers says that workers have flowfiles of a load-balanced queue before it.
	OnWorkers bool `json:"on_workers,omitempty"`
	Rates
	help help
	// load is 0 if it has had no task of late, and 1 if it has had all that it may.
	load float64
	// maxRate is that of the database which it reads, or empty.
	maxRate string
}

type position struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Queue is an edge of the graph or, if it is held, belongs to the processor From.
type Queue struct {
	control.QueueStatus
	From          string   `json:"from"`
	To            string   `json:"to"`
	Relationships []string `json:"relationships"`
	// Backpressure says that it is at its limit, or fills again as soon as it is not.
	Backpressure bool `json:"backpressure"`
	// Flowing says that flowfiles have just come.
	Flowing bool `json:"flowing"`
	// LoadBalanced says that workers take from it.
	LoadBalanced bool `json:"load_balanced,omitempty"`
}

// graph takes a reading. For a moment after an edit, the definition may be older than the layout.
func (m *meter) graph(status control.Status, layout queue.Layout, definition *flow.Definition, now time.Time) Flow {
	g := Flow{Name: status.Flow, Running: status.Running, Queued: status.Queued, Held: status.Held, Processors: []Processor{}, Queues: []Queue{}}
	m.advance(now)
	pressedOn := map[string]bool{}
	for i, depth := range status.Queues {
		q := Queue{QueueStatus: depth, Relationships: []string{}, Backpressure: m.pressed(depth, now), Flowing: m.flowing(depth, now) && status.Running}
		if i < len(layout.Queues) {
			q.From, q.To = layout.Queues[i].From, layout.Queues[i].To
		}
		if depth.Held {
			q.Relationships = []string{strings.TrimPrefix(q.Name, q.From+".")}
		} else if i < len(definition.Connections) {
			if q.Relationships = definition.Connections[i].Relationships; len(q.Relationships) == 0 {
				q.Relationships = []string{"success"}
			}
		}
		pressedOn[q.From] = pressedOn[q.From] || q.Backpressure && q.To != q.From
		g.Queues = append(g.Queues, q)
	}
	g.show(status.Cluster)
	helped := helpIn(g)
	defined := make(map[string]*flow.ProcessorDefinition, len(definition.Processors))
	for i := range definition.Processors {
		defined[definition.Processors[i].Name] = &definition.Processors[i]
	}
	allStopped, lively := true, status.Unfinished
	for _, activity := range status.Processors {
		p := Processor{ProcessorStatus: activity, Concurrency: 1}
		p.help, p.OnWorkers = helped[p.Name]
		if d := defined[p.Name]; d != nil {
			p.Concurrency, p.Position, p.Group = max(d.Concurrency, 1), (*position)(d.Position), d.Group
			p.maxRate = maxRateOf(d, definition.Services)
		}
		moving := m.measure(&p, now) && status.Running
		p.State = stateOf(p, moving, pressedOn[p.Name] && status.Running)
		allStopped, lively = allStopped && p.Stopped, lively || p.State == running
		g.Processors = append(g.Processors, p)
	}
	m.flowOnWorkers(g, now)
	switch g.State = idle; {
	case !status.Running:
	case allStopped:
		g.State = stopped
	case lively:
		g.State = running
	}
	if status.Running {
		g.Bottleneck = findBottleneck(g, pressedOn)
	}
	return g
}

func maxRateOf(p *flow.ProcessorDefinition, services []flow.ServiceDefinition) string {
	property := func(service, name string) string {
		if at := slices.IndexFunc(services, func(s flow.ServiceDefinition) bool { return s.Name == service }); at >= 0 {
			return services[at].Properties[name]
		}
		return ""
	}
	switch p.Type {
	case "ExecuteSQL", "ExecuteSQLRecord", "QueryDatabaseTable", "QueryDatabaseTableRecord":
		return property(p.Properties["database"], "max_rate")
	case "VerifyTable":
		return property(property(p.Properties["migration"], "source"), "max_rate")
	}
	return ""
}

// atWork reports that it has a task, here or on a worker.
func (p Processor) atWork() bool { return p.Tasks > 0 || p.OnWorkers }

func stateOf(p Processor, moving, pressedOn bool) string {
	switch a := p.Activity; {
	case a.Stopped && p.atWork():
		return stopping
	case a.Stopped:
		return stopped
	case a.Failures > 0:
		return failing
	case strings.HasPrefix(a.Waiting, "for room") || pressedOn && moving && !p.atWork():
		return blocked
	case p.atWork():
		return running
	case a.Waiting != "":
		return waiting
	case moving:
		return running
	}
	return idle
}
