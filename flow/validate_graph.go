package flow

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/text/spelling"
)

const maxConcurrency = 1024

// vertex is a processor while it is being checked.
type vertex struct {
	plannedProcessor
	path keyPath
	// routed says that relationships are known.
	routed bool
	// fed says that a connection comes from another processor. mayBeFed says
	// that one with an unknown end might.
	fed, mayBeFed bool
	// used holds the relationships that are connected or held.
	used map[string]bool
	// unsure says that a relationship was named that is like none of its own.
	unsure bool
}

// edge is a connection with its ends, which are nil where unknown.
type edge struct {
	Connection
	path     keyPath
	from, to *vertex
}

func (c *compiler) compileGraph() {
	if len(c.definition.Processors) == 0 {
		c.errorf(keyPath{"processors"}, "the flow has no processors; add one")
		return
	}
	var vertices []*vertex
	taken := map[string]bool{}
	for _, processor := range c.definition.Processors {
		v := &vertex{path: keyPath{"processors", processor.Name}, used: map[string]bool{}}
		v.ProcessorDefinition = processor
		repeated := taken[v.Name]
		if c.checkName(v.path, v.Name, taken); !repeated {
			vertices = append(vertices, v)
		}
	}
	edges := c.findEnds(vertices)
	for _, v := range vertices {
		c.compileProcessor(v)
	}
	c.nameQueues(edges)
	for _, e := range edges {
		c.compileConnection(e, vertices)
		c.plan.connections = append(c.plan.connections, e.Connection)
	}
	for _, v := range vertices {
		c.checkRelationships(v)
		c.plan.processors = append(c.plan.processors, v.plannedProcessor)
	}
	if c.errors == 0 {
		for _, v := range vertices {
			c.warnOfSurprises(v)
		}
		for _, e := range edges {
			if e.LoadBalanced {
				c.compileFarSide(e)
			}
		}
	}
}

// warnOfSurprises finds what is valid but seldom meant.
func (c *compiler) warnOfSurprises(v *vertex) {
	reached := slices.ContainsFunc(c.plan.processors, func(p plannedProcessor) bool {
		return p.config.IsSource() && c.plan.reaches(p.Name, v.Name, map[string]bool{})
	})
	hasSubject := slices.ContainsFunc(v.spec.Properties, func(property Property) bool { return property.Subject })
	switch {
	case !reached:
		c.warnf(v.path, "no source leads to it, so it gets no flowfiles; connect one, or remove it")
	case v.config.IsSource() && hasSubject && strings.TrimSpace(v.Schedule) == "" && !v.incremental():
		c.warnf(v.path, "it has no schedule, so it fetches everything again at each start; "+
			"say schedule: once for a single copy, or schedule: on-start if that is meant")
	}
}

func (c *compiler) findEnds(vertices []*vertex) []*edge {
	names := namesOf(vertices, func(v *vertex) string { return v.Name })
	find := func(path keyPath, key, name string) *vertex {
		if name == "" {
			c.errorf(path.to(key), "the connection needs %q, the name of a processor", key)
		} else if !slices.Contains(names, name) {
			name = c.unknown(path.to(key), "processor", name, names)
		}
		if index := slices.Index(names, name); index >= 0 {
			return vertices[index]
		}
		return nil
	}
	edges := make([]*edge, len(c.definition.Connections))
	for i, connection := range c.definition.Connections {
		e := &edge{Connection: connection, path: keyPath{"connections", strconv.Itoa(i)}}
		e.from, e.to = find(e.path, "from", e.From), find(e.path, "to", e.To)
		if len(e.Relationships) == 0 {
			e.Relationships = []string{"success"}
		}
		for _, v := range vertices {
			v.fed = v.fed || v == e.to && v != e.from
			v.mayBeFed = v.mayBeFed || e.to == nil
		}
		edges[i] = e
	}
	return edges
}

func (c *compiler) compileProcessor(v *vertex) {
	types := namesOf(c.registry.Processors, func(spec ProcessorSpec) string { return spec.Type })
	if index := c.findType(v.path, "processor", v.Type, types); index >= 0 {
		v.spec = c.registry.Processors[index]
		c.configureProcessor(v)
	}
	orDefault(c, v.path.to("concurrency"), &v.Concurrency, 1)
	switch {
	case v.spec.Serial && v.Concurrency > 1:
		c.errorf(v.path.to("concurrency"), "%s runs one task at a time; remove concurrency", v.Type)
	case v.Concurrency > maxConcurrency:
		c.errorf(v.path.to("concurrency"), "must be at most %d", maxConcurrency)
	}
	orDefault(c, v.path.to("penalty"), &v.Penalty, defaultPenalty)
	orDefault(c, v.path.to("yield"), &v.Yield, defaultYield)
	retry := &v.Retry
	orDefault(c, v.path.to("retry", "attempts"), &retry.Attempts, defaultAttempts)
	orDefault(c, v.path.to("retry", "backoff"), &retry.Backoff, min(defaultBackoff, cmp.Or(max(retry.MaxBackoff, 0), defaultBackoff)))
	orDefault(c, v.path.to("retry", "max_backoff"), &retry.MaxBackoff, max(defaultMaxBackoff, retry.Backoff))
	if retry.MaxBackoff < retry.Backoff {
		c.errorf(v.path.to("retry", "max_backoff"), "must be at least the backoff, %v", retry.Backoff)
	}
	var err error
	if v.schedule, err = parseSchedule(v.Schedule, !v.fed || v.spec.Input == InputForbidden); err != nil {
		c.errorf(v.path.to("schedule"), "%v", err)
	}
}

