package flow

import (
	"slices"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/internal/text/redact"
)

// layout names the plan's queues: its connections, its held relationships, then its queues of bins.
func (p *plan) layout() queue.Layout {
	layout := queue.Layout{Flow: p.name}
	for _, c := range p.connections {
		layout.Queues = append(layout.Queues, queue.Settings{
			Name: c.Name, From: c.From, To: c.To, MaxCount: max(c.Backpressure.Count, 0), MaxBytes: max(c.Backpressure.Size, 0),
			Prioritizer: c.Prioritizer, Expiration: c.Expiration, Ordered: c.Ordered,
		})
	}
	for _, processor := range p.processors {
		stored := queue.Processor{Name: processor.Name, Type: processor.spec.Type}
		if processor.config.IsSource() {
			stored.Subject, stored.SubjectText = subjectOf(processor), redact.New(p.secrets).Text(describeSubject(processor))
		}
		layout.Processors = append(layout.Processors, stored)
		for _, relationship := range processor.Hold {
			layout.Queues = append(layout.Queues, queue.Settings{Name: queue.HeldName(processor.Name, relationship), From: processor.Name})
		}
	}
	for _, processor := range p.processors {
		if name := processor.Name; processor.spec.Due != nil {
			layout.Queues = append(layout.Queues, queue.Settings{Name: queue.BinsName(name), From: name, To: name})
		}
	}
	return layout
}

// wire gives each node its inputs and routes.
func (e *Engine) wire(p *plan) (err error) {
	closing := p.closingConnections()
	for _, c := range p.connections {
		q, err := e.queues.Queue(c.Name)
		if err != nil {
			return err
		}
		from, to := e.node(c.From), e.node(c.To)
		to.inputs = append(to.inputs, q)
		if !closing[c.Name] {
			from.blocking = append(from.blocking, q)
		}
		onCycle := p.reaches(c.To, c.From, map[string]bool{})
		for _, relationship := range c.Relationships {
			from.connect(relationship, outlet{q, onCycle, c.LoadBalanced && e.options.lending != nil})
		}
	}
	for _, n := range e.nodes {
		if n.spec.Due != nil {
			if n.bins, err = e.queues.Queue(queue.BinsName(n.Name)); err != nil {
				return err
			}
		}
		for _, relationship := range n.Hold {
			q, err := e.queues.Queue(queue.HeldName(n.Name, relationship))
			if err != nil {
				return err
			}
			n.connect(relationship, outlet{queue: q})
		}
	}
	return nil
}

// connect puts an edge of a loop first: that one gets the original, whose
// delivery key a retry must keep, and the others get clones.
func (n *node) connect(relationship string, to outlet) {
	way := n.routes[relationship]
	if to.onCycle {
		way.outlets = slices.Insert(way.outlets, 0, to)
	} else {
		way.outlets = append(way.outlets, to)
	}
	n.routes[relationship] = way
}

func (p *plan) reaches(from, to string, seen map[string]bool) bool {
	if from == to {
		return true
	}
	seen[from] = true
	return slices.ContainsFunc(p.connections, func(c Connection) bool {
		return c.From == from && !seen[c.To] && p.reaches(c.To, to, seen)
	})
}

// closingConnections walks from the sources and returns the connections that
// lead back. The others form no cycle, so their backpressure cannot deadlock.
func (p *plan) closingConnections() map[string]bool {
	closing, seen, onPath := map[string]bool{}, map[string]bool{}, map[string]bool{}
	var walk func(name string)
	walk = func(name string) {
		if seen[name] {
			return
		}
		seen[name], onPath[name] = true, true
		for _, c := range p.connections {
			if c.From == name {
				closing[c.Name] = onPath[c.To]
				walk(c.To)
			}
		}
		onPath[name] = false
	}
	for _, processor := range p.processors {
		if processor.config.IsSource() {
			walk(processor.Name)
		}
	}
	for _, processor := range p.processors {
		walk(processor.Name)
	}
	return closing
}
