// Package nifi converts a NiFi export to a flow file. What it knows of a type of
// processor or service comes from that type's declaration.
//
//  1. Nothing is dropped silently: it is converted, marked as unsupported, or in the report.
//  2. A flow without a mark is valid, because each error of the validator becomes a mark.
//  3. No password reaches the flow or the report.
//  4. The same export gives the same bytes, whatever the order of its lists.
package nifi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
)

// The limits of a flow file: its bytes, and the entries of one section.
const (
	maxFlowFile = 1 << 20
	maxEntries  = 2000
)

var (
	errTooLarge = errors.New("it is too large for one flow file; export its process groups one by one")
	errEmpty    = errors.New("it holds no processor")
)

// Convert returns the flow file, in YAML, and the report on it.
func Convert(source *export.Flow, registry flow.Registry) (string, *Report, error) {
	if cannotFit(source) {
		return "", nil, errTooLarge
	}
	c := &converter{
		source: source, registry: registry, report: &Report{},
		serviceByID: map[string]*component{}, serviceNames: namer{}, needless: map[string][]string{},
		credentials: map[*component]*component{},
	}
	c.parameters = newParameters(source)
	c.buildGraph()
	if len(c.nodes) == 0 {
		return "", nil, errEmpty
	}
	c.findServices()
	c.attributes = attributesSetIn(source, registry)
	for _, n := range c.nodes {
		c.convertProperties(n)
		c.convertScheduling(n)
	}
	c.convertConnections()
	c.convertGroupSettings()
	c.parameters.declareUnused()
	if max(len(c.nodes), len(c.connections), len(c.services), len(c.parameters.list)) > maxEntries {
		return "", nil, errTooLarge
	}
	c.layOut()
	c.convertRelationships(c.findRoutes())
	if err := c.markErrors(); err != nil {
		return "", nil, err
	}
	text := c.render(forPeople)
	if len(text) > maxFlowFile {
		return "", nil, errTooLarge
	}
	c.finishReport()
	return text, c.report, nil
}

// cannotFit refuses early what is far too large, since some of the work grows faster than the flow.
func cannotFit(source *export.Flow) bool {
	parts, text, widest := len(source.Contexts), 0, 0
	for _, context := range source.Contexts {
		parts += len(context.Parameters) + len(context.Inherits)
	}
	source.Root.Walk(func(g *export.Group) {
		parts += len(g.Nodes) + len(g.Services) + len(g.Connections) + len(g.Groups) + len(g.Labels) + len(g.Variables)
		for _, from := range slices.Concat(g.Nodes, g.Services) {
			widest = max(widest, len(from.Properties), len(from.Terminated), len(from.Retried))
			for _, property := range from.Properties {
				text += len(property.Value)
			}
		}
		for _, k := range g.Connections {
			widest = max(widest, len(k.Relationships))
		}
	})
	return parts > 5*maxEntries || widest > maxEntries || text > 4*maxFlowFile
}

type converter struct {
	source   *export.Flow
	registry flow.Registry
	report   *Report

	// nodes and services are those of the flow file, in its order.
	nodes, services []*component
	connections     []*connection
	// paths holds the value of the key "group".
	paths map[*export.Group]string

	// serviceByID has the unused ones too, which have no name.
	serviceByID  map[string]*component
	serviceNames namer
	// credentials has, for a credentials service, the settings that its processors get.
	credentials map[*component]*component
	parameters  *parameters
	// attributes are the names that something in the flow may set.
	attributes map[string]bool
	// needless lists, by type, the settings that were left out for having no effect.
	needless map[string][]string
}

// declaration is what a ProcessorSpec and a ServiceSpec share.
type declaration struct {
	name       string
	nifi       flow.NiFi
	properties []flow.Property
	dynamic    *flow.Property
	// processor is nil for a service.
	processor *flow.ProcessorSpec
	provides  string
}