func (c *compiler) configureProcessor(v *vertex) {
	config, sound := c.configure(v.path, v.spec.Properties, v.spec.Dynamic, v.Properties)
	config.name, config.source = v.Name, !v.fed
	v.config, v.relationships, v.routed = config, v.spec.Relationships, sound || v.spec.Routes == nil
	if sound && v.spec.Routes != nil {
		v.relationships = slices.Concat(v.relationships, v.spec.Routes(config))
	}
	switch {
	case !v.fed && v.mayBeFed:
		// Check may ask IsSource, which is not known.
	case !v.fed && v.spec.Input == InputRequired:
		c.errorf(v.path, "%s needs input; add a connection to %q from another processor", v.Type, v.Name)
	case sound:
		c.check(v.path, v.spec.Check, config)
	}
}

func (c *compiler) nameQueues(edges []*edge) {
	earlier, taken := map[[2]string][]string{}, map[string]bool{}
	for _, e := range edges {
		pair, path := [2]string{e.From, e.To}, e.path
		switch {
		case e.Name != "":
			path = path.to("name")
			// Colons are allowed so that a queue can keep its default name when a processor is renamed.
			if slices.ContainsFunc(strings.Split(e.Name, ":"), func(part string) bool { return !componentName.MatchString(part) }) {
				c.errorf(path, `%s is not a valid name; use letters, digits, "_", "-", ":" and inner spaces`, spelling.Quote(e.Name))
			}
		case earlier[pair] == nil:
			e.Name = e.From + ":" + e.To
		default:
			e.Name = e.From + ":" + e.To + ":" + e.Relationships[0]
		}
		repeated := slices.IndexFunc(e.Relationships, func(name string) bool { return slices.Contains(earlier[pair], name) })
		switch {
		case e.from == nil || e.to == nil:
		case taken[e.Name]:
			c.errorf(path, "two queues are named %q; give this connection another name", e.Name)
		case repeated >= 0:
			c.warnf(e.path, "%q already goes from %q to %q, so each flowfile arrives twice", e.Relationships[repeated], e.From, e.To)
		}
		earlier[pair], taken[e.Name] = append(earlier[pair], e.Relationships...), true
	}
}

func (c *compiler) compileConnection(e *edge, vertices []*vertex) {
	e.Backpressure.Count = cmp.Or(e.Backpressure.Count, defaultQueueCount)
	e.Backpressure.Size = cmp.Or(e.Backpressure.Size, defaultQueueSize)
	e.Prioritizer = c.oneOf(e.path.to("prioritizer"), e.Prioritizer, "fifo", "oldest", "newest", "priority")
	orDefault(c, e.path.to("expiration"), &e.Expiration, 0)
	if e.Ordered && e.Prioritizer != "fifo" && e.Prioritizer != "" {
		c.errorf(e.path.to("prioritizer"), "an ordered queue is first in, first out; remove prioritizer or ordered")
	}
	if e.to != nil && e.Ordered && e.to.Concurrency > 1 {
		c.errorf(e.path.to("ordered"), "an ordered queue needs a single consumer; set the concurrency of %q to 1", e.to.Name)
	}
	if e.to != nil && e.to.spec.Input == InputForbidden {
		c.errorf(e.path.to("to"), "%q is a %s, which takes no input; remove this connection", e.to.Name, e.to.Type)
	}
	senders, names := vertices, e.Relationships
	if e.from != nil {
		senders, names = []*vertex{e.from}, c.resolveRelationships(e.path.to("relationships"), e.from, names)
	}
	for _, v := range senders {
		for _, name := range names {
			// An unknown sender leaves false: the relationship may be connected.
			v.used[name] = v.used[name] || e.from != nil
		}
	}
}

// resolveRelationships returns the names that were meant, in the same order.
func (c *compiler) resolveRelationships(path keyPath, v *vertex, names []string) []string {
	known := namesOf(v.relationships, func(relationship Relationship) string { return relationship.Name })
	meant := slices.Clone(names)
	for i, name := range names {
		switch at := path.to(strconv.Itoa(i)); {
		case slices.Contains(names[:i], name):
			c.errorf(at, "%s is listed twice; remove one", spelling.Quote(name))
		case v.routed && !slices.Contains(known, name):
			c.errorf(at, "%q has no relationship %s%s", v.Name, spelling.Quote(name), spelling.Hint(name, known))
			meant[i] = spelling.Closest(name, known)
			// With nothing close, any relationship may have been meant.
			v.unsure = v.unsure || meant[i] == ""
		}
	}
	return meant
}

func (c *compiler) checkRelationships(v *vertex) {
	for _, name := range c.resolveRelationships(v.path.to("hold"), v, v.Hold) {
		v.used[name] = true
	}
	terminated := c.resolveRelationships(v.path.to("terminate"), v, v.Terminate)
	for i, name := range terminated {
		if v.used[name] && name == v.Terminate[i] {
			c.errorf(v.path.to("terminate", strconv.Itoa(i)), "%q is terminated, but also connected or held; choose one", name)
		}
	}
	if !v.routed || v.unsure {
		return
	}
	for _, relationship := range v.relationships {
		if _, used := v.used[relationship.Name]; used || relationship.Role == Completion || slices.Contains(terminated, relationship.Name) {
			continue
		}
		fix := "connect it, or drop its flowfiles with terminate: [" + relationship.Name + "]"
		if relationship.Role != Ordinary {
			fix = "connect it, or keep its flowfiles with hold: [" + relationship.Name + "]"
		}
		c.errorf(v.path, "the relationship %q leads nowhere; %s", relationship.Name, fix)
	}
}
