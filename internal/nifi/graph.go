package nifi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/text/units"
)

// buildGraph makes the nodes, in the order of the flow file and with their names, and joins them.
func (c *converter) buildGraph() {
	c.paths = groupPaths(c.source.Root)
	byID := map[string]*component{}
	add := func(n *component) *component {
		for _, id := range n.from.IDs {
			byID[id] = n
		}
		c.nodes = append(c.nodes, n)
		return n
	}
	standIn := func(from export.Component, kind, reason string) *component {
		return add(&component{from: &from, kind: kind, madeUp: true, marks: marks{reason}})
	}
	inRegistry := map[string]*component{}
	c.source.Root.Walk(func(g *export.Group) {
		for _, from := range g.Nodes {
			add(c.newComponent(from))
		}
		if g.InRegistry {
			inRegistry[g.ID] = standIn(export.Component{Name: g.Name, Group: g}, "ProcessGroup",
				"the contents of this group are in a registry, and not in the export; download the flow definition from NiFi's canvas")
		}
	})
	c.source.Root.Walk(func(g *export.Group) {
		find := func(end export.End) *component {
			if n := cmp.Or(byID[end.ID], inRegistry[end.GroupID]); n != nil {
				return n
			}
			return standIn(export.Component{IDs: []string{end.ID}, Name: cmp.Or(snake(end.Name), "missing"), Group: g}, "Unknown",
				"a connection leads to or from this component, which the export lacks")
		}
		for _, from := range g.Connections {
			k := &connection{from: from, source: find(from.From), target: find(from.To), relationships: from.Relationships}
			if k.source.isJunction() || len(k.relationships) == 0 {
				k.relationships = []string{"success"}
			}
			k.source.outputs, k.target.inputs = append(k.source.outputs, k), append(k.target.inputs, k)
		}
	})
	c.orderNodes()
	nameNodes(c.nodes)
	c.pruneJunctions()
	for _, n := range c.nodes {
		c.connections = append(c.connections, n.outputs...)
	}
}

// orderNodes keeps each group together, and within it follows the flowfiles.
func (c *converter) orderNodes() {
	rank, members := map[*component]int{}, map[*export.Group][]*component{}
	var visit func(n *component)
	visit = func(n *component) {
		if rank[n] != 0 {
			return
		}
		rank[n], members[n.from.Group] = len(rank)+1, append(members[n.from.Group], n)
		slices.SortStableFunc(n.outputs, func(a, b *connection) int { return cmp.Compare(a.detour(), b.detour()) })
		for _, out := range n.outputs {
			visit(out.target)
		}
	}
	for _, n := range c.nodes {
		if n.isSource() {
			visit(n)
		}
	}
	for _, n := range c.nodes {
		visit(n)
	}
	c.nodes = nil
	c.source.Root.Walk(func(g *export.Group) { c.nodes = append(c.nodes, members[g]...) })
}

// detour is 1 for a connection that carries only what went wrong.
func (k *connection) detour() int {
	if slices.ContainsFunc(k.relationships, func(name string) bool { return !isAboutFailure(name) }) {
		return 0
	}
	return 1
}

func isAboutFailure(relationship string) bool {
	return slices.Contains([]string{"failure", "retry", "error"}, strings.ToLower(relationship))
}

func (k *connection) remove() {
	is := func(other *connection) bool { return other == k }
	k.source.outputs, k.target.inputs = slices.DeleteFunc(k.source.outputs, is), slices.DeleteFunc(k.target.inputs, is)
}

// feedsAlone reports that without this connection its target would be a source, and run by itself.
func (k *connection) feedsAlone() bool {
	return !slices.ContainsFunc(k.target.inputs, func(in *connection) bool { return in.source != k.target && in.source != k.source })
}

// pruneJunctions removes the ports and funnels that lead nowhere, or that nothing can reach.
func (c *converter) pruneJunctions() {
	for _, n := range c.nodes {
		if n.from.RemoteAccess {
			n.marks.add("ports for site-to-site transfers are not supported")
		}
	}
	for before := -1; before != len(c.nodes); {
		before = len(c.nodes)
		c.nodes = slices.DeleteFunc(c.nodes, func(n *component) bool { return n.isJunction() && n.marks == nil && c.prune(n) })
	}
	for _, n := range c.nodes {
		if n.isJunction() && n.isSource() && n.marks == nil {
			n.marks.add("nothing in the export feeds this %s; connect a source to it, or remove it with what follows", n.from.Kind)
		}
	}
}

