package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/queue"
)

// farSide is what a worker runs for one load-balanced connection: its consumer, and
// every portable processor that its flowfiles can reach from there. Workers get it as it is.
type farSide struct {
	Queue string
	// Stations are in an order in which flowfiles only move on. The first is the consumer.
	Stations []station
	// Writer is the station that loads exactly once, or empty.
	Writer string
	// Exits are the queues by which flowfiles return. Those that are true may lead to the Writer.
	Exits map[string]bool
}

type station struct {
	Processor string
	Inputs    []string
	// Routes has the queues of each relationship. What reaches one that is neither an
	// input nor an exit has failed or is to be held, and the coordinator is to judge that.
	Routes map[string][]string
}

func (p *plan) processor(name string) plannedProcessor {
	return p.processors[slices.IndexFunc(p.processors, func(processor plannedProcessor) bool { return processor.Name == name })]
}

// whyItStays is empty for a processor that a worker may run.
func (p *plan) whyItStays(processor plannedProcessor) string {
	if processor.spec.Portable == nil {
		return "is a " + processor.Type
	}
	if !processor.spec.Portable(processor.config) {
		return "keeps state"
	}
	if processor.schedule.kind != onWork {
		return "has a schedule"
	}
	for _, c := range p.connections {
		if c.To == processor.Name && c.Ordered {
			return "takes its input in order"
		}
	}
	for _, relationship := range processor.relationships {
		if relationship.Role == Completion && (slices.Contains(processor.Hold, relationship.Name) || len(p.connectionsOf(processor.Name, relationship.Name)) > 0) {
			return "reports on " + relationship.Name
		}
	}
	return ""
}

func (p *plan) connectionsOf(processor, relationship string) []Connection {
	return slices.DeleteFunc(slices.Clone(p.connections), func(c Connection) bool {
		return c.From != processor || !slices.Contains(c.Relationships, relationship)
	})
}

func (c *compiler) compileFarSide(e *edge) {
	if reason := c.plan.whyItStays(c.plan.processor(e.To)); reason != "" {
		c.errorf(e.path.to("load_balanced"), "%q %s, so no worker can run it; balance another connection, such as the one that leads to ExecuteSQL", e.To, reason)
	} else {
		c.plan.sides = append(c.plan.sides, c.plan.farSideOf(e.Connection))
	}
}

// findWriters completes the far sides, once the processors are made.
func (e *Engine) findWriters(p *plan) error {
	for i := range p.sides {
		side := &p.sides[i]
		writers := slices.DeleteFunc(namesOf(side.Stations, func(at station) string { return at.Processor }), func(name string) bool {
			_, writes := e.node(name).processor.(loanWriter)
			return !writes
		})
		if len(writers) > 1 {
			return Problems{{Message: fmt.Sprintf("a worker loads a flowfile in one transaction, and the connection %s leads to %s; "+
				"give each a load-balanced connection of its own", side.Queue, strings.Join(writers, " and "))}}
		}
		for _, writer := range writers {
			side.Writer = writer
			for _, c := range p.connections {
				if _, leaves := side.Exits[c.Name]; leaves {
					side.Exits[c.Name] = p.reaches(c.To, writer, map[string]bool{})
				}
			}
		}
	}
	return nil
}

// farSideOf walks depth first. A connection that leads back is an exit, so no cycle is left.
func (p *plan) farSideOf(balanced Connection) farSide {
	side := farSide{Queue: balanced.Name, Exits: map[string]bool{}}
	inputs, onPath := map[string][]string{}, map[string]bool{}
	var walk func(processor plannedProcessor)
	walk = func(processor plannedProcessor) {
		onPath[processor.Name] = true
		routes := map[string][]string{}
		for _, relationship := range processor.relationships {
			name := relationship.Name
			if relationship.Role == Failure || relationship.Role == Exhausted || slices.Contains(processor.Hold, name) {
				routes[name] = []string{queue.HeldName(processor.Name, name)}
				continue
			}
			for _, c := range p.connectionsOf(processor.Name, name) {
				// As in node.connect, so that the same flowfile gets the same delivery key.
				if p.reaches(c.To, c.From, map[string]bool{}) {
					routes[name] = slices.Insert(routes[name], 0, c.Name)
				} else {
					routes[name] = append(routes[name], c.Name)
				}
				switch next := p.processor(c.To); {
				case onPath[c.To] || p.whyItStays(next) != "":
					side.Exits[c.Name] = false
				case !slices.Contains(inputs[c.To], c.Name):
					if inputs[c.To] = append(inputs[c.To], c.Name); len(inputs[c.To]) == 1 {
						walk(next)
					}
				}
			}
		}
		onPath[processor.Name] = false
		side.Stations = slices.Insert(side.Stations, 0, station{Processor: processor.Name, Routes: routes})
	}
	walk(p.processor(balanced.To))
	for i, at := range side.Stations {
		side.Stations[i].Inputs = inputs[at.Processor]
	}
	return side
}
