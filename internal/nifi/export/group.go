package export

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// reader knows the few ways in which a template differs from JSON.
type reader struct {
	template bool
	version  string
}

func (r *reader) group(e, contents *element, parent *Group) *Group {
	g := &Group{
		ID: e.word("identifier", "id"), Name: e.text("name"), Comments: e.text("comments"), Position: position(e), Parent: parent,
		Context: e.text("parameterContextName"), Engine: e.word("executionEngine"),
		Concurrency:    e.word("flowFileConcurrency", "flowfileConcurrency"),
		OutboundPolicy: e.word("flowFileOutboundPolicy", "flowfileOutboundPolicy"),
		Variables:      r.properties(e.first("variables"), nil),
	}
	g.Services = r.components(contents, "controllerServices", Service, g)
	g.Nodes = slices.Concat(
		r.components(contents, "inputPorts", InputPort, g), r.components(contents, "processors", Processor, g),
		r.components(contents, "funnels", Funnel, g), r.components(contents, "remoteProcessGroups", Remote, g),
		r.components(contents, "outputPorts", OutputPort, g),
	)
	for _, connection := range contents.all("connections") {
		g.Connections = append(g.Connections, readConnection(connection))
	}
	slices.SortStableFunc(g.Connections, func(a, b *Connection) int {
		return cmp.Or(cmp.Compare(a.From.ID, b.From.ID), cmp.Compare(a.To.ID, b.To.ID), slices.Compare(a.Relationships, b.Relationships))
	})
	for _, label := range contents.all("labels") {
		g.Labels = append(g.Labels, Label{label.text("label"), position(label)})
	}
	slices.SortStableFunc(g.Labels, func(a, b Label) int { return a.Position.compare(b.Position) })
	for _, child := range contents.all("processGroups") {
		g.Groups = append(g.Groups, r.group(child, cmp.Or(child.first("contents"), child), g))
	}
	slices.SortStableFunc(g.Groups, func(a, b *Group) int { return cmp.Or(a.Position.compare(b.Position), cmp.Compare(a.ID, b.ID)) })
	g.InRegistry = parent != nil && e.first("versionedFlowCoordinates") != nil && len(g.Nodes)+len(g.Groups) == 0
	return g
}

func (p Point) compare(other Point) int {
	return cmp.Or(cmp.Compare(p.Y, other.Y), cmp.Compare(p.X, other.X))
}

func position(e *element) Point {
	const farthest = 1e6
	coordinate := func(name string) float64 {
		number, err := strconv.ParseFloat(e.first("position").word(name), 64)
		if err != nil || math.IsNaN(number) {
			return 0
		}
		return max(-farthest, min(number, farthest))
	}
	return Point{coordinate("x"), coordinate("y")}
}

func identifiers(e *element) []string {
	return slices.Concat(e.texts("identifier"), e.texts("id"), e.texts("instanceIdentifier"))
}

func (r *reader) components(parent *element, key string, kind Kind, group *Group) (components []*Component) {
	for _, e := range parent.all(key) {
		components = append(components, r.component(e, kind, group))
	}
	slices.SortStableFunc(components, func(a, b *Component) int {
		return cmp.Or(a.Position.compare(b.Position), cmp.Compare(a.Name, b.Name), slices.Compare(a.IDs, b.IDs))
	})
	return components
}

func (r *reader) component(e *element, kind Kind, group *Group) *Component {
	config := cmp.Or(e.first("config"), e)
	c := &Component{
		Kind: kind, IDs: identifiers(e), Name: e.text("name"), Type: e.word("type"), Group: group, Position: position(e),
		Comments: config.text("comments"), Annotation: config.text("annotationData"),
		Properties: r.properties(config.first("properties"), config.first("propertyDescriptors", "descriptors")),
		Disabled:   e.word("scheduledState", "state") == "DISABLED", RemoteAccess: e.word("allowRemoteAccess") == "true",
		Running: e.word("scheduledState", "state") == "RUNNING",

		Strategy: config.word("schedulingStrategy"), Period: config.word("schedulingPeriod"),
		Tasks: config.word("concurrentlySchedulableTaskCount"), Node: config.word("executionNode"),
		Penalty: config.word("penaltyDuration"), Yield: config.word("yieldDuration"),
		Terminated: config.texts("autoTerminatedRelationships"), Retried: config.texts("retriedRelationships"),
		Retries: config.word("retryCount"), Backoff: config.word("backoffMechanism"), MaxBackoff: config.word("maxBackoffPeriod"),
	}
	if bundle := e.first("bundle"); bundle.word("group") == "org.apache.nifi" {
		c.Version = bundle.word("version")
		r.version = cmp.Or(r.version, c.Version)
	}
	for _, relationship := range e.all("relationships") {
		if relationship.word("autoTerminate") == "true" {
			c.Terminated = append(c.Terminated, relationship.text("name"))
		}
		if relationship.word("retry") == "true" {
			c.Retried = append(c.Retried, relationship.text("name"))
		}
	}
	c.Terminated, c.Retried = sortedSet(c.Terminated), sortedSet(c.Retried)
	if kind == Remote {
		c.Properties = []Property{{Key: "Target URIs", Value: e.text("targetUris", "targetUri"), Set: true}}
		ports := cmp.Or(e.first("contents"), e)
		for _, port := range slices.Concat(ports.all("inputPorts"), ports.all("outputPorts")) {
			c.IDs = append(c.IDs, identifiers(port)...)
			c.Properties = append(c.Properties, Property{Key: "Port " + strconv.Itoa(len(c.Properties)), Value: port.text("name"), Set: true})
		}
	}
	return c
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// entries reads a map. A template's entry without a value gives nil.
func (r *reader) entries(e *element) map[string]*element {
	entries := map[string]*element{}
	for _, child := range e.members() {
		if r.template {
			entries[child.text("key")] = child.first("value")
		} else {
			entries[child.name] = child
		}
	}
	return entries
}

// properties are in the order of their keys. Those without a value are there if a descriptor names them.
func (r *reader) properties(values, descriptors *element) (properties []Property) {
	given, described := r.entries(values), r.entries(descriptors)
	for _, key := range sortedSet(slices.Concat(slices.Collect(maps.Keys(given)), slices.Collect(maps.Keys(described)))) {
		descriptor := described[key]
		p := Property{
			Key: key, DisplayName: descriptor.text("displayName"), Sensitive: descriptor.word("sensitive") == "true",
			Dynamic: descriptor.word("dynamic") == "true", Fixed: descriptor.word("dynamic") == "false",
		}
		if value := given[key]; value != nil {
			p.Value, p.Set = value.value, true
		}
		p.Sensitive = p.Sensitive || strings.HasPrefix(p.Value, "enc{")
		p.Fixed = p.Fixed || p.DisplayName != "" && p.DisplayName != key
		properties = append(properties, p)
	}
	return properties
}

func readConnection(e *element) *Connection {
	end := func(e *element) End { return End{e.word("id"), e.word("groupId"), e.text("name")} }
	return &Connection{
		Name: e.text("name"), Comments: e.text("comments"), From: end(e.first("source")), To: end(e.first("destination")),
		Relationships: sortedSet(e.texts("selectedRelationships")), Prioritizers: e.texts("prioritizers"),
		Count: e.word("backPressureObjectThreshold"), Size: e.word("backPressureDataSizeThreshold"),
		Expiration: e.word("flowFileExpiration"), LoadBalancing: e.word("loadBalanceStrategy"),
	}
}