func declarations(registry flow.Registry) (all []*declaration) {
	for _, spec := range registry.Processors {
		all = append(all, &declaration{spec.Type, spec.NiFi, spec.Properties, spec.Dynamic, &spec, ""})
	}
	for _, spec := range registry.Services {
		all = append(all, &declaration{spec.Type, spec.NiFi, spec.Properties, spec.Dynamic, nil, cmp.Or(spec.Provides, spec.Type)})
	}
	return all
}

// className is the type without its package, if that is one of NiFi's own.
func className(nifiType string) string {
	if !strings.HasPrefix(nifiType, "org.apache.nifi.") {
		return nifiType
	}
	return nifiType[strings.LastIndexByte(nifiType, '.')+1:]
}

var junctionTypes = map[export.Kind]string{export.Funnel: "Funnel", export.InputPort: "InputPort", export.OutputPort: "OutputPort"}

// declarationOf returns nil for what has no counterpart.
func (c *converter) declarationOf(from *export.Component) *declaration {
	for _, d := range declarations(c.registry) {
		imports := className(from.Type) != from.Type && slices.Contains(d.nifi.Types, className(from.Type))
		switch from.Kind {
		case export.Processor, export.Service:
			if imports && (d.processor == nil) == (from.Kind == export.Service) {
				return d
			}
		default:
			if d.name == junctionTypes[from.Kind] {
				return d
			}
		}
	}
	return nil
}

// marks are the reasons under the key "unsupported".
type marks []string

func (m *marks) add(format string, args ...any) {
	const longest = 500
	if reason := fmt.Sprintf("%.*s", longest, oneLine(fmt.Sprintf(format, args...))); !slices.Contains(*m, reason) {
		*m = append(*m, reason)
	}
}

// component is a processor or a service of the flow file.
type component struct {
	from *export.Component
	// spec is nil for a placeholder, and for a service whose type is a parameter.
	spec       *declaration
	name, kind string
	settings   []setting
	marks      marks
	// madeUp says that it stands for something that the export lacks.
	madeUp bool
	// likely is the default of a type that is a parameter.
	likely string

	inputs, outputs []*connection
	// timing has the keys for the schedule, retries and the like, with their values in YAML.
	timing          []setting
	terminate, hold []string
	labels          []string
	corner          export.Point
}

// setting is a property, in the syntax of a flow file.
type setting struct {
	key, value string
	// foreign says that it has a mark already, and is kept only for people to see.
	foreign bool
}

func (c *converter) newComponent(from *export.Component) *component {
	n := &component{from: from, spec: c.declarationOf(from), kind: plainText(cmp.Or(from.Type, "Unknown"))}
	switch {
	case n.spec != nil:
		n.kind = n.spec.name
	case from.Kind == export.Remote:
		n.kind = "RemoteProcessGroup"
		n.marks.add("remote process groups are not supported")
	case from.Type == "org.apache.nifi.cdc.mysql.processors.CaptureChangeMySQL":
		n.marks.add("the processor CaptureChangeMySQL is not supported: Levada's of that name has other properties, and writes batches of Avro for ApplyChanges")
	default:
		n.marks.add("the %s %s is not supported", from.Kind, cmp.Or(className(title(from.Type)), "without a type"))
	}
	return n
}

func (n *component) isJunction() bool { return junctionTypes[n.from.Kind] != "" }

// isSource is true, as it is in NiFi, even with a connection from itself.
func (n *component) isSource() bool {
	return n.from.Kind != export.Service && !slices.ContainsFunc(n.inputs, func(in *connection) bool { return in.source != n })
}

func (n *component) setting(key string) (string, bool) {
	if i := slices.IndexFunc(n.settings, func(s setting) bool { return s.key == key }); i >= 0 {
		return n.settings[i].value, true
	}
	return "", false
}

func (n *component) drop(key string) {
	n.settings = slices.DeleteFunc(n.settings, func(s setting) bool { return s.key == key && !s.foreign })
}

// connection is a queue of the flow file.
type connection struct {
	from           *export.Connection
	source, target *component
	name           string
	relationships  []string
	// options are further keys, with their values in YAML.
	options []setting
	marks   marks
}

func (k *connection) String() string { return k.source.name + " to " + k.target.name }
