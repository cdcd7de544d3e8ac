package nifi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/nifi/export"
)

// Report says what became of an export. Its texts are single lines that are safe to print.
type Report struct {
	Name string `json:"name"`
	// Source is such as "a NiFi 1.28.1 template".
	Source string `json:"source"`
	// Counts account for everything in the export, by kind.
	Counts []Count `json:"counts"`
	// Types are those of the export's processors and services.
	Types []Count `json:"types"`
	// Differences are those of the types in use, and Notes those of this flow.
	Differences []Finding `json:"differences"`
	Notes       []Finding `json:"notes"`
	LeftOut     []Finding `json:"left_out"`
	// Parameters are those that have no value.
	Parameters  []Parameter `json:"parameters"`
	Unsupported []Finding   `json:"unsupported"`
}

// Count is so many of a kind or of a type. The last three add up to Found.
type Count struct {
	Name string `json:"name"`
	// Becomes is our type, where it has another name.
	Becomes     string `json:"becomes,omitempty"`
	Found       int    `json:"found"`
	Converted   int    `json:"converted"`
	Unsupported int    `json:"unsupported"`
	LeftOut     int    `json:"left_out"`
}

// Finding is one message, with all that it is true of.
type Finding struct {
	Message string   `json:"message"`
	Where   []string `json:"where"`
}

// Parameter is one to fill in.
type Parameter struct {
	Name        string `json:"name"`
	Env         string `json:"env"`
	Secret      bool   `json:"secret"`
	Description string `json:"description,omitempty"`
}

func record(findings *[]Finding, where, message string) {
	at := slices.IndexFunc(*findings, func(f Finding) bool { return f.Message == message })
	if at < 0 {
		at, *findings = len(*findings), append(*findings, Finding{Message: message})
	}
	if finding := &(*findings)[at]; !slices.Contains(finding.Where, oneLine(where)) {
		finding.Where = append(finding.Where, oneLine(where))
	}
}

func (r *Report) note(where, format string, args ...any) {
	record(&r.Notes, where, fmt.Sprintf(format, args...))
}

func (r *Report) leaveOut(what, why string) { record(&r.LeftOut, what, why) }

func (c *converter) finishReport() {
	r := c.report
	r.Name, r.Source = title(c.source.Root.Name), c.origin()
	c.count()
	for _, n := range slices.Concat(c.nodes, c.services) {
		for _, reason := range n.marks {
			record(&r.Unsupported, n.name, reason)
		}
	}
	for _, k := range c.connections {
		for _, reason := range k.marks {
			record(&r.Unsupported, k.String(), reason)
		}
	}
	for _, d := range declarations(c.registry) {
		if slices.ContainsFunc(slices.Concat(c.nodes, c.services), func(n *component) bool { return cmp.Or(n.likely, n.kind) == d.name }) {
			for _, difference := range d.nifi.Differences {
				record(&r.Differences, d.name, difference)
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(c.needless)) {
		r.leaveOut(kind+" ("+strings.Join(c.needless[kind], ", ")+")", "Settings that have no effect here; levada processors TYPE says why.")
	}
	for _, name := range c.parameters.leftOut {
		r.leaveOut(name, "Parameters that nothing uses now, and that have no value, a password or a JDBC URL, or were written out.")
	}
	for _, other := range c.source.Others {
		r.leaveOut(title(other), "Parts of NiFi that are outside the flow.")
	}
	for _, p := range c.parameters.list {
		if p.withheld && !p.isSecret() {
			r.note(p.name, "These parameters look like passwords, so their values are left out. A property that is not secret uses them, "+
				"so they can reach attributes and logs.")
		}
		if !p.hasDefault() {
			r.Parameters = append(r.Parameters, Parameter{p.name, p.env, p.isSecret(), oneLine(c.parameters.prose(p.description))})
		}
	}
	// In JSON these are then lists, and never null.
	for _, findings := range []*[]Finding{&r.Differences, &r.Notes, &r.LeftOut, &r.Unsupported} {
		*findings = append([]Finding{}, *findings...)
	}
	r.Parameters, r.Types = append([]Parameter{}, r.Parameters...), append([]Count{}, r.Types...)
}

func (n *Count) add(written, marked bool) {
	switch n.Found++; {
	case !written:
		n.LeftOut++
	case marked:
		n.Unsupported++
	default:
		n.Converted++
	}
}

// count goes over the export, so that nothing in it can be missed.
func (c *converter) count() {
	components, connections := map[*export.Component]*component{}, map[*export.Connection]*connection{}
	occupied := map[*export.Group]bool{}
	for _, n := range slices.Concat(c.nodes, c.services) {
		components[n.from] = n
	}
	for _, n := range c.nodes {
		for g := n.from.Group; g != nil; g = g.Parent {
			occupied[g] = true
		}
	}
	for _, k := range c.connections {
		connections[k.from] = k
	}
	counts := []Count{
		{Name: "processors"}, {Name: "services"}, {Name: "connections"}, {Name: "groups"},
		{Name: "ports"}, {Name: "funnels"}, {Name: "remote groups"}, {Name: "labels"},
	}
	of := func(name string) *Count {
		return &counts[slices.IndexFunc(counts, func(n Count) bool { return n.Name == name })]
	}
	types := map[string]*Count{}
	c.source.Root.Walk(func(g *export.Group) {
		for _, from := range slices.Concat(g.Nodes, g.Services) {
			n := components[from]
			written, marked := n != nil, n != nil && n.marks != nil
			of(strings.TrimPrefix(strings.TrimPrefix(string(from.Kind), "input "), "output ")+"s").add(written, marked)
			if from.Kind != export.Processor && from.Kind != export.Service {
				continue
			}
			name := title(className(from.Type))
			types[name] = cmp.Or(types[name], &Count{Name: name})
			if types[name].add(written, marked); written && n.spec != nil && n.kind != name {
				types[name].Becomes = n.kind
			}
			if !written {
				c.report.leaveOut(cmp.Or(title(from.Name), name), "Services that nothing uses, that only tune NiFi, or whose settings went to their processors.")
			}
		}
		for _, from := range g.Connections {
			of("connections").add(connections[from] != nil, connections[from] != nil && connections[from].marks != nil)
		}
		for range g.Labels {
			of("labels").add(true, false)
		}
		if g.Parent != nil {
			if of("groups").add(occupied[g], g.InRegistry); !occupied[g] {
				c.report.leaveOut(c.paths[g], "Groups with nothing in them.")
			}
		}
	})
	c.report.Counts = counts
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c.report.Types = append(c.report.Types, *types[name])
	}
}