func (c *converter) prune(n *component) bool {
	fedFromOutside := n.from.Kind == export.InputPort && n.from.Group.Parent == nil
	switch {
	case len(n.outputs) == 0 && len(n.inputs) > 0:
		for _, in := range slices.Clone(n.inputs) {
			in.source.hold = append(in.source.hold, in.relationships...)
			if expiration, _ := units.Duration(in.from.Expiration); expiration > 0 {
				c.report.note(in.source.name, "Flowfiles that expired on their way to a dead end in NiFi are held until you drop them.")
			}
			in.remove()
		}
		c.report.leaveOut(n.name, "Funnels and ports that lead nowhere. What went to them is held, so a run that sends them any ends with status 3.")
	case len(n.inputs) == 0 && (len(n.outputs) == 0 || !fedFromOutside && !slices.ContainsFunc(n.outputs, (*connection).feedsAlone)):
		for _, out := range slices.Clone(n.outputs) {
			out.remove()
		}
		c.report.leaveOut(n.name, "Funnels and ports that nothing feeds, with their connections.")
	default:
		return false
	}
	return true
}

var prioritizers = map[string]string{
	"FirstInFirstOutPrioritizer": "fifo", "OldestFlowFileFirstPrioritizer": "oldest",
	"NewestFlowFileFirstPrioritizer": "newest", "PriorityAttributePrioritizer": "priority",
}

func (c *converter) convertConnections() {
	names := namer{}
	for _, k := range c.connections {
		if name := snake(k.from.Name); name != "" {
			k.name = names.unique(name, "_")
		}
		var limits []string
		if count := k.from.Count; count != "" && count != "10000" {
			limits = append(limits, "count: "+scalar(plainText(count), inBraces))
		}
		if size, err := units.Size(k.from.Size); err == nil && size != 1<<30 {
			limits = append(limits, "size: "+spellSize(size))
		} else if err != nil && k.from.Size != "" {
			limits = append(limits, "size: "+scalar(plainText(k.from.Size), inBraces))
		}
		if limits != nil {
			k.options = append(k.options, setting{key: "backpressure", value: "{" + strings.Join(limits, ", ") + "}"})
		}
		c.convertPrioritizers(k)
		if expiration := tidyDuration(plainText(k.from.Expiration)); expiration != "" && expiration != "0s" {
			k.options = append(k.options, setting{key: "expiration", value: scalar(expiration, inBraces)})
			c.report.note(k.String(), "These connections drop flowfiles that grow old, as they did in NiFi.")
		}
		if balancing := k.from.LoadBalancing; balancing != "" && balancing != "DO_NOT_LOAD_BALANCE" {
			c.report.note(k.String(), "These connections balanced load in NiFi. To share one with workers, give it load_balanced: true, and run the flow with --nats.")
		}
	}
}

func (c *converter) convertPrioritizers(k *connection) {
	for i, class := range k.from.Prioritizers {
		switch ours := prioritizers[className(class)]; {
		case ours == "" || className(class) == class:
			k.marks.add("the prioritizer %s is not supported", title(className(class)))
		case i == 0 && ours != "fifo":
			k.options = append(k.options, setting{key: "prioritizer", value: ours})
		case i > 0 && ours != "fifo":
			c.report.note(k.String(), "A queue has one prioritizer, so these keep their first. Ties go first in, first out.")
		}
	}
}

// convertGroupSettings marks the ports at which NiFi made flowfiles wait for each other.
func (c *converter) convertGroupSettings() {
	c.source.Root.Walk(func(g *export.Group) {
		if g.Engine == "STATELESS" {
			c.report.note(c.groupName(g), "These groups were stateless, and so one transaction. Here each processor commits its own work, "+
				"and a failure does not undo the steps before it.")
		}
		if g.Concurrency == "" || g.Concurrency == "UNBOUNDED" {
			return // the outbound policy then has no effect in NiFi either
		}
		for _, n := range c.nodes {
			switch {
			case n.from.Group != g:
			case n.from.Kind == export.InputPort:
				n.marks.add("its group took one flowfile or batch at a time, which is not supported")
			case n.from.Kind == export.OutputPort && g.OutboundPolicy == "BATCH_OUTPUT":
				n.marks.add("its group held its output until all of it was ready, which is not supported")
			}
		}
		c.report.note(c.groupName(g), "These groups limited the flowfiles that enter them. Here a group is only a frame on the canvas.")
	})
}

func (c *converter) groupName(g *export.Group) string {
	return cmp.Or(c.paths[g], title(g.Name), "the top group")
}
